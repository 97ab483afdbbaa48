"""Finds the header of a text table, and splits the rows below it into cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.errors import UserError

MAX_COLUMNS = 100_000
MAX_PREAMBLE_LINES = 100
BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "mm", "-", "--"}

DELIMITERS = ",;\t|"  # besides runs of spaces, for which " " stands
GROUPED_NUMBER = r"[-+]?[1-9]\d{{0,2}}(?:\{0}\d{{3}})+"  # a template for the thousands mark
DECIMAL_POINT = re.compile(rf"(?!{GROUPED_NUMBER.format('.')}$)[-+]?\d*\.\d+")  # as in 0.500, 1.25
_MAX_LINE_LENGTH = 5_000_000
_COMMA_NUMBER = r"[-+]?\d+,\d+(?:e[-+]?\d+)?"
_SPACED_DECIMAL_COMMA = re.compile(
    rf"(?i)(?:\d|\bnan) +{_COMMA_NUMBER}(?: +\S|\s*$)|^\s*{_COMMA_NUMBER} +[-+\dn]"
)
_UNIT_CELL = re.compile(
    r"(?i)[(\[].*[)\]]|-?|utc|gmt|[cmk]?m[23²³]?(?:/m)?|ft|feet|met(?:er|re)s?|s|sec(?:onds)?|h|hours"
    r"|d|days|°c?|deg\w*"
)


class Header(NamedTuple):
    line: int  # one-based; the rows start on the next line
    delimiter: str
    column_names: list[str]


def normalise_name(name: str) -> str:
    """Return the form in which names are compared: 'hs_m' for 'Hs (m)', 'HS_M' and 'hs m'."""
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a sort key by which T2 precedes T10, and -91 precedes -46."""
    tokens = re.split(r"(^-\d{1,18}|\d{1,18})", name.lower())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], name


def get_leading_lines(text: str) -> list[str]:
    end = 0
    for _ in range(MAX_PREAMBLE_LINES):
        end = text.find("\n", end) + 1 or len(text)
    return text[:end].split("\n")[:MAX_PREAMBLE_LINES]


def detect_delimiter(data_row: str) -> str:
    """Return the delimiter of a table without a header, from one `data_row`.

    A comma is a decimal mark if the row has another delimiter, or is inside a number that spaces
    separate from the next.
    """
    fallback = "," if "," in data_row and not _SPACED_DECIMAL_COMMA.search(data_row) else " "
    return next((delimiter for delimiter in DELIMITERS[1:] if delimiter in data_row), fallback)


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the stripped cells of `line`, or none if one exceeds the csv module's size limit."""
    with suppress(csv.Error):
        rows = csv.reader(
            [line[:_MAX_LINE_LENGTH].strip(" ")], delimiter=delimiter, skipinitialspace=True
        )
        return [cell.strip() for cell in next(rows, [])]
    return []


def iter_header_candidates(text: str) -> Iterator[Header]:
    """Yield each leading line split at each delimiter: spaces last, which also split titles."""
    lines = get_leading_lines(text)
    for delimiters in (DELIMITERS, " "):
        for line_number, line in enumerate(lines, 1):
            for delimiter in delimiters:
                if delimiter in line:
                    yield Header(line_number, delimiter, split_line(line, delimiter))


def is_fully_split(header: Header) -> bool:
    """Whether `header` was not split at spaces while it contains another delimiter."""
    return header.delimiter != " " or not re.search(f"[{DELIMITERS}]", "".join(header.column_names))


def _to_text(cells: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    return cells.astype(object).where(cells.notna(), "").map(str)


def _drop_total_row(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop a last row that is labelled as a total and holds only the column sums."""
    last = _to_text(cells.iloc[-1:]).iloc[0]
    label = last.str.fullmatch(r"(?i)\s*(?:grand )?(?:totaa?ls?|sum):?\s*")
    if not label.any():
        return cells
    sums = cells.loc[:, ~label & (last != "")].replace(",", ".", regex=True)
    sums = sums.apply(pd.to_numeric, errors="coerce").astype(float)
    return cells.iloc[:-1] if np.allclose(sums.iloc[:-1].sum(), sums.iloc[-1], 1e-3) else cells


def _drop_non_data_rows(cells: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Drop empty rows, comments, and headers that are repeated where files were concatenated."""
    first = cells[0].to_numpy()
    suspect_rows = cells[
        np.isin(first.astype("U1"), ["", *"#`\t\xa0"]) | (first == header.column_names[0])
    ]
    if suspect_rows.empty:
        return cells
    suspect_rows, header_cells = _to_text(suspect_rows), [*header.column_names, ""]
    blank = suspect_rows.map(str.strip).eq("").all(axis=1)
    repeated = (suspect_rows == [header_cells[column] for column in cells.columns]).all(axis=1)
    comment = suspect_rows[0].str.match(r"# |#$|```" if header.delimiter != " " else r"#\D|#$|```")
    return cells.drop(suspect_rows.index[blank | repeated | comment])


def _parse_cells(
    body: str, header: Header, data_columns: Collection[int], float_columns: set[int]
) -> pd.DataFrame:
    """Parse `body`, with an extra column that reveals excess cells, as from decimal commas."""
    columns = sorted({0, *data_columns, len(header.column_names)})
    numbered_header = header.delimiter.join(map(str, range(columns[-1] + 1)))
    cells = pd.read_csv(
        io.BytesIO(f"{numbered_header}\n{body}".encode()),
        sep=r"\s+" if header.delimiter == " " else header.delimiter,
        usecols=columns,
        index_col=False,
        dtype={str(column): object for column in columns if column not in float_columns},
        low_memory=not float_columns,  # one inferred type for a whole column
        na_filter=bool(float_columns),
        na_values={str(column): [""] for column in float_columns},
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).rename(columns=int)
    for column in float_columns:
        is_numeric = cells[column].dtype.kind in "fiu"
        cells[column] = (
            cells[column].astype(float) if is_numeric else _to_text(cells[column]).astype(object)
        )
    return cells


def read_rows(
    path: Path,
    body: str,
    header: Header,
    data_columns: Collection[int],
    numeric: Collection[int] = (),
    ragged: bool = False,
    auxiliary: Collection[int] = (),
) -> pd.DataFrame:
    """Return the `data_columns` of `body`, the text below `header`, indexed by line number.

    Cells are text, except that `numeric` columns with only plain numbers are floats, which is much
    faster. With `ragged`, space-delimited rows may have fewer cells. The `auxiliary` columns are
    read too, but do not decide whether a row is data.
    """
    if (overflow_column := len(header.column_names)) > MAX_COLUMNS:
        raise UserError(f"{path}: has more than the limit of {MAX_COLUMNS:,} columns.")
    # Between tabs, 1.200 may have a thousands point, and must stay text to be checked.
    is_unambiguous = header.delimiter == "," or (
        header.delimiter == "\t"
        and ("." not in body or any(map(DECIMAL_POINT.fullmatch, body[:10_000].split())))
    )
    float_columns = set(numeric) - {0} if is_unambiguous else set()
    try:
        cells = _parse_cells(body, header, {*data_columns, *auxiliary}, float_columns)
    except pd.errors.ParserError as error:
        cause = re.sub(r"row (\d+)", lambda row: f"line {int(row[1]) + header.line}", str(error))
        cause = cause.rpartition("error: ")[2].replace("EOF inside string", "an unclosed quote")
        raise UserError(f"{path}: {cause.strip()}.") from None
    cells.index += header.line + 1
    auxiliary_cells = cells[sorted(set(auxiliary) - {0, *data_columns})]
    cells = _drop_non_data_rows(cells.drop(columns=auxiliary_cells.columns), header)
    cells = _drop_total_row(cells) if len(cells) > 1 else cells
    extra = cells[overflow_column][cells[overflow_column].to_numpy().astype(bool)].str.strip() != ""
    if extra.any():
        raise UserError(f"{path}, line {extra.idxmax()}: has more cells than the header.")
    if header.delimiter == " " and not ragged and (short := cells[max(data_columns)] == "").any():
        raise UserError(
            f"{path}, line {short.idxmax()}: has fewer cells than the header. Between spaces, "
            "write NaN for a missing value."
        )
    return cells if auxiliary_cells.empty else cells.join(auxiliary_cells)


def split_header(text: str, header: Header) -> tuple[str, Header]:
    """Return the text below `header`, and the header with any row of units merged into it."""
    first, _, rest = (body := "".join(text.split("\n", header.line)[header.line :])).partition("\n")
    units = split_line(first, header.delimiter)
    if (
        len(units) != len(header.column_names)
        or not any(units)
        or not all(map(_UNIT_CELL.fullmatch, units))
    ):
        return body, header
    column_names = [
        name
        if not normalise_name(unit) or normalise_name(name).endswith(f"_{normalise_name(unit)}")
        else f"{name} ({unit.strip('()[]')})"
        for name, unit in zip(header.column_names, units, strict=True)
    ]
    return rest, Header(header.line + 1, header.delimiter, column_names)
