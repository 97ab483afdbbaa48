"""Weighted quantiles over runs, in memory that does not grow with their number.

Each run is read once, in groups that are written to disk with the runs along the last axis.
Blocks of values are then read across all groups, and sorted on Dask's threads.
"""

import tempfile
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import dask
import numpy as np

GROUP_VALUES = 30_000_000
BLOCK_VALUES = 2_000_000


def compute_weighted_quantiles(
    values: np.ndarray, weights: np.ndarray, levels: Sequence[float]
) -> np.ndarray:
    """Invert the weighted empirical distribution of each row of `values`, without interpolation.

    Args:
        values: Shape (value, run).
        weights: Shape (run,), not negative. They need not sum to 1.
        levels: Probabilities from 0 to 1.

    Returns:
        Shape (level, value), in the unit of `values`.
    """
    is_weighted = weights > 0
    values, weights = values if is_weighted.all() else values[:, is_weighted], weights[is_weighted]
    thresholds = (np.asarray(levels) - 1e-9).clip(1e-300) * weights.sum()
    if not np.ptp(weights):
        return np.sort(values)[:, np.searchsorted(weights.cumsum(), thresholds)].T
    order = np.argsort(values)
    cumulative_weights = weights[order].cumsum(axis=1)
    rows = np.arange(len(values))
    ranks = [np.count_nonzero(cumulative_weights < weight, axis=1) for weight in thresholds]
    return np.array([values[rows, order[rows, rank]] for rank in ranks])


def _write_groups(runs: Iterable[np.ndarray], directory: Path) -> tuple[dict[Path, int], int]:
    """Return the run count of each file written, and the number of values in one run."""
    groups: dict[Path, int] = {}
    remaining = iter(runs)
    first = next(remaining)
    remaining = chain([first], remaining)
    while group := [run.astype("f4") for run in islice(remaining, GROUP_VALUES // first.size + 1)]:
        path = directory / str(len(groups))
        groups[path] = len(group)
        with path.open("wb") as file:
            for start in range(0, first.size, 4096):  # a tile that fits in the CPU cache
                np.array([run[start : start + 4096] for run in group]).T.copy().tofile(file)
        group.clear()
    return groups, first.size


def compute_run_quantiles(
    runs: Iterable[np.ndarray],
    weightings: Sequence[np.ndarray],
    levels: Sequence[float],
    scratch_directory: Path,
    cores: int = 1,
) -> np.ndarray:
    """Apply `compute_weighted_quantiles` to more runs than fit in memory.

    Args:
        runs: One array of shape (value,) for each run. They are iterated once.
        weightings: Each has shape (run,).
        levels: Probabilities from 0 to 1.
        scratch_directory: Needs 4 bytes of disk space for each value of each run.
        cores: The number of threads.

    Returns:
        float32, of shape (weighting, level, value).
    """
    with tempfile.TemporaryDirectory(dir=scratch_directory, prefix=".quantiles-") as directory:
        groups, size = _write_groups(runs, Path(directory))
        quantiles = np.empty((len(weightings), len(levels), size), "f4")
        block_length = BLOCK_VALUES // sum(groups.values()) + 1

        def fill_block(start: int) -> None:
            block = np.hstack(
                [
                    np.fromfile(
                        path, "f4", block_length * run_count, offset=4 * start * run_count
                    ).reshape(-1, run_count)
                    for path, run_count in groups.items()
                ]
            )
            for output, weights in zip(quantiles, weightings, strict=True):
                output[:, start : start + block_length] = compute_weighted_quantiles(
                    block, weights, levels
                )

        tasks = [dask.delayed(fill_block)(start) for start in range(0, size, block_length)]
        dask.compute(*tasks, scheduler="threads", num_workers=cores)
    return quantiles
