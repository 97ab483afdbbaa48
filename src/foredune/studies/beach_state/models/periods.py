"""Days, weeks and months that begin at the camera's local midnight."""

import numpy as np
import pandas as pd

from foredune.studies.beach_state.config import Period

HOUR = np.timedelta64(1, "h")


def estimate_midnight_utc_h(times: pd.Series) -> int:
    """Return the UTC hour opposite the circular mean time of day of the daylight `times`."""
    angle = 2 * np.pi * (times.dt.hour + times.dt.minute / 60).to_numpy() / 24
    noon_h = np.arctan2(np.sin(angle).sum(), np.cos(angle).sum()) * 24 / (2 * np.pi)
    return int(round(noon_h) % 24 - 12)


def compute_period_indices(times: pd.Series, period: Period, midnight_h: int) -> np.ndarray:
    local = times.to_numpy() - midnight_h * HOUR
    if period == "month":
        return local.astype("datetime64[M]").astype(int)
    days = local.astype("datetime64[D]").astype(int)
    return days if period == "day" else (days + 3) // 7  # 1970 began on a Thursday
