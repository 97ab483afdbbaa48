import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st

from foredune.coastal.profiles import UnusableProfileError, find_landmarks
from foredune.errors import UserError
from foredune.studies.road.config import RoadSurveyConfig
from foredune.studies.road.inputs.lidar import fill_gaps
from foredune.studies.road.inputs.surveys import measure_survey
from foredune.studies.road.models import indicators

FOOT, MHW, ROAD_X = 0.3048, 0.5, 130
# Sea, shoreline at 20, toe at 60, crest at 76, heel, road, marsh, and the estuary from 300.
X = np.array([0, 20, 60, 76, 100, 130, 280, 320, 500.0])
Z = np.array([-0.5, 0.5, 2.5, 6.5, 1.5, 1.5, 1.5, -0.5, -0.5])
EXPECTED_INDICATORS = {
    "island_width_m": 280,
    "crest_elevation_m": 6.5,
    "road_elevation_m": 1.5,
    "crest_above_road_m": 5,
    "road_to_ocean_m": 110,
    "volume_m3_per_m": 40 * 2 / 2 + 16 * (2 + 6) / 2 + 24 * (6 + 1) / 2 + 30 * 1,
    "road_to_estuary_m": 170,
    "beach_width_m": 40,
    "beach_slope": 0.05,
    "toe_elevation_m": 2.5,
    "road_to_toe_m": 70,
    "wave_angle_deg": 30,
}


def measure_transects(wave_direction=350, **settings):
    transects, _, _ = measure_survey("s", RoadSurveyConfig(**settings), MHW, wave_direction)
    return transects


@pytest.mark.parametrize(("units", "scale"), [("m", 1), ("ft", FOOT)])
@pytest.mark.parametrize(("x_increases", "sign"), [("landward", 1), ("seaward", -1)])
def test_a_piecewise_linear_profile_gives_the_analytical_indicators(
    tmp_path, units, scale, x_increases, sign
):
    profile = {"profile_id": "a", "x": (700 + sign * X) / scale, "z": Z / scale}
    pd.DataFrame(profile).to_csv(tmp_path / "p.csv", index=False)
    (tmp_path / "t.csv").write_text(
        f"profile_id,chainage,road_x,shore_normal\na,0,{(700 + sign * ROAD_X) / scale},20\n"
    )
    files = {"profiles": str(tmp_path / "p.csv"), "transects": str(tmp_path / "t.csv")}
    actual = measure_transects(**files, units=units, x_increases=x_increases)
    assert actual.iloc[0][list(EXPECTED_INDICATORS)].to_dict() == pytest.approx(EXPECTED_INDICATORS)


def write_coast(directory, normal, scale=1, road_x=ROAD_X + 4, reverse=False):
    """Write the profile X, Z along a straight coast, on the meridian of a UTM zone."""
    origin, crs = np.array([500_000, 3_900_000]), "EPSG:32618"
    inland = -np.array([np.sin(np.radians(normal)), np.cos(np.radians(normal))])
    alongshore, cells = inland[::-1] * [1, -1], np.arange(-600, 600) + 0.5
    z = np.interp(cells * inland[0] + cells[::-1, None] * inland[1], X, Z)
    transform = rasterio.Affine(1, 0, origin[0] - 600, 0, -1, origin[1] + 600)
    with rasterio.open(
        directory / "z.tif", "w", "GTiff", 1200, 1200, 1, crs, transform, "float32", -9999
    ) as raster:
        raster.write(np.where(z < 0.3, -9999, z / scale), 1)
    for name, x, half_length in (("road", road_x, 50), ("shoreline", 20, -300 if reverse else 300)):
        line = shapely.LineString(
            origin + x * inland + np.outer([-half_length, half_length], alongshore)
        )
        gpd.GeoSeries([line], crs=crs).to_crs(4326).to_file(directory / f"{name}.geojson")
    lines = {name: str(directory / f"{name}.geojson") for name in ("road", "shoreline")}
    grid = {"file": str(directory / "z.tif"), "units": "m" if scale == 1 else "ft"}
    return {"grid": grid, "road_width_m": 8, **lines}


@pytest.mark.parametrize(("normal", "scale"), [(90, 1), (270, FOOT), (0, 1), (215, FOOT)])
def test_a_grid_gives_the_same_indicators_for_any_coast_orientation(tmp_path, normal, scale):
    actual = measure_transects(
        normal - 30, **write_coast(tmp_path, normal, scale, reverse=scale != 1)
    )
    assert len(actual) >= 5
    for _, transect in actual.iterrows():
        assert transect[list(EXPECTED_INDICATORS)].to_dict() == pytest.approx(
            EXPECTED_INDICATORS, rel=0.03
        )


def test_a_disconnected_road_or_one_outside_the_grid_is_rejected(tmp_path):
    with pytest.raises(UserError, match="no elevations at the road"):
        measure_transects(**(survey := write_coast(tmp_path, 90, road_x=900)))
    road = gpd.read_file(survey["road"]).geometry
    pd.concat([road, road.translate(0.1)], ignore_index=True).to_file(survey["road"])
    with pytest.raises(UserError, match="2 separate pieces"):
        measure_transects(**survey)


def test_toe_and_crest_are_those_of_the_dune_study():
    x = np.arange(500.0)
    z = np.interp(x, X, Z) + np.random.default_rng(1).normal(0, 0.05, x.size)
    landmarks = find_landmarks(x, z, MHW)
    actual = indicators.measure_indicators(x, z, ROAD_X, MHW, "landward").indicators
    assert actual["toe_elevation_m"] == pytest.approx(landmarks.toe_z_m)
    assert actual["crest_elevation_m"] == pytest.approx(landmarks.crest_z_m)


def test_a_flattened_dune_is_measured_and_a_ridge_behind_the_road_does_not_count():
    z = MHW + (Z - MHW) / 10
    z[6] = 9
    actual = indicators.measure_indicators(X, z, ROAD_X, MHW, "landward").indicators
    assert (actual["crest_elevation_m"], actual["road_to_toe_m"]) == pytest.approx((1.1, 70))


def test_a_ditch_is_no_estuary_and_a_survey_that_ends_on_land_gives_no_width():
    x, z = np.insert(X, 6, [140, 145, 150]), np.insert(Z, 6, [1.5, -0.5, 1.5])
    assert (
        indicators.measure_indicators(x, z, ROAD_X, MHW, "landward").indicators["island_width_m"]
        == 280
    )
    assert np.isnan(
        indicators.measure_indicators(x[:-2], z[:-2], ROAD_X, MHW, None)[0]["island_width_m"]
    )


def test_the_estuary_is_not_taken_for_the_ocean():
    with pytest.raises(UnusableProfileError, match="x_increases must be set"):
        indicators.measure_indicators(X[2:], Z[2:], ROAD_X, MHW, None)


def test_a_lidar_gap_that_may_hide_the_dune_is_not_interpolated():
    x = np.arange(-20, 480.0)
    z = np.where((x > 35) & (x < 80), np.nan, np.interp(x + 20, X, Z))
    with pytest.raises(UnusableProfileError, match="gap"):
        fill_gaps(x, z, 110, MHW)


@given(st.lists(st.floats(-1, 9, width=16), min_size=4, max_size=30), st.floats(0.05, 1))
def test_indicators_do_not_depend_on_the_profile_direction(elevations, road_fraction):
    z = np.array([-1, *elevations])
    x = 10.0 * np.arange(z.size)
    outcomes = []
    for sign, x_increases in ((1, "landward"), (-1, "seaward")):
        try:
            line = (sign * x)[::sign], z[::sign]
            outcomes.append(
                indicators.measure_indicators(
                    *line, sign * road_fraction * x[-1], MHW, x_increases
                )[0]
            )
        except UnusableProfileError:
            outcomes.append({})
    assert outcomes[0] == pytest.approx(outcomes[1], nan_ok=True)
    assert all(outcomes[0].get(name, 0) >= 0 for name in ("beach_width_m", "road_to_toe_m"))


def test_the_mean_direction_is_circular_and_weighted_by_the_energy_of_storm_waves():
    waves = pd.DataFrame({"hs_m": [3, 4, 2, 9], "direction_deg": [270, 0, 180, np.nan]})
    assert indicators.compute_mean_wave_direction(waves) == pytest.approx(
        360 - np.degrees(np.arctan(9 / 16))
    )
    assert indicators.compute_mean_wave_direction(waves[2:]) is None
    assert indicators.compute_wave_angle(np.array([10, 340, 170]), 350).tolist() == [20, 10, 90]


PUBLISHED_HEADER = (
    "Transect;Island Width (ft);Dune Crest Elevation (ft);Road Elevation (ft);"
    "Dune Crest Height above Road (ft);EOP to Ocean Shore (ft);Volume per Length (ft³/ft);"
    "EOP to Estuary Shore (ft);Beach Width (ft);Beach Slope;Dune Toe Elevation (ft);"
    "EOP to Dune Toe (ft);Shore Orientation (degrees)"
)


def test_the_published_table_layout_in_feet_is_converted(tmp_path):
    scales = np.array([FOOT] * 5 + [FOOT**2, FOOT, FOOT, 1, FOOT, FOOT, 1])
    row = ";".join(map(str, list(EXPECTED_INDICATORS.values()) / scales)).replace(".", ",")
    (tmp_path / "t.csv").write_text(f"NC 12\n\n{PUBLISHED_HEADER}\n10;{row}\n9;-9999{';1' * 11}\n")
    actual = measure_transects(indicators=str(tmp_path / "t.csv"), spacing_m=15)
    assert actual.chainage_m.tolist() == [135, 150]
    assert np.isnan(actual.island_width_m.iat[0])
    assert actual.iloc[1][list(EXPECTED_INDICATORS)].to_dict() == pytest.approx(EXPECTED_INDICATORS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,chainage_m,beach_width\n1,0,5", "state the units of column beach_width"),
        ("id,beach_width_m\n1,5", "needs a column chainage"),
        ("id,chainage_m,beach_slope\n1,0,5", "line 2, column beach_slope: '5' is outside"),
        ("id,chainage_m,beach_slope\n1,0,.1\n1,9,.1", "line 3, column id: '1' occurs twice"),
        ("id,chainage_m,width\n1,0,5", "has none of the indicators"),
    ],
)
def test_an_invalid_table_is_rejected_with_location_and_reason(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        measure_transects(indicators=str(tmp_path / "t.csv"))
