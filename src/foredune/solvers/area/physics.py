"""The inputs of the area model: its parameters and its wave conditions."""

from typing import NamedTuple

from foredune.solvers.jit import f32

DRY_DEPTH = f32(0.2)  # m
POROSITY = 0.4
SEDIMENT_DENSITY, WATER_DENSITY = 2650.0, 1025.0


class Physics(NamedTuple):
    """The parameters of Kroon et al. (2025), in SI units."""

    chezy: float
    viscosity: float
    diffusivity: float
    gamma: float
    gamma_max: float
    alpha_rol: float
    beta_rol: float
    f_sus: float
    f_bed: float
    f_sus_w: float
    f_bed_w: float
    d50: float
    fac_dss: float
    alpha_bs: float
    alpha_bn: float
    theta_sd: float


class WaveCondition(NamedTuple):
    """Stationary waves for `duration` s. Angles are radians from landward, positive towards +y."""

    duration: float
    hs: float
    period: float
    angle: float
    spread: float
    level: float
