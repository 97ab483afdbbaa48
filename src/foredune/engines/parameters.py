"""The 16 parameters of Kroon et al. (2025), which `delft3d` and `area` accept by these names."""

from typing import NamedTuple


class Parameter(NamedTuple):
    """A model parameter, whose default prior ranges from `low` to `high` in `units`."""

    default: float | None
    low: float
    high: float
    units: str
    meaning: str
    group: str | None = None  # parameters of one group have nearly the same effect


# The defaults are Delft3D's, which has none for d50. The ranges are from Kroon et al. (2025).
KROON_PARAMETERS = {
    "chezy": Parameter(65, 50, 80, "m^0.5/s", "Chezy coefficient"),
    "viscosity": Parameter(0, 0.1, 1, "m2/s", "background horizontal viscosity"),
    "diffusivity": Parameter(0, 0.1, 1, "m2/s", "background horizontal diffusivity"),
    "gamma": Parameter(0.55, 0.55, 0.8, "-", "breaker index", "breaking"),
    "gamma_max": Parameter(1, 0.55, 0.8, "-", "largest wave height over depth", "breaking"),
    "alpha_rol": Parameter(1, 0.1, 2, "-", "wave dissipation coefficient"),
    "beta_rol": Parameter(0.1, 0.01, 0.2, "-", "slope under the roller"),
    "f_sus": Parameter(1, 0.1, 1, "-", "factor on suspended load by currents"),
    "f_bed": Parameter(1, 0.1, 1, "-", "factor on bed load by currents"),
    "f_sus_w": Parameter(1, 0.1, 1, "-", "factor on suspended load by waves"),
    "f_bed_w": Parameter(1, 0.1, 1, "-", "factor on bed load by waves"),
    "d50": Parameter(None, 200e-6, 350e-6, "m", "median grain size", "grain size"),
    "fac_dss": Parameter(1, 0.6, 1, "-", "suspended grain size over d50", "grain size"),
    "alpha_bs": Parameter(1, 1, 25, "-", "streamwise bed slope factor"),
    "alpha_bn": Parameter(1.5, 1, 25, "-", "transverse bed slope factor"),
    "theta_sd": Parameter(0, 0, 1, "-", "dry cell erosion factor"),
}
