"""Tables of storms for `predict`, with their lengths converted to metres."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import ColumnConfig
from foredune.io.quantities import (
    DIRECTION_FIELD,
    PEAK_PERIOD_FIELD,
    SEA_LEVEL_RISE,
    STANDARD_NAMES,
    Quantity,
    validate_seconds,
)
from foredune.io.tables.cells import Table
from foredune.io.tables.column_selection import build_unread_error
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.table import read_table, wrap_frame
from foredune.io.tables.units import (
    METRES_PER_UNIT,
    find_length_unit,
    get_metres_per_unit,
    split_unit,
)

_REQUIRED_FIELDS = {
    "storm": FieldSpec(["storm"], "name"),
    "hs_m": FieldSpec(STANDARD_NAMES[Quantity.hs], "quantity"),
    "tp_s": PEAK_PERIOD_FIELD,
    "surge_m": FieldSpec(["surge", "storm_surge"], "quantity"),
    "duration_h": FieldSpec(["duration_h", "duration_hr", "duration_hours"]),
}
_OPTIONAL_FIELDS = {
    "sea_level_rise_m": FieldSpec(
        ["sea_level_rise", "sealevel_rise", "sealevelrise", "slr", "rslr"], "quantity"
    ),
    "from_series": FieldSpec(["from_series"]),
    "direction": DIRECTION_FIELD,
    "a sea-level rise": FieldSpec(related=SEA_LEVEL_RISE),
}
_WATER_LEVEL = re.compile(match_tokens(r"\w*level|[st]?wl|tide|tidal|mhh?w|set_?up|offset"))
_MAX_RISE_M = 5
# Column names of numbers that describe a storm without entering the prediction.
_DESCRIPTIVE = re.compile(
    match_tokens(
        r"\w*id|index|unnamed|no|nr|number|count|name|notes?|comments?|rank|order|priority|class",
        r"cat(?:egory)?|scenario|member|group|version|station|role|source|h|hours|days|month|years?",
        r"p|prob\w*|return|rp|ar[ip]|aep|rate|freq\w*|weight|fraction|steepness|gamma|wind|cost",
        r"lon\w*|lat\w*|t[mz]\d*|period|spread\w*|direction|filled|missing",
    )
)
# In the dune study's observed_storms.csv, these only explain its surge_m.
_SURGE_DIAGNOSTICS = {"water_level_m", "skew_surge_m", "residual_m", "filled_level_h"}


def describe_unused_direction(column_name: str) -> str:
    """Return the warning for an input that has wave directions under `column_name`."""
    return f"the wave direction in '{column_name}' is not used: all waves are taken as shore-normal"


def _is_possible_level(table: Table, field: str) -> bool:
    """Whether an unread column is named like a level, or has unexplained numbers of that size."""
    if table.is_blank(field) or table.get_normalised_name(field).startswith("hmax"):
        return False
    if split_unit(table.column_names[field])[1] in METRES_PER_UNIT or _WATER_LEVEL.search(
        table.get_normalised_name(field)
    ):
        return True
    try:
        magnitudes = np.abs(table.parse_numbers(field, allow_blanks=True))
    except UserError:
        return False
    return 0 < np.nanmax(magnitudes) <= _MAX_RISE_M and not _DESCRIPTIVE.search(
        table.get_normalised_name(field)
    )


def _convert_units(table: Table, settings: ColumnConfig | None) -> Table:
    unmatched_names = {field: table.get_normalised_name(field) for field in table.unmatched_fields}
    ignored_names = (
        _SURGE_DIAGNOSTICS if _SURGE_DIAGNOSTICS.issubset(unmatched_names.values()) else set()
    )
    for field, name in unmatched_names.items():
        if name not in ignored_names and _is_possible_level(table, field):
            meaning = "a sea-level rise, or a part of the water level that belongs in surge_m"
            raise build_unread_error(table, field, meaning, settings)
    validate_seconds(table, "tp_s")
    for field in ("hs_m", "surge_m", "sea_level_rise_m"):
        if field in table:
            column_name = table.column_names[field]
            if find_length_unit(table, field) is None:
                raise UserError(
                    f"{table.path}: column '{column_name}' has no unit. End its heading in _m, "
                    f"_cm, _mm or _ft, as in {field}."
                )
            metres = table.parse_numbers(field) * get_metres_per_unit(table, field, None)
            table = table.add_column(field, column_name, metres)
    return table


def read_storm_table(path: Path, settings: ColumnConfig | None = None) -> Table:
    """Return the fields storm, hs_m, tp_s, surge_m and duration_h, and any optional ones."""
    table = read_table(
        path, _REQUIRED_FIELDS, _OPTIONAL_FIELDS, settings=settings, include_unmatched=True
    )
    return _convert_units(table, settings)


def convert_storm_frame(frame: pd.DataFrame) -> Table:
    """As `read_storm_table`, for a DataFrame."""
    return _convert_units(
        wrap_frame(frame, "storms", _REQUIRED_FIELDS, _OPTIONAL_FIELDS, include_unmatched=True),
        None,
    )
