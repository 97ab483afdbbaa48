"""NOOS, as MATROOS writes it: blocks of `# key : value` lines, then times and values."""

import re
from pathlib import Path

from foredune.io.config import RecordConfig
from foredune.io.formats.series import ParsedFile, Series, parse_time_axis
from foredune.io.quantities import Quantity, get_quantity
from foredune.io.tables.rows import Header, get_leading_lines
from foredune.io.tables.table import parse_table

_METADATA_LINE = re.compile(
    r"^#\s*(location|source|unit|timezone)\s*:(.*)", re.MULTILINE | re.IGNORECASE
)
_BLOCK = re.compile(r"((?:\s*#.*\n)+)([^#]*)")
_UNITS = {"waterlevel": "m", "wave_height": "m", "wave_period": "s", "wave_dir": "deg"}


def _parse_metadata(comments: str) -> dict[str, str]:
    metadata = {name.lower(): value.strip() for name, value in _METADATA_LINE.findall(comments)}
    return {name: "" if value == "None" else value for name, value in metadata.items()}


def _classify_series(unit: str, source: str) -> tuple[str, Quantity, Quantity | None]:
    """Return the name, the quantity and, if `source` is a model, the quantity it forecasts."""
    quantity = Quantity.mean_period if unit == "wave_period" else get_quantity(unit)
    if re.search("_(?:hwlw|max|min)$", unit) and unit.startswith("waterlevel"):
        quantity = Quantity.extremes
    if not source or source.lower().startswith("observ"):
        return unit, quantity, None
    if quantity == Quantity.level:
        quantity = Quantity.tide if "astro" in source.lower() else Quantity.modelled_level
    return f"{unit} ({source})", quantity, quantity


def read_noos(path: Path, text: str, record: RecordConfig) -> ParsedFile | None:
    leading_lines = get_leading_lines(text)
    first_row = next(
        (line for line in leading_lines if line.strip() and line.lstrip()[0] != "#"), "0" * 12
    )
    if not (
        {"unit", "location"} <= _parse_metadata("\n".join(leading_lines)).keys()
        and first_row.strip()[:12].isdigit()
    ):
        return None
    metadata: dict[str, str] = {}
    series, line, offset = [], 0, 0
    for block in _BLOCK.finditer(text):
        metadata |= _parse_metadata(block[1])
        line, offset = line + text.count("\n", offset, block.end(1)), block.end(1)
        if block[2].strip():
            name, quantity, forecast_of = _classify_series(
                metadata.get("unit", "").lower(), metadata.get("source", "")
            )
            zone = metadata.get("timezone", "").upper().replace("MET", "UTC+1")
            header = Header(line, " ", [f"time ({zone})" if zone else "time", name])
            table = parse_table(path, block[2], header, {"time": 0, "value": 1}, ragged=True)
            unit = next((unit for prefix, unit in _UNITS.items() if name.startswith(prefix)), None)
            time_axis = parse_time_axis(table, record)
            station = metadata.get("location", "")
            series.append(
                Series(table, "value", time_axis, quantity, unit, station, forecast_of=forecast_of)
            )
    return ParsedFile("NOOS", series)
