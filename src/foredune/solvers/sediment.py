"""Equilibrium sediment loads under waves and currents.

Van Thiel de Vries (2009) after Van Rijn (2007), or Soulsby (1997), with the grain-size term of
Steetzel (1993) and the fall velocity of Ahrens (2000), as the XBeach manual gives them.
"""

from typing import NamedTuple

import numpy as np

from foredune.solvers.jit import ONE, TINY, TWO, ZERO, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY
from foredune.solvers.vector_math import LOG2_E, exp2, log2, power

VISCOSITY = 1e-6  # m2/s, water at 20 degrees Celsius
REFERENCE_D50 = 225e-6
MAX_D50 = 2e-3
_LOG2_ROUGHNESS = f32(np.log2(0.006))


class Sediment(NamedTuple):
    """The constants of the transport formula for one grain size and wave period."""

    soulsby: bool
    fall_velocity: float
    suspended_factor: float
    bed_factor: float
    bed_exponent: float
    current_threshold_factor: float
    log2_depth_scale: float
    wave_threshold: float


def compute_fall_velocity(d50: float, reduced_gravity: float) -> float:
    """Return the fall velocity in m/s. `reduced_gravity` is (rho_s / rho - 1) g."""
    archimedes = reduced_gravity * d50**3 / VISCOSITY**2
    turbulent = 1.06 * np.tanh(0.016 * archimedes**0.5 * np.exp(-120 / archimedes))
    viscous = 0.055 * np.tanh(12 * archimedes**-0.59 * np.exp(-0.0004 * archimedes))
    return (
        turbulent * np.sqrt(reduced_gravity * d50) + viscous * reduced_gravity * d50**2 / VISCOSITY
    )


def compute_sediment_constants(
    d50: float,
    d90: float,
    reduced_gravity: float,
    period: float,
    size_exponent: float,
    soulsby: bool,
) -> Sediment:
    mobility = reduced_gravity * d50
    dimensionless_size = (reduced_gravity / VISCOSITY**2) ** (1 / 3) * d50
    size_factor = (REFERENCE_D50 / d50) ** size_exponent
    if d50 <= 5e-4:
        current = 0.19 * d50**0.1
        wave = 0.24 * reduced_gravity**0.66 * (d50 * period) ** 0.33
    else:
        current = 8.5 * d50**0.6
        wave = 0.95 * reduced_gravity**0.57 * d50**0.43 * period**0.14
    bed = d50**1.2 * (0.005 / mobility**1.2 if soulsby else 0.015 / mobility**0.75)
    return Sediment(
        soulsby,
        fall_velocity=f32(compute_fall_velocity(d50, reduced_gravity)),
        suspended_factor=f32(size_factor * 0.012 * d50 * dimensionless_size**-0.6 / mobility**1.2),
        bed_factor=f32(size_factor * bed),
        bed_exponent=f32(2.4 if soulsby else 1.5),
        current_threshold_factor=f32(current * np.log10(2)),
        log2_depth_scale=f32(np.log2(4 / d90)),
        wave_threshold=f32(wave),
    )


@compile_inline
def compute_equilibrium_loads(
    sediment: Sediment,
    depth: float,
    current: float,
    orbital_squared: float,
    max_stirring_squared: float,
) -> tuple[float, float]:
    """Return the suspended load and the bed load, each as depth times concentration (m)."""
    log_depth = log2(depth)
    threshold = sediment.current_threshold_factor * (log_depth + sediment.log2_depth_scale)
    if sediment.soulsby:
        wall_law = max(log_depth - _LOG2_ROUGHNESS, f32(np.log2(10))) * (ONE / LOG2_E) - ONE
        wave_weight = f32(0.018 / 0.4**2) * wall_law * wall_law
    else:
        current_fraction = current / (current + np.sqrt(orbital_squared) + TINY)
        threshold = sediment.wave_threshold + current_fraction * (
            threshold - sediment.wave_threshold
        )
        wave_weight = f32(0.64)
    stirring = min(current * current + wave_weight * orbital_squared, max_stirring_squared)
    excess = np.sqrt(stirring) - threshold
    log_excess = log2(max(excess, TINY))
    suspended = sediment.suspended_factor * exp2(f32(2.4) * log_excess)
    bed = sediment.bed_factor * exp2(sediment.bed_exponent * log_excess - f32(0.2) * log_depth)
    return (suspended, bed) if excess > ZERO else (ZERO, ZERO)


@compile_inline
def compute_bed_turbulence(
    roller: float,
    roller_dissipation: float,
    speed: float,
    period: float,
    depth: float,
    factor: float,
) -> float:
    """Return the near-bed breaker turbulence, which decays over the roller thickness."""
    surface = power(max(roller_dissipation, TINY), f32(2 / 3))
    per_thickness = np.sqrt(speed / (TWO * period * roller + TINY))
    decay = exp2(LOG2_E * max(depth * per_thickness, ONE)) - ONE
    return surface * factor / decay


def compute_reduced_gravity(sediment_density: float, water_density: float) -> float:
    return (sediment_density / water_density - 1) * float(GRAVITY)
