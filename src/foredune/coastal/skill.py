"""Skill scores of predictions against a reference."""

from typing import TypedDict

import numpy as np


class SkillScores(TypedDict):
    """All are None if the reference has fewer than two values or is constant."""

    skill: float | None  # Murphy (1988)
    rmse: float | None
    bias: float | None
    mielke: float | None  # as modified by Duveiller et al. (2016)


def compute_scores(predicted: np.ndarray, reference: np.ndarray) -> SkillScores:
    """Score `predicted` against `reference`, both of shape (case,). RMSE and bias keep the unit."""
    if reference.size < 2 or np.ptp(reference) == 0:
        return SkillScores(skill=None, rmse=None, bias=None, mielke=None)
    error = predicted - reference
    mse = np.mean(error**2)
    covariance = np.cov(predicted, reference, bias=True)[0, 1]
    potential = predicted.var() + reference.var() + error.mean() ** 2 + 2 * max(-covariance, 0)
    return SkillScores(
        skill=float(1 - mse / reference.var()),
        rmse=float(np.sqrt(mse)),
        bias=float(error.mean()),
        mielke=float(1 - mse / potential),
    )


def compute_brier_skill(
    predicted: np.ndarray, observed: np.ndarray, error: np.ndarray | float = 0.0
) -> np.ndarray:
    """Compute the Brier skill score of a change, against a prediction of no change.

    Args:
        predicted: The predicted change, of shape (..., point).
        observed: The observed change, of shape (point,), in the same unit.
        error: The measurement error of `observed`. Only residuals beyond it count.

    Returns:
        Scores of shape (...).
    """
    residual = np.maximum(np.abs(predicted - observed) - error, 0)
    baseline = np.square(observed).sum(dtype=float)
    return 1 - np.square(residual).sum(axis=-1, dtype=float) / baseline
