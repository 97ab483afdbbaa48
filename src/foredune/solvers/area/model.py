"""Run the model on one grid. x increases landward, and levels are positive up."""

from collections.abc import Iterable

import numpy as np

from foredune.solvers import UnstableError
from foredune.solvers.area.bed import update_bed
from foredune.solvers.area.flow import solve_flow, update_wet_mask
from foredune.solvers.area.physics import SEDIMENT_DENSITY, WATER_DENSITY, Physics, WaveCondition
from foredune.solvers.area.state import create_initial_state, get_padded_field
from foredune.solvers.area.transport import ASYMMETRY_FACTOR, SKEWNESS_FACTOR, solve_transport
from foredune.solvers.area.waves import solve_waves
from foredune.solvers.jit import f32
from foredune.solvers.sediment import Sediment, compute_reduced_gravity, compute_sediment_constants
from foredune.solvers.stream_function import Array
from foredune.solvers.wave_shape import build_wave_shape_table

SEDIMENT_TOLERANCE_M = 1e-6  # as a mean over the grid
_MIN_STEP_S = 1.0
_MAX_SWEEPS_TIMES_DX = 2000  # m; limits the sweeps if an eddy does not converge


class AreaSolver:
    """Evolves a bed of shape (cross-shore, alongshore) under stationary waves and currents.

    The flow has converged when the net force is below `tolerance` times the bed friction. The
    residual is mostly short pseudo-time oscillations, which average out over the bed steps.
    """

    def __init__(
        self,
        bed: Array,
        dx: float,
        widths: Array,
        physics: Physics,
        bed_step: float = 1.0,
        tolerance: float = 0.5,
    ) -> None:
        self._states = create_initial_state(bed, dx, widths)
        self._state = self._states[0]
        self._physics = Physics._make(map(f32, physics))
        self._bed_step, self._tolerance = bed_step, tolerance
        self._max_sweeps = int(_MAX_SWEEPS_TIMES_DX * self._state["per_dx"] / tolerance)
        self._areas = np.broadcast_to(widths / float(self._state["per_dx"]), bed.shape)
        self._initial_bed = np.array(bed, float)
        shape = build_wave_shape_table("ruessink")
        onshore = SKEWNESS_FACTOR * shape.skewness - ASYMMETRY_FACTOR * shape.asymmetry
        self._state["shape_table"] = onshore.ravel()

    def get_field(self, name: str) -> np.ndarray:
        """Return a copy of the field `name` of `state.FIELDS`, without ghost cells."""
        return get_padded_field(self._state, name)[1:-1, 1:-1].copy()

    @property
    def bed(self) -> Array:
        return self.get_field("exact_bed")

    @property
    def iteration_counts(self) -> tuple[int, int]:
        """The number of bed steps and the number of flow sweeps so far."""
        return int(self._state["steps"]), int(self._state["sweeps"])

    @property
    def sediment_inflow_m3(self) -> float:
        """The net sediment volume, pores included, that has entered through the open boundaries."""
        return float(self._state["sediment_inflow"])

    @property
    def sediment_error_m(self) -> float:
        volume_change = ((self.bed - self._initial_bed) * self._areas).sum()
        return float((volume_change - self.sediment_inflow_m3) / self._areas.sum())

    def _build_sediment(self, period: float) -> Sediment:
        reduced_gravity, d50 = (
            compute_reduced_gravity(SEDIMENT_DENSITY, WATER_DENSITY),
            float(self._physics.d50),
        )
        bed_sediment, suspended_sediment = (
            compute_sediment_constants(size, 1.5 * size, reduced_gravity, period, 0, False)
            for size in (d50, d50 * float(self._physics.fac_dss))
        )
        return bed_sediment._replace(suspended_factor=suspended_sediment.suspended_factor)

    def _solve_waves_and_flow(self, condition_f32: WaveCondition, max_sweeps: int) -> None:
        s, p = self._state, self._physics
        s["tide"] = condition_f32.level
        update_wet_mask(s, f32(0.3 * condition_f32.hs))
        solve_waves(s, p, condition_f32)
        solve_flow(s, p, f32(self._tolerance), max_sweeps)

    def solve_steady_state(self, condition: WaveCondition, iterations: int) -> None:
        """Solve for waves, currents and sediment fluxes, without updating the bed."""
        condition_f32 = WaveCondition._make(map(f32, condition))
        for _ in range(iterations):
            self._solve_waves_and_flow(condition_f32, self._max_sweeps)
        solve_transport(
            self._state, self._physics, self._build_sediment(condition.period), condition_f32.period
        )

    def advance_bed(self, conditions: Iterable[WaveCondition]) -> None:
        s, p = self._state, self._physics
        for condition in conditions:
            condition_f32, sediment = (
                WaveCondition._make(map(f32, condition)),
                self._build_sediment(condition.period),
            )
            # A short first solution, so that the waves are computed with their own set-up.
            self._solve_waves_and_flow(condition_f32, self._max_sweeps // 4)
            remaining = float(condition.duration)
            while remaining > 0:
                self._solve_waves_and_flow(condition_f32, self._max_sweeps)
                max_step = self._bed_step / solve_transport(s, p, sediment, condition_f32.period)
                if not max_step > _MIN_STEP_S:
                    raise UnstableError("the morphological time step collapsed")
                step = remaining / np.ceil(remaining / max_step)
                update_bed(s, p, f32(step))
                s["steps"] += 1
                remaining -= step
        if not abs(self.sediment_error_m) < SEDIMENT_TOLERANCE_M:
            raise UnstableError(f"a balance error of {self.sediment_error_m:.1e} m of sediment")
