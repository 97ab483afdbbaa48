"""Nearest neighbours, tuned by Bayesian optimisation over the reference study's Table 3.

KNeighborsClassifier would repeat the neighbour search in every tuning trial, cannot exclude pairs
of rows from it, and breaks ties differently.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import optuna
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

DISTANCES = (
    "cityblock", "chebyshev", "correlation", "cosine", "euclidean",
    "hamming", "jaccard", "mahalanobis", "minkowski", "spearman",
)  # fmt: skip
WEIGHT_EXPONENTS = {"equal": 0, "inverse": 1, "squared inverse": 2}
_ROW_CHUNK_SIZE = 500

optuna.logging.set_verbosity(optuna.logging.WARNING)


class KnnParameters(NamedTuple):
    neighbours: int
    distance: str
    weight: str
    standardise: bool


def compute_distances(
    queries: np.ndarray, training: np.ndarray, distance: str, standardise: bool
) -> np.ndarray:
    """Return shape (query, training). Scales and covariances are estimated from `training` only."""
    if standardise:
        mean, std = training.mean(axis=0), training.std(axis=0)
        queries, training = (
            (rows - mean) / np.where(std > 0, std, 1) for rows in (queries, training)
        )
    match distance:
        case "mahalanobis":  # whitening once is much faster than SciPy's product for each pair
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(training, rowvar=False)))
            is_nonzero = variances > 1e-13 * variances[-1]
            whitening = axes[:, is_nonzero] / np.sqrt(variances[is_nonzero])
            return cdist(queries @ whitening, training @ whitening)
        case "minkowski":  # p = 3; multiplication is faster than SciPy's general power
            total = np.zeros((len(queries), len(training)))
            for query_column, training_column in zip(queries.T, training.T, strict=True):
                difference = np.abs(query_column[:, None] - training_column)
                total += difference * difference * difference
            return np.cbrt(total)
        case "jaccard":  # the differing fraction of the coordinates that are not both zero
            nonzero_count = queries.shape[1] - (queries == 0).astype(float) @ (training == 0).T
            return (
                cdist(queries, training, "hamming")
                * queries.shape[1]
                / np.maximum(nonzero_count, 1)
            )
        case "spearman":
            return compute_distances(
                rankdata(queries, axis=1), rankdata(training, axis=1), "correlation", False
            )
    # The correlation with a constant row is undefined, and is treated as zero.
    return np.nan_to_num(cdist(queries, training, distance), copy=False, nan=1)


def _find_nearest(
    distances: np.ndarray, impacted: np.ndarray, neighbour_count: int
) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(distances, axis=1)[:, :neighbour_count]
    return np.maximum(np.take_along_axis(distances, order, axis=1), 1e-9), impacted[order]


def _average_labels(
    distances: np.ndarray, impacted: np.ndarray, parameters: KnnParameters
) -> np.ndarray:
    distances, impacted = (array[:, : parameters.neighbours] for array in (distances, impacted))
    weights = np.isfinite(distances) / distances ** WEIGHT_EXPONENTS[parameters.weight]
    return (weights * impacted).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300)


def predict_knn(
    training: np.ndarray, impacted: np.ndarray, queries: np.ndarray, parameters: KnnParameters
) -> np.ndarray:
    chunks = (
        compute_distances(rows, training, parameters.distance, parameters.standardise)
        for rows in np.array_split(queries, -(-len(queries) // _ROW_CHUNK_SIZE))
    )
    return np.concatenate(
        [
            _average_labels(*_find_nearest(chunk, impacted, parameters.neighbours), parameters)
            for chunk in chunks
        ]
    )


def create_objective(
    training: np.ndarray,
    impacted: np.ndarray,
    validation: np.ndarray,
    validation_impacted: np.ndarray,
    excluded_pairs: np.ndarray,
) -> Callable[[KnnParameters], float]:
    """Return a function that maps parameters to their Brier score on the `validation` rows.

    `excluded_pairs`, of shape (validation, training), marks the pairs that may not be neighbours.
    """

    @cache
    def rank_neighbours(distance: str, standardise: bool) -> tuple[np.ndarray, np.ndarray]:
        distances = compute_distances(validation, training, distance, standardise)
        return _find_nearest(
            np.where(excluded_pairs, np.inf, distances), impacted, max(1, len(training) // 2)
        )

    def compute_brier_score(parameters: KnnParameters) -> float:
        scores = _average_labels(
            *rank_neighbours(parameters.distance, parameters.standardise), parameters
        )
        return float(np.mean((scores - validation_impacted) ** 2))

    return compute_brier_score


def tune_knn(
    compute_loss: Callable[[KnnParameters], float], training_count: int, trial_count: int, seed: int
) -> KnnParameters:
    """Use the tree-structured Parzen estimator, which suits a mostly categorical space."""

    def evaluate_trial(trial: optuna.Trial) -> float:
        return compute_loss(
            KnnParameters(
                trial.suggest_int("neighbours", 1, max(1, training_count // 2), log=True),
                trial.suggest_categorical("distance", DISTANCES),
                trial.suggest_categorical("weight", list(WEIGHT_EXPONENTS)),
                trial.suggest_categorical("standardise", [True, False]),
            )
        )

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    # Standard initial parameters, so that a short search cannot end with an unsuitable distance.
    initial = KnnParameters(max(1, round(training_count**0.5 / 2)), "euclidean", "inverse", True)
    study.enqueue_trial(initial._asdict())
    study.optimize(evaluate_trial, n_trials=trial_count)
    return KnnParameters(**study.best_params)
