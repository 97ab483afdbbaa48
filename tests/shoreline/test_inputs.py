"""Tables, geometries and temperatures, and the rules that clean them."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from shapely import LineString

from foredune.errors import UserError
from foredune.io.config import WaveRecordConfig
from foredune.io.records.daily_waves import read_daily_waves
from foredune.io.sea_temperature import read_seasonal_temperatures
from foredune.studies.shoreline.config import SurveySourceConfig, TemperatureConfig
from foredune.studies.shoreline.inputs.geometry import interpolate_points, sort_alongshore
from foredune.studies.shoreline.inputs.temperature import downscale_temperatures
from foredune.studies.shoreline.steps.surveys import clean_surveys

LONG_TABLE = """transect,date,position_m
T2,2001-07-13,10.5
T2,2002-07-01,8
T2,2003-07-01,7
T10,2001-07-13,99
T10,2003-07-01,96
"""


def clean_table(tmp_path, text, cleaning=None, **table):
    (tmp_path / "t.csv").write_text(text)
    table, cleaning = (
        {"file": str(tmp_path / "t.csv"), **table},
        {"min_surveys": 2, **(cleaning or {})},
    )
    return clean_surveys(
        SurveySourceConfig(table=table, distance_increases="seaward", cleaning=cleaning)
    )


@pytest.mark.parametrize(
    "text",
    [
        "Date,T2,T10\n2001-07-13,10.5,99\n2002-07-01,8,\n2003-07-01,7,96\n",
        "Shorelines by date\n\nDATE;T2;T10\n"
        "01.07.2003;7;96\n13.07.2001;10,5;99\n01.07.2002;8;-9999\n",
        ",dates,T2,T10,satname\n0,2001-07-13 23:07:44+00:00,10.5,99,L5\n"
        "1,2002-07-01 23:10:29+00:00,8,nan,L7\n2,2003-07-01 23:10:29+00:00,7,96,L7\n",
        "Chainage (m),Name,Time\n"
        + "".join(
            f"{z},{name},{day}\n"
            for name, day, z in (r.split(",") for r in LONG_TABLE.split()[:0:-1])
        ),
    ],
)
def test_every_layout_gives_the_same_positions(tmp_path, text):
    expected = clean_table(tmp_path, LONG_TABLE)
    assert expected.transects.transect.tolist() == ["T2", "T10"]
    assert expected.transects.net_movement_m.tolist() == [-3.5, -3]
    pd.testing.assert_frame_equal(
        clean_table(tmp_path, text, units="m").positions, expected.positions
    )


def test_years_feet_and_uncertainties(tmp_path):
    text = "transect,year,distance_ft,uncertainty\nA,1950,100,10\nA,1980,50,\nA,2001,0,5\n"
    rows = clean_table(tmp_path, text).positions
    assert rows.time.tolist() == ["1950-07-01", "1980-07-01", "2001-07-01"]
    np.testing.assert_allclose(rows.position_m, [30.48, 15.24, 0])
    np.testing.assert_allclose(rows.uncertainty_m, [3.048, 3.048, 1.524])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG_TABLE.replace("position_m", "x"), "no column with the position"),
        (LONG_TABLE.replace("position_m", "position"), "state the units"),
        (LONG_TABLE.replace("8", "eight"), "line 3, column position_m: 'eight' is not a number"),
        ("date,line,x\n2001-07-13,1,5\n2001-07-13,2,6\n", "is neither one row a date"),
        ("transect,date,position_m\nA,2001-07-13,5\n", "the most is 1"),
        ("transect,date,position_m\nA,2001-07-13,\n", "has no positions"),
    ],
)
def test_an_invalid_table_is_rejected_with_a_reason(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        clean_table(tmp_path, text)


def format_long_table(positions, step="1000D"):
    dates = pd.date_range("1980-01-01", periods=positions.shape[1], freq=step)
    rows = pd.DataFrame(positions, columns=dates).stack().rename_axis(["transect", "date"])
    table = rows.rename("position_m").reset_index()
    return table.assign(alongshore_m=50 * table.transect).to_csv(index=False)


@pytest.mark.parametrize(("seaward_change_m", "outlier_count"), [(-60, 0), (60, 3)])
def test_a_narrow_hot_spot_at_the_last_survey_is_retained(
    tmp_path, seaward_change_m, outlier_count
):
    positions = np.random.default_rng(0).normal(size=(30, 5))
    positions[14:17, -1] += seaward_change_m
    assert len(clean_table(tmp_path, format_long_table(positions))[2]) == outlier_count


def test_outliers_are_excluded_and_a_coastwide_retreat_is_retained(tmp_path):
    positions = np.random.default_rng(0).normal(size=(30, 5)) - [0, 10, 90, 100, 110]
    positions[[3, 12, 20], [0, 2, 4]] += 60
    positions[29, 1:] = np.nan
    _, transects, left_out = clean_table(tmp_path, format_long_table(positions))
    assert left_out.to_numpy().tolist() == [
        ["12", "1985-06-23", "an outlier"],
        ["20", "1990-12-14", "an outlier"],
        ["3", "1980-01-01", "an outlier"],
        ["29", "1980-01-01", "fewer than 2 surveys"],
    ]
    assert len(transects) == 29


def test_a_spike_in_a_series_is_excluded_and_a_storm_is_retained(tmp_path):
    positions = np.random.default_rng(0).normal(size=(1, 60))
    positions[0, 10] += 50
    positions[0, 30:] -= 50 * np.exp(-np.arange(30) / 10)
    assert clean_table(tmp_path, format_long_table(positions, "1D")).left_out.time.tolist() == [
        "1980-01-11"
    ]


def test_a_daily_series_is_thinned_and_the_exclusions_are_listed(tmp_path):
    positions, _, left_out = clean_table(tmp_path, format_long_table(np.zeros((2, 2500)), "1D"))
    assert 1600 < len(positions) <= 2000
    assert len(positions) + len(left_out) == 5000


def test_smoothing_averages_change_since_the_baseline_year(tmp_path):
    positions = np.array([[0, 100, 100], [0, 500, 470], [0, 300, 300], [0, 0, 0.0]])
    cleaning = {"smooth_m": 100, "baseline_year": 1981}
    transects = clean_table(tmp_path, format_long_table(positions), cleaning).transects
    np.testing.assert_allclose(transects.net_movement_m, [-15, -10, -10, 0])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [100, 120]),
        ({"crossing": "landward"}, [100, 180]),
        ({"extend_m": 50}, [100, 120, 230]),
        ({"survey": "year"}, [100]),
    ],
)
def test_crossings(tmp_path, options, expected):
    def write_layer(name, lines, crs, **columns):
        shapes = [LineString(np.add(line, [500_000, 7_300_000])) for line in lines]
        gpd.GeoDataFrame(columns, geometry=shapes, crs=32603).to_crs(crs).to_file(tmp_path / name)
        return str(tmp_path / name)

    spit = [(-99, 120), (99, 120), (99, 180), (-99, 180)]
    lines = [[(-99, y), (99, y)] for y in (50, 100)] + [spit, [(-99, 230), (99, 230)]]
    dates = ["1990-07-13", "2000-07-13", "2000-08-13", "2010-07-13"]
    positions, transects, left_out = clean_surveys(
        SurveySourceConfig(
            shorelines={"file": write_layer("s.shp", lines, 4326, Date=dates), **options},
            transects={
                "file": write_layer("t.gpkg", [[(x, 0), (x, 200)] for x in (60, 0, 900)], 32603)
            },
            distance_increases="landward",
            cleaning={"min_surveys": 2},
        )
    )
    np.testing.assert_allclose(positions.query("transect == '0'").position_m, [50, *expected])
    assert transects[["transect", "alongshore_m"]].to_numpy().tolist() == [["1", 0], ["0", 60]]
    np.testing.assert_allclose(transects.net_movement_m, 50 - expected[-1])
    assert set(left_out.reason) == {"a further crossing in one survey", "no positions"}


@given(st.integers(1, 60), st.floats(0, 4.5), st.integers(0, 99))
def test_shuffled_transects_are_sorted_along_a_curved_coast(transect_count, total_angle, seed):
    rng = np.random.default_rng(seed)
    steps = np.where(rng.random(transect_count) < 0.1, 80, 50) * np.exp(
        1j * np.linspace(0, total_angle, transect_count)
    )
    shuffle = rng.permutation(transect_count)
    points = np.column_stack([steps.cumsum().real, steps.cumsum().imag])[shuffle] + 7e6
    order = sort_alongshore(points)
    assert shuffle[order].tolist() in (
        list(range(transect_count)),
        list(range(transect_count))[::-1],
    )
    assert points[order[0], 0] <= points[order[-1], 0]


@given(st.floats(-500, 500))
def test_a_point_may_lie_beyond_its_transect(distance):
    point = interpolate_points(np.array([LineString([(0, 0), (30, 40)])]), np.array([distance]))
    np.testing.assert_allclose(point, [[0.6 * distance, 0.8 * distance]], atol=1e-6)


def test_daily_waves_keep_energy_and_cross_north(tmp_path):
    rows = ["2001-01-01T03Z,1,8,350", "2001-01-01T15Z,1,10,10", "2001-01-03T00Z,3,9,90"]
    rows += ["2001-01-03T12Z,4,9,90", "2001-01-03T15Z,99,99,999"]
    text = "\n".join(["time_utc,hs_m,tp_s,direction_deg", *rows]).replace("Z", ":00")
    (tmp_path / "w.csv").write_text(text)
    daily = read_daily_waves(WaveRecordConfig(file=str(tmp_path / "w.csv")))
    np.testing.assert_allclose(daily.hs_m, [1, np.nan, 12.5**0.5])
    np.testing.assert_allclose(np.cos(np.radians(daily.direction_deg)), [1, np.nan, 0], atol=1e-9)


def write_field(path, summers, first_year=2000, curvilinear=False):
    """Warmer to the east by 1 degree a degree, with land south of 70 N and cold other months."""
    east, north = np.meshgrid(np.arange(200.0, 212), np.arange(68.0, 74))
    monthly = np.add.outer(summers, [-2] * 7 + [1, -1] + [-2] * 3).ravel()
    field = np.where(north < 70, np.nan, monthly[:, None, None] + east - 205)
    time = pd.date_range(f"{first_year}-01-01", periods=monthly.size, freq="MS")
    coordinates = {"lat": ("j", north[:, 0]), "lon": ("i", east[0])}
    if curvilinear:
        coordinates = {"nav_lat": (("j", "i"), north), "nav_lon": (("j", "i"), east - 360)}
    xr.Dataset({"SST": (("time", "j", "i"), field)}, {"time": time, **coordinates}).to_netcdf(path)
    return str(path)


@pytest.mark.parametrize("curvilinear", [False, True])
def test_temperature_is_interpolated_at_sea_and_nearest_neighbour_on_land(tmp_path, curvilinear):
    file = write_field(tmp_path / "t.nc", np.array([4, 6]) + 273.15, curvilinear=curvilinear)
    seasons = read_seasonal_temperatures(
        [file], None, (8, 9), np.array([[-154.5, 71.3], [-153.1, 69.8]])
    )
    np.testing.assert_allclose(seasons.loc[[2000, 2001]], [[4.5, 6], [6.5, 8]], atol=0.01)
    with pytest.raises(UserError, match="no water within 400 km"):
        read_seasonal_temperatures([file], None, (8, 9), np.array([[4.0, 52.0]]))


def test_the_delta_method_removes_a_models_bias(tmp_path):
    (tmp_path / "o.csv").write_text(
        "year,temperature_c\n" + "".join(f"{y},3\n" for y in range(2000, 2006))
    )
    past = write_field(tmp_path / "past.nc", np.full(6, 9.0))
    future = write_field(tmp_path / "future.nc", np.array([10.0, 11]), 2006)
    coordinates = {"transect": ["A"], "longitude": -154.5, "latitude": 71.3}
    transects = pd.DataFrame(
        coordinates | {"baseline_time": "1999-08-01", "last_time": "2005-08-01"}
    )

    def downscale(files, last_year):
        settings = TemperatureConfig(
            observed=str(tmp_path / "o.csv"), scenarios={"hot": {"m": files}}
        )
        return downscale_temperatures(settings, transects, last_year)

    data = downscale([past, future], 2007)
    np.testing.assert_allclose(data.temperature[0, 0], [3] * 7 + [4, 5], atol=1e-5)
    assert data.filled_years == 1
    with pytest.raises(UserError, match="lacks the year 2008"):
        downscale([past, future], 2010)
    with pytest.raises(UserError, match="Add its historical run"):
        downscale([future], 2007)


def test_deering_matches_the_usgs(reference_data_directory):
    data_directory = reference_data_directory / "data/observations/chukchi_usgs"
    transects = clean_surveys(
        SurveySourceConfig(
            shorelines={
                "file": str(data_directory / "WestChukchi_shorelines.shp"),
                "survey": "year",
            },
            transects={"file": str(data_directory / "WestChukchi_exposed_STepr_rates.shp")},
            distance_increases="landward",
            cleaning={"min_surveys": 2, "baseline_year": 1970, "outlier_sd": None},
        )
    ).transects.set_index("transect")
    usgs = gpd.read_file(
        data_directory / "Deering_transect_points_2016_fw.shp", ignore_geometry=True
    )
    np.testing.assert_allclose(
        transects.net_movement_m[usgs.FID_WestCh.astype(str)], usgs.NSM, 0, 0.05
    )
