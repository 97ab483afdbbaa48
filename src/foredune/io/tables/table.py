"""Reads a table from text, a workbook or a DataFrame, and selects its columns by field."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from foredune.errors import UserError, suggest_name
from foredune.io.config import ColumnConfig
from foredune.io.encoding import decode_text
from foredune.io.tables.cells import Table
from foredune.io.tables.column_selection import get_column_key, has_field, select_columns
from foredune.io.tables.columns import FieldSpecs, build_field_specs, rename_columns
from foredune.io.tables.rows import (
    Header,
    is_fully_split,
    iter_header_candidates,
    normalise_name,
    read_rows,
    split_header,
)
from foredune.io.tables.text import is_synthetic_label, read_leading_bytes, read_matching_sheet


def _find_header(
    text: str, required: FieldSpecs, settings: ColumnConfig | None
) -> tuple[Header, list[str]]:
    """Return the header with the most `required` fields, and the fields that it lacks."""
    best, specs = (Header(1, ",", []), list(required)), build_field_specs(required)
    for header in filter(is_fully_split, iter_header_candidates(text)):
        column_names = rename_columns(header.column_names, settings)
        missing = [field for field, spec in specs.items() if not has_field(spec, column_names)]
        if not missing:
            return header, []
        if len(missing) < len(best[1]):
            best = header, missing
    return best


def has_header(text: str, required: FieldSpecs, settings: ColumnConfig | None = None) -> bool:
    """Whether a leading line of `text` names at least two of the `required` fields."""
    return len(required) - len(_find_header(text, required, settings)[1]) >= 2


def has_columns(text: str, required: FieldSpecs, settings: ColumnConfig | None = None) -> bool:
    return not _find_header(text, required, settings)[1]


def read_table_text(path: Path, required: FieldSpecs, settings: ColumnConfig | None = None) -> str:
    """Return the text of a plain or gzipped file, or of the sheet with the `required` fields."""
    return read_matching_sheet(path, lambda text: has_columns(text, required, settings))


def find_column_indices(
    location: str, column_names: Sequence[str], columns: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    """Return the column index of each present field. Earlier names take precedence."""
    keys, indices = list(map(normalise_name, column_names)), {}
    for field, names in columns.items():
        if match := next((name for name in map(normalise_name, names) if name in keys), None):
            if keys.count(match) > 1:
                raise UserError(f"{location}: two columns are called '{match}'.")
            indices[field] = keys.index(match)
    return indices


def select_frame_columns(
    source: Table,
    required: FieldSpecs,
    optional: FieldSpecs | None,
    settings: ColumnConfig | None,
    include_unmatched: bool,
) -> Table:
    """Select the fields from a `source` in memory, whose cells have the file's column names."""
    file_column_names = list(map(str, source.cells.columns))
    keys = list(map(get_column_key, range(len(file_column_names))))
    source = replace(source, cells=source.cells.set_axis(keys, axis=1))
    column_names = rename_columns(file_column_names, settings)
    for field, spec in build_field_specs(required).items():
        if not has_field(spec, column_names):
            raise UserError(
                f"{source.path}: has no column '{spec.get_example(field)}'. It has "
                f"{', '.join(file_column_names[:20]) or 'no columns'}."
                f"{suggest_name(spec.names[0], column_names)}"
            )
    if source.cells.index.empty:
        raise UserError(f"{source.path}: has no rows.")
    specs = build_field_specs({**required, **(optional or {})})
    return select_columns(
        str(source.path),
        file_column_names,
        lambda *_: source,
        specs,
        settings,
        include_unmatched=include_unmatched,
    )


def wrap_frame(
    frame: pd.DataFrame,
    name: str,
    required: FieldSpecs,
    optional: FieldSpecs | None = None,
    *,
    include_unmatched: bool = False,
) -> Table:
    """Select and validate the columns of `frame` as for a file. Rows are numbered from one."""
    cells = frame.astype(object).where(frame.notna(), "").set_axis(range(1, len(frame) + 1))
    source = Table(Path(name), cells, {})
    return select_frame_columns(source, required, optional, None, include_unmatched)


def parse_table(
    path: Path,
    body: str,
    header: Header,
    indices: Mapping[str, int],
    numeric: Collection[str] = (),
    *,
    ragged: bool = False,
    auxiliary: Mapping[str, int] | None = None,
) -> Table:
    """Parse `body`, the text below `header`. `indices` has the column index of each field.

    The `auxiliary` columns are read too, but do not decide whether a row is data.
    """
    floats = set(indices.values()) - {i for field, i in indices.items() if field not in numeric}
    auxiliary = auxiliary or {}
    cells = read_rows(path, body, header, indices.values(), floats, ragged, auxiliary.values())
    if cells.empty:
        raise UserError(f"{path}: has no rows below its header.")
    indices = {**indices, **auxiliary}
    selected = cells[list(indices.values())].set_axis(list(indices), axis=1)
    column_names = {field: header.column_names[index] for field, index in indices.items()}
    return Table(path, selected, column_names, header.delimiter)


def read_table(
    path: Path,
    required: FieldSpecs,
    optional: FieldSpecs | None = None,
    *,
    settings: ColumnConfig | None = None,
    include_unmatched: bool = False,
    numeric: Collection[str] = (),
    text: str | None = None,
) -> Table:
    """Read the `required` fields, and the `optional` ones that are present.

    With `include_unmatched`, every other named column gets the key "column N". Listing fields as
    `numeric`, and passing the `text` from `read_table_text`, both save time.
    """
    text = read_table_text(path, required, settings) if text is None else text
    header, missing = _find_header(text, required, settings)
    specs = build_field_specs({**required, **(optional or {})})
    if missing:
        name, column_names = specs[missing[0]].get_example(missing[0]), header.column_names
        header_hint = f" Its header has {', '.join(column_names[:20])}." if column_names else ""
        remedy = " Another heading can be read with `rename_columns`." * bool(
            settings and column_names
        )
        raise UserError(
            f"{path}: found no column '{name}' in this table (text or xlsx, with a header)."
            f"{header_hint}{suggest_name(name, column_names)}{remedy}"
        )
    location = f"{path}, line {header.line}"
    body, header = split_header(text, header)

    def load_columns(candidates: Mapping[str, list[int]], checked: set[int]) -> Table:
        indices = {
            get_column_key(i): i for column_indices in candidates.values() for i in column_indices
        }
        texts = {
            i
            for field, column_indices in candidates.items()
            if field not in numeric
            for i in column_indices
        }
        floats = [field for field, index in indices.items() if index not in texts]
        auxiliary = {get_column_key(index): index for index in checked}
        if len(indices) < 2:  # a wide table, whose data are the further columns
            indices, auxiliary = indices | auxiliary, {}
        return parse_table(path, body, header, indices, floats, auxiliary=auxiliary)

    return select_columns(
        location,
        header.column_names,
        load_columns,
        specs,
        settings,
        include_unmatched=include_unmatched,
    )


def is_synthetic(path: Path) -> bool:
    """Whether the first line of the file labels it as synthetic."""
    sample = read_leading_bytes(path)
    return b"#" in sample and is_synthetic_label(
        decode_text(sample).split("\n")[0].partition("#")[2]
    )
