"""Long waves and mean flow: the shallow-water equations in Lagrangian-mean velocities.

The grid is staggered and the time step forward-backward. Advection conserves momentum in bores
and energy head in strong expansions (Stelling and Duinmeijer 2003, doi:10.1002/fld.537).
"""

from typing import NamedTuple

import numpy as np

from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import FIRST, SEA, State
from foredune.solvers.surfbeat.waves import RepresentativeWave
from foredune.solvers.vector_math import power

_MAX_ACCELERATION = f32(10 * GRAVITY)
_ORBITAL_STIRRING = f32(1.16)  # Feddersen et al. (2000)
# Wave forces are held for two steps, which excites ripples of a few cells unless they are damped.
_GRID_DAMPING = f32(0.02)


class FlowBoundary(NamedTuple):
    sea_level: float
    back_level: float
    long_wave_discharge: float


@compile_inline
def _compute_upwind_depth(s: State, j: int, velocity: float) -> float:
    """Return the upwind water level minus the higher bed level of the two cells at face `j`."""
    left, right = s.level[j], s.level[j + 1]
    level = left if velocity > ZERO else (right if velocity < ZERO else max(left, right))
    return max(level - max(s.bed[j], s.bed[j + 1]), ZERO)


@compile_inline
def update_wave_forcing(s: State, end: int, p: Physics) -> None:
    """Update the wave force and the Stokes drift at the faces."""
    force_factor = ONE if p.wave_forces else ZERO
    for i in range(end - FIRST):
        j = FIRST + i
        s.drift[j] += s.delayed_drift[j] if p.breaker_delay > ZERO else s.roller_drift[j]
    for i in range(end - FIRST):
        j = FIRST + i
        s.force[j] = force_factor * (s.stress[j] - s.stress[j + 1]) * s.per_spacing[j]
        s.stokes[j] = HALF * (s.drift[j] * s.cosine[j] + s.drift[j + 1] * s.cosine[j + 1])
    s.stokes[SEA] = s.stokes[FIRST]


@compile_inline
def update_drag(s: State, start: int, end: int, p: Physics) -> None:
    """Update the friction coefficient and the bed drag at the faces."""
    for i in range(end - start):
        j = max(start, FIRST) + i
        velocity = s.velocity[j]
        depth = max(_compute_upwind_depth(s, j, velocity), p.dry_depth)
        cross_shore, alongshore = velocity - s.stokes[j], s.longshore[j] - s.longshore_stokes[j]
        friction = min(p.friction_factor * power(depth, -p.friction_exponent), p.max_friction)
        stirring = (_ORBITAL_STIRRING * s.orbital[j]) ** 2 + cross_shore**2 + alongshore**2
        s.friction[j], s.drag[j] = friction, friction * np.sqrt(stirring)


@compile_inline
def update_crossing_rate(s: State, start: int, end: int, p: Physics) -> None:
    """Update the rate (1/s) at which a signal crosses each cell, which limits the time step.

    It uses the depth of the cell. The upwind depth of a face would be that of the thin backwash
    ahead of a bore, and rises to the bore's within one step when the flow reverses.
    """
    sediment_feedback = f32(3) * p.morfac / (ONE - p.porosity)  # transport scales with u^3
    for i in range(end - start):
        j = max(start, FIRST) + i
        depth = max(s.level[j] - s.bed[j], p.dry_depth)
        # Deposition raises the water level with the bed, which increases the long-wave celerity.
        stiffness = ONE + sediment_feedback * s.concentration[j]
        velocity = max(abs(s.velocity[j - 1]), abs(s.velocity[j]))
        speed = velocity + np.sqrt(GRAVITY * depth * stiffness)
        s.crossing_rate[j] = speed * max(s.per_spacing[j - 1], s.per_spacing[j]) * s.inside[j]


@compile_inline
def find_max_magnitude(values: np.ndarray, end: int) -> float:
    max_bits = np.int32(0)
    for i in range(end - FIRST):
        # Positive floats order as their bits do, and an integer maximum vectorises.
        max_bits = np.int32(max(max_bits, np.float32(abs(values[FIRST + i])).view(np.int32)))
    return f32(np.int32(max_bits).view(np.float32))


@compile_inline
def update_mixing(s: State, start: int, end: int, p: Physics, dt: float) -> None:
    """Update the horizontal viscosity divided by the cell width, capped at the stability limit."""
    for i in range(end - start):
        j = max(start, FIRST) + i
        stirring = p.breaker_viscosity * power(max(s.roller_dissipation[j], TINY), f32(1 / 3))
        shear = abs(s.velocity[j] - s.velocity[j - 1]) + stirring
        constant = max(p.viscosity, stirring * s.depth[j]) * s.per_width[j]
        mixing = f32(np.sqrt(2)) * p.viscosity**2 * shear if p.smagorinsky else constant
        wet = min(s.face_depth[j], s.face_depth[j - 1]) > p.dry_depth
        s.mixing[j] = min(mixing, f32(0.05) * s.width[j] / dt) if wet else ZERO
        min_neighbour_depth = min(s.face_depth[j - 2], s.face_depth[j + 1], s.face_depth[j + 2])
        s.damping[j] = (
            _GRID_DAMPING * s.inside[j + 2] if wet & (min_neighbour_depth > p.dry_depth) else ZERO
        )


@compile_inline
def _advance_momentum(s: State, end: int, p: Physics, dt: float) -> None:
    stress_factor = TWO if p.smagorinsky else ONE
    for i in range(end - FIRST):
        j = FIRST + i
        velocity = s.velocity[j]
        left_depth = max(s.level[j] - s.bed[j], p.dry_depth)
        right_depth = max(s.level[j + 1] - s.bed[j + 1], p.dry_depth)
        per_depth = TWO / (left_depth + right_depth)
        left_jump, right_jump = velocity - s.velocity[j - 1], s.velocity[j + 1] - velocity

        from_left = HALF * (s.discharge[j - 1] + s.discharge[j]) * per_depth
        from_right = HALF * (s.discharge[j] + s.discharge[j + 1]) * per_depth
        left = velocity - HALF * left_jump if left_jump > p.expansion_threshold else from_left
        right = velocity + HALF * right_jump if right_jump > p.expansion_threshold else from_right
        advection = (left * left_jump if from_left > ZERO else ZERO) + (
            right * right_jump if from_right < ZERO else ZERO
        )
        mixing = s.mixing[j + 1] * right_depth * right_jump - s.mixing[j] * left_depth * left_jump
        head = GRAVITY * (s.level[j] - s.level[j + 1])
        acceleration = (head - advection + stress_factor * mixing * per_depth) * s.per_spacing[j]
        acceleration += s.force[j] * per_depth
        acceleration = min(max(acceleration, -_MAX_ACCELERATION), _MAX_ACCELERATION)

        # Friction is implicit, so it cannot reverse the flow in the thinnest swash.
        depth, drag = _compute_upwind_depth(s, j, velocity), dt * s.drag[j]
        momentum = depth * (velocity + dt * acceleration) + drag * s.stokes[j]
        velocity = momentum / (depth + drag + TINY) if depth > p.dry_depth else ZERO
        s.next_velocity[j] = velocity * s.inside[j + 1]


@compile_inline
def _filter_velocity(s: State, end: int) -> None:
    """Damp ripples in `next_velocity`, and set the velocity, depth and discharge of the faces.

    After the pressure gradient, the filter raises the limit of the Courant number from 1 to 1.11.
    Applied to the old velocity, it would lower the limit to 0.92.
    """
    u = s.next_velocity
    for i in range(end - FIRST):
        j = FIRST + i
        fourth_difference = u[j - 2] + u[j + 2] - f32(4) * (u[j - 1] + u[j + 1]) + f32(6) * u[j]
        velocity = u[j] - s.damping[j] * fourth_difference if u[j] != ZERO else ZERO
        depth = _compute_upwind_depth(s, j, velocity)
        s.velocity[j], s.discharge[j], s.face_depth[j] = velocity, velocity * depth, depth


@compile_inline
def _apply_boundary_conditions(
    s: State, end: int, p: Physics, wave: RepresentativeWave, boundary: FlowBoundary, dt: float
) -> None:
    """Apply absorbing boundaries. A running mean velocity admits the tide without a level error."""
    relaxation = min(dt / (p.tide_memory_periods * wave.period), ONE)
    depth = s.depth[SEA]
    speed = np.sqrt(GRAVITY * depth)
    # A bound wave travels with its group, slower than the free wave that leaves.
    bound = (ONE + speed / (s.phase_speed[SEA] * s.group_ratio[SEA])) * boundary.long_wave_discharge
    velocity = (bound - speed * (s.level[FIRST] - boundary.sea_level)) / depth + s.sea_mean_velocity
    s.sea_mean_velocity += relaxation * (velocity - s.sea_mean_velocity)
    s.face_depth[SEA] = _compute_upwind_depth(s, SEA, velocity)
    s.velocity[SEA] = s.next_velocity[SEA] = velocity
    s.discharge[SEA] = velocity * s.face_depth[SEA]

    last = s.last
    if p.absorbing_back and end > last:
        depth = s.level[last] - s.bed[last]
        velocity = ZERO
        if depth > p.dry_depth:
            rise = s.level[last] - max(s.bed[last], boundary.back_level)
            velocity = np.sqrt(GRAVITY / depth) * rise + s.back_mean_velocity
            # Limit outflow to half the cell's volume per step, and inflow to the long-wave
            # celerity.
            velocity = min(max(velocity, -np.sqrt(GRAVITY * depth)), HALF * s.width[last] / dt)
        s.back_mean_velocity += relaxation * (velocity - s.back_mean_velocity)
        s.next_velocity[last] = velocity


@compile_inline
def step_flow(
    s: State, end: int, p: Physics, wave: RepresentativeWave, boundary: FlowBoundary, dt: float
) -> None:
    _advance_momentum(s, end, p, dt)
    _apply_boundary_conditions(s, end, p, wave, boundary, dt)
    _filter_velocity(s, end)
    for i in range(end - FIRST):
        j = FIRST + i
        s.level[j] -= dt * s.per_width[j] * s.inside[j] * (s.discharge[j] - s.discharge[j - 1])
    s.water_inflow += dt * (s.discharge[SEA] - (s.discharge[s.last] if end > s.last else ZERO))
    s.level[SEA] = s.level[FIRST]
    s.level[s.last + 1] = s.level[s.last]


@compile_inline
def step_longshore(s: State, end: int, p: Physics, wave: RepresentativeWave, dt: float) -> None:
    """Advance the wave-driven longshore current, which adds to the stirring and bed friction."""
    stress = s.exchange
    for i in range(end - FIRST):
        j = FIRST + i
        energy_flux = s.energy_speed[j] * s.energy[j] + s.roller_speed[j] * s.roller[j]
        stress[j] = wave.sine_per_speed * energy_flux
        s.longshore_stokes[j] = s.drift[j] * wave.sine_per_speed * s.phase_speed[j]
    stress[SEA] = wave.sine_per_speed * s.energy_speed[SEA] * s.energy[SEA]
    force_factor = ONE if p.wave_forces else ZERO
    for i in range(end - FIRST):
        j = FIRST + i
        depth, current = s.depth[j], s.longshore[j]
        force = force_factor * HALF * (stress[j - 1] - stress[j + 1]) * s.per_width[j]
        step, mixing = dt * s.per_width[j], s.mixing[j] * depth
        left = step * (max(s.discharge[j - 1], ZERO) + mixing)
        right = step * (max(-s.discharge[j], ZERO) + mixing)
        drag = dt * s.drag[j]
        momentum = depth * current + dt * force + drag * s.longshore_stokes[j]
        momentum += left * s.longshore[j - 1] + right * s.longshore[j + 1]
        s.scratch[j] = momentum / (depth + drag + left + right) if depth > p.dry_depth else ZERO
    for i in range(end - FIRST):
        j = FIRST + i
        s.longshore[j] = s.scratch[j]
    s.longshore[SEA] = s.longshore[FIRST]
