"""The maximum dissimilarity algorithm (Kennard and Stone 1969; Camus et al. 2011)."""

import numpy as np
from scipy.spatial import KDTree


def select_farthest_points(
    candidates: np.ndarray,
    existing_points: np.ndarray,
    selection_size: int,
    weights: np.ndarray | float = 1.0,
) -> list[int]:
    """Greedily select the candidates farthest from `existing_points` and from earlier selections.

    Args:
        candidates: Shape (candidate, variable).
        existing_points: Shape (point, variable), on the same scale as `candidates`.
        selection_size: Maximum number of rows. Fewer are returned if only duplicates remain.
        weights: Factor on each candidate's distance, a scalar or of shape (candidate,).

    Returns:
        Row indices into `candidates`, in the order of selection.
    """
    columns, squared_weights = np.ascontiguousarray(candidates.T), np.square(weights)
    squared_distances = KDTree(existing_points).query(candidates)[0] ** 2
    selected_rows: list[int] = []
    while len(selected_rows) < selection_size and squared_distances.any():
        selected_rows.append(int((squared_weights * squared_distances).argmax()))
        squared_distances = np.minimum(
            squared_distances, ((columns - columns[:, selected_rows[-1], None]) ** 2).sum(axis=0)
        )
    return selected_rows


def select_most_dissimilar(points: np.ndarray, selection_size: int) -> np.ndarray:
    """Select dissimilar rows, starting from the maximum of the first variable.

    Args:
        points: Shape (row, variable). Each variable is scaled by its range.
        selection_size: Maximum number of rows.

    Returns:
        Row indices in the order of selection, so a smaller selection is a prefix of a larger one.
    """
    span = np.ptp(points, axis=0)
    scaled = (points - points.min(axis=0)) / np.where(span > 0, span, 1)
    first_row = int(scaled[:, 0].argmax())
    return np.array(
        [first_row, *select_farthest_points(scaled, scaled[[first_row]], selection_size - 1)]
    )
