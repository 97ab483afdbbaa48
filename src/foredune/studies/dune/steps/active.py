"""Step: select the next round of active learning, by the spread of the ensemble."""

from pathlib import Path

import numpy as np
import pandas as pd

from foredune.io.result_tables import read_result_table, write_table
from foredune.stats.mda import select_farthest_points
from foredune.studies.dune.config import ActiveLearningConfig, StormDesignConfig, TrainingConfig
from foredune.studies.dune.models.fitting import RunTable, fit_shape
from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.stations import read_forcings
from foredune.studies.dune.models.variants import ProfileCatalog
from foredune.studies.dune.steps.plan import (
    assign_stage_variants,
    select_training_pairs,
)

_PAIR_COLUMNS = ["profile_id", "storm"]
_STEP_FRACTION = 0.25  # of the training steps, which suffices to estimate the ensemble spread


def select_next_rows(
    pool: RunTable,
    selected_rows: np.ndarray,
    finished: RunTable | None,
    row_count: int,
    training: TrainingConfig,
    seed: int,
) -> list[int]:
    """Select `row_count` more rows of `pool`. `finished` has the results of `selected_rows`."""
    inputs, limits = ShapeInputs(pool.cases).build_matrix()
    points = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0).clip(1e-6)
    if finished is None:
        first_row = np.random.default_rng(seed).integers(len(points), size=1)
        return [
            *first_row.tolist(),
            *select_farthest_points(points, points[first_row], row_count - 1),
        ]
    step_count = max(round(_STEP_FRACTION * training.shape.steps), 1)
    short_training = training.shape.model_copy(update={"steps": step_count})
    estimate = fit_shape(finished, short_training, training.members, seed).estimate(inputs, limits)
    # The spread is taken after clipping, so it is zero for a case that certainly does not erode.
    ensemble_spread = estimate._replace(scale=estimate.spread)
    # Weighting distance by the spread prevents a round of nearly identical cases.
    return select_farthest_points(
        points,
        points[selected_rows],
        row_count,
        (ensemble_spread.get_value(1) - ensemble_spread.get_value(-1))[0] + 1e-3,
    )


def choose_runs(
    round_number: int,
    design: StormDesignConfig,
    variant_fraction: float,
    active: ActiveLearningConfig,
    training: TrainingConfig,
    seed: int,
    profiles_path: Path,
    grids_path: Path,
    climate_path: Path,
    typical_path: Path,
    storms_path: Path,
    previous_paths: list[Path],
    pairs_path: Path,
) -> None:
    """`previous_paths` is empty, or the last round's cumulative tables of pairs and of runs."""
    catalog, storms = ProfileCatalog(profiles_path, grids_path), read_result_table(storms_path)
    surveyed = catalog.surveyed.table
    profiles = surveyed[surveyed.profile_id.isin(read_result_table(typical_path).profile_id)]
    pairs = select_training_pairs(profiles, storms.query("role == 'train'"), design)
    pairs = assign_stage_variants(pairs, profiles, storms, design, variant_fraction)
    pool = RunTable(pairs, catalog, read_forcings(climate_path))
    selected_rows, finished = np.empty(0, int), None
    if previous_paths:
        previous_pairs = pd.MultiIndex.from_frame(
            read_result_table(previous_paths[0])[_PAIR_COLUMNS]
        )
        selected_rows = pd.MultiIndex.from_frame(pairs[_PAIR_COLUMNS]).get_indexer(previous_pairs)
        finished = pool.replace_table(read_result_table(previous_paths[1]))
    total_count = max(int(len(pairs) * active.share * round_number / active.rounds), 1)
    rows = select_next_rows(
        pool, selected_rows, finished, total_count - selected_rows.size, training, seed
    )
    write_table(
        pairs_path, pairs.iloc[[*selected_rows, *rows]][_PAIR_COLUMNS].assign(role="typical")
    )
