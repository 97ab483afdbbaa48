"""Size-limited reads, atomic writes, hashes and format versions."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foredune.errors import UserError, describe_os_error
from foredune.io.encoding import decode_text

MAX_INPUT_BYTES = 1_000_000_000


@contextmanager
def report_read_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {describe_os_error(error)}.") from None


def validate_file_size(path: Path) -> None:
    with report_read_errors(path):
        if path.stat().st_size > MAX_INPUT_BYTES:
            raise UserError(f"{path}: larger than the limit of {MAX_INPUT_BYTES / 1e9:.0f} GB.")


def read_bytes(path: Path) -> bytes:
    validate_file_size(path)
    with report_read_errors(path):
        return path.read_bytes()


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path))


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def write_atomically(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path, then rename it to `path`. `durable` syncs it to disk first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield temporary_path
        if durable:
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_json(path: Path, content: Any, indent: int | None = 1) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=indent, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(read_bytes(path))


def require_format(path: Path, version: object, supported: int) -> None:
    if version != supported:
        raise UserError(
            f"{path}: has format version {version}, and this Foredune reads version {supported}. "
            "Upgrade Foredune to open it."
        )
