"""One point of a netCDF file: ERA5, CMEMS models and buoys, and others that follow CF."""

import math
import re
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import RecordConfig
from foredune.io.errors import MissingSettingError
from foredune.io.formats.series import ParsedFile, Series, parse_time_axis
from foredune.io.netcdf_file import open_netcdf
from foredune.io.profiles.positions import EARTH_RADIUS_KM
from foredune.io.quantities import Quantity, get_quantity
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import rename_columns
from foredune.io.tables.flags import find_flag_columns, is_general_flag
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.units import normalise_unit

MAX_TIMES, MAX_CELLS = 20_000_000, 50_000_000
_MAX_DISTANCE_CELLS, _MAX_STATION_DISTANCE_KM = 2.0, 50.0
_WET_SAMPLE_COUNT = 12
_GOOD_FLAGS = (0, 1, 2, 5, 7, 8)  # of OceanSITES; 3 and 4 are bad, and 9 is missing
# One of several layers holds each time's value: ERA5 or its early release, a buoy's sensor depth.
_LAYER_DIMENSIONS = ("expver", "depth")
_AXES = {"longitude": ("lon", "nav_lon"), "latitude": ("lat", "nav_lat")}


def _get_attribute(variable: netCDF4.Variable, attribute: str) -> str:
    return str(getattr(variable, attribute, ""))


def _to_floats(values: np.ndarray) -> np.ndarray:
    return np.ma.filled(np.ma.asarray(values, float), np.nan)


def _classify_variable(variable: netCDF4.Variable) -> Quantity:
    by_name, standard_name = get_quantity(variable.name), _get_attribute(variable, "standard_name")
    is_pressure_level = by_name == Quantity.level and variable.name in variable.dimensions
    is_precipitation = by_name == Quantity.tp and _get_attribute(variable, "units") == "m"  # ERA5
    if is_pressure_level or is_precipitation:
        return Quantity.other
    if standard_name == "sea_surface_wave_to_direction":
        return Quantity.direction
    if "sea_surface_wave_mean_period" in standard_name:
        return Quantity.mean_period
    if "wind" in standard_name or "flag" in standard_name:
        return Quantity.other
    return get_quantity(standard_name) if by_name == Quantity.other else by_name


def _find_time_variable(
    file: netCDF4.Dataset, reference: netCDF4.Variable
) -> netCDF4.Variable | None:
    candidates = [
        variable
        for variable in file.variables.values()
        if variable.ndim == 1
        and variable.dimensions[0] in reference.dimensions
        and " since " in _get_attribute(variable, "units")
    ]
    return max(candidates, key=lambda time: (time.name == "valid_time", time.size), default=None)


def _decode_times(path: Path, time: netCDF4.Variable) -> np.ndarray:
    """Decode two times and extrapolate the others, which is much faster than decoding all."""
    if not 0 < time.size <= MAX_TIMES:
        raise UserError(f"{path}: has {time.size:,} times, and needs 1 to {MAX_TIMES:,}.")
    offsets = _to_floats(time[:])
    try:
        if not np.isfinite(offsets).all():
            raise ValueError("some are missing")
        calendar = _get_attribute(time, "calendar") or "standard"
        first = np.floor(offsets[0]) + np.arange(2)
        start, next_time = np.asarray(netCDF4.num2date(first, time.units, calendar, False, True))
    except (ValueError, OverflowError) as error:
        raise UserError(f"{path}: its times are not real dates: {error}.") from None
    seconds = (offsets - np.floor(offsets[0])) * (next_time - start).total_seconds()
    return np.datetime64(start, "s") + seconds.round().astype("timedelta64[s]")


def _find_coordinates(
    file: netCDF4.Dataset, reference: netCDF4.Variable, time_dim: str
) -> tuple[list[str], list[np.ndarray]]:
    """Return the spatial dimensions, and longitude and latitude broadcast over them."""
    axes = [
        axis
        for name, aliases in _AXES.items()
        for axis in [
            variable
            for variable in file.variables.values()
            if normalise_name(variable.name) in (name, *aliases)
            or _get_attribute(variable, "standard_name") == name
        ][:1]
    ]
    if len(axes) < 2 or not all(
        set(a.dimensions) <= set(reference.dimensions) - {time_dim} for a in axes
    ):
        return [], []
    dimensions = [d for d in reference.dimensions if any(d in axis.dimensions for axis in axes)]
    coordinates = []
    for axis in axes:
        order = [axis.dimensions.index(d) for d in dimensions if d in axis.dimensions]
        shape = [len(file.dimensions[d]) if d in axis.dimensions else 1 for d in dimensions]
        coordinates.append(_to_floats(axis[...]).transpose(order).reshape(shape))
    return dimensions, list(np.broadcast_arrays(*coordinates))


def _compute_distances_km(
    lon: np.ndarray, lat: np.ndarray, point: tuple[float, float]
) -> np.ndarray:
    east, north = np.radians((lon - point[0] + 180) % 360 - 180), np.radians(lat - point[1])
    east_scaled = east * np.cos(np.radians(lat + point[1]) / 2)
    return np.nan_to_num(EARTH_RADIUS_KM * np.hypot(east_scaled, north), nan=np.inf)


def _find_wet_cells(
    reference: netCDF4.Variable, time_dim: str, dimensions: list[str]
) -> np.ndarray:
    """Return a mask of cells with a value at any sampled time: sea ice, but not land."""
    time_count = reference.shape[reference.dimensions.index(time_dim)]
    reduced_axes = tuple(i for i, name in enumerate(reference.dimensions) if name not in dimensions)
    wet = np.array(False)
    for time in np.unique(np.linspace(0, time_count - 1, _WET_SAMPLE_COUNT).astype(int)):
        selection = [
            slice(time, time + 1) if d == time_dim else slice(None) for d in reference.dimensions
        ]
        wet = wet | (np.nan_to_num(_to_floats(reference[tuple(selection)])) != 0).any(
            axis=reduced_axes
        )
    return wet


def _select_cell(
    path: Path,
    file: netCDF4.Dataset,
    reference: netCDF4.Variable,
    time_dim: str,
    record: RecordConfig,
) -> tuple[dict[str, int], str]:
    """Return the wet cell nearest to `record.position`: an index by dimension, and a label."""
    if math.prod(reference.shape) > MAX_CELLS * len(file.dimensions[time_dim]):
        raise UserError(f"{path}: has more than the limit of {MAX_CELLS:,} cells. Crop it.")
    dimensions, axes = _find_coordinates(file, reference, time_dim)
    if not axes:
        return {}, ""
    lon, lat = (axis.ravel() for axis in axes)
    wet = (
        _find_wet_cells(reference, time_dim, dimensions).ravel()
        if lon.size > 1
        else np.ones(1, bool)
    )
    if not wet.any():
        raise UserError(f"{path}: {reference.name} has no values anywhere.")
    coverage = f"longitude {np.nanmin(lon):g} to {np.nanmax(lon):g}"
    coverage += f" and latitude {np.nanmin(lat):g} to {np.nanmax(lat):g}"
    point = record.position or (float(np.nanmean(lon)), float(np.nanmean(lat)))
    distances = _compute_distances_km(lon, lat, point)
    cell = int(np.where(wet, distances, np.inf).argmin())
    cell_position = round(float((lon[cell] + 180) % 360 - 180), 3), round(float(lat[cell]), 3)
    if record.position is None and lon.size > 1:
        message = (
            f"{path}: covers {coverage}. Choose a point with `position: [longitude, latitude]`."
        )
        raise MissingSettingError(message, "position", [list(cell_position)])
    max_distance_km = _MAX_STATION_DISTANCE_KM
    if len(dimensions) == 2 and lon.size > 1:  # a grid, whose cells need not be square
        steps = np.sort(_compute_distances_km(lon, lat, (lon[cell], lat[cell])))
        max_distance_km = _MAX_DISTANCE_CELLS * steps[min(3, lon.size - 1)]
    if record.position and distances[cell] > max_distance_km:
        raise UserError(
            f"{path}: has no water within {max_distance_km:.0f} km of the position {list(point)}; "
            f"the nearest is at {list(cell_position)}. It covers {coverage}."
        )
    indices = dict(zip(dimensions, map(int, np.unravel_index(cell, axes[0].shape)), strict=True))
    return indices, f"{cell_position[0]:g} E {cell_position[1]:g} N"


def _read_cell(
    path: Path, variable: netCDF4.Variable, time_dim: str, cell: dict[str, int]
) -> np.ndarray:
    """Return the values at `cell`, with shape (time, layer)."""
    remaining_dims = [name for name in variable.dimensions if name not in cell]
    for name, size in zip(variable.dimensions, variable.shape, strict=True):
        if (
            size > 1
            and name in remaining_dims
            and name != time_dim
            and name.lower() not in _LAYER_DIMENSIONS
        ):
            raise UserError(f"{path}: {variable.name} has several values along '{name}'. Keep one.")
    values = _to_floats(
        variable[tuple(cell.get(name, slice(None)) for name in variable.dimensions)]
    )
    values = np.moveaxis(values, remaining_dims.index(time_dim), 0)
    return values.reshape(len(values), -1)


def _find_flag_variables(
    variable: netCDF4.Variable, time_dependent: list[netCDF4.Variable], record: RecordConfig
) -> list[netCDF4.Variable]:
    """Return the flags among the CF ancillary variables or, without any, those named as flags."""
    names = rename_columns([other.name for other in time_dependent], record)
    flags = find_flag_columns(names)
    ancillary = _get_attribute(variable, "ancillary_variables").replace(",", " ").split()
    linked = [
        index
        for index, other in enumerate(time_dependent)
        if names[index] in ancillary
        and (
            index in flags
            or _get_attribute(other, "flag_meanings")
            or "flag" in _get_attribute(other, "standard_name")
        )
    ]
    variable_index = [other.name for other in time_dependent].index(variable.name)
    named = [
        index for index, described in flags.items() if described and variable_index in described
    ]
    general = [i for i, described in flags.items() if not described and is_general_flag(names[i])]
    indices = linked or named + general
    return [
        time_dependent[i]
        for i in indices
        if set(time_dependent[i].dimensions) <= set(variable.dimensions)
        and np.dtype(time_dependent[i].dtype).kind in "iuf"
    ]


def _decode_flags(flags: netCDF4.Variable, codes: np.ndarray) -> np.ndarray:
    """Return each code's words in `flag_meanings`, or the code itself where it has none."""
    meanings = _get_attribute(flags, "flag_meanings").split()
    values, masks = (
        [int(token) for token in re.findall(r"-?\d+", _get_attribute(flags, name))]
        for name in ("flag_values", "flag_masks")
    )
    patterns = list(zip(meanings, values or masks, masks or [-1] * len(values), strict=False))

    def decode_flag(code: float) -> str:
        if np.isnan(code) or (masks and not values and code == 0):
            return ""
        words = [meaning for meaning, value, mask in patterns if int(code) & mask == value]
        return " ".join(words) or f"{code:g}"

    distinct, indices = np.unique(codes, return_inverse=True)
    return np.array(list(map(decode_flag, distinct)), object)[indices]


def _parse_dataset(path: Path, file: netCDF4.Dataset, record: RecordConfig) -> ParsedFile:
    configured_names = set(map(normalise_name, record.requested_columns.values()))
    time_dependent = [
        v for v in file.variables.values() if _find_time_variable(file, v) not in (None, v)
    ]
    requested = [
        v
        for v in time_dependent
        if normalise_name(v.name) in configured_names or _classify_variable(v) != Quantity.other
    ]
    requested.sort(key=lambda variable: list(Quantity).index(_classify_variable(variable)))
    series = []
    if requested and (time := _find_time_variable(file, requested[0])) is not None:
        time_dim, times = time.dimensions[0], _decode_times(path, time)
        table = Table(path, pd.DataFrame(index=range(times.size)), {}, row_label="time step")
        table = table.add_column("time", f"{time.name} (UTC)", times)
        time_axis = parse_time_axis(table, record)
        cell, cell_label = _select_cell(path, file, requested[0], time_dim, record)
        station = (
            str(getattr(file, "platform_code", getattr(file, "station", ""))).strip() or cell_label
        )
        for variable in (v for v in requested if {time_dim, *cell} <= set(v.dimensions)):
            layers, rejected = _read_cell(path, variable, time_dim, cell), {}
            filled = np.arange(times.size), np.isnan(layers).argmin(axis=1)
            value_table = table.add_column("value", variable.name, layers[filled])
            for flags in _find_flag_variables(variable, time_dependent, record):
                codes = _read_cell(path, flags, time_dim, cell)
                codes = codes[filled] if codes.shape == layers.shape else codes[:, 0]
                if flags.name == f"{variable.name}_QC" and not _get_attribute(
                    flags, "flag_meanings"
                ):
                    rejected["flagged as bad"] = ~np.isin(np.nan_to_num(codes), _GOOD_FLAGS)
                else:
                    column_name = f"{flags.name} of {variable.name}"
                    value_table = value_table.add_column(
                        f"flag {flags.name}", column_name, _decode_flags(flags, codes)
                    )
            unit = normalise_unit(_get_attribute(variable, "units"))
            series.append(
                Series(
                    value_table,
                    "value",
                    time_axis,
                    _classify_variable(variable),
                    unit,
                    station,
                    _get_attribute(variable, "sea_level_datum"),
                    rejected,
                    is_towards=_get_attribute(variable, "standard_name").endswith("_to_direction"),
                    flag_fields=tuple(
                        field for field in value_table.column_names if field.startswith("flag ")
                    ),
                )
            )
    read_names = {s.name for s in series}
    return ParsedFile(
        "netCDF", series, tuple(v.name for v in time_dependent if v.name not in read_names)
    )


def read_netcdf(path: Path, record: RecordConfig, content: bytes | None = None) -> ParsedFile:
    with open_netcdf(path, content) as file:
        return _parse_dataset(path, file, record)
