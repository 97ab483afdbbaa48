"""Records of waves and water levels."""

from collections import Counter
from functools import partial

import numpy as np

from foredune.cli.inspection.result import (
    CountRow,
    InspectionResult,
    RawSettings,
    filter_settings,
    get_range,
    infer_settings,
    validate_settings,
)
from foredune.errors import UserError, suggest_name
from foredune.io.config import DEFAULT_COLUMNS, GaugeRecordConfig, RecordConfig, WaveRecordConfig
from foredune.io.errors import MissingSettingError
from foredune.io.formats.series import ParsedFile
from foredune.io.quantities import RANGES, Quantity
from foredune.io.records.reader import MAX_INTERPOLATION_GAP_H, Samples, read_files, read_samples

# The config class, the kind of record and its config section.
_RECORD_TYPES: list[tuple[type[RecordConfig], str, str]] = [
    (WaveRecordConfig, "wave", "waves: -"),
    (GaugeRecordConfig, "water-level", "gauge:"),
]
_WAVE_QUANTITIES = (Quantity.hs, Quantity.tp, Quantity.mean_period, Quantity.direction)


class _CachingReader:
    """Parses the files again only if a setting that affects parsing has changed."""

    def __init__(self) -> None:
        self.cache: dict[str, list[ParsedFile]] = {}

    def read_files(self, record: RecordConfig) -> list[ParsedFile]:
        configured_names = set(record.requested_columns.values()) - set(DEFAULT_COLUMNS.values())
        cache_key = repr(
            (record.columns, record.time, record.zone, record.position, sorted(configured_names))
        )
        cache_key += repr((record.rename_columns, record.ignore_columns))
        if cache_key not in self.cache:
            self.cache[cache_key] = read_files(record)
        return self.cache[cache_key]

    def parse_files(self, raw_settings: RawSettings) -> list[ParsedFile]:
        settings = filter_settings(RecordConfig, raw_settings)
        return self.read_files(validate_settings(RecordConfig, settings))

    def read_samples(
        self, model: type[RecordConfig], raw_settings: RawSettings
    ) -> dict[str, Samples]:
        record = validate_settings(model, raw_settings)
        return read_samples(record, self.read_files(record))


def _to_datetimes(hours: np.ndarray) -> np.ndarray:
    return np.round(hours * 3600).astype("datetime64[s]")


def _describe_samples(result: InspectionResult, quantity: Quantity, samples: Samples) -> None:
    first, steps = samples.series[0], np.diff(samples.hours)
    result.columns.append(
        {
            "name": first.name,
            "meaning": str(quantity),
            "unit": first.unit,
            "station": first.station,
            "datum": first.datum,
            "values": samples.values.size,
            "range": get_range(samples.values),
            "range_unit": RANGES[quantity].unit,
            "step_min": round(60 * float(np.median(steps)), 2) if steps.size else None,
        }
    )
    result.dropped += [
        {"column": first.name, "count": count, "reason": reason}
        for reason, count in samples.dropped.items()
    ]
    if steps.size and np.median(steps) > MAX_INTERPOLATION_GAP_H:
        result.notes.append(
            f"{first.name} has no value every {MAX_INTERPOLATION_GAP_H} hours, which all studies "
            "but the shoreline study need."
        )
    if (
        steps.size
        and (is_gap := steps > max(MAX_INTERPOLATION_GAP_H, 1.5 * np.median(steps))).any()
    ):
        longest = get_range(_to_datetimes(samples.hours[steps.argmax() :][:2]))
        hours = round(float(steps[is_gap].sum()), 1)
        result.gaps.append(
            {"column": first.name, "count": int(is_gap.sum()), "hours": hours, "longest": longest}
        )


def _list_unused_series(files: list[ParsedFile], used: list[Samples]) -> list[CountRow]:
    used_keys = {(s.name, s.station, s.datum) for samples in used for s in samples.series}
    row_counts: Counter[tuple[str, str]] = Counter()
    for series in (series for file in files for series in file.series):
        if (series.name, series.station, series.datum) not in used_keys:
            labels = "".join(f", {word}" for word in (series.station, series.datum) if word)
            row_counts[series.name, f"rows not used: {series.quantity}{labels}"] += (
                series.time_axis.hours.size
            )
    return [
        {"column": name, "count": row_count, "reason": reason}
        for (name, reason), row_count in row_counts.items()
    ]


def inspect_record(names: list[str], raw_settings: RawSettings) -> InspectionResult | None:
    """Return None for a table that has a time but no sea-state quantity."""
    known_settings = WaveRecordConfig.model_fields | GaugeRecordConfig.model_fields
    reader = _CachingReader()
    raw_settings = {"file": names[0] if len(names) == 1 else names, **raw_settings}
    files, raw_settings, shared_needs = infer_settings(reader.parse_files, raw_settings)
    result = InspectionResult("", ", ".join(dict.fromkeys(file.layout for file in files)))
    used, kinds, missing_messages = [], [], []
    applied: set[str] = set()
    for model, kind, section in _RECORD_TYPES:
        model_settings = filter_settings(model, raw_settings)
        try:
            samples, settings, needs = infer_settings(
                partial(reader.read_samples, model), model_settings
            )
        except MissingSettingError as error:
            if error.options:
                raise
            missing_messages.append(str(error))
            continue
        for setting, entry in samples.items():
            if entry.series:
                _describe_samples(result, Quantity[setting], entry)
                used.append(entry)
        kinds.append(kind)
        applied |= model_settings.keys()
        result.add_config(section, settings, shared_needs | needs)
    series = [entry for file in files for entry in file.series]
    series += [entry for samples in used for entry in samples.series]
    if not series and not any(file.is_from_agency and file.layout != "netCDF" for file in files):
        return None
    if unknown := [name for name in raw_settings if name not in known_settings]:
        raise UserError(
            f"--set: unknown setting '{unknown[0]}'.{suggest_name(unknown[0], known_settings)}"
        )
    if kinds and (unused := sorted(raw_settings.keys() - applied)):
        raise UserError(f"--set {unused[0]}: has no effect. {' '.join(missing_messages)}")
    result.kind = f"{' and '.join(kinds)} record" if kinds else "record that no study can use"
    result.notes += [] if kinds else missing_messages
    if not kinds and any(entry.quantity in _WAVE_QUANTITIES for entry in series):
        result.kind = "incomplete wave record"
        result.notes.append("If other files hold the rest, inspect them together.")
    result.notes += [file.remark for file in files if file.remark]
    result.dropped += _list_unused_series(files, used)
    if series:
        result.time_zone = ", ".join(dict.fromkeys(entry.time_axis.zone for entry in series))
        if shared_needs.keys() & {"utc_offset_h", "time_zone"}:
            result.time_zone = "not stated"
        hours = [entry.hours for entry in used] or [entry.time_axis.hours for entry in series]
        result.extent["time_utc"] = get_range(_to_datetimes(np.concatenate(hours)))
    read_names = {entry.name for entry in series}
    if unread := dict.fromkeys(
        name for file in files for name in file.unread_columns if name not in read_names
    ):
        result.notes.append(f"Not read: {', '.join(list(unread)[:30])}.")
    if any(row["meaning"] == Quantity.level and not row["datum"] for row in result.columns):
        result.notes.append("The file names no datum. Check the offset to the study's datum.")
    return result
