"""Times that a table splits into year, month, day, hour and minute columns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foredune.io.tables.cells import Table
from foredune.io.tables.rows import normalise_name

TIME_PARTS = {
    "year": ["year", "yyyy", "yr"],
    "month": ["month", "mo"],
    "day": ["day", "dd", "dy"],
    "hour": ["hour", "hour_utc", "hh", "hr"],
    "minute": ["minute", "min", "mn"],
}
_MONTH_NAMES = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MID_MONTH_DAY = 15


def find_time_parts(column_names: Sequence[str]) -> dict[str, int]:
    """Return the column index of each part from the year down, up to the first that is absent."""
    keys, indices = list(map(normalise_name, column_names)), {}
    for part, names in TIME_PARTS.items():
        accepted = [*names, "mm"] if part == "month" else names
        if not (matches := [keys.index(name) for name in accepted if name in keys]):
            break
        indices[part] = matches[0]
    return indices


def format_time_parts(table: Table, fields: dict[str, str]) -> np.ndarray:
    """Return ISO times from the columns in `fields`, by part. A month stands for its 15th day."""
    table = table.add_column("day", "day", np.full(len(table.cells), float(_MID_MONTH_DAY)))
    for part, field in fields.items():
        table = table.copy_column(field, part)
    months = table.cells["month"].astype(str).str.strip().str.lower().str[:3]
    if months.isin(_MONTH_NAMES).all():
        numbers = pd.Index(_MONTH_NAMES).get_indexer(pd.Index(months)) + 1.0
        table = table.add_column("month", table.column_names["month"], numbers)
    times = add_time_from_parts(table, "time").cells["time"].to_numpy()
    return np.datetime_as_string(times, "m" if "hour" in fields else "D").astype(object)


def add_time_from_parts(
    table: Table, column_name: str, allow_two_digit_years: bool = False
) -> Table:
    """Add the field "time" from the fields year, month, day and, if present, hour and minute.

    With `allow_two_digit_years`, such years lie between 1970 and 2069.
    """
    year, month, day, hour, minute = (
        table.parse_numbers(field) if field in table else np.zeros(len(table.cells))
        for field in ("year", "month", "day", "hour", "minute")
    )
    if allow_two_digit_years:
        year = np.where(year < 100, 1970 + (year - 70) % 100, year)
    table.reject_rows(
        "year", (year < 1000) | (year > 9999) | (year % 1 > 0), "is no year of four digits"
    )
    table.reject_rows("month", ~np.isin(month, range(1, 13)), "is not a month")
    table.reject_rows("day", ~np.isin(day, range(1, 32)), "is not a day")
    table.reject_rows("hour", (hour < 0) | (hour > 24), "is not an hour")
    table.reject_rows("minute", (minute < 0) | (minute >= 60), "is not a minute")
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    days = months + (day - 1).astype("timedelta64[D]")
    table.reject_rows("day", days.astype("datetime64[M]") != months, "is not a day of that month")
    seconds = np.round(3600 * hour + 60 * minute).astype("timedelta64[s]")
    return table.add_column("time", column_name, days + seconds)
