"""Find storms in an hourly record, after Wahl et al. (2016) and Athanasiou et al. (2022).

A record has hs_m, tp_s, direction_deg, level_m and surge_m (the tidal residual), without gap rows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foredune.coastal.storms.hydrograph import SHAPE_TIMES

VARIABLES = ["hs_m", "tp_s", "surge_m", "duration_h"]
CONDITIONS = [*VARIABLES, "sea_level_rise_m"]  # the parameters of a hydrograph
# The copula's variables. Adding a tide to skew_surge_m gives surge_m, the peak level above MHW.
FITTED_VARIABLES = ["hs_m", "tp_s", "skew_surge_m", "duration_h"]
HOURS_PER_YEAR = 8766
MERGE_WITHIN_H = 24
_HOUR = pd.Timedelta(hours=1)
_MIN_HOURS_PER_YEAR = 3


def to_elapsed_hours(record: pd.Series | pd.DataFrame) -> np.ndarray:
    """Return the time index of `record` as hours since its start."""
    return ((record.index - record.index[0]) / _HOUR).to_numpy()


def split_by_years(record: pd.Series, count_chunks: Callable[[float], int]) -> list[pd.Series]:
    """Split `record` into equal periods. `count_chunks` maps its years to their number."""
    hours = to_elapsed_hours(record)
    chunk_count = max(count_chunks(hours[-1] / HOURS_PER_YEAR), 1)
    return [chunk for _, chunk in record.groupby(hours * chunk_count // (hours[-1] + 1))]


def compute_deep_water_length(period: np.ndarray) -> np.ndarray:
    """Return the deep-water wave length in m, for `period` in s."""
    return 9.81 * period**2 / (2 * np.pi)


def compute_runup(hs: np.ndarray, tp: np.ndarray, beach_slope: float | np.ndarray) -> np.ndarray:
    """Return the 2 % run-up in m of Stockdon et al. (2006), doi:10.1016/j.coastaleng.2005.12.005.

    `hs` (m), `tp` (s) and `beach_slope` broadcast. The result is the larger of the general and the
    dissipative formula, which is continuous and non-decreasing in all three. A switch at an
    Iribarren number of 0.3 is not.
    """
    general = 1.1 * (0.35 * beach_slope + np.sqrt(0.563 * beach_slope**2 + 0.004) / 2)
    return np.maximum(general, 0.043) * np.sqrt(hs * compute_deep_water_length(tp))


def is_onshore(record: pd.DataFrame, shore_normal: float) -> pd.Series:
    """Mask the hours with waves within 90° of `shore_normal`, or without a direction."""
    return ~(np.cos(np.radians(record.direction_deg - shore_normal)) < -1e-9)


def derive_hs_threshold(record: pd.DataFrame, toe_z: float, beach_slope: float) -> float | None:
    """Return the lowest yearly mean Hs (m) over the hours in which the run-up exceeds `toe_z`.

    It is rounded down to 0.1 m, so that an added survey seldom changes it. Returns None if no year
    has enough such hours.
    """
    total_water_level = record.level_m + compute_runup(
        record.hs_m.to_numpy(), record.tp_s.to_numpy(), beach_slope
    )
    collision_hs = record.hs_m[total_water_level > toe_z]
    years = collision_hs.groupby(pd.DatetimeIndex(collision_hs.index).year)
    means = years.mean()[years.size() >= _MIN_HOURS_PER_YEAR]
    return None if means.empty else float(np.floor(means.min() * 10) / 10)


def find_events(record: pd.DataFrame, hs_threshold: float) -> pd.DataFrame:
    """Return start, end, hs_m, tp_s and duration_h of each exceedance of `hs_threshold` (m).

    Exceedances within `MERGE_WITHIN_H` of each other form one event.
    """
    exceedances = record[record.hs_m > hs_threshold]
    times = exceedances.index.to_series()
    event = (times.diff() > MERGE_WITHIN_H * _HOUR).cumsum()
    events = times.groupby(event).agg(start="min", end="max").reset_index(drop=True)
    peaks = exceedances.loc[exceedances.hs_m.groupby(event).idxmax(), ["hs_m", "tp_s"]]
    events[["hs_m", "tp_s"]] = peaks.to_numpy()
    events["duration_h"] = (events.end - events.start) / _HOUR + 1
    return events


def estimate_surge_shape(surge: pd.Series, events: pd.DataFrame) -> np.ndarray:
    """Return the mean hourly `surge` of `events` relative to its peak, at `SHAPE_TIMES`."""
    hours, total = to_elapsed_hours(surge), np.zeros(SHAPE_TIMES.size)
    for event in events.itertuples():
        peak = (surge[event.start : event.end].idxmax() - surge.index[0]) / _HOUR
        total += np.interp(peak + SHAPE_TIMES * event.duration_h, hours, surge.to_numpy())
    # A ratio of sums, since small surges would dominate a mean of ratios.
    return (total / max(total[SHAPE_TIMES.size // 2], 1e-9)).clip(0, 1)
