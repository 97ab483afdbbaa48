"""Detect a gauge record in daylight saving time, from steps in the timing of its tide."""

from itertools import pairwise

import numpy as np
import pandas as pd
import utide

from foredune.coastal.storms.events import split_by_years, to_elapsed_hours

# No annual sidebands of M2, which would absorb most of a seasonal shift.
_CONSTITUENTS = "Q1 O1 P1 K1 2N2 MU2 N2 NU2 M2 L2 S2 K2 MN4 M4 MS4 M6"
_FIT_YEARS = 2
_WINDOW_DAYS = 15  # one spring-neap cycle
_MIN_STEP_H = 0.6
_MIN_STEP_OVER_NOISE = 6
_TRANSITION_MONTHS = (2, 3, 4, 9, 10, 11)
_MIN_SEASON_DAYS, _MAX_SEASON_DAYS = 90, 270


def _estimate_daily_lag_h(level: pd.Series) -> pd.Series:
    """Return the daily lag in hours of the tide in `level` behind a harmonic fit to it."""
    constants = utide.ut_constants.const
    angular_frequencies = 2 * np.pi * constants.freq[np.isin(constants.name, _CONSTITUENTS.split())]
    phases = np.outer(to_elapsed_hours(level), angular_frequencies)
    basis = np.hstack([np.cos(phases), np.sin(phases)])
    anomaly = level - level.mean()
    amplitudes = np.linalg.lstsq(basis, anomaly)[0]
    cosines, sines = np.split(amplitudes, 2)
    rate = pd.Series(
        basis @ np.append(angular_frequencies * sines, -angular_frequencies * cosines), level.index
    )
    residual = anomaly - basis @ amplitudes
    residual -= residual.rolling("25h", center=True).mean()
    # A tide that is late by lag_h leaves a residual of -lag_h * rate.
    return -(residual * rate).resample("D").sum() / (rate**2).resample("D").sum()


def find_daylight_saving_steps(level: pd.Series) -> tuple[pd.Timestamp, pd.Timestamp] | None:
    """Return the first two days, a season apart, on which the tide shifts by an hour and back.

    `level` is the hourly water level, indexed by time. Returns None if there are no such days.
    """
    for chunk in split_by_years(level, lambda years: int(years / _FIT_YEARS)):
        lag_h = _estimate_daily_lag_h(chunk).rolling(_WINDOW_DAYS, min_periods=8).median()
        step_h = lag_h.shift(1 - _WINDOW_DAYS) - lag_h.shift()
        threshold_h = max(_MIN_STEP_H, _MIN_STEP_OVER_NOISE * step_h.abs().quantile(0.68))
        in_season = pd.DatetimeIndex(step_h.index).month.isin(_TRANSITION_MONTHS)
        steps = step_h[(step_h.abs() > threshold_h) & in_season]
        groups = (steps.index.to_series().diff().dt.days > _WINDOW_DAYS).cumsum()
        days = [group.index[len(group) // 2] for _, group in steps.groupby(groups)]
        for first, second in pairwise(days):
            is_season = _MIN_SEASON_DAYS < (second - first).days < _MAX_SEASON_DAYS
            if is_season and steps[first] * steps[second] < 0:
                return first, second
    return None
