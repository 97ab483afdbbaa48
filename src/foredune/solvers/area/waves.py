"""Stationary waves: a directional energy balance and a roller balance, solved row by row.

The unknown is the energy flux E cg in each direction bin, and the scheme is implicit and upwind.
Breaking follows Baldock et al. (1998), and the roller Nairn et al. (1990).
"""

import numpy as np

from foredune.solvers.area.physics import DRY_DEPTH, Physics, WaveCondition
from foredune.solvers.area.state import BINS, NEXT, State, get_mesh, index
from foredune.solvers.jit import HALF, ONE, TINY, TWO, ZERO, compile_cached, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY, solve_dispersion
from foredune.solvers.vector_math import LOG2_E, exp2

ENERGY_PER_HEIGHT_SQUARED = f32(GRAVITY / 8)
# With an empty bin at each end, so that every real bin has two neighbours.
_ANGLES = (np.arange(BINS + 2) - (BINS + 1) / 2) * np.pi / BINS
_COSINES, _SINES = np.cos(_ANGLES).astype("f4"), np.sin(_ANGLES).astype("f4")
_LAND_DECAY = f32(1e3)  # 1/m
_ENERGY_FLOOR = f32(1e-9)  # avoids slow subnormal numbers in shadow zones


@compile_cached
def _update_dispersion(s: State, period: float) -> None:
    g = get_mesh(s)
    omega = f32(2 * np.pi) / period
    for k in range(g.end + g.stride):
        speed, ratio, per_sinh_squared = solve_dispersion(omega, max(s.depth[k], DRY_DEPTH))
        s.speed[k], s.group_speed[k] = speed, speed * ratio
        s.orbital_ratio[k] = omega * np.sqrt(per_sinh_squared * f32(1 / 8))


@compile_cached
def _apply_offshore_boundary(s: State, condition: WaveCondition) -> None:
    """Impose a normal distribution of directions, without its seaward-travelling part."""
    g = get_mesh(s)
    weights = np.exp(
        -0.5
        * ((np.arange(-BINS, BINS) + 0.5) * np.pi / BINS - condition.angle) ** 2
        / condition.spread**2
    )
    energies = weights / weights.sum() * ENERGY_PER_HEIGHT_SQUARED * condition.hs**2 / 2
    for m in range(1, BINS + 1):
        energy = f32(energies[m - 1 + BINS // 2]) + _ENERGY_FLOOR
        for j in range(g.stride):
            s.flux[m, j] = energy * s.group_speed[j]
    s.roller_flux[: g.stride] = 0
    s.scale[: g.stride] = 1


@compile_cached
def _initialise_row(s: State, row: int, p: Physics, period: float) -> None:
    g = get_mesh(s)
    per_bin = f32(BINS / np.pi)
    for j in range(NEXT, g.stride - NEXT):
        k = row + j
        seaward = k - g.stride
        # Both gradients lie half a cell seaward. Dividing by this cell's speed keeps Snell's law.
        before = s.speed[k - NEXT] + s.speed[seaward - NEXT]
        centre, after = s.speed[k] + s.speed[seaward], s.speed[k + NEXT] + s.speed[seaward + NEXT]
        alongshore = (centre - before) * s.per_gap[k - NEXT] + (after - centre) * s.per_gap[k]
        s.refraction_y[j] = f32(0.25) * alongshore * per_bin / s.speed[k]
    for j in range(g.stride):
        k = row + j
        s.refraction_x[j] = (ONE - s.speed[k - g.stride] / s.speed[k]) * g.per_dx * per_bin
        wave_number = f32(2 * np.pi / 0.88) / (period * s.speed[k])
        growth = exp2(TWO * LOG2_E * p.gamma * wave_number * max(s.depth[k], DRY_DEPTH))
        height = (growth - ONE) / ((growth + ONE) * wave_number)
        s.breaking_flux[j] = ENERGY_PER_HEIGHT_SQUARED * height * height * s.group_speed[k]
        s.decay[j] = ZERO
    for m in range(1, BINS + 1):
        for j in range(g.stride):
            s.flux[m, j] = s.seaward_flux[m, j] = s.flux[m, j] * s.scale[j] + _ENERGY_FLOOR


@compile_inline
def _compute_recurrence(
    s: State, row: int, m: int, source: np.ndarray, coupling: np.ndarray
) -> None:
    """Fill the recurrence of bin `m` along the row: flux = source + coupling * upwave flux."""
    g = get_mesh(s)
    cross_shore, alongshore = _COSINES[m] * g.per_dx, abs(_SINES[m])
    # No energy refracts out of the outermost bins.
    up, down = (ONE if m < BINS else ZERO), (ONE if m > 1 else ZERO)
    sine, sine_below, sine_above = _SINES[m], _SINES[m - 1], _SINES[m + 1]
    cosine, cosine_below, cosine_above = _COSINES[m], _COSINES[m - 1], _COSINES[m + 1]
    centre, below, above = index(m), index(m - 1), index(m + 1)
    for j in range(g.stride):
        x, y = s.refraction_x[j], s.refraction_y[j]
        turn = sine * x - cosine * y
        refracted_inflow = max(sine_below * x - cosine_below * y, ZERO) * s.flux[below, j]
        refracted_inflow -= min(sine_above * x - cosine_above * y, ZERO) * s.flux[above, j]
        lateral_rate = alongshore * s.per_width[row + j]
        per_loss = ONE / (cross_shore + lateral_rate + s.decay[j] + max(up * turn, -down * turn))
        source[j] = (cross_shore * s.seaward_flux[centre, j] + refracted_inflow) * per_loss
        coupling[j] = lateral_rate * per_loss


@compile_cached
def _propagate_row(s: State, row: int, inward: bool) -> None:
    """Run one Gauss-Seidel pass over the bins, in mirrored pairs to preserve symmetry."""
    g = get_mesh(s)
    last = g.stride - NEXT
    for pair in range(BINS // 2):
        m = BINS - pair if inward else BINS // 2 + 1 + pair
        _compute_recurrence(s, row, m, s.source, s.coupling)
        _compute_recurrence(s, row, BINS + 1 - m, s.mirror_source, s.mirror_coupling)
        forward_flux = backward_flux = ZERO
        positive_bin, negative_bin = index(m), index(BINS + 1 - m)
        for j in range(g.stride):
            back = last - j
            forward_flux = s.source[j] + s.coupling[j] * forward_flux
            backward_flux = s.mirror_source[back] + s.mirror_coupling[back] * backward_flux
            s.flux[positive_bin, j], s.flux[negative_bin, back] = forward_flux, backward_flux


@compile_inline
def _apply_newton_step(
    flux: float, supply: float, outflow: float, breaking: float, rate: float
) -> float:
    ratio = min(breaking / flux, f32(30))
    breaking_rate = rate * exp2(-LOG2_E * ratio)
    excess = (outflow + breaking_rate * (ONE + ratio)) * flux - supply
    return flux - excess / (outflow + breaking_rate * (ONE + ratio * (ONE + ratio)))


@compile_cached
def _apply_breaking(s: State, row: int, p: Physics, period: float) -> None:
    """Balance each cell's supply of energy with its outflow and its breaking."""
    g = get_mesh(s)
    for j in range(g.stride):
        s.total[j], s.sum_x[j], s.sum_y[j], s.outflow[j] = TINY, TINY, ZERO, ZERO
    for pair in range(BINS // 2):
        positive_bin, negative_bin = index(BINS - pair), index(1 + pair)
        cosine, sine = _COSINES[positive_bin], _SINES[positive_bin]
        for j in range(g.stride):
            pair_flux = s.flux[positive_bin, j] + s.flux[negative_bin, j]
            s.total[j] += pair_flux
            s.sum_x[j] += cosine * pair_flux
            s.sum_y[j] += sine * (s.flux[positive_bin, j] - s.flux[negative_bin, j])
            s.outflow[j] += sine * pair_flux
    for j in range(g.stride):
        k = row + j
        total = s.total[j]
        outflow = (s.sum_x[j] * g.per_dx + s.outflow[j] * s.per_width[k]) / total
        supply = total * (outflow + s.decay[j])
        rate = TWO * p.alpha_rol / (period * s.group_speed[k])
        upper_limit = ENERGY_PER_HEIGHT_SQUARED * (p.gamma_max * s.depth[k]) ** 2 * s.group_speed[k]
        flux = _apply_newton_step(total, supply, outflow, s.breaking_flux[j], rate)
        flux = _apply_newton_step(max(flux, TINY), supply, outflow, s.breaking_flux[j], rate)
        flux = max(min(flux, upper_limit), TINY)
        decay = min(max(supply / flux - outflow, ZERO), _LAND_DECAY)
        s.decay[j] = decay if s.wet[k] > ZERO else _LAND_DECAY
        s.scale[j] = s.wet[k] * flux / total
        s.wave_dissipation[j] = s.wet[k] * decay * flux


@compile_cached
def _finalize_row(s: State, row: int, p: Physics) -> None:
    """Store the row's wave energy and direction, and solve the roller balance."""
    g = get_mesh(s)
    last = g.stride - NEXT
    for j in range(g.stride):
        k = row + j
        s.energy[k] = s.total[j] * s.scale[j] / s.group_speed[k]
        s.cosine[k], s.sine[k] = s.sum_x[j] / s.total[j], s.sum_y[j] / s.total[j]
        inflow = s.roller_flux[j] * s.cosine[k - g.stride] * g.per_dx
        s.roller_inflow[j] = s.wet[k] * (inflow + s.wave_dissipation[j])
    for j in range(g.stride):
        k = row + j
        s.outflow[j] = s.cosine[k] * g.per_dx + abs(s.sine[k]) * s.per_width[k]
        s.decay[j] = GRAVITY * p.beta_rol / s.speed[k] ** 2
        lateral_coupling = s.wet[k] * s.per_width[k] / (s.outflow[j] + s.decay[j])
        s.source[j] = s.roller_inflow[j] / (s.outflow[j] + s.decay[j]) + _ENERGY_FLOOR
        s.coupling[j] = lateral_coupling * max(s.sine[k], ZERO)
        s.mirror_coupling[j] = lateral_coupling * max(-s.sine[k], ZERO)
        # The roller energy is limited to the energy of the highest wave.
        upper_limit = ENERGY_PER_HEIGHT_SQUARED * (p.gamma_max * s.depth[k]) ** 2
        s.breaking_flux[j] = TWO * s.speed[k] * upper_limit
    forward_flux = backward_flux = ZERO
    for j in range(g.stride):
        back = last - j
        s.sum_x[j], s.sum_y[back] = (
            s.coupling[j] * forward_flux,
            s.mirror_coupling[back] * backward_flux,
        )
        forward_flux = min(s.source[j] + s.sum_x[j], s.breaking_flux[j])
        backward_flux = min(s.source[back] + s.sum_y[back], s.breaking_flux[back])
    for j in range(g.stride):
        k = row + j
        unlimited_flux = s.source[j] + s.sum_x[j] + s.sum_y[j]
        flux = s.wet[k] * min(unlimited_flux, s.breaking_flux[j])
        s.roller_flux[j], s.roller[k] = flux, HALF * flux / s.speed[k]
        s.roller_dissipation[k] = s.wet[k] * (
            unlimited_flux * s.decay[j] + (unlimited_flux - flux) * s.outflow[j]
        )


@compile_cached
def _update_wave_forcing(s: State) -> None:
    """Update the force of Dingemans et al. (1987): dissipation and the set-down potential."""
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        per_depth, per_speed = ONE / max(s.depth[k], DRY_DEPTH), ONE / s.speed[k]
        s.orbital[k] = s.orbital_ratio[k] * np.sqrt(s.energy[k] / ENERGY_PER_HEIGHT_SQUARED)
        s.set_down[k] = (s.group_speed[k] * per_speed - HALF) * s.energy[k] * per_depth / GRAVITY
        force = s.roller_dissipation[k] * per_speed
        s.force_x[k], s.force_y[k] = force * s.cosine[k], force * s.sine[k]
        drift = (s.energy[k] + TWO * s.roller[k]) * per_speed * per_depth
        s.drift_x[k], s.drift_y[k] = drift * s.cosine[k], drift * s.sine[k]


@compile_cached
def solve_waves(s: State, p: Physics, condition: WaveCondition) -> None:
    g = get_mesh(s)
    _update_dispersion(s, condition.period)
    _apply_offshore_boundary(s, condition)
    for i in range(NEXT, g.end // g.stride):
        row = i * g.stride
        _initialise_row(s, row, p, condition.period)
        _apply_breaking(s, row, p, condition.period)
        for sweep in range(2):
            _propagate_row(s, row, sweep == 1)
            _apply_breaking(s, row, p, condition.period)
        _finalize_row(s, row, p)
    _update_wave_forcing(s)
