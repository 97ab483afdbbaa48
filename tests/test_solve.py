"""`foredune solve`: its input, validation and output."""

import re

import numpy as np
import pytest
import xarray as xr
from support import run_cli, write_case

from foredune.cli.solve import solve_cases
from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.physics_keywords import NUMBERS, SWITCHES
from foredune.engines.xbeach.result import read_verified_output
from foredune.ensemble.failures import RunError
from foredune.errors import UserError
from foredune.solvers.surfbeat.physics import Physics


def solve_and_load(case_directory):
    solve_cases([case_directory], seed=0, cores=1, force=False)
    return xr.load_dataset(case_directory / "xboutput.nc")


def solve_final_bed(case_directory):
    return solve_and_load(case_directory).zb.values[-1, 0]


@pytest.fixture(scope="module")
def reference_bed(tmp_path_factory):
    return solve_final_bed(write_case(tmp_path_factory.mktemp("plain") / "case"))


def test_comments_line_ends_and_letter_case_change_nothing(tmp_path, reference_bed):
    case_directory = write_case(
        tmp_path / "case", "% gamma = 0.9\nD50 = 2.d-4 % sand", wbctype=None, INSTAT=41
    )
    for path in case_directory.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert np.array_equal(solve_final_bed(case_directory), reference_bed)


def test_depths_a_spectrum_file_and_a_rotated_grid_describe_the_same_case(tmp_path, reference_bed):
    case_directory = write_case(tmp_path / "case", posdwn=1, wbctype="parametric", rt=900, alfa=90)
    np.savetxt(case_directory / "bed.dep", -np.loadtxt(case_directory / "bed.dep"))
    (case_directory / "waves.txt").write_text("Hm0 = 3\nTp = 9\nmainang = 180\nfnyq = 1\n")
    assert solve_final_bed(case_directory) == pytest.approx(reference_bed, abs=0.03)


def test_constant_level_equidistant_grid_and_late_starts(tmp_path):
    changes = {"vardx": 0, "dx": 2, "xfile": None, "tideloc": None, "zs0file": None, "zs0": 1.2}
    outputs = "nglobalvar = 2\nzb\nsedero\nnmeanvar = 1\nzs\nnpoints = 1\n41 0 a\nnpointvar = 1\nzs"
    case_directory = write_case(
        tmp_path / "c", outputs, morstart=1200, tstart=600, tintg=600, tintm=600, **changes
    )
    result = solve_and_load(case_directory).squeeze("ny")
    assert list(result.globaltime) == [600, 1200, 1800]
    assert list(result.meantime) == [1200, 1800]
    assert np.abs(result.sedero[1]).max() < 1e-6 < np.abs(result.sedero[2]).max()
    assert result.zs_mean.values[-1, 0] == pytest.approx(1.2, abs=0.05)
    assert result.pointx.item() in (40, 42)
    in_last_interval = result.point_zs.sel(pointtime=slice(1200, 1800)).mean().item()
    assert in_last_interval == pytest.approx(
        result.zs_mean.values[-1, int(result.pointx.item() / 2)], abs=0.01
    )


def test_a_hard_layer_from_its_file(tmp_path):
    case_directory = write_case(tmp_path / "case", struct=1, ne_layer="hard.dep")
    initial_bed = np.loadtxt(case_directory / "bed.dep")
    np.savetxt(case_directory / "hard.dep", np.full(initial_bed.size, 0.1))
    assert (solve_final_bed(case_directory) - initial_bed).min() == pytest.approx(-0.1, abs=1e-4)


def test_the_landward_boundary_can_have_its_own_water_level(tmp_path):
    case_directory = write_case(tmp_path / "case", tideloc=2)
    bed = np.loadtxt(case_directory / "bed.dep")
    bed[-30:] = np.maximum(9 - 0.5 * np.arange(30), -1)
    np.savetxt(case_directory / "bed.dep", bed)
    (case_directory / "tide.txt").write_text("0 1.5 0\n1800 1.5 0.5\n")
    assert solve_and_load(case_directory).zs.values[:, 0, -2] == pytest.approx(
        [0, 0.25, 0.5], abs=0.05
    )


VALUES = {"dryslp": 0.3, "maxcf": 0.005, "cmax": 0.01, "rho": 1000}
CONTEXT = {"n": {"break": "roelvink2"}, "nuhfac": {"smag": 0}, "dryslp": {"wetslp": 0.5}}
CHANGES = [
    *[(n, VALUES.get(n, 0.8 * getattr(Physics(), f) or 0.3)) for n, (f, *_) in NUMBERS.items()],
    *[(name, 0) for name in SWITCHES],
    ("break", "roelvink1"), ("form", "soulsby_vanrijn"), ("turb", "none"),
    ("turb", "wave_averaged"), ("waveform", "ruessink_vanrijn"), ("bedfriction", "chezy"),
    ("facua", 0.3), ("smax", 0.5), ("epsi", 0), ("cats", 8), ("morstop", 900), ("morfacopt", 0),
    ("order", 1), ("nmax", 0.6), ("wbcEvarreduce", 1), ("sprdthr", 0.2), ("trepfac", 0.2),
    ("Tm01switch", 1), ("fcutoff", 0.02), ("taper", 10), ("dtheta", 20), ("random", 1),
]  # fmt: skip


@pytest.mark.parametrize(("name", "value"), CHANGES)
def test_every_supported_keyword_changes_the_result(tmp_path, reference_bed, name, value):
    context = CONTEXT.get(name, {})
    base = solve_final_bed(write_case(tmp_path / "base", **context)) if context else reference_bed
    changed = solve_final_bed(write_case(tmp_path / "case", **context, **{name: value}))
    assert 0 < np.abs(changed - base).max() < 6


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ny": 4}, "line 6: ny = 4: not supported"),
        ({"wavemodel": "nonh"}, "wavemodel = nonh: not supported"),
        ({"vegetation": 1}, "vegetation = 1: not supported"),
        ({"wbctype": "swan"}, "wbctype = swan: not supported"),
        ({"bedfricfile": "f.txt"}, "bedfricfile = f.txt: surfbeat does not support"),
        ({"facAss": 0.3}, "Did you mean 'facAs'"),
        ({"gamma": "0,5"}, "gamma = 0,5: expected one number"),
        ({"CFL": 3}, "CFL = 3: must lie between"),
        ({"nx": 2000}, "x.grd: has 175 values, and nx = 2000 needs 2001"),
        ({"nx": 10**7}, "nx = 10000000: must lie between"),
        ({"tstop": 3600}, "waves.txt: lasts 2700 s, less than tstop"),
        ({"tstop": 5000}, "tide.txt: ends at 4000 s"),
        ({"zs0file": "gone.txt"}, "gone.txt: cannot be read"),
        ({"posdwn": 1}, "falls dry"),
        ({"alfa": 180}, "all waves travel offshore"),
        ({"tintg": 0.001}, "values of output"),
        ({"rfb": 1, "tidetype": "instant"}, "(?s)rfb = 1: not.*tidetype = instant: not"),
        ({"left": "wall", "alfa": 20}, "left = wall: not supported with oblique waves"),
        ({"wbctype": 4}, "wbctype = 4: not supported"),
        ({"wbctype": "params", "bcfile": None}, "wbctype = params: not supported"),
    ],
)
def test_unsupported_input_is_rejected_by_keyword(tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        read_case(write_case(tmp_path / "case", **changes))


def test_first_value_of_a_repeated_keyword_counts(tmp_path):
    case = read_case(write_case(tmp_path / "case", MORFAC=7))
    assert case.physics.morfac == 5
    assert "the first value, 5, counts" in case.warnings[0]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ""),
        ({"left": "wall", "right": "wall", "wbcversion": 3}, ""),
        ({"thetamin": 180, "thetamax": 360, "thetanaut": 1}, ""),
        ({"thetamin": 30, "thetamax": 50, "dtheta": 20}, "Up to [89].% of the wave energy"),
        ({"thetamin": 0, "thetamax": 180, "thetanaut": 1}, "Up to 100% of the wave energy"),
        ({"tidelen": 2, "dico": 1}, "do not use tidelen, dico"),
    ],
)
def test_case_warnings(tmp_path, changes, expected):
    warnings = read_case(write_case(tmp_path / "case", **changes)).warnings
    assert len(warnings) == bool(expected)
    assert re.search(expected, "".join(warnings))


def test_extra_tide_column_is_unused_with_a_warning(tmp_path):
    case_directory = write_case(tmp_path / "case")
    (case_directory / "tide.txt").write_text("0 1.5 0\n4000 1.9 0\n")
    case = read_case(case_directory)
    assert case.tide[1:].tolist() == [[1.5, 1.9]]
    assert "uses 2 of its 3 columns" in case.warnings[0]


def test_vardx_defaults_to_the_grid_file(tmp_path):
    case_directory = write_case(tmp_path / "case", vardx=None, dx=1)
    assert read_case(case_directory).x == pytest.approx(np.loadtxt(case_directory / "x.grd"))


def test_output_times_are_morphological_with_morfacopt_0(tmp_path):
    case_directory = write_case(tmp_path / "case", morfacopt=0, tstop=120, tintg=60)
    assert list(solve_and_load(case_directory).globaltime) == [0, 300, 600]
    assert list(read_verified_output(case_directory).time) == [0, 300, 600]
    listed_directory = write_case(
        tmp_path / "listed", morfacopt=0, tstop=120, tintg=None, tsglobal="t.txt"
    )
    (listed_directory / "t.txt").write_text("3\n0\n300\n600\n")
    assert np.array_equal(
        solve_and_load(listed_directory).zb, read_verified_output(case_directory).zb.values[:, None]
    )


def test_offshore_island_is_rejected(reference_data_directory, tmp_path):
    for path in (reference_data_directory / "faults/solver/offshore-island").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    with pytest.raises(UserError, match="implausible offshore island"):
        solve_and_load(tmp_path)
    assert not (tmp_path / "xboutput.nc").exists()
    with pytest.raises(RunError, match="implausible offshore island"):
        read_verified_output(tmp_path, "xboutput.rejected.nc")


def test_a_nan_bed_level_is_reported_with_its_line(tmp_path):
    case_directory = write_case(tmp_path / "case")
    (case_directory / "bed.dep").write_text("-8\n-7 NaN\n")
    with pytest.raises(UserError, match=r"bed.dep, line 2: 'NaN' is not a finite number"):
        read_case(case_directory)


def test_parallel_output_equals_serial_output_and_is_not_overwritten(tmp_path):
    case_directories = [
        write_case(tmp_path / f"case {i}", random=1, D50=(2 + i) * 1e-4) for i in range(3)
    ]
    run_cli("solve", *case_directories, "--cores", 2)
    parallel_output = (case_directories[1] / "xboutput.nc").read_bytes()
    assert "already exists" in run_cli("solve", case_directories[1], fails=True)
    run_cli("solve", case_directories[1], "--force")
    assert (case_directories[1] / "xboutput.nc").read_bytes() == parallel_output
