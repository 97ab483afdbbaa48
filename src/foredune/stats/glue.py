"""Generalised likelihood uncertainty estimation (Beven and Binley 1992), as in Kroon et al. (2025).

Throughout, `points` has shape (run, dimension) and lies in the unit hypercube, in which every prior
is uniform. `weights` has shape (run,) and sums to 1.
"""

import math
from collections.abc import Sequence

import numpy as np

PRIOR_QUANTILES = np.linspace(0, 1, 101)  # where marginal distributions are evaluated
_BANDWIDTH = 0.1
_CONDITIONING_WINDOW = 0.05
_MAX_MODE_CANDIDATES = 2000
_KS_CRITICAL_VALUE = 1.36  # divided by sqrt(sample size), at a significance level of 5 %
_MIN_KS_DISTANCE = 0.05


def compute_skill_threshold(skill: np.ndarray, fraction: float) -> float:
    """Return the minimum of `skill` (run,) over the best `fraction` of the runs."""
    return float(np.sort(skill)[-max(math.ceil(fraction * skill.size - 1e-9), 1)])


def mask_behavioural_runs(skill: np.ndarray, threshold: float) -> np.ndarray:
    """Return where `skill` (run,) reaches `threshold` and beats the no-change prediction, 0."""
    return (skill >= threshold) & (skill > 0)


def combine_likelihoods(
    informal: Sequence[np.ndarray], formal: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """Combine log-likelihoods, each of shape (run,), into likelihood weights.

    Args:
        informal: Logarithms of measures such as skill scores, combined by their geometric mean.
        formal: Log-densities of independent observations, combined by their product.

    Returns:
        Weights of shape (run,) that sum to 1, or zeros if every run is rejected.
    """
    log_likelihoods = np.sum([*formal, *(values / len(informal) for values in informal)], axis=0)
    if np.isneginf(log_likelihoods).all():
        return np.zeros_like(log_likelihoods)
    weights = np.exp(log_likelihoods - log_likelihoods.max())
    return weights / weights.sum()


def compute_effective_sample_size(weights: np.ndarray) -> float:
    """Return Kish's effective sample size, or 0 if all `weights` are zero."""
    return float(1 / (weights @ weights)) if weights.any() else 0.0


def compute_marginals(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted CDFs at `PRIOR_QUANTILES`, shape (dimension, quantile)."""
    bins = np.searchsorted(PRIOR_QUANTILES, points.clip(0, 1))
    return np.array(
        [np.bincount(column, weights, PRIOR_QUANTILES.size).cumsum() for column in bins.T]
    )


def compute_ks_distances(
    marginals: np.ndarray, reference: np.ndarray = PRIOR_QUANTILES
) -> np.ndarray:
    """Return Kolmogorov-Smirnov distances of `marginals` from `reference`, shape (dimension,).

    Both come from `compute_marginals`. The default `reference` is the prior.
    """
    return np.abs(marginals - reference).max(axis=1)


def compute_correlations(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted Pearson correlation matrix, shape (dimension, dimension)."""
    centred = points - weights @ points
    covariance = (centred.T * weights) @ centred
    std = np.sqrt(np.diag(covariance)).clip(1e-12)
    return covariance / np.outer(std, std)


def _evaluate_kernel(positions: np.ndarray, values: np.ndarray, bandwidth: float) -> np.ndarray:
    """Evaluate a Gaussian kernel reflected at 0 and 1, since posteriors often peak at a bound."""
    return sum(
        np.exp(-0.5 * ((positions[:, None] - reflected) / bandwidth) ** 2)
        for reflected in (values, -values, 2 - values)
    )  # type: ignore[return-value]


def _get_median_if_flat(values: np.ndarray, weights: np.ndarray) -> float | None:
    """Return the weighted median if `values` pass a KS test against the prior, else None."""
    weights = weights / weights.sum()
    limit = max(
        _KS_CRITICAL_VALUE / math.sqrt(compute_effective_sample_size(weights)), _MIN_KS_DISTANCE
    )
    if compute_ks_distances(compute_marginals(values[:, None], weights))[0] > limit:
        return None
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _estimate_mode(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the kernel density's mode, or the median if flatness makes the mode noise."""
    if (median := _get_median_if_flat(values, weights)) is not None:
        return median
    return float(
        PRIOR_QUANTILES[(_evaluate_kernel(PRIOR_QUANTILES, values, _BANDWIDTH) @ weights).argmax()]
    )


def find_conditional_optimum(
    points: np.ndarray, weights: np.ndarray, fixed_dimension: int
) -> np.ndarray:
    """Return the mode of `fixed_dimension`, with the other dimensions' modes conditional on it.

    The result has shape (dimension,). A dimension with a flat distribution takes its median.
    """
    points, weights = points[weights > 0], weights[weights > 0]
    value = _estimate_mode(points[:, fixed_dimension], weights)
    distance = np.abs(points[:, fixed_dimension] - value)
    is_near = distance <= max(_CONDITIONING_WINDOW, distance.min())
    optimum = np.array([_estimate_mode(column, weights[is_near]) for column in points[is_near].T])
    optimum[fixed_dimension] = value
    return optimum


def find_densest_point(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the centroid of the neighbourhood with the most weight, shape (dimension,).

    A dimension along which the posterior is flat in that neighbourhood takes its median.
    """
    points, weights = points[weights > 0], weights[weights > 0]
    top_rows = np.argsort(-weights, kind="stable")[:_MAX_MODE_CANDIDATES]
    candidates, bandwidth = points[top_rows], 2 * _BANDWIDTH
    kernel_weights = (
        math.prod(
            _evaluate_kernel(coordinates, coordinates, bandwidth) for coordinates in candidates.T
        )
        * weights[top_rows]
    )
    neighbourhood_weights = kernel_weights[kernel_weights.sum(axis=1).argmax()]
    optimum = neighbourhood_weights @ candidates / neighbourhood_weights.sum()
    for index, column in enumerate(points.T):
        other_kernels = (
            _evaluate_kernel(optimum[[other]], coordinates, bandwidth)[0]
            for other, coordinates in enumerate(points.T)
            if other != index
        )
        if (median := _get_median_if_flat(column, weights * math.prod(other_kernels))) is not None:
            optimum[index] = median
    return optimum
