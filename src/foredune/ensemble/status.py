"""The progress of a project, from its manifests and its run store."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from foredune.ensemble import slurm
from foredune.ensemble.driver import get_driver_start_time, is_driver_running
from foredune.ensemble.failures import RunFailure
from foredune.ensemble.manifest import list_manifests
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.scheduler import SCHEDULE_NAME, read_schedule

_MIN_PROGRESS_FRACTION = 0.02  # below it, start-up time dominates the measured throughput


@dataclass(frozen=True)
class RunCounts:
    planned: int
    done: int
    running: int
    failed: int
    waiting: int


@dataclass(frozen=True)
class ProjectStatus:
    """The field names, here and in `RunCounts`, are the keys of `foredune status --json`."""

    driver_running: bool
    total: RunCounts
    stages: dict[str, RunCounts]
    failures_by_cause: dict[str, int]
    failures: dict[str, RunFailure]
    seconds_left: float | None  # for the stages planned so far


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _estimate_seconds_left(project_directory: Path, finished: set[str]) -> float | None:
    """Extrapolate the throughput of the rounds that the current driver has scheduled."""
    rounds = []  # start time, and the expected seconds of the remaining and of the finished runs
    for path in project_directory.glob(f"work/*/*/{SCHEDULE_NAME}"):
        with suppress(FileNotFoundError):
            schedule = read_schedule(path)
            run_s = {
                run_id: schedule.estimate.estimate_seconds(cost)
                for batch in schedule.batches.values()
                for run_id, cost in batch.items()
            }
            remaining_s = sum(run_s[run_id] for run_id in run_s.keys() - finished)
            rounds.append((schedule.start_time, remaining_s, sum(run_s.values()) - remaining_s))
    if not (total_remaining_s := sum(remaining_s for _, remaining_s, _ in rounds)):
        return None
    # A finished round used the same cores if the current driver scheduled it.
    earliest_time = min(
        get_driver_start_time(project_directory),
        *(start_time for start_time, remaining_s, _ in rounds if remaining_s),
    )
    start_times, _, done_s = zip(*(row for row in rounds if row[0] >= earliest_time), strict=True)
    if sum(done_s) <= _MIN_PROGRESS_FRACTION * total_remaining_s:
        return None
    return total_remaining_s * (time.time() - min(start_times)) / sum(done_s)


def read_status(project_directory: Path) -> ProjectStatus:
    """Count the runs of every planned stage. This needs no config, and writes nothing."""
    store, manifests = RunStore.from_project(project_directory), list_manifests(project_directory)
    stages = {name: set(manifest.cost_units) for name, manifest in manifests.items()}
    planned = set().union(*stages.values())
    leases, done = store.list_leases(), store.list_done()
    failures = store.list_failed(planned - done)
    has_slurm_lease = any(holder.slurm_job for holder in leases.values())
    job_ids = slurm.list_active_jobs(project_directory) if has_slurm_lease else set()
    running = {
        run_id
        for run_id, holder in leases.items()
        if holder.slurm_job in job_ids or holder.find_process()
    }

    def count_runs(run_ids: set[str]) -> RunCounts:
        missing = run_ids - done
        pending = missing - failures.keys()
        return RunCounts(
            planned=len(run_ids),
            done=len(run_ids) - len(missing),
            running=len(pending & running),
            failed=len(missing) - len(pending),
            waiting=len(pending - running),
        )

    has_driver = is_driver_running(project_directory)
    return ProjectStatus(
        driver_running=has_driver,
        total=count_runs(planned),
        stages={name: count_runs(run_ids) for name, run_ids in stages.items()},
        failures_by_cause=dict(Counter(failure.reason for failure in failures.values())),
        failures=failures,
        seconds_left=(
            _estimate_seconds_left(project_directory, done | failures.keys())
            if has_driver
            else None
        ),
    )
