"""Shore-normal transects through a road, and their profiles from an elevation grid."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Geod, Transformer

from foredune.coastal.profiles import UnusableProfileError
from foredune.errors import UserError
from foredune.io.config import LONGITUDE_LATITUDE
from foredune.io.spatial.grids import Grid
from foredune.io.spatial.vectors import read_layer
from foredune.studies.road.config import MAX_TRANSECTS, RoadSurveyConfig
from foredune.studies.road.models.indicators import WATERLINE_TOLERANCE_M

_DEFAULT_SPACING_M = 20.0
_TANGENT_M = 100.0  # half-length of the shoreline tangent, which smooths over beach cusps
_MAX_SETBACK_M = 5000.0
_SEAWARD_M, _BEHIND_ROAD_M = 100.0, 5000.0
_FRONT_STEP_M, _BACK_STEP_M = 1.0, 5.0
_MAX_GAP_M = 30.0
_MIN_DRY_HEIGHT_M = 1.0  # above MHW; a gap between lower ground is treated as a pond
_MAX_UNSURVEYED_BEACH_M = 100.0
_TRANSECT_CHUNK_SIZE = 1000


def _interpolate_points(lines: np.ndarray, distance: np.ndarray) -> np.ndarray:
    return shapely.get_coordinates(shapely.line_interpolate_point(lines, distance.clip(0)))


def _merge_lines(shapes: np.ndarray) -> np.ndarray:
    return shapely.get_parts(
        shapely.line_merge(shapely.multilinestrings(shapely.get_parts(shapes)))
    )


def _compute_shore_normals(
    points: np.ndarray, shorelines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the seaward unit normal and the distance to the shoreline for each of `points`."""
    point_geometries = shapely.points(points)
    shore_index = shapely.STRtree(shorelines).nearest(point_geometries)
    alongshore = shapely.line_locate_point(shorelines[shore_index], point_geometries)
    tangent = _interpolate_points(
        shorelines[shore_index], alongshore + _TANGENT_M
    ) - _interpolate_points(shorelines[shore_index], alongshore - _TANGENT_M)
    normal = tangent[:, ::-1] * [1, -1] / np.maximum(np.hypot(*tangent.T), 1e-9)[:, None]
    # The sea lies on the side away from most of the road, even where the two lines cross.
    side = np.sign(
        ((_interpolate_points(shorelines[shore_index], alongshore) - points) * normal).sum(axis=1)
    )
    normal *= np.where(np.bincount(shore_index, side)[shore_index] < 0, -1, 1)[:, None]
    ray_length = shapely.distance(point_geometries, shorelines[shore_index])[:, None] * 1.5 + 10
    rays = shapely.linestrings(
        np.stack([points - ray_length * normal, points + ray_length * normal], 1)
    )
    crossings, ray_index = shapely.get_coordinates(
        shapely.intersection(rays, shorelines[shore_index]), return_index=True
    )
    offsets = pd.Series(((crossings - points[ray_index]) * normal[ray_index]).sum(axis=1))
    nearest = offsets[offsets.abs().groupby(ray_index).idxmin()].set_axis(np.unique(ray_index))
    return normal, nearest.reindex(range(len(points))).to_numpy()


def generate_transects(survey: RoadSurveyConfig) -> tuple[pd.DataFrame, CRS]:
    """Return a row per transect. Its x is 0 at the shoreline, and `road_x` at the road's edge."""
    road, shoreline = (
        read_layer(Path(str(name)), ["LineString"], crs=survey.crs)
        for name in (survey.road, survey.shoreline)
    )
    road = road.to_metres()
    crs, lines = road.shapes.crs, _merge_lines(road.shapes.to_numpy())
    if lines.size != 1:
        raise UserError(
            f"{road.path}: its lines form {lines.size} separate pieces or branches. The road must "
            "be one unbroken line."
        )
    spacing = survey.spacing_m or _DEFAULT_SPACING_M
    if lines[0].length / spacing > MAX_TRANSECTS:
        raise UserError(
            f"{road.path}: {lines[0].length / 1e3:.0f} km at a spacing of {spacing:g} m is above "
            f"the limit of {MAX_TRANSECTS:,} transects."
        )
    chainage = np.arange(0, lines[0].length + 1e-3, spacing)
    points = _interpolate_points(lines[0], chainage)
    normal, setback = _compute_shore_normals(
        points, _merge_lines(shoreline.to_metres(crs).shapes.to_numpy())
    )
    to_degrees = Transformer.from_crs(crs, LONGITUDE_LATITUDE, always_xy=True).transform
    road_degrees, offshore_degrees = to_degrees(*points.T), to_degrees(*(points + 100 * normal).T)
    columns = {
        "transect_id": [f"{metres:.10g}" for metres in chainage],
        "chainage_m": chainage,
        "longitude_deg": road_degrees[0],
        "latitude_deg": road_degrees[1],
        # From true north, like wave directions. Grid north differs by up to three degrees.
        "shore_normal_deg": Geod(ellps="WGS84").inv(*road_degrees, *offshore_degrees)[0] % 360,
        "road_x": np.where(setback <= _MAX_SETBACK_M, setback - survey.road_width_m / 2, np.nan),
    }
    shore = points + setback[:, None] * normal
    projected_columns = dict(
        zip(["east", "north", "to_east", "to_north"], [*shore.T, *-normal.T], strict=True)
    )
    return pd.DataFrame(columns | projected_columns), crs


def _list_stations(road_x: float) -> np.ndarray:
    if not road_x > 0:
        return np.empty(0)
    behind = road_x + np.arange(0, _BEHIND_ROAD_M, _BACK_STEP_M)
    return np.append(np.arange(-_SEAWARD_M, road_x - 0.01, _FRONT_STEP_M), behind)


def sample_grid(
    grid: Grid, transects: pd.DataFrame, crs: CRS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each transect's x and z, with NaN where `grid` has no data."""
    if grid.crs is None:
        raise UserError(f"{grid.path}: names no coordinate system; set `crs` for this file.")
    to_grid = Transformer.from_crs(crs, grid.crs, always_xy=True).transform
    for start in range(0, len(transects), _TRANSECT_CHUNK_SIZE):
        chunk = transects.iloc[start : start + _TRANSECT_CHUNK_SIZE]
        stations = [_list_stations(road_x) for road_x in chunk.road_x]
        sizes, x = (
            [transect_stations.size for transect_stations in stations],
            np.concatenate(stations),
        )
        east, north, to_east, to_north = (
            chunk[name].to_numpy().repeat(sizes)
            for name in ("east", "north", "to_east", "to_north")
        )
        z = grid.interpolate(*to_grid(east + x * to_east, north + x * to_north), _MAX_GAP_M)
        yield from zip(stations, np.split(z, np.cumsum(sizes)[:-1]), strict=True)


def fill_gaps(
    x: np.ndarray, z: np.ndarray, road_x: float, mhw: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a profile that starts below `mhw`. Low gaps are water, which gives no lidar return."""
    if np.isnan(road_x):
        raise UnusableProfileError(f"meets no shoreline within {_MAX_SETBACK_M / 1e3:g} km")
    if road_x <= 0:
        raise UnusableProfileError("has its road on or seaward of the shoreline")
    has_elevation = ~np.isnan(z)
    x, z = x[has_elevation], z[has_elevation]
    if not (x.size and x[0] < road_x <= x[-1]):
        raise UnusableProfileError("has no elevations at the road")
    if x[0] > _MAX_UNSURVEYED_BEACH_M:
        raise UnusableProfileError(
            f"has no elevations within {_MAX_UNSURVEYED_BEACH_M:g} m of the shoreline"
        )
    gaps = np.flatnonzero(np.diff(x) > _MAX_GAP_M)
    bank_heights = np.maximum(z[gaps], z[gaps + 1]) - mhw
    if ((x[gaps] < road_x) & (bank_heights > _MIN_DRY_HEIGHT_M)).any():
        raise UnusableProfileError(f"has a gap of over {_MAX_GAP_M:g} m in front of the road")
    water_gaps = gaps[(x[gaps] > road_x) & (z[gaps] <= mhw + WATERLINE_TOLERANCE_M)]
    x = np.insert(
        x, np.tile(water_gaps + 1, 2), np.append(x[water_gaps] + 0.01, x[water_gaps + 1] - 0.01)
    )
    z = np.insert(z, np.tile(water_gaps + 1, 2), mhw - 0.01)
    if z[0] < mhw:
        return x, z
    shore = min(0, x[0] - _FRONT_STEP_M)
    return np.append([shore - _FRONT_STEP_M, shore], x), np.append([mhw - 0.1, mhw], z)
