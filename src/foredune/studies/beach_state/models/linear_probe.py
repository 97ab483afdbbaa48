"""The `frozen` mode: multinomial logistic regression on a backbone's cached features."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from foredune.studies.beach_state.config import LinearProbeConfig
from foredune.studies.beach_state.models.classifier import Classifier, Head
from foredune.studies.beach_state.models.features import FeatureExtractor

_VARIANCE_FLOOR = 0.1


def fit_head(features: np.ndarray, labels: np.ndarray, penalty: float) -> Head:
    centre, variance = features.mean(axis=0), features.var(axis=0)
    # The floor prevents the amplification of noise in nearly constant features.
    scale = np.sqrt(variance + _VARIANCE_FLOOR * variance.mean())
    # At unit root-mean-square length, one penalty suits every backbone.
    scale *= np.sqrt((variance / scale**2).sum())
    fitted = LogisticRegression(C=1 / penalty, max_iter=1000).fit(
        (features - centre) / scale, labels
    )
    kernel, bias = (fitted.coef_ / scale).T.astype(float), fitted.intercept_
    if len(bias) == 1:  # binary regression has a single logit
        kernel, bias = kernel * [-0.5, 0.5], bias * [-0.5, 0.5]
    return Head(kernel, bias - centre @ kernel)


def fit_linear_probe(
    features: FeatureExtractor,
    images: pd.DataFrame,
    augment: bool,
    settings: LinearProbeConfig,
    seed: int,
) -> Classifier:
    augmentation_seeds = [(), *((seed, view) for view in range(settings.views * augment))]
    rows = np.concatenate(
        [features.extract(images, augmentation_seed) for augmentation_seed in augmentation_seeds]
    )
    labels = np.tile(images.label.cat.codes, len(augmentation_seeds))
    # Scale the penalty, so that an image and its augmented copies have a total weight of 1.
    return Classifier(features, fit_head(rows, labels, settings.penalty * len(augmentation_seeds)))
