"""The common representation of a parsed sea-state record, before series are selected."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import RecordConfig
from foredune.io.quantities import Quantity
from foredune.io.tables.cells import Table
from foredune.io.tables.dates import Zone, format_zone, parse_column_zone

MAX_YEARS = 200


class TimeAxis(NamedTuple):
    hours: np.ndarray  # since 1970, in UTC
    zone: str  # the file's time zone, for display


@dataclass(frozen=True)
class Series:
    """One quantity at one station in one file."""

    table: Table  # with the fields "time" and `value_field`
    value_field: str
    time_axis: TimeAxis
    quantity: Quantity
    unit: str | None = None
    station: str = ""
    datum: str = ""
    rejected: Mapping[str, np.ndarray] = field(default_factory=dict)  # rows, by reason
    forecast_of: Quantity | None = None  # set if the file marks the series as modelled
    is_towards: bool = False  # for a direction in which the waves travel
    flag_fields: tuple[str, ...] = ()  # the table's quality flags that apply to `value_field`

    @property
    def name(self) -> str:
        return self.table.column_names[self.value_field]


class ParsedFile(NamedTuple):
    layout: str
    series: list[Series]
    unread_columns: tuple[str, ...] = ()  # the file's other columns or variables
    # Invalid values are dropped from an agency's file, but are an error in a user's own table.
    is_from_agency: bool = True
    remark: str = ""


def parse_time_axis(
    table: Table, record: RecordConfig, default_zone: Zone | None = None, day_first: bool = False
) -> TimeAxis:
    """Parse the field "time". `default_zone` applies if neither file nor config gives one."""
    configured_zone, column_zone = record.zone, parse_column_zone(table.column_names["time"])
    if None not in (configured_zone, column_zone) and configured_zone != column_zone:
        raise UserError(
            f"{table.path}: column {table.column_names['time']} is not in "
            f"{format_zone(configured_zone or 0)}, as the config says."
        )
    zone = next(
        (zone for zone in (column_zone, configured_zone, default_zone) if zone is not None), None
    )
    times = table.parse_times("time", zone, day_first).to_numpy()
    hours = (times - np.datetime64(0, "s")) / np.timedelta64(1, "h")
    is_outlier = np.abs(hours - np.median(hours)) > MAX_YEARS / 2 * 8766
    table.reject_rows(
        "time", is_outlier, f"makes the record longer than the limit of {MAX_YEARS} years"
    )
    return TimeAxis(hours, "stated with each time" if zone is None else format_zone(zone))


def group_rows(table: Table, fields: list[str]) -> list[tuple[dict[str, str], Table]]:
    """Group by those `fields` that `table` has. Returns each group's labels and rows."""
    if not (present := [field for field in fields if field in table]):
        return [(dict.fromkeys(fields, ""), table)]
    group_codes = table.cells.groupby(present, sort=False).ngroup()
    groups = []
    for rows in pd.RangeIndex(len(group_codes)).groupby(group_codes.to_numpy()).values():
        group = table.select_rows(np.asarray(rows))
        labels = {
            field: group.cells[field].iloc[0].strip() if field in table else "" for field in fields
        }
        groups.append((labels, group))
    return groups
