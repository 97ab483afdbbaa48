"""The model over all storms: an additive logistic regression.

Each input has a piecewise linear effect on the log odds. The effects of the forcing inputs are
non-decreasing and extrapolate linearly above the training range, so a higher total water level
never gives a lower probability. Trees would be constant there, and underestimate the impact of a
storm that exceeds all on record.
"""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, model_validator
from scipy.optimize import minimize
from scipy.special import expit

from foredune.studies.road.models.folds import split_by_block
from foredune.studies.road.models.indicators import FORCING_INPUTS

_KNOT_QUANTILES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
_PENALTIES = (300.0, 100, 30, 10, 3, 1, 0.3, 0.1)
_FORCING_PENALTY = 0.1  # relative; a full penalty would shrink the differences between storms
_CALIBRATION_SLOPES = (0.1, 2.0)  # bounds; a positive slope preserves the ranking


class PiecewiseLinearTerm(BaseModel, allow_inf_nan=False):
    median: float  # imputed for a missing value
    knots: list[float] = Field(min_length=2)
    rises: list[float]  # the change in log odds from each knot to the next

    @model_validator(mode="after")
    def _validate_knots(self) -> Self:
        if len(self.rises) != len(self.knots) - 1 or min(np.diff(self.knots)) <= 0:
            raise ValueError("knots must increase, with one rise between each pair")
        return self


def _build_design_matrix(cases: pd.DataFrame, terms: dict[str, PiecewiseLinearTerm]) -> np.ndarray:
    """Return a column for each knot interval: the fraction of it that lies below a case's value."""
    columns = [np.empty((len(cases), 0))]
    for name, term in terms.items():
        values = cases[name].fillna(term.median).to_numpy(float)
        fractions = (values[:, None] - term.knots[:-1]) / np.diff(term.knots)
        columns.append(fractions.clip(0, 1))
    return np.hstack(columns)


class AdditiveModel(BaseModel, allow_inf_nan=False):
    intercept: float
    terms: dict[str, PiecewiseLinearTerm]

    def predict_probability(self, cases: pd.DataFrame) -> np.ndarray:
        rises = [rise for term in self.terms.values() for rise in term.rises]
        log_odds = self.intercept + _build_design_matrix(cases, self.terms) @ rises
        for name in FORCING_INPUTS.keys() & self.terms.keys():
            knots, slope = self.terms[name].knots, sum(self.terms[name].rises)
            excess = (cases[name] - knots[-1]).clip(lower=0).fillna(0).to_numpy()
            log_odds += excess * slope / (knots[-1] - knots[0])
        return expit(log_odds)


def _fit_logistic(
    inputs: np.ndarray,
    impacted: np.ndarray,
    penalties: np.ndarray,
    bounds: list[tuple[float | None, float | None]],
) -> tuple[float, np.ndarray]:
    """Fit a ridge logistic regression with coefficient `bounds`, which scikit-learn lacks."""
    mean = inputs.mean(axis=0)
    centred = inputs - mean
    # Half a case of each class keeps the intercept finite when one class is absent.
    targets = (impacted * len(impacted) + 0.5) / (len(impacted) + 1)

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        weights = coefficients[1:]
        log_odds = coefficients[0] + centred @ weights
        residuals = expit(log_odds) - targets
        loss = np.logaddexp(0, log_odds).sum() - targets @ log_odds + penalties @ weights**2 / 2
        return loss, np.append(residuals.sum(), residuals @ centred + penalties * weights)

    optimum = minimize(
        compute_loss, np.zeros(mean.size + 1), jac=True, bounds=[(None, None), *bounds], tol=1e-6
    ).x
    return float(optimum[0] - mean @ optimum[1:]), optimum[1:]


def _initialise_terms(
    cases: pd.DataFrame, input_names: list[str]
) -> dict[str, PiecewiseLinearTerm]:
    terms = {}
    for name in input_names:
        values = cases[name].dropna().to_numpy()
        if (
            values.size
            and (knots := np.unique(np.quantile(values, _KNOT_QUANTILES).round(6))).size > 1
        ):
            rises = [0.0] * (knots.size - 1)
            terms[name] = PiecewiseLinearTerm(
                median=np.median(values), knots=knots.tolist(), rises=rises
            )
    return terms


def fit_additive_model(cases: pd.DataFrame, input_names: list[str]) -> AdditiveModel:
    """The ridge penalty and the Platt calibration are both fitted on held-out blocks of `cases`."""
    terms = _initialise_terms(cases, input_names)
    design, impacted = _build_design_matrix(cases, terms), cases.impacted.to_numpy()
    is_forcing = np.array(
        [name in FORCING_INPUTS for name, term in terms.items() for _ in term.rises], bool
    )
    bounds: list[tuple[float | None, float | None]] = [
        (0 if is_monotonic else None, None) for is_monotonic in is_forcing
    ]
    penalty_scales = np.where(is_forcing, _FORCING_PENALTY, 1)

    splits = [split for split in split_by_block(cases) if split.train.any()]
    best_loss, penalty, held_out_log_odds = np.inf, _PENALTIES[0], None
    for candidate in _PENALTIES if splits else ():
        log_odds = np.zeros(len(cases))
        for train, test, _ in splits:
            fold_intercept, rises = _fit_logistic(
                design[train], impacted[train], candidate * penalty_scales, bounds
            )
            log_odds[test] = fold_intercept + design[test] @ rises
        if (loss := np.logaddexp(0, np.where(impacted, -log_odds, log_odds)).sum()) >= best_loss:
            break
        best_loss, penalty, held_out_log_odds = loss, candidate, log_odds

    intercept, rises = _fit_logistic(design, impacted, penalty * penalty_scales, bounds)
    if held_out_log_odds is not None:
        offset, (slope,) = _fit_logistic(
            held_out_log_odds[:, None], impacted, np.zeros(1), [_CALIBRATION_SLOPES]
        )
        intercept, rises = offset + slope * intercept, slope * rises
    for term in terms.values():
        term.rises, rises = rises[: len(term.rises)].tolist(), rises[len(term.rises) :]
    return AdditiveModel(intercept=intercept, terms=terms)


def compute_threshold(miss_cost: float) -> float:
    """Return the probability p at which p * miss_cost equals 1 - p, the cost of a false alarm."""
    return 1 / (1 + miss_cost)
