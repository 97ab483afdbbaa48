"""The driver lock: one driver for each project, started only after all earlier jobs have ended."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from foredune.ensemble import slurm
from foredune.ensemble.run_store import RunStore, read_process_identities
from foredune.errors import UserError
from foredune.host import ProcessIdentity
from foredune.io.files import write_json

# Relative to the project directory.
CANCEL_PATH = Path("work/cancel")  # not a signal: `foredune cancel` may run on another login node
_START_MARKER_PATH = Path("work/driver.started")
_STEP_DIRECTORY = Path("work/steps")

_POLL_INTERVAL_S = 0.5
_CANCEL_TIMEOUT_S = 90


@cache
def _get_lock(resolved_directory: Path) -> FileLock:
    """The operating system releases it when its process dies, so it is never stale."""
    return FileLock(resolved_directory / "work" / "driver.lock", thread_local=False)


def is_driver_running(project_directory: Path) -> bool:
    lock = _get_lock(project_directory.resolve())
    if lock.is_locked or not Path(lock.lock_file).exists():
        return lock.is_locked
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True


def get_driver_start_time(project_directory: Path) -> float:
    """Return the POSIX time at which the last driver started, or infinity if none has."""
    marker = project_directory / _START_MARKER_PATH
    return marker.stat().st_mtime if marker.exists() else math.inf


def _list_local_processes(project_directory: Path) -> list[psutil.Process]:
    identities = {
        *read_process_identities(project_directory / _STEP_DIRECTORY).values(),
        *RunStore.from_project(project_directory).list_leases().values(),
    }
    return [process for identity in identities if (process := identity.find_process())]


def _count_jobs(project_directory: Path) -> int:
    slurm_jobs = slurm.list_active_jobs(project_directory)
    return len(slurm_jobs) + len(_list_local_processes(project_directory))


def _stop_local_processes(project_directory: Path) -> None:
    for process in _list_local_processes(project_directory):
        with suppress(psutil.Error):
            process.send_signal(signal.SIGINT)


def _watch_cancel_file(project_directory: Path) -> None:
    while not (project_directory / CANCEL_PATH).exists():
        time.sleep(_POLL_INTERVAL_S)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(_POLL_INTERVAL_S)
    _stop_local_processes(project_directory)


def acquire_driver_lock(project_directory: Path) -> None:
    """Make this process the project's driver until it exits. A repeated call is harmless.

    Raises:
        UserError: If another process is the driver.
    """
    directory = project_directory.resolve()
    if (lock := _get_lock(directory)).is_locked:
        return
    try:
        lock.acquire(timeout=1)  # `is_driver_running` holds it briefly
    except Timeout:
        raise UserError(
            f"{project_directory}: another driver is running this study. See `foredune status`, "
            "or stop it with `foredune cancel`."
        ) from None
    (directory / CANCEL_PATH).unlink(missing_ok=True)
    (directory / _START_MARKER_PATH).touch()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    threading.Thread(target=_watch_cancel_file, args=[directory], daemon=True).start()


def start_driver(project_directory: Path) -> None:
    """Acquire the driver lock, and wait for the jobs of a killed driver, whose results count."""
    acquire_driver_lock(project_directory)
    if job_count := _count_jobs(project_directory):
        print(f"Waiting for {job_count} jobs of an earlier driver to finish.", file=sys.stderr)
    interval_s = _POLL_INTERVAL_S
    while job_count:
        time.sleep(interval_s)
        interval_s, job_count = min(interval_s * 1.2, 30), _count_jobs(project_directory)
    for name in read_process_identities(project_directory / _STEP_DIRECTORY):
        (project_directory / _STEP_DIRECTORY / name).unlink(missing_ok=True)


@contextmanager
def register_step(project_directory: Path) -> Iterator[None]:
    """Record this process while it runs a local step, in case it outlives its driver."""
    identity = ProcessIdentity.from_current_process()
    path = project_directory / _STEP_DIRECTORY / f"{identity.host}-{identity.pid}"
    if not identity.slurm_job:
        write_json(path, identity)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)


def cancel_driver(project_directory: Path) -> bool:
    """Stop the project's driver and all its jobs. Return whether anything was running."""
    deadline, was_running = time.monotonic() + _CANCEL_TIMEOUT_S, False
    while (has_driver := is_driver_running(project_directory)) or _count_jobs(project_directory):
        if time.monotonic() > deadline:
            raise UserError(
                f"{project_directory}: the study is still stopping after {_CANCEL_TIMEOUT_S} s. "
                "See `foredune status`."
            )
        if has_driver:
            (project_directory / CANCEL_PATH).touch()
        else:  # a live driver would resubmit the jobs
            slurm.cancel_jobs(slurm.list_active_jobs(project_directory))
            _stop_local_processes(project_directory)
        was_running = True
        time.sleep(_POLL_INTERVAL_S)
    store = RunStore.from_project(project_directory)
    for run_id in store.list_leases() if was_running else ():
        store.release_lease(run_id)
    return was_running
