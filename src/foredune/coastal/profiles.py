"""Volumes and landmarks of a cross-shore profile.

`x` (increasing landward) and the bed level `z` have shape (point,). All lengths are in m, and
`mhw` is mean high water in the datum of `z`.
"""

from typing import NamedTuple

import numpy as np

MIN_CREST_ABOVE_MHW_M = 1.0
_CREST_SEARCH_M = 400
_HEEL_SEARCH_M = 150
_DUNE_WINDOW_M = 50
_MIN_FOREDUNE_HEIGHT_M, _SUFFICIENT_FOREDUNE_HEIGHT_M = 2.0, 5.0  # above mean high water
_MIN_PROMINENCE_M = 0.5


class UnusableProfileError(ValueError):
    """The survey does not show a beach and a dune. The message completes 'the profile ...'."""


class DuneLandmarks(NamedTuple):
    shoreline_x_m: float
    toe_x_m: float
    toe_z_m: float
    crest_x_m: float
    crest_z_m: float
    heel_x_m: float


def compute_volume_above(x: np.ndarray, z: np.ndarray, level: float) -> float:
    """Return the volume above `level` in m³/m. It is exact for a piecewise linear profile."""
    height = np.subtract(z, level, dtype=float)
    left, right = height[:-1], height[1:]
    high, low = np.maximum(left, right), np.minimum(left, right)
    crossing_height = np.maximum(high, 0) ** 2 / np.maximum(high - low, 1e-300)
    return float((x[1:] - x[:-1]) @ np.where(low >= 0, left + right, crossing_height) / 2)


def clip_profile(
    x: np.ndarray, z: np.ndarray, start: float, end: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return x and z from x = `start` to `end`, with interpolated end points."""
    clipped_x = np.concatenate([[start], x[(x > start) & (x < end)], [end]])
    return clipped_x, np.interp(clipped_x, x, z)


def find_last_upcrossing(x: np.ndarray, z: np.ndarray, level: float, max_x: float) -> float:
    """Return the last x at which `z` rises through `level`. At `max_x`, `z` must exceed `level`."""
    i = (z[: x.searchsorted(max_x)] <= level).nonzero()[0][-1]
    return float(x[i] + (level - z[i]) / (z[i + 1] - z[i]) * (x[i + 1] - x[i]))


def find_span(x: np.ndarray, z: np.ndarray, level: float, ridge_x: float) -> tuple[float, float]:
    """Return the seaward and landward x of the ridge that exceeds `level` at `ridge_x`."""
    front = find_last_upcrossing(x, z, level, ridge_x)
    if not ((z <= level) & (x > ridge_x)).any():
        return front, float(x[-1])
    return front, -find_last_upcrossing(*reverse_profile(x, z), level, -ridge_x)


def is_oriented_seaward(z: np.ndarray, mhw: float, x_increases: str | None) -> bool:
    """Return whether x increases seaward: by `x_increases` if set, or else by the submerged end.

    Raises:
        UnusableProfileError: If the profile has no dune, or its seaward end is dry or ambiguous.
    """
    if z.size < 4:
        raise UnusableProfileError("has fewer than four points")
    if z.max() < mhw + MIN_CREST_ABOVE_MHW_M:
        raise UnusableProfileError(f"stays below {MIN_CREST_ABOVE_MHW_M:g} m above mean high water")
    wet_start, wet_end = z[0] < mhw, z[-1] < mhw
    if x_increases is None and wet_start and wet_end:
        raise UnusableProfileError("has water at both ends, so x_increases must be set")
    reverse = x_increases == "seaward" if x_increases else wet_end
    if not (wet_end if reverse else wet_start):
        raise UnusableProfileError("is dry at its seaward end; check x_increases and the datum")
    return bool(reverse)


def reverse_profile(x: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return -x[::-1], z[::-1]


def normalise_orientation(
    x: np.ndarray, z: np.ndarray, mhw: float, x_increases: str | None
) -> tuple[np.ndarray, np.ndarray]:
    return reverse_profile(x, z) if is_oriented_seaward(z, mhw, x_increases) else (x, z)


def _find_first_true(mask: np.ndarray) -> int:
    """Return the first index at which `mask` is true, or else the last index."""
    return int(mask.argmax()) if mask.any() else mask.size - 1


def _find_first_concavity(x: np.ndarray, z: np.ndarray) -> int:
    """Return the index furthest below the upper convex hull, in its first deep concavity.

    A single chord would pass below a berm, and miss the toe behind it.
    """
    x_values, z_values = x.tolist(), z.tolist()
    hull = [0]
    above_chord = (z - z[0]) * (x[-1] - x[0]) >= (z[-1] - z[0]) * (x - x[0])  # not below the chord
    for point in above_chord.nonzero()[0][1:].tolist():
        while len(hull) > 1:
            a, b = hull[-2:]
            if (z_values[b] - z_values[a]) * (x_values[point] - x_values[a]) > (
                z_values[point] - z_values[a]
            ) * (x_values[b] - x_values[a]):
                break
            hull.pop()
        hull.append(point)
    depth = (np.interp(x, x[hull], z[hull]) - z)[:-1]
    first_deep = int((depth >= depth.max() / 2).argmax())
    return int(depth[: next(point for point in hull if point > first_deep)].argmax())


def find_landmarks(x: np.ndarray, z: np.ndarray, mhw: float) -> DuneLandmarks:
    """Locate the shoreline, and the toe, crest and heel of the foredune.

    The crest is the first prominent peak, the toe is the first deep concavity seaward of it, and
    the heel is the first minimum landward of it. `z` must reach `MIN_CREST_ABOVE_MHW_M`.
    """
    land = np.flatnonzero(x >= x[np.argmax(z >= mhw + MIN_CREST_ABOVE_MHW_M)])
    land = land[x[land] <= x[land[0]] + _CREST_SEARCH_M]
    height = z[land] - mhw
    running_max = np.maximum.accumulate(height)
    # A higher ridge or building beyond `_DUNE_WINDOW_M` does not disqualify a peak.
    window_max = running_max[np.searchsorted(x[land], x[land] + _DUNE_WINDOW_M, "right") - 1]
    is_foredune = running_max >= np.clip(
        0.7 * window_max,
        min(_MIN_FOREDUNE_HEIGHT_M, running_max[-1]),
        _SUFFICIENT_FOREDUNE_HEIGHT_M,
    )
    descent_index = _find_first_true(
        is_foredune & (running_max - height >= np.maximum(_MIN_PROMINENCE_M, 0.15 * running_max))
    )
    crest = land[height[: descent_index + 1].argmax()]

    behind = np.arange(
        land[descent_index], np.searchsorted(x, x[land[descent_index]] + _HEEL_SEARCH_M)
    )
    ascent_index = _find_first_true(
        z[behind] - np.minimum.accumulate(z[behind]) >= _MIN_PROMINENCE_M
    )
    heel = behind[z[behind[: ascent_index + 1]].argmin()]

    shoreline = find_last_upcrossing(x, z, mhw, x[crest])
    # On a flat top the highest point can lie anywhere, so the chord ends at its seaward edge.
    edge = np.flatnonzero((x > shoreline) & (z >= mhw + 0.95 * (z[crest] - mhw)))[0]
    face_x, face_z = clip_profile(x, z, shoreline, x[edge])
    toe = _find_first_concavity(face_x, face_z)
    return DuneLandmarks(
        shoreline, *map(float, (face_x[toe], face_z[toe], x[crest], z[crest], x[heel]))
    )
