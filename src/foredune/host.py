"""The cores and processes of this host."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self, TextIO

import psutil


def count_usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def redirect_output(file: TextIO, descriptor: int) -> Iterator[TextIO]:
    """Redirect `descriptor` (1 or 2) to `file`, for child processes too. Yield the original."""
    stream = sys.stdout if descriptor == 1 else sys.stderr
    stream.flush()
    with os.fdopen(os.dup(descriptor), "w", buffering=1) as original:
        os.dup2(file.fileno(), descriptor)
        try:
            yield original
        finally:
            stream.flush()
            os.dup2(original.fileno(), descriptor)


class ProcessIdentity(NamedTuple):
    """Identifies a process, so that another one can check later whether it is still alive."""

    host: str
    pid: int
    start_time: float
    slurm_job: str | None

    @classmethod
    def from_current_process(cls) -> Self:
        start_time = psutil.Process().create_time()
        return cls(socket.gethostname(), os.getpid(), start_time, os.environ.get("SLURM_JOB_ID"))

    def find_process(self) -> psutil.Process | None:
        """Return the process if it is alive and on this host."""
        if self.host != socket.gethostname():
            return None
        try:
            process = psutil.Process(self.pid)
            is_same = abs(process.create_time() - self.start_time) < 2  # PIDs are reused
            return process if is_same and process.status() != psutil.STATUS_ZOMBIE else None
        except psutil.Error:
            return None
