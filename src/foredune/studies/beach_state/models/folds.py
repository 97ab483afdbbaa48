"""Selection of the training images, and their assignment to cross-validation folds."""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from foredune.errors import UserError
from foredune.studies.beach_state.config import FINAL_FOLD, TEST_FOLD, CrossValidationConfig
from foredune.studies.beach_state.models.cache import hash_values
from foredune.studies.beach_state.models.periods import (
    compute_period_indices,
    estimate_midnight_utc_h,
)


def _assign_groups(
    images: pd.DataFrame, settings: CrossValidationConfig, source_path: str
) -> pd.DataFrame:
    """Return the images that are eligible for training, each with its `group`."""
    labelled = images[images.label.notna()]
    if labelled.time_utc.isna().all():
        return images.assign(group=np.arange(len(images)))
    if labelled.time_utc.isna().any():
        raise UserError(
            f"{source_path}: {labelled.image[labelled.time_utc.isna()].iloc[0]} has a label and no "
            "time, while others have both. Its near-duplicates could not be kept in its fold."
        )
    # Exclude images after the last label, so that new images do not cause retraining.
    images = images[images.time_utc <= labelled.time_utc.max()]
    midnight_h = estimate_midnight_utc_h(labelled.time_utc)
    return images.assign(group=compute_period_indices(images.time_utc, settings.group, midnight_h))


def _assign_folds(
    labelled: pd.DataFrame, settings: CrossValidationConfig, seed: int, source_path: str
) -> dict[int, int]:
    counts = labelled.label.value_counts()
    if counts.min() < settings.folds:
        raise UserError(
            f"{source_path}: the class '{counts.idxmin()}' has {counts.min()} usable training "
            f"images, and {settings.folds} folds need as many. Label more, or check its "
            "spelling."
        )
    advice = "Label images from more periods, or shorten `validation.group`."
    if (group_count := labelled.group.nunique()) < settings.folds:
        raise UserError(
            f"{source_path}: the labels fall in {group_count} {settings.group}s, too few for "
            f"{settings.folds} folds. {advice}"
        )
    splitter = StratifiedGroupKFold(settings.folds, shuffle=True, random_state=seed)
    splits = splitter.split(labelled, labelled.label.cat.codes, labelled.group)
    fold_by_group = {
        group: fold
        for fold, (_, held_out) in enumerate(splits, 1)
        for group in labelled.group.iloc[held_out]
    }
    folds_per_class = labelled.group.map(fold_by_group).groupby(labelled.label).nunique()
    if folds_per_class.min() < 2 or len(set(fold_by_group.values())) < settings.folds:
        raise UserError(
            f"{source_path}: the class '{folds_per_class.idxmin()}' is labelled in too few "
            f"{settings.group}s for both training and testing. {advice}"
        )
    return fold_by_group


def select_training_set(
    images: pd.DataFrame,
    settings: CrossValidationConfig,
    max_unlabelled: int,
    seed: int,
    source_path: str,
) -> pd.DataFrame:
    """Return the labelled images and a pool of unlabelled ones, with the `fold` of each group.

    An unlabelled image in a group without labels gets `FINAL_FOLD`, and is in every fold's pool.
    """
    images = images.assign(label=images.label.cat.remove_unused_categories())
    if len(images.label.cat.categories) < 2:
        raise UserError(f"{source_path}: needs usable, labelled images of at least two classes.")
    images = _assign_groups(images, settings, source_path)
    eligible = images[~images.group.isin(images.group[images.test])]
    labelled, pool = eligible[eligible.label.notna()], eligible[eligible.label.isna()]
    fold_by_group = _assign_folds(labelled, settings, seed, source_path)
    sampling_keys = pool.sha256.map(lambda digest: hash_values(seed, digest))
    selected = pd.concat([labelled, pool.loc[sampling_keys.sort_values().index[:max_unlabelled]]])
    selected["fold"] = selected.group.map(fold_by_group).fillna(FINAL_FOLD).astype(int)
    test = images[images.test & images.label.notna()].assign(fold=TEST_FOLD)
    return pd.concat([selected, test]).sort_index()[["image", "sha256", "label", "group", "fold"]]
