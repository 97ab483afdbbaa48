"""Return levels, dependence, and the equivalent storm of a series."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from foredune.coastal.storms.copula import estimate_tail_dependence
from foredune.coastal.storms.equivalent import fit_equivalent_storm, to_hydrograph
from foredune.coastal.storms.high_waters import TideSampler
from foredune.coastal.storms.hydrograph import SHAPE_TIMES, HydrographTemplate
from foredune.coastal.storms.marginals import fit_above
from foredune.coastal.storms.rates import (
    add_high_water_events,
    estimate_storm_rates,
    interpolate_return_values,
)
from foredune.coastal.storms.return_levels import WeightedSample
from foredune.errors import UserError
from foredune.io.records import forecast
from foredune.io.tables.table import wrap_frame
from foredune.studies.dune.models.hotspots import sort_by_severity
from foredune.studies.dune.models.surrogate import BOUNDS
from foredune.studies.dune.steps.risk import compute_return_values

FORCING = HydrographTemplate(0, 1, 12.42, 3, list(1 - np.abs(SHAPE_TIMES)))
CAPS = {"hs_m": 25, "tp_s": 40, "surge_m": 12, "duration_h": 40, "steepness": 0.14}
NO_TIDE = TideSampler(np.zeros((1, 3)), np.array([-12.42, 0, 12.42]), np.array([0, 1, 0]))
THRESHOLDS = {"hs_m": 3, "tp_s": 9, "skew_surge_m": 0.5, "duration_h": 1}


@pytest.fixture(scope="module")
def observed():
    normal = np.random.default_rng(0).multivariate_normal(np.zeros(4), 0.5 + 0.5 * np.eye(4), 400)
    excess = stats.expon.ppf(special.ndtr(normal)) * [0.8, 0.7, 0.3, 15]
    return pd.DataFrame(excess + list(THRESHOLDS.values()), columns=list(THRESHOLDS))


def test_return_levels_equal_those_of_the_fitted_tail_and_the_band_covers_the_truth(observed):
    rates = estimate_storm_rates(
        observed, 40, THRESHOLDS, CAPS, NO_TIDE, 1500, 30, np.random.default_rng(1)
    )
    assert rates.per_year[0].sum() == pytest.approx(10)  # storms beyond a cap still count
    periods, surge = np.geomspace(10, 1000, 21), rates.storms.surge_m.to_numpy()
    levels = interpolate_return_values(surge, rates.per_year, periods)
    exact = fit_above(np.sort(observed.skew_surge_m), 0.5).get_quantile(1 - 1 / (10 * periods))
    assert levels[0] == pytest.approx(exact, rel=0.03)
    assert np.mean(levels[0] / exact) == pytest.approx(1, abs=0.007)
    assert (np.diff(levels) > 0).all()
    low, high = np.quantile(levels[1:], [0.05, 0.95], axis=0)
    truth = 0.5 + 0.3 * np.log(10 * periods)
    assert ((low < truth) & (truth < high)).all()
    assert (np.diff((high - low)[::10]) > 0).all()


@pytest.mark.parametrize(
    ("cap_name", "fitted", "tolerance"),
    [("surge_m", "skew_surge_m", 0.05), ("duration_h", "duration_h", 0.1)],
)
def test_the_rate_of_storms_that_a_cap_makes_milder_is_known(observed, cap_name, fitted, tolerance):
    cap = float(
        fit_above(np.sort(observed[fitted]), THRESHOLDS[fitted]).get_quantile(np.array(0.999))
    )
    caps = {**CAPS, "duration_h": 1000, cap_name: cap}
    rates = estimate_storm_rates(
        observed, 40, THRESHOLDS, caps, NO_TIDE, 100, 1, np.random.default_rng(1)
    )
    assert rates.capped_per_year == pytest.approx(0.01, rel=tolerance)
    assert rates.storms[cap_name].max() == pytest.approx(cap, rel=0.01)


def test_high_waters_outside_storms_complete_the_climate_to_the_gauge_return_levels(observed):
    rates = estimate_storm_rates(
        observed, 40, THRESHOLDS, CAPS, NO_TIDE, 500, 1, np.random.default_rng(1)
    )
    periods = np.array([1, 10, 100, 1000])

    def get_levels(rates):
        return interpolate_return_values(rates.storms.surge_m.to_numpy(), rates.per_year, periods)[
            0
        ]

    for offset_m in (-0.5, 0.5):
        gauge = WeightedSample(rates.storms.surge_m.to_numpy() + 1 + offset_m, rates.per_year[0])
        completed = add_high_water_events(rates, observed, gauge, mhw_m=1)
        expected = get_levels(rates) + max(offset_m, 0)
        assert get_levels(completed) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_bounds_rise_with_the_period_and_stay_within_the_limits_of_the_predictions(seed):
    rng, limit = np.random.default_rng(seed), 9.3
    severity = rng.uniform(0, 12, 500)
    per_year = 0.1 * np.exp(-severity) * rng.lognormal(0, 0.3, (41, 500))
    predictions = {
        "regime": np.ones(500, int),
        "overwash_probability": np.zeros(500),
        "outside_training_range": np.full(500, ""),
    }
    for measure, (low, high) in BOUNDS.items():
        widths = rng.lognormal(0, 1, 500)  # unrelated to severity
        for name, sign in ((low, -1), (measure, 0), (high, 1)):
            predictions[name] = (severity + sign * widths).clip(0, limit)
    deviates = rng.permutation(special.ndtri((np.arange(40) + 0.5) / 40)) / 1.645
    levels = compute_return_values(predictions, per_year, np.geomspace(1, 1000, 10), deviates)
    for measure, (low, high) in BOUNDS.items():
        band = np.array([levels[name] for name in (low, measure, high)])
        assert (np.diff(band, axis=0) >= 0).all()
        assert (np.diff(band, axis=1) >= 0).all()
        assert (np.diff(levels[measure]) > 0).all()
        assert 0 <= band.min() < band.max() <= limit


def test_tail_dependence_is_that_of_known_copulas():
    first, second = np.random.default_rng(0).random((2, 20_000))
    assert estimate_tail_dependence(first, first) == pytest.approx(1)
    assert estimate_tail_dependence(first, second) == pytest.approx(0, abs=0.02)


def build_series(hs, tp, surge, duration):
    hours = np.linspace(0, duration, 4 * duration + 1)
    heights, periods = FORCING.compute_waves(hours / duration - 0.5, hs, tp)
    level = FORCING.compute_level(hours / duration - 0.5, surge, duration)
    return pd.DataFrame({"hs_m": heights, "tp_s": periods, "level_m": level}, hours)


@pytest.mark.parametrize("storm", [(7, 12, 2, 40), (4, 9, 0.6, 10), (9, 14, 3, 90)])
def test_an_idealised_storm_is_its_own_equivalent_and_two_give_a_longer_one(storm):
    once = build_series(*storm)
    equivalent = fit_equivalent_storm(FORCING, once)
    assert equivalent.pop("from_series")
    assert list(equivalent.values()) == pytest.approx(storm, rel=0.03)
    twice = pd.concat([once, once.set_axis(once.index + storm[3] + 0.25)])
    assert fit_equivalent_storm(FORCING, twice)["duration_h"] > 1.3 * storm[3]
    hydrograph = to_hydrograph(once, 0.5)
    assert (hydrograph.hs_m.size, hydrograph.level_m.max()) == (
        storm[3],
        pytest.approx(1.5 + storm[2]),
    )


def parse_forecast(frame):
    return forecast.parse_forecast_table(
        wrap_frame(frame, "forecast", forecast.REQUIRED_FIELDS, forecast.OPTIONAL_FIELDS)
    )


def test_a_forecast_may_have_sparse_waves_but_no_sparse_levels():
    times = pd.date_range("2030-01-01", periods=13, freq="h")
    frame = pd.DataFrame(
        {"Time": times, "Hs (m)": np.arange(13.0) / 2 + 1, "tp_s": 9, "level_cm": 150}
    )
    sparse = frame.assign(**{"Hs (m)": frame["Hs (m)"][::3]})[::-1]
    pd.testing.assert_frame_equal(
        parse_forecast(sparse)["forecast"], parse_forecast(frame)["forecast"]
    )
    assert parse_forecast(frame)["forecast"].level_m.max() == 1.5
    with pytest.raises(UserError, match=r"level_cm.* gap of 3 h"):
        parse_forecast(frame[::3])
    with pytest.raises(UserError, match="needs a member column"):
        parse_forecast(pd.concat([frame, frame]))


def test_an_inundated_dune_without_loss_ranks_above_a_collision_with_the_largest_loss():
    regimes = ["collision", "inundation", "swash", "collision"]
    order = sort_by_severity(regimes, np.array([0.1, 1, 0, 0.4]), np.array([0.6, 0, 0, 0.9]))
    assert list(order) == [1, 3, 0, 2]
