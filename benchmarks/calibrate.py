"""Time and peak memory of the calibration's analysis steps, on synthetic results.

The target: intervals of 1,024 runs x 15 surveys x 30,000 cells in under 60 s and 2 GB, and 10 times
the runs in the same memory. That needs 20 GB of temporary disk. Then every step is timed in a
whole study of as many runs, of a week on a coarse grid. Exits 1 if a target is missed.
"""

import multiprocessing
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from timing import Cost, print_steps, read_config, time_command, time_step, write_config

from foredune.engines.base import build_bed_history
from foredune.ensemble.result_file import write_result
from foredune.io.files import write_json
from foredune.stats.sampling import sample_sobol_points
from foredune.studies.calibrate.config import EmulatorConfig, PriorConfig, TwinConfig
from foredune.studies.calibrate.models.bed_levels import read_bed_levels
from foredune.studies.calibrate.models.scores import EnsembleScores
from foredune.studies.calibrate.serialization import load_record, save_records
from foredune.studies.calibrate.site_config import SiteConfig
from foredune.studies.calibrate.steps.observe import build_observations
from foredune.studies.calibrate.steps.posterior import compute_posterior
from foredune.studies.calibrate.steps.prediction_intervals import compute_intervals
from foredune.studies.calibrate.steps.score import score_stage

FILE_COUNT = 1024  # larger ensembles reuse the files
SURVEY_COUNT, PARAMETER_NAMES = 15, "abcde"
X, Y = np.meshgrid(np.arange(100) * 15.0, np.arange(300) * 25.0)
DAYS = np.arange(SURVEY_COUNT + 1) * 30.0
LIMIT_S, LIMIT_MB = 60, 2000


def write_run(path: Path, point: np.ndarray) -> None:
    """Write the result of a hump that diffuses and migrates, with noise."""
    age = (DAYS / DAYS[-1])[:, None, None]
    width = 500 * np.sqrt(1 + 2 * point[0] * age)
    hump = 2e5 / width * np.exp(-0.5 * ((Y[:, :1] - 3750 - 400 * point[1] * age) / width) ** 2)
    bed_levels = np.clip((X - 1200 + hump) / 80, -12, 3).astype("f4")
    bed_levels[1:] += 0.1 * np.random.default_rng(int(point[2] * 1e9)).random(
        bed_levels[1:].shape, "f4"
    )
    result = build_bed_history(DAYS * 86400, bed_levels, X, Y, np.full(X.shape, 375))
    write_result(path, result)


def prepare_inputs(directory: Path) -> None:
    for index, point in enumerate(sample_sobol_points(FILE_COUNT + 1, 5, 1)):
        write_run(directory / f"{index}.nc", point)
    areas = {
        name: {"alongshore_m": [index * 2500, index * 2500 + 2500]}
        for index, name in enumerate("SCN")
    }
    first_run, truth = (read_bed_levels(f"{directory}/{index}.nc") for index in (0, FILE_COUNT))
    twin = TwinConfig(at=DAYS[1:].tolist())
    save_records(
        directory / "observed.npz",
        *build_observations(first_run, SiteConfig(areas=areas), twin, truth, None),
    )


def run_in_subprocess(label: str, step: partial) -> Cost:
    """Measure `step` in a subprocess, which isolates its peak memory."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(time_step, [label, step])


def prepare_steps(directory: Path, run_count: int) -> dict[str, partial]:
    values = [
        dict(zip(PARAMETER_NAMES, row, strict=True))
        for row in sample_sobol_points(FILE_COUNT, 5, 1).tolist()
    ]
    stage_runs = [
        (str(index), {"member": index, "values": values[index]}, f"{directory}/{index}.nc", None)
        for index in range(FILE_COUNT)
    ]
    runs_path, observed, scores_path, posterior = (
        directory / name for name in ("runs.json", "observed.npz", "scored.npz", "posterior.json")
    )
    write_json(runs_path, {"members": stage_runs})
    if run_count > FILE_COUNT:  # scoring holds one run at a time, whatever their number
        scores, rows = load_record(scores_path, EnsembleScores), np.arange(run_count) % FILE_COUNT
        repeated = {
            name: values[rows] for name, values in vars(scores).items() if len(values) >= FILE_COUNT
        }
        save_records(scores_path, replace(scores, **repeated | {"members": np.arange(run_count)}))
    priors = dict.fromkeys(PARAMETER_NAMES, PriorConfig(low=0, high=1))
    outputs = (directory / name for name in ("bands.nc", "a.csv", "b.csv", "bands.json"))
    return {
        **(
            {}
            if run_count > FILE_COUNT
            else {"scores": partial(score_stage, runs_path, observed, {}, False, scores_path)}
        ),
        "posterior": partial(
            compute_posterior,
            [scores_path],
            observed,
            priors,
            {},
            EmulatorConfig(),
            True,
            1,
            posterior,
        ),
        "intervals": partial(
            compute_intervals, scores_path, observed, posterior, {}, False, 1, *outputs
        ),
    }


def time_whole_study(directory: Path, run_count: int) -> None:
    time_command("", "init", directory, "--study", "calibrate")
    config = read_config(directory)
    coarse = {"end": "2020-10-08", "alongshore_cell_m": 200, "cross_shore_cell_m": 50}
    config["engines"]["area"] |= coarse
    config["calibrate"] |= {"runs": run_count, "until": None}
    config["calibrate"]["twin"]["at"] = [coarse["end"]]
    write_config(directory, config)
    time_command(f"a whole study of {run_count:,} runs", "run", directory)
    print_steps(directory)


def main() -> int:
    has_missed_target = False
    with tempfile.TemporaryDirectory() as directory:
        run_in_subprocess("", partial(prepare_inputs, Path(directory)))
        for run_count in (FILE_COUNT, 10 * FILE_COUNT):
            for label, step in prepare_steps(Path(directory), run_count).items():
                cpu, _, peak = run_in_subprocess(f"{label}, {run_count:,} runs", step)
                has_missed_target |= peak > LIMIT_MB or (
                    label == "intervals" and run_count <= FILE_COUNT and cpu > LIMIT_S
                )
    for run_count in (FILE_COUNT, 10 * FILE_COUNT):
        with tempfile.TemporaryDirectory() as directory:
            time_whole_study(Path(directory), run_count)
    return int(has_missed_target)


if __name__ == "__main__":
    sys.exit(main())
