"""Return levels of Hs and of the still-water level, each from the whole of its own record."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from foredune.coastal.storms.events import find_events
from foredune.coastal.storms.high_waters import (
    count_observed_years,
    get_cycle_shifts,
    get_spacing_h,
)
from foredune.coastal.storms.marginals import fit_marginal

_BLOCK_H = 7 * 24  # longer than a surge, so that block maxima are nearly independent
_TAIL_DRAW_COUNT = 2**16
_MIN_LOG_PROBABILITY = -18
_MIN_STORMS_PER_YEAR = 2
_FALLBACK_HS_QUANTILE = 0.95
_MILD_STORM_COUNT = 10
_HIGH_WATER_DURATION_H = 12.0


class WeightedSample(NamedTuple):
    """Peak values, each with a yearly rate."""

    values: np.ndarray
    per_year: np.ndarray

    def get_return_values(self, periods: np.ndarray) -> np.ndarray:
        """The values exceeded once in `periods` years, interpolated in the log of the rate."""
        order = np.argsort(-self.values, kind="stable")
        order = order[self.per_year[order] > 0]
        exceedance = self.per_year[order].cumsum() - self.per_year[order] / 2
        return np.interp(-np.log(periods), np.log(exceedance), self.values[order])


def _sample_tail(uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-uniform exceedance probabilities, and their importance weights, which sum to 1."""
    probability = np.exp(_MIN_LOG_PROBABILITY * uniform)
    return probability, probability / probability.sum()


def sample_wave_heights(
    waves: pd.DataFrame, years: float, threshold_m: float, cap_m: float
) -> WeightedSample:
    """Storm peaks of `waves`, which cover `years`. The tail is limited to `cap_m`."""
    peaks = find_events(waves, threshold_m).hs_m.to_numpy()
    if peaks.size < _MIN_STORMS_PER_YEAR * years:
        lower_threshold_m = min(threshold_m, waves.hs_m.quantile(_FALLBACK_HS_QUANTILE))
        peaks = find_events(waves, lower_threshold_m).hs_m.to_numpy()
    marginal = fit_marginal(peaks, peaks.size / years)
    if marginal is None:
        return WeightedSample(peaks, np.full(peaks.size, 1 / years))
    probability, weights = _sample_tail(np.linspace(0, 1, _TAIL_DRAW_COUNT))
    heights = marginal.get_capped_quantile(1 - probability, cap_m)
    return WeightedSample(heights, weights * peaks.size / years)


def build_high_water_events(observed: pd.DataFrame, surge_m: np.ndarray) -> pd.DataFrame:
    """Events that peak `surge_m` above MHW, with the waves of the mildest `observed` storms."""
    mildest = observed.nsmallest(_MILD_STORM_COUNT, "hs_m")
    return pd.DataFrame(
        {
            "hs_m": mildest.hs_m.min(),
            "tp_s": mildest.tp_s.median(),
            "surge_m": surge_m,
            "duration_h": _HIGH_WATER_DURATION_H,
        }
    )


def sample_water_levels(high_waters: pd.DataFrame, cap_m: float) -> WeightedSample:
    """Weekly maxima of the water level, with or without waves, at today's mean sea level.

    Every observed week of skew surges is added to the predicted high waters at every shift within
    half a lunar month, which keeps the seasons and the persistence of both. The weeks with the
    largest surges are rescaled to draws from a Pareto tail, limited to `cap_m`.
    """
    spacing_h, tide = get_spacing_h(high_waters), high_waters.tide_m.to_numpy()
    skew = high_waters.skew_surge_m.dropna()
    years = count_observed_years(high_waters)
    block_size = round(_BLOCK_H / spacing_h)
    blocks = np.resize(np.arange(skew.size), (-(-skew.size // block_size), block_size))
    cycles, surges = high_waters.index.get_indexer(skew.index)[blocks], skew.to_numpy()[blocks]
    shifts, maxima = get_cycle_shifts(spacing_h), surges.max(axis=1)
    levels = np.array(
        [(tide.take(cycles + shift, mode="wrap") + surges).max(1) for shift in shifts]
    )
    rate = 1 / years / shifts.size
    marginal = fit_marginal(maxima, maxima.size / years)
    if marginal is None:
        return WeightedSample(levels.ravel(), np.full(levels.size, rate))

    in_tail = maxima > marginal.threshold
    uniform = stats.qmc.Sobol(3, seed=0).random(_TAIL_DRAW_COUNT).T
    probability, weights = _sample_tail(uniform[0])
    peaks = marginal.get_capped_quantile(1 - probability * marginal.tail_fraction, cap_m)
    rows = np.flatnonzero(in_tail)[(uniform[1] * in_tail.sum()).astype(int)]
    tail_shifts = shifts[(uniform[2] * shifts.size).astype(int), None]
    fractions = (surges[rows] / maxima[rows, None].clip(1e-9)).clip(0, 1)
    tail_surges = surges[rows] + (peaks - maxima[rows])[:, None] * fractions
    tail = (tide.take(cycles[rows] + tail_shifts, mode="wrap") + tail_surges).max(axis=1)
    bulk = levels[:, ~in_tail].ravel()
    return WeightedSample(
        np.append(bulk, tail), np.append(np.full(bulk.size, rate), weights * in_tail.sum() / years)
    )
