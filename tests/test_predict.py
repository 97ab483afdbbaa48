"""`foredune predict` and the Python interface, on the model of a small study."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from readers.agency_files import format_noos
from support import CLI_COMMAND, run_cli

from foredune.api import load_model
from foredune.coastal.impact_measures import REGIMES
from foredune.errors import UserError
from foredune.io.result_tables import read_result_table
from foredune.studies.dune.models.surrogate import BOUNDS, Surrogate

STORM = {"storm": [1], "hs_m": [6], "tp_s": [11], "surge_m": [1.5], "duration_h": [8]}


def read_table(dune_project, name):
    return read_result_table(dune_project / f"results/dune/tables/{name}.csv")


@pytest.fixture(scope="module")
def survey(dune_project):
    return pd.read_csv(dune_project / "example/profiles-40.csv", comment="#")


@pytest.fixture(scope="module")
def model(dune_project):
    return load_model(dune_project / "results/dune/model")


@pytest.fixture
def predict(dune_project, tmp_path):
    def build_arguments(profiles=dune_project / "example/profiles-40.csv", extra_storms=""):
        storms = read_table(dune_project, "storms").query("role == 'hindcast'")
        (tmp_path / "storms.csv").write_text(
            storms.drop(columns=["role", "station"]).to_csv(index=False) + extra_storms
        )
        files = (
            "--profiles",
            profiles,
            "--storms",
            tmp_path / "storms.csv",
            "-o",
            tmp_path / "out.csv",
        )
        return ["predict", dune_project / "results/dune/model", *files]

    return build_arguments


def test_predict_repeats_the_studys_predictions_without_tensorflow(dune_project, tmp_path, predict):
    command = [CLI_COMMAND[0], "-X", "importtime", *CLI_COMMAND[1:], *predict()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "pandas" in imports
    assert "tensorflow" not in imports
    assert "keras" not in imports
    actual, expected = (
        read_result_table(tmp_path / "out.csv"),
        read_table(dune_project, "predictions").query("stage == 'hindcast' and method == 'shape'"),
    )
    assert list(actual)[:5] == [
        "profile_id",
        "storm",
        "dev_m3_per_m",
        "lower_m3_per_m",
        "upper_m3_per_m",
    ]
    assert actual.dev_m3_per_m.to_numpy() == pytest.approx(expected.dev_m3_per_m, abs=2e-3)
    assert actual.dev_m3_per_m.between(actual.lower_m3_per_m, actual.upper_m3_per_m).all()
    assert "already exists" in run_cli(*predict(), fails=True)


def test_predict_flags_extrapolation_and_unusable_profiles(dune_project, tmp_path, predict):
    survey = pd.read_csv(dune_project / "example/profiles-40.csv", comment="#").query(
        "line == 'L0001'"
    )
    survey.loc[survey.profile_id == "L0001_2024", "z"] = -3
    survey.assign(x=-survey.x / 0.3048, z=survey.z / 0.3048).to_csv(
        tmp_path / "feet.csv", index=False
    )
    output = run_cli(*predict(tmp_path / "feet.csv", "monster,20,18,15,10,0\n"), "--units", "ft")
    assert "outside the training range" in output
    moderate, extreme, *flat = read_result_table(tmp_path / "out.csv").itertuples()
    assert "hs_m" in extreme.outside_training_range
    assert "water passes the crest" in extreme.note
    assert extreme.regime == "inundation"
    assert moderate.dev_m3_per_m == pytest.approx(
        read_table(dune_project, "predictions")
        .query("stage == 'hindcast' and method == 'shape'")
        .dev_m3_per_m.iloc[0],
        abs=2e-3,
    )
    assert all(np.isnan(row.dev_m3_per_m) and "stays below" in row.note for row in flat)


def test_a_model_of_a_later_format_or_a_damaged_one_is_rejected(dune_project, tmp_path):
    model = shutil.copytree(dune_project / "results/dune/model", tmp_path / "model")
    (model / "weights.npz").write_bytes((model / "weights.npz").read_bytes()[:500])
    with pytest.raises(UserError, match="damaged"):
        Surrogate.load(model)
    (model / "model.json").write_text('{"format_version": 3}')
    with pytest.raises(UserError, match="format version 3"):
        Surrogate.load(model)


def test_the_python_interface_matches_the_command(tmp_path, predict, model, survey):
    run_cli(*predict())
    expected = read_result_table(tmp_path / "out.csv")
    actual = model.predict(
        survey.sample(frac=1, random_state=0), pd.read_csv(tmp_path / "storms.csv")
    )
    assert list(actual) == list(expected)
    for measure, (lower, upper) in BOUNDS.items():
        assert actual[measure].to_numpy() == pytest.approx(expected[measure], abs=1e-3)
        assert actual[measure].between(actual[lower], actual[upper]).all()
    with pytest.raises(UserError, match=r"line 1, column hs_m: '-6' is outside"):
        model.predict(survey, pd.DataFrame({**STORM, "hs_m": [-6]}))


def test_sea_level_rise_increases_the_loss_and_an_inundated_dune_ranks_worst(model, survey):
    storms = pd.DataFrame(STORM)
    today, later = (
        model.predict(survey, storms, rise).loss_above_toe_m3_per_m for rise in (0, 0.5)
    )
    assert later.mean() > today.mean()
    first = survey[survey.profile_id == "L0001_2023"]
    low = first.assign(
        profile_id="low", z=first.z.where(first.z < 1, 1 + 1.3 * first.z / first.z.max())
    )
    coast = pd.concat([survey, low, first.assign(profile_id="gone", z=first.z.clip(upper=0))])
    ranked = model.hotspots(coast, model.predict(coast, storms))
    assert list(ranked.profile_id[:2]) == ["gone", "low"]
    assert (ranked.regime[1], ranked["rank"][1], ranked.dev_m3_per_m[1]) == ("inundation", 1, 0)


def test_a_forecast_is_ranked_mapped_and_its_worst_case_rerun(dune_project, survey, tmp_path):
    hours = np.arange(9)
    rise = np.sin(np.pi * hours / 8)
    times = pd.Timestamp("2030-01-01") + pd.to_timedelta(hours, unit="h")
    members = [
        pd.DataFrame(
            {
                "time": times,
                "member": name,
                "hs_m": 3 + hs * rise,
                "tp_s": 11,
                "level_m": 1 + hs / 2 * rise,
            }
        )
        for name, hs in (("mild", 1.5), ("=wild", 3.5))
    ]
    pd.concat(members).to_csv(tmp_path / "forecast.csv", index=False)
    survey[survey.line < "L0003"].to_csv(tmp_path / "survey.csv", index=False)
    files = "--profiles", tmp_path / "survey.csv", "--forecast", tmp_path / "forecast.csv"
    output = run_cli(
        "predict",
        dune_project / "results/dune/model",
        *files,
        "-o",
        tmp_path / "out.csv",
        "--rerun",
        1,
    )
    cases, ranked = (
        read_result_table(tmp_path / f"out{suffix}.csv") for suffix in ("", "_hotspots")
    )
    assert f"1. {ranked.profile_id[0]}" in output
    worst = cases.dropna(subset="engine_regime")
    assert set(worst.storm) == {"=wild"}
    # A flagged member that was not rerun keeps the guard's regime, and can then rank worst.
    regimes = cases.engine_regime.fillna(cases.regime).map(REGIMES.index)
    expected = regimes.groupby(cases.profile_id).max()[ranked.profile_id]
    assert list(ranked.regime.map(REGIMES.index)) == list(expected)
    assert worst.engine_loss_above_toe_m3_per_m.max() > 1
    assert (tmp_path / "out_hotspots.png").stat().st_size > 10_000
    points = json.loads((tmp_path / "out_hotspots.geojson").read_text())["features"]
    assert [point["properties"]["rank"] for point in points] == [1, 2, 3, 4]
    assert points[0]["geometry"]["coordinates"] == pytest.approx([-30, 51.5], abs=0.1)


def test_an_agencys_files_give_the_forecast_that_their_table_gives(dune_project, tmp_path):
    heights, levels = [3, 5, 6, 4], [1, 2, 2.5, 1.5]
    waves = format_noos(heights, "wave_height", "swan") + format_noos(
        [11] * 4, "wave_period_tp", "swan"
    )
    (tmp_path / "waves").write_text(waves)
    (tmp_path / "levels").write_text(format_noos(np.subtract(levels, 0.5), source="dcsm"))
    times = pd.date_range("2021-07-02", periods=4, freq="h")
    forecast = pd.DataFrame({"time": times, "hs_m": heights, "tp_s": 11, "level_m": levels})
    files = "--forecast", tmp_path / "waves", "--forecast", tmp_path / "levels"
    profiles, model_directory = (
        dune_project / "example/profiles-40.csv",
        dune_project / "results/dune/model",
    )
    command = "predict", model_directory, "--profiles", profiles, *files, "-o", tmp_path / "out.csv"
    assert "set datum_offset_m" in run_cli(*command, fails=True)
    assert "waterlevel (dcsm), alpha" in run_cli(*command, "--set", "datum_offset_m=0.5")
    model = load_model(model_directory)
    expected = model.predict(pd.read_csv(profiles, comment="#"), model.equivalent_storms(forecast))
    actual = read_result_table(tmp_path / "out.csv").dev_m3_per_m.to_numpy()
    assert actual == pytest.approx(expected.dev_m3_per_m, abs=2e-3)
