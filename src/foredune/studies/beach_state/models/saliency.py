"""Grad-CAM and guided Grad-CAM (Selvaraju et al. 2017, doi:10.1109/ICCV.2017.74)."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from foredune.studies.beach_state.models.backbones import keras, standardise_pixels, tf
from foredune.studies.beach_state.models.classifier import Classifier


@tf.custom_gradient
def _apply_guided_relu(x: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """Backpropagate only positive gradients, and only through active units."""
    return tf.nn.relu(x), lambda gradient: tf.where(x > 0, tf.nn.relu(gradient), 0.0)


@contextmanager
def _use_guided_backpropagation(network: keras.Model) -> Iterator[None]:
    relu = keras.activations.relu
    rectifiers = [layer for layer in network.layers if getattr(layer, "activation", None) is relu]
    for layer in rectifiers:
        layer.activation = _apply_guided_relu
    try:
        yield
    finally:
        for layer in rectifiers:
            layer.activation = relu


def _normalise_maps(maps: np.ndarray) -> np.ndarray:
    return (maps / np.maximum(maps.max(axis=(1, 2), keepdims=True), 1e-30)).astype(np.float16)


def compute_saliency_maps(model: Classifier, images: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return each image's pixels, label and prediction, and both maps for the predicted class."""
    network, loader = model.features.network, model.features.loader
    pixels = np.stack(list(map(loader.load_pixels, images.image, images.sha256)))
    predicted = model.compute_logits(images).argmax(axis=1)
    # With mean pooling and a linear head, the gradient at each feature map is the head's weight.
    weights = model.head.kernel.T[predicted, None, None].astype(np.float32)
    inputs = standardise_pixels(pixels)
    with _use_guided_backpropagation(network), tf.GradientTape() as tape:
        tape.watch(inputs)
        activation = tf.reduce_sum(
            network(inputs, training=False) * weights, axis=-1, keepdims=True
        )
    guided_gradient = np.abs(tape.gradient(activation, inputs).numpy()).max(axis=-1)
    cam = tf.image.resize(tf.nn.relu(activation), pixels.shape[1:3]).numpy()[..., 0]
    return {
        "pixels": pixels,
        "label": images.label.cat.codes.to_numpy(),
        "predicted": predicted,
        "grad_cam": _normalise_maps(cam),
        "guided": _normalise_maps(cam * guided_gradient),
    }
