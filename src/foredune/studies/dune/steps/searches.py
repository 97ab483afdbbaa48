"""Step: the searches of Athanasiou et al. (2022), scored on the calibration lines.

They inform the choice of settings, so they must not see the validation lines.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from foredune.coastal.skill import compute_scores
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.dune.config import SearchConfig, TrainingConfig
from foredune.studies.dune.models.fitting import (
    MIN_ERODING_RUNS,
    RunTable,
    fit_paper_network,
    fit_shape,
)
from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.layers import evaluate_layers
from foredune.studies.dune.models.paper_networks import compute_ranges, scale_inputs

_COLUMNS = ["search", "network", "setting", "score", "mean", "lowest", "highest"]


class SearchScorer(NamedTuple):
    calibration: RunTable
    training: TrainingConfig
    member_count: int
    seed: int

    def _compute_skills(self, volumes: np.ndarray) -> list[float | None]:
        eroded = self.calibration.dev > 0
        return [
            compute_scores(member[eroded], self.calibration.dev[eroded])["skill"]
            for member in volumes
        ]

    def score_paper(
        self, kind: str, runs: RunTable, **overrides: str | float | tuple[int, ...]
    ) -> list[float | None]:
        """Each member's accuracy or skill."""
        config, ranges = (
            self.training.paper.model_copy(update=overrides),
            compute_ranges(runs.cases),
        )
        layers = fit_paper_network(
            kind, runs, self.calibration, ranges, config, self.member_count, self.seed
        )
        outputs = evaluate_layers(
            layers, scale_inputs(self.calibration.cases, ranges), config.activation
        )[:, 0]
        if kind == "classifier":
            return ((outputs > 0) == (self.calibration.dev > 0)).mean(axis=1).tolist()
        return self._compute_skills(np.exp(np.minimum(outputs, np.log(2 * runs.dev.max()))))

    def score_shape(self, runs: RunTable) -> list[float | None]:
        networks = fit_shape(runs, self.training.shape, self.member_count, self.seed)
        return self._compute_skills(
            networks.predict_member_volumes(*ShapeInputs(self.calibration.cases).build_matrix())
        )


def _list_search_points(
    scorer: SearchScorer, runs: RunTable, config: SearchConfig, order: pd.Series
) -> Iterator[tuple]:
    """Yield the search, network, setting and delayed fit of every point."""
    score_paper, score_shape = delayed(scorer.score_paper), delayed(scorer.score_shape)
    for kind, depth, width in product(("classifier", "regressor"), config.depths, config.widths):
        fit = score_paper(kind, runs, **{f"{kind}_layers": (width,) * depth})
        yield "architecture", kind, f"{depth} x {width}", fit
    for name, size, rate in product(config.activations, config.batch_sizes, config.learning_rates):
        fit = score_paper("regressor", runs, activation=name, batch_size=size, learning_rate=rate)
        yield "hyperparameters", "regressor", f"{name}, {size}, {rate:g}", fit
    storm_rank = runs.table.storm.map(order)
    for storm_count in sorted(
        {min(storm_count, int(storm_rank.max())) for storm_count in config.storm_counts}
    ):
        subset = runs.replace_table(runs.table[storm_rank <= storm_count])
        if np.count_nonzero(subset.dev) >= MIN_ERODING_RUNS:
            yield "storms", "regressor", storm_count, score_paper("regressor", subset)
            yield "storms", "shape", storm_count, score_shape(subset)


def run_searches(
    search_config: SearchConfig,
    training: TrainingConfig,
    seed: int,
    cores: int,
    profiles_path: Path,
    grids_path: Path,
    candidates_path: Path,
    climate_path: Path,
    storms_path: Path,
    train_path: Path,
    benchmark_path: Path,
    table_path: Path,
) -> None:
    runs = RunTable.read(train_path, profiles_path, grids_path, climate_path)
    calibration = runs.replace_table(read_result_table(benchmark_path)).select_role(
        "calibration", candidates_path
    )
    storm_names = read_result_table(storms_path).query("role == 'train'").storm.unique()
    order = pd.Series(np.arange(1, storm_names.size + 1), storm_names)
    scorer, rows = SearchScorer(calibration, training, search_config.members, seed), []
    points = list(_list_search_points(scorer, runs, search_config, order))
    results = Parallel(cores)(fit for *_, fit in points)
    for (name, network, setting, _), scores in zip(points, results, strict=True):
        values, score = np.array(scores, float), "accuracy" if network == "classifier" else "skill"
        rows.append([name, network, setting, score, values.mean(), values.min(), values.max()])
    write_table(table_path, pd.DataFrame(rows, columns=_COLUMNS))
