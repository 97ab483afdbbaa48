"""A new impact measure is one module, and the case builder needs no study."""

import shutil
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest

from foredune.cli.predict import PredictionRequest, predict_files
from foredune.coastal import extra_measures
from foredune.coastal.case_builder import CaseBuilder
from foredune.coastal.domain import build_model_grid
from foredune.coastal.impact_measures import STANDARD_MEASURES, load_measures
from foredune.coastal.storms.hydrograph import SHAPE_TIMES, HydrographTemplate, build_hydrograph
from foredune.engines.surfbeat.config import SurfbeatConfig
from foredune.errors import UserError
from foredune.io.config import ProfileFileConfig
from foredune.io.result_tables import read_result_table
from foredune.studies.dune.steps.gather import gather_stage

DOCUMENTED_MODULE = textwrap.dedent(extra_measures.__doc__.split(":\n", 1)[1])


@pytest.fixture
def add_module(tmp_path, monkeypatch):
    directory = tmp_path / "measures"
    directory.mkdir()
    monkeypatch.setattr(extra_measures, "__path__", [str(directory)])
    yield (directory / "added.py").write_text
    sys.modules.pop(f"{extra_measures.__name__}.added", None)


def test_a_new_measure_becomes_a_column_of_the_run_tables(
    dune_project, add_module, tmp_path, monkeypatch
):
    add_module(DOCUMENTED_MODULE)
    monkeypatch.chdir(dune_project)
    results = dune_project / "results/dune"
    gather_stage(
        dune_project / "work/dune/response/verified.json",
        results / "tables/profiles.csv",
        results / "profiles.nc",
        *(tmp_path / name for name in ("runs.csv", "failures.csv", "statistics.json")),
        dask_scheduler=None,
        cores=1,
    )
    runs = read_result_table(tmp_path / "runs.csv")
    assert (runs.bed_lowering_m >= runs.crest_lowering_m).all()
    assert runs.bed_lowering_m.max() > 0.5
    expected = read_result_table(results / "tables/response.csv")
    pd.testing.assert_frame_equal(runs.drop(columns="bed_lowering_m"), expected)


def test_a_new_measure_becomes_a_column_of_a_rerun(dune_project, add_module, tmp_path):
    add_module(DOCUMENTED_MODULE)
    survey = pd.read_csv(dune_project / "example/profiles-40.csv", comment="#")
    survey.query("profile_id == 'L0001_2023'").to_csv(tmp_path / "survey.csv", index=False)
    (tmp_path / "storms.csv").write_text("storm,hs_m,tp_s,surge_m,duration_h\na,6,11,2,2\n")
    request = PredictionRequest(
        model=shutil.copytree(dune_project / "results/dune/model", tmp_path / "model"),
        survey=ProfileFileConfig(file=str(tmp_path / "survey.csv")),
        storms=tmp_path / "storms.csv",
        forecast=[],
        forecast_settings=[],
        output=tmp_path / "cases.csv",
        site=None,
        sea_level_rise=0,
        hotspots=False,
        rerun=1,
        study=dune_project,
    )
    predict_files(request, force=False)
    cases = read_result_table(request.output)
    assert cases.engine_bed_lowering_m.item() > 0.1
    assert "bed_lowering_m" not in cases  # the surrogate keeps its four outputs


def test_a_measure_cannot_replace_an_existing_column(add_module):
    add_module(DOCUMENTED_MODULE.replace('name="bed_lowering"', 'name="retreat"'))
    with pytest.raises(ValueError, match="not unique"):
        load_measures()


def test_the_standard_measures_keep_their_released_columns():
    assert [(measure.column, *measure.bound_columns) for measure in STANDARD_MEASURES] == [
        ("dev_m3_per_m", "lower_m3_per_m", "upper_m3_per_m"),
        (
            "loss_above_toe_m3_per_m",
            "loss_above_toe_lower_m3_per_m",
            "loss_above_toe_upper_m3_per_m",
        ),
        ("retreat_m", "retreat_lower_m", "retreat_upper_m"),
        ("crest_lowering_m", "crest_lowering_lower_m", "crest_lowering_upper_m"),
    ]


def test_the_case_builder_renders_a_case_from_arrays_and_validates_keywords():
    x, z = build_model_grid(np.array([-900.0, 0, 40, 90]), np.array([-30.0, 0, 8, 8]), 0)
    forcing = HydrographTemplate(0, 1, 12.42, 3, list(1 - np.abs(SHAPE_TIMES)))
    builder = CaseBuilder(SurfbeatConfig(), {"morfac": 10})
    storm = builder.render_storm(build_hydrograph(forcing, 6, 11, 2, 3))
    files, cost_units = builder.create_renderer(x, z, 0.25, 0.4)(storm)
    assert set(files) == {"params.txt", "x.grd", "bed.dep", "waves.txt", "tide.txt"}
    assert {"d50 = 0.00025", "morfac = 10", "random = 1"} <= set(files["params.txt"].splitlines())
    assert (storm.max_level_m, cost_units) == (3, x.size * 3 * 3600 / 10)
    with pytest.raises(UserError, match="facua"):
        CaseBuilder(SurfbeatConfig(), {"facua": "high"})
