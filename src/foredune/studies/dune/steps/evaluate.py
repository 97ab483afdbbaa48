"""Step: score both surrogates on held-out runs, and write metrics.json."""

from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.impact_measures import OVERWASH_REGIMES
from foredune.coastal.skill import SkillScores, compute_scores
from foredune.io.files import read_json, write_json
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.dune.metrics import (
    DevScores,
    DuneMetrics,
    GuardScores,
    IntervalSummary,
    OtherMeasureScores,
    SurrogateScores,
)
from foredune.studies.dune.models.fitting import RunTable
from foredune.studies.dune.models.guard import GUARD_FLAGS
from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.paper_networks import scale_inputs
from foredune.studies.dune.models.shape_networks import MEASURES
from foredune.studies.dune.models.surrogate import BOUNDS, Surrogate
from foredune.studies.dune.models.variants import SURVEYED

METHODS = ("shape", "paper")


def _compare(surrogate: Surrogate, runs: RunTable, method: str) -> pd.DataFrame:
    simulated = runs.table[[*MEASURES, "regime"]].add_prefix("simulated_")
    labels = ["stage", "profile_id", "variant", "line", "role", "storm"]
    labelled = runs.table[labels].assign(method=method)
    return labelled.join(simulated).join(surrogate.predict(runs.cases, method))


def _compute_coverage(cases: pd.DataFrame, measure: str) -> float | None:
    lower, upper = BOUNDS[measure]
    is_covered = cases[f"simulated_{measure}"].between(cases[lower], cases[upper])
    return float(is_covered.mean()) if len(cases) else None


def _score_measure(cases: pd.DataFrame, measure: str) -> SkillScores:
    return compute_scores(cases[measure].to_numpy(float), cases[f"simulated_{measure}"].to_numpy())


def _score_dev(cases: pd.DataFrame) -> DevScores:
    """As in Athanasiou et al. (2022), the volume is scored over the eroding cases only."""
    eroded = cases[cases.simulated_dev_m3_per_m > 0]
    small = eroded.simulated_dev_m3_per_m <= eroded.simulated_dev_m3_per_m.median()
    return {
        "lines": cases.line.nunique(),
        "cases": len(cases),
        "eroding_cases": len(eroded),
        "accuracy": float(((cases.dev_m3_per_m > 0) == (cases.simulated_dev_m3_per_m > 0)).mean()),
        **_score_measure(eroded, "dev_m3_per_m"),
        "interval_coverage": _compute_coverage(cases, "dev_m3_per_m"),
        "coverage_of_small": _compute_coverage(eroded[small], "dev_m3_per_m"),
        "coverage_of_large": _compute_coverage(eroded[~small], "dev_m3_per_m"),
        "small_up_to_m3_per_m": float(eroded.simulated_dev_m3_per_m.median())
        if len(eroded)
        else None,
    }


def _score_other_measures(cases: pd.DataFrame) -> OtherMeasureScores:
    overwashed = cases[cases.simulated_regime.isin(OVERWASH_REGIMES)]
    return {
        "measures": {
            measure: {
                **_score_measure(cases, measure),
                "interval_coverage": _compute_coverage(cases, measure),
            }
            for measure in MEASURES[1:]
        },
        "regime_accuracy": float((cases.regime.astype(str) == cases.simulated_regime).mean()),
        "overtopped_cases": len(overwashed),
        "overtopping_missed": int((overwashed.regime < "overwash").sum()),
    }


def _summarise_intervals(cases: pd.DataFrame) -> IntervalSummary:
    """Return the case count, and each measure's coverage and mean interval width."""
    measures = {
        measure: {
            "interval_coverage": _compute_coverage(cases, measure),
            "mean_width": float((cases[upper] - cases[lower]).mean()) if len(cases) else None,
        }
        for measure, (lower, upper) in BOUNDS.items()
    }
    return {"cases": len(cases), **measures}


def compute_guard_metrics(cases: pd.DataFrame) -> GuardScores:
    """Score the flags: how many are raised, their intervals, and the overwash that has none."""
    flags = cases.outside_training_range.astype(str)
    flagged, overwashed = flags != "", cases.simulated_regime.isin(OVERWASH_REGIMES)
    reported = cases.regime >= "overwash"
    missed = overwashed & ~reported & ~flagged
    by_flag = {
        "out_of_range": flags.str.split().map(lambda names: bool({*names} - {*GUARD_FLAGS})),
        **{name: flags.str.contains(name) for name in GUARD_FLAGS},
    }
    return {
        "cases": len(cases),
        "flagged_fraction": float(flagged.mean()),
        "flagged": _summarise_intervals(cases[flagged]),
        "unflagged": _summarise_intervals(cases[~flagged]),
        "by_flag": {name: _summarise_intervals(cases[mask]) for name, mask in by_flag.items()},
        "overwashed_cases": int(overwashed.sum()),
        "unflagged_missed_overwash": int(missed.sum()),
        "unflagged_missed_overwash_fraction": float(missed.sum() / max(overwashed.sum(), 1)),
        "false_overwash": int((reported & ~overwashed).sum()),
    }


def _compute_member_skills(
    surrogate: Surrogate, eroded: RunTable, method: str
) -> list[float | None]:
    if eroded.dev.size < 2:
        return []
    if method == "paper":
        probability, log_volume = surrogate.paper.evaluate_members(
            scale_inputs(eroded.cases, surrogate.paper.ranges)
        )
        volumes = list((probability > 0.5) * np.exp(log_volume))
    else:
        volumes = list(
            surrogate.shape.predict_member_volumes(*ShapeInputs(eroded.cases).build_matrix())
        )
    return [compute_scores(member, eroded.dev)["skill"] for member in volumes]


def _compute_seed_scatter(runs: pd.DataFrame) -> float | None:
    """Return the RMSE of a perfect surrogate, from cases that were run with two seeds."""
    first, second = (runs[runs.stage == stage] for stage in ("benchmark", "replicate"))
    replicated = first[first.dev_m3_per_m > 0].merge(second, on=["profile_id", "storm"])
    difference = replicated.dev_m3_per_m_x - replicated.dev_m3_per_m_y
    return float(np.sqrt((difference**2).mean() / 2)) if len(replicated) else None


def _score_method(
    surrogate: Surrogate, runs: RunTable, cases: pd.DataFrame, method: str
) -> SurrogateScores:
    benchmark, hindcasts = (cases[cases.stage == stage] for stage in ("benchmark", "hindcast"))
    validation_cases = benchmark[benchmark.role == "validation"]
    validation, scatter = _score_dev(validation_cases), _compute_seed_scatter(runs.table)
    rmse = validation["rmse"]
    eroded = runs.table.query("stage == 'benchmark' and role == 'validation' and dev_m3_per_m > 0")
    return {
        "validation": {
            **validation,
            "rmse_above_scatter": None
            if rmse is None or scatter is None
            else max(rmse**2 - scatter**2, 0) ** 0.5,
            "member_skills": _compute_member_skills(surrogate, runs.replace_table(eroded), method),
        },
        "validation_surveyed": _score_dev(validation_cases[validation_cases.variant == SURVEYED]),
        "calibration": _score_dev(benchmark[benchmark.role == "calibration"]),
        "hindcasts": {
            storm: {
                "all_profiles": _score_dev(group),
                "validation_lines": _score_dev(group[group.line.isin(validation_cases.line)]),
            }
            for storm, group in hindcasts.groupby("storm")
        },
    }


def _format_summary(metrics: DuneMetrics) -> list[str]:
    stages = metrics["runs"].values()
    lines = sorted({f"Warning: {text}" for stage in stages for text in stage["warnings"]})
    failed_count, excluded_count = (
        sum(stage["failed"] for stage in stages),
        metrics["profiles"]["left_out"],
    )
    if failed_count or excluded_count:
        lines.append(f"Left out: {excluded_count} profiles and {failed_count} failed runs.")
    skill = metrics["surrogates"][metrics["method"]]["validation"]["skill"]
    score = "unknown" if skill is None else f"{skill:.3f}"
    return [*lines, f"Dune surrogate: validation skill {score}."]


def evaluate_surrogate(
    model_directory: Path,
    profiles_path: Path,
    grids_path: Path,
    excluded_path: Path,
    candidates_path: Path,
    typical_path: Path,
    climate_path: Path,
    measured_path: Path,
    table_paths: list[Path],
    statistics_paths: list[Path],
    predictions_path: Path,
    metrics_path: Path,
) -> None:
    surrogate, runs = (
        Surrogate.load(model_directory),
        RunTable.read(table_paths[0], profiles_path, grids_path, climate_path),
    )
    profiles, selected = (
        runs.profile_table.table,
        pd.concat(map(read_result_table, (candidates_path, typical_path))),
    )
    roles = profiles.profile_id.map(dict(zip(selected.profile_id, selected.role, strict=True)))
    stages = pd.concat(read_result_table(path).assign(stage=path.stem) for path in table_paths)
    runs = runs.replace_table(stages.merge(profiles[["profile_id", "line"]].assign(role=roles)))
    held_out = runs.replace_table(runs.table[runs.table.stage.isin(["benchmark", "hindcast"])])
    compared = {method: _compare(surrogate, held_out, method) for method in METHODS}
    write_table(predictions_path, pd.concat(compared.values()))

    measured = read_result_table(measured_path)
    metrics: DuneMetrics = {
        "summary": [],
        "engine": surrogate.metadata["engine"],
        "synthetic_inputs": surrogate.metadata["synthetic_inputs"],
        "method": surrogate.metadata["method"],
        "surrogates": {
            name: _score_method(surrogate, runs, cases, name) for name, cases in compared.items()
        },
        "seed_scatter_m3_per_m": _compute_seed_scatter(runs.table),
        "other_answers": _score_other_measures(
            compared["shape"].query("stage == 'benchmark' and role == 'validation'")
        ),
        "guard": {
            role: compute_guard_metrics(cases)
            for role, cases in compared[surrogate.metadata["method"]]
            .query("stage == 'benchmark'")
            .groupby("role")
        },
        "measured": {
            "cases": len(measured),
            **compute_scores(
                measured.dev_m3_per_m.to_numpy(), measured.measured_dev_m3_per_m.to_numpy()
            ),
        },
        "training_regimes": runs.table.regime[runs.table.stage == "train"].value_counts().to_dict(),
        "profiles": {
            "usable": len(profiles),
            "lines": profiles.line.nunique(),
            "left_out": len(read_result_table(excluded_path)),
            "typical": int((roles == "typical").sum()),
        },
        "stations": read_json(climate_path),
        "runs": {path.parent.name: read_json(path) for path in statistics_paths},
    }
    write_json(metrics_path, {**metrics, "summary": _format_summary(metrics)})
