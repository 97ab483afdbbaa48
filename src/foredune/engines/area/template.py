"""A set-up of the area solver, rendered as the three files of a run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from foredune.engines.area.forcing import (
    compute_hourly_water_levels,
    compute_max_calm_hs,
    get_output_times_s,
    read_wave_series,
    reduce_to_wave_conditions,
)
from foredune.engines.area.grid import ModelGrid, build_grid
from foredune.engines.area.model_config import AreaModelConfig, validate_parameters
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.ensemble.manifest import RunSpec
from foredune.errors import UserError

FORMAT = 1
GRID_NAME, CONDITIONS_NAME, RUN_NAME = "grid.nc", "spells.csv", "run.json"
_SMOKE_TEST_CONDITIONS = 20


def _encode_grid(grid: ModelGrid) -> bytes:
    cells, metres = ("cross_shore", "alongshore"), {"units": "m"}
    dataset = xr.Dataset(
        {
            # Rounded, so that the run ID does not depend on a library's round-off.
            "z": (cells, grid.bed.round(4), metres | {"positive": "up"}),
            "dx": ((), round(grid.dx, 6), metres),
            "dy": ("alongshore", grid.widths.round(6), metres),
        },
        {"x": (cells, grid.x.round(3), metres), "y": (cells, grid.y.round(3), metres)},
    )
    return bytes(dataset.to_netcdf(engine="scipy"))


@dataclass(frozen=True)
class AreaTemplate:
    settings: AreaModelConfig
    grid: ModelGrid
    grid_file: bytes
    water_levels: np.ndarray
    wave_conditions: pd.DataFrame

    @classmethod
    def from_config(cls, settings: AreaModelConfig) -> Self:
        grid, water_levels = build_grid(settings), compute_hourly_water_levels(settings)
        conditions = reduce_to_wave_conditions(read_wave_series(settings), water_levels, settings)
        return cls(settings, grid, _encode_grid(grid), water_levels, conditions)

    @property
    def start(self) -> datetime:
        return datetime.combine(self.settings.start, time())

    @property
    def duration_s(self) -> float:
        return (self.settings.end - self.settings.start).total_seconds()

    @cached_property
    def _conditions_csv(self) -> str:
        return self.wave_conditions.to_csv(index=False, lineterminator="\n")

    @cached_property
    def _output_times_s(self) -> list[float]:
        return get_output_times_s(self.settings).tolist()

    def get_case_value(self, name: str) -> float | None:
        default = KROON_PARAMETERS[name].default if name in KROON_PARAMETERS else None
        return self.settings.parameters.get(name, default)

    def render(self, values: Mapping[str, float]) -> RunSpec:
        try:
            validate_parameters(values)
        except ValueError as error:
            raise UserError(f"parameters: {error}") from None
        parameters = {}
        for name in KROON_PARAMETERS:
            if (value := values.get(name, self.get_case_value(name))) is None:
                raise UserError(f"engines: set {name} under the area engine's parameters.")
            parameters[name] = float(value)
        filled_fraction = self.grid.filled_fraction
        run = {
            "format": FORMAT,
            "parameters": parameters,
            "bed_step": float(self.settings.bed_step),
            "start": self.start.isoformat(),
            "output_s": self._output_times_s,
            "warning": f"Gaps in the bathymetry were filled in {filled_fraction:.1%} of the cells."
            if filled_fraction
            else "",
        }
        files = {CONDITIONS_NAME: self._conditions_csv, RUN_NAME: json.dumps(run, indent=1)}
        cost_units = (
            self.grid.bed.size
            * len(self.wave_conditions)
            * 25
            / self.grid.dx
            / self.settings.bed_step
        )
        return RunSpec({GRID_NAME: self.grid_file, **files}, {}, cost_units)

    def render_smoke_test(self, values: Mapping[str, float]) -> RunSpec:
        return replace(self, wave_conditions=self.wave_conditions[:_SMOKE_TEST_CONDITIONS]).render(
            values
        )

    def replace_waves(self, waves: pd.DataFrame) -> Self:
        calm_hs_m = min(self.settings.calm_hs_m, compute_max_calm_hs(waves.hs_m))
        settings = self.settings.model_copy(update={"calm_hs_m": calm_hs_m})
        return replace(
            self, wave_conditions=reduce_to_wave_conditions(waves, self.water_levels, settings)
        )
