"""Inspection of netCDF files, whose kind is detected from their variables."""

from collections.abc import Callable
from pathlib import Path

import netCDF4
import numpy as np

from foredune.cli.inspection.records import inspect_record
from foredune.cli.inspection.result import (
    InspectionResult,
    RawSettings,
    describe_column,
    get_range,
    validate_no_settings,
)
from foredune.cli.inspection.surveys import inspect_grid, inspect_survey
from foredune.engines.delft3d import result as delft3d
from foredune.errors import UserError
from foredune.io.netcdf_file import open_netcdf
from foredune.io.spatial.grid_formats import LEVEL_NAMES


def _inspect_model_output(path: Path, engine: str, read: Callable) -> InspectionResult:
    from foredune.ensemble.failures import RunError

    result = InspectionResult("model output", engine)
    try:
        output = read(path)
    except RunError as error:
        result.notes.append(f"A study would count this run as failed: {error}.")
        return result
    levels = output.zb.to_numpy()
    result.columns = [
        describe_column("bed", "bed level", "m", levels),
        describe_column("change", "last bed minus first", "m", levels[-1] - levels[0]),
    ]
    result.extent = {
        "beds": len(levels),
        "points": levels[0].size,
        "model_time_s": get_range(output.time.to_numpy()),
        **{axis: get_range(output[axis].to_numpy()) for axis in "xy" if axis in output.variables},
    }
    result.notes = [
        "Only the case's input files can tell whether the run reached its end.",
        "The calibration study reads such runs through `existing`.",
    ]
    return result


def _list_variables(path: Path, file: netCDF4.Dataset) -> InspectionResult:
    from foredune.io.sea_temperature import TEMPERATURE_NAMES

    result = InspectionResult("netCDF file that no study reads", "netCDF")
    result.extent = {name: len(dimension) for name, dimension in file.dimensions.items()}
    for name, variable in file.variables.items():
        meaning, unit = (
            str(getattr(variable, attribute, "")) for attribute in ("long_name", "units")
        )
        dimensions = ", ".join(variable.dimensions)
        result.columns.append({"name": name, "meaning": meaning, "unit": unit, "along": dimensions})
        if variable.dimensions == (name,) and np.dtype(variable.dtype).kind in "iuf":
            result.columns[-1]["range"] = get_range(np.ma.filled(variable[:].astype(float), np.nan))
    if {name.lower() for name in file.variables} & set(TEMPERATURE_NAMES):
        result.kind = "water temperature"
        result.add_config("temperature: # under shoreline", {"observed": str(path)}, {})
    return result


def inspect_netcdf(path: Path, raw_settings: RawSettings) -> InspectionResult:
    with open_netcdf(path) as file:
        names, is_map = set(file.variables), delft3d.is_map_file(file)
        listing = _list_variables(path, file)
    if is_map or {"globalx", "globaltime"} <= names:
        from foredune.engines.xbeach.result import read_output

        validate_no_settings(path, "model output", raw_settings)
        if is_map:
            return _inspect_model_output(path, "Delft3D", delft3d.read_map)
        return _inspect_model_output(path, "XBeach's layout", read_output)
    if {"altitude", "cross_shore"} <= names:
        return inspect_survey(path, "JARKUS", raw_settings)
    has_levels = {name.lower().removesuffix("_m") for name in names} & set(LEVEL_NAMES)
    if "variable" not in raw_settings and (result := inspect_record([str(path)], raw_settings)):
        return result
    if "variable" in raw_settings or (has_levels and not listing.config):
        try:
            return inspect_grid(path, "netCDF", raw_settings)
        except UserError as error:
            if raw_settings:
                raise
            listing.notes.append(f"As a grid of levels, it would be rejected: {error}")
    validate_no_settings(path, f"a {listing.kind}", raw_settings)
    return listing
