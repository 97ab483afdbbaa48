"""The station files that steps share: records.nc, tides.json and climate.json."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from foredune.coastal.storms.hydrograph import HydrographTemplate
from foredune.io.files import read_json
from foredune.studies.dune.metrics import StationSummary, TideSummary

RECORD_GROUPS = ("waves", "high_waters")  # netCDF groups of records.nc, one of each per station


class StationRecords(NamedTuple):
    """One station's records, indexed by time."""

    hourly: pd.DataFrame  # the hours with both waves and a water level
    waves: pd.DataFrame  # the whole wave record
    high_waters: pd.DataFrame  # the whole gauge record, by tidal cycle
    mhw_m: float


def read_station_records(records_path: Path, station: TideSummary) -> StationRecords:
    hourly = xr.load_dataset(records_path).to_dataframe().set_index("time")
    waves, high_waters = (
        xr.load_dataset(records_path, group=f"{group}_{station['number']}").to_dataframe()
        for group in RECORD_GROUPS
    )
    return StationRecords(
        hourly[hourly.station == station["number"]], waves, high_waters, station["mhw_m"]
    )


def read_station_summaries(climate_path: Path) -> dict[str, StationSummary]:
    return read_json(climate_path)


def read_forcings(climate_path: Path) -> dict[str, HydrographTemplate]:
    stations = read_station_summaries(climate_path)
    return {name: HydrographTemplate(**station["forcing"]) for name, station in stations.items()}
