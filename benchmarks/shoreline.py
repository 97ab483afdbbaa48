"""Time the shoreline study on synthetic coasts.

    python benchmarks/shoreline.py [dense] [large] [series] [study]

`dense` compares with scikit-learn, which takes minutes. Exits 1 if a target is missed.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from timing import print_steps, time_command, time_step, write_config

from foredune.studies.shoreline.models.covariates import Covariates
from foredune.studies.shoreline.models.gaussian_process import GaussianProcess

MIN_SPEEDUP, MAX_CPU_S, MAX_MEMORY_GB = 20, 120, 4
SPACING_M = 50.0


def generate_surveys(transect_count, date_count, step_days, missing_fraction=0.0):
    """Return surveys of a coast whose rates vary alongshore, and a later survey for scoring."""
    rng = np.random.default_rng(transect_count + date_count)
    rate = -2 + 6 * gaussian_filter1d(rng.normal(size=transect_count), 10)
    years = step_days / 365.25
    drift = 4 * years**0.5 * gaussian_filter1d(rng.normal(size=(date_count + 1, transect_count)), 4)
    position = (rate * years + drift).cumsum(0) + rng.normal(0, 2, drift.shape)
    step, transect = np.indices(position.shape)
    columns = {"transect": transect, "day": step * step_days, "position_m": position}
    rows = pd.DataFrame({name: grid.T.ravel() for name, grid in columns.items()})
    held_out = rows.assign(uncertainty_m=0.0).query("day == day.max()")
    is_training = (rows.day < rows.day.max()) & (rng.random(len(rows)) >= missing_fraction)
    return rows[is_training].assign(uncertainty_m=0.0), held_out


def print_scores(mean, std, held_out):
    error = mean - held_out.position_m.to_numpy()
    coverage = np.mean(np.abs(error) < 1.645 * std)
    print(f"RMSE {np.sqrt(np.mean(error**2)):.2f} m, coverage {coverage:.0%}:")


def run_structured_process(surveys, held_out, kernel, date_count=1):
    """Fit, and predict every transect on the held-out date and in the following years."""
    targets = held_out.loc[held_out.index.repeat(date_count)]
    targets = targets.assign(day=targets.day + np.tile(365 * np.arange(date_count), len(held_out)))
    process = GaussianProcess(surveys, SPACING_M * np.arange(len(held_out)), Covariates(), kernel)
    (mean,), (std,) = process.predict(targets, [[Covariates()]])
    print_scores(mean[::date_count], std[::date_count], held_out)


def run_dense_process(surveys, held_out):
    """scikit-learn's kernels cannot select a column, so both act on space and time."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    def build_inputs(rows):
        return np.column_stack([rows.transect / len(held_out), rows.day / surveys.day.max()])

    smooth = 1.0 * kernels.RationalQuadratic(0.1) + 1.0 * kernels.RBF([0.03, 1])
    kernel = smooth * kernels.DotProduct() + kernels.WhiteKernel(0.01)
    with warnings.catch_warnings(action="ignore"):
        model = GaussianProcessRegressor(kernel, normalize_y=True)
        model.fit(build_inputs(surveys), surveys.position_m)
    print_scores(*model.predict(build_inputs(held_out), return_std=True), held_out)


def benchmark_dense():
    data = generate_surveys(360, 8, 3000)
    structured_cpu_s = max(
        time_step(f"360 x 8, {kernel} kernel", run_structured_process, *data, kernel).cpu_s
        for kernel in ("trend", "spectral")
    )
    ratio = time_step("360 x 8, scikit-learn", run_dense_process, *data).cpu_s / structured_cpu_s
    print(f"At least {ratio:.0f} times as fast; the target is {MIN_SPEEDUP}.")
    return ratio >= MIN_SPEEDUP


def benchmark_large():
    for transect_count in (1000, 10_000):
        data = generate_surveys(transect_count, 40, 365, missing_fraction=0.3)
        cost = time_step(
            f"{transect_count} x 40, 30 % missing, 10 dates",
            run_structured_process,
            *data,
            "spectral",
            10,
        )
    return cost.cpu_s < MAX_CPU_S and cost.peak_mb < 1000 * MAX_MEMORY_GB


def benchmark_series():
    data = generate_surveys(50, 600, 16, missing_fraction=0.2)
    time_step("50 x 600, 20 % missing, 10 dates", run_structured_process, *data, "trend", 10)
    return True


def benchmark_study():
    """The whole workflow, on ten times the demo's transects."""
    surveys, _ = generate_surveys(3600, 9, 2500, missing_fraction=0.1)
    table = surveys.assign(
        date=pd.Timestamp("1950") + pd.to_timedelta(surveys.day, unit="D"),
        alongshore_m=SPACING_M * surveys.transect,
    )
    settings = {
        "table": {"file": "positions.csv"},
        "distance_increases": "seaward",
        "forecast": {"until": "2060-01-01"},
    }
    with tempfile.TemporaryDirectory() as scratch_directory:
        write_config(Path(scratch_directory), {"shoreline": settings})
        table[["transect", "date", "position_m", "alongshore_m"]].to_csv(
            Path(scratch_directory, "positions.csv"), index=False
        )
        cost = time_command("a whole study of 3,600 x 9", "run", scratch_directory)
        print_steps(Path(scratch_directory))
    return cost.cpu_s < 10 * MAX_CPU_S


if __name__ == "__main__":
    cases = {
        "large": benchmark_large,
        "series": benchmark_series,
        "study": benchmark_study,
        "dense": benchmark_dense,
    }
    targets_met = [cases[name]() for name in sys.argv[1:] or cases]
    sys.exit(int(not all(targets_met)))
