"""The grid of an XBeach case, from its input files."""

from math import inf

import numpy as np

from foredune.engines.delft3d.grid import parse_grid_shape, read_grid_corners
from foredune.engines.xbeach.keywords import Keywords, read_rows
from foredune.errors import UserError
from foredune.io.files import read_text


def _has_delft3d_grid(keywords: Keywords) -> bool:
    return keywords.get_text("gridform", "").lower() in ("delft3d", "1")


def read_grid_shape(keywords: Keywords) -> tuple[int, int]:
    """Return the numbers of rows and columns, `ny + 1` and `nx + 1`."""
    if _has_delft3d_grid(keywords):
        path = keywords.get_path("xyfile")
        return parse_grid_shape(read_text(path), path)
    return int(keywords.get_number("ny", 0)) + 1, int(keywords.get_number("nx")) + 1


def read_grid_values(keywords: Keywords, name: str, value_count: int) -> np.ndarray:
    """Return the `value_count` numbers in the file that the keyword `name` refers to."""
    path = keywords.get_path(name)
    values = np.array([value for row in read_rows(path) for value in row])
    if values.size != value_count:
        raise UserError(
            f"{path}: has {values.size} values, and nx = {keywords.get_text('nx')} "
            f"needs {value_count}."
        )
    return values


def read_positions(keywords: Keywords) -> np.ndarray:
    """Return the grid points in world coordinates, as x + iy with shape (ny + 1, nx + 1)."""
    row_count, column_count = shape = read_grid_shape(keywords)
    if _has_delft3d_grid(keywords):
        local = read_grid_corners(keywords.get_path("xyfile"))
    # XBeach defaults to vardx = 1, but stops without an xfile.
    elif keywords.get_switch("vardx", "xfile" in keywords or "dx" not in keywords):
        keywords.get_text("dx", "")
        local = read_grid_values(keywords, "xfile", row_count * column_count).astype(complex)
        if "yfile" in keywords:
            local += 1j * read_grid_values(keywords, "yfile", local.size)
    else:
        rows, columns = np.indices(shape)
        dy = keywords.get_number("dy") if row_count > 1 else 0
        local = columns * keywords.get_number("dx", None, 1e-3) + 1j * rows * dy
    origin = complex(keywords.get_number("xori", 0, -inf), keywords.get_number("yori", 0, -inf))
    rotation = np.exp(1j * np.radians(keywords.get_number("alfa", 0, -360, 360)))
    return origin + local.reshape(shape) * rotation
