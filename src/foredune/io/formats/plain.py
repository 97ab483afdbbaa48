"""Tables with a time and a column for each quantity, with or without a header."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from foredune.errors import UserError, suggest_name
from foredune.io.config import RecordConfig
from foredune.io.errors import MissingSettingError
from foredune.io.formats.series import ParsedFile, Series, group_rows, parse_time_axis
from foredune.io.quantities import RANGES, STANDARD_NAMES, TIME_NAMES, Quantity, get_quantity
from foredune.io.tables.cells import Table
from foredune.io.tables.column_selection import UNIT_COLUMN_NAMES, read_unit_column
from foredune.io.tables.columns import find_versions, match_column_name, rename_columns
from foredune.io.tables.dates import parse_column_zone
from foredune.io.tables.flags import find_flag_columns, get_applicable_flags
from foredune.io.tables.rows import (
    Header,
    detect_delimiter,
    get_leading_lines,
    is_fully_split,
    iter_header_candidates,
    normalise_name,
    split_header,
    split_line,
)
from foredune.io.tables.table import find_column_indices, parse_table
from foredune.io.tables.time_parts import TIME_PARTS, add_time_from_parts
from foredune.io.tables.units import split_unit

_TIME_PREFIXES = (
    r"(?:valid_time|time|tijd|datetime|date_time|timestamp)(?:_|$)",
    r"(?:dates?|datum)(?:_|$)|t$",
)
_STATION_NAMES = ["station", "station_id", "station_name", "location", "buoy"]
_DATUM_NAMES = ["vertical_datum", "datum"]
_ZONE_COLUMN = re.compile(r"time_?zone|tz|(?:utc|gmt)_offset(?:_\w+)?")
_OFFSET_COLUMN = re.compile(r"(?:datum|level|vertical|z)_(?:offset|shift|correction)")
_YEAR, _MONTH, _DAY = r"(?:1[89]|2[01])\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:3[01]|[12]\d|0?[1-9])"
DATED_ROW = re.compile(
    rf'\s*"?(?:{_YEAR}[01]\d[0-3]\d|{_YEAR}([-/.,;\s])\s*{_MONTH}\1\s*{_DAY}(?![.\d])'
    rf"|{_DAY}([-/.]){_DAY}\2{_YEAR})"
)
# These are codes of formats that fix the unit.
_IN_METRES = {"vhm0", "wvht", "slev"}
_NON_LENGTH_QUANTITIES = (Quantity.tp, Quantity.mean_period, Quantity.direction)


def _find_time_columns(
    column_names: list[str], configured_name: str | None
) -> dict[str, list[str]]:
    keys = list(map(normalise_name, column_names))
    times, dates = ([k for k in keys if re.match(prefix, k)] for prefix in _TIME_PREFIXES)
    if configured_name:
        return (
            {"time": [configured_name], "date": dates}
            if normalise_name(configured_name) in keys
            else {}
        )
    if not times and all(set(TIME_PARTS[field]) & set(keys) for field in ("year", "month", "day")):
        return TIME_PARTS
    standard_names = [name for name in TIME_NAMES if name in (times or dates)]
    return {"time": [*standard_names, *times, *dates], "date": dates} if times or dates else {}


def _is_requested(column_name: str, record: RecordConfig) -> bool:
    is_configured = match_column_name(column_name, record.requested_columns.values())
    return is_configured or get_quantity(column_name) != Quantity.other


def find_header(text: str, record: RecordConfig) -> Header | None:
    """Return the line that names a time and the most quantities, or None."""
    headers = [
        header
        for header in iter_header_candidates(text)
        if _find_time_columns(rename_columns(header.column_names, record), record.time)
        and is_fully_split(header)
    ]

    def score_header(header: Header) -> tuple[int, bool, int]:
        requested_count = sum(
            _is_requested(column_name, record)
            for column_name in rename_columns(header.column_names, record)
        )
        return requested_count, header.delimiter != " ", len(header.column_names)

    return max(headers, key=score_header, default=None)


def _build_configured_header(path: Path, text: str, record: RecordConfig) -> Header:
    """Return `record.columns` as a header above the first row that starts with a date."""
    rows = ((n, line) for n, line in enumerate(get_leading_lines(text)) if DATED_ROW.match(line))
    line_number, line = next(rows, (0, ""))
    if not line:
        raise UserError(
            f"{path}: found no column '{record.time or 'time'}' in a header, nor rows that start "
            "with a date. A table is text or xlsx."
        )
    delimiter = detect_delimiter(line)
    if not record.columns:
        cells = split_line(line.strip().rstrip(delimiter), delimiter)
        time_columns = (
            ["date", "time"] if re.match(r"\d\d?:\d\d", "".join(cells[1:2])) else ["time"]
        )
        time_columns = list(TIME_PARTS)[:4] if len(cells[0]) == 4 else time_columns
        value_count = len(cells) - len(time_columns)
        value_names = (
            ["level"]
            if value_count == 1
            else ["hs", "tp", "direction", *[""] * value_count][:value_count]
        )
        raise MissingSettingError(
            f"{path}: has no header with a column '{record.time or 'time'}'. Name its "
            f"{len(cells)} columns with `columns`, such as "
            f"[{', '.join(time_columns + value_names)}].",
            "columns",
            [time_columns + value_names],
        )
    return Header(line_number, delimiter, list(record.columns))


def _validate_time_candidates(path: Path, column_names: list[str], selected: str) -> None:
    """Raise for several time columns, such as `time_issued`, if none has a standard name."""
    candidates = [
        name for name in column_names if re.match(_TIME_PREFIXES[0], normalise_name(name))
    ]
    if (
        len(candidates) > 1
        and normalise_name(selected) not in TIME_NAMES
        and parse_column_zone(selected) is None
    ):
        message = f"{path}: has several times. Set `time` to one of {', '.join(candidates)}."
        raise MissingSettingError(message, "time", candidates)


def parse_timed_table(
    path: Path,
    body: str,
    header: Header,
    record: RecordConfig,
    value_columns: dict[str, int],
    numeric: Collection[str],
    auxiliary: dict[str, int] | None = None,
) -> Table:
    """Parse the `value_columns`, and the field "time" from one or several columns."""
    location = f"{path}, line {header.line}"
    column_names = rename_columns(header.column_names, record)
    time_columns = find_column_indices(
        location, column_names, _find_time_columns(column_names, record.time)
    )
    if not time_columns:
        expected_name = record.time or "time"
        raise UserError(
            f"{path}: has no column '{expected_name}'."
            f"{suggest_name(expected_name, header.column_names)}"
        )
    if "time" in time_columns and not record.time:
        _validate_time_candidates(path, column_names, column_names[time_columns["time"]])
    table = parse_table(
        path, body, header, value_columns | time_columns, numeric, auxiliary=auxiliary
    )
    indices = value_columns | time_columns | (auxiliary or {})
    table = replace(
        table, column_names={field: column_names[index] for field, index in indices.items()}
    )
    if "year" in table:
        return add_time_from_parts(
            table, ", ".join(table.column_names[field] for field in time_columns)
        )
    return table.add_time_of_day()


def _validate_offset_columns(path: Path, column_names: list[str], record: RecordConfig) -> None:
    """Raise for a column that would shift the record's times or levels."""
    for name in column_names:
        is_zone = _ZONE_COLUMN.fullmatch(normalise_name(name)) and record.zone is None
        if is_zone or _OFFSET_COLUMN.match(normalise_name(name)):
            remedy = (
                "Give the zone with `utc_offset_h` or `time_zone`"
                if is_zone
                else "Add it to the values, or give it as `datum_offset_m`"
            )
            raise UserError(
                f"{path}: column '{name}' is not read, but may shift the record. {remedy}, and "
                "list the column in `ignore_columns`."
            )


def read_plain(path: Path, text: str, record: RecordConfig) -> ParsedFile:
    header = None if record.columns else find_header(text, record)
    body, header = split_header(text, header or _build_configured_header(path, text, record))
    column_names = rename_columns(header.column_names, record)
    requested = {
        f"column {i}": i for i, name in enumerate(column_names) if _is_requested(name, record)
    }
    time_columns = {
        name for names in _find_time_columns(column_names, record.time).values() for name in names
    }
    unread = [
        name
        for name in column_names
        if name and normalise_name(name) not in time_columns and not _is_requested(name, record)
    ]
    if not requested:
        return ParsedFile("table", [], tuple(unread), is_from_agency=False)
    _validate_offset_columns(path, column_names, record)
    station = find_column_indices(str(path), column_names, {"station": _STATION_NAMES})
    flags = {
        i: described
        for i, described in find_flag_columns(column_names).items()
        if i not in requested.values()
    }
    auxiliary = find_column_indices(
        str(path), column_names, {"unit": UNIT_COLUMN_NAMES, "datum": _DATUM_NAMES}
    )
    auxiliary |= {f"flag {index}": index for index in flags}
    for quantity in {get_quantity(name) for name in column_names} & RANGES.keys():
        requested |= {
            f"column {i}": i for i in find_versions(STANDARD_NAMES[quantity], column_names)
        }
    table = parse_timed_table(path, body, header, record, requested | station, requested, auxiliary)
    is_era5 = table.get_normalised_name("time") == "valid_time"  # implies metres and UTC
    quantities = {field: get_quantity(table.column_names[field]) for field in requested}
    if is_era5 or {"pp1d", "mwp"} & set(column_names):  # ERA5's tp is precipitation
        quantities |= {
            field: Quantity.other for field in requested if table.column_names[field] == "tp"
        }
    series = []
    is_date = "datum" in table and re.match(r"\s*\d", table.cells["datum"].iloc[0])  # Dutch: date
    for labels, group in group_rows(table, ["station"] if is_date else ["station", "datum"]):
        time_axis = parse_time_axis(group, record, 0 if is_era5 else None)
        column_unit = read_unit_column(group, "unit") if "unit" in group else None
        for field, quantity in quantities.items():
            name, unit = split_unit(table.column_names[field])
            unit = unit or ("m" if name in _IN_METRES or (is_era5 and name == "swh") else None)
            unit = unit or (None if quantity in _NON_LENGTH_QUANTITIES else column_unit)
            flag_fields = tuple(
                f"flag {index}" for index in get_applicable_flags(flags, requested[field])
            )
            metadata = quantity, unit, labels["station"], labels.get("datum", "")
            series.append(Series(group, field, time_axis, *metadata, flag_fields=flag_fields))
    unread = [name for name in unread if name not in table.column_names.values()]
    return ParsedFile("table", series, tuple(unread), is_from_agency=False)
