"""Missing-value codes that lie in the physical range, and that only their context reveals."""

from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.tables.units import is_certain_code, is_missing_code

_MAX_ELEVATION = 200  # in the file's unit
_ROUND_CODES = [88.8, 88.88, 100, 888, 888.8, 1000, 10_000]
_SMALL_CODES = [9.99, 9.999]
# How far a code must lie from the neighbouring points, and how steep the step must be.
_MIN_CODE_STEP_M, _MIN_CODE_SLOPE = 20.0, 0.1
_MIN_SMALL_CODE_STEP_M, _MIN_SMALL_CODE_SLOPE = 5.0, 0.7
_MIN_SPIKE_STEP_M, _MIN_SPIKE_SLOPE = 30.0, 1.0
_MIN_ISOLATION_M = 50.0


def find_isolated_codes(values: np.ndarray, margin: float) -> np.ndarray:
    """Return a mask of the known codes that lie more than `margin` from all other values."""
    measurements = values[~is_missing_code(values, 0, 0) & ~np.isnan(values)]
    low, high = (measurements.min(), measurements.max()) if measurements.size else (0, 0)
    return is_missing_code(values, low - margin, high + margin)


def _find_spikes(
    x: np.ndarray, z: np.ndarray, suspect: np.ndarray, min_step: float, min_slope: float
) -> np.ndarray:
    """Return a mask of the `suspect` points that lie far beyond both unsuspected neighbours."""
    if suspect.all() or not suspect.any():
        return np.zeros_like(suspect)
    order = np.flatnonzero(~suspect)[np.argsort(x[~suspect])]
    neighbours = order[(np.searchsorted(x[order], x) + np.c_[[-1, 0]]).clip(0, order.size - 1)]
    step = np.maximum(z - z[neighbours].max(axis=0), z[neighbours].min(axis=0) - z)
    spacing = np.gradient(np.sort(x))[np.argsort(np.argsort(x))]
    return suspect & (step > min_step) & (step > min_slope * spacing)


def find_profile_gaps(location: str, x: np.ndarray, raw_z: np.ndarray, scale: float) -> np.ndarray:
    """Return a mask of one profile's gaps and missing-value codes.

    `x` is in metres, and `raw_z` in units of `scale` metres. Raises UserError, with `location`
    as its prefix, for a spike that is not a known code.
    """
    magnitude = np.abs(raw_z)
    gaps = np.isnan(raw_z) | is_certain_code(raw_z, _MAX_ELEVATION)
    if not (scale * np.abs(np.diff(raw_z[~gaps])) > _MIN_SMALL_CODE_STEP_M).any():
        return gaps
    is_code = is_missing_code(raw_z, 0, 0) | np.isin(magnitude, _ROUND_CODES)
    for suspect, *limits in (
        (is_code, _MIN_CODE_STEP_M, _MIN_CODE_SLOPE),
        (np.isin(magnitude, _SMALL_CODES), _MIN_SMALL_CODE_STEP_M, _MIN_SMALL_CODE_SLOPE),
    ):
        gaps[~gaps] = _find_spikes(x[~gaps], scale * raw_z[~gaps], suspect[~gaps], *limits)
    x, z = x[~gaps], scale * raw_z[~gaps]
    if z.size > 2 and np.ptp(z) > _MIN_SPIKE_STEP_M:
        for extreme in (z.min(), z.max()):
            spikes = _find_spikes(x, z, z == extreme, _MIN_SPIKE_STEP_M, _MIN_SPIKE_SLOPE)
            if spikes.any():
                raise UserError(
                    f"{location}: the elevation {extreme / scale:g} at x = {x[spikes][0]:g} m is "
                    f"over {_MIN_SPIKE_STEP_M:g} m from its neighbours. If it marks a gap, leave "
                    "the cell empty."
                )
    return gaps


def find_survey_gaps(
    path: Path, names: np.ndarray, x: np.ndarray, raw_z: np.ndarray, scale: float
) -> np.ndarray:
    """As `find_profile_gaps`, for the rows of several profiles with the given `names`."""
    gaps = np.isnan(raw_z) | is_certain_code(raw_z, _MAX_ELEVATION)
    codes, distinct_names = pd.factorize(names)
    rows = np.flatnonzero(~gaps)[np.argsort(codes[~gaps], kind="stable")]
    profiles = codes[rows]
    is_step = (scale * np.abs(np.diff(raw_z[rows])) > _MIN_SMALL_CODE_STEP_M) & (
        np.diff(profiles) == 0
    )
    for code in np.unique(profiles[1:][is_step]):
        indices = rows[slice(*profiles.searchsorted([code, code + 1]))]
        location = f"{path}, profile {distinct_names[code]}" if distinct_names[code] else str(path)
        gaps[indices] = find_profile_gaps(location, x[indices], raw_z[indices], scale)
    return gaps


def find_isolated_extreme(values: np.ndarray, scale: float) -> float | None:
    """Return the minimum or maximum if it is further from the other values than they span.

    `values` are in units of `scale` metres, with NaN in the gaps.
    """
    low, high = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    if not (high - low) * scale > _MIN_ISOLATION_M:
        return None
    above_low = np.fmin.reduce(values, None, where=values > low, initial=high)
    below_high = np.fmax.reduce(values, None, where=values < high, initial=low)
    for extreme, distance in ((low, above_low - low), (high, high - below_high)):
        is_far = distance * scale > _MIN_ISOLATION_M and 2 * distance > high - low
        if is_far and abs(extreme) * scale > _MIN_ISOLATION_M:
            return float(extreme)
    return None
