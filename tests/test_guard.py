"""The guard, the limits and monotonicity, on a stored model of each format version."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foredune.api import load_model
from foredune.io.profiles.reader import read_survey_frame
from foredune.studies.dune.models.cases import build_cross_product
from foredune.studies.dune.models.inputs import INPUT_DIRECTIONS, ShapeInputs
from foredune.studies.dune.models.layers import evaluate_layers
from foredune.studies.dune.models.limits import compute_profile_limits
from foredune.studies.dune.models.monotonicity import (
    CONSTANT,
    DECREASING,
    INCREASING,
    UNCONSTRAINED,
    compute_weight_bounds,
)
from foredune.studies.dune.models.predict import describe_survey
from foredune.studies.dune.models.shape import interpolate_tables
from foredune.studies.dune.models.shape_networks import GRID_MARGINS
from foredune.studies.dune.models.surrogate import BOUNDS

FORMATS = Path(__file__).with_name("formats")
STORM = {"hs_m": 6.5, "tp_s": 11.0, "surge_m": 2.0, "duration_h": 40.0, "sea_level_rise_m": 0.0}
SITES = {"1": "south", "2": None}


@pytest.fixture(scope="module", params=SITES)
def model(request):
    return load_model(FORMATS / request.param / "dune-model", SITES[request.param])


@pytest.fixture(scope="module")
def survey():
    """Synthetic dunes behind one beach, with the toe at x = 50 m and z = 2.6 m."""
    dunes = {
        "wide": ([66, 130, 160], [9, 8, 3]),
        "low": ([58, 110, 160], [5.4, 4.8, 3]),
        "thin": ([64, 74, 160], [7.6, 2.6, 2.6]),
        "truncated": ([64, 67], [7.6, 7.6]),
    }
    profiles = []
    for name, (dune_x, dune_z) in dunes.items():
        x = np.arange(-700.0, dune_x[-1] + 1)
        z = np.interp(x, [-700, -90, 15, 50, *dune_x], [-10, -2, 1, 2.6, *dune_z])
        profiles.append(pd.DataFrame({"profile_id": name, "x": x, "z": z}))
    return pd.concat(profiles)


def build_storms(**changes):
    storms = pd.DataFrame(STORM | changes)
    return storms.assign(storm=storms.index)


def build_cases(model, survey, storms):
    profiles = describe_survey(read_survey_frame(survey), model.site).profile_table
    return build_cross_product(profiles, storms, model.site.forcing)


def compute_limits(cases):
    """Each case's limit by measure. Volumes include the margin for the engine's grid."""
    level = cases.get_column("surge_m") + cases.get_column("sea_level_rise_m")
    tables = cases.profiles.shapes.transpose(0, 2, 1)
    volume_above_level = interpolate_tables(tables, cases.profile_index, level)[:, -1]
    other_limits = compute_profile_limits(cases.profiles)[cases.profile_index].T
    limits = np.vstack([volume_above_level, other_limits]) * GRID_MARGINS**2
    return dict(zip(BOUNDS, limits, strict=True))


def compute_largest_decrease(column, storm_count):
    values = column.cat.codes if column.name == "regime" else column
    by_profile = values.to_numpy(float).reshape(-1, storm_count)
    return (np.maximum.accumulate(by_profile, axis=1) - by_profile).max()


def test_a_narrow_dune_is_flagged_as_breached_and_ranks_first(model, survey):
    predictions = model.predict(survey, build_storms(hs_m=[6.5]))
    cases = predictions.set_index("profile_id")
    thin, wide = cases.loc["thin"], cases.loc["wide"]
    assert thin.regime in ("overwash", "inundation")
    assert thin.overwash_probability > 0.5
    assert "dune_breach" in thin.outside_training_range
    assert "breach cannot be excluded" in thin.note
    assert thin.crest_lowering_upper_m > 5  # the dune's height above its toe
    assert wide.regime == "collision"
    assert "dune_breach" not in wide.outside_training_range
    assert ("possible_overwash" in wide.outside_training_range) == (
        wide.overwash_probability > 0.02
    )
    ranking = list(model.hotspots(survey, predictions).profile_id)
    assert ranking.index("thin") < ranking.index("low") < ranking.index("wide")


def test_training_on_variants_does_not_soften_the_regime_or_bounds_of_a_breach(survey):
    model = load_model(FORMATS / "2/dune-model")
    thin_dune, storms = survey[survey.profile_id == "thin"], build_storms(hs_m=[5.5, 6.5])
    expected = model.predict(thin_dune, storms)
    model.surrogate.metadata["variant_runs"] = 100
    actual = model.predict(thin_dune, storms)
    assert actual.outside_training_range.str.contains("dune_breach").all()
    assert list(actual.regime) == list(expected.regime)
    assert list(actual.crest_lowering_upper_m) == list(expected.crest_lowering_upper_m)


def test_values_and_bounds_stay_within_physical_limits(model, survey):
    low, high = [0.1, 3, -2, 1, 0], [25, 25, 8, 500, 3]
    values = np.random.default_rng(0).uniform(low, high, (500, 5))
    cases = build_cases(model, survey, pd.DataFrame(values, columns=list(STORM)))
    for method in ("shape", "paper"):
        predictions = model.surrogate.predict(cases, method)
        for measure, limit in compute_limits(cases).items():
            lower, upper = predictions[list(BOUNDS[measure])].to_numpy().T
            ordered = [0 * limit, lower, predictions[measure], upper, limit + 1e-3]
            assert (np.diff(ordered, axis=0) >= 0).all(), (method, measure)
        overtopped = predictions.regime >= "overwash"
        assert overtopped.equals(predictions.overwash_probability > 0.5)


@pytest.mark.parametrize("surge_m", [0.0, 1.0, 2.0, 3.5])
def test_a_higher_wave_never_gives_a_milder_result(model, survey, surge_m):
    heights = np.linspace(0.5, 20, 400)
    predictions = model.predict(survey, build_storms(hs_m=heights, surge_m=surge_m))
    for column in (*BOUNDS, "overwash_probability", "regime"):
        # Version 1's envelope is exact only at its grid of heights.
        approximate = model.about["format_version"] == 1 and column in BOUNDS
        tolerance = 0.1 if approximate else 1e-3
        assert compute_largest_decrease(predictions[column], heights.size) < tolerance, column


@pytest.mark.parametrize("hs_m", [3.0, 6.0, 12.0])
def test_a_higher_level_never_gives_a_milder_result(survey, hs_m):
    levels = np.linspace(-1, 8, 400)
    storms = build_storms(hs_m=hs_m, surge_m=levels)
    predictions = load_model(FORMATS / "2/dune-model").predict(survey, storms)
    for column in (*list(BOUNDS)[1:], "overwash_probability", "regime"):
        assert compute_largest_decrease(predictions[column], levels.size) < 1e-3, column


def test_intervals_widen_with_the_distance_from_the_training_range(model, survey):
    highest = model.surrogate.paper.ranges["hs_m"][1]
    storms = build_storms(hs_m=highest * np.array([1, 1.1, 1.4]), surge_m=0.8, duration_h=5)
    cases = model.predict(survey.query("profile_id == 'wide'"), storms)
    assert ["hs_m" in flags for flags in cases.outside_training_range] == [False, True, True]
    assert (np.diff(cases.upper_m3_per_m / cases.dev_m3_per_m) > 0).all()


def test_a_forecast_has_wider_intervals_than_the_same_idealised_storm(model, survey):
    shape = np.sin(np.linspace(0, np.pi, 25))
    times = pd.date_range("2030-01-01", periods=shape.size, freq="h")
    forecast = {"time": times, "hs_m": 3 + 3 * shape, "tp_s": 11, "level_m": 1 + 2 * shape}
    storms = model.equivalent_storms(pd.DataFrame(forecast))
    dune = survey.query("profile_id == 'wide'")
    series, idealised = (
        model.predict(dune, table).iloc[0] for table in (storms, storms.drop(columns="from_series"))
    )
    assert series.dev_m3_per_m == idealised.dev_m3_per_m
    assert series.lower_m3_per_m < idealised.lower_m3_per_m
    assert series.upper_m3_per_m > idealised.upper_m3_per_m


@pytest.mark.parametrize(("column_name", "rise"), [("SLR_m", 1), ("sea_level_rise_cm", 100)])
def test_a_sea_level_column_is_used_under_any_name(model, survey, column_name, rise):
    storms = build_storms(hs_m=[6.5]).drop(columns="sea_level_rise_m")
    expected = model.predict(survey, storms, sea_level_rise_m=1)
    pd.testing.assert_frame_equal(
        model.predict(survey, storms.assign(**{column_name: rise})), expected
    )


def test_a_dune_fill_leaves_more_sediment_above_the_water(model, survey):
    dune = survey.query("profile_id == 'low'")
    fill = np.interp(dune.x, [35, 48, 75, 90], [0, 2.5, 1.5, 0])
    designs = pd.concat([dune, dune.assign(profile_id="filled", z=dune.z + fill)])
    cases = model.predict(designs, build_storms(hs_m=[6.5])).set_index("profile_id")
    gain = cases.remaining_volume_m3_per_m["filled"] - cases.remaining_volume_m3_per_m["low"]
    assert 0 < gain < 1.2 * fill.sum()


@pytest.mark.parametrize(("axis", "name"), [(0, "hs_m"), (1, "surge_m")])
def test_every_input_has_its_declared_direction(model, survey, axis, name):
    values = np.linspace(0.5, 20, 200) - 2 * axis
    inputs = ShapeInputs(build_cases(model, survey, build_storms(**{name: values}))).build_matrix()[
        0
    ]
    steps = np.diff(inputs.reshape(-1, values.size, len(INPUT_DIRECTIONS)), axis=1)
    directions = np.array(INPUT_DIRECTIONS)[:, axis]
    assert steps[..., np.isin(directions, [CONSTANT, INCREASING])].min() > -1e-3
    assert steps[..., np.isin(directions, [CONSTANT, DECREASING])].max() < 1e-3


def test_any_weights_within_the_bounds_give_a_monotone_network():
    rng = np.random.default_rng(0)
    input_directions = [(INCREASING, CONSTANT), (CONSTANT, DECREASING), (CONSTANT, CONSTANT)]
    output_directions = [(INCREASING, INCREASING), (INCREASING, UNCONSTRAINED)]
    layers = [
        (
            rng.normal(size=(20, *lower.shape)).clip(lower, upper),
            rng.normal(size=(20, len(lower.T))),
        )
        for lower, upper in compute_weight_bounds(input_directions, (12, 12), output_directions)
    ]
    inputs = rng.normal(size=(500, 3))
    higher_wave, higher_level = (
        evaluate_layers(layers, inputs + step) - evaluate_layers(layers, inputs)
        for step in ([0.5, 0, 0], [0, -0.5, 0])
    )
    assert higher_wave.min() > -1e-4
    assert higher_level[:, 0].min() > -1e-4 > higher_level[:, 1].min()
