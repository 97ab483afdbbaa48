"""Tests whether two candidate columns for one field hold equivalent values."""

from contextlib import suppress

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec
from foredune.io.tables.units import METRES_PER_UNIT, split_unit

_ROUNDING_TOLERANCE = 0.011  # in metres for lengths: both columns may be rounded to centimetres
_MAX_ZONE_DIFFERENCE = np.timedelta64(38, "h")  # a date beside a time in another zone
_BOOLEANS = {"yes": "1", "y": "1", "true": "1", "no": "0", "n": "0", "false": "0"}


def is_constant_within(values: pd.Series | np.ndarray, groups: pd.Series | np.ndarray) -> bool:
    """Whether rows of the same group always have the same value."""
    codes = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
    value_codes = pd.factorize(np.asarray(values), use_na_sentinel=False)[0]
    group_values = np.empty(codes.size, int)
    group_values[codes] = value_codes
    return bool((group_values[codes] == value_codes).all())


def _has_equal_numbers(table: Table, fields: tuple[str, str]) -> bool:
    first, second = (table.parse_numbers(field, allow_blanks=True) for field in fields)
    units = [split_unit(table.column_names[field])[1] for field in fields]
    scale, other_scale = (METRES_PER_UNIT.get(unit or "m", 1) for unit in units)
    # A column without a unit may be in metres, or in the unit of the other.
    factors = {other_scale} if all(units) else {other_scale, scale}
    has_value = ~np.isnan(second)
    return any(
        np.allclose(
            scale * first[has_value], sign * factor * second[has_value], 0, _ROUNDING_TOLERANCE
        )
        for factor in factors
        for sign in (1, -1)  # a depth may stand beside its elevation
    )


def is_equivalent_column(table: Table, spec: FieldSpec, selected: str, other: str) -> bool:
    """Whether the column with the key `other` adds nothing to that with the key `selected`."""
    with suppress(UserError):  # raised for a column of another type, which is compared as text
        if spec.kind == "time":
            first, second = (table.parse_clock_times(field)[0] for field in (selected, other))
            return bool((np.abs(first - second) <= _MAX_ZONE_DIFFERENCE).all())
        if spec.kind != "name":
            return _has_equal_numbers(table, (selected, other))
    texts, other_texts = (
        table.cells[field].astype(str).str.strip().str.casefold().replace(_BOOLEANS)
        for field in (selected, other)
    )
    if spec.kind == "value" and (set(texts) & set(other_texts)) - {""}:
        return bool(((texts == other_texts) | (other_texts == "")).all())
    return is_constant_within(other_texts, texts)
