"""Compare the values that XBeach echoes in XBlog.txt with those in its input files.

XBeach echoes a value as it parses it, before any rescaling, with four decimals.
"""

import math
import re
from collections import defaultdict
from pathlib import Path

from foredune.engines.text import parse_number
from foredune.engines.xbeach.keywords import Keywords
from foredune.engines.xbeach.numbers import LIST_KEYWORDS
from foredune.ensemble.failures import FailureReason, RunError

_FILE_HEADER = re.compile(r"XBeach reading from\s*(.*?)\s*$", re.MULTILINE)
_ECHO = re.compile(r"^[ \t]*(\w+)[ \t]*=[ \t]*(\S+)(.*)", re.MULTILINE)
_DECIMAL_COMMA = re.compile(r"-?\d*,\d\S*")
_ALIASES = {"darcy": "laminar", "modflow": "turbulent"}
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE = 1e-4, 2e-6


def _parse_echoes(log: str) -> dict[str, dict[str, list[str]]]:
    """Return the echoed values by input file and keyword. params.txt precedes any header."""
    echoes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    sections = ["params.txt", *_FILE_HEADER.split(log)]
    for file_name, section in zip(sections[::2], sections[1::2], strict=True):
        for keyword, value, remark in _ECHO.findall(section):
            if value + remark.rstrip() != "None specified":
                echoes[file_name][keyword.lower()].append(value)
    return echoes


def _is_number_echoed(value: float, echoes: list[float]) -> bool:
    return any(
        math.isclose(value, echo, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)
        for echo in echoes
    )


def _is_echoed(keyword: str, written: str, echoes: list[str]) -> bool:
    numbers = [number for number in map(parse_number, echoes) if number is not None]
    words = written.replace(",", " ").split()
    if _DECIMAL_COMMA.fullmatch(written) and numbers:  # or a list, of which all items must be used
        items = map(parse_number, words)
        return keyword in LIST_KEYWORDS and all(
            item is not None and _is_number_echoed(item, numbers) for item in items
        )
    if not words or not re.fullmatch(r"[\w.+-]+", words[0], re.ASCII):
        return True
    if (value := parse_number(words[0])) is not None:
        return not numbers or _is_number_echoed(value, numbers)  # a code is echoed as its name
    word = words[0].lower()
    return any(echo.lower().startswith((word, _ALIASES.get(word, word))) for echo in echoes)


def validate_echoes(case_directory: Path, log: str) -> None:
    """Raise `RunError` if XBeach ran with another value than an input file gives."""
    for file_name, echoes in _parse_echoes(log).items():
        if not (case_directory / file_name).is_file():
            continue
        keywords = Keywords.read(case_directory / file_name)
        for keyword, values in echoes.items():
            if not _is_echoed(keyword, written := keywords.get_text(keyword, ""), values):
                raise RunError(
                    FailureReason.BAD_INPUT,
                    f"XBeach used {keyword} = {values[0]}, not {written} as in {file_name}",
                )
