"""Step: list, label and clean the images, and choose those to train on."""

from pathlib import Path

import pandas as pd

from foredune.errors import UserError
from foredune.io.files import write_json
from foredune.io.result_tables import write_table
from foredune.io.tables.table import is_synthetic
from foredune.studies.beach_state.config import (
    CrossValidationConfig,
    ImageArchiveConfig,
    ImageCleaningConfig,
)
from foredune.studies.beach_state.inputs.cleaning import clean_images, measure_images
from foredune.studies.beach_state.inputs.labels import read_catalog
from foredune.studies.beach_state.metrics import CatalogSummary
from foredune.studies.beach_state.models.classifier import read_model_metadata
from foredune.studies.beach_state.models.folds import select_training_set

_MAX_REPEATED_TIME_FRACTION = 0.1


def require_single_view(images: pd.DataFrame, image_directory: Path) -> None:
    """Reject a mix of cameras or image types, which would create false changes of state."""
    timed = images[images.time_utc.notna() & (images.time_utc != images.time_utc.dt.normalize())]
    repeated = timed.time_utc.duplicated()
    if repeated.sum() > max(1, _MAX_REPEATED_TIME_FRACTION * len(timed)):
        pair = timed.image[timed.time_utc == timed.time_utc[repeated].iloc[0]]
        raise UserError(
            f"{image_directory}: many images share a time, such as {' and '.join(pair[:2])}. "
            "Choose one camera and kind of image with `images.pattern`."
        )


def catalog_images(
    source: ImageArchiveConfig,
    classes: list[str],
    cleaning: ImageCleaningConfig,
    validation: CrossValidationConfig,
    max_unlabelled: int,
    saved_model: str | None,
    seed: int,
    cache_directory: Path,
    cores: int,
    images: Path,
    removed: Path,
    training: Path,
    catalog_summary: Path,
) -> None:
    image_directory, label_source = (
        Path(source.folder),
        source.table.file if source.table else source.folder,
    )
    if saved_model:
        classes = read_model_metadata(Path(saved_model), source.crop)["classes"]
    table = read_catalog(source, classes, training=not saved_model)
    measures, error_messages = measure_images(
        image_directory, table, source.crop, cache_directory, cores
    )
    table = clean_images(table, measures, error_messages, cleaning)
    write_table(removed, table.dropna(subset="removed")[["image", "label", "removed", "detail"]])
    usable, reasons = table[table.removed.isna()], table.removed.value_counts().sort_index()
    if usable.empty:
        counts = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
        raise UserError(f"{image_directory}: cleaning leaves no image ({counts}). See `cleaning`.")
    require_single_view(usable, image_directory)
    training_set = usable[["image"]][:0]
    if not saved_model:
        training_set = select_training_set(usable, validation, max_unlabelled, seed, label_source)
        classes = list(training_set.label.cat.categories)
    write_table(training, training_set)
    columns = ["image", "time_utc", "label", "brightness", "sharpness", "removed", "sha256"]
    write_table(images, table[columns])
    summary: CatalogSummary = {
        "classes": classes,
        "images": len(table),
        "kept": len(usable),
        "removed": {str(reason): count for reason, count in reasons.items()},
        "labelled": int(usable.label.count()),
        "labelled_removed": int(table.label.count() - usable.label.count()),
        "without_time": int(usable.time_utc.isna().sum()),
        "group": validation.group if usable.time_utc[usable.label.notna()].count() else None,
        "synthetic_inputs": bool(
            measures["synthetic"].any() or (source.table and is_synthetic(Path(label_source)))
        ),
    }
    write_json(catalog_summary, summary)
