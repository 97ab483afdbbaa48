"""Step: train one backbone on some folds, and predict the images that each holds out."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from foredune.io.files import hash_file, read_json, write_json
from foredune.io.result_tables import write_table
from foredune.studies.beach_state.config import (
    FINAL_FOLD,
    HEAD_FILE,
    TEST_FOLD,
    WEIGHTS_FILE,
    Backbone,
    ClassifierTrainingConfig,
    CropBox,
)
from foredune.studies.beach_state.inputs.labels import read_study_table
from foredune.studies.beach_state.models.cache import hash_values
from foredune.studies.beach_state.models.classifier import Classifier, Head
from foredune.studies.beach_state.models.features import FEATURES_FORMAT, FeatureExtractor
from foredune.studies.beach_state.models.linear_probe import fit_linear_probe
from foredune.studies.beach_state.models.preprocessing import ImageLoader
from foredune.studies.beach_state.models.self_training import run_self_training

# Cached fits can take days, so they survive upgrades. Increment this when a fit would differ.
TRAINING_VERSION = 2
_SALIENCY_FOLD, _MAX_SALIENCY_CLASSES = 1, 10


def split_fold(table: pd.DataFrame, fold: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the labelled training images, the unlabelled pool, and the held-out images."""
    held_out = table.fold == (TEST_FOLD if fold == FINAL_FOLD else fold)
    eligible, labelled = ~held_out & (table.fold != TEST_FOLD), table.label.notna()
    return table[eligible & labelled], table[eligible & ~labelled], table[held_out & labelled]


@dataclass(frozen=True)
class _TrainingJob:
    pretrained: FeatureExtractor
    settings: ClassifierTrainingConfig
    seed: int
    scratch_directory: Path
    result_directory: Path

    def fit(self, fold: int, augment: bool, images: pd.DataFrame, round_index: int) -> Classifier:
        pretrained = self.pretrained
        if self.settings.mode == "frozen":
            return fit_linear_probe(pretrained, images, augment, self.settings.frozen, self.seed)
        round_directory = (
            self.scratch_directory
            / f"fold-{fold}-{'augmented' if augment else 'plain'}-round-{round_index}"
        )
        if not (round_directory / HEAD_FILE).exists():
            from foredune.studies.beach_state.models.fine_tune import run_fine_tuning

            run_fine_tuning(
                pretrained, images, augment, self.settings.fine_tune, self.seed, round_directory
            )
        weights = round_directory / WEIGHTS_FILE
        tuned = FeatureExtractor(
            pretrained.backbone,
            pretrained.mode,
            weights,
            pretrained.loader,
            round_directory,
            pretrained.cores,
        )
        return Classifier(tuned, Head.load(round_directory / HEAD_FILE))

    def _save_fold_artifacts(self, model: Classifier, fold: int, held_out: pd.DataFrame) -> None:
        if fold == FINAL_FOLD:
            model.head.save(self.result_directory / HEAD_FILE)
            shutil.copyfile(model.features.weights, self.result_directory / WEIGHTS_FILE)
        if fold == _SALIENCY_FOLD:
            from foredune.studies.beach_state.models.saliency import compute_saliency_maps

            examples = held_out.sort_values(["label", "sha256"]).drop_duplicates("label")
            maps = compute_saliency_maps(model, examples[:_MAX_SALIENCY_CLASSES])
            np.savez_compressed(self.result_directory / "saliency.npz", allow_pickle=False, **maps)
            write_json(
                self.result_directory / "milliseconds.json",
                model.features.measure_milliseconds_per_image(),
            )

    def run_fold(self, table: pd.DataFrame, fold: int, ablations: bool) -> Iterator[pd.DataFrame]:
        """Yield each variant's logits for the held-out images."""
        labelled, pool, held_out = split_fold(table, fold)
        augment, self_training = self.settings.augment, self.settings.self_training

        def predict(model: Classifier, augmented: bool, self_trained: bool) -> pd.DataFrame:
            logits = pd.DataFrame(model.compute_logits(held_out), held_out.index).add_prefix(
                "logit_"
            )
            variant = {"augmented": augmented, "self_trained": self_trained}
            return held_out.assign(backbone=self.pretrained.backbone, **variant).join(logits)

        if ablations and augment and fold != FINAL_FOLD:
            yield predict(self.fit(fold, False, labelled, 0), False, False)
        generations = run_self_training(
            partial(self.fit, fold, augment), labelled, pool, self_training
        )
        model, training_images = next(generations)
        yield predict(model, augment, False)
        if self_training.rounds and table.label.isna().any():
            for generation in generations:
                model, training_images = generation
            yield predict(model, augment, True)
        pseudo_labelled = training_images[training_images["round"] > 0].assign(
            backbone=self.pretrained.backbone, for_fold=fold
        )
        columns = ["backbone", "for_fold", "round", "image", "label", "probability"]
        write_table(
            self.result_directory / f"pseudo-labels-{fold}.csv",
            pseudo_labelled.reindex(columns=columns),
        )
        self._save_fold_artifacts(model, fold, held_out)


def train_models(
    job: str,
    jobs: dict[str, tuple[Backbone, list[int]]],
    image_directory: Path,
    crop: CropBox,
    settings: ClassifierTrainingConfig,
    ablations: bool,
    seed: int,
    training: Path,
    catalog_summary: Path,
    weights: Path,
    cache_directory: Path,
    cores: int,
    trained: Path,
) -> None:
    """Fits are written to `cache_directory`, since Snakemake deletes a repeated job's outputs."""
    (backbone, folds), classes = jobs[job], read_json(catalog_summary)["classes"]
    unused_section = "fine_tune" if settings.mode == "frozen" else "frozen"
    dependencies = [
        TRAINING_VERSION,
        FEATURES_FORMAT,
        settings.model_dump(exclude={unused_section}),
        seed,
    ]
    dependencies += [folds, classes, crop, ablations, hash_file(training), hash_file(weights)]
    fit_directory = cache_directory / "fits" / job / hash_values(*dependencies)
    result_directory, scratch_directory = fit_directory / "done", fit_directory / "unfinished"
    if not (result_directory / "predictions.csv").exists():
        result_directory.mkdir(parents=True, exist_ok=True)
        table = read_study_table(training)
        table["label"] = pd.Categorical(table.label, classes)
        loader = ImageLoader(image_directory, crop, settings.size)
        pretrained = FeatureExtractor(
            backbone, settings.mode, weights, loader, cache_directory, cores
        )
        training_job = _TrainingJob(pretrained, settings, seed, scratch_directory, result_directory)
        with threadpool_limits(1, "blas"):  # so that no result depends on the number of cores
            tables = [
                logits for fold in folds for logits in training_job.run_fold(table, fold, ablations)
            ]
        write_table(result_directory / "predictions.csv", pd.concat(tables))
    shutil.rmtree(scratch_directory, ignore_errors=True)
    shutil.copytree(result_directory, trained, dirs_exist_ok=True)
