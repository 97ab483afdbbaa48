"""Reduce records of waves and water levels to a chronological series of wave conditions.

An hour's weight is Hs ** 2.5, in proportion to the longshore transport that it drives.
"""

import numpy as np
import pandas as pd

from foredune.engines.area.model_config import AreaModelConfig
from foredune.errors import UserError
from foredune.io.records.reader import read_levels, read_waves

_MAX_GAP_H = 48
_TIDE_PERIOD_H = 12.4206
_TRANSPORT_EXPONENT = 2.5  # of wave height in longshore transport
_REFERENCE_HS_M = 2.0
_MAX_ANGLE_DEVIATION = np.radians(20)
_MAX_HEIGHT_RATIO = 1.4
_MAX_FILTERED_FRACTION = 0.5
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
MAX_RECORDS = 2000


def get_output_times_s(settings: AreaModelConfig) -> np.ndarray:
    """Return the output times since the start, in whole hours so that no hour spans two records."""
    start, hour = pd.Timestamp(settings.start), pd.Timedelta(hours=1)
    day_count = (settings.end - settings.start).days
    if settings.output_days:
        regular_hours = np.arange(0, day_count, settings.output_days) * 24
    else:
        months = range(day_count // 28 + 1)
        regular_hours = np.array([(start + pd.DateOffset(months=n) - start) / hour for n in months])
    requested_hours = [
        (day - settings.start).days * 24 for day in (*settings.output_dates, settings.end)
    ]
    hours = np.union1d(regular_hours.round(), requested_hours)
    if hours.size > MAX_RECORDS:
        raise UserError(f"engines: output_days gives more than the limit of {MAX_RECORDS} records.")
    return hours[hours <= day_count * 24] * 3600.0


def _get_hour_midpoints(settings: AreaModelConfig) -> np.ndarray:
    return np.arange((settings.end - settings.start).days * 24) + 0.5


def _to_elapsed_seconds(times: pd.Index, settings: AreaModelConfig) -> np.ndarray:
    return (times - pd.Timestamp(settings.start)).total_seconds().to_numpy()


def _require_coverage(source: str, seconds: np.ndarray, settings: AreaModelConfig) -> None:
    hour_count = _get_hour_midpoints(settings).size
    hours = np.r_[0, np.clip(seconds / 3600, 0, hour_count), hour_count]
    gaps_h = np.diff(hours)
    if gaps_h.max() > min(_MAX_GAP_H, hour_count / 2):
        gap_start = pd.Timestamp(settings.start) + pd.Timedelta(hours=hours[gaps_h.argmax()])
        raise UserError(
            f"{source}: has no complete values for {gaps_h.max():,.0f} hours from "
            f"{gap_start:%Y-%m-%d %H:%M}. Gaps of up to {_MAX_GAP_H} hours are bridged; fill "
            "this one, or change start and end."
        )


def read_wave_series(settings: AreaModelConfig) -> pd.DataFrame:
    """Return `hs_m`, `tp_s` and `direction_deg`, indexed by seconds since the start."""
    waves = read_waves(settings.waves).dropna()
    waves.index = _to_elapsed_seconds(waves.index, settings)
    _require_coverage(settings.waves.label, waves.index.to_numpy(), settings)
    return waves


def compute_hourly_water_levels(settings: AreaModelConfig) -> np.ndarray:
    """Return the water level at the middle of each hour, in metres in the bathymetry's datum."""
    hours = _get_hour_midpoints(settings)
    if settings.gauge is None:
        tide = settings.tide_amplitude_m * np.sin(2 * np.pi * hours / _TIDE_PERIOD_H)
        return tide + settings.level_offset_m
    levels = read_levels(settings.gauge).dropna()
    seconds = _to_elapsed_seconds(levels.index, settings)
    _require_coverage(settings.gauge.label, seconds, settings)
    return np.interp(hours * 3600, seconds, levels) + settings.level_offset_m


def compute_max_calm_hs(hs: pd.Series) -> float:
    """Return the largest `calm_hs_m` that retains 75 % of the weight of the heights `hs` (m)."""
    return float(np.quantile(hs, 0.25, weights=hs**_TRANSPORT_EXPONENT, method="inverted_cdf"))


def _assign_conditions(hours: pd.DataFrame, max_weight: float) -> list[int]:
    """Return the index of each hour's wave condition.

    A new condition begins at a new output record, when the weight would exceed `max_weight`, or
    when the angle or height deviates too far from the current condition's mean.
    """
    indices, index, record = [], -1, -1
    hour_count, weight, weighted_angle = 0, 0.0, 0.0
    for hour in hours.itertuples():
        if (
            hour.record != record
            or weight + hour.weight > max_weight
            or abs(hour.angle - weighted_angle / weight) > _MAX_ANGLE_DEVIATION
            or abs(np.log(hour.weight * hour_count / weight))
            > _TRANSPORT_EXPONENT * np.log(_MAX_HEIGHT_RATIO)
        ):
            index, record, hour_count, weight, weighted_angle = index + 1, hour.record, 0, 0.0, 0.0
        hour_count, weight, weighted_angle = (
            hour_count + 1,
            weight + hour.weight,
            weighted_angle + hour.weight * hour.angle,
        )
        indices.append(index)
    return indices


def reduce_to_wave_conditions(
    waves: pd.DataFrame, water_levels: np.ndarray, settings: AreaModelConfig
) -> pd.DataFrame:
    """Merge consecutive similar hours, without calm and offshore-directed ones.

    Args:
        waves: As `read_wave_series` returns them.
        water_levels: As `compute_hourly_water_levels` returns them. Shape (hour,).
        settings: The model set-up.

    Returns:
        A row per condition, with `record`, the index of the first output that includes it, and the
        fields of `WaveCondition` in seconds, metres and radians.
    """
    seconds = _get_hour_midpoints(settings) * 3600

    def interpolate_hourly(values: "pd.Series | np.ndarray") -> np.ndarray:
        return np.interp(seconds, waves.index, values)

    angles = np.unwrap(np.radians(settings.shore_normal_deg - waves.direction_deg.to_numpy()))
    hours = pd.DataFrame(
        {
            "record": np.searchsorted(get_output_times_s(settings), seconds),
            "weight": interpolate_hourly(waves.hs_m) ** _TRANSPORT_EXPONENT,
            "period": interpolate_hourly(waves.tp_s),
            "angle": (interpolate_hourly(angles) + np.pi) % (2 * np.pi) - np.pi,
            "level": water_levels,
        }
    )
    onshore = hours[hours.angle.abs() < np.pi / 2]
    if onshore.weight.sum() < 0.1 * hours.weight.sum():
        raise UserError(
            f"{settings.waves.label}: nearly all waves travel offshore. Directions are those that "
            "waves come from, and shore_normal_deg points out to sea."
        )
    retained = onshore[onshore.weight >= max(settings.calm_hs_m, 0.01) ** _TRANSPORT_EXPONENT]
    if retained.weight.sum() <= (1 - _MAX_FILTERED_FRACTION) * onshore.weight.sum():
        raise UserError(
            f"{settings.waves.label}: waves below calm_hs_m ({settings.calm_hs_m:g} m) drive "
            "most of the transport on this coast, and would be excluded. Lower calm_hs_m."
        )
    indices = np.array(
        _assign_conditions(retained, settings.spell_h * _REFERENCE_HS_M**_TRANSPORT_EXPONENT)
    )
    hour_counts, weights = np.bincount(indices), np.bincount(indices, retained.weight)

    def average(values: pd.Series) -> np.ndarray:
        return np.bincount(indices, values * retained.weight) / weights

    # A condition has one water level. Successive ones sample the tidal range around their means.
    level = average(retained.level)
    amplitude = np.sqrt(2 * average((retained.level - level[indices]) ** 2))
    conditions = {
        "record": retained.record.groupby(indices).first(),
        "duration": hour_counts * 3600,
        "hs": (weights / hour_counts) ** (1 / _TRANSPORT_EXPONENT),
        "period": average(retained.period),
        "angle": average(retained.angle),
        "spread": np.radians(settings.spreading_deg),
        "level": level + amplitude * np.sin(_GOLDEN_ANGLE * np.arange(hour_counts.size)),
    }
    return pd.DataFrame(conditions).round(4)
