"""Score the finished study, and try the emulator with other runs as the truth.

Exits 1 if plain GLUE is more than 0.02 from the reference KS distances, or if the emulator on 64
runs is more than 0.06 from the 256-run marginals or no closer than plain GLUE.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.config.loader import CONFIG_PATH, load_config
from foredune.io.files import read_json
from foredune.stats import glue
from foredune.studies.calibrate.config import ScoreConfig
from foredune.studies.calibrate.inputs.runs import load_stage_runs
from foredune.studies.calibrate.models.bed_levels import read_bed_levels
from foredune.studies.calibrate.models.emulator import EmulatedPosterior
from foredune.studies.calibrate.models.priors import ParameterSpace
from foredune.studies.calibrate.models.targets import CalibrationTarget

REFERENCE_KS = {"Sus": 0.24, "Alfaro": 0.07, "Gamdis": 0.12, "ThetSD": 0.16, "SedDia": 0.05}
SUBSET_SIZE, TRUTH_RUNS = 64, range(64, 104)


def measure_errors(truth: int, points: np.ndarray, changes: np.ndarray) -> dict[str, float]:
    """With run `truth` as the survey, return the largest KS distance from the 255-run marginals."""
    target = CalibrationTarget(
        ScoreConfig(kind="bed"), np.arange(changes.shape[1]), changes[truth], np.zeros(1)
    )
    points, skill = np.delete(points, truth, 0), np.delete(target.compute_skill(changes), truth)
    reference, subset_marginals = (
        glue.compute_marginals(
            points[:run_count],
            glue.combine_likelihoods([target.compute_log_likelihoods(skill[:run_count], None)]),
        )
        for run_count in (None, SUBSET_SIZE)
    )
    emulated = EmulatedPosterior(
        points[:SUBSET_SIZE], skill[:SUBSET_SIZE, None], np.empty(0), {"bed": target}, 1
    )
    by_method = {
        "plain GLUE": subset_marginals,
        "emulator": glue.compute_marginals(*emulated.sample),
    }
    return {
        name: glue.compute_ks_distances(marginals, reference).max()
        for name, marginals in by_method.items()
    }


def main() -> int:
    os.chdir(Path(__file__).parent)
    metrics = read_json(Path("results/calibrate/metrics.json"))
    table = (
        pd.DataFrame(metrics["fewer_runs"][0]["distances"])
        .add_suffix("_from_64")
        .assign(
            ks=[parameter["ks_glue"] for parameter in metrics["parameters"].values()],
            reference=REFERENCE_KS,
        )
    )
    print(table.round(3))

    config = load_config(CONFIG_PATH)
    runs = [
        run for run in load_stage_runs(Path("work/calibrate/existing/runs.json")) if not run.failure
    ]
    values = np.array([list(run.labels["values"].values()) for run in runs])
    points = ParameterSpace(config.calibrate.resolve_priors(config)).to_unit_cube(values)
    changes = np.array([np.subtract(*read_bed_levels(run.result_path).z[[-1, 0]]) for run in runs])
    errors = pd.DataFrame(measure_errors(truth, points, changes) for truth in TRUTH_RUNS)
    print(f"\nWith {len(errors)} other truths:\n{errors.describe().round(3)}")
    closer_count = (errors.emulator < errors["plain GLUE"]).sum()
    print(
        f"The emulator is closer in {closer_count}, "
        f"and within 0.06 in {(errors.emulator <= 0.06).sum()}."
    )
    max_distance = table.emulator_from_64.max()
    differs_from_reference = (table.ks - table.reference).abs().max() > 0.02
    return int(
        differs_from_reference or max_distance > 0.06 or max_distance >= table.glue_from_64.max()
    )


if __name__ == "__main__":
    sys.exit(main())
