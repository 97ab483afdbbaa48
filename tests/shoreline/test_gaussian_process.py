"""The structured algebra against dense algebra, and forecasts against known answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

from foredune.studies.shoreline.inputs.waves import build_wave_memories
from foredune.studies.shoreline.models import windows
from foredune.studies.shoreline.models.baselines import predict_baselines
from foredune.studies.shoreline.models.covariates import Covariates, TemperatureAnomalies
from foredune.studies.shoreline.models.gaussian_process import GaussianProcess
from foredune.studies.shoreline.models.kernels import (
    TemporalInputs,
    build_spatial_covariance,
    build_temporal_covariances,
    initialise_parameters,
)
from foredune.studies.shoreline.models.kronecker import KroneckerPosterior
from foredune.studies.shoreline.models.terms import TermFactory

KERNELS = ["trend", "level", "spectral"]
NO_COVARIATES = Covariates()


def to_long_table(positions, days):
    transect, date = np.nonzero(np.isfinite(positions))
    columns = {"transect": transect, "day": np.asarray(days)[date], "uncertainty_m": 0.0}
    return pd.DataFrame(columns | {"position_m": positions[transect, date]})


def create_small_problem(kernel, date_count):
    """Seven transects, with gaps, unequal noise, waves and temperature."""
    rng = np.random.default_rng(3)
    days = np.sort(rng.choice(4000, 9, replace=False))
    covariates = rng.uniform(0, 0.1, 9), rng.normal(size=(9, 2, 3)), rng.normal(size=9)
    inputs = TemporalInputs(
        days[:date_count], 3000, *(covariate[:date_count] for covariate in covariates)
    )
    values = np.where(rng.random((7, 6)) < 0.3, np.nan, rng.normal(size=(7, 6)))
    extra_variance = np.where(rng.random((7, 6)) < 0.2, 0.3, 0)
    return (
        initialise_parameters(kernel, inputs),
        rng.uniform(0, 12, 7),
        inputs,
        values,
        extra_variance,
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_structured_process_equals_a_dense_one(kernel):
    parameters, alongshore, inputs, values, extra_variance = create_small_problem(kernel, 9)
    space = build_spatial_covariance(TermFactory(parameters), alongshore).value
    time = [
        term.value for term in build_temporal_covariances(TermFactory(parameters), kernel, inputs)
    ]
    posterior = KroneckerPosterior(
        space, [covariance[:6, :6] for covariance in time], values, extra_variance
    )
    mean, explained = posterior.predict([covariance[:6, 6:] for covariance in time])

    dense = sum(map(np.kron, [np.ones((7, 7)), space, np.eye(7)], time))
    cells, is_observed = np.arange(63).reshape(7, 9), np.isfinite(values)
    known, new = cells[:, :6][is_observed], cells[:, 6:].ravel()
    covariance = dense[np.ix_(known, known)] + np.diag(extra_variance[is_observed])
    gain = np.linalg.solve(covariance, dense[np.ix_(known, new)])
    assert posterior.negative_log_likelihood == pytest.approx(
        -multivariate_normal(cov=covariance).logpdf(values[is_observed])
    )
    np.testing.assert_allclose(mean.ravel(), values[is_observed] @ gain, atol=1e-7)
    np.testing.assert_allclose(
        explained.ravel(), (gain * dense[np.ix_(known, new)]).sum(0), 0, 1e-6
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_gradients_equal_finite_differences(kernel):
    parameters, alongshore, inputs, values, extra_variance = create_small_problem(kernel, 6)

    def compute_objective(overrides):
        factory = TermFactory(parameters | overrides)
        covariances = [
            build_spatial_covariance(factory, alongshore),
            *build_temporal_covariances(factory, kernel, inputs),
        ]
        posterior = KroneckerPosterior(
            covariances[0].value, [term.value for term in covariances[1:]], values, extra_variance
        )
        for term, gradient in zip(covariances, posterior.compute_gradients(), strict=True):
            term.backward(gradient)
        return posterior.negative_log_likelihood, factory.gradient

    for name, gradient in compute_objective({})[1].items():
        for step, slope in zip(1e-4 * np.eye(gradient.size), gradient, strict=True):
            up, down = (
                compute_objective({name: parameters[name] * np.exp(offset)})[0]
                for offset in (step, -step)
            )
            assert slope != 0, name
            assert slope == pytest.approx((up - down) / 2e-4, rel=1e-3, abs=1e-4), name


@pytest.fixture(scope="module")
def eroding_coast():
    """A steady retreat that varies along 150 transects, with noise of 2 m and gaps."""
    rng, days = np.random.default_rng(0), 1500 * np.arange(8)
    rate = -2 + np.sin(np.arange(150) / 9)
    positions = rate[:, None] * days / 365.25 + rng.normal(0, 2, (150, 8))
    positions[:, 1:7][rng.random((150, 6)) < 0.3] = np.nan
    rows = to_long_table(positions, days)
    surveys, held_out = rows[rows.day < days[-1]], rows[rows.day == days[-1]]
    return (
        GaussianProcess(surveys, 50.0 * np.arange(150), NO_COVARIATES, "trend"),
        surveys,
        held_out,
    )


def test_the_process_beats_the_linear_baseline_with_nominal_coverage(eroding_coast):
    process, surveys, held_out = eroding_coast
    (mean,), (std,) = process.predict(held_out, [[NO_COVARIATES]])
    linear = predict_baselines(surveys, NO_COVARIATES, held_out, [[NO_COVARIATES]])["linear"][0]
    assert np.std(mean - held_out.position_m) < 0.85 * np.std(linear - held_out.position_m)
    assert 0.85 < np.mean(np.abs(mean - held_out.position_m) < 1.645 * std) < 0.96


def test_windowed_predictions_approximate_the_exact_ones(eroding_coast, monkeypatch):
    process, _, held_out = eroding_coast
    mean, std = process.predict(held_out, [[NO_COVARIATES]])
    monkeypatch.setattr(windows, "_PREDICTION_SIZES", [(150, 0)])
    exact, exact_std = process.predict(held_out, [[NO_COVARIATES]])
    assert 0 < np.abs(mean - exact).max() < 0.25 * exact_std.min()
    np.testing.assert_allclose(std, exact_std, rtol=0.1)


def test_the_origin_and_direction_of_distances_do_not_matter(eroding_coast):
    process, surveys, held_out = eroding_coast
    origins = np.random.default_rng(1).uniform(0, 5000, 150)
    transformed = surveys.assign(position_m=origins[surveys.transect] - surveys.position_m)
    mean, _ = GaussianProcess(transformed, 50.0 * np.arange(150), NO_COVARIATES, "trend").predict(
        held_out, [[NO_COVARIATES]]
    )
    np.testing.assert_allclose(
        origins - mean, process.predict(held_out, [[NO_COVARIATES]])[0], atol=0.05
    )


def test_an_uncertain_survey_has_less_weight():
    days = 1000 * np.arange(7)
    rows = to_long_table(np.tile(-days / 100 + [0, 0, 0, 0, 0, 25, 0], (4, 1)), days)
    surveys, held_out = rows[rows.day < 6000], rows[rows.day == 6000]

    def compute_error(uncertainty):
        weighted = surveys.assign(uncertainty_m=np.where(surveys.day == 5000, uncertainty, 1))
        mean, _ = GaussianProcess(weighted, np.arange(4.0), NO_COVARIATES, "trend").predict(
            held_out, [[NO_COVARIATES]]
        )
        return np.abs(mean + 60).max()

    assert compute_error(30) < 3 < 10 < compute_error(1)


def test_the_variance_includes_the_spread_between_climate_models():
    rng, days = np.random.default_rng(0), (365.25 * np.arange(0, 61, 5)).astype(int)
    past = np.sin(np.arange(60) / 6) + rng.normal(0, 0.3, 60)
    mild, hot = (
        Covariates(temperature=TemperatureAnomalies(1970, np.tile(np.r_[past, [t] * 31], (5, 1))))
        for t in (0, 2)
    )
    retreat = -np.r_[0, (3 + past).cumsum()][::5]
    surveys = to_long_table(retreat + rng.normal(0, 0.5, (5, 13)), days)
    held_out = to_long_table(np.zeros((5, 1)), [int(90 * 365.25)])
    scenarios = [[mild], [hot], [mild, hot]]
    mean, std = GaussianProcess(surveys, np.arange(5.0), mild, "trend").predict(held_out, scenarios)
    expected = retreat[-1] - np.array([[90], [150], [120]]).repeat(5, 1)
    np.testing.assert_allclose(mean, expected, atol=6)
    np.testing.assert_allclose(std[2] ** 2, (std[:2] ** 2).mean(0) + mean[:2].var(0))
    predictions = predict_baselines(surveys, mild, held_out, scenarios)["nonlinear_temperature"]
    np.testing.assert_allclose(predictions, expected, atol=6)


def test_baselines_fit_their_own_curves_and_fall_back_to_a_line():
    days = 1000 * np.arange(5)
    positions = np.array([10 - 3 * (days / 1000) ** 3, 7 + days / 500, [1, np.nan, 5, np.nan, 9]])
    rows = to_long_table(positions, days)
    covariates = Covariates(
        temperature=TemperatureAnomalies(1970, np.random.default_rng(0).normal(size=(3, 12)))
    )
    predictions = predict_baselines(
        rows[rows.day < 4000], covariates, rows[rows.day == 4000], [[covariates]]
    )
    for name in ("nonlinear", "nonlinear_temperature"):
        np.testing.assert_allclose(predictions[name][0], positions[:, -1], atol=1e-4)
    line = np.polyval(np.polyfit(days[:4], positions[0, :4], 1), 4000)
    np.testing.assert_allclose(predictions["linear"][0], [line, 15, 9], atol=1e-4)
    np.testing.assert_allclose(predictions["no_change"][0], [-71, 13, 5])


def test_wave_memory_is_learnt_and_unknown_waves_widen_the_interval():
    rng, days = np.random.default_rng(0), np.arange(100, 3000, 20)
    height = np.exp(4 * pd.Series(rng.normal(0, 0.3, 3000)).ewm(span=8, adjust=False).mean())
    waves = pd.DataFrame({"hs_m": height, "tp_s": 9.0, "direction_deg": np.nan})
    waves.index = pd.date_range("1970-01-01", periods=3000)
    beach = -25 * height.ewm(span=20).mean().to_numpy()[days]
    rows = to_long_table(beach + rng.normal(0, 1, (2, days.size)), days)
    members = list(map(Covariates, build_wave_memories(waves, (5, 20, 80), 3500)))
    process = GaussianProcess(rows[rows.day < 2300], np.arange(2.0), members[0], "level")
    held_out = rows[rows.day >= 2300]
    (mean,), (std,) = process.predict(held_out, [members])
    assert np.std(mean - held_out.position_m) < 1.3 < held_out.position_m.std() / 3
    extrapolated_std = process.predict(
        held_out.assign(day=held_out.day + 500).query("day > 3100"), [members]
    )[1]
    assert extrapolated_std.mean() > 2.5 * std.mean()
