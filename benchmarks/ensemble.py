"""Time each step of the dune study, and what the workflow itself costs, at two sizes.

    python benchmarks/ensemble.py [RUNS...]

The study is real, on a synthetic coast. Its engine returns immediately, so all time is overhead.
Exits 1 if a target is missed.
"""

import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from timing import get_cpu_seconds, print_steps, read_config, time_command, write_config

from foredune.cli.init import create_project
from foredune.engines.surfbeat.config import SurfbeatConfig
from foredune.engines.surfbeat.runner import SurfbeatRunner
from foredune.engines.xbeach.keywords import read_rows
from foredune.ensemble.runner import LOG_NAME
from foredune.ensemble.scheduler import read_schedule
from foredune.ensemble.status import read_status
from foredune.ensemble.worker import execute_batch

# planned runs: seconds allowed for a dry run or a no-op, and for status
TARGETS = {12_540: (3, 2), 125_400: (10, 10)}
OVERHEAD_TARGET_MS, FILES_TARGET = 25, 2


class InstantRunner(SurfbeatRunner):
    """Lowers the dune by a few centimetres. Its results have the size of real ones."""

    def prepare(self) -> None:
        pass

    def run(self, case_directory: Path, seed: int, timeout_s: float) -> xr.Dataset:
        x, z = (np.array(read_rows(case_directory / name)[0]) for name in ("x.grd", "bed.dep"))
        (case_directory / LOG_NAME).write_text("instant\n")
        bed_levels = np.array([z, z - (z > 4) * (1 + seed % 9) / 100], np.float32)
        depth = ("x", (4 - bed_levels[0]).clip(0))
        variables = {
            "zb": (("time", "x"), bed_levels),
            "max_depth": depth,
            "sustained_depth": depth,
        }
        return xr.Dataset(variables, {"x": x, "time": [0.0, 1.0]}, {"warning": ""})


def time_cli(command: str, *options: str) -> float:
    return time_command("", command, ".", *options).wall_s


def configure_project(run_count: int) -> None:
    """The design of Athanasiou et al. (2022) at 12,540 runs. Larger ones have more storms."""
    create_project(Path(), "dune", "paper", force=False)
    config = read_config(Path())
    scale = run_count // 12_540
    config["dune"]["profiles"]["candidates"] = 100  # so that every response run is a training run
    config["dune"]["storms"] = {"response": 1, "train": 100 * scale, "benchmark": 20 * scale}
    config["dune"]["training"] = {"paper": {"max_epochs": 1}, "shape": {"steps": 1}}
    config["dune"]["searches"] = {"depths": [], "batch_sizes": [], "storm_counts": []}
    config["dune"]["risk"] = {"storms": 100, "resamplings": 10}
    config["stations"] = {"south": config["stations"]["south"]}
    config["profiles"] = {"south": {**config["profiles"]["south"], "lines": None}}
    write_config(Path(), config)


def measure_overhead(run_count: int) -> bool:
    configure_project(run_count)
    time_cli("run", "results/dune/tables/storms.csv", "results/dune/tables/candidate_profiles.csv")
    overhead_s = dry_run_s = 0.0
    for stage in ("response", "benchmark", "train"):
        start_cpu_s = get_cpu_seconds()
        time_cli("run", f"work/dune/{stage}/batches.json")
        overhead_s += get_cpu_seconds() - start_cpu_s
        if stage == "train":
            dry_run_s = time_cli("run", "--dry-run")
        start_cpu_s = get_cpu_seconds()
        runner = InstantRunner(SurfbeatConfig(), frozenset())
        execute_batch(read_schedule(Path(f"work/dune/{stage}/batches.json")), "0", runner, Path())
        time_cli("run", f"results/dune/tables/{stage}.csv")
        overhead_s += get_cpu_seconds() - start_cpu_s
    time_cli("run")
    print_steps(Path())
    report_mtime_ns = Path("results/dune/report.html").stat().st_mtime_ns
    no_op_s, status_s = time_cli("run"), time_cli("status")
    done_count = read_status(Path()).total.done
    assert Path("results/dune/report.html").stat().st_mtime_ns == report_mtime_ns
    files_per_run = sum(path.is_file() for path in Path("runs").rglob("*")) / done_count
    overhead_ms = 1000 * overhead_s / done_count
    print(
        f"{done_count} runs: dry run {dry_run_s:.1f} s, no-op {no_op_s:.1f} s, "
        f"status {status_s:.1f} s, overhead {overhead_ms:.1f} ms of CPU a run, "
        f"{files_per_run:.2f} files a run"
    )
    return (
        max(dry_run_s, no_op_s) < TARGETS[run_count][0]
        and status_s < TARGETS[run_count][1]
        and overhead_ms < OVERHEAD_TARGET_MS
        and files_per_run <= FILES_TARGET
    )


def main() -> int:
    targets_met = []
    for run_count in map(int, sys.argv[1:] or TARGETS):
        with (
            tempfile.TemporaryDirectory() as project_directory,
            contextlib.chdir(project_directory),
        ):
            targets_met.append(measure_overhead(run_count))
    return int(not all(targets_met))


if __name__ == "__main__":
    sys.exit(main())
