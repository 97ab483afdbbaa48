"""Replay active learning on the finished study's own runs, against other ways to choose as many."""

from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.skill import compute_scores
from foredune.io.result_tables import read_result_table
from foredune.stats.mda import select_most_dissimilar
from foredune.studies.dune.config import ActiveLearningConfig, TrainingConfig
from foredune.studies.dune.models.fitting import RunTable, fit_shape
from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.paper_networks import compute_ranges, scale_inputs
from foredune.studies.dune.steps.active import select_next_rows

PROJECT_DIRECTORY = Path(__file__).parent
TABLES = PROJECT_DIRECTORY / "results/dune/tables"
SEEDS = range(1, 6)


def main() -> None:
    input_paths = (
        TABLES / "profiles.csv",
        PROJECT_DIRECTORY / "results/dune/profiles.nc",
        PROJECT_DIRECTORY / "work/dune/climate.json",
    )
    pool, active, training = (
        RunTable.read(TABLES / "train.csv", *input_paths),
        ActiveLearningConfig(),
        TrainingConfig(),
    )
    validation = pool.replace_table(
        read_result_table(TABLES / "benchmark.csv").query("dev_m3_per_m > 0")
    )
    validation = validation.select_role("validation", TABLES / "candidate_profiles.csv")
    total_count, inputs = len(pool.table), ShapeInputs(validation.cases).build_matrix()
    run_count = int(total_count * active.share)

    def select_in_rounds(seed: int) -> np.ndarray:
        selected = np.empty(0, int)
        for round_number in range(1, active.rounds + 1):
            finished = pool.replace_table(pool.table.iloc[selected]) if selected.size else None
            added_count = run_count * round_number // active.rounds - selected.size
            selected = np.append(
                selected, select_next_rows(pool, selected, finished, added_count, training, seed)
            )
        return selected

    designs = {
        "all runs": lambda seed: np.arange(total_count),
        "active": select_in_rounds,
        "storms in MDA order": lambda seed: np.argsort(pool.table.storm.to_numpy(), kind="stable")[
            :run_count
        ],
        "pairs in MDA order": lambda seed: select_most_dissimilar(
            scale_inputs(pool.cases, compute_ranges(pool.cases)), run_count
        ),
    }
    skills = pd.DataFrame(index=SEEDS)
    for name, select_rows in designs.items():
        for seed in SEEDS:
            networks = fit_shape(
                pool.replace_table(pool.table.iloc[select_rows(seed)]),
                training.shape,
                training.members,
                seed,
            )
            skills.loc[seed, name] = compute_scores(
                networks.estimate(*inputs).get_value()[0], validation.dev
            )["skill"]
    print(f"Validation skill by seed, with {run_count} of {total_count} runs:")
    print(skills.round(3), skills.mean().round(3), sep="\n")


if __name__ == "__main__":
    main()
