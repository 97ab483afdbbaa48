"""The model's coefficients and options. The defaults are those of XBeach 1.24."""

from typing import NamedTuple

import numpy as np


class Physics(NamedTuple):
    courant: float = 0.95
    dry_depth: float = 0.005
    water_density: float = 1025.0

    breaker_index: float = 0.46
    breaker_end_index: float = 0.34
    breaker_hysteresis: bool = True  # Daly et al. (2012), or else Roelvink's (1993) probability
    breaker_exponent: float = 10.0
    bore_dissipation: bool = True  # proportional to H^3 / h, or else to H^2
    dissipation_factor: float = 1.38
    max_height_over_depth: float = 2.0
    wave_friction: float = 0.0
    roller: bool = True
    roller_slope: float = 0.08
    breaker_delay: float = 1.0  # in wave lengths
    stokes_depth_factor: float = 0.1

    wave_forces: bool = True
    friction_factor: float = 9.81 * 0.02**2  # cf = factor * depth^-exponent
    friction_exponent: float = 1 / 3
    max_friction: float = 0.04
    smagorinsky: bool = True
    viscosity: float = 0.1  # Smagorinsky's constant, or else m2/s
    breaker_viscosity: float = 0.0
    expansion_threshold: float = 0.5  # m/s between cells, above which energy head is conserved
    absorbing_back: bool = True
    tide_memory_periods: float = 4.0  # slower flow through a boundary is tide; infinity for none

    transport: bool = True
    d50: float = 2e-4
    d90: float = 3e-4
    sediment_density: float = 2650.0
    porosity: float = 0.4
    soulsby: bool = False
    ruessink_shape: bool = False
    turbulence: bool = True
    bore_averaged: bool = True
    bore_interval_factor: float = 1.0
    skewness_factor: float = 0.15
    asymmetry_factor: float = 0.2
    grain_size_exponent: float = 0.4
    suspended_load: bool = True
    bed_load: bool = True
    transport_factor: float = 1.0
    max_concentration: float = 0.1
    max_shields: float = np.inf
    settling_factor: float = 0.1
    min_settling_steps: float = 5.0
    diffusion_factor: float = 1.0
    bed_slope_factor: float = 0.15

    morfac: float = 1.0
    morphology_start: float = 0.0  # s of flow
    morphology_stop: float = np.inf
    avalanching: bool = True
    wet_slope: float = 0.15
    dry_slope: float = 1.0
    wet_slope_depth: float = 0.0
    avalanching_periods: float = 1.0

    def to_single_precision(self) -> "Physics":
        """Convert to the kernels' types. They assume finite values, so infinity becomes 1e20."""
        return Physics._make(
            bool(value) if isinstance(default, bool) else np.float32(min(value, 1e20))
            for value, default in zip(self, Physics(), strict=True)
        )
