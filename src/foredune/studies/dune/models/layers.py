"""Trained networks as NumPy arrays, evaluated without TensorFlow."""

import numpy as np

Layers = list[tuple[np.ndarray, np.ndarray]]  # kernels (member, in, out) and biases (member, out)
_ROW_CHUNK_SIZE = 512  # so that the hidden layers stay in the processor's cache


def evaluate_layers(layers: Layers, inputs: np.ndarray, activation: str = "relu") -> np.ndarray:
    """Evaluate an ensemble on `inputs` of shape (row, input). Returns (member, output, row)."""
    member_count, _, output_count = layers[-1][0].shape
    outputs = np.empty((member_count, output_count, len(inputs)), np.float32)
    # Rows run along the last axis, and a row of ones adds the biases within the product. Every
    # other operation is then one long, contiguous loop.
    kernels = [np.dstack([kernel.mT, bias]) for kernel, bias in layers]
    hidden = [np.ones((member_count, k.shape[2], _ROW_CHUNK_SIZE), np.float32) for k in kernels[1:]]
    for start in range(0, len(inputs), _ROW_CHUNK_SIZE):
        chunk = inputs[start : start + _ROW_CHUNK_SIZE].T
        row_count = chunk.shape[1]
        values = np.vstack([chunk, np.ones((1, row_count), np.float32)])
        for kernel, buffer in zip(kernels, hidden, strict=False):
            units = np.matmul(kernel, values, out=buffer[:, :-1, :row_count])
            if activation == "relu":
                np.maximum(units, 0, out=units)
            else:
                np.tanh(units, out=units)
            values = buffer[:, :, :row_count]
        np.matmul(kernels[-1], values, out=outputs[:, :, start : start + row_count])
    return outputs


def apply_sigmoid(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2)) / 2
