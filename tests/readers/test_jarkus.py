"""Small files in the published layouts. No real JARKUS file has been tried."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from foredune.errors import UserError
from foredune.io.config import ProfileFileConfig
from foredune.io.profiles.reader import read_survey

JRK = """\
     7  2019   308     0  1503  2004     7
   -50    12501     0     3001    50      501   100      -52    90    -1004
   200    -1235   300    -4505 99999  9999999 99999  9999999 99999  9999999

    10  2019    20     0  1503  2004     2
     0     3001  12.50     -15 99999  9999999 99999  9999999 99999  9999999
     7  2018   308     0  1503  2004     1
     0     2001 99999  9999999 99999  9999999 99999  9999999 99999  9999999
"""


def read_profiles(path, **settings):
    return read_survey(ProfileFileConfig(file=str(path), **settings))


def test_jrk_heights_are_decoded_and_dry_survey_has_precedence(tmp_path):
    (tmp_path / "coast.JRK").write_text(JRK)
    first, second = read_profiles(tmp_path / "coast.JRK")
    assert (first.name, first.line, first.x_increases) == ("7000308_2019", "7000308", "seaward")
    assert list(first.x) == [-50, 0, 50, 100, 200, 300]
    assert list(first.z) == [12.5, 3, 0.5, -0.05, -1.23, -4.5]
    assert (second.name, list(second.x)) == ("10000020_2019", [0, 12.5])
    selected = read_profiles(tmp_path / "coast.JRK", years=[2018, 2019], lines=r"7\d{6}")
    assert [profile.name for profile in selected] == ["7000308_2018", "7000308_2019"]


def test_merged_padding_is_read_and_corrupt_netcdf_rejected(tmp_path):
    (tmp_path / "a.jrk").write_text(JRK.replace("99999  9999999", "999999999993"))
    assert list(read_profiles(tmp_path / "a.jrk")[0].z) == [12.5, 3, 0.5, -0.05, -1.23, -4.5]
    (tmp_path / "transect.nc").write_text("<html>")
    with pytest.raises(UserError, match="cannot be read as netCDF"):
        read_profiles(tmp_path / "transect.nc")


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (JRK.replace("2004     7", "2004    12"), {}, "line 5: not a JARKUS header"),
        (JRK, {"years": [1990]}, "no survey of 1990"),
        (JRK, {"lines": "9.*"}, "no profile that matches"),
        (JRK, {"units": "ft"}, "is in metres"),
        ("", {}, "holds no survey"),
    ],
)
def test_invalid_jrk_or_setting_is_rejected(tmp_path, text, settings, message):
    (tmp_path / "coast.jrk").write_text(text)
    with pytest.raises(UserError, match=message):
        read_profiles(tmp_path / "coast.jrk", **settings)


def test_transect_nc_gives_its_last_year_without_fill_values(tmp_path):
    altitude = np.full((2, 2, 4), np.nan)
    altitude[0], altitude[1, 1] = 1, [9, np.nan, 0, -5]
    dataset = xr.Dataset(
        {
            "altitude": (("time", "alongshore", "cross_shore"), altitude),
            "id": ("alongshore", [7000100, 7000308]),
            "rsp_lon": ("alongshore", [4.7, 4.71]),
            "rsp_lat": ("alongshore", [52.9, 52.8]),
        },
        {"time": pd.to_datetime(["2018-07-01", "2019-07-01"]), "cross_shore": [-5.0, 0, 5, 10]},
    )
    encoding = {"altitude": {"_FillValue": -9999}, "time": {"units": "days since 1970-01-01"}}
    dataset.to_netcdf(tmp_path / "transect.nc", encoding=encoding)
    (profile,) = read_profiles(tmp_path / "transect.nc")
    assert (profile.name, profile.position) == ("7000308_2019", (4.71, 52.8))
    assert (list(profile.x), list(profile.z)) == ([-5, 5, 10], [9, 0, -5])
    assert len(read_profiles(tmp_path / "transect.nc", years=[2018])) == 2

    (tmp_path / "poles.csv").write_text("Line;East;North\n7000308;155000;463000\n")
    positions = {
        "file": str(tmp_path / "poles.csv"),
        "x": "east",
        "y": "north",
        "crs": "EPSG:28992",
    }
    (moved,) = read_profiles(tmp_path / "transect.nc", positions=positions)
    assert moved.position == pytest.approx((5.387, 52.155), abs=0.002)  # Amersfoort
