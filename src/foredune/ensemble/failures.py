"""Why a run failed. The values of `FailureReason` are stored, and appear in result tables."""

from enum import StrEnum
from typing import NamedTuple


class FailureReason(StrEnum):
    BAD_INPUT = "bad input"
    UNSTABLE = "unstable"
    TIMED_OUT = "timed out"
    OUT_OF_MEMORY = "out of memory"
    KILLED = "killed"
    INCOMPLETE_OUTPUT = "incomplete output"
    MISSING_BINARY = "missing binary"

    @property
    def is_transient(self) -> bool:
        """Whether another attempt with the same inputs may succeed."""
        return self not in (self.BAD_INPUT, self.UNSTABLE, self.MISSING_BINARY)


class RunFailure(NamedTuple):
    reason: str  # a value of `FailureReason`
    detail: str


class RunError(Exception):
    """The failure of one run. The worker records it and continues with the other runs."""

    def __init__(self, reason: FailureReason, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason, self.detail = reason, detail
