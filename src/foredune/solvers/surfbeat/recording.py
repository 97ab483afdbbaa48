"""Recording of values at given times and statistics over intervals. It never alters the step."""

from typing import NamedTuple

import numpy as np

from foredune.solvers.jit import HALF, ZERO, compile_inline
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.state import SEA, State


class SeriesBuffer(NamedTuple):
    times: np.ndarray
    rows: np.ndarray  # indices in `FIELDS`
    cells: np.ndarray
    values: np.ndarray  # (time, row, cell)
    next_index: np.ndarray  # shape (1,): the index in `times` of the next sample


class StatisticsBuffer(NamedTuple):
    edges: np.ndarray
    rows: np.ndarray
    moments: np.ndarray  # (interval, row, [sum, sum of squares], point)
    extremes: np.ndarray  # (interval, row, [minimum, maximum], point)
    weights: np.ndarray


@compile_inline
def update_diagnostics(s: State, p: Physics) -> None:
    """Fill the fields that only the output needs."""
    for i in range(s.last + 2 - SEA):
        j = SEA + i
        depth = s.level[j] - s.bed[j]
        wet = depth > p.dry_depth
        velocity = HALF * (s.velocity[j - 1] + s.velocity[j])
        eulerian = velocity - HALF * (s.stokes[j - 1] + s.stokes[j])
        alongshore = s.longshore[j] - s.longshore_stokes[j]
        s.water[j] = depth if wet else ZERO
        s.surface[j] = s.bed[j] + s.water[j]
        s.cell_velocity[j] = velocity if wet else ZERO
        s.cell_eulerian[j] = eulerian if wet else ZERO
        s.longshore_eulerian[j] = alongshore if wet else ZERO
    s.cell_velocity[SEA], s.cell_eulerian[SEA] = s.velocity[SEA], s.velocity[SEA] - s.stokes[SEA]


@compile_inline
def is_due(series: SeriesBuffer, time: float) -> bool:
    return series.next_index[0] < series.times.size and series.times[series.next_index[0]] <= time


@compile_inline
def sample_fields(
    series: SeriesBuffer, fields: np.ndarray, start: float, end: float, is_step_end: bool
) -> None:
    """Interpolate linearly to each output time between `start` and `end`.

    It is called before and after the step, and each call adds the weighted state at that moment.
    """
    index = series.next_index[0]
    while index < series.times.size and series.times[index] <= end:
        step_fraction = (series.times[index] - start) / (end - start)
        weight = step_fraction if is_step_end else 1 - step_fraction
        for r in range(series.rows.size):
            row, values = fields[series.rows[r]], series.values[index, r]
            for c in range(series.cells.size):
                values[c] += weight * row[series.cells[c]]
        index += 1
    if is_step_end:
        series.next_index[0] = index


@compile_inline
def accumulate_statistics(
    stats: StatisticsBuffer, fields: np.ndarray, start: float, end: float
) -> None:
    """Add the current state to `stats`, weighted by the time from `start` to `end`."""
    interval = max(int(np.searchsorted(stats.edges, start, side="right")) - 1, 0)
    while interval < stats.weights.size and stats.edges[interval] < end:
        weight = min(end, stats.edges[interval + 1]) - max(start, stats.edges[interval])
        stats.weights[interval] += weight
        for r in range(stats.rows.size):
            row = fields[stats.rows[r]][SEA:]
            sums, squares = stats.moments[interval, r, 0], stats.moments[interval, r, 1]
            minima, maxima = stats.extremes[interval, r, 0], stats.extremes[interval, r, 1]
            for j in range(sums.size):
                value = row[j]
                sums[j] += weight * value
                squares[j] += weight * value * value
            for j in range(sums.size):
                minima[j], maxima[j] = min(minima[j], row[j]), max(maxima[j], row[j])
        interval += 1
