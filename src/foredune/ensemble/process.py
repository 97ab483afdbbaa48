"""Run an external program, so that none of its processes outlives the timeout or the parent."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.runner import LOG_NAME

# Standard input is a pipe that closes when the parent dies, however it dies.
_WATCHDOG = "exec 3<&0 </dev/null; { read -u 3; kill -KILL 0; } >/dev/null 2>&1 &"
_OUT_OF_MEMORY_PHRASES = (
    "cannot allocate memory", "out of memory", "oom-kill", "oom_kill",
    "insufficient virtual memory", "allocation would exceed", "error allocating",
)  # fmt: skip


def build_shell_command(setup: Sequence[str], command: str) -> list[str]:
    """Return the arguments that run the shell lines in `setup` and then `command`.

    With `setup` the shell is a login shell, since only that defines `module`.
    """
    lines = [f"{{ {line}\n}} >&2 || exit 127" for line in setup]
    return ["bash", "-lc" if setup else "-c", "\n".join([*lines, command])]


def _count_oom_kills() -> int:
    """Return how many processes in this cgroup the kernel's OOM killer has ended."""
    with suppress(OSError, KeyError):
        group = Path("/proc/self/cgroup").read_text().rsplit(":", 1)[-1].strip()
        events = Path(f"/sys/fs/cgroup{group}/memory.events").read_text().split()
        return int(dict(zip(events[::2], events[1::2], strict=True))["oom_kill"])
    return 0


def get_last_lines(text: str, line_count: int = 3) -> str:
    """Return the last `line_count` lines of `text` as one line of at most 400 characters."""
    return " ".join(" ".join(text.strip().splitlines()[-line_count:]).split())[:400]


def run_process(setup: Sequence[str], command: str, case_directory: Path, timeout_s: float) -> int:
    """Run the shell `command` in `case_directory`, with its output in `LOG_NAME` there.

    Args:
        setup: Shell lines to run first. If one fails, the exit code is 127.
        command: Replaces the shell through `exec`.
        case_directory: The working directory.
        timeout_s: Wall time after which the whole process group is killed.

    Returns:
        The exit code, which is negative for a signal.

    Raises:
        RunError: On a timeout or an OOM kill, which no program can report itself.
    """
    oom_kill_count = _count_oom_kills()
    with (case_directory / LOG_NAME).open("wb") as log:
        process = subprocess.Popen(
            build_shell_command(setup, f"{_WATCHDOG}\nexec {command} 3<&-"),
            cwd=case_directory,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            process_group=0,
        )
    with process:
        try:
            exit_code = process.wait(timeout_s)
        except subprocess.TimeoutExpired:
            raise RunError(
                FailureReason.TIMED_OUT, f"still running after {timeout_s:.0f} s"
            ) from None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    if exit_code and _count_oom_kills() > oom_kill_count and exit_code in (-9, 137):
        raise RunError(FailureReason.OUT_OF_MEMORY, "the kernel killed it for lack of memory")
    return exit_code


def raise_for_environment(exit_code: int, log: str) -> None:
    """Raise `RunError` if `exit_code` or `log` shows a missing binary or a failed allocation."""
    if exit_code in (126, 127):
        raise RunError(FailureReason.MISSING_BINARY, get_last_lines(log))
    for line in log.splitlines() if exit_code else ():
        if any(phrase in line.lower() for phrase in _OUT_OF_MEMORY_PHRASES):
            raise RunError(FailureReason.OUT_OF_MEMORY, get_last_lines(line))
