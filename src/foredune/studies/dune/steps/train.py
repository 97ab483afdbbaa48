"""Step: train both surrogates, and calibrate their intervals."""

from pathlib import Path

from foredune.io.result_tables import read_result_table
from foredune.studies.dune.config import Method, TrainingConfig
from foredune.studies.dune.models import intervals
from foredune.studies.dune.models.fitting import (
    RunTable,
    fit_paper,
    fit_shape,
    validate_eroding_runs,
)
from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.paper_networks import compute_ranges
from foredune.studies.dune.models.shape_networks import MEASURES
from foredune.studies.dune.models.stations import read_station_summaries
from foredune.studies.dune.models.surrogate import ModelMetadata, Surrogate
from foredune.studies.dune.models.variants import SURVEYED


def train_surrogate(
    training_config: TrainingConfig,
    method: Method,
    seed: int,
    engine_label: str,
    profiles_path: Path,
    grids_path: Path,
    candidates_path: Path,
    climate_path: Path,
    train_path: Path,
    benchmark_path: Path,
    model_directory: Path,
) -> None:
    training, stations = (
        RunTable.read(train_path, profiles_path, grids_path, climate_path),
        read_station_summaries(climate_path),
    )
    calibration = training.replace_table(read_result_table(benchmark_path)).select_role(
        "calibration", candidates_path
    )
    validate_eroding_runs("training", training)
    validate_eroding_runs("calibration", calibration)
    profiles = training.profile_table.table
    metadata: ModelMetadata = {
        "engine": engine_label,
        "synthetic_inputs": bool(
            profiles.synthetic.any() or any(station["synthetic"] for station in stations.values())
        ),
        "training_runs": len(training.table),
        "variant_runs": int((training.table.variant != SURVEYED).sum()),
        "shape_ranges": compute_ranges(training.cases, ["dune_width_m"]),
        "method": method,
        "sites": {
            site["set"]: {
                "d50_mm": site["d50_mm"],
                "d90_mm": site["d90_mm"],
                "forcing": stations[site["station"]]["forcing"],
            }
            for site in profiles.drop_duplicates("set").to_dict("records")
        },
        "stretch": {},  # calibrated below, from the trained networks
    }
    surrogate = Surrogate(
        metadata,
        fit_shape(training, training_config.shape, training_config.members, seed),
        fit_paper(training, calibration, training_config.paper, training_config.members, seed),
    )
    inputs, simulated = ShapeInputs(calibration.cases), calibration.table[MEASURES].to_numpy().T
    metadata["stretch"] = {
        name: intervals.calibrate(surrogate.estimate(inputs, name), simulated)
        for name in ("shape", "paper")
    }
    surrogate.save(model_directory)
