"""Distributions with an empirical bulk and a generalised Pareto tail (Li et al. 2014)."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

SIGNIFICANCE = 0.05
_MIN_EXCEEDANCES = 12
# Widths of the prior on the shape. Without it, a short record's tail often ends just above its
# largest observation, or follows one outlier to an infinite variance.
_NEGATIVE_SHAPE_SD, _POSITIVE_SHAPE_SD = 0.1, 0.25
_SATURATION_START = 0.95  # fraction of a cap
_SEARCHED_QUANTILES = np.arange(0, 0.91, 0.05)


@dataclass(frozen=True)
class Marginal:
    observed: np.ndarray  # sorted
    threshold: float
    shape: float
    scale: float
    ks_p_value: float

    @property
    def tail_fraction(self) -> float:
        return float(np.mean(self.observed > self.threshold))

    def get_quantile(self, probability: np.ndarray) -> np.ndarray:
        """Return the value at each non-exceedance `probability`."""
        bulk = np.append(self.observed[self.observed <= self.threshold], self.threshold)
        start = 1 - self.tail_fraction
        empirical = np.interp(probability, np.linspace(0, start, bulk.size), bulk)
        in_tail = ((probability - start) / self.tail_fraction).clip(0, 1 - 1e-12)
        tail = stats.genpareto.ppf(in_tail, self.shape, self.threshold, self.scale)
        return np.where(probability > start, tail, empirical)

    def get_capped_quantile(self, probability: np.ndarray, cap: float) -> np.ndarray:
        """Return quantiles saturated at `cap`. A cap that would lower an observation is raised."""
        return saturate(
            self.get_quantile(probability), max(cap, self.observed[-1] / _SATURATION_START)
        )


def saturate(values: np.ndarray, cap: float) -> np.ndarray:
    """Compress `values` above 95 % of `cap` to below `cap`. Unlike clipping, this makes no ties."""
    start = _SATURATION_START * cap
    excess = np.maximum(values - start, 0)
    return np.minimum(values, start) + excess / (1 + excess / (cap - start))


def _fit_pareto(excess: np.ndarray) -> tuple[float, float]:
    """Shape and scale by maximum likelihood, with a two-piece normal prior on the shape.

    The search is over shape / scale, at which the unpenalised optimum has a closed form.
    The fit must expect at least `SIGNIFICANCE` exceedances of the largest observation.
    """
    negative = -special.expit(np.linspace(6, -7, 200)) / excess.max()
    ratios = np.append(negative, np.geomspace(1e-3, 10, 400) / excess.mean())
    mean_log = np.log1p(np.outer(ratios, excess)).mean(axis=1)
    prior_sd = np.where(ratios < 0, _NEGATIVE_SHAPE_SD, _POSITIVE_SHAPE_SD)
    shapes, weight = mean_log.copy(), 1 / prior_sd**2 / excess.size
    # Newton's method on the penalised score: weight * shape^3 + shape = mean_log
    for _ in range(8):
        shapes -= (weight * shapes**3 + shapes - mean_log) / (3 * weight * shapes**2 + 1)
    loss = np.log(shapes / ratios) + (1 + 1 / shapes) * mean_log + weight * shapes**2 / 2
    log_exceedances = np.log(excess.size) - np.log1p(ratios * excess.max()) / shapes
    shortfall = np.maximum(np.log(SIGNIFICANCE) - log_exceedances, 0)
    best = np.lexsort([loss, shortfall])[0]
    return shapes[best], shapes[best] / ratios[best]


def fit_above(observed: np.ndarray, threshold: float) -> Marginal:
    """Fit a Pareto tail to the part of `observed`, which is sorted, that exceeds `threshold`."""
    excess = observed[observed > threshold] - threshold
    shape, scale = _fit_pareto(excess)
    p_value = stats.kstest(excess, stats.genpareto(shape, 0, scale).cdf).pvalue
    return Marginal(observed, threshold, float(shape), float(scale), float(p_value))


def fit_marginal(values: np.ndarray, events_per_year: float) -> Marginal | None:
    """Fit a distribution to the event peaks `values`, selecting the threshold of its tail.

    Of the thresholds that pass the KS test, the one that best fits the events rarer than yearly is
    used, or else the one with the highest p-value. Returns None if too few values are distinct.
    """
    observed = np.sort(values)
    # Records are quantised, so each threshold lies midway between two distinct values.
    distinct = np.unique(observed)
    midpoints = (distinct[:-1] + distinct[1:]) / 2
    indices = np.unique(np.searchsorted(midpoints, np.quantile(observed, _SEARCHED_QUANTILES)))
    thresholds = midpoints[indices[indices < midpoints.size]]
    counts = observed.size - np.searchsorted(observed, thresholds)
    thresholds, counts = thresholds[counts >= _MIN_EXCEEDANCES], counts[counts >= _MIN_EXCEEDANCES]
    # The lower half is the body of the distribution, whose curvature would bound the tail.
    in_tail = counts <= max(observed.size / 2, counts.min(initial=observed.size))
    fits = [fit_above(observed, float(threshold)) for threshold in thresholds[in_tail]]
    probability = np.arange(1, observed.size + 1) / (observed.size + 1)
    rare = slice(-int(np.clip(observed.size / events_per_year, 3, observed.size)), None)

    def compute_fit_error(fit: Marginal) -> tuple[bool, float]:
        if fit.ks_p_value < SIGNIFICANCE:
            return True, -fit.ks_p_value
        return False, float(np.mean((fit.get_quantile(probability[rare]) - observed[rare]) ** 2))

    return min(fits, key=compute_fit_error, default=None)
