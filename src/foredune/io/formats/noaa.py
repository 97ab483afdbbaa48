"""NOAA's files: NDBC standard meteorological data, and CO-OPS water levels."""

import re
from pathlib import Path

import numpy as np

from foredune.io.config import RecordConfig
from foredune.io.errors import MissingSettingError
from foredune.io.formats.plain import parse_timed_table
from foredune.io.formats.series import ParsedFile, Series, parse_time_axis
from foredune.io.quantities import Quantity, get_quantity
from foredune.io.tables.cells import Table
from foredune.io.tables.rows import (
    Header,
    get_leading_lines,
    iter_header_candidates,
    normalise_name,
    split_header,
    split_line,
)
from foredune.io.tables.table import parse_table
from foredune.io.tables.time_parts import add_time_from_parts
from foredune.io.tables.units import split_unit

_NDBC_HEADER = re.compile(r"^#?YY(?:YY)?([ \t,;]) *MM[ \t,;]+DD[ \t,;]+hh\b.*\n?", re.MULTILINE)
_NDBC_TIME = {"year": 0, "month": 1, "day": 2, "hour": 3}
_NDBC_UNITS = {"WVHT": "m", "DPD": "s", "APD": "s", "MWD": "deg", "TIDE": "ft"}


def _parse_station_from_name(path: Path, pattern: str) -> str:
    """Return the station in the file name, since the content does not identify it."""
    return match[1].upper() if (match := re.match(pattern, path.name, re.IGNORECASE)) else ""


def _parse_ndbc_block(path: Path, body: str, header: Header, record: RecordConfig) -> list[Series]:
    if re.match(r"#?yr\b", body):  # the units, which never vary
        body, header = body.partition("\n")[2], header._replace(line=header.line + 1)
    value_columns = {name: i for i, name in enumerate(header.column_names) if name in _NDBC_UNITS}
    minute = {"minute": 4} if header.column_names[4:5] == ["mm"] else {}
    # TIDE, the last column, was added in the course of a year.
    table = parse_table(path, body, header, _NDBC_TIME | minute | value_columns, ragged=True)
    for name in value_columns.keys() - {"TIDE"}:
        is_truncated = table.cells[name].to_numpy() == ""
        table.reject_rows(
            name, is_truncated & (header.delimiter == " "), "is missing; the row is truncated"
        )
    table = add_time_from_parts(table, "time (UTC)", allow_two_digit_years=True)
    time_axis = parse_time_axis(table, record)
    station = _parse_station_from_name(path, r"(\d{5}|[a-z]{4}\d)(?:[h1-9abc]\d{4}|\.)")
    return [
        Series(table, name, time_axis, Quantity.level, "ft", station, "MLLW")
        if name == "TIDE"
        else Series(table, name, time_axis, get_quantity(name), _NDBC_UNITS[name], station)
        for name in value_columns
    ]


def read_ndbc(path: Path, text: str, record: RecordConfig) -> ParsedFile | None:
    """Parse each block by its own header, since concatenated years can differ in columns."""
    if not any(map(_NDBC_HEADER.match, get_leading_lines(text))):
        return None
    header_matches, series = list(_NDBC_HEADER.finditer(text)), []
    unread: dict[str, None] = {}
    line, offset = 1, 0
    for match, end in zip(
        header_matches, [*(s.start() for s in header_matches[1:]), len(text)], strict=True
    ):
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        header = Header(line, match[1], split_line(match[0].strip(), match[1]))
        series += _parse_ndbc_block(path, text[match.end() : end], header, record)
        unread |= dict.fromkeys(
            name for name in header.column_names[4:] if name not in (*_NDBC_UNITS, "mm")
        )
    return ParsedFile("NDBC", series, tuple(unread))


def _find_coops_header(text: str) -> Header | None:
    for header in iter_header_candidates(text):
        names = {split_unit(column_name)[0] for column_name in header.column_names}
        is_web_export = "date" in names and {"predicted", "preliminary", "verified"} <= names
        if is_web_export or ({"date_time", "water_level"} <= names and names & {"sigma", "ty"}):
            return header
    return None


def _find_coops_rejections(table: Table) -> dict[str, np.ndarray]:
    """Return masks of flagged rows. The limit flag is ignored, since storms can set it."""
    if not {"f", "r", "quality"} <= table.column_names.keys():
        return {}
    failed = (table.cells[["f", "r"]] == "1").any(axis=1) & table.cells.quality.str.startswith("p")
    return {"preliminary, and flagged as flat or jumping": failed.to_numpy()}


def read_coops(path: Path, text: str, record: RecordConfig) -> ParsedFile | None:
    """Parse the web export, which names its units and zone, or the API's CSV, which does not."""
    if not (header_candidate := _find_coops_header(text)):
        return None
    body, header = split_header(text, header_candidate)
    indices = {split_unit(name)[0]: i for i, name in enumerate(header.column_names)}
    fields = ("water_level", "verified", "preliminary", "predicted", "f", "r", "quality")
    table = parse_timed_table(
        path,
        body,
        header,
        record,
        {field: indices[field] for field in fields if field in indices},
        ["water_level"],
    )
    if "ldt" in table.get_normalised_name("time") and record.time_zone is None:
        message = (
            f"{path}: its times have daylight saving; set time_zone, such as America/New_York."
        )
        raise MissingSettingError(message, "time_zone", ["America/New_York"])
    level_field = "verified" if "verified" in table else "water_level"
    remark = ""
    if "preliminary" in table:
        verified, preliminary = (
            table.parse_numbers(field, allow_blanks=True) for field in (level_field, "preliminary")
        )
        merged = np.where(np.isnan(verified), preliminary, verified)
        if preliminary_count := np.isnan(verified).sum() - np.isnan(merged).sum():
            remark = (
                f"{preliminary_count:,} levels are preliminary, since they have not been verified."
            )
        table = table.add_column(level_field, table.column_names[level_field], merged)
    time_axis = parse_time_axis(table, record)
    station = _parse_station_from_name(path, r"CO-OPS_+(\d{7})")
    quantities = {level_field: Quantity.extremes if "ty" in indices else Quantity.level}
    quantities |= {"predicted": Quantity.tide} if "predicted" in table else {}
    series = [
        Series(
            table,
            field,
            time_axis,
            quantity,
            split_unit(table.column_names[field])[1],
            station,
            "",
            _find_coops_rejections(table),
        )
        for field, quantity in quantities.items()
    ]
    unread = (
        name
        for name in header.column_names
        if normalise_name(name) in ("sigma", "i", "l", "o", "ty")
    )
    return ParsedFile("NOAA CO-OPS", series, tuple(unread), remark=remark)
