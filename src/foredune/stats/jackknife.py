"""95 % confidence intervals of scores on clustered data, by the delete-one-cluster jackknife.

A percentile bootstrap is too narrow with few clusters, and has zero width at a perfect score.
Here the jackknife variance gives an effective sample size, which enters Wilson's interval with a
quantile of Student's t.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_UPPER_LEVEL = 0.975


class Jackknife(NamedTuple):
    """A score between 0 and 1, and its leave-one-cluster-out replicates."""

    values: np.ndarray  # (1 + cluster,): the full score, then that without each cluster
    case_count: float  # of the cases that the score depends on, such as the positives for recall
    effective_cluster_count: float  # see `count_effective_clusters`

    @property
    def estimate(self) -> float:
        return float(self.values[0])

    def _estimate_variance(self, values: np.ndarray) -> tuple[float, float] | None:
        """Return the variance of `values[0]` and the t quantile; None for a single cluster."""
        if self.effective_cluster_count <= 1 or np.isnan(values).any():
            return None
        variance = (values.size - 2) * values[1:].var()
        return variance, stdtrit(max(self.effective_cluster_count - 1, 1), _UPPER_LEVEL)

    def compute_interval(self) -> tuple[float, float]:
        """Return the lower and upper bound of the score, or NaNs if it is undefined."""
        score = self.estimate
        if (estimate := self._estimate_variance(self.values)) is None:
            return (np.nan, np.nan) if np.isnan(score) else (0.0, 1.0)
        variance, quantile = estimate
        # Towards 0 and 1 there are too few errors to estimate a variance from. There the
        # effective sample size is limited to the number of cases.
        inverse_size = max(
            variance / max(score * (1 - score), 1e-12),
            (2 * score - 1) ** 2 / self.case_count,
        )
        k = quantile**2 * inverse_size
        half_width = np.sqrt(max(k * score * (1 - score), 0) + k**2 / 4)
        low, high = (score + k / 2 + np.array([-half_width, half_width])) / (1 + k)
        return float(np.clip(low, 0, score)), float(np.clip(high, score, 1))

    def compute_difference_interval(self, other: "Jackknife") -> tuple[float, float]:
        """Return the bounds of this score minus `other`, which scores the same cases."""
        differences = self.values - other.values
        if (estimate := self._estimate_variance(differences)) is None:
            return (np.nan, np.nan) if np.isnan(differences[0]) else (-1.0, 1.0)
        variance, quantile = estimate
        # Two models that agree on every tested case can still differ on this fraction of others.
        unseen_fraction = quantile**2 / (self.case_count + quantile**2)
        half_width = max(quantile * np.sqrt(variance), unseen_fraction)
        low, high = np.clip(differences[0] + np.array([-half_width, half_width]), -1, 1)
        return float(low), float(high)


def count_effective_clusters(clusters: np.ndarray) -> float:
    """Return Kish's effective number of clusters from the cluster indices (case,); 0 if empty."""
    sizes = np.bincount(clusters)
    return clusters.size**2 / max(float(sizes @ sizes), 1)
