"""Dates, workbooks, non-data rows and size limits in input tables, and escaping in output."""

import csv
import gzip
from datetime import datetime, time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from foredune.errors import UserError
from foredune.io.config import GaugeRecordConfig, ProfileFileConfig
from foredune.io.profiles.reader import read_survey
from foredune.io.records import forecast
from foredune.io.records.reader import read_levels
from foredune.io.result_tables import read_result_table, write_table
from foredune.io.spatial.polygons import mask_points_inside
from foredune.io.tables import text, workbook
from foredune.io.tables.table import read_table, wrap_frame

COLUMNS = {"name": ["name"], "x": ["x", "x_m"]}
TIME_FORMATS = [
    "%Y-%m-%d %H:%M",
    "%Y/%m/%d %H:%M:%S",
    "%Y%m%d%H%M",
    "%d-%m-%Y %H:%M",
    "%Y%m%dT%H%M",
]
TIME_FORMATS += ["%m/%d/%Y %I:%M %p", "%d.%m.%Y  %H:%M", "%d %b %Y %H:%M", "%B %d, %Y %H:%M"]


def parse_times(*cells, zone=0):
    return list(wrap_frame(pd.DataFrame({"t": cells}), "t", {"t": ["t"]}).parse_times("t", zone))


@given(
    st.lists(st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1)), max_size=5),
    st.sampled_from(TIME_FORMATS),
    st.sampled_from([0, -5, 5.5]),
)
def test_times_round_trip_in_every_format(timestamps, time_format, zone):
    timestamps = [pd.Timestamp(timestamp).floor("min") for timestamp in (*timestamps, "2020-01-31")]
    parsed = parse_times(*(timestamp.strftime(time_format) for timestamp in timestamps), zone=zone)
    assert parsed == [timestamp - pd.Timedelta(hours=zone) for timestamp in timestamps]


def test_time_with_explicit_zone_ignores_the_default_zone():
    cells = "2020-01-01T12:00+02:00", "2020-01-01 11:00", "2020-01-01 10:00 UTC", "2020-01-01T10Z"
    assert set(parse_times(*cells, zone=1)) == {pd.Timestamp("2020-01-01 10:00")}


@pytest.mark.parametrize(
    "cell",
    ["10:00", "13-Jan-20", "1/13/20 0:00", "01 02 2020", "2020-13-01", "2020-01-01 10:00 GMT+1"],
)
def test_ambiguous_time_is_rejected(cell):
    with pytest.raises(UserError, match="line 1, column t"):
        parse_times(cell)


@pytest.mark.parametrize("numeric", [(), ["x"]])
@pytest.mark.parametrize(
    "content",
    [
        "name,x\n,m\nA,1000.5\nB,2\n",
        "name,x\nA,1000.5\nname,x\n# joined, by hand\nB,2\nTotal,1002.5\n",
        "```\nname,x\nA,1000.5,,,\n \n,\nB,2\n```\n",
        "name;x\nA;1\xa0000,5\nB\xa0;2\n",
    ],
)
def test_non_data_rows_are_skipped(write_file, content, numeric):
    table = read_table(Path(write_file(content)), COLUMNS, numeric=numeric)
    assert (list(table.parse_names("name")), list(table.parse_numbers("x"))) == (
        ["A", "B"],
        [1000.5, 2],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id x z\nA 1 2\nA 3\n", "line 3: has fewer cells"),
        ("id;x;z\nA;1.250;2,5\nA;900;3\n", "line 2, column x.*thousands point"),
        ("id,x,z\nNorth,1,2\nnorth,2,3\n", "line 3.*spelled in another way"),
        ("id,x,z\nA,1,2\nA,,3\n", "line 3, column x: '' is not a number"),
        ("id,x,z\nA,1,inf\n", "line 2, column z: 'inf' is not a number"),
        ("id,x,z\n,km,m\nA,1,2\n", r"x \(km\) is not in m"),
        ('id,x,z\nA,1,2\n"B,1,2\n', "unclosed quote starting at line 3"),
        ("id,x,z" + ",a" * 100_000 + "\nA,1,2\n", "limit of 100,000 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_malformed_table_is_rejected_with_its_cause(write_file, content, message):
    with pytest.raises(UserError, match=message):
        read_survey(ProfileFileConfig(file=write_file(content), units="m"))


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return str(path)


def test_workbook_is_read_from_the_only_matching_sheet(tmp_path):
    survey = [["Beach survey"], [], ["Profile", "X (m)", "Z (m)"], [7, 0, -1.5], [7, "10,5", 2]]
    day = datetime(2020, 2, 1)
    gauge = [["Date", "Time (UTC)", "Level (cm)"], [day, time(0), 10], [day, time(1), 20]]
    file = write_workbook(tmp_path / "a.xlsx", notes=[["By us"]], survey=survey, gauge=gauge)
    (profile,) = read_survey(ProfileFileConfig(file=file))
    assert (profile.name, list(profile.x), list(profile.z)) == ("7", [0, 10.5], [-1.5, 2])
    levels = read_levels(GaugeRecordConfig(file=file))
    assert (levels.index[0], list(levels)) == (day, [0.1, 0.2])
    with pytest.raises(UserError, match="sheets 'one' and 'two' both"):
        read_survey(
            ProfileFileConfig(file=write_workbook(tmp_path / "b.xlsx", one=survey, two=survey))
        )
    with pytest.raises(UserError, match="line 6, column X"):
        read_survey(
            ProfileFileConfig(
                file=write_workbook(tmp_path / "c.xlsx", a=[*survey, [7, "#REF!", 1]])
            )
        )


def test_compressed_files_are_size_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_INPUT_BYTES", 1000)
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    (tmp_path / "a.gz").write_bytes(compressed := gzip.compress(b"name,x\n" + b"A,1\n" * 500))
    (tmp_path / "cut.gz").write_bytes(compressed[:20])
    write_workbook(tmp_path / "a.xlsx", a=[["name", "x"]])
    for name, message in (("a.gz", "limit"), ("a.xlsx", "limit"), ("cut.gz", "cannot be unpacked")):
        with pytest.raises(UserError, match=message):
            read_table(tmp_path / name, COLUMNS)


def test_forecast_accepts_alternative_column_names(write_file):
    rows = "".join(f"2030-01-01;0{hour}:00;400;9,5;{hour}\n" for hour in range(2))
    file = write_file(f"Date;Time;Hm0 (cm);Tp;Water level (ft)\n{rows}")
    series = forecast.parse_forecast_table(
        read_table(Path(file), forecast.REQUIRED_FIELDS, forecast.OPTIONAL_FIELDS)
    )
    assert series["forecast"].loc[1].tolist() == [4, 9.5, 0.3048]


@given(st.lists(st.text("=+-@'\",;\t\r\n aé1.", min_size=1, max_size=6), min_size=1, max_size=5))
def test_any_name_is_escaped_and_round_trips(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_table(path, pd.DataFrame({"line": names, "=x": 1.5}))
    with path.open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["line", "'=x"]
    for cell, _ in rows:
        assert not cell.lstrip().startswith(tuple("=+-@")) or not cell.strip().strip("+-1.")
    assert list(read_result_table(path).line) == names


@given(st.integers(1, 9), st.integers(1, 9))
def test_polygons_that_share_an_edge_share_no_point(south, north):
    west = np.array([[0, 0], [south, 0], [north, 10], [0, 10]])
    east = shapely.Polygon([[south, 0], [10, 0], [10, 10], [north, 10]])
    x, y = np.mgrid[:10, :10].reshape(2, -1).astype(float)
    assert (mask_points_inside([west], x, y) != mask_points_inside([east], x, y)).all()
