"""Scores of held-out predictions, with intervals from a jackknife over alongshore blocks."""

import itertools
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from foredune.stats.jackknife import Jackknife, count_effective_clusters

MODEL_LABELS = {
    "pooled": "Model over all storms",
    "knn": "Nearest neighbours",
    "boosted": "Boosted trees",
    "bagged": "Bagged trees",
    "threshold": "Best single threshold",
    "share": "Impacted fraction in training",
    "always": "Always impacted",
}
PROTOCOL_LABELS = {
    "blocks": "Alongshore blocks held out",
    "storms": "Storms held out",
    "random": "Random splits (as in the reference study)",
}
WITHIN_STORM_AUC = "roc_auc_within_storms"
METRICS = ["accuracy", "precision", "recall", "f1", "pr_auc", "roc_auc", WITHIN_STORM_AUC]


def _compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.divide(
        numerator, denominator, out=np.full(numerator.shape, np.nan), where=denominator > 0
    )


class _RankCounts(NamedTuple):
    """Counts of shape (block, threshold). The thresholds are the scores of the impacted cases."""

    positives_at: np.ndarray  # impacted cases with that score
    true_positives: np.ndarray  # impacted cases with at least that score
    false_positives: np.ndarray  # spared cases with at least that score
    negatives_below: np.ndarray  # spared cases below it, with ties counting half
    negatives: np.ndarray  # by block alone


def _count_ranks(
    score: np.ndarray, impacted: np.ndarray, block: np.ndarray, block_count: int
) -> _RankCounts:
    thresholds = np.unique(score[impacted])

    def count_above(mask: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        counts = np.zeros((block_count, thresholds.size + 1))
        np.add.at(counts, (block[mask], np.searchsorted(thresholds, score[mask], side)), 1)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    true_positives, false_positives = (
        count_above(impacted, "right")[:, 1:],
        count_above(~impacted, "right"),
    )
    negatives_below = (
        false_positives[:, :1] - (false_positives + count_above(~impacted, "left"))[:, 1:] / 2
    )
    return _RankCounts(
        -np.diff(true_positives, append=0),
        true_positives,
        false_positives[:, 1:],
        negatives_below,
        false_positives[:, 0],
    )


def _compute_roc_auc(groups: list[_RankCounts], weights: np.ndarray) -> np.ndarray:
    """Return the concordant fraction of all (impacted, spared) pairs within the same group."""
    concordant = sum(group.positives_at @ group.negatives_below.T for group in groups)
    pairs = sum(np.outer(group.positives_at.sum(axis=1), group.negatives) for group in groups)
    return _compute_ratio(
        *(((weights @ table) * weights).sum(axis=1) for table in (concordant, pairs))
    )


def _compute_average_precision(counts: _RankCounts, weights: np.ndarray) -> np.ndarray:
    predicted = np.maximum(weights @ (counts.true_positives + counts.false_positives), 1)
    terms = (weights @ counts.positives_at) * (weights @ counts.true_positives) / predicted
    return _compute_ratio(terms.sum(axis=1), weights @ counts.positives_at.sum(axis=1))


def compute_weighted_scores(
    cases: pd.DataFrame, model: str, cutoff: float, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each metric for each row of `weights`, which has one weight per block."""
    score, impacted, block = (cases[name].to_numpy() for name in (model, "impacted", "block"))
    predicted = score >= cutoff
    true_positives, false_positives, false_negatives, total = (
        weights @ np.bincount(block, mask, weights.shape[1])
        for mask in (predicted & impacted, predicted & ~impacted, ~predicted & impacted, None)
    )
    counts = _count_ranks(score, impacted, block, weights.shape[1])
    # Pairs across storms reward a model for knowing only the storm severity. Pairs across folds
    # penalise it, since a fold with many impacts leaves few for training.
    group_indices = cases.groupby(["storm", "fold"]).indices.values()
    groups = [
        _count_ranks(score[i], impacted[i], block[i], weights.shape[1]) for i in group_indices
    ]
    return {
        "accuracy": _compute_ratio(total - false_positives - false_negatives, total),
        "precision": _compute_ratio(true_positives, true_positives + false_positives),
        "recall": _compute_ratio(true_positives, true_positives + false_negatives),
        "f1": _compute_ratio(
            2 * true_positives, 2 * true_positives + false_positives + false_negatives
        ),
        "pr_auc": _compute_average_precision(counts, weights),
        "roc_auc": _compute_roc_auc([counts], weights),
        WITHIN_STORM_AUC: _compute_roc_auc(groups, weights),
    }


def compute_jackknife_scores(
    cases: pd.DataFrame, model: str, cutoff: float
) -> dict[str, Jackknife]:
    block = pd.factorize(cases.block)[0]
    weights = 1 - np.eye(block.max() + 2, block.max() + 1, k=-1)  # all blocks, then without each
    values = compute_weighted_scores(cases.assign(block=block), model, cutoff, weights)
    impacted, predicted = cases.impacted, cases[model] >= cutoff

    def is_rarer_class(impacted_fraction: float | pd.Series) -> pd.Series:
        is_mixed = (impacted_fraction > 0) & (impacted_fraction < 1)
        return (impacted == (impacted_fraction <= 0.5)) & is_mixed

    informative = {
        "accuracy": pd.Series(True, cases.index),
        "precision": predicted,
        "recall": impacted,
        "f1": predicted | impacted,
        "pr_auc": impacted,
        "roc_auc": is_rarer_class(impacted.mean()),
        WITHIN_STORM_AUC: is_rarer_class(
            cases.groupby(["storm", "fold"]).impacted.transform("mean")
        ),
    }
    block_counts = {
        name: count_effective_clusters(block[mask]) for name, mask in informative.items()
    }
    for name in ("precision", "f1"):  # a rare class in few blocks limits their degrees of freedom
        block_counts[name] = min(block_counts[name], block_counts["roc_auc"])
    return {
        name: Jackknife(values[name], informative[name].sum(), block_counts[name])
        for name in METRICS
    }


def _to_columns(name: str, estimate: float, interval: tuple[float, float]) -> dict[str, float]:
    return {name: estimate, f"{name}_low": interval[0], f"{name}_high": interval[1]}


def _list_storm_groups(cases: pd.DataFrame, storms: list[str]) -> list[tuple[str, pd.DataFrame]]:
    # An empty storm name stands for all storms pooled.
    return [("", cases), *((storm, cases[cases.storm == storm]) for storm in storms)]


def score_predictions(
    predictions: pd.DataFrame, storms: list[str], threshold: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the scores by protocol, storm and model, and the scores of each random split."""
    predictions = predictions.assign(always=1.0)
    cutoffs = dict.fromkeys(MODEL_LABELS, 0.5) | {"pooled": threshold}
    unit_weights, rows, splits = np.ones((1, predictions.block.max() + 1)), [], []
    for protocol, test_cases in predictions[predictions.protocol != "random"].groupby("protocol"):
        for storm, cases in _list_storm_groups(test_cases, storms):
            model_scores = {
                model: compute_jackknife_scores(cases, model, cutoff)
                for model, cutoff in cutoffs.items()
            }
            for model, scores in model_scores.items():
                row = {"protocol": protocol, "storm": storm, "model": model}
                for name, score in scores.items():
                    row |= _to_columns(name, score.estimate, score.compute_interval())
                auc, baseline = (
                    scores[WITHIN_STORM_AUC],
                    model_scores["threshold"][WITHIN_STORM_AUC],
                )
                row |= _to_columns(
                    "gain_on_threshold",
                    auc.estimate - baseline.estimate,
                    auc.compute_difference_interval(baseline),
                )
                rows.append(row)
    keys = ["storm", "model", "split"]
    for split, test_cases in predictions[predictions.protocol == "random"].groupby("fold"):
        for (storm, cases), model in itertools.product(
            _list_storm_groups(test_cases, storms), list(MODEL_LABELS)[1:]
        ):
            values = compute_weighted_scores(cases, model, cutoffs[model], unit_weights)
            splits.append([storm, model, split, *(values[name][0] for name in METRICS)])
    by_split = pd.DataFrame(splits, columns=[*keys, *METRICS])
    means = by_split.groupby(keys[:2], sort=False)[METRICS].mean().reset_index()
    table = pd.DataFrame(rows + means.assign(protocol="random").to_dict("records"))
    return table, by_split


def run_paired_tests(scores: pd.DataFrame) -> pd.DataFrame:
    """Run a two-sided t-test for each pair of models, paired by storm."""
    rows = []
    for protocol, protocol_scores in scores[scores.storm != ""].groupby("protocol"):
        for metric in ("f1", "pr_auc", WITHIN_STORM_AUC):
            table = protocol_scores.pivot(index="storm", columns="model", values=metric)
            models = [model for model in list(MODEL_LABELS)[:5] if model in table]
            for first, second in itertools.combinations(models, 2):
                difference = table[first] - table[second]
                is_testable = len(table) > 1 and difference.std() > 1e-9
                test = ttest_rel(table[first], table[second]) if is_testable else (np.nan, np.nan)
                rows.append((protocol, metric, first, second, len(table), difference.mean(), *test))
    columns = ["protocol", "metric", "model", "other", "storms", "difference", "t", "p_value"]
    return pd.DataFrame(rows, columns=columns)
