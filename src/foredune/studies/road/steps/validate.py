"""Step: every model's predictions for held-out cases, under each validation protocol."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits

from foredune.io.result_tables import write_table
from foredune.studies.road.config import ValidationConfig
from foredune.studies.road.models import additive, classifiers, folds, indicators, neighbours
from foredune.studies.road.records import read_road_table


class _Task(NamedTuple):
    protocol: str
    storm: str  # empty if the classifiers are trained on several storms
    fold: int
    cases: pd.DataFrame
    split: folds.Split


def _create_rng(seed: int, *keys: object) -> np.random.Generator:
    """Derive a stream from `keys`, so that adding a storm does not change the others' streams."""
    return np.random.default_rng([seed, zlib.crc32(repr(keys).encode())])


def _iter_tasks(cases: pd.DataFrame, random_split_count: int, seed: int) -> Iterator[_Task]:
    for fold, split in enumerate(folds.split_by_storm(cases)):
        yield _Task("storms", "", fold, cases, split)
    # Classifiers of a single storm use the indicators only.
    unforced = cases.drop(columns=list(indicators.FORCING_INPUTS), errors="ignore")
    for storm, storm_cases in unforced.groupby("storm"):
        for fold, split in enumerate(folds.split_by_block(storm_cases)):
            yield _Task("blocks", str(storm), fold, storm_cases, split)
        for fold in range(0 if folds.get_unscored_reason(storm_cases) else random_split_count):
            rng = _create_rng(seed, storm, fold)
            split = folds.split_randomly(storm_cases.impacted.to_numpy(), rng)
            yield _Task("random", str(storm), fold, storm_cases, split)


def _predict_pooled(cases: pd.DataFrame, protocol: str, split: folds.Split) -> pd.DataFrame:
    model = additive.fit_additive_model(cases[split.train], indicators.list_inputs(cases))
    pooled = model.predict_probability(cases[split.test])
    return pd.DataFrame({"protocol": protocol, "case": cases.index[split.test], "pooled": pooled})


def predict_held_out(
    cases: pd.DataFrame, config: ValidationConfig, seed: int, cores: int = 1
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the test cases with a score column for each model, and the tuned KNN parameters."""
    tasks = list(_iter_tasks(cases, config.splits, seed))
    splitters = {"blocks": folds.split_by_block, "storms": folds.split_by_storm}
    with threadpool_limits(1), Parallel(cores) as parallel:
        results = parallel(
            delayed(classifiers.run_classifiers)(
                task.cases,
                task.split,
                config,
                _create_rng(seed, task.protocol, task.storm, task.fold),
            )
            for task in tasks
        )
        pooled = parallel(
            delayed(_predict_pooled)(cases, protocol, split)
            for protocol, splitter in splitters.items()
            for split in splitter(cases)
        )
    case_columns = ["storm", "transect_id", "chainage_m", "block", "impacted"]
    predictions = pd.concat(
        task.cases.loc[task.split.test, case_columns].assign(
            protocol=task.protocol, fold=task.fold, **scores
        )
        for task, (scores, _) in zip(tasks, results, strict=True)
    )
    predictions = predictions.reset_index(names="case").merge(pd.concat(pooled), how="left")
    knn_parameters = pd.DataFrame(
        [
            (task.protocol, task.storm, task.fold, *parameters)
            for task, (_, parameters) in zip(tasks, results, strict=True)
            if parameters
        ],
        columns=["protocol", "storm", "fold", *neighbours.KnnParameters._fields],
    )
    return predictions.drop(columns="case"), knn_parameters


def validate_models(
    cases_path: Path,
    settings: ValidationConfig,
    seed: int,
    cores: int,
    predictions_path: Path,
    knn_parameters_path: Path,
    importance_path: Path,
) -> None:
    cases = read_road_table(cases_path)
    predictions, knn_parameters = predict_held_out(cases, settings, seed, cores)
    write_table(predictions_path, predictions)
    write_table(knn_parameters_path, knn_parameters)
    write_table(importance_path, classifiers.rank_indicators(cases, settings, seed))
