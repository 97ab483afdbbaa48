"""Conformal intervals: error scales are multiplied to cover 90 % of the calibration runs."""

import numpy as np

from foredune.studies.dune.models.shape_networks import Estimate

COVERAGE = 0.9
_FACTORS = np.geomspace(0.05, 50, 300)
_MIN_CLASS_SIZE = 50
# The error of replacing a series by its equivalent storm, in the root of each measure. DEV
# depends most on the time spent near the peak level.
_SERIES_ABSOLUTE_ERRORS = np.array([[0.8], [0], [0], [0]], np.float32)
_SERIES_RELATIVE_ERROR = 0.1

# For each measure: the root that separates small from large predictions, and a factor for each.
ConformalFactors = list[list[float]]


def _find_conformal_factor(estimate: Estimate, simulated: np.ndarray) -> float:
    factors = _FACTORS[:, None]
    is_covered = (estimate.get_value(-factors) <= simulated) & (
        simulated <= estimate.get_value(factors)
    )
    has_coverage = is_covered.sum(axis=1) >= min(
        COVERAGE * (simulated.size + 1), is_covered[-1].sum()
    )
    return float(_FACTORS[has_coverage.argmax()]) if simulated.size else 2.0


def calibrate(estimate: Estimate, simulated: np.ndarray) -> ConformalFactors:
    """Fit to `simulated`, of shape (measure, case). True zeros are excluded, as trivial hits."""
    conformal_factors = []
    for index, values in enumerate(simulated):
        root = estimate.root[index]
        is_nonzero = (root > 0) | (values > 0)
        split_root = float(np.median(root[is_nonzero])) if is_nonzero.any() else 0.0
        classes = [is_nonzero & (root <= split_root), is_nonzero & (root > split_root)]
        if min(map(np.count_nonzero, classes)) < _MIN_CLASS_SIZE:
            classes = [is_nonzero, is_nonzero]
        subsets = [
            (Estimate(*(field[index, rows] for field in estimate)), values[rows])
            for rows in classes
        ]
        conformal_factors.append(
            [split_root, *(_find_conformal_factor(*subset) for subset in subsets)]
        )
    return conformal_factors


def compute_bounds(
    estimate: Estimate,
    conformal_factors: ConformalFactors,
    margin: np.ndarray | float = 0,
    from_series: np.ndarray | bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """`margin` is added to the half-width of the root. `from_series` marks equivalent storms."""
    split_root, small_factor, large_factor = np.array(conformal_factors, np.float32).T[..., None]
    half_width = np.where(estimate.root > split_root, large_factor, small_factor) * estimate.scale
    if np.any(from_series):
        root = np.minimum(estimate.root, estimate.limit).clip(0)
        series_error = _SERIES_ABSOLUTE_ERRORS + _SERIES_RELATIVE_ERROR * root
        half_width = np.hypot(half_width, series_error * from_series)
    widened = estimate._replace(scale=half_width + margin)
    return widened.get_value(-1), widened.get_value(1)
