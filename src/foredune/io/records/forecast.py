"""Forecast series of waves and water levels, one for each member of an ensemble."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.quantities import (
    DIRECTION_FIELD,
    PEAK_PERIOD_FIELD,
    SEA_LEVEL_RISE,
    STANDARD_NAMES,
    TIME_NAMES,
    Quantity,
    parse_valid_values,
    validate_seconds,
)
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec
from foredune.io.tables.units import get_metres_per_unit

REQUIRED_FIELDS = {
    "time": FieldSpec(TIME_NAMES, "time"),
    "hs_m": FieldSpec(STANDARD_NAMES[Quantity.hs], "quantity", is_measured=True),
    "tp_s": PEAK_PERIOD_FIELD,
    "level_m": FieldSpec(STANDARD_NAMES[Quantity.level], "quantity", is_measured=True),
}
OPTIONAL_FIELDS = {
    "member": FieldSpec(["member", "ensemble_member", "storm"], "name"),
    "date": FieldSpec(["date"]),
    "direction": DIRECTION_FIELD,
    "a sea-level rise, which is an option of predict": FieldSpec(related=SEA_LEVEL_RISE),
}
MAX_DAYS = 30
# A longer gap between water levels could hide high water.
_MAX_GAP_H = {"hs_m": 6, "tp_s": 6, "level_m": 1}


def interpolate_member(
    name: str, rows: pd.DataFrame, hours: np.ndarray, locations: Mapping[str, str]
) -> pd.DataFrame:
    """Interpolate `rows`, indexed by hour, to `hours`. Errors cite each field's `locations`."""
    if hours.size < 2 or hours[-1] - hours[0] > 24 * MAX_DAYS:
        raise UserError(
            f"{locations['level_m']}: '{name}' needs two times or more, within {MAX_DAYS} days."
        )
    filled = {}
    for field, max_gap_h in _MAX_GAP_H.items():
        known = rows[field].dropna()
        edges = np.r_[rows.index[0], known.index, rows.index[-1]]
        gap = np.diff(edges)[(edges[1:] > hours[0]) & (edges[:-1] < hours[-1])].max()
        if known.empty or gap > max_gap_h + 1e-6:
            raise UserError(
                f"{locations[field]}: '{name}' has a gap of {gap:.3g} h, and needs a value "
                f"at least every {max_gap_h} h."
            )
        filled[field] = np.interp(hours, known.index, known)
    return pd.DataFrame(filled, hours - hours[0])


def parse_forecast_table(table: Table) -> dict[str, pd.DataFrame]:
    """Return hs_m, tp_s and level_m for each member, indexed by hours since its start."""
    times = table.add_time_of_day().parse_times("time", 0)  # only the intervals matter
    height = parse_valid_values(
        table, "hs_m", get_metres_per_unit(table, "hs_m", None), Quantity.hs
    )
    validate_seconds(table, "tp_s")
    period = parse_valid_values(table, "tp_s", 1, Quantity.tp)
    scale = get_metres_per_unit(table, "level_m", None)
    rows = pd.DataFrame(
        {
            "member": table.parse_names("member").to_numpy() if "member" in table else "forecast",
            "hour": (times - times.min()) / pd.Timedelta(hours=1),
            "hs_m": np.maximum(height, 0.01),
            "tp_s": np.where(period > 0, period, np.nan),
            "level_m": parse_valid_values(table, "level_m", scale, Quantity.level),
        }
    )
    repeated = rows.duplicated(["member", "hour"])
    table.reject_rows("time", repeated, "occurs twice; an ensemble needs a member column")
    locations = {field: f"{table.path}, column {table.column_names[field]}" for field in _MAX_GAP_H}
    return {
        str(name): interpolate_member(
            str(name), member_rows, member_rows.index.to_numpy(), locations
        )
        for name, member_rows in rows.set_index("hour").sort_index().groupby("member")
    }
