"""Read an xboutput.nc, and verify that it is complete, finite and plausible."""

import re
from contextlib import suppress
from math import inf
from pathlib import Path

import numpy as np
import xarray as xr

from foredune.engines.base import build_bed_history
from foredune.engines.verification import (
    open_output,
    require_end,
    require_plausible,
    require_variables,
)
from foredune.engines.xbeach.grid import read_positions
from foredune.engines.xbeach.keywords import Keywords, read_rows
from foredune.engines.xbeach.timing import get_last_output_time
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.plausibility import WaterLevelRange, validate_profiles, validate_velocity
from foredune.errors import UserError

OUTPUT_NAME = "xboutput.nc"
_VELOCITY = re.compile(r"(u|v|ue|ve|uu|vv)(_mean|_min|_max)?")
# Where overwash leaves through an absorbing boundary, XBeach reports over 30 m/s in its last cells.
_BACK_BOUNDARY_CELLS = 3
_MAX_CELL_SIZE_ERROR = 0.005  # relative
_MIN_FILL_VALUE = 1e30  # XBeach writes a larger magnitude in dry cells


def read_water_levels(keywords: Keywords) -> WaterLevelRange:
    """Return the range of the case's boundary water levels between time 0 and `tstop`."""
    if "zs0file" not in keywords or not keywords.get_number(
        "tideloc", 0 if "zs0" in keywords else 2
    ):
        level_m = keywords.get_number("zs0", 0, -inf)
        return WaterLevelRange(level_m, level_m)
    try:
        time, level = np.array([row[:2] for row in read_rows(keywords.get_path("zs0file"))]).T
    except (UserError, ValueError):  # an existing run may come without its tide file
        return WaterLevelRange()
    level = np.interp(time.clip(0, keywords.get_number("tstop")), time, level)
    return WaterLevelRange(level.min(), level.max())


def _select_positions(output: np.ndarray, case_positions: np.ndarray | None) -> np.ndarray:
    """Return coordinates precise enough for cell sizes. `output` is x + iy as XBeach wrote it."""
    if output.dtype == np.complex128:
        return output
    rounding_m = np.spacing(max(np.abs(output.real).max(), np.abs(output.imag).max()))
    if case_positions is not None and case_positions.size == output.size:
        exact = case_positions.reshape(output.shape)
        if np.abs(exact - output).max() <= 2 * rounding_m:
            return exact
    if rounding_m > _MAX_CELL_SIZE_ERROR * np.abs(np.diff(output)).min():
        raise RunError(
            FailureReason.BAD_INPUT,
            f"the coordinates are rounded to {rounding_m:g} m. Put params.txt and the grid files "
            "beside the output, or set outputprecision = double",
        )
    return output.astype(complex)


def _build_area_history(
    times: np.ndarray, bed_levels: np.ndarray, positions: np.ndarray, boundary_row_count: int
) -> xr.Dataset:
    """Exclude the rows at each lateral boundary, which XBeach copies from the interior."""
    alongshore, cross_shore = np.gradient(positions)
    areas = np.abs((alongshore.conjugate() * cross_shore).imag)
    rows = slice(boundary_row_count, -boundary_row_count)
    if len(positions[rows]) < 2:  # a single row spans no area, so its copies share its area
        rows, areas = slice(None), areas / len(areas)
    bed_levels, positions = bed_levels.reshape(-1, *positions.shape)[:, rows], positions[rows]
    return build_bed_history(times, bed_levels, positions.real, positions.imag, areas[rows])


def _read_case_positions(params: Keywords | None) -> np.ndarray | None:
    with suppress(UserError):  # an existing run may come without its grid files
        return read_positions(params) if params else None
    return None


def read_output(path: Path, params: Keywords | None = None) -> xr.Dataset:
    """Read and verify an XBeach output file.

    Args:
        path: The netCDF file.
        params: The case's params.txt, for the expected end, the water levels and the exact grid.

    Returns:
        In 2D, the result of `build_bed_history`. In 1D, `zb` in metres and every other global
        variable, with shape (time, x). If the file has statistics of `hh`, also `max_depth` and
        `sustained_depth` (the largest minimum of an interval) in metres, with shape (x,).

    Raises:
        RunError: If the output is incomplete or implausible.
    """
    with open_output(path) as file:
        require_variables(path, file, "globalx", "globaltime", "zb")
        for name in filter(_VELOCITY.fullmatch, file.variables):
            validate_velocity(name, file[name][..., :-_BACK_BOUNDARY_CELLS])
        area_variables = ("globalx", "globaly", "globaltime", "zb")
        is_1d = file["globalx"].size == file["globalx"].shape[-1]
        is_cyclic = getattr(file.variables.get("_parameters"), "cyclic", 0) == 1
        arrays = {
            name: (variable.dimensions, variable[...])
            for name, variable in file.variables.items()
            if is_1d or name in area_variables
        }
    x, times = arrays["globalx"][1], arrays["globaltime"][1]
    y = arrays["globaly"][1] if "globaly" in arrays else np.zeros_like(x)

    def get_records(name: str) -> np.ndarray:
        values = arrays[name][1].reshape(-1, x.size).astype(np.float32)
        is_global = name != "zb" and arrays[name][0][0] == "globaltime"
        return np.where(np.abs(values) > _MIN_FILL_VALUE, np.nan, values) if is_global else values

    require_end(times, get_last_output_time(params) if params else 0)
    require_plausible(get_records("zb"))
    if not np.ptp(x) + np.ptp(y):
        raise RunError(FailureReason.INCOMPLETE_OUTPUT, "the grid was not written")
    case_positions = _read_case_positions(params) if x.dtype.itemsize < 8 else None
    positions = _select_positions(x + 1j * y, case_positions)
    water_levels = read_water_levels(params) if params else WaterLevelRange()
    validate_profiles(get_records("zb"), positions, water_levels)
    if not is_1d:
        return _build_area_history(times, get_records("zb"), positions, 2 if is_cyclic else 1)
    x, y = positions.real.ravel(), positions.imag.ravel()
    if np.ptp(y) > 1e-6 or x[-1] < x[0]:  # a line in world coordinates
        x = np.hypot(x - x[0], y - y[0])
    variables: dict[str, tuple] = {
        name: (("time", "x"), get_records(name), {"units": "m"} if name == "zb" else {})
        for name, (dimensions, values) in arrays.items()
        if dimensions[:1] == ("globaltime",) and values.size == times.size * x.size
    }
    if "hh_max" in arrays:
        variables["max_depth"] = ("x", get_records("hh_max").max(axis=0), {"units": "m"})
        variables["sustained_depth"] = ("x", get_records("hh_min").max(axis=0), {"units": "m"})
    coordinates = {
        "x": ("x", x, {"units": "m"}),
        "time": ("time", times, {"units": "s"}),
    }
    return xr.Dataset(variables, coordinates)


def read_verified_output(case_directory: Path, name: str = OUTPUT_NAME) -> xr.Dataset:
    """Call `read_output` on the file `name`, with the params.txt of `case_directory`."""
    return read_output(case_directory / name, Keywords.read(case_directory / "params.txt"))
