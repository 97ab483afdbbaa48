"""Reads wave and water-level records in any supported format, as hourly series in UTC."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import GaugeRecordConfig, RecordConfig, WaveRecordConfig
from foredune.io.encoding import decode_text
from foredune.io.errors import MissingSettingError
from foredune.io.formats import dia, noaa, noos, plain, waterinfo
from foredune.io.formats.series import MAX_YEARS, ParsedFile, Series
from foredune.io.quantities import RANGES, Quantity, find_missing_codes, find_out_of_range
from foredune.io.records.series_selection import select_series
from foredune.io.tables.flags import find_flagged_rows
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.text import (
    NETCDF_SIGNATURES,
    read_archive_members,
    read_leading_bytes,
    read_matching_sheet,
)
from foredune.io.tables.units import METRES_PER_UNIT, resolve_length_unit, split_unit

MAX_INTERPOLATION_GAP_H = 3  # so that three-hourly records count as continuous
MAX_FILES = 5000
_AGENCY_READERS = (
    dia.read_dia,
    noos.read_noos,
    noaa.read_ndbc,
    noaa.read_coops,
    waterinfo.read_waterinfo,
)
_SCALES = {
    "s": {None: 1, "s": 1, "ds": 0.1, "Hz": 1, "mHz": 0.001, "rad/s": 0.5 / np.pi},
    "degrees": {None: 1, "deg": 1, "°": 1, "rad": 180 / np.pi},
}
_FREQUENCY = re.compile(r"^(?:fp|f_?peak)(?:_|$)|freq")
_FREQUENCY_UNITS = ("Hz", "mHz", "rad/s")
_DIRECTION_OF_TRAVEL = re.compile(r"(?:^|_)(?:to|towards?|going)(?:_direction|_dir|$)")
_MAX_OUT_OF_RANGE_FRACTION = 0.02
# Two sensors of one station, or preliminary and verified values, mostly agree within these.
_DUPLICATE_TOLERANCE = {"m": 0.2, "s": 2.0, "degrees": 30.0}
# Storm waves reach about 0.04 with their peak period, and 0.06 with a mean period.
_MAX_PEAK_STEEPNESS, _MIN_STEEPNESS_SAMPLES = 0.055, 2000
_BREAKING_STEEPNESS = 0.2  # a margin above the limit of 1/7


class Samples(NamedTuple):
    """One quantity from all files: in SI units, sorted by time, without gaps or duplicates."""

    hours: np.ndarray  # since 1970
    values: np.ndarray
    series: list[Series]
    dropped: Counter[str]  # by reason


def _parse_single_file(
    path: Path, record: RecordConfig, content: bytes | None = None
) -> ParsedFile:
    if (read_leading_bytes(path) if content is None else content).startswith(NETCDF_SIGNATURES):
        from foredune.io.formats import netcdf

        return netcdf.read_netcdf(path, record, content)
    if content is None:
        text = read_matching_sheet(path, lambda sheet: plain.find_header(sheet, record))
    else:
        text = decode_text(content)
    for read in () if record.columns else _AGENCY_READERS:
        if parsed_file := read(path, text, record):
            return parsed_file
    return plain.read_plain(path, text, record)


def parse_record_file(path: Path, record: RecordConfig) -> ParsedFile:
    """Return all series in a file or zip archive. The format is detected from the content."""
    members = [
        _parse_single_file(name, record, content)
        for name, content in read_archive_members(path).items()
    ]
    if not members:
        return _parse_single_file(path, record)
    return ParsedFile(
        ", ".join(dict.fromkeys(member.layout for member in members)),
        [series for member in members for series in member.series],
        tuple(name for member in members for name in member.unread_columns),
        all(member.is_from_agency for member in members),
        " ".join(member.remark for member in members if member.remark),
    )


def _get_scale(series: Series, quantity: Quantity, record: RecordConfig) -> float:
    if (unit := RANGES[quantity].unit) == "m":
        configured_unit = getattr(record, "units", None)
        return METRES_PER_UNIT[
            resolve_length_unit(series.table, series.value_field, series.unit, configured_unit)
        ]
    if series.unit not in _SCALES[unit]:
        raise UserError(f"{series.table.path}: column {series.name} is not in {unit}.")
    if (
        unit == "s"
        and _FREQUENCY.search(normalise_name(series.name))
        and series.unit not in _FREQUENCY_UNITS
    ):
        raise UserError(
            f"{series.table.path}: column {series.name} is a frequency, and needs the unit Hz, "
            "mHz or rad/s."
        )
    return _SCALES[unit][series.unit]


def _clean_values(
    series: Series,
    quantity: Quantity,
    record: RecordConfig,
    drop_out_of_range: bool,
    dropped: Counter[str],
) -> np.ndarray:
    scale = _get_scale(series, quantity, record)
    raw = series.table.parse_numbers(series.value_field, allow_blanks=True)
    values = raw * scale

    def drop_rows(reason: str, rows: np.ndarray) -> None:
        dropped[reason] += int(np.count_nonzero(rows & ~np.isnan(values)))
        values[rows] = np.nan

    dropped["empty"] += int(np.isnan(raw).sum())
    for reason, rows in series.rejected.items():
        drop_rows(reason, rows)
    is_frequency = series.unit in _FREQUENCY_UNITS
    is_code = raw >= 999 if is_frequency else find_missing_codes(raw, scale, quantity)
    drop_rows("missing-value code", is_code)
    if quantity in (Quantity.hs, Quantity.tp):
        drop_rows("zero, as from a buoy that is not working", raw == 0)
    flagged = find_flagged_rows(
        series.table, series.value_field, series.flag_fields, record.good_flags, ~np.isnan(values)
    )
    for reason, rows in flagged.items():
        drop_rows(reason, rows)
    if is_frequency:
        values = 1 / values
    invalid, cause = find_out_of_range(values, quantity)
    if invalid.sum() > max(1, _MAX_OUT_OF_RANGE_FRACTION * np.isfinite(values).sum()):
        series.table.reject_rows(
            series.value_field, invalid, f"is {cause}; check the units, and leave gaps empty"
        )
    if invalid.any() and not drop_out_of_range:
        cause = f"is {cause}; check the units, and leave gaps empty or set drop_impossible"
        raise MissingSettingError(
            series.table.describe_rows(series.value_field, invalid, cause),
            "drop_impossible",
            [True],
        )
    drop_rows(cause, invalid)
    is_reversed = series.is_towards or _DIRECTION_OF_TRAVEL.search(split_unit(series.name)[0])
    return (values + 180) % 360 if quantity == Quantity.direction and is_reversed else values


def _merge_series(
    series_list: Sequence[Series], quantity: Quantity, record: RecordConfig, is_from_agency: bool
) -> Samples:
    """Concatenate `series_list`. Of several values for one time, the first is used."""
    dropped: Counter[str] = Counter()
    drop_out_of_range = is_from_agency or record.drop_impossible
    values = np.concatenate(
        [[], *(_clean_values(s, quantity, record, drop_out_of_range, dropped) for s in series_list)]
    )
    hours = np.concatenate([[], *(series.time_axis.hours for series in series_list)])
    rows = np.flatnonzero(~np.isnan(values))
    distinct, first, inverse = np.unique(hours[rows], return_index=True, return_inverse=True)
    retained, unit = values[rows[first]], RANGES[quantity].unit
    if duplicate_count := rows.size - distinct.size:
        differences = np.abs((values[rows] - retained[inverse] + 180) % 360 - 180)
        conflicts = rows[differences > (_DUPLICATE_TOLERANCE[unit] if is_from_agency else 1e-9)]
        if conflicts.size > (max(duplicate_count / 3, rows.size / 1000) if is_from_agency else 0):
            row = conflicts[0]
            for series in series_list:
                cause = f"occurs twice, with different {series.name}"
                series.table.reject_rows(
                    "time", np.arange(series.time_axis.hours.size) == row, cause
                )
                row -= series.time_axis.hours.size
        dropped["repeat of a time"] = duplicate_count
    if distinct.size and np.ptp(distinct) > MAX_YEARS * 8766:
        raise UserError(f"{record.label}: is longer than the limit of {MAX_YEARS} years.")
    return Samples(distinct, retained, list(series_list), +dropped)


def _validate_steepness(record: WaveRecordConfig, heights: Samples, periods: Samples) -> None:
    """Reject periods with which the typical wave would be steeper than a wave can be."""
    period = np.median(periods.values)
    if np.median(heights.values) > _BREAKING_STEEPNESS * 1.56 * period**2:
        raise UserError(
            f"{record.label}: {periods.series[0].name} has a median of {period:.3g} s, too short "
            "for these wave heights. If it is a frequency, give it the unit Hz; otherwise check "
            "the units of the heights."
        )


def _to_peak_period(record: WaveRecordConfig, heights: Samples, periods: Samples) -> Samples:
    _validate_steepness(record, heights, periods)
    if record.tp_factor:
        return periods._replace(values=periods.values * record.tp_factor)
    remedy = "Set tp_factor to peak period over this period: about 1.3 for Tm02 and 1.1 for Tm-1,0"
    name = periods.series[0].name
    if any(series.quantity == Quantity.mean_period for series in periods.series):
        raise MissingSettingError(
            f"{record.label}: {name} is a mean period. {remedy}.", "tp_factor", [1.3]
        )
    if min(heights.hours.size, periods.hours.size) >= _MIN_STEEPNESS_SAMPLES:
        highest = heights.values >= np.quantile(heights.values, 0.98)
        period = np.interp(heights.hours[highest], periods.hours, periods.values)
        steepness = np.median(heights.values[highest] / (1.56 * period**2))
        if steepness > _MAX_PEAK_STEEPNESS:
            raise MissingSettingError(
                f"{record.label}: {name} looks like a mean period, since it gives the highest "
                f"waves a steepness of {steepness:.3f}. {remedy}, or 1 if it is the peak period.",
                "tp_factor",
                [1.3],
            )
    return periods


def read_files(record: RecordConfig) -> list[ParsedFile]:
    if len(files := record.files) > MAX_FILES:
        raise UserError(f"{record.label}: names more than the limit of {MAX_FILES:,} files.")
    return [parse_record_file(Path(name), record) for name in files]


def read_samples(record: RecordConfig, files: Sequence[ParsedFile]) -> dict[str, Samples]:
    """Return the samples by setting: hs, tp and direction, or level."""
    is_from_agency = all(parsed_file.is_from_agency for parsed_file in files)
    samples = {
        setting: _merge_series(series_list, Quantity[setting], record, is_from_agency)
        for setting, series_list in select_series(record, files).items()
    }
    for setting, merged in samples.items():
        if setting != "direction" and not merged.hours.size:
            message = f"{record.label}, column {merged.series[0].name}: has only gaps."
            raise MissingSettingError(message, setting)
    if isinstance(record, WaveRecordConfig):
        samples["tp"] = _to_peak_period(record, samples["hs"], samples["tp"])
    return samples


def _interpolate_tide(samples: Samples, hours: np.ndarray) -> np.ndarray:
    """Return levels at `hours` from a cubic spline, which preserves high water."""
    from scipy.interpolate import CubicSpline

    # One knot an hour, so that noise between dense samples does not set the slope across a gap.
    knots = np.unique(np.floor(samples.hours), return_index=True)[1]
    return CubicSpline(samples.hours[knots], samples.values[knots])(hours)


def _resample_hourly(
    record: RecordConfig, samples: Samples, period: float | None = None
) -> pd.Series:
    hours, values = samples.hours, samples.values
    if period is None and (hours.size < 2 or np.median(np.diff(hours)) > MAX_INTERPOLATION_GAP_H):
        raise UserError(
            f"{record.label}, column {samples.series[0].name}: needs a value at least every "
            f"{MAX_INTERPOLATION_GAP_H} hours."
        )
    grid = np.arange(np.ceil(hours[0]), hours[-1] + 1e-9)
    next_indices = np.searchsorted(hours, grid).clip(1, hours.size - 1)
    previous_hours, next_hours = hours[next_indices - 1], hours[next_indices]
    is_covered = (
        (next_hours - previous_hours <= MAX_INTERPOLATION_GAP_H)
        | (grid == next_hours)
        | (grid == previous_hours)
    )
    hourly = np.interp(grid, hours, np.unwrap(values, period=period) if period else values)
    is_sparse = (
        is_covered
        & (next_hours - previous_hours >= 1)
        & (grid != next_hours)
        & (grid != previous_hours)
    )
    if isinstance(record, GaugeRecordConfig) and is_sparse.any():
        hourly[is_sparse] = _interpolate_tide(samples, grid[is_sparse])
    index = pd.to_datetime(grid[is_covered].astype(int), unit="h")
    return pd.Series((hourly % period if period else hourly)[is_covered], index)


def read_waves(record: WaveRecordConfig, *, need_period: bool = True) -> pd.DataFrame:
    """Return hs_m, tp_s and direction_deg for the hours that have a height and a period.

    With `need_period=False`, hours that have only a height are included, with NaN for tp_s.
    """
    samples = read_samples(record, read_files(record))
    waves = _resample_hourly(record, samples["hs"]).to_frame("hs_m")
    waves["tp_s"] = _resample_hourly(record, samples["tp"])
    if waves.tp_s.isna().all():
        raise UserError(f"{record.label}: has no hour with both a wave height and a period.")
    waves = waves.dropna() if need_period else waves
    waves["direction_deg"] = np.nan
    # Many records have a direction for some years only.
    if "direction" in samples and samples["direction"].hours.size > 1:
        waves["direction_deg"] = _resample_hourly(record, samples["direction"], period=360)
    return waves


def read_joined_waves(records: Sequence[WaveRecordConfig], *, need_direction: bool) -> pd.DataFrame:
    """As `read_waves`. Each later record fills the hours missing from the earlier ones."""
    waves = pd.concat(map(read_waves, records))
    waves = waves.dropna() if need_direction else waves
    return waves[~waves.index.duplicated()].sort_index()


def read_levels(record: GaugeRecordConfig) -> pd.Series:
    return _resample_hourly(record, read_samples(record, read_files(record))["level"])
