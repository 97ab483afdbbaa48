"""End-to-end tests of the calibration study."""

import json
import shutil

import pandas as pd
import pytest
import xarray as xr
import yaml
from support import ROOT, run_cli, write_case

from foredune.config.loader import load_config, parse_config
from foredune.errors import UserError
from foredune.studies.calibrate.config import ExistingRunsConfig, PriorConfig
from foredune.studies.calibrate.steps.existing import import_runs


def write_config(project_directory, config):
    (project_directory / "config").mkdir(parents=True, exist_ok=True)
    (project_directory / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def read_metrics(project_directory):
    return json.loads((project_directory / "results/calibrate/metrics.json").read_text())


def test_a_dune_case_is_screened_and_calibrated(tmp_path):
    project_directory, area = tmp_path / "a study", "=<b>dune"
    write_case(project_directory / "my case")
    (project_directory / "higher.txt").write_text("0 2.5\n4000 2.9\n")
    study = {
        "engine": "surfbeat",
        "parameters": {"wetslp": [0.1, 0.5], "rho": [1024, 1025], "gamma": [0.4, 0.6]},
        "screening": {"trajectories": 2, "keep": 2},
        "runs": 16,
        "areas": {area: {"above_m": 2}},
        "observations": {"volumes": [{"area": area, "at": "30 min", "change_m3": -0.15}]},
        "forcing": {"variants": {"higher": {"replace": {"tide.txt": "higher.txt"}}}},
    }
    write_config(
        project_directory, {"engines": {"surfbeat": {"case": "my case"}}, "calibrate": study}
    )
    assert "Planned runs: 31 " in run_cli("check", project_directory)
    assert "8 of 16 runs are acceptable" in run_cli("run", project_directory, "--cores", 1)

    metrics, results_directory = (
        read_metrics(project_directory),
        project_directory / "results/calibrate",
    )
    assert list(metrics["parameters"]) == ["wetslp", "gamma"]
    interval = metrics["volumes"]["weighted"][area]
    assert interval["q05_m3"] < -0.15 < interval["q95_m3"]
    [best] = [
        optimal_set
        for optimal_set in metrics["optimal_sets"]
        if optimal_set.get("meaning") == "best run"
    ]
    assert best["skill"]["volume"] == pytest.approx(metrics["scores"]["volume"]["max"])
    assert metrics["forcing"][0]["volume_m3"][area] < best["volume_m3"][area]
    assert "<b>dune" not in (results_directory / "report.html").read_text()
    assert "\n'=<b>dune," in (results_directory / "tables/volume_bands.csv").read_text()
    with xr.open_dataset(results_directory / "bands.nc") as bands:
        assert (bands.width >= 0).all()

    runs = pd.read_csv(results_directory / "tables/runs.csv", dtype={"run": str})
    run_cli("export", project_directory, runs.run[0], tmp_path / "out")
    assert f"wetslp = {runs.wetslp[0]}\n" in (tmp_path / "out/params.txt").read_text()


def test_existing_runs_without_a_behavioural_run_report_no_posterior(
    reference_data_directory, tmp_path
):
    ensemble = reference_data_directory / "delft3d/ensemble"
    existing = {
        "design": f"{ensemble}/design.csv",
        "output": f"{ensemble}/runs/{{run}}/trim-hump.nc",
    }
    study = {
        "existing": {**existing, "first": 8, "proposed": "more.csv"},
        "parameters": {"Sus": [0.1, 1]},
        "twin": {"output": f"{ensemble}/truth/trim-hump.nc"},
        "scores": {"bed": {"threshold": 0.99}},
    }
    write_config(tmp_path, {"calibrate": study})
    (tmp_path / "more.csv").write_text("run,Sus\n020,0.5\n")
    assert "No acceptable run: of 8 runs, none passes the bed" in run_cli("run", tmp_path, "-c", 1)
    metrics = read_metrics(tmp_path)
    assert (metrics["method"], list(metrics["volumes"])) == (None, ["prior"])
    assert metrics["engine"] == "Delft3D (existing output files)"
    runs = pd.read_csv(tmp_path / "results/calibrate/tables/runs.csv")
    assert runs.stage.tolist() == ["existing"] * 8 + ["proposed"]


def test_truncated_existing_runs_count_as_failed(reference_data_directory, tmp_path):
    sources = ["ensemble/runs/000/trim-hump.nc", "failures/killed/trim-hump.nc"]
    for index, source in enumerate(sources):
        shutil.copyfile(reference_data_directory / "delft3d" / source, tmp_path / f"0{index}.nc")
    (tmp_path / "design.csv").write_text("Run;SUS\n00;0,5\n01;0,6\n02;0,7\n")
    existing = ExistingRunsConfig(
        design=str(tmp_path / "design.csv"), output=f"{tmp_path}/{{run}}.nc"
    )
    arguments = tmp_path / "beds", tmp_path / "runs.json", "existing"
    with pytest.raises(UserError, match=r"2 of 3 runs cannot be used .*01\.nc.*output ends at"):
        import_runs(existing, {"Sus": PriorConfig(low=0, high=1)}, 0.5, *arguments)
    with pytest.raises(UserError, match=r"line 4, column SUS: '0,7' is outside its prior"):
        import_runs(existing, {"Sus": PriorConfig(low=0, high=0.6)}, 0.9, *arguments)


def test_the_paper_preset_has_the_design_of_kroon_et_al():
    config = load_config(ROOT / "config/calibrate-paper.yaml")
    study = config.calibrate
    assert (len(study.resolve_priors(config)), study.screening.keep, study.runs) == (16, 5, 1024)
    assert (config.get_engine("calibrate").kind, len(study.scores)) == ("delft3d", 5)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"parameters": {"f_suss": None}}, "needs low and high. Did you mean 'f_sus'"),
        ({"parameters": {"theta_sd": {"distribution": "log-uniform"}}}, "above 0 if log-uniform"),
        ({"fixed": {"F_SUS": 1}}, "named twice"),
        ({"scores": {"bed": {"area": "center"}}}, "Did you mean 'centre'"),
        ({"scores": {"bed": {"keep": 0.5, "threshold": 0.2}}}, "not both"),
        ({"until": "01/02/2021"}, "neither a date"),
        ({"forcing": {"variants": {"a": {"wave": {}}}}}, "variants.a: unknown setting 'wave'"),
        ({"engine": "surfbeat", "parameters": {"n": [1, 2]}}, "engines.surfbeat.case"),
        ({"twin": None}, "needs observations"),
    ],
)
def test_invalid_config_raises_a_specific_error(overrides, message):
    config = yaml.safe_load((ROOT / "config/calibrate-demo.yaml").read_text())
    with pytest.raises(UserError, match=message):
        parse_config({**config, "calibrate": config["calibrate"] | overrides})
