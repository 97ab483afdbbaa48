"""Bed update. Every term is an exchange between cells, so sediment is conserved."""

import numpy as np

from foredune.solvers.area.physics import POROSITY, Physics
from foredune.solvers.area.state import NEXT, State, fill_sea_row, get_mesh, get_neighbours
from foredune.solvers.jit import ONE, TINY, ZERO, compile_cached, compile_inline, f32

_WET_SLOPE = f32(0.15)  # as in `surfbeat`


@compile_inline
def _compute_avalanching(s: State, cell: int, neighbour: int, per_gap: float) -> float:
    """Return the thickness (m) that avalanches from `cell` to `neighbour`, if either is wet."""
    drop = s.bed[cell] - s.bed[neighbour]
    excess = max(abs(drop) - _WET_SLOPE / (per_gap + TINY), ZERO)
    return f32(0.2) * np.copysign(excess, drop) * max(s.wet[cell], s.wet[neighbour])


@compile_cached
def _convert_fluxes_to_volumes(s: State, dt: float) -> None:
    """Convert the fluxes to bed volumes per metre of face, and add avalanching."""
    g = get_mesh(s)
    bulk = dt / f32(1 - POROSITY)
    for k in range(g.stride, g.end):
        transported = s.flux_x[k] * bulk * g.per_dx
        s.flux_x[k] = (transported + _compute_avalanching(s, k, k + g.stride, g.per_dx)) / g.per_dx
    for k in range(g.stride, g.end):
        per_width = max(s.per_width[k], s.per_width[k + NEXT]) + TINY
        s.flux_y[k] = (
            s.flux_y[k] * bulk + _compute_avalanching(s, k, k + NEXT, s.per_gap[k]) / per_width
        )
    last_row = g.rows * g.stride
    for j in range(g.stride):
        s.flux_x[j], s.flux_x[last_row + j] = s.flux_x[j] * bulk, ZERO


@compile_cached
def _erode_dry_cells(s: State, p: Physics) -> None:
    """Transfer the fraction `theta_sd` of each wet cell's erosion to its dry neighbours."""
    g = get_mesh(s)
    for k in range(g.stride, g.end):
        sea, land, before, after = get_neighbours(g, k)
        erosion = (s.flux_x[k] - s.flux_x[sea]) * g.per_dx
        erosion += (s.flux_y[k] - s.flux_y[before]) * s.per_width[k]
        # Each dry neighbour erodes in proportion to the length of the shared face, and never below
        # the bed level of the wet cell.
        dry_contact = ((ONE - s.wet[sea]) + (ONE - s.wet[land])) * g.per_dx
        alongshore_contact = (ONE - s.wet[before]) * s.per_gap[before] + (
            ONE - s.wet[after]
        ) * s.per_gap[k]
        dry_contact += alongshore_contact
        s.dry_erosion[k] = p.theta_sd * s.wet[k] * max(erosion, ZERO) / (dry_contact + TINY)
    for k in range(g.stride, min(g.end, g.rows * g.stride)):
        land = k + g.stride
        rise = s.bed[land] - s.bed[k]
        s.flux_x[k] += min(s.dry_erosion[land] * (ONE - s.wet[k]), max(-rise, ZERO) / g.per_dx)
        s.flux_x[k] -= min(s.dry_erosion[k] * (ONE - s.wet[land]), max(rise, ZERO) / g.per_dx)
    for k in range(g.stride, g.end):
        after = k + NEXT
        rise = (s.bed[after] - s.bed[k]) / s.per_gap[k] if s.per_gap[k] > ZERO else ZERO
        s.flux_y[k] += min(s.dry_erosion[after] * (ONE - s.wet[k]), max(-rise, ZERO))
        s.flux_y[k] -= min(s.dry_erosion[k] * (ONE - s.wet[after]), max(rise, ZERO))


@compile_cached
def update_bed(s: State, p: Physics, dt: float) -> None:
    g = get_mesh(s)
    _convert_fluxes_to_volumes(s, dt)
    _erode_dry_cells(s, p)
    per_dx, inflow = np.float64(g.per_dx), 0.0
    for i in range(NEXT, g.end // g.stride):
        row = i * g.stride
        for j in range(g.stride):
            k = row + j
            erosion = (np.float64(s.flux_x[k]) - s.flux_x[k - g.stride]) * per_dx
            erosion += (np.float64(s.flux_y[k]) - s.flux_y[k - NEXT]) * s.exact_per_width[j]
            s.exact_bed[k] -= erosion
            s.bed[k] = s.exact_bed[k]
        inflow += (np.float64(s.flux_y[row]) - s.flux_y[row + g.stride - NEXT - NEXT]) / per_dx
    for j in range(NEXT, g.stride - NEXT):
        inflow += s.flux_x[j] / s.exact_per_width[j]
    s.sediment_inflow += inflow
    fill_sea_row(s, s.bed)
