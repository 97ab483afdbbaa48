"""The Gaussian process of shoreline positions, fitted by marginal likelihood."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from foredune.studies.shoreline.config import MIN_SERIES_LENGTH, Kernel
from foredune.studies.shoreline.days import DAYS_PER_YEAR
from foredune.studies.shoreline.models.covariates import Covariates
from foredune.studies.shoreline.models.kernels import (
    TemporalInputs,
    build_spatial_covariance,
    build_temporal_covariances,
    initialise_parameters,
)
from foredune.studies.shoreline.models.kronecker import KroneckerPosterior
from foredune.studies.shoreline.models.terms import Term, TermFactory
from foredune.studies.shoreline.models.windows import (
    Window,
    iter_prediction_windows,
    select_fit_windows,
)

# Log-normal priors. They matter only where few dates leave the kernel's terms unidentifiable.
_PRIOR_SD, _LOG_BOUND = 1.5, 5.0
_DATE_CHUNK_SIZE = 256
# A window has one temperature, so it must be much shorter than a climate model's cell.
_MAX_TEMPERATURE_WINDOW_M = 5000.0
_MIN_STD_M = 0.01


def _compute_relative_variability(surveys: pd.DataFrame, alongshore: np.ndarray) -> np.ndarray:
    """Return each transect's step size relative to the mean, or 1 if its series is too short."""
    factors = np.ones(alongshore.size)
    steps = surveys.groupby("transect").position_m.diff().groupby(surveys.transect)
    step_stds = steps.std()[steps.count() >= MIN_SERIES_LENGTH].clip(lower=_MIN_STD_M)
    # Scaling would make a survey's uncertainty differ by transect, and add a correction for each.
    if not surveys.uncertainty_m.any():
        factors[step_stds.index] = step_stds / step_stds.mean()
    return factors


class GaussianProcess:
    """`surveys` has transect (an index into `alongshore`), day, position_m and uncertainty_m.

    It is sorted by transect and day, as are the targets of `predict`.
    """

    def __init__(
        self, surveys: pd.DataFrame, alongshore: np.ndarray, covariates: Covariates, kernel: Kernel
    ) -> None:
        self.kernel, self._covariates = kernel, covariates
        means = surveys.groupby("transect").position_m.mean()
        self._means = means.reindex(range(alongshore.size)).to_numpy()
        change = surveys.position_m - self._means[surveys.transect]
        self._scales = max(change.std(ddof=0), _MIN_STD_M) * _compute_relative_variability(
            surveys, alongshore
        )
        scale = self._scales[surveys.transect]
        self._surveys = surveys.assign(
            value=change / scale, variance=(surveys.uncertainty_m / scale) ** 2
        )
        self._first_day, self._record_days = surveys.day.min(), float(np.ptp(surveys.day))
        steps = np.diff(np.unique(alongshore))
        self._alongshore = alongshore / (np.median(steps) if steps.size else 1)
        max_core_length_m = _MAX_TEMPERATURE_WINDOW_M if covariates.temperature else np.inf
        self._core_limits = np.searchsorted(alongshore, alongshore + max_core_length_m)
        self.parameters = self._fit()

    def _build_inputs(
        self, window: Window, covariates: Covariates, new_days: Sequence[int] = ()
    ) -> TemporalInputs:
        days = np.r_[window.days, np.array(new_days, int)]
        waves = temperature = None
        if covariates.waves:
            waves = covariates.waves.states[covariates.waves.get_rows(days)]
        if covariates.temperature:
            transects = window.transects[:, None]
            integral = covariates.temperature.integrate(
                transects, np.r_[self._first_day, days]
            ).mean(0)
            temperature = (integral[1:] - integral[0]) / np.maximum(
                (days - self._first_day) / DAYS_PER_YEAR, 1
            )
        variance = np.r_[window.survey_variance, np.zeros(len(new_days))]
        return TemporalInputs(
            days - self._first_day, self._record_days, variance, waves, temperature
        )

    def _compute_posterior(
        self, factory: TermFactory, window: Window, inputs: TemporalInputs
    ) -> tuple[list[Term], KroneckerPosterior]:
        space = build_spatial_covariance(factory, self._alongshore[window.transects])
        time = build_temporal_covariances(factory, self.kernel, inputs)
        return [space, *time], KroneckerPosterior(
            space.value, [term.value for term in time], window.values, window.extra_variance
        )

    def _fit(self) -> dict[str, np.ndarray]:
        windows = [
            (window, self._build_inputs(window, self._covariates))
            for window in select_fit_windows(self._surveys, self._core_limits)
        ]
        initial = initialise_parameters(
            self.kernel, max(windows, key=lambda pair: pair[0].days.size)[1]
        )
        ends = np.cumsum([value.size for value in initial.values()])

        def unpack_parameters(log_factors: np.ndarray) -> dict[str, np.ndarray]:
            entries = zip(initial.items(), np.split(np.exp(log_factors), ends[:-1]), strict=True)
            return {name: value * factor for (name, value), factor in entries}

        def compute_objective(log_factors: np.ndarray) -> tuple[float, np.ndarray]:
            factory, total = TermFactory(unpack_parameters(log_factors)), 0.0
            for window, inputs in windows:
                terms, posterior = self._compute_posterior(factory, window, inputs)
                total += posterior.negative_log_likelihood
                for term, gradient in zip(terms, posterior.compute_gradients(), strict=True):
                    term.backward(gradient)
            gradient = np.concatenate(list(factory.gradient.values()))
            return (
                total + log_factors @ log_factors / (2 * _PRIOR_SD**2),
                gradient + log_factors / _PRIOR_SD**2,
            )

        optimum = minimize(
            compute_objective,
            np.zeros(ends[-1]),
            method="L-BFGS-B",
            jac=True,
            bounds=[(-_LOG_BOUND, _LOG_BOUND)] * ends[-1],
            options={"maxiter": 100, "ftol": 1e-5, "maxcor": 30},
        )
        return unpack_parameters(optimum.x)

    def _predict_window(
        self, window: Window, days: np.ndarray, members: Sequence[Covariates]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return means and variances, with shape (member, transect, day)."""
        factory, known_count = TermFactory(self.parameters), window.days.size
        _, posterior = self._compute_posterior(
            factory, window, self._build_inputs(window, self._covariates)
        )
        means, variances = np.empty((2, len(members), window.transects.size, days.size))
        for index, member in enumerate(members):
            for chunk_start in range(0, days.size, _DATE_CHUNK_SIZE):
                chunk = slice(chunk_start, chunk_start + _DATE_CHUNK_SIZE)
                time = build_temporal_covariances(
                    factory, self.kernel, self._build_inputs(window, member, days[chunk].tolist())
                )
                means[index, :, chunk], explained = posterior.predict(
                    [term.value[:known_count, known_count:] for term in time]
                )
                prior = sum(term.value.diagonal()[known_count:] for term in time)
                variances[index, :, chunk] = prior - explained
        # Variability differs alongshore, so the variance scale is the mean of the whole coast's, 1,
        # and this window's maximum-likelihood estimate.
        degrees_of_freedom = max(np.isfinite(window.values).sum() - window.transects.size, 1)
        return means, (1 + posterior.squared_error / degrees_of_freedom) / 2 * variances.clip(0)

    def predict(
        self, targets: pd.DataFrame, scenarios: Sequence[Sequence[Covariates]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and standard deviation of a new survey, with shape (scenario, target).

        A scenario is a list of equally likely members. The variance between them is included.
        """
        transects, days = targets.transect.to_numpy(), targets.day.to_numpy()
        mean, variance = np.zeros((2, len(scenarios), len(targets)))
        total_weight = np.zeros(len(targets))
        members = [member for scenario in scenarios for member in scenario]
        ends = np.cumsum([len(scenario) for scenario in scenarios])[:-1]
        for window in iter_prediction_windows(self._surveys, self._core_limits):
            rows = slice(*np.searchsorted(transects, window.transects[[0, -1]] + [0, 1]))
            target_days, columns = np.unique(days[rows], return_inverse=True)
            cells = np.searchsorted(window.transects, transects[rows]), columns
            total_weight[rows] += (weights := window.weights[cells[0]])
            predictions = (
                np.split(moments, ends)
                for moments in self._predict_window(window, target_days, members)
            )
            for index, (means, variances) in enumerate(zip(*predictions, strict=True)):
                mean[index, rows] += weights * means.mean(0)[cells]
                variance[index, rows] += weights * (variances.mean(0) + means.var(0))[cells]
        mean, variance = mean / total_weight, variance / total_weight
        scale = self._scales[transects]
        std = np.hypot(scale * np.sqrt(variance), targets.uncertainty_m.to_numpy())
        return self._means[transects] + scale * mean, std
