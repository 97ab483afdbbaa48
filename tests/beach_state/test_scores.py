"""The intervals of the classifier's scores."""

import numpy as np
import pandas as pd

from foredune.studies.beach_state.config import VARIANT_COLUMNS
from foredune.studies.beach_state.steps.scores import _score_variants, estimate_f1_interval

INDEX = np.arange(162)
PERFECT = pd.DataFrame({"group": INDEX // 9, "truth": INDEX % 3, "answer": INDEX % 3})


def test_a_perfect_classifier_gets_an_interval_of_some_width():
    variants = [("resnet18", True, False), ("resnet18", False, False)]
    rows = pd.concat(PERFECT.assign(**dict(zip(VARIANT_COLUMNS, v, strict=True))) for v in variants)
    selected, other = _score_variants(rows, list("abc"), variants[0])[0].itertuples()
    assert (selected.f1, selected.f1_high) == (1, 1)
    assert 0.96 < selected.f1_low < 0.98  # the exact binomial limit is 0.977
    assert other.f1_minus_chosen_low < -0.01 < 0.01 < other.f1_minus_chosen_high


def test_fewer_groups_and_rare_classes_widen_the_interval():
    def get_lower_limit(**columns):
        return estimate_f1_interval(PERFECT.assign(**columns), 3)[1].compute_interval()[0]

    rare = (INDEX % 54 == 0).astype(int)
    assert get_lower_limit(truth=rare, answer=rare) < 0.8
    assert 0 == get_lower_limit(group=0) < get_lower_limit(group=INDEX // 54) < 0.92
