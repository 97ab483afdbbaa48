"""Rijkswaterstaat's DIA and WIA: blocks that describe a series, each followed by its values."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import RecordConfig
from foredune.io.formats import aquo
from foredune.io.formats.series import ParsedFile, Series, parse_time_axis
from foredune.io.tables.cells import Table
from foredune.io.tables.rows import get_leading_lines
from foredune.io.tables.units import normalise_unit

_STEP_SECONDS = {"cs": 0.01, "s": 1, "sec": 1, "min": 60, "h": 3600, "uur": 3600, "d": 86400}
_CHANNEL_KEYS = {"MXP": "PAR", "MXT": "PAR", "MXG": "GHD", "MXE": "EHD", "MXH": "HDH"}
Metadata = dict[str, list[str]]


def _split_channels(metadata: Metadata) -> list[Metadata]:
    """Return each channel's metadata. A multiplex series has several numbered channels."""
    channel_numbers = sorted({name[3:] for name in metadata if name[:3] in _CHANNEL_KEYS}, key=int)
    return [
        {
            plain_key: metadata[name + n]
            for name, plain_key in _CHANNEL_KEYS.items()
            if name + n in metadata
        }
        for n in channel_numbers
    ] or [metadata]


def _build_regular_times(location: str, period: list[str], value_count: int) -> np.ndarray:
    try:
        start, end = (pd.Timestamp(f"{period[i]}T{period[i + 1][:6]}") for i in (0, 2))
        step = pd.Timedelta(seconds=float(period[4]) * _STEP_SECONDS[period[5].lower()])
        expected = (end - start) // step + 1
    except (ValueError, KeyError, IndexError, ArithmeticError):
        raise UserError(f"{location}: needs a TYD line with start, end, step and unit.") from None
    if value_count != expected:
        raise UserError(
            f"{location}: has {value_count:,} values, where its TYD line needs {expected:,}."
        )
    return start.to_datetime64() + np.arange(value_count) * step.to_timedelta64()


def _parse_block(
    path: Path, line: int, body: str, metadata: Metadata, record: RecordConfig
) -> list[Series]:
    """Parse `value/quality:` items, each after `date;time;` if they are not equidistant."""
    items = "".join(body.split()).removesuffix(":").split(":")
    if items == [""]:
        return []
    item_counts = [text.count(":") for text in body.split("\n")]
    line_offsets = np.repeat(np.arange(len(item_counts)), item_counts)
    lines = line + np.r_[line_offsets, len(item_counts) - 1][: len(items)]
    channels, period = _split_channels(metadata), metadata.get("TYD", [])
    time_field_count = 2 * (metadata.get("TYP") == ["TN"] or not "".join(period[4:]))
    field_count = time_field_count + len(channels)
    if (malformed := np.array([item.count(";") != field_count - 1 for item in items])).any():
        raise UserError(
            f"{path}, line {lines[malformed.argmax()]}: has an item without {field_count} fields."
        )
    fields = np.array(";".join(items).split(";"), object).reshape(-1, field_count)
    if time_field_count:
        times = fields[:, 0] + np.array([time[:6] for time in fields[:, 1]], object)
    else:
        times = _build_regular_times(f"{path}, line {line}", period, len(items))
    table = Table(path, pd.DataFrame(index=lines), {}).add_column("time", "time", times)
    time_axis, series = parse_time_axis(table, record, aquo.MET_OFFSET_H), []
    station, grouping = (metadata.get(name, [""])[0] for name in ("LOC", "MUX"))
    for channel, pairs in zip(channels, fields.T[time_field_count:], strict=True):
        code = channel.get("GHD", channel.get("PAR", [""]))[0]
        unit = "".join(channel.get("EHD", [])[1:2])
        codes, distinct = pd.factorize(pairs)
        value, _, quality = np.array([pair.partition("/") for pair in distinct], object)[codes].T
        series.append(
            Series(
                table.add_column("value", code, value),
                "value",
                time_axis,
                aquo.classify_quantity(code, grouping=grouping),
                normalise_unit(unit),
                station,
                channel.get("HDH", [""])[0].replace("NVT", ""),
                aquo.find_rejected_rows(pd.Series(quality)),
            )
        )
    return series


def read_dia(path: Path, text: str, record: RecordConfig) -> ParsedFile | None:
    if not any(line.startswith(("[IDT;", "[W3H]")) for line in get_leading_lines(text)):
        return None
    series: list[Series] = []
    metadata: Metadata = {}
    line = 1
    for section in re.split(r"\n(?=\[)", text):
        section_name, _, body = section.partition("\n")
        if section_name.startswith("[WRD]"):
            series += _parse_block(path, line + 1, body, metadata, record)
        else:
            # Further periods of one series do not repeat its description.
            metadata = {} if section_name.startswith("[W3H]") else metadata
            for name, *values in (row.strip().split(";") for row in body.split("\n")):
                if name in _CHANNEL_KEYS:
                    if len(values) > 1 and values[0].isdecimal():
                        metadata[name + values[0]] = values[1:]
                elif values and len(name) == 3:
                    metadata[name] = values
        line += section.count("\n") + 1
    return ParsedFile("DIA", series)
