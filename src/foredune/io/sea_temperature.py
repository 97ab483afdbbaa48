"""Seasonal water temperature at points on a coast, from netCDF fields or from a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import Delaunay, KDTree

from foredune.errors import UserError
from foredune.io.netcdf_file import open_xarray
from foredune.io.profiles.positions import EARTH_RADIUS_KM
from foredune.io.shorelines.config import DatedFileConfig
from foredune.io.shorelines.reader import get_dated_columns, read_survey_times
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.table import read_table
from foredune.io.tables.units import is_missing_code

TEMPERATURE_NAMES = [
    "tos",
    "sst",
    "temperature_c",
    "temperature",
    "analysed_sst",
    "thetao",
    "ts",
    "sst_c",
]
_LONGITUDE_NAMES = ["lon", "longitude", "nav_lon"]
_LATITUDE_NAMES = ["lat", "latitude", "nav_lat"]
_SEVERAL_SERIES = FieldSpec(
    related=match_tokens("station|site|buoy|depth|scenario|model|member"), allow_constant=True
)
_NETCDF_SUFFIXES = {".nc", ".nc4", ".cdf"}
_MAX_DISTANCE_KM = 400.0
_KELVIN_OFFSET, _MIN_TEMPERATURE_C, _MAX_TEMPERATURE_C = 273.15, -5.0, 45.0


def _to_celsius(values: np.ndarray) -> np.ndarray:
    """Convert values above 150, which can only be in kelvin."""
    return np.where(values > 150, values - _KELVIN_OFFSET, values)


def _to_cartesian_km(degrees: np.ndarray) -> np.ndarray:
    longitude, latitude = np.radians(degrees.T)
    unit_vectors = [
        np.cos(latitude) * np.cos(longitude),
        np.cos(latitude) * np.sin(longitude),
        np.sin(latitude),
    ]
    return EARTH_RADIUS_KM * np.column_stack(unit_vectors)


def _average_by_month(values: np.ndarray, years: np.ndarray, months: np.ndarray) -> pd.DataFrame:
    index = pd.MultiIndex.from_arrays([years, months], names=["year", "month"])
    return pd.DataFrame(values, index).groupby(["year", "month"]).mean()


def _read_table(path: Path, variable: str | None) -> pd.DataFrame:
    temperature = FieldSpec(TEMPERATURE_NAMES[2:] + TEMPERATURE_NAMES[:2], is_measured=True)
    columns = get_dated_columns(DatedFileConfig())[0] | {
        "temperature": temperature.configure(variable)
    }
    table = read_table(path, columns, {"several series": _SEVERAL_SERIES})
    raw = table.parse_numbers("temperature", allow_blanks=True)
    values = _to_celsius(np.where(is_missing_code(raw, 0, 0), np.nan, raw))
    outside = (values < _MIN_TEMPERATURE_C) | (values > _MAX_TEMPERATURE_C)
    table.reject_rows(
        "temperature", outside, "is no water temperature in degrees Celsius or kelvin"
    )
    times = pd.DatetimeIndex(read_survey_times(table))
    if times.year.is_unique:  # annual values are seasonal means already
        values, years = values.repeat(12), times.year.repeat(12)
        return _average_by_month(values, years, np.tile(np.arange(1, 13), times.size))
    return _average_by_month(values, times.year, times.month)


def _find_variable(
    path: Path, dataset: xr.Dataset, names: Sequence[str], hint: str
) -> xr.DataArray:
    variable_names = {str(name).lower(): name for name in dataset.variables}
    if match := next((name for name in map(str.lower, names) if name in variable_names), None):
        return dataset[variable_names[match]]
    raise UserError(
        f"{path}: has no variable '{names[0]}', only {', '.join(variable_names)}.{hint}"
    )


def _interpolate_to_points(
    path: Path, monthly: pd.DataFrame, cells: np.ndarray, points: np.ndarray
) -> pd.DataFrame:
    """Interpolate linearly between wet cells, and use the nearest one outside their hull."""
    wet = (monthly.count() > 0) & (monthly.count() >= monthly.count().max() / 2)
    cells, values = cells[wet], monthly.loc[:, wet].to_numpy().T
    distance, nearest = KDTree(cells).query(points)
    if distance.max() > _MAX_DISTANCE_KM:
        raise UserError(f"{path}: has no water within {_MAX_DISTANCE_KM:.0f} km of some transects.")
    point_values = values[nearest]
    plane = np.linalg.svd(points.mean(0)[None])[2][1:].T
    if len(cells) > 3:
        triangles = Delaunay(cells @ plane, qhull_options="QJ")
        linear = LinearNDInterpolator(triangles, values)(points @ plane)
        point_values = np.where(np.isnan(linear), point_values, linear)
    return pd.DataFrame(point_values.T, monthly.index)


def _read_netcdf(
    path: Path, dataset: xr.Dataset, variable: str | None, months: Sequence[int], points: np.ndarray
) -> pd.DataFrame:
    field = _find_variable(
        path, dataset, [variable] if variable else TEMPERATURE_NAMES, " Set `variable`."
    )
    time = _find_variable(path, dataset, ["time", "valid_time", "time_counter"], "")
    if time.dtype != object or time.ndim != 1:
        raise UserError(f"{path}: its time needs units such as 'days since 1850-01-01'.")
    season = {time.dims[0]: time.dt.month.isin(months).to_numpy()}
    field, time, cells = field.isel(season), time.isel(season), None
    if not time.size:
        raise UserError(f"{path}: has no values in the months {', '.join(map(str, months))}.")
    spatial_dims: tuple = ()
    if field.size > time.size:
        if np.isnan(points).any():
            raise UserError(f"{path}: is a map, so the study needs `transects` for its position.")
        longitude, latitude = xr.broadcast(
            *(_find_variable(path, dataset, n, "") for n in (_LONGITUDE_NAMES, _LATITUDE_NAMES))
        )
        spatial_dims = longitude.dims
        cells = _to_cartesian_km(
            np.nan_to_num(np.column_stack([longitude.values.flat, latitude.values.flat]))
        )
        distance = KDTree(_to_cartesian_km(points)).query(
            cells, distance_upper_bound=_MAX_DISTANCE_KM
        )[0]
        near = np.isfinite(distance).reshape(longitude.shape)
        window = [np.unique(indices) for indices in near.nonzero()]
        field = field.isel(dict(zip(spatial_dims, window, strict=True)))
        cells = cells.reshape(*longitude.shape, 3)[np.ix_(*window)].reshape(-1, 3)
    if extra := [
        d for d in field.dims if d not in (*time.dims, *spatial_dims) and field.sizes[d] > 1
    ]:
        raise UserError(f"{path}: {field.name} has several values along '{extra[0]}'. Keep one.")
    values = _to_celsius(
        field.transpose(*time.dims, *spatial_dims, ...).to_numpy().reshape(time.size, -1)
    )
    if (outside := (values < _MIN_TEMPERATURE_C) | (values > _MAX_TEMPERATURE_C)).any():
        raise UserError(
            f"{path}: {field.name} has a value of {values[outside][0]:g} °C near the coast, which "
            "is no water temperature. Land must be marked as missing."
        )
    monthly = _average_by_month(values, time.dt.year.to_numpy(), time.dt.month.to_numpy())
    return (
        monthly
        if cells is None
        else _interpolate_to_points(path, monthly, cells, _to_cartesian_km(points))
    )


def _read_file(
    path: Path, variable: str | None, months: Sequence[int], points: np.ndarray
) -> pd.DataFrame:
    if path.suffix.lower() not in _NETCDF_SUFFIXES:
        return _read_table(path, variable)
    with open_xarray(path, decode_times=xr.coders.CFDatetimeCoder(use_cftime=True)) as dataset:
        return _read_netcdf(path, dataset, variable, months, points)


def read_seasonal_temperatures(
    files: Sequence[str], variable: str | None, months: Sequence[int], points: np.ndarray
) -> pd.DataFrame:
    """Return means over `months` in degrees Celsius, with shape (year, point).

    `points` holds longitudes and latitudes. `files` are joined into one record. Years that lack any
    of the months are omitted.
    """
    monthly_by_file = [_read_file(Path(name), variable, months, points) for name in files]
    broadcast = [
        pd.DataFrame(np.broadcast_to(p, (len(p), len(points))), p.index) for p in monthly_by_file
    ]
    monthly = pd.concat(broadcast).groupby(["year", "month"]).mean()
    by_year = monthly[monthly.index.isin(months, "month")].groupby("year")
    seasons = by_year.mean()[by_year.count() == len(set(months))].dropna()
    if seasons.empty:
        raise UserError(f"{files[0]}: no year has all of the months {', '.join(map(str, months))}.")
    return seasons
