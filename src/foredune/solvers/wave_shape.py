"""Skewness, asymmetry and front steepness of short waves, tabulated for the kernels.

Both models take the phase between the harmonics from the Ursell number (Ruessink, Ramaekers and
Van Rijn 2012). `stream_function` takes their amplitudes from steady-wave theory (Van Thiel de Vries
2009), and `ruessink` takes the total nonlinearity from the same field data as the phase.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from foredune.solvers.jit import HALF, ZERO, compile_inline, f32
from foredune.solvers.stream_function import (
    Array,
    compute_bed_velocity_harmonics,
    compute_relative_depth,
)
from foredune.solvers.vector_math import log2

ShapeModel = Literal["stream_function", "ruessink"]

# The axes are sqrt(H / h), which resolves low waves, and log2 of the period T sqrt(g / h).
HEIGHT_COUNT, PERIOD_COUNT = 128, 96
TABLE_SIZE = HEIGHT_COUNT * PERIOD_COUNT
_ROOT_HEIGHT_MAX, _LOG_PERIOD_MIN, _LOG_PERIOD_MAX = 1.0, 2.0, np.log2(50)
_HEIGHT = np.linspace(0, _ROOT_HEIGHT_MAX, HEIGHT_COUNT)[:, None].clip(1e-3) ** 2
_PERIOD = np.exp2(np.linspace(_LOG_PERIOD_MIN, _LOG_PERIOD_MAX, PERIOD_COUNT))

# As in XBeach: eight harmonics, whose ratios are constant above this height and period.
_HARMONIC_COUNT, _MAX_RELATIVE_HEIGHT, _MAX_RELATIVE_PERIOD = 8, 0.54, 25.0


class WaveShape(NamedTuple):
    skewness: Array
    asymmetry: Array
    period_over_bore_interval: Array


def _compute_harmonic_ratios() -> Array:
    """Solve on a coarse grid, which takes milliseconds, and interpolate to the table."""
    periods = np.geomspace(_PERIOD[0], _MAX_RELATIVE_PERIOD, 20)
    wave_number = compute_relative_depth(periods)
    miche_limit = 0.142 * np.tanh(wave_number) * 2 * np.pi / wave_number
    max_heights = np.minimum(_MAX_RELATIVE_HEIGHT, 0.75 * miche_limit)
    height_fractions = np.linspace(0, 1, 19)[1:]
    amplitudes = compute_bed_velocity_harmonics(np.outer(height_fractions, max_heights), periods)[
        ..., :_HARMONIC_COUNT
    ]
    sine = np.broadcast_to(np.eye(_HARMONIC_COUNT)[0], (1, *amplitudes.shape[1:]))
    ratios = np.concatenate([sine, amplitudes / amplitudes[..., :1]])

    def compute_interpolation_weights(points: Array, nodes: Array) -> Array:
        return np.stack([np.interp(points, nodes, row) for row in np.eye(nodes.size)], axis=-1)

    by_height = compute_interpolation_weights(_HEIGHT / max_heights, np.r_[0, height_fractions])
    by_period = compute_interpolation_weights(np.log(_PERIOD), np.log(periods))
    return by_period @ np.einsum("hps,spn->hpn", by_height, ratios)


@cache
def build_wave_shape_table(model: ShapeModel) -> WaveShape:
    ursell = 3 / 8 * np.sqrt(2) * _HEIGHT / compute_relative_depth(_PERIOD) ** 2
    phase = np.pi / 2 * (np.tanh(0.815 / ursell**0.672) - 1)
    if model == "ruessink":
        nonlinearity = 0.857 / (1 + np.exp((-0.471 - np.log10(ursell)) / 0.297))
        bore_rate = np.ones_like(phase)  # this model has no bore interval
    else:
        amplitudes = _compute_harmonic_ratios()
        order = np.arange(1, _HARMONIC_COUNT + 1)
        angle = np.outer(order, np.linspace(0, 2 * np.pi, 64, endpoint=False))
        velocity = amplitudes @ np.cos(angle)
        deviation = np.sqrt((amplitudes**2).sum(-1) / 2)
        nonlinearity = (velocity * velocity * velocity).mean(-1) / deviation**3
        rates = 2 * np.pi * amplitudes * order
        acceleration = (rates * np.cos(phase)[..., None]) @ np.sin(angle)
        acceleration += (rates * np.sin(phase)[..., None]) @ np.cos(angle)
        # The front passes in H / (c * steepest slope); in linear theory that is this fraction of T.
        bore_rate = (np.abs(acceleration).max(-1) / deviation / np.sqrt(8)).clip(4, 25)
    return WaveShape(nonlinearity * np.cos(phase), nonlinearity * np.sin(phase), bore_rate)


_PER_HEIGHT = f32((HEIGHT_COUNT - 1) / _ROOT_HEIGHT_MAX)
_PER_PERIOD = f32((PERIOD_COUNT - 1) / (_LOG_PERIOD_MAX - _LOG_PERIOD_MIN))


@compile_inline
def get_table_index(relative_height: float, relative_period_squared: float) -> np.int32:
    """Return the index of the nearest entry in the flattened tables, for H / h and T^2 g / h."""
    row = min(np.sqrt(relative_height) * _PER_HEIGHT, f32(HEIGHT_COUNT - 1))
    column = (HALF * log2(relative_period_squared) - f32(_LOG_PERIOD_MIN)) * _PER_PERIOD
    column = min(max(column, ZERO), f32(PERIOD_COUNT - 1))
    return np.int32(np.floor(row + HALF) * f32(PERIOD_COUNT) + np.floor(column + HALF))
