import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from support import ROOT

from foredune.studies.road.config import StormForcingConfig, ValidationConfig
from foredune.studies.road.example import generate_smooth_noise
from foredune.studies.road.models import folds, neighbours, selection
from foredune.studies.road.models.additive import compute_threshold, fit_additive_model
from foredune.studies.road.models.classifiers import run_classifiers
from foredune.studies.road.models.indicators import INDICATORS, add_forcing_inputs
from foredune.studies.road.models.road_model import RoadModel
from foredune.studies.road.models.scores import (
    WITHIN_STORM_AUC,
    compute_jackknife_scores,
    compute_weighted_scores,
    run_paired_tests,
    score_predictions,
)
from foredune.studies.road.steps.validate import predict_held_out

FAST_CONFIG = ValidationConfig(splits=2, tuning_trials=4, trees=10)


def generate_cases(rng, size, storm="a"):
    """Indicators that vary smoothly along the road, and labels that are unrelated to them."""
    cases = pd.DataFrame(
        {name: generate_smooth_noise(rng, size, 8) for name in list(INDICATORS)[:6]}
    )
    cases = cases.assign(storm=storm, transect_id=cases.index, chainage_m=10.0 * cases.index)
    cases["block"], cases["block_m"] = folds.assign_blocks(cases.chainage_m.to_numpy(), 10)
    return cases.assign(impacted=generate_smooth_noise(rng, size, 8) > 0.4)


def score_cases(cases):
    predictions, _ = predict_held_out(cases, FAST_CONFIG, seed=1)
    scores, _ = score_predictions(predictions, [], 0.2)
    return scores.set_index(["protocol", "model"]).sort_index()


def test_only_random_splits_report_skill_on_meaningless_labels():
    scores = score_cases(generate_cases(np.random.default_rng(1), 1500))
    random_scores, block_scores = (
        scores.loc[protocol].loc[["knn", "boosted", "bagged"]] for protocol in ("random", "blocks")
    )
    print(
        pd.concat([random_scores, block_scores])[
            ["f1", WITHIN_STORM_AUC, f"{WITHIN_STORM_AUC}_low"]
        ],
        scores.f1[:, "always"],
    )
    assert (random_scores[WITHIN_STORM_AUC] > 0.85).all()
    assert random_scores.f1["knn"] > 0.9
    assert (abs(block_scores[WITHIN_STORM_AUC] - 0.5) < 0.12).all()
    assert (block_scores.f1 < scores.f1["blocks", "always"]).all()
    assert (scores.loc["blocks", f"{WITHIN_STORM_AUC}_low"] <= 0.5).all()


def test_block_splits_detect_real_skill():
    cases = generate_cases(np.random.default_rng(2), 1500)
    scores = score_cases(cases.assign(impacted=cases.island_width_m + cases.road_to_ocean_m < -0.5))
    assert (
        scores.loc["blocks"].loc[["pooled", "knn", "boosted"], f"{WITHIN_STORM_AUC}_low"] > 0.7
    ).all()
    assert scores.gain_on_threshold_low["blocks", "pooled"] > 0


def test_held_out_cases_do_not_leak_into_other_predictions():
    """Selection, scaling, filling, tuning and calibration could each cause leakage."""
    cases = generate_cases(np.random.default_rng(3), 150)
    cases.loc[::7, "island_width_m"] = np.nan
    perturbed, is_perturbed = cases.copy(), cases.block == 0
    perturbed.loc[is_perturbed, list(INDICATORS)[:6]] *= 1000
    perturbed["impacted"] ^= cases.block % 5 == 0
    before, after = (
        predict_held_out(table, FAST_CONFIG, seed=1)[0].query("protocol == 'blocks' and block == 5")
        for table in (cases, perturbed)
    )
    pd.testing.assert_frame_equal(before.drop(columns="impacted"), after.drop(columns="impacted"))


@given(st.lists(st.integers(0, 10_000), min_size=30, max_size=80, unique=True))
def test_block_splits_test_each_case_once_with_a_buffer(positions):
    cases = pd.DataFrame({"chainage_m": np.array(positions * 2, float)})
    cases["block"], cases["block_m"] = folds.assign_blocks(cases.chainage_m.to_numpy(), 10)
    splits, chainage = list(folds.split_by_block(cases)), cases.chainage_m.to_numpy()
    assert (sum(split.test for split in splits) == 1).all()
    for train, test, _ in splits:
        assert (abs(chainage[train, None] - chainage[test]) > cases.block_m[0] / 4).all()


def test_a_random_split_is_70_10_20_of_each_class():
    impacted = np.arange(1000) < 100
    split = folds.split_randomly(impacted, np.random.default_rng(1))
    assert [(mask.sum(), impacted[mask].sum()) for mask in split] == [
        (700, 70),
        (200, 20),
        (100, 10),
    ]


@pytest.mark.parametrize(
    ("impacted", "reason"),
    [
        ([], "none of the 100 observations was impacted"),
        (range(100), "none of the 100 observations was spared"),
        ([3, 40, 77], "only 3 of the 100 observations were impacted"),
        (range(11, 19), "all 8 impacted observations fall in one alongshore fold"),
    ],
)
def test_an_undersized_class_gives_an_unscored_reason(impacted, reason):
    cases = generate_cases(np.random.default_rng(1), 100)
    assert reason in folds.get_unscored_reason(cases.assign(impacted=cases.index.isin(impacted)))


@given(st.integers(0, 1000))
def test_resampled_scores_equal_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, block = rng.random(80) < 0.4, np.arange(80) % 4
    score, weights = (rng.random(80) + 0.3 * truth).round(1), rng.integers(1, 4, (1, 4))
    cases = pd.DataFrame({"impacted": truth, "block": block, "m": score, "storm": "a", "fold": 0})
    actual, weight_options = (
        compute_weighted_scores(cases, "m", 0.5, weights),
        {"sample_weight": weights[0, block]},
    )
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")(truth, score >= 0.5, **weight_options)
        assert actual[name] == pytest.approx(expected)
    assert actual["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, score, **weight_options))
    assert actual["pr_auc"] == pytest.approx(
        metrics.average_precision_score(truth, score, **weight_options)
    )


@pytest.mark.parametrize("block_count", [5, 10])
def test_the_interval_excludes_chance_in_5_percent_of_trials_without_skill(block_count):
    rng, block = np.random.default_rng(1), np.arange(300) * block_count // 300
    cases, miss_count = pd.DataFrame({"block": block, "fold": block % 5, "storm": "a"}), 0
    for _ in range(150):
        trial = cases.assign(
            impacted=generate_smooth_noise(rng, 300, 2) > 0.4, m=generate_smooth_noise(rng, 300, 2)
        )
        low, high = compute_jackknife_scores(trial, "m", 0.5)[WITHIN_STORM_AUC].compute_interval()
        miss_count += not low <= 0.5 <= high
    assert 2 <= miss_count <= 13  # 7.5 are expected


def test_a_perfect_ranking_has_intervals_of_nonzero_width():
    cases = generate_cases(np.random.default_rng(1), 200)
    scores = compute_jackknife_scores(cases.assign(fold=cases.block % 5), "impacted", 0.5)
    for score in scores.values():
        low, high = score.compute_interval()
        assert 0.7 < low < 0.99 < high == score.estimate == 1


def test_long_patches_of_impacts_get_longer_blocks():
    cases = generate_cases(np.random.default_rng(1), 1000)
    assert folds.choose_block_count(cases) == 10
    assert folds.choose_block_count(cases.assign(impacted=cases.index // 170 % 2 == 0)) == 5


def test_storm_severity_alone_gives_a_within_storm_auc_of_one_half():
    cases = pd.DataFrame({"storm": np.repeat(["a", "b"], 10), "block": 0, "fold": 0})
    cases = cases.assign(impacted=cases.index > 8, m=np.repeat([0.1, 0.9], 10))
    actual = compute_weighted_scores(cases, "m", 0.5, np.ones((1, 1)))
    assert actual["roc_auc"] > 0.9
    assert actual[WITHIN_STORM_AUC] == 0.5


def test_the_t_test_reproduces_the_published_p_value_of_table_6():
    aucs = {
        "knn": [0.92, 0.91, 0.89, 0.81, 0.91, 0.96, 0.94],
        "boosted": [0.97, 0.97, 0.96, 0.94, 0.95, 0.99, 0.97],
    }
    scores = (
        pd.DataFrame(aucs).reset_index(names="storm").melt("storm", None, "model", WITHIN_STORM_AUC)
    )
    tests = run_paired_tests(scores.assign(protocol="random", f1=1, pr_auc=1)).set_index("metric")
    assert tests.p_value[WITHIN_STORM_AUC] == pytest.approx(
        0.0063, abs=0.002
    )  # the table is rounded
    assert np.isnan(tests.p_value["f1"])


def test_the_filter_keeps_the_stronger_of_two_correlated_indicators():
    signal, other, noise = np.random.default_rng(1).normal(size=(3, 5000))
    inputs = np.c_[-signal + 0.2 * noise, other, signal, np.ones(5000)]
    assert selection.select_uncorrelated(inputs, signal > 0, 0.95) == [1, 2]
    assert selection.select_uncorrelated(inputs, signal > 0, 0.99) == [0, 1, 2]
    # Ten pure bins give a statistic equal to the count.
    values = np.arange(100.0)
    assert selection.compute_chi_square_score(values, values < 30) == pytest.approx(
        -stats.chi2.logsf(100, 9)
    )


def test_the_threshold_baseline_finds_the_column_sign_and_cutoff():
    inputs = np.c_[np.arange(10) % 2, np.arange(10.0)]
    assert selection.find_best_threshold(inputs, inputs[:, 1] < 3, 1) == (1, 1, -1, 2.5)
    scores = selection.predict_by_threshold(
        inputs, inputs[:, 1] < 3, np.array([[0, 2.4], [0, 2.6]])
    )
    assert (scores >= 0.5).tolist() == [True, False]


@pytest.mark.parametrize("distance", neighbours.DISTANCES)
def test_each_distance_follows_its_definition(distance):
    rng = np.random.default_rng(1)
    queries, training = (
        rng.permuted(np.tile(np.arange(8.0), (n, 1)), axis=1)[:, :5] for n in (6, 30)
    )
    metric, options = {
        "minkowski": ("minkowski", {"p": 3}),
        "mahalanobis": ("mahalanobis", {"VI": np.linalg.inv(np.cov(training.T))}),
        "spearman": (lambda a, b: 1 - stats.spearmanr(a, b)[0], {}),
        "jaccard": (lambda a, b: (a != b).sum() / ((a != 0) | (b != 0)).sum(), {}),
    }.get(distance, (distance, {}))
    actual = neighbours.compute_distances(queries, training, distance, standardise=False)
    assert actual == pytest.approx(cdist(queries, training, metric, **options), abs=1e-7)


@pytest.mark.parametrize(("weight", "power"), neighbours.WEIGHT_EXPONENTS.items())
def test_knn_predictions_equal_those_of_scikit_learn(weight, power):
    training, queries = np.split(np.random.default_rng(1).normal(size=(700, 3)), [100])
    reference = KNeighborsClassifier(7, weights=lambda d: d**-power).fit(
        training, training[:, 0] > 0
    )
    parameters = neighbours.KnnParameters(7, "euclidean", weight, False)
    actual = neighbours.predict_knn(training, training[:, 0] > 0, queries, parameters)
    assert actual == pytest.approx(reference.predict_proba(queries)[:, 1])


def test_tuning_leaves_inputs_unscaled_where_only_the_largest_matters():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(400, 10)) * [100, *[1] * 9]
    impacted = rows[:, 0] > 0
    compute_loss = neighbours.create_objective(
        rows[:300], impacted[:300], rows[300:], impacted[300:], False
    )
    parameters = neighbours.tune_knn(compute_loss, 300, 30, seed=1)
    assert not parameters.standardise
    assert compute_loss(parameters) < 0.02


def generate_forced_cases(rng, level):
    """Synthetic: the true probability is known."""
    cases = generate_cases(rng, 1500, str(level))
    cases["water_above_crest_m"] = level - cases.crest_elevation_m
    truth = expit(2 * cases.water_above_crest_m - 1.5 * cases.road_to_ocean_m - 1)
    return cases.assign(truth=truth, impacted=rng.random(len(cases)) < truth)


def test_the_additive_model_is_calibrated_on_a_held_out_synthetic_storm():
    rng = np.random.default_rng(1)
    training = pd.concat(
        [generate_forced_cases(rng, level) for level in (-2, -1, 0, 1)], ignore_index=True
    )
    model = fit_additive_model(training, [*list(INDICATORS)[:6], "water_above_crest_m"])
    for level in (-0.5, 2):
        storm = generate_forced_cases(rng, level)
        probability = model.predict_probability(storm)
        assert abs(probability - storm.truth).mean() < 0.04
        assert probability.mean() == pytest.approx(storm.truth.mean(), abs=0.02)
    probabilities = [
        model.predict_probability(storm.assign(water_above_crest_m=level))
        for level in range(-9, 12)
    ]
    assert (np.diff(probabilities, axis=0) >= 0).all()
    assert probabilities[-1].min() > 0.99

    def compute_cost(cutoff):
        predicted = probability >= cutoff
        return (9 * storm.truth * ~predicted + (1 - storm.truth) * predicted).sum()

    assert compute_cost(compute_threshold(9)) < min(
        compute_cost(0.02), compute_cost(0.3), compute_cost(0.5)
    )


def test_a_higher_wave_or_level_never_lowers_a_probability_of_a_stored_model():
    model, rng = RoadModel.load(ROOT / "tests/formats/1/road-model"), np.random.default_rng(1)
    ranges = {name: (term.knots[0], term.knots[-1]) for name, term in model.curves.terms.items()}
    survey = pd.DataFrame({name: rng.uniform(*ranges[name], 100) for name in INDICATORS})
    survey = survey.assign(beach_slope=np.linspace(0.005, 0.1, 100), left_out=None)
    for storms in (
        [StormForcingConfig(hs_m=hs, tp_s=11, water_level_m=1.5) for hs in (2, 5, 5.5, 6, 12)],
        [StormForcingConfig(hs_m=6, tp_s=11, water_level_m=level) for level in (0, 2, 6)],
    ):
        probabilities = [model.score_survey(survey, storm).probability for storm in storms]
        assert (np.diff(probabilities, axis=0) >= 0).all()
        assert (probabilities[-1] > probabilities[0]).all()


def test_a_higher_wave_never_lowers_the_score_of_any_classifier():
    """Even where the record, with more impacts in the milder storm, suggests otherwise."""
    rng = np.random.default_rng(1)
    survey = generate_cases(rng, 150).assign(
        beach_slope=0.04, toe_elevation_m=2, tp_s=11, water_level_m=1
    )
    record = [survey.assign(storm="mild", hs_m=2), survey.assign(storm="severe", hs_m=7)]
    record[1]["impacted"] &= rng.random(150) < 0.3
    tested = [survey.assign(storm="new", hs_m=height) for height in (3, 6)]
    cases = add_forcing_inputs(pd.concat(record + tested, ignore_index=True))
    is_new = (cases.storm == "new").to_numpy()
    scores, _ = run_classifiers(cases, folds.Split(~is_new, is_new), FAST_CONFIG, rng)
    for model in ("knn", "boosted", "bagged", "threshold"):
        lower, higher = scores[model].reshape(2, -1)
        assert (higher >= lower - 1e-12).all(), model


def test_approximate_trees_for_large_samples_match_the_exact_ones(monkeypatch):
    cases = generate_cases(np.random.default_rng(2), 800)
    cases["impacted"] = cases.island_width_m + cases.road_to_ocean_m < -0.5
    exact = score_cases(cases).loc["blocks", WITHIN_STORM_AUC]
    monkeypatch.setattr("foredune.studies.road.models.classifiers._MAX_EXACT_TREE_CASES", 300)
    approximate = score_cases(cases).loc["blocks", WITHIN_STORM_AUC]
    for model in ("boosted", "bagged"):
        assert approximate[model] != exact[model]
        assert approximate[model] > exact[model] - 0.03
