"""From a stage's manifest to its verified runs. All studies share these rules.

A study writes work/STUDY/STAGE/manifest.sqlite in a checkpoint `plan_STUDY`, and gathers from
verified.json beside it. Whenever the store differs from that, a new round batches the missing runs.
"""

from foredune.ensemble.run_store import RunStore
from foredune.ensemble.scheduler import PILOT, get_batch_resources, read_schedule
from foredune.ensemble.verify import get_current_round

RUN_STORE = RunStore.from_project(Path())
MANIFEST = "work/{study}/{stage}/manifest.sqlite"
SCHEDULE = "work/{study}/{stage}/batches.json"
BATCH_MARKER = "work/{study}/{stage}/round-{round}/{batch}.done"


wildcard_constraints:
    study="[a-z]+",
    stage="[a-z][a-z0-9-]*",
    round=r"\d+",
    batch=rf"\d+|{PILOT}",


def get_schedule(wildcards):
    return read_schedule(Path(SCHEDULE.format(**wildcards)))


def get_batch_size(wildcards):
    return get_batch_resources(get_schedule(wildcards), wildcards.batch, RUN_STORE)


def list_round_files(wildcards):
    plan_checkpoint = getattr(checkpoints, f"plan_{wildcards.study}")
    plan_checkpoint.get(stage=wildcards.stage)  # `schedule` needs the manifest for its params
    schedule_path = Path(checkpoints.schedule.get(**wildcards).output[0])
    schedule = read_schedule(schedule_path)
    markers = [
        BATCH_MARKER.format(**wildcards, round=schedule.round_number, batch=batch)
        for batch in schedule.batches
    ]
    return [str(schedule_path), *markers]


def count_mpi_tasks(wildcards):
    """None leaves the resource unset."""
    cores = CONFIG.get_engine(wildcards.study).estimate_resources().cores
    return cores if cores > 1 else None


def list_pilot_marker(wildcards):
    has_pilot = wildcards.batch != PILOT and PILOT in get_schedule(wildcards).batches
    return [BATCH_MARKER.format_map({**wildcards, "batch": PILOT})] if has_pilot else []


checkpoint schedule:
    localrule: True
    input:
        manifest_path=MANIFEST,
    output:
        schedule_path=SCHEDULE,
    params:
        **define_step(
            "workflow.fan_out:schedule_round",
            # Every invocation reads the store here. A new number reruns the checkpoint.
            round_number=lambda wildcards: get_current_round(
                Path(MANIFEST.format(**wildcards)), RUN_STORE
            ),
        ),
    # A resource and not a param, since a change in it must not rerun the step.
    resources:
        local_cores=lambda wildcards: 0 if is_submitting() else workflow.cores,
    script:
        "../scripts/step.py"


rule run_batch:
    """Results are not declared as outputs, because Snakemake deletes those of a failed job."""
    input:
        list_pilot_marker,
    output:
        marker_path=BATCH_MARKER,
    params:
        function="foredune.workflow.fan_out:run_batch",
    threads: lambda wildcards: get_schedule(wildcards).count_cores(wildcards.batch)
    resources:
        # With the argument `attempt`, Snakemake evaluates these again for a resubmitted job.
        runtime=lambda wildcards, attempt: get_batch_size(wildcards).minutes,
        mem_mb=lambda wildcards, attempt: get_batch_size(wildcards).memory_mb,
        mpi=lambda wildcards: count_mpi_tasks(wildcards)
        and CONFIG.get_engine(wildcards.study).get_mpi_launcher(),
        tasks=count_mpi_tasks,
        **SLURM_OPTIONS,
    script:
        "../scripts/step.py"


rule verify:
    localrule: True
    input:
        list_round_files,
        manifest_path=MANIFEST,
    output:
        "work/{study}/{stage}/verified.json",
    params:
        **define_step(
            "workflow.fan_out:verify_runs", max_failed_fraction=CONFIG.runs.max_failed_share
        ),
    script:
        "../scripts/step.py"
