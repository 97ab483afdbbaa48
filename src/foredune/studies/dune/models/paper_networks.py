"""The surrogate of Athanasiou et al. (2022): a classifier, and a regressor of log volume."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foredune.coastal.storms.events import CONDITIONS
from foredune.studies.dune.feature_names import FEATURES
from foredune.studies.dune.models.cases import Cases
from foredune.studies.dune.models.layers import Layers, apply_sigmoid, evaluate_layers

# The 14 inputs of Athanasiou et al. (2022), plus the grain size and the sea-level rise.
INPUTS = [*FEATURES, "d50_mm", *CONDITIONS]
Ranges = dict[str, list[float]]


def compute_ranges(cases: Cases, names: Sequence[str] = INPUTS) -> Ranges:
    return {
        name: [float(extreme(cases.get_column(name))) for extreme in (np.min, np.max)]
        for name in names
    }


def scale_inputs(cases: Cases, ranges: Ranges) -> np.ndarray:
    """Map each input's training range to [-1, 1], or to 0 if constant. Returns (case, input)."""
    low, high = np.array(list(ranges.values())).T
    per_half_range = np.divide(2, high - low, out=np.zeros(low.size), where=high > low)
    values = np.column_stack([cases.get_column(name) for name in ranges])
    return ((values - (low + high) / 2) * per_half_range).astype(np.float32)


@dataclass
class PaperNetworks:
    ranges: Ranges
    activation: str
    largest_m3_per_m: float
    classifier: Layers
    regressor: Layers

    def evaluate_members(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the erosion probability and the conditional log volume, each as (member, case)."""
        logits, log_volumes = (
            evaluate_layers(layers, inputs, self.activation)[:, 0]
            for layers in (self.classifier, self.regressor)
        )
        # The limit prevents exponential growth far outside the training range.
        return apply_sigmoid(logits), np.minimum(log_volumes, np.log(2 * self.largest_m3_per_m))

    def estimate(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The members' geometric mean volume, and their mean probability."""
        probability, log_volume = (values.mean(axis=0) for values in self.evaluate_members(inputs))
        return np.where(probability > 0.5, np.exp(log_volume), 0), probability
