"""Files of `keyword = value` lines, such as params.txt, and files of plain numbers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import TypeVar

import numpy as np

from foredune.engines.text import FORTRAN_TRANSLATION, parse_number
from foredune.errors import UserError
from foredune.io.files import read_text

Option = TypeVar("Option")
_COMMENT = re.compile(r"(^|\s)[%#!].*|%.*")


@dataclass
class _Entry:
    spelling: str
    value: str
    line: int
    following: list[str] = field(default_factory=list)


class Keywords:
    """Values by case-insensitive keyword. `accessed` records the keywords that were requested.

    As in XBeach, the first value of a repeated keyword counts. `repeats` lists the later lines.
    A getter raises `UserError` for an invalid value, or an absent keyword without a default.
    """

    def __init__(self, text: str, source: Path | str) -> None:
        self.source = source
        self.accessed: set[str] = set()
        self.repeats: list[_Entry] = []
        self._entries: dict[str, _Entry] = {}
        entry = None
        for line_number, raw_line in enumerate(text.splitlines(), 1):
            line = _COMMENT.sub("", raw_line).strip()
            name, equals, value = (part.strip() for part in line.partition("="))
            if equals:
                entry = _Entry(name, value, line_number)
                if self._entries.setdefault(name.lower(), entry) is not entry:
                    self.repeats.append(entry)
            elif line and entry:
                entry.following.append(line)

    @classmethod
    def read(cls, path: Path) -> "Keywords":
        return cls(read_text(path), path)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._entries

    def create_error(self, name: str, cause: str) -> UserError:
        """Return an error that names the file, line and value of the keyword `name`."""
        entry = self._entries.get(name.lower())
        if entry is None:
            return UserError(f"{self.source}: {name}: {cause}")
        line = f", line {entry.line}" if isinstance(self.source, Path) else ""
        return UserError(f"{self.source}{line}: {entry.spelling} = {entry.value}: {cause}")

    def get_text(self, name: str, default: str | None = None) -> str:
        self.accessed.add(name.lower())
        if name in self:
            return self._entries[name.lower()].value
        if default is None:
            raise self.create_error(name, "this keyword is required.")
        return default

    def get_number(
        self, name: str, default: float | None = None, low: float = 0, high: float = inf
    ) -> float:
        text = self.get_text(name, None if default is None else "")
        if default is not None and name not in self:
            return default
        value = parse_number(text)
        if value is None:
            raise self.create_error(name, "expected one number, with a decimal point.")
        if not low <= value <= high:
            raise self.create_error(name, f"must lie between {low:g} and {high:g}.")
        return value

    def get_choice(self, name: str, options: Mapping[str, Option], default: str | None) -> Option:
        text = self.get_text(name, default).lower()
        number = parse_number(text)
        text = text if number is None else f"{number:g}"
        if text not in options:
            option_names = [option for option in options if not option.isdigit()] or options
            raise self.create_error(
                name, f"not supported; surfbeat takes {', '.join(option_names)}."
            )
        return options[text]

    def get_switch(self, name: str, default: bool) -> bool:
        return self.get_choice(name, {"0": False, "1": True}, str(int(default)))

    def get_list(self, name: str) -> list[str]:
        """Return the lines that follow a keyword which counts them, such as `nglobalvar`."""
        line_count = int(self.get_number(name, 0))
        lines = self._entries[name.lower()].following[:line_count] if line_count else []
        if len(lines) < line_count:
            raise self.create_error(name, f"only {len(lines)} lines follow it.")
        return lines

    def get_path(self, name: str) -> Path:
        return Path(self.source).parent / self.get_text(name)

    def describe_repeats(self) -> list[str]:
        """Return a warning for each later line that gives a keyword another value."""
        return [
            f"{entry.spelling} = {entry.value} on line {entry.line} is ignored: "
            f"the first value, {first_value}, counts."
            for entry in self.repeats
            if (first_value := self._entries[entry.spelling.lower()].value) != entry.value
        ]

    def list_unread_keywords(self) -> list[str]:
        return [
            entry.spelling for name, entry in self._entries.items() if name not in self.accessed
        ]


def read_rows(path: Path) -> list[list[float]]:
    """Return the finite numbers on each non-empty line of the file `path`."""
    rows = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        words = _COMMENT.sub("", line).translate(FORTRAN_TRANSLATION).split()
        try:
            row = [float(word) for word in words]
        except ValueError:
            row = [np.nan]
        if not all(-inf < value < inf for value in row):
            invalid = next(word for word in line.split() if parse_number(word.strip(",")) is None)
            raise UserError(f"{path}, line {line_number}: '{invalid}' is not a finite number.")
        if row:
            rows.append(row)
    return rows


def read_columns(path: Path, column_count: int) -> np.ndarray:
    """Return the table in the file `path`, with shape (column_count, row)."""
    rows = read_rows(path)
    if not rows:
        raise UserError(f"{path}: the file is empty.")
    for row_number, row in enumerate(rows, 1):
        if len(row) != column_count:
            raise UserError(
                f"{path}, row {row_number}: has {len(row)} numbers, expected {column_count}."
            )
    return np.array(rows).T
