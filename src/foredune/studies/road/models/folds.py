"""Cross-validation splits: by alongshore block, by storm, and at random."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

FOLD_COUNT = 5
MIN_CLASS_SIZE = 5
_BUFFER_BLOCKS = 0.25
_MAX_LABEL_CORRELATION = 0.3  # between cases that lie half a block apart
_TEST_FRACTION, _TUNING_FRACTION = 0.2, 0.1


class Split(NamedTuple):
    """Boolean masks over a table of cases."""

    train: np.ndarray
    test: np.ndarray
    tuning: np.ndarray | None = None


def assign_blocks(chainage: np.ndarray, block_count: int) -> tuple[np.ndarray, float]:
    """Return each case's block index, and the median block length. All storms share the blocks."""
    positions = np.unique(chainage)
    edges = np.quantile(positions, np.linspace(0, 1, block_count + 1))
    return np.searchsorted(edges[1:-1], chainage, side="right"), float(np.median(np.diff(edges)))


def has_long_patches(cases: pd.DataFrame, block_m: float) -> bool:
    """Whether labels of one storm are still correlated at a distance of half of `block_m`."""
    covariance = variance = 0.0
    for _, storm in cases.sort_values("chainage_m").groupby("storm"):
        chainage, anomaly = storm.chainage_m.to_numpy(), storm.impacted - storm.impacted.mean()
        lagged_index = np.searchsorted(chainage, chainage + block_m / 2)
        has_lagged = lagged_index < chainage.size
        covariance += anomaly[has_lagged] @ anomaly.to_numpy()[lagged_index[has_lagged]]
        variance += anomaly @ anomaly * has_lagged.mean()
    return bool(covariance > _MAX_LABEL_CORRELATION * variance)


def choose_block_count(cases: pd.DataFrame) -> int:
    """Return two blocks per fold, or one if such blocks are shorter than the impact patches."""
    _, block_m = assign_blocks(cases.chainage_m.to_numpy(), 2 * FOLD_COUNT)
    return FOLD_COUNT if has_long_patches(cases, block_m) else 2 * FOLD_COUNT


def split_by_block(cases: pd.DataFrame) -> Iterator[Split]:
    """Hold out every fifth block. Training excludes a quarter block on either side of it."""
    chainage, buffer_m = cases.chainage_m.to_numpy(), _BUFFER_BLOCKS * cases.block_m.iat[0]
    folds = cases.block.to_numpy() % FOLD_COUNT
    for fold in np.unique(folds):
        test = folds == fold
        train = ~test
        for start, end in cases[test].groupby("block").chainage_m.agg(["min", "max"]).to_numpy():
            train &= (chainage < start - buffer_m) | (chainage > end + buffer_m)
        yield Split(train, test)


def split_by_storm(cases: pd.DataFrame) -> Iterator[Split]:
    storms = cases.storm.unique()
    for storm in storms if storms.size > 1 else ():
        test = (cases.storm == storm).to_numpy()
        yield Split(~test, test)


def split_randomly(impacted: np.ndarray, rng: np.random.Generator) -> Split:
    """Return a stratified 70/10/20 split, so that each subset contains both classes."""
    test, tuning = np.zeros((2, impacted.size), bool)
    for class_mask in (impacted, ~impacted):
        rows = rng.permutation(np.flatnonzero(class_mask))
        test_count, tuning_count = (
            max(1, round(fraction * rows.size)) for fraction in (_TEST_FRACTION, _TUNING_FRACTION)
        )
        test[rows[:test_count]] = tuning[rows[test_count : test_count + tuning_count]] = True
    return Split(~test & ~tuning, test, tuning)


def get_unscored_reason(cases: pd.DataFrame) -> str | None:
    case_count = len(cases)
    for class_name, class_mask in (("impacted", cases.impacted), ("spared", ~cases.impacted)):
        if not class_mask.any():
            return f"none of the {case_count} observations was {class_name}"
        if class_mask.sum() < MIN_CLASS_SIZE:
            return (
                f"only {class_mask.sum()} of the {case_count} observations "
                f"{'was' if class_mask.sum() == 1 else 'were'} {class_name}, and a score needs "
                f"{MIN_CLASS_SIZE}"
            )
        if (cases.block[class_mask] % FOLD_COUNT).nunique() < 2:
            return (
                f"all {class_mask.sum()} {class_name} observations fall in one alongshore fold, "
                "so training has none when that fold is held out"
            )
    return None
