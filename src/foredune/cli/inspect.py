"""`foredune inspect`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from foredune.cli.inspection.detection import inspect_files
from foredune.cli.inspection.result import (
    InspectionResult,
    parse_settings,
    strip_control_characters,
)

_MAX_DISPLAYED_ROWS = 30


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return " to ".join(map(_format_value, value))
    return f"{value:.7g}" if isinstance(value, float) else "" if value is None else str(value)


def _format_table(rows: Sequence[Mapping[str, object]]) -> Iterator[str]:
    names = list(dict.fromkeys(name for row in rows for name in row if _format_value(row[name])))
    cells = [
        names,
        *([_format_value(row.get(name)) for name in names] for row in rows[:_MAX_DISPLAYED_ROWS]),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells if rows else ():
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
    if len(rows) > _MAX_DISPLAYED_ROWS:
        yield f"and {len(rows) - _MAX_DISPLAYED_ROWS:,} more, which --json lists"


def _format_result(name: str, result: InspectionResult) -> Iterator[str]:
    yield f"{name}: {result.kind} ({result.format})"
    extent = {"time_zone": result.time_zone, **result.extent}
    sections = {
        "Columns": list(_format_table(result.columns)),
        "Extent": [
            f"{k.replace('_', ' ')}: {_format_value(v)}"
            for k, v in extent.items()
            if _format_value(v)
        ],
        "Gaps": list(_format_table(result.gaps)),
        "Dropped": list(_format_table(result.dropped)),
        "Notes": result.notes,
        "To be stated in the config": list(result.needs.values()),
        "Config": result.config.splitlines(),
    }
    for title, lines in sections.items():
        if lines:
            yield from ("", title, *(f"  {line}" for line in lines))


def show_inspection(files: Sequence[Path], settings: Sequence[str], as_json: bool) -> None:
    result = inspect_files(files, parse_settings(settings))
    name = str(files[0]) + f" and {len(files) - 1} more" * (len(files) > 1)
    if as_json:
        print(json.dumps({"file": name, **asdict(result)}, indent=1, allow_nan=False))
        return
    for line in _format_result(name, result):
        print(strip_control_characters(line))
