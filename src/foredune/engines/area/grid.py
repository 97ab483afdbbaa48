"""A shore-aligned grid, with the bathymetry averaged over its cells."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from foredune.engines.area.model_config import AreaModelConfig
from foredune.errors import UserError
from foredune.io.spatial.grids import Grid, read_grid
from foredune.solvers.area import MAX_CELLS, MAX_CELLS_ALONGSHORE

_GROWTH, _MAX_GROWTH = 1.1, 4
_SAMPLE_OFFSETS = (np.arange(3) - 1) / 3  # across each cell
_MAX_INTERPOLATION_GAP_M = 500  # twice the usual spacing of surveyed transects
_MAX_FILLED_FRACTION = 0.1
_MIN_CELLS = 8
_MIN_OFFSHORE_DEPTH_M = 2


@dataclass(frozen=True)
class ModelGrid:
    """Cell centres, bed levels and cell sizes, in metres.

    `x`, `y` and `bed` have shape (cross-shore, alongshore). The first axis points landward, and the
    second has the land on its right. `widths` has shape (alongshore,).
    """

    x: np.ndarray
    y: np.ndarray
    bed: np.ndarray
    dx: float
    widths: np.ndarray
    filled_fraction: float


def _build_growing_widths(length: float, size: float) -> np.ndarray:
    """Return widths that grow outward from `size` at the focus, and sum to `length`."""
    powers = np.arange(1, np.ceil(length / size) + 1).clip(max=100)
    widths = size * np.minimum(_GROWTH**powers, _MAX_GROWTH)
    widths = widths[: np.searchsorted(widths.cumsum(), length) + 1]
    return widths * length / widths.sum() if widths.size else widths


def _count_cells(length: float, size: float) -> int:
    return max(int(np.ceil(length / size - 1e-6)), 1)


def _build_alongshore_widths(
    low: float, high: float, focus: np.ndarray | None, size: float
) -> np.ndarray:
    first, last = (low, high) if focus is None else np.sort(focus).clip(low, high)
    if last <= first:
        raise UserError("engines: the area engine's focus lies outside its grid.")
    # A margin shorter than three cells becomes part of the focus.
    first, last = low if first - low < 3 * size else first, high if high - last < 3 * size else last
    cell_count = _count_cells(last - first, size)
    uniform_widths = np.full(cell_count, (last - first) / cell_count)
    return np.r_[
        _build_growing_widths(first - low, size)[::-1],
        uniform_widths,
        _build_growing_widths(high - last, size),
    ]


def _require_metres(survey: Grid) -> Grid:
    if survey.to_metres() is not survey:
        raise UserError(
            f"{survey.path}: x and y are not in metres. Project it, for example to "
            f"{survey.to_metres().crs}, and give polygons and surveys in the same system."
        )
    return survey


def _require_coast(survey: Grid, bed: np.ndarray, settings: AreaModelConfig) -> None:
    depth = settings.level_offset_m - bed
    if depth[0].min() < _MIN_OFFSHORE_DEPTH_M or np.median(depth[-1]) > 0:
        raise UserError(
            f"{survey.path}: a grid that faces {settings.shore_normal_deg:g} degrees has a bed of "
            f"up to {bed[0].max():.1f} m on its seaward edge, and typically "
            f"{np.median(bed[-1]):.1f} m on its landward edge. It needs {_MIN_OFFSHORE_DEPTH_M} m "
            "of water on the first and land on the second: check shore_normal_deg (which points "
            "out to sea), extent, level_offset_m and whether the levels are positive up."
        )


def build_grid(settings: AreaModelConfig) -> ModelGrid:
    """Read the bathymetry and build its grid. Raises `UserError` if it does not span a coast."""
    survey = _require_metres(read_grid(settings.bathymetry))
    # As complex numbers, one division transforms a position to landward + i alongshore.
    landward = -np.exp(1j * np.radians(90 - settings.shore_normal_deg))
    has_level = np.isfinite(survey.z)
    outline = np.array(settings.extent) @ [1, 1j] if settings.extent else None
    local = (
        survey.x[has_level] + 1j * survey.y[has_level] if outline is None else outline
    ) / landward
    size = settings.cross_shore_cell_m, settings.alongshore_cell_m
    lengths = np.ptp(local.real), np.ptp(local.imag)
    if min(np.divide(lengths, size)) < _MIN_CELLS or max(lengths) > 1e6:
        raise UserError(
            f"{survey.path}: the grid would be {lengths[0]:,.0f} m across and {lengths[1]:,.0f} m "
            f"along the coast. It needs {_MIN_CELLS} cells each way; check extent and the units."
        )
    focus = (np.array(settings.focus) @ [1, 1j] / landward).imag if settings.focus else None
    widths = _build_alongshore_widths(local.imag.min(), local.imag.max(), focus, size[1])
    row_count = _count_cells(lengths[0], size[0])
    if (row_count + 4) * (widths.size + 2) > MAX_CELLS or widths.size > MAX_CELLS_ALONGSHORE:
        raise UserError(
            f"{survey.path}: gives a grid of {row_count:,} by {widths.size:,} cells. The limits "
            f"are {MAX_CELLS:,} cells, and {MAX_CELLS_ALONGSHORE:,} alongshore: use larger "
            "cells, a smaller extent or a focus."
        )
    dx = lengths[0] / row_count
    cross_shore = local.real.min() + dx * (np.arange(row_count) + 0.5)
    alongshore = local.imag.min() + widths.cumsum() - widths / 2
    centres = (cross_shore[:, None] + 1j * alongshore) * landward
    offsets = (
        _SAMPLE_OFFSETS[:, None, None, None] * dx + 1j * _SAMPLE_OFFSETS[:, None, None] * widths
    )
    points = (centres + offsets * landward).reshape(-1, *centres.shape)
    bed = survey.interpolate(points.real, points.imag, _MAX_INTERPOLATION_GAP_M).mean(axis=0)
    is_gap = np.isnan(bed)
    if is_gap.mean() > _MAX_FILLED_FRACTION:
        raise UserError(
            f"{survey.path}: has no levels for {is_gap.mean():.0%} of the grid, and at most "
            f"{_MAX_FILLED_FRACTION:.0%} is filled in. Check shore_normal_deg, or set extent to "
            "two opposite corners of a rectangle that the data cover."
        )
    # The bed varies far less alongshore than cross-shore, so gaps are filled alongshore.
    nearest = distance_transform_edt(is_gap, (100, 1), return_distances=False, return_indices=True)
    bed = bed[tuple(nearest)]
    _require_coast(survey, bed, settings)
    return ModelGrid(centres.real, centres.imag, bed, dx, widths, float(is_gap.mean()))
