"""Beach surveys: tables of profile_id, x and z, BMAP free-format files, and JARKUS."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import ColumnConfig, ProfileFileConfig
from foredune.io.errors import MissingSettingError
from foredune.io.missing_values import find_profile_gaps
from foredune.io.profiles.columns import (
    CONTEXT_FIELDS,
    LINE_NAMES,
    MAX_DISTANCE,
    NUMERIC_FIELDS,
    PROFILE_NAMES,
    X_FIELD,
    Z_FIELD,
    convert_elevations,
    read_survey_labels,
    split_surveys,
)
from foredune.io.profiles.jarkus import read_jrk, read_transect_file
from foredune.io.profiles.positions import (
    COORDINATE_NAMES,
    read_line_positions,
    validate_coordinates,
)
from foredune.io.tables.candidates import is_constant_within
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.rows import get_leading_lines, get_natural_sort_key
from foredune.io.tables.survey_times import SURVEY_TIME_FIELD, parse_survey_times
from foredune.io.tables.table import has_header, read_table, read_table_text, wrap_frame
from foredune.io.tables.units import METRES_PER_UNIT, find_length_unit, get_metres_per_unit

MAX_LENGTH_M = 100_000
_Z_RANGE = (-500.0, 500.0)
_REPEAT_TOLERANCE_M = 0.05


_ID_NAMES = [*PROFILE_NAMES, "reg_id", "id", *LINE_NAMES]
_DATE_NAMES = ["date", "survey_date", "surveydate", "survey", "year"]
_OPTIONAL_FIELDS = {
    "line": FieldSpec(LINE_NAMES, "name"),
    "date": FieldSpec(_DATE_NAMES, "time", generic=["survey", "year"]),
    "a grain size, which is a setting": FieldSpec(related=match_tokens("d50|d90|grain_size")),
    **COORDINATE_NAMES,
    **CONTEXT_FIELDS,
}
_FEET = re.compile(r"(?<![A-Za-z])(?:ft|FT|[Ff]eet|FEET)(?![A-Za-z])")
_WHERE_REMEDY = "Choose one with `where`."
_REPEAT_REMEDY = "Give each its own id, or a date, in a column that `date` names."


def get_required_fields(survey: ProfileFileConfig) -> dict[str, FieldSpec]:
    return {
        "id": FieldSpec(_ID_NAMES, "name", generic=["id", *LINE_NAMES]).configure(survey.id),
        "x": X_FIELD.configure(survey.x),
        "z": Z_FIELD.configure(survey.z),
    } | ({"date": FieldSpec(kind="time").configure(survey.date)} if survey.date else {})


def read_survey_table(survey: ProfileFileConfig, text: str | None = None) -> Table:
    """`text` is the content of the file, if it has already been read."""
    required = get_required_fields(survey)
    optional = {field: spec for field, spec in _OPTIONAL_FIELDS.items() if field not in required}
    return read_table(
        Path(survey.file),
        required,
        optional,
        settings=survey,
        include_unmatched=True,
        numeric=(*NUMERIC_FIELDS, *COORDINATE_NAMES),
        text=text,
    )


class Profile(NamedTuple):
    """One survey, sorted by the file's own x. Repeat surveys share a `line`."""

    name: str
    line: str
    x: np.ndarray
    z: np.ndarray
    x_increases: str | None = None
    position: tuple[float, float] | None = None  # longitude and latitude


def _read_scales(table: Table, units: str | None, default_units: str | None) -> list[float]:
    """Return metres per unit of x and z. `default_units` requires metric column names."""
    file_units = {field: find_length_unit(table, field) for field in "xz"}
    is_metric = file_units["x"] in (None, "m", "km") and file_units["z"] != "ft"
    fallback = default_units if is_metric else None
    return [
        get_metres_per_unit(table, field, units or (None if file_units[field] else fallback))
        for field in "xz"
    ]


def _label_surveys(table: Table, x: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's profile name, with the date if there are repeat surveys, and its line."""
    names = lines = np.asarray(table.parse_names("id"))
    if "line" in table:
        lines = np.asarray(table.parse_names("line"))
        table = table.add_column("column line", table.column_names["line"], lines)
    if "date" in table:
        table.get_text("date")  # rejects empty cells
        if not is_constant_within(dates := read_survey_labels(table, "date"), names):
            names = names + " " + dates
    return split_surveys(table, x, z, names, _REPEAT_REMEDY), lines


def _parse_points(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return x and z in the file's units, with NaN where z is blank."""
    x = table.parse_numbers("x", max_magnitude=MAX_DISTANCE)
    return x, table.parse_numbers("z", allow_blanks=True)


def _iter_table_profiles(
    table: Table, units: str | None, default_units: str | None
) -> Iterator[Profile]:
    x, z = _parse_points(table)
    x_scale, z_scale = _read_scales(table, units, default_units)
    x, z = x * x_scale, convert_elevations(table, x * x_scale, z, z_scale)
    table.reject_rows("z", (z < _Z_RANGE[0]) | (z > _Z_RANGE[1]), "is not a coastal elevation")
    names, lines = _label_surveys(table, x, z)
    lon = lat = np.full(x.size, np.nan)
    if "lon" in table and "lat" in table:
        lon, lat = (table.parse_numbers(field, allow_blanks=True) for field in COORDINATE_NAMES)
        validate_coordinates(table, lon, lat)
    # Where every point has a position, the profile gets that of the point nearest the datum.
    datum_distance = np.nan_to_num(np.abs(z + 0 * lon * lat), nan=np.inf)
    codes, distinct = pd.factorize(names)
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    for name, rows in zip(distinct, groups, strict=True):
        valid_rows, shoreline_row = rows[~np.isnan(z[rows])], rows[datum_distance[rows].argmin()]
        position = (
            (float(lon[shoreline_row]), float(lat[shoreline_row]))
            if datum_distance[shoreline_row] < np.inf
            else None
        )
        yield Profile(str(name), lines[rows[0]], x[valid_rows], z[valid_rows], position=position)


def _iter_jarkus_profiles(path: Path, survey: ProfileFileConfig) -> Iterator[Profile]:
    if survey.units == "ft" or survey.x_increases == "landward":
        raise UserError(f"{path}: JARKUS is in metres, with x seaward. Leave both settings out.")
    read = read_jrk if path.suffix.lower() == ".jrk" else read_transect_file
    name_counts: Counter[str] = Counter()
    for transect_id, year, x, z, position in read(path, survey.years):
        yield Profile(
            _make_unique_name(f"{transect_id}_{year}", name_counts),
            str(transect_id),
            x,
            z,
            "seaward",
            position,
        )


def _make_unique_name(name: str, name_counts: Counter[str]) -> str:
    name_counts[name] += 1
    return name if name_counts[name] == 1 else f"{name} ({name_counts[name]})"


def _iter_bmap_profiles(path: Path, text: str, units: str | None) -> Iterator[Profile]:
    """Parse blocks of a title, a point count, and x z rows. The count is unreliable."""
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    title_indices = [i for i in range(len(lines) - 1) if lines[i + 1][1].isdigit()]
    if not title_indices:
        raise UserError(
            f"{path}: neither a text table with columns profile_id, x and z, nor a BMAP "
            "file with a title, a point count and then x and z for each profile."
        )
    if units is None:
        message = f"{path}: a BMAP file does not name its units; state m or ft."
        raise MissingSettingError(message, "units", ["m", "ft"])
    name_counts: Counter[str] = Counter()
    for start, end in zip(title_indices, [*title_indices[1:], len(lines)], strict=True):
        points = []
        for line_number, line in lines[start + 2 : end]:
            try:
                x, z = map(float, line.replace(",", " ").split())
            except ValueError:
                x = z = np.nan
            if not abs(x + z) < np.inf:
                raise UserError(f"{path}, line {line_number}: '{line[:60]}' is not an x and a z.")
            points.append((x, z))
        values, scale = np.array(points).reshape(-1, 2), METRES_PER_UNIT[units]
        title = " ".join(lines[start][1].split())
        gaps = find_profile_gaps(f"{path}, {title}", scale * values[:, 0], values[:, 1], scale)
        values = values[~gaps] * scale
        yield Profile(
            _make_unique_name(title, name_counts), title.split()[0], values[:, 0], values[:, 1]
        )


def _sort_points(path: Path, profile: Profile) -> Profile:
    if profile.x.size and np.ptp(profile.x) > MAX_LENGTH_M:
        raise UserError(f"{path}: profile {profile.name} is over {MAX_LENGTH_M / 1e3:.0f} km long.")
    if (profile.x[1:] > profile.x[:-1]).all():
        return profile
    x, inverse = np.unique(profile.x, return_inverse=True)
    z = np.bincount(inverse, profile.z) / np.bincount(inverse) if x.size else profile.z
    if np.count_nonzero(np.abs(profile.z - z[inverse]) > _REPEAT_TOLERANCE_M) > max(
        4, 0.1 * x.size
    ):
        raise UserError(
            f"{path}: profile {profile.name} has different z at the same x, many times. If these "
            "are repeat surveys, add a date column or give each its own id."
        )
    return profile._replace(x=x, z=z)


def _select_profiles(
    path: Path, candidates: Iterable[Profile], survey: ProfileFileConfig
) -> list[Profile]:
    positions = read_line_positions(survey.positions) if survey.positions else {}
    profiles = []
    for name, line, x, z, x_increases, position in candidates:
        if survey.line_pattern:
            match = re.match(survey.line_pattern, name)
            if not (match and match[1]):
                raise UserError(f"{path}: line_pattern does not match profile {name}.")
            line = match[1]
        if survey.lines is None or survey.lines.fullmatch(line):
            metadata = x_increases or survey.x_increases, positions.get(line, position)
            profiles.append(
                _sort_points(path, Profile(name, line, x, z + survey.datum_offset_m, *metadata))
            )
    if not profiles:
        raise UserError(f"{path}: has no profile{' that matches `lines`' * bool(survey.lines)}.")
    if positions and positions.keys().isdisjoint(profile.line for profile in profiles):
        raise UserError(f"{survey.files[1]}: names none of the lines, such as {profiles[0].line}.")
    return sorted(profiles, key=lambda profile: get_natural_sort_key(profile.name))


def read_survey(survey: ProfileFileConfig, table_units: str | None = None) -> list[Profile]:
    """`table_units` applies to a table that states no units and does not mention feet."""
    path = Path(survey.file)
    if path.suffix.lower() in (".nc", ".jrk"):
        return _select_profiles(path, _iter_jarkus_profiles(path, survey), survey)
    if survey.years:
        raise UserError(f"{path}: `years` is for JARKUS files only.")
    required = get_required_fields(survey)
    text = read_table_text(path, required, survey)
    if survey.x or survey.z or has_header(text, required, survey):
        table = read_survey_table(survey, text)
        preamble = "\n".join(get_leading_lines(text)[: table.cells.index[0] - 1])
        default_units = None if _FEET.search(preamble) else table_units
        candidates = _iter_table_profiles(table, survey.units, default_units)
    else:
        candidates = _iter_bmap_profiles(path, text, survey.units)
    return _select_profiles(path, candidates, survey)


def read_survey_frame(frame: pd.DataFrame) -> list[Profile]:
    """As `read_survey`, for a table in metres that is already in memory."""
    survey = ProfileFileConfig(file="")
    table = wrap_frame(
        frame, "profiles", get_required_fields(survey), _OPTIONAL_FIELDS, include_unmatched=True
    )
    return _select_profiles(table.path, _iter_table_profiles(table, None, "m"), survey)


def read_profile_history(
    path: Path,
    settings: ColumnConfig,
    *,
    units: str | None,
    where: Mapping[str, str],
    time_column: str | None,
    fixed_time: float | datetime | None,
) -> Iterator[tuple[float | datetime, np.ndarray, np.ndarray]]:
    """Yield the time, x and z of each survey of one transect, in order of time.

    x and z are in metres, in the order of the rows and without gaps. `where` selects rows by their
    value in each named column. A time is a date in UTC or the days since the start, from the table
    or, for a table of one survey, from `fixed_time`.
    """
    required = {"x": X_FIELD, "z": Z_FIELD} | {f"where {n}": FieldSpec([n]) for n in where}
    if fixed_time is None:
        required["time"] = SURVEY_TIME_FIELD.configure(time_column)
    id_names = [*PROFILE_NAMES, *LINE_NAMES]
    optional = {"id": FieldSpec(id_names, "name", generic=id_names), **CONTEXT_FIELDS}
    table = read_table(path, required, optional, settings=settings, include_unmatched=True)
    x, z = _parse_points(table)
    selected = np.isfinite(z)
    for name, value in where.items():
        selected &= table.get_text(f"where {name}").str.lower().to_numpy() == value.strip().lower()
    if selected.any():
        table, (x_scale, z_scale) = table.select_rows(selected), _read_scales(table, units, None)
        x = x[selected] * x_scale
        z = convert_elevations(table, x, z[selected], z_scale)
    if not selected.any() or np.isnan(z).all():
        raise UserError(f"{path}: has no levels where {where or 'z should be'}.")
    times = np.array(parse_survey_times(table) if fixed_time is None else [fixed_time] * x.size)
    for time in sorted(set(times[~np.isnan(z)].tolist())):
        rows = ~np.isnan(z) & (times == time)
        survey, names = table.select_rows(rows), np.full(rows.sum(), f"at {time}", object)
        has_several_ids = (
            "id" in table and survey.cells["id"].str.strip().str.casefold().nunique() > 1
        )
        names = split_surveys(survey, x[rows], z[rows], names, _WHERE_REMEDY)
        if has_several_ids or len(set(names)) > 1 or np.unique(x[rows]).size < 0.9 * rows.sum():
            raise UserError(f"{path}: holds several profiles for one time. {_WHERE_REMEDY}")
        yield time, x[rows], z[rows]
