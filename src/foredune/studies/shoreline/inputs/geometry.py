"""Transect geometry: intersections with shorelines, and alongshore order."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.sparse import coo_array, csgraph
from scipy.spatial import Delaunay

from foredune.errors import UserError
from foredune.io.shorelines.reader import (
    TRANSECT_NAMES,
    get_dated_columns,
    read_survey_times,
    read_survey_uncertainties,
)
from foredune.io.spatial.vectors import read_layer
from foredune.studies.shoreline.config import ShorelineLayerConfig, TransectLayerConfig

_GAP_SPACINGS = 5  # a gap is longer than this many median transect spacings


def read_transects(config: TransectLayerConfig, crs: str | None) -> gpd.GeoSeries:
    """Return the lines in a coordinate system in metres, indexed by name."""
    required = {"name": [config.name]} if config.name else {}
    optional = {} if required else {"name": [*TRANSECT_NAMES, "id"]}
    path = Path(config.file)
    layer = read_layer(path, ["LineString"], required, optional, config.crs, config.layer)
    lines = layer.to_metres(crs).shapes.line_merge(directed=True)
    if (is_invalid := (lines.geom_type != "LineString") | (lines.length == 0)).any():
        raise UserError(
            f"{path}, feature {is_invalid.idxmax()}: a transect must be one unbroken line."
        )
    if "name" not in layer.columns:
        return lines.set_axis(lines.index.astype(str))
    names = layer.columns.get_text("name")
    layer.columns.reject_rows("name", names.duplicated(), "names two transects; set `name`")
    return lines.set_axis(names)


def interpolate_points(lines: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return x and y at `distances` from each line's start, extrapolating beyond its ends."""
    length = shapely.length(lines)
    clipped = distances.clip(0, length)
    inward = np.where(distances < 0, 1, -1) * np.minimum(length, 1)
    end, inner = (
        shapely.get_coordinates(shapely.line_interpolate_point(lines, distance))
        for distance in (clipped, clipped + inward)
    )
    return end + (inner - end) * ((distances - clipped) / inward)[:, None]


def _split_segments(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return straight segments, which a spatial index queries much faster, and their line index."""
    parts, line_index = shapely.get_parts(lines, return_index=True)
    vertices, part_index = shapely.get_coordinates(parts, return_index=True)
    first = np.flatnonzero(part_index[1:] == part_index[:-1])
    return shapely.linestrings(np.stack([vertices[first], vertices[first + 1]], 1)), line_index[
        part_index[first]
    ]


def _extend_lines(lines: np.ndarray, extension_m: float) -> np.ndarray:
    vertices, line_index = shapely.get_coordinates(lines, return_index=True)
    indices = np.arange(len(lines))
    vertices[np.searchsorted(line_index, indices)] = interpolate_points(
        lines, np.full(len(lines), -extension_m)
    )
    vertices[np.searchsorted(line_index, indices, "right") - 1] = interpolate_points(
        lines, shapely.length(lines) + extension_m
    )
    return shapely.linestrings(vertices, indices=line_index)


def find_crossings(
    config: ShorelineLayerConfig, transects: gpd.GeoSeries, distance_increases: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the selected crossing of each transect and survey, and the other crossings."""
    path, columns = Path(config.file), get_dated_columns(config)
    layer = read_layer(path, ["LineString"], *columns, config.crs, config.layer, settings=config)
    times, uncertainties = (
        read_survey_times(layer.columns),
        read_survey_uncertainties(layer.columns),
    )
    segments, shoreline_index = _split_segments(layer.shapes.to_crs(transects.crs).to_numpy())
    lines = _extend_lines(transects.to_numpy(), config.extend_m)
    transect_index, segment_index = shapely.STRtree(segments).query(lines, "intersects")
    if not transect_index.size:
        raise UserError(f"{path}: no shoreline crosses a transect. Check both files' `crs`.")
    intersections = shapely.intersection(lines[transect_index], segments[segment_index])
    points, pair_index = shapely.get_coordinates(intersections, return_index=True)
    transect_index, shoreline_index = (
        transect_index[pair_index],
        shoreline_index[segment_index[pair_index]],
    )
    distance = shapely.line_locate_point(lines[transect_index], shapely.points(points))
    crossings = pd.DataFrame(
        {
            "transect": pd.Categorical.from_codes(transect_index, transects.index),
            "time": times[shoreline_index],
            "position_m": (distance - config.extend_m).round(4),
            "uncertainty_m": uncertainties[shoreline_index],
        }
    ).drop_duplicates()
    nearest_first = config.crossing != distance_increases
    crossings = crossings.sort_values(
        ["position_m", "time", "uncertainty_m"], ascending=nearest_first
    )
    survey = crossings.time.dt.year if config.survey == "year" else crossings.time
    is_extra = crossings.assign(survey=survey).duplicated(["transect", "survey"])
    return crossings[~is_extra], crossings[is_extra]


def sort_alongshore(points: np.ndarray) -> np.ndarray:
    """Return the depth-first order of the minimum spanning tree of `points`, from its western end.

    Side branches, such as a spit, are visited where they join.
    """
    point_count, centred = len(points), points - points.mean(0)
    # Three distant points make the triangulation valid for one point or collinear points.
    outer_points = (10 * np.abs(centred).max() + 1) * np.array([[-2, -1], [2, -1], [0, 2]])
    triangles = Delaunay(np.vstack([centred, outer_points]), qhull_options="QJ").simplices
    edges = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
    edges = edges[edges[:, 1] < point_count].T
    lengths = np.hypot(*(points[edges[0]] - points[edges[1]]).T) + 1e-6
    tree = csgraph.minimum_spanning_tree(
        coo_array((lengths, tuple(edges)), (point_count, point_count))
    )
    first_end = csgraph.dijkstra(tree, False, 0).argmax()
    ends = first_end, csgraph.dijkstra(tree, False, first_end).argmax()
    start = min(ends, key=lambda end: tuple(points[end]))
    depths, parents = csgraph.dijkstra(tree, False, start, return_predecessors=True)
    children: list[list[int]] = [[] for _ in range(point_count)]
    for node in np.argsort(-depths)[:-1]:
        depths[parents[node]] = max(depths[parents[node]], depths[node])
        children[parents[node]].append(node)
    order, stack = [], [start]
    while stack:
        order.append(stack.pop())
        stack += sorted(children[order[-1]], key=lambda child: -depths[child])
    return np.array(order)


def split_at_gaps(alongshore: np.ndarray) -> list[np.ndarray]:
    steps = np.diff(alongshore)
    gaps = np.flatnonzero(steps > _GAP_SPACINGS * np.median(steps)) if steps.size else steps[:0]
    return np.split(np.arange(alongshore.size), gaps.astype(int) + 1)
