"""Scores of hindcasts, and the calibration of interval width and variability from them.

A hindcast has the columns origin, transect, observed_m, mean_m and sd_m.
"""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from foredune.studies.shoreline.records import Calibration, MethodScores

NOMINAL_COVERAGE = 0.9
HALF_WIDTH_SD = float(ndtri((1 + NOMINAL_COVERAGE) / 2))
_MIN_LOSS_SAMPLES = 10
_VARIABILITY_SCALES = np.arange(100, 155, 5) / 100


def compute_benchmark_loss(predicted: np.ndarray, observed: np.ndarray) -> float:
    """Return ShoreShop 2.0's loss for one series: 0 if perfect, and sqrt(3) for its own mean."""
    std_ratio = predicted.std() / observed.std()
    correlation = np.corrcoef(predicted, observed)[0, 1] if std_ratio > 1e-9 else 0
    error = np.mean((predicted - observed) ** 2) / observed.var()
    return float(np.sqrt(error + (1 - correlation) ** 2 + (1 - std_ratio) ** 2))


def _list_series(rows: pd.DataFrame, column: str) -> list[np.ndarray]:
    observed = rows.groupby(["origin", "transect"]).observed_m
    eligible = rows[
        (observed.transform("size") >= _MIN_LOSS_SAMPLES) & (observed.transform("std") > 0)
    ]
    pairs = eligible.groupby(["origin", "transect"])[[column, "observed_m"]]
    return [pair.to_numpy().T for _, pair in pairs]


def score_errors(rows: pd.DataFrame, column: str) -> MethodScores:
    error = rows[column] - rows.observed_m
    losses = [compute_benchmark_loss(*pair) for pair in _list_series(rows, column)]
    return {
        "rmse_m": float(np.sqrt(np.mean(error**2))),
        "mae_m": float(error.abs().mean()),
        "bias_m": float(error.mean()),
        "loss": float(np.mean(losses)) if losses else None,
    }


def _standardise_residuals(rows: pd.DataFrame) -> pd.Series:
    return (rows.observed_m - rows.mean_m).abs() / rows.sd_m


def score_distribution(rows: pd.DataFrame, interval_scale: float = 1) -> MethodScores:
    """Add the coverage and the continuous ranked probability score (Gneiting and Raftery 2007)."""
    z = _standardise_residuals(rows) / interval_scale
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    crps = interval_scale * rows.sd_m * (z * (2 * ndtr(z) - 1) + 2 * density - 1 / np.sqrt(np.pi))
    return score_errors(rows, "mean_m") | {
        "coverage": float(np.mean(z <= HALF_WIDTH_SD)),
        "crps_m": float(crps.mean()),
    }


def fit_interval_scale(*hindcasts: pd.DataFrame) -> float:
    """Return the factor, at least 1, that gives the intervals nominal coverage in `hindcasts`."""
    if not hindcasts:
        return 1.0
    residuals = np.sort(_standardise_residuals(pd.concat(hindcasts)))
    # The conformal rank: the plain quantile of n residuals covers a new one too rarely.
    rank = min(math.ceil(NOMINAL_COVERAGE * (residuals.size + 1)), residuals.size)
    return max(1.0, float(residuals[rank - 1]) / HALF_WIDTH_SD)


def fit_variability_scale(*hindcasts: pd.DataFrame) -> float:
    """Return the factor with the lowest benchmark loss, which penalises a too smooth forecast."""
    pairs = [pair for hindcast in hindcasts for pair in _list_series(hindcast, "mean_m")]
    losses = [
        sum(
            compute_benchmark_loss(mean + (scale - 1) * (mean - mean.mean()), observed)
            for mean, observed in pairs
        )
        for scale in _VARIABILITY_SCALES
    ]
    return float(_VARIABILITY_SCALES[np.argmin(losses)])


def build_intervals(
    mean: np.ndarray, std: np.ndarray, series_index: np.ndarray, calibration: Calibration
) -> dict[str, np.ndarray]:
    """The interval is centred on `mean`, whatever the variability scale."""
    half_width = HALF_WIDTH_SD * calibration["widening"] * std
    anomaly = mean - pd.Series(mean).groupby(series_index).transform("mean").to_numpy()
    scaled_mean = mean + ((calibration["stretch"] - 1) * anomaly).clip(-half_width, half_width)
    return {"mean_m": scaled_mean, "lower_m": mean - half_width, "upper_m": mean + half_width}
