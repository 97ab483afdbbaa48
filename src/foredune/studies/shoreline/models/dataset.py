"""The surveys and covariates of a coast, in the form that the models take."""

from datetime import date
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from foredune.studies.shoreline import config, records
from foredune.studies.shoreline.days import to_days
from foredune.studies.shoreline.inputs.waves import build_wave_memories, load_daily_waves
from foredune.studies.shoreline.models.covariates import Covariates, TemperatureAnomalies

_MIN_TEMPERATURE_STD_C = 0.1


class ShorelineDataset(NamedTuple):
    transects: pd.DataFrame
    surveys: pd.DataFrame  # sorted by transect, a row index of `transects`, and by day
    scenarios: dict[str, list[Covariates]]  # equally likely members, which share the observed past
    dates_without_waves: int

    @property
    def observed_covariates(self) -> Covariates:
        return next(iter(self.scenarios.values()))[0]

    @property
    def alongshore(self) -> np.ndarray:
        """Transects without an alongshore distance are treated as evenly spaced."""
        return self.transects.alongshore_m.fillna(self.transects.index.to_series()).to_numpy(float)


def _read_anomalies(path: Path) -> dict[str, list[TemperatureAnomalies | None]]:
    climate = xr.load_dataset(path)
    observed = climate.temperature.isel(member=0).sel(year=slice(climate.last_past_year))
    std = max(float(observed.std("year").mean()), _MIN_TEMPERATURE_STD_C)
    anomalies = (climate.temperature - observed.mean("year")).to_numpy() / std
    scenarios, first_year = climate.scenario.to_numpy(), int(climate.year[0])
    return {
        str(name): [TemperatureAnomalies(first_year, row) for row in anomalies[scenarios == name]]
        for name in dict.fromkeys(scenarios)
    }


def load_dataset(
    positions_path: Path,
    transects_path: Path,
    waves: config.WaveCovariateConfig | None,
    temperature_paths: list[Path],
    until: date = date.min,
) -> ShorelineDataset:
    """`temperature_paths` holds temperature.nc, or nothing. Waves are extended to `until`."""
    positions, transects = map(records.read_shoreline_table, (positions_path, transects_path))
    surveys = positions[["position_m", "uncertainty_m"]].assign(
        transect=pd.Index(transects.transect).get_indexer(positions.transect),
        day=to_days(positions.time),
    )
    memories: list = [None]
    dates_without_waves = 0
    if waves:
        record, dates_without_waves = load_daily_waves(waves, surveys.day.to_numpy())
        memories = build_wave_memories(record, waves.memory_days, int(to_days(until)))
    scenarios = {}
    for name, climate_models in (
        _read_anomalies(temperature_paths[0])
        if temperature_paths
        else {config.DEFAULT_SCENARIO: [None]}
    ).items():
        # A multiple of the climate models, so that they have equal weight.
        member_count = len(climate_models) * -(-len(memories) // len(climate_models))
        members = map(Covariates, cycle(memories), cycle(climate_models))
        scenarios[name] = list(islice(members, member_count))
    return ShorelineDataset(transects, surveys, scenarios, dates_without_waves)
