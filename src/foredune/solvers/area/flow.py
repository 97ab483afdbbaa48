"""Steady wave-driven currents and set-up, on a staggered grid.

The shallow-water equations for the Lagrangian mean flow are stepped in pseudo-time until the
forces balance (artificial compressibility, Chorin 1967). Each face and cell takes the largest
step that is stable there, so gravity waves do not limit it. The steady state does not depend on
those steps. `head` is the level above the tide, before the set-down is subtracted.
"""

import numpy as np

from foredune.solvers.area.momentum import run_sweep, update_linearisation
from foredune.solvers.area.physics import DRY_DEPTH, Physics
from foredune.solvers.area.state import (
    AFTER,
    BEFORE,
    DEPTH,
    FORCE,
    LAND,
    NEXT,
    PER_DEPTH,
    SEA,
    STIRRING,
    STOKES,
    State,
    fill_sea_row,
    get_mesh,
    get_neighbours,
    index,
    mask_positive,
)
from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_cached, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY
from foredune.solvers.vector_math import power

_QUARTER = f32(0.25)
_WAVE_FRICTION = f32(1.16)  # Feddersen et al. (2000)
_SWEEPS_PER_LINEARISATION = 16
_GHOST_LEVEL_OFFSET = f32(100)  # m


@compile_cached
def update_wet_mask(s: State, max_set_up: float) -> None:
    """Update the depths and the wet mask. A dry cell floods from its highest wet neighbour."""
    g = get_mesh(s)
    inner = (g.rows + NEXT) * g.stride
    for k in range(inner + g.stride):
        level = min(max(s.head[k] - s.set_down[k], -max_set_up), max_set_up)
        s.scratch[k] = level if s.wet[k] > ZERO else -max_set_up - ONE
    for k in range(g.stride, inner):
        sea, land, before, after = get_neighbours(g, k)
        neighbour_level = max(s.scratch[sea], s.scratch[land])
        # The two ghosts at the end of one row and the start of the next are not neighbours.
        neighbour_level = max(
            neighbour_level,
            s.scratch[before] - (ONE - mask_positive(s.per_gap[before])) * _GHOST_LEVEL_OFFSET,
        )
        neighbour_level = max(
            neighbour_level,
            s.scratch[after] - (ONE - mask_positive(s.per_gap[k])) * _GHOST_LEVEL_OFFSET,
        )
        neighbour_level = neighbour_level if neighbour_level > -max_set_up - HALF else ZERO
        level = s.scratch[k] if s.wet[k] > ZERO else neighbour_level
        s.head[k] = s.head[k] if s.wet[k] > ZERO else neighbour_level
        s.depth[k] = max(s.tide + level - s.bed[k], ZERO)
    fill_sea_row(s, s.depth)
    last = index(0)
    for k in range(inner):
        s.wet[k] = ONE if s.depth[k] > DRY_DEPTH else ZERO
        last = max(last, k if s.depth[k] > DRY_DEPTH else index(0))
    # The active rows include one dry row, which can erode. Their number never decreases.
    s.end = max(g.end, min((last // g.stride + NEXT + NEXT) * g.stride, inner))


@compile_inline
def _update_faces(
    s: State,
    face: np.ndarray,
    u: np.ndarray,
    force: np.ndarray,
    drift: np.ndarray,
    cross_shore: bool,
) -> None:
    g = get_mesh(s)
    for k in range(g.end):
        neighbour = k + (g.stride if cross_shore else NEXT)
        depth = min(
            HALF * (s.depth[k] + s.depth[neighbour]), TWO * min(s.depth[k], s.depth[neighbour])
        )
        connected = (
            cross_shore or s.per_width[k] + s.per_width[neighbour] > ZERO
        )  # false for two ghosts
        depth *= s.wet[k] * s.wet[neighbour] * (ONE if connected else ZERO)
        per_depth = ONE / depth if depth > ZERO else ZERO
        # After a bed update, conserving the discharge gives the best initial guess.
        u[k] *= min(face[DEPTH, k] * per_depth, f32(1.5))
        face[DEPTH, k], face[PER_DEPTH, k] = depth, per_depth
    for k in range(g.end):
        neighbour = k + (g.stride if cross_shore else NEXT)
        face[FORCE, k] = HALF * (force[k] + force[neighbour]) * face[PER_DEPTH, k]
        face[STOKES, k] = HALF * (drift[k] + drift[neighbour])
        face[STIRRING, k] = (HALF * _WAVE_FRICTION * (s.orbital[k] + s.orbital[neighbour])) ** 2


@compile_cached
def _prepare_coefficients(s: State, p: Physics) -> None:
    g = get_mesh(s)
    for k in range(g.end):
        # Battjes (1975)
        s.eddy[k] = s.depth[k] * power(s.roller_dissipation[k] + TINY, f32(1 / 3))
        s.mixing[k] = s.wet[k] * s.depth[k] * (p.viscosity + s.eddy[k])
    for k in range(g.end):
        land, after = k + g.stride, k + NEXT
        min_mixing = min(
            min(s.mixing[k], s.mixing[land]), min(s.mixing[after], s.mixing[land + NEXT])
        )
        total = (s.mixing[k] + s.mixing[after]) + (s.mixing[land] + s.mixing[land + NEXT])
        s.corner_mixing[k] = min(_QUARTER * total, f32(4) * min_mixing)  # free slip along the shore
    _update_faces(s, s.face_x, s.u, s.force_x, s.drift_x, True)
    _update_faces(s, s.face_y, s.v, s.force_y, s.drift_y, False)
    s.corner_mixing[: g.stride] = 0
    face = s.face_x
    for k in range(g.stride, g.end):
        _, land, before, _ = get_neighbours(g, k)
        x, y = face[PER_DEPTH, k] * g.per_dx**2, face[PER_DEPTH, k] * s.per_width[k]
        face[SEA, k] = x * s.mixing[k] * mask_positive(face[DEPTH, k - g.stride])
        face[LAND, k] = x * s.mixing[land] * mask_positive(face[DEPTH, land])
        face[BEFORE, k] = y * s.corner_mixing[before] * s.per_gap[before]
        face[AFTER, k] = y * s.corner_mixing[k] * s.per_gap[k]
    face = s.face_y
    for k in range(g.stride, g.end):
        sea, _, before, after = get_neighbours(g, k)
        x, y = face[PER_DEPTH, k] * g.per_dx**2, face[PER_DEPTH, k] * s.per_gap[k]
        face[SEA, k], face[LAND, k] = x * s.corner_mixing[sea], x * s.corner_mixing[k]
        face[BEFORE, k] = y * s.mixing[k] * s.per_width[k] * mask_positive(face[DEPTH, before])
        face[AFTER, k] = (
            y * s.mixing[after] * s.per_width[after] * mask_positive(face[DEPTH, after])
        )


@compile_cached
def solve_flow(s: State, p: Physics, tolerance: float, max_sweeps: int) -> None:
    _prepare_coefficients(s, p)
    friction = GRAVITY / (p.chezy * p.chezy)
    for _ in range(1 + max_sweeps // _SWEEPS_PER_LINEARISATION):
        # Always sweep at least once: the force residual does not measure the continuity error.
        imbalance = update_linearisation(s, friction)
        for _ in range(_SWEEPS_PER_LINEARISATION // 2):
            run_sweep(s, s.u, s.v, s.next_u, s.next_v)
            run_sweep(s, s.next_u, s.next_v, s.u, s.v)
        s.sweeps += _SWEEPS_PER_LINEARISATION
        if imbalance < tolerance:
            break
