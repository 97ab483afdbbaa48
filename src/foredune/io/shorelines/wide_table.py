"""Identifies the transect columns of a wide table of shoreline positions."""

import re
from collections import Counter

from foredune.errors import UserError, suggest_name
from foredune.io.shorelines.config import PositionTableConfig
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import match_tokens
from foredune.io.tables.flags import find_flag_columns
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.units import split_unit

# What CoastSat and spreadsheets put beside the transects: metadata, statistics and forcing.
_OTHER_TOKENS = (
    r"unnamed_\d+|index|f?id|objectid|satname|satellite|mission|sensor|geoaccuracy|cloud|cover|"
    r"year|month|day|hour|date|time|utc|remarks?|notes?|comments?|source|method|image|filename|"
    r"mean|average|avg|median|min(?:imum)?|max(?:imum)?|sum|total|count|range|all|overall|"
    r"tides?|tidal|water|level|wl|surge|runup|setup|slope|waves?|height|period|dir|direction|"
    r"hs|hsig|swh|tp|tz|wind|speed|temp|temperature|sst|lon|longitude|lat|latitude"
)
_NO_TRANSECT = re.compile(rf"(?:(?:{_OTHER_TOKENS})(?:_|$))+")
_NUMBERED_FORCING = re.compile(r"hm0|tm0[12]|tm_?10|[uv]10")
_OTHER_QUANTITY = re.compile(
    match_tokens(
        "mean|average|avg|median|tides?|waves?|wind|hs|level|width|volume|trend|rate|slope"
    )
)
_STATISTIC = re.compile(match_tokens("std|sd|stdev|sigma|err|error|uncertainty|uncy|rmse|ci"))


def _get_name_pattern(stem: str) -> str:
    return re.sub(r"\d+", "0", stem)


def select_transect_fields(table: Table, settings: PositionTableConfig) -> list[str]:
    """Return the keys of the columns that hold positions on a transect."""
    fields = table.unmatched_fields
    if settings.transect_columns:
        by_key = {table.get_normalised_name(field): field for field in fields}
        for name in settings.transect_columns:
            if normalise_name(name) not in by_key:
                hint = suggest_name(name, table.column_names.values())
                raise UserError(f"{table.path}: has no transect column '{name}'.{hint}")
        return [by_key[normalise_name(name)] for name in settings.transect_columns]
    flags = find_flag_columns([table.column_names[field] for field in fields])
    stems = {
        r: split_unit(table.column_names[r])[0] for i, r in enumerate(fields) if i not in flags
    }
    stems = {field: stem for field, stem in stems.items() if not _NO_TRANSECT.fullmatch(stem)}
    is_forcing = _NUMBERED_FORCING.fullmatch
    patterns = Counter(_get_name_pattern(stem) for stem in stems.values() if not is_forcing(stem))
    stems = {field: stem for field, stem in stems.items() if _get_name_pattern(stem) in patterns}
    is_numbered = any("0" in pattern and count > 1 for pattern, count in patterns.items())
    for field, stem in stems.items():
        is_suspect = is_numbered and not re.search(r"\d", stem) and not table.is_blank(field)
        is_unique_pattern = patterns[_get_name_pattern(stem)] == 1
        is_suspect |= is_unique_pattern and bool(_OTHER_QUANTITY.search(re.sub(r"\d+", "", stem)))
        if is_suspect or _STATISTIC.search(stem):
            raise UserError(
                f"{table.path}: column '{table.column_names[field]}' is not named like a "
                "transect. If it is none, list it in `ignore_columns`; otherwise list all "
                "transects in `transect_columns`."
            )
    return list(stems)
