"""The convolutional networks in Keras, with weights in the layout of the timm library.

ResNet: He et al. 2016, doi:10.1109/CVPR.2016.90. ResNeXt: Xie et al. 2017,
doi:10.1109/CVPR.2017.634.
"""

import os
import platform
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file

from foredune.errors import UserError
from foredune.io.files import write_atomically

_ONEDNN = platform.machine() in ("x86_64", "AMD64")
os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
if _ONEDNN:  # otherwise TensorFlow uses it on some processors only
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402
from keras import layers  # noqa: E402

_MEAN, _SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_EPSILON = 1e-5
_TIMM_TENSOR_NAMES = {
    "kernel": "weight",
    "bias": "bias",
    "gamma": "weight",
    "beta": "bias",
    "moving_mean": "running_mean",
    "moving_variance": "running_var",
}


class _ResNetLayout(NamedTuple):
    blocks: tuple[int, ...]
    bottleneck: int  # channels inside the first stage's blocks, or 0 for plain blocks
    groups: int


_RESNETS = {
    "resnet18": _ResNetLayout((2, 2, 2, 2), 0, 1),
    "resnet50": _ResNetLayout((3, 4, 6, 3), 64, 1),
    "resnext50": _ResNetLayout((3, 4, 6, 3), 128, 32),
}


# The last stage is specific to ImageNet's objects, so its features are worse for coastal images.
_FROZEN_OUTPUT_LAYERS = {
    name: f"layer3.{layout.blocks[2] - 1}" for name, layout in _RESNETS.items()
} | {"vgg16": "block4_pool", "densenet121": "pool4_relu"}


class _DirectConv(layers.Conv2D):
    """Keras sends grouped convolutions through XLA, which takes up to five times as long."""

    def convolution_op(self, inputs: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d(inputs, kernel, self.strides, self.padding.upper())


def set_thread_count(cores: int) -> None:
    with suppress(RuntimeError):  # raised once TensorFlow is initialised
        tf.config.threading.set_intra_op_parallelism_threads(cores)
        tf.config.threading.set_inter_op_parallelism_threads(1)


def _get_batch_norm_name(conv: str) -> str:
    return conv.replace("conv", "bn").replace("downsample.0", "downsample.1")


def _build_resnet(layout: _ResNetLayout, size: int, merged_batch_norms: bool) -> keras.Model:
    def add_convolution(
        x: keras.KerasTensor, name: str, width: int, kernel: int, stride: int = 1, groups: int = 1
    ) -> keras.KerasTensor:
        if stride > 1 and kernel > 1:  # unlike PyTorch, "same" pads one side only
            x = layers.ZeroPadding2D(kernel // 2)(x)
        x = (_DirectConv if _ONEDNN else layers.Conv2D)(
            width,
            kernel,
            stride,
            "same" if stride == 1 else "valid",
            groups=groups,
            use_bias=merged_batch_norms,
            kernel_initializer="zeros",
            name=name,
        )(x)
        return (
            x
            if merged_batch_norms
            else layers.BatchNormalization(epsilon=_EPSILON, name=_get_batch_norm_name(name))(x)
        )

    def add_relu(x: keras.KerasTensor, name: str | None = None) -> keras.KerasTensor:
        return layers.Activation("relu", name=name)(x)

    def add_block(x: keras.KerasTensor, name: str, scale: int, stride: int) -> keras.KerasTensor:
        if inner := layout.bottleneck * scale:
            y = add_relu(add_convolution(x, f"{name}.conv1", inner, 1))
            y = add_relu(add_convolution(y, f"{name}.conv2", inner, 3, stride, layout.groups))
            y = add_convolution(y, f"{name}.conv3", 256 * scale, 1)
        else:
            y = add_relu(add_convolution(x, f"{name}.conv1", 64 * scale, 3, stride))
            y = add_convolution(y, f"{name}.conv2", 64 * scale, 3)
        if x.shape != y.shape:
            x = add_convolution(x, f"{name}.downsample.0", y.shape[-1], 1, stride)
        return add_relu(y + x, name)

    pixels = keras.Input((size, size, 3))
    x = layers.MaxPooling2D(3, 2)(
        layers.ZeroPadding2D(1)(add_relu(add_convolution(pixels, "conv1", 64, 7, 2)))
    )
    for stage, blocks in enumerate(layout.blocks):
        for index in range(blocks):
            x = add_block(x, f"layer{stage + 1}.{index}", 2**stage, 2 if stage and not index else 1)
    return keras.Model(pixels, x)


def _get_densenet_name(layer: str) -> str:
    if match := re.fullmatch(r"conv(\d)_block(\d+)_(\d)_(bn|conv)", layer):
        suffix = f"norm{int(match[3]) + 1}" if match[4] == "bn" else f"conv{match[3]}"
        return f"denseblock{int(match[1]) - 1}.denselayer{match[2]}.{suffix}"
    if match := re.fullmatch(r"pool(\d)_(bn|conv)", layer):
        return f"transition{int(match[1]) - 1}.{match[2].replace('bn', 'norm')}"
    return {"conv1_conv": "conv0", "conv1_bn": "norm0", "bn": "norm5"}[layer]


def _get_timm_name(backbone: str, layer: str) -> str:
    if backbone == "densenet121":
        return f"features.{_get_densenet_name(layer)}"
    if backbone == "vgg16":  # timm numbers its activations and poolings too
        block, index = map(int, re.findall(r"\d", layer))
        return f"features.{(0, 5, 10, 17, 24)[block - 1] + 2 * (index - 1)}"
    return layer


def _map_variables(backbone: str, network: keras.Model) -> dict[str, keras.Variable]:
    return {
        f"{_get_timm_name(backbone, layer.name)}.{_TIMM_TENSOR_NAMES[variable.name]}": variable
        for layer in network.layers
        for variable in layer.weights
    }


def _merge_batch_norms(tensors: dict[str, np.ndarray]) -> None:
    """Merge each frozen batch normalisation into the weights and bias of its convolution."""
    for conv in [name.removesuffix(".weight") for name, t in tensors.items() if t.ndim == 4]:
        gain, bias, mean, variance = (
            tensors.pop(f"{_get_batch_norm_name(conv)}.{suffix}").astype(np.float32)
            for suffix in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _EPSILON)
        tensors[f"{conv}.weight"] = tensors[f"{conv}.weight"] * scale[:, None, None, None]
        tensors[f"{conv}.bias"] = bias - mean * scale


def load_network(
    backbone: str, weights: Path, size: int, *, trainable: bool = False
) -> keras.Model:
    """Build a model from standardised pixels to the last feature maps, with all `weights`."""
    if backbone in _RESNETS:
        network = _build_resnet(_RESNETS[backbone], size, merged_batch_norms=not trainable)
    else:
        build = keras.applications.VGG16 if backbone == "vgg16" else keras.applications.DenseNet121
        network = build(include_top=False, weights=None, input_shape=(size, size, 3))
    tensors = load_file(weights)
    try:
        if backbone in _RESNETS and not trainable:
            _merge_batch_norms(tensors)
        for name, variable in _map_variables(backbone, network).items():
            tensor = tensors.pop(name)
            variable.assign(tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor)
        compatible = not tensors
    except (KeyError, ValueError):
        compatible = False
    if not compatible:
        raise UserError(f"beach-state.weights: these weights do not fit {backbone}.")
    return network


def remove_last_stage(backbone: str, network: keras.Model) -> keras.Model:
    """The feature maps of the returned model have 1/16 of the image's side length."""
    return keras.Model(network.input, network.get_layer(_FROZEN_OUTPUT_LAYERS[backbone]).output)


def save_network(backbone: str, network: keras.Model, path: Path) -> None:
    tensors = {
        name: variable.numpy() for name, variable in _map_variables(backbone, network).items()
    }
    tensors = {n: t.transpose(3, 2, 0, 1).copy() if t.ndim == 4 else t for n, t in tensors.items()}
    with write_atomically(path, durable=True) as partial:
        save_file(tensors, partial)


def standardise_pixels(pixels: np.ndarray | tf.Tensor) -> tf.Tensor:
    return (tf.cast(pixels, tf.float32) / 255 - _MEAN) / _SD


def compile_feature_extractor(network: keras.Model) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from a batch of 8-bit images to the mean of each feature map."""

    @tf.function(autograph=False)
    def extract_features(pixels: tf.Tensor) -> tf.Tensor:
        return tf.reduce_mean(network(standardise_pixels(pixels), training=False), axis=(1, 2))

    return lambda pixels: extract_features(pixels).numpy()
