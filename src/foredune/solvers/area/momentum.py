"""Pseudo-time iteration of the momentum and continuity equations towards the steady state.

Advection and friction are frozen for several sweeps at a time. Each sweep is then linear, cheap and
stable for any size of the residual.
"""

import numpy as np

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
    compute_half_slope,
    get_mesh,
    get_neighbours,
    mask_positive,
)
from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_cached, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY

DIAGONAL, SOURCE, HEAD = range(4, 7)  # rows of the weights, after those of the four neighbours
_QUARTER = f32(0.25)
_MIN_SPEED = f32(0.3)  # m/s; bounds the step in still water
_PER_SHELTERED = f32(1 / 0.1**2)  # of the squared orbital velocity in sheltered water
_SHELTERED_DRAG = f32(0.002)  # 1/s
_ACCELERATION_FACTOR = f32(4)  # shortens the step where the acceleration is large
_HEAD_STEP_FRACTION = f32(0.8)  # of the stability limit


@compile_inline
def _compute_wave_exposure(face: np.ndarray, k: int) -> float:
    """Return 1 where waves stir the bed, and 0 in sheltered water.

    In sheltered water, friction is so weak that truncation errors would spin up an eddy and scour a
    lagoon. The flow there has no advection and a linear drag, so it moves only while it is forced.
    """
    return min(face[STIRRING, k] * _PER_SHELTERED, ONE)


@compile_inline
def _limit_slopes(
    s: State, slopes: np.ndarray, face: np.ndarray, u: np.ndarray, cross_shore: bool
) -> None:
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        inner = s.per_gap[k] * (s.per_gap[before] if cross_shore else ONE)
        open_x = mask_positive(face[DEPTH, sea] * face[DEPTH, land])
        open_y = mask_positive(face[DEPTH, before] * face[DEPTH, after] * inner)
        slopes[0, k] = open_x * compute_half_slope(u[k] - u[sea], u[land] - u[k])
        slopes[1, k] = open_y * compute_half_slope(u[k] - u[before], u[after] - u[k])


@compile_inline
def _compute_advection(
    s: State, w: np.ndarray, face: np.ndarray, u: np.ndarray, cross_shore: bool
) -> None:
    """Store the upwind advection rates and their second-order correction in `w`.

    Without the correction, numerical diffusion reduces the sediment transport of a current oblique
    to the grid to a third.
    """
    g = get_mesh(s)
    _limit_slopes(s, s.slopes, face, u, cross_shore)
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        if cross_shore:
            transverse = _QUARTER * ((s.v[k] + s.v[before]) + (s.v[land] + s.v[land - NEXT]))
            x, y, per_before, per_after = u[k], transverse, s.per_gap[before], s.per_gap[k]
        else:
            transverse = _QUARTER * ((s.u[k] + s.u[after]) + (s.u[sea] + s.u[sea + NEXT]))
            inner = mask_positive(
                s.per_gap[k]
            )  # a lateral boundary has the flow of a uniform coast
            x, y = inner * transverse, inner * u[k]
            per_before, per_after = s.per_width[k], s.per_width[after]
        x, y = _compute_wave_exposure(face, k) * x, _compute_wave_exposure(face, k) * y
        # The staircase of an oblique shoreline is not a wall, so dry faces exert no drag.
        w[SEA, k] = max(x, ZERO) * g.per_dx * mask_positive(face[DEPTH, sea])
        w[LAND, k] = max(-x, ZERO) * g.per_dx * mask_positive(face[DEPTH, land])
        w[BEFORE, k] = max(y, ZERO) * per_before * mask_positive(face[DEPTH, before])
        w[AFTER, k] = max(-y, ZERO) * per_after * mask_positive(face[DEPTH, after])
        w[DIAGONAL, k] = transverse
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        x, y = s.slopes[0, k], s.slopes[1, k]
        w[SOURCE, k] = (
            face[FORCE, k]
            + (w[SEA, k] * (s.slopes[0, sea] - x) + w[LAND, k] * (x - s.slopes[0, land]))
            + (w[BEFORE, k] * (s.slopes[1, before] - y) + w[AFTER, k] * (y - s.slopes[1, after]))
        )


@compile_inline
def _compute_stencil_weights(
    s: State, w: np.ndarray, face: np.ndarray, u: np.ndarray, friction: float, cross_shore: bool
) -> tuple[float, float]:
    """Store the stencil of one sweep in `w`. Return the summed net force and friction force."""
    g = get_mesh(s)
    _compute_advection(s, w, face, u, cross_shore)
    for side in range(AFTER + 1):
        for k in range(g.stride, g.end):
            w[side, k] += face[side, k]
    net, friction_force = ZERO, ZERO
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        acceleration = w[SEA, k] * (u[sea] - u[k]) + w[LAND, k] * (u[land] - u[k])
        acceleration += w[BEFORE, k] * (u[before] - u[k]) + w[AFTER, k] * (u[after] - u[k])
        pressure = GRAVITY * (g.per_dx if cross_shore else s.per_gap[k])
        w[HEAD, k] = acceleration - pressure * (s.head[land if cross_shore else after] - s.head[k])
    for k in range(g.stride, g.end):
        per_depth, slip = face[PER_DEPTH, k], u[k] - face[STOKES, k]
        drag = friction * per_depth * np.sqrt(face[STIRRING, k] + slip * slip + w[DIAGONAL, k] ** 2)
        drag += _SHELTERED_DRAG * (ONE - _compute_wave_exposure(face, k))
        acceleration = abs(w[HEAD, k] + w[SOURCE, k] - drag * slip)
        outflow_rate = (w[SEA, k] + w[LAND, k]) + (w[BEFORE, k] + w[AFTER, k]) + drag
        step = ONE / (
            _MIN_SPEED * g.per_dx
            + TWO * outflow_rate
            + _ACCELERATION_FACTOR * np.sqrt(acceleration * g.per_dx)
        )
        step = step if per_depth > ZERO else ZERO
        w[SEA, k], w[LAND, k] = step * w[SEA, k], step * w[LAND, k]
        w[BEFORE, k], w[AFTER, k] = step * w[BEFORE, k], step * w[AFTER, k]
        w[DIAGONAL, k] = ONE - step * outflow_rate
        w[SOURCE, k] = step * (w[SOURCE, k] + drag * face[STOKES, k])
        w[HEAD, k] = step * GRAVITY * (g.per_dx if cross_shore else s.per_gap[k])
        weight = face[STIRRING, k] * face[DEPTH, k]
        net, friction_force = (
            net + weight * acceleration,
            friction_force + weight * drag * abs(slip),
        )
    return net, friction_force


@compile_cached
def update_linearisation(s: State, friction: float) -> float:
    """Update the stencils. Return net force over bed friction, both weighted by wave stirring."""
    g = get_mesh(s)
    net_x, friction_x = _compute_stencil_weights(s, s.weights_x, s.face_x, s.u, friction, True)
    net_y, friction_y = _compute_stencil_weights(s, s.weights_y, s.face_y, s.v, friction, False)
    head_x, head_y = s.weights_x[HEAD], s.weights_y[HEAD]
    for j in range(g.stride):
        head_x[j] = (
            GRAVITY / (_MIN_SPEED + TWO * abs(s.u[j])) if s.face_x[DEPTH, j] > ZERO else ZERO
        )
    for k in range(g.stride, g.end):
        sea, before = k - g.stride, k - NEXT
        stiffness = (head_x[k] * s.face_x[DEPTH, k] + head_x[sea] * s.face_x[DEPTH, sea]) * g.per_dx
        alongshore = head_y[k] * s.face_y[DEPTH, k] + head_y[before] * s.face_y[DEPTH, before]
        stiffness += alongshore * s.per_width[k]
        s.head_step[k] = _HEAD_STEP_FRACTION / stiffness if stiffness > ZERO else ZERO
    return (net_x + net_y) / (friction_x + friction_y + TINY)


@compile_inline
def _apply_stencil(s: State, w: np.ndarray, u: np.ndarray, new: np.ndarray, offset: int) -> None:
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        new[k] = (
            (w[SOURCE, k] + w[DIAGONAL, k] * u[k] - w[HEAD, k] * (s.head[k + offset] - s.head[k]))
            + (w[SEA, k] * u[sea] + w[LAND, k] * u[land])
            + (w[BEFORE, k] * u[before] + w[AFTER, k] * u[after])
        )


@compile_inline
def run_sweep(s: State, u: np.ndarray, v: np.ndarray, new_u: np.ndarray, new_v: np.ndarray) -> None:
    g = get_mesh(s)
    for j in range(g.stride):
        # The offshore boundary fixes the level and absorbs pseudo-time waves.
        new_u[j] = HALF * u[j] - s.weights_x[HEAD, j] * s.head[j + g.stride]
    _apply_stencil(s, s.weights_x, u, new_u, g.stride)
    _apply_stencil(s, s.weights_y, v, new_v, NEXT)
    for k in range(g.stride, g.end):
        sea, before = k - g.stride, k - NEXT
        divergence = (new_u[k] * s.face_x[DEPTH, k] - new_u[sea] * s.face_x[DEPTH, sea]) * g.per_dx
        divergence += (
            new_v[k] * s.face_y[DEPTH, k] - new_v[before] * s.face_y[DEPTH, before]
        ) * s.per_width[k]
        s.head[k] -= s.head_step[k] * divergence
