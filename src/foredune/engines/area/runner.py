"""Execute a rendered run on the area solver."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from foredune.engines.area.template import CONDITIONS_NAME, FORMAT, GRID_NAME, RUN_NAME
from foredune.engines.base import EngineRunner, build_bed_history
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.plausibility import WaterLevelRange, validate_no_island
from foredune.ensemble.runner import LOG_NAME
from foredune.io.files import read_json, require_format
from foredune.solvers import UnstableError
from foredune.solvers.area.model import AreaSolver
from foredune.solvers.area.physics import Physics, WaveCondition

_MAX_BED_CHANGE_M = 30
_MAX_DEPOSIT_M = 1.0  # one bed step can fill a wet cell this far above the water level


class AreaRunner(EngineRunner):
    def prepare(self) -> None:
        physics = Physics(**{name: parameter.low for name, parameter in KROON_PARAMETERS.items()})
        solver = AreaSolver(np.linspace([-5] * 4, 1, 4), 25, np.full(4, 25.0), physics)
        solver.advance_bed([WaveCondition(1, 1, 6, 0, 0.4, 0)])

    def run(self, case_directory: Path, seed: int, timeout_s: float) -> xr.Dataset:
        """`timeout_s` is unused: the solver stops as unstable when its time step collapses."""
        run = read_json(case_directory / RUN_NAME)
        require_format(case_directory / RUN_NAME, run["format"], FORMAT)
        grid = xr.load_dataset(case_directory / GRID_NAME, engine="scipy")
        conditions = pd.read_csv(case_directory / CONDITIONS_NAME, index_col="record")
        dx, widths, times_s = float(grid.dx), grid.dy.to_numpy(), np.array(run["output_s"])
        solver = AreaSolver(
            grid.z.to_numpy(), dx, widths, Physics(**run["parameters"]), run["bed_step"]
        )
        bed_levels = [solver.bed]
        condition_rows = conditions[list(WaveCondition._fields)].to_numpy(float)
        for record in range(1, times_s.size):
            try:
                solver.advance_bed(
                    map(WaveCondition._make, condition_rows[conditions.index == record])
                )
                if (change_m := np.abs(solver.bed - bed_levels[0]).max()) > _MAX_BED_CHANGE_M:
                    raise UnstableError(f"the bed changed by {change_m:.0f} m")
            except UnstableError as error:
                (case_directory / LOG_NAME).write_text(f"{self.compute_fingerprint()}: {error}\n")
                raise RunError(
                    FailureReason.UNSTABLE, f"{error} by day {times_s[record] / 86400:.0f}"
                ) from None
            bed_levels.append(solver.bed)
        step_count, sweep_count = solver.iteration_counts
        (case_directory / LOG_NAME).write_text(
            f"{self.compute_fingerprint()}: {len(conditions)} wave conditions, "
            f"{step_count} bed steps, {sweep_count} sweeps of the flow\n"
            f"{solver.sediment_inflow_m3:.0f} m3 entered the domain; balance error "
            f"of {solver.sediment_error_m:.1e} m\n"
        )
        x, y = grid.x.to_numpy(), grid.y.to_numpy()
        area = np.broadcast_to(dx * widths, x.shape)
        water_levels = WaterLevelRange(
            conditions.level.min(), conditions.level.max() + _MAX_DEPOSIT_M
        )
        validate_no_island(
            np.reshape(bed_levels, (len(bed_levels), -1)), (x + 1j * y).ravel(), water_levels
        )
        start = datetime.fromisoformat(run["start"])
        return build_bed_history(times_s, np.array(bed_levels), x, y, area, start, run["warning"])
