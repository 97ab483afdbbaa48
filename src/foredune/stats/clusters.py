"""Selection of representative rows by k-means clustering."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits


def standardise_points(points: np.ndarray) -> np.ndarray:
    """Scale each non-constant column of `points` (row, variable) to mean 0 and variance 1."""
    std = points.std(axis=0)
    return (points - points.mean(axis=0)) / np.where(std > 1e-12, std, 1)


def select_representatives(
    points: np.ndarray, cluster_count: int, seed: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Cluster `points` by k-means, and represent each cluster by the row nearest its centre.

    Args:
        points: Shape (row, variable), scaled so that Euclidean distances are meaningful.
        cluster_count: Maximum number of clusters.
        seed: Seed of the k-means initialisation.
        weights: Sample weights, shape (row,).

    Returns:
        The index of each row's representative, shape (row,).
    """
    # One thread, since the order of summation would otherwise depend on the number of cores.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # duplicate rows give fewer clusters
        kmeans = KMeans(min(cluster_count, len(points)), n_init=10, random_state=seed)
        labels = kmeans.fit_predict(points, sample_weight=weights)
    squared_distances = ((points - kmeans.cluster_centers_[labels]) ** 2).sum(axis=1)
    nearest = {labels[row]: row for row in np.argsort(squared_distances, kind="stable")[::-1]}
    return np.array([nearest[label] for label in labels])
