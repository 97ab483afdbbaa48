"""The calibration study: from priors and observations to posteriors and prediction intervals.

Manifests and scores are in work/calibrate/STAGE. The same rules process each observation set (main,
twin, check), in work/calibrate/observations/SET.
"""

from foredune.studies.calibrate.models.design import build_stage_design
from foredune.studies.calibrate.site_config import SiteConfig
from foredune.workflow.steps import hash_file_metadata

CAL = CONFIG.calibrate
CAL_WORK = "work/calibrate"
CAL_TABLES = "results/calibrate/tables"
CAL_PRIORS = CAL.resolve_priors(CONFIG)
CAL_SITE = CAL.model_dump(include=set(SiteConfig.model_fields))
CAL_ENSEMBLE = list(CAL.existing.get_design_files()) if CAL.existing else ["sobol", *CAL.list_rounds()]
CAL_SCREENING = [f"{CAL_WORK}/screening.json"] * bool(CAL.screening)
CAL_TRUTH = [f"{CAL_WORK}/twin/verified.json"] * ("twin" in CAL.list_stages())

# By observation set: its source, its scores, and the stages that are compared with it.
CAL_SETS = {"main": (CAL.observations or CAL.twin, CAL.get_main_scores(), CAL_ENSEMBLE)}
if CAL.twin and CAL.observations:
    CAL_SETS["twin"] = (CAL.twin, CAL.twin.scores, CAL_ENSEMBLE)
if CAL.check:
    CAL_SETS["check"] = (CAL.check.observations, CAL.get_main_scores(), ["check"])


def get_stage_runs_path(stage):
    return f"{CAL_WORK}/{stage}/{'runs' if CAL.existing else 'verified'}.json"


def get_observation_set_path(name, file_name):
    return f"{CAL_WORK}/observations/{name}/{file_name}"


def list_score_paths(name, stages):
    return [f"{CAL_WORK}/{stage}/{name}-scores.npz" for stage in stages]


def list_upstream_paths(wildcards):
    """Return the result of an earlier step that a stage's design depends on, if any."""
    if wildcards.stage in CAL.list_rounds():
        return [f"{CAL_WORK}/{wildcards.stage}/proposal.json"]
    paths_by_stage = {"twin": [], "morris": [], "sobol": CAL_SCREENING}
    return paths_by_stage.get(wildcards.stage, [get_observation_set_path("main", "posterior.json")])


if CAL.existing:

    rule import_runs:
        input:
            lambda wildcards: CAL.existing.get_design_files()[wildcards.stage],
        output:
            result_directory=directory(f"{CAL_WORK}/{{stage}}/beds"),
            output_path=get_stage_runs_path("{stage}"),
        params:
            **define_step(
                "studies.calibrate.steps.existing:import_runs",
                existing=CAL.existing,
                priors=CAL_PRIORS,
                max_failed_share=CONFIG.runs.max_failed_share,
                contents=lambda wildcards: hash_files([CAL.existing.get_design_files()[wildcards.stage]]),
                outputs=lambda wildcards: hash_file_metadata(CAL.existing.output, "{run}"),
            ),
        resources:
            **get_resources(minutes=60, memory_mb=4000),
        script:
            "../scripts/step.py"

else:

    checkpoint plan_calibrate:
        input:
            lambda wildcards: call_or_exit(CAL.list_model_files, CONFIG, wildcards.stage),
            upstream_paths=list_upstream_paths,
        output:
            manifest=f"{CAL_WORK}/{{stage}}/manifest.sqlite",
        params:
            **define_step(
                "studies.calibrate.steps.plan:plan_stage",
                engine_config=CONFIG.get_engine("calibrate"),
                design=lambda wildcards: build_stage_design(wildcards.stage, CAL, CONFIG).model_dump_json(),
                engine=get_engine_identity("calibrate"),
                seed=CONFIG.seed,
                contents=lambda wildcards: hash_files(CAL.list_model_files(CONFIG, wildcards.stage)),
            ),
        resources:
            **get_resources(minutes=20, memory_mb=3000),
        script:
            "../scripts/step.py"


if CAL.screening:

    rule screen_parameters:
        input:
            CAL.list_site_files(),
            runs_path=get_stage_runs_path("morris"),
        output:
            table_path=f"{CAL_TABLES}/morris.csv",
            output_path=CAL_SCREENING[0],
        params:
            **define_step(
                "studies.calibrate.steps.screen:screen_parameters",
                site_config=CAL_SITE,
                priors=CAL_PRIORS,
                screening=CAL.screening,
                seed=CONFIG.seed,
                contents=lambda wildcards: hash_files(CAL.list_site_files()),
            ),
        resources:
            **get_resources(minutes=20, memory_mb=3000),
        script:
            "../scripts/step.py"


for round_index, stage in enumerate(CAL.list_rounds(), 1):

    rule:
        name:
            f"propose_runs_{round_index}"
        input:
            scores_paths=list_score_paths("main", CAL_ENSEMBLE[:round_index]),
            observed_path=get_observation_set_path("main", "observed.npz"),
        output:
            output_path=f"{CAL_WORK}/{stage}/proposal.json",
        params:
            **define_step(
                "studies.calibrate.steps.posterior:propose_runs",
                priors=CAL_PRIORS,
                scores=CAL.get_main_scores(),
                run_count=CAL.emulator.runs_per_round,
                seed=CONFIG.seed,
            ),
        resources:
            **get_resources(minutes=20, memory_mb=3000),
        script:
            "../scripts/step.py"


CAL_PRODUCTS = []
for name, (source, scores, stages) in CAL_SETS.items():
    is_twin, prefix = source is CAL.twin, "" if name == "main" else f"{name}_"
    files = [*CAL.list_site_files(), *source.list_files()]

    rule:
        name:
            f"match_{name}_observations"
        input:
            files,
            runs_path=get_stage_runs_path(stages[0]),
            truth_paths=CAL_TRUTH * is_twin,
        output:
            output_path=get_observation_set_path(name, "observed.npz"),
        params:
            **define_step(
                "studies.calibrate.steps.observe:match_observations",
                site_config={**CAL_SITE, **(CAL.check.get_site_overrides() if name == "check" else {})},
                observations=None if is_twin else source,
                twin=source if is_twin else None,
                until=CAL.until if name == "main" else None,
                contents=lambda wildcards, files=files: hash_files(files),
            ),
        resources:
            **get_resources(minutes=20, memory_mb=4000),
        script:
            "../scripts/step.py"

    rule:
        name:
            f"score_{name}_runs"
        input:
            runs_path=get_stage_runs_path("{stage}"),
            observed_path=get_observation_set_path(name, "observed.npz"),
        output:
            output_path=list_score_paths(name, ["{stage}"])[0],
        params:
            **define_step("studies.calibrate.steps.score:score_stage", scores=scores, is_check=name == "check"),
        resources:
            **get_resources(minutes=30, memory_mb=3000),
        script:
            "../scripts/step.py"

    if name != "check":

        rule:
            name:
                f"compute_{name}_posterior"
            input:
                scores_paths=list_score_paths(name, stages),
                observed_path=get_observation_set_path(name, "observed.npz"),
            output:
                output_path=get_observation_set_path(name, "posterior.json"),
            params:
                **define_step(
                    "studies.calibrate.steps.posterior:compute_posterior",
                    priors=CAL_PRIORS,
                    scores=scores,
                    emulator=CAL.emulator,
                    with_indices=name == "main",
                    seed=CONFIG.seed,
                ),
            resources:
                **get_resources(minutes=30, memory_mb=3000),
            script:
                "../scripts/step.py"

    interval_outputs = {
        "maps_path": f"results/calibrate/{prefix}bands.nc",
        "series_path": f"{CAL_TABLES}/{prefix}volume_bands.csv",
        "volumes_path": f"{CAL_TABLES}/{prefix}observed_volumes.csv",
        "output_path": get_observation_set_path(name, "bands.json"),
    }
    CAL_PRODUCTS += [*interval_outputs.values(), *list_score_paths(name, stages), get_observation_set_path(name, "observed.npz")]

    rule:
        name:
            f"compute_{name}_intervals"
        input:
            scores_path=list_score_paths(name, stages)[0],
            observed_path=get_observation_set_path(name, "observed.npz"),
            posterior_path=get_observation_set_path("twin" if name == "twin" else "main", "posterior.json"),
        output:
            **interval_outputs,
        params:
            **define_step("studies.calibrate.steps.prediction_intervals:compute_intervals", scores=scores, is_check=name == "check"),
        threads: min(4, CLUSTER.cores_per_job)
        resources:
            **get_resources(minutes=30, memory_mb=3000),
        script:
            "../scripts/step.py"


rule summarise_calibration:
    input:
        runs_paths=[get_stage_runs_path(stage) for stage in CAL.list_stages() or CAL_ENSEMBLE],
        scores_paths=list_score_paths("main", CAL_ENSEMBLE),
        observed_path=get_observation_set_path("main", "observed.npz"),
        posterior_paths=[get_observation_set_path(name, "posterior.json") for name in CAL_SETS if name != "check"],
        interval_paths=[get_observation_set_path(name, "bands.json") for name in CAL_SETS],
        screening_paths=CAL_SCREENING,
        series_path=f"{CAL_TABLES}/volume_bands.csv",
    output:
        expand(
            f"{CAL_TABLES}/{{name}}.csv",
            name="runs failures posterior marginals correlations sobol_indices proposed_runs".split()
            + ["optimal_sets", "forcing", "volume_series"]
            + ["twin_marginals"] * ("twin" in CAL_SETS),
        ),
        metrics_path="results/calibrate/metrics.json",
    params:
        **define_step(
            "studies.calibrate.steps.summarise:summarise_study",
            study=CAL,
            priors=CAL_PRIORS,
            engine_config=CONFIG.get_engine("calibrate"),
            engine=get_engine_identity("calibrate"),
            sources=lambda wildcards: CONFIG.list_study_inputs("calibrate"),
        ),
    resources:
        **get_resources(minutes=20, memory_mb=3000),
    script:
        "../scripts/step.py"


PRODUCTS["calibrate"] = [
    *rules.summarise_calibration.input,
    *rules.summarise_calibration.output,
    *CAL_PRODUCTS,
    *[f"{CAL_TABLES}/morris.csv"] * bool(CAL.screening),
    *list_ensemble_products("calibrate", CAL.list_stages()),
]
