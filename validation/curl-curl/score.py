"""Score the test on 2014-2018 as the benchmark does. Exits 1 if a target is missed."""

import sys
from pathlib import Path

import pandas as pd

from foredune.studies.shoreline.models.scores import compute_benchmark_loss

TRANSECTS = ["Transect2", "Transect5", "Transect8"]
MAX_LOSS, COVERAGE = 0.85, (0.85, 0.95)

rows = pd.read_csv(Path(__file__).parent / "results/shoreline/tables/held_out.csv")
rows = rows[rows.transect.isin(TRANSECTS)]
methods = {
    "Gaussian process": "mean_m",
    "variability not scaled": "unstretched_m",
    "ridge on waves": "wave_ridge_m",
    "linear": "linear_m",
}
scores = pd.DataFrame(
    {
        method: {
            name: compute_benchmark_loss(series[column].to_numpy(), series.observed_m.to_numpy())
            for name, series in rows.groupby("transect")
        }
        for method, column in methods.items()
    }
).T
scores["loss"] = scores.mean(axis=1)
scores["rmse_m"] = [
    ((rows[column] - rows.observed_m) ** 2).mean() ** 0.5 for column in methods.values()
]
coverage = rows.observed_m.between(rows.lower_m, rows.upper_m).mean()
print(f"{len(rows)} positions, {rows.time.min()} to {rows.time.max()}")
print(scores.round(3).to_string())
print(f"The 90 % prediction interval covers {100 * coverage:.1f} %.")
sys.exit(int(scores.loss.iloc[0] > MAX_LOSS or not COVERAGE[0] <= coverage <= COVERAGE[1]))
