"""Execute runs into a store on forked workers, with retries. Every run takes this path."""

import errno
import math
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping, Set
from dataclasses import dataclass
from multiprocessing.sharedctypes import Synchronized
from pathlib import Path

from foredune.ensemble.config import RunConfig
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.manifest import Manifest, derive_run_seed
from foredune.ensemble.result_file import write_result
from foredune.ensemble.results import StageRun, list_runs
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.runner import ResourceEstimate, Runner
from foredune.ensemble.scheduler import PILOT, PILOT_TIMEOUT_S, BatchSchedule, record_lost_runs
from foredune.errors import UserError
from foredune.host import ProcessIdentity, count_usable_cores

_MIN_FREE_BYTES = 20_000_000  # with less, a failure is attributed to the disk and not to the run


def create_scratch_directory(setting: str | None) -> Path:
    """Create and return the directory that the `setting` `runs.scratch` names on this host."""
    name = os.path.expandvars(setting or tempfile.gettempdir())
    if "$" in name:
        raise UserError(f"runs.scratch: {name} uses a variable that is not set on this machine.")
    Path(name).expanduser().mkdir(parents=True, exist_ok=True)
    return Path(name).expanduser()


@dataclass
class _WorkerPool:
    manifest: Manifest
    runner: Runner
    estimate: ResourceEstimate
    store: RunStore
    config: RunConfig
    cost_units: Mapping[str, float]  # of the runs to execute, by run ID
    max_timeout_s: float = math.inf  # a run that only this cuts short stays pending
    can_resubmit: bool = False  # killed and out-of-memory runs stay pending for a new SLURM job

    def list_pending(self) -> list[str]:
        return [
            run_id
            for run_id in self.cost_units
            if not self.store.get_result_path(run_id).exists()
            and not self.store.read_history(run_id).final
        ]

    def _run_attempt(self, run_id: str, scratch_directory: Path) -> bool:
        """Execute `run_id` once. Return whether this worker should retry it."""
        history = self.store.read_history(run_id)
        timeout_s = self.estimate.get_timeout_s(self.cost_units[run_id])
        timeout_s *= history.get_resource_scale(FailureReason.TIMED_OUT)
        with tempfile.TemporaryDirectory(prefix="foredune-", dir=scratch_directory) as name:
            case_directory, start_time = Path(name), time.monotonic()
            self.manifest.write_case(run_id, case_directory)
            try:
                result = self.runner.run(
                    case_directory, derive_run_seed(run_id), min(timeout_s, self.max_timeout_s)
                )
            except RunError as error:
                if error.reason == FailureReason.TIMED_OUT and timeout_s > self.max_timeout_s:
                    return False
                if shutil.disk_usage(case_directory).free < _MIN_FREE_BYTES:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
                history.add_failure(error.reason, error.detail, self.config.attempts)
                self.store.save_history(run_id, history, case_directory)
                needs_new_job = self.can_resubmit and error.reason == FailureReason.OUT_OF_MEMORY
                return not (history.final or needs_new_job)
            result.attrs["seconds"] = time.monotonic() - start_time
            if self.manifest.list_changed_sources():  # the result may not belong to `run_id`
                raise OSError(errno.ESTALE, os.strerror(errno.ESTALE))
            self.store.save_logs(run_id, case_directory, self.config.keep_folders)
            write_result(self.store.get_result_path(run_id), result, durable=True)
            self.store.clear_failures(run_id)
        return False

    def _process_queue(
        self,
        run_ids: list[str],
        next_index: "Synchronized[int]",
        parent_pid: int,
        scratch_directory: Path,
    ) -> None:
        """The main function of a worker process. On `OSError` its exit code is the `errno`."""
        identity = ProcessIdentity.from_current_process()
        while os.getppid() == parent_pid:
            with next_index.get_lock():
                index, next_index.value = next_index.value, next_index.value + 1
            if index >= len(run_ids):
                return
            # If this process is killed, the lease remains as the evidence of that.
            try:
                self.store.acquire_lease(run_ids[index], identity)
                while self._run_attempt(run_ids[index], scratch_directory):
                    pass
            except (KeyboardInterrupt, OSError) as error:
                self.store.release_lease(run_ids[index])
                sys.exit(error.errno or 1 if isinstance(error, OSError) else 130)
            self.store.release_lease(run_ids[index])

    def _validate_identity(self) -> None:
        """Raise `UserError` unless the sources and the engine are those in the run IDs."""
        changed = self.manifest.list_changed_sources()
        if changed or self.runner.compute_fingerprint() != self.manifest.metadata["fingerprint"]:
            raise UserError(
                f"{changed[0] if changed else 'The engine'} differs on this machine from the one "
                "that the runs were planned with. Run the study again to plan new runs."
            )

    def execute_runs(self, max_workers: int) -> None:
        scratch_directory = create_scratch_directory(self.config.scratch)
        self._validate_identity()
        record_lost_runs(self.store, self.cost_units, self.config.attempts)
        self.runner.prepare()
        context = multiprocessing.get_context("fork")
        while run_ids := self.list_pending():
            arguments = run_ids, context.Value("q", 0), os.getpid(), scratch_directory
            processes = [
                context.Process(target=self._process_queue, args=arguments)
                for _ in range(min(max_workers, len(run_ids)))
            ]
            for process in processes:
                process.start()
            for process in processes:
                process.join()
            if not (exit_codes := {process.exitcode or 0 for process in processes} - {0}):
                return
            if (exit_code := max(exit_codes)) > 0:
                self._validate_identity()
                reason = os.strerror(exit_code) if 1 < exit_code < 128 else "see the log"
                raise UserError(
                    f"Runs could not be executed or stored ({reason}). Finished runs are kept, "
                    "and the same command resumes."
                )
            if self.can_resubmit:
                return  # the next job can ask SLURM what killed the worker
            record_lost_runs(self.store, self.cost_units, self.config.attempts)


def _validate_pilot(store: RunStore, run_ids: Set[str]) -> None:
    failures = store.list_failed(run_ids)
    if len(failures) == len(run_ids) and len({reason for reason, _ in failures.values()}) == 1:
        run_id, (reason, detail) = min(failures.items())
        raise UserError(
            f"All {len(run_ids)} pilot runs failed with reason '{reason}', so no more were "
            f"started: {detail}\n"
            f"See {store.get_failed_directory(run_id)}, fix it, then run `foredune retry`."
        )


def execute_batch(
    schedule: BatchSchedule, batch: str, runner: Runner, project_directory: Path
) -> None:
    """Execute the pending runs of `schedule.batches[batch]` into the project's store.

    A pilot run that exceeds `PILOT_TIMEOUT_S` stays pending, and its regular batch repeats it.

    Raises:
        UserError: If all pilot runs fail for one reason, or if runs need a new job.
    """
    pool = _WorkerPool(
        Manifest(project_directory / schedule.manifest, project_directory),
        runner,
        schedule.estimate,
        RunStore.from_project(project_directory),
        schedule.runs,
        schedule.batches[batch],
        max_timeout_s=PILOT_TIMEOUT_S if batch == PILOT else math.inf,
        can_resubmit="SLURM_JOB_ID" in os.environ,
    )
    pool.execute_runs(schedule.max_workers)
    if batch == PILOT:
        _validate_pilot(pool.store, pool.cost_units.keys())
    elif pending := pool.list_pending():
        raise UserError(
            f"{len(pending)} runs were killed or ran out of memory, and need a new job."
        )


def execute_manifest(
    manifest: Manifest,
    runner: Runner,
    estimate: ResourceEstimate,
    store: RunStore,
    run_config: RunConfig = RunConfig(),  # noqa: B008 (immutable)
    cores: int | None = None,
) -> list[StageRun]:
    """Execute every run of `manifest` that is missing from `store`, on this host.

    Args:
        manifest: Must have been written with the fingerprint of `runner`.
        runner: Executes and verifies one case.
        estimate: Gives each run's timeout and cores.
        store: Receives the results and failure histories.
        run_config: Gives the number of attempts and the scratch directory.
        cores: The number to use. By default all that this process may use.

    Returns:
        Every design point, in design order, with its result path or its failure.
    """
    pool = _WorkerPool(manifest, runner, estimate, store, run_config, manifest.cost_units)
    pool.execute_runs(max((cores or count_usable_cores()) // estimate.cores, 1))
    return list_runs(manifest, store, store.list_failed(manifest.cost_units.keys()))
