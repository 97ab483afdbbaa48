"""`foredune cancel`."""

from pathlib import Path

from foredune.cli.status import require_project
from foredune.ensemble.driver import cancel_driver


def cancel_project(project_directory: Path) -> None:
    require_project(project_directory)
    was_running = cancel_driver(project_directory)
    print("Stopped. Finished runs are kept." if was_running else "Nothing was running.")
