"""A column that could change the result is used or rejected by name, in every kind of table."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from foredune.cli.predict_settings import parse_input_settings
from foredune.errors import UserError
from foredune.io.config import ColumnConfig, ProfileFileConfig
from foredune.io.profiles.reader import read_survey, read_survey_frame
from foredune.io.records.forecast_files import ForecastFilesConfig, read_forecast
from foredune.io.shorelines.config import PositionTableConfig
from foredune.io.shorelines.reader import read_positions
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.io.spatial.grids import read_grid
from foredune.io.storm_table import convert_storm_frame, read_storm_table
from foredune.studies.calibrate.inputs.surveys import read_surveys, read_volumes
from foredune.studies.calibrate.site_config import ObservationsConfig
from foredune.studies.road.config import ImpactsConfig, RoadSurveyConfig
from foredune.studies.road.inputs.impacts import read_impacts
from foredune.studies.road.inputs.transect_tables import read_indicators

X = np.arange(0.0, 300, 10)
Z = np.interp(X, [0, 30, 80, 290], [4, 8, 2, -6]).round(2)
PROFILE = pd.DataFrame({"profile_id": "A", "x": X, "z": Z})
LATER = PROFILE.assign(x=X + 3, z=Z - 0.8)


@pytest.fixture
def read_profiles(write_file):
    def read_frame(frame, **settings):
        return read_survey(
            ProfileFileConfig(file=write_file(frame.to_csv(index=False)), **settings), "m"
        )

    return read_frame


@pytest.mark.parametrize(
    "frame",
    [
        PROFILE.assign(x=79_000 + 0.7 * X, y=449_000 + 0.7 * X, chainage=X),
        PROFILE.assign(x=0.94 * X, Y=0.34 * X, distance_m=X),
        PROFILE.assign(
            easting=0.5 * X, northing=0.87 * X, lon=4, lat=52, note="sand", id=range(30)
        ),
        PROFILE.assign(x=np.where(X > 0, 79_000 + X, np.nan), chainage=X),
        PROFILE.assign(y=250, chainage=1200),
        PROFILE.assign(elevation=Z, x_cm=X * 100, method="GPS", quality="RTK fixed"),
        PROFILE.assign(substrate=["sand", "shell"] * 15, satellites=[7, 8, 9] * 10, Datum="NAP"),
        PROFILE.assign(time=pd.date_range("2021-03-01 09:00", periods=30, freq="min")),
        PROFILE.sample(frac=1, random_state=1),
        PROFILE.sort_values("x", key=lambda x: x.astype(str)),
        PROFILE.rename(columns={"x": "Chainage (m)", "z": "z (m NAP)"}),
        PROFILE.assign(z=Z * 100).rename(columns={"z": "Elevation [cm above chart datum]"}),
        PROFILE.assign(x=X / 0.3048, z=Z / 0.3048, Units="feet"),
    ],
)
def test_survey_distances_are_independent_of_other_columns(read_profiles, frame):
    for (profile,) in (read_profiles(frame), read_survey_frame(frame)):
        assert (profile.x, profile.z) == (pytest.approx(X), pytest.approx(Z))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (PROFILE.assign(x=0.94 * X, y=0.34 * X), "'x' holds map coordinates"),
        (PROFILE.assign(x=500_000 + X), "'x' holds map coordinates"),
        (PROFILE.assign(afstand=1.2 * X), "'x' and 'afstand' are both candidates"),
        (PROFILE.assign(easting_ft=X), "state the units of column x"),
        (PROFILE.assign(chainage=2 * X), "'x' and 'chainage' are both candidates"),
        (PROFILE.assign(z_corrected=Z + 1), "'z' and 'z_corrected' are both candidates"),
        (PROFILE.assign(datum_offset=0.5), "'datum_offset' is not read"),
        (PROFILE.assign(z_units="ft"), "'z_units' is not read"),
        (PROFILE.rename(columns={"x": "distance_ft"}), "state the units of column z"),
        (PROFILE.assign(z=np.where(X == 200, 150, Z)), "elevation 150 at x = 200 m"),
        (pd.concat([PROFILE, LATER]), "covers the same x several times"),
        (pd.concat([PROFILE, LATER[::-1]]), "covers the same x several times"),
        (pd.concat([PROFILE.assign(line=1), LATER.assign(line=2)]), "'line' divides profile A"),
        (
            pd.concat([PROFILE.assign(phase="pre"), LATER.assign(phase="post")]).sort_values("x"),
            "'phase' divides profile A",
        ),
    ],
)
def test_ambiguous_survey_is_rejected_by_column_name(read_profiles, frame, message):
    with pytest.raises(UserError, match=message):
        read_profiles(frame)


@pytest.mark.parametrize("column_name", ["SurveyDate", "Datum", "time", "survey_year", "acq date"])
def test_repeat_surveys_are_split_by_any_date_column(read_profiles, column_name):
    dates = ["2021", "2023"] if "year" in column_name else ["2021-03-01", "2023-03-01"]
    surveys = [
        survey.assign(**{column_name: date})
        for survey, date in zip((PROFILE, LATER), dates, strict=True)
    ]
    first, second = read_profiles(pd.concat(surveys).sort_values("x"))
    assert (first.name, first.line, second.name) == (f"A {dates[0]}", "A", f"A {dates[1]}")
    assert (first.z, second.z) == (pytest.approx(Z), pytest.approx(Z - 0.8))


@pytest.mark.parametrize("code", [99.99, -99, 9.99, -100, -10000, 32767])
def test_missing_value_code_in_profile_is_dropped(read_profiles, code):
    (profile,) = read_profiles(PROFILE.assign(z=np.where(X == 250, code, Z)))
    assert profile.z == pytest.approx(Z[X != 250])


def test_real_elevation_that_resembles_a_code_is_kept(read_profiles):
    for crest in (9.99, 99):
        assert read_profiles(PROFILE.assign(z=Z - 8 + crest))[0].z.max() == pytest.approx(crest)


def test_config_chooses_renames_or_ignores_a_column(read_profiles):
    frame = PROFILE.assign(chainage=2 * X, Hoogte=100 * Z + 100)
    assert read_profiles(frame, x="chainage")[0].x[-1] == 580
    (profile,) = read_profiles(
        frame, ignore_columns=["chainage", "z"], rename_columns={"hoogte": "z_cm"}
    )
    assert (profile.x, profile.z) == (pytest.approx(X), pytest.approx(Z + 1))
    with pytest.raises(UserError, match=r"no column 'Hogte'.*Did you mean 'Hoogte'"):
        read_profiles(frame, rename_columns={"Hogte": "z"})


STORM = {"storm": "a", "hs_m": 6, "tp_s": 11, "surge_m": 2, "duration_h": 40}


@pytest.mark.parametrize(
    "columns",
    [{"sea_level_rise_cm": 30.48}, {"SLR (ft)": 1}, {"slr_m": 0.3048, "return_period": 100}],
)
def test_sea_level_rise_is_read_in_its_unit(columns):
    table = convert_storm_frame(pd.DataFrame([STORM | columns]))
    assert table.parse_numbers("sea_level_rise_m") == pytest.approx([0.3048])


@pytest.mark.parametrize(
    "column_name",
    ["sea_level_rise", "SLR", "slr_2100", "zeespiegelstijging", "tide", "extra_m", "dSL"],
)
def test_possible_water_level_column_is_rejected_unless_ignored(write_file, column_name):
    path = Path(write_file(pd.DataFrame([STORM | {column_name: 1}]).to_csv(index=False)))
    with pytest.raises(UserError, match=f"column '{column_name}'"):
        read_storm_table(path)
    settings = parse_input_settings(
        [f"storms.ignore_columns={column_name}"], ProfileFileConfig(file=""), False
    )
    assert settings.storms == ColumnConfig(ignore_columns=[column_name])
    assert "sea_level_rise_m" not in read_storm_table(path, settings.storms)


def test_predict_settings_apply_to_the_survey_or_are_rejected():
    survey = parse_input_settings(
        ["profiles.x=d"], ProfileFileConfig(file="a", units="ft"), True
    ).survey
    assert survey == ProfileFileConfig(file="a", units="ft", x="d")
    for pair in ("units=m", "profiles.nonsense=1", "forecast.units=m"):
        with pytest.raises(UserError, match="--set"):
            parse_input_settings([pair], survey, False)


def test_forecast_rejects_a_sea_level_rise_and_reports_an_unused_direction(write_file):
    text = "time,hs_m,tp_s,level_m,{}\n2030-01-01 00:00,4,9,1,1\n2030-01-01 01:00,4,9,1,1\n"
    with pytest.raises(UserError, match="'slr_m' is not read"):
        read_forecast(ForecastFilesConfig(file=write_file(text.format("slr_m"))))
    assert (
        "'Dir' is not used"
        in read_forecast(ForecastFilesConfig(file=write_file(text.format("Dir")))).warnings[0]
    )


@pytest.mark.parametrize(
    "text",
    [
        "transect,year,month,day,position_m,uncertainty_ft\nT1,2001,1,15,100,10\n",
        "transect,Year,Month,position_cm,uncertainty_m\nT1,2001,Jan,10000,3.048\n",
        "date,year,T1_m,T2_m,mean,tide_m,Hm0,Hs,uncertainty\n2001-01-15,2001,100,,9,1,2,2,3.048\n",
        "date,T1_m,T2_m,T2_flag,uncertainty\n2001-01-15,100,7,bad,3.048\n",
    ],
)
def test_shoreline_date_uncertainty_and_transect_columns_are_selected(write_file, text):
    (row,) = read_positions(PositionTableConfig(file=write_file(text))).itertuples()
    assert (row.transect[:2], row.time) == ("T1", pd.Timestamp("2001-01-15"))
    assert (row.position_m, row.uncertainty_m) == pytest.approx((100, 3.048))


@pytest.mark.parametrize(
    ("text", "column_name"),
    [
        ("date,T1,T2,gemiddelde\n2001-01-15,1,3,2\n", "gemiddelde"),
        ("date,North,South,wave_power\n2001-01-15,1,3,2\n", "wave_power"),
        ("transect,year,doy,position\nT1,2001,15,1\nT1,2001,200,2\n", "doy"),
        ("transect,date,position,rmse\nT1,2001-01-15,1,5\n", "rmse"),
        ("transect,date,position,distance\nT1,2001-01-15,1,5\n", "distance"),
        ("site,transect,date,position\nA,1,2001-01-15,1\nB,1,2001-02-15,2\n", "site"),
    ],
)
def test_ambiguous_shoreline_column_is_rejected_unless_ignored(write_file, text, column_name):
    with pytest.raises(UserError, match=f"'{column_name}'"):
        read_positions(PositionTableConfig(file=write_file(text), units="m"))
    assert len(
        read_positions(
            PositionTableConfig(file=write_file(text), units="m", ignore_columns=column_name)
        )
    )


def test_transects_with_mixed_names_can_be_listed(write_file):
    file = write_file("date,T1,T2,Pier\n2001-01-15,1,3,2\n")
    rows = read_positions(
        PositionTableConfig(file=file, units="m", transect_columns=["T1", "Pier"])
    )
    assert list(rows.transect) == ["T1", "Pier"]


def test_damage_column_is_read_and_a_similar_one_rejected(write_file):
    text = "storm,start_m,end_m,{}\nA,0,100,yes\nA,100,200,no\n"
    impacts = read_impacts(ImpactsConfig(file=write_file(text.format("Damage")), unlisted="spared"))
    assert list(impacts.rows.impacted) == [1, 0]
    for column_name in ("damage_level", "closed"):
        with pytest.raises(UserError, match=f"'{column_name}' is not read"):
            read_impacts(
                ImpactsConfig(file=write_file(text.format(column_name)), unlisted="spared")
            )
    with pytest.raises(UserError, match="'impacted' and 'damaged' are both candidates"):
        read_impacts(
            ImpactsConfig(file=write_file("storm,id,impacted,damaged\nA,1,1,no\nA,2,0,yes\n"))
        )


def test_road_indicators_are_read_with_a_datum_or_rejected_by_name(write_file):
    def read_with_column(column_name):
        file = write_file(
            f"transect_id,chainage_ft,{column_name},Beach Width (ft)\n1,0,14,90\n2,50,-99,80\n"
        )
        return read_indicators(Path(file), RoadSurveyConfig(indicators=file))

    crests = read_with_column("Dune Crest Elevation (ft NAVD88)").crest_elevation_m
    assert list(crests) == pytest.approx([14 * 0.3048, np.nan], nan_ok=True)
    for column_name in (
        "Crest Height (ft)",
        "Road Elev",
        "island_widht_m",
        "Kruin (m)",
        "Volume (yd3/ft)",
    ):
        with pytest.raises(UserError, match="is not read, but may hold"):
            read_with_column(column_name)


def test_volumes_with_a_thousands_point_are_not_read_as_decimals(write_file):
    def read_changes(*cells, separator=";"):
        rows = [("area", "date", "change_m3"), *(("a", "2021-02-01", cell) for cell in cells)]
        file = write_file("\n".join(map(separator.join, rows)))
        return [volume.change_m3 for volume in read_volumes(ObservationsConfig(volumes=file))]

    for separator in ";\t":
        with pytest.raises(
            UserError, match=r"line 2.*'-60.000' could have a decimal or a thousands"
        ):
            read_changes("-60.000", "500", separator=separator)
    assert read_changes("-60.000", "1.200.000") == [-60_000, 1_200_000]
    assert read_changes("-60.000", "0.5", "-9999") == [-60, 0.5]


def test_calibration_profiles_accept_chainage_and_require_one_transect(write_file):
    def read_bed_levels(frame, **settings):
        source = {"file": write_file(frame.to_csv(index=False)), "units": "m", **settings}
        site = SimpleNamespace(x=X, is_1d=True)
        return list(read_surveys(ObservationsConfig(profiles=[source]), site, None))

    timed = PROFILE.rename(columns={"x": "Chainage"}).assign(date="2020-01-31", time="18:00")
    (survey,) = read_bed_levels(timed)
    assert (survey.time.hour, survey.bed) == (18, pytest.approx(Z))
    lines = pd.concat([PROFILE, LATER.assign(profile_id="B")])
    for frame in (lines, lines.rename(columns={"profile_id": "raai"})):
        with pytest.raises(UserError, match="Choose one with `where`"):
            read_bed_levels(frame, at="1 d")
    assert read_bed_levels(lines, at="1 d", where={"profile_id": "A"})[0].bed == pytest.approx(Z)


def test_point_levels_are_converted_and_missing_codes_dropped(write_file):
    def read_levels(last_level, header="x,y,z (ft NAVD88)", **settings):
        rows = "".join(f"{100 * i},{i},{z}\n" for i, z in enumerate([1, 2, 3, last_level]))
        return read_grid(
            GridFileConfig(file=write_file(f"{header}\n{rows}"), xy_units="m", **settings)
        )

    for code in (-10000, -999.9, 9999):
        assert read_levels(code).z == pytest.approx([0.3048, 0.6096, 0.9144])
    with pytest.raises(UserError, match="-5000 ft lies far from all other levels"):
        read_levels(-5000)
    assert read_levels(-5000, no_data=-5000).z.size == 3
    assert read_levels(4, "N,E,H", units="m", positive="up").y[-1] == 300
