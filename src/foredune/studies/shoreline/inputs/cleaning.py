"""Filters for shoreline positions. Each takes `surveys` sorted by transect and day."""

import numpy as np
import pandas as pd

from foredune.studies.shoreline.config import MAX_DATES, MIN_SERIES_LENGTH

_NEIGHBOUR_COUNT = 11
_MAD_TO_SD = 1.4826
_MIN_SD_M = 1.0  # so that on a very stable coast not every change is an outlier


def compute_change(surveys: pd.DataFrame) -> pd.Series:
    return surveys.position_m - surveys.position_m.groupby(surveys.transect).transform("first")


def find_outliers(surveys: pd.DataFrame, max_sd: float, seaward: int) -> pd.Series:
    """Mark positions that the shoreline jumps to and back from, by more than `max_sd` each way.

    In a series, a jump is the step between surveys. With few surveys, real steps are large, so a
    jump is the difference from the neighbouring transects' step. `seaward` is 1 if positions
    increase seaward, and -1 if landward.
    """
    positions = surveys.position_m.groupby(surveys.transect)
    steps, is_series = positions.diff(), positions.transform("size") >= MIN_SERIES_LENGTH
    date_keys = [surveys.day, surveys.day.groupby(surveys.transect).shift().fillna(surveys.day)]
    neighbour_steps = (
        steps.groupby(date_keys).rolling(_NEIGHBOUR_COUNT, min_periods=5, center=True).median()
    )
    jumps = steps.where(
        is_series, steps - neighbour_steps.set_axis(neighbour_steps.index.get_level_values(-1))
    )
    median_jump = jumps.abs().groupby(surveys.transect).transform("median")
    median_jump = median_jump.where(is_series, jumps.abs().groupby(date_keys).transform("median"))
    incoming = jumps / np.hypot(
        _MAD_TO_SD * median_jump, np.hypot(surveys.uncertainty_m, _MIN_SD_M)
    )
    outgoing = -incoming.groupby(surveys.transect).shift(-1)
    is_spike = (incoming * outgoing > 0) & (np.minimum(incoming.abs(), outgoing.abs()) > max_sd)
    # The first and last positions have one step only. In a series, that step may be a real storm.
    previous_jump, next_jump = (
        incoming.groupby(surveys.transect).shift(),
        incoming.groupby(surveys.transect).shift(-2),
    )
    is_last_outlier = (
        (positions.cumcount(ascending=False) == 0)
        & (incoming.abs() > max_sd)
        & (previous_jump.abs() < max_sd)
    )
    # A retreat at the last survey that an adjacent transect shares is an erosion hot spot.
    retreat = (-seaward * incoming).groupby(date_keys)
    is_shared = np.fmax(retreat.shift(1), retreat.shift(-1)) > max_sd / 2
    is_last_outlier &= ~(is_shared & (seaward * incoming < 0))
    is_first_outlier = (
        (positions.cumcount() == 0) & (outgoing.abs() > max_sd) & (next_jump.abs() < max_sd)
    )
    return is_spike | ((is_first_outlier | is_last_outlier) & ~is_series)


def find_excess_dates(surveys: pd.DataFrame) -> pd.Series:
    """In series above MAX_DATES, mark all dates of a period but the one with most transects."""
    is_too_long = surveys.day.groupby(surveys.transect).transform("size") > MAX_DATES
    period = (surveys.day - surveys.day.min()) // (np.ptp(surveys.day) // MAX_DATES + 1)
    ranked = surveys.assign(period=period, shared=surveys.groupby("day").day.transform("size"))
    ranked = ranked.sort_values(["shared", "day"], ascending=False)
    return ranked.duplicated(["transect", "period"]).reindex(surveys.index) & is_too_long


def smooth_alongshore(surveys: pd.DataFrame, alongshore: np.ndarray, window_m: float) -> pd.Series:
    """Average each position's change over neighbours with the same survey and baseline date."""
    change = compute_change(surveys)

    def compute_running_mean(values: pd.Series) -> np.ndarray:
        distances, cumulative = (
            alongshore[surveys.transect[values.index]],
            np.r_[0, values.cumsum()],
        )
        low = np.searchsorted(distances, distances - window_m / 2 - 1e-3)
        high = np.searchsorted(distances, distances + window_m / 2 + 1e-3)
        return (cumulative[high] - cumulative[low]) / (high - low)

    date_keys = [surveys.day, surveys.day.groupby(surveys.transect).transform("first")]
    return surveys.position_m - change + change.groupby(date_keys).transform(compute_running_mean)
