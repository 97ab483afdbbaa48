"""A progress bar that polls the run store, and so covers local and cluster jobs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from foredune.ensemble.status import format_duration, read_status
from foredune.errors import UserError

_PRINT_INTERVAL_S = 30  # when the output is not a terminal


def _poll_status(project_directory: Path, progress: Progress, stop_event: threading.Event) -> None:
    task = progress.add_task("starting", total=None)
    interval_s, print_time = 1.0, time.monotonic()
    while not stop_event.wait(interval_s):
        start_time = time.monotonic()
        with suppress(OSError, UserError):  # a step may replace a manifest concurrently
            status = read_status(project_directory)
            total = status.total
            text = f"{total.done} of {total.planned} runs done, {total.failed} failed"
            if not total.waiting + total.running:
                text = f"{text}; analysing" if total.planned else "reading the inputs"
            elif status.seconds_left is not None:
                text += f", {format_duration(status.seconds_left)} left"
            finished_count = total.done + total.failed
            progress.update(
                task, description=text, total=total.planned or None, completed=finished_count
            )
            if not progress.console.is_terminal and start_time - print_time > _PRINT_INTERVAL_S:
                progress.console.print(text, highlight=False)
                print_time = start_time
        interval_s = max(1, 30 * (time.monotonic() - start_time))  # a large store is slow to count


@contextmanager
def show_progress(project_directory: Path, terminal: TextIO) -> Iterator[None]:
    console, stop_event = Console(file=terminal), threading.Event()
    columns = TimeElapsedColumn(), BarColumn(20), TextColumn("{task.description}")
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=2,
        disable=not console.is_terminal,
    ) as progress:
        threading.Thread(
            target=_poll_status, args=[project_directory, progress, stop_event], daemon=True
        ).start()
        try:
            yield
        finally:
            stop_event.set()
