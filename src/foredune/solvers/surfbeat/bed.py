"""Bed update: the sediment balance, avalanching, and the non-erodible layer.

Every change is a volume moved across a face (`exchange`), so sediment is conserved by construction.
"""

import numpy as np

from foredune.solvers.jit import ONE, TINY, ZERO, compile_inline, f32
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import FIRST, LANES, SEA, State

_MAX_AVALANCHE_FRACTION = f32(0.45)  # of the excess height, in one pass


@compile_inline
def _limit_erosion_at_hard_layer(s: State, start: int, end: int, scale: float) -> None:
    for i in range(end - start):
        j = max(start, FIRST) + i
        outflow = scale * (max(s.exchange[j], ZERO) - min(s.exchange[j - 1], ZERO))
        available = max(s.bed[j] - s.hard_bed[j], ZERO) * s.width[j]
        s.scratch[j] = min(available / (outflow + TINY), ONE)
    s.scratch[end] = ZERO
    for i in range(end - start):
        j = max(start, FIRST) + i
        landward, seaward = s.scratch[j], s.scratch[j + 1]
        s.exchange[j] *= landward if s.exchange[j] > ZERO else seaward


@compile_inline
def _apply_exchange(s: State, start: int, end: int, scale: float, hard_layer: bool) -> None:
    if hard_layer:
        _limit_erosion_at_hard_layer(s, start, end, scale)
    for i in range(end - start):
        j = max(start, FIRST) + i
        gain = scale * s.per_width[j] * s.inside[j] * (s.exchange[j - 1] - s.exchange[j])
        s.exact_bed[j] += gain
        bed = f32(s.exact_bed[j])
        s.level[j] += bed - s.bed[j]  # the level follows the bed, which conserves water
        s.bed[j] = bed
    s.bed[s.last + 1], s.level[s.last + 1] = s.bed[s.last], s.level[s.last]


@compile_inline
def update_bed(s: State, end: int, p: Physics, dt: float, hard_layer: bool) -> None:
    scale = p.morfac * dt / (ONE - p.porosity)
    s.exchange[end - 1] *= ZERO if end - 1 < s.last else ONE
    _apply_exchange(s, FIRST, end, scale, hard_layer)
    s.sediment_inflow += scale * (s.exchange[SEA] - (s.exchange[s.last] if end > s.last else ZERO))


@compile_inline
def _compute_excess_height(s: State, j: int, p: Physics, margin: float) -> float:
    """Return the drop across face `j` beyond the critical slope, positive if it falls landward."""
    depth = max(s.level[j] - s.bed[j], s.level[j + 1] - s.bed[j + 1])
    slope = p.wet_slope if depth > p.wet_slope_depth + p.dry_depth else p.dry_slope
    drop, stable = s.bed[j] - s.bed[j + 1], margin * slope * s.spacing[j]
    return (drop - min(max(drop, -stable), stable)) * s.inside[j + 1]


@compile_inline
def find_steep_range(s: State, wet_end: int, p: Physics) -> tuple[int, int]:
    """Return the range of faces that may avalanche before the next update, aligned to `LANES`."""
    start, end = np.int32(wet_end), np.int32(FIRST)
    for i in range(s.last - FIRST):
        j = FIRST + i
        steep = _compute_excess_height(s, j, p, f32(0.9)) != ZERO
        start = np.int32(min(start, np.int32(j) if steep else np.int32(wet_end)))
        end = np.int32(max(end, np.int32(j) if steep else np.int32(FIRST)))
    shore = max(wet_end - 2 * LANES, FIRST)
    first = max(min(int(start) - 2, shore), FIRST) // LANES * LANES
    return first, max((int(end) + 2) // LANES * LANES + LANES, wet_end)


@compile_inline
def apply_avalanching(
    s: State, start: int, end: int, p: Physics, swash: float, relative_step: float, hard_layer: bool
) -> None:
    """Relax slopes above the critical slope.

    `relative_step` is the time step divided by the avalanching time scale. On cells shorter than
    `swash`, the length scale of the long-wave swash, the rate is that of a diffusion, which does
    not depend on the grid.
    """
    max_per_spacing = ZERO
    for i in range(end - start):
        j = max(start, FIRST) + i
        max_per_spacing = max(max_per_spacing, s.per_spacing[j])
    pass_count = np.ceil(
        relative_step * max((swash * max_per_spacing) ** 2, ONE) / _MAX_AVALANCHE_FRACTION
    )
    relative_step /= pass_count
    s.exchange[start - 1] = ZERO
    for _ in range(int(pass_count)):
        moved_volume = ZERO
        for i in range(end - start):
            j = max(start, FIRST) + i
            rate = relative_step * max((swash * s.per_spacing[j]) ** 2, ONE)
            s.exchange[j] = rate * _compute_excess_height(s, j, p, ONE) * s.spacing[j]
            moved_volume += abs(s.exchange[j])
        if moved_volume < f32(1e-6):
            return
        s.exchange[end - 1] = ZERO
        _apply_exchange(s, start, end, ONE, hard_layer)
