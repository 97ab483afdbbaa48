"""`foredune status`."""

import json
from dataclasses import asdict
from pathlib import Path

from foredune.ensemble.status import format_duration, read_status
from foredune.ensemble.verify import describe_failures
from foredune.errors import UserError


def require_project(project_directory: Path) -> None:
    """Needs no valid config, so that `status` and `cancel` work while it is being edited."""
    if not (project_directory / "config").is_dir():
        raise UserError(f"{project_directory}: is not a study directory.")


def show_status(project_directory: Path, as_json: bool) -> None:
    require_project(project_directory)
    status = read_status(project_directory)
    if as_json:
        content = asdict(status)
        content["failures"] = {
            run_id: {"cause": reason, "detail": detail}
            for run_id, (reason, detail) in status.failures.items()
        }
        print(json.dumps({**content.pop("total"), **content}, indent=1))
        return
    print(f"{'stage':<16}" + "".join(f"{name:>9}" for name in asdict(status.total)))
    for name, counts in {**status.stages, "distinct runs": status.total}.items():
        print(f"{name:<16}" + "".join(f"{run_count:>9}" for run_count in asdict(counts).values()))
    if status.failures:
        print(f"Failures:\n{describe_failures(status.failures)}")
    if status.seconds_left is not None:
        print(f"About {format_duration(status.seconds_left)} left for the stages planned so far.")
    if status.driver_running:
        print("The driver is running.")
    elif status.total.failed or status.total.waiting or status.total.running:
        command = "retry" if status.failures else "run"
        print(f"No driver is running. `foredune {command}` resumes the study.")
