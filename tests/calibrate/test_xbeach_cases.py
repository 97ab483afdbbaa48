"""A user's own XBeach case, in 1D and 2D."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from support import write_case

from foredune.engines.case_directory import REVISION_FILE
from foredune.engines.surfbeat.config import SurfbeatConfig
from foredune.engines.xbeach.config import XBeachConfig
from foredune.engines.xbeach.grid import read_positions
from foredune.engines.xbeach.keywords import Keywords
from foredune.engines.xbeach.result import read_output, read_verified_output
from foredune.engines.xbeach.timing import get_last_output_time
from foredune.engines.xbeach.writer import create_params_renderer, format_keywords
from foredune.ensemble.failures import RunError
from foredune.ensemble.manifest import MANIFEST_NAME, Manifest, RunSpec, write_manifest
from foredune.errors import UserError


def test_only_the_values_change_and_old_output_is_not_copied(tmp_path):
    case = write_case(tmp_path / "case", "  FACAS\t= 0.2 % d\xe9faut")
    original = (case / "params.txt").read_text().replace("\n", "\r\n").encode("latin-1")
    (case / "params.txt").write_bytes(original)
    (case / "xboutput.nc").write_text("old")
    files = (
        XBeachConfig(case=str(case)).load_template().render({"facAs": 0.31, "wetslp": 0.2}).files
    )
    assert files["params.txt"] == original.replace(b"= 0.2 %", b"= 0.31 %") + b"wetslp = 0.2\r\n"
    assert "xboutput.nc" not in files


@pytest.mark.parametrize(
    ("changes", "values", "message"),
    [
        ({}, {"facAss": 0.1}, "Did you mean 'facas'|Did you mean 'facAs'"),
        ({}, {"wetslp": 9}, "must lie between"),
        ({}, {"hmin": 0.1}, "cannot vary"),
        ({"facAs": 0.1, "facSk": 0.1}, {"facua": 0.2}, "is ignored"),
        ({"tstart": 900}, {}, "initial bed"),
        ({"morphology": 0}, {}, "does not move"),
        ({"nglobalvar": "1\nzs"}, {}, "must list zb"),
    ],
)
def test_values_without_effect_are_rejected(tmp_path, changes, values, message):
    with pytest.raises(UserError, match=message):
        SurfbeatConfig(case=str(write_case(tmp_path / "case", **changes))).load_template().render(
            values
        )


def test_a_large_file_is_copied_and_is_part_of_the_run_id(tmp_path):
    case, ids = write_case(tmp_path / "case"), set()
    (case / "sub").mkdir()
    for letter in b"ab":
        (case / "sub/large.bin").write_bytes(bytes([letter]) * 3_000_000)
        run = XBeachConfig(case=str(case)).load_template().render({})
        write_manifest(tmp_path / MANIFEST_NAME, [run], "", None)
        [run_id] = Manifest(tmp_path / MANIFEST_NAME).cost_units
        ids.add(run_id)
    Manifest(tmp_path / MANIFEST_NAME).write_case(run_id, tmp_path / "out")
    assert len(ids) == 2
    assert not (tmp_path / "out/sub/large.bin").is_symlink()
    assert (tmp_path / "out/sub/large.bin").read_bytes() == b"b" * 3_000_000


def test_a_wave_year_fills_the_table(tmp_path):
    template = SurfbeatConfig(case=str(write_case(tmp_path / "case"))).load_template()
    waves = pd.DataFrame({"hs_m": [1, 2], "tp_s": 7, "direction_deg": 280}, [0.0, 3600.0])
    table = template.replace_waves(waves).render({}).files["waves.txt"].decode()
    assert table.splitlines()[0] == "1.000 7.000 280.0 3.3 10 3600 1"


def test_2d_output_has_areas_and_morphological_time(tmp_path):
    cross_shore, alongshore = np.meshgrid(np.arange(5) * 10.0, np.arange(4) * 25.0)
    rotated = (cross_shore + 1j * alongshore) * np.exp(0.7j)
    bed_levels = [cross_shore / 10 - 3.5 + change for change in (0, 0.1, 0.2)]
    grid = {"globalx": (("ny", "nx"), rotated.real), "globaly": (("ny", "nx"), rotated.imag)}
    output = xr.Dataset(
        {**grid, "zb": (("globaltime", "ny", "nx"), bed_levels)}, {"globaltime": [0, 200, 400]}
    )
    output.to_netcdf(tmp_path / "xboutput.nc")
    (tmp_path / "params.txt").write_text("tstop = 100\ntintg = 40\nmorfac = 5\nmorfacopt = 0\n")
    result = read_verified_output(tmp_path)
    assert result.area.values == pytest.approx(np.full(10, 250))  # less two boundary rows
    assert list(result.time) == [0, 200, 400]


@pytest.mark.parametrize(
    ("name", "volume_m3"),
    [("plain", -201.1), ("single", -201.1), ("rotated", -88.3), ("utm_single", -88.3)],
)
def test_2d_volume_excludes_boundary_rows_and_areas_are_exact(
    reference_data_directory, name, volume_m3
):
    result = read_verified_output(reference_data_directory / "faults/engines/xbeach2d" / name)
    assert result.area.values == pytest.approx(150, rel=3e-4)
    volume = ((result.zb[-1] - result.zb[0]) * result.area).sum().item()
    assert volume == pytest.approx(volume_m3, abs=0.1)


def test_rounded_coordinates_without_grid_files_are_rejected(reference_data_directory):
    with pytest.raises(RunError, match=r"coordinates are rounded to 0\.5 m"):
        read_output(reference_data_directory / "faults/engines/xbeach2d/utm_single/xboutput.nc")


def load_template(tmp_path, extra="", **changes):
    return XBeachConfig(case=str(write_case(tmp_path / "case", extra, **changes))).load_template()


def read_field(run, keyword):
    """Parse a real value as XBeach does: the first 10 characters of the first such line."""
    value = re.search(rf"(?im)^{keyword} *= *(.*)", run.files["params.txt"].decode())[1]
    return float(value[:10])


@given(st.floats(1e-9, 1e9), st.sampled_from([1, -1]))
def test_every_number_survives_truncation_to_10_characters(magnitude, sign):
    line = format_keywords({"fw": sign * magnitude})
    assert float(line.removeprefix("fw = ")[:10]) == pytest.approx(sign * magnitude, rel=1e-4)


def test_sampled_and_user_values_reach_xbeach(tmp_path):
    template = load_template(tmp_path, "facua = 0.25000000 % note", tstop="1.800000e+03")
    run = template.render({"fw": 7.12345e-05, "facua": 0.1})
    assert [read_field(run, name) for name in ("fw", "facua", "tstop")] == [7.12345e-05, 0.1, 1800]
    assert format_keywords({"fw": "7.12345e-05"}) == "fw = 7.12345e-5\n"


def test_values_that_xbeach_reads_correctly_keep_their_text_and_run_id(tmp_path):
    template = load_template(tmp_path)
    files = template.render({"D50": 0.000251234, "gamma": 0.4512345678}).files
    added = b"D50 = 0.000251234\ngamma = 0.4512345678\n"
    assert files == {**template.files, "params.txt": template.files["params.txt"] + added}


@pytest.mark.parametrize(
    "changes", [{"morfacopt": 0}, {"ny": 4}, {"outputprecision": "single", "yori": 5.8e6}]
)
def test_runs_that_revision_1_misread_get_new_ids(tmp_path, changes):
    assert load_template(tmp_path, **changes).render({}).files.keys() > REVISION_FILE.keys()


@pytest.mark.parametrize(("stop_s", "interval_s"), [(28782, 3198), (600, None), (1800, 900)])
def test_xbeach_writes_the_last_bed(tmp_path, stop_s, interval_s):
    template = load_template(tmp_path, tstop=stop_s, tintg=interval_s)
    study_files = create_params_renderer({"morfac": 5}, 10, ["zs"])(interval_s or 200, 9)
    study_run = RunSpec({"params.txt": study_files["params.txt"].encode()}, {}, 0)
    for run in (template.render({}), study_run):
        stop, interval = read_field(run, "tstop"), read_field(run, "tintg")
        assert int((stop / 5) / (interval / 5)) * interval == pytest.approx(stop, abs=0.1)
    assert template.duration_s == pytest.approx(stop_s, abs=0.1)


@pytest.mark.parametrize(
    ("text", "expected_s"),
    [
        ("tstop = 28782\ntintg = 3198\nmorfac = 5", 25584),
        ("tstop = 600", 0),
        ("tstop = 100\ntintg = 50\nmorfac = 5\nmorfacopt = 0", 500),
        ("tstop = 100\ntintg = 50\nmorfac = 5\nmorfacopt = 0\nmorphology = 0", 100),
    ],
)
def test_expected_end_follows_xbeach_rounding(text, expected_s):
    assert get_last_output_time(Keywords(text, "params.txt")) == expected_s


def test_delft3d_grid_needs_no_nx_and_must_be_cartesian(tmp_path):
    case = write_case(tmp_path / "case", nx=None, ny=None, gridform="delft3d", xyfile="a.grd")
    rows = ["1 0 10 20", "2 0 10 20", "1 0 0 0", "2 5 5 5"]
    grid = "Coordinate System = Cartesian\n 3 2\n 0 0 0\n" + "".join(f" ETA= {r}\n" for r in rows)
    (case / "a.grd").write_text(grid)
    assert XBeachConfig(case=str(case)).load_template().cost_units == 6 * 1800 / 5
    assert read_positions(Keywords.read(case / "params.txt"))[1, 2] == 20 + 5j
    (case / "a.grd").write_text(grid.replace("Cartesian", "Spherical"))
    with pytest.raises(UserError, match="spherical"):
        XBeachConfig(case=str(case)).load_template()


def test_third_party_cases(reference_data_directory):
    case = reference_data_directory / "xbeach/third_party/barred_beach"
    template = XBeachConfig(case=str(case)).load_template()
    files = template.render({"morfac": 4, "jonswap.txt:Hm0": 1.25}).files
    changed = [name for name, content in files.items() if content != (case / name).read_bytes()]
    assert changed == ["jonswap.txt", "params.txt"]
    assert template.duration_s == 172500
    with pytest.raises(UserError, match="must be netcdf"):
        XBeachConfig(
            case=str(reference_data_directory / "xbeach/third_party/duros_7000308")
        ).load_template()
