"""The model domain of a survey: extended at both ends, on a grid that refines shoreward.

`x` (increasing landward) and the bed level `z` are in m, of shape (point,).
"""

import numpy as np

OFFSHORE_Z_M = -30.0
OFFSHORE_SLOPE = 0.01
BACK_SLOPE = 0.2
_FLAT_OFFSHORE_M = 60.0
FLAT_LANDWARD_M = 30.0
_HINTERLAND_M = 300.0
_MIN_SPACING_M, _MAX_SPACING_M, _MAX_SPACING_RATIO = 1.0, 20.0, 1.1
_SPACING_PER_DEPTH = 0.75
_PLAIN_CELL_COUNT = 71  # about 1 km


def extend_profile(
    x: np.ndarray, z: np.ndarray, toe_z: float, heel_x: float
) -> tuple[np.ndarray, np.ndarray]:
    """Extend a survey seaward to `OFFSHORE_Z_M`, and landward down to the toe level `toe_z`.

    No dune is assumed beyond the survey, which is cut 300 m behind `heel_x`. Returns x and z.
    """
    retained = slice(np.argmax(z > OFFSHORE_Z_M), np.searchsorted(x, heel_x + _HINTERLAND_M) + 1)
    x, z = x[retained], z[retained]
    offshore_x = x[0] - (z[0] - OFFSHORE_Z_M) / OFFSHORE_SLOPE
    back_z = min(z[-1], toe_z)
    back_x = x[-1] + max((z[-1] - back_z) / BACK_SLOPE, _MIN_SPACING_M)
    return (
        np.concatenate(
            [[offshore_x - _FLAT_OFFSHORE_M, offshore_x], x, [back_x, back_x + FLAT_LANDWARD_M]]
        ),
        np.concatenate([[OFFSHORE_Z_M] * 2, z, [back_z] * 2]),
    )


def build_model_grid(
    x: np.ndarray, z: np.ndarray, mean_level: float
) -> tuple[np.ndarray, np.ndarray]:
    """Interpolate an extended profile to a model grid, and append a plain. Returns x and z.

    Cells are 1 m on land, and grow with the depth below `mean_level`. Overwash scours the bed at
    an absorbing boundary, and the scour migrates seaward. The plain keeps it away from the dune.
    """
    depth = (mean_level - np.maximum.accumulate(z)).clip(0)
    target_spacing = np.minimum(_MIN_SPACING_M + _SPACING_PER_DEPTH * depth, _MAX_SPACING_M)
    points, spacing = [x[-1]], _MIN_SPACING_M
    while points[-1] > x[0]:
        spacing = min(float(np.interp(points[-1], x, target_spacing)), spacing * _MAX_SPACING_RATIO)
        points.append(points[-1] - spacing)
    widths = np.minimum(
        _MIN_SPACING_M * _MAX_SPACING_RATIO ** np.arange(1, _PLAIN_CELL_COUNT + 1), _MAX_SPACING_M
    )
    grid = np.concatenate([points[::-1], x[-1] + np.cumsum(widths)])
    return grid, np.interp(grid, x, z)
