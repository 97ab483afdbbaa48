"""Text and numbers in the input files of Fortran models."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

FORTRAN_TRANSLATION = str.maketrans("dD,", "ee ")  # exponent letters and list separators
BYTE_ENCODING = "latin-1"  # maps each byte to one character and back


def decode_for_editing(content: bytes | Path) -> str:
    """Decode a file for editing: `encode(BYTE_ENCODING)` restores every byte of any encoding."""
    return (content.read_bytes() if isinstance(content, Path) else content).decode(BYTE_ENCODING)


def parse_number(text: str) -> float | None:
    """Return the finite number in `text`, which may have a `D` exponent, or None."""
    try:
        value = float(text.translate(FORTRAN_TRANSLATION))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def format_number(value: float) -> str:
    """Format `value` with up to 10 significant digits."""
    return format(float(value), ".10g")


def format_rows(rows: np.ndarray, formats: Sequence[str]) -> str:
    """Format `rows`, of shape (row, column), as lines of the space-separated %-`formats`."""
    template = " ".join(formats) + "\n"
    return "".join(template % tuple(row) for row in rows.tolist())
