"""Selection of a table's columns, for files, DataFrames and map layers alike.

A column that could change the result is used or rejected by name, and never ignored. Two columns
that are candidates for one field are an error, unless they are equivalent or the config chooses.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from foredune.errors import UserError, suggest_name
from foredune.io.config import ColumnConfig
from foredune.io.tables.candidates import is_equivalent_column
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec, find_versions, match_tokens, rename_columns
from foredune.io.tables.flags import find_flag_columns, find_flagged_rows, get_applicable_flags
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.time_parts import TIME_PARTS, find_time_parts, format_time_parts
from foredune.io.tables.units import METRES_PER_UNIT, parse_unit

# Takes the indices of the columns that match a field, and of those that are only checked. Returns
# a table in which column N has the key "column N".
LoadColumns = Callable[[Mapping[str, list[int]], set[int]], Table]

UNIT_COLUMN_NAMES = ("unit", "units", "eenheid")
_UNIT_COLUMNS = FieldSpec(related=match_tokens("units?", "uom"))
# Next to a year column, these columns would give a more precise date.
_FINER_THAN_YEAR = (
    FieldSpec(
        ["date"], related=match_tokens(r"\w*date|day|dag|doy|yday|julian|week|mon|maand|^[md]$")
    ),
    FieldSpec(["date"], related=match_tokens("datum|season|quarter"), allow_constant=True),
)


def describe_remedy(settings: ColumnConfig | None) -> str:
    """Return the end of a sentence on how to declare a column irrelevant."""
    return "remove it" if settings is None else "list it in `ignore_columns`"


def build_unread_error(
    table: Table, field: str, meaning: str, settings: ColumnConfig | None, name: str = ""
) -> UserError:
    """Return the error for the column `field`, which would be read if it were called `name`."""
    rename_hint = "" if settings is None else ", in the file or with `rename_columns`"
    rename = f" To use it, rename it to {name}{rename_hint}." if name else ""
    return UserError(
        f"{table.path}: column '{table.column_names[field]}' is not read, but may hold {meaning}."
        f"{rename} If it is irrelevant, {describe_remedy(settings)}."
    )


def has_field(spec: FieldSpec, column_names: Sequence[str]) -> bool:
    is_split = spec.kind == "time" and not spec.is_configured
    return bool(
        spec.find_candidates(column_names) or (is_split and "day" in find_time_parts(column_names))
    )


def read_unit_column(table: Table, field: str) -> str | None:
    """Return the length unit in a column of units, which must be the same in all rows."""
    units = {parse_unit(str(cell)) for cell in table.cells[field].unique()} & METRES_PER_UNIT.keys()
    if len(units) > 1:
        raise UserError(
            f"{table.path}: column '{table.column_names[field]}' has several units "
            f"({', '.join(sorted(map(str, units)))}). Convert the rows to one."
        )
    return next(iter(units), None)


def get_column_key(index: int) -> str:
    return f"column {index}"


def _find_all_candidates(
    location: str, column_names: Sequence[str], specs: Mapping[str, FieldSpec]
) -> dict[str, list[int]]:
    matches = {field: spec.find_candidates(column_names) for field, spec in specs.items()}
    candidates = {}
    for field, indices in matches.items():
        keys = [normalise_name(column_names[index]) for index in indices]
        if repeated := [name for name in keys if keys.count(name) > 1]:
            raise UserError(f"{location}: two columns are called '{repeated[0]}'.")
        assigned = {matches[other][0] for other in matches if matches[other] and other != field}
        candidates[field] = [index for index in indices if index not in assigned] or indices
    return candidates


def _select_candidate(
    table: Table,
    field: str,
    spec: FieldSpec,
    candidates: list[str],
    versions: list[str],
    settings: ColumnConfig | None,
) -> str:
    if len(candidates) > 1:
        candidates = [c for c in candidates if not table.is_blank(c)] or candidates[:1]
        if spec.kind == "time":
            candidates = [c for c in candidates if not table.is_time_of_day(c)] or candidates
    if spec.filter_candidates:
        candidates = spec.filter_candidates(table, candidates)
    selected, *alternatives = candidates
    alternatives = [
        c for c in alternatives if spec.normalise(table.column_names[c]) not in spec.generic
    ]
    for other in (*alternatives, *versions):
        if not (table.is_blank(other) or is_equivalent_column(table, spec, selected, other)):
            raise UserError(
                f"{table.path}: columns '{table.column_names[selected]}' and "
                f"'{table.column_names[other]}' are both candidates for {field}, and differ. "
                f"Choose the one that does not apply, and {describe_remedy(settings)}."
            )
    return selected


def _validate_renames(
    location: str, column_names: Sequence[str], settings: ColumnConfig | None
) -> None:
    for old_name in settings.rename_columns if settings else ():
        if not FieldSpec(kind="quantity").configure(old_name).find_candidates(column_names):
            raise UserError(
                f"{location}: has no column '{old_name}', which `rename_columns` names."
                f"{suggest_name(old_name, column_names)}"
            )


def drop_flagged_values(
    table: Table, field: str, flag_fields: Sequence[str], settings: ColumnConfig | None
) -> Table:
    """Return `table` with gaps in the column `field` where its quality flags are bad."""
    if not flag_fields:
        return table
    cells, good_flags = table.cells[field].to_numpy(), settings.good_flags if settings else ()
    has_value = ~np.isnan(cells) if cells.dtype.kind == "f" else cells != ""
    rejected = find_flagged_rows(table, field, flag_fields, good_flags, has_value)
    gap = np.nan if cells.dtype.kind == "f" else ""
    cleaned = np.where(np.any(list(rejected.values()), axis=0), gap, cells)
    return table.add_column(field, table.column_names[field], cleaned)


def select_columns(
    location: str,
    file_column_names: Sequence[str],
    load_columns: LoadColumns,
    specs: Mapping[str, FieldSpec],
    settings: ColumnConfig | None = None,
    *,
    include_unmatched: bool = False,
) -> Table:
    """Return a table with a column for each of the `specs` that is present, by field.

    With `include_unmatched`, every other named column gets the key "column N".
    """
    _validate_renames(location, file_column_names, settings)
    column_names = rename_columns(file_column_names, settings)
    candidates = _find_all_candidates(location, column_names, specs)
    matched = {index for indices in candidates.values() for index in indices}
    unmatched = ["" if index in matched else name for index, name in enumerate(column_names)]

    versions: dict[str, list[int]] = {}
    time_parts: dict[str, dict[str, int]] = {}
    related: list[tuple[str, FieldSpec, int]] = []
    for field, spec in specs.items():
        indices = candidates[field]
        is_year = bool(indices) and normalise_name(column_names[indices[0]]) in TIME_PARTS["year"]
        if spec.kind == "time" and (is_year or (not indices and has_field(spec, column_names))):
            if len(parts := find_time_parts(column_names)) > 1:
                time_parts[field] = parts
            elif "year" not in spec.generic:
                for finer_spec in _FINER_THAN_YEAR:
                    related += [
                        ("the date", finer_spec, i) for i in finer_spec.find_related(unmatched)
                    ]
        elif not indices:
            related += [(field, spec, index) for index in spec.find_related(unmatched)]
        elif spec.kind == "quantity" and not spec.is_configured:
            versions[field] = find_versions(spec.names, unmatched)
    has_quantity = any(spec.kind == "quantity" for spec in specs.values())
    unit_columns = _UNIT_COLUMNS.find_related(unmatched) if has_quantity else []
    flags = find_flag_columns(column_names) if any(s.is_measured for s in specs.values()) else {}
    flags = {index: described for index, described in flags.items() if index not in matched}

    part_indices = {index for parts in time_parts.values() for index in parts.values()}
    checked = {*flags, *unit_columns, *part_indices, *(index for *_, index in related)}
    checked |= {index for indices in versions.values() for index in indices}
    checked |= {index for index, name in enumerate(unmatched) if name and include_unmatched}
    table = load_columns(candidates, checked)
    table = replace(
        table, column_names={get_column_key(i): column_names[i] for i in sorted(matched | checked)}
    )

    for meaning, spec, index in related:
        column = get_column_key(index)
        is_harmless = spec.allow_constant and table.cells[column].nunique() <= 1
        if not (index in flags or is_harmless or table.is_blank(column)):
            raise build_unread_error(table, column, meaning, settings, spec.get_example(meaning))
    for index in unit_columns:
        if unit := read_unit_column(table, get_column_key(index)):
            if normalise_name(column_names[index]) not in UNIT_COLUMN_NAMES:
                remedy = "the unit of a column, which belongs in that column's heading"
                raise build_unread_error(table, get_column_key(index), remedy, settings)
            table = replace(table, unit=unit)

    used = part_indices | set(unit_columns)
    # A filter may depend on the other fields, so those are selected first.
    for field, spec in sorted(specs.items(), key=lambda item: bool(item[1].filter_candidates)):
        if parts := time_parts.get(field, {}):
            times = format_time_parts(table, {p: get_column_key(i) for p, i in parts.items()})
            table = table.add_column(
                field, ", ".join(column_names[i] for i in parts.values()), times
            )
        elif candidates[field]:
            candidate_indices = {get_column_key(index): index for index in candidates[field]}
            version_fields = list(map(get_column_key, versions.get(field, [])))
            column = _select_candidate(
                table, field, spec, list(candidate_indices), version_fields, settings
            )
            table = table.copy_column(column, field)
            used.add(index := candidate_indices[column])
            if spec.is_measured:
                flag_fields = list(map(get_column_key, get_applicable_flags(flags, index)))
                table = drop_flagged_values(table, field, flag_fields, settings)
    retained = [field for field in specs if field in table]
    retained += [get_column_key(i) for i in sorted((matched | checked) - used) if include_unmatched]
    return replace(
        table,
        cells=table.cells[retained],
        column_names={field: table.column_names[field] for field in retained},
    )
