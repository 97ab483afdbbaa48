"""Compare the finished study with Kroon et al. (2025). Exits 1 if a check fails."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.ensemble.quantiles import compute_weighted_quantiles
from foredune.io.files import read_json
from foredune.io.result_tables import read_result_table
from foredune.studies.calibrate.models.scores import EnsembleScores
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.serialization import load_record

STUDY_DIRECTORY = Path(__file__).parent
QUANTILES = (0.05, 0.5, 0.95)
KROON_MM3 = {"centre": (-2.0, -1.3, -0.9), "south": (0.19, 0.29, 0.41), "north": (0.6, 0.83, 1.24)}
MAX_FAILED_FRACTION, MAX_KS_DISTANCE = 0.02, 0.08


def compute_unweighted_intervals() -> dict[str, np.ndarray]:
    """Apply the rule of Kroon et al. (2025): the better half of the runs by skill, unweighted."""
    site = load_record(STUDY_DIRECTORY / "work/calibrate/observations/main/observed.npz", Site)
    runs = load_record(STUDY_DIRECTORY / "work/calibrate/sobol/main-scores.npz", EnsembleScores)
    is_behavioural = runs.skill[:, 0] >= np.median(runs.skill[:, 0])
    volumes = runs.volumes[:, site.report_index]
    intervals = compute_weighted_quantiles(
        volumes.T, is_behavioural / is_behavioural.sum(), QUANTILES
    )
    return dict(zip(site.names, intervals.T, strict=True))


def main() -> int:
    metrics = read_json(STUDY_DIRECTORY / "results/calibrate/metrics.json")
    intervals = {
        name: {area: list(interval.values()) for area, interval in metrics["volumes"][name].items()}
        for name in ("weighted", "prior")
    } | {"better half": compute_unweighted_intervals()}
    print("Million m3 after 14 months, at 5, 50 and 95 %")
    for area, published in KROON_MM3.items():
        modelled = {
            name: np.round(np.divide(by_area[area], 1e6), 2).tolist()
            for name, by_area in intervals.items()
        }
        print(f"  {area}: published {list(published)}, {modelled}")
    print("Morris:", {n: round(v, 2) for n, v in metrics["screening"]["influence"].items()})
    print("KS from the prior:", {n: round(p["ks"], 2) for n, p in metrics["parameters"].items()})
    [convergence] = metrics["fewer_runs"]
    print(f"KS of {convergence['runs']} runs from all:")
    print(pd.DataFrame(convergence["distances"]).round(3))

    series = read_result_table(
        STUDY_DIRECTORY / "results/calibrate/tables/volume_bands.csv", ["area"]
    )
    last = series[series.days == series.days.max()].set_index(["weighting", "area"])
    print("Million m3 after 17 months", last[["q05_m3", "median_m3", "q95_m3"]] / 1e6, sep="\n")
    observed = read_result_table(
        STUDY_DIRECTORY / "results/calibrate/tables/observed_volumes.csv", ["area"]
    )
    loss, interval = observed.set_index("area").change_m3["centre"], last.loc["weighted", "centre"]
    done, failed = (
        sum(stage[key] for stage in metrics["runs"].values()) for key in ("done", "failed")
    )
    max_distance = max(convergence["distances"]["emulator"].values())
    checks = {
        f"{failed} of {done + failed} runs failed": failed < MAX_FAILED_FRACTION * (done + failed),
        "the observed loss lies in the 90 % band": interval.q05_m3 < loss < interval.q95_m3,
        f"the emulator is within {MAX_KS_DISTANCE}": max_distance <= MAX_KS_DISTANCE,
    }
    for check, passed in checks.items():
        print("ok    " if passed else "FAILED", check)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
