"""Linear wave theory, without iteration or hyperbolic functions."""

import numpy as np
from numpy.typing import NDArray

from foredune.solvers.jit import HALF, ONE, compile_cached, compile_inline, f32
from foredune.solvers.vector_math import evaluate_polynomial

GRAVITY = f32(9.81)

# Hunt (1979): (kh)^2 = y^2 + y / P(y), with y = omega^2 h / g. It follows that sinh^2(kh) = y P.
_HUNT = tuple(
    f32(d)
    for d in (1e-4, 3.9e-4, 0.00171, 0.00654, 0.02174, 0.06320, 0.16084, 0.35550, 0.66667, 1.0)
)


@compile_inline
def solve_dispersion(omega: float, depth: float) -> tuple[float, float, float]:
    """Return the phase speed, the ratio of group to phase speed, and 1 / sinh^2(kh)."""
    y = omega * omega / GRAVITY * depth
    inverse_polynomial = ONE / evaluate_polynomial(min(y, f32(50)), _HUNT)
    speed = np.sqrt(GRAVITY * depth / (y + inverse_polynomial))
    return speed, HALF + HALF * inverse_polynomial, inverse_polynomial / y


@compile_cached
def compute_wave_numbers(omega: NDArray[np.float64], depth: float) -> NDArray[np.float64]:
    wave_numbers = np.empty(omega.size)
    for i in range(omega.size):
        wave_numbers[i] = omega[i] / solve_dispersion(f32(omega[i]), f32(depth))[0]
    return wave_numbers
