"""Covariance terms that can be added and multiplied, with reverse-mode gradients.

They are differentiated by hand: general autodiff is several times slower on windows of few dates,
and scikit-learn's kernels store a matrix for every parameter.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Term:
    value: np.ndarray
    # Propagates a gradient with respect to `value` to the parameters.
    backward: Callable[[np.ndarray], object] = lambda gradient: None

    def __add__(self, other: "Term") -> "Term":
        return Term(
            self.value + other.value,
            lambda gradient: (self.backward(gradient), other.backward(gradient)),
        )

    def __mul__(self, other: "Term") -> "Term":
        return Term(
            self.value * other.value,
            lambda gradient: (
                self.backward(gradient * other.value),
                other.backward(gradient * self.value),
            ),
        )

    def expand_to_pairs(self, index: np.ndarray) -> "Term":
        """Map one value per distinct lag to one per pair of dates, by the pairs' lag `index`."""
        return Term(
            self.value[index],
            lambda gradient: self.backward(
                np.bincount(index.ravel(), gradient.ravel(), self.value.size)
            ),
        )


class TermFactory:
    """Builds terms from positive `parameters`, and accumulates the gradient of their logarithms."""

    def __init__(self, parameters: Mapping[str, np.ndarray]) -> None:
        self.parameters = parameters
        self.gradient = {name: np.zeros_like(value) for name, value in parameters.items()}

    def _create_term(self, value: np.ndarray, derivatives: Mapping[str, np.ndarray]) -> Term:
        def propagate(gradient: np.ndarray) -> None:
            for name, derivative in derivatives.items():
                self.gradient[name] += derivative.reshape(-1, gradient.size) @ gradient.ravel()

        return Term(value, propagate)

    def scale(self, name: str, term: Term) -> Term:
        """Multiply `term` by the square of the parameter `name`, a standard deviation."""
        variance = self.parameters[name] ** 2

        def propagate(gradient: np.ndarray) -> None:
            self.gradient[name] += 2 * variance * np.vdot(gradient, term.value)
            term.backward(variance * gradient)

        return Term(variance * term.value, propagate)

    def average(self, name: str, first: Term, second: Term) -> Term:
        """Return a weighted mean. The parameter `name` is the odds of `first` against `second`."""
        weight = self.parameters[name] / (1 + self.parameters[name])
        difference = first.value - second.value

        def propagate(gradient: np.ndarray) -> None:
            self.gradient[name] += weight * (1 - weight) * np.vdot(gradient, difference)
            first.backward(weight * gradient)
            second.backward((1 - weight) * gradient)

        return Term(second.value + weight * difference, propagate)

    def build_exponential(self, length_name: str, lag: np.ndarray) -> Term:
        r = lag / self.parameters[length_name]
        return self._create_term(value := np.exp(-r), {length_name: r * value})

    def build_matern(self, length_name: str, lag: np.ndarray) -> Term:
        """Of order 3/2, so that the position is differentiable once."""
        r = np.sqrt(3) * lag / self.parameters[length_name]
        return self._create_term((1 + r) * np.exp(-r), {length_name: r**2 * np.exp(-r)})

    def build_quadratic_and_gaussian(self, prefix: str, lag: np.ndarray) -> Term:
        """Rational quadratic plus squared exponential, with a variance of one."""
        length_name, shape_name, width_name = (
            f"{prefix}_{name}" for name in ("length", "shape", "width")
        )
        alpha = self.parameters[shape_name]
        q = (lag / self.parameters[length_name]) ** 2 / (2 * alpha)
        value, ratio = (1 + q) ** -alpha, q / (1 + q)
        derivatives = {
            length_name: 2 * alpha * ratio * value,
            shape_name: alpha * (ratio - np.log1p(q)) * value,
        }
        squared = (lag / self.parameters[width_name]) ** 2
        gaussian_value = np.exp(-np.minimum(squared, 200) / 2)  # subnormal numbers are slow
        gaussian = self._create_term(gaussian_value, {width_name: squared * gaussian_value})
        return self.average(f"{prefix}_odds", self._create_term(value, derivatives), gaussian)

    def build_spectral_mixture(self, lag: np.ndarray) -> Term:
        """Wilson and Adams (2013), arXiv:1302.4245, with weights that sum to one."""
        names = "spectral_weights", "spectral_periods", "spectral_lengths"
        weights, periods, lengths = (self.parameters[name][:, None] for name in names)
        weights = weights / weights.sum()
        phase, squared = 2 * np.pi * lag / periods, np.minimum((lag / lengths) ** 2, 200)
        envelope = weights * np.exp(-squared / 2)
        components = envelope * np.cos(phase)
        value = components.sum(0)
        derivatives = (
            components - weights * value,
            envelope * phase * np.sin(phase),
            components * squared,
        )
        return self._create_term(value, dict(zip(names, derivatives, strict=True)))

    def build_linear(self, row_name: str, column_name: str, features: np.ndarray) -> Term:
        """`features` has shape (date, row, column), with a scale for each row and each column."""
        variances = np.outer(self.parameters[row_name], self.parameters[column_name]) ** 2
        design = features.reshape(len(features), -1) * np.sqrt(variances).ravel()

        def propagate(gradient: np.ndarray) -> None:
            contributions = 2 * ((gradient @ design) * design).sum(0).reshape(variances.shape)
            self.gradient[row_name] += contributions.sum(1)
            self.gradient[column_name] += contributions.sum(0)

        return Term(design @ design.T, propagate)
