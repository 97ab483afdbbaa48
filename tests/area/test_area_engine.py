import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run_cli

from foredune.engines.area.config import AreaConfig
from foredune.engines.area.example import CONTROL_AREAS, write_bathymetry, write_waves
from foredune.engines.area.forcing import get_output_times_s, reduce_to_wave_conditions
from foredune.ensemble.failures import FailureReason, RunError
from foredune.errors import UserError
from foredune.solvers import jit
from foredune.solvers.area.model import AreaSolver

HOURS = np.arange(0, 31 * 24 + 1) * 3600.0


@pytest.fixture(scope="module")
def section(tmp_path_factory):
    directory = tmp_path_factory.mktemp("area")
    write_bathymetry(directory / "bed.csv")
    write_waves(directory / "waves.csv", year_count=1)
    return {
        "bathymetry": {"file": str(directory / "bed.csv")},
        "waves": {"file": str(directory / "waves.csv")},
        "shore_normal_deg": 270,
        "start": "2020-01-01",
        "end": "2020-02-01",
        "alongshore_cell_m": 80,
        "tide_amplitude_m": 0.7,
        "parameters": {"d50": 250e-6},
    }


def load_template(section, **changes):
    return AreaConfig(**section | changes).load_template()


def run_template(template, directory):
    for name, content in template.render({"theta_sd": 0.5}).files.items():
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return template.settings.create_runner(frozenset()).run(directory, 0, 60)


def test_a_nourishment_spreads_to_adjacent_areas(section, tmp_path):
    run = run_template(load_template(section, output_dates=["2020-01-11"]), tmp_path)
    assert (run.time / 86400).values.tolist() == [0, 10, 31]
    assert run.area.sum() == pytest.approx(800 * 3200)
    volume_change = (run.zb[-1] - run.zb[0]) * run.area
    south, centre, north = (
        volume_change[(run.y > corners[0][1]) & (run.y < corners[2][1])].sum()
        for corners in CONTROL_AREAS.values()
    )
    assert centre < -5000
    assert min(south, north) > 0


def test_rotating_the_coast_and_its_waves_changes_nothing(section, tmp_path):
    points = pd.read_csv(section["bathymetry"]["file"], comment="#")
    waves = pd.read_csv(section["waves"]["file"], comment="#")
    positions = (points.x_m + 1j * points.y_m).to_numpy().reshape(-1, 81)
    depth = ("n", "m"), -points.z_m.to_numpy().reshape(positions.shape), {"units": "m"}

    def run_rotated(degrees, origin):
        rotation = np.exp(-1j * np.radians(degrees))
        rotated = positions * rotation + origin
        axes = {"x": (("n", "m"), rotated.real), "y": (("n", "m"), rotated.imag)}
        xr.Dataset({"depth": depth}, axes).to_netcdf(tmp_path / "bed.nc")
        directions = (waves.direction_deg + degrees) % 360
        waves.assign(direction_deg=directions).to_csv(tmp_path / "waves.csv")
        files = {
            "bathymetry": {"file": str(tmp_path / "bed.nc")},
            "waves": {"file": str(tmp_path / "waves.csv")},
        }
        run = run_template(
            load_template(section, shore_normal_deg=(270 + degrees) % 360, **files), tmp_path
        )
        return ((run.x + 1j * run.y - origin) / rotation).values, (run.zb[-1] - run.zb[0]).values

    (cells, change), (rotated_cells, rotated_change) = (
        run_rotated(0, 0),
        run_rotated(130, 70_000 + 450_000j),
    )
    assert np.abs(cells - rotated_cells).max() < 0.01
    assert np.abs(change - rotated_change).sum() < 0.02 * np.abs(change).sum()


def test_cells_grow_gradually_beyond_the_focus(section):
    grid = load_template(section, alongshore_cell_m=35, focus=[[680, 2000], [0, 1200]]).grid
    assert grid.widths.sum() == pytest.approx(3200)
    assert grid.widths[np.abs(grid.y[0] - 1600) < 400].max() <= 35
    assert np.abs(np.diff(np.log(grid.widths))).max() < 0.11
    assert grid.widths.max() > 100


def test_gaps_are_filled_alongshore_and_reported(section, tmp_path):
    points = pd.read_csv(section["bathymetry"]["file"], comment="#")
    points.loc[(points.y_m < 150) & (points.x_m < 600), "z_m"] = np.nan
    levels = points.set_index(["y_m", "x_m"]).to_xarray()
    levels.to_netcdf(tmp_path / "bed.nc")
    with_gaps = load_template(section, bathymetry={"file": str(tmp_path / "bed.nc")})
    np.testing.assert_allclose(
        with_gaps.grid.bed[:, :5], load_template(section).grid.bed[:, :5], atol=0.01
    )
    assert "were filled" in json.loads(with_gaps.render({}).files["run.json"])["warning"]


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.floats(1, 100))
def test_wave_conditions_conserve_the_weight_and_order_of_the_waves(section, seed, spell_h):
    config, random = (
        AreaConfig(**section, spell_h=spell_h, output_days=5),
        np.random.default_rng(seed),
    )
    height, rotation = np.repeat(random.uniform([0.2, -120], [4, 120], (31, 2)), 24, axis=0).T
    waves = {"hs_m": height, "tp_s": 7, "direction_deg": (270 - rotation) % 360}
    conditions = reduce_to_wave_conditions(
        pd.DataFrame(waves, HOURS[:-1] + 1800), np.zeros(height.size), config
    )
    weights = height**2.5 * (height >= 1) * (np.abs(rotation) < 90)
    condition_weights = conditions.hs**2.5 * conditions.duration / 3600
    assert conditions.record.is_monotonic_increasing
    by_record = np.bincount(conditions.record, condition_weights, minlength=8)[1:]
    np.testing.assert_allclose(
        by_record, np.bincount(np.arange(weights.size) // 120, weights), rtol=1e-3
    )
    assert condition_weights @ conditions.angle == pytest.approx(
        weights @ np.radians(rotation), abs=1e-3 * weights.sum()
    )


def test_wave_conditions_sample_the_tide_or_the_gauge(section, tmp_path):
    conditions = load_template(section, end="2020-12-01", level_offset_m=0.2).wave_conditions
    assert conditions.level.mean() == pytest.approx(0.2, abs=0.05)
    assert conditions.level.std() == pytest.approx(0.7 / np.sqrt(2), rel=0.1)
    times = pd.date_range("2020-01-01", "2020-02-01", freq="h")
    pd.DataFrame({"time_utc": times, "level_cm": 150}).to_csv(tmp_path / "gauge.csv")
    gauge = {"file": str(tmp_path / "gauge.csv"), "level": "level_cm"}
    assert (
        load_template(section, tide_amplitude_m=0, gauge=gauge).wave_conditions.level == 1.5
    ).all()


def test_rendered_files_depend_on_effective_values_and_waves(section):
    template = load_template(section)
    assert template.render({}).files == load_template(section).render({"gamma": 0.55}).files
    assert template.render({}).files != template.render({"gamma": 0.6}).files
    steady = template.replace_waves(
        pd.DataFrame({"hs_m": 2, "tp_s": 7, "direction_deg": 240}, HOURS)
    )
    assert steady.wave_conditions.duration.sum() == template.duration_s
    assert steady.render({}).files["spells.csv"] != template.render({}).files["spells.csv"]


def test_a_calm_year_is_run_although_its_waves_are_below_the_limit(section):
    template = load_template(section)
    calm = template.replace_waves(
        pd.DataFrame({"hs_m": 0.6, "tp_s": 5, "direction_deg": 240}, HOURS)
    )
    assert calm.wave_conditions.duration.sum() == template.duration_s


def test_bed_levels_are_stored_each_calendar_month(section):
    config = AreaConfig(**section | {"start": date(2020, 1, 31), "end": date(2020, 4, 10)})
    assert (get_output_times_s(config) / 86400).tolist() == [0, 29, 60, 70]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shore_normal_deg": 90}, "points out to sea"),
        ({"shore_normal_deg": 225}, "no levels for"),
        ({"end": "2021-06-01"}, "no complete values .* from 2021-01-01"),
        ({"calm_hs_m": 4}, "Lower calm_hs_m"),
        ({"alongshore_cell_m": 2, "cross_shore_cell_m": 2}, "The limits are"),
        ({"focus": [[0, 5000], [0, 6000]]}, "focus lies outside"),
        ({"extent": [[0, 0], [800, 100]]}, "8 cells each way"),
        ({"parameters": {}}, "set d50"),
        ({"parameters": {"d50": 0.25}}, "outside 0.0001 to 0.002 m"),
        ({"parameters": {"gama": 0.6}}, "Did you mean 'gamma'"),
    ],
)
def test_an_invalid_set_up_is_rejected_with_its_reason(section, changes, message):
    with pytest.raises((UserError, ValueError), match=message):
        load_template(section, **changes).render({})


def test_a_run_that_loses_sediment_fails(section, tmp_path, monkeypatch):
    monkeypatch.setattr(AreaSolver, "sediment_inflow_m3", 1e6)
    with pytest.raises(RunError, match="balance error") as failure:
        run_template(load_template(section), tmp_path)
    assert failure.value.reason == FailureReason.UNSTABLE


def test_one_solver_does_not_invalidate_the_cache_of_another(tmp_path):
    before = jit.get_cache_directory(), jit.get_cache_directory(tmp_path)
    (tmp_path / "kernel.py").write_text("edited")
    assert jit.get_cache_directory() == before[0]
    assert jit.get_cache_directory(tmp_path) != before[1]


def test_check_command_validates_the_set_up(tmp_path):
    run_cli("init", tmp_path, "--study", "calibrate")
    path = tmp_path / "config/config.yaml"
    assert "area (built in" in run_cli("check", tmp_path)
    config = yaml.safe_load(path.read_text())
    config["engines"]["area"]["shore_normal_deg"] = 90
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    assert "shore_normal_deg" in run_cli("check", tmp_path, fails=True)
