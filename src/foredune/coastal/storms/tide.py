"""Split measured water levels into mean level, tide and surge, with UTide (Codiga 2011)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import utide
from threadpoolctl import threadpool_limits

from foredune.coastal.storms.events import split_by_years

_MIN_RECORD_H = 60 * 24
_RECENT_YEARS = 5
_LUNAR_DAY_H = 24.84
# Lower frequencies are largely meteorological and seasonal, and remain in the surge.
_MIN_FREQUENCY_PER_H = 1 / 30


class TidalDatums(NamedTuple):
    """Present-day levels, from the last five years of the record."""

    mean_level_m: float
    mhw_m: float
    period_h: float


def _fit_year(level: pd.Series, latitude: float) -> pd.DataFrame:
    """Fit about a year of `level`. Returns the hourly `tide` and the `mean` level."""
    constituents = utide.ut_constants.const
    resolved = (constituents.df >= 1 / level.size) & (constituents.freq > _MIN_FREQUENCY_PER_H)
    # Within a year the nodal factors barely change, and a fit absorbs them.
    fit = utide.solve(
        level.index.to_numpy(),
        level.to_numpy(),
        lat=max(abs(latitude), 5) * np.copysign(1, latitude),
        constit=list(constituents.name[resolved]),
        trend=False,
        nodal=False,
        phase="raw",
        conf_int="none",
        verbose=False,
    )
    hours = pd.date_range(level.index[0], level.index[-1], freq="h")
    predicted = utide.reconstruct(hours.to_numpy(), fit, min_SNR=0, verbose=False).h
    return pd.DataFrame({"mean": fit.mean, "tide": predicted - fit.mean}, hours)


def find_high_waters(tide: np.ndarray) -> np.ndarray:
    """Indices of the hourly values that are the maximum over three hours each way."""
    windows = np.lib.stride_tricks.sliding_window_view(tide, 7)
    return np.flatnonzero(windows.argmax(axis=1) == 3) + 3


def _interpolate_high_waters(tide: np.ndarray) -> np.ndarray:
    """Return the high-water levels of the hourly `tide`, by parabolic interpolation."""
    before, peak, after = tide[find_high_waters(tide) + np.array([[-1], [0], [1]])]
    return peak + (after - before) ** 2 / (8 * (2 * peak - before - after))


def analyse_tide(level: pd.Series, latitude: float) -> tuple[pd.DataFrame, TidalDatums] | None:
    """Fit the tide year by year to the hourly water `level` (m), at `latitude` (degrees).

    Returns:
        A table of each hour's yearly `mean` level and the `tide` about it, and the present-day
        datums. None if no year has 60 days of data.
    """
    chunks = split_by_years(level, round)
    with threadpool_limits(1):  # BLAS threads slow down systems this small
        fits = [_fit_year(chunk, latitude) for chunk in chunks if chunk.size >= _MIN_RECORD_H]
    if not fits:
        return None
    recent = pd.concat(fits[-_RECENT_YEARS:])
    high_waters = _interpolate_high_waters(recent.tide.to_numpy())
    mean_level = recent["mean"].mean()
    semidiurnal = high_waters.size > 1.5 * len(recent) / _LUNAR_DAY_H
    tide = TidalDatums(
        mean_level_m=round(float(mean_level), 2),
        mhw_m=round(float(mean_level + high_waters.mean()), 2),
        period_h=_LUNAR_DAY_H / (2 if semidiurnal else 1),
    )
    return pd.concat(fits), tide
