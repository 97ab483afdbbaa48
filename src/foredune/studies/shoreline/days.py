"""The study counts time in whole days since 1970."""

from datetime import date

import numpy as np
from numpy.typing import ArrayLike

DAYS_PER_YEAR = 365.25


def to_days(times: ArrayLike | date) -> np.ndarray:
    return np.asarray(times, "datetime64[D]").astype(int)


def to_dates(days: ArrayLike) -> np.ndarray:
    distinct, index = np.unique(np.asarray(days, int), return_inverse=True)
    return distinct.astype("datetime64[D]").astype(str).astype(object)[index]
