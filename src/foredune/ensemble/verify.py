"""Compare a manifest with the store, and write `verified.json`, which later steps depend on."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from foredune.ensemble.failures import RunFailure
from foredune.ensemble.manifest import Manifest
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.scheduler import SCHEDULE_NAME, read_schedule
from foredune.errors import UserError
from foredune.io.files import read_json, write_json

VERIFIED_NAME = "verified.json"


class _StageState(NamedTuple):
    digest: str  # changes with the outcome of any planned run
    failures: dict[str, RunFailure]
    pending_count: int
    planned_count: int


def _read_stage_state(manifest_path: Path, store: RunStore) -> _StageState:
    planned = Manifest(manifest_path).cost_units.keys()
    missing = planned - store.list_done()
    failed = store.list_failed(missing)
    reasons = sorted((run_id, failure.reason) for run_id, failure in failed.items())
    digest = hashlib.sha256(f"{''.join(planned)}{sorted(missing)}{reasons}".encode())
    return _StageState(digest.hexdigest(), failed, len(missing) - len(failed), len(planned))


@cache  # the number must stay constant for one driver, although its own jobs fill the store
def _compute_round_number(manifest_path: Path, store_directory: Path, _mtime_ns: int) -> int:
    verified_path, schedule_path = map(manifest_path.with_name, (VERIFIED_NAME, SCHEDULE_NAME))
    verified, store = {"round": 0}, RunStore(store_directory)
    if verified_path.exists():
        verified = read_json(verified_path)
        if verified.get("digest") == _read_stage_state(manifest_path, store).digest:
            return verified["round"]
    # Not from the round's directory, which Snakemake removes if no batch has finished.
    scheduled_round = read_schedule(schedule_path).round_number if schedule_path.exists() else 0
    return max(verified["round"], scheduled_round) + 1


def get_current_round(manifest_path: Path, store: RunStore) -> int:
    """Return the last verified round's number if `store` still agrees with it, or a new number."""
    return _compute_round_number(manifest_path, store.directory, manifest_path.stat().st_mtime_ns)


def reset_current_rounds() -> None:
    """Make the next call of Snakemake in this process read the store again."""
    _compute_round_number.cache_clear()


def describe_failures(failures: Mapping[str, RunFailure]) -> str:
    """Return one line for each reason in `failures`, with its count and an example."""
    examples = {
        reason: f"runs/failed/{run_id}: {detail}"
        for run_id, (reason, detail) in sorted(failures.items())
    }
    counts = Counter(failure.reason for failure in failures.values())
    return "\n".join(
        f"  {run_count} {reason}, such as {examples[reason]}"
        for reason, run_count in counts.most_common()
    )


def verify_stage(manifest_path: Path, store: RunStore, max_failed_fraction: float) -> None:
    """Write `verified.json` beside `manifest_path`, with the failures of the stage's runs.

    Raises:
        UserError: If `store` has no outcome for a run, or more than `max_failed_fraction` failed.
    """
    state, stage = _read_stage_state(manifest_path, store), manifest_path.parent.name
    if state.pending_count:
        raise UserError(
            f"{state.pending_count} {stage} runs have not finished. The same command resumes."
        )
    if len(state.failures) > max_failed_fraction * state.planned_count:
        raise UserError(
            f"{len(state.failures)} of {state.planned_count} {stage} runs failed:\n"
            f"{describe_failures(state.failures)}\nRun them again with `foredune retry`, or accept "
            f"that fraction in runs.max_failed_share (now {max_failed_fraction:g})."
        )
    round_number = read_schedule(manifest_path.with_name(SCHEDULE_NAME)).round_number
    write_json(
        manifest_path.with_name(VERIFIED_NAME),
        {"round": round_number, "digest": state.digest, "failed": state.failures},
    )
