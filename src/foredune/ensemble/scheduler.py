"""Group the runs that are missing from the store into batches, and size the job of each."""

import math
import shutil
import time
from collections.abc import Container, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from foredune.ensemble import slurm
from foredune.ensemble.config import ClusterConfig, RunConfig
from foredune.ensemble.failures import FailureReason
from foredune.ensemble.manifest import Manifest
from foredune.ensemble.run_store import FailureHistory, RunStore
from foredune.ensemble.runner import ResourceEstimate
from foredune.errors import UserError
from foredune.io.files import write_atomically

SCHEDULE_NAME = "batches.json"
PILOT = "pilot"
PILOT_RUN_COUNT = 4
PILOT_TIMEOUT_S = 300.0  # a run that survives this long has shown that the set-up works
_TIME_SAFETY_FACTOR = 2.0
_STARTUP_MINUTES = 2.0
_STARTUP_MEMORY_MB = 700  # Snakemake itself runs twice in every job


class BatchSchedule(BaseModel):
    """One round of batches, with all that its jobs need, so that a config edit cannot affect them.

    The aliases are the keys in `batches.json`.
    """

    model_config = ConfigDict(populate_by_name=True)

    round_number: int = Field(alias="number")
    manifest: Path
    engine: dict[str, Any]  # any JSON from which the caller can recreate its runner
    estimate: ResourceEstimate = Field(alias="demand")
    runs: RunConfig
    cluster: ClusterConfig
    max_minutes: float | None = Field(alias="longest_minutes")
    max_workers: int = Field(alias="workers")
    cores_per_worker: int
    start_time: float = Field(alias="started")
    batches: dict[str, dict[str, float]]  # batch name: {run ID: cost units}

    def count_workers(self, batch: str) -> int:
        return min(self.max_workers, len(self.batches[batch]))

    def count_cores(self, batch: str) -> int:
        return self.count_workers(batch) * self.cores_per_worker


@cache
def _read_cached_schedule(path: Path, _mtime_ns: int) -> BatchSchedule:
    return BatchSchedule.model_validate_json(path.read_bytes())


def read_schedule(path: Path) -> BatchSchedule:
    """Return the schedule at `path`, which is parsed again only if the file has changed."""
    return _read_cached_schedule(path, path.stat().st_mtime_ns)


def partition_runs(
    cost_units: Mapping[str, float], estimate: ResourceEstimate, worker_count: int, job_s: float
) -> list[list[str]]:
    """Partition run IDs into batches that take `worker_count` workers at most `job_s` seconds.

    The longest runs come first, so that a job's workers finish together. A run that exceeds
    `job_s` gets its own batch.
    """
    batches: list[list[str]] = []
    batch_s = 0.0
    for run_id in sorted(cost_units, key=cost_units.__getitem__, reverse=True):
        run_s = estimate.estimate_seconds(cost_units[run_id])
        if not batches or batch_s + run_s > worker_count * job_s or run_s > job_s:
            batches.append([])
            batch_s = 0
        batches[-1].append(run_id)
        batch_s += run_s if run_s <= job_s else math.inf
    return batches


def validate_run_time(estimate: ResourceEstimate, cost_units: float, max_minutes: float) -> None:
    """Raise `UserError` if a run of `cost_units` is expected to exceed a job's `max_minutes`."""
    minutes = estimate.estimate_seconds(cost_units) / 60
    if minutes > max_minutes:
        raise UserError(
            f"The longest run is expected to take {minutes:.0f} minutes, and a job may last "
            f"{max_minutes:.0f}. Choose another cluster.partition, or correct the engine's "
            "expected_run_s."
        )


def record_lost_runs(store: RunStore, run_ids: Container[str], max_attempts: int) -> None:
    """Record a failure for each of `run_ids` that has a lease and no result, and release it.

    No live process may hold a lease on any of `run_ids`.
    """
    get_exit_reason = cache(slurm.get_job_exit_reason)
    for run_id, holder in store.list_leases().items():
        if run_id in run_ids:
            if not store.get_result_path(run_id).exists():
                history = store.read_history(run_id)
                history.add_failure(*get_exit_reason(holder.slurm_job), max_attempts)
                store.save_history(run_id, history)
            store.release_lease(run_id)


def schedule_batches(
    manifest_path: Path,
    store: RunStore,
    schedule_path: Path,
    round_number: int,
    engine: dict[str, Any],
    estimate: ResourceEstimate,
    run_config: RunConfig,
    cluster: ClusterConfig,
    local_cores: int | None,
) -> None:
    """Write a `BatchSchedule` for the manifest's runs that have no result and no final failure.

    Args:
        manifest_path: The stage's manifest.
        store: The store to compare it with.
        schedule_path: The file to write. The directories of earlier rounds beside it are deleted.
        round_number: Names the directory for the batches' completion markers.
        engine: Stored as `BatchSchedule.engine`.
        estimate: The resources of one run.
        run_config: Stored for the workers.
        cluster: The limits of a job.
        local_cores: The cores to use on this host, or None on a cluster.
    """
    cost_units = Manifest(manifest_path).cost_units
    # An interruption of the whole study must not make a failure final.
    record_lost_runs(store, cost_units, max_attempts=1_000_000)
    done, failed = store.list_done(), store.list_failed(cost_units.keys())
    missing = {
        run_id: cost
        for run_id, cost in cost_units.items()
        if run_id not in done and run_id not in failed
    }
    for run_id in store.read_histories(missing.keys()):
        store.reset_attempts(run_id)

    max_minutes = math.inf if local_cores or not missing else slurm.get_max_minutes(cluster)
    validate_run_time(estimate, max(missing.values(), default=0), max_minutes)
    is_mpi_job = estimate.cores > 1 and not local_cores  # an MPI launcher takes the whole job
    job_cores = local_cores or cluster.cores_per_job
    worker_count = 1 if is_mpi_job else max(job_cores // estimate.cores, 1)
    usable_minutes = max(max_minutes - _STARTUP_MINUTES, max_minutes / 2) / _TIME_SAFETY_FACTOR
    job_s = math.inf if local_cores else min(cluster.job_minutes, usable_minutes) * 60
    groups = partition_runs(missing, estimate, worker_count, job_s)
    batches = {str(index): group for index, group in enumerate(groups)}
    if len(missing) > 2 * PILOT_RUN_COUNT and done.isdisjoint(cost_units):
        # IDs are hashes, so the lowest ones are a random sample of the design.
        batches[PILOT] = sorted(missing)[:PILOT_RUN_COUNT]

    for round_directory in schedule_path.parent.glob("round-*"):
        shutil.rmtree(round_directory)
    (schedule_path.parent / f"round-{round_number}").mkdir()
    schedule = BatchSchedule(
        round_number=round_number,
        manifest=manifest_path,
        engine=engine,
        estimate=estimate,
        runs=run_config,
        cluster=cluster,
        max_minutes=None if math.isinf(max_minutes) else max_minutes,
        max_workers=worker_count,
        cores_per_worker=1 if is_mpi_job else estimate.cores,  # MPI requests tasks, not threads
        start_time=time.time(),
        batches={
            name: {run_id: cost_units[run_id] for run_id in group}
            for name, group in batches.items()
        },
    )
    with write_atomically(schedule_path) as partial_path:
        partial_path.write_text(schedule.model_dump_json(by_alias=True))


def get_batch_resources(schedule: BatchSchedule, batch: str, store: RunStore) -> slurm.JobSize:
    """Return the time and memory for the next attempt at `batch`.

    Each doubles for every failure for lack of it that `store` records for one of the batch's runs.
    """
    cost_units, worker_count = schedule.batches[batch], schedule.count_workers(batch)
    histories = store.read_histories(cost_units.keys())
    get_exit_reason = cache(slurm.get_job_exit_reason)
    for run_id, holder in store.list_leases().items():
        if run_id in cost_units:
            history = histories.setdefault(run_id, FailureHistory())
            history.causes.append(get_exit_reason(holder.slurm_job)[0])
    time_scale, memory_scale = (
        max((history.get_resource_scale(reason) for history in histories.values()), default=1)
        for reason in (FailureReason.TIMED_OUT, FailureReason.OUT_OF_MEMORY)
    )
    max_run_s = PILOT_TIMEOUT_S if batch == PILOT else math.inf
    run_s = [min(schedule.estimate.estimate_seconds(c), max_run_s) for c in cost_units.values()]
    expected_s = sum(run_s) / worker_count + max(run_s) * (1 - 1 / worker_count)
    return slurm.limit_job_size(
        schedule.cluster,
        (_STARTUP_MINUTES + _TIME_SAFETY_FACTOR * expected_s / 60) * time_scale,
        (_STARTUP_MEMORY_MB + worker_count * schedule.estimate.memory_mb) * memory_scale,
        schedule.max_minutes or math.inf,
    )
