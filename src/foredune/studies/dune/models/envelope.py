"""A monotone envelope in wave height, for the unconstrained networks of format version 1.

The networks are also evaluated on a fixed grid of wave heights. Each output is clipped between
the running extremes at the two heights around it, so an output that is already monotone is kept.
"""

from functools import cache

import numpy as np

from foredune.studies.dune.models.inputs import ShapeInputs
from foredune.studies.dune.models.shape_networks import Estimate, ShapeNetworks

_HEIGHT_RATIO = 1.25  # between successive heights
_HEIGHT_COUNT = 30  # each way from the lowest training height


class WaveHeightEnvelope:
    def __init__(self, networks: ShapeNetworks, inputs: ShapeInputs, lowest_hs_m: float) -> None:
        self._networks, self._lowest_hs_m = networks, lowest_hs_m
        self._hs_m = inputs.cases.get_column("hs_m")
        self._get_inputs = cache(inputs.replace_wave_height)

    def clip_estimate(self, estimate: Estimate, rows: slice) -> Estimate:
        """Return `estimate` of the cases `rows` with monotone roots and probabilities."""
        outputs = np.vstack([estimate.root, estimate.probability])
        hs_m, indices = self._hs_m[rows], np.arange(*rows.indices(self._hs_m.size))
        for sign in (1, -1):  # upwards from the lowest training height, then downwards
            active = np.flatnonzero(sign * (hs_m - self._lowest_hs_m) >= 0)
            extreme = np.full((len(outputs), active.size), -np.inf, np.float32)
            for height in self._lowest_hs_m * _HEIGHT_RATIO ** (sign * np.arange(_HEIGHT_COUNT)):
                if not active.size:
                    break
                at_height = self._networks.estimate(
                    *self._get_inputs(height).build_matrix(indices[active])
                )
                extreme = np.maximum(
                    extreme, sign * np.vstack([at_height.root, at_height.probability])
                )
                beyond, signed = sign * (hs_m[active] - height) >= 0, sign * outputs[:, active]
                clipped = np.where(beyond, np.maximum(signed, extreme), np.minimum(signed, extreme))
                outputs[:, active] = sign * clipped
                active, extreme = active[beyond], extreme[:, beyond]
        root, probability = np.split(outputs, 2)
        return estimate._replace(root=root, probability=probability)
