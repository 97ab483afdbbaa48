"""Fine-tuning of every layer, with a checkpoint after each epoch."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from foredune.errors import UserError
from foredune.io.files import write_atomically
from foredune.studies.beach_state.config import HEAD_FILE, WEIGHTS_FILE, FineTuningConfig
from foredune.studies.beach_state.models.backbones import (
    keras,
    load_network,
    save_network,
    set_thread_count,
    standardise_pixels,
    tf,
)
from foredune.studies.beach_state.models.cache import map_batches
from foredune.studies.beach_state.models.classifier import Head
from foredune.studies.beach_state.models.features import FeatureExtractor
from foredune.studies.beach_state.models.linear_probe import fit_head

Batch = tuple[np.ndarray, np.ndarray]  # pixels and labels
_HEAD_PENALTY = 0.1
_MOMENTUM = 0.9  # of SGD, and of the running statistics of batch normalisation


def get_learning_rate(settings: FineTuningConfig, epoch: int) -> float:
    return settings.learning_rate / 10 ** (4 * epoch // settings.epochs)


def _require_gpu() -> None:
    if "SLURM_JOB_GPUS" in os.environ and not tf.config.list_physical_devices("GPU"):
        raise UserError(
            "This job has a GPU that TensorFlow cannot use. Replace the package tensorflow-cpu "
            "with tensorflow[and-cuda], or set `beach-state.gpu.gres: null`."
        )


class _Trainer:
    def __init__(self, pretrained: FeatureExtractor, class_count: int) -> None:
        size = pretrained.loader.size
        self.network = load_network(pretrained.backbone, pretrained.weights, size, trainable=True)
        for layer in self.network.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = _MOMENTUM
        self.head = keras.layers.Dense(class_count, kernel_initializer="zeros")
        self.head.build((None, self.network.output.shape[-1]))
        self._trainable_variables = [*self.network.trainable_weights, *self.head.weights]
        self.optimiser = keras.optimizers.SGD(momentum=_MOMENTUM)
        self.optimiser.build(self._trainable_variables)
        self._state = [*self.network.weights, *self.head.weights, *self.optimiser.variables]
        shapes = tf.TensorSpec((None, size, size, 3), tf.uint8), tf.TensorSpec([None], tf.int64)
        self.step = tf.function(self._train_step, input_signature=shapes)

    def _compute_features(self, pixels: np.ndarray | tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(self.network(standardise_pixels(pixels), training=True), axis=(1, 2))

    def initialise_head(self, iter_batches: Iterable[Batch]) -> None:
        """Fit the head by logistic regression. From zero, SGD at a rate of 0.001 barely learns."""
        rows, labels = zip(
            *((self._compute_features(p).numpy(), y) for p, y in iter_batches), strict=True
        )
        head = fit_head(np.concatenate(rows), np.concatenate(labels), _HEAD_PENALTY)
        self.head.set_weights(head)

    def _train_step(self, pixels: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = self.head(self._compute_features(pixels))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        self.optimiser.apply(
            tape.gradient(loss, self._trainable_variables), self._trainable_variables
        )
        return loss

    def save(self, checkpoint: Path, epochs: int) -> None:
        state = {str(i): np.asarray(variable.numpy()) for i, variable in enumerate(self._state)}
        with write_atomically(checkpoint, durable=True) as file:
            save_file(state | {"epochs": np.array(epochs)}, file)

    def resume(self, checkpoint: Path) -> int:
        """Restore `checkpoint`, and return the number of completed epochs."""
        state = load_file(checkpoint)
        for index, variable in enumerate(self._state):
            variable.assign(state[str(index)])
        return int(state["epochs"])


def run_fine_tuning(
    pretrained: FeatureExtractor,
    images: pd.DataFrame,
    augment: bool,
    settings: FineTuningConfig,
    seed: int,
    output_directory: Path,
) -> None:
    """Write the weights and then the head. `seed` and the epoch fix the order and augmentation."""
    set_thread_count(pretrained.cores)
    _require_gpu()
    labels = images.label.cat.codes.to_numpy(np.int64)
    trainer = _Trainer(pretrained, len(images.label.cat.categories))
    checkpoint = output_directory / "checkpoint.safetensors"
    names, digests = images.image.tolist(), images.sha256.tolist()

    size = min(settings.batch_size, len(images))

    def iter_batches(epoch: int) -> Iterator[Batch]:
        def load_pixels(row: int) -> np.ndarray:
            return pretrained.loader.load_pixels(
                names[row], digests[row], (seed, epoch) if augment else ()
            )

        order = np.random.default_rng([seed, epoch]).permutation(len(images))
        # Pad the last batch, since a short one would distort the batch normalisation statistics.
        rows = np.resize(order, math.ceil(len(order) / size) * size).tolist()
        for batch_rows, batch in map_batches(load_pixels, rows, size, pretrained.cores):
            yield np.stack(batch), labels[list(batch_rows)]

    completed_epochs = trainer.resume(checkpoint) if checkpoint.exists() else 0
    if not completed_epochs:
        trainer.initialise_head(iter_batches(settings.epochs))
    for epoch in range(completed_epochs, settings.epochs):
        trainer.optimiser.learning_rate = get_learning_rate(settings, epoch)
        losses = [trainer.step(*batch) for batch in iter_batches(epoch)]
        if not np.isfinite(loss := np.mean(losses)):
            raise UserError(
                f"Fine-tuning {pretrained.backbone} diverged in epoch {epoch + 1}. Lower "
                "`training.fine_tune.learning_rate`."
            )
        trainer.save(checkpoint, epoch + 1)
        with (output_directory / "losses.txt").open("a") as log:
            print(f"epoch {epoch + 1} of {settings.epochs}: loss {loss:.4f}", file=log)
    save_network(pretrained.backbone, trainer.network, output_directory / WEIGHTS_FILE)
    Head(*trainer.head.get_weights()).save(output_directory / HEAD_FILE)
    checkpoint.unlink()
