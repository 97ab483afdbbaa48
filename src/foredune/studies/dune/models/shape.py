"""A profile's shape as tables over level, which are read relative to a storm's water level.

Sea-level rise then needs no separate input: it only shifts the level at which they are read.
"""

import numpy as np

from foredune.coastal.profiles import DuneLandmarks

STEP_M = 0.1
LEVELS_M = np.arange(-120, 281) * STEP_M  # above mean high water
TABLES = {
    "front": ("m", "where the bed first reaches the level, landward of the toe"),
    "seaward": ("m3 m-1", "sand above the level, seaward of the toe"),
    "foredune": ("m3 m-1", "sand above the level, seaward of the heel"),
    "all": ("m3 m-1", "sand above the level"),
}
_SPACING_M = 1.0
_TIE_TOLERANCE_M = 1e-6  # survey levels are quantised, and rounding error must not break a tie


def compute_shape_tables(
    x: np.ndarray, z: np.ndarray, landmarks: DuneLandmarks, mhw: float
) -> np.ndarray:
    """Return `TABLES` at `LEVELS_M`, of shape (table, level)."""
    start = x[max(int(np.argmax(z > mhw + LEVELS_M[0])) - 1, 0)]
    sample_x = np.arange(x[-1] - _SPACING_M / 2 - _TIE_TOLERANCE_M, start, -_SPACING_M)[::-1]
    height = np.interp(sample_x, x, z) - mhw
    front_index = np.searchsorted(np.maximum.accumulate(height), LEVELS_M + _TIE_TOLERANCE_M).clip(
        max=height.argmax()
    )
    tables = np.zeros((len(TABLES), LEVELS_M.size), np.float32)
    tables[0] = sample_x[front_index] - landmarks.toe_x_m

    # A linearly weighted histogram of the bed levels for each zone: seaward of the toe, from toe to
    # heel, and landward of the heel. Two cumulative sums from the top give the width above each
    # level, and then the volume.
    position = ((height - LEVELS_M[0]) / STEP_M).clip(0, LEVELS_M.size - 1.001)
    below = position.astype(int)
    upper_weight = position - below
    for start in np.searchsorted(sample_x, [landmarks.toe_x_m, landmarks.heel_x_m]):
        below[start:] += LEVELS_M.size
    size = tables[1:].size
    counts = np.bincount(below, 1 - upper_weight, size) + np.bincount(below + 1, upper_weight, size)
    from_top = counts.reshape(-1, LEVELS_M.size)[:, :0:-1]
    tables[1:, -2::-1] = from_top.cumsum(0).cumsum(1).cumsum(1) * (STEP_M * _SPACING_M)
    return tables


def interpolate_tables(
    shapes: np.ndarray, profile_index: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """Interpolate `shapes`, of shape (profile, level, value), to each case's `level`."""
    position = ((level - LEVELS_M[0]) / STEP_M).clip(0, shapes.shape[1] - 1.001)
    below = position.astype(int)
    rows, index = shapes.reshape(-1, shapes.shape[2]), profile_index * shapes.shape[1] + below
    low, values = rows.take(index, axis=0), rows.take(index + 1, axis=0)
    values -= low
    values *= (position - below).astype(np.float32)[:, None]
    values += low
    return values
