"""Score surfbeat against 90 storms that were run on XBeach 1.24.

Writes results/reference_storms.csv beside this file. Exits 1 if the DEV skill is below 0.99.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from foredune.coastal.impact_measures import compute_dune_erosion_volume
from foredune.coastal.skill import compute_brier_skill, compute_scores
from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.solve import solve_case
from foredune.io.result_tables import write_table

RESULTS = Path(__file__).parent / "results"
MIN_SKILL = 0.99
MIN_DEV_FOR_RELATIVE_ERROR_M3_PER_M = 10.0
MIN_SCORED_BED_LEVEL_M = -3.0


def compare_case(case_directory: Path, max_level_m: float) -> dict[str, str | float]:
    case = read_case(case_directory)
    bed_levels = {
        "surfbeat": solve_case(case, RESULTS / "last_storm.nc", seed=0).bed,
        "xbeach": xr.load_dataset(case_directory / "reference.nc").squeeze().zb.values[-1],
    }
    x = np.arange(case.x[0], case.x[-1], 0.1)
    x = x[np.interp(x, case.x, case.bed) > MIN_SCORED_BED_LEVEL_M]
    changes = [np.interp(x, case.x, bed - case.bed) for bed in bed_levels.values()]
    return {
        "case": case_directory.name,
        "bed_brier_skill": float(compute_brier_skill(*changes)),
    } | {
        f"{model}_dev_m3_per_m": compute_dune_erosion_volume(case.x, case.bed, bed, max_level_m)
        for model, bed in bed_levels.items()
    }


def main() -> int:
    if "FOREDUNE_DATA" not in os.environ:
        sys.exit("Set FOREDUNE_DATA to the data directory; see README.md.")
    reference_directory = Path(os.environ["FOREDUNE_DATA"], "xbeach")
    index = pd.read_csv(reference_directory / "index.csv")
    table = pd.DataFrame(
        compare_case(reference_directory / "cases" / storm.case, storm.max_level_m)
        for storm in index[index.case.str.match("[sr]")].itertuples()
    )
    write_table(RESULTS / "reference_storms.csv", table)
    actual, expected = table.surfbeat_dev_m3_per_m, table.xbeach_dev_m3_per_m
    skill = compute_scores(actual.to_numpy(), expected.to_numpy())["skill"]
    errors = (actual / expected - 1)[expected > MIN_DEV_FOR_RELATIVE_ERROR_M3_PER_M]
    print(
        f"{len(table)} storms: DEV skill {skill:.3f}, median error {errors.abs().median():.1%}, "
        f"bias {actual.sum() / expected.sum() - 1:+.1%}, "
        f"median bed Brier skill {table.bed_brier_skill.median():.2f}"
    )
    return int(skill < MIN_SKILL)


if __name__ == "__main__":
    sys.exit(main())
