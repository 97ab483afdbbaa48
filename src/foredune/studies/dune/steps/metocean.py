"""Step: merge each station's records into an hourly series, and separate tide from surge."""

from functools import reduce
from pathlib import Path

import pandas as pd
import xarray as xr

from foredune.coastal.storms.clock_shift import find_daylight_saving_steps
from foredune.coastal.storms.config import StationRecordsConfig
from foredune.coastal.storms.gaps import fill_levels, fill_periods
from foredune.coastal.storms.high_waters import build_high_water_table
from foredune.coastal.storms.tide import TidalDatums, analyse_tide
from foredune.errors import UserError
from foredune.io.files import write_atomically, write_json
from foredune.io.records.reader import read_levels, read_waves
from foredune.io.tables.table import is_synthetic
from foredune.studies.dune.metrics import TideSummary
from foredune.studies.dune.models.stations import RECORD_GROUPS, StationRecords

_MAX_MEAN_LEVEL_M = 5.0


def _format_date_range(series: pd.Series | pd.DataFrame) -> str:
    return f"{series.index[0]:%Y-%m-%d} to {series.index[-1]:%Y-%m-%d}"


def _read_station(name: str, config: StationRecordsConfig) -> tuple[StationRecords, TidalDatums]:
    sources = (read_waves(source, need_period=False) for source in config.waves)
    waves = fill_periods(reduce(pd.DataFrame.combine_first, sources))
    level = read_levels(config.gauge) + config.datum_offset_m
    analysis = analyse_tide(level, config.latitude_deg)
    if analysis is None:
        raise UserError(
            f"{config.gauge.label}: no year has the 60 days of levels that the tide needs."
        )
    if step_days := find_daylight_saving_steps(level):
        raise UserError(
            f"{config.gauge.label}: the tide has a one-hour seasonal shift, from about "
            f"{step_days[0]:%Y-%m-%d} to {step_days[1]:%Y-%m-%d}, which would be read as surge. "
            "The times seem to be legal time with daylight saving. Remove any UTC label or offset "
            f"from them, and set stations.{name}.gauge.time_zone to a name such as "
            "Europe/Amsterdam."
        )
    predicted, tide = analysis
    if abs(tide.mean_level_m) > _MAX_MEAN_LEVEL_M:
        raise UserError(
            f"{config.gauge.label}: mean sea level is {tide.mean_level_m:g} m in the study's "
            f"datum. Set stations.{name}.datum_offset_m to bring it within "
            f"{_MAX_MEAN_LEVEL_M:g} m of 0."
        )
    levels = fill_levels(level, predicted.sum(axis=1))
    record = waves.join(levels, how="inner")
    if record.level_filled.all():
        raise UserError(
            f"stations.{name}: the waves ({_format_date_range(waves)}) and the water levels "
            f"({_format_date_range(level)}) have no hour in common."
        )
    high_waters = build_high_water_table(predicted.tide + tide.mean_level_m, levels)
    return StationRecords(record, waves, high_waters, tide.mhw_m), tide


def analyse_seas(
    stations: dict[str, StationRecordsConfig], records_path: Path, tides_path: Path
) -> None:
    hourly, summary = [], {}
    groups: dict[str, pd.DataFrame] = {}
    for index, (name, config) in enumerate(stations.items()):
        station, tide = _read_station(name, config)
        groups |= {
            f"{table_name}_{index}": getattr(station, table_name) for table_name in RECORD_GROUPS
        }
        hourly.append(station.hourly.rename_axis("time").reset_index().assign(station=index))
        files = [file for source in (*config.waves, config.gauge) for file in source.files]
        synthetic = any(is_synthetic(Path(file)) for file in files)
        summary[name] = TideSummary(
            mean_level_m=tide.mean_level_m,
            mhw_m=tide.mhw_m,
            period_h=tide.period_h,
            number=index,
            synthetic=synthetic,
        )
    with write_atomically(records_path) as partial_path:
        xr.Dataset.from_dataframe(pd.concat(hourly, ignore_index=True)).to_netcdf(partial_path)
        for group, table in groups.items():
            table.rename_axis("time").to_xarray().to_netcdf(partial_path, mode="a", group=group)
    write_json(tides_path, summary)
