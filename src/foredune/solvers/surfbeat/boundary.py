"""The offshore boundary condition: wave groups and bound long waves from JONSWAP spectra."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from foredune.solvers.bound_waves import compute_bound_discharge
from foredune.solvers.linear_waves import GRAVITY
from foredune.solvers.stream_function import Array

_G = float(GRAVITY)
# The cost of the component pairs is quadratic in the duration, so long sea states are split.
_MAX_SEGMENT_DURATION_S = 7200.0
_MIN_COMPONENTS = 200
_SAMPLES_PER_PERIOD = 12


class SeaState(NamedTuple):
    hm0: float
    peak_period: float
    angle: float  # radians from the shore normal
    peak_enhancement: float
    spreading: float  # s in cos^2s(angle / 2)
    duration: float  # s of flow


class SynthesisConfig(NamedTuple):
    group_variation: float = 0.3  # substitutes for directional spreading in 1D
    bound_waves: bool = True
    max_group_ratio: float = 0.8  # keeps bound waves in shallow water off resonance
    component_threshold: float = 0.08  # fraction of the spectral peak
    period_threshold: float = 0.01
    mean_period_tm01: bool = False
    lowest_frequency: float = 0.0
    ramp: float = 100.0  # s of flow
    directional: bool = False  # whether spreading lowers the cross-shore energy flux


class BoundarySegment(NamedTuple):
    """The boundary time series of an interval with one representative period and direction."""

    end: float
    period: float
    height: float  # Hrms
    mean_sine: float
    mean_sine_squared: float
    start: float
    interval: float  # s between the samples of the two series
    energy: Array
    long_wave_discharge: Array


def compute_jonswap_shape(relative_frequency: Array, peak_enhancement: float) -> Array:
    """Return the JONSWAP spectral density, normalised to 1 at the peak."""
    width = np.where(relative_frequency < 1, 0.07, 0.09)
    peak = np.exp(-((relative_frequency - 1) ** 2) / (2 * width**2))
    tail = relative_frequency**-5 * np.exp(1.25 - 1.25 * relative_frequency**-4)
    return tail * peak_enhancement ** (peak - 1)


_RELATIVE_FREQUENCY = np.linspace(0.4, 5, 921)
_ANGLES = np.linspace(-np.pi / 2, np.pi / 2, 721)


@lru_cache
def _summarise_spectrum(
    peak_enhancement: float, options: SynthesisConfig
) -> tuple[float, float, float, float]:
    """Return the lowest and highest frequency, their band's variance fraction, and the period.

    The frequencies and the representative period are relative to those of the peak.
    """
    shape = compute_jonswap_shape(_RELATIVE_FREQUENCY, peak_enhancement)
    lowest, highest = _RELATIVE_FREQUENCY[shape > options.component_threshold][[0, -1]]
    variance_fraction = shape[shape > options.component_threshold].sum() / shape.sum()
    truncated_shape = shape * (shape >= options.period_threshold)
    if options.mean_period_tm01:
        return (
            lowest,
            highest,
            variance_fraction,
            truncated_shape.sum() / (truncated_shape @ _RELATIVE_FREQUENCY),
        )
    return (
        lowest,
        highest,
        variance_fraction,
        (truncated_shape @ (1 / _RELATIVE_FREQUENCY)) / truncated_shape.sum(),
    )


@lru_cache
def _compute_directional_distribution(
    mean: float, spreading: float, directional: bool
) -> tuple[Array, float, float]:
    """Return the CDF of the shoreward directions, and their mean sine and mean squared sine."""
    spread = np.abs(np.cos((_ANGLES - mean) / 2)) ** (2 * spreading) + 1e-300
    spread /= spread.sum()
    sine = np.sin(_ANGLES) if directional else np.full_like(_ANGLES, np.sin(mean))
    return np.cumsum(spread), float(spread @ sine), float(spread @ sine**2)


@lru_cache
def _draw_minstd(sample_count: int) -> Array:
    """Return XBeach's fixed random numbers: the generator of Park and Miller (1988), seed 100."""
    modulus = 2**31 - 1
    states = accumulate(range(sample_count), lambda state, _: state * 16807 % modulus, initial=100)
    return np.array(list(states)[1:]) / modulus


def _synthesise_segment(
    sea_state: SeaState,
    start: float,
    depth: float,
    options: SynthesisConfig,
    draw: Callable[[int], Array],
) -> BoundarySegment:
    lowest, highest, variance_fraction, relative_period = _summarise_spectrum(
        sea_state.peak_enhancement, options
    )
    band = (highest - lowest) / sea_state.peak_period
    relative = np.linspace(
        lowest, highest, max(int(sea_state.duration * band) + 2, _MIN_COMPONENTS)
    )
    repeat_period = (relative.size - 1) / band
    phases, directions = draw(2 * relative.size).reshape(2, -1)
    variance = compute_jonswap_shape(relative, sea_state.peak_enhancement)
    variance *= variance_fraction * (sea_state.hm0 / 4) ** 2 / variance.sum()
    amplitude = np.sqrt(2 * variance) * np.exp(2j * np.pi * phases)

    cumulative, sine, sine_squared = _compute_directional_distribution(
        sea_state.angle, sea_state.spreading, options.directional
    )
    # As in XBeach, the random numbers are quantiles counted from the shore normal.
    angle = np.interp((directions + cumulative[_ANGLES.size // 2]) % 1, cumulative, _ANGLES)

    sample_count = 2 ** int(
        np.ceil(np.log2(_SAMPLES_PER_PERIOD * repeat_period / sea_state.peak_period))
    )
    interval = repeat_period / sample_count
    sample_indices = np.arange(int(sea_state.duration / interval) + 2) % sample_count
    # The envelope does not depend on the carrier frequency, so the band can start at zero.
    envelope = np.abs(np.fft.ifft(amplitude, sample_count, norm="forward")) ** 2
    envelope = envelope.mean() + options.group_variation * (envelope - envelope.mean())
    energy = (
        _G
        * (sea_state.hm0 / 4) ** 2
        * envelope[sample_indices]
        / max(envelope[sample_indices].mean(), 1e-300)
    )

    discharge = np.zeros(sample_indices.size)
    if options.bound_waves:
        omega = 2 * np.pi * relative / sea_state.peak_period
        bound_spectrum = compute_bound_discharge(
            omega, angle, amplitude, depth, options.max_group_ratio
        )
        bound_spectrum[
            np.arange(bound_spectrum.size) / repeat_period <= options.lowest_frequency
        ] = 0
        discharge = np.fft.irfft(bound_spectrum / 2, sample_count, norm="forward")[sample_indices]
    return BoundarySegment(
        end=start + sea_state.duration,
        period=relative_period * sea_state.peak_period,
        height=sea_state.hm0 / np.sqrt(2),
        mean_sine=sine,
        mean_sine_squared=sine_squared,
        start=start,
        interval=interval,
        energy=energy,
        long_wave_discharge=discharge - discharge.mean(),
    )


def synthesise_boundary_segments(
    sea_states: Sequence[SeaState], depth: float, options: SynthesisConfig, seed: int | None
) -> list[BoundarySegment]:
    """Return continuous random-phase series for consecutive `sea_states` at `depth` (m).

    If `seed` is None, every sea state has the phases that XBeach uses for `random = 0`.
    """
    draw = _draw_minstd if seed is None else np.random.default_rng(seed).random
    segments: list[BoundarySegment] = []
    for sea_state in sea_states:
        segment_count = int(np.ceil(sea_state.duration / _MAX_SEGMENT_DURATION_S))
        for _ in range(segment_count):
            start = segments[-1].end if segments else 0.0
            segment = _synthesise_segment(
                sea_state._replace(duration=sea_state.duration / segment_count),
                start,
                depth,
                options,
                draw,
            )
            elapsed = np.arange(segment.energy.size) * segment.interval
            ramp = np.minimum((start + elapsed + 1e-9) / max(options.ramp, 1e-9), 1)
            blend = np.exp(-elapsed / segment.period)
            for name in ("energy", "long_wave_discharge"):
                series = getattr(segment, name)
                series *= ramp
                if segments:
                    series += blend * (getattr(segments[-1], name)[-1] - series)
            segments.append(segment)
    return segments
