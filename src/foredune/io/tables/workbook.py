"""Converts an xlsx workbook to tab-separated text, which is validated like any other table."""

import csv
import io
import warnings
import zipfile
import zlib
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path

import openpyxl

from foredune.errors import UserError

MAX_UNPACKED_BYTES = 300_000_000


def _format_cell(value: object) -> str:
    if isinstance(value, datetime):  # stored as a fraction of a day, so it needs rounding
        timestamp = (value + timedelta(seconds=0.5)).isoformat(" ", "seconds")
        return timestamp.removesuffix(" 00:00:00")
    return "" if value is None else str(value).replace("\n", " ")


@lru_cache(maxsize=1)  # readers open a file more than once, and workbooks are slow to load
def _read_visible_sheets(path: Path, _version: tuple[int, int]) -> dict[str, str]:
    with path.open("rb") as file:
        members = zipfile.ZipFile(file).infolist()
        if not any(member.filename.startswith("xl/") for member in members):
            raise UserError(f"{path}: is an archive, not an xlsx workbook. Unpack it first.")
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise UserError(
                f"{path}: unpacks to over the limit of {MAX_UNPACKED_BYTES / 1e6:.0f} MB for a "
                "workbook. Save it as CSV."
            )
        sheets = {}
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state them wrongly, which would lose rows
                text = io.StringIO()
                rows = (map(_format_cell, row) for row in sheet.iter_rows(values_only=True))
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
                sheets[sheet.title] = text.getvalue()
    return {name: text for name, text in sheets.items() if text.strip('\t\n"')} or {"": ""}


def read_workbook(path: Path) -> dict[str, str]:
    """Return the text of each visible, non-empty sheet by name, with one line for each row."""
    status = path.stat()
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles
            return _read_visible_sheets(path, (status.st_ino, status.st_mtime_ns))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError) as error:
        raise UserError(f"{path}: cannot be read as an xlsx workbook: {error}.") from None
