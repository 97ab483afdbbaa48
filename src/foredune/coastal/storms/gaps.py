"""Fill missing wave periods and water levels, so that a gap does not remove a storm's peak."""

import numpy as np
import pandas as pd

from foredune.coastal.storms.events import to_elapsed_hours

MAX_LEVEL_FILL_H = 48  # from the nearest measured water level
_DECORRELATION_H = 24
_STORM_HS_QUANTILE = 0.9


def _interpolate_anomaly(anomaly: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate over NaN, tapering to 0 at `_DECORRELATION_H` from the nearest value.

    Returns the filled values, and the hours from each to the nearest value that was not NaN.
    """
    hours = to_elapsed_hours(anomaly)
    valid_hours = hours[anomaly.notna()]
    following = np.searchsorted(valid_hours, hours)
    neighbours = valid_hours[np.clip([following - 1, following], 0, valid_hours.size - 1)]
    distance_h = np.abs(neighbours - hours).min(axis=0)
    nodes = np.where(distance_h >= _DECORRELATION_H, 0, anomaly)
    valid = ~np.isnan(nodes)
    return np.interp(hours, hours[valid], nodes[valid]), distance_h


def fill_periods(waves: pd.DataFrame) -> pd.DataFrame:
    """Fill `tp_s` from the steepness of the adjacent hours, or in long gaps that of high waves.

    Adds the boolean column `tp_filled`.
    """
    log_ratio = np.log(waves.tp_s / np.sqrt(waves.hs_m))
    measured_hs = waves.hs_m.where(waves.tp_s.notna())
    storm_ratio = log_ratio[measured_hs >= measured_hs.quantile(_STORM_HS_QUANTILE)].median()
    anomaly, _ = _interpolate_anomaly(log_ratio - storm_ratio)
    estimate = (np.sqrt(waves.hs_m) * np.exp(storm_ratio + anomaly)).round(2)
    return waves.assign(tp_s=waves.tp_s.fillna(estimate), tp_filled=waves.tp_s.isna())


def fill_levels(level: pd.Series, predicted: pd.Series) -> pd.DataFrame:
    """Fill gaps in `level` with the `predicted` tide plus the interpolated residual.

    Returns level_m, surge_m (the residual) and level_filled, for the hours of `predicted` that
    are within `MAX_LEVEL_FILL_H` of a measurement.
    """
    level = level.reindex(predicted.index)
    residual, distance_h = _interpolate_anomaly(level - predicted)
    columns = {"level_m": level.fillna(predicted + residual), "surge_m": residual}
    return pd.DataFrame(columns).assign(level_filled=level.isna())[distance_h <= MAX_LEVEL_FILL_H]
