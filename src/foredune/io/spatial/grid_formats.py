"""Reads levels from each grid format, before their unit and sign are resolved."""

import io
import re
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foredune.errors import UserError, suggest_name
from foredune.io.errors import MissingSettingError
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.rows import detect_delimiter
from foredune.io.tables.table import has_header, is_synthetic, read_table, read_table_text
from foredune.io.tables.text import NETCDF_SIGNATURES, is_synthetic_label, read_leading_bytes
from foredune.io.tables.units import find_length_unit, split_unit

if TYPE_CHECKING:
    import xarray as xr

MAX_POINTS = 200_000_000
Bounds = tuple[float, float, float, float]

UP_NAMES = ["z", "elevation", "elev", "bed_level", "bed", "zb", "altitude", "height", "level"]
DOWN_NAMES = ["depth", "deptho"]
LEVEL_NAMES = [*UP_NAMES, *DOWN_NAMES, "bathymetry", "topo", "band1"]
_AXES = {
    "x": ["x", "easting", "east", "globalx", "xz", "lon", "longitude"],
    "y": ["y", "northing", "north", "globaly", "yz", "lat", "latitude"],
}
# Degrees often accompany projected coordinates.
POINT_COLUMNS = {
    "x": FieldSpec([*_AXES["x"], "e"], "quantity", generic=["lon", "longitude", "e"]),
    "y": FieldSpec([*_AXES["y"], "n"], "quantity", generic=["lat", "latitude", "n"]),
    "z": FieldSpec([*LEVEL_NAMES, "h"], "quantity", generic=["h"], is_measured=True),
}
_POINT_TIME = FieldSpec(
    ["time_utc", "date", "time", "datetime", "survey_date", "surveydate"],
    "time",
    related=match_tokens(r"\w*date|datum|year|jaar|survey|campaign|epoch"),
    allow_constant=True,
)
_STANDARD_NAMES = {
    "x": ["projection_x_coordinate", "longitude"],
    "y": ["projection_y_coordinate", "latitude"],
}
# A row of data starts with a number or, if its first cell is malformed, ends with two.
_DATA_ROW = re.compile(r'\s*"?[-+]?(?:[.,]?\d|nan\b)|.*[,;\s]-?\d+\.\d+[,;\s]+-?[\d.]+\s*$', re.I)


@dataclass(frozen=True)
class RawGrid:
    """One survey. The text attributes are as in the file, and empty if it lacks them."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    name: str = ""
    units: str = ""
    positive: str = ""
    xy_units: str = ""
    crs: str = ""
    time: pd.Timestamp | None = None
    synthetic: bool = False


def _validate_size(path: Path, point_count: int) -> None:
    if point_count > MAX_POINTS:
        raise UserError(f"{path}: has {point_count:,} points, above the limit of {MAX_POINTS:,}.")


def _find_level_variable(
    path: Path, dataset: "xr.Dataset", configured: str | None
) -> "xr.DataArray":
    names = [str(name) for name in dataset.data_vars if dataset[name].ndim]
    if configured:
        if configured not in names:
            raise UserError(
                f"{path}: has no variable '{configured}'.{suggest_name(configured, names)}"
            )
        return dataset[configured]
    standard_names = [name for name in names if name.lower().removesuffix("_m") in LEVEL_NAMES]
    if len(standard_names or names) != 1:
        message = f"{path}: set `variable` to one of {', '.join((standard_names or names)[:20])}."
        raise MissingSettingError(message, "variable", standard_names or names)
    return dataset[(standard_names or names)[0]]


def _find_coordinate(
    path: Path, dataset: "xr.Dataset", levels: "xr.DataArray", axis: str
) -> "xr.DataArray":
    """Prefer physical coordinates to the indices that a rotated grid may call x and y."""
    ranked = []
    for name, variable in dataset.variables.items():
        key, standard_name = (
            str(name).lower().removesuffix("_m"),
            variable.attrs.get("standard_name"),
        )
        is_axis = key in _AXES[axis] or standard_name in _STANDARD_NAMES[axis]
        if is_axis and variable.ndim and set(variable.dims) <= set(levels.dims):
            is_index = variable.dtype.kind in "iu" and not {"units", "standard_name"} & {
                *variable.attrs
            }
            is_angle = key[:3] in ("lon", "lat") or standard_name == _STANDARD_NAMES[axis][1]
            ranked.append((is_index, is_angle, -variable.ndim, str(name)))
    if not ranked:
        raise UserError(f"{path}: found no {axis} coordinate for variable {levels.name}.")
    return dataset[min(ranked)[-1]]


def _find_netcdf_crs(dataset: "xr.Dataset", levels: "xr.DataArray") -> str:
    names = [levels.attrs.get("grid_mapping"), "crs", "spatial_ref"]
    for attrs in [*(dataset[name].attrs for name in names if name in dataset), dataset.attrs]:
        lowered = {key.lower(): value for key, value in attrs.items()}
        for key in ("crs_wkt", "spatial_ref", "epsg_code", "epsg", "crs"):
            if text := str(lowered.get(key) or ""):
                return f"EPSG:{text}" if text.isdigit() else text
    return f"EPSG:{int(dataset.epsg)}" if "epsg" in dataset and not dataset.epsg.ndim else ""


def _read_netcdf(source: GridFileConfig) -> list[RawGrid]:
    from foredune.io.netcdf_file import open_xarray

    path = Path(source.file)
    with open_xarray(path, decode_timedelta=False) as dataset:
        levels = _find_level_variable(path, dataset, source.variable)
        _validate_size(path, levels.size)
        x, y = (_find_coordinate(path, dataset, levels, axis) for axis in "xy")
        spatial_dims = [dim for dim in levels.dims if dim in (*x.dims, *y.dims)]
        extra_dims = [
            dim for dim in levels.dims if dim not in spatial_dims and levels.sizes[dim] > 1
        ]
        dates = [c for c in levels.coords.values() if c.dtype.kind == "M"]
        dates = [c for c in dates if [dim for dim in c.dims if c.sizes[dim] > 1] == extra_dims]
        if len(extra_dims) > 1 or (extra_dims and not dates) or len(spatial_dims) > 2:
            raise UserError(
                f"{path}: variable {levels.name} has dimensions {', '.join(map(str, levels.dims))}"
                "; besides x and y it may have only a time with dates."
            )
        sizes = {dim: levels.sizes[dim] for dim in spatial_dims}
        values = levels.transpose(..., *spatial_dims).to_numpy().reshape(-1, *sizes.values())
        xs, ys = (axis.variable.astype(float).set_dims(sizes).to_numpy() for axis in (x, y))
        xy_units = str(x.attrs.get("units", ""))
        degrees = xy_units.startswith("degree") or str(x.name).lower().startswith("lon")
        crs = _find_netcdf_crs(dataset, levels)
        standard_name = levels.attrs.get("standard_name", "")
        sign = (
            "down"
            if "depth" in standard_name
            else "up" * bool(re.search("altit|height", standard_name))
        )
        times = pd.to_datetime(dates[0].to_numpy().ravel()) if dates else [None]
        build_grid = partial(
            RawGrid,
            name=str(levels.name),
            units=str(levels.attrs.get("units", "")),
            positive=str(levels.attrs.get("positive", sign)).lower(),
            xy_units="" if degrees else xy_units,
            crs="EPSG:4326" if degrees and not crs.startswith("GEOG") else crs,
            synthetic=is_synthetic_label(str(dataset.attrs.get("source", ""))),
        )
    return [build_grid(xs, ys, z, time=time) for z, time in zip(values, times, strict=True)]


def _read_raster(source: GridFileConfig, bounds: Bounds | None) -> list[RawGrid]:
    import rasterio
    from rasterio.errors import NotGeoreferencedWarning, RasterioError
    from rasterio.windows import Window

    path = Path(source.file)
    # Other drivers would follow a file's links to other files and hosts.
    driver = (
        "AAIGrid" if read_leading_bytes(path).lstrip().lower().startswith(b"ncols") else "GTiff"
    )
    try:
        with warnings.catch_warnings(action="error", category=NotGeoreferencedWarning):
            raster = rasterio.open(path, driver=driver)
        with raster:
            if raster.count != 1:
                raise UserError(f"{path}: has {raster.count} bands, and levels need one.")
            low, high = np.zeros(2, int), np.array([raster.width, raster.height])
            if bounds:
                inverse = np.reshape(~raster.transform, (3, 3))[:2]
                corners = inverse @ [np.tile(bounds[::2], 2), np.repeat(bounds[1::2], 2), [1] * 4]
                low, high = np.clip([corners.min(1) - 2, corners.max(1) + 3], low, high).astype(int)
                if (high <= low).any():
                    raise UserError(f"{path}: lies outside the area that is needed.")
            _validate_size(path, int(np.prod(high - low)))
            band = raster.read(1, window=Window(*low, *(high - low)), masked=True)
            values = band.astype(np.result_type(band.dtype, np.float32)).filled(np.nan)
            values = values * raster.scales[0] + raster.offsets[0]
            column, row = np.arange(low[0], high[0]) + 0.5, np.arange(low[1], high[1]) + 0.5
            a, b, c, d, e, f = raster.transform[:6]
            # An unrotated raster's coordinates take no memory.
            x = a * column + c + (b * row[:, None] if b else 0)
            y = e * row[:, None] + f + (d * column if d else 0)
            return [
                RawGrid(
                    np.broadcast_to(x, values.shape),
                    np.broadcast_to(y, values.shape),
                    values,
                    name=raster.descriptions[0] or "",
                    units=raster.units[0] or "",
                    crs=raster.crs.to_wkt() if raster.crs else "",
                    synthetic=is_synthetic_label(raster.tags().get("source", "")),
                )
            ]
    except NotGeoreferencedWarning:
        raise UserError(f"{path}: is an image without coordinates.") from None
    except RasterioError as error:
        raise UserError(f"{path}: cannot be read as a raster: {error}") from None


def _parse_matrix(path: Path, text: str) -> np.ndarray:
    """Parse rows of numbers without a header, skipping titles, comments and empty rows."""
    lines = [
        (line_number, line)
        for line_number, line in enumerate(text.split("\n"), 1)
        if line.strip(' \t,;"') and line.lstrip()[0] not in "#*%"
    ]
    first = next((i for i, (_, line) in enumerate(lines) if _DATA_ROW.match(line[:200])), None)
    if first is None:
        raise UserError(f"{path}: has no rows of numbers, nor a header with x, y and z.")
    lines = lines[first:]
    body = "\n".join(line for _, line in lines).replace('"', "").replace("\N{MINUS SIGN}", "-")
    if detect_delimiter(lines[0][1]) != "," and "." not in body:
        body = body.replace(",", ".")
    body = re.sub(r"(?<=[,;]) *(?=[,;]|$)", "nan", body, flags=re.MULTILINE)
    body = body.translate(str.maketrans(",;|", "   "))
    try:
        matrix = np.loadtxt(io.StringIO(body), ndmin=2)
    except ValueError:
        rows = [row.split() for row in body.split("\n")]
        for (line_number, line), row in zip(lines, rows, strict=True):
            malformed = [
                cell for cell in row if not re.fullmatch(r"(?i)[-+]?[\d.]+(e[-+]?\d+)?|nan", cell)
            ]
            if malformed or len(row) != len(rows[0]):
                cause = f"'{line.strip()[:60]}' is not a row of {len(rows[0])} numbers"
                raise UserError(f"{path}, line {line_number}: {cause}.") from None
        raise UserError(f"{path}: holds something other than rows of numbers.") from None
    return matrix[:, :-1] if matrix.shape[1] > 1 and np.isnan(matrix[:, -1]).all() else matrix


def _read_matrices(source: GridFileConfig) -> list[RawGrid]:
    z, x, y = (
        _parse_matrix(Path(name), read_table_text(Path(name), {})) for name in source.list_files()
    )
    for name, axis in ((source.x_file, x), (source.y_file, y)):
        if axis.shape != z.shape:
            raise UserError(f"{name}: has shape {axis.shape}, and {source.file} has {z.shape}.")
    return [RawGrid(x, y, z, synthetic=is_synthetic(Path(source.file)))]


def _read_points(source: GridFileConfig) -> list[RawGrid]:
    path = Path(source.file)
    columns = POINT_COLUMNS | {"z": POINT_COLUMNS["z"].configure(source.variable)}
    text = read_table_text(path, columns, source)
    if not has_header(text, columns, source):
        matrix = _parse_matrix(path, text)
        if matrix.shape[1] != 3:
            raise UserError(
                f"{path}: has {matrix.shape[1]} numbers a row. Points need x, y and z, or a header "
                "that names them; a matrix of levels needs x_file and y_file."
            )
        x, y, z = matrix.T
        return [RawGrid(x, y, z, synthetic=is_synthetic(path))]
    table = read_table(path, columns, {"time": _POINT_TIME}, settings=source, text=text)
    is_degrees = table.get_normalised_name("x").startswith("lon")
    x, y = (table.parse_numbers(axis, max_magnitude=0 if is_degrees else np.inf) for axis in "xy")
    z = table.parse_numbers("z", allow_blanks=True)
    # A column of units describes the levels, since the coordinate system fixes those of x and y.
    x_unit, y_unit = (split_unit(table.column_names[axis])[1] for axis in "xy")
    if is_degrees != table.get_normalised_name("y").startswith("lat") or (
        x_unit and y_unit not in (None, x_unit)
    ):
        raise UserError(
            f"{path}: columns {table.column_names['x']} and {table.column_names['y']} differ "
            "in unit."
        )
    build_grid = partial(
        RawGrid,
        name=split_unit(table.column_names["z"])[0],
        units=find_length_unit(table, "z") or "",
        xy_units=x_unit or y_unit or "",
        crs="EPSG:4326" if is_degrees and not source.crs else "",
        synthetic=is_synthetic(path),
    )
    if "time" not in table:
        return [build_grid(x, y, z)]
    # A survey takes hours or days, so its time zone does not matter.
    days = table.parse_times("time", 0).normalize()
    surveys = pd.RangeIndex(days.size).groupby(days)
    return [build_grid(x[i], y[i], z[i], time=day) for day, i in sorted(surveys.items())]


def is_raster(signature: bytes) -> bool:
    return (
        signature.startswith((b"II*", b"II+", b"MM\0"))
        or signature.lstrip()[:5].lower() == b"ncols"
    )


def read_raw_grids(source: GridFileConfig, bounds: Bounds | None) -> list[RawGrid]:
    """Detect the format from the content, since .grd and .asc each denote several formats."""
    signature = read_leading_bytes(Path(source.file))
    if signature.startswith(NETCDF_SIGNATURES):
        return _read_netcdf(source)
    if is_raster(signature):
        return _read_raster(source, bounds)
    return _read_matrices(source) if source.x_file else _read_points(source)
