"""The dune study: from surveys and records to gathered runs."""

from foredune.coastal.storms.config import StationRecordsConfig
from foredune.studies.dune.config import list_record_files, list_survey_files, select_stations

DUNE = "results/dune"
DUNE_TABLES = f"{DUNE}/tables"
DUNE_STUDY = CONFIG.dune
DUNE_STAGES = DUNE_STUDY.list_stages(CONFIG)


rule analyse_seas:
    input:
        lambda wildcards: list_record_files(CONFIG),
    output:
        records_path="work/dune/records.nc",
        tides_path="work/dune/tides.json",
    params:
        **define_step(
            "studies.dune.steps.metocean:analyse_seas",
            stations={
                name: station.model_dump(include=set(StationRecordsConfig.model_fields))
                for name, station in select_stations(CONFIG).items()
            },
            contents=lambda wildcards: hash_files(list_record_files(CONFIG)),
        ),
    resources:
        **get_resources(minutes=15, memory_mb=3000),
    script:
        "../scripts/step.py"


rule describe_profiles:
    input:
        surveys=lambda wildcards: list_survey_files(CONFIG),
        tides_path=rules.analyse_seas.output.tides_path,
    output:
        table_path=f"{DUNE_TABLES}/profiles.csv",
        excluded_path=f"{DUNE_TABLES}/profiles_left_out.csv",
        grids_path=f"{DUNE}/profiles.nc",
    params:
        **define_step(
            "studies.dune.steps.profiles:describe_profiles",
            profile_sets=CONFIG.profiles,
            contents=lambda wildcards: hash_files(list_survey_files(CONFIG)),
        ),
    resources:
        **get_resources(minutes=15, memory_mb=3000),
    script:
        "../scripts/step.py"


rule choose_storms:
    input:
        records_path=rules.analyse_seas.output.records_path,
        tides_path=rules.analyse_seas.output.tides_path,
        profiles_path=rules.describe_profiles.output.table_path,
    output:
        storms_path=f"{DUNE_TABLES}/storms.csv",
        observed_path=f"{DUNE_TABLES}/observed_storms.csv",
        simulated_path=f"{DUNE_TABLES}/simulated_storms.csv",
        climate_path="work/dune/climate.json",
    params:
        **define_step(
            "studies.dune.steps.storms:choose_storms",
            stations=select_stations(CONFIG),
            design=DUNE_STUDY.storms,
            scenarios=DUNE_STUDY.scenarios,
            hindcasts=DUNE_STUDY.hindcasts,
            seed=CONFIG.seed,
            freeze=DUNE_STUDY.freeze_design,
        ),
    resources:
        **get_resources(minutes=15, memory_mb=2000),
    script:
        "../scripts/step.py"


# The files from which a step computes the surrogate's inputs.
DUNE_CASE_INPUTS = {
    "profiles_path": rules.describe_profiles.output.table_path,
    "grids_path": rules.describe_profiles.output.grids_path,
    "climate_path": rules.choose_storms.output.climate_path,
}


rule choose_candidates:
    input:
        profiles_path=rules.describe_profiles.output.table_path,
    output:
        candidates_path=f"{DUNE_TABLES}/candidate_profiles.csv",
    params:
        **define_step(
            "studies.dune.steps.selection:choose_candidates",
            candidate_count=DUNE_STUDY.profiles.candidates,
            benchmark_count=DUNE_STUDY.profiles.benchmark,
            weights=DUNE_STUDY.profiles.feature_weights,
            seed=CONFIG.seed,
            freeze=DUNE_STUDY.freeze_design,
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


rule choose_typical:
    input:
        profiles_path=rules.describe_profiles.output.table_path,
        candidates_path=rules.choose_candidates.output.candidates_path,
        response_path=f"{DUNE_TABLES}/response.csv",
    output:
        typical_path=f"{DUNE_TABLES}/typical_profiles.csv",
    params:
        **define_step(
            "studies.dune.steps.selection:choose_typical",
            typical_count=DUNE_STUDY.profiles.typical,
            weights=DUNE_STUDY.profiles.feature_weights,
            seed=CONFIG.seed,
            freeze=DUNE_STUDY.freeze_design,
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


ACTIVE_STAGES = [*DUNE_STUDY.rounds, "train"] if DUNE_STUDY.active else []


def list_previous_round_tables(wildcards):
    previous = ACTIVE_STAGES[: ACTIVE_STAGES.index(wildcards.stage)][-1:]
    return [f"{DUNE_TABLES}/{stage}{suffix}.csv" for stage in previous for suffix in ("_pairs", "")]


def get_selection_path(wildcards):
    if wildcards.stage in ACTIVE_STAGES:
        return f"{DUNE_TABLES}/{wildcards.stage}_pairs.csv"
    return (rules.choose_typical if wildcards.stage == "train" else rules.choose_candidates).output[0]


rule choose_runs:
    input:
        **DUNE_CASE_INPUTS,
        typical_path=rules.choose_typical.output.typical_path,
        storms_path=rules.choose_storms.output.storms_path,
        previous_paths=list_previous_round_tables,
    output:
        pairs_path=f"{DUNE_TABLES}/{{stage}}_pairs.csv",
    params:
        round_number=lambda wildcards: ACTIVE_STAGES.index(wildcards.stage) + 1,
        **define_step(
            "studies.dune.steps.active:choose_runs",
            design=DUNE_STUDY.storms,
            variant_fraction=DUNE_STUDY.profiles.variant_fraction,
            active=DUNE_STUDY.active,
            training=DUNE_STUDY.training,
            seed=CONFIG.seed,
        ),
    resources:
        **get_resources(minutes=15, memory_mb=3000),
    script:
        "../scripts/step.py"


def reset_optional_settings(engine):
    """A case does not depend on the engine's resources or paths, so they must not replan it."""
    required = {name for name, field in type(engine).model_fields.items() if field.is_required()}
    return type(engine).model_construct(**{name: getattr(engine, name) for name in required})


checkpoint plan_dune:
    input:
        **DUNE_CASE_INPUTS,
        selection_path=get_selection_path,
        storms_path=rules.choose_storms.output.storms_path,
    output:
        manifest_path="work/dune/{stage}/manifest.sqlite",
    params:
        **define_step(
            "studies.dune.steps.plan:plan_stage",
            design=DUNE_STUDY.storms,
            variant_fraction=DUNE_STUDY.profiles.variant_fraction,
            case=DUNE_STUDY.case,
            engine=reset_optional_settings(CONFIG.get_engine("dune")),
            engine_identity=get_engine_identity("dune"),
            seed=CONFIG.seed,
            contents=lambda wildcards: hash_files(DUNE_STUDY.case.files),
        ),
    resources:
        **get_resources(minutes=10, memory_mb=2000),
    script:
        "../scripts/step.py"


rule gather_dune:
    input:
        verified_path="work/dune/{stage}/verified.json",
        profiles_path=rules.describe_profiles.output.table_path,
        grids_path=rules.describe_profiles.output.grids_path,
    output:
        table_path=f"{DUNE_TABLES}/{{stage}}.csv",
        failures_path=f"{DUNE_TABLES}/{{stage}}_failures.csv",
        statistics_path="work/dune/{stage}/effort.json",
    wildcard_constraints:
        stage="|".join(DUNE_STAGES),
    params:
        **define_step("studies.dune.steps.gather:gather_stage"),
    threads: min(4, CLUSTER.cores_per_job)
    resources:
        dask_scheduler=CONFIG.runs.dask_scheduler or "",
        **get_resources(minutes=20, memory_mb=3000),
    script:
        "../scripts/step.py"


include: "dune_surrogate.smk"
