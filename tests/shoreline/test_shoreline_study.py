"""Validation, and the study through the command line."""

import json

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import norm
from support import edit_config, run_cli

from foredune.studies.shoreline import example
from foredune.studies.shoreline.config import ValidationConfig
from foredune.studies.shoreline.models.covariates import Covariates
from foredune.studies.shoreline.models.dataset import ShorelineDataset
from foredune.studies.shoreline.models.hindcasts import validate_forecasts
from foredune.studies.shoreline.models.scores import (
    HALF_WIDTH_SD,
    compute_benchmark_loss,
    fit_interval_scale,
    fit_variability_scale,
)
from foredune.studies.shoreline.models.splits import iter_rolling_splits, split_test_set


def build_dataset(positions, step_days):
    transect, date = np.nonzero(np.isfinite(positions))
    rows = {"transect": transect, "day": step_days * date, "position_m": positions[transect, date]}
    transects = pd.DataFrame({"transect": range(len(positions)), "alongshore_m": np.nan})
    return ShorelineDataset(
        transects, pd.DataFrame(rows).assign(uncertainty_m=0.0), {"": [Covariates()]}, 0
    )


def test_the_loss_and_the_corrections_have_their_known_values():
    rng = np.random.default_rng(0)
    signal, noise = rng.normal(size=(2, 20_000))
    assert compute_benchmark_loss(signal, signal) == pytest.approx(0, abs=1e-6)
    assert compute_benchmark_loss(np.full(signal.size, signal.mean()), signal) == pytest.approx(
        3**0.5
    )
    hindcast = pd.DataFrame(
        {"observed_m": signal + noise, "mean_m": signal, "origin": 0, "transect": 0}
    )
    assert fit_variability_scale(hindcast) == 1.2  # (1 + r) / 2r, with r the root of a half
    assert fit_interval_scale(hindcast.assign(sd_m=0.5)) == pytest.approx(2, rel=0.02)
    assert fit_interval_scale(hindcast.assign(sd_m=2)) == 1


@pytest.mark.parametrize("date_count", [6, 80])
def test_training_dates_precede_held_out_dates_in_every_split(date_count):
    gaps = np.random.default_rng(0).random((40, date_count)) < 0.3
    test = split_test_set(build_dataset(np.where(gaps, np.nan, 0), 100).surveys, ValidationConfig())
    rolling = list(iter_rolling_splits(test.training, 3, 1000))
    for training, held_out in [test, *rolling]:
        assert training.day.max() < held_out.day.min()
    assert max(split.held_out.day.max() for split in rolling) < test.held_out.day.min()


def test_the_held_out_survey_does_not_leak_into_its_forecast():
    positions = np.random.default_rng(0).normal(size=(12, 7)) - 8 * np.arange(7)
    outcome, forecast = validate_forecasts(
        build_dataset(positions, 1000), ("level", "trend"), ValidationConfig()
    )
    positions[:, -1] += 100
    shifted_outcome, shifted_forecast = validate_forecasts(
        build_dataset(positions, 1000), ("level", "trend"), ValidationConfig()
    )
    assert outcome["kernel"] == "trend"
    pd.testing.assert_frame_equal(
        *(table.drop(columns="observed_m") for table in (forecast, shifted_forecast))
    )
    assert shifted_outcome["test"]["scores"]["trend"]["coverage"] == 0
    assert shifted_outcome["widening"] > 10 * outcome["widening"]


def test_intervals_calibrated_on_few_positions_cover_90_percent():
    errors = np.random.default_rng(0).normal(0, 3, (200, 10))
    hindcasts = (pd.DataFrame({"observed_m": row, "mean_m": 0, "sd_m": 1}) for row in errors)
    half_widths = HALF_WIDTH_SD * np.array([fit_interval_scale(hindcast) for hindcast in hindcasts])
    assert np.mean(2 * norm.cdf(half_widths / 3) - 1) == pytest.approx(0.9, abs=0.02)


def test_the_example_forecast_recovers_the_synthetic_retreat(tmp_path):
    project_directory = tmp_path / "a study"
    run_cli("init", project_directory, "--study", "shoreline")
    edit_config(project_directory, shoreline={"kernels": ["trend"], "validation": {"origins": 1}})
    assert "Left out, an outlier: 2." in run_cli("check", project_directory)
    assert "under RCP 8.5" in run_cli("run", project_directory, "--cores", 1)
    results = project_directory / "results/shoreline"
    metrics = json.loads((results / "metrics.json").read_text())
    errors = {name: scores["rmse_m"] for name, scores in metrics["test"]["scores"].items()}
    assert metrics["synthetic_inputs"]
    assert errors["trend"] < errors["linear"] / 2

    forecast = pd.read_csv(results / "tables/forecast.csv")
    assert ",".join(forecast) == "transect,time,scenario,mean_m,lower_m,upper_m"
    assert len(forecast.dropna()) == 360 * 44 * 2
    rcp85 = forecast.query("time == '2060-09-30' and scenario == 'RCP 8.5'")
    climate = xr.load_dataset(results / "temperature.nc").temperature
    summers = example.generate_summer_temperature("observed")
    summers[77:121] = climate[5:].sel(year=slice(2017, None)).mean(["member", "transect"])
    truth = 200 + example.simulate_retreat(summers)[120]
    assert rcp85.mean_m.mean() == pytest.approx(truth.mean(), abs=25)
    assert np.mean((rcp85.lower_m < truth) & (truth < rcp85.upper_m)) > 0.8

    lines = gpd.read_file(results / "shorelines.geojson").to_crs(32605)
    line = lines.query("scenario == 'RCP 8.5' and line == 'mean'").geometry.iloc[-1]
    transects = gpd.read_file(project_directory / "example/arctic/transects.geojson").to_crs(32605)
    assert len(line.geoms) == 2
    crossing = transects.geometry[90].project(transects.geometry[90].intersection(line))
    assert crossing == pytest.approx(rcp85.mean_m.iloc[90], abs=0.05)


def test_a_table_only_study_reports_when_a_baseline_is_better(tmp_path):
    years = np.arange(1990, 2021, 5)
    table = pd.DataFrame({"year": years, "=<b>A": 90 - (years - 1990) ** 3 / 500})
    table.assign(NA=table.iloc[:, 1] * 2).to_csv(tmp_path / "positions.csv", index=False)
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(
        "shoreline:\n  table: {file: positions.csv, units: m}\n  distance_increases: seaward\n"
        "  forecast: {until: 2019-01-01}\n"
    )
    assert "shoreline.forecast: has no dates" in run_cli("check", tmp_path, fails=True)
    edit_config(tmp_path, shoreline={"forecast": {"until": "2030-07-01"}})
    output = run_cli("run", tmp_path, "--cores", 1)
    assert "A baseline did better than the Gaussian process: nonlinear baseline" in output
    assert "m landward of its last survey" in output
    rows = (tmp_path / "results/shoreline/tables/forecast.csv").read_text().splitlines()
    assert rows[1].startswith("'=<b>A,2021-07-01,default,")
    assert rows[-1].startswith("NA,2030-07-01,")
