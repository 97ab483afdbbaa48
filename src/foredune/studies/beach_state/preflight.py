"""`foredune check`: run the catalog and weights steps, and time each backbone."""

from pathlib import Path

import pandas as pd

from foredune.host import count_usable_cores
from foredune.io.files import read_json
from foredune.io.records.reader import read_levels
from foredune.studies.base import ProjectConfig
from foredune.studies.beach_state.config import (
    CACHE_DIRECTORY,
    WEIGHTS_FILE,
    BeachStateConfig,
    ImageArchiveConfig,
)
from foredune.studies.beach_state.inputs.labels import read_states, read_study_table
from foredune.studies.beach_state.models.classifier import read_model_metadata
from foredune.studies.beach_state.models.features import FeatureExtractor
from foredune.studies.beach_state.models.preprocessing import ImageLoader
from foredune.studies.beach_state.steps.catalog import catalog_images
from foredune.studies.beach_state.steps.weights import fetch_weights
from foredune.studies.beach_state.summary import format_duration


def _describe_labels(rows: pd.DataFrame) -> list[str]:
    times = rows.time_utc.dropna()
    counts = ", ".join(f"{name} {count}" for name, count in rows.groupby("label").size().items())
    extent = f"{len(times)} from {times.min()} to {times.max()} UTC" if len(times) else "none"
    return [f"Labels: {counts or 'none'}", f"Times: {extent}"]


def _check_images(
    project: ProjectConfig,
    study: BeachStateConfig,
    source: ImageArchiveConfig,
    scratch_directory: Path,
) -> list[str]:
    outputs = {
        name: scratch_directory / name
        for name in ("images", "removed", "training", "catalog_summary")
    }
    cores = count_usable_cores()
    catalog_images(
        source,
        list(study.classes),
        study.cleaning,
        study.validation,
        study.unlabelled,
        study.model,
        project.seed,
        Path(CACHE_DIRECTORY),  # the project's cache, so that the run reuses the measures
        cores,
        **outputs,
    )
    catalog, table = read_json(outputs["catalog_summary"]), read_study_table(outputs["images"])
    usable = table[table.removed.isna()]
    reasons = "".join(f", {count} {reason}" for reason, count in catalog["removed"].items())
    lines = [f"Images: {len(usable)} usable{reasons}", *_describe_labels(usable)]
    mode, size = study.training.mode, study.training.size
    if study.model:
        model = read_model_metadata(Path(study.model), source.crop)
        mode, size = model["mode"], model["size"]
        weights = {model["backbone"]: Path(study.model, WEIGHTS_FILE)}
    else:
        weights = {name: scratch_directory / name for name in study.list_backbones()}
        for name, path in weights.items():
            fetch_weights(study.get_weights_source(name), path)
        image_count = len(read_study_table(outputs["training"]))
        lines.append(f"Training: {image_count} images, {len(study.plan_training_jobs())} jobs")
    loader = ImageLoader(Path(source.folder), source.crop, size)
    for name, path in weights.items():
        features = FeatureExtractor(name, mode, path, loader, scratch_directory, cores)
        features.extract(usable[:1])
        ms_per_image = features.measure_milliseconds_per_image()
        total_duration = format_duration(max(ms_per_image * len(usable) / 3.6e6, 1 / 600))
        lines.append(
            f"{name}: {ms_per_image:.0f} ms per image here, or {total_duration} for all images"
        )
    return lines


def run_preflight(
    project: ProjectConfig, study: BeachStateConfig, scratch_directory: Path
) -> list[str]:
    lines = []
    if study.tide:
        levels = read_levels(study.tide)
        lines.append(f"Tide: {len(levels)} hours from {levels.index[0]} to {levels.index[-1]} UTC")
    if study.states:
        lines += _describe_labels(read_states(study.states, study.classes))
    if study.images:
        lines += _check_images(project, study, study.images, scratch_directory)
    return lines
