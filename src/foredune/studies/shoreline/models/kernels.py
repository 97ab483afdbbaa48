"""The covariance of shoreline positions, and the initial values of its parameters.

Each temporal term occurs in three components, whose names prefix the stored parameter names:
`common` to the whole window, `shared` between neighbours through the spatial kernel, and `own`,
independent on each transect. Positions are in standard deviations, time in record lengths, and
alongshore distance in transect spacings.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foredune.studies.shoreline.config import Kernel
from foredune.studies.shoreline.models.terms import Term, TermFactory

SPECTRAL_COMPONENTS = 8
# Large enough to leave a transect's constant mean, and so the origin of its distances, free.
_MEAN_VARIANCE = 1e4


@dataclass(frozen=True)
class TemporalInputs:
    days: np.ndarray  # since the start of the record
    record_days: float
    survey_variance: np.ndarray
    waves: np.ndarray | None  # shape (date, signal, memory)
    temperature: np.ndarray | None  # the mean anomaly since the start; times `days`, its integral

    @cached_property
    def lags(self) -> tuple[np.ndarray, np.ndarray]:
        lags, index = np.unique(np.abs(self.days[:, None] - self.days), return_inverse=True)
        return lags / self.record_days, index


def _initialise_quadratic_and_gaussian(
    prefix: str, length: float, width: float
) -> dict[str, float]:
    return {
        f"{prefix}_length": length,
        f"{prefix}_shape": 0.5,
        f"{prefix}_width": width,
        f"{prefix}_odds": 3,
    }


def initialise_parameters(kernel: Kernel, inputs: TemporalInputs) -> dict[str, np.ndarray]:
    """The initial values are also the medians of the log-normal priors."""
    step = np.median(np.diff(inputs.days)) / inputs.record_days if inputs.days.size > 1 else 1
    initial: dict = _initialise_quadratic_and_gaussian("space", 5, 3) | {
        "survey_odds": 2,
        "survey_common_odds": 1,
    }
    amplitudes: dict = {"noise": 0.2}
    if kernel != "level":
        amplitudes["trend"] = 1
    if kernel == "spectral":
        periods = np.geomspace(2, min(4 * step, 1), SPECTRAL_COMPONENTS)
        if periods[-1] < (year := 365.25 / inputs.record_days):
            periods[np.abs(np.log(periods / year)).argmin()] = year
        amplitudes["spectral"] = 0.5
        initial |= {
            "spectral_weights": np.ones(SPECTRAL_COMPONENTS),
            "spectral_periods": periods,
            "spectral_lengths": periods,
        }
    else:
        amplitudes |= {"fast": 0.3, "slow": 0.3}
        initial |= {"fast_length": min(3 * step, 0.5), "slow_length": 0.5}
    if inputs.waves is not None:
        amplitudes["waves"] = np.full(inputs.waves.shape[1], 0.1)
        initial["memory"] = np.full(inputs.waves.shape[2], 0.6)
    if inputs.temperature is not None:
        initial |= _initialise_quadratic_and_gaussian("warmth", 3, 3)
        initial["warmth_curve"], amplitudes["warmth"] = 0.2, 0.5
    for name, amplitude in amplitudes.items():
        initial |= {
            f"common_{name}": amplitude * 0.7,
            f"shared_{name}": amplitude * 0.7,
            f"own_{name}": amplitude / 3,
        }
    return {name: np.array(value, float, ndmin=1) for name, value in initial.items()}


def build_spatial_covariance(factory: TermFactory, alongshore: np.ndarray) -> Term:
    return factory.build_quadratic_and_gaussian("space", np.abs(alongshore[:, None] - alongshore))


def _build_temperature_covariance(factory: TermFactory, temperature: np.ndarray) -> Term:
    # Without the linear term, the response would decay to zero above the observed temperatures.
    nonlinear = factory.build_quadratic_and_gaussian(
        "warmth", np.abs(temperature[:, None] - temperature)
    )
    return Term(np.outer(temperature, temperature)) + factory.scale("warmth_curve", nonlinear)


def build_temporal_covariances(
    factory: TermFactory, kernel: Kernel, inputs: TemporalInputs
) -> tuple[Term, Term, Term]:
    """Return the common, the shared and the independent covariance."""
    lag, lag_index = inputs.lags
    if kernel == "spectral":
        stationary_terms = {"spectral": factory.build_spectral_mixture(lag)}
    else:
        stationary_terms = {
            "fast": factory.build_exponential("fast_length", lag),
            "slow": factory.build_matern("slow_length", lag),
        }
    linear = Term(np.outer(inputs.days, inputs.days) / inputs.record_days**2)
    temperature = (
        None
        if inputs.temperature is None
        else _build_temperature_covariance(factory, inputs.temperature)
    )
    white_noise = Term(np.eye(inputs.days.size))
    # Much of a survey's reported error, such as its georeferencing, is common to neighbours.
    reported_error, zero = Term(np.diag(inputs.survey_variance)), Term(np.zeros(1))

    def build_component(component: str, survey_error: Term) -> Term:
        first, *others = (
            factory.scale(f"{component}_{name}", term) for name, term in stationary_terms.items()
        )
        total = sum(others, first).expand_to_pairs(lag_index)
        if kernel != "level":
            total += factory.scale(f"{component}_trend", linear)
        if temperature is not None:
            total += factory.scale(f"{component}_warmth", linear) * temperature
        if inputs.waves is not None:
            total += factory.build_linear(f"{component}_waves", "memory", inputs.waves)
        return total + factory.scale(f"{component}_noise", white_noise) + survey_error

    correlated = factory.average("survey_odds", reported_error, zero)
    common = build_component("common", factory.average("survey_common_odds", correlated, zero))
    shared = build_component("shared", factory.average("survey_common_odds", zero, correlated))
    independent = build_component("own", factory.average("survey_odds", zero, reported_error))
    return common, shared, independent + Term(np.array(_MEAN_VARIANCE))
