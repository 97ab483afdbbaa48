"""The quantities of a sea state: their column names and physical ranges."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from foredune.errors import UserError
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.units import is_missing_code, split_unit

TIME_NAMES = ["time_utc", "datetime_utc", "date_time_utc", "time_gmt", "date_time_gmt"]
TIME_NAMES += ["valid_time", "time", "datetime", "date_time", "timestamp", "date_utc", "date"]


class Quantity(StrEnum):
    hs = "significant wave height"
    tp = "peak period"
    direction = "wave direction"
    level = "measured water level"
    mean_period = "mean period"
    modelled_level = "modelled water level"
    tide = "predicted tide"
    surge = "surge"
    extremes = "high and low waters"
    other = "other"


class Range(NamedTuple):
    low: float
    high: float
    unit: str


RANGES = {
    Quantity.hs: Range(0, 30, "m"),
    Quantity.tp: Range(0, 40, "s"),
    Quantity.direction: Range(0, 360, "degrees"),
    Quantity.level: Range(-20, 20, "m"),
}
# Without units, in order of precedence: Foredune's names, agency codes and CF names.
_NAMES = {
    Quantity.hs: """hs hm0 vhm0 swh wvht hsig significant_wave_height wave_height_hm0 wave_height
        sea_surface_wave_significant_height h1_3 vavh wave_height_h1d3 hs_hm0
        significant_wave_height_hm0""",
    Quantity.tp: """tp vtpk pp1d dpd tpeak peak_period peak_wave_period wave_period_tp fp
        dominant_wpd sea_surface_wave_period_at_variance_spectral_density_maximum rtpeak
        dominant_peak_wave_period dominant_wave_period peak_frequency""",
    Quantity.direction: """direction dir wave_direction wave_dir th0 vmdr mwd mean_wave_direction
        mean_wave_dir wave_dir_th0 sea_surface_wave_from_direction vped dp mean_direction
        peak_direction peak_wave_direction dirp dominant_peak_wave_direction""",
    Quantity.level: """level water_level waterlevel wathte wl slev sea_level verified waterstand
        water_surface_height_above_reference_datum""",
    Quantity.mean_period: """tm_10 tm10 vtm10 mwp te tm02 vtm02 mp2 tz vtza apd tm01 mp1 tm
        mean_period mean_wave_period t1_3 th1_3 t_h1_3 wave_period_tm10 wave_period_tm02
        wave_period_t1d3 wave_period_th1d3 wave_period_tz average_wpd""",
    Quantity.modelled_level: "wathteverwacht waterlevel_model total_sea_level zos",
    Quantity.tide: """predicted prediction pred predicted_tide astronomical_tide wathtbrkd
        wathteastro waterlevel_astro waterlevel_astro_1min ocean_tide""",
    Quantity.surge: "surge residual waterlevel_surge watozt invert_barometer",
}
STANDARD_NAMES = {quantity: names.split() for quantity, names in _NAMES.items()}
_QUANTITY_BY_NAME = {name: quantity for quantity, names in STANDARD_NAMES.items() for name in names}
FREQUENCY_NAMES = ("fp", "peak_frequency")
PEAK_PERIOD_FIELD = FieldSpec(
    [name for name in STANDARD_NAMES[Quantity.tp] if name not in FREQUENCY_NAMES],
    "quantity",
    is_measured=True,
)
# For tables whose readers only report that they have a direction.
DIRECTION_FIELD = FieldSpec(
    STANDARD_NAMES[Quantity.direction], "quantity", STANDARD_NAMES[Quantity.direction]
)
SEA_LEVEL_RISE = match_tokens(
    r"r?slr\w*|r?slc|(?:\w*level)?rise|sea_?level\d*|msl|\w*stijging|\w*anstieg|allowance|subsidence"
)
_MIN_FILL_VALUE = 1e6
_MIN_ISOLATED_CODE_M, _ISOLATION_MARGIN_M = 9.0, 2.0


def get_quantity(column_name: str) -> Quantity:
    return _QUANTITY_BY_NAME.get(split_unit(column_name)[0], Quantity.other)


def validate_seconds(table: Table, field: str) -> None:
    """Raise UserError if the column name of the period `field` names a unit other than seconds."""
    if split_unit(table.column_names[field])[1] not in (None, "s"):
        raise UserError(f"{table.path}: column {table.column_names[field]} is not in seconds.")


def find_missing_codes(raw: np.ndarray, scale: float, quantity: Quantity) -> np.ndarray:
    """Return a mask of the codes that are out of range or, as 999 cm may be, isolated."""
    low, high, unit = RANGES[quantity]
    is_code = is_missing_code(raw, low / scale, high / scale) | (np.abs(raw) >= _MIN_FILL_VALUE)
    is_code |= (raw == -32767) | (raw == -32768)
    if unit == "m":
        is_nines = is_missing_code(raw, 0, 0) | (np.abs(raw) == 9.99) | (np.abs(raw) == 9.999)
        metres = raw * scale
        measurements = metres[~is_nines & (metres >= low) & (metres <= high)]
        lower, upper = (
            measurements.min(initial=0) - _ISOLATION_MARGIN_M,
            measurements.max(initial=0) + _ISOLATION_MARGIN_M,
        )
        is_code |= (
            is_nines
            & (np.abs(metres) > _MIN_ISOLATED_CODE_M)
            & ((metres < lower) | (metres > upper))
        )
    return is_code


def find_out_of_range(values: np.ndarray, quantity: Quantity) -> tuple[np.ndarray, str]:
    """Return a mask of the `values` outside the physical range, and that range as text."""
    low, high, unit = RANGES[quantity]
    return (values < low) | (values > high), f"outside {low:g} to {high:g} {unit}"


def parse_valid_values(table: Table, field: str, scale: float, quantity: Quantity) -> np.ndarray:
    """Return `field` times `scale`, with NaN for gaps and codes. Rejects values out of range."""
    raw = table.parse_numbers(field, allow_blanks=True)
    values = np.where(find_missing_codes(raw, scale, quantity), np.nan, raw * scale)
    invalid, cause = find_out_of_range(values, quantity)
    table.reject_rows(field, invalid, f"is {cause}; check the units, and leave gaps empty")
    return values
