"""The Dutch JARKUS surveys, as `transect.nc` and as `.jrk` text. x increases seaward in both."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foredune.errors import UserError
from foredune.io.files import read_text

_HEADER_FIELDS = 7
_PADDING_X = 99999
_JOINED_PADDING = 10**11  # the padding of x and height can fill both columns and merge
_LAST_DRY_CODE = 2  # 1 and 2 were measured on land, 3 is interpolated, 4 and 5 were sounded


class Transect(NamedTuple):
    transect_id: int  # area code times a million, plus the alongshore coordinate
    year: int
    x: np.ndarray
    z: np.ndarray
    position: tuple[float, float] | None = None


def _select_years(
    path: Path, available_years: Sequence[int], years: Sequence[int]
) -> Sequence[int]:
    if not available_years:
        raise UserError(f"{path}: holds no survey.")
    if missing := sorted(set(years) - set(available_years)):
        raise UserError(
            f"{path}: has no survey of {missing[0]}. Its years run from {min(available_years)} to "
            f"{max(available_years)}."
        )
    return years or [max(available_years)]


def read_transect_file(path: Path, years: Sequence[int]) -> Iterator[Transect]:
    """Read one year at a time, since the whole archive is several gigabytes."""
    import netCDF4

    from foredune.io.netcdf_file import open_netcdf

    with open_netcdf(path) as file:
        if missing := {"altitude", "cross_shore", "time", "id"} - file.variables.keys():
            raise UserError(f"{path}: not a JARKUS file; it lacks {', '.join(sorted(missing))}.")
        available_years = [
            time.year for time in np.asarray(netCDF4.num2date(file["time"][:], file["time"].units))
        ]
        x, transect_ids = (np.asarray(file[name][:]) for name in ("cross_shore", "id"))
        reference_positions = np.full((transect_ids.size, 2), np.nan)
        if {"rsp_lon", "rsp_lat"} <= file.variables.keys():
            reference_positions = np.ma.column_stack(
                [file["rsp_lon"][:], file["rsp_lat"][:]]
            ).filled(np.nan)
        for year in _select_years(path, available_years, years):
            altitude = np.ma.filled(
                file["altitude"][available_years.index(year)].astype(float), np.nan
            )
            for transect_id, z, (lon, lat) in zip(
                transect_ids.tolist(), altitude, reference_positions, strict=True
            ):
                if (known := ~np.isnan(z)).any():
                    position = None if np.isnan(lon + lat) else (float(lon), float(lat))
                    yield Transect(transect_id, year, x[known].astype(float), z[known], position)


def _decode_jrk_points(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return x and z in metres. Heights are centimetres, followed by a method digit."""
    x, coded = pairs[pairs[:, 0] != _PADDING_X].T
    dry = np.abs(coded) % 10 <= _LAST_DRY_CODE
    # The two surveys overlap on different days, and would otherwise make a saw-tooth.
    retained = dry | (x > x[dry].max(initial=-np.inf))
    return x[retained], np.trunc(coded[retained] / 10) / 100


def read_jrk(path: Path, years: Sequence[int]) -> list[Transect]:
    rows = ((n, line.split()) for n, line in enumerate(read_text(path).split("\n"), 1))
    lines = (row for row in rows if row[1])
    transects = []
    for line_number, header in lines:
        try:
            if len(header) != _HEADER_FIELDS:
                raise ValueError
            area, year, alongshore, *_, point_count = map(int, header)
            values: list[float] = []
            while len(values) < 2 * point_count:
                line_number, fields = next(lines)
                row = [value for value in map(float, fields) if value < _JOINED_PADDING]
                if len(row) % 2:
                    raise ValueError
                values += row
        except (ValueError, StopIteration):
            raise UserError(
                f"{path}, line {line_number}: not a JARKUS header of seven numbers followed by "
                "as many pairs of distance and height as it states."
            ) from None
        points = _decode_jrk_points(np.reshape(values[: 2 * point_count], (-1, 2)))
        transects.append(Transect(area * 1_000_000 + alongshore, year, *points))
    selected_years = _select_years(path, [transect.year for transect in transects], years)
    return [transect for transect in transects if transect.year in selected_years]
