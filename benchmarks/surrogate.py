"""Time `predict`, the API, training and searches, with the model and runs of a finished study.

    python benchmarks/surrogate.py [DIR]

DIR is the demo by default, after `make run`; workflow.py gives its own.
Exits 1 if a target is missed.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from timing import time_call, time_command

from foredune.api import load_model
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.dune.config import SearchConfig, TrainingConfig
from foredune.studies.dune.example import generate_profiles
from foredune.studies.dune.models.fitting import RunTable, fit_shape
from foredune.studies.dune.steps.searches import run_searches
from foredune.studies.dune.steps.train import train_surrogate


def generate_storms(storm_count: int) -> pd.DataFrame:
    values = np.random.default_rng(0).uniform([3, 8, 0.3, 5], [8, 14, 2.5, 48], (storm_count, 4))
    return pd.DataFrame(values, columns=["hs_m", "tp_s", "surge_m", "duration_h"]).assign(
        storm=range(storm_count)
    )


def time_against_target(target_s: float, label: str, action: Callable, *arguments: object) -> bool:
    """By the median of three wall times."""
    seconds = float(np.median([time_call("", action, *arguments).wall_s for _ in range(3)]))
    print(f"{label}: {seconds:.2f} s (target {target_s:g} s)")
    return seconds < target_s


def time_predictions(model: Path, scratch_directory: Path) -> bool:
    profiles = generate_profiles(1368)
    files = {name: scratch_directory / f"{name}.csv" for name in ("profiles", "storms", "output")}
    command = ["predict", model, "--force", *(f"--{name}={path}" for name, path in files.items())]
    generate_storms(50).to_csv(files["storms"], index=False)
    generate_profiles(13_680).to_csv(files["profiles"], index=False)
    time_command("predict, 13,680 x 50", *command)
    profiles.to_csv(files["profiles"], index=False)
    cold_target_met = time_against_target(2, "predict, 1,368 x 50", time_command, "", *command)
    return (
        time_against_target(
            2, "API, 1,368 x 731", load_model(model).predict, profiles, generate_storms(731)
        )
        and cold_target_met
    )


def time_training(project_directory: Path, scratch_directory: Path) -> bool:
    """On the study's runs, drawn again and again, and with the default searches."""
    tables, targets_met = project_directory / "results/dune/tables", True
    names = "profiles", "candidate_profiles", "storms", "train", "benchmark"
    profiles, candidates, storms, train, benchmark = (tables / f"{name}.csv" for name in names)
    profile_paths = profiles, tables.parent / "profiles.nc"
    climate, resampled_path, config = (
        project_directory / "work/dune/climate.json",
        scratch_directory / "train.csv",
        TrainingConfig(),
    )
    for run_count in (10_000, 100_000):
        write_table(
            resampled_path, read_result_table(train).sample(run_count, replace=True, random_state=0)
        )
        shape = (
            RunTable.read(resampled_path, *profile_paths, climate),
            config.shape,
            config.members,
            1,
        )
        targets_met &= (
            time_call(f"training shape, {run_count:,} runs", fit_shape, *shape).wall_s < 60
        )
        arguments = (
            config,
            "shape",
            1,
            "",
            *profile_paths,
            candidates,
            climate,
            resampled_path,
            benchmark,
            scratch_directory,
        )
        time_call(f"training both, {run_count:,} runs", train_surrogate, *arguments)
        files = (
            *profile_paths,
            candidates,
            climate,
            storms,
            resampled_path,
            benchmark,
            scratch_directory / "searches.csv",
        )
        time_call(
            f"searches, {run_count:,} runs", run_searches, SearchConfig(), config, 1, 1, *files
        )
    return targets_met


def main() -> int:
    project_directory = Path(sys.argv[1] if sys.argv[1:] else ".")
    with tempfile.TemporaryDirectory() as scratch_directory:
        targets_met = [
            time_predictions(project_directory / "results/dune/model", Path(scratch_directory))
        ]
        targets_met.append(time_training(project_directory, Path(scratch_directory)))
    return int(not all(targets_met))


if __name__ == "__main__":
    sys.exit(main())
