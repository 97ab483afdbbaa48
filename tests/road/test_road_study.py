import json
import re
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
import yaml
from support import ROOT, edit_config, run_cli

from foredune.config.loader import load_config, parse_config
from foredune.errors import UserError
from foredune.studies.road.config import ImpactsConfig, PastStormConfig, RoadSurveyConfig
from foredune.studies.road.models.road_model import RoadModel
from foredune.studies.road.models.segments import rank_segments
from foredune.studies.road.preflight import run_preflight
from foredune.studies.road.steps.cases import label_transects
from foredune.studies.road.steps.surveys import measure_surveys

UNSAFE_NAME = "=<b>$x$"


@pytest.fixture(scope="module")
def trained_project(tmp_path_factory):
    project_directory = tmp_path_factory.mktemp("a road")
    run_cli("init", project_directory, "--study", "road")
    storms = {UNSAFE_NAME: {"hs_m": 5, "tp_s": 12, "water_level_m": 1.4}, "winter-storm": None}
    road = {
        "surveys": {"lidar-2018": {"spacing_m": 80}},
        "validation": {"splits": 1, "tuning_trials": 2, "trees": 4},
        "forecast": {"storms": storms},
    }
    edit_config(project_directory, road=road)
    run_cli("run", project_directory, "--cores", 1)
    return project_directory


def test_the_example_is_validated_ranked_and_labelled_synthetic(trained_project):
    results = trained_project / "results/road"
    metrics, report_path = (
        json.loads((results / "metrics.json").read_text()),
        results / "report.html",
    )
    for protocol in ("blocks", "storms"):
        scores = metrics["validation"]["pooled"][protocol]
        assert scores["pooled"]["f1_low"] > scores["always"]["f1"]
        assert scores["pooled"]["roc_auc_within_storms_low"] > 0.8
    assert "Elm" not in set(pd.read_csv(results / "tables/scores.csv").storm)
    assert "Storm Elm gets no score of its own: none of the" in report_path.read_text()
    assert "The inputs are synthetic" in report_path.read_text()
    assert UNSAFE_NAME not in report_path.read_text()

    table, shapes = (
        pd.read_csv(results / "tables/stretches.csv"),
        gpd.read_file(results / "stretches.geojson"),
    )
    assert set(table.storm) == {f"'{UNSAFE_NAME}", "hurricane"}
    assert table[table.storm == "hurricane"].highest_probability.is_monotonic_decreasing
    lengths = shapes.to_crs(32620).length.to_numpy()
    assert lengths == pytest.approx(table.end_m - table.start_m, rel=0.002)


def test_a_project_with_only_the_model_and_a_survey_gives_the_same_ranking(
    trained_project, tmp_path
):
    shutil.copytree(trained_project / "results/road/model", tmp_path / "model")
    for name in ("road-lidar-2024.tif", "road-line.geojson", "road-shoreline.geojson"):
        shutil.copy(trained_project / "example" / name, tmp_path)
    original = yaml.safe_load(
        (trained_project / "config/config.yaml").read_text().replace("example/", "")
    )
    surveys, forecast = (
        {"lidar-2024": original["road"]["surveys"]["lidar-2024"]},
        original["road"]["forecast"],
    )
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(
        yaml.safe_dump({"road": {"model": "model", "surveys": surveys, "forecast": forecast}})
    )
    assert "On held-out storms" in run_cli("run", tmp_path, "--cores", 1)
    for name in ("tables/stretches.csv", "stretches.geojson"):
        actual, expected = (
            project_directory / "results/road" / name
            for project_directory in (tmp_path, trained_project)
        )
        assert actual.read_text() == expected.read_text()


def test_tables_that_the_config_no_longer_produces_move_to_outdated(trained_project, tmp_path):
    project_directory = shutil.copytree(trained_project, tmp_path / "copy")
    results = project_directory / "results/road"
    scores = (results / "tables/scores.csv").read_text()
    (results / "tables/mine.csv").write_text("my own")
    training = dict.fromkeys(["impacts", "storms", "validation"])
    edit_config(project_directory, road={**training, "model": "results/road/model"})
    run_cli("run", project_directory, "--cores", 1)
    assert (results / "outdated/scores.csv").read_text() == scores
    remaining = {path.name for path in (results / "tables").iterdir()}
    assert {"mine.csv", "stretches.csv"} <= remaining and "scores.csv" not in remaining
    assert RoadModel.load(results / "model")


def test_preflight_describes_the_inputs_and_names_a_missing_indicator(
    trained_project, tmp_path, monkeypatch
):
    monkeypatch.chdir(trained_project)
    config = load_config(trained_project / "config/config.yaml")
    assert "Storm Elm: 0 of 146 impacted" in "\n".join(run_preflight(config, config.road, tmp_path))
    (tmp_path / "t.csv").write_text("id,chainage_m,beach_slope\n1,0,0.05")
    surveys = {"new": {"indicators": str(tmp_path / "t.csv")}}
    config = parse_config({"road": {"model": "results/road/model", "surveys": surveys}})
    with pytest.raises(UserError, match="new gives no island_width_m, which the model needs"):
        run_preflight(config, config.road, tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "has format version 2"),
        ('"study": "road"', '"study": "dune"', "not a model of the road study"),
        ('"rises": [', '"rises": [1, ', "damaged .curves.terms.island_width_m"),
        ("{", "", "damaged"),
    ],
)
def test_a_corrupt_or_incompatible_model_is_rejected(trained_project, tmp_path, old, new, message):
    text = (trained_project / "results/road/model/model.json").read_text()
    (tmp_path / "model.json").write_text(text.replace(old, new, 1))
    with pytest.raises(UserError, match=message):
        RoadModel.load(tmp_path)


def label_cases(directory, impacts, storms=None, **settings):
    """A hundred transects, 10 m apart. The lowest crest of each ten is the eighth."""
    index = np.arange(100)
    table = {"id": index, "chainage_m": 10 * index, "lon": 0, "lat": index / 1000}
    table["crest_elevation_m"] = 5 - (index % 10 == 7)
    pd.DataFrame(table).to_csv(directory / "t.csv", index=False)
    file = directory / ("i.csv" if isinstance(impacts, str) else "i.gpkg")
    file.write_text(impacts) if isinstance(impacts, str) else impacts.to_file(file)
    table, profiles, site, cases, case_summary = (
        directory / str(file_index) for file_index in range(5)
    )
    survey = RoadSurveyConfig(indicators=str(directory / "t.csv"))
    measure_surveys({"s": survey}, ["s"], None, [], None, table, profiles, site)
    source = ImpactsConfig(file=str(file), **settings)
    label_transects(source, storms or {}, 10, table, site, cases, case_summary)
    return pd.read_csv(cases)


def test_impacts_by_transect_range_and_polygon_agree(tmp_path):
    impacted = [*range(5, 11), *range(40, 43)]
    by_id = "".join(
        f"A,{index},{'Yes' if index in impacted else 'no'}\n" for index in range(99, -1, -1)
    )
    expected = label_cases(tmp_path, "Storm,Transect,Impact\n" + by_id)
    assert expected.transect_id[expected.impacted].tolist() == impacted
    ranges = "storm;from_ft;to_ft\nA;164,04;328,08\na;1378;1312,3"
    assert label_cases(tmp_path, ranges, unlisted="spared").equals(expected)
    boxes = shapely.box(-1, [-1, 0.0045, 0.0395], 1, [1, 0.0105, 0.0425])
    polygons = gpd.GeoDataFrame({"storm": "A", "impacted": [0, 1, 1]}, geometry=boxes, crs=4326)
    assert label_cases(tmp_path, polygons).equals(expected)


def test_unassessed_transects_are_not_labelled_spared(tmp_path):
    rows = "storm,start_m,end_m,impacted\nA,0,190,1\nA,200,490,0\nA,500,700,\n"
    assert label_cases(tmp_path, rows).transect_id.tolist() == list(range(50))


def test_a_label_for_a_whole_domain_is_one_case_at_its_lowest_dune(tmp_path):
    rows = "".join(f"A,{100 * index},{100 * index + 95},{index % 2}\n" for index in range(10))
    cases = label_cases(tmp_path, "storm,start_m,end_m,impacted\n" + rows, extent="somewhere")
    assert cases.transect_id.tolist() == list(range(7, 100, 10))


FORCED_STORM = PastStormConfig(hs_m=5, tp_s=12, water_level_m=1)


@pytest.mark.parametrize(
    ("rows", "storms", "message"),
    [
        ("A,1,2", {}, "line 2, column impacted: '2' is not 1, 0"),
        ("A,1,1\na,1,0", {}, "line 3, column id: '1' occurs twice"),
        ("A,T1,1", {}, "1 of the 1 rows of storm A assess no transect"),
        ("Irene,1,1", {"Irena": PastStormConfig()}, "has no storm 'Irena'. Did you mean 'Irene'"),
        ("A,1,1", {"A": PastStormConfig(survey="x")}, "road.storms.A.survey: 'x' is not defined"),
        ("A,1,1\nB,1,1", {"A": FORCED_STORM}, "road.storms.B: needs hs_m"),
        ("A,1,1", {"A": FORCED_STORM}, "forcing needs beach_slope"),
        ("A,1,0\nA,2,0", {}, "none of the 2 observations was impacted"),
    ],
)
def test_an_invalid_impact_record_is_rejected_with_a_reason(tmp_path, rows, storms, message):
    with pytest.raises(UserError, match=message):
        label_cases(tmp_path, "storm,id,impacted\n" + rows, storms)


@pytest.mark.parametrize(
    ("road", "message"),
    [
        ({"model": None}, "needs either impacts"),
        ({"surveys": {"s": {"grid": {"file": "z"}}}}, "grid also needs road and shoreline"),
        ({"surveys": {"s": {"indicators": "t", "road_width_m": 3}}}, "road_width_m has no effect"),
        ({"forecast": {"storms": {"a": {"hs_m": 3}}}}, "go together"),
    ],
)
def test_an_incomplete_section_is_rejected(road, message):
    with pytest.raises(UserError, match=message):
        parse_config({"road": {"surveys": {"s": {"indicators": "t"}}, "model": "m", **road}})


def test_segments_rank_by_maximum_probability_and_unassessed_ones_have_no_rank():
    probability = [0.5, 0.5, 0.1, 0.9, np.nan, np.nan]
    scored = pd.DataFrame(
        {"chainage_m": 10.0 * np.arange(6), "probability": probability, "note": ""}
    )
    ranked = rank_segments(scored, 20, threshold=0.2)
    assert ranked.start_m.tolist() == [15, 0, 35]
    assert ranked["rank"].tolist() == [1, 2, pd.NA]
    assert ranked.at_risk_m.tolist() == [10, 15, 0]
    assert ranked.not_assessed_m.tolist() == [0, 0, 15]


def test_the_configs_in_the_manual_are_valid():
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/road.md").read_text(), re.DOTALL)
    assert [list(parse_config(yaml.safe_load(text)).studies) for text in examples] == [["road"]] * 2
