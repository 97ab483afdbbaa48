"""Read tables with a row per transect: its indicators, or the position of the road."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.missing_values import find_isolated_codes
from foredune.io.profiles.positions import COORDINATE_NAMES
from foredune.io.tables.column_selection import build_unread_error
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.table import Table, read_table
from foredune.io.tables.units import (
    METRES_PER_UNIT,
    get_metres_per_unit,
    is_missing_code,
    split_unit,
)
from foredune.studies.road.config import RoadSurveyConfig
from foredune.studies.road.models.indicators import INDICATORS

TRANSECT_FIELD = FieldSpec(
    ["transect_id", "transect", "profile_id", "profile", "transect_number", "id"], "name"
)
STORM_FIELD = FieldSpec(["storm", "storm_name", "storm_id", "event"], "name")


def _define_indicator(*names: str, related: str) -> FieldSpec:
    return FieldSpec(names, "quantity", related=related, is_measured=True)


_LOCATION_FIELDS = {
    "chainage_m": FieldSpec(
        ["chainage", "station", "alongshore"], "quantity", related=match_tokens("chainage")
    ),
    "longitude_deg": FieldSpec(COORDINATE_NAMES["lon"]),
    "latitude_deg": FieldSpec(COORDINATE_NAMES["lat"]),
    "shore_normal_deg": FieldSpec(["shore_normal_deg", "shore_normal"], related="shore_?normal"),
}
_VOLUME_UNITS = ["m3_per_m", "m3/m", "m³/m", "ft3_per_ft", "ft3/ft", "ft³/ft", ""]
_ELEVATION = r"(?:el|elev\w*|height|ht|level|z)"
_ROAD = r"(?:road|eop|pavement|highway)"
# Foredune's names, then the reference study's. A column that only resembles them is rejected.
_INDICATOR_FIELDS = {
    "island_width_m": _define_indicator("island_width", related=r"(?:island|barrier)_?w"),
    "crest_elevation_m": _define_indicator(
        "crest_elevation",
        "dune_crest_elevation",
        related=match_tokens("crest|d_?high", f"dune_?{_ELEVATION}"),
    ),
    "road_elevation_m": _define_indicator(
        "road_elevation", related=match_tokens(f"{_ROAD}_?{_ELEVATION}", f"{_ELEVATION}_{_ROAD}")
    ),
    "crest_above_road_m": _define_indicator(
        "crest_above_road", "dune_crest_height_above_road", related=f"(?:above|over)_{_ROAD}"
    ),
    "road_to_ocean_m": _define_indicator(
        "road_to_ocean",
        "eop_to_ocean_shore",
        "eop_to_ocean",
        related=r"to_(?:ocean|sea|shore)|setback",
    ),
    "volume_m3_per_m": FieldSpec(
        [f"{name}_{unit}" for name in ("volume", "volume_per_length") for unit in _VOLUME_UNITS],
        related=match_tokens("vol|volume"),
        is_measured=True,
    ),
    "road_to_estuary_m": _define_indicator(
        "road_to_estuary",
        "eop_to_estuary_shore",
        "eop_to_estuary",
        related=r"estuar|to_(?:sound|bay|lagoon)",
    ),
    "beach_width_m": _define_indicator("beach_width", related=r"beach_?w|width_(?:of_)?beach"),
    "beach_slope": FieldSpec(["beach_slope"], related=match_tokens("slope"), is_measured=True),
    "toe_elevation_m": _define_indicator(
        "toe_elevation",
        "dune_toe_elevation",
        related=match_tokens(f"toe_?{_ELEVATION}", f"{_ELEVATION}_toe", "d_?low", "^(?:dune_)?toe"),
    ),
    "road_to_toe_m": _define_indicator(
        "road_to_toe", "eop_to_dune_toe", related=r"to_(?:dune_)?toe|toe_to_"
    ),
    "wave_angle_deg": FieldSpec(
        [
            f"{name}{unit}"
            for name in ("wave_angle", "angular_difference", "shore_orientation")
            for unit in ("_deg", "_degrees", "")
        ],
        related=r"wave_angle|angular|orientation",
        is_measured=True,
    ),
}
_ELEVATION_COLUMNS = ["crest_elevation_m", "road_elevation_m", "toe_elevation_m"]
_ROAD_X_FIELD = FieldSpec(["road_x", "eop_x"], "quantity")
_OTHER_LENGTHS = match_tokens(
    "[xy]|easting|northing|start|end|from|length|spacing|station|alongshore|(?:road|lane)_width",
    "mhw|hs|water_level|surge|runup|error|uncertainty",
)
_MIN_CODE_MARGIN_M = 20
# Wider than on any real coast, in SI units. Other columns are horizontal distances.
_VALID_RANGES = dict.fromkeys([*_ELEVATION_COLUMNS, "crest_above_road_m"], (-50, 200)) | {
    "volume_m3_per_m": (0, 1e6),
    "beach_slope": (-0.1, 1.5),
    "wave_angle_deg": (0, 180),
    "longitude_deg": (-180, 360),
    "latitude_deg": (-90, 90),
    "shore_normal_deg": (0, 360),
}


def _parse_column(table: Table, field: str, units: str | None) -> np.ndarray:
    scale = get_metres_per_unit(table, field, units) if field.endswith("_m") else 1
    scale = scale**2 if field == "volume_m3_per_m" else scale
    low, high = _VALID_RANGES.get(field, (-250, 100_000))
    scale = scale / 100 if field == "beach_slope" and "%" in table.column_names[field] else scale
    is_large = field.endswith("_m") and high > 1000
    raw = table.parse_numbers(field, allow_blanks=True, max_magnitude=10_000 if is_large else 0)
    missing = is_missing_code(raw, max(low / scale, -900), min(high / scale, 9000))
    if (
        field.endswith("_m")
        and (valid_values := raw[np.isfinite(raw) & ~is_missing_code(raw, 0, 0)]).size
    ):
        margin = max(_MIN_CODE_MARGIN_M / scale, 2 * np.abs(valid_values).max())
        missing |= find_isolated_codes(raw, margin)
    values = np.where(missing, np.nan, raw * scale)
    reason = (
        f"is outside {low / scale:g} to {high / scale:g}; check the units, and leave gaps empty"
    )
    table.reject_rows(field, (values < low) | (values > high), reason)
    return values


def parse_lengths(table: Table, field: str, units: str | None) -> np.ndarray:
    return table.parse_numbers(field, max_magnitude=np.inf) * get_metres_per_unit(
        table, field, units
    )


def _parse_transects(table: Table, survey: RoadSurveyConfig) -> pd.DataFrame:
    transects = pd.DataFrame({"transect_id": table.get_text("id")})
    if "chainage_m" in table:
        transects["chainage_m"] = parse_lengths(table, "chainage_m", survey.units)
    elif survey.spacing_m:
        transects["chainage_m"] = table.parse_numbers("id") * survey.spacing_m
    else:
        raise UserError(
            f"{table.path}: needs a column chainage, the distance along the road. If its "
            "transects are numbered in order and evenly spaced, set spacing_m instead."
        )
    if "storm" in table:
        storms = table.get_text("storm")
        transects["storm"] = storms.groupby(storms.str.casefold()).transform(lambda s: s.mode()[0])
    names = transects.filter(["storm", "transect_id"])
    table.reject_rows("id", names.duplicated(), "occurs twice in one survey")
    for field in [*list(_LOCATION_FIELDS)[1:], *INDICATORS]:
        if field in table:
            transects[field] = _parse_column(table, field, survey.units)
    return transects


def _validate_unread_lengths(table: Table, survey: RoadSurveyConfig) -> None:
    """Raise UserError for a length of unknown meaning, which may be an indicator that is absent."""
    absent = [field for field in INDICATORS if field.endswith("_m") and field not in table]
    for field in table.unmatched_fields if absent else ():
        name, unit = split_unit(table.column_names[field])
        if unit in METRES_PER_UNIT and not (
            re.search(_OTHER_LENGTHS, name) or table.is_blank(field)
        ):
            raise build_unread_error(table, field, f"one of {', '.join(absent)}", survey)


def read_indicators(path: Path, survey: RoadSurveyConfig) -> pd.DataFrame:
    optional = _LOCATION_FIELDS | _INDICATOR_FIELDS | {"storm": STORM_FIELD}
    table = read_table(
        path, {"id": TRANSECT_FIELD}, optional, settings=survey, include_unmatched=True
    )
    _validate_unread_lengths(table, survey)
    transects = _parse_transects(table, survey)
    if transects.columns.intersection(list(INDICATORS)).empty:
        raise UserError(f"{path}: has none of the indicators {', '.join(INDICATORS)}.")
    transects[transects.columns.intersection(_ELEVATION_COLUMNS)] += survey.datum_offset_m
    return transects


def read_road_positions(path: Path, survey: RoadSurveyConfig) -> pd.DataFrame:
    table = read_table(
        path, {"id": TRANSECT_FIELD, "road_x": _ROAD_X_FIELD}, _LOCATION_FIELDS, settings=survey
    )
    return _parse_transects(table, survey).assign(
        road_x=parse_lengths(table, "road_x", survey.units)
    )
