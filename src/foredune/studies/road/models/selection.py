"""Univariate analysis of the indicators: chi-square score, correlation filter and threshold."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
from scipy import special, stats

_BIN_COUNT = 10


def compute_chi_square_score(values: np.ndarray, impacted: np.ndarray) -> float:
    """Return -ln p of Pearson's test of independence, with `values` in ten quantile bins."""
    edges = np.quantile(values, np.arange(1, _BIN_COUNT) / _BIN_COUNT)
    bins = np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
    counts = np.array([np.bincount(bins, impacted), np.bincount(bins, ~impacted)])
    test = stats.chi2_contingency(counts, correction=False)
    if test.pvalue > 1e-300:
        return float(-np.log(test.pvalue))
    # p underflows for a strong indicator, so take the logarithm of its asymptotic form.
    shape, half_statistic = test.dof / 2, test.statistic / 2
    return float(half_statistic - (shape - 1) * np.log(half_statistic) + special.gammaln(shape))


def select_uncorrelated(
    inputs: np.ndarray, impacted: np.ndarray, max_correlation: float
) -> list[int]:
    """Return column indices. Of two that reach `max_correlation`, the weaker is dropped."""
    varying = np.flatnonzero(np.ptp(inputs, axis=0) > 0)
    scores = np.array([compute_chi_square_score(inputs[:, column], impacted) for column in varying])
    correlation = np.abs(np.atleast_2d(np.corrcoef(inputs[:, varying], rowvar=False)))
    selected: list[int] = []
    for column in np.argsort(-scores, kind="stable"):
        if (correlation[column, selected] < max_correlation - 1e-12).all():
            selected.append(column)
    return sorted(varying[selected].tolist())


class Threshold(NamedTuple):
    f1: float
    column: int
    sign: int  # 1 if impacts lie above the value, and -1 if below
    value: float


def find_best_threshold(
    inputs: np.ndarray, impacted: np.ndarray, column: int, is_increasing: bool = False
) -> Threshold:
    """Return the cutoff with the highest F1, halfway between two values of `column`.

    With `is_increasing`, impacts are only predicted above the cutoff.
    """
    candidates = []
    for sign in (1,) if is_increasing else (-1, 1):
        values, value_index = np.unique(sign * inputs[:, column], return_inverse=True)
        true_positives, predicted_positives = (
            np.bincount(value_index, weights)[::-1].cumsum()[::-1] for weights in (impacted, None)
        )
        f1 = 2 * true_positives / (predicted_positives + impacted.sum())
        best_index = f1.argmax()
        cutoff = (values[best_index] + values[max(best_index - 1, 0)]) / 2
        candidates.append(Threshold(float(f1[best_index]), column, sign, float(sign * cutoff)))
    return max(candidates, key=lambda threshold: threshold.f1)


def predict_by_threshold(
    inputs: np.ndarray,
    impacted: np.ndarray,
    queries: np.ndarray,
    increasing_columns: Container[int] = (),
) -> np.ndarray:
    """Score `queries` with the best single threshold. The score is 0.5 at the cutoff.

    It is a rank among the training values, so that folds with different indicators can be pooled.
    It is non-decreasing in each of `increasing_columns`.
    """
    candidates = (
        find_best_threshold(inputs, impacted, column, column in increasing_columns)
        for column in range(inputs.shape[1])
    )
    _, column, sign, cutoff = max(candidates, key=lambda threshold: threshold.f1)
    training_values = np.unique(sign * inputs[:, column])
    ranks = np.interp(
        sign * np.append(queries[:, column], cutoff),
        training_values,
        np.linspace(0, 1, training_values.size),
    )
    return 0.5 + (ranks[:-1] - ranks[-1]) / 2
