"""The smoke test and the cost estimate of `foredune check`."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from foredune.ensemble import slurm
from foredune.ensemble.config import ClusterConfig, RunConfig
from foredune.ensemble.manifest import MANIFEST_NAME, Manifest, RunSpec, write_manifest
from foredune.ensemble.result_file import StoredResult
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.runner import ResourceEstimate, Runner
from foredune.ensemble.scheduler import validate_run_time
from foredune.ensemble.status import format_duration
from foredune.ensemble.worker import execute_manifest
from foredune.errors import UserError

_SMOKE_TEST_TIMEOUT_S = 600
_BLOCK_BYTES = 4096


class SmokeTest(NamedTuple):
    lines: list[str]  # to print
    stored_bytes: float  # the disk space of this run in a store
    result: StoredResult


def run_smoke_test(
    run: RunSpec,
    links: Iterable[Path],
    runner: Runner,
    estimate: ResourceEstimate,
    scratch_directory: Path,
) -> SmokeTest:
    """Execute `run` once with the ordinary worker, into a store in `scratch_directory`.

    `links` are as for `write_manifest`, and `estimate` gives the expected time.

    Raises:
        UserError: If the run fails.
    """
    manifest_path = scratch_directory / MANIFEST_NAME
    write_manifest(manifest_path, [run], runner.compute_fingerprint(), None, links)
    [outcome] = execute_manifest(
        Manifest(manifest_path),
        runner,
        estimate._replace(timeout_s=_SMOKE_TEST_TIMEOUT_S),
        RunStore.from_project(scratch_directory),
        RunConfig(attempts=1, scratch=str(scratch_directory)),
    )
    if outcome.failure:
        raise UserError(f"The trial run failed: {outcome.failure.reason}: {outcome.failure.detail}")
    arrays, metadata = result = outcome.read_result()
    expected_s = estimate.estimate_seconds(run.cost_units)
    summary = f"Trial run: verified, in {metadata['seconds']:.2f} s (expected {expected_s:.2f} s)."
    log_bytes = outcome.result_path.with_suffix(".log").stat().st_size
    stored_bytes = sum(array.nbytes for array in arrays.values()) + log_bytes + _BLOCK_BYTES
    return SmokeTest([*filter(None, [metadata["warning"]]), summary], stored_bytes, result)


def describe_cost(
    stage_costs: Mapping[str, Sequence[float]],
    bytes_per_run: float,
    estimate: ResourceEstimate,
    cluster: ClusterConfig | None,
) -> list[str]:
    """Return lines with the run count, CPU time and disk space of a design.

    Args:
        stage_costs: The cost units of every run, by stage.
        bytes_per_run: The disk space of one run in the store.
        estimate: Converts cost units to time.
        cluster: If SLURM is available, the longest run must fit in one of its jobs.
    """
    costs = [cost for stage in stage_costs.values() for cost in stage]
    if cluster and slurm.is_available():
        validate_run_time(estimate, max(costs), slurm.get_max_minutes(cluster))
    cpu_s = sum(map(estimate.estimate_seconds, costs)) * estimate.cores
    run_counts = ", ".join(f"{len(stage)} {name}" for name, stage in stage_costs.items())
    return [
        f"Planned runs: {len(costs)} ({run_counts})",
        f"CPU hours: about {cpu_s / 3600:.3g} ({format_duration(cpu_s)} on one core)",
        f"Disk: about {len(costs) * bytes_per_run / 1e6:.0f} MB",
    ]
