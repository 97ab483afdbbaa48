"""The hydrograph of an idealised storm, with high tide at its peak."""

from typing import NamedTuple

import numpy as np

SHAPE_TIMES = np.linspace(-0.5, 0.5, 21)  # since the peak, as a fraction of the duration
_LEVELS_PER_SEGMENT = 6


class HydrographTemplate(NamedTuple):
    """The parameters that all storms of a station share."""

    mean_level_m: float
    mhw_m: float
    tide_period_h: float
    hs_threshold_m: float
    surge_shape: list[float]  # the surge relative to its peak, at `SHAPE_TIMES`

    def compute_waves(
        self, phase: np.ndarray, hs: np.ndarray | float, tp: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return Hs (m) and Tp (s) at `phase`, for the peak values `hs` and `tp`.

        `phase` is the time since the peak as a fraction of the duration, and all arguments
        broadcast. Hs rises linearly from the threshold and falls back, at constant steepness.
        """
        heights = hs - np.maximum(hs - self.hs_threshold_m, 0) * 2 * np.abs(phase)
        return heights, tp * np.sqrt(heights / hs)

    def compute_level(
        self, phase: np.ndarray, surge: np.ndarray | float, duration_h: np.ndarray | float
    ) -> np.ndarray:
        """Return the water level in m at `phase`, for a peak of `surge` m above mean high water."""
        tide = np.cos(2 * np.pi * phase * duration_h / self.tide_period_h)
        tide_level = self.mean_level_m + (self.mhw_m - self.mean_level_m) * tide
        # A negative surge lowers every high water, so that mhw_m + surge remains the peak.
        return tide_level + np.minimum(
            surge, surge * np.interp(phase, SHAPE_TIMES, self.surge_shape)
        )


class Hydrograph(NamedTuple):
    segment_s: int  # the duration of each wave condition
    hs_m: np.ndarray
    tp_s: np.ndarray
    level_time_s: np.ndarray
    level_m: np.ndarray


def build_hydrograph(
    forcing: HydrographTemplate,
    hs: float,
    tp: float,
    surge: float,
    duration_h: float,
    sea_level_rise: float = 0,
) -> Hydrograph:
    """Build the time series of a storm, with wave conditions of about an hour each.

    Args:
        forcing: The station's tide, Hs threshold and surge shape.
        hs: The peak significant wave height in m.
        tp: The peak period at that time, in s.
        surge: The peak water level above mean high water, in m.
        duration_h: The time for which Hs exceeds the threshold.
        sea_level_rise: Added to every water level, in m.
    """
    segment_count = 2 * int(duration_h / 2) + 1  # odd, so that one condition is the peak itself
    segment_s = _LEVELS_PER_SEGMENT * round(duration_h * 3600 / segment_count / _LEVELS_PER_SEGMENT)
    time = np.arange(segment_count * _LEVELS_PER_SEGMENT + 2) * (segment_s // _LEVELS_PER_SEGMENT)
    level = forcing.compute_level(
        time / (segment_count * segment_s) - 0.5, surge, segment_count * segment_s / 3600
    )
    waves = forcing.compute_waves(
        (np.arange(segment_count) - segment_count // 2) / segment_count, hs, tp
    )
    return Hydrograph(segment_s, *waves, time, level + sea_level_rise)
