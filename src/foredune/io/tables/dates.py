"""Parsing of dates and times in many formats, and their conversion to UTC."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

Zone = float | str  # hours ahead of UTC, or the name of a zone with daylight saving
RejectRows = Callable[[np.ndarray, str], None]

# With every digit replaced by zero, a column has few distinct templates to match patterns against.
_DIGITS_TO_ZERO = str.maketrans("123456789", "0" * 9)
_NUMBER = r"^(?:0{1,7}(?:[.,]0*)?|0[.,]0+[eE]\+?0+)$"
_COMPACT = r"^0{8}(?:00){1,3}(?:\.0)?$"
_DAY_AND_MONTH = r"^00?[-/.]00?[-/.]00"
_ZONED = r"0Z$|\b(?:UTC|GMT)\b|(?::00|T0+)(?:\.0+)? ?[-+]00?:?(?:00)?\b"
_UNAMBIGUOUS_ORDER = r"(?i)^0000[-/.]00?[-/.]0|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_COLUMN_ZONE = r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z]) *(?:([-+]) *(\d\d?)(?::?([0-5]\d))?)?"


def parse_column_zone(column_name: str) -> float | None:
    """Return the UTC offset in hours from a name such as `time_utc` or `Time (GMT+1)`."""
    if not (match := re.search(_COLUMN_ZONE, column_name.replace("\N{MINUS SIGN}", "-"))):
        return None
    return (int(match[2] or 0) + int(match[3] or 0) / 60) * (-1 if match[1] == "-" else 1)


def format_zone(zone: Zone) -> str:
    return zone if isinstance(zone, str) else f"UTC{zone:+g}".removesuffix("+0")


def _to_year_first(text: np.ndarray, reject_rows: RejectRows, day_first: bool) -> np.ndarray:
    date_time_pairs = [cell.partition(" ") for cell in text]
    codes, days = pd.factorize(np.array([pair[0] for pair in date_time_pairs], object))
    components = pd.Series(days).str.extract(r"^(\d+)[-/.](\d+)[-/.](\d+),?(.*)")
    first, second = components[0].astype(int), components[1].astype(int)
    if max(first.max(), second.max()) > 12:
        day_first = first.max() > 12
    elif not day_first:
        cause = "could be day/month or month/day; write 2024-01-31"
        reject_rows((first != second).to_numpy()[codes], cause)
    day, month = (components[index].str.zfill(2) for index in ((0, 1) if day_first else (1, 0)))
    dates = (components[2] + "-" + month + "-" + day + components[3]).to_numpy(object)[codes]
    return dates + np.array([pair[1] + pair[2] for pair in date_time_pairs], object)


def parse_times(
    text: np.ndarray, reject_rows: RejectRows, day_first: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the times, and a mask of those with an explicit zone, which are converted to UTC.

    `day_first` gives the order of day and month if no date has a number above 12.
    """
    templates = "\0".join(text).translate(_DIGITS_TO_ZERO).split("\0")
    codes, distinct_templates = pd.factorize(np.array(templates, object))

    def match_template(pattern: str) -> np.ndarray:
        return np.array(
            [bool(re.search(pattern, template.strip())) for template in distinct_templates]
        )[codes]

    if any(template != " ".join(template.split()) for template in distinct_templates):
        text = np.array([" ".join(cell.split()) for cell in text], object)
    reject_rows(match_template("^$"), "is empty")
    reject_rows(match_template(_NUMBER), "is a number, not a date")
    reject_rows(
        match_template(r"(?:UTC|GMT) ?[-+]"), "has an unclear zone; write it like 12:00+01:00"
    )
    reject_rows(
        ~match_template(r"(?<![-+:0])0000|[-/]0000(?![^ T,])"),
        "needs a date with a year of four digits",
    )
    if (compact := match_template(_COMPACT)).any():
        reject_rows(~compact & ~match_template("^0{8}$"), "is not written like the other dates")
        text = np.array([f"{c[:8]}T{c[8:].removesuffix('.0') or '00'}" for c in text], object)
    if (numeric := match_template(_DAY_AND_MONTH)).any():
        reject_rows(numeric != numeric[0], "is not written like the first date")
        text = _to_year_first(text, reject_rows, day_first)
    times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").tz_localize(None)
    times = times.to_numpy("datetime64[us]", copy=True)
    if (unparsed := np.isnat(times) & (numeric | match_template(_UNAMBIGUOUS_ORDER))).any():
        parsed = pd.to_datetime(text[unparsed], format="mixed", utc=True, errors="coerce")
        # This parser would swap an impossible month with the day.
        swapped = [bool(re.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)", cell)) for cell in text[unparsed]]
        times[unparsed] = parsed.tz_localize(None).where(~np.array(swapped))
    reject_rows(np.isnat(times), "is not a date and time")
    return times, match_template(_ZONED)


def to_utc(times: np.ndarray, zone: Zone, reject_rows: RejectRows) -> np.ndarray:
    """Convert local `times`. Row order resolves the ambiguous hour when daylight saving ends."""
    if not isinstance(zone, str):
        return times - np.timedelta64(round(3600 * zone), "s")
    local = pd.DatetimeIndex(times)
    is_dst = ~local.duplicated("first" if times[0] <= times[-1] else "last")
    zoned = local.tz_localize(zone, ambiguous=is_dst, nonexistent="NaT")
    reject_rows(
        zoned.isna(), f"does not exist in {zone}; without daylight saving, set utc_offset_h"
    )
    return zoned.tz_convert(None).to_numpy()
