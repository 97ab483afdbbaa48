import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import yaml
from support import run_cli

from foredune.cli.inspect import show_inspection
from foredune.cli.inspection.detection import inspect_files
from foredune.errors import UserError
from foredune.io.config import WaveRecordConfig
from foredune.io.records.reader import read_waves

BUOY = "YYYY MM DD hh WVHT DPD APD MWD\n" + "".join(
    f"2002 09 01 {hour:02} {height} 8 5 270\n"
    for hour, height in ((0, 1), (1, 2), (2, 99), (9, 3), (10, 3))
)
LINE = {"type": "LineString", "coordinates": [[4, 52], [4.1, 52]]}
SHORE = {"type": "Feature", "properties": {"date": "2020-01-31"}, "geometry": LINE}


def test_inspect_describes_a_record_and_suggests_a_valid_config(write_file):
    file = write_file(BUOY, "a buoy: #1.txt")
    result = json.loads(run_cli("inspect", file, "--json"))
    assert (result["kind"], result["format"], result["time_zone"]) == ("wave record", "NDBC", "UTC")
    assert result["extent"] == {"time_utc": ["2002-09-01 00:00", "2002-09-01 10:00"]}
    height = result["columns"][0]
    assert (height["name"], height["unit"], height["range"]) == ("WVHT", "m", [1, 3])
    assert result["gaps"][0]["longest"] == ["2002-09-01 01:00", "2002-09-01 09:00"]
    assert result["dropped"][0] == {"column": "WVHT", "count": 1, "reason": "missing-value code"}
    assert len(read_waves(WaveRecordConfig(**yaml.safe_load(result["config"])["waves"][0]))) == 4


def test_missing_settings_have_placeholders_until_set(write_file, capsys):
    file = Path(write_file("202001010000 150\n202001010100 160\n"))
    result = inspect_files([file], {})
    assert list(result.needs) == ["columns", "utc_offset_h", "units"]
    assert yaml.safe_load(result.config)["gauge"]["units"] == "..."
    show_inspection([file], ["columns=[time_utc, level]", "units=mm"], as_json=False)
    output = capsys.readouterr().out
    assert "0.15 to 0.16" in output
    assert "To be stated" not in output
    with pytest.raises(UserError, match="Did you mean 'units'"):
        inspect_files([file], {"unit": "m"})


@pytest.mark.parametrize(
    ("name", "text", "kind", "extent"),
    [
        ("a.csv", "id,x_m,z_m\nA,0,-1\nA,5,2\nA,6,\n", "profile survey", {"profiles": 1}),
        ("a.dat", "L1 May\n2\n0 3\n5 -2\n", "profile survey", {"x_increases": "seaward in 1"}),
        ("a.jrk", "7 2019 308 0 101 101 2\n0 3001 50 -1005\n", "profile survey", {"lines": 1}),
        ("a.xyz", "1000.5 2000 -1\n1010 2000 -2\n1000 2010 3\n", "points with levels", {}),
        (
            "a.asc",
            "ncols 2\nnrows 2\nxllcorner 1000\nyllcorner 0\ncellsize 10\n1 2\n3 4\n",
            "grid of levels",
            {"shape": "2 x 2"},
        ),
        ("a.csv", "dates,T1,T2\n2020-01-31,5,\n2021-01-31,6,7\n", "shoreline positions", {}),
        ("a.geojson", json.dumps(SHORE), "dated shorelines", {"features": 1}),
        ("a.pol", "north\n3 2\n0 0\n1 0\n0 1\n", "polygons", {"polygons": 1}),
        ("a.csv", "storm,hs_m,tp_s,surge_m,duration_h\nA,5,9,1,20\n", "storms", {"rows": 1}),
        ("a.csv", "Our costs\n\nitem;price\nsand;2,5\nrock;7\n", "table", {"rows": 2}),
        ("a.csv", "time_utc,predicted_m\n2020-01-01 00:00,1\n", "record that no study can use", {}),
        ("a.csv", "time_utc,hs_m\n2020-01-01 00:00,1\n", "incomplete wave record", {}),
    ],
)
def test_file_kind_is_detected(write_file, name, text, kind, extent):
    result = inspect_files([Path(write_file(text, name))], {})
    assert result.kind == kind
    assert extent.items() <= result.extent.items()
    json.dumps(asdict(result), allow_nan=False)


def test_netcdf_kind_is_detected_from_variables(tmp_path):
    coordinates = {"x": [1000.0, 1010], "y": [0.0, 10]}
    for name, kind in (("z", "grid of levels"), ("sst", "water temperature"), ("u", "netCDF")):
        field = {name: (("y", "x"), np.ones((2, 2)), {"units": "m"})}
        xr.Dataset(field, coordinates).to_netcdf(tmp_path / f"{name}.nc")
        assert inspect_files([tmp_path / f"{name}.nc"], {}).kind.startswith(kind)


def test_model_output_is_verified(reference_data_directory):
    def inspect_sample(name):
        return inspect_files([reference_data_directory / name], {})

    assert inspect_sample("xbeach/complete_run/xboutput.nc").extent["model_time_s"] == [0, 7200]
    assert inspect_sample("delft3d/ensemble/truth/trim-hump.nc").format == "Delft3D"
    assert "failed" in inspect_sample("xbeach/failures/unstable/xboutput.nc").notes[0]


def test_control_characters_are_escaped(write_file, capsys):
    show_inspection([Path(write_file("a\x1b[2J,b\n1,2\n"))], [], as_json=False)
    assert "a\\x1b[2J" in capsys.readouterr().out


def test_help_and_text_files_load_no_heavy_library(write_file):
    script = """
import sys, pathlib, foredune.cli.app
assert not {"numpy", "pydantic"} & sys.modules.keys()
from foredune.cli.inspect import show_inspection
show_inspection([pathlib.Path(sys.argv[1])], [], False)
assert not {"xarray", "netCDF4", "openpyxl", "scipy", "geopandas"} & sys.modules.keys()
"""
    subprocess.run(
        [sys.executable, "-c", script, write_file(BUOY)], check=True, capture_output=True
    )
