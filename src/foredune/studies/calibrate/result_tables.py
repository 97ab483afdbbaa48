"""The tables in results/calibrate/tables that the summary step writes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from foredune.ensemble.results import StageRun
from foredune.stats.glue import PRIOR_QUANTILES
from foredune.studies.calibrate.config import PriorConfig
from foredune.studies.calibrate.metrics import DesignPoint, PosteriorResult, StudyMetrics
from foredune.studies.calibrate.models.priors import ParameterSpace
from foredune.studies.calibrate.models.scores import EnsembleScores

_FAILURE_COLUMNS = ["stage", "run", "cause", "detail"]
_INDEX_COLUMNS = ["output", "parameter", "first", "first_ci95", "total", "total_ci95", "explained"]


def build_run_table(
    stage_scores: Mapping[str, EnsembleScores], posterior: PosteriorResult
) -> pd.DataFrame:
    weights = {point["member"]: point["weight"] for point in posterior["accepted"]}
    skill_columns = [f"skill_{name}" for name in posterior["scores"]]
    table = pd.concat(
        pd.DataFrame(
            np.c_[scores.values, scores.skill], columns=[*scores.parameters, *skill_columns]
        ).assign(
            stage=stage,
            run=scores.runs,
            weight=[weights.get(member, 0) for member in scores.members],
        )
        for stage, scores in stage_scores.items()
        if scores.runs.size
    )
    held_out = (posterior["emulator"] or {}).get("held_out", {})
    table = table.assign(**{f"emulated_skill_{name}": skill for name, skill in held_out.items()})
    return table[["stage", "run", *table.columns.drop(["stage", "run"])]]


def build_failure_table(stage_runs: Mapping[str, list[StageRun]]) -> pd.DataFrame:
    rows = [
        dict(zip(_FAILURE_COLUMNS, (stage, run.run_id, *run.failure), strict=True))
        | run.labels["values"]
        for stage, runs in stage_runs.items()
        for run in runs
        if run.failure
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=_FAILURE_COLUMNS)


def build_marginal_table(
    posterior: PosteriorResult, priors: Mapping[str, PriorConfig]
) -> pd.DataFrame:
    space = ParameterSpace(priors, posterior["chosen"])
    values = space.to_values(np.tile(PRIOR_QUANTILES[:, None], len(space.names))).T
    return pd.DataFrame(
        {
            "parameter": np.repeat(space.names, PRIOR_QUANTILES.size),
            "value": values.ravel(),
            "prior": np.tile(PRIOR_QUANTILES, len(space.names)),
            **{
                method: np.ravel(distribution["marginals"])
                for method, distribution in posterior["posteriors"].items()
            },
        }
    )


def _flatten_points(points: list[DesignPoint]) -> pd.DataFrame:
    table = pd.json_normalize(points, sep="_")
    table = table.rename(columns=lambda name: name.removeprefix("values_"))
    return table if points else pd.DataFrame(columns=["name"])


def build_parameter_tables(
    metrics: StudyMetrics, posterior: PosteriorResult
) -> dict[str, pd.DataFrame]:
    emulator, names = posterior["emulator"] or {}, posterior["chosen"]
    correlations = pd.DataFrame(metrics["correlations"], columns=names).assign(
        parameter=names if posterior["accepted"] else []
    )
    return {
        "posterior": pd.DataFrame(
            [{"parameter": name, **values} for name, values in metrics["parameters"].items()]
        ),
        "correlations": correlations[["parameter", *names]],
        "sobol_indices": pd.DataFrame(emulator.get("indices", []), columns=_INDEX_COLUMNS),
        "proposed_runs": pd.DataFrame(emulator.get("proposed", []), columns=names),
        "optimal_sets": _flatten_points(metrics["optimal_sets"]),
        "forcing": _flatten_points(metrics["forcing"]),
    }
