"""Delft3D grid files. Foredune computes distances in metres, so it rejects spherical grids."""

import re
from pathlib import Path

import netCDF4
import numpy as np

from foredune.errors import UserError
from foredune.io.files import read_text

SPHERICAL_MESSAGE = (
    "the grid is spherical, and Foredune needs coordinates in metres. Convert the model to a "
    "projected coordinate system."
)
_SPHERICAL = re.compile(r"^\s*Coordinate System\s*=\s*Spherical", re.IGNORECASE | re.MULTILINE)
_SHAPE = re.compile(r"^[ \t]*(\d+)[ \t]+(\d+)\s*$", re.MULTILINE)
_ROW_LABEL = re.compile(r"ETA=\s*\d+", re.IGNORECASE)
_X_COORDINATE = re.compile(r"XZ|\w*_(node|face)_x|NetNode_x")


def validate_cartesian_grid(text: str, path: Path) -> None:
    """`text` is the content of the .grd file `path`."""
    if _SPHERICAL.search(text):
        raise UserError(f"{path}: {SPHERICAL_MESSAGE}")


def has_spherical_coordinates(file: netCDF4.Dataset) -> bool:
    """`file` is a map file, or the net file of Delft3D FM."""
    return any(
        str(getattr(file[name], "units", "")).lower().startswith("deg")
        or getattr(file[name], "standard_name", "") == "longitude"
        for name in filter(_X_COORDINATE.fullmatch, file.variables)
    )


def parse_grid_shape(text: str, path: Path) -> tuple[int, int]:
    """Return the numbers of rows and columns of the Cartesian .grd file `path`."""
    validate_cartesian_grid(text, path)
    if not (header := _SHAPE.search(text)):
        raise UserError(f"{path}: has no line with the two dimensions of a Delft3D grid.")
    return int(header[2]), int(header[1])


def read_grid_corners(path: Path) -> np.ndarray:
    """Return the points of a .grd file as x + iy, with shape (row, column)."""
    text = read_text(path)
    shape, values = parse_grid_shape(text, path), " ".join(_ROW_LABEL.split(text)[1:]).split()
    try:
        x, y = np.array(values, float).reshape(2, *shape)
    except ValueError:
        raise UserError(f"{path}: does not hold {shape[1]} by {shape[0]} grid points.") from None
    return x + 1j * y
