"""Time the area engine on small and large grids, and on short and long periods.

    python benchmarks/area.py

The cases are synthetic. Exits 1 if a sweep of the flow, including all other work, exceeds
`MAX_NS_PER_CELL_SWEEP`, which indicates that a loop is no longer vectorised.
"""

import re
import resource
import sys
import tempfile
import time
from pathlib import Path

from foredune.engines.area.config import AreaConfig
from foredune.engines.area.example import write_bathymetry, write_waves
from foredune.engines.parameters import KROON_PARAMETERS
from foredune.ensemble.runner import LOG_NAME

MAX_NS_PER_CELL_SWEEP = 8
MIDRANGE_PARAMETERS = {
    name: (parameter.low + parameter.high) / 2 for name, parameter in KROON_PARAMETERS.items()
}
# Cross-shore and alongshore cell size, and the end of a run that starts in October 2020.
CASES = [(25, 50, "2021-02-01"), (25, 50, "2024-02-01"), (8, 16, "2020-11-01")]


def time_case(case_directory: Path, cross_shore_m: float, alongshore_m: float, end: str) -> float:
    settings = AreaConfig(
        bathymetry={"file": str(case_directory / "bed.csv")},
        waves={"file": str(case_directory / "waves.csv")},
        shore_normal_deg=270,
        start="2020-10-01",
        end=end,
        tide_amplitude_m=0.7,
        cross_shore_cell_m=cross_shore_m,
        alongshore_cell_m=alongshore_m,
    )
    engine = settings.create_runner(frozenset())
    engine.prepare()
    started = time.process_time()
    model = settings.load_template()
    run = model.render(MIDRANGE_PARAMETERS)
    set_up = time.process_time() - started
    for name, content in run.files.items():
        (case_directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
    started, wall = time.process_time(), time.perf_counter()
    engine.run(case_directory, 0, float("inf"))
    cpu, wall = time.process_time() - started, time.perf_counter() - wall
    sweeps = int(re.findall(r"(\d+) sweeps", (case_directory / LOG_NAME).read_text())[0])
    ns_per_cell_sweep = 1e9 * cpu / sweeps / model.grid.bed.size
    planned = settings.estimate_resources().estimate_seconds(run.cost_units)
    print(
        f"{model.grid.bed.size:6} cells, {model.duration_s / 86400:4.0f} days: set-up {set_up:.2f} "
        f"s, run {cpu:.2f} s of CPU ({wall:.2f} s wall, {planned:.2f} "
        f"s planned), {ns_per_cell_sweep:.1f} ns for each cell and sweep"
    )
    return ns_per_cell_sweep


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_bathymetry(Path(name, "bed.csv"))
        write_waves(Path(name, "waves.csv"))
        slowest = max(time_case(Path(name), *case) for case in CASES)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    sys.exit(slowest > MAX_NS_PER_CELL_SWEEP)
