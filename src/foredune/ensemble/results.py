"""The result loader: a stage's runs with their labels, failures and stored results."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from foredune.ensemble.failures import RunFailure
from foredune.ensemble.manifest import MANIFEST_NAME, Manifest, list_manifests
from foredune.ensemble.result_file import StoredResult, read_result
from foredune.ensemble.run_store import DamagedResultError, RunStore
from foredune.io.files import read_json

if TYPE_CHECKING:
    import pandas as pd

Arrays = Mapping[str, np.ndarray]
Measure = Callable[[Arrays, Mapping[str, Any]], Mapping[str, float | str]]
_RUNS_PER_TASK = 1000
_MIN_RUNS_PER_PROCESS = 5000  # fewer are read in less time than a process takes to start


class StageRun(NamedTuple):
    """One design point. Points with equal inputs share their `run_id`."""

    run_id: str
    labels: Mapping[str, Any]  # `RunSpec.labels`, and the run ID under the key `run`
    result_path: Path  # does not exist if there is a `failure`
    failure: RunFailure | None

    def read_result(self) -> StoredResult:
        return read_result(self.result_path)


def list_runs(
    manifest: Manifest, store: RunStore, failures: Mapping[str, RunFailure]
) -> list[StageRun]:
    """Return the design points of `manifest`, in order. `failures` is keyed by run ID."""
    return [
        StageRun(
            point["run"], point, store.get_result_path(point["run"]), failures.get(point["run"])
        )
        for point in manifest.read_design()
    ]


def load_runs(verified_path: Path, store: RunStore) -> list[StageRun]:
    """Return every design point of a verified stage, failed ones included, in design order.

    Args:
        verified_path: The stage's `verified.json`, which is beside its manifest.
        store: Holds the results. None of them is read until `StageRun.read_result`.
    """
    failed = read_json(verified_path)["failed"]
    failures = {run_id: RunFailure(*failure) for run_id, failure in failed.items()}
    return list_runs(Manifest(verified_path.with_name(MANIFEST_NAME)), store, failures)


def _measure_runs(runs: Sequence[StageRun], measure: Measure, root: Path) -> "pd.DataFrame":
    """Relative result paths start at `root`, since a Dask worker has its own working directory."""
    import pandas as pd

    rows = []
    for run in runs:
        arrays, metadata = read_result(root / run.result_path)
        measures = measure(
            {name: array.astype(float) for name, array in arrays.items()}, run.labels
        )
        rows.append(
            {
                **run.labels,
                **measures,
                "seconds": metadata["seconds"],
                "warning": metadata["warning"],
            }
        )
    return pd.DataFrame(rows)


def gather_results(
    runs: Sequence[StageRun], measure: Measure, dask_scheduler: str | None, cores: int
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """Reduce each result to a table row on Dask, with one result in memory for each worker.

    Args:
        runs: From `load_runs`. At least one must have a result.
        measure: Maps a result's float64 arrays and the run's labels to its scalar measures.
        dask_scheduler: The address of a Dask scheduler, or None to use this host.
        cores: The maximum number of local processes.

    Returns:
        The finished runs (labels, measures, `seconds`, `warning`) and the failed runs (labels,
        `cause`, `detail`), both in the order of `runs`.
    """
    import dask  # workers and `foredune check` import this module and need neither
    import pandas as pd

    finished = [run for run in runs if not run.failure]
    chunks = (finished[i : i + _RUNS_PER_TASK] for i in range(0, len(finished), _RUNS_PER_TASK))
    tasks = [
        dask.delayed(_measure_runs)(dask.delayed(chunk, traverse=False), measure, Path.cwd())
        for chunk in chunks
    ]
    if dask_scheduler:
        from distributed import Client

        with Client(dask_scheduler):
            tables = dask.compute(*tasks)
    else:
        worker_count = min(cores, len(finished) // _MIN_RUNS_PER_PROCESS)
        scheduler = "processes" if worker_count > 1 else "synchronous"
        with dask.config.set({"multiprocessing.context": "fork"}):
            tables = dask.compute(
                *tasks, scheduler=scheduler, num_workers=worker_count, chunksize=1
            )
    failures = [
        {**run.labels, "cause": run.failure.reason, "detail": run.failure.detail}
        for run in runs
        if run.failure
    ]
    return (
        pd.concat(tables, ignore_index=True),
        pd.DataFrame(failures, columns=[*runs[0].labels, "cause", "detail"]),
    )


def quarantine_results(project_directory: Path, damaged_path: Path) -> None:
    """Quarantine `damaged_path`, and every other damaged result of the project's planned runs.

    The next round repeats their runs. Damage seldom affects only one file, and each one detected
    later would cost another round.
    """
    store, damaged_paths = RunStore.from_project(project_directory), {damaged_path}
    manifests = list_manifests(project_directory).values()
    for run_id in set().union(*(manifest.cost_units for manifest in manifests)) & store.list_done():
        try:
            read_result(store.get_result_path(run_id))
        except DamagedResultError as error:
            damaged_paths.add(error.path)
    for path in damaged_paths:
        with suppress(FileNotFoundError):
            path.replace(path.with_suffix(".damaged"))
