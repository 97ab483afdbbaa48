"""Verification of Delft3D's output, and runs of a mock that replays recorded output."""

import gzip
import hashlib
import shlex
import shutil
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from foredune.engines.delft3d.config import Delft3DConfig
from foredune.engines.delft3d.result import read_map
from foredune.engines.delft3d.runner import inspect_run
from foredune.engines.existing import read_existing_run
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.manifest import write_files

EXPECTED_FAILURES = {
    "absurd_but_finished": (FailureReason.UNSTABLE, "left its initial range"),
    "bad_input": (FailureReason.BAD_INPUT, "diameters must be positive"),
    "bad_input_no_tri_diag": (FailureReason.BAD_INPUT, "Tstop"),
    "bad_input_via_run_script": (FailureReason.BAD_INPUT, "diameters must be positive"),
    "blew_up": (FailureReason.UNSTABLE, "Water level change too high"),
    "error_but_finished": (FailureReason.BAD_INPUT, "SUS or BED less than 0"),
    "flow_died_wave_hangs": (FailureReason.BAD_INPUT, "diameters must be positive"),
    "killed": (FailureReason.KILLED, "exit code 137"),
    "rerun_over_old_output": (FailureReason.BAD_INPUT, "diameters must be positive"),
    "stopped_early_silently": (FailureReason.INCOMPLETE_OUTPUT, "ends at 3600 of 21600 s"),
    "wave_died_flow_hangs": (FailureReason.BAD_INPUT, "missing.grd"),
}


def assemble_recorded_run(reference_data_directory, case_directory, *names):
    """Copy the recordings `names` into a case. Return the exit code, or None after a timeout."""
    case_directory.mkdir(exist_ok=True)
    for path in (
        path for name in names for path in (reference_data_directory / "delft3d" / name).iterdir()
    ):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        (case_directory / path.name.removesuffix(".gz").replace(".subset", "")).write_bytes(content)
    stdout_paths = sorted(case_directory.glob("std*.txt"))
    (case_directory / "run.log").write_text("".join(path.read_text() for path in stdout_paths))
    exit_code = case_directory / "exit_code.txt"
    return int(exit_code.read_text()) if exit_code.exists() else None


def test_every_recorded_failure_gets_its_reason(reference_data_directory, tmp_path):
    for name in (path.name for path in (reference_data_directory / "delft3d/failures").iterdir()):
        base = "hump_wave" if "wave" in name else "hump"
        exit_code = assemble_recorded_run(
            reference_data_directory, tmp_path / name, f"{base}/input", f"failures/{name}"
        )
        with pytest.raises(RunError, match=EXPECTED_FAILURES[name][1]) as failure:
            inspect_run(tmp_path / name, exit_code)
        assert failure.value.reason == EXPECTED_FAILURES[name][0], name


@pytest.mark.parametrize("output", ["hump/output", "hump/output_2025_version"])
def test_a_complete_run_is_read_and_its_echoes_agree(reference_data_directory, tmp_path, output):
    assemble_recorded_run(reference_data_directory, tmp_path, "hump/input", output)
    result = inspect_run(tmp_path, 0, frozenset(KROON_PARAMETERS))
    table = pd.read_csv(
        reference_data_directory / "delft3d/hump/volume_change.csv", index_col="run"
    )
    volume = float(((result.zb[-1] - result.zb[0]) * result.area).sum())
    assert volume == pytest.approx(table.dV_total_m3["base"], abs=1)
    assert list(result.time / 86400) == pytest.approx(range(6))
    assert (result.cell.size, result.warning, result.start) == (1800, "", "2011-08-02T00:00:00")


@pytest.mark.parametrize("keyword", ["Sus", "Gamdis", "Alfaro", "ThetSD", "SedDia"])
def test_the_echo_shows_whether_a_value_was_used(reference_data_directory, tmp_path, keyword):
    assemble_recorded_run(
        reference_data_directory, tmp_path, "hump/input", f"hump/variants/{keyword}"
    )
    assert inspect_run(tmp_path, 0, frozenset([keyword.lower()])).warning == ""
    assemble_recorded_run(reference_data_directory, tmp_path, "hump/output")
    with pytest.raises(RunError, match=f"Delft3D used {keyword} ="):
        inspect_run(tmp_path, 0, frozenset([keyword.lower()]))


@pytest.fixture
def mpi_run_directory(reference_data_directory, tmp_path):
    assemble_recorded_run(
        reference_data_directory, tmp_path, "hump/input", "../faults/engines/mpi2"
    )
    return tmp_path


def test_mpi_run_is_verified(mpi_run_directory):
    result = inspect_run(mpi_run_directory, 0, frozenset(KROON_PARAMETERS))
    assert (result.zb.shape, result.warning) == ((3, 1800), "")
    # Neither an earlier serial run nor a run named hump-003 belongs to it.
    for name, header in [("hump", "date,time  : 2020-01-01"), ("hump-003", "runid : hump-003")]:
        (mpi_run_directory / f"tri-diag.{name}").write_text(f"*** {header}\n*** ERROR other\n")
    assert read_existing_run(mpi_run_directory / "trim-hump.nc").zb.equals(result.zb)


@pytest.mark.parametrize(
    ("endings", "message"),
    [
        (["*** FINISHED", ""], "killed"),
        (["*** FINISHED", "*** ERROR SUS or BED\n*** FINISHED"], "bad input: SUS or BED"),
        (
            ["*** ERROR Flow exited abnormally", "*** ERROR Water level change too high"],
            "unstable: Water level",
        ),
    ],
)
def test_failure_of_any_mpi_rank_fails_the_run(mpi_run_directory, endings, message):
    for path, ending in zip(sorted(mpi_run_directory.glob("tri-diag.*")), endings, strict=True):
        path.write_text(path.read_text().partition("*** FINISHED")[0] + ending)
    with pytest.raises(RunError, match=message):
        inspect_run(mpi_run_directory, 0)
    with pytest.raises(RunError, match=message):
        read_existing_run(mpi_run_directory / "trim-hump.nc")


@pytest.mark.parametrize(
    ("log_name", "wavecon", "message"),
    [
        ("no_library.log", "", "missing binary: .*libflow2d3d.so"),
        ("no_wavecon.log", "", "bad input: wavecon.hump is missing or empty"),
        ("no_wavecon.log", "BL01\n", "bad input: End of file"),
    ],
)
def test_failure_inside_a_wrapper_script_is_identified(
    reference_data_directory, tmp_path, log_name, wavecon, message
):
    assemble_recorded_run(reference_data_directory, tmp_path, "hump/input")
    log_path = reference_data_directory / "faults/engines/wrapper" / log_name
    shutil.copyfile(log_path, tmp_path / "run.log")
    (tmp_path / "wavecon.hump").write_text(wavecon)
    with pytest.raises(RunError, match=message):
        inspect_run(tmp_path, 0)


def test_arguments_precede_the_xml_file_and_enter_the_fingerprint(
    reference_data_directory, tmp_path
):
    assemble_recorded_run(reference_data_directory, tmp_path, "hump_wave/input")
    script = tmp_path / "run_dflow2d3d_dwaves.sh"
    script.write_text('#!/bin/sh\nprintf "%s," "$@"\n')
    script.chmod(0o755)
    settings = Delft3DConfig(binary=str(script), arguments=("-w", "my model.mdw"))
    with pytest.raises(RunError, match="killed"):
        settings.create_runner(frozenset()).run(tmp_path, 0, 30)
    # The script starts WAVE, so the log has no failure to start a second one.
    assert (tmp_path / "run.log").read_text() == "-w,my model.mdw,config_d_hydro.xml,"
    assert settings.compute_fingerprint() != Delft3DConfig(binary=str(script)).compute_fingerprint()


def test_fm_partitions_are_merged_without_ghost_cells(reference_data_directory, tmp_path):
    path = reference_data_directory / "delft3d/third_party/fm_deltares_morphology_map/str_map.nc"
    names = ["mesh2d_mor_bl", "mesh2d_face_x", "mesh2d_face_y", "mesh2d_flowelem_ba", "morft"]
    with xr.open_dataset(path, decode_cf=False) as file:
        mesh = file[names].load()
    [face], indices = mesh.mesh2d_face_x.dims, np.arange(2000)
    mesh["mesh2d_flowelem_domain"] = face, (indices < 800).astype(int)
    mesh["mesh2d_flowelem_globalnr"] = face, indices + 1
    paths = [tmp_path / f"str_000{rank}_map.nc" for rank in range(2)]
    for rank, faces in enumerate([slice(750, None), slice(850)]):
        partition = mesh.isel({face: faces}).copy(deep=True)
        partition.mesh2d_mor_bl.values[:, partition.mesh2d_flowelem_domain.values != rank] += 1
        partition.to_netcdf(paths[rank])
    assert read_existing_run(paths[1]).equals(read_map(path))
    partition.isel(time=[0]).to_netcdf(paths[1])
    with pytest.raises(RunError, match="hold different times"):
        read_map(paths[0])
    paths[1].unlink()
    with pytest.raises(RunError, match=r"str_0001_map\.nc is missing"):
        read_map(paths[0])


def test_hot_start_counts_time_from_its_own_start(reference_data_directory, tmp_path):
    assemble_recorded_run(
        reference_data_directory, tmp_path, "hump/input", "../faults/engines/hot_start"
    )
    for result in (inspect_run(tmp_path, 0), read_existing_run(tmp_path / "trim-hump.nc")):
        assert list(result.time) == pytest.approx([0, 14400, 28800])
        assert result.start == "2011-08-02T00:20:00"
    mdf = tmp_path / "hump.mdf"
    mdf.write_text(mdf.read_text().replace("Tstart =  20", "Tstart =  15"))  # the maps start later
    assert list(inspect_run(tmp_path, 0).time) == pytest.approx([0, 7200, 21600, 36000])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("U1", 26, "implausible velocity: U1"),
        ("DPS", -3, "implausible offshore island"),
        ("XZ", "degrees_east", "spherical"),
    ],
)
def test_implausible_or_spherical_map_is_rejected(
    reference_data_directory, tmp_path, name, value, message
):
    path = shutil.copyfile(
        reference_data_directory / "delft3d/hump/output/trim-hump.nc", tmp_path / "trim-a.nc"
    )
    with netCDF4.Dataset(path, "a") as file:
        if isinstance(value, str):
            file[name].units = value
        else:
            file[name][-1, ..., 15:17, 5:8] = value
    with pytest.raises(RunError, match=message):
        read_existing_run(path)


def test_fingerprint_covers_a_wave_binary_outside_the_installation(tmp_path):
    for name in ("bin/d_hydro", "bin/wave", "other/wave", "third/wave"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
        (tmp_path / name).chmod(0o755)
    default, same, other, third = (
        Delft3DConfig(binary=str(tmp_path / "bin/d_hydro"), wave_binary=path).compute_fingerprint()
        for path in (None, *(str(tmp_path / d / "wave") for d in ("bin", "other", "third")))
    )
    assert default == same == f"delft3d {hashlib.sha256(b'bin/d_hydrobin/wave').hexdigest()}"
    assert len({default, other, third}) == 3


def test_other_map_files(reference_data_directory):
    formats = reference_data_directory / "delft3d/hump/other_formats"
    late = read_existing_run(formats / "tstart_60/trim-hump.subset.nc")
    assert list(late.time) == pytest.approx([0, 24 * 600, 24 * 1200])
    assert late.start == "2011-08-02T01:00:00"
    assert np.isfinite(read_existing_run(formats / "netcdf4_deflate/trim-hump.nc").zb).all()
    third_party = reference_data_directory / "delft3d/third_party"
    mesh = read_map(third_party / "fm_deltares_morphology_map/str_map.nc")
    assert (mesh.zb.shape, round(float(mesh.time[-1]))) == ((2, 2000), 900)
    for path, missing in [("cui_f34/trim-f34.nc", "DPS"), ("fm_dfast_map/*.nc", "mesh2d_mor_bl")]:
        with pytest.raises(RunError, match=f"lacks {missing}"):
            read_map(next(third_party.glob(path)))


def test_a_truncated_map_file_never_gives_other_bed_levels(reference_data_directory, tmp_path):
    path, rejected_count = reference_data_directory / "delft3d/hump/output/trim-hump.nc", 0
    content, expected = path.read_bytes(), read_map(path)
    for byte_count in range(len(content) - 320_000, len(content), 4000):
        (tmp_path / "trim-a.nc").write_bytes(content[:byte_count])
        try:
            assert read_map(tmp_path / "trim-a.nc", 0, 21600).equals(expected)
        except RunError as error:
            rejected_count += error.reason == FailureReason.INCOMPLETE_OUTPUT
    assert rejected_count > 10


def run_mock(reference_data_directory, tmp_path, model, fault, timeout_s=60):
    mock = [
        sys.executable,
        "-IS",
        Path(__file__).with_name("mock_delft3d.py"),
        reference_data_directory / "delft3d",
    ]
    for name in ("d_hydro", "wave"):
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, mock))} {fault} "$1"\n')
        (tmp_path / name).chmod(0o755)
    case = tmp_path / "my model"
    shutil.copytree(reference_data_directory / f"delft3d/{model}/input", case)
    case.chmod(0o755)
    (case / "tri-diag.hump").write_text("*** ERROR from an earlier run\n")
    settings = Delft3DConfig(case=str(case), binary=str(tmp_path / "d_hydro"))
    values = {
        "f_sus": 0.7531,
        "alpha_rol": 1.307,
        "gamma": 0.6068,
        "theta_sd": 0.7463,
        "d50": 3.466e-4,
    }
    write_files(settings.load_template().render(values).files, tmp_path / "run")
    assert settings.get_label().startswith("Delft3D (d_hydro, digest ")
    return settings.create_runner(frozenset(values)).run(tmp_path / "run", 0, timeout_s)


@pytest.mark.parametrize("model", ["hump", "hump_wave"])
def test_a_run_gives_the_recording_of_its_values(reference_data_directory, tmp_path, model):
    expected = read_existing_run(
        reference_data_directory / "delft3d/ensemble/runs/001/trim-hump.nc"
    )
    assert run_mock(reference_data_directory, tmp_path, model, "none").zb.equals(expected.zb)


@pytest.mark.parametrize(
    ("fault", "timeout_s", "message"),
    [
        ("ignores-values", 60, "bad input: Delft3D used"),
        ("wave-dies", 60, "bad input: Cannot open file"),
        ("flow-dies", 60, "bad input: Sediment diameters"),
        ("hangs", 0.3, "timed out"),
    ],
)
def test_a_failure_of_flow_or_wave_terminates_both(
    reference_data_directory, tmp_path, fault, timeout_s, message
):
    with pytest.raises(RunError, match=message):
        run_mock(reference_data_directory, tmp_path, "hump_wave", fault, timeout_s)
