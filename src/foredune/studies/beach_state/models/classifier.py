"""A classifier consists of a backbone and a linear head. It is saved as JSON and safetensors."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from foredune.errors import UserError
from foredune.io.files import hash_file, read_json, require_format, write_atomically, write_json
from foredune.studies.beach_state.config import HEAD_FILE, METADATA_FILE, WEIGHTS_FILE
from foredune.studies.beach_state.metrics import ModelMetadata
from foredune.studies.beach_state.models.features import FeatureExtractor

MODEL_FORMAT = 1
_KIND = "beach-state classifier"
_IMAGE_CHUNK_SIZE = 2048


class Head(NamedTuple):
    kernel: np.ndarray  # shape (feature, class)
    bias: np.ndarray

    def save(self, path: Path) -> None:
        with write_atomically(path, durable=True) as partial:
            save_file({n: np.ascontiguousarray(a) for n, a in self._asdict().items()}, partial)

    @classmethod
    def load(cls, path: Path) -> "Head":
        return cls(**load_file(path))


class Classifier(NamedTuple):
    features: FeatureExtractor
    head: Head

    def compute_logits(self, images: pd.DataFrame) -> np.ndarray:
        """Return an array of shape (image, class). Chunking bounds the memory for features."""
        logits = np.empty((len(images), len(self.head.bias)))
        for start in range(0, len(images), _IMAGE_CHUNK_SIZE):
            chunk = slice(start, start + _IMAGE_CHUNK_SIZE)
            logits[chunk] = self.features.extract(images.iloc[chunk]) @ self.head.kernel.astype(
                float
            )
        return logits + self.head.bias


def save_model(model_directory: Path, training_directory: Path, metadata: ModelMetadata) -> None:
    model_directory.mkdir(parents=True, exist_ok=True)
    digests = {
        name: hash_file(shutil.copyfile(training_directory / name, model_directory / name))
        for name in (HEAD_FILE, WEIGHTS_FILE)
    }
    header = {"kind": _KIND, "format": MODEL_FORMAT, "sha256": digests}
    write_json(model_directory / METADATA_FILE, {**header, **metadata})


def read_model_metadata(model_directory: Path, crop: Sequence[float]) -> ModelMetadata:
    """Read model.json, after verifying its format, the files' hashes and the `crop`."""
    path = model_directory / METADATA_FILE
    try:
        metadata = read_json(path)
    except json.JSONDecodeError:
        metadata = None
    if not isinstance(metadata, dict) or metadata.get("kind") != _KIND:
        raise UserError(f"{path}: is not a model of the beach-state study.")
    require_format(path, metadata.get("format"), MODEL_FORMAT)
    for name in (HEAD_FILE, WEIGHTS_FILE):
        if hash_file(model_directory / name) != metadata["sha256"][name]:
            raise UserError(f"{model_directory / name}: is damaged, or belongs to another model.")
    if list(crop) != metadata["crop"]:
        raise UserError(
            f"{path}: was trained with `images.crop: {metadata['crop']}`. Set the same."
        )
    return cast(ModelMetadata, metadata)
