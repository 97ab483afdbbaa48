import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foredune.coastal.storms import copula, events, gaps, tide
from foredune.coastal.storms.config import StationConfig
from foredune.coastal.storms.high_waters import build_high_water_table
from foredune.coastal.storms.hydrograph import SHAPE_TIMES, HydrographTemplate, build_hydrograph
from foredune.coastal.storms.marginals import fit_marginal
from foredune.errors import UserError
from foredune.stats.clusters import select_representatives
from foredune.stats.mda import select_most_dissimilar
from foredune.studies.dune.example import generate_records
from foredune.studies.dune.models.stations import StationRecords
from foredune.studies.dune.steps.storms import StormClimate

STATION = {
    "waves": [{"file": "-"}],
    "gauge": {"file": "-"},
    "datum_offset_m": 0,
    "latitude_deg": 52,
    "shore_normal_deg": 285,
}
BEACH = pd.DataFrame({"toe_z_m": [2.2], "beach_slope": [0.03]})


def test_tide_and_surge_are_recovered_despite_gaps_and_a_rising_sea():
    hour = np.arange(2 * 8766)
    surge = 1.5 * np.exp(-(((hour - 5000) / 10) ** 2))
    level = 0.2 + 0.1 * (hour >= 8766) + 0.8 * np.cos(2 * np.pi * hour / 12.4206012) + surge
    series = pd.Series(level, pd.date_range("2010-01-01", periods=hour.size, freq="h"))
    is_measured = (hour < 1000) | (hour > 3000)
    predicted, levels = tide.analyse_tide(series[is_measured], 52)
    residual = (series - predicted.sum(axis=1))[is_measured]
    assert residual.to_numpy() == pytest.approx(surge[is_measured], abs=0.04)
    assert levels == pytest.approx((0.25, 1.05, 12.42), abs=0.011)


def test_runup_matches_reference_values():
    hs, tp = np.array([4.0]), np.array([10.0])
    assert events.compute_runup(hs, tp, 0.1) == pytest.approx(2.311, abs=0.002)
    assert events.compute_runup(hs, tp, 0.01) == pytest.approx(1.075, abs=0.002)


@given(st.floats(0.1, 15), st.floats(2, 25), st.floats(0, 0.3))
def test_runup_is_continuous_and_monotone_in_height_period_and_slope(hs, tp, slope):
    factors = np.geomspace(0.2, 5, 400)
    for runups in (
        events.compute_runup(hs * factors, tp, slope),
        events.compute_runup(hs, tp * factors, slope),
        events.compute_runup(hs, tp, slope * factors),
    ):
        ratios = runups[1:] / runups[:-1]
        assert ((ratios >= 1) & (ratios < 1.01)).all()


def test_events_merge_within_a_day():
    record = pd.DataFrame(
        {"hs_m": 1.0, "tp_s": 6.0},
        pd.date_range("2020-01-01", periods=200, freq="h"),
    )
    record.iloc[[10, 11, 34, 60], 0] = 4, 4, 5, 3.5
    record.iloc[34, 1] = 11
    detected = events.find_events(record, 3)[["hs_m", "tp_s", "duration_h"]]
    assert detected.to_numpy().tolist() == [[5, 11, 25], [3.5, 6, 1]]


@pytest.fixture(scope="module")
def record():
    hourly = generate_records(8).set_index("time_utc").dropna()
    return hourly.assign(surge_m=0.045 * hourly.hs_m**2 + 0.03 * hourly.level_m)


def fit_climate(station, record):
    predicted = record.level_m - record.surge_m
    levels = gaps.fill_levels(record.level_m, predicted)
    waves = gaps.fill_periods(record.drop(columns=["level_m", "surge_m"]))
    high_waters = build_high_water_table(predicted, levels)
    return StormClimate(
        "s", station, StationRecords(waves.join(levels), waves, high_waters, 1), BEACH
    )


def test_rates_count_observed_time_and_not_gaps(record):
    station = StationConfig(**STATION, thresholds={"hs_m": 3, "surge_m": 0.3})
    with_gap = record.set_axis(
        record.index + pd.to_timedelta(3650 * (record.index.year > 2003), "D")
    )
    continuous, interrupted = (
        fit_climate(station, hourly).summary for hourly in (record, with_gap)
    )
    assert interrupted["storms_per_year"] == pytest.approx(continuous["storms_per_year"], rel=0.02)
    assert continuous["observed_years"] == len(record) / 8766


def test_offshore_directed_storms_are_excluded(record):
    rotated = record.assign(direction_deg=np.where(record.index.year < 2004, 105, 285))
    climate = fit_climate(StationConfig(**STATION), rotated)
    assert climate.observed.start.min().year == 2004
    assert climate.summary["left_out_as_offshore"] > 10


def test_a_cap_below_an_observed_storm_is_rejected(record):
    with pytest.raises(UserError, match=r"caps\.hs_m: 4 is below"):
        fit_climate(StationConfig(**STATION, caps={"hs_m": 4}), record)


def test_a_known_pareto_tail_is_recovered():
    truth = stats.genpareto(0.15, 3, 0.8)
    marginal = fit_marginal(truth.rvs(3000, random_state=1), events_per_year=30)
    probability = np.array([0.1, 0.5, 0.99, 0.999])
    assert marginal.get_quantile(probability) == pytest.approx(truth.ppf(probability), rel=0.1)
    assert marginal.ks_p_value > 0.05
    assert (np.diff(marginal.get_quantile(np.linspace(0, 1, 5000))) >= 0).all()


def test_a_tail_reaches_beyond_the_record_even_for_bunched_values():
    values = 6 - np.random.default_rng(1).exponential(1, 80)
    assert fit_marginal(values, 8).get_quantile(np.array([0.9999]))[0] > values.max() + 0.02


def test_the_copula_keeps_dependence_and_counts_what_the_caps_reject(record):
    climate = fit_climate(StationConfig(**STATION), record)
    observed = climate.observed[events.FITTED_VARIABLES]
    arguments = climate.marginals, copula.estimate_normal_correlation(observed)
    uncapped, no_rejections = copula.simulate_storms(
        *arguments, {"hs_m": 1e9}, 20_000, np.random.default_rng(1)
    )
    assert uncapped.corr("spearman").to_numpy() == pytest.approx(
        observed.corr("spearman").to_numpy(), abs=0.08
    )
    caps = {"surge_m": uncapped.skew_surge_m.quantile(0.8), "steepness": 1}
    capped, rejected = copula.simulate_storms(*arguments, caps, 20_000, np.random.default_rng(1))
    assert (len(capped), no_rejections["any"]) == (20_000, 0)
    assert capped.skew_surge_m.max() <= caps["surge_m"]
    assert rejected["surge_m"] == rejected["any"] == pytest.approx(5000, rel=0.05)


@given(st.floats(1, 12), st.floats(-2, 4), st.floats(1, 200))
def test_a_hydrograph_peaks_with_the_high_tide(hs, surge, hours):
    forcing = HydrographTemplate(0.1, 1.0, 12.42, 3.0, list(1 - np.abs(SHAPE_TIMES)))
    hydrograph = build_hydrograph(forcing, hs, 12, surge, hours)
    middle, end = hydrograph.hs_m.size // 2, hydrograph.segment_s * hydrograph.hs_m.size
    assert (
        (hydrograph.hs_m[middle], hydrograph.tp_s[middle])
        == (hydrograph.hs_m.max(), 12)
        == (hs, 12)
    )
    assert hydrograph.level_m.max() == pytest.approx(1 + surge)
    assert np.interp(end / 2, hydrograph.level_time_s, hydrograph.level_m) == pytest.approx(
        1 + surge
    )
    assert end == pytest.approx(hours * 3600, rel=0.002)
    assert hydrograph.level_time_s[-1] > end


def test_mda_matches_a_reference_order():
    points = np.array([[0, 0], [1, 0], [0.5, 1000], [0.45, 100], [0.9, 50]])
    assert select_most_dissimilar(points, 9).tolist() == [1, 2, 0, 3, 4]


@given(st.integers(0, 1000), st.integers(1, 20))
def test_a_longer_mda_selection_extends_a_shorter_one_in_any_units(seed, point_count):
    points = np.random.default_rng(seed).random((200, 3))
    longer = select_most_dissimilar(points * [1, 1024, 0.5], 25)
    assert select_most_dissimilar(points, point_count).tolist() == longer[:point_count].tolist()


def test_representatives_are_the_central_members():
    points = np.array([[0.0], [1], [2], [100], [101], [102]])
    assert select_representatives(points, 2, seed=0).tolist() == [1, 1, 1, 4, 4, 4]
    assert select_representatives(points, 2, 0, np.array([99, 1, 1, 1, 1, 1])).tolist()[:3] == [
        0,
        0,
        0,
    ]
