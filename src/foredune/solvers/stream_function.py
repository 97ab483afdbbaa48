"""Steady nonlinear waves by the Fourier method of Rienecker and Fenton (1981).

doi:10.1017/S0022112081002851. Lengths are in units of the depth, and g = 1. In the frame of the
wave, the stream function is -c y + sum_j B_j sinh(j k y) / cosh(j k) cos(j k x), with y up from the
bed and no mean Eulerian current. The surface is a streamline on which Bernoulli's sum is constant.
"""

import numpy as np
from numpy.typing import NDArray

from foredune.solvers.linear_waves import GRAVITY, compute_wave_numbers

Array = NDArray[np.float64]

HARMONIC_COUNT = 10
_ORDER = np.arange(1, HARMONIC_COUNT + 1)
_PHASE = np.outer(np.linspace(0, np.pi, HARMONIC_COUNT + 1), _ORDER)  # crest to trough
_SURFACE = slice(0, HARMONIC_COUNT + 1)
_COEFFICIENTS = slice(HARMONIC_COUNT + 1, 2 * HARMONIC_COUNT + 1)
_WAVE_NUMBER, _DISCHARGE, _HEAD = -3, -2, -1
_UNKNOWN_COUNT = 2 * HARMONIC_COUNT + 4


def _compute_residuals(wave: Array, height: Array, period: Array) -> Array:
    surface, wave_number = wave[..., _SURFACE], wave[..., _WAVE_NUMBER, None]
    speed = 2 * np.pi / (wave_number * period[..., None])
    harmonic = (wave_number * _ORDER)[..., None, :]
    weight = wave[..., None, _COEFFICIENTS] / np.cosh(harmonic)
    growth = np.exp(harmonic * surface[..., None])
    sinh, cosh = weight * (growth - 1 / growth) / 2, weight * (growth + 1 / growth) / 2
    stream = (sinh * np.cos(_PHASE)).sum(-1) - speed * surface
    u = (harmonic * cosh * np.cos(_PHASE)).sum(-1) - speed
    w = (harmonic * sinh * np.sin(_PHASE)).sum(-1)
    return np.concatenate(
        [
            stream + wave[..., _DISCHARGE, None],
            (u**2 + w**2) / 2 + surface - wave[..., _HEAD, None],
            (surface[..., 1:] + surface[..., :-1]).mean(-1, keepdims=True) / 2 - 1,
            surface[..., :1] - surface[..., -1:] - height[..., None],
        ],
        axis=-1,
    )


def _solve_newton(wave: Array, height: Array, period: Array) -> Array:
    perturbation = 1e-7
    offsets = np.vstack([np.zeros(_UNKNOWN_COUNT), perturbation * np.eye(_UNKNOWN_COUNT)])
    for _ in range(20):
        residuals = _compute_residuals(wave[:, None] + offsets, height[:, None], period[:, None])
        jacobian = (residuals[:, 1:] - residuals[:, :1]).transpose(0, 2, 1) / perturbation
        step = np.linalg.solve(jacobian, residuals[:, 0, :, None])[..., 0]
        wave = wave - step
        if np.abs(step).max() < 1e-4:
            return wave
    raise ArithmeticError("the stream-function wave did not converge")


def _build_linear_wave(height: Array, period: Array, wave_number: Array) -> Array:
    speed = 2 * np.pi / (wave_number * period)
    wave = np.zeros((period.size, _UNKNOWN_COUNT))
    wave[:, _SURFACE] = 1 + height[:, None] / 2 * np.cos(_PHASE[:, 0])
    wave[:, _COEFFICIENTS.start] = height / 2 * speed / np.tanh(wave_number)
    wave[:, _WAVE_NUMBER], wave[:, _DISCHARGE], wave[:, _HEAD] = (
        wave_number,
        speed,
        1 + speed**2 / 2,
    )
    return wave


def compute_relative_depth(period: Array) -> Array:
    """Return kh of linear waves for the dimensionless `period`, T sqrt(g / h)."""
    return compute_wave_numbers(2 * np.pi / period * np.sqrt(float(GRAVITY)), 1.0)


def compute_bed_velocity_harmonics(heights: Array, period: Array) -> Array:
    """Return near-bed velocity amplitudes, with shape (height, period, harmonic).

    `heights` has shape (height, period) and must increase in small steps, because each initial
    guess is extrapolated from the previous two solutions.
    """
    wave_number = compute_relative_depth(period)
    waves = [_build_linear_wave(0 * heights[0], period, wave_number)]
    guess = _build_linear_wave(heights[0], period, wave_number)
    for height in heights:
        waves.append(_solve_newton(guess, height, period))
        guess = 2 * waves[-1] - waves[-2]
    solved = np.array(waves[1:])
    harmonic = solved[..., _WAVE_NUMBER, None] * _ORDER
    return harmonic * solved[..., _COEFFICIENTS] / np.cosh(harmonic)
