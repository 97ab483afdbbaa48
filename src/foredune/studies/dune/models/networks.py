"""Train an ensemble of small networks in Keras.

The members share one model, each with its own slice of every weight. A step then costs little more
than one member's would, and Adam, which works weight by weight, keeps them independent.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from foredune.studies.dune.config import PaperTrainingConfig, ShapeTrainingConfig
from foredune.studies.dune.models.layers import Layers
from foredune.studies.dune.models.monotonicity import WeightBounds

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import tensorflow as tf

# More threads are slower on networks this small, and would make results depend on core count.
tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)

Dataset = tuple[np.ndarray, np.ndarray]
Loss = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]  # (targets, outputs) to (row, member)
_MEASURE_WEIGHTS = [1, 0.5, 0.25, 0.25]
_AUXILIARY_WEIGHT = 0.02  # of the losses of the class logits and the error scales
_MIN_ERROR_SCALE = 0.01
_MAX_EPOCH_ROWS = 10_000  # the design size of Athanasiou et al. (2022)


def _compute_cross_entropy(labels: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    return tf.nn.softplus(logits) - labels * logits


_PAPER_LOSSES: dict[str, Loss] = {
    "classifier": lambda y, output: _compute_cross_entropy(y, output[..., 0]),
    "regressor": lambda y, output: tf.abs(output[..., 0] - y),
}


def _compute_impact_loss(targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    """`targets` has measures, limits and labels; `outputs` has measures, log scales and logits."""
    measured, limits, labels = tf.split(targets, 3, axis=-1)
    estimate, log_scale, logits = tf.split(outputs, 3, axis=-1)
    # A censored loss: predictions are clipped, so exceeding a bound that the run reached is no
    # error. The learnt function is then smooth at zero erosion and at the loss of the whole dune.
    error = estimate - measured
    error = tf.where(measured <= 0, tf.maximum(error, 0), error)
    error = tf.where(measured >= 0.995 * limits, tf.minimum(error, 0), error)
    pseudo_huber = tf.sqrt(error**2 + 0.1**2)  # linear when large, for robustness to outliers
    absolute_error = tf.stop_gradient(tf.abs(error)) + _MIN_ERROR_SCALE
    auxiliary_loss = (
        absolute_error * tf.exp(-log_scale) + log_scale + _compute_cross_entropy(labels, logits)
    )
    loss = tf.reduce_sum(
        pseudo_huber * _MEASURE_WEIGHTS + _AUXILIARY_WEIGHT * auxiliary_loss, axis=-1
    )
    return loss * (1 + measured[..., 0]) / 2  # a root error is more volume at a large DEV


def _build_model(
    widths: Sequence[int], member_count: int, activation: str, rng: np.random.Generator
) -> keras.Model:
    """`widths` run from the inputs to the outputs."""
    layers = [keras.Input((member_count, widths[0]))]
    for index in range(1, len(widths)):
        limit = np.sqrt(6 / (widths[index - 1] + widths[index]))  # Glorot's, for one member
        layers.append(
            keras.layers.EinsumDense(
                "bmi,mio->bmo",
                (member_count, widths[index]),
                activation=activation if index < len(widths) - 1 else None,
                bias_axes="mo",
                kernel_initializer=keras.initializers.RandomUniform(
                    -limit, limit, seed=int(rng.integers(2**31))
                ),
            )
        )
    return keras.Sequential(layers)


def _constrain_kernels(model: keras.Model, weight_bounds: WeightBounds) -> None:
    """Start every kernel within its bounds, and clip it back to them after each training step."""
    for layer, (lower, upper) in zip(model.layers, weight_bounds, strict=True):
        weights = layer.kernel.numpy()
        signs_allowed = (lower <= weights) & (weights <= upper)
        layer.kernel.assign(np.where(signs_allowed, weights, -weights).clip(lower, upper))
        layer.kernel.constraint = partial(keras.ops.clip, x_min=lower, x_max=upper)


def _compile_training_loop(
    model: keras.Model, optimizer: keras.Optimizer, loss: Loss, training: Dataset
) -> Callable[[np.ndarray], None]:
    """Return a function that takes one step per batch, given indices as (batch, row, member)."""
    optimizer.build(model.trainable_variables)
    x, y = (tf.constant(values, tf.float32) for values in training)

    @tf.function(jit_compile=True)
    def run_steps(batches: tf.Tensor) -> None:
        for batch in batches:
            with tf.GradientTape() as tape:
                losses = loss(tf.gather(y, batch), model(tf.gather(x, batch)))
                total = tf.reduce_sum(tf.reduce_mean(losses, axis=0))
            optimizer.apply(tape.gradient(total, model.trainable_variables))

    return run_steps


def _to_layers(weights: list[np.ndarray]) -> Layers:
    return list(zip(weights[::2], weights[1::2], strict=True))


def train_paper_members(
    training: Dataset,
    calibration: Dataset,
    widths: Sequence[int],
    loss: str,
    config: PaperTrainingConfig,
    member_count: int,
    rng: np.random.Generator,
) -> Layers:
    """Train with early stopping. Each member keeps its best weights on `calibration`."""
    row_count, input_count = training[0].shape
    model = _build_model([input_count, *widths, 1], member_count, config.activation, rng)
    optimizer = keras.optimizers.Adam(config.learning_rate)
    run_steps = _compile_training_loop(model, optimizer, _PAPER_LOSSES[loss], training)
    calibration_x = tf.constant(
        np.repeat(calibration[0][:, None], member_count, axis=1), tf.float32
    )
    calibration_y = tf.constant(calibration[1][:, None], tf.float32)

    @tf.function(jit_compile=True)
    def compute_calibration_losses() -> tf.Tensor:
        return tf.reduce_mean(_PAPER_LOSSES[loss](calibration_y, model(calibration_x)), axis=0)

    batch_size = min(config.batch_size, row_count)
    epoch_row_count = max(min(row_count, _MAX_EPOCH_ROWS) // batch_size, 1) * batch_size
    order = np.tile(np.arange(row_count, dtype=np.int32)[:, None], member_count)
    best_weights, best_losses, stale_epochs = (
        model.get_weights(),
        np.full(member_count, np.inf),
        np.zeros(member_count),
    )
    for _ in range(config.max_epochs):
        run_steps(
            rng.permuted(order, axis=0)[:epoch_row_count].reshape(-1, batch_size, member_count)
        )
        losses = compute_calibration_losses().numpy()
        improved = (losses < best_losses) & (stale_epochs < config.patience)
        best_losses, stale_epochs = (
            np.where(improved, losses, best_losses),
            np.where(improved, 0, stale_epochs + 1),
        )
        if improved.any():
            for stored, current in zip(best_weights, model.get_weights(), strict=True):
                stored[improved] = current[improved]
        if stale_epochs.min() >= config.patience:
            break
    return _to_layers(best_weights)


def train_shape_members(
    training: Dataset,
    config: ShapeTrainingConfig,
    weight_bounds: WeightBounds,
    member_count: int,
    rng: np.random.Generator,
) -> Layers:
    """Train for a fixed number of steps, which leaves the calibration runs for the intervals."""
    (row_count, input_count), output_count = training[0].shape, training[1].shape[1]
    model = _build_model([input_count, *config.layers, output_count], member_count, "relu", rng)
    _constrain_kernels(model, weight_bounds)
    schedule = keras.optimizers.schedules.CosineDecay(config.learning_rate, config.steps)
    optimizer = keras.optimizers.AdamW(schedule, weight_decay=config.weight_decay)
    batches = rng.integers(
        row_count, size=(config.steps, config.batch_size, member_count), dtype=np.int32
    )
    _compile_training_loop(model, optimizer, _compute_impact_loss, training)(batches)
    return _to_layers(model.get_weights())
