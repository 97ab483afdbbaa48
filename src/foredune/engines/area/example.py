"""A synthetic nourishment on a straight coast that faces west, and a winter of waves for it."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from foredune.io.result_tables import write_synthetic_table

_LENGTH_M, _WIDTH_M, _SHORELINE_M = 3200, 800, 680
_PROTRUSION_M, _HALF_WIDTH_M = 220, 300
_EDGES_M = {"south": (300, 1250), "centre": (1250, 1950), "north": (1950, 2900)}

# The peninsula's area lies between the points where it is half as wide as at its tip.
CONTROL_AREAS = {
    name: [(0, low), (_WIDTH_M, low), (_WIDTH_M, high), (0, high)]
    for name, (low, high) in _EDGES_M.items()
}


def write_bathymetry(output_path: Path) -> None:
    """Write a table of `x_m`, `y_m` and `z_m` to `output_path`."""
    x, y = np.meshgrid(np.arange(0, _WIDTH_M + 1, 10), np.arange(0, _LENGTH_M + 1, 40))

    def compute_profile(seaward_m: np.ndarray, steepness: float) -> np.ndarray:
        beach = np.minimum(-seaward_m / 30, 4)
        return np.where(seaward_m > 0, -steepness * np.abs(seaward_m) ** (2 / 3), beach)

    protrusion_m = _PROTRUSION_M * np.exp(-0.5 * ((y - _LENGTH_M / 2) / _HALF_WIDTH_M) ** 2)
    # The nourishment is steeper than the natural shoreface.
    z = np.maximum(
        compute_profile(_SHORELINE_M - x, 0.11),
        compute_profile(_SHORELINE_M - protrusion_m - x, 0.15),
    )
    points = pd.DataFrame({"x_m": x.ravel(), "y_m": y.ravel(), "z_m": z.ravel().round(3)})
    write_synthetic_table(output_path, points)


def write_waves(output_path: Path, year_count: int = 8) -> None:
    """Write three-hourly waves from 2020, mostly south-westerly and highest in winter."""
    times = pd.date_range("2020-01-01", f"{2020 + year_count}-01-01", freq="3h")
    autocorrelation = 0.93
    noise = np.random.default_rng(0).standard_normal((2, times.size))
    height_anomaly, direction_anomaly = lfilter(
        [np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], noise
    )
    season = np.cos(2 * np.pi * times.day_of_year.to_numpy() / 365.25)
    height = np.exp(0.55 * height_anomaly + 0.25 * season - 0.15).clip(max=4.5)
    waves = {
        "time_utc": times,
        "hs_m": height.round(2),
        "tp_s": (2.5 + 3.3 * np.sqrt(height)).round(1),
        "direction_deg": (255 + 30 * direction_anomaly).round() % 360,
    }
    write_synthetic_table(output_path, pd.DataFrame(waves))
