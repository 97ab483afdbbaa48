"""A station's storm climate as representative storms with yearly rates, and its return values.

Each storm represents the simulated storms in its Voronoi cell. Its response is computed once, and
a resampling of the record changes only the rates.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import spatial, special, stats

from foredune.coastal.storms.copula import estimate_normal_correlation
from foredune.coastal.storms.events import FITTED_VARIABLES, VARIABLES, compute_deep_water_length
from foredune.coastal.storms.high_waters import TideSampler
from foredune.coastal.storms.marginals import fit_above, saturate
from foredune.coastal.storms.return_levels import WeightedSample, build_high_water_events

_MIN_DRAW_COUNT = 2**14
_MIN_DRAWS_PER_STORM = 8
# Importance sampling of the normal scores: all but a quarter are moved towards severe storms.
_PROPOSAL_MEAN, _PROPOSAL_SD, _UNSHIFTED_FRACTION = 1.1, 1.3, 0.25
_POOLED_CLIMATE_COUNT = 8  # climates from whose draws the storms are selected
_MIN_EXCEEDANCES = 5
# Alternately the edges and the centres of the bins of high-water events.
_HIGH_WATER_PERIODS_YEARS = np.geomspace(1e6, 0.05, 101)


class StormRates(NamedTuple):
    storms: pd.DataFrame
    per_year: np.ndarray  # (climate, storm); the observed climate, then its resamplings
    capped_per_year: float  # the rate of storms that exceed a cap


def _sample_normal_scores(
    storm_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Independent scores for `FITTED_VARIABLES` and the tide, and weights that sum to 1."""
    draw_count = max(_MIN_DRAW_COUNT, 1 << (_MIN_DRAWS_PER_STORM * storm_count).bit_length())
    mean = np.zeros(len(FITTED_VARIABLES) + 1)
    scores = stats.qmc.MultivariateNormalQMC(mean, seed=rng).random(draw_count)
    shifted = slice(int(_UNSHIFTED_FRACTION * draw_count), None)
    scores[shifted] = _PROPOSAL_MEAN + _PROPOSAL_SD * scores[shifted]
    density_ratio = stats.norm.pdf(scores, _PROPOSAL_MEAN, _PROPOSAL_SD) / stats.norm.pdf(scores)
    weights = 1 / (_UNSHIFTED_FRACTION + (1 - _UNSHIFTED_FRACTION) * density_ratio.prod(axis=1))
    return scores, weights / weights.sum()


def _transform_scores(
    observed: pd.DataFrame, thresholds: Mapping[str, float], normal: np.ndarray
) -> pd.DataFrame:
    eigenvalues, eigenvectors = np.linalg.eigh(estimate_normal_correlation(observed))
    uniform = special.ndtr(normal @ (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T)
    return pd.DataFrame(
        {
            name: fit_above(np.sort(observed[name]), thresholds[name]).get_quantile(
                uniform[:, column]
            )
            for column, name in enumerate(FITTED_VARIABLES)
        }
    )


def _apply_caps(samples: pd.DataFrame, caps: Mapping[str, float]) -> pd.DataFrame:
    """Limit `samples` to `caps`. Dropping the storms that exceed one would understate the risk."""
    capped = samples.assign(
        hs_m=saturate(samples.hs_m.to_numpy(), caps["hs_m"]),
        tp_s=samples.tp_s.clip(upper=caps["tp_s"]),
        skew_surge_m=saturate(samples.skew_surge_m.to_numpy(), caps["surge_m"]),
        duration_h=samples.duration_h.clip(upper=caps["duration_h"]),
    )
    min_period = np.sqrt(capped.hs_m / caps["steepness"] / compute_deep_water_length(np.ones(1)))
    return capped.assign(tp_s=np.maximum(capped.tp_s, min_period))


def _resample_storms(
    observed: pd.DataFrame, thresholds: Mapping[str, float], rng: np.random.Generator
) -> pd.DataFrame:
    while True:
        resampled = observed.iloc[rng.integers(len(observed), size=rng.poisson(len(observed)))]
        if (resampled > pd.Series(thresholds)).sum().min() >= _MIN_EXCEEDANCES:
            return resampled


def _reduce_storms(
    climates: list[np.ndarray], weights: np.ndarray, storm_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One storm for each of `storm_count` Voronoi cells, and each climate's weight in each cell."""
    pool = np.vstack(climates[:_POOLED_CLIMATE_COUNT])
    storms, scale = rng.choice(pool, storm_count, replace=False), pool.std(axis=0).clip(1e-9)
    tree = spatial.KDTree(storms / scale)
    cells = [tree.query(draws / scale)[1] for draws in climates]
    # A member drawn by weight keeps exceedance rates unbiased. The cell's mean would lower them.
    order = np.argsort(rng.exponential(size=weights.size) / weights)
    occupied, first = np.unique(cells[0][order], return_index=True)
    storms[occupied] = climates[0][order[first]]
    fractions = np.array([np.bincount(cell, weights, storm_count) for cell in cells])
    # Quantile mapping then removes the sampling noise from each variable's own distribution.
    for column, draws in enumerate(climates[0].T):
        rows = occupied[np.argsort(-storms[occupied, column])]
        exceedance = fractions[0, rows].cumsum() - fractions[0, rows] / 2
        storms[rows, column] = WeightedSample(draws, weights).get_return_values(1 / exceedance)
    return storms, fractions


def estimate_storm_rates(
    observed: pd.DataFrame,
    years: float,
    thresholds: Mapping[str, float],
    caps: Mapping[str, float],
    tides: TideSampler,
    storm_count: int,
    resampling_count: int,
    rng: np.random.Generator,
) -> StormRates:
    """Reduce a station's climate, and bootstrap resamplings of it, to storms with yearly rates.

    Args:
        observed: The `FITTED_VARIABLES` of each observed storm.
        years: The observed time.
        thresholds: Of the Pareto tail of each of `FITTED_VARIABLES`.
        caps: Upper limits, by the names in `CapConfig`.
        tides: Adds the tide to each skew surge.
        storm_count: The number of representative storms.
        resampling_count: The number of bootstrap climates.
        rng: The source of all draws.
    """
    scores, weights = _sample_normal_scores(storm_count, rng)
    records = [observed[FITTED_VARIABLES]]
    records += [_resample_storms(records[0], thresholds, rng) for _ in range(resampling_count)]
    samples = [_transform_scores(record, thresholds, scores[:, :-1]) for record in records]
    tide_probability = special.ndtr(scores[:, -1])
    climates = [
        tides.add_tide(_apply_caps(draws, caps), tide_probability)[VARIABLES].to_numpy()
        for draws in samples
    ]
    storms, fractions = _reduce_storms(climates, weights, storm_count, rng)
    capped = (samples[0].to_numpy() > [caps[name] for name in VARIABLES]).any(axis=1)
    return StormRates(
        pd.DataFrame(storms, columns=VARIABLES),
        fractions * np.array([[len(record) / years] for record in records]),
        float(weights[capped].sum() * len(observed) / years),
    )


def add_high_water_events(
    rates: StormRates, observed: pd.DataFrame, levels: WeightedSample, mhw_m: float
) -> StormRates:
    """Add mild-wave events at the rate by which the gauge's `levels` outnumber those of storms."""
    surge_m = levels.get_return_values(_HIGH_WATER_PERIODS_YEARS) - mhw_m
    storm_rate = rates.per_year[0] @ (rates.storms[["surge_m"]].to_numpy() > surge_m[::2])
    # Without the running minimum, sampling noise in `storm_rate` would accumulate as extra events.
    deficit = (1 / _HIGH_WATER_PERIODS_YEARS[::2] - storm_rate).clip(0)
    per_year = np.diff(np.minimum.accumulate(deficit[::-1])[::-1])
    events = build_high_water_events(observed, surge_m[1::2])
    return rates._replace(
        storms=pd.concat([rates.storms, events], ignore_index=True),
        per_year=np.hstack([rates.per_year, np.tile(per_year, (len(rates.per_year), 1))]),
    )


def find_storms_at_periods(
    response: np.ndarray, per_year: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """Return the index of the storm whose `response` is reached once in each of `periods` years.

    `response` and the rates `per_year` have shape (storm,).
    """
    order = np.argsort(-response, kind="stable")
    return order.take(np.searchsorted(per_year[order].cumsum(), 1 / periods), mode="clip")


def interpolate_return_values(
    response: np.ndarray, per_year: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """Return the `response` exceeded once in each of `periods` years, of shape (climate, period).

    `response` has shape (storm,), and the rates `per_year` have shape (climate, storm).
    """
    order = np.argsort(-response)
    sorted_response, rates = response[order], per_year[:, order]
    exceedance = rates.cumsum(axis=1) - rates / 2
    return np.array([np.interp(1 / periods, row, sorted_response) for row in exceedance])
