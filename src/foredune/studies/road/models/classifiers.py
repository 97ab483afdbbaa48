"""The reference study's classifiers and the threshold baseline, fitted on one split of cases."""

import numpy as np
import pandas as pd
from sklearn import ensemble

from foredune.studies.road.config import ValidationConfig
from foredune.studies.road.models import folds, indicators, neighbours, selection

# Above these case counts, nearest neighbours use a sample, since their cost is quadratic.
_MAX_KNN_TRAINING, _MAX_KNN_TUNING = 4000, 400
# Above this case count, boosting bins its inputs and each bagged tree uses a sample, for speed.
_MAX_EXACT_TREE_CASES = 10_000


def _fill_with_medians(inputs: pd.DataFrame, training: pd.DataFrame) -> np.ndarray:
    return inputs.fillna(training.median()).fillna(0).to_numpy(float)


def _get_boosting_options(config: ValidationConfig, seed: int) -> dict[str, float | None]:
    return {
        "learning_rate": config.learning_rate,
        "max_leaf_nodes": config.splits_per_tree + 1,
        "max_depth": None,
        "min_samples_leaf": 5,  # the Newton step of a single, badly fitted case is unbounded
        "random_state": seed,
    }


def _create_tree_ensembles(
    config: ValidationConfig, case_count: int, is_forcing: np.ndarray, seed: int
) -> dict[str, ensemble.BaseEnsemble]:
    """The ensembles are constrained to be non-decreasing in the columns of `is_forcing`."""
    constraints = is_forcing.astype(int) if is_forcing.any() else None
    is_large, options = case_count > _MAX_EXACT_TREE_CASES, _get_boosting_options(config, seed)
    if is_large or is_forcing.any():  # only the histogram booster accepts constraints
        boosted = ensemble.HistGradientBoostingClassifier(
            max_iter=config.trees,
            early_stopping=False,
            l2_regularization=1,  # without it, steps overshoot at the default learning_rate
            monotonic_cst=constraints,
            **options,
        )
    else:
        boosted = ensemble.GradientBoostingClassifier(n_estimators=config.trees, **options)
    bagged = ensemble.RandomForestClassifier(
        config.trees,
        max_leaf_nodes=config.splits_per_tree + 1,
        max_samples=_MAX_EXACT_TREE_CASES if is_large else None,
        monotonic_cst=constraints,
        random_state=seed,
    )
    return {"boosted": boosted, "bagged": bagged}


def _run_knn(
    cases: pd.DataFrame,
    split: folds.Split,
    values: np.ndarray,
    config: ValidationConfig,
    rng: np.random.Generator,
) -> tuple[np.ndarray, neighbours.KnnParameters]:
    (train, test, tuning), impacted = split, cases.impacted.to_numpy()
    values = values[
        :, selection.select_uncorrelated(values[train], impacted[train], config.max_correlation)
    ]
    train_rows = rng.permutation(np.flatnonzero(train))[:_MAX_KNN_TRAINING]
    tuning_rows = train_rows if tuning is None else rng.permutation(np.flatnonzero(tuning))
    tuning_rows = tuning_rows[:_MAX_KNN_TUNING]
    # Tuning excludes the neighbours that the test excludes, or it would select adjacent transects.
    if tuning is not None:
        excluded = np.zeros((tuning_rows.size, train_rows.size), bool)
    elif cases.storm[train].nunique() > 1:
        storm = pd.factorize(cases.storm)[0]
        excluded = storm[tuning_rows, None] == storm[train_rows]
    else:
        chainage, radius = cases.chainage_m.to_numpy(), cases.block_m.iat[0] / 2
        excluded = np.abs(chainage[tuning_rows, None] - chainage[train_rows]) <= radius
    training = values[train_rows], impacted[train_rows]
    parameters = neighbours.tune_knn(
        neighbours.create_objective(
            *training, values[tuning_rows], impacted[tuning_rows], excluded
        ),
        train_rows.size,
        config.tuning_trials,
        int(rng.integers(2**31)),
    )
    return neighbours.predict_knn(*training, values[test], parameters), parameters


def run_classifiers(
    cases: pd.DataFrame, split: folds.Split, config: ValidationConfig, rng: np.random.Generator
) -> tuple[dict[str, np.ndarray | float], neighbours.KnnParameters | None]:
    """Fit each classifier on `split.train` alone.

    Returns the scores of `split.test` by model name, and the tuned nearest-neighbour parameters.
    A model that cannot be fitted predicts the impacted fraction of the training cases.
    """
    (train, test, _), inputs = split, cases[indicators.list_inputs(cases)]
    values, impacted = _fill_with_medians(inputs, inputs[train]), cases.impacted.to_numpy()[train]
    base_rate = impacted.mean() if impacted.size else 0.0
    scores: dict[str, np.ndarray | float] = dict.fromkeys(
        ["knn", "boosted", "bagged", "threshold", "share"], base_rate
    )
    if base_rate in (0, 1) or not np.ptp(values[train], axis=0).any():
        return scores, None
    is_forcing, seed = inputs.columns.isin(indicators.FORCING_INPUTS), int(rng.integers(2**31))
    for name, trees in _create_tree_ensembles(config, impacted.size, is_forcing, seed).items():
        scores[name] = trees.fit(values[train], impacted).predict_proba(values[test])[:, 1]
    scores["threshold"] = selection.predict_by_threshold(
        values[train], impacted, values[test], np.flatnonzero(is_forcing)
    )
    # Nearest neighbours cannot be made monotonic in the forcing, so they use the indicators only.
    parameters = None
    if np.ptp(values[train][:, ~is_forcing], axis=0).any():
        scores["knn"], parameters = _run_knn(cases, split, values[:, ~is_forcing], config, rng)
    return scores, parameters


def rank_indicators(cases: pd.DataFrame, config: ValidationConfig, seed: int) -> pd.DataFrame:
    """Describe each indicator's relevance in each storm, from all of its cases.

    No validation score depends on the result.
    """
    names, rows = [name for name in indicators.INDICATORS if name in cases], []
    for storm, storm_cases in cases.groupby("storm"):
        if folds.get_unscored_reason(storm_cases):
            continue
        values = _fill_with_medians(storm_cases[names], storm_cases[names])
        impacted = storm_cases.impacted.to_numpy()
        selected = selection.select_uncorrelated(values, impacted, config.max_correlation)
        boosted = ensemble.GradientBoostingClassifier(
            n_estimators=config.trees, **_get_boosting_options(config, seed)
        )
        for column, importance in enumerate(boosted.fit(values, impacted).feature_importances_):
            threshold = selection.find_best_threshold(values, impacted, column)
            rows.append(
                (
                    storm,
                    names[column],
                    importance,
                    selection.compute_chi_square_score(values[:, column], impacted),
                    column in selected,
                    "above" if threshold.sign > 0 else "below",
                    threshold.value,
                    threshold.f1,
                )
            )
    columns = ["importance", "chi_square_score", "kept", "impacts", "threshold", "training_f1"]
    return pd.DataFrame(rows, columns=["storm", "indicator", *columns])
