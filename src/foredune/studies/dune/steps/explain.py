"""Step: tables of input importance, of storm dependence, and of one example run."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.storms.copula import estimate_dependence
from foredune.coastal.storms.events import CONDITIONS
from foredune.coastal.storms.hydrograph import build_hydrograph
from foredune.ensemble.result_file import read_result
from foredune.ensemble.run_store import RunStore
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.dune.models.fitting import RunTable
from foredune.studies.dune.models.paper_networks import scale_inputs
from foredune.studies.dune.models.surrogate import Surrogate
from foredune.studies.dune.models.variants import SURVEYED

_PERMUTATION_COUNT = 10


def _compute_importance(
    surrogate: Surrogate, runs: RunTable, rng: np.random.Generator
) -> Iterator[tuple]:
    """The rise in mean absolute error when one input is shuffled (Breiman 2001)."""
    cases, inputs = runs.cases, scale_inputs(runs.cases, surrogate.paper.ranges)
    permutations = [rng.permutation(runs.dev.size) for _ in range(_PERMUTATION_COUNT)]

    def predict_paper(column: int, permutation: np.ndarray) -> np.ndarray:
        shuffled = inputs.copy()
        shuffled[:, column] = inputs[permutation, column]
        return surrogate.paper.estimate(shuffled)[0]

    # The shape inputs of a profile are not independent, so they are permuted together.
    def predict_shape(name: str, permutation: np.ndarray) -> np.ndarray:
        if name == "profile":
            shuffled = cases._replace(profile_index=cases.profile_index[permutation])
        else:
            shuffled = cases._replace(
                storms=cases.storms.assign(**{name: cases.get_column(name)[permutation]})
            )
        return surrogate.predict(shuffled, "shape").dev_m3_per_m.to_numpy()

    def compute_mae_increase(volumes: list[np.ndarray]) -> float:
        errors = np.abs(np.array(volumes) - runs.dev).mean(axis=1)
        return errors[1:].mean() - errors[0]

    permutations.insert(0, np.arange(runs.dev.size))
    varied = {
        name: column
        for column, (name, (low, high)) in enumerate(surrogate.paper.ranges.items())
        if high > low
    }
    for name, column in varied.items():
        yield (
            "paper",
            name,
            compute_mae_increase(
                [predict_paper(column, permutation) for permutation in permutations]
            ),
        )
    for name in ["profile", *filter(varied.__contains__, CONDITIONS)]:
        yield (
            "shape",
            name,
            compute_mae_increase(
                [predict_shape(name, permutation) for permutation in permutations]
            ),
        )


def _extract_example_run(runs: RunTable) -> pd.DataFrame:
    """Return a long table of the most erosive run, preferring a surveyed dune under collision."""
    ranked = runs.table.assign(
        surveyed=runs.table.variant == SURVEYED, stands=runs.table.regime == "collision"
    ).sort_values(["surveyed", "stands", "dev_m3_per_m"])
    run = ranked.iloc[-1]
    profile = pd.Series(runs.catalog.get_row(run.profile_id, run.variant))
    hydrograph = build_hydrograph(runs.forcings[str(profile.station)], *run[CONDITIONS])
    stored = read_result(RunStore.from_project(Path()).get_result_path(run.run))[0]
    result = {name: stored[name].astype(float) for name in ("x", "zb")}
    start_x = runs.catalog.get_grid(run.profile_id, run.variant)[0][0]
    x = result["x"] + start_x - profile.shoreline_x_m
    hours = (np.arange(hydrograph.hs_m.size) + 0.5) * hydrograph.segment_s / 3600
    series = {
        "hs_m": (hours, hydrograph.hs_m),
        "tp_s": (hours, hydrograph.tp_s),
        "level_m": (hydrograph.level_time_s / 3600, hydrograph.level_m),
        "bed_before_m": (x, result["zb"][0]),
        "bed_after_m": (x, result["zb"][-1]),
    }
    labels = {"profile_id": run.profile_id, "storm": run.storm}
    return pd.concat(
        pd.DataFrame({**labels, "series": name, "hours_or_x_m": coordinates, "value": values})
        for name, (coordinates, values) in series.items()
    )


def explain_surrogate(
    seed: int,
    model_directory: Path,
    profiles_path: Path,
    grids_path: Path,
    candidates_path: Path,
    climate_path: Path,
    benchmark_path: Path,
    observed_path: Path,
    simulated_path: Path,
    storms_path: Path,
    importance_path: Path,
    dependence_path: Path,
    example_path: Path,
) -> None:
    runs = RunTable.read(benchmark_path, profiles_path, grids_path, climate_path)
    validation = runs.select_role("validation", candidates_path)
    rows = _compute_importance(
        Surrogate.load(model_directory), validation, np.random.default_rng(seed)
    )
    write_table(
        importance_path, pd.DataFrame(rows, columns=["method", "input", "mae_rise_m3_per_m"])
    )
    write_table(example_path, _extract_example_run(runs))
    samples = {
        "observed": read_result_table(observed_path),
        "simulated": read_result_table(simulated_path),
        "selected": read_result_table(storms_path).query("role == 'train'"),
    }
    write_table(
        dependence_path,
        pd.concat(
            estimate_dependence(storms).assign(station=station, storms=name)
            for name, table in samples.items()
            for station, storms in table.groupby("station")
        ),
    )
