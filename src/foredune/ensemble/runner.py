"""The interface through which the ensemble executes an engine."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    import xarray as xr

LOG_NAME = "run.log"


class ResourceEstimate(NamedTuple):
    """The expected resources of one run, whose size is given in the engine's own cost units."""

    fixed_s: float
    s_per_cost_unit: float
    memory_mb: int
    cores: int = 1
    timeout_s: float | None = None  # None derives it from the expected time

    def estimate_seconds(self, cost_units: float) -> float:
        """Return the expected wall time of a run of `cost_units`."""
        return self.fixed_s + cost_units * self.s_per_cost_unit

    def get_timeout_s(self, cost_units: float) -> float:
        """Return the wall time after which a run of `cost_units` counts as hung."""
        return self.timeout_s or 60 + 10 * self.estimate_seconds(cost_units)


class Runner(Protocol):
    def compute_fingerprint(self) -> str:
        """Return a string that changes whenever the same inputs could give another result."""

    def prepare(self) -> None:
        """Do the initialisation that all workers share, such as compiling, before they fork."""

    def run(self, case_directory: Path, seed: int, timeout_s: float, /) -> "xr.Dataset":
        """Execute one case, and write its log to `case_directory / LOG_NAME`.

        Args:
            case_directory: Holds the run's input files, and may be written to.
            seed: For the engine's random choices, below 2**32.
            timeout_s: Wall time after which the run must fail as `TIMED_OUT`.

        Returns:
            The verified output, with the attribute `warning` (empty if there is none).

        Raises:
            RunError: If the run fails, or its output is incomplete or implausible.
        """
