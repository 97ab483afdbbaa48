"""Files in every released format version must still load, and give the same results.

Each numbered directory holds files that Foredune wrote in that format version, from synthetic
inputs, with its results for them. They are never regenerated: a new version gets a new directory.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foredune.api import load_model
from foredune.coastal.impact_measures import compute_dune_erosion_volume
from foredune.ensemble.manifest import Manifest, RunSpec, write_manifest
from foredune.ensemble.result_file import read_result
from foredune.ensemble.run_store import RunStore
from foredune.studies.dune.models.surrogate import BOUNDS
from foredune.studies.road.models.road_model import RoadModel

VERSION_1_DIRECTORY = Path(__file__).with_name("1")
VERSION_2_DIRECTORY = Path(__file__).with_name("2")


def test_a_dune_model_reproduces_its_predictions():
    profiles, storms, expected = (
        pd.read_csv(VERSION_1_DIRECTORY / f"{name}.csv", keep_default_na=False)
        for name in ("profiles", "storms", "dune-predictions")
    )
    actual = load_model(VERSION_1_DIRECTORY / "dune-model", "south").predict(profiles, storms)
    # Version 1's intervals and regimes were too low out of range, so the guard raises them.
    flagged_mask = expected.outside_training_range != ""
    for measure, (lower, upper) in BOUNDS.items():
        np.testing.assert_allclose(actual[measure], expected[measure], rtol=1e-3, atol=1e-3)
        assert (actual[lower] <= expected[lower] + 1e-3).all()
        assert (actual[upper] >= expected[upper] - 1e-3).all()
    assert (actual.regime >= expected.regime.astype(actual.regime.dtype)).all()
    assert list(actual.outside_training_range) == list(expected.outside_training_range)
    assert_same_predictions(actual[~flagged_mask], expected[~flagged_mask])


def assert_same_predictions(actual, expected):
    numeric_columns = expected.select_dtypes("number").columns
    np.testing.assert_allclose(
        actual[numeric_columns], expected[numeric_columns], rtol=1e-3, atol=1e-3
    )
    text_table = expected.drop(columns=numeric_columns)
    assert actual[text_table.columns].to_numpy().tolist() == text_table.to_numpy().tolist()


def test_a_dune_model_of_version_2_reproduces_its_predictions():
    profiles, storms = (
        pd.read_csv(VERSION_1_DIRECTORY / f"{name}.csv") for name in ("profiles", "storms")
    )
    expected = pd.read_csv(VERSION_2_DIRECTORY / "dune-predictions.csv", keep_default_na=False)
    actual = load_model(VERSION_2_DIRECTORY / "dune-model").predict(profiles, storms)
    assert_same_predictions(actual, expected)


def test_a_road_model_reproduces_its_predictions():
    expected = pd.read_csv(VERSION_1_DIRECTORY / "road-predictions.csv")
    actual = RoadModel.load(VERSION_1_DIRECTORY / "road-model").curves.predict_probability(expected)
    np.testing.assert_allclose(actual, expected.probability, rtol=1e-4)


@pytest.mark.parametrize("directory", [VERSION_1_DIRECTORY, VERSION_2_DIRECTORY])
def test_a_finished_run_reproduces_its_erosion_volume(directory):
    arrays, metadata = read_result(directory / "result.nc")
    assert compute_dune_erosion_volume(arrays["x"], *arrays["zb"], 5.13) == pytest.approx(
        98.156, abs=1e-3
    )
    assert arrays.keys() >= {"max_depth", "sustained_depth", "time"}
    assert metadata["seconds"] > 0


def test_a_planned_run_keeps_its_case_and_its_identity(tmp_path):
    """With a different run ID, every finished run would be repeated."""
    manifest = Manifest(VERSION_1_DIRECTORY / "manifest.sqlite")
    manifest.write_case(*manifest.cost_units, tmp_path)
    run = RunSpec({"params.txt": (tmp_path / "params.txt").read_text()}, {"storm": "a"}, 1.0)
    write_manifest(tmp_path / "new.sqlite", [run], "surfbeat 1", 1)
    assert Manifest(tmp_path / "new.sqlite").read_design() == manifest.read_design()


def test_a_failure_stays_final_with_its_cause(tmp_path):
    (tmp_path / "runs/failed").mkdir(parents=True)
    shutil.copy(VERSION_1_DIRECTORY / "failure.json", tmp_path / "runs/failed/a.json")
    store = RunStore.from_project(tmp_path)
    assert store.read_history("a").causes == ["unstable"]
    assert store.list_failed({"a"})["a"].reason == "unstable"
