"""Run one case on the built-in solver."""

from pathlib import Path

import numpy as np

from foredune.engines.surfbeat.case import Case
from foredune.engines.surfbeat.output import write_output
from foredune.engines.verification import require_plausible
from foredune.ensemble.failures import RunError
from foredune.ensemble.plausibility import WaterLevelRange, validate_profiles
from foredune.solvers.surfbeat.boundary import (
    SeaState,
    SynthesisConfig,
    synthesise_boundary_segments,
)
from foredune.solvers.surfbeat.model import Result, simulate
from foredune.solvers.surfbeat.physics import Physics

REJECTED_NAME = "xboutput.rejected.nc"


def _validate_bed(case: Case, result: Result, end_s: float) -> None:
    """Check the final bed and any snapshots, whatever output the case requests."""
    bed_levels = np.vstack([case.bed, *result.snapshots.get("bed", []), result.bed])
    water_level = np.interp(case.tide[0].clip(0, end_s), case.tide[0], case.tide[1])
    require_plausible(bed_levels)
    water_levels = WaterLevelRange(water_level.min(), water_level.max())
    validate_profiles(bed_levels, case.output.positions, water_levels)


def solve_case(case: Case, output_path: Path, seed: int) -> Result:
    """Simulate `case` with the wave phases of `seed`, and write netCDF to `output_path`.

    Raises:
        RunError: If the result is implausible. It is then written to `REJECTED_NAME` instead.
        UnstableError: If the time step collapses.
    """
    depth = float(np.interp(0, case.tide[0], case.tide[1]) - case.bed[0])
    segments = synthesise_boundary_segments(
        case.sea_states, depth, case.synthesis, seed if case.random_phases else None
    )
    plan, end_s = case.output, segments[-1].end
    result = simulate(
        case.x,
        case.bed,
        segments,
        case.tide,
        case.physics,
        hard_bed=case.hard_bed,
        snapshots=plan.build_request(plan.snapshots, end_s),
        points=plan.build_request(plan.points, end_s),
        statistics=plan.build_request(plan.statistics, end_s),
    )
    try:
        _validate_bed(case, result, end_s)
    except RunError:
        output_path = output_path.with_name(REJECTED_NAME)
        raise
    finally:
        write_output(output_path, plan, result, case.bed, case.physics.water_density)
    return result


def compile_kernels() -> None:
    """Compile or load the kernels once, before worker processes are forked."""
    segments = synthesise_boundary_segments(
        [SeaState(1, 8, 0, 3.3, 10, 1)], 5, SynthesisConfig(), None
    )
    simulate(np.arange(8.0) * 10, np.full(8, -5.0), segments, np.zeros((2, 1)), Physics())
