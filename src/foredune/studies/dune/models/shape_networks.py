"""The default surrogate: one ensemble for the standard measures, their errors and the regime."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foredune.coastal.impact_measures import STANDARD_MEASURES
from foredune.studies.dune.models.layers import Layers, apply_sigmoid, evaluate_layers
from foredune.studies.dune.models.monotonicity import INCREASING, UNCONSTRAINED

MEASURES = [measure.column for measure in STANDARD_MEASURES]
GRID_MARGINS = np.array([[measure.root_margin] for measure in STANDARD_MEASURES], np.float32)
# DEV is measured from the water level, so it alone may fall as that level rises.
_IMPACT_DIRECTIONS = [(INCREASING, UNCONSTRAINED), *[(INCREASING, INCREASING)] * 3]
# Measures, their error scales, and the logits of erosion and of the three regimes above swash.
OUTPUT_DIRECTIONS = [*_IMPACT_DIRECTIONS, *[(UNCONSTRAINED,) * 2] * 4, *_IMPACT_DIRECTIONS]


class Estimate(NamedTuple):
    """Fields are (measure or class, case). Measures are roots, which stabilises the variance."""

    root: np.ndarray  # before it is clipped to zero and to `limit`
    limit: np.ndarray
    spread: np.ndarray  # between the members
    scale: np.ndarray  # of the expected error
    probability: np.ndarray  # of erosion, and of at least collision, overwash and inundation
    ceiling: np.ndarray  # `limit` with its grid margin, which only an upper bound may use

    def get_value(self, shift: np.ndarray | float = 0) -> np.ndarray:
        """Return the squared roots, after shifting each by `shift` error scales."""
        root = np.minimum(self.root, self.limit) + shift * self.scale
        return np.minimum(np.maximum(root, 0), self.ceiling) ** 2


@dataclass
class ShapeNetworks:
    centre: list[float]
    per_deviation: list[float]  # 0 for an input that did not vary in training
    root_units: list[float]
    layers: Layers

    def standardise_inputs(self, inputs: np.ndarray) -> np.ndarray:
        """A model of format version 1 reads only the leading columns of `inputs`."""
        centre, per_deviation = np.array([self.centre, self.per_deviation], np.float32)
        return (inputs[:, : centre.size] - centre) * per_deviation

    def predict_member_volumes(self, inputs: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Return DEV of shape (member, case)."""
        roots = (
            evaluate_layers(self.layers, self.standardise_inputs(inputs))[:, 0] * self.root_units[0]
        )
        return roots.clip(0, limits[:, 0]) ** 2

    def estimate(self, inputs: np.ndarray, limits: np.ndarray) -> Estimate:
        outputs, measure_count = (
            evaluate_layers(self.layers, self.standardise_inputs(inputs)),
            len(MEASURES),
        )
        root, log_scale, logits = np.split(outputs.mean(axis=0), 3)
        spread = np.sqrt(((outputs[:, :measure_count] - root) ** 2).mean(axis=0))
        # The learnt scale is the aleatoric error, and the ensemble spread is the epistemic error.
        scale = np.hypot(np.exp(log_scale.clip(max=1)), spread)
        units = np.array(self.root_units, np.float32)[:, None]
        root, spread, scale, limit = root * units, spread * units, scale * units, limits.T
        return Estimate(root, limit, spread, scale, apply_sigmoid(logits), limit * GRID_MARGINS)
