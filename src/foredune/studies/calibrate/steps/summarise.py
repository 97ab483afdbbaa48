"""Step: write metrics.json and the tables, from which the report is drawn."""

from collections.abc import Mapping
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from foredune.engines.registry import AnyEngineConfig
from foredune.ensemble.results import StageRun
from foredune.io.files import read_json, write_json
from foredune.io.result_tables import read_result_table, write_table
from foredune.io.tables.table import is_synthetic
from foredune.studies.calibrate import result_tables
from foredune.studies.calibrate.config import CalibrateConfig, PriorConfig, get_known_parameters
from foredune.studies.calibrate.inputs.runs import load_stage_runs
from foredune.studies.calibrate.metrics import (
    CalibrationMetrics,
    DesignPoint,
    EmulatorMetrics,
    IntervalResult,
    ParameterMetrics,
    PosteriorResult,
    StageMetrics,
    StudyMetrics,
)
from foredune.studies.calibrate.models.bed_levels import DAY_S, read_bed_levels
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.prediction_intervals import QUANTILE_COLUMNS
from foredune.studies.calibrate.models.scores import EnsembleScores, score_runs
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.models.targets import CalibrationTarget, build_targets
from foredune.studies.calibrate.serialization import load_record
from foredune.studies.calibrate.summary import format_summary


def _compute_run_statistics(runs: list[StageRun], scores: EnsembleScores | None) -> StageMetrics:
    """The results are read only for a stage without `scores`."""
    if scores is None:
        paths = dict.fromkeys(run.result_path for run in runs if not run.failure)
        rows = [(result.run_seconds, result.warning) for result in map(read_bed_levels, paths)]
        seconds, warnings = sum(row[0] for row in rows), {row[1] for row in rows} - {""}
    else:
        seconds, warnings = scores.seconds.sum(), set(scores.warnings.tolist())
    failed_count = sum(bool(run.failure) for run in runs)
    return StageMetrics(
        done=len(runs) - failed_count,
        failed=failed_count,
        run_seconds=float(seconds),
        warnings=sorted(warnings),
    )


def _describe_priors(
    priors: Mapping[str, PriorConfig], engine_config: AnyEngineConfig | None
) -> dict[str, ParameterMetrics]:
    known_parameters = get_known_parameters(engine_config)
    template = engine_config.load_template() if engine_config else None
    return {
        name: {
            **cast(ParameterMetrics, prior.model_dump(exclude={"group"})),
            "units": known_parameters[name].units if name in known_parameters else None,
            "default": known_parameters[name].default if name in known_parameters else None,
            "model": template.get_case_value(name) if template else None,
        }
        for name, prior in priors.items()
    }


def _summarise_calibration(
    posterior: PosteriorResult,
    intervals: IntervalResult,
    prior_metadata: Mapping[str, ParameterMetrics],
    truth: Mapping[str, float | None],
) -> CalibrationMetrics:
    distributions = posterior["posteriors"]
    method = "emulator" if "emulator" in distributions else "glue" if distributions else None
    best_run = posterior["optimal_sets"][-1]["values"] if method else {}
    parameters = {
        name: {
            **prior_metadata[name],
            **(distributions[method]["parameters"][name] if method else {}),
            **{
                f"ks_{method_name}": distribution["parameters"][name]["ks"]
                for method_name, distribution in distributions.items()
            },
            "best_run": best_run.get(name),
            "truth": truth.get(name),
        }
        for name in posterior["chosen"]
    }
    emulator = {
        key: value
        for key, value in (posterior["emulator"] or {}).items()
        if key in EmulatorMetrics.__optional_keys__
    }
    return CalibrationMetrics(
        method=method,
        accepted_runs=len(posterior["accepted"]),
        effective_sample_size=posterior["effective_sample_size"],
        scores=posterior["scores"],
        parameters=cast(dict[str, ParameterMetrics], parameters),
        correlations=distributions[method]["correlations"] if method else [],
        emulator=cast(EmulatorMetrics, emulator),
        fewer_runs=posterior["fewer_runs"],
        fit=intervals["calibration"],
        later=intervals["later"] if intervals["later"]["skill"] else None,
    )


def _evaluate_single_runs(
    runs: list[StageRun],
    site: Site,
    observed: ObservationSet,
    targets: Mapping[str, CalibrationTarget],
) -> tuple[list[DesignPoint], list[pd.DataFrame]]:
    """Return each finished run's labels with its skill and volumes, and its volume series."""
    runs = [run for run in runs if not run.failure]
    scores = score_runs(runs, site, observed, targets)
    points: list[DesignPoint] = [
        {
            **cast(DesignPoint, run.labels),
            "skill": dict(zip(targets, skill.tolist(), strict=True)),
            "volume_m3": dict(zip(site.names, volumes[site.report_index].tolist(), strict=True)),
        }
        for run, skill, volumes in zip(runs, scores.skill, scores.volumes, strict=True)
    ]
    return points, [
        site.build_series_index().assign(name=point["name"], change_m3=volumes.ravel())
        for point, volumes in zip(points, scores.volumes, strict=True)
    ]


def _read_reported_volumes(path: Path, site: Site) -> dict[str, dict[str, dict[str, float]]]:
    table = read_result_table(path, ["area"])
    report_day = table.days.iloc[(table.days - site.report_s / DAY_S).abs().argmin()]
    return {
        str(name): rows.drop_duplicates("area").set_index("area")[QUANTILE_COLUMNS].to_dict("index")
        for name, rows in table[table.days == report_day].groupby("weighting", sort=False)
    }


def summarise_study(
    study: CalibrateConfig,
    priors: dict[str, PriorConfig],
    engine_config: AnyEngineConfig | None,
    engine: dict[str, str] | None,
    sources: list[str],
    runs_paths: list[Path],
    scores_paths: list[Path],
    observed_path: Path,
    posterior_paths: list[Path],
    interval_paths: list[Path],
    screening_paths: list[Path],
    series_path: Path,
    metrics_path: Path,
) -> None:
    """In each list of paths, the parent directory names the stage or the observation set."""
    site, observed = load_record(observed_path, Site), load_record(observed_path, ObservationSet)
    stage_runs = {path.parent.name: load_stage_runs(path) for path in runs_paths}
    stage_scores = {path.parent.name: load_record(path, EnsembleScores) for path in scores_paths}
    posteriors = {path.parent.name: read_json(path) for path in posterior_paths}
    intervals = {path.parent.name: read_json(path) for path in interval_paths}
    posterior, prior_metadata = posteriors["main"], _describe_priors(priors, engine_config)
    case_values = {name: metadata["model"] for name, metadata in prior_metadata.items()}
    twin_values = study.twin.values if study.twin else {}
    # A twin run uses the case's own values for the parameters that twin.values omits.
    truth = case_values | twin_values if "twin" in stage_runs else twin_values

    targets = build_targets(site, observed, study.get_main_scores())
    optimal, optimal_series = _evaluate_single_runs(
        stage_runs.get("optimal", []), site, observed, targets
    )
    forcing, forcing_series = _evaluate_single_runs(
        stage_runs.get("forcing", []), site, observed, {}
    )
    for reference in (point for point in optimal if "meaning" not in point):
        for name, skill in reference["skill"].items():
            intervals["main"]["calibration"]["skill"][name]["reference"] = skill
    report_date, check = site.dates[site.report_index], intervals.get("check")
    metrics: StudyMetrics = {
        "engine": engine["name"] if engine else read_json(runs_paths[0])["engine"],
        "synthetic_inputs": bool(observed.synthetic) or any(map(is_synthetic, map(Path, sources))),
        "is_twin": not study.observations,
        "volume_units": "m³/m" if site.is_1d else "m³",
        "report_day": site.report_s / DAY_S,
        "report_date": None if np.isnat(report_date) else str(report_date)[:10],
        "runs": {
            stage: _compute_run_statistics(runs, stage_scores.get(stage))
            for stage, runs in stage_runs.items()
        },
        "ensemble_runs": next(iter(stage_scores.values())).runs.size,
        "screening": read_json(screening_paths[0]) if screening_paths else None,
        **_summarise_calibration(
            posterior, intervals["main"], prior_metadata, {} if study.observations else truth
        ),
        "volumes": _read_reported_volumes(series_path, site),
        "optimal_sets": optimal or posterior["optimal_sets"],
        "forcing": forcing,
        "check": check["calibration"] | {"runs": check["runs"]}
        if check and posterior["accepted"]
        else None,
        "twin": _summarise_calibration(posteriors["twin"], intervals["twin"], prior_metadata, truth)
        if "twin" in posteriors
        else None,
        "notes": [
            *intervals["main"]["notes"],
            *(f"The other test: {note}" for note in (check["notes"] if check else ())),
            *posterior["notes"],
            *(
                f"The twin's {name} differs from the ensemble's, in which it is not varied."
                for name, value in twin_values.items()
                if name not in posterior["chosen"] and value != case_values.get(name)
            ),
        ],
    }
    series = [table.assign(stage="optimal") for table in optimal_series]
    series += [table.assign(stage="forcing") for table in forcing_series]
    tables = {
        "runs": result_tables.build_run_table(stage_scores, posterior),
        "failures": result_tables.build_failure_table(stage_runs),
        "marginals": result_tables.build_marginal_table(posterior, priors),
        "volume_series": pd.concat(series or [pd.DataFrame(columns=["stage", "area", "name"])]),
        **result_tables.build_parameter_tables(metrics, posterior),
    }
    if "twin" in posteriors:
        tables["twin_marginals"] = result_tables.build_marginal_table(posteriors["twin"], priors)
    for name, table in tables.items():
        write_table(metrics_path.parent / "tables" / f"{name}.csv", table)
    write_json(metrics_path, {**metrics, "summary": format_summary(metrics)})
