"""Morris's elementary effects and Sobol' indices on the unit hypercube, with 95 % intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from SALib.analyze import morris, sobol
from SALib.sample import sobol as saltelli
from scipy.special import stdtrit

from foredune.stats.sampling import MORRIS_LEVELS, build_unit_problem

_SOBOL_BASE_SAMPLE_SIZE = 2048


def compute_elementary_effects(points: np.ndarray, outputs: np.ndarray, seed: int) -> pd.DataFrame:
    """Compute Morris's statistics of a scalar output.

    Args:
        points: From `sample_morris_points`, shape (trajectory, point, dimension).
        outputs: The output at `points`, shape (trajectory, point).
        seed: Seed of SALib's resampling.

    Returns:
        A row per dimension with `mu_star`, `mu_star_ci95` (a half-width), `mu` and `sigma`, all in
        the units of `outputs`.
    """
    dimension_count = points.shape[-1]
    analysis = morris.analyze(
        build_unit_problem(dimension_count),
        points.reshape(-1, dimension_count),
        outputs.ravel().astype(float),
        num_resamples=2,
        num_levels=MORRIS_LEVELS,
        seed=np.random.default_rng(seed),
    )
    effects = pd.DataFrame(
        {name: np.asarray(analysis[name]) for name in ("mu_star", "mu", "sigma")}
    )
    # Student's t, since SALib's normal bootstrap interval is too narrow with few trajectories.
    trajectory_count = len(points)
    variance = effects.sigma**2 + (effects.mu**2 - effects.mu_star**2) * trajectory_count / (
        trajectory_count - 1
    )
    effects.insert(
        1,
        "mu_star_ci95",
        stdtrit(trajectory_count - 1, 0.975) * np.sqrt(variance.clip(0) / trajectory_count),
    )
    return effects


def compute_distance_effects(
    points: np.ndarray, step_distances: np.ndarray, seed: int
) -> pd.DataFrame:
    """Compute Morris's mu* of a field output, from the distances between successive fields.

    This detects a parameter that redistributes a field without changing its total.

    Args:
        points: From `sample_morris_points`, shape (trajectory, point, dimension).
        step_distances: Between the fields at successive points, shape (trajectory, point - 1).
        seed: Seed of SALib's resampling.

    Returns:
        A row per dimension with `mu_star` and `mu_star_ci95`. A distance is unsigned, so `mu` and
        `sigma` are undefined.
    """
    cumulative_distances = np.cumsum(np.pad(step_distances, ((0, 0), (1, 0))), axis=1)
    return compute_elementary_effects(points, cumulative_distances, seed)[
        ["mu_star", "mu_star_ci95"]
    ]


def compute_sobol_indices(
    function: Callable[[np.ndarray], np.ndarray], dimension_count: int, seed: int
) -> pd.DataFrame:
    """Estimate first-order and total Sobol' indices by Saltelli's scheme.

    Args:
        function: Maps points of shape (point, dimension_count) to outputs of shape (point,).
        dimension_count: Dimensions of the unit hypercube.
        seed: Seed of the sample and of the bootstrap.

    Returns:
        A row per dimension with `first` and `total`, and the half-widths `first_ci95` and
        `total_ci95`. All are NaN if `function` is constant.
    """
    problem, rng = build_unit_problem(dimension_count), np.random.default_rng(seed)
    points = saltelli.sample(problem, _SOBOL_BASE_SAMPLE_SIZE, calc_second_order=False, seed=rng)
    column_names = {"S1": "first", "S1_conf": "first_ci95", "ST": "total", "ST_conf": "total_ci95"}
    if not np.ptp(outputs := function(points)):
        return pd.DataFrame(np.nan, range(dimension_count), list(column_names.values()))
    # SALib treats seed=0 as unseeded.
    analysis = sobol.analyze(problem, outputs, calc_second_order=False, seed=seed + 1)
    return pd.DataFrame(
        {column_name: analysis[salib_key] for salib_key, column_name in column_names.items()}
    )
