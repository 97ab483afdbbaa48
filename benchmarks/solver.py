"""Time the 1D solver on short and long storms and on small and large grids.

    python benchmarks/solver.py [--xbeach PATH]

The cases are synthetic, and none was used to tune the solver. With --xbeach the short storms also
run on that binary, side by side. Exits 1 if surfbeat is then less than 200 times as fast.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import time_call

from foredune.cli.solve import solve_cases
from foredune.coastal.case_builder import CaseBuilder
from foredune.coastal.domain import build_model_grid
from foredune.coastal.impact_measures import compute_dune_erosion_volume
from foredune.coastal.storms.hydrograph import SHAPE_TIMES, HydrographTemplate, build_hydrograph
from foredune.engines.surfbeat.solve import compile_kernels
from foredune.engines.xbeach.config import XBeachConfig
from foredune.engines.xbeach.result import read_verified_output
from foredune.ensemble.manifest import write_files

FORCING = HydrographTemplate(0, 1, 12.42, 3, list(1 - np.abs(SHAPE_TIMES)))
SURGE_M = 2.5
TARGET_SPEEDUP = 200
# A berm and a double dune, behind a steep shoreface or a very gentle one.
LAND = [(-60, -1.5), (0, 1), (25, 2.8), (55, 2.6), (70, 6.5), (85, 4), (115, 12), (200, 12)]
SEA = {"small": [(-1000, -30), (-940, -30)], "large": [(-16000, -30), (-15940, -30), (-4000, -6)]}


def write_case(case_directory: Path, grid: str, hours: float) -> int:
    x, z = build_model_grid(*np.array(SEA[grid] + LAND).T, mean_level=0)
    hydrograph = build_hydrograph(FORCING, 6.5, 12.5, SURGE_M, hours)
    builder = CaseBuilder(XBeachConfig(), {})  # without a seed, so that both engines can run it
    render_case = builder.create_renderer(x, z, d50_mm=0.26, d90_mm=0.39)
    write_files(render_case(builder.render_storm(hydrograph))[0], case_directory)
    return x.size


def compute_erosion(case_directory: Path) -> float:
    run = read_verified_output(case_directory)
    return compute_dune_erosion_volume(
        run.x.values, *run.zb.values[[0, -1]], FORCING.mhw_m + SURGE_M
    )


def time_surfbeat(case_directory: Path) -> float:
    """Return the lowest CPU time of three runs, with reading and writing but without start-up."""
    return min(time_call("", solve_cases, [case_directory], 0, 1, True).cpu_s for _ in range(3))


def time_process(command: list[str], case_directory: Path) -> float:
    return time_call(
        "", partial(subprocess.run, command, cwd=case_directory, check=True, capture_output=True)
    ).cpu_s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xbeach", type=Path)
    xbeach = parser.parse_args().xbeach
    compile_kernels()
    rows, speedups = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for grid, hours in (("small", 5), ("large", 5), ("small", 100), ("large", 100)):
            case_directory = Path(scratch, f"{grid}-{hours}")
            points, seconds = write_case(case_directory, grid, hours), time_surfbeat(case_directory)
            dev = compute_erosion(case_directory)
            row = f"{points:5} points {hours:4} h: {seconds:6.3f} s, DEV {dev:5.1f} m3/m"
            if xbeach and hours < 10:
                xbeach_seconds = time_process([str(xbeach.absolute())], case_directory)
                speedups.append(xbeach_seconds / seconds)
                dev = compute_erosion(case_directory)
                row += f"; XBeach {xbeach_seconds:.1f} s, DEV {dev:.1f}; {speedups[-1]:.0f}x"
            rows.append(row)
        command = [sys.executable, "-m", "foredune", "solve", "small-5", "--force"]
        rows.append(f"the first case as a command: {time_process(command, Path(scratch)):.2f} s")
    print("\n".join(rows))
    return int(min(speedups, default=TARGET_SPEEDUP) < TARGET_SPEEDUP)


if __name__ == "__main__":
    sys.exit(main())
