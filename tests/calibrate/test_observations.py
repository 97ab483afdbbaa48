"""Surveys, areas and times on a model's cells, with a plane beach that retreats."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foredune.errors import UserError
from foredune.studies.calibrate.config import ScoreConfig, WaveYearsConfig
from foredune.studies.calibrate.models.bed_levels import BedLevelSeries
from foredune.studies.calibrate.models.site import build_site
from foredune.studies.calibrate.models.targets import (
    build_targets,
    find_scored_volumes,
    require_targets,
)
from foredune.studies.calibrate.models.wave_years import select_wave_years
from foredune.studies.calibrate.site_config import ObservationsConfig, SiteConfig
from foredune.studies.calibrate.steps.observe import build_observations

DAYS = np.array([0, 10, 20.0])
WEST_POLYGON = [[0, 0], [200, 0], [200, 200], [0, 200]]


def compute_bed_level(x, day):
    """A slope of 1 in 50 whose shoreline retreats a metre a day."""
    return (x - 150 - day) / 50


def build_beach_run(rotation_deg=0.0):
    x, y = (
        values.ravel() for values in np.meshgrid(np.arange(5, 300, 10.0), np.arange(10, 400, 20.0))
    )
    rotated = (x + 1j * y) * np.exp(1j * np.radians(rotation_deg))
    arrays = {"x": rotated.real, "y": rotated.imag, "area": 200 + 0 * x, "time": DAYS * 86400}
    return BedLevelSeries.from_arrays(
        "run", {**arrays, "zb": compute_bed_level(x, DAYS[:, None])}, {"start": "2020-01-01"}
    )


def match_observations(observations, run=None, until=None, **site):
    return build_observations(
        run or build_beach_run(),
        SiteConfig(**site),
        ObservationsConfig(**observations),
        None,
        until,
    )


def write_points(path, x, y, day):
    x, y = (values.ravel() for values in np.meshgrid(x, y))
    pd.DataFrame({"x_m": x, "y_m": y, "elevation_m": compute_bed_level(x, day)}).to_csv(
        path, index=False
    )
    return str(path)


@given(st.floats(0, 360))
def test_shoreline_and_volume_do_not_depend_on_the_grid_s_rotation(rotation_deg):
    run = build_beach_run(rotation_deg)
    site = build_site(run, SiteConfig(areas={"half": {"alongshore_m": [-1, 190]}}))
    assert site.compute_shoreline_changes(run.z[-1:]) == pytest.approx(-20, abs=0.01)
    assert site.compute_volume_changes(run.z[-1:])[0, 0] == pytest.approx(
        -20 / 50 * 300 * 200, rel=1e-4
    )


def test_an_area_may_be_listed_before_its_parts():
    halves = {"a": {"alongshore_m": [-1, 190]}, "b": {"alongshore_m": [190, 400]}}
    site = build_site(
        build_beach_run(), SiteConfig(areas={"both": {"parts": ["a", "b"]}, **halves})
    )
    assert site.names == ["both", "a", "b"]
    assert site.inside.sum(axis=1).tolist() == [600, 300, 300]
    with pytest.raises(ValueError, match="is a part of itself"):
        SiteConfig(areas={"a": {"parts": ["b"]}, "b": {"parts": ["a"]}})


def test_a_survey_with_gaps_is_compared_where_it_has_data(tmp_path):
    half_survey = write_points(
        tmp_path / "a.csv", np.arange(0, 301, 7.0), np.arange(0, 201, 25.0), 15
    )
    site, observed = match_observations(
        {"surveys": [{"file": half_survey, "at": "2020-01-16"}]}, areas={"all": {}}
    )
    assert observed.volume_share == pytest.approx([0.5], abs=0.03)
    predicted = observed.compute_predictions(site, build_beach_run())
    skills = {
        name: target.compute_skill(target.select_predictions(predicted))
        for name, target in require_targets(site, observed, {}).items()
    }
    assert skills == pytest.approx({"bed": 1, "shoreline": 1, "volume": 1}, abs=1e-6)
    assert 0.4 < np.isnan(observed.shoreline).mean() < 0.6


@pytest.mark.parametrize("lines", [[110.0], [110.0, 350.0]])
def test_widely_spaced_lines_determine_only_the_cells_they_cross(tmp_path, lines):
    file = write_points(tmp_path / "a.csv", np.arange(6, 294, 3.0), lines, 10)
    site, observed = match_observations({"surveys": [{"file": file, "at": "10 d"}]})
    surveyed = np.isfinite(observed.bed[0])
    assert sorted(set(site.y[surveyed])) == lines
    assert (observed.bed[0] - site.initial)[surveyed] == pytest.approx(-0.2, abs=1e-5)


def test_a_calendar_maps_dates_and_until_holds_out_later_observations(tmp_path):
    (tmp_path / "calendar.csv").write_text("Date;Days\n2020-01-01;0\n2020-03-01;20\n")
    (tmp_path / "v.csv").write_text(
        "Volumes\n\nArea;Date;Change (m3);Error (m3)\nw;31-01-2020;-8000,0;10\nw;01-03-2020;-1;\n"
        "w;01-03-2021;-5;\n"
    )
    settings = {
        "areas": {"w": {"polygon": WEST_POLYGON}},
        "calendar": str(tmp_path / "calendar.csv"),
    }
    site, observed = match_observations(
        {"volumes": str(tmp_path / "v.csv")}, until=15.0, **settings
    )
    assert observed.volume_time / 86400 == pytest.approx([10, 20])
    assert observed.compute_predictions(site, build_beach_run())["volume"] == pytest.approx(
        [-8000, -16000]
    )
    assert "2021-03-01" in observed.notes[0]
    for is_held_out, expected in ((False, -8000), (True, -1)):
        assert build_targets(site, observed, {}, is_held_out)["volume"].observed.tolist() == [
            expected
        ]


def test_polygons_from_files_equal_inline_polygons(tmp_path):
    import geopandas
    import shapely

    rows = "".join(f"{x} {y}\n" for x, y in WEST_POLYGON)
    (tmp_path / "a.pol").write_text(f"* comment\nother\n3 2\n0 0\n1 1\n0 1\nWest\n4 2\n{rows}")
    (tmp_path / "a.csv").write_text(f"x y\n{rows}")
    layer = geopandas.GeoDataFrame(
        {"name": ["west"]}, geometry=[shapely.Polygon(WEST_POLYGON)], crs=28992
    )
    layer.to_crs(4326).to_file(tmp_path / "a.geojson")
    areas = {
        name: {"file": str(tmp_path / name), "feature": "west"} for name in ("a.pol", "a.geojson")
    }
    areas |= {"table": {"file": str(tmp_path / "a.csv")}, "inline": {"polygon": WEST_POLYGON}}
    inside = build_site(build_beach_run(), SiteConfig(areas=areas, crs="EPSG:28992")).inside
    assert inside.sum(axis=1).tolist() == [200] * 4
    with pytest.raises(UserError, match="is in degrees"):
        build_site(build_beach_run(), SiteConfig(areas=areas))


def test_profiles_with_a_gap_on_a_1d_model(tmp_path):
    x = np.arange(0, 301, 10.0)
    run = BedLevelSeries.from_arrays(
        "run", {"x": x, "time": DAYS * 86400, "zb": compute_bed_level(x, DAYS[:, None])}, {}
    )
    survey_x = np.r_[0:100:5, 200:301:5]
    table = pd.DataFrame(
        {"line": "A", "t_h": 240, "x_m": survey_x, "z_cm": 100 * compute_bed_level(survey_x, 10)}
    )
    pd.concat([table, table.assign(line="B", z_cm=0)]).to_csv(tmp_path / "p.csv", index=False)
    profiles = {"file": str(tmp_path / "p.csv"), "where": {"line": "a"}}
    site, observed = match_observations({"profiles": [profiles], "max_gap_m": 20}, run)
    assert site.x[np.isnan(observed.bed[0])].tolist() == list(range(100, 200, 10))
    assert np.nanmax(np.abs(observed.bed[0] - run.z[1])) < 1e-6
    with pytest.raises(UserError, match=r"same x several times.*Choose one with `where`"):
        match_observations({"profiles": [{"file": profiles["file"]}]}, run)


def match_profile_survey(tmp_path, initial, survey_x, survey_z, **observations):
    """A survey after 20 days on a 1D model, whose one run ends with a shoreline 20 m back."""
    x = np.arange(0, 301.0)
    run = BedLevelSeries.from_arrays(
        "run", {"x": x, "time": DAYS * 86400, "zb": initial(x, DAYS[:, None])}, {}
    )
    pd.DataFrame({"x_m": survey_x, "z_m": survey_z}).to_csv(tmp_path / "p.csv", index=False)
    profiles = [{"file": str(tmp_path / "p.csv"), "at": 20}]
    site, observed = match_observations({"profiles": profiles, **observations}, run)
    return observed, observed.compute_predictions(site, run)["volume"]


def test_beach_lost_seaward_of_a_short_survey_counts_in_the_volume(tmp_path):
    x = np.arange(195, 301.0)  # begins 5 m seaward of a shoreline that has retreated 50 m
    observed, modelled = match_profile_survey(
        tmp_path, compute_bed_level, x, compute_bed_level(x, 50), error_m=0.1
    )
    assert observed.volume == pytest.approx([(100**2 - 150**2) / 100], abs=0.01)
    assert modelled == pytest.approx([(130**2 - 150**2) / 100], abs=0.01)
    assert observed.volume_share.tolist() == [1]
    assert observed.volume_error == pytest.approx([0.1 * 105.5])


def test_a_survey_that_ends_above_the_level_is_partial_and_compared_on_that_part(tmp_path):
    x = np.arange(225, 301.0)
    observed, modelled = match_profile_survey(
        tmp_path, compute_bed_level, x, compute_bed_level(x, 20)
    )
    assert [*observed.volume, *modelled] == pytest.approx([-0.4 * 75.5] * 2)
    assert observed.volume_share == pytest.approx([0.5], abs=0.01)


def test_surveys_of_the_sea_bed_or_a_lagoon_do_not_determine_the_beach_volume(tmp_path):
    def compute_barrier_level(x, day):
        return np.interp(x, [0, 100, 200, 300], [-2, 2, -2, 2]) - day / 100

    x = np.arange(0, 41.0)
    assert (
        match_profile_survey(tmp_path, compute_barrier_level, x, compute_barrier_level(x, 20))[
            0
        ].volume.size
        == 0
    )
    x = np.arange(200, 301.0)
    observed, modelled = match_profile_survey(
        tmp_path, compute_barrier_level, x, compute_barrier_level(x, 20)
    )
    assert [*observed.volume, *modelled] == pytest.approx([-9.5] * 2, abs=0.01)
    assert observed.volume_share == pytest.approx([1 / 3], abs=0.01)


def test_beach_lost_seaward_of_a_gridded_survey_counts_in_the_volume(tmp_path):
    file = write_points(tmp_path / "a.csv", np.arange(180, 301, 5.0), np.arange(0, 401, 25.0), 50)
    _, observed = match_observations({"surveys": [{"file": file, "at": 20}]})
    assert observed.volume == pytest.approx([400 * (100**2 - 150**2) / 100], rel=0.001)
    assert observed.volume_share.tolist() == [1]


def test_different_lines_are_not_merged_into_one_profile(tmp_path):
    x = np.arange(0, 301, 10.0)
    run = BedLevelSeries.from_arrays(
        "run", {"x": x, "time": DAYS * 86400, "zb": compute_bed_level(x, DAYS[:, None])}, {}
    )
    table = pd.DataFrame({"line": "A", "t_h": 240, "x_m": x, "z_m": compute_bed_level(x, 10)})
    pd.concat([table, table.assign(line="B", z_m=compute_bed_level(x, 30))]).to_csv(
        tmp_path / "p.csv", index=False
    )
    profiles = [{"file": str(tmp_path / "p.csv"), "where": {"line": line}} for line in "AB"]
    with pytest.raises(UserError, match=r"by 0\.40 m .* has one survey line"):
        match_observations({"profiles": profiles}, run)


def test_only_scored_volumes_are_calibrated_on_and_each_is_counted_once(tmp_path):
    grid = np.arange(0, 301, 20.0), np.arange(0, 401, 25.0)
    surveys = [
        {"file": write_points(tmp_path / f"{day}.csv", *grid, day), "at": day}
        for day in (5, 10, 20)
    ]
    areas = {"a": {"alongshore_m": [-1, 190]}, "b": {"alongshore_m": [190, 400]}}
    site, observed = match_observations(
        {"surveys": surveys, "error_m": 0.01}, until=15.0, areas=areas
    )
    for score, expected in [
        ({"kind": "bed"}, [0, 1, 2, 3]),
        ({"kind": "bed", "area": "a", "last_only": True}, [2]),
        ({"kind": "shoreline", "area": "b"}, [1, 3]),
        ({"kind": "volume", "area": "a"}, [0, 2]),
    ]:
        targets = build_targets(site, observed, {"score": ScoreConfig(**score)}).values()
        assert np.flatnonzero(find_scored_volumes(site, observed, targets)).tolist() == expected
    scores = {
        name: ScoreConfig(kind="volume", likelihood="gaussian", area=tuple(name))
        for name in ("a", "ab")
    }
    assert build_targets(site, observed, scores)["ab"].is_counted.tolist() == [False, True] * 2


def test_invalid_observations_raise_specific_errors(tmp_path):
    distant_survey = write_points(tmp_path / "a.csv", [5000, 5010], [0, 10], 0)
    volume = {"area": "dry beach", "at": "5 d", "change_m3": -1}
    for observations, site, message in [
        ({"surveys": [{"file": distant_survey, "at": 5}]}, {}, "lies outside the model"),
        ({"surveys": [{"file": distant_survey}]}, {}, "has no date"),
        ({"volumes": [{**volume, "area": "dry beech"}]}, {}, "Did you mean 'dry beach'"),
        ({"volumes": [{**volume, "at": 2020}]}, {}, "cover 20 morphological days from 2020-01-01"),
        ({"volumes": [volume]}, {"areas": {"a": {"alongshore_m": [900, 999]}}}, "contains no cell"),
    ]:
        with pytest.raises(UserError, match=message):
            match_observations(observations, **site)
    for score, message in [
        ({"kind": "bed"}, "no change"),
        ({"kind": "volume", "likelihood": "gaussian"}, "an error"),
    ]:
        with pytest.raises(UserError, match=message):
            require_targets(*match_observations({"volumes": [volume]}), {"a": ScoreConfig(**score)})


def test_wave_years_span_energy_and_direction(tmp_path):
    times = pd.date_range("2000-01-01", "2006-12-31", freq="3h")
    year = times.year - 2000
    heights, directions = (
        np.array([1, 3, 2, 1.9, 2.1, 2.05, 1.95]),
        np.array([0, 0, 0, 0, 0, 300, 0]),
    )
    table = {"time_utc": times, "hs_m": heights[year], "tp_s": 7, "direction_deg": directions[year]}
    pd.DataFrame(table).to_csv(tmp_path / "w.csv", index=False)
    years = WaveYearsConfig(waves=[{"file": str(tmp_path / "w.csv")}], count=4)
    selected = select_wave_years(years, datetime(2012, 2, 29), 100 * 86400)
    assert [labels["name"][-4:] for labels, _ in selected] == ["2000", "2001", "2002", "2005"]
    assert selected[-1][0]["direction_deg"] == 300
    assert selected[0][1].index[-1] == 100 * 86400
