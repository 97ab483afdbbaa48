"""The map between parameter values and the unit hypercube, in which every prior is uniform."""

from collections.abc import Mapping, Sequence

import numpy as np

from foredune.studies.calibrate.config import PriorConfig


class ParameterSpace:
    """All arrays have the parameters along their last axis, in the order of `names`."""

    def __init__(
        self, priors: Mapping[str, PriorConfig], names: Sequence[str] | None = None
    ) -> None:
        self.names = list(names or priors)
        self.is_log = np.array([priors[name].distribution != "uniform" for name in self.names])
        bounds = np.array([[priors[name].low, priors[name].high] for name in self.names], float).T
        self.low, self.high = self._transform(bounds)

    def _transform(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=values.astype(float), where=self.is_log)

    def to_unit_cube(self, values: np.ndarray) -> np.ndarray:
        return (self._transform(values) - self.low) / (self.high - self.low)

    def to_values(self, points: np.ndarray) -> np.ndarray:
        transformed = self.low + points * (self.high - self.low)
        return np.exp(transformed, out=transformed, where=self.is_log)

    def to_named_values(self, points: np.ndarray) -> list[dict[str, float]]:
        """Rounds to six digits, so that tables hold the engine's exact input on any machine."""
        return [
            {name: float(f"{value:.6g}") for name, value in zip(self.names, row, strict=True)}
            for row in self.to_values(points).tolist()
        ]
