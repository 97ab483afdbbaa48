"""Weight bounds that make a ReLU network monotone in wave height and water level.

Every input, hidden unit and output has a direction with respect to each of the two variables. A
weight may take only a sign that preserves the directions of the unit that it feeds.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

CONSTANT, INCREASING, DECREASING, UNCONSTRAINED = 0, 1, -1, 2
Direction = tuple[int, int]  # with respect to Hs, and to the peak water level
WeightBounds = list[tuple[np.ndarray, np.ndarray]]  # lower and upper, each (in, out), per layer

# Hidden units take these in turn. A ReLU network needs both signs to be concave as well as convex.
_HIDDEN_DIRECTIONS = [
    (INCREASING, INCREASING),
    (DECREASING, DECREASING),
    (INCREASING, UNCONSTRAINED),
    (DECREASING, UNCONSTRAINED),
    (INCREASING, INCREASING),
    (DECREASING, DECREASING),
]


def _allows_sign(sources: np.ndarray, targets: np.ndarray, sign: int) -> np.ndarray:
    source, target = sources[:, None], targets[None]
    return ((target == UNCONSTRAINED) | (source == CONSTANT) | (sign * source == target)).all(2)


def compute_weight_bounds(
    inputs: Sequence[Direction], hidden_widths: Sequence[int], outputs: Sequence[Direction]
) -> WeightBounds:
    hidden = [np.resize(_HIDDEN_DIRECTIONS, (width, 2)) for width in hidden_widths]
    return [
        (
            np.where(_allows_sign(sources, targets, -1), -np.inf, 0).astype(np.float32),
            np.where(_allows_sign(sources, targets, 1), np.inf, 0).astype(np.float32),
        )
        for sources, targets in pairwise([np.array(inputs), *hidden, np.array(outputs)])
    ]
