"""Peak water levels as an astronomical high water plus an independent skew surge.

The skew surge is a tidal cycle's highest level minus its predicted high water. Unlike the hourly
residual, it does not depend on the timing of the tide.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foredune.coastal.storms.events import HOURS_PER_YEAR
from foredune.coastal.storms.tide import find_high_waters

_HOUR = pd.Timedelta(hours=1)
_LUNAR_MONTH_H = 708.7
_MAX_CYCLE_H = 48
_MAX_CYCLE_OFFSET = 8


def find_cycles(high_waters: pd.Index, times: pd.Index | pd.Series) -> np.ndarray:
    """For each of `times`, the index of the nearest of the times `high_waters`."""
    return high_waters.get_indexer(pd.DatetimeIndex(times), method="nearest")


def get_spacing_h(high_waters: pd.DataFrame) -> float:
    """The mean time between high waters, excluding gaps in the tidal prediction."""
    intervals_h = np.diff(high_waters.index) / _HOUR
    return float(intervals_h[intervals_h < _MAX_CYCLE_H].mean())


def count_observed_years(high_waters: pd.DataFrame) -> float:
    """The time covered by the tidal cycles that have a measured level."""
    return high_waters.skew_surge_m.count() * get_spacing_h(high_waters) / HOURS_PER_YEAR


def get_cycle_shifts(spacing_h: float) -> np.ndarray:
    """Offsets, in tidal cycles, that span one lunar month and are centred on 0."""
    max_shift = round(_LUNAR_MONTH_H / spacing_h / 2)
    return np.arange(-max_shift, max_shift + 1)


def build_high_water_table(tide: pd.Series, levels: pd.DataFrame) -> pd.DataFrame:
    """One row per tidal cycle, indexed by time: tide_m, water_level_m and skew_surge_m.

    `tide` is the hourly astronomical tide about today's mean level, and `levels` is the result of
    `gaps.fill_levels`. Cycles without a measurement have only tide_m.
    """
    times = tide.index[find_high_waters(tide.to_numpy())]
    levels = levels.assign(predicted_m=levels.level_m - levels.surge_m)
    cycles = levels.groupby(times[find_cycles(times, levels.index)])
    peaks = cycles[["level_m", "predicted_m"]].max()[~cycles.level_filled.all()]
    columns = {"water_level_m": peaks.level_m, "skew_surge_m": peaks.level_m - peaks.predicted_m}
    return tide[times].to_frame("tide_m").assign(**columns).rename_axis("time")


def find_storm_peaks(high_waters: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    """The highest water_level_m and skew_surge_m in the tidal cycles that each event overlaps.

    `cycle` is the index in `high_waters` of that skew surge. All are NaN without a measurement.
    """
    level, skew = (high_waters[name].to_numpy() for name in ("water_level_m", "skew_surge_m"))
    first, last = (find_cycles(high_waters.index, events[name]) for name in ("start", "end"))
    peaks = np.full((len(events), 3), np.nan)
    for index, cycles in enumerate(map(slice, first, last + 1)):
        if not np.isnan(skew[cycles]).all():
            cycle = cycles.start + np.nanargmax(skew[cycles])
            peaks[index] = np.nanmax(level[cycles]), skew[cycle], cycle
    return pd.DataFrame(peaks, events.index, ["water_level_m", "skew_surge_m", "cycle"])


@dataclass(frozen=True)
class TideSampler:
    """Sequences of predicted high waters that a storm can meet, in the seasons of real storms."""

    sequences_m: np.ndarray  # (sequence, cycle offset), relative to MHW, in ascending order
    offsets_h: np.ndarray  # from the cycle with the storm's highest skew surge
    surge_fractions: np.ndarray  # mean skew surge at each offset, relative to the highest

    @classmethod
    def fit(cls, high_waters: pd.DataFrame, events: pd.DataFrame, mhw_m: float) -> "TideSampler":
        """Use every high water within half a lunar month of each of `events`."""
        cycles = find_storm_peaks(high_waters, events).cycle.dropna().to_numpy(int)
        spacing_h = get_spacing_h(high_waters)
        offsets = np.arange(-_MAX_CYCLE_OFFSET, _MAX_CYCLE_OFFSET + 1)
        skew = high_waters.skew_surge_m.to_numpy().take(cycles[:, None] + offsets, mode="clip")
        mean_skew = np.nanmean(skew, axis=0)
        fractions = (mean_skew / max(mean_skew[_MAX_CYCLE_OFFSET], 1e-9)).clip(0, 1)
        fractions[_MAX_CYCLE_OFFSET] = 1
        centres = np.add.outer(cycles, get_cycle_shifts(spacing_h)).ravel()
        sequences = high_waters.tide_m.to_numpy().take(centres[:, None] + offsets, mode="wrap")
        order = sequences[:, np.abs(offsets) <= 1].max(axis=1).argsort(kind="stable")
        return cls(sequences[order] - mhw_m, offsets * spacing_h, fractions)

    def add_tide(self, storms: pd.DataFrame, probability: np.ndarray) -> pd.DataFrame:
        """Add surge_m, the peak level above MHW, to `storms` with skew_surge_m and duration_h.

        `probability` is uniform on [0, 1] and selects each storm's sequence of high waters.
        """
        skew, duration_h = (storms[[name]].to_numpy() for name in ("skew_surge_m", "duration_h"))
        rows = (probability * len(self.sequences_m)).astype(int)
        levels = self.sequences_m.take(rows, axis=0, mode="clip")
        levels += np.minimum(skew, skew * self.surge_fractions)
        overlaps = 2 * np.abs(self.offsets_h) <= duration_h + np.diff(self.offsets_h)[0]
        return storms.assign(surge_m=levels.max(axis=1, where=overlaps, initial=-np.inf))
