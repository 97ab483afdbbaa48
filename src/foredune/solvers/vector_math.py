"""Powers and logarithms in float32 that LLVM can vectorise, accurate to about 1e-5."""

import numpy as np

from foredune.solvers.jit import ZERO, compile_inline, f32

LOG2_E = f32(np.log2(np.e))
_MANTISSA_BITS = 23
_BIAS = 127


def _fit_polynomial(function: np.ufunc, low: float, high: float, degree: int) -> tuple[float, ...]:
    series = np.polynomial.Chebyshev.interpolate(function, degree, [low, high])
    return tuple(f32(c) for c in series.convert(kind=np.polynomial.Polynomial).coef[::-1])


_EXP2 = _fit_polynomial(np.exp2, 0, 1, 4)
_LOG2 = _fit_polynomial(np.log2, 1, 2, 5)


@compile_inline
def evaluate_polynomial(x: float, coefficients: tuple[float, ...]) -> float:
    """Evaluate by Horner's scheme. `coefficients` start with the highest degree."""
    total = ZERO
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@compile_inline
def exp2(x: float) -> float:
    """Return 2**x, with `x` clipped to +-60 so that products do not become subnormal."""
    x = min(max(x, f32(-60)), f32(60))
    integer_part = np.floor(x)
    scale = np.int32((np.int32(integer_part) + _BIAS) << _MANTISSA_BITS).view(np.float32)
    return evaluate_polynomial(x - integer_part, _EXP2) * f32(scale)


@compile_inline
def log2(x: float) -> float:
    """Base-2 logarithm of a positive number."""
    bits = np.float32(x).view(np.int32)
    fraction = bits & ((1 << _MANTISSA_BITS) - 1)
    mantissa = np.int32(fraction | (_BIAS << _MANTISSA_BITS)).view(np.float32)
    return f32(np.int32((bits >> _MANTISSA_BITS) - _BIAS)) + evaluate_polynomial(
        f32(mantissa), _LOG2
    )


@compile_inline
def power(x: float, exponent: float) -> float:
    return exp2(exponent * log2(x))
