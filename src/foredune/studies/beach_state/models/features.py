"""Extraction and caching of a backbone's pooled features."""

import timeit
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.files import hash_file
from foredune.studies.beach_state.config import Mode
from foredune.studies.beach_state.models.cache import FeatureCache, map_batches
from foredune.studies.beach_state.models.preprocessing import ImageLoader

FEATURES_FORMAT = 1  # increment on any change to decoding, augmentation or the networks
BATCH_SIZE = 8


class FeatureExtractor:
    """TensorFlow is loaded only if an image is not in the cache."""

    def __init__(
        self,
        backbone: str,
        mode: Mode,
        weights: Path,
        loader: ImageLoader,
        cache_directory: Path,
        cores: int,
    ) -> None:
        self.backbone, self.weights, self.loader, self.cores = backbone, weights, loader, cores
        self.mode = mode
        dependencies = mode, hash_file(weights), loader.crop, loader.size
        self._cache = FeatureCache(cache_directory, backbone, FEATURES_FORMAT, *dependencies)

    @cached_property
    def network(self) -> Any:
        from foredune.studies.beach_state.models.backbones import (
            load_network,
            remove_last_stage,
            set_thread_count,
        )

        set_thread_count(self.cores)
        network = load_network(self.backbone, self.weights, self.loader.size)
        return remove_last_stage(self.backbone, network) if self.mode == "frozen" else network

    @cached_property
    def forward(self) -> Callable[[np.ndarray], np.ndarray]:
        from foredune.studies.beach_state.models.backbones import compile_feature_extractor

        return compile_feature_extractor(self.network)

    def _create_blank_batch(self) -> np.ndarray:
        return np.zeros((BATCH_SIZE, self.loader.size, self.loader.size, 3), np.uint8)

    def extract(self, images: pd.DataFrame, augmentation_seed: Sequence[int] = ()) -> np.ndarray:
        """Return an array of shape (image, feature). Each batch is cached when it is done."""
        keys = images.sha256 + "".join(f" {value}" for value in augmentation_seed)
        features = self._cache.read(keys)
        rows = zip(keys, images.image, images.sha256, strict=True)
        missing = {key: (name, sha256) for key, name, sha256 in rows if key not in features}
        for batch, pixels in map_batches(
            lambda key: self.loader.load_pixels(*missing[key], augmentation_seed),
            list(missing),
            BATCH_SIZE,
            self.cores,
        ):
            # With a fixed batch shape, an image's features do not depend on the rest of its batch.
            padded = self._create_blank_batch()
            padded[: len(batch)] = pixels
            vectors = self.forward(padded)[: len(batch)].astype("<f2")
            if not np.isfinite(vectors).all():
                raise UserError(f"{self.weights}: these weights give features that are not finite.")
            self._cache.write(
                computed := dict(zip(batch, map(np.ndarray.tobytes, vectors), strict=True))
            )
            features |= computed
        values = np.frombuffer(b"".join(features[key] for key in keys), "<f2")
        return values.reshape(len(images), -1).astype(np.float32)

    def measure_milliseconds_per_image(self) -> float:
        """Return the wall time of the network alone, from the fastest of three batches."""
        seconds = timeit.repeat(
            lambda: self.forward(self._create_blank_batch()), number=1, repeat=3
        )
        return 1000 * min(seconds) / BATCH_SIZE
