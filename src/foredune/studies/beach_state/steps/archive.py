"""Step: classify every usable image, and select the images to label next."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from foredune.io.result_tables import write_table
from foredune.studies.beach_state.config import HEAD_FILE, WEIGHTS_FILE, CropBox
from foredune.studies.beach_state.inputs.labels import read_study_table
from foredune.studies.beach_state.models.classifier import Classifier, Head, read_model_metadata
from foredune.studies.beach_state.models.features import FeatureExtractor
from foredune.studies.beach_state.models.periods import (
    compute_period_indices,
    estimate_midnight_utc_h,
)
from foredune.studies.beach_state.models.preprocessing import ImageLoader


def select_images_to_label(
    images: pd.DataFrame, probabilities: np.ndarray, classes: list[str], max_to_label: int
) -> pd.DataFrame:
    """Return the unlabelled images with the smallest top-two margin, at most one per day."""
    second, first = np.argsort(probabilities, axis=1)[:, -2:].T
    rows, names = np.arange(len(images)), np.array(classes)
    table = images[["image", "time_utc"]].assign(
        predicted=names[first],
        runner_up=names[second],
        margin=(probabilities[rows, first] - probabilities[rows, second]).round(6),
    )
    table = table[images.label.isna()].sort_values(["margin", "image"])
    times = table.time_utc.dropna()
    days = pd.Series(
        compute_period_indices(times, "day", estimate_midnight_utc_h(times)), times.index
    )
    return table.drop(days.index[days.duplicated()])[:max_to_label]


def classify_archive(
    image_directory: Path,
    crop: CropBox,
    model_directory: Path,
    max_to_label: int,
    images: Path,
    cache_directory: Path,
    cores: int,
    classified: Path,
    to_label: Path,
) -> None:
    metadata, table = read_model_metadata(model_directory, crop), read_study_table(images)
    table = table[table.removed.isna()].sort_values(["time_utc", "image"], ignore_index=True)
    loader, classes = ImageLoader(image_directory, crop, metadata["size"]), metadata["classes"]
    weights = model_directory / WEIGHTS_FILE
    features = FeatureExtractor(
        metadata["backbone"], metadata["mode"], weights, loader, cache_directory, cores
    )
    logits = Classifier(features, Head.load(model_directory / HEAD_FILE)).compute_logits(table)
    probabilities = softmax(logits / metadata["temperature"], axis=1)
    predictions = table[["image", "time_utc", "label"]].assign(
        predicted=np.array(classes)[probabilities.argmax(axis=1)]
    )
    by_class = pd.DataFrame(probabilities.round(6), columns=classes).add_prefix("p_")
    write_table(classified, predictions.join(by_class))
    write_table(to_label, select_images_to_label(table, probabilities, classes, max_to_label))
