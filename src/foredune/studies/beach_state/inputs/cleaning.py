"""Detection of unreadable, dark, blurred and duplicate images."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial import KDTree

from foredune.io.files import MAX_INPUT_BYTES
from foredune.io.images import DECODE_ERRORS, decode_image
from foredune.io.result_tables import SYNTHETIC_LABEL
from foredune.studies.beach_state.config import ImageCleaningConfig
from foredune.studies.beach_state.models.cache import FeatureCache, map_batches

MEASURES_FORMAT = 2  # increment on any change to `_measure_image` or to decoding
_ANALYSIS_SIZE, _THUMBNAIL_SIZE, _COMPONENT_COUNT, _BATCH_SIZE = 64, 16, 10, 256
_MEASURES_DTYPE = np.dtype(
    [
        ("sha256", "S64"),
        ("synthetic", "?"),
        ("brightness", "<f4"),
        ("sharpness", "<f4"),
        ("thumbnail", "u1", _THUMBNAIL_SIZE**2),
    ]
)


def _measure_image(path: Path, crop: Sequence[float]) -> bytes | str:
    """Return one record of `_MEASURES_DTYPE`, or an error message."""
    try:
        if path.stat().st_size > MAX_INPUT_BYTES:
            return f"larger than the limit of {MAX_INPUT_BYTES / 1e9:.0f} GB"
        content = path.read_bytes()
        image = decode_image(content, crop, 4 * _ANALYSIS_SIZE)
    except DECODE_ERRORS as error:
        return getattr(error, "strerror", None) or "damaged, cut short or not an image"
    resized = image.convert("F").resize((_ANALYSIS_SIZE, _ANALYSIS_SIZE), Image.Resampling.BOX)
    grey = np.asarray(resized)
    neighbour_sum = grey[:-2, 1:-1] + grey[2:, 1:-1] + grey[1:-1, :-2] + grey[1:-1, 2:]
    # A time exposure is mostly smooth, so only its strongest edges indicate its sharpness.
    edges = np.sort(np.abs(neighbour_sum - 4 * grey[1:-1, 1:-1]), axis=None)
    brightness = np.sort(grey, axis=None)[int(0.95 * grey.size)]
    record = (
        hashlib.sha256(content).hexdigest(),
        image.info.get("comment", b"").startswith(SYNTHETIC_LABEL.encode()),
        brightness,
        edges[int(0.99 * edges.size)] / max(brightness, 1),
        np.asarray(resized.reduce(_ANALYSIS_SIZE // _THUMBNAIL_SIZE)).round().ravel(),
    )
    return np.array(record, _MEASURES_DTYPE).tobytes()


def measure_images(
    image_directory: Path,
    images: pd.DataFrame,
    crop: Sequence[float],
    cache_directory: Path,
    cores: int,
) -> tuple[np.ndarray, pd.Series]:
    """Return each image's measures, and an error message for each unreadable file.

    Only files that are not in the cache are opened.
    """
    cache = FeatureCache(cache_directory, "measures", MEASURES_FORMAT, crop)
    keys = (images.stamp + " " + images.image).tolist()
    paths = dict(zip(keys, images.image, strict=True))
    records, errors = cache.read(keys), dict[str, str]()
    for batch, outcomes in map_batches(
        lambda key: _measure_image(image_directory / paths[key], crop),
        [key for key in keys if key not in records],
        _BATCH_SIZE,
        cores,
    ):
        results = list(zip(batch, outcomes, strict=True))
        # Errors are not cached, since they can be transient on a network file system.
        errors |= {key: result for key, result in results if isinstance(result, str)}
        cache.write(measured := {key: value for key, value in results if isinstance(value, bytes)})
        records |= measured
    blank = bytes(_MEASURES_DTYPE.itemsize)
    measures = np.frombuffer(b"".join(records.get(key, blank) for key in keys), _MEASURES_DTYPE)
    return measures, pd.Series(list(map(errors.get, keys)), images.index, object)


def find_duplicates(thumbnails: np.ndarray, min_difference: float) -> np.ndarray:
    """Return for each image the index of the earlier image that it duplicates, or -1.

    Perceptual hashes are unsuitable: they are equal for all images of one fixed camera.
    """
    original = np.full(len(thumbnails), -1)
    if not (min_difference and len(thumbnails)):
        return original
    # Projection on principal components never increases a distance, so no candidate is missed.
    sample = thumbnails[:: len(thumbnails) // 2000 + 1]
    axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False).Vh[:_COMPONENT_COUNT]
    points = np.einsum("ip,ap->ia", thumbnails, axes / _THUMBNAIL_SIZE)
    tree = KDTree(points)
    nearest = tree.query(points, k=[2], distance_upper_bound=min_difference)[0][:, 0]
    for first in np.flatnonzero(np.isfinite(nearest)):
        if original[first] < 0:
            candidates = np.array(tree.query_ball_point(points[first], min_difference))
            candidates = candidates[(candidates > first) & (original[candidates] < 0)]
            squares = np.square(thumbnails[candidates] - thumbnails[first].astype(np.float32))
            original[candidates[squares.mean(axis=1) < min_difference**2]] = first
    return original


def clean_images(
    images: pd.DataFrame,
    measures: np.ndarray,
    error_messages: pd.Series,
    limits: ImageCleaningConfig,
) -> pd.DataFrame:
    """Add the measures to `images`, and `removed` and `detail` for those that fail `limits`."""
    readable = error_messages.notna().map({True: np.nan, False: 1})
    images = images.assign(
        sha256=measures["sha256"].astype(str),
        brightness=measures["brightness"].astype(float).round(1) * readable,
        sharpness=measures["sharpness"].astype(float).round(4) * readable,
        removed=error_messages.where(error_messages.isna(), "unreadable"),
        detail=error_messages,
    )
    for reason, measure, limit in (
        ("dark", "brightness", limits.min_brightness),
        ("blurred", "sharpness", limits.min_sharpness),
    ):
        failing = images.removed.isna() & (images[measure] < limit)
        images.loc[failing, "removed"] = reason
        images.loc[failing, "detail"] = [
            f"{measure} {value:g} is below {limit:g}" for value in images[measure][failing]
        ]
    # Of two duplicates, retain the labelled one, or else the earlier one.
    usable = images[images.removed.isna()].assign(unlabelled=images.label.isna())
    order = usable.sort_values(["unlabelled", "time_utc", "image"]).index.to_numpy()
    original = find_duplicates(measures["thumbnail"][order], limits.min_difference)
    duplicates, retained = order[original >= 0], order[original[original >= 0]]
    codes = images.label.cat.codes.to_numpy()
    images.loc[duplicates, "removed"] = "duplicate"
    images.loc[duplicates, "detail"] = [
        f"repeats {images.image[first]}"
        + ", which has another label" * bool(codes[copy] not in (-1, codes[first]))
        for copy, first in zip(duplicates, retained, strict=True)
    ]
    return images
