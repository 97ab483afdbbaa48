"""Short waves at the scale of their groups: the energy and roller balances, and wave forcing."""

from typing import NamedTuple

import numpy as np

from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY, solve_dispersion
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import FIRST, SEA, State
from foredune.solvers.vector_math import LOG2_E, exp2, power
from foredune.solvers.wave_shape import get_table_index

_ENERGY_PER_HEIGHT_SQUARED = f32(GRAVITY / 8)
_COLLAPSED_ROLLER = f32(0.002)  # m2/s2 for each metre of depth
# XBeach's time step as a fraction of a cycle. It evaluates the sinks of wave and roller energy
# that long after advection, which on cells of 2 m lowers the undertow near the shore by a fifth.
# A cycle gives that weight to the advected state, so its steady states are those of XBeach.
_EXPLICIT_WEIGHT = f32(0.28)
_IMPLICIT_WEIGHT = ONE - _EXPLICIT_WEIGHT


class RepresentativeWave(NamedTuple):
    """The wave of one boundary segment. By Snell's law, sine over phase speed is constant."""

    period: float
    omega: float
    sine_per_speed: float
    sine_squared_per_speed_squared: float


@compile_inline
def _clip_to_zero(value: float) -> float:
    """Return zero for `value` below `TINY`, since arithmetic on subnormal numbers is slow."""
    return value if value > TINY else ZERO


@compile_inline
def _update_cell_dispersion(s: State, j: int, p: Physics, wave: RepresentativeWave) -> None:
    depth = max(s.level[j] - s.bed[j], p.dry_depth)
    speed, ratio, per_sinh_squared = solve_dispersion(wave.omega, depth)
    cosine = np.sqrt(max(ONE - wave.sine_squared_per_speed_squared * speed * speed, f32(1e-4)))
    s.depth[j] = depth
    s.phase_speed[j] = speed
    s.group_ratio[j] = ratio
    s.cosine[j] = cosine
    s.roller_speed[j] = speed * cosine
    s.energy_speed[j] = speed * cosine * ratio
    s.orbital_ratio[j] = wave.omega * np.sqrt(per_sinh_squared * f32(1 / 8))


@compile_inline
def _compute_face_flux(
    s: State, j: int, speeds: np.ndarray, values: np.ndarray, sink: float, dt: float
) -> float:
    """Second-order upwind (Beam-Warming): preserves wave groups, stable to Courant number 2.

    `sink` is the net dissipation of `values`, which acts between the cell centre and the face.
    """
    flux = speeds[j] * values[j]
    slope = (flux - speeds[j - 1] * values[j - 1]) * s.per_spacing[j - 1]
    travel = HALF * (speeds[j] + speeds[j + 1]) * dt
    return max(
        flux + HALF * ((s.spacing[j] - travel) * slope - _IMPLICIT_WEIGHT * travel * sink), ZERO
    )


@compile_inline
def _advect_energy(s: State, end: int, p: Physics, dt: float) -> None:
    to_roller = ONE if p.roller else ZERO
    for i in range(end - FIRST):
        j = FIRST + i
        s.energy_flux[j] = _compute_face_flux(
            s, j, s.energy_speed, s.energy, s.wave_dissipation[j], dt
        )
        sink = s.roller_dissipation[j] - to_roller * s.wave_dissipation[j]
        s.roller_flux[j] = _compute_face_flux(s, j, s.roller_speed, s.roller, sink, dt)
        # The breaking fraction travels with the crests: interpolate it at their previous position.
        cells = s.roller_speed[j] * dt * s.per_spacing[j - 1]
        s.advected_breaking[j] = (
            s.breaking[j]
            + min(cells, ONE) * (s.breaking[j - 1] - s.breaking[j])
            + max(cells - ONE, ZERO) * (s.breaking[j - 2] - s.breaking[j - 1])
        )


@compile_inline
def _compute_breaking_fraction(
    p: Physics, relative_height: float, previous_fraction: float, decay: float, hysteresis: bool
) -> float:
    """Return the fraction of breaking waves for H / h = `relative_height` / `decay`."""
    if hysteresis:
        retained = (
            _clip_to_zero(min(previous_fraction, ONE))
            if relative_height > p.breaker_end_index * decay
            else ZERO
        )
        return ONE if relative_height > p.breaker_index * decay else retained
    excess = power(max(relative_height / (p.breaker_index * decay), TINY), p.breaker_exponent)
    return max(ONE - exp2(-LOG2_E * excess), ZERO)


@compile_inline
def _compute_max_energy(p: Physics, depth: float) -> float:
    return _ENERGY_PER_HEIGHT_SQUARED * (p.max_height_over_depth * depth) ** 2


@compile_inline
def _dissipate_energy(
    s: State, end: int, p: Physics, wave: RepresentativeWave, dt: float, hysteresis: bool
) -> None:
    breaking_rate = TWO * p.dissipation_factor / wave.period
    # D = 2 / (3 pi) fw u^3 with u = sqrt(2) urms, as a rate on E = g H^2 / 8
    friction = f32(2 / (3 * np.pi) * 2**1.5) * p.wave_friction / _ENERGY_PER_HEIGHT_SQUARED
    for i in range(end - FIRST):
        j = FIRST + i
        depth, step = s.depth[j], dt * s.per_width[j]
        energy = s.energy[j] - step * (s.energy_flux[j] - s.energy_flux[j - 1])
        energy = min(_clip_to_zero(energy), _compute_max_energy(p, depth))
        height = np.sqrt(energy / _ENERGY_PER_HEIGHT_SQUARED)
        relative = height / depth
        full_rate = breaking_rate * (relative if p.bore_dissipation else ONE)
        previous_fraction = s.advected_breaking[j]
        decay = ONE + HALF * _IMPLICIT_WEIGHT * dt * full_rate * previous_fraction
        breaking = _compute_breaking_fraction(p, relative, previous_fraction, decay, hysteresis)
        # With the height taken before the loss, this form has an explicit weight of one third.
        rate = full_rate * breaking
        energy /= ONE + dt * (rate + friction * height * s.orbital_ratio[j] ** 3)
        s.energy[j], s.breaking[j], s.wave_dissipation[j] = energy, breaking, rate * energy


@compile_inline
def _update_roller(s: State, end: int, p: Physics, dt: float) -> None:
    """Advance the roller balance, then update the radiation stress and the mass flux."""
    to_roller, per_dt = ONE if p.roller else ZERO, ONE / dt
    for i in range(end - FIRST):
        j = FIRST + i
        depth, step, energy = s.depth[j], dt * s.per_width[j], s.energy[j]
        per_speed, limit = ONE / s.phase_speed[j], _compute_max_energy(p, depth)
        decay = TWO * GRAVITY * p.roller_slope * per_speed
        advected = max(s.roller[j] - step * (s.roller_flux[j] - s.roller_flux[j - 1]), ZERO)
        explicit_sink = min(_EXPLICIT_WEIGHT * decay, per_dt) * advected
        roller = advected + dt * (s.wave_dissipation[j] * to_roller - explicit_sink)
        roller = _clip_to_zero(roller / (ONE + _IMPLICIT_WEIGHT * dt * decay))
        sink = explicit_sink + _IMPLICIT_WEIGHT * decay * roller
        s.roller_dissipation[j] = sink if depth > p.dry_depth else ZERO
        # As in XBeach, a roller too thick for the depth no longer drives undertow or stirs.
        collapsed = roller > limit
        roller = min(roller, limit)
        s.stirring_roller[j] = min(roller, _COLLAPSED_ROLLER * depth) if collapsed else roller

        height = np.sqrt(energy / _ENERGY_PER_HEIGHT_SQUARED)
        s.roller[j], s.height[j] = roller, height
        s.orbital[j] = height * s.orbital_ratio[j]
        ratio, cosine_squared = s.group_ratio[j], s.cosine[j] ** 2
        s.stress[j] = (ratio * (ONE + cosine_squared) - HALF) * energy + cosine_squared * roller
        # Waves higher than the water is deep carry their mass flux in a thicker layer.
        layer = depth + p.stokes_depth_factor * height * max(height / depth - ONE, ZERO)
        per_momentum = per_speed / layer
        s.drift[j] = energy * per_momentum
        s.roller_drift[j] = TWO * s.stirring_roller[j] * per_momentum


@compile_inline
def update_dispersion(s: State, start: int, end: int, p: Physics, wave: RepresentativeWave) -> None:
    _update_cell_dispersion(s, SEA, p, wave)
    for i in range(end - start):
        _update_cell_dispersion(s, max(start, FIRST) + i, p, wave)


@compile_inline
def step_waves(
    s: State, end: int, p: Physics, wave: RepresentativeWave, incoming: float, dt: float
) -> None:
    s.energy[SEA] = incoming
    s.height[SEA] = np.sqrt(incoming / _ENERGY_PER_HEIGHT_SQUARED)
    s.energy_flux[SEA] = s.energy_speed[SEA] * incoming
    _advect_energy(s, end, p, dt)
    # A constant in each call lets the compiler drop the other formula from the loop.
    if p.breaker_hysteresis:
        _dissipate_energy(s, end, p, wave, dt, True)
    else:
        _dissipate_energy(s, end, p, wave, dt, False)
    _update_roller(s, end, p, dt)


@compile_inline
def apply_breaker_delay(
    s: State, start: int, end: int, p: Physics, wave: RepresentativeWave
) -> None:
    """Average the roller drift over `breaker_delay` wave lengths seaward of each cell.

    Roelvink and Reniers (2011). The weights fall linearly, so two running sums give every mean.
    """
    total = moment = 0.0
    for i in range(end - FIRST):
        j = FIRST + i
        total += s.roller_drift[j]
        moment += s.roller_drift[j] * np.float64(j)
        s.drift_sum[j], s.drift_moment[j] = total, moment
    delay_scale = p.breaker_delay * wave.period * np.sqrt(GRAVITY)
    for cell in range(start, end):
        cell_index = np.uint64(cell)  # unsigned, to avoid the test for negative indices
        total, moment = s.drift_sum[cell_index], s.drift_moment[cell_index]
        edge = s.x[cell_index] - delay_scale * np.sqrt(s.depth[cell_index])
        window_start = min(int(s.delay_start[cell_index]), cell - 1)
        while window_start > SEA and s.x[np.uint64(window_start)] >= edge:
            window_start -= 1
        while window_start < cell - 1 and s.x[np.uint64(window_start + 1)] < edge:
            window_start += 1
        s.delay_start[cell_index] = window_start
        window_size, start_index = cell - window_start, np.uint64(window_start)
        weighted = (
            moment - s.drift_moment[start_index] - window_start * (total - s.drift_sum[start_index])
        )
        s.delayed_drift[cell_index] = f32(2 * weighted) / f32(window_size * (window_size + 1))


@compile_inline
def update_wave_shape(s: State, start: int, end: int, p: Physics, wave: RepresentativeWave) -> None:
    for i in range(end - start):
        j = max(start, FIRST) + i
        per_depth = ONE / s.depth[j]
        # Land may flood before the next update, and then by a saturated bore.
        relative = s.height[j] * per_depth if s.depth[j] > p.dry_depth else ONE
        s.shape_index[j] = get_table_index(relative, wave.period**2 * GRAVITY * per_depth)
    for i in range(end - start):
        j = max(start, FIRST) + i
        entry = min(np.uint32(s.shape_index[j]), np.uint32(s.shape_table.size - 1))
        s.shape_factor[j] = s.shape_table[entry]
        s.bore_factor[j] = s.bore_table[entry]
