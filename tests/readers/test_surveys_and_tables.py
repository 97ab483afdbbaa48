import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foredune.coastal.profiles import compute_volume_above
from foredune.errors import UserError
from foredune.io.config import GaugeRecordConfig, ProfileFileConfig, WaveRecordConfig
from foredune.io.profiles.reader import read_survey
from foredune.io.records.reader import read_levels, read_waves
from foredune.io.result_tables import read_result_table, write_table
from foredune.io.tables.rows import detect_delimiter
from foredune.io.tables.table import read_table

CLEAN = "profile_id,x,z\nA,0,-1.5\nA,10.5,2\n007,0,-2\n007,1200.25,3\n"


def to_tuples(profiles):
    return [(p.name, p.line, p.x.tolist(), p.z.tolist()) for p in profiles]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN + "A,5,NA\n",
        "Survey of 2024, beach A\n\n" + CLEAN.replace("\nA,10", "\n,,\n\nA,10"),
        CLEAN.replace("profile_id,x,z", "Profile ID,X (m),Z [m]"),
        "z,x,profile_id\n3,1200.25,007\n2,10.5,A\n-2,0,007\n-1.5,0,A\n-9999,5,A\n,6,A\n",
    ],
)
def test_survey_values_are_independent_of_file_format(write_file, text):
    assert to_tuples(read_survey(ProfileFileConfig(file=write_file(text), units="m"))) == [
        ("007", "007", [0, 1200.25], [-2, 3]),
        ("A", "A", [0, 10.5], [-1.5, 2]),
    ]


@pytest.mark.parametrize(
    ("text", "units", "message"),
    [
        (CLEAN.replace("10.5", "ten"), "m", r"line 3, column x: 'ten' is not a number"),
        (CLEAN.replace("10.5", "10,5"), "m", "line 3: has more cells than the header"),
        (CLEAN.replace(",z", ",height"), "m", "found no column 'z'"),
        (CLEAN, None, "state the units of column x"),
        (CLEAN.replace(",x,", ",x_ft,"), "m", "x_ft is not in m"),
        ("profile_id,x,z\n", "m", "no rows"),
        ("profile_id\tx\tz\nA\t999\t1\nA\t1,000\t2\n", "m", "decimal or a thousands comma"),
        (
            "profile_id,x,z\n" + "".join(f"A,{i // 2},{i}\n" for i in range(20)),
            "m",
            "repeat surveys",
        ),
        ("profile_id\tx\tz\nA\t500\t1\nA\t1.200\t2\n", "m", "decimal or a thousands point"),
        ("profile_id\tx\tz\nA\t500\tNA\nA\t1.200\t2\n", "m", "decimal or a thousands point"),
        ("L1 May\n2\n0 1\n5 oops\n", "ft", "line 4: '5 oops' is not an x and a z"),
        ("L1 May\n2\n0 1\n5 2\n", None, "does not name its units"),
        ("", "m", "neither a text table"),
    ],
)
def test_invalid_survey_is_rejected_with_its_cause(write_file, text, units, message):
    with pytest.raises(UserError, match=message):
        read_survey(ProfileFileConfig(file=write_file(text), units=units))


def test_bmap_in_feet_with_a_wrong_count_and_a_repeated_title(write_file):
    text = "L1 00SEP2022\n 9 \n0 10\n100 -10\nL1 00SEP2022\n2\n0 10\n50 0\n"
    first, second = read_survey(
        ProfileFileConfig(file=write_file(text), units="ft", datum_offset_m=1)
    )
    assert (first.name, second.name, second.line) == ("L1 00SEP2022", "L1 00SEP2022 (2)", "L1")
    assert (first.x, first.z) == (pytest.approx([0, 30.48]), pytest.approx([4.048, -2.048]))


def test_date_or_line_pattern_groups_repeat_surveys(write_file):
    dated = "profile_id,date,x,z\nA,2021,0,1\nA,2022,0,2\n"
    assert [p[:2] for p in read_survey(ProfileFileConfig(file=write_file(dated), units="m"))] == [
        ("A 2021", "A"),
        ("A 2022", "A"),
    ]
    named = write_file("profile_id,x,z\nA_2021,0,1\n")
    assert (
        read_survey(ProfileFileConfig(file=named, units="m", line_pattern=r"(.*)_\d+"))[0].line
        == "A"
    )


def test_bmap_volumes_equal_those_of_bmap_itself(reference_data_directory):
    directory = reference_data_directory / "data/profiles/new_jersey_usace"
    survey = ProfileFileConfig(file=str(directory / "OC_2021-2024_Monitoring.dat"), units="ft")
    profiles = {profile.name: profile for profile in read_survey(survey)}
    report = pd.read_csv(directory / "ContourLocationTest_BMAP_Results.rpt", sep="\t", skiprows=4)
    volumes = [
        compute_volume_above(*profiles[name.strip()][2:4], 4 * 0.3048) for name in report.Profile
    ]
    assert len(profiles) == 216
    assert np.array(volumes) / (0.9144**3 / 0.3048) == pytest.approx(report.iloc[:, 3], abs=0.01)


@pytest.mark.parametrize(
    ("column_name", "time_format", "offset"),
    [
        ("time_utc", "2020-01-13 {:02}:00", None),
        ("time", "2020-01-13T{:02}:00:00Z", None),
        ("Date Time", "13/01/2020 {}:00", 0),
        ("time (GMT)", "1/13/2020 {}:00", None),
        ("time", "13.01.2020 {:02}:00", 0),
        ("time", "13 Jan 2020 {:02}:00", 0),
    ],
)
def test_record_times_are_parsed_in_every_format(write_file, column_name, time_format, offset):
    text = f"{column_name};level_cm\n" + "".join(
        f"{time_format.format(h)};{h}\n" for h in (12, 10, 11)
    )
    levels = read_levels(
        GaugeRecordConfig(file=write_file(text), level="level_cm", utc_offset_h=offset)
    )
    assert list(levels.index) == list(pd.date_range("2020-01-13 10:00", periods=3, freq="h"))
    assert list(levels) == pytest.approx([0.1, 0.11, 0.12])


@pytest.mark.parametrize(("suffix", "offset"), [("", -5), ("-05:00", None), ("-05:00", -5)])
def test_local_times_become_utc(write_file, suffix, offset):
    text = f"time,level_m\n2020-01-01 00:00{suffix},1\n2020-01-01 01:00{suffix},2\n"
    assert (
        read_levels(GaugeRecordConfig(file=write_file(text), utc_offset_h=offset)).index[0].hour
        == 5
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,level_m\n2020-01-01 00:00,1\n", "has no time zone"),
        ("time_utc,level_m\n01/02/2020 00:00,1\n", "day/month or month/day"),
        ("time_utc,level_m\n43831.5,1\n", "is a number, not a date"),
        ("time_utc,level_m\n2020-01-01 00:00,1\n2020-01-01 01:00,250\n", "line 3.*check the units"),
        ("time_utc,level_m\n2020-01-01 00:00,1\n2020-01-01 00:00,2\n", "line 3.*occurs twice"),
        ("time_utc,level_m\n2020-01-01,1\n2020-01-02,2\n", "at least every 3 hours"),
    ],
)
def test_invalid_record_is_rejected_with_its_cause(write_file, text, message):
    with pytest.raises(UserError, match=message):
        read_levels(GaugeRecordConfig(file=write_file(text)))


def test_codes_and_long_gaps_stay_missing_and_directions_wrap(write_file):
    rows = [(0, 1, 350), (2, 3, 10), (3, 99, 999), (4, 0, 999), (9, 2, 99)]
    text = "time_utc,hs_m,tp_s,direction_deg\n"
    text += "".join(f"2020-01-01 {hour:02}:00,{hs},8,{direction}\n" for hour, hs, direction in rows)
    text += "2020-01-01 10:00,2,8,\n"
    waves = read_waves(WaveRecordConfig(file=write_file(text)))
    assert list(waves.index.hour) == [0, 1, 2, 9, 10]
    assert list(waves.hs_m) == [1, 2, 3, 2, 2]
    assert list(waves.direction_deg) == pytest.approx([350, 0, 10, 99, np.nan], nan_ok=True)


def test_hours_without_a_period_are_kept_on_request(write_file):
    rows = (f"2020-01-01 0{h}:00,{1 + h},{'' if 0 < h < 6 else 9},\n" for h in range(9))
    record = WaveRecordConfig(file=write_file("time_utc,hs_m,tp_s,direction_deg\n" + "".join(rows)))
    assert list(read_waves(record).hs_m) == [1, 7, 8, 9]
    waves = read_waves(record, need_period=False)
    assert (list(waves.hs_m), waves.tp_s.isna().sum()) == (list(range(1, 10)), 5)


@given(
    st.lists(st.floats(-1e5, 1e5), min_size=1, max_size=8),
    st.sampled_from([",.", ";,", ";.", "\t."]),
)
def test_numbers_round_trip_with_every_delimiter(tmp_path_factory, values, delimiter_and_decimal):
    path = tmp_path_factory.mktemp("numbers") / "table.csv"
    cells = [f"{value:.4f}".replace(".", delimiter_and_decimal[1]) for value in values]
    path.write_text(
        "".join(f"{a}{delimiter_and_decimal[0]}{b}\n" for a, b in [("a", "b"), *enumerate(cells)])
    )
    assert read_table(path, {"a": ["a"], "b": ["b"]}).parse_numbers("b") == pytest.approx(
        values, abs=1e-4
    )


def test_write_table_quotes_every_character_at_which_spreadsheets_split(tmp_path):
    write_table(tmp_path / "t.csv", pd.DataFrame({"a;b": ["c\td", 'e"', ";\t\r\n", None, "f"]}))
    assert (tmp_path / "t.csv").read_bytes() == b'"a;b"\n"c\td"\n"e"""\n";\t\r\n"\n""\nf\n'


@pytest.mark.parametrize(
    ("data_row", "expected"),
    [
        ("2020-01-01 00:00,1,8", ","),
        ("1, 2, 3", ","),
        ("202001010000 1,5 8,0", " "),
        ("1,5 2 3", " "),
        ("1,5;2", ";"),
        ("1,5|2", "|"),
    ],
)
def test_detect_delimiter_distinguishes_decimal_commas(data_row, expected):
    assert detect_delimiter(data_row) == expected


def test_formula_like_names_are_escaped_and_round_trip(tmp_path):
    names = ["=1+1", "@x", "-a", "'q", "-004", "NA", "a,b"]
    write_table(tmp_path / "t.csv", pd.DataFrame({"profile_id": names, "x": -1.5}))
    written = pd.read_csv(tmp_path / "t.csv", keep_default_na=False).profile_id
    assert list(written) == ["'=1+1", "'@x", "'-a", "''q", "-004", "NA", "a,b"]
    assert list(read_result_table(tmp_path / "t.csv").profile_id) == names
