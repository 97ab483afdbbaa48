"""Unit names in files, and the codes that stand for a missing value."""

import re
from functools import lru_cache

import numpy as np

from foredune.errors import UserError
from foredune.io.errors import MissingSettingError
from foredune.io.tables.cells import Table
from foredune.io.tables.rows import normalise_name

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048}
# Compound units come before the units that they start with.
_SPELLINGS = {
    "rad/s": r"rad(?:ians?)?_(?:per_)?s(?:ec)?(?:_1)?",
    "m/s": r"m_(?:per_)?s(?:ec)?(?:_1)?",
    "Hz": r"hz|hertz|s(?:ec)?_1|1_s(?:ec)?|(?:cycles_)?per_sec(?:ond)?|cps",
    "mHz": r"mhz",
    "m": r"m|met(?:er|re)s?",
    "cm": r"cm|centimet(?:er|re)s?",
    "mm": r"mm|millimet(?:er|re)s?",
    "ft": r"(?:us_?(?:survey_)?)?(?:ft|feet|foot)",
    "km": r"km|kilomet(?:er|re)s?",
    "s": r"s|secs?|seconds?",
    "deg": r"deg(?:rees?|r|t|n)?|graad|graden",
    "rad": r"rad(?:ians?)?",
}
_ANY_UNIT = "|".join(_SPELLINGS.values())
_DATUMS = r"nap|a?msl|asl|mllw|mhh?w|navd(?:_?88)?|ngvd(?:_?29)?|ahd|a?odn?|taw|nhn|dvr_?90|ngf"
_REFERENCE = rf"(?:(?:above|re|rel|to|tov)_)?(?:{_DATUMS}|cd|lat|true|n|north)"
_UNIT_SUFFIX = re.compile(
    rf"(.+?)(?:_(?:{_DATUMS}))?_(?:in_)?({_ANY_UNIT})(?:_{_REFERENCE}|{_DATUMS})?|(.+)_(?:{_DATUMS})"
)
# In brackets, any words may follow a length unit: "(m above chart datum)".
_BRACKETED_LENGTH = re.compile(
    r"(?i)(.+)[(\[] *((?:[cm]?m|ft|feet|met(?:er|re)s?)[ ,+]+(?!s\b|per\b|below\b)[a-z].*)[)\]]"
)
_MISSING_CODES = [99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999]
_MISSING_CODES += [99.999, 999.999, 9999.999, 99999.9, 9999999, 999999999, 32767, 32768, 65535]
# These are also ordinary depths, so only their distance from other values makes them codes.
ROUND_MISSING_CODES = [-888, -1000, -8888, -10_000, -100_000, -1_000_000]
_MAX_UNCODED = 98.0  # all codes are larger in magnitude
_MIN_FILL_VALUE = 1e9


def parse_unit(text: str) -> str | None:
    """Return the symbol of the unit that `text` starts with, as in 'meters above MSL'."""
    normalised = normalise_name(re.sub(r"^\s*/", "1/", text).replace("\N{SUPERSCRIPT ONE}", " 1"))
    return next(
        (u for u, names in _SPELLINGS.items() if re.match(f"({names})(_|$)", normalised)), None
    )


def normalise_unit(text: str) -> str | None:
    """As `parse_unit`, but an unknown unit is returned as it is, to be rejected when it is used."""
    return parse_unit(text) or text or None


@lru_cache(maxsize=4096)
def split_unit(column_name: str) -> tuple[str, str | None]:
    """Return the normalised name and the unit: water_level and cm for 'Water level (cm NAP)'."""
    if match := _BRACKETED_LENGTH.fullmatch(column_name):
        return normalise_name(match[1]), parse_unit(match[2])
    if match := _UNIT_SUFFIX.fullmatch(normalise_name(column_name)):
        return (match[1], parse_unit(match[2])) if match[2] else (match[3], None)
    return normalise_name(column_name), None


def find_length_unit(table: Table, field: str) -> str | None:
    """Return the unit that the column name of `field`, or the table's unit column, gives."""
    unit = split_unit(table.column_names[field])[1]
    if unit in (None, "s"):  # a transect that is called PF_S is not in seconds
        tokens = re.findall(r"(?:^|_)(ft|feet|cm|mm)(?=_)", table.get_normalised_name(field))
        return parse_unit(tokens[0]) if tokens else table.unit
    return unit


def resolve_length_unit(
    table: Table, field: str, file_unit: str | None, configured_unit: str | None
) -> str:
    """Return `file_unit` or `configured_unit`. Raises if they conflict or both are missing."""
    column_name = table.column_names[field]
    if (file_unit and file_unit != (configured_unit or file_unit)) or file_unit not in (
        None,
        *METRES_PER_UNIT,
    ):
        raise UserError(
            f"{table.path}: column {column_name} is not in {configured_unit or 'm, cm, mm or ft'}."
        )
    if not (unit := configured_unit or file_unit):
        message = f"{table.path}: state the units of column {column_name}."
        raise MissingSettingError(message, "units", list(METRES_PER_UNIT))
    return unit


def get_metres_per_unit(table: Table, field: str, configured_unit: str | None) -> float:
    """Return the scale of `field` from its column name, or from `configured_unit`."""
    file_unit = find_length_unit(table, field)
    if file_unit == "km" and not configured_unit:
        return 1000.0
    return METRES_PER_UNIT[resolve_length_unit(table, field, file_unit, configured_unit)]


def is_certain_code(values: np.ndarray, limit: float) -> np.ndarray:
    """Return a mask of the codes beyond `limit` that need no context: all but the round ones."""
    is_code = is_missing_code(values, -limit, limit)
    is_code[is_code] = ~np.isin(values[is_code], ROUND_MISSING_CODES)
    return is_code


def is_missing_code(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return a mask of the known codes, such as 999, that lie outside `low` to `high`."""
    is_code = ((values < low) | (values > high)) & (np.abs(values) > _MAX_UNCODED)
    outside = values[is_code].clip(-_MIN_FILL_VALUE, _MIN_FILL_VALUE)
    codes = np.array([*_MISSING_CODES, *np.negative(_MISSING_CODES), *ROUND_MISSING_CODES])
    is_listed = np.isin(outside.astype(np.float32, copy=False), codes.astype(np.float32))
    is_code[is_code] = is_listed | (np.abs(outside) >= _MIN_FILL_VALUE)
    return is_code
