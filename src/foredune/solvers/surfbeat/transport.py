"""Sediment transport: advection and diffusion of suspended load (Galappatti 1983), and bed load."""

import numpy as np

from foredune.solvers.jit import HALF, ONE, TINY, ZERO, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY
from foredune.solvers.sediment import Sediment, compute_bed_turbulence, compute_equilibrium_loads
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import FIRST, SEA, State
from foredune.solvers.surfbeat.waves import RepresentativeWave

_MIN_DEPTH = f32(0.01)  # m; the transport formulas diverge as the depth vanishes


@compile_inline
def _compute_cell_turbulence(s: State, j: int, wave: RepresentativeWave, depth: float) -> float:
    return compute_bed_turbulence(
        s.stirring_roller[j],
        s.roller_dissipation[j],
        s.phase_speed[j],
        wave.period,
        depth,
        s.bore_factor[j],
    )


@compile_inline
def _get_eulerian_velocity(s: State, j: int, p: Physics) -> float:
    velocity = s.velocity[j] - s.stokes[j]
    return velocity if s.face_depth[j] > p.dry_depth else ZERO


@compile_inline
def update_capacity(
    s: State, start: int, end: int, p: Physics, wave: RepresentativeWave, sediment: Sediment
) -> None:
    """Update the equilibrium concentrations of suspended load and bed load."""
    # Two loops, since the processor overlaps short chains of dependent operations better.
    for i in range(end - start):
        j = max(start, FIRST) + i
        depth = max(s.level[j] - s.bed[j], _MIN_DEPTH)
        s.stirring[j] = s.orbital[j] ** 2 + f32(1.45) * _compute_cell_turbulence(s, j, wave, depth)
        s.wave_velocity[j] = s.shape_factor[j] * s.orbital[j] * s.cosine[j]
    sheet_flow = p.max_shields * GRAVITY * p.d50 * (p.sediment_density / p.water_density - ONE)
    max_concentration = HALF * p.max_concentration
    for i in range(end - start):
        j = max(start, FIRST) + i
        depth = max(s.level[j] - s.bed[j], _MIN_DEPTH)
        cross_shore = HALF * (_get_eulerian_velocity(s, j - 1, p) + _get_eulerian_velocity(s, j, p))
        current = np.sqrt(cross_shore**2 + (s.longshore[j] - s.longshore_stokes[j]) ** 2)
        max_stirring_squared = sheet_flow / (s.friction[j] + TINY)
        suspended, bed = compute_equilibrium_loads(
            sediment, depth, current, s.stirring[j], max_stirring_squared
        )
        factor = p.transport_factor if s.level[j] - s.bed[j] > p.dry_depth else ZERO
        # No sediment is entrained from an exposed hard layer.
        cover = min(max((s.bed[j] - s.hard_bed[j]) / _MIN_DEPTH, ZERO), ONE)
        s.equilibrium[j] = cover * factor * min(suspended / depth, max_concentration)
        s.bed_concentration[j] = factor * min(bed / depth, max_concentration)


@compile_inline
def _update_concentration(s: State, end: int, p: Physics, sediment: Sediment, dt: float) -> None:
    # XBeach counts this limit in its own steps, which are a quarter of a transport step here.
    min_adaptation_time = p.min_settling_steps * dt * f32(0.25)
    settling = p.settling_factor / sediment.fall_velocity
    for i in range(end - FIRST):
        j = FIRST + i
        depth = max(s.level[j] - s.bed[j], p.dry_depth)
        adaptation_time = max(settling * depth, min_adaptation_time)
        weighted_load = adaptation_time * s.load[j] + dt * depth * s.equilibrium[j]
        concentration = min(weighted_load / ((adaptation_time + dt) * depth), p.max_concentration)
        concentration = concentration if concentration > TINY else ZERO
        s.load[j], s.concentration[j] = concentration * depth, concentration


@compile_inline
def _update_fluxes(s: State, end: int, p: Physics, dt: float) -> None:
    suspended = ONE if p.suspended_load else ZERO
    bed_load_factor = ONE if p.bed_load else ZERO
    for i in range(end - FIRST):
        j = FIRST + i
        velocity = (
            s.velocity[j] - s.stokes[j] + HALF * (s.wave_velocity[j] + s.wave_velocity[j + 1])
        )
        alongshore = s.longshore[j] - s.longshore_stokes[j]
        slope = (s.bed[j + 1] - s.bed[j]) * s.per_spacing[j]
        transport_velocity = (
            velocity - p.bed_slope_factor * np.sqrt(velocity**2 + alongshore**2) * slope
        )
        limit = s.spacing[j] / dt
        depth = s.face_depth[j] if s.face_depth[j] > p.dry_depth else ZERO
        discharge = min(max(transport_velocity, -limit), limit) * depth
        left, right = s.concentration[j], s.concentration[j + 1]
        left_bed, right_bed = s.bed_concentration[j], s.bed_concentration[j + 1]
        diffusion = p.diffusion_factor * s.mixing[j] * depth * (left - right)
        s.suspended_flux[j] = suspended * (
            discharge * (left if velocity > 0 else right) + diffusion
        )
        s.bed_flux[j] = bed_load_factor * discharge * (left_bed if velocity > 0 else right_bed)


@compile_inline
def step_transport(s: State, end: int, p: Physics, sediment: Sediment, dt: float) -> None:
    _update_concentration(s, end, p, sediment, dt)
    last = s.last
    s.concentration[last + 1] = s.concentration[last]
    s.bed_concentration[last + 1] = s.bed_concentration[last]
    _update_fluxes(s, end, p, dt)
    # A zero flux gradient at the offshore boundary prevents scour next to it.
    s.suspended_flux[SEA], s.bed_flux[SEA] = s.suspended_flux[FIRST], s.bed_flux[FIRST]
    if not p.absorbing_back:
        s.suspended_flux[last] = s.bed_flux[last] = ZERO
    for i in range(end - FIRST):
        j = FIRST + i
        s.load[j] -= dt * s.per_width[j] * (s.suspended_flux[j] - s.suspended_flux[j - 1])
        s.exchange[j] = s.suspended_flux[j] + s.bed_flux[j]
    s.exchange[SEA] = s.exchange[FIRST]
