"""Interpolation of surveyed bed levels onto the model's cells."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from foredune.coastal.cells import Mesh
from foredune.io.spatial.grids import Grid
from foredune.studies.calibrate.models.site import Site


class GriddedSurvey(NamedTuple):
    source: str
    time: float | datetime  # days since the start, or a date
    bed: np.ndarray  # (cell,), NaN where not surveyed
    synthetic: bool = False


def interpolate_grid(grid: Grid, site: Site, max_gap_m: float) -> np.ndarray:
    if grid.z.ndim == 2:
        return grid.interpolate(site.x, site.y)
    points = np.column_stack([grid.x, grid.y])
    is_2d = np.linalg.matrix_rank(points - points.mean(axis=0), rtol=1e-6) == 2
    bed = grid.interpolate(site.x, site.y, max_gap_m) if is_2d else np.full(site.x.size, np.nan)
    # Widely spaced survey lines determine only the cells that they cross. Averaging the change
    # instead of the level excludes the bed slope within a cell.
    origin = np.array([site.x.mean(), site.y.mean()])
    cells = np.column_stack([site.x, site.y]) - origin
    nearest = KDTree(cells).query(points - origin)[1]
    if (is_isolated := np.isnan(bed[nearest])).any():
        mesh = Mesh(cells[:, 0], cells[:, 1], site.area)
        initial = mesh.build_interpolation(points[is_isolated] - origin) @ site.initial
        change = grid.z[is_isolated] - initial
        nearest, change = nearest[is_isolated][np.isfinite(change)], change[np.isfinite(change)]
        counts, totals = (np.bincount(nearest, weights, bed.size) for weights in (None, change))
        bed[counts > 0] = site.initial[counts > 0] + totals[counts > 0] / counts[counts > 0]
    return bed


def interpolate_profile(x: np.ndarray, z: np.ndarray, site: Site, max_gap_m: float) -> np.ndarray:
    x, inverse = np.unique(x, return_inverse=True)
    z = np.bincount(inverse, z) / np.bincount(inverse)
    next_index = np.searchsorted(x, site.x).clip(1, max(x.size - 1, 1))
    is_covered = (np.diff(x, append=np.inf)[next_index - 1] <= max_gap_m) | np.isin(site.x, x)
    return np.where(is_covered, np.interp(site.x, x, z, left=np.nan, right=np.nan), np.nan)
