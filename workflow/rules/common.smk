"""The validated config, helpers for all rule files, example inputs, and the driver lock."""

import re
import sys
from pathlib import Path

from foredune.cli.project import require_inputs
from foredune.config.loader import parse_config
from foredune.ensemble import driver, slurm
from foredune.ensemble.config import ClusterConfig
from foredune.errors import UserError
from foredune.studies.registry import STUDIES, get_package_name
from foredune.workflow.config_snapshot import restore_config_snapshot, save_config_snapshot
from foredune.workflow.digests import hash_files
from foredune.workflow.stale_outputs import archive_unrecorded_results
from foredune.workflow.records import get_study
from foredune.workflow.snakemake_hooks import add_log_directives, install_hooks
from foredune.workflow.steps import define_step

install_hooks()

# Snakemake inserts this path into shell commands unquoted, so a space in it would stop every job.
if Path(sys.executable).exists():
    sys.executable = re.sub(r"([^\w/.+-])", r"\\\1", sys.executable)


def call_or_exit(function, *arguments):
    """Report a UserError as one line, without a traceback."""
    try:
        return function(*arguments)
    except UserError as error:
        sys.exit(f"Error: {error}")


if not workflow.is_main_process:
    call_or_exit(restore_config_snapshot, config)
CONFIG = call_or_exit(parse_config, config)
CLUSTER = CONFIG.cluster or ClusterConfig()
SLURM_OPTIONS = {
    name: value
    for name, value in (("slurm_account", CLUSTER.account), ("slurm_partition", CLUSTER.partition))
    if value
}
# The outputs of each study's steps. Snakemake does not remake a missing intermediate file whose
# dependents exist, unless a target names it.
PRODUCTS = {}


def validate_inputs(studies):
    call_or_exit(require_inputs, CONFIG, CONFIG.studies.keys() & studies)


def is_submitting():
    return workflow.is_main_process and not workflow.local_exec


def get_resources(minutes, memory_mb):
    """Return a rule's resources. Each resubmission doubles them, within the cluster's limits."""

    def get_job_size(attempt):
        max_minutes = call_or_exit(slurm.get_max_minutes, CLUSTER) if is_submitting() else float("inf")
        scale = 2 ** (attempt - 1)
        return slurm.limit_job_size(CLUSTER, minutes * scale, memory_mb * scale, max_minutes)

    return {
        "runtime": lambda wildcards, attempt: get_job_size(attempt).minutes,
        "mem_mb": lambda wildcards, attempt: get_job_size(attempt).memory_mb,
        **SLURM_OPTIONS,
    }


def get_engine_identity(study):
    """Return a lazy param, so that only the jobs that use it need the engine's binary."""
    engine = CONFIG.get_engine(study)
    return lambda wildcards: engine and {
        "name": call_or_exit(engine.get_label),
        "fingerprint": engine.compute_fingerprint(),
    }


def list_ensemble_products(study, stages):
    """Return the files that ensemble.smk reads and writes for each of `stages`."""
    names = ["manifest.sqlite", "verified.json"]
    return [f"work/{study}/{stage}/{name}" for stage in stages for name in names]


# Only missing examples get a rule, so that no job overwrites a user's edits.
for example, study in CONFIG.find_missing_examples(Path()).items():

    rule:
        name:
            re.sub(r"\W", "_", f"make_{example}")
        localrule: True
        output:
            output_path=example if Path(example).suffix else directory(example),
        params:
            function=f"foredune.studies.{get_package_name(study)}.example:write_example",
        script:
            "../scripts/step.py"


onstart:
    call_or_exit(driver.start_driver, Path())
    save_config_snapshot(config)
    outputs = [name for job in workflow.dag.needrun_jobs() for name in job.output]
    for started_study in CONFIG.studies.keys() & map(get_study, outputs):
        archive_unrecorded_results(started_study, CONFIG.list_inputs())
