"""SLURM queries and job limits. Snakemake's executor plugin submits the jobs."""

import math
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from foredune.ensemble.config import ClusterConfig
from foredune.ensemble.failures import FailureReason
from foredune.errors import UserError

_REASONS_BY_STATE = {
    "TIMEOUT": FailureReason.TIMED_OUT,
    "OUT_OF_MEMORY": FailureReason.OUT_OF_MEMORY,
}


def is_available() -> bool:
    return shutil.which("sbatch") is not None


def _run_slurm_command(*command: str) -> list[str]:
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        raise UserError(f"SLURM's {command[0]} failed: {process.stderr.strip()}")
    return process.stdout.splitlines()


def list_active_jobs(project_directory: Path) -> set[str]:
    """Return the IDs of the project's queued and running jobs, whichever driver submitted them."""
    if not (is_available() and (project_directory / ".snakemake" / "slurm_logs").exists()):
        return set()
    rows = _run_slurm_command("squeue", "--me", "-h", "-o", "%i|%k|%Z")
    resolved_directory = project_directory.resolve()
    return {
        job_id
        for job_id, comment, directory in (row.split("|", 2) for row in rows)
        if comment.startswith("rule_") and Path(directory) == resolved_directory
    }


def cancel_jobs(job_ids: set[str]) -> None:
    if job_ids:
        _run_slurm_command("scancel", "--quiet", *job_ids)


def get_job_exit_reason(job_id: str | None) -> tuple[FailureReason, str]:
    """Return the failure reason and detail for a run whose job ended before it did.

    The reason is `KILLED` for a local process (`job_id` is None) and for a job that SLURM purged.
    """
    if job_id is None or not is_available():
        return FailureReason.KILLED, "its process ended without recording a result"
    for command in (["squeue", "-h", "-t", "all", "-o", "%T"], ["sacct", "-nXP", "-o", "State"]):
        query = subprocess.run(
            [*command, "-j", job_id], capture_output=True, text=True, check=False
        )
        if states := query.stdout.split():
            reason = _REASONS_BY_STATE.get(states[0], FailureReason.KILLED)
            return reason, f"SLURM job {job_id} ended as {states[0]}"
    return FailureReason.KILLED, f"SLURM job {job_id} ended"


@cache
def get_max_minutes(cluster: ClusterConfig) -> float:
    """Return the lower of the partition's time limit and `cluster.max_minutes`, or infinity."""
    limits = dict(row.split("|") for row in _run_slurm_command("sinfo", "-ah", "-o", "%P|%l"))
    for name, limit in limits.items():
        if name.rstrip("*") == cluster.partition or (not cluster.partition and name[-1] == "*"):
            return min(parse_minutes(limit), cluster.max_minutes or math.inf)
    partitions = ", ".join(name.rstrip("*") for name in limits)
    raise UserError(f"cluster.partition: choose one of this cluster's partitions: {partitions}.")


def parse_minutes(limit: str) -> float:
    """Convert sinfo's `[days-][hours:]minutes:seconds`. Any other `limit` is infinite."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return math.inf
    days, hours, minutes = (int(group or 0) for group in match.groups())
    return (days * 24 + hours) * 60 + minutes


class JobSize(NamedTuple):
    minutes: int
    memory_mb: int


def limit_job_size(
    cluster: ClusterConfig, minutes: float, memory_mb: float, max_minutes: float
) -> JobSize:
    """Clip a request to `max_minutes` and `cluster.max_memory_mb`."""
    return JobSize(
        int(min(math.ceil(minutes), max_minutes)), int(min(memory_mb, cluster.max_memory_mb))
    )
