"""Long waves bound to wave groups (Hasselmann 1962; Okihiro, Guza and Seymour 1992)."""

import numpy as np

from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_cached, f32
from foredune.solvers.linear_waves import GRAVITY, solve_dispersion
from foredune.solvers.stream_function import Array
from foredune.solvers.vector_math import LOG2_E, exp2


@compile_cached
def compute_bound_discharge(
    frequencies: Array, angle: Array, amplitude: np.ndarray, depth: float, max_group_ratio: float
) -> np.ndarray:
    """Return the complex cross-shore discharge for each lag of the evenly spaced `frequencies`.

    `frequencies` are in rad/s. `angle` (rad) and the complex `amplitude` (m) have the same shape.
    """
    component_count, depth, ratio = frequencies.size, f32(depth), f32(max_group_ratio)
    omega, kx, ky, bed_term, real, imag = np.empty((6, component_count), np.float32)
    for i in range(component_count):
        omega[i], real[i], imag[i] = frequencies[i], amplitude[i].real, amplitude[i].imag
        speed, _, per_sinh_squared = solve_dispersion(omega[i], depth)
        k = omega[i] / speed
        kx[i], ky[i] = k * np.cos(angle[i]), k * np.sin(angle[i])
        bed_term[i] = k * k * per_sinh_squared / (ONE + per_sinh_squared)

    discharge = np.zeros(component_count, np.complex128)
    for lag in range(component_count - 1):
        difference_frequency = f32(frequencies[lag + 1] - frequencies[0])
        sum_real = sum_imag = ZERO
        for low in range(component_count - 1 - lag):
            high = low + lag + 1
            delta_kx = kx[high] - kx[low]
            k_squared = delta_kx**2 + (ky[high] - ky[low]) ** 2 + TINY
            k = np.sqrt(k_squared)
            decay = exp2(-TWO * LOG2_E * k * depth)
            free_frequency_squared = GRAVITY * k * max((ONE - decay) / (ONE + decay), f32(1e-4))
            forced_frequency = min(difference_frequency, ratio * np.sqrt(free_frequency_squared))

            product = omega[low] * omega[high]
            alignment = kx[low] * kx[high] + ky[low] * ky[high]
            forcing = difference_frequency * ((product / GRAVITY) ** 2 + alignment)
            forcing += HALF * (omega[low] * bed_term[high] - omega[high] * bed_term[low])
            response = (
                difference_frequency
                * forcing
                / max(free_frequency_squared - forced_frequency**2, TINY)
            )
            coupling = HALF * (difference_frequency**2 + product) / GRAVITY
            coupling -= GRAVITY * (HALF * alignment + response) / product

            weight = coupling * forced_frequency * delta_kx / k_squared
            sum_real += weight * (real[high] * real[low] + imag[high] * imag[low])
            sum_imag += weight * (imag[high] * real[low] - real[high] * imag[low])
        discharge[lag + 1] = complex(sum_real, sum_imag)
    return discharge
