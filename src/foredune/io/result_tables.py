"""The CSV tables that Foredune writes, and reads back."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from foredune.io.files import write_atomically

_TEXT_COLUMNS = ["profile_id", "line", "set", "station", "storm", "run", "candidate", "typical"]
_DEGREES = re.compile(r"(?:lon|lat)(?:_deg|g?itude(?:_deg)?)")
_ROW_CHUNK_SIZE = 200_000
SYNTHETIC_LABEL = "Synthetic data made by Foredune. It describes no real place."
# A spreadsheet would run these as formulas. An apostrophe makes them text.
_FORMULA = re.compile(r"^(?=['\t\r]|\s*(?:[=@]|[-+](?![\d.]*$)))")
# csv.writer quotes any cell that contains a character of its line terminator. Semicolons and tabs
# need quotes, because spreadsheets in many locales split cells there.
_QUOTING_TERMINATOR = ";\t\r\n"


def _escape_texts(values: Iterable[object]) -> list[str]:
    """Return each value as a CSV cell that a spreadsheet treats as text."""
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator=_QUOTING_TERMINATOR)
    # The second cell prevents the quoting of an empty text as the only cell of a row.
    writer.writerows((_FORMULA.sub("'", str(value)), "") for value in values)
    return [line.removesuffix(f",{_QUOTING_TERMINATOR}") for line in lines]


def _format_column(column: pd.Series) -> list[str]:
    """Format each distinct value once, which is several times faster than `to_csv`."""
    codes, values = pd.factorize(column)
    if pd.api.types.is_float_dtype(column):
        # Seven digits would give a longitude an error of ten metres.
        template = "%.10g," if _DEGREES.fullmatch(str(column.name)) else "%.7g,"
        texts = (template * len(values) % tuple(values.tolist())).split(",")[:-1]
    elif column.dtype.kind in "biuM":
        texts = values.astype(str).tolist()
    else:
        texts = _escape_texts(values.tolist())
    return np.array([*texts, ""], object)[codes].tolist()  # a missing value has the code -1


def write_table(path: Path, table: pd.DataFrame) -> None:
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(",".join(_escape_texts(table.columns)) + "\n")
        for start in range(0, len(table), _ROW_CHUNK_SIZE):
            chunk = table.iloc[start : start + _ROW_CHUNK_SIZE]
            columns = (_format_column(column) for _, column in chunk.items())
            # csv.writer is much slower for whole rows. Quotes keep a row of one empty cell.
            lines = [",".join(row) or '""' for row in zip(*columns, strict=True)]
            file.write("\n".join([*lines, ""]))


def write_synthetic_table(path: Path, table: pd.DataFrame) -> None:
    """Write an example input, whose first line labels it and its results as synthetic."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(f"# {SYNTHETIC_LABEL}\n{table.to_csv(index=False)}")


def to_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return the rows with None for missing values, for JSON and templates."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def read_result_table(path: Path, names: Iterable[str] = ()) -> pd.DataFrame:
    """Read a table from `write_table`. `names` lists further columns to keep as text."""
    text = dict.fromkeys([*_TEXT_COLUMNS, *names], str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    for column in table.columns.intersection(list(text)):
        table[column] = table[column].str.removeprefix("'")
    return table
