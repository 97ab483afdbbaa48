"""Conversion between dates and morphological time."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.tables.survey_times import DATE_NAMES, ELAPSED_DAY_NAMES
from foredune.io.tables.table import read_table
from foredune.studies.calibrate.models.bed_levels import DAY_S, END_TOLERANCE, BedLevelSeries
from foredune.studies.calibrate.site_config import SiteConfig

_MAX_OUTPUT_DISTANCE = 0.2  # fraction of the time since the start


class MorphologicalCalendar:
    def __init__(self, config: SiteConfig, run: BedLevelSeries) -> None:
        self.start, self.end_s = config.start or run.start, float(run.time[-1])
        self.output_times = run.time
        self.time_map = None  # real and morphological seconds, where the two differ
        if config.calendar:
            fields = {"date": DATE_NAMES, "days": ELAPSED_DAY_NAMES}
            table = read_table(Path(config.calendar), fields)
            dates, days = table.parse_times("date", 0), table.parse_numbers("days")
            order = np.argsort(dates)
            is_decreasing = np.zeros(days.size, bool)
            is_decreasing[order[1:]] = np.diff(days[order]) < 0
            table.reject_rows("days", is_decreasing, "is less than at an earlier date")
            self.start = dates.min().to_pydatetime()
            self.time_map = (
                np.array((dates[order] - self.start).total_seconds()),
                days[order] * DAY_S,
            )

    def to_seconds(self, time: float | datetime) -> float:
        """Convert days or a date. The result is infinite for a date outside `time_map`."""
        if not isinstance(time, datetime):
            return float(time) * DAY_S
        if self.start is None:
            raise UserError(f"calibrate.start: is required for {time}, as the model has no date.")
        elapsed = (time - self.start).total_seconds()
        if self.time_map is None:
            return elapsed
        return float(np.interp(elapsed, *self.time_map, left=-np.inf, right=np.inf))

    def to_dates(self, seconds: np.ndarray) -> np.ndarray:
        """The dates are NaT if `start` is None."""
        elapsed = np.interp(seconds, *self.time_map[::-1]) if self.time_map else seconds
        return np.array(
            pd.Timestamp(self.start) + pd.to_timedelta(np.round(elapsed), unit="s"), "M8[s]"
        )

    def is_simulated(self, seconds: float) -> bool:
        return 0 < seconds <= self.end_s * (1 + END_TOLERANCE)

    def describe_period(self) -> str:
        origin = f" from {self.start:%Y-%m-%d}" if self.start else ""
        return f"the runs cover {self.end_s / DAY_S:.4g} morphological days{origin}"

    def require_simulated(self, time: float | datetime, config_path: str) -> float:
        """Return `time` in seconds, or raise `UserError` if it lies outside the runs."""
        if not self.is_simulated(seconds := self.to_seconds(time)):
            raise UserError(
                f"{config_path}: is at day {seconds / DAY_S:.4g}, but {self.describe_period()}."
            )
        return min(seconds, self.end_s)

    def describe_output_gaps(self, times: np.ndarray) -> list[str]:
        """Return a note if one of `times` is too far from any output for interpolation."""
        distances = np.abs(times[:, None] - self.output_times).min(axis=1)
        return [
            f"The model writes no bed levels near day {time / DAY_S:.3g}, which has an "
            "observation. Shorten its output interval."
            for time in np.sort(times[distances > _MAX_OUTPUT_DISTANCE * times])[:1]
        ]
