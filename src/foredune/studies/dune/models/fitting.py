"""Fit either surrogate to a table of runs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.coastal.impact_measures import REGIMES
from foredune.coastal.storms.events import CONDITIONS
from foredune.coastal.storms.hydrograph import HydrographTemplate
from foredune.errors import UserError
from foredune.io.result_tables import read_result_table
from foredune.studies.dune.config import PaperTrainingConfig, ShapeTrainingConfig
from foredune.studies.dune.models.cases import Cases, ProfileTable
from foredune.studies.dune.models.inputs import INPUT_DIRECTIONS, ShapeInputs
from foredune.studies.dune.models.layers import Layers
from foredune.studies.dune.models.monotonicity import compute_weight_bounds
from foredune.studies.dune.models.paper_networks import (
    PaperNetworks,
    Ranges,
    compute_ranges,
    scale_inputs,
)
from foredune.studies.dune.models.shape_networks import MEASURES, OUTPUT_DIRECTIONS, ShapeNetworks
from foredune.studies.dune.models.stations import read_forcings
from foredune.studies.dune.models.variants import ProfileCatalog

MIN_ERODING_RUNS = 5


class RunTable(NamedTuple):
    """A table of finished runs, with the profiles and forcings that their cases refer to."""

    table: pd.DataFrame
    catalog: ProfileCatalog
    forcings: dict[str, HydrographTemplate]

    @classmethod
    def read(
        cls, table_path: Path, profiles_path: Path, grids_path: Path, climate_path: Path
    ) -> "RunTable":
        return cls(
            read_result_table(table_path),
            ProfileCatalog(profiles_path, grids_path),
            read_forcings(climate_path),
        )

    def replace_table(self, table: pd.DataFrame) -> "RunTable":
        return self._replace(table=table.reset_index(drop=True))

    def select_role(self, role: str, candidates_path: Path) -> "RunTable":
        roles = read_result_table(candidates_path)
        return self.replace_table(
            self.table[self.table.profile_id.isin(roles.profile_id[roles.role == role])]
        )

    @property
    def profile_table(self) -> ProfileTable:
        """The surveyed profiles, without variants."""
        return self.catalog.surveyed

    @property
    def cases(self) -> Cases:
        """One case for each row of `table`."""
        profile_index, keys = pd.MultiIndex.from_frame(
            self.table[["profile_id", "variant"]]
        ).factorize()
        profiles = self.catalog.select_profiles(list(keys))
        storms = self.table[CONDITIONS].assign(
            station=profiles.table.station.to_numpy()[profile_index]
        )
        return Cases(profiles, storms, self.forcings, profile_index, np.arange(len(storms)))

    @property
    def dev(self) -> np.ndarray:
        return self.table.dev_m3_per_m.to_numpy()


def validate_eroding_runs(name: str, runs: RunTable) -> None:
    if (eroding_count := np.count_nonzero(runs.dev)) < MIN_ERODING_RUNS:
        raise UserError(
            f"Only {eroding_count} of the {runs.dev.size} {name} runs erode the dune, which is "
            "too few. Check the units and datums, or enlarge the design."
        )


def fit_shape(
    runs: RunTable, config: ShapeTrainingConfig, member_count: int, seed: int
) -> ShapeNetworks:
    from foredune.studies.dune.models.networks import train_shape_members

    inputs, limits = ShapeInputs(runs.cases).build_matrix()
    roots = np.sqrt(runs.table[MEASURES].to_numpy())
    deviation, units = inputs.std(axis=0, dtype=float), np.maximum(roots.std(axis=0), 0.1)
    inverse_deviation = np.divide(1, deviation, out=0 * deviation, where=deviation > 1e-6)
    networks = ShapeNetworks(
        inputs.mean(axis=0).tolist(), inverse_deviation.tolist(), units.tolist(), []
    )
    regime_labels = runs.table.regime.map(REGIMES.index).to_numpy()[:, None] >= np.arange(
        1, len(REGIMES)
    )
    targets = np.column_stack([roots / units, limits / units, runs.dev > 0, regime_labels])
    training = networks.standardise_inputs(inputs), targets
    weight_bounds = compute_weight_bounds(INPUT_DIRECTIONS, config.layers, OUTPUT_DIRECTIONS)
    rng = np.random.default_rng(seed)
    networks.layers = train_shape_members(training, config, weight_bounds, member_count, rng)
    return networks


def fit_paper_network(
    kind: str,
    training: RunTable,
    calibration: RunTable,
    ranges: Ranges,
    config: PaperTrainingConfig,
    member_count: int,
    seed: int,
) -> Layers:
    """`kind` is classifier or regressor."""
    from foredune.studies.dune.models.networks import train_paper_members

    def build_dataset(runs: RunTable) -> tuple[np.ndarray, np.ndarray]:
        inputs, eroded = scale_inputs(runs.cases, ranges), runs.dev > 0
        return (
            (inputs, 1.0 * eroded)
            if kind == "classifier"
            else (inputs[eroded], np.log(runs.dev[eroded]))
        )

    widths, rng = getattr(config, f"{kind}_layers"), np.random.default_rng(seed)
    return train_paper_members(
        build_dataset(training), build_dataset(calibration), widths, kind, config, member_count, rng
    )


def fit_paper(
    training: RunTable,
    calibration: RunTable,
    config: PaperTrainingConfig,
    member_count: int,
    seed: int,
) -> PaperNetworks:
    ranges = compute_ranges(training.cases)
    networks = (
        fit_paper_network(kind, training, calibration, ranges, config, member_count, seed)
        for kind in ("classifier", "regressor")
    )
    return PaperNetworks(ranges, config.activation, float(training.dev.max()), *networks)
