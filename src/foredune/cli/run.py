"""`foredune run` and `foredune retry`. This process is the driver: Snakemake runs inside it."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import TextIO

from foredune.cli.progress import show_progress
from foredune.cli.project import open_project, require_inputs, should_use_cluster
from foredune.config.loader import Config
from foredune.ensemble import driver, slurm
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.status import read_status
from foredune.ensemble.verify import reset_current_rounds
from foredune.errors import UserError
from foredune.host import redirect_output
from foredune.io.files import read_json
from foredune.workflow.paths import SLURM_PROFILE, SNAKEFILE
from foredune.workflow.steps import ERROR_DIRECTORY, QUARANTINE_NOTICE

LOG_PATH = Path("work/snakemake.log")
DETACHED_LOG_PATH = Path("work/driver.log")
_LOG_TAIL_LINES = 30
_MAX_QUARANTINE_RESTARTS = 2
# With these options Snakemake runs no job, so its output goes straight to the terminal.
_QUERY_OPTIONS = (
    "-n", "--dry", "--dag", "--rulegraph", "--filegraph", "--list", "-l", "--summary", "-S",
    "--detailed-summary", "--report", "--lint", "--unlock", "--version",
)  # fmt: skip


def _has_option(options: list[str], *prefixes: str) -> bool:
    return any(option.startswith(prefixes) for option in options)


def _build_snakemake_arguments(config: Config, options: list[str], local: bool) -> list[str]:
    """The user's `options` come first: a variadic option before them would consume a target."""
    snakefile_option = ["--snakefile", str(SNAKEFILE)]
    options = [
        str(SLURM_PROFILE) if option == "slurm-profile" and not Path(option).is_dir() else option
        for option in options
    ]
    if _has_option(options, "--profile", "--executor", "-e"):
        return [*options, *snakefile_option]
    if should_use_cluster(config, local) and config.cluster:
        slurm.get_max_minutes(config.cluster)  # rejects an unknown partition before sbatch
        return [*options, *snakefile_option, "--profile", str(SLURM_PROFILE)]
    return [
        *options,
        *snakefile_option,
        *([] if _has_option(options, "--cores", "-c", "--jobs", "-j") else ["--cores", "all"]),
    ]


def _call_snakemake(arguments: list[str]) -> bool:
    from snakemake.cli import main

    try:
        main(arguments)
    except SystemExit as exit_request:
        if isinstance(exit_request.code, str):
            raise UserError(exit_request.code.removeprefix("Error: ")) from None
        return not exit_request.code
    return True


def _run_workflow(arguments: list[str], terminal: TextIO) -> bool:
    """Call Snakemake, and again after a step has quarantined results, to repeat those runs."""
    for _ in range(1 + _MAX_QUARANTINE_RESTARTS):
        if QUARANTINE_NOTICE.exists():
            notice = read_json(QUARANTINE_NOTICE)
            print(f"{notice} Damaged results were quarantined, and are run again.", file=terminal)
        shutil.rmtree(ERROR_DIRECTORY, ignore_errors=True)
        reset_current_rounds()
        has_succeeded = _call_snakemake(arguments)
        if has_succeeded or not QUARANTINE_NOTICE.exists() or driver.CANCEL_PATH.exists():
            break
    return has_succeeded


def _explain_failure() -> str:
    if driver.CANCEL_PATH.exists():
        return "The study was cancelled. Finished runs are kept, and `foredune run` resumes it."
    if error_paths := list(ERROR_DIRECTORY.glob("*.json")):
        return read_json(max(error_paths, key=lambda path: path.stat().st_mtime))
    tail = LOG_PATH.read_text(errors="replace").splitlines()[-_LOG_TAIL_LINES:]
    return "\n".join([f"The workflow stopped. The end of {LOG_PATH.absolute()}:", *tail])


def _spawn_detached_driver(command: list[str]) -> None:
    if driver.is_driver_running(Path()):
        driver.acquire_driver_lock(Path())  # raises UserError
    DETACHED_LOG_PATH.parent.mkdir(exist_ok=True)
    with DETACHED_LOG_PATH.open("w") as log:
        process = subprocess.Popen(
            [sys.executable, "-u", "-m", "foredune", *command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    while process.poll() is None and not driver.is_driver_running(Path()):
        time.sleep(0.1)
    if process.returncode:
        raise UserError(DETACHED_LOG_PATH.read_text().strip().removeprefix("Error: "))
    print(
        f"Running as process {process.pid}. Follow it with `foredune status`, or in "
        f"{DETACHED_LOG_PATH.absolute()}."
    )


def _print_summary(results_directory: Path) -> None:
    if not (results_directory / "report.html").exists():
        return
    metrics = read_json(results_directory / "metrics.json")
    label = ["The inputs are synthetic."] * metrics["synthetic_inputs"]
    print(*label, *metrics["summary"], sep="\n")
    print(f"See {results_directory.absolute()}/report.html")


def run_project(
    project_directory: Path, options: list[str], local: bool, detach: bool, retry: bool
) -> None:
    config = open_project(project_directory)
    requested = [study for study in config.studies if study in options]
    only_figures = "figures" in options and not requested and "all" not in options
    studies = requested or list(config.studies)
    if not only_figures:
        require_inputs(config, studies)
    arguments = _build_snakemake_arguments(config, options, local or only_figures)
    if _has_option(options, *_QUERY_OPTIONS):
        sys.exit(not _call_snakemake(arguments))
    if detach:
        _spawn_detached_driver(["retry" if retry else "run", ".", *options, *["--local"] * local])
        return

    driver.start_driver(Path())
    if retry:
        failed = read_status(Path()).failures
        for run_id in failed:
            RunStore.from_project(Path()).reset_attempts(run_id)
        print(f"Retrying {len(failed)} failed runs.")
    shutil.rmtree(ERROR_DIRECTORY, ignore_errors=True)
    with (
        LOG_PATH.open("w") as log,
        redirect_output(log, 2) as terminal,
        show_progress(Path.cwd(), terminal),
    ):
        has_succeeded = _run_workflow(arguments, terminal)
    if not has_succeeded:
        raise UserError(_explain_failure())
    # After a partial target the report may be that of earlier settings.
    is_partial = _has_option(options, "results/", "work/", "--until", "-U", "--omit-from", "-O")
    for study in [] if is_partial else studies:
        _print_summary(Path("results", study))
