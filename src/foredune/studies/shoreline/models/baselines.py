"""Baseline forecasts, fitted to each transect independently."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from foredune.studies.shoreline.models.covariates import Covariates

_EXPONENTS = np.geomspace(1 / 3, 3, 25)
_RIDGE_PENALTY = 10.0
_MIN_PENALTY = 1e-9  # a constant covariate would make the normal equations singular

Scenarios = Sequence[Sequence[Covariates]]
FeatureBuilder = Callable[[pd.DataFrame, Covariates], list[np.ndarray]]


class _TransectRegressions:
    """A linear regression with an intercept for each transect, solved as one batch."""

    def __init__(self, surveys: pd.DataFrame, observed: Covariates, targets: pd.DataFrame) -> None:
        self.transects, self._starts, self.counts = np.unique(
            surveys.transect, return_index=True, return_counts=True
        )
        self._covariates, days = observed, surveys.day.to_numpy()
        first_day = days[self._starts]
        span = np.maximum(days[self._starts + self.counts - 1] - first_day, 1)

        def add_elapsed_time(rows: pd.DataFrame) -> pd.DataFrame:
            row = np.searchsorted(self.transects, rows.transect)
            return rows.assign(row=row, elapsed=((rows.day - first_day[row]) / span[row]).clip(0))

        self.surveys, self.targets = add_elapsed_time(surveys), add_elapsed_time(targets)

    def _sum_by_transect(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self._starts, axis=-1)

    def fit(
        self, build_features: FeatureBuilder, penalty: float = _MIN_PENALTY
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return coefficients of shape (feature, transect), intercept last, and squared errors."""
        augmented = np.array(
            [*build_features(self.surveys, self._covariates), self.surveys.position_m]
        )
        means = self._sum_by_transect(augmented) / self.counts
        augmented -= means.repeat(self.counts, 1)
        products = np.array([self._sum_by_transect(augmented * column) for column in augmented]).T
        normal_matrix = products[:, :-1, :-1] + penalty * np.eye(len(augmented) - 1)
        slopes = np.linalg.solve(normal_matrix, products[:, :-1, -1:])[..., 0].T
        error = products[:, -1, -1] - (slopes * products[:, :-1, -1].T).sum(0)
        return np.vstack([slopes, means[-1] - (slopes * means[:-1]).sum(0)]), error

    def predict(
        self, build_features: FeatureBuilder, scenarios: Scenarios, penalty: float = _MIN_PENALTY
    ) -> np.ndarray:
        coefficients = self.fit(build_features, penalty)[0][:, self.targets.row]
        designs = (
            sum(np.array(build_features(self.targets, member)) for member in members) / len(members)
            for members in scenarios
        )
        return np.array(
            [coefficients[-1] + (coefficients[:-1] * design).sum(0) for design in designs]
        )


def _predict_power_law(
    regressions: _TransectRegressions,
    build_covariate_features: FeatureBuilder,
    scenarios: Scenarios,
) -> np.ndarray:
    # Each transect uses the exponent of elapsed time that minimises its squared error.
    def create_feature_builder(exponents: np.ndarray) -> FeatureBuilder:
        return lambda rows, covariates: [
            rows.elapsed.to_numpy() ** exponents[rows.row],
            *build_covariate_features(rows, covariates),
        ]

    errors = [
        regressions.fit(create_feature_builder(np.full(regressions.counts.size, exponent)))[1]
        for exponent in _EXPONENTS
    ]
    return regressions.predict(create_feature_builder(_EXPONENTS[np.argmin(errors, 0)]), scenarios)


def _build_temperature_features(rows: pd.DataFrame, covariates: Covariates) -> list[np.ndarray]:
    assert covariates.temperature
    return [covariates.temperature.integrate(rows.transect.to_numpy(), rows.day.to_numpy())]


def _build_wave_features(rows: pd.DataFrame, covariates: Covariates) -> list[np.ndarray]:
    assert covariates.waves
    return list(covariates.waves.averages[covariates.waves.get_rows(rows.day.to_numpy())].T)


def predict_baselines(
    surveys: pd.DataFrame, observed: Covariates, targets: pd.DataFrame, scenarios: Scenarios
) -> dict[str, np.ndarray]:
    """Return each baseline's positions, with shape (scenario, target)."""
    regressions, single_scenario = _TransectRegressions(surveys, observed, targets), [[observed]]
    counts = regressions.counts[regressions.targets.row]
    linear = regressions.predict(lambda rows, _: [rows.elapsed.to_numpy()], single_scenario)
    predictions = {
        "no_change": surveys.groupby("transect").position_m.last()[targets.transect].to_numpy(),
        "linear": linear,
        "nonlinear": np.where(
            counts >= 3, _predict_power_law(regressions, lambda *_: [], single_scenario), linear
        ),
    }
    if observed.temperature:
        with_temperature = _predict_power_law(regressions, _build_temperature_features, scenarios)
        predictions["nonlinear_temperature"] = np.where(counts >= 4, with_temperature, linear)
    if observed.waves:
        ridge = regressions.predict(_build_wave_features, scenarios, _RIDGE_PENALTY)
        predictions["wave_ridge"] = np.where(
            counts > observed.waves.averages.shape[1], ridge, linear
        )
    shape = len(scenarios), len(targets)
    return {name: np.broadcast_to(values, shape) for name, values in predictions.items()}
