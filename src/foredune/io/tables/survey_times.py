"""Survey times that a table gives as dates, or as the time since the start of a simulation."""

from datetime import datetime

from foredune.io.config import DAYS_PER_UNIT
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec

DATE_NAMES = ["date", "date_utc", "time_utc", "time", "datetime"]
ELAPSED_DAY_NAMES = ["days", "model_days", "time_d", "t_d"]
SURVEY_TIME_FIELD = FieldSpec(
    [*ELAPSED_DAY_NAMES, "t_h", "time_h", "hours", "t_s", "time_s", *DATE_NAMES], "time"
)
_UNIT_SYMBOLS = {"days": "d", "hours": "h", "minutes": "min", "seconds": "s"}


def parse_survey_times(table: Table) -> list[float | datetime]:
    """Return the field "time": in days if its column name ends in a time unit, else in UTC."""
    suffix = table.get_normalised_name("time").rpartition("_")[2]
    if days_per_unit := DAYS_PER_UNIT.get(_UNIT_SYMBOLS.get(suffix, suffix)):
        return (table.parse_numbers("time") * days_per_unit).tolist()
    for field in table.unmatched_fields:
        if table.get_normalised_name(field) in DATE_NAMES and table.is_time_of_day(field):
            table = table.copy_column("time", "date").copy_column(field, "time")
    return list(table.add_time_of_day().parse_times("time", 0).to_pydatetime())
