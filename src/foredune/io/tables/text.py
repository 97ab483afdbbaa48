"""Reads a table's text from a plain file, a gzip file, a workbook or a zip archive."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foredune.errors import UserError
from foredune.io.encoding import decode_text
from foredune.io.files import MAX_INPUT_BYTES, read_text, report_read_errors

NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_GZIP, _ZIP, _OLE2 = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OTHER_SYNTHETIC = re.compile(
    r"\bno[nt]?\W+(?:an? )?synthetic|synthetic(?:[- _]aperture| \w+ (?:removed|subtracted))"
)
_RECORD_NAME = r"(?i)^(?!xl/|__MACOSX/).*\.(?:nc|csv)$"


def is_synthetic_label(text: str) -> bool:
    """Whether `text` calls the data synthetic, rather than a radar or a part that was removed."""
    return "synthetic" in _OTHER_SYNTHETIC.sub("", text.lower())


def read_leading_bytes(path: Path) -> bytes:
    with report_read_errors(path), path.open("rb") as file:
        return file.read(512)


def _validate_unpacked_size(path: Path, size: int) -> None:
    if size > MAX_INPUT_BYTES:
        raise UserError(f"{path}: unpacks to over the limit of {MAX_INPUT_BYTES / 1e9:.0f} GB.")


@contextmanager
def _report_unpack_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise UserError(f"{path}: cannot be unpacked: {error}.") from None


def _read_gzip(path: Path) -> str:
    with _report_unpack_errors(path), gzip.open(path) as file:
        content = file.read(MAX_INPUT_BYTES + 1)
    _validate_unpacked_size(path, len(content))
    return decode_text(content)


def read_archive_members(path: Path) -> dict[Path, bytes]:
    """Return the netCDF and CSV files in a zip archive. A workbook or any other file has none."""
    if not read_leading_bytes(path).startswith(_ZIP):
        return {}
    with _report_unpack_errors(path), zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if re.search(_RECORD_NAME, m.filename)]
        _validate_unpacked_size(path, sum(member.file_size for member in members))
        return {Path(f"{path}/{member.filename}"): archive.read(member) for member in members}


def read_sheets(path: Path) -> dict[str, str]:
    """Return each sheet's text by name. Any file but a workbook has one unnamed sheet."""
    signature = read_leading_bytes(path)
    if signature.startswith(_ZIP):
        from foredune.io.tables.workbook import read_workbook

        return read_workbook(path)
    if signature.startswith(_OLE2):
        raise UserError(f"{path}: is an old or a locked workbook. Save it as .xlsx or as CSV.")
    return {"": _read_gzip(path) if signature.startswith(_GZIP) else read_text(path)}


def read_matching_sheet(path: Path, is_match: Callable[[str], object]) -> str:
    """Return the one sheet whose text `is_match`, or the first if none is."""
    sheets = read_sheets(path)
    names = [name for name, text in sheets.items() if name and is_match(text)] or list(sheets)[:1]
    if len(names) > 1:
        raise UserError(
            f"{path}: sheets '{names[0]}' and '{names[1]}' both hold such a table. Hide all "
            "but one, or join them."
        )
    return sheets[names[0]]
