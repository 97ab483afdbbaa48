"""Sampling designs in the unit hypercube."""

import numpy as np
from scipy.stats import qmc

MORRIS_LEVELS = 4


def sample_sobol_points(point_count: int, dimension_count: int, seed: int) -> np.ndarray:
    """Return a scrambled Sobol' sequence of shape (point_count, dimension_count).

    For one `seed`, a smaller design is a prefix of a larger one.
    """
    return qmc.Sobol(dimension_count, seed=seed).random_base2((point_count - 1).bit_length())[
        :point_count
    ]


def build_unit_problem(dimension_count: int) -> dict[str, int | list[str] | list[list[int]]]:
    """Return SALib's problem definition for a unit hypercube of `dimension_count` dimensions."""
    names = [f"x{index}" for index in range(dimension_count)]
    return {"num_vars": dimension_count, "names": names, "bounds": [[0, 1]] * dimension_count}


def sample_morris_points(trajectory_count: int, dimension_count: int, seed: int) -> np.ndarray:
    """Return trajectories of shape (trajectory_count, dimension_count + 1, dimension_count).

    For one `seed`, a smaller design is a prefix of a larger one.
    """
    from SALib.sample import morris

    rng, problem = np.random.default_rng(seed), build_unit_problem(dimension_count)
    return np.array(
        [morris.sample(problem, 1, MORRIS_LEVELS, seed=rng) for _ in range(trajectory_count)]
    )
