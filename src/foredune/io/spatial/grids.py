"""Bed and ground levels, as grids or points: in metres, positive up, with NaN in the gaps."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foredune.errors import UserError
from foredune.io.errors import MissingSettingError
from foredune.io.missing_values import find_isolated_extreme
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.io.spatial.grid_formats import DOWN_NAMES, UP_NAMES, Bounds, RawGrid, read_raw_grids
from foredune.io.tables.units import METRES_PER_UNIT, is_certain_code, is_missing_code, parse_unit

_OPTIONS = {"units": list(METRES_PER_UNIT), "xy_units": ["m", "ft"], "positive": ["up", "down"]}
_DEEP_CODE = -10_000  # a missing-value code, unless other levels are within 10 %
_MIN_ELEVATION_M, _MAX_ELEVATION_M = -11_000, 9_000


@dataclass(frozen=True)
class Grid:
    """x, y and z have one shape: two dimensions for a grid, and one for scattered points.

    x and y are in the units of `crs`, or in metres if there is none.
    """

    path: Path
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    crs: str | None = None
    time: pd.Timestamp | None = None
    synthetic: bool = False

    def to_crs(self, crs: str) -> "Grid":
        from pyproj import Transformer

        if self.crs is None:
            raise UserError(f"{self.path}: names no coordinate system; set `crs` for this file.")
        x, y = Transformer.from_crs(self.crs, crs, always_xy=True).transform(self.x, self.y)
        return replace(self, x=x, y=y, crs=crs)

    def to_metres(self) -> "Grid":
        """Return the grid itself if x and y are in metres, else in the UTM zone of its centre."""
        if self.crs is None:
            return self
        from pyproj import CRS, Transformer

        if CRS(self.crs).axis_info[0].unit_name in ("metre", "meter", "Meter", "m"):
            return self
        to_degrees = Transformer.from_crs(self.crs, "EPSG:4326", always_xy=True)
        east, north = to_degrees.transform(np.nanmean(self.x), np.nanmean(self.y))
        zone = int((east + 180) % 360 // 6) + 1
        return self.to_crs(f"EPSG:{(32600 if north >= 0 else 32700) + zone}")

    def interpolate(self, x: ArrayLike, y: ArrayLike, max_gap: float = np.inf) -> np.ndarray:
        """Interpolate levels linearly; NaN outside the data and beside a gap in a grid.

        Scattered points are not joined over more than `max_gap`, in the units of x and y.
        """
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        if (indices := self._compute_fractional_indices(x, y)) is not None:
            return _interpolate_bilinear(self.z, *indices)
        if self.z.ndim == 2:  # excludes triangles across a curvilinear grid's concavities
            sides = [np.hypot(np.diff(self.x, axis=a), np.diff(self.y, axis=a)) for a in (0, 1)]
            max_gap = 1.01 * sum(np.nanmax(side, initial=0) for side in sides)
        return self._interpolate_triangulated(x, y, max_gap)

    def _compute_fractional_indices(self, x: np.ndarray, y: np.ndarray) -> list[np.ndarray] | None:
        """Return row and column indices, or None unless grid lines are straight and parallel."""
        if self.z.ndim != 2 or min(self.z.shape) < 2:
            return None
        sample = np.ix_(*(np.linspace(0, n - 1, min(n, 50)).astype(int) for n in self.z.shape))
        nodes = np.stack([self.x[sample] - self.x[0, 0], self.y[sample] - self.y[0, 0]], axis=-1)
        edges = np.stack([nodes[-1, 0], nodes[0, -1]])
        if not np.isfinite(nodes).all() or np.linalg.det(edges) == 0:
            return None
        inverse = np.linalg.inv(edges)
        fractions = nodes @ inverse
        curvature = np.ptp(fractions[..., 0], axis=1).max(), np.ptp(fractions[..., 1], axis=0).max()
        if (np.multiply(curvature, self.z.shape) > 0.02).any():
            return None
        indices = []
        lines = (self.x[:, 0], self.y[:, 0]), (self.x[0], self.y[0])
        for (per_x, per_y), (xs, ys) in zip(inverse.T, lines, strict=True):
            line_fractions = (xs - xs[0]) * per_x + (ys - ys[0]) * per_y
            if (np.diff(line_fractions) <= 0).any():
                return None
            queries = (x - self.x[0, 0]) * per_x + (y - self.y[0, 0]) * per_y
            inside = np.abs(queries - 0.5) <= 0.5 + 0.02 / line_fractions.size
            indices.append(
                np.where(
                    inside, np.interp(queries, line_fractions, range(line_fractions.size)), np.nan
                )
            )
        return indices

    def _interpolate_triangulated(self, x: np.ndarray, y: np.ndarray, max_gap: float) -> np.ndarray:
        from scipy.interpolate import LinearNDInterpolator
        from scipy.spatial import Delaunay, QhullError

        has_position = np.isfinite(self.x) & np.isfinite(self.y)
        points = np.c_[self.x[has_position], self.y[has_position]]
        centroid = points.mean(axis=0)
        try:
            mesh = Delaunay(points - centroid)
        except QhullError:
            raise UserError(f"{self.path}: its points lie on one line and cover no area.") from None
        queries = np.stack([x, y], axis=-1) - centroid
        corners = mesh.points[mesh.simplices[mesh.find_simplex(queries)]]
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=-2), axis=-1).max(axis=-1)
        levels = LinearNDInterpolator(mesh, self.z[has_position])(queries).reshape(x.shape)
        return np.where(longest <= max_gap, levels, np.nan)


def _interpolate_bilinear(z: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    total = np.where(np.isnan(row + column), np.nan, 0.0)
    row, column = np.nan_to_num(row), np.nan_to_num(column)
    top = row.astype(int).clip(max=z.shape[0] - 2)
    left = column.astype(int).clip(max=z.shape[1] - 2)
    for i in (top, top + 1):
        for j in (left, left + 1):
            weight = (1 - np.abs(row - i)) * (1 - np.abs(column - j))
            total += np.where(weight > 1e-9, weight * z[i, j], 0)  # no NaN from a zero weight
    return total


def _resolve_setting(
    path: Path, setting: str, configured: str | None, from_file: str | None, description: str
) -> str:
    if configured and from_file and configured != from_file:
        raise UserError(
            f"{path}: the file gives {setting} as {from_file}, and the config as {configured}."
        )
    if not (configured or from_file):
        message = f"{path}: does not say {description}; set `{setting}` for this file."
        raise MissingSettingError(message, setting, _OPTIONS[setting])
    return configured or from_file or ""


def _parse_length_unit(text: str) -> str | None:
    return unit if (unit := parse_unit(text)) in METRES_PER_UNIT else None


def _drop_isolated_codes(path: Path, values: np.ndarray, unit: str, source: GridFileConfig) -> None:
    """Replace a known code far from all other `values` by NaN, and reject any other such value."""
    while (extreme := find_isolated_extreme(values, METRES_PER_UNIT[unit])) is not None:
        if is_missing_code(np.array([extreme]), 0, 0)[0]:
            values[values == extreme] = np.nan
        elif source.no_data is None:
            raise MissingSettingError(
                f"{path}: {extreme:g} {unit} lies far from all other levels. If it marks gaps, set "
                "`no_data` to it; if it is a level, set `no_data` to -9999.",
                "no_data",
                [extreme],
            )
        else:
            return


def _convert_levels(
    path: Path, raw_grid: RawGrid, source: GridFileConfig
) -> tuple[np.ndarray, str]:
    name = re.sub(r"_(m|cm|mm|ft)$", "", raw_grid.name.lower())
    from_file = _parse_length_unit(raw_grid.units) or _parse_length_unit(
        raw_grid.name.lower().removeprefix(name).lstrip("_")
    )
    unit = _resolve_setting(path, "units", source.units, from_file, "the units of its levels")
    # A name is only a hint: some files call their negative elevations 'depth'.
    hint = "down" if name in DOWN_NAMES else "up" if name in UP_NAMES else None
    declared_sign = raw_grid.positive if raw_grid.positive in ("up", "down") else None
    values = raw_grid.values.astype(np.result_type(raw_grid.values.dtype, np.float32))
    values[is_certain_code(values, 500) | (values == source.no_data)] = np.nan
    if (values == _DEEP_CODE).any() and not (
        (values > _DEEP_CODE) & (values < 0.9 * _DEEP_CODE)
    ).any():
        values[values == _DEEP_CODE] = np.nan
    _drop_isolated_codes(path, values, unit, source)
    if hint == "down" and (values < 0).sum() > (values > 0).sum():
        hint = None
    description = "whether it holds elevations (up) or depths (down)"
    sign = _resolve_setting(
        path, "positive", source.positive or declared_sign or hint, declared_sign, description
    )
    z = values * (METRES_PER_UNIT[unit] * (1 if sign == "up" else -1)) + source.datum_offset_m
    if (invalid := (z < _MIN_ELEVATION_M) | (z > _MAX_ELEVATION_M)).any():
        raise UserError(
            f"{path}: {values[invalid][0]:g} {unit} is not a possible elevation; if it marks gaps, "
            "set `no_data` to it."
        )
    return z, unit


def _resolve_crs(path: Path, configured: str | None, from_file: str) -> str | None:
    if not (configured or from_file):
        return None
    from foredune.io.spatial.crs import parse_crs

    systems = [parse_crs(text, path) for text in (configured, from_file) if text]
    first, last = systems[0], systems[-1]
    is_same_crs = (
        first.equals(last, ignore_axis_order=True) or (first.to_epsg() or 0) == last.to_epsg()
    )
    if not is_same_crs:
        raise UserError(f"{path}: the file is in {last.name}, and the config says {first.name}.")
    return first.to_string()


def _get_xy_scale(path: Path, raw_grid: RawGrid, source: GridFileConfig, level_unit: str) -> float:
    if raw_grid.xy_units == "km":
        return 1000
    x, y = raw_grid.x[np.isfinite(raw_grid.x)], raw_grid.y[np.isfinite(raw_grid.y)]
    from_file = _parse_length_unit(raw_grid.xy_units)
    degrees = np.abs(x).max() <= 360 and np.abs(y).max() <= 90 and np.ptp(x) + np.ptp(y) < 10
    if from_file or source.xy_units or degrees or level_unit == "ft":
        description = "the units of x and y (for degrees, set `crs` to EPSG:4326)"
        return METRES_PER_UNIT[
            _resolve_setting(path, "xy_units", source.xy_units, from_file, description)
        ]
    return 1


def read_grids(source: GridFileConfig, bounds: Bounds | None = None) -> list[Grid]:
    """Return every survey in the file, in order of time.

    A raster is read only within `bounds`: west, south, east and north, in its own CRS.
    """
    path, grids = Path(source.file), []
    surveys = read_raw_grids(source, bounds)
    crs = _resolve_crs(path, source.crs, surveys[0].crs) if surveys else None
    for raw_grid in surveys:
        z, unit = _convert_levels(path, raw_grid, source)
        x, y = raw_grid.x, raw_grid.y
        z[~(np.isfinite(x) & np.isfinite(y))] = np.nan
        if np.isnan(z).all():
            continue
        if crs is None or raw_grid.xy_units == "km":
            scale = _get_xy_scale(path, raw_grid, source, unit)
            x, y = (x, y) if scale == 1 else (x * scale, y * scale)
        if z.ndim == 1:
            x, y, z = (values[np.isfinite(z)] for values in (x, y, z))
        grids.append(Grid(path, x, y, z, crs, raw_grid.time, raw_grid.synthetic))
    if not grids:
        raise UserError(f"{path}: holds no levels, only gaps.")
    return sorted(grids, key=lambda grid: grid.time or pd.Timestamp(0))


def read_grid(source: GridFileConfig, bounds: Bounds | None = None) -> Grid:
    """As `read_grids`, for a file that must hold exactly one survey."""
    grids = read_grids(source, bounds)
    if len(grids) > 1:
        raise UserError(f"{source.file}: holds {len(grids)} surveys, and one is needed here.")
    return grids[0]
