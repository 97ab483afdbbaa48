"""Time every command and every step of each study's demo, with their peak memory.

    python benchmarks/workflow.py [STUDY...]

The seed differs from the demo's. Each study's benchmark does the same at a larger size.
Exits 1 if a target is missed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import print_steps, read_config, time_command, write_config

from foredune.ensemble.manifest import list_manifests
from foredune.studies.registry import STUDIES

SURROGATE = Path(__file__).with_name("surrogate.py")
HELP_TARGET_S = 0.5
DEMO_TARGETS_S = {"shoreline": 120, "road": 120, "beach-state": 300}


def measure_study(study: str, project_directory: Path) -> bool:
    print(f"\n{study}")
    init_cost = time_command("init", "init", project_directory, "--study", study)
    write_config(project_directory, read_config(project_directory) | {"seed": 7})
    largest = max(project_directory.glob("example/**/*.*"), key=lambda path: path.stat().st_size)
    if largest.suffix in (".csv", ".tif", ".geojson", ".nc"):
        time_command(f"inspect {largest.name}", "inspect", largest)
    time_command("check", "check", project_directory)
    run_cost = time_command("run", "run", project_directory)
    print_steps(project_directory)
    time_command("run, with nothing to do", "run", project_directory)
    time_command("run figures", "run", project_directory, "figures")
    for command in ("status", "retry", "cancel"):
        time_command(command, command, project_directory)
    for manifest in list(list_manifests(project_directory).values())[:1]:
        run_id = next(iter(manifest.cost_units))
        time_command("export", "export", project_directory, run_id, project_directory / "case")
    if (project_directory / "case/params.txt").exists():
        time_command("solve", "solve", project_directory / "case")
    if study == "dune":  # that benchmark needs a finished study
        return subprocess.call([sys.executable, SURROGATE, project_directory]) == 0
    return init_cost.wall_s + run_cost.wall_s < DEMO_TARGETS_S.get(study, float("inf"))


def main() -> int:
    targets_met = [time_command("--help", "--help").wall_s < HELP_TARGET_S]
    for study in sys.argv[1:] or STUDIES:
        with tempfile.TemporaryDirectory() as project_directory:
            targets_met.append(measure_study(study, Path(project_directory)))
    return int(not all(targets_met))


if __name__ == "__main__":
    sys.exit(main())
