"""Design water levels and wave heights, gaps in the records, and gauges in legal time."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from foredune.coastal.storms import gaps
from foredune.coastal.storms.clock_shift import find_daylight_saving_steps
from foredune.coastal.storms.config import StationConfig
from foredune.coastal.storms.high_waters import TideSampler
from foredune.coastal.storms.marginals import fit_marginal
from foredune.coastal.storms.return_levels import sample_water_levels, sample_wave_heights
from foredune.errors import UserError
from foredune.io.files import read_json
from foredune.studies.dune.config import StormDesignConfig
from foredune.studies.dune.steps.metocean import analyse_seas
from foredune.studies.dune.steps.return_levels import estimate_return_levels
from foredune.studies.dune.steps.storms import choose_storms

PERIODS = np.array([1, 10, 100, 1000])
CYCLE_H, CYCLES_PER_YEAR = 12.42, 8766 / 12.42


def build_tide(hours):
    return np.cos(2 * np.pi * hours / 12.4206012) + 0.3 * np.cos(2 * np.pi * hours / 12)


def build_high_waters(years, spring_range_m, rng):
    """Synthetic: a spring-neap cycle about 2 m, and independent exponential skew surges."""
    cycles = np.arange(int(years * CYCLES_PER_YEAR))
    columns = {
        "tide_m": 2 + spring_range_m * np.cos(2 * np.pi * cycles / 28.53),
        "skew_surge_m": rng.exponential(0.15, cycles.size),
    }
    table = pd.DataFrame(columns, pd.to_datetime(cycles * CYCLE_H, unit="h"))
    return table.assign(water_level_m=table.sum(axis=1))


@pytest.mark.parametrize("spring_range_m", [0, 0.8])
def test_water_levels_match_the_exact_convolution_of_tide_and_surge(spring_range_m):
    high_waters = build_high_waters(100, spring_range_m, np.random.default_rng(0))
    rate_at_datum = CYCLES_PER_YEAR * np.exp(high_waters.tide_m / 0.15).mean()
    expected = 0.15 * np.log(rate_at_datum * PERIODS)
    levels = sample_water_levels(high_waters, cap_m=5).get_return_values(PERIODS)
    assert levels[:2] == pytest.approx(expected[:2], abs=0.04)
    assert levels[2:] == pytest.approx(expected[2:], abs=0.15)


def test_wave_heights_match_a_known_distribution_and_approach_a_cap_without_ties():
    rng, times = np.random.default_rng(0), pd.date_range("1950", periods=1000, freq="18D")
    records = [
        pd.DataFrame({"hs_m": 3 + rng.exponential(0.7, 1000), "tp_s": 10}, times) for _ in range(10)
    ]
    heights = [
        sample_wave_heights(waves, 50, 3, 25).get_return_values(PERIODS) for waves in records
    ]
    assert np.median(heights, axis=0) == pytest.approx(3 + 0.7 * np.log(20 * PERIODS), rel=0.06)
    capped = sample_wave_heights(records[0], 50, 3, cap_m=10).get_return_values(np.logspace(2, 5))
    assert (np.diff(capped) > 0).all()
    assert capped.max() < 10


@pytest.mark.parametrize("distribution", [stats.uniform(), stats.norm(), stats.lognorm(1.2)])
def test_the_thousand_year_value_exceeds_a_ten_year_record_with_or_without_an_outlier(distribution):
    values = distribution.rvs(200, random_state=2)
    for record in (values, np.append(values, values.max() + 3 * np.ptp(values))):
        assert fit_marginal(record, 20).get_quantile(np.array(1 - 1 / 20_000)) > record.max()


def test_storms_meet_springs_and_neaps_and_long_ones_meet_higher_tides():
    high_waters = build_high_waters(2, 0.8, np.random.default_rng(0))
    times = high_waters.index[40:-40:20]
    tides = TideSampler.fit(high_waters, pd.DataFrame({"start": times, "end": times}), mhw_m=2)
    storms, probability = pd.DataFrame({"skew_surge_m": np.full(999, 0.1)}), np.linspace(0, 1, 999)
    short, long = (
        tides.add_tide(storms.assign(duration_h=hours), probability).surge_m for hours in (1, 100)
    )
    assert (short.min(), short.mean(), short.max()) == pytest.approx((-0.7, 0.1, 0.9), abs=0.03)
    assert (long >= short).all()
    assert long.mean() > short.mean() + 0.2


def test_a_gap_at_high_water_keeps_the_peak_and_a_long_outage_stays_a_gap():
    hours = np.arange(600)
    predicted = pd.Series(build_tide(hours), pd.date_range("2020", periods=600, freq="h"))
    level = predicted + np.exp(-(((hours - 37) / 40) ** 2))
    filled = gaps.fill_levels(level[(abs(hours - 37) > 3) & (abs(hours - 400) > 100)], predicted)
    assert filled.level_m.max() == pytest.approx(level.max(), abs=0.02)
    assert filled.level_filled.sum() == 7 + 2 * gaps.MAX_LEVEL_FILL_H
    assert predicted.index[400] not in filled.index


def test_missing_periods_follow_the_steepness_of_the_adjacent_hours():
    hs = 1 + 5 * np.exp(-(((np.arange(300) - 150) / 20) ** 2))
    complete = pd.DataFrame(
        {"hs_m": hs, "tp_s": 5 * hs**0.5}, pd.date_range("2020", None, 300, "h")
    )
    filled = gaps.fill_periods(complete.assign(tp_s=complete.tp_s.mask(hs > 4)))
    assert filled.tp_s.to_numpy() == pytest.approx(complete.tp_s, abs=0.01)
    assert filled.tp_filled.tolist() == list(hs > 4)


@pytest.mark.parametrize("zone", ["Europe/Amsterdam", "Australia/Sydney"])
def test_a_gauge_in_legal_time_labelled_utc_is_rejected(tmp_path, zone):
    times = pd.date_range("2020", periods=8766, freq="h", tz="UTC")
    noise = signal.lfilter([0.03], [1, -0.97], np.random.default_rng(0).normal(size=times.size))
    level = pd.Series(build_tide(np.arange(times.size)) + noise, times.tz_localize(None))
    assert find_daylight_saving_steps(level) is None
    columns = {"time_utc": times.tz_convert(zone).tz_localize(None), "level_m": level.to_numpy()}
    path = tmp_path / "records.csv"
    pd.DataFrame(columns).drop_duplicates("time_utc").assign(
        hs_m=1, tp_s=8, direction_deg=90
    ).to_csv(path, index=False)
    record = {"file": str(path)}
    station = StationConfig(
        waves=[record], gauge=record, datum_offset_m=0, latitude_deg=52, shore_normal_deg=0
    )
    with pytest.raises(
        UserError, match=r"one-hour seasonal shift, from about 2020-0[34].*time_zone"
    ):
        analyse_seas({"s": station}, tmp_path / "records.nc", tmp_path / "tides.json")


def test_narrabeen_design_levels_exceed_the_gauge_and_june_2016_keeps_its_peak(
    reference_data_directory, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    directory = reference_data_directory / "data/profiles/narrabeen_2014_2017"

    def describe_record(name, *columns):
        columns = ["date", "time", *columns]
        return {"file": str(directory / name), "columns": columns, "utc_offset_h": 10, "units": "m"}

    station = StationConfig(
        waves=[describe_record("NRB_wv_2014_2016_offshore.txt", "hs", "tp", "direction")],
        gauge=describe_record("NRB_wl_2014_2016.txt", "level"),
        datum_offset_m=0,
        latitude_deg=-33.7,
        shore_normal_deg=100,
        thresholds={"hs_m": 3},
    )
    records, tides, profiles, storms, observed, simulated, climate, table, maxima = (
        tmp_path / str(index) for index in range(9)
    )
    profiles.write_text("station,toe_z_m,beach_slope\nsydney,3,0.1\n")
    stations, design = (
        {"sydney": station},
        StormDesignConfig(simulated=20_000, train=37, benchmark=4),
    )
    analyse_seas(stations, records, tides)
    choose_storms(
        stations,
        design,
        [0],
        {},
        1,
        False,
        records,
        tides,
        profiles,
        storms,
        observed,
        simulated,
        climate,
    )
    estimate_return_levels([], records, climate, table, maxima)

    june = pd.read_csv(observed, index_col="start").filter(like="2016-06-04", axis=0).iloc[0]
    assert (june.hs_m, june.filled_tp_h) == (6.52, 31)
    assert read_json(climate)["sydney"]["mhw_m"] + pd.read_csv(storms).surge_m.max() > 1.285
    levels = pd.read_csv(table, index_col="return_period_years").drop(columns="station")
    assert (levels.diff().dropna() > 0).all(axis=None)
    # The yearly maxima are 1.07 to 1.29 m, and 6.2 to 8.1 m.
    assert 1.07 < levels.water_level_m[1] < 1.285 < levels.water_level_m[1000] < 1.7
    assert 5.8 < levels.hs_m[1] < 8.06 < levels.hs_m[1000]
