"""Quality flags, frequencies and competing columns in wave and water-level records."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from foredune.cli.inspection.detection import inspect_files
from foredune.errors import UserError
from foredune.io.config import GaugeRecordConfig, WaveRecordConfig
from foredune.io.records.reader import read_levels, read_waves
from foredune.io.tables.table import is_synthetic

TIMES = pd.date_range("2021-03-01", periods=5, freq="h")
SPIKED = [1, 1, 9, 1, 1]
WAVES = pd.DataFrame({"time_utc": TIMES, "hs_m": SPIKED, "tp_s": 8, "direction_deg": 270})


@pytest.fixture
def read_frame(write_file):
    return lambda frame, **settings: read_waves(
        WaveRecordConfig(file=write_file(frame.to_csv(index=False)), **settings)
    )


@pytest.mark.parametrize(
    ("column_name", "good", "bad", "expected_peak"),
    [
        ("Flag", 1, 4, 1),
        ("QC", 0, 9, 1),
        ("hsflag", 1, 4, 1),
        ("hs_qc", 1.0, 3.0, 1),
        ("qualityFlag", "good", "Suspect", 1),
        ("status", "", "spike", 1),
        ("is_valid", True, False, 1),
        ("outlier", 0, 1, 1),
        ("tp_flag", 1, 4, 9),
        ("quality", 1, 2, 9),
        ("status", "verified", "preliminary", 9),
    ],
)
def test_flagged_values_are_dropped(read_frame, column_name, good, bad, expected_peak):
    waves = read_frame(WAVES.assign(**{column_name: [good, good, bad, good, good]}))
    assert waves.hs_m.max() == expected_peak


@pytest.mark.parametrize(
    ("column_name", "good", "bad"), [("Flag", 0, 1), ("qc", "A", "X"), ("wind_qc", 1, 4)]
)
def test_flags_of_unknown_meaning_need_a_setting(read_frame, column_name, good, bad):
    frame = WAVES.assign(**{column_name: [good, good, bad, good, good]})
    with pytest.raises(UserError, match=f"column {column_name}: '.' is a quality flag"):
        read_frame(frame)
    assert read_frame(frame, good_flags=[good]).hs_m.max() == 1
    assert read_frame(frame, ignore_columns=[column_name]).hs_m.max() == 9


def test_channel_coastal_observatory_wave_flags_are_applied(read_frame):
    frame = WAVES.rename(columns={"hs_m": "Hs (Hm0)(m)"}).assign(Flag=[0, 0, 1, 0, 0])
    assert read_frame(frame).hs_m.max() == 1


def write_netcdf(path, **variables):
    variables = {name: ("time", *content) for name, content in variables.items()}
    xr.Dataset(variables, {"time": TIMES}).to_netcdf(path)
    return WaveRecordConfig(file=str(path))


@pytest.mark.parametrize(
    ("codes", "attributes"),
    [
        ([1, 2, 4, 1, 1], {"flag_values": [1, 2, 4], "flag_meanings": "good not_evaluated bad"}),
        ([4, 4, 1, 4, 4], {"flag_values": [1, 4], "flag_meanings": "failed passed"}),
        ([0, 1, 3, 0, 0], {"flag_masks": [1, 2], "flag_meanings": "interpolated spike_detected"}),
        ([1, 1, 4, 1, 1], {"standard_name": "status_flag"}),
    ],
)
def test_ancillary_flags_are_read_by_their_meanings(tmp_path, codes, attributes):
    record = write_netcdf(
        tmp_path / "buoy.nc",
        hs=(SPIKED, {"units": "m", "ancillary_variables": "checks spread"}),
        tp=([8] * 5, {"units": "s"}),
        checks=(codes, attributes),
        spread=([4] * 5, {}),
    )
    assert read_waves(record).hs_m.max() == 1


@pytest.mark.parametrize(
    ("unit", "value"), [("s-1", 0.125), ("1/s", 0.125), ("s^-1", 0.125), ("rad s-1", np.pi / 4)]
)
def test_peak_frequency_becomes_a_period(tmp_path, read_frame, unit, value):
    variables = {"hs": (SPIKED, {"units": "m"}), "fp": ([value] * 5, {"units": unit})}
    frame = WAVES.drop(columns="tp_s").assign(**{f"fp ({unit})": value})
    for waves in (read_waves(write_netcdf(tmp_path / "a.nc", **variables)), read_frame(frame)):
        assert list(waves.tp_s) == pytest.approx([8] * 5)


def test_frequency_in_a_period_column_is_rejected(read_frame):
    with pytest.raises(UserError, match=r"tp_s has a median of 0\.125 s"):
        read_frame(WAVES.assign(tp_s=0.125))


@pytest.mark.parametrize("column_name", ["Hm0 (m)", "hs_corrected_m"])
def test_two_wave_height_columns_require_the_hs_setting(read_frame, column_name):
    frame = WAVES.assign(**{column_name: 2})
    with pytest.raises(UserError, match=r"both candidates.*Set `hs`"):
        read_frame(frame)
    assert [read_frame(frame, hs=name).hs_m.max() for name in ("hs_m", column_name)] == [9, 2]
    assert read_frame(WAVES.assign(**{column_name: SPIKED})).hs_m.max() == 9


def test_direction_of_travel_is_reversed(read_frame):
    assert read_frame(WAVES.assign(dir_to=90), direction="dir_to").direction_deg.iloc[0] == 270


@pytest.mark.parametrize("step_h", [0.1, 3])
def test_interpolation_preserves_high_water(write_file, step_h):
    hours = np.arange(0, 200, step_h).round(1)
    hours = hours[(hours <= 48) | (hours >= 51)]
    times = TIMES[0] + pd.to_timedelta(hours, "h").round("s")
    frame = pd.DataFrame({"time_utc": times, "level_m": np.cos(2 * np.pi * hours / 12.42)})
    levels = read_levels(GaugeRecordConfig(file=write_file(frame.to_csv(index=False))))
    expected = np.cos(2 * np.pi * np.arange(levels.size) / 12.42)
    assert levels.to_numpy()[3:-3] == pytest.approx(expected[3:-3], abs=0.06)


def test_levels_above_two_datums_are_not_joined(write_file):
    frame = pd.DataFrame({"time_utc": TIMES, "level_m": 1, "datum": ["NAP"] * 3 + ["MSL"] * 2})
    with pytest.raises(UserError, match="several datums"):
        read_levels(GaugeRecordConfig(file=write_file(frame.to_csv(index=False))))


def test_column_of_units_is_used(write_file):
    file = write_file(
        pd.DataFrame({"time_utc": TIMES, "level": 10, "unit": "ft"}).to_csv(index=False)
    )
    assert read_levels(GaugeRecordConfig(file=file)).iloc[0] == 3.048
    with pytest.raises(UserError, match="level is not in m"):
        read_levels(GaugeRecordConfig(file=file, units="m"))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,2\n",
        "storm,hs_m,tp_s,surge_m,duration_h\nA,5,9,1,20\n",
        "time_utc,a\n2020-01-01,1\n",
    ],
)
def test_inspect_rejects_a_setting_that_has_no_effect(write_file, text):
    with pytest.raises(UserError, match=r"--set.*nonsense"):
        inspect_files([Path(write_file(text))], {"nonsense": 1})


def test_inspect_takes_the_kind_of_file_from_the_settings(write_file):
    path = Path(write_file("LINE_ID,d,h,date\n1,0,4,2020-01-31\n1,20,-7,2020-01-31\n"))
    assert inspect_files([path], {"x": "d", "z": "h"}).kind == "profile survey"
    shorelines = inspect_files([path], {"transect": "line_id", "position": "d"})
    assert shorelines.kind == "shoreline positions"


@pytest.mark.parametrize(
    ("text", "first_column"),
    [("a\tb\n" + "x\t2\t\t\n" * 3, "a"), ("Port A\n" + "999A Test 20210301 5 6\n" * 3, "column 1")],
)
def test_inspect_never_uses_a_data_row_as_header(write_file, text, first_column):
    result = inspect_files([Path(write_file(text))], {})
    assert (result.columns[0]["name"], result.extent["rows"]) == (first_column, 3)


@pytest.mark.parametrize(
    ("first_line", "expected"),
    [
        ("# Synthetic waves", True),
        ('{"type": "FeatureCollection", "description": "# Synthetic data made by Foredune."', True),
        ("# From synthetic aperture radar", False),
        ("# not a synthetic record", False),
        ("# synthetic tide removed", False),
    ],
)
def test_synthetic_label_is_detected_without_false_positives(write_file, first_line, expected):
    assert is_synthetic(Path(write_file(f"{first_line}\n# synthetic\n"))) == expected


@pytest.mark.parametrize(("column_name", "value"), [("TimeZone", "CET"), ("datum_offset_m", 0.5)])
def test_column_that_shifts_a_record_is_rejected_unless_ignored(read_frame, column_name, value):
    frame = WAVES.assign(**{column_name: value})
    with pytest.raises(UserError, match=f"column '{column_name}' is not read"):
        read_frame(frame)
    assert read_frame(frame, ignore_columns=[column_name]).hs_m.max() == 9
