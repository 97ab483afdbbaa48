"""`foredune check`: run each study's preflight, locally or in a SLURM job."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from foredune.cli.project import open_project, require_inputs, should_use_cluster
from foredune.config.loader import Config
from foredune.ensemble import slurm
from foredune.ensemble.config import ClusterConfig
from foredune.ensemble.worker import create_scratch_directory
from foredune.errors import UserError
from foredune.studies.registry import import_study_module
from foredune.workflow.studies import write_missing_examples

_CHECK_MINUTES, _CHECK_MEMORY_MB = 15, 3000


def _check_in_slurm_job(cluster: ClusterConfig, task_count: int) -> None:
    size = slurm.limit_job_size(
        cluster, _CHECK_MINUTES, _CHECK_MEMORY_MB, slurm.get_max_minutes(cluster)
    )
    placement = {"account": cluster.account, "partition": cluster.partition}
    options = ["--job-name=foredune-check"]
    options += [f"--{name}={value}" for name, value in placement.items() if value]
    options += [f"--time={size.minutes}", f"--mem={size.memory_mb}", f"--ntasks={task_count}"]
    log_path = Path("work/check.log")
    log_path.parent.mkdir(exist_ok=True)
    log_path.write_text("")
    print("Checking in a SLURM job, which may have to queue.", flush=True)
    job = subprocess.run(
        ["sbatch", "--wait", "--quiet", f"--output={log_path}", *options],
        input=f"#!/bin/sh\nexec {shlex.quote(sys.executable)} -m foredune check . --local\n",
        text=True,
        check=False,
    )
    print(log_path.read_text(), end="")
    if job.returncode:
        raise UserError("The check failed.")


def _check_locally(config: Config) -> None:
    for name, study in config.studies.items():
        print(f"Study: {name}", flush=True)
        with tempfile.TemporaryDirectory(
            dir=create_scratch_directory(config.runs.scratch)
        ) as scratch:
            lines = import_study_module(name, "preflight").run_preflight(
                config, study, Path(scratch).absolute()
            )
        print("\n".join(lines))


def check_project(project_directory: Path, local: bool) -> None:
    config = open_project(project_directory)
    require_inputs(config, config.studies)
    write_missing_examples(Path(), config)
    if should_use_cluster(config, local) and config.cluster:
        engines = filter(None, map(config.get_engine, config.studies))
        _check_in_slurm_job(
            config.cluster, max((e.estimate_resources().cores for e in engines), default=1)
        )
    else:
        _check_locally(config)
