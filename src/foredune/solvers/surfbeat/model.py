"""Run the model on one profile."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from foredune.solvers import UnstableError
from foredune.solvers.sediment import (
    REFERENCE_D50,
    compute_reduced_gravity,
    compute_sediment_constants,
)
from foredune.solvers.stream_function import Array
from foredune.solvers.surfbeat.boundary import BoundarySegment
from foredune.solvers.surfbeat.physics import Physics
from foredune.solvers.surfbeat.recording import SeriesBuffer, StatisticsBuffer
from foredune.solvers.surfbeat.state import (
    FIELDS,
    SEA,
    State,
    compute_cell_widths,
    create_initial_state,
    get_field_rows,
)
from foredune.solvers.surfbeat.stepping import advance_segment
from foredune.solvers.wave_shape import build_wave_shape_table

# A run fails if it gains or loses more than this, as a mean over the length of the profile.
WATER_TOLERANCE_M = 1e-3
WATER_TOLERANCE_M_PER_HOUR = 1e-4  # levels are float32, and their rounding adds up over a long run
SEDIMENT_TOLERANCE_M = 1e-6
MAX_VELOCITY_M_PER_S = 15.0  # a dam break in 5.7 m of water; breaches reach about 6 m/s


@dataclass(frozen=True)
class OutputRequest:
    """Fields to record, by their names in `FIELDS`. For statistics, `times` are interval edges."""

    fields: Sequence[str] = ()
    times: Array = field(default_factory=lambda: np.empty(0))
    points: Sequence[int] | None = None  # all grid points by default


@dataclass(frozen=True)
class Result:
    bed: Array
    snapshots: dict[str, Array]  # (time, point)
    points: dict[str, Array]
    statistics: dict[str, dict[str, Array]]  # mean, var, min and max, each (interval, point)
    water_error_m: float
    sediment_error_m: float
    cycles: int
    peak_velocity_m_per_s: float  # at any face, sampled every few cycles


def _get_field_indices(request: OutputRequest) -> np.ndarray:
    return np.array([FIELDS.index(name) for name in request.fields], np.uint64)


def _allocate_series(request: OutputRequest, point_count: int) -> SeriesBuffer:
    cells = np.arange(point_count) if request.points is None else np.array(request.points)
    times = np.array(request.times if request.fields else [], float)
    values = np.zeros((times.size, len(request.fields), cells.size), np.float32)
    return SeriesBuffer(
        times,
        _get_field_indices(request),
        (cells + SEA).astype(np.uint64),
        values,
        np.zeros(1, int),
    )


def _allocate_statistics(request: OutputRequest, point_count: int) -> StatisticsBuffer:
    shape = (max(request.times.size - 1, 0), len(request.fields), 2, point_count)
    extremes = np.empty(shape, np.float32)
    extremes[:, :, 0], extremes[:, :, 1] = 1e30, -1e30
    edges = np.array(request.times, float)
    return StatisticsBuffer(
        edges, _get_field_indices(request), np.zeros(shape), extremes, np.zeros(shape[0])
    )


def _summarise_statistics(
    request: OutputRequest, stats: StatisticsBuffer
) -> dict[str, dict[str, Array]]:
    moments = stats.moments / stats.weights[:, None, None, None]
    return {
        name: {
            "mean": moments[:, r, 0],
            "var": np.maximum(moments[:, r, 1] - moments[:, r, 0] ** 2, 0),
            "min": stats.extremes[:, r, 0],
            "max": stats.extremes[:, r, 1],
        }
        for r, name in enumerate(request.fields)
    }


def _load_wave_shape(state: State, p: Physics) -> None:
    shape = build_wave_shape_table("ruessink" if p.ruessink_shape else "stream_function")
    onshore = p.skewness_factor * shape.skewness - p.asymmetry_factor * shape.asymmetry
    state["shape_table"] = (onshore * (p.d50 / REFERENCE_D50) ** p.grain_size_exponent).ravel()
    bore_rate = shape.period_over_bore_interval.ravel() / p.bore_interval_factor
    state["bore_table"] = p.turbulence * (bore_rate if p.bore_averaged else 1.0)


def simulate(
    x: Array,
    bed: Array,
    segments: Sequence[BoundarySegment],
    tide: Array,
    physics: Physics,
    *,
    hard_bed: Array | None = None,
    snapshots: OutputRequest | None = None,
    points: OutputRequest | None = None,
    statistics: OutputRequest | None = None,
) -> Result:
    """Simulate from time 0 to the end of the last boundary segment. All times are seconds of flow.

    Args:
        x: Cross-shore positions (m), increasing landward, shape (point,).
        bed: Initial bed levels (m, positive up), shape (point,).
        segments: Consecutive offshore boundary segments.
        tide: Rows of times, offshore water levels and, optionally, water levels behind the dune.
        physics: Coefficients and options.
        hard_bed: Level of the non-erodible layer (m), shape (point,).
        snapshots: Fields to record on the whole grid.
        points: Fields to record at single grid points.
        statistics: Fields to summarise over time intervals.

    Raises:
        UnstableError: The solution diverges, or a volume balance exceeds its tolerance.
    """
    snapshots, points, statistics = (r or OutputRequest() for r in (snapshots, points, statistics))
    # Constant outside the table.
    tide_times = np.union1d(tide[0], [0, segments[-1].end + 60])
    tide = np.array([tide_times, *(np.interp(tide_times, tide[0], tide[row]) for row in (1, -1))])
    sea_level, back_level = (np.interp(0, tide_times, levels) for levels in tide[1:])
    level = np.where(np.arange(x.size) <= bed.argmax(), sea_level, back_level)
    states = create_initial_state(x, bed, level, hard_bed)
    state, fields = states[0], get_field_rows(states)
    _load_wave_shape(state, physics)
    grid = slice(SEA, SEA + x.size)
    widths = compute_cell_widths(x)[1:-1]

    def compute_volumes() -> Array:
        depth = state["level"][grid].astype(float) - state["bed"][grid]
        return np.array([depth[1:-1] @ widths, state["exact_bed"][grid][1:-1] @ widths])

    initial_volumes = compute_volumes()
    snapshot_series, point_series = (
        _allocate_series(snapshots, x.size),
        _allocate_series(points, x.size),
    )
    stats = _allocate_statistics(statistics, x.size)
    p = physics.to_single_precision()
    reduced_gravity = compute_reduced_gravity(physics.sediment_density, physics.water_density)
    for segment in segments:
        sediment = compute_sediment_constants(
            physics.d50,
            physics.d90,
            reduced_gravity,
            segment.period,
            p.grain_size_exponent,
            p.soulsby,
        )
        # Convert to float, so that the kernel is compiled for one signature only.
        typed_segment = BoundarySegment._make([*map(float, segment[:-2]), *segment[-2:]])
        completed = advance_segment(
            states,
            fields,
            p,
            sediment,
            typed_segment,
            tide,
            hard_bed is not None,
            snapshot_series,
            point_series,
            stats,
        )
        if not (completed and np.isfinite(compute_volumes()).all()):
            raise UnstableError(f"the flow became unstable by {state['time']:.0f} s of flow")
        if state["peak_velocity"] > MAX_VELOCITY_M_PER_S:
            raise UnstableError(
                f"the velocity reached {state['peak_velocity']:.0f} m/s by {state['time']:.0f} s "
                f"of flow, above the limit of {MAX_VELOCITY_M_PER_S:g} m/s"
            )

    water_error, sediment_error = (
        compute_volumes() - initial_volumes - [state["water_inflow"], state["sediment_inflow"]]
    ) / widths.sum()
    water_tolerance = WATER_TOLERANCE_M + WATER_TOLERANCE_M_PER_HOUR * state["time"] / 3600
    if abs(water_error) > water_tolerance or abs(sediment_error) > SEDIMENT_TOLERANCE_M:
        raise UnstableError(
            f"balance errors of {water_error:.1e} m of water, {sediment_error:.1e} m of sediment"
        )
    return Result(
        bed=np.r_[state["exact_bed"][grid][:-1], state["bed"][grid][-1]],
        snapshots={name: snapshot_series.values[:, r] for r, name in enumerate(snapshots.fields)},
        points={name: point_series.values[:, r] for r, name in enumerate(points.fields)},
        statistics=_summarise_statistics(statistics, stats),
        water_error_m=float(water_error),
        sediment_error_m=float(sediment_error),
        cycles=int(state["cycles"]),
        peak_velocity_m_per_s=float(state["peak_velocity"]),
    )
