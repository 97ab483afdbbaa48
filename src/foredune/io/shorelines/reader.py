"""Shoreline positions along transects, from long, wide and CoastSat tables."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.missing_values import find_isolated_codes
from foredune.io.shorelines.config import DatedFileConfig, PositionTableConfig
from foredune.io.shorelines.wide_table import select_transect_fields
from foredune.io.tables.candidates import is_constant_within
from foredune.io.tables.cells import Table
from foredune.io.tables.column_selection import build_unread_error, drop_flagged_values
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.flags import find_flag_columns, get_applicable_flags
from foredune.io.tables.rows import get_natural_sort_key
from foredune.io.tables.table import read_table
from foredune.io.tables.units import find_length_unit, get_metres_per_unit, is_missing_code

TRANSECT_NAMES = ["transect", "transect_id", "transectid", "name", "profile", "profile_id"]
_DATE = FieldSpec(
    [
        "date",
        "dates",
        "time",
        "datetime",
        "date_time",
        "time_utc",
        "dates_utc",
        "survey_date",
        "year",
    ],
    "time",
)
_UNCERTAINTY = FieldSpec(
    ["uncertainty", "uncy", "uncert", "standard_error"],
    "quantity",
    related=match_tokens(r"unc(?:ert\w*)?|err(?:or)?|std|sd|stdev|sigma|rmse|accuracy"),
)
_POSITION = FieldSpec(["position", "chainage", "distance"], "quantity", is_measured=True)
_ALONGSHORE = FieldSpec(["alongshore"], "quantity", related=match_tokens("along_?shore|longshore"))
# Rows of one transect that differ in such a column belong to different series.
_SERIES_COLUMN = match_tokens("site|beach|location|region|area|contour|proxy|indicator|datum")
_CODE_MARGIN = 100  # a run of nines this far from all other positions stands for a gap
_MAX_POSITION = 10_000


def get_dated_columns(
    settings: DatedFileConfig,
) -> tuple[dict[str, FieldSpec], dict[str, FieldSpec]]:
    """Return the required and the optional field specifications."""
    required = {"date": _DATE.configure(settings.date)}
    uncertainty = {"uncertainty": _UNCERTAINTY.configure(settings.uncertainty)}
    return (required | uncertainty, {}) if settings.uncertainty else (required, uncertainty)


def read_survey_times(table: Table) -> np.ndarray:
    """Return dates. An integer year stands for 1 July, and a decimal year for its day."""
    text = table.get_text("date")
    if text.str.fullmatch(r"\d{4}([.,]\d*)?").all():
        years = text.str.replace(",", ".").to_numpy(float)
        start = (years.astype(int) - 1970).astype("datetime64[Y]")
        if (years % 1).any():
            times = start + (365 * (years % 1)).astype("timedelta64[D]")
        else:
            times = (start + np.timedelta64(6, "M")).astype("datetime64[D]")
    else:
        times = table.parse_times("date", 0).to_numpy("datetime64[D]")
    outside = (times < np.datetime64("1700")) | (times > np.datetime64("2200"))
    table.reject_rows("date", outside, "is not between the years 1700 and 2200")
    return times


def _get_scale(table: Table, field: str, default_scale: float | np.ndarray) -> float | np.ndarray:
    """Return metres per unit of the column `field`, or `default_scale` if it names no unit."""
    has_unit = field in table and find_length_unit(table, field)
    return get_metres_per_unit(table, field, None) if has_unit else default_scale


def read_survey_uncertainties(table: Table, default_scale: float | np.ndarray = 1) -> np.ndarray:
    """Return uncertainties in metres. Blank cells conservatively get the column's maximum.

    `default_scale` is metres per unit, for a column name without a unit.
    """
    if "uncertainty" not in table:
        return np.zeros(len(table.cells))
    values = table.parse_numbers("uncertainty", allow_blanks=True)
    is_code = is_missing_code(values, 0, 500) | find_isolated_codes(values, _CODE_MARGIN / 2)
    values = np.where(is_code, np.nan, values)
    table.reject_rows("uncertainty", values < 0, "is negative")
    values = np.nan_to_num(values, nan=np.nanmax(values, initial=0))
    return values * _get_scale(table, "uncertainty", default_scale)


def _parse_distances(table: Table, field: str) -> np.ndarray:
    values = table.parse_numbers(field, allow_blanks=True, max_magnitude=_MAX_POSITION)
    return np.where(find_isolated_codes(values, _CODE_MARGIN), np.nan, values)


def _parse_long_table(
    table: Table, settings: PositionTableConfig, times: np.ndarray
) -> pd.DataFrame:
    scale, names = (
        get_metres_per_unit(table, "position", settings.units),
        table.parse_names("transect"),
    )
    for field in table.unmatched_fields:
        is_label = re.search(_SERIES_COLUMN, table.get_normalised_name(field))
        is_label = is_label and table.cells[field].nunique() <= max(2, names.size / 2)
        if is_label and not is_constant_within(table.cells[field], names):
            raise build_unread_error(table, field, "several series for one transect", settings)
    rows = pd.DataFrame(
        {
            "time": times,
            "uncertainty_m": read_survey_uncertainties(table, scale),
            "transect": pd.Categorical(names, sorted(names.unique(), key=get_natural_sort_key)),
            "position_m": scale * _parse_distances(table, "position"),
        }
    )
    if "alongshore" in table:
        alongshore = table.parse_numbers("alongshore", max_magnitude=np.inf)
        rows["alongshore_m"] = alongshore * _get_scale(table, "alongshore", scale)
        first = rows.groupby("transect", observed=True).alongshore_m.transform("first")
        table.reject_rows("alongshore", rows.alongshore_m != first, "differs within one transect")
    return rows


def _parse_wide_table(
    table: Table, settings: PositionTableConfig, times: np.ndarray
) -> pd.DataFrame:
    fields = select_transect_fields(table, settings)
    if not fields or 2 * np.unique(times).size <= times.size:
        raise UserError(
            f"{table.path}: is neither one row a date with a column for each transect, nor has it "
            "columns `transect` and `position_m`. Name those two with `transect` and `position`."
        )
    names = pd.Index([table.column_names[field] for field in fields])
    if names.has_duplicates:
        raise UserError(f"{table.path}: two columns are called '{names[names.duplicated()][0]}'.")
    all_fields = list(table.column_names)
    flags = find_flag_columns(list(table.column_names.values()))
    for field in fields if flags else ():
        flag_fields = [all_fields[i] for i in get_applicable_flags(flags, all_fields.index(field))]
        table = drop_flagged_values(
            table, field, [r for r in flag_fields if r not in fields], settings
        )
    scales = np.array([get_metres_per_unit(table, field, settings.units) for field in fields])[
        :, None
    ]
    distances = scales * [_parse_distances(table, field) for field in fields]
    uncertainties = np.broadcast_to(read_survey_uncertainties(table, scales), distances.shape)
    return pd.DataFrame(
        {
            "time": np.tile(times, len(fields)),
            "uncertainty_m": uncertainties.ravel(),
            "transect": pd.Categorical(names.repeat(len(table.cells)), names),
            "position_m": distances.ravel(),
        }
    )


def read_positions(settings: PositionTableConfig) -> pd.DataFrame:
    """Columns transect, time, position_m, uncertainty_m and perhaps alongshore_m, without gaps.

    The categories of `transect` are in the order of a wide table's columns, or of a long one's
    sorted names.
    """
    required, optional = get_dated_columns(settings)
    optional["alongshore"] = _ALONGSHORE
    for field, configured_name, spec in (
        ("transect", settings.transect, FieldSpec(TRANSECT_NAMES, "name")),
        ("position", settings.position, _POSITION),
    ):
        (required if configured_name else optional)[field] = spec.configure(configured_name)
    table = read_table(
        Path(settings.file), required, optional, settings=settings, include_unmatched=True
    )
    if ("transect" in table) != ("position" in table):
        missing = "position" if "transect" in table else "transect"
        raise UserError(
            f"{table.path}: found no column with the {missing}. Name it with `{missing}`. "
            f"The header has {', '.join(list(table.column_names.values())[:20])}."
        )
    rows = (_parse_long_table if "transect" in table else _parse_wide_table)(
        table, settings, read_survey_times(table)
    )
    return rows.dropna(subset="position_m")
