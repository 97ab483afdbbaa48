"""Consistency checks for results of format version 1, which has no checksum.

They detect truncation, zeroed blocks and gross errors, but not a small change to one value. A false
positive costs one repeated run, which is then stored with a checksum.
"""

from collections.abc import Mapping

import numpy as np

from foredune.ensemble.failures import RunError
from foredune.ensemble.plausibility import WaterLevelRange, validate_profiles

_DEPTHS = ("max_depth", "sustained_depth")
_MAX_COORDINATE = 1e10
_MAX_LEVEL_M = 12_000
_MAX_OVERSHOOT_M = 5.0  # every version 1 profile was verified against this before it was stored
_MIN_BLOCK_CELLS = 4


def _has_valid_layout(content: bytes, arrays: Mapping[str, np.ndarray]) -> bool:
    """The expected variables fill the end of the file, with consistent shapes."""
    if not arrays.keys() >= {"time", "x", "zb"}:
        return False
    cell_shape = arrays["x"].shape
    for pair in (("y", "area"), _DEPTHS):
        shapes = [arrays[name].shape for name in pair if name in arrays]
        if shapes not in ([], [cell_shape] * 2):
            return False
    return (
        arrays["zb"].size > 0
        and arrays["zb"].shape == (arrays["time"].size, *cell_shape)
        and content.endswith(b"".join(array.tobytes() for array in arrays.values()))
    )


def _has_valid_coordinates(arrays: Mapping[str, np.ndarray]) -> bool:
    names = arrays.keys() & {"time", "x", "y", "area"}
    if not all((np.abs(arrays[name]) < _MAX_COORDINATE).all() for name in names):
        return False
    if (np.diff(arrays["time"]) <= 0).any():
        return False
    if "y" not in arrays:
        return bool((np.diff(arrays["x"]) > 0).all())
    positions = arrays["x"] + 1j * arrays["y"]
    return bool((arrays["area"] > 0).all()) and np.unique(positions).size == positions.size


def _has_valid_bed(bed: np.ndarray, is_profile: bool) -> bool:
    """`bed` has shape (time, cell). A level that moves does not land on exactly zero."""
    if not (np.abs(bed) < _MAX_LEVEL_M).all():
        return False
    if is_profile and max(bed.max() - bed[0].max(), bed[0].min() - bed.min()) > _MAX_OVERSHOOT_M:
        return False
    change = np.abs(np.diff(bed, axis=0))
    # An initial level of exactly zero is common, so there the change must be larger.
    for zero_mask, block_m, cell_m in ((bed[1:] == 0, 0.01, 0.5), (bed[:-1] == 0, 1.0, 5.0)):
        jumps = change[zero_mask]
        if (jumps > cell_m).any() or (jumps > block_m).sum() >= _MIN_BLOCK_CELLS:
            return False
    return True


def _has_valid_depths(bed: np.ndarray, max_depth: np.ndarray, sustained: np.ndarray) -> bool:
    """No cell stays dry well below the water level in the next one."""
    if not (np.isfinite(max_depth) & (sustained <= max_depth + 0.01)).all():
        return False
    if max_depth[0] > 1 and sustained[0] == 0:  # the offshore boundary never dries
        return False
    for depth in (max_depth, sustained):
        level = np.where(depth > 0.5, bed.min(axis=0) + depth, -np.inf)
        adjacent_level = np.maximum(np.r_[-np.inf, level[:-1]], np.r_[level[1:], -np.inf])
        if ((depth == 0) & (adjacent_level > bed.max(axis=0) + 1)).any():
            return False
    return True


def find_legacy_defect(content: bytes, arrays: Mapping[str, np.ndarray]) -> str | None:
    """Describe the first inconsistency in `arrays`, which were parsed from `content`."""
    if not _has_valid_layout(content, arrays):
        return "variables are missing or truncated"
    with np.errstate(all="ignore"):  # damaged values can be signalling NaNs
        if not _has_valid_coordinates(arrays):
            return "the coordinates are invalid"
        bed, has_depths = arrays["zb"], _DEPTHS[0] in arrays
        if not _has_valid_bed(bed, is_profile=has_depths):
            return "the bed levels are implausible"
        if has_depths and not _has_valid_depths(bed, *(arrays[name] for name in _DEPTHS)):
            return "the water depths are implausible"
    if "y" not in arrays:  # version 1 was stored without the check for offshore islands
        try:
            validate_profiles(bed, arrays["x"].astype(float), WaterLevelRange())
        except RunError as error:
            return error.detail
    return None
