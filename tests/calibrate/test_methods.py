"""The statistical estimators, on problems with known answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foredune.coastal.skill import compute_brier_skill
from foredune.ensemble import quantiles
from foredune.stats import glue
from foredune.stats.emulator import VectorEmulator
from foredune.stats.sampling import sample_morris_points, sample_sobol_points
from foredune.stats.sensitivity import (
    compute_distance_effects,
    compute_elementary_effects,
    compute_sobol_indices,
)
from foredune.studies.calibrate.config import PriorConfig, ScoreConfig, ScreeningConfig
from foredune.studies.calibrate.models.emulator import EmulatedPosterior, propose_points
from foredune.studies.calibrate.models.priors import ParameterSpace
from foredune.studies.calibrate.models.targets import CalibrationTarget, compute_weights
from foredune.studies.calibrate.steps.screen import select_parameters


def build_target(observed=(1.0,), error=0.0, **score):
    observed = np.array(observed)
    return CalibrationTarget(
        ScoreConfig(**{"kind": "bed", **score}), np.arange(observed.size), observed, error
    )


def test_a_smaller_design_is_a_prefix_of_a_larger_one():
    assert (sample_sobol_points(100, 5, 0)[:37] == sample_sobol_points(37, 5, 0)).all()
    assert (sample_morris_points(9, 4, 0)[:3] == sample_morris_points(3, 4, 0)).all()


def test_a_log_uniform_prior_has_its_median_at_the_geometric_mean():
    space = ParameterSpace(
        {
            "a": PriorConfig(low=0.01, high=100, distribution="log-uniform"),
            "b": PriorConfig(low=-1, high=3),
        }
    )
    assert space.to_named_values(np.array([[0.5, 0.25]])) == [{"a": 1, "b": 0}]
    assert space.to_unit_cube(np.array([[10, 2]])) == pytest.approx(np.array([[0.75, 0.75]]))


def test_morris_recovers_the_slopes_of_a_known_function():
    points = sample_morris_points(200, 5, 1)
    a, b, c, d, _ = np.moveaxis(points, -1, 0)
    effects = compute_elementary_effects(points, 3 * a - 2 * b + 4 * c * d, 1)
    assert effects.mu[[0, 1, 4]].tolist() == pytest.approx([3, -2, 0])
    assert effects.sigma[[0, 1, 4]].tolist() == pytest.approx([0, 0, 0], abs=1e-9)
    # The effect of c is 4 d, and d takes the levels 0, 1/3, 2/3 and 1.
    assert abs(effects.mu_star[2] - 2) < 1.5 * effects.mu_star_ci95[2] < 0.4
    assert effects.sigma[2] == pytest.approx(4 * np.linspace(0, 1, 4).std(), rel=0.1)


def test_the_interval_of_mu_star_uses_students_t():
    points = sample_morris_points(4, 2, 1)
    outputs = points[..., 0] * np.array([[1], [-2], [3], [6]])
    expected = stats.t.ppf(0.975, 3) * stats.sem([1, 2, 3, 6])
    assert compute_elementary_effects(points, outputs, 1).mu_star_ci95[0] == pytest.approx(expected)


def test_morris_detects_a_parameter_that_only_redistributes_sediment():
    points = sample_morris_points(5, 2, 1)
    fields = points[..., :1] * [3, -3] + points[..., 1:] * [1, 1]
    steps = np.sqrt(np.mean(np.diff(fields, axis=1) ** 2, axis=-1))
    assert compute_distance_effects(points, steps, 1).mu_star.tolist() == pytest.approx([3, 1])


def test_screening_selects_one_parameter_per_group_unless_configured():
    priors = {
        "a": PriorConfig(),
        "d50": PriorConfig(group="size"),
        "fac": PriorConfig(group="size"),
        "b": PriorConfig(),
    }
    assert select_parameters(["fac", "d50", "b", "a"], priors, ScreeningConfig(keep=2)) == [
        "fac",
        "b",
    ]
    assert select_parameters(list(priors), priors, ScreeningConfig(choose=("fac", "d50"))) == [
        "d50",
        "fac",
    ]


def evaluate_ishigami(points):
    a, b, c = (np.pi * (2 * points - 1)).T
    return np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a)


def test_sobol_indices_of_the_ishigami_function_directly_and_emulated():
    points = sample_sobol_points(256, 3, 1)
    emulator = VectorEmulator(points, evaluate_ishigami(points)[:, None])
    for function in (evaluate_ishigami, lambda points: emulator.predict_mean(points)[:, 0]):
        indices = compute_sobol_indices(function, 3, 1)
        assert indices["first"].tolist() == pytest.approx([0.3139, 0.4424, 0], abs=0.03)
        assert indices.total.tolist() == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.03)


def test_glue_matches_an_analytical_example():
    assert compute_brier_skill(np.array([2.0, 0]), np.array([3.0, -1])) == pytest.approx(1 - 2 / 10)
    assert compute_brier_skill(np.array([2.0, 0]), np.array([3.0, -1]), 0.5) == pytest.approx(
        1 - 0.5 / 10
    )
    bed, volume = np.array([0.9, 0.4, 0.1, 0.8, -0.5]), np.array([0.4, 0.1, 0.9, 0.05, 0.7])
    # The best three on bed are runs 0, 1 and 3, of which 3 fails on volume. That leaves
    # sqrt(0.9 * 0.4) = 0.6 and sqrt(0.4 * 0.1) = 0.2.
    likelihoods = [
        build_target(keep=0.6).compute_log_likelihoods(bed, None),
        build_target(threshold=0.1).compute_log_likelihoods(volume, None),
    ]
    weights = glue.combine_likelihoods(likelihoods)
    assert weights == pytest.approx([0.75, 0.25, 0, 0, 0])
    assert glue.compute_effective_sample_size(weights) == pytest.approx(1.6)
    points = np.array([[0.205], [0.605], [0.1], [0.9], [0.5]])
    assert glue.compute_ks_distances(glue.compute_marginals(points, weights)) == pytest.approx(
        [0.75 - 0.21]
    )
    interval = quantiles.compute_weighted_quantiles(
        np.array([[5.0, 1, 0, 9, 9]]), weights, [0.05, 0.5, 0.95]
    )
    assert interval.ravel().tolist() == [1, 5, 5]


def compute_standard_deviation(values, weights):
    return np.sqrt(weights @ (values - weights @ values) ** 2)


@pytest.mark.parametrize("observed", [10.0, 0.5])
def test_other_scores_do_not_weaken_a_gaussian_likelihood(observed):
    """It is also not truncated where the observed change is smaller than its error."""
    points = sample_sobol_points(1024, 2, 1)
    volumes = observed + 12 * (points[:, :1] - 0.5)
    gaussian = build_target([observed], 1.0, kind="volume", likelihood="gaussian")
    targets = {"volume": gaussian, "bed": build_target(keep=1), "shoreline": build_target(keep=1)}
    skill = np.c_[gaussian.compute_skill(volumes), 0.8 + points[:, [1, 1]] / 100]
    weights = compute_weights(
        targets.values(),
        [
            target.compute_log_likelihoods(column, volumes)
            for target, column in zip(targets.values(), skill.T, strict=True)
        ],
    )
    assert compute_standard_deviation(volumes[:, 0], weights) == pytest.approx(1, abs=0.005)
    sample, weights = EmulatedPosterior(points[:16], skill[:16], volumes[:16], targets, 1).sample
    assert compute_standard_deviation(12 * sample[:, 0], weights) == pytest.approx(1, abs=0.01)


def test_a_gaussian_likelihood_accepts_no_run_that_misses_the_observation():
    gaussian, volumes = (
        build_target([10.0], 1.0, kind="volume", likelihood="gaussian"),
        -np.ones((3, 1)),
    )
    assert np.isneginf(
        gaussian.compute_log_likelihoods(gaussian.compute_skill(5 * volumes), 5 * volumes)
    ).all()


def test_the_emulator_resolves_a_small_precise_volume_and_avoids_failed_runs():
    points = sample_sobol_points(32, 2, 1)
    has_failed = points[:, 0] > 0.75
    volumes = points[~has_failed] * [1e6, 1e3]
    gaussian = build_target([5e5, 500], np.array([1e6, 50]), kind="volume", likelihood="gaussian")
    skill, targets = gaussian.compute_skill(volumes)[:, None], {"volume": gaussian}
    sample, weights = EmulatedPosterior(
        points[~has_failed], skill, volumes, targets, 1, points[has_failed]
    ).sample
    assert compute_standard_deviation(sample[:, 1], weights) == pytest.approx(0.05, abs=0.005)
    assert weights[sample[:, 0] > 0.87].sum() < 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_optimal_sets_take_the_median_where_the_posterior_is_flat(seed):
    points = sample_sobol_points(1024, 3, seed)
    weights = glue.combine_likelihoods([-(((points[:, 0] - 0.2) / 0.15) ** 2) / 2])
    optima = [
        glue.find_conditional_optimum(points, weights, 0),
        glue.find_densest_point(points, weights),
    ]
    for optimum in optima:
        assert optimum == pytest.approx([0.2, 0.5, 0.5], abs=0.07)


def test_no_positive_skill_gives_no_weight():
    weights = glue.combine_likelihoods(
        [build_target(keep=1).compute_log_likelihoods(np.array([0, -0.1, -3]), None)]
    )
    assert not weights.any()
    assert glue.compute_effective_sample_size(weights) == 0


def test_optimal_sets_lie_on_the_ridge_of_a_correlated_posterior():
    points = sample_sobol_points(4096, 2, 1)
    chi_square = ((points[:, 0] - points[:, 1] - 0.3) / 0.05) ** 2 + (
        (points[:, 0] - 0.65) / 0.1
    ) ** 2
    weights = glue.combine_likelihoods([-chi_square / 2])
    assert glue.compute_correlations(points, weights)[0, 1] == pytest.approx(2 / 5**0.5, abs=0.02)
    assert glue.find_conditional_optimum(points, weights, 0) == pytest.approx(
        [0.65, 0.35], abs=0.03
    )
    assert glue.find_densest_point(points, weights) == pytest.approx([0.65, 0.35], abs=0.03)


def test_the_emulator_recovers_a_gaussian_posterior_from_few_runs():
    points = sample_sobol_points(32, 3, 1)
    volumes, gaussian = (
        100 + 100 * points[:, :1],
        build_target([160.0], 10.0, kind="volume", likelihood="gaussian"),
    )
    emulated = EmulatedPosterior(
        points, gaussian.compute_skill(volumes)[:, None], volumes, {"volume": gaussian}, 1
    )
    sample, weights = emulated.sample
    assert emulated.get_rejection_reason() is None
    assert weights @ sample == pytest.approx([0.6, 0.5, 0.5], abs=0.01)
    assert np.sqrt(weights @ (sample[:, 0] - 0.6) ** 2) == pytest.approx(0.1, abs=0.005)
    proposed = propose_points(emulated, points, 8, 1)
    assert len(np.unique(proposed, axis=0)) == 8
    assert np.abs(proposed[:, 0] - 0.6).max() < 0.35


@pytest.mark.parametrize("seed", range(3))
def test_the_emulator_is_rejected_for_pure_noise(seed):
    skill = np.random.default_rng(seed).uniform(0, 1, (48, 1))
    emulated = EmulatedPosterior(
        sample_sobol_points(48, 4, 1), skill, np.empty((48, 0)), {"bed": build_target()}, 1
    )
    assert "in cross-validation it explains" in emulated.get_rejection_reason()


@given(st.integers(1, 30), st.integers(1, 40), st.integers(0, 99))
def test_quantiles_out_of_core_equal_those_of_numpy(tmp_path_factory, run_count, value_count, seed):
    rng, levels = np.random.default_rng(seed), [0, 0.05, 0.5, 0.95, 1]
    values = rng.normal(size=(run_count, value_count)).round(1).astype("f4")
    weights = np.r_[1, rng.random(run_count - 1) * rng.integers(0, 2, run_count - 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantiles, "GROUP_VALUES", 100)
        patch.setattr(quantiles, "BLOCK_VALUES", 200)
        scratch_directory = tmp_path_factory.getbasetemp()
        results = quantiles.compute_run_quantiles(
            iter(values), [weights, np.ones(run_count)], levels, scratch_directory
        )
    for actual, weighting in zip(results, (weights, np.ones(run_count)), strict=True):
        is_weighted = weighting > 0
        expected = np.quantile(
            values[is_weighted], levels, 0, weights=weighting[is_weighted], method="inverted_cdf"
        )
        assert (actual == expected).all()
