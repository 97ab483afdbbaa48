"""A forecast from one table, or from an agency's separate wave and water-level files."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from pydantic import Field

from foredune.errors import UserError
from foredune.io.config import ColumnConfig, GaugeRecordConfig, RecordConfig, WaveRecordConfig
from foredune.io.errors import MissingSettingError
from foredune.io.formats.series import ParsedFile, Series
from foredune.io.quantities import Quantity
from foredune.io.records.forecast import (
    OPTIONAL_FIELDS,
    REQUIRED_FIELDS,
    interpolate_member,
    parse_forecast_table,
)
from foredune.io.records.reader import Samples, parse_record_file, read_samples
from foredune.io.storm_table import describe_unused_direction
from foredune.io.tables.columns import match_column_name
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.table import has_header, read_table, read_table_text
from foredune.io.tables.text import NETCDF_SIGNATURES, read_archive_members, read_leading_bytes

RecordType = TypeVar("RecordType", bound=RecordConfig)
_WAVE_QUANTITIES = (Quantity.hs, Quantity.tp, Quantity.mean_period)
_SINGLE_TABLE_SETTINGS = {"file", "datum_offset_m", *ColumnConfig.model_fields}
_FIELD_BY_SETTING = {"hs": "hs_m", "tp": "tp_s", "level": "level_m"}


class ForecastFilesConfig(WaveRecordConfig, GaugeRecordConfig):
    datum_offset_m: float | None = Field(None, ge=-20, le=20)
    """Added to the level to bring it to the model's datum. An agency's level needs one."""


class Forecast(NamedTuple):
    members: dict[str, pd.DataFrame]  # as from `parse_forecast_table`
    sources: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def _is_single_table(config: ForecastFilesConfig) -> bool:
    path, *other_paths = map(Path, config.files)
    if (
        other_paths
        or config.model_fields_set - _SINGLE_TABLE_SETTINGS
        or read_archive_members(path)
    ):
        return False
    is_netcdf = read_leading_bytes(path).startswith(NETCDF_SIGNATURES)
    return not is_netcdf and has_header(
        read_table_text(path, REQUIRED_FIELDS, config), REQUIRED_FIELDS, config
    )


def _parse_file(path: Path, config: ForecastFilesConfig) -> ParsedFile:
    """Apply the zone and `columns` settings only if the file cannot be parsed without them."""
    unset = {"utc_offset_h": None, "time_zone": None, "columns": ()}
    try:
        return parse_record_file(path, config.model_copy(update=unset))
    except MissingSettingError:
        return parse_record_file(path, config)


def _select_wave_series(
    config: ForecastFilesConfig, files: dict[str, ParsedFile]
) -> dict[str, list[Series]]:
    """Return each file's wave series: modelled ones if any, and those that `config` names."""
    has_modelled_waves = any(
        s.forecast_of in _WAVE_QUANTITIES for file in files.values() for s in file.series
    )
    return {
        name: [
            replace(s, quantity=s.forecast_of or s.quantity)
            for s in file.series
            if (s.forecast_of if has_modelled_waves else s.quantity) in _WAVE_QUANTITIES
            or match_column_name(s.name, (config.requested_columns[name] for name in ("hs", "tp")))
        ]
        for name, file in files.items()
    }


def _find_forecast_level_name(config: ForecastFilesConfig, files: dict[str, ParsedFile]) -> str:
    """Return the name of the forecast water level. An agency's must be marked as modelled."""
    series = [(s, file.is_from_agency) for file in files.values() for s in file.series]
    forecast_levels = (
        s
        for s, is_from_agency in series
        if s.quantity == Quantity.modelled_level
        or (s.quantity == Quantity.level and not is_from_agency)
    )
    names = list(dict.fromkeys(s.name for s in forecast_levels))
    if len(names) == 1 and names != ["zos"]:
        return names[0]
    if len(names) > 1:
        cause = f"has several levels. Set `level` to one of {', '.join(names[:20])}."
    elif names:
        cause = "zos includes the tide only in some models. If it does here, set `level` to zos."
    else:
        available = ", ".join(
            list(dict.fromkeys(f"{s.name} ({s.quantity})" for s, _ in series))[:20]
        )
        cause = (
            "found no expected water level, with tide and surge. It has "
            f"{available or 'no values'}. A measured level is read only if `level` names it."
        )
    raise MissingSettingError(f"{config.label}: {cause}", "level")


def _read_station_samples(
    model: type[RecordType],
    config: ForecastFilesConfig,
    files: dict[str, ParsedFile],
    series: dict[str, list[Series]],
    stations: tuple[str, ...],
) -> dict[str, Samples]:
    """Return the samples of the first of `stations` that occurs in `series`."""
    selected = {
        name: files[name]._replace(series=file_series)
        for name, file_series in series.items()
        if file_series
    } or files
    present = {normalise_name(s.station) for file_series in series.values() for s in file_series}
    settings = config.model_dump(include=set(model.model_fields))
    settings |= {
        "file": list(selected),
        "station": [s for s in stations if normalise_name(s) in present][:1],
    }
    return read_samples(model.model_validate(settings), list(selected.values()))


def _format_hour(hour: float) -> str:
    return f"{pd.Timestamp(round(60 * hour), unit='m'):%Y-%m-%d %H:%M}"


def _join_samples(config: ForecastFilesConfig, samples: dict[str, Samples]) -> Forecast:
    """Join waves and water level over the period that both cover."""
    start = max(field_samples.hours[0] for field_samples in samples.values())
    end = min(field_samples.hours[-1] for field_samples in samples.values())
    locations, sources, warnings = {}, [], []
    for field, field_samples in samples.items():
        first = field_samples.series[0]
        locations[field] = f"{first.table.path}, column {first.name}"
        description = ", ".join(filter(None, (first.name, first.station, first.datum)))
        sources.append(
            f"{field}: {description}, {_format_hour(field_samples.hours[0])} to "
            f"{_format_hour(field_samples.hours[-1])} UTC."
        )
        overlap = field_samples.values[
            (field_samples.hours >= start) & (field_samples.hours <= end)
        ]
        if field != "tp_s" and field_samples.values.max() > overlap.max(initial=-np.inf):
            peak_hour = field_samples.hours[field_samples.values.argmax()]
            warnings.append(
                f"the highest {field}, at {_format_hour(peak_hour)} UTC, is left out, since "
                "waves and level do not both cover that time"
            )
    if start >= end:
        raise UserError(f"{config.label}: waves and level share no time. {' '.join(sources)}")
    rows = pd.DataFrame(
        {
            field: pd.Series(field_samples.values, field_samples.hours)
            for field, field_samples in samples.items()
        }
    ).sort_index()
    member = interpolate_member("forecast", rows, rows.loc[start:end].index.to_numpy(), locations)
    sources.append(f"The forecast runs from {_format_hour(start)} to {_format_hour(end)} UTC.")
    return Forecast({"forecast": member}, tuple(sources), tuple(warnings))


def _build_from_records(config: ForecastFilesConfig, files: dict[str, ParsedFile]) -> Forecast:
    present = {normalise_name(s.station): s.station for file in files.values() for s in file.series}
    if unknown := [name for name in config.station if normalise_name(name) not in present]:
        available = ", ".join(filter(None, list(present.values())[:20])) or "none"
        raise UserError(f"{config.label}: names no station '{unknown[0]}'. It has {available}.")
    level = (
        config.level
        if "level" in config.model_fields_set
        else _find_forecast_level_name(config, files)
    )
    config = config.model_copy(update={"level": level, "direction": None})
    waves = _select_wave_series(config, files)
    levels = {
        name: [s for s in file.series if match_column_name(s.name, [level])]
        for name, file in files.items()
    }
    samples = _read_station_samples(WaveRecordConfig, config, files, waves, config.station)
    samples |= _read_station_samples(GaugeRecordConfig, config, files, levels, config.station[::-1])
    if unused := [name for name in files if not waves[name] + levels[name]]:
        raise UserError(f"{unused[0]}: has no wave height, period or level for the forecast.")
    if config.datum_offset_m is None and any(
        file.is_from_agency and levels[n] for n, file in files.items()
    ):
        source = samples["level"].series[0]
        raise MissingSettingError(
            f"{source.table.path}: set datum_offset_m to the metres that bring {source.name} from "
            f"{source.datum or 'its datum'} to the model's datum, or to 0 if they are the same.",
            "datum_offset_m",
        )
    return _join_samples(
        config, {field: samples[setting] for setting, field in _FIELD_BY_SETTING.items()}
    )


def read_forecast(config: ForecastFilesConfig) -> Forecast:
    if _is_single_table(config):
        table = read_table(Path(config.files[0]), REQUIRED_FIELDS, OPTIONAL_FIELDS, settings=config)
        forecast = Forecast(parse_forecast_table(table))
        direction = table.column_names.get("direction")
    else:
        files = {name: _parse_file(Path(name), config) for name in config.files}
        series = (series for file in files.values() for series in file.series)
        direction = next((s.name for s in series if s.quantity == Quantity.direction), None)
        forecast = _build_from_records(config, files)
    if direction:
        warning = describe_unused_direction(direction)
        forecast = forecast._replace(warnings=(*forecast.warnings, warning))
    for member in forecast.members.values():
        member["level_m"] += config.datum_offset_m or 0
    return forecast
