"""Ordinary beaches on coarse grids, where the surf zone sets the time step."""

from pathlib import Path

import numpy as np
import pytest

from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.solve import solve_case
from foredune.solvers import UnstableError
from foredune.solvers.surfbeat.boundary import (
    SeaState,
    SynthesisConfig,
    synthesise_boundary_segments,
)
from foredune.solvers.surfbeat.model import simulate
from foredune.solvers.surfbeat.physics import Physics

STILL_WATER = np.zeros((2, 1))


def build_grid(profile_x, profile_z, cell_m, growth_per_m):
    """Cells of `cell_m` on land, which grow by that fraction for each metre of depth."""
    points = [profile_x[-1] + 5]
    while points[-1] > profile_x[0] - 30:
        depth = max(-np.interp(points[-1], profile_x, profile_z), 0)
        points.append(points[-1] - min(cell_m * (1 + growth_per_m * depth), 12))
    x = np.array(points[::-1])
    return x, np.interp(x, profile_x, profile_z)


def compute_erosion(x, bed, result):
    return (bed - result.bed).clip(0) @ np.gradient(x)


@pytest.mark.parametrize("seed", range(40))
def test_random_beach_agrees_with_a_run_at_half_the_time_step(seed):
    rng = np.random.default_rng(seed)
    hs, slope, step_depth, crest = rng.uniform([1.5, 0.03, 1, 2], [4, 0.15, 4, 6])
    depth = max(7, 3 * hs)
    profile_x = [-step_depth / slope - (depth - step_depth) / 0.015, -step_depth / slope]
    x, bed = build_grid(
        [*profile_x, crest / slope], [-depth, -step_depth, crest], *rng.uniform([1, 0], [3, 2])
    )
    sea = SeaState(hs, rng.uniform(7, 14), rng.choice([0, 0.4]), 3.3, 20, 900)
    segments, morfac = (
        synthesise_boundary_segments([sea], depth, SynthesisConfig(), seed),
        rng.choice([1, 2, 5, 10]),
    )
    actual, expected = (
        simulate(x, bed, segments, STILL_WATER, Physics(morfac=morfac, courant=courant))
        for courant in (0.95, 0.45)
    )
    assert actual.peak_velocity_m_per_s < min(1.5 * expected.peak_velocity_m_per_s, 5)
    assert compute_erosion(x, bed, actual) == pytest.approx(
        compute_erosion(x, bed, expected), rel=0.25, abs=0.5
    )


def test_implausible_velocity_raises_although_the_run_stays_finite():
    """A reservoir 40 m deep breaks onto a dry plain."""
    x = np.arange(0, 2000, 5.0)
    bed = np.interp(x, [0, 1000, 1005, 1010, 1015], [-5, -5, 0, -40, -40])
    segments = synthesise_boundary_segments(
        [SeaState(0.1, 8, 0, 3.3, 10, 60)], 45, SynthesisConfig(), 1
    )
    levels = np.array([[0], [40], [-50]])
    with pytest.raises(UnstableError, match=r"velocity reached \d+ m/s"):
        simulate(x, bed, segments, levels, Physics(morfac=0, transport=False))


def test_coarse_swash_zone_agrees_with_xbeach(tmp_path):
    """XBeach 1.24 gives 2.9 m/s and 18.57 m3/m on this case, and no change above z = 1.98 m."""
    case = read_case(Path(__file__).parent / "coarse_swash_case")
    result = solve_case(case, tmp_path / "xboutput.nc", seed=0)
    assert result.peak_velocity_m_per_s < 1.5 * 2.9
    assert compute_erosion(case.x, case.bed, result) == pytest.approx(18.57, rel=0.12)
    assert case.bed[np.abs(result.bed - case.bed) > 0.02].max() < 2.5
