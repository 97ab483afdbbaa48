"""The whole study on a real SLURM, under faults."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    CLI_COMMAND,
    ROOT,
    edit_config,
    get_status,
    inject_faults,
    read_mock_calls,
    run_cli,
    use_mock_xbeach,
    wait_until,
    write_dune_project,
)

from foredune.ensemble.run_store import RunStore

SLURM_CONFIG_PATH = Path("/etc/slurm/slurm.conf")
IS_AVAILABLE = (
    SLURM_CONFIG_PATH.exists() and "ClusterName=foredune-test" in SLURM_CONFIG_PATH.read_text()
)
pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif(
        not (IS_AVAILABLE or os.environ.get("FOREDUNE_REQUIRE_SLURM")),
        reason="no test SLURM here; `tests/slurm/cluster.sh start` makes one",
    ),
]
FAST_POLLING_OPTIONS = [
    "--slurm-init-seconds-before-status-checks",
    "2",
    "--seconds-between-status-checks",
    "2",
]


def list_jobs(project_directory, *options):
    command = ["squeue", "-h", "-o", "%Z|%i|%T|%l|%m|%P|%a|%k", *options]
    rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    names = "directory", "id", "state", "limit", "memory", "partition", "account", "rule"
    jobs = [dict(zip(names, row.split("|"), strict=True)) for row in rows]
    return [job for job in jobs if job["directory"] == str(project_directory)]


def wait_for_blocked_jobs(project_directory, control_directory, job_count):
    """Wait until the mock is blocked in `job_count` jobs, and return their IDs."""

    def find_job_ids():
        pids = read_mock_calls(control_directory).query("outcome == 'wait'").pid
        files = [Path(f"/proc/{pid}/environ") for pid in pids if Path(f"/proc/{pid}/cwd").exists()]
        job_ids = [
            path.read_bytes().partition(b"\0SLURM_JOB_ID=")[2].partition(b"\0")[0].decode()
            for path in files
        ]
        return job_ids if len(job_ids) >= job_count else None

    return wait_until(find_job_ids, 400)


@pytest.fixture
def cluster_project(tmp_path):
    project_directory = write_dune_project(tmp_path / "on a cluster", profiles=120)
    control_directory = use_mock_xbeach(project_directory, expected_run_s=0.1, time_limit_s=200)
    cluster = {"account": "coast", "partition": "short", "cores_per_job": 1, "job_minutes": 0.4}
    edit_config(
        project_directory, cluster=cluster, runs={"scratch": f"{tmp_path}/scratch/$SLURM_JOB_ID"}
    )
    yield project_directory, control_directory
    run_cli("cancel", project_directory)


def test_a_thousand_runs_under_faults_give_the_tables_of_a_fault_free_local_run(
    cluster_project, tmp_path
):
    project_directory, control_directory = cluster_project
    design = {
        "profiles": {"candidates": 40, "typical": 30, "benchmark": 12},
        "storms": {"response": 3, "train": 30, "benchmark": 8},
    }
    edit_config(project_directory, dune=design)
    reference_project = shutil.copytree(project_directory, tmp_path / "reference")
    edit_config(reference_project, cluster=None, runs=None)
    run_cli("run", reference_project)

    # Plain Snakemake drives first. Faults within runs, then a cancelled and a timed-out job.
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *FAST_POLLING_OPTIONS]
    command += ["--profile", ROOT / "slurm-profile"]
    inject_faults(control_directory, *["ok"] * 8, "crash", "nan", "truncated", "memory")
    with (tmp_path / "first.log").open("w") as log:
        driver = subprocess.Popen(command, cwd=project_directory, stdout=log, stderr=log)
    try:
        wait_until(lambda: len(read_mock_calls(control_directory)) > 12, 400)
        inject_faults(control_directory, "wait")
        cancelled = wait_for_blocked_jobs(project_directory, control_directory, 1)[0]
        assert "another driver" in run_cli("run", project_directory, fails=True)
        subprocess.run(["scancel", cancelled], check=True)
        wait_until(lambda: cancelled not in [job["id"] for job in list_jobs(project_directory)])
        inject_faults(control_directory, "wait")
        timed_out = wait_for_blocked_jobs(project_directory, control_directory, 1)[0]
        subprocess.run(["scontrol", "update", f"JobId={timed_out}", "TimeLimit=1"], check=True)
        wait_until(lambda: list_jobs(project_directory, "-t", "TIMEOUT"), 200)
        # The driver dies while one of its jobs is running.
        inject_faults(control_directory, "wait")
        survivor = wait_for_blocked_jobs(project_directory, control_directory, 1)[0]
    finally:
        driver.send_signal(signal.SIGKILL)
        driver.wait()

    edit_config(project_directory, engines={"xbeach": {"time_limit_s": 5}})
    run_cli("run", project_directory, "--detach", *FAST_POLLING_OPTIONS)
    wait_until(lambda: "Waiting for" in (project_directory / "work/driver.log").read_text())
    assert (
        max(int(job["id"]) for job in list_jobs(project_directory, "-t", "all")) < int(survivor) + 6
    )
    assert get_status(project_directory)["running"] >= 1
    (control_directory / "go").touch()
    wait_until(lambda: not get_status(project_directory)["driver_running"], 900)
    assert get_status(project_directory)["failures_by_cause"] == {"unstable": 1}

    inject_faults(control_directory, "hang")
    run_cli("retry", project_directory, *FAST_POLLING_OPTIONS)
    status, calls = get_status(project_directory), read_mock_calls(control_directory)
    assert status["done"] == status["planned"] >= 1000
    assert set(calls.outcome) == {"ok", "crash", "nan", "truncated", "memory", "wait", "hang"}
    finished = calls[calls.outcome == "ok"]
    # One run finished after waiting, and no run that finished was ever started again.
    assert len(finished) == finished.case.nunique() == status["done"] - 1
    assert (calls.drop_duplicates("case", keep="last").outcome == "ok").sum() == len(finished)
    for table in (reference_project / "results/dune/tables").iterdir():
        assert (
            project_directory / "results/dune/tables" / table.name
        ).read_text() == table.read_text()

    submitted = {job["id"]: job for job in list_jobs(project_directory, "-t", "all")}
    assert {(job["account"], job["partition"]) for job in submitted.values()} == {
        ("coast", "short")
    }
    assert {"rule_train_surrogate", "rule_analyse_seas"} <= {
        job["rule"] for job in submitted.values()
    }
    resubmitted = [job for job in submitted.values() if job["rule"] == submitted[timed_out]["rule"]]
    # The first job requested 3 minutes.
    assert max(int(job["limit"].split(":")[0]) for job in resubmitted) > 3
    assert {job["memory"] for job in submitted.values() if "run_batch" in job["rule"]} == {
        "1000M",
        "2000M",
    }


def test_check_runs_in_a_job_and_rejects_runs_that_exceed_the_time_limit(cluster_project):
    project_directory, _ = cluster_project
    assert "Trial run: verified" in run_cli("check", project_directory)
    assert len(list_jobs(project_directory, "-t", "all")) == 1
    edit_config(project_directory, engines={"xbeach": {"expected_run_s": 3600}})
    assert "60 minutes, and a job may last 10" in run_cli("check", project_directory, fails=True)
    edit_config(project_directory, cluster={"partition": "shrot"})
    assert "main, short" in run_cli("run", project_directory, fails=True)


def test_cancel_stops_the_driver_and_its_mpi_job(cluster_project):
    project_directory, control_directory = cluster_project
    edit_config(
        project_directory,
        runs=None,
        engines={"xbeach": {"launcher": "srun -n 1", "cores_per_run": 2}},
    )
    run_cli("run", project_directory, "--local", "work/dune/benchmark/manifest.sqlite")
    inject_faults(control_directory, "wait")
    driver = subprocess.Popen(
        [
            *CLI_COMMAND,
            "run",
            project_directory,
            "work/dune/benchmark/verified.json",
            *FAST_POLLING_OPTIONS,
        ]
    )
    [job] = wait_for_blocked_jobs(project_directory, control_directory, 1)
    assert "NumTasks=2" in subprocess.check_output(["scontrol", "show", "job", job], text=True)
    assert "Stopped" in run_cli("cancel", project_directory)
    assert driver.wait(30) != 0
    assert not list_jobs(project_directory)
    assert not RunStore.from_project(project_directory).list_leases()
