"""Temporal splits of the surveys into training and held-out sets."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.studies.shoreline.config import MIN_SERIES_LENGTH, ValidationConfig
from foredune.studies.shoreline.days import to_days

_MAX_CAMPAIGN_DAYS, _CAMPAIGN_TRANSECTS = 180, 21
_TEST_FRACTION, _MIN_TRAINING_FRACTION = 0.2, 0.4


class Split(NamedTuple):
    training: pd.DataFrame
    held_out: pd.DataFrame


def is_series(surveys: pd.DataFrame) -> bool:
    """Whether the median transect has so many dates that holding out one is not a useful test."""
    return bool(surveys.groupby("transect").size().median() >= MIN_SERIES_LENGTH)


def _split_by_mask(surveys: pd.DataFrame, is_held_out: pd.Series) -> Split:
    training_count = (~is_held_out).groupby(surveys.transect).transform("sum")
    return Split(surveys[~is_held_out], surveys[is_held_out & (training_count >= 2)])


def _split_last_survey(surveys: pd.DataFrame) -> Split:
    """Hold out the last survey of each neighbourhood of transects.

    A transect that this survey missed is not scored on an earlier one, since its neighbours would
    leak that survey into training.
    """
    last_day = surveys.groupby("transect").day.max()
    latest_nearby_day = last_day.rolling(_CAMPAIGN_TRANSECTS, min_periods=1, center=True).max()
    interval = surveys.groupby("transect").day.diff().median()
    campaign_days = np.fmin(interval / 4, _MAX_CAMPAIGN_DAYS)
    return _split_by_mask(
        surveys, surveys.day > surveys.transect.map(latest_nearby_day) - campaign_days
    )


def split_test_set(surveys: pd.DataFrame, settings: ValidationConfig) -> Split:
    if settings.after:
        return _split_by_mask(surveys, surveys.day > to_days(settings.after))
    if is_series(surveys):
        return _split_by_mask(
            surveys, surveys.day > surveys.day.max() - _TEST_FRACTION * np.ptp(surveys.day)
        )
    return _split_last_survey(surveys)


def iter_rolling_splits(
    training: pd.DataFrame, origin_count: int, horizon_days: float
) -> Iterator[Split]:
    """Yield splits one survey earlier each, or for a series at evenly spaced origins."""
    if is_series(training):
        first_day, span_days = training.day.min(), np.ptp(training.day)
        horizon = min(horizon_days, span_days / 3)
        for origin in first_day + np.linspace(
            span_days - horizon, _MIN_TRAINING_FRACTION * span_days, origin_count
        ):
            available = training[training.day <= origin + horizon]
            yield _split_by_mask(available, available.day > origin)
        return
    for _ in range(origin_count):
        yield (split := _split_last_survey(training))
        training = split.training
