"""Shoreline positions, and any other table."""

import json
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from foredune.cli.inspection.result import (
    ColumnRow,
    InspectionResult,
    RawSettings,
    describe_column,
    get_range,
    read_with_inferred_settings,
    validate_no_settings,
)
from foredune.cli.inspection.study_tables import STUDY_TABLE_READERS
from foredune.errors import UserError
from foredune.io.shorelines.config import PositionTableConfig
from foredune.io.shorelines.reader import read_positions
from foredune.io.tables.cells import Table
from foredune.io.tables.dates import format_zone, parse_column_zone
from foredune.io.tables.rows import Header, iter_header_candidates, normalise_name, split_header
from foredune.io.tables.table import parse_table
from foredune.io.tables.units import is_missing_code, split_unit

_MAX_COLUMNS, _MAX_UNNAMED_COLUMNS = 200, 12
_VALUE = r"[-+]?\d[-+\d.,:/ ]*(?:[A-Za-z]{1,3}[-\d.: ]*)?\)?"
# Column names without units, with | between alternatives; the kind of table; its config line.
_KNOWN_TABLES = [
    ("storm hs|hm0 tp surge duration_h", "storms", "# for foredune predict, as --storms"),
    ("time member|ensemble_member hs", "forecast", "# for foredune predict, as --forecast"),
    ("line lon|longitude lat|latitude", "line positions", "positions: {file: FILE} # of a survey"),
    ("area change_m3|change_m3_per", "volumes", "volumes: FILE # under calibrate.observations"),
    ("date days|model_days", "model calendar", "calendar: FILE # under calibrate"),
    ("storm impacted", "road impacts", "impacts: {file: FILE} # under road"),
    ("time|date|year temperature_c|sst_c", "water temperature", "temperature: {observed: FILE}"),
]


def _strip_trailing_cells(header: Header) -> Header:
    width = max(index for index, column_name in enumerate(header.column_names) if column_name) + 1
    return header._replace(column_names=header.column_names[:width])


def find_generic_header(text: str) -> Header | None:
    """Return the first line with the most common delimiter and cell count, or None."""
    headers = [
        _strip_trailing_cells(h)
        for h in iter_header_candidates(text)
        if sum(map(bool, h.column_names)) > 1
    ]
    delimited = [header for header in headers if header.delimiter != " "]
    headers = (
        delimited
        if 2 * len({h.line for h in delimited}) >= len({h.line for h in headers})
        else headers
    )
    counts = Counter((header.delimiter, len(header.column_names)) for header in headers)
    if not counts:
        return None
    delimiter, width = max(counts, key=lambda shape: (counts[shape], shape[0] != ","))
    matches = [h for h in headers if h.delimiter == delimiter and len(h.column_names) >= width]
    return next((h for h in matches if 2 * sum(map(bool, h.column_names)) > width), matches[0])


def is_data_row(header: Header) -> bool:
    """Whether the line holds values: mostly numbers and dates, one of which comes first."""
    is_value = [bool(re.fullmatch(_VALUE, cell)) for cell in header.column_names if cell]
    return is_numeric(header) or (is_value[0] and 2 * sum(is_value) > len(is_value))


def is_numeric(header: Header) -> bool:
    return all(
        re.fullmatch(r"(?i)[-+\d.,e]*|nan", column_name) for column_name in header.column_names
    )


def classify_table(header: Header) -> tuple[str, str] | None:
    names = {split_unit(column_name)[0].removesuffix("_utc") for column_name in header.column_names}
    matches = (
        entry for entry in _KNOWN_TABLES if all(names & set(n.split("|")) for n in entry[0].split())
    )
    return next(((kind, line) for _, kind, line in matches), None)


def is_shoreline_table(column_names: list[str]) -> bool:
    """Whether there is a date, and a distance column (long) or numbered transects (wide)."""
    names = [split_unit(column_name)[0] for column_name in column_names]
    if not any(re.match("date|time|year", name) for name in names):
        return False
    numbered = Counter(re.sub(r"\d+", "0", name) for name in names if re.search(r"\d$", name))
    is_wide = "dates" in names or 2 * max(numbered.values(), default=0) > len(names)
    is_long = {"position", "chainage", "distance"} & set(names) and not {"z", "elevation"} & set(
        names
    )
    return bool(is_wide or is_long)


def inspect_shorelines(path: Path, raw_settings: RawSettings) -> InspectionResult:
    rows, settings, needs = read_with_inferred_settings(
        read_positions, PositionTableConfig, path, raw_settings
    )
    result = InspectionResult("shoreline positions", "table")
    result.columns = [
        describe_column("position", "distance along a transect", "m", rows.position_m)
    ]
    transects, dates = rows.transect.cat.categories.size, np.unique(rows.time)
    result.extent = {"transects": transects, "dates": dates.size, "time": get_range(dates)}
    if missing_count := transects * dates.size - len(rows.drop_duplicates(["transect", "time"])):
        result.gaps = [{"count": missing_count, "of": "transects on a date, without a position"}]
    result.add_config("table: # under shoreline", settings, needs)
    return result


def _describe_table_column(table: Table, field: str, result: InspectionResult) -> ColumnRow:
    name, filled = table.column_names[field], table.cells[field].str.strip() != ""
    unit, empty_count = split_unit(name)[1], int((~filled).sum())
    try:
        values = table.parse_numbers(field, allow_blanks=True)
        description = describe_column(name, "numbers", unit, values)
        empty_count = int(np.isnan(values).sum())
        if code_count := int(is_missing_code(values, -900, 900).sum()):
            result.notes.append(f"{name} has {code_count} runs of nines, which may stand for gaps.")
    except UserError as error:
        distinct = table.cells[field][filled].nunique()
        description = {
            "name": name,
            "meaning": f"text, {distinct} distinct",
            "values": len(filled) - empty_count,
        }
        if table.cells[field].iloc[:100].str.fullmatch(r"\s*[-+]?[\d.,]+\s*").mean() > 0.5:
            result.notes.append(str(error))
    if re.search("date|time|^t$", normalise_name(name)) and empty_count < len(filled):
        with suppress(UserError):
            times, zoned = table.select_rows(filled.to_numpy()).parse_clock_times(field)
            description = describe_column(name, "times", None, times)
            zone = 0 if zoned.all() else parse_column_zone(name)
            result.time_zone = "not stated" if zone is None else format_zone(zone)
    result.gaps += [{"column": name, "count": empty_count}] * (empty_count > 0)
    return description


def inspect_table(
    path: Path, text: str, header: Header, raw_settings: RawSettings
) -> InspectionResult:
    kind, line = classify_table(header) or ("table", "")
    if kind in STUDY_TABLE_READERS:
        STUDY_TABLE_READERS[kind](path, raw_settings)
    else:
        validate_no_settings(path, f"a table of {kind}" if line else "a plain table", raw_settings)
    max_columns = _MAX_UNNAMED_COLUMNS if is_numeric(header) else _MAX_COLUMNS
    if is_data_row(header):
        names = [f"column {index + 1}" for index in range(len(header.column_names))]
        kind = f"{'numbers' if is_numeric(header) else 'table'} without a header"
        header = Header(header.line - 1, header.delimiter, names)
    body, header = split_header(text, header)
    named_indices = [i for i, name in enumerate(header.column_names) if name][:max_columns]
    table = parse_table(path, body, header, {str(i): i for i in named_indices}, ragged=True)
    result = InspectionResult(
        kind, "table", extent={"rows": len(table.cells), "columns": len(header.column_names)}
    )
    result.columns = [_describe_table_column(table, field, result) for field in table.column_names]
    if len(header.column_names) > max_columns:
        result.notes.append(f"Only the first {max_columns} columns are described.")
    if header.line > 1:
        result.dropped = [{"count": header.line - 1, "reason": "lines of title or units"}]
    result.config = line and line.replace("FILE", json.dumps(str(path))) + "\n"
    return result
