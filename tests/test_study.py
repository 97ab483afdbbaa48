"""The dune study and `predict`, end to end on the built-in solver."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import kendalltau
from support import ROOT, edit_config, get_status, run_cli, write_dune_project

from foredune.coastal.domain import build_model_grid
from foredune.coastal.storms.events import CONDITIONS
from foredune.config.loader import CONFIG_PATH, load_config
from foredune.ensemble.run_store import RunStore
from foredune.io.profiles.reader import Profile
from foredune.io.result_tables import read_result_table
from foredune.solvers.surfbeat.boundary import (
    SeaState,
    SynthesisConfig,
    synthesise_boundary_segments,
)
from foredune.solvers.surfbeat.model import simulate
from foredune.solvers.surfbeat.physics import Physics
from foredune.studies.dune.config import StormDesignConfig
from foredune.studies.dune.models.features import describe_profile
from foredune.studies.dune.models.surrogate import Surrogate
from foredune.studies.dune.steps.plan import select_training_pairs


def read_table(dune_project, name):
    return read_result_table(dune_project / f"results/dune/tables/{name}.csv")


def test_results_name_their_engine_and_their_synthetic_inputs(dune_project):
    results = dune_project / "results/dune"
    page = (results / "report.html").read_text()
    assert "surfbeat" in page
    assert "The inputs are synthetic" in page
    assert "&lt;b&gt;=big" in page
    assert "<b>=big" not in page
    assert {path.suffix for path in (results / "figures").glob("skill.*")} == {".png", ".pdf"}
    assert set(json.loads((results / "provenance.json").read_text())["input_sha256"]) == {
        "records.csv",
        "example/profiles-40.csv",
        "before.csv",
        "after.csv",
    }
    metadata = Surrogate.load(results / "model").metadata
    assert metadata["synthetic_inputs"]
    assert metadata["engine"].startswith("surfbeat")


def test_training_calibration_and_validation_share_no_line_or_storm(dune_project):
    profiles, roles = (
        read_table(dune_project, "profiles"),
        read_table(dune_project, "candidate_profiles"),
    )
    assert roles.merge(profiles).groupby("line").role.nunique().max() == 1
    train, benchmark = (
        read_table(dune_project, stage).merge(profiles) for stage in ("train", "benchmark")
    )
    assert len(train) == 0.75 * 5 * 8
    assert set(train.line).isdisjoint(benchmark.line)
    assert train.merge(benchmark, on=["hs_m", "tp_s", "surge_m", "duration_h"]).empty
    assert read_table(dune_project, "typical_profiles").stands_for.sum() == 40 - 2 * 4


def test_the_reported_skill_is_that_of_the_validation_lines(dune_project):
    cases = read_table(dune_project, "predictions").query(
        "stage == 'benchmark' and role == 'validation' and simulated_dev_m3_per_m > 0"
    )
    metrics = json.loads((dune_project / "results/dune/metrics.json").read_text())
    assert set(cases.method) == {"shape", "paper"}
    for method, subset in cases.groupby("method"):
        simulated = subset.simulated_dev_m3_per_m
        skill = 1 - np.mean((subset.dev_m3_per_m - simulated) ** 2) / np.var(simulated)
        assert metrics["surrogates"][method]["validation"]["skill"] == pytest.approx(
            skill, abs=1e-4
        )
    assert 0 < metrics["seed_scatter_m3_per_m"] < 0.2 * simulated.mean()
    # The benchmark has every profile under every storm, which actively chosen runs do not.
    runs = read_table(dune_project, "benchmark")
    assert runs.dev_m3_per_m.corr(runs.hs_m * runs.duration_h, method="spearman") > 0.4


def test_a_second_call_does_nothing_nor_does_plain_snakemake(dune_project):
    report = dune_project / "results/dune/report.html"
    written = report.stat().st_mtime_ns
    run_cli("run", dune_project)
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--cores", "all"]
    assert (
        "Nothing to be done"
        in subprocess.run(command, cwd=dune_project, capture_output=True, text=True).stderr
    )
    assert report.stat().st_mtime_ns == written
    status = get_status(dune_project)
    assert status["done"] == status["planned"] == len(list(dune_project.glob("runs/done/*/*"))) / 2


def test_figures_need_neither_runs_nor_inputs(dune_project, tmp_path):
    for name in ("config", "results"):
        shutil.copytree(dune_project / name, tmp_path / name)
    shutil.rmtree(tmp_path / "results/dune/figures")
    edit_config(tmp_path, cluster={}, dune={"engine": "xbeach"})
    run_cli("run", tmp_path, "figures")
    for figure in (dune_project / "results/dune/figures").glob("*.p??"):
        assert (tmp_path / "results/dune/figures" / figure.name).read_bytes() == figure.read_bytes()


def test_an_exported_run_solves_to_the_stored_bed(dune_project, tmp_path):
    run = read_table(dune_project, "train").run[3]
    seed = run_cli("export", dune_project, run[:10], tmp_path / "case").split()[-1].rstrip(".")
    assert "not empty" in run_cli("export", dune_project, run, tmp_path / "case", fails=True)
    run_cli("solve", tmp_path / "case", "--seed", seed)
    stored = xr.load_dataset(RunStore.from_project(dune_project).get_result_path(run))
    assert np.array_equal(xr.load_dataset(tmp_path / "case/xboutput.nc").zb[:, 0], stored.zb)


def test_with_a_stride_every_storm_is_run_and_every_profile_meets_every_sea_level():
    profiles = pd.DataFrame({"profile_id": range(6), "station": "a"})
    storms = pd.DataFrame({"storm": range(20), "station": "a"}).assign(
        **dict.fromkeys(CONDITIONS, np.arange(20) % 3)
    )
    pairs = select_training_pairs(profiles, storms, StormDesignConfig(response=2, stride=3))
    assert list(pairs.groupby("storm").size()) == [6, 6] + [2] * 18
    assert (pairs[pairs.storm > 1].groupby("profile_id").sea_level_rise_m.nunique() == 3).all()


def test_each_round_of_active_learning_keeps_the_runs_of_the_last(dune_project):
    first, last = read_table(dune_project, "active-1"), read_table(dune_project, "train")
    assert len(first) == 15
    assert set(first.run) < set(last.run)


def test_risk_grows_with_the_period_and_the_sea_level_and_flags_extrapolation(dune_project):
    risk = read_table(dune_project, "risk")
    assert len(risk) == 40 * 2 * 7
    loss = risk.pivot(index=["sea_level_rise_m", "profile_id"], columns="return_period_years")
    loss = loss.loss_above_toe_m3_per_m
    assert (np.diff(loss) >= 0).all()
    assert loss.loc[0.5].mean(axis=None) > loss.loc[0].mean(axis=None) > 0
    assert risk.dev_m3_per_m.between(risk.lower_m3_per_m, risk.upper_m3_per_m).all()
    assert set(risk.return_period_years[~risk.beyond_record]) == {10}  # four years of records
    assert (risk.groupby(["sea_level_rise_m", "return_period_years"])["rank"].nunique() == 40).all()


def test_measured_erosion_is_that_between_the_surveys(dune_project):
    measured = read_table(dune_project, "measured").set_index("line").measured_dev_m3_per_m
    assert measured.to_dict() == pytest.approx({"cut": 0.5 * 20, "same": 0})


def test_every_analysis_has_its_table_and_figure(dune_project):
    names = "map storms-1 one-run architectures hyperparameters storm-counts occurrence skill"
    names += " measured importance risk"
    assert set(names.split()) <= {
        path.stem for path in dune_project.glob("results/dune/figures/*.png")
    }
    assert set(read_table(dune_project, "searches").search) == {
        "architecture",
        "hyperparameters",
        "storms",
    }
    kendall = (
        read_table(dune_project, "dependence")
        .pivot(index=["first", "second"], columns="storms")
        .kendall
    )
    observed = read_table(dune_project, "observed_storms")
    assert kendall.observed["hs_m", "tp_s"] == pytest.approx(
        kendalltau(observed.hs_m, observed.tp_s)[0]
    )
    importance = (
        read_table(dune_project, "importance").query("method == 'shape'").set_index("input")
    )
    assert importance.mae_rise_m3_per_m["profile"] > 0


def test_init_writes_a_study_that_checks_and_keeps_an_existing_config(tmp_path):
    run_cli("init", tmp_path)
    # What `make run` runs is that dune study with a calibration beside it.
    combined_path, written = ROOT / CONFIG_PATH, tmp_path / CONFIG_PATH
    assert load_config(written).dune == load_config(combined_path).dune
    assert load_config(written).stations == load_config(combined_path).stations
    shutil.copy(combined_path, written)
    output = run_cli("check", tmp_path)
    assert output.count("Trial run: verified") == 2
    assert "481 train" in output
    assert "already exists" in run_cli("init", tmp_path, "--preset", "paper", fails=True)


def test_bad_input_gets_one_message_before_any_run(tmp_path):
    survey = write_dune_project(tmp_path) / "example/profiles-40.csv"
    survey.write_text(survey.read_text().replace("-890.0", "far", 1))
    output = run_cli("run", tmp_path, fails=True)
    assert output == "Error: example/profiles-40.csv, line 4, column x: 'far' is not a number.\n"
    assert not (tmp_path / "runs").exists()


def test_scour_at_the_landward_boundary_does_not_reach_the_beach_under_overwash():
    x = np.arange(-500.0, 101)
    z = np.interp(x, [-500, 0, 60, 75, 100], [-9, 0, 2.5, 5, 3])
    description = describe_profile(Profile("low", "low", x, z), 0.7, 0)
    grid, bed = build_model_grid(description.x, description.z, 0)
    segments = synthesise_boundary_segments(
        [SeaState(9, 14, 0, 3.3, 6, 20_000)], 32, SynthesisConfig(), 1
    )
    after = simulate(grid, bed, segments, np.array([[0], [2.2]]), Physics(morfac=5, d50=3e-4)).bed
    assert np.interp(75, grid, after) < 4  # the dune is gone
    assert np.interp(description.x[-1], grid, after) > 2


def test_the_study_reports_return_levels_and_the_surrogate_bias_per_storm(dune_project):
    results = dune_project / "results/dune"
    levels = pd.read_csv(results / "tables/return_levels.csv")
    assert list(levels) == ["station", "return_period_years", "hs_m", "water_level_m"]
    maxima = pd.read_csv(results / "tables/observed_maxima.csv").groupby("variable").value.max()
    assert (levels[maxima.index].iloc[0] < maxima).all()
    assert (levels[maxima.index].iloc[-1] > maxima).all()
    assert (results / "figures/return-levels-1.png").exists()
    measured = pd.read_csv(results / "tables/measured.csv")
    bias = (measured.dev_m3_per_m - measured.measured_dev_m3_per_m).mean()
    section = (
        (results / "report.html").read_text().split("Surrogate's bias")[1].split("</table>")[0]
    )
    assert f"<td>{bias:.1f}<td>" in section


def test_variants_are_trained_on_and_the_guard_is_scored_on_the_validation_lines(dune_project):
    assert {*read_table(dune_project, "response").variant} == {"surveyed"}
    assert all(
        read_table(dune_project, stage).variant.nunique() > 1 for stage in ("train", "benchmark")
    )
    cases = read_table(dune_project, "predictions").query(
        "stage == 'benchmark' and role == 'validation' and method == 'shape'"
    )
    guard = json.loads((dune_project / "results/dune/metrics.json").read_text())["guard"][
        "validation"
    ]
    flagged = cases[cases.outside_training_range.notna()]
    assert guard["flagged"]["cases"] == len(flagged) > 0
    covered = flagged.simulated_dev_m3_per_m.between(flagged.lower_m3_per_m, flagged.upper_m3_per_m)
    assert guard["flagged"]["dev_m3_per_m"]["interval_coverage"] == pytest.approx(covered.mean())
