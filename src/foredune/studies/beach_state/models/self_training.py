"""Self-training: a teacher's confident predictions become labels for a student."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from foredune.studies.beach_state.config import SelfTrainingConfig
from foredune.studies.beach_state.models.classifier import Classifier


def select_pseudo_labels(
    pool: pd.DataFrame, logits: np.ndarray, settings: SelfTrainingConfig
) -> pd.DataFrame:
    """Return the images that get a pseudo-label, selected per class so that none dominates."""
    probabilities = softmax(logits, axis=1)
    predictions = pool.assign(
        label=pd.Categorical.from_codes(probabilities.argmax(axis=1), dtype=pool.label.dtype),
        probability=probabilities.max(axis=1),
    )
    confident = predictions[predictions.probability >= settings.confidence]
    by_class = confident.groupby("label").probability
    rank = by_class.rank(method="first", ascending=False)
    return confident[rank <= np.ceil(settings.share * by_class.transform("size"))]


def run_self_training(
    fit: Callable[[pd.DataFrame, int], Classifier],
    labelled: pd.DataFrame,
    pool: pd.DataFrame,
    settings: SelfTrainingConfig,
) -> Iterator[tuple[Classifier, pd.DataFrame]]:
    """Yield the teacher and then each student, with its training images and their `round`."""
    combined = labelled.assign(round=0)
    model = fit(combined, 0)
    yield model, combined
    for round_index in range(1, settings.rounds + 1):
        pseudo_labelled = select_pseudo_labels(pool, model.compute_logits(pool), settings)
        if pseudo_labelled.empty:
            return
        pool = pool.drop(pseudo_labelled.index)
        combined = pd.concat([combined, pseudo_labelled.assign(round=round_index)])
        model = fit(combined, round_index)
        yield model, combined
