"""The output that a case requests, and its xboutput.nc in XBeach's layout."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import netcdf_file

from foredune.engines.surfbeat.physics_keywords import get_time_scale
from foredune.engines.text import parse_number
from foredune.engines.xbeach.keywords import Keywords, read_rows
from foredune.engines.xbeach.timing import get_morphological_scale
from foredune.io.files import write_atomically
from foredune.solvers.stream_function import Array
from foredune.solvers.surfbeat import NUMERICAL_VERSION
from foredune.solvers.surfbeat.model import OutputRequest, Result

MAX_OUTPUT_VALUES = 400_000_000


class OutputVariable(NamedTuple):
    field: str
    units: str
    long_name: str
    scales_with_density: bool = False
    per_sediment_class: bool = False


VARIABLES = {
    "zb": OutputVariable("bed", "m", "bed level"),
    "zs": OutputVariable("surface", "m", "water level, or bed level where dry"),
    "hh": OutputVariable("water", "m", "water depth"),
    "sedero": OutputVariable("bed", "m", "bed level change"),
    "H": OutputVariable("height", "m", "root-mean-square wave height"),
    "E": OutputVariable("energy", "J/m2", "wave energy", True),
    "R": OutputVariable("roller", "J/m2", "roller energy", True),
    "D": OutputVariable("wave_dissipation", "W/m2", "dissipation by breaking", True),
    "DR": OutputVariable("roller_dissipation", "W/m2", "roller dissipation", True),
    "Qb": OutputVariable("breaking", "1", "fraction of breaking waves"),
    "c": OutputVariable("phase_speed", "m/s", "phase speed"),
    "urms": OutputVariable("orbital", "m/s", "orbital velocity"),
    "u": OutputVariable("cell_velocity", "m/s", "Lagrangian velocity, landward"),
    "ue": OutputVariable("cell_eulerian", "m/s", "Eulerian velocity, landward"),
    "v": OutputVariable("longshore", "m/s", "Lagrangian velocity, alongshore"),
    "ve": OutputVariable("longshore_eulerian", "m/s", "Eulerian velocity, alongshore"),
    "uu": OutputVariable("velocity", "m/s", "Lagrangian velocity at the face, landward"),
    "qx": OutputVariable("discharge", "m2/s", "discharge at the face, landward"),
    "ua": OutputVariable("wave_velocity", "m/s", "transport velocity from wave shape"),
    "ccg": OutputVariable("concentration", "m3/m3", "suspended concentration", False, True),
    "Susg": OutputVariable("suspended_flux", "m2/s", "suspended transport, landward", False, True),
    "Subg": OutputVariable("bed_flux", "m2/s", "bed-load transport, landward", False, True),
}
_DEFAULT_GLOBALS = ["zb", "zs", "H", "u", "ue", "ccg"]


class OutputSelection(NamedTuple):
    names: list[str]
    times: Array  # morphological time, as in XBeach's output
    points: list[int] | None = None


@dataclass(frozen=True)
class OutputPlan:
    positions: np.ndarray
    time_scale: float  # morphological seconds per second of flow
    snapshots: OutputSelection
    points: OutputSelection
    statistics: OutputSelection

    def build_request(self, selection: OutputSelection, end_s: float) -> OutputRequest:
        fields = list(dict.fromkeys(VARIABLES[name].field for name in selection.names))
        return OutputRequest(
            fields, np.minimum(selection.times / self.time_scale, end_s), selection.points
        )


def _read_variable_names(keywords: Keywords, keyword: str, warnings: list[str]) -> list[str]:
    if keywords.get_number(keyword, 0, -1) == -1:
        return list(VARIABLES)
    spellings = {name.lower(): name for name in VARIABLES}
    requested = [line.split()[0] for line in keywords.get_list(keyword)]
    if unsupported := [name for name in requested if name.lower() not in spellings]:
        warnings.append(f"{keyword}: surfbeat does not write {', '.join(unsupported)}.")
    return list(
        dict.fromkeys(spellings[name.lower()] for name in requested if name.lower() in spellings)
    )


def _read_output_times(
    keywords: Keywords,
    file_keyword: str,
    interval_keyword: str,
    default: float,
    duration: float,
    values_per_time: int,
) -> Array:
    start = keywords.get_number("tstart", 0, 0, duration)
    step, scale = (
        keywords.get_number(interval_keyword, default, 1e-3),
        get_morphological_scale(keywords),
    )
    if interval_keyword == "tintm":
        step = min(step, default)
    if file_keyword in keywords:
        times = np.unique([row[0] for row in read_rows(keywords.get_path(file_keyword))[1:]])
        return times[(times >= 0) & (times <= duration * scale)]
    time_count = int((duration - start) / step + 1e-9) + 1
    if time_count * values_per_time > MAX_OUTPUT_VALUES:
        raise keywords.create_error(
            interval_keyword, f"requests over {MAX_OUTPUT_VALUES:,} values of output."
        )
    return (start + step * np.arange(time_count if values_per_time else 0)) * scale


def _find_nearest_points(keywords: Keywords, positions: np.ndarray) -> list[int]:
    points = []
    for line in keywords.get_list("npoints"):
        x, y = (parse_number(word) for word in [*line.split(), ""][:2])
        if x is None or y is None:
            raise keywords.create_error("npoints", f"'{line}' does not start with x and y.")
        points.append(int(np.abs(positions - complex(x, y)).argmin()))
    return points


def read_output_plan(
    keywords: Keywords, positions: np.ndarray, duration: float, warnings: list[str]
) -> OutputPlan:
    """Read the requested variables, times and points.

    Args:
        keywords: The case's params.txt.
        positions: The grid points as x + iy in metres. Shape (point,).
        duration: `tstop`, in the seconds of the input files.
        warnings: Receives a message for each request that the solver does not support.
    """
    requested_format = (
        keywords.get_text("outputformat", "netcdf"),
        keywords.get_text("ncfilename", "xboutput.nc"),
    )
    if (requested_format[0].lower(), requested_format[1]) != ("netcdf", "xboutput.nc"):
        warnings.append("surfbeat writes netCDF, to xboutput.nc.")
    if keywords.get_list("nrugauge"):
        warnings.append("nrugauge: surfbeat does not write run-up gauges.")
    map_names = (
        _read_variable_names(keywords, "nglobalvar", warnings)
        if "nglobalvar" in keywords
        else _DEFAULT_GLOBALS
    )
    mean_names, points = (
        _read_variable_names(keywords, "nmeanvar", warnings),
        _find_nearest_points(keywords, positions),
    )
    point_names = _read_variable_names(keywords, "npointvar", warnings) * bool(points)
    span, size = max(duration - keywords.get_number("tstart", 0), 1e-3), positions.size
    interval = keywords.get_number("tint", min(900, span), 1e-3)
    map_times = _read_output_times(
        keywords, "tsglobal", "tintg", interval, duration, len(map_names) * size
    )
    point_times = _read_output_times(
        keywords, "tspoints", "tintp", 1, duration, len(point_names) * len(points)
    )
    edges = _read_output_times(
        keywords, "tsmean", "tintm", span, duration, len(mean_names) * size * 8
    )
    if mean_names and edges.size < 2:
        raise keywords.create_error("tintm", "no whole interval fits between tstart and tstop.")
    return OutputPlan(
        positions,
        get_time_scale(keywords) * get_morphological_scale(keywords),
        OutputSelection(map_names, map_times),
        OutputSelection(point_names, point_times, points or None),
        OutputSelection(mean_names, edges),
    )


def write_output(path: Path, plan: OutputPlan, result: Result, bed: Array, density: float) -> None:
    """Write `result` to `path`. `bed` is the initial bed (m), `density` the water's (kg/m3)."""
    with write_atomically(path) as partial, netcdf_file(partial, "w", version=2) as file:
        file.Conventions = "CF-1.4"
        file.source = f"Foredune surfbeat solver, numerical version {NUMERICAL_VERSION}"

        def write(name: str, dimensions: tuple[str, ...], values: Array, units: str) -> None:
            for dimension, length in zip(dimensions, values.shape, strict=True):
                if dimension not in file.dimensions:
                    file.createDimension(dimension, length)
            variable = file.createVariable(name, values.dtype, dimensions)
            variable[:], variable.units = values, units

        def write_field(label: str, name: str, time: str, values: Array, power: int = 1) -> None:
            variable = VARIABLES[name]
            if name == "sedero" and power == 1:
                values = values - (bed[plan.points.points] if time == "pointtime" else bed)
            values = (values * (density**power if variable.scales_with_density else 1)).astype(
                np.float32
            )
            space_dimensions = ("points",) if time == "pointtime" else ("ny", "nx")
            dimensions = (
                time,
                *["sediment_classes"] * variable.per_sediment_class,
                *space_dimensions,
            )
            values = np.expand_dims(values, tuple(range(1, len(dimensions) - 1)))
            write(
                label, dimensions, values, variable.units if power == 1 else f"({variable.units})2"
            )
            file.variables[label].long_name = variable.long_name

        write("globalx", ("ny", "nx"), plan.positions.real[None], "m")
        write("globaly", ("ny", "nx"), plan.positions.imag[None], "m")
        if plan.snapshots.names:
            write("globaltime", ("globaltime",), plan.snapshots.times, "s")
        for name in plan.snapshots.names:
            write_field(name, name, "globaltime", result.snapshots[VARIABLES[name].field])
        if plan.statistics.names:
            write("meantime", ("meantime",), plan.statistics.times[1:], "s")
        for name in plan.statistics.names:
            statistics = dict(result.statistics[VARIABLES[name].field])
            if name in ("H", "urms"):  # XBeach averages these by their energy
                statistics["mean"] = np.sqrt(statistics["mean"] ** 2 + statistics["var"])
            for statistic, values in statistics.items():
                write_field(
                    f"{name}_{statistic}", name, "meantime", values, 2 if statistic == "var" else 1
                )
        if plan.points.names:
            write("pointtime", ("pointtime",), plan.points.times, "s")
            write("pointx", ("points",), plan.positions.real[plan.points.points], "m")
            write("pointy", ("points",), plan.positions.imag[plan.points.points], "m")
        for name in plan.points.names:
            write_field(f"point_{name}", name, "pointtime", result.points[VARIABLES[name].field])
