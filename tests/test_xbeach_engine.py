"""Verification of XBeach's output, and its execution as a process."""

import shutil
from contextlib import nullcontext

import netCDF4
import psutil
import pytest
from support import wait_until

from foredune.engines.existing import read_existing_run
from foredune.engines.xbeach.config import XBeachConfig
from foredune.engines.xbeach.echo import validate_echoes
from foredune.engines.xbeach.editing import strip_trailing_comments
from foredune.engines.xbeach.runner import inspect_run
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.process import raise_for_environment, run_process
from foredune.errors import UserError


def inspect_recorded_run(case_directory, keywords=("facass",)):
    return inspect_run(
        case_directory, int((case_directory / "exit_code.txt").read_text()), frozenset(keywords)
    )


EXPECTED_FAILURES = {
    "forcing_too_short": (FailureReason.BAD_INPUT, "too short"),
    "killed": (FailureReason.KILLED, "signal 15"),
    "missing_file": (FailureReason.BAD_INPUT, "tide.txt"),
    "misspelt_keyword": (FailureReason.BAD_INPUT, "facass"),
    "nan_in_bed": (FailureReason.BAD_INPUT, "bed.dep"),
    "unstable": (FailureReason.UNSTABLE, "not finite"),
    "wrong_nx": (FailureReason.BAD_INPUT, "bed.dep"),
}


def test_every_recorded_failure_gets_its_reason(reference_data_directory):
    for case_directory in (reference_data_directory / "xbeach/failures").iterdir():
        with pytest.raises(RunError, match=EXPECTED_FAILURES[case_directory.name][1]) as failure:
            inspect_recorded_run(case_directory)
        assert failure.value.reason == EXPECTED_FAILURES[case_directory.name][0]


def test_a_complete_run_is_read(reference_data_directory):
    result = inspect_recorded_run(reference_data_directory / "xbeach/complete_run")
    assert list(result.time) == [0, 3600, 7200]
    assert 0.1 < abs(result.zb[-1] - result.zb[0]).max() < 5
    assert result.attrs["warning"] == ""


def test_an_ignored_keyword_that_the_study_did_not_set_is_a_warning(reference_data_directory):
    result = inspect_recorded_run(
        reference_data_directory / "xbeach/failures/misspelt_keyword", keywords=()
    )
    assert "facass" in result.attrs["warning"]


@pytest.fixture
def complete_run(reference_data_directory, tmp_path):
    for path in (reference_data_directory / "xbeach/complete_run").iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fw = 7.12345e-02", "XBeach used fw = .0000, not 7.12345e-02"),
        ("D50 = 0.0005", "XBeach used d50 = .0003"),
        ("back = abs_1d", "XBeach used back = wall"),
    ],
)
def test_echo_that_differs_from_params_fails_the_run(complete_run, line, message):
    params = complete_run / "params.txt"
    params.write_text(f"{line}\n{params.read_text()}")
    with pytest.raises(RunError, match=message):
        inspect_recorded_run(complete_run)
    with pytest.raises(RunError, match=message):
        read_existing_run(complete_run / "xboutput.nc")


@pytest.mark.parametrize(
    ("written", "echoed", "is_valid"),
    [
        ("fw = 7.12345e-05", "fw =7.1235 Warning: value > recommended value of1.0000", False),
        ("fw = 7.12345e-5 % note", "fw =.0001", True),
        ("yori = 5812345.6789", "yori =5812345.6700", True),
        ("turb = 1", "turb =wave_averaged", True),
        ("back = WALL", "back =wall", True),
        ("D50 = 2d-4,4d-4", "D50 =.0002\n D50 =.0004", True),
        ("Hm0 = 2,5", "Hm0 =2.0000", False),
        ("morfac = 5 10", "morfac =510.0000", False),
        ("dir0 = 250", "XBeach reading fromother.txt\n dir0 =270.0000", True),
    ],
)
def test_echo_comparison(tmp_path, written, echoed, is_valid):
    (tmp_path / "params.txt").write_text(written)
    with nullcontext() if is_valid else pytest.raises(RunError, match="XBeach used"):
        validate_echoes(tmp_path, f"  XBeach reading fromparams.txt\n  {echoed}\n")


def test_repeated_keyword_is_not_reported_as_ignored(complete_run):
    with (complete_run / "params.txt").open("a") as params:
        params.write("morfac = 10\n")
    (complete_run / "XBwarning.txt").write_text(
        "Unknown, unused or multiple statements of parameterMORFAC inparams.txt\n"
    )
    assert "the first value, 5, counts" in inspect_recorded_run(complete_run, ["morfac"]).warning


def test_trailing_comments_are_removed_for_xbeach():
    text = "% a = 1\r\nnx = 29 ! points\r\nxfile = a#1.grd% grid\r\n"
    assert strip_trailing_comments(text) == "% a = 1\r\nnx = 29\r\nxfile = a#1.grd\r\n"


def test_impossible_velocity_is_rejected_except_at_the_back_boundary(complete_run):
    with netCDF4.Dataset(complete_run / "xboutput.nc", "a") as file:
        file["ue_max"][0, 0, -2] = 35
    inspect_recorded_run(complete_run)
    with netCDF4.Dataset(complete_run / "xboutput.nc", "a") as file:
        file["ue_min"][0, 0, 400] = -26
    with pytest.raises(RunError, match="unstable: implausible velocity: ue_min reaches 26"):
        inspect_recorded_run(complete_run)


@pytest.mark.parametrize("retained_fraction", [0, 0.3, 0.9])
@pytest.mark.usefixtures("complete_run")
def test_truncated_output_is_incomplete_despite_a_clean_exit(tmp_path, retained_fraction):
    content = (tmp_path / "xboutput.nc").read_bytes()
    (tmp_path / "xboutput.nc").write_bytes(content[: int(retained_fraction * len(content))])
    with pytest.raises(RunError) as failure:
        inspect_recorded_run(tmp_path)
    assert failure.value.reason == FailureReason.INCOMPLETE_OUTPUT


def test_a_hung_run_is_terminated_with_its_children(tmp_path):
    with pytest.raises(RunError) as failure:
        run_process([], "sh -c 'sleep 600 & echo $! > child; wait'", tmp_path, 1)
    assert failure.value.reason == FailureReason.TIMED_OUT
    child = int((tmp_path / "child").read_text())
    wait_until(
        lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie", 10
    )


@pytest.mark.parametrize(("setup", "command"), [([], "./absent"), (["false"], "true")])
def test_a_missing_binary_or_module(tmp_path, setup, command):
    with pytest.raises(RunError) as failure:
        raise_for_environment(run_process(setup, command, tmp_path, 30), "")
    assert failure.value.reason == FailureReason.MISSING_BINARY


def test_setup_container_and_launcher_wrap_the_binary(tmp_path):
    binary = tmp_path / "odd; name" / "xbeach"
    binary.parent.mkdir()
    binary.write_text('#!/bin/sh\necho "$A $B $C"\n')
    binary.chmod(0o755)
    settings = XBeachConfig(
        binary=str(binary), setup=["export A=1"], container="env B=2", launcher="env C=3"
    )
    assert run_process(settings.setup, settings.build_command(), tmp_path, 30) == 0
    assert (tmp_path / "run.log").read_text().endswith("1 2 3\n")
    moved = XBeachConfig(binary=shutil.copy(binary, str(tmp_path / "moved")))
    assert moved.compute_fingerprint() == settings.compute_fingerprint()
    binary.write_text("#!/bin/sh\n")
    assert XBeachConfig(binary=str(binary)).compute_fingerprint() != moved.compute_fingerprint()
    with pytest.raises(UserError, match="was not found"):
        XBeachConfig(binary=str(tmp_path / "absent")).compute_fingerprint()
