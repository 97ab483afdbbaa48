"""Failures, interruptions and config changes in local runs, with a mock of XBeach."""

import os
import shutil
import signal
import subprocess

import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from support import (
    CLI_COMMAND,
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
from foredune.ensemble.scheduler import read_schedule

TABLE_PATH = "results/dune/tables/benchmark.csv"
RUN_COUNT = 4 * 8


@pytest.fixture(scope="module")
def template_project(tmp_path_factory):
    project_directory = write_dune_project(tmp_path_factory.mktemp("planned"))
    use_mock_xbeach(project_directory, time_limit_s=60)
    run_cli("run", project_directory, "work/dune/benchmark/manifest.sqlite")
    return project_directory


@pytest.fixture(scope="module")
def reference_project(template_project, tmp_path_factory):
    project_directory = shutil.copytree(
        template_project, tmp_path_factory.mktemp("reference") / "study"
    )
    run_cli("run", project_directory, TABLE_PATH, "--cores", 1)
    return project_directory


@pytest.fixture
def planned_project(template_project, tmp_path):
    project_directory = shutil.copytree(template_project, tmp_path / "study")
    yield project_directory
    run_cli("cancel", project_directory)


@pytest.fixture
def finished_project(reference_project, tmp_path):
    return shutil.copytree(reference_project, tmp_path / "study")


def assert_matches_reference(project_directory, reference_project):
    assert (project_directory / TABLE_PATH).read_text() == (
        reference_project / TABLE_PATH
    ).read_text()
    assert (
        not read_mock_calls(project_directory / "mock")
        .query("outcome == 'ok'")
        .case.duplicated()
        .any()
    )


def test_transient_failures_are_retried_and_final_ones_wait_for_retry(
    planned_project, reference_project
):
    control_directory = planned_project / "mock"
    edit_config(planned_project, engines={"xbeach": {"time_limit_s": 2}})
    inject_faults(
        control_directory,
        *["ok"] * 4,
        "crash",
        "hang",
        "ok",
        "ok",
        "truncated",
        "memory",
        *["ok"] * 4,
    )
    inject_faults(control_directory, "nan", "input", "always-crash")
    assert f"3 of {RUN_COUNT} benchmark runs failed" in run_cli(
        "run", planned_project, TABLE_PATH, fails=True
    )
    assert not (planned_project / TABLE_PATH).exists()
    status = get_status(planned_project)
    assert status["failures_by_cause"] == {"unstable": 1, "bad input": 1, "killed": 1}
    assert all(
        (RunStore.from_project(planned_project).get_failed_directory(run) / "params.txt").exists()
        for run in status["failures"]
    )
    outcomes = read_mock_calls(control_directory).outcome.value_counts()
    assert (outcomes["input"], outcomes["nan"], outcomes["crash"]) == (1, 1, 1 + 3)

    edit_config(planned_project, runs={"max_failed_share": 0.1})
    run_cli("run", planned_project)
    assert len(pd.read_csv(planned_project / TABLE_PATH)) == RUN_COUNT - 3
    assert (planned_project / "results/dune/figures/failures.png").exists()
    assert all(
        run in (planned_project / "results/dune/report.html").read_text()
        for run in status["failures"]
    )

    next(control_directory.glob("always-*")).unlink()
    call_count = len(read_mock_calls(control_directory))
    run_cli("retry", planned_project, TABLE_PATH)
    assert len(read_mock_calls(control_directory)) == call_count + 3
    assert_matches_reference(planned_project, reference_project)
    assert not list((planned_project / "runs/failed").iterdir())


def test_pilot_runs_that_fail_for_one_reason_stop_the_stage(planned_project):
    (planned_project / "mock/always-all").write_text("input")
    assert "All 4 pilot runs failed with reason 'bad input'" in run_cli(
        "run", planned_project, TABLE_PATH, fails=True
    )
    assert len(read_mock_calls(planned_project / "mock")) == 4
    [log_path] = planned_project.glob("work/logs/run_batch-pilot-*.log")
    assert "All 4 pilot runs failed" in log_path.read_text()


@pytest.mark.parametrize("interruption", ["Ctrl-C", "kill the driver", "kill everything", "cancel"])
def test_the_same_command_resumes_after_an_interruption(
    planned_project, reference_project, interruption
):
    control_directory = planned_project / "mock"
    inject_faults(control_directory, *["ok"] * 10, "wait")
    driver = subprocess.Popen(
        [*CLI_COMMAND, "run", planned_project, TABLE_PATH, "--cores", "1"], start_new_session=True
    )
    blocked_process = psutil.Process(
        int(
            wait_until(
                lambda: list(read_mock_calls(control_directory).query("outcome == 'wait'").pid)
            )[0]
        )
    )
    if interruption == "cancel":
        assert (get_status(planned_project)["running"], get_status(planned_project)["done"]) == (
            1,
            10,
        )
        assert "another driver" in run_cli("run", planned_project, fails=True)
        assert "Stopped" in run_cli("cancel", planned_project)
    elif interruption == "kill the driver":
        driver.kill()
    else:
        os.killpg(driver.pid, signal.SIGINT if interruption == "Ctrl-C" else signal.SIGKILL)
    assert driver.wait(60) != 0

    if interruption == "kill the driver":
        run_cli("run", planned_project, TABLE_PATH, "--detach")
        wait_until(lambda: "Waiting for" in (planned_project / "work/driver.log").read_text())
        (control_directory / "go").touch()
        wait_until(lambda: not get_status(planned_project)["driver_running"])
    else:
        wait_until(
            lambda: not blocked_process.is_running() or blocked_process.status() == "zombie", 20
        )
        edit_config(planned_project, runs={"attempts": 7}, cluster={"cores_per_job": 3})
        run_cli("run", planned_project, TABLE_PATH, "--local")
        schedule = read_schedule(planned_project / "work/dune/benchmark/batches.json")
        assert (schedule.runs.attempts, schedule.cluster.cores_per_job) == (7, 3)
    assert_matches_reference(planned_project, reference_project)
    assert len(read_mock_calls(control_directory)) == RUN_COUNT + (
        interruption != "kill the driver"
    )


def test_a_full_disk_fails_no_run(planned_project, reference_project):
    # Every write to /dev/full fails as on a full disk.
    log = (
        RunStore.from_project(planned_project)
        .get_result_path(pd.read_csv(reference_project / TABLE_PATH, dtype=str).run[9])
        .with_suffix(".log")
    )
    log.parent.mkdir(parents=True)
    log.symlink_to("/dev/full")
    assert "No space left" in run_cli("run", planned_project, TABLE_PATH, fails=True)
    assert get_status(planned_project)["failed"] == 0
    log.unlink()
    run_cli("run", planned_project, TABLE_PATH)
    assert (planned_project / TABLE_PATH).read_text() == (
        reference_project / TABLE_PATH
    ).read_text()
    assert len(read_mock_calls(planned_project / "mock")) == RUN_COUNT + 1


def test_lost_and_damaged_results_are_run_again(finished_project, reference_project):
    lost, truncated, flipped = sorted(finished_project.glob("runs/done/*/*.nc"))[:3]
    lost.unlink()
    truncated.write_bytes(truncated.read_bytes()[:-50])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    assert "Damaged results were quarantined" in run_cli("run", finished_project, TABLE_PATH)
    assert len(read_mock_calls(finished_project / "mock")) == RUN_COUNT + 3
    assert flipped.with_suffix(".damaged").read_bytes() == content
    assert (finished_project / TABLE_PATH).read_text() == (
        reference_project / TABLE_PATH
    ).read_text()


def test_a_copy_without_dates_or_snakemake_state_repeats_nothing(reference_project, tmp_path):
    copy = shutil.copytree(reference_project, tmp_path / "study", copy_function=shutil.copy)
    shutil.rmtree(copy / ".snakemake")
    assert "Nothing to be done" in run_cli("run", copy, TABLE_PATH, "--dry-run")


def count_new_calls(project_directory):
    call_count = len(read_mock_calls(project_directory / "mock"))
    run_cli("run", project_directory, TABLE_PATH)
    return len(read_mock_calls(project_directory / "mock")) - call_count


def test_only_what_changed_is_run(finished_project):
    edit_config(finished_project, dune={"storms": {"benchmark": 10}}, runs={"keep_folders": True})
    assert count_new_calls(finished_project) == 4 * 2
    assert len(list(finished_project.glob("runs/done/*/*/xboutput.nc"))) == 4 * 2

    survey = finished_project / "example/profiles-40.csv"
    points = pd.read_csv(survey, comment="#")
    points.loc[
        points.profile_id == pd.read_csv(finished_project / TABLE_PATH).profile_id[0], "z"
    ] += 0.1
    points.assign(profile_id="new " + points.profile_id).to_csv(survey, index=False)
    os.utime(survey, (1e9, 1e9))  # as a file unpacked from an archive
    assert count_new_calls(finished_project) == 10

    edit_config(finished_project, dune={"case": {"keywords": {"facAs": 0.3}}})
    assert count_new_calls(finished_project) == 40
    with (finished_project / "mock/xbeach").open("a") as binary:
        binary.write("# rebuilt\n")
    assert count_new_calls(finished_project) == 40


def test_a_frozen_design_is_unchanged_by_new_surveys(finished_project, reference_project):
    survey = finished_project / "example/profiles-40.csv"
    points = pd.read_csv(survey, comment="#")
    extra = points[points.line < "L0007"].assign(
        profile_id="A" + points.profile_id, line="A" + points.line
    )
    pd.concat([points, extra.assign(z=extra.z + 0.2)]).to_csv(survey, index=False)
    edit_config(finished_project, dune={"freeze_design": True})
    assert count_new_calls(finished_project) == 0
    edit_config(finished_project, dune={"storms": {"benchmark": 9}})
    assert "freeze_design is set" in run_cli("run", finished_project, TABLE_PATH, fails=True)
    edit_config(finished_project, dune={"storms": {"benchmark": 8}, "freeze_design": False})
    assert count_new_calls(finished_project) > 0


def test_gather_on_a_dask_cluster(finished_project, reference_project):
    (finished_project / TABLE_PATH).unlink()
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, processes=False, **options) as cluster:
        edit_config(finished_project, runs={"dask_scheduler": cluster.scheduler_address})
        run_cli("run", finished_project, TABLE_PATH)
        assert cluster.scheduler.n_tasks > 0
    assert_matches_reference(finished_project, reference_project)
