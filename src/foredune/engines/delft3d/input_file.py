"""Parse and edit an .mdf, .mor, .sed, .mdw or .mdu file, preserving all other bytes."""

import re
from collections.abc import Mapping
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from foredune.engines.text import parse_number
from foredune.errors import UserError

_SECTION = re.compile(r"\s*\[([^\]]*)\]")
_ENTRY = re.compile(r"[ \t]*(\w+)[ \t]*(=)[ \t]*(#[^#\r]*#|[^\s]*)")
_MDU_ENTRY = re.compile(r"[ \t]*(\w+)[ \t]*(=)[ \t]*([^\s#]*)")  # here # starts a comment
_CONTINUATION = re.compile(r"\s+[^\s=\[][^=]*")
_TRUE = ("y", "yes", "t", "true", ".true.", "1")


class KeywordAddress(NamedTuple):
    """`repeat` indexes a section that recurs, such as [Sediment]. In an .mdf, `section` is ""."""

    section: str
    keyword: str
    repeat: int = 0

    def get_key(self) -> tuple[str, str, int]:
        return self.section.lower(), self.keyword.lower(), self.repeat


class Entry(NamedTuple):
    line: int
    match: re.Match[str]


class InputFile:
    def __init__(self, text: str, path: Path) -> None:
        self.path, self.lines = path, text.split("\n")
        self.is_mdf = path.suffix.lower() == ".mdf"
        self.entries: dict[tuple[str, str, int], Entry] = {}
        self.last_lines: dict[tuple[str, int], int] = {("", 0): 0}  # of each section
        pattern = _MDU_ENTRY if path.suffix.lower() == ".mdu" else _ENTRY
        section = ("", 0)
        for index, line in enumerate(self.lines):
            if header := _SECTION.match(line):
                name = header[1].strip().lower()
                section = (name, self.count_sections(name))
                self.last_lines[section] = index
            elif match := pattern.match(line):
                key = (section[0], match[1].lower(), section[1])
                self.entries.setdefault(key, Entry(index, match))  # Delft3D takes the first
                self.last_lines[section] = index
            elif line.strip() and line.lstrip()[0] not in "*#":  # continues the keyword above
                self.last_lines[section] = index

    def count_sections(self, section: str) -> int:
        return sum(name == section.lower() for name, _ in self.last_lines)

    def __contains__(self, address: KeywordAddress) -> bool:
        return address.get_key() in self.entries

    def create_error(self, address: KeywordAddress, cause: str) -> UserError:
        entry = self.entries.get(address.get_key())
        line_label = f", line {entry.line + 1}" if entry else ""
        return UserError(f"{self.path}{line_label}: {address.keyword}: {cause}")

    def get_text(self, address: KeywordAddress) -> str:
        """Return the first word or #string# of the value, or "" if there is none."""
        entry = self.entries.get(address.get_key())
        return entry.match[3].strip("#").strip() if entry else ""

    def get_words(self, address: KeywordAddress) -> list[str]:
        entry = self.entries.get(address.get_key())
        return entry.match.string[entry.match.end(2) :].partition("#")[0].split() if entry else []

    def get_value(self, address: KeywordAddress) -> float | None:
        """Return the value as a number, or None if it is absent or not one number."""
        return None if "," in self.get_text(address) else parse_number(self.get_text(address))

    def get_number(self, address: KeywordAddress, default: float | None = None) -> float:
        value = self.get_value(address) if self.get_text(address) else default
        if value is None:
            raise self.create_error(address, "needs one number, with a decimal point.")
        return value

    def is_on(self, address: KeywordAddress) -> bool:
        return self.get_text(address).lower() in _TRUE

    def is_aligned(self, address: KeywordAddress) -> bool:
        """Check the column of the `=`: older .mdf keywords are read at that of the first line."""
        entry, column = self.entries.get(address.get_key()), self.lines[0].find("=")
        return not (self.is_mdf and entry) or entry.match.start(2) <= column < entry.match.start(3)

    def remove_entry(self, address: KeywordAddress) -> "InputFile":
        """Return the file without the line of `address` and its continuation lines."""
        if not (entry := self.entries.get(address.get_key())):
            return self
        following_lines = dropwhile(_CONTINUATION.fullmatch, self.lines[entry.line + 1 :])
        return InputFile("\n".join([*self.lines[: entry.line], *following_lines]), self.path)

    def edit_values(self, values: Mapping[KeywordAddress, str]) -> str:
        """Return the file's text with `values` set.

        A value of several words replaces as many. An absent keyword is appended to its section.
        """
        lines = list(self.lines)
        added: dict[int, list[str]] = {}
        for address, value in sorted(values.items()):
            if entry := self.entries.get(address.get_key()):
                line, (start, end) = lines[entry.line], entry.match.span(3)
                extra_count = 0 if value.startswith("#") else value.count(" ")
                extra_words = re.match(rf"(?:[ \t]+[^\s#]+){{0,{extra_count}}}", line[end:])
                gap = " " * (start == end and line[end : end + 1] == "#")
                lines[entry.line] = (
                    line[:start]
                    + value
                    + gap
                    + line[end + (extra_words.end() if extra_words else 0) :]
                )
            elif (last := self.last_lines.get((address.section.lower(), address.repeat))) is None:
                raise self.create_error(address, f"the file has no [{address.section}] to hold it.")
            else:
                name = address.keyword.ljust(lines[0].find("=") if self.is_mdf else 0)
                added.setdefault(last, []).append(f"{name}{' ' * (not self.is_mdf)}= {value}")
        cr = "\r" * lines[0].endswith("\r")
        for last, new_lines in added.items():
            last_break = cr * lines[last].endswith("\r")  # none, on a last line that has no break
            lines[last] = f"{cr}\n".join([lines[last].removesuffix("\r"), *new_lines]) + last_break
        return "\n".join(lines)
