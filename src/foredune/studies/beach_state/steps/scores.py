"""Step: score the held-out predictions, and save the final model with its skill."""

from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from foredune.io.files import read_json, write_atomically
from foredune.io.result_tables import to_records, write_table
from foredune.stats.jackknife import Jackknife, count_effective_clusters
from foredune.studies.beach_state.config import (
    FINAL_FOLD,
    HEAD_FILE,
    TEST_FOLD,
    VARIANT_COLUMNS,
    Backbone,
    ClassifierTrainingConfig,
    CropBox,
)
from foredune.studies.beach_state.inputs.labels import read_study_table
from foredune.studies.beach_state.metrics import CatalogSummary, ModelMetadata, Skill
from foredune.studies.beach_state.models.classifier import save_model

_MAX_CLUSTERS = 1000  # more groups are merged, to bound the memory of the jackknife


def compute_class_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """`confusion` has shape (..., label, prediction). A class that never occurs scores NaN."""
    true_positives = np.diagonal(confusion, axis1=-2, axis2=-1)
    labelled, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)
    occurs = np.where(labelled + predicted > 0, 1, np.nan)
    return {
        "precision": occurs * true_positives / np.maximum(predicted, 1),
        "recall": occurs * true_positives / np.maximum(labelled, 1),
        "f1": occurs * 2 * true_positives / np.maximum(labelled + predicted, 1),
    }


def estimate_f1_interval(rows: pd.DataFrame, class_count: int) -> tuple[np.ndarray, Jackknife]:
    """Return the confusion matrix of `truth` and `answer`, and the F1 jackknife over `group`."""
    cluster = pd.factorize(rows.group, sort=True)[0] % _MAX_CLUSTERS
    counts = np.zeros((cluster.max() + 1, class_count, class_count), int)
    np.add.at(counts, (cluster, rows.truth, rows.answer), 1)
    confusion = counts.sum(axis=0)
    f1 = compute_class_scores(np.concatenate([confusion[None], confusion - counts]))["f1"]
    macro_f1 = pd.DataFrame(f1).mean(axis=1).to_numpy()
    # Classes count equally in the macro F1, so the rare ones set its sample size.
    class_sizes = rows.truth.value_counts()
    case_count = len(class_sizes) ** 2 / (1 / class_sizes).sum()
    return confusion, Jackknife(macro_f1, case_count, count_effective_clusters(cluster))


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """Return the softmax temperature that calibrates the held-out `logits`."""
    # Smooth the labels by about one image, so that perfect accuracy does not imply certainty.
    label_smoothing = 1 / (len(truth) + 2)

    def compute_loss(log_temperature: float) -> float:
        log_probabilities = log_softmax(logits / np.exp(log_temperature), axis=1)
        return (
            -(1 - label_smoothing) * log_probabilities[np.arange(len(truth)), truth].mean()
            - label_smoothing * log_probabilities.mean()
        )

    return float(np.exp(minimize_scalar(compute_loss, bounds=(-3, 3), method="bounded").x))


def _score_variants(
    rows: pd.DataFrame, classes: list[str], selected: tuple
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return scores by variant, by variant and class, and the `selected` confusion matrix."""
    matrices = {
        variant: estimate_f1_interval(variant_rows, len(classes))
        for variant, variant_rows in rows.groupby(VARIANT_COLUMNS, sort=False)
    }
    overall, by_class = [], []
    for variant, (confusion, macro_f1) in matrices.items():
        names, scores = (
            dict(zip(VARIANT_COLUMNS, variant, strict=True)),
            compute_class_scores(confusion),
        )
        f1_low, f1_high = macro_f1.compute_interval()
        low, high = macro_f1.compute_difference_interval(matrices[selected][1])
        if variant == selected:
            low = high = 0.0
        overall.append(
            names
            | {"chosen": variant == selected, "images": confusion.sum()}
            | {"accuracy": confusion.trace() / confusion.sum()}
            | {name: np.nanmean(values) for name, values in scores.items()}
            | {"f1_low": f1_low, "f1_high": f1_high}
            | {"f1_minus_chosen_low": low, "f1_minus_chosen_high": high}
        )
        images = confusion.sum(axis=1)
        by_class.append(pd.DataFrame(names | {"label": classes, "images": images} | scores))
    pairs = pd.MultiIndex.from_product([classes, classes], names=["label", "predicted"])
    counts = pd.DataFrame({"images": matrices[selected][0].ravel()}, pairs).reset_index()
    return pd.DataFrame(overall), pd.concat(by_class), counts


def _summarise_skill(overall: pd.DataFrame, by_class: pd.DataFrame) -> Skill:
    selected = overall[overall.chosen]
    weakest = by_class.merge(selected[VARIANT_COLUMNS]).nsmallest(1, "f1")[["label", "f1"]]
    return cast(Skill, to_records(selected)[0] | {"weakest": to_records(weakest)[0]})


def _gather_saliency(directories: dict[Backbone, Path], output_path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    for backbone, directory in directories.items():
        with np.load(directory / "saliency.npz") as maps:
            arrays |= {f"{backbone}.{name}": maps[name] for name in maps}
    with write_atomically(output_path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def score_models(
    trained: list[Path],
    jobs: dict[str, tuple[Backbone, list[int]]],
    backbone: Backbone,
    settings: ClassifierTrainingConfig,
    crop: CropBox,
    weights: str,
    catalog_summary: Path,
    predictions: Path,
    pseudo_labels: Path,
    scores: Path,
    class_table: Path,
    confusion: Path,
    saliency: Path,
    model_directory: Path,
) -> None:
    catalog: CatalogSummary = read_json(catalog_summary)
    classes = catalog["classes"]
    rows = pd.concat([read_study_table(directory / "predictions.csv") for directory in trained])
    logits = rows.filter(like="logit_").to_numpy(float)
    rows["truth"] = pd.Categorical(rows.label, classes).codes.astype(int)
    rows["answer"] = logits.argmax(axis=1)
    rows["predicted"] = np.array(classes)[rows.answer]
    rows["protocol"] = np.where(rows.fold == TEST_FOLD, "test", "folds")
    write_table(
        predictions, rows[["protocol", *VARIANT_COLUMNS, "fold", "image", "label", "predicted"]]
    )
    pseudo_label_files = [
        path for directory in trained for path in sorted(directory.glob("pseudo-labels-*.csv"))
    ]
    pseudo_labelled = pd.concat(map(read_study_table, pseudo_label_files))
    write_table(pseudo_labels, pseudo_labelled)

    selected = (backbone, settings.augment, bool(rows.self_trained.any()))
    scored = {
        name: _score_variants(group, classes, selected) for name, group in rows.groupby("protocol")
    }
    for index, path in enumerate((scores, class_table, confusion)):
        table = pd.concat(
            {name: tables[index] for name, tables in scored.items()}, names=["protocol"]
        )
        write_table(path, table.reset_index("protocol"))
    saliency_directories = {
        jobs[path.name][0]: path for path in trained if (path / "saliency.npz").exists()
    }
    _gather_saliency(saliency_directories, saliency)

    is_selected = (
        (rows[VARIANT_COLUMNS] == selected).all(axis=1) & (rows.protocol == "folds")
    ).to_numpy()
    softmax_temperature = fit_temperature(logits[is_selected], rows.truth.to_numpy()[is_selected])
    metadata: ModelMetadata = {
        "classes": classes,
        "backbone": backbone,
        "pretrained": weights,
        "mode": settings.mode,
        "size": settings.size,
        "crop": list(crop),
        "temperature": softmax_temperature,
        "assumed_shares": softmax(logits[is_selected] / softmax_temperature, axis=1)
        .mean(axis=0)
        .tolist(),
        "pseudo_labels": int((pseudo_labelled.for_fold == FINAL_FOLD).sum()),
        "group": catalog["group"],
        "skill": {str(name): _summarise_skill(*tables[:2]) for name, tables in scored.items()},
        "milliseconds_per_image": {
            name: read_json(directory / "milliseconds.json")
            for name, directory in saliency_directories.items()
        },
        "synthetic_inputs": catalog["synthetic_inputs"],
    }
    save_model(
        model_directory, next(path for path in trained if (path / HEAD_FILE).exists()), metadata
    )
