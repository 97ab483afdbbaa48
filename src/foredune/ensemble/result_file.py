"""The file format of a stored result: classic netCDF with an embedded checksum.

The attribute `sha256` is the digest of the whole file with that attribute's value set to zeros.
Later versions must keep it, since it is what distinguishes a new version from a damaged file.
Version 1 has no checksum; see `legacy_result.py`.
"""

import hashlib
import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import numpy as np
from scipy.io import netcdf_file

from foredune.ensemble.legacy_result import find_legacy_defect
from foredune.ensemble.run_store import DamagedResultError
from foredune.io.files import require_format, write_atomically

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
_PLACEHOLDER = b"0" * 64
# The attribute as the netCDF header encodes it: name length, padded name, type (char), length.
_CHECKSUM_PREFIX = b"\0\0\0\x06sha256\0\0\0\0\0\x02\0\0\0\x40"


class ResultMetadata(TypedDict):
    start: str  # ISO 8601 in UTC, or empty if the run has no date
    warning: str  # empty if the engine gave none
    seconds: float  # the run's wall time


class StoredResult(NamedTuple):
    arrays: dict[str, np.ndarray]  # by variable name, big-endian, as the engine shaped them
    metadata: ResultMetadata


def _split_at_checksum(content: bytes) -> tuple[bytes, bytes, bytes] | None:
    head, prefix, tail = content.partition(_CHECKSUM_PREFIX)
    size = len(_PLACEHOLDER)
    return (head + prefix, tail[:size], tail[size:]) if prefix else None


def _compute_checksum(head: bytes, tail: bytes) -> bytes:
    digest = hashlib.sha256(head + _PLACEHOLDER)
    digest.update(tail)
    return digest.hexdigest().encode()


def write_result(path: Path, result: "xr.Dataset", *, durable: bool = False) -> None:
    """Write `result` atomically with its checksum. `durable` also flushes it to the disk."""
    labelled = result.assign_attrs(format_version=FORMAT_VERSION, sha256=_PLACEHOLDER.decode())
    parts = _split_at_checksum(bytes(labelled.to_netcdf(engine="scipy")))
    assert parts, "the header holds the placeholder"
    head, _, tail = parts
    with write_atomically(path, durable=durable) as partial_path:
        partial_path.write_bytes(head + _compute_checksum(head, tail) + tail)


def _parse_result(content: bytes) -> tuple[StoredResult, int]:
    """Return the result and its version. SciPy's reader is several times faster than xarray."""
    with netcdf_file(io.BytesIO(content), mmap=False) as file:
        metadata = ResultMetadata(
            start=getattr(file, "start", b"").decode(),
            warning=getattr(file, "warning", b"").decode(),
            seconds=float(getattr(file, "seconds", 0)),
        )
        arrays = {name: variable.data for name, variable in file.variables.items()}
        return StoredResult(arrays, metadata), int(file.format_version)


def read_result(path: Path) -> StoredResult:
    """Return the result at `path` after verifying its checksum, or raise `DamagedResultError`."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise DamagedResultError(path, "the file is missing") from None
    if parts := _split_at_checksum(content):
        head, checksum, tail = parts
        if checksum != _compute_checksum(head, tail):
            raise DamagedResultError(path, "the checksum does not match")
        result, version = _parse_result(content)
        require_format(path, version, FORMAT_VERSION)
        return result

    try:
        result, version = _parse_result(content)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, SyntaxError):
        raise DamagedResultError(path, "the netCDF structure is invalid") from None
    if version != 1:
        raise DamagedResultError(path, "the checksum is missing")
    if defect := find_legacy_defect(content, result.arrays):
        raise DamagedResultError(path, defect)
    return result
