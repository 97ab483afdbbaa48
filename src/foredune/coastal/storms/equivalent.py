"""The idealised storm that is equivalent to a measured or forecast series.

A `series` has the columns hs_m, tp_s and level_m, and is indexed by hours.
"""

import numpy as np
import pandas as pd

from foredune.coastal.storms.events import compute_runup
from foredune.coastal.storms.hydrograph import Hydrograph, HydrographTemplate

FROM_SERIES = "from_series"  # column of a storm table: 1 for an equivalent storm, else 0
_BEACH_SLOPE = 0.05  # only weights waves against levels, so one value serves a whole coast
_LEVEL_SCALE_M = 1.0  # the e-folding scale of the weight on total water level
_PHASES = np.linspace(-0.5, 0.5, 501)
_DURATIONS_H = np.geomspace(1, 1000, 120)


def _compute_total_water_level(hs: np.ndarray, tp: np.ndarray, level: np.ndarray) -> np.ndarray:
    return level + compute_runup(hs, tp, _BEACH_SLOPE)


def _compute_erosive_power(hs: np.ndarray, tp: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Return the wave power, weighted exponentially by the total water level."""
    return hs**2 * tp * np.exp(_compute_total_water_level(hs, tp, level) / _LEVEL_SCALE_M)


def fit_equivalent_storm(forcing: HydrographTemplate, series: pd.DataFrame) -> dict[str, float]:
    """Return the `VARIABLES` and `FROM_SERIES` of the storm whose hydrograph matches `series`.

    It has the same peak level, the waves at the highest total water level, and the same integral
    of wave power weighted by total water level.
    """
    hs, tp, level = (series[name].to_numpy() for name in ("hs_m", "tp_s", "level_m"))
    peak_index, surge = (
        _compute_total_water_level(hs, tp, level).argmax(),
        level.max() - forcing.mhw_m,
    )
    levels = forcing.compute_level(_PHASES, surge, _DURATIONS_H[:, None])
    mean_powers = _compute_erosive_power(
        *forcing.compute_waves(_PHASES, hs[peak_index], tp[peak_index]), levels
    ).mean(axis=1)
    total_energy = np.trapezoid(_compute_erosive_power(hs, tp, level), series.index)
    duration = np.interp(
        total_energy, np.maximum.accumulate(mean_powers * _DURATIONS_H), _DURATIONS_H
    )
    peak = {"hs_m": hs[peak_index], "tp_s": tp[peak_index], "surge_m": surge}
    return peak | {"duration_h": float(duration), FROM_SERIES: 1}


def to_hydrograph(series: pd.DataFrame, sea_level_rise: float) -> Hydrograph:
    """Resample `series` to hourly wave conditions, and add `sea_level_rise` (m) to its levels."""
    hours = series.index.to_numpy() - series.index[0]
    midpoints_h = np.arange(max(int(np.ceil(hours[-1])), 1)) + 0.5
    hs, tp = (np.interp(midpoints_h, hours, series[name]) for name in ("hs_m", "tp_s"))
    times = np.append(hours, midpoints_h[-1] + 1)
    levels = np.interp(times, hours, series.level_m) + sea_level_rise
    return Hydrograph(3600, hs, tp, 3600 * times, levels)
