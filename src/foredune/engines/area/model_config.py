"""The settings of the `area` engine, which define the whole model set-up."""

from collections.abc import Mapping
from datetime import date
from typing import ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from foredune.engines.base import EngineConfig
from foredune.engines.parameters import KROON_PARAMETERS, Parameter
from foredune.errors import suggest_name
from foredune.io.config import GaugeRecordConfig, WaveRecordConfig
from foredune.io.spatial.grid_config import GridFileConfig

Point = tuple[float, float]
MAX_YEARS = 50

# Wider than the ranges of Kroon et al. (2025). They catch mistakes such as d50 in millimetres.
_LIMITS = {
    "chezy": (20, 120), "viscosity": (0, 20), "diffusivity": (0, 20), "gamma": (0.3, 1.2),
    "gamma_max": (0.3, 2), "alpha_rol": (0.01, 5), "beta_rol": (0.005, 0.5), "f_sus": (0, 5),
    "f_bed": (0, 5), "f_sus_w": (0, 5), "f_bed_w": (0, 5), "d50": (1e-4, 2e-3),
    "fac_dss": (0.4, 1.5), "alpha_bs": (0, 100), "alpha_bn": (0, 100), "theta_sd": (0, 1),
}  # fmt: skip


def validate_parameters(values: Mapping[str, float]) -> None:
    """Raise `ValueError` for an unknown name in `values`, or a value outside its limits."""
    for name, value in values.items():
        if name not in _LIMITS:
            raise ValueError(
                f"the area engine has no parameter '{name}'.{suggest_name(name, _LIMITS)}"
            )
        low, high = _LIMITS[name]
        if not low <= value <= high:
            units = f" {KROON_PARAMETERS[name].units}".removesuffix(" -")
            raise ValueError(f"{name} = {value:g} is outside {low:g} to {high:g}{units}.")


class AreaModelConfig(EngineConfig):
    kind: Literal["area"] = "area"
    """The built-in 2DH solver."""
    bathymetry: GridFileConfig
    """The initial bed levels, from deep water to above the highest water level."""
    shore_normal_deg: float = Field(ge=0, le=360)
    """The direction that the coast faces, from the bathymetry's north. The grid follows it."""
    waves: WaveRecordConfig
    """At the seaward edge of the grid."""
    start: date
    """The day of the bathymetry."""
    end: date
    """The run ends at the start of this day."""
    tide_amplitude_m: float = Field(0, ge=0, le=8)
    """Half the mean range of a semi-diurnal tide, if there is no `gauge`."""
    gauge: GaugeRecordConfig | None = None
    """Measured water levels, with tide and surge."""
    level_offset_m: float = Field(0, ge=-1000, le=1000)
    """Added to the water level: mean sea level, or the gauge's zero, in the bathymetry's datum."""
    parameters: dict[str, float] = Field({})
    """Values for parameters that the study does not set. The rest take Delft3D's defaults."""
    extent: tuple[Point, Point] | None = None
    """Two opposite corners of the grid, as x and y. By default it covers the bathymetry."""
    focus: tuple[Point, Point] | None = None
    """Two points on the coast. Beyond them, cells grow alongshore to four times their size."""
    alongshore_cell_m: float = Field(35, ge=2, le=500)
    """The largest alongshore cell size, within the `focus`."""
    cross_shore_cell_m: float = Field(25, ge=2, le=100)
    """The largest cross-shore cell size."""
    calm_hs_m: float = Field(1, ge=0, le=5)
    """Lower waves are excluded, as are those that travel offshore."""
    spreading_deg: float = Field(25, ge=5, le=45)
    """The standard deviation of wave directions within one sea state."""
    spell_h: float = Field(12, gt=0, le=240)
    """Similar hours merge into one wave condition, up to the transport of this many at 2 m Hs."""
    bed_step: float = Field(1, ge=0.05, le=1)
    """The morphological time step, as a fraction of the longest stable one."""
    output_days: float | None = Field(None, ge=0.1)
    """The time between stored bed levels. By default, a calendar month."""
    output_dates: tuple[date, ...] = ()
    """Additional days on which to store the bed levels, such as those of surveys."""

    parameters_by_name: ClassVar[Mapping[str, Parameter]] = KROON_PARAMETERS

    @field_validator("parameters")
    @classmethod
    def _validate_parameters(cls, values: dict[str, float]) -> dict[str, float]:
        validate_parameters(values)
        return values

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if not 0 < (self.end - self.start).days <= MAX_YEARS * 366:
            raise ValueError(f"end must come after start, by at most {MAX_YEARS} years.")
        if outside := [day for day in self.output_dates if not self.start <= day <= self.end]:
            raise ValueError(f"output_dates: {outside[0]} lies outside the run.")
        if self.gauge and self.tide_amplitude_m:
            raise ValueError("give gauge or tide_amplitude_m, since a gauge includes the tide.")
        if not self.waves.direction:
            raise ValueError("waves: the area engine needs their direction.")
        return self
