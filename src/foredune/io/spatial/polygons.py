"""Polygons in a model's coordinates: from a map layer, a Delft3D polygon file or a table."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import shapely

from foredune.errors import UserError, suggest_name
from foredune.io.config import ColumnConfig
from foredune.io.files import read_text
from foredune.io.spatial.crs import parse_crs
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.table import read_table

Polygon: TypeAlias = np.ndarray | shapely.Geometry  # its vertices, or a shape that may have holes
_NAME = FieldSpec(["name", "area", "id"], "name", generic=["area", "id"])
# Without a name, the vertices of several polygons would be joined into one.
_VERTEX_GROUP = replace(
    _NAME,
    related=match_tokens("name|naam|poly(?:gon)?|zone|region|part|ring|fid"),
    allow_constant=True,
)


def _read_delft3d_polygons(path: Path) -> list[tuple[str, Polygon]]:
    """Parse blocks of a name, a row and column count, and rows. 999.999 separates polygons."""
    lines = [line.strip() for line in read_text(path).splitlines()]
    lines, polygons = [line for line in lines if line and line[0] != "*"], []
    while lines:
        name = lines[0].strip("'\" ")
        try:
            row_count = int(lines[1].split()[0])
            rows = np.array([line.split()[:2] for line in lines[2 : 2 + row_count]], float)
            rows = rows.reshape(row_count, 2)
        except (ValueError, IndexError):
            raise UserError(
                f"{path}, block '{name[:40]}': needs a row count, then that many rows of x and y."
            ) from None
        is_separator = np.isclose(np.abs(rows), 999.999, atol=1e-4, rtol=0).all(axis=1)
        polygons += [
            (name, rows[~is_separator & (is_separator.cumsum() == n)])
            for n in range(is_separator.sum() + 1)
        ]
        lines = lines[2 + row_count :]
    return polygons


def _read_table_polygons(path: Path, settings: ColumnConfig | None) -> list[tuple[str, Polygon]]:
    axes = {"x": ["x", "x_m"], "y": ["y", "y_m"]}
    table = read_table(path, axes, {"name": _VERTEX_GROUP}, settings=settings)
    vertices = np.column_stack([table.parse_numbers("x"), table.parse_numbers("y")])
    names = table.parse_names("name").to_numpy() if "name" in table else np.full(len(vertices), "")
    return [(name, vertices[names == name]) for name in dict.fromkeys(names)]


def _read_layer_polygons(path: Path, crs: str | None) -> list[tuple[str, Polygon]]:
    from foredune.io.spatial.vectors import read_layer

    layer = read_layer(path, ["Polygon"], optional={"name": _NAME}, crs=crs)
    if crs is None and layer.shapes.crs.is_geographic:
        raise UserError(f"{path}: is in degrees. Set `crs` to the model's coordinate system.")
    shapes = layer.shapes.to_crs(parse_crs(crs, path)) if crs else layer.shapes
    names = (
        layer.columns.cells["name"].str.strip() if "name" in layer.columns else [""] * len(shapes)
    )
    return list(zip(names, shapes, strict=True))


def read_polygons(
    path: Path, name: str | None, crs: str | None, settings: ColumnConfig | None = None
) -> list[Polygon]:
    """Return the polygons called `name`, or all for None."""
    if re.fullmatch(r"(?i)\.(pol|ldb|pli)", path.suffix):
        polygons = _read_delft3d_polygons(path)
    else:
        polygons = (
            _read_table_polygons(path, settings)
            if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")
            else _read_layer_polygons(path, crs)
        )
    selected = [
        shape
        for polygon_name, shape in polygons
        if name is None or polygon_name.lower() == name.lower()
    ]
    if not selected:
        hint = suggest_name(name or "", [polygon_name for polygon_name, _ in polygons])
        raise UserError(f"{path}: has no polygon '{name or ''}'.{hint}")
    if any(isinstance(shape, np.ndarray) and 0 < len(shape) < 3 for shape in selected):
        raise UserError(f"{path}: a polygon needs three corners or more.")
    return selected


def mask_points_inside(polygons: list[Polygon], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A point on an edge that two polygons share belongs to one of them."""
    shapes = (shapely.Polygon(p) if isinstance(p, np.ndarray) else p for p in polygons)
    return np.any([shapely.contains_xy(shape, x + 1e-6, y + 1.7e-6) for shape in shapes], axis=0)
