"""Suspended and bed load, transported by currents, wave nonlinearity and bed slope.

The loads are those of `solvers.sediment`. They adapt within a cell, so they are assumed to be in
equilibrium with the local flow.
"""

import numpy as np

from foredune.solvers.area.physics import DRY_DEPTH, POROSITY, Physics
from foredune.solvers.area.state import (
    DEPTH,
    NEXT,
    STOKES,
    State,
    compute_half_slope,
    fill_sea_row,
    get_mesh,
    get_neighbours,
)
from foredune.solvers.area.waves import ENERGY_PER_HEIGHT_SQUARED
from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_cached, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY
from foredune.solvers.sediment import Sediment, compute_bed_turbulence, compute_equilibrium_loads
from foredune.solvers.wave_shape import get_table_index

SKEWNESS_FACTOR, ASYMMETRY_FACTOR = 0.15, 0.2  # as in `surfbeat`
_SUSPENDED_SLOPE_FACTOR = f32(1.6)  # Soulsby (1997)
_PER_REPOSE = f32(1 / np.tan(np.radians(30)))
_MAX_CONCENTRATION = f32(0.05)
_UNLIMITED = f32(1e6)
# The estimate sums the worst case of every term; oscillations begin at about 4.
_STEP_OVER_ESTIMATE = 2


@compile_cached
def _update_stirring(s: State, period: float) -> None:
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        per_depth = ONE / max(s.depth[k], DRY_DEPTH)
        relative = np.sqrt(s.energy[k] / ENERGY_PER_HEIGHT_SQUARED) * per_depth
        s.shape_index[k] = get_table_index(relative, period * period * GRAVITY * per_depth)
    for k in range(g.stride, g.end):
        entry = min(np.uint32(s.shape_index[k]), np.uint32(s.shape_table.size - 1))
        s.wave_velocity[k] = s.shape_table[entry] * s.orbital[k]
    for k in range(g.stride, g.end):
        depth = max(s.depth[k], DRY_DEPTH)
        turbulence = compute_bed_turbulence(
            s.roller[k], s.roller_dissipation[k], s.speed[k], period, depth, ONE
        )
        s.stirring[k] = s.orbital[k] ** 2 + f32(1.45) * turbulence
    for k in range(g.stride, g.end):
        s.current_x[k] = HALF * (s.u[k] + s.u[k - g.stride]) - s.drift_x[k]
        face_weight = HALF if s.per_width[k] > ZERO else ONE  # a ghost has one y face
        s.current_y[k] = face_weight * (s.v[k] + s.v[k - NEXT]) - s.drift_y[k]


@compile_cached
def _update_concentrations(s: State, sediment: Sediment) -> None:
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        depth = max(s.depth[k], DRY_DEPTH)
        current = np.sqrt(s.current_x[k] ** 2 + s.current_y[k] ** 2)
        suspended, bed = compute_equilibrium_loads(
            sediment, depth, current, s.stirring[k], _UNLIMITED
        )
        s.suspended[k] = s.wet[k] * min(suspended / depth, _MAX_CONCENTRATION)
        s.bed_load[k] = s.wet[k] * min(bed / depth, _MAX_CONCENTRATION)
    fill_sea_row(s, s.suspended)
    fill_sea_row(s, s.bed_load)


@compile_cached
def _update_slope_coefficients(s: State, p: Physics, sediment: Sediment) -> float:
    """Update the bed-slope terms: Bagnold (1966) along the bed load, Ikeda (1982) across it.

    Return the inverse of the stable morphological time step (1/s).
    """
    g = get_mesh(s)
    max_rate = TINY
    for k in range(g.stride, g.end):
        wave_x, wave_y = s.wave_velocity[k] * s.cosine[k], s.wave_velocity[k] * s.sine[k]
        x = p.f_bed * s.current_x[k] + p.f_bed_w * wave_x
        y = p.f_bed * s.current_y[k] + p.f_bed_w * wave_y
        speed_squared = x * x + y * y + TINY
        bed_transport = s.bed_load[k] * np.sqrt(speed_squared)
        stirring = s.current_x[k] ** 2 + s.current_y[k] ** 2 + f32(0.64) * s.stirring[k]
        transverse = (
            p.alpha_bn
            * bed_transport
            * min(sediment.wave_threshold / np.sqrt(stirring + TINY), ONE)
        )
        anisotropy = (p.alpha_bs * _PER_REPOSE * bed_transport - transverse) / speed_squared
        suspended_x = s.suspended[k] * (p.f_sus * s.current_x[k] + p.f_sus_w * wave_x)
        suspended_y = s.suspended[k] * (p.f_sus * s.current_y[k] + p.f_sus_w * wave_y)
        transverse += _SUSPENDED_SLOPE_FACTOR * np.sqrt(suspended_x**2 + suspended_y**2)
        s.slope_diffusivity_x[k], s.slope_diffusivity_y[k] = (
            transverse + anisotropy * x * x,
            transverse + anisotropy * y * y,
        )
        s.scratch[k] = anisotropy * x * y
        s.advection_rate[k] = abs(suspended_x + s.bed_load[k] * x) * g.per_dx
        s.advection_rate[k] += abs(suspended_y + s.bed_load[k] * y) * s.per_width[k]
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        slope_y = (s.bed[k] - s.bed[before]) * s.per_gap[before]
        slope_y += (s.bed[after] - s.bed[k]) * s.per_gap[k]
        s.cross_slope_flux_x[k] = s.scratch[k] * HALF * slope_y
        s.cross_slope_flux_y[k] = s.scratch[k] * HALF * (s.bed[land] - s.bed[sea]) * g.per_dx
    for k in range(g.stride, g.end):
        # Transport goes with about the third power of the velocity, and so of the inverse depth.
        advection_rate = f32(3) * s.advection_rate[k] * min(s.depth[k], ONE)
        mixing = f32(3) * p.f_sus * (p.diffusivity + s.eddy[k]) * s.suspended[k]
        mixing *= min(s.depth[k], ONE)
        diffusion_rate = (s.slope_diffusivity_x[k] * s.depth[k] + mixing) * g.per_dx**2
        diffusion_rate += (s.slope_diffusivity_y[k] * s.depth[k] + mixing) * s.per_width[k] ** 2
        max_rate = max(max_rate, advection_rate + TWO * diffusion_rate)
    return max_rate / f32((1 - POROSITY) * _STEP_OVER_ESTIMATE)


@compile_inline
def _compute_upwind_flux(
    velocity: float, far_left: float, left: float, right: float, far_right: float, inner: float
) -> float:
    """Return the limited upwind flux of a concentration between the cells `left` and `right`."""
    upstream, far_upstream = (left, far_left) if velocity > ZERO else (right, far_right)
    downstream = right if velocity > ZERO else left
    return velocity * (
        upstream + inner * compute_half_slope(upstream - far_upstream, downstream - upstream)
    )


@compile_inline
def _compute_face_flux(
    s: State, p: Physics, k: int, step: int, current: float, wave: float, per_gap: float
) -> float:
    far_left, right, far_right = k - step, k + step, k + step + step
    c, b, inner = s.suspended, s.bed_load, ONE if per_gap > ZERO else ZERO
    flux = _compute_upwind_flux(
        p.f_sus * current + p.f_sus_w * wave, c[far_left], c[k], c[right], c[far_right], inner
    )
    flux += _compute_upwind_flux(
        p.f_bed * current + p.f_bed_w * wave, b[far_left], b[k], b[right], b[far_right], inner
    )
    diffusivity = p.diffusivity + HALF * (s.eddy[k] + s.eddy[right])
    return flux - p.f_sus * diffusivity * (c[right] - c[k]) * per_gap


@compile_cached
def _update_fluxes(s: State, p: Physics) -> None:
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        land = k + g.stride
        wave = HALF * (s.wave_velocity[k] * s.cosine[k] + s.wave_velocity[land] * s.cosine[land])
        flux = _compute_face_flux(s, p, k, g.stride, s.u[k] - s.face_x[STOKES, k], wave, g.per_dx)
        slope_flux = (
            (s.slope_diffusivity_x[k] + s.slope_diffusivity_x[land])
            * (s.bed[land] - s.bed[k])
            * g.per_dx
        )
        s.flux_x[k] = s.face_x[DEPTH, k] * (
            flux - HALF * (slope_flux + s.cross_slope_flux_x[k] + s.cross_slope_flux_x[land])
        )
    for k in range(g.stride, g.end):
        after = k + NEXT
        wave = HALF * (s.wave_velocity[k] * s.sine[k] + s.wave_velocity[after] * s.sine[after])
        flux = _compute_face_flux(s, p, k, NEXT, s.v[k] - s.face_y[STOKES, k], wave, s.per_gap[k])
        slope_flux = (
            (s.slope_diffusivity_y[k] + s.slope_diffusivity_y[after])
            * (s.bed[after] - s.bed[k])
            * s.per_gap[k]
        )
        s.flux_y[k] = s.face_y[DEPTH, k] * (
            flux - HALF * (slope_flux + s.cross_slope_flux_y[k] + s.cross_slope_flux_y[after])
        )
    # The offshore flux is that of the next face, plus the sediment in the discharge difference.
    for j in range(g.stride):
        k = j + g.stride
        discharge_difference = s.u[j] * s.face_x[DEPTH, j] - s.u[k] * s.face_x[DEPTH, k]
        s.flux_x[j] = s.flux_x[k] + discharge_difference * (
            p.f_sus * s.suspended[k] + p.f_bed * s.bed_load[k]
        )


@compile_cached
def solve_transport(s: State, p: Physics, sediment: Sediment, period: float) -> float:
    """Update the sediment fluxes (m2/s, without pores). Return 1 / the stable bed step."""
    _update_stirring(s, period)
    _update_concentrations(s, sediment)
    max_rate = _update_slope_coefficients(s, p, sediment)
    _update_fluxes(s, p)
    return max_rate
