"""The time loop. Each process uses the largest time step at which it is stable and accurate.

A cycle is two flow steps and one wave and sediment step. Quantities that vary at the scale of wave
groups (wave shape, breaker delay, mixing, the wet range and the steep range) are updated every
`_CYCLES_PER_UPDATE` cycles. Offshore, where cells are long and the water is deep, the closures are
evaluated less often still.
"""

import numpy as np

from foredune.solvers.jit import HALF, ONE, ZERO, compile_cached, compile_inline, f32
from foredune.solvers.linear_waves import GRAVITY, solve_dispersion
from foredune.solvers.sediment import Sediment
from foredune.solvers.surfbeat import bed, flow, recording, transport, waves
from foredune.solvers.surfbeat.boundary import BoundarySegment
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import FIRST, LANES, SEA, State

_FLOW_STEPS = 2
_CYCLES_PER_UPDATE = 4
_SAFETY = f32(0.9)  # the crossing rate may rise in the first of the two flow steps
_MIN_CYCLE_S = 1e-4


@compile_inline
def _find_wet_end(s: State, p: Physics) -> int:
    """Return the end index, aligned to `LANES`, of the cells that may be wet by the next update."""
    shore = s.last
    while shore > FIRST and s.level[shore] - s.bed[shore] <= p.dry_depth:
        shore -= 1
    max_wet_index = min(shore + _FLOW_STEPS * _CYCLES_PER_UPDATE, s.last + 1)
    return max_wet_index // LANES * LANES + LANES


@compile_inline
def _find_offshore_end(s: State, end: int) -> int:
    """Return the end index, aligned to `LANES`, of the cells that change little between updates."""
    j = FIRST
    while (
        j < end
        and s.crossing_rate[j] < HALF * s.max_crossing_rate
        and s.depth[j] > s.height[j] + ONE
    ):
        j += LANES // 4
    return max(j - LANES // 4, FIRST) // LANES * LANES


@compile_inline
def _interpolate_boundary(segment: BoundarySegment, series: np.ndarray, time: float) -> float:
    position = (time - segment.start) / segment.interval
    index = min(max(int(position), 0), series.size - 2)
    return f32(series[index] + (position - index) * (series[index + 1] - series[index]))


@compile_cached
def advance_segment(
    states: np.ndarray,
    fields: np.ndarray,
    p: Physics,
    sediment: Sediment,
    segment: BoundarySegment,
    tide: np.ndarray,
    hard_layer: bool,
    snapshots: recording.SeriesBuffer,
    points: recording.SeriesBuffer,
    statistics: recording.StatisticsBuffer,
) -> bool:
    """Advance to the end of `segment`. Return False if the step falls below `_MIN_CYCLE_S`."""
    s = states[0]
    omega = f32(2 * np.pi / segment.period)
    speed = solve_dispersion(omega, max(s.level[FIRST] - s.bed[SEA], p.dry_depth))[0]
    wave = waves.RepresentativeWave(
        f32(segment.period),
        omega,
        f32(segment.mean_sine / speed),
        f32(segment.mean_sine_squared / speed**2),
    )
    oblique = abs(segment.mean_sine) > 1e-6 or np.any(s.longshore[: s.last] != ZERO)
    # The infragravity swash of Stockdon et al. (2006), with XBeach's factor for Hrms.
    swash = f32(0.078 * np.sqrt(segment.height * GRAVITY * segment.period**2 / (2 * np.pi)))

    update_count = row = 0
    while s.time < segment.end:
        end = _find_wet_end(s, p)
        steep_start, steep_end = bed.find_steep_range(s, end, p)
        inshore = _find_offshore_end(s, end)
        slow_start = inshore if update_count % _CYCLES_PER_UPDATE else FIRST
        update_count += 1
        update_time = s.time
        while row < tide.shape[1] - 2 and tide[0, row + 1] <= update_time:
            row += 1
        tide_time, per_second = tide[0, row], 1 / (tide[0, row + 1] - tide[0, row])
        sea_level, sea_rate = tide[1, row], (tide[1, row + 1] - tide[1, row]) * per_second
        back_level, back_rate = tide[2, row], (tide[2, row + 1] - tide[2, row]) * per_second
        for cycle in range(_CYCLES_PER_UPDATE):
            start = s.time
            first = inshore if cycle else FIRST
            flow.update_crossing_rate(s, first, end, p)
            s.max_crossing_rate = flow.find_max_magnitude(s.crossing_rate, end)
            max_step = np.float64(_FLOW_STEPS * _SAFETY * p.courant / s.max_crossing_rate)
            if not max_step > _MIN_CYCLE_S:
                return False
            # End the segment with two equal steps, to avoid a very short last step.
            remaining = segment.end - start
            stop = segment.end if remaining <= max_step else start + min(max_step, remaining / 2)
            dt = f32(stop - start)
            due = recording.is_due(snapshots, stop) or recording.is_due(points, stop)
            if due:
                recording.update_diagnostics(s, p)
                recording.sample_fields(snapshots, fields, start, stop, False)
                recording.sample_fields(points, fields, start, stop, False)

            waves.update_dispersion(s, first, end, p, wave)
            waves.step_waves(
                s, end, p, wave, _interpolate_boundary(segment, segment.energy, stop), dt
            )
            if cycle == 0:
                waves.apply_breaker_delay(s, slow_start, end, p, wave)
                waves.update_wave_shape(s, slow_start, end, p, wave)
                flow.update_mixing(s, slow_start, end, p, dt * HALF)
            flow.update_wave_forcing(s, end, p)
            flow.update_drag(s, first, end, p)
            if oblique:
                flow.step_longshore(s, end, p, wave, dt)
            for step in range(_FLOW_STEPS):
                now = start + (step + 0.5) * dt / _FLOW_STEPS
                boundary = flow.FlowBoundary(
                    f32(sea_level + sea_rate * (now - tide_time)),
                    f32(back_level + back_rate * (now - tide_time)),
                    _interpolate_boundary(segment, segment.long_wave_discharge, now),
                )
                flow.step_flow(s, end, p, wave, boundary, dt * f32(1 / _FLOW_STEPS))

            morphology_active = p.morfac > ZERO and p.morphology_start <= start < p.morphology_stop
            if p.transport:
                transport.update_capacity(s, first, end, p, wave, sediment)
                transport.step_transport(s, end, p, sediment, dt)
                if morphology_active:
                    bed.update_bed(s, end, p, dt, hard_layer)
            if morphology_active and p.avalanching:
                relative_step = max(p.morfac, ONE) * dt / (p.avalanching_periods * wave.period)
                bed.apply_avalanching(
                    s, steep_start, steep_end, p, swash, relative_step, hard_layer
                )

            s.time = stop
            s.cycles += 1
            if due:
                recording.update_diagnostics(s, p)
                recording.sample_fields(snapshots, fields, start, stop, True)
                recording.sample_fields(points, fields, start, stop, True)
            if stop >= segment.end:
                break
        s.peak_velocity = max(s.peak_velocity, flow.find_max_magnitude(s.velocity, end))
        if statistics.rows.size:
            recording.update_diagnostics(s, p)
            recording.accumulate_statistics(statistics, fields, update_time, s.time)
    return True
