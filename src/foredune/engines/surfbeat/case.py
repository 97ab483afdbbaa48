"""Read an XBeach 1D case directory into the solver's arguments."""

from dataclasses import dataclass
from math import inf
from pathlib import Path

import numpy as np

from foredune.engines.surfbeat.directions import describe_sector_loss, validate_lateral_boundaries
from foredune.engines.surfbeat.output import OutputPlan, read_output_plan
from foredune.engines.surfbeat.physics_keywords import (
    describe_obsolete,
    get_time_scale,
    read_physics,
    read_synthesis,
    validate_all_read,
    validate_processes,
)
from foredune.engines.text import parse_number
from foredune.engines.xbeach.grid import read_grid_values, read_positions
from foredune.engines.xbeach.keywords import Keywords, read_columns, read_rows
from foredune.errors import UserError
from foredune.io.files import read_text
from foredune.solvers.stream_function import Array
from foredune.solvers.surfbeat.boundary import SeaState, SynthesisConfig
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import MAX_POINTS

MAX_DURATION_S = 1e8
_MIN_BOUNDARY_DEPTH_M = 0.1
_WAVE_TYPES = {"jonstable": "table", "jons_table": "table", "parametric": "file", "jons": "file"}
_WAVE_TYPE_CODES = {"wbctype": {"5": "table", "1": "file"}, "instat": {"41": "table", "4": "file"}}


@dataclass(frozen=True)
class Case:
    """A case in the solver's terms: metres, levels positive up, and seconds of flow.

    `x` (landward), `bed` and `hard_bed` have shape (point,). The rows of `tide` are the time, the
    offshore water level and optionally the landward one.
    """

    x: Array
    bed: Array
    hard_bed: Array | None
    tide: Array
    sea_states: list[SeaState]
    synthesis: SynthesisConfig
    random_phases: bool
    physics: Physics
    output: OutputPlan
    warnings: list[str]


def _read_profile_positions(keywords: Keywords) -> np.ndarray:
    """Return the grid points in world coordinates, as x + iy."""
    keywords.get_number("nx", None, 4, MAX_POINTS - 1)
    positions = read_positions(keywords)[0]
    landward_direction = (positions[-1] - positions[0]).conjugate()
    backward = np.flatnonzero((np.diff(positions) * landward_direction).real <= 0)
    if backward.size:
        raise keywords.create_error(
            "xfile", f"point {backward[0] + 2} is not beyond the one before."
        )
    return positions


def _read_tide(keywords: Keywords, duration_s: float, warnings: list[str]) -> Array:
    tideloc = keywords.get_choice(
        "tideloc", {"0": 0, "1": 1, "2": 2}, "0" if "zs0" in keywords else "2"
    )
    level = keywords.get_number("zs0", 0, -inf)
    if tideloc == 0 or not ("zs0file" in keywords or "tideloc" in keywords):
        return np.array([[0.0], [level]])
    path = keywords.get_path("zs0file")
    column_count = max([tideloc + 1, *map(len, read_rows(path)[:1])])
    if column_count > tideloc + 1:
        warnings.append(
            f"{path.name}: tideloc = {tideloc} uses {tideloc + 1} of its {column_count} columns."
        )
    tide = read_columns(path, column_count)[: tideloc + 1]
    if (np.diff(tide[0]) <= 0).any():
        raise UserError(f"{path}, row {np.argmax(np.diff(tide[0]) <= 0) + 2}: time must increase.")
    if tide[0, -1] < duration_s:
        raise UserError(f"{path}: ends at {tide[0, -1]:g} s, before tstop = {duration_s:g} s.")
    return tide


def _read_spectrum(path: Path) -> list[float]:
    keywords = Keywords.read(path)
    period = 1 / keywords.get_number("fp", 0.08, 0.01, 2)
    if "fp" in keywords and abs(keywords.get_number("Tp", period) / period - 1) > 0.01:
        raise keywords.create_error("Tp", "contradicts fp.")
    row = [
        keywords.get_number("Hm0"),
        keywords.get_number("Tp", period),
        keywords.get_number("mainang", keywords.get_number("dir0", 270, -360, 360), -360, 360),
        keywords.get_number("gammajsp", 3.3),
        keywords.get_number("s", 10),
    ]
    keywords.get_choice("nmodal", {"1": 1}, "1")
    keywords.get_choice("tma", {"0": 0}, "0")
    keywords.accessed |= {"fnyq", "dfj"}  # the resolution of XBeach's own spectrum
    validate_all_read(keywords)
    return row


def _read_wave_rows(keywords: Keywords, duration_s: float) -> list[list[float]]:
    """Return Hm0, Tp, direction, peak enhancement, spreading and duration of each sea state."""
    name = "instat" if "instat" in keywords and "wbctype" not in keywords else "wbctype"
    boundary_type = keywords.get_choice(name, _WAVE_TYPES | _WAVE_TYPE_CODES[name], None)
    path, record_s = (
        keywords.get_path("bcfile"),
        keywords.get_number("rt", min(3600, duration_s), 10),
    )
    if boundary_type == "table":
        return read_columns(path, 7)[:6].T.tolist()
    lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
    if not lines or lines[0] != ["FILELIST"]:
        return [[*_read_spectrum(path), record_s]] * int(np.ceil(duration_s / record_s))
    for line in lines[1:]:
        if len(line) != 3 or parse_number(line[0]) is None:
            raise UserError(f"{path}: '{' '.join(line)}' is not a duration, time step and file.")
    return [
        [*_read_spectrum(path.parent / name), parse_number(span_s) or 0]
        for span_s, _, name in lines[1:]
    ]


def _read_sea_states(
    keywords: Keywords, duration_s: float, landward_direction: float, warnings: list[str]
) -> list[SeaState]:
    rows = _read_wave_rows(keywords, duration_s)
    path, scale = keywords.get_path("bcfile"), get_time_scale(keywords)
    sea_states, remaining_s, offshore_count = [], duration_s, 0
    for row_number, row in enumerate(rows, 1):
        hm0, period, direction, peakedness, spreading, span_s = row
        if not (0 <= hm0 <= 30 and 0.5 <= period <= 40 and peakedness >= 1 and min(row[4:]) > 0):
            raise UserError(
                f"{path}, sea state {row_number}: needs Hm0 of 0 to 30 m, Tp of 0.5 to 40 s, "
                "gamma of 1 or more, and a positive spreading and duration."
            )
        angle = float(np.angle(np.exp(1j * (np.radians(270 - direction) - landward_direction))))
        if abs(angle) >= np.pi / 2:
            hm0, angle, offshore_count = 0, 0, offshore_count + 1
        sea_states.append(
            SeaState(hm0, period, angle, peakedness, spreading, min(span_s, remaining_s) / scale)
        )
        remaining_s -= span_s
        if remaining_s < 1e-6:
            break
    else:
        raise UserError(
            f"{path}: lasts {duration_s - remaining_s:g} s, less than tstop = {duration_s:g} s."
        )
    if offshore_count == len(sea_states):
        raise UserError(
            f"{path}: all waves travel offshore. Directions are nautical, and this grid's shore "
            f"normal is {(270 - np.degrees(landward_direction)) % 360:.0f} degrees."
        )
    if offshore_count:
        warnings.append(f"{offshore_count} sea states travel offshore and were run as calm.")
    return sea_states


def read_case(case_directory: Path) -> Case:
    """Read `case_directory`. Raises `UserError` for any input that the solver would not use."""
    keywords = Keywords.read(case_directory / "params.txt")
    validate_processes(keywords)
    physics = read_physics(keywords)
    positions = _read_profile_positions(keywords)
    x = np.r_[0, np.cumsum(np.abs(np.diff(positions)))]
    is_positive_down = keywords.get_choice("posdwn", {"1": True, "0": False, "-1": False}, "1")
    bed = read_grid_values(keywords, "depfile", x.size) * (-1 if is_positive_down else 1)
    bed[-1] = bed[-2]  # the last point is a ghost of its neighbour, as in XBeach
    hard_bed = None
    if keywords.get_switch("struct", False):
        hard_bed = bed - read_grid_values(keywords, "ne_layer", x.size).clip(0)

    duration_s = keywords.get_number("tstop", None, 1, MAX_DURATION_S)
    warnings = [*keywords.describe_repeats(), *describe_obsolete(keywords)]
    tide = _read_tide(keywords, duration_s, warnings)
    min_water_level = np.interp(tide[0].clip(0, duration_s), tide[0], tide[1]).min()
    if min_water_level - bed[:2].max() < _MIN_BOUNDARY_DEPTH_M:
        raise keywords.create_error(
            "depfile",
            f"the first point, at {bed[0]:g} m, falls dry. The grid must start offshore, and "
            "posdwn must be -1 for bed levels or 1 for depths.",
        )
    landward_direction = float(np.angle(positions[-1] - positions[0]))
    sea_states = _read_sea_states(keywords, duration_s, landward_direction, warnings)
    validate_lateral_boundaries(keywords, sea_states)
    warnings += describe_sector_loss(keywords, sea_states, landward_direction)
    tide[0] /= get_time_scale(keywords)
    case = Case(
        x=x,
        bed=bed,
        hard_bed=hard_bed,
        tide=tide,
        sea_states=sea_states,
        synthesis=read_synthesis(keywords),
        random_phases=keywords.get_switch("random", True),
        physics=physics,
        output=read_output_plan(keywords, positions, duration_s, warnings),
        warnings=warnings,
    )
    validate_all_read(keywords)
    return case
