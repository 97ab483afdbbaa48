"""Run IDs, batching, job sizes, and the execution of a manifest."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from foredune.ensemble import slurm
from foredune.ensemble.config import ClusterConfig, RunConfig
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.manifest import Manifest, RunSpec, write_manifest
from foredune.ensemble.preflight import run_smoke_test
from foredune.ensemble.run_store import FailureHistory, RunStore
from foredune.ensemble.runner import LOG_NAME, ResourceEstimate
from foredune.ensemble.scheduler import (
    PILOT,
    get_batch_resources,
    partition_runs,
    read_schedule,
    schedule_batches,
)
from foredune.ensemble.verify import get_current_round
from foredune.ensemble.worker import execute_manifest
from foredune.errors import UserError

STORE = RunStore(Path("runs"))
ONE_SECOND_PER_UNIT = ResourceEstimate(0, 1, memory_mb=100)


def test_identity_follows_inputs_seed_engine_and_links_only(tmp_path):
    def compute_run_id(
        text="a", labels=None, cost_units=1, engine="e", seed=1, link="x", other_runs=()
    ):
        (tmp_path / "big.dat").write_text(link)
        runs = [*other_runs, RunSpec({"f": text}, labels or {}, cost_units)]
        write_manifest(tmp_path / "m", runs, engine, seed, [tmp_path / "big.dat"])
        return Manifest(tmp_path / "m").read_design()[-1]["run"]

    assert compute_run_id() == compute_run_id(
        labels={"name": "b"}, cost_units=9, other_runs=[RunSpec({"f": "z"}, {}, 1)]
    )
    changed = [
        compute_run_id(),
        compute_run_id(text="b"),
        compute_run_id(engine="f"),
        compute_run_id(seed=2),
        compute_run_id(link="y"),
    ]
    assert len(set(changed)) == 5
    Manifest(tmp_path / "m").write_case(changed[-1], tmp_path / "case")
    assert (tmp_path / "case/big.dat").readlink() == tmp_path / "big.dat"


def test_a_copied_study_links_the_copied_files_and_detects_their_change(tmp_path, monkeypatch):
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.mkdir()
    monkeypatch.chdir(original)
    (original / "big.dat").write_text("a")
    write_manifest(original / "m", [RunSpec({"f": "a"}, {}, 1)], "e", 1, [original / "big.dat"])
    manifest = Manifest(shutil.copytree(original, copy) / "m", copy)
    manifest.write_case(*manifest.cost_units, tmp_path / "case")
    assert (tmp_path / "case/big.dat").readlink() == copy / "big.dat"
    assert manifest.list_changed_sources() == []
    (copy / "big.dat").write_text("bb")
    assert manifest.list_changed_sources() == ["big.dat"]


def test_a_later_format_is_rejected(tmp_path):
    write_manifest(tmp_path / "m", [], "e", 1)
    with closing(sqlite3.connect(tmp_path / "m")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="format version 99"):
        Manifest(tmp_path / "m")


@given(st.lists(st.floats(0.1, 5000), max_size=200), st.integers(1, 16))
def test_every_run_is_in_one_batch_that_fits(costs, workers):
    cost_units = {str(index): cost for index, cost in enumerate(costs)}
    batches = partition_runs(cost_units, ONE_SECOND_PER_UNIT, workers, 1800)
    assert sorted(run_id for batch in batches for run_id in batch) == sorted(cost_units)
    assert all(
        len(batch) == 1 or sum(map(cost_units.get, batch)) <= 1800 * workers for batch in batches
    )


@pytest.fixture
def create_schedule(tmp_path, monkeypatch):
    """Schedule runs that take `costs` seconds. `max_minutes` defaults to a week."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(slurm, "get_max_minutes", lambda cluster: cluster.max_minutes or 7 * 1440)

    def build_schedule(costs, estimate=ONE_SECOND_PER_UNIT, **cluster):
        manifest, schedule_path = tmp_path / "manifest", tmp_path / "batches.json"
        write_manifest(
            manifest,
            [RunSpec({"f": str(index)}, {}, cost) for index, cost in enumerate(costs)],
            "e",
            1,
        )
        schedule_batches(
            manifest,
            STORE,
            schedule_path,
            1,
            {},
            estimate,
            RunConfig(),
            ClusterConfig(**cluster),
            None,
        )
        return read_schedule(schedule_path)

    return build_schedule


def test_short_runs_share_a_job_and_long_ones_get_separate_jobs(create_schedule):
    schedule = create_schedule([1] * 20_000 + [5 * 86400] * 2)
    sizes = {name: len(batch) for name, batch in schedule.batches.items()}
    assert sizes == {"0": 1, "1": 1, "2": 14_400, "3": 5600, PILOT: 4}
    assert (schedule.count_cores("0"), schedule.count_cores("2")) == (1, 8)
    assert get_batch_resources(schedule, "0", STORE).minutes == 7 * 1440
    assert 60 <= get_batch_resources(schedule, "2", STORE).minutes <= 63


def test_a_cancelled_round_is_scheduled_again(create_schedule, tmp_path):
    schedule = create_schedule([1])
    (tmp_path / "round-1").rmdir()  # as Snakemake does when no batch has finished
    assert get_current_round(schedule.manifest, STORE) == schedule.round_number + 1


def test_a_run_that_cannot_fit_is_rejected(create_schedule):
    with pytest.raises(UserError, match="120 minutes, and a job may last 60"):
        create_schedule([7200], max_minutes=60)


@pytest.mark.parametrize(
    ("reason", "sizes"),
    [
        (FailureReason.TIMED_OUT, [(44, 800), (60, 800), (60, 800)]),
        (FailureReason.OUT_OF_MEMORY, [(22, 1600), (22, 3200), (22, 5000)]),
        (FailureReason.KILLED, [(22, 800)] * 3),
    ],
)
def test_a_retry_doubles_the_exhausted_resource_within_the_limits(create_schedule, reason, sizes):
    schedule, history = create_schedule([600], max_minutes=60, max_memory_mb=5000), FailureHistory()
    assert get_batch_resources(schedule, "0", STORE) == (22, 800)
    for size in sizes:
        history.add_failure(reason, "", max_attempts=9)
        STORE.save_history(next(iter(schedule.batches["0"])), history)
        assert get_batch_resources(schedule, "0", STORE) == size


@pytest.mark.parametrize(
    ("limit", "minutes"),
    [("30:00", 30), ("1:00:00", 60), ("2-12:00:00", 3600), ("infinite", float("inf"))],
)
def test_time_limits_as_sinfo_writes_them(limit, minutes):
    assert slurm.parse_minutes(limit) == minutes


class FaultyRunner:
    """Fails as the case's file `fault` says. `killed` affects only the first attempt."""

    def __init__(self, calls_path):
        self.calls_path = calls_path

    def compute_fingerprint(self):
        return "e"

    def prepare(self):
        self.calls_path.touch()

    def run(self, case_directory, seed, timeout_s):
        fault = (case_directory / "fault").read_text()
        (case_directory / LOG_NAME).write_text(fault)
        with self.calls_path.open("a") as calls:
            calls.write(f"{fault}\n")
        is_first_attempt = self.calls_path.read_text().count(fault) == 1
        if fault == "unstable" or (fault == "killed" and is_first_attempt):
            raise RunError(FailureReason(fault), "on request")
        return xr.Dataset({"size": ("x", [float(len(fault))])}, attrs={"warning": ""})


def test_a_manifest_is_executed_with_retries_into_any_store(tmp_path):
    faults = ["none", "killed", "unstable", "none"]
    runs = [RunSpec({"fault": fault}, {"index": index}, 1) for index, fault in enumerate(faults)]
    write_manifest(tmp_path / "manifest", runs, "e", 1)
    runner, store = FaultyRunner(tmp_path / "calls"), RunStore(tmp_path / "store")
    for _ in range(2):  # the second call repeats no run
        runs = execute_manifest(Manifest(tmp_path / "manifest"), runner, ONE_SECOND_PER_UNIT, store)
        assert sorted(runner.calls_path.read_text().split()) == [
            "killed",
            "killed",
            "none",
            "unstable",
        ]
    assert [run.labels["index"] for run in runs] == [0, 1, 2, 3]
    assert [run.failure for run in runs] == [None, None, ("unstable", "on request"), None]
    assert [run.read_result().arrays["size"][0] for run in runs if not run.failure] == [4, 6, 4]


def test_a_smoke_test_reports_its_first_failure(tmp_path):
    run, runner = RunSpec({"fault": "killed"}, {}, 1), FaultyRunner(tmp_path / "calls")
    with pytest.raises(UserError, match="The trial run failed: killed: on request"):
        run_smoke_test(run, [], runner, ONE_SECOND_PER_UNIT, tmp_path)
