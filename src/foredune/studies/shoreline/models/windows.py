"""Partition a coast into windows that are solved independently, which keeps the cost linear."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.studies.shoreline.config import MAX_DATES

# Transect counts of a window's core and halo. The first size within the limits is used.
_FIT_SIZES = [(32, 0), (16, 0), (12, 0), (8, 0), (6, 0), (4, 0), (3, 0), (2, 0), (1, 0)]
_PREDICTION_SIZES = [(48, 10), (24, 8), (12, 6), (8, 4), (4, 2), (2, 1), (1, 1), (1, 0)]
_MAX_FIT_CORRECTIONS, _MAX_PREDICTION_CORRECTIONS = 600, 1500
# In floating-point operations: one likelihood evaluation, and the fixed cost of a window.
_FIT_BUDGET, _WINDOW_OVERHEAD = 3e9, 3e7
_MIN_FIT_WINDOWS = 3
# The cost is cubic in the date count. Sampling blocks of dates retains short and long lags.
_FIT_DATE_RANGE, _FIT_POSITION_COUNT, _DATE_BLOCK_SIZE = (120, 350), 3500, 10


class Window(NamedTuple):
    transects: np.ndarray
    days: np.ndarray
    values: np.ndarray
    survey_variance: np.ndarray  # the minimum on each date
    extra_variance: np.ndarray

    @property
    def correction_count(self) -> int:
        """The cells that are missing or have extra variance. Each adds a rank-one correction."""
        return int(np.sum(np.isnan(self.values) | (self.extra_variance > 0)))

    @property
    def weights(self) -> np.ndarray:
        """Triangular weights, so that overlapping windows blend without a discontinuity."""
        centres = np.arange(self.transects.size) + 0.5
        return np.minimum(centres, centres[::-1])

    @property
    def cost(self) -> float:
        date_count, rank = self.days.size, self.correction_count + self.days.size
        return _WINDOW_OVERHEAD + 10 * date_count**3 + rank * self.values.size * (rank + date_count)


def _build_window(surveys: np.ndarray, transects: np.ndarray) -> Window:
    rows = np.searchsorted(transects, surveys["transect"])
    days, columns = np.unique(surveys["day"], return_inverse=True)
    values, variance = np.full((2, transects.size, days.size), np.nan)
    values[rows, columns], variance[rows, columns] = surveys["value"], surveys["variance"]
    min_variance = np.nanmin(variance, 0)
    return Window(transects, days, values, min_variance, np.nan_to_num(variance - min_variance))


def _iter_windows(
    surveys: pd.DataFrame,
    core_limits: np.ndarray,
    sizes: list[tuple[int, int]],
    max_corrections: int,
) -> Iterator[Window]:
    """`core_limits` holds, for each transect, the first one too distant to share a core with it."""
    records = surveys[["transect", "day", "value", "variance"]].to_records(index=False)
    transects, starts = np.unique(records["transect"], return_index=True)
    starts, core_start = np.r_[starts, len(records)], 0
    ends = np.searchsorted(transects, core_limits[transects])
    while core_start < transects.size:
        for core_size, halo in sizes:
            core_end = min(core_start + core_size, ends[core_start])
            low = max(core_start - halo, int(np.searchsorted(ends, core_start, "right")))
            high = min(core_end + halo, ends[core_end - 1])
            window = _build_window(records[starts[low] : starts[high]], transects[low:high])
            if window.correction_count <= max_corrections and window.days.size <= 1.5 * MAX_DATES:
                break
        yield window
        core_start = core_end


def _sample_dates(surveys: pd.DataFrame) -> pd.DataFrame:
    counts = surveys.groupby("transect").size()
    fraction = np.clip(_FIT_POSITION_COUNT / counts.size, *_FIT_DATE_RANGE) / counts.max()
    date_block = np.unique(surveys.day, return_inverse=True)[1] // _DATE_BLOCK_SIZE
    return surveys[date_block * fraction % 1 < fraction]


def select_fit_windows(surveys: pd.DataFrame, core_limits: np.ndarray) -> list[Window]:
    """Return all windows of a small coast, or an evenly spaced sample within the budget."""
    windows = list(
        _iter_windows(_sample_dates(surveys), core_limits, _FIT_SIZES, _MAX_FIT_CORRECTIONS)
    )
    windows = [window for window in windows if window.days.size > 1]
    max_window_count = _FIT_BUDGET / np.mean([window.cost for window in windows])
    window_count = min(max(int(max_window_count), _MIN_FIT_WINDOWS), len(windows))
    return [
        windows[int((index + 0.5) * len(windows) / window_count)] for index in range(window_count)
    ]


def iter_prediction_windows(surveys: pd.DataFrame, core_limits: np.ndarray) -> Iterator[Window]:
    return _iter_windows(surveys, core_limits, _PREDICTION_SIZES, _MAX_PREDICTION_CORRECTIONS)
