"""Checks that the output of every engine must pass. Each raises `RunError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import netCDF4
import numpy as np

from foredune.ensemble.failures import FailureReason, RunError
from foredune.errors import describe_os_error
from foredune.io.encoding import decode_text

MAX_OVERSHOOT_M = 5.0  # beyond the range of the initial bed


def read_log(path: Path) -> str:
    """Return the text of the log file `path`, or "" if it does not exist."""
    return decode_text(path.read_bytes()) if path.exists() else ""


def describe_exit(exit_code: int) -> str:
    return f"ended by signal {-exit_code}" if exit_code < 0 else f"ended by exit code {exit_code}"


@contextmanager
def open_output(path: Path) -> Iterator[netCDF4.Dataset]:
    """Open the netCDF file `path` without masking. A read error means incomplete output."""
    try:
        with netCDF4.Dataset(path) as file:
            file.set_auto_mask(False)
            yield file
    except (OSError, RuntimeError) as error:
        reason = describe_os_error(error) if isinstance(error, OSError) else error
        raise RunError(FailureReason.INCOMPLETE_OUTPUT, f"{path.name}: {reason}") from None


def require_variables(path: Path, file: netCDF4.Dataset, *names: str) -> None:
    if missing := [name for name in names if name not in file.variables]:
        raise RunError(FailureReason.INCOMPLETE_OUTPUT, f"{path.name} lacks {', '.join(missing)}")


def require_end(times_s: np.ndarray, expected_s: float) -> None:
    """Require `times_s`, of shape (time,), to reach `expected_s` to within a second."""
    if not times_s.size or not expected_s - 1 < times_s[-1] < 1e30:
        reached_s = times_s[-1] if times_s.size else 0
        raise RunError(
            FailureReason.INCOMPLETE_OUTPUT, f"output ends at {reached_s:g} of {expected_s:g} s"
        )


def require_plausible(bed_levels: np.ndarray, max_overshoot_m: float = MAX_OVERSHOOT_M) -> None:
    """Require finite, fully written bed levels that stay close to their initial range.

    Args:
        bed_levels: In metres, beginning with the initial bed. Shape (time, cell).
        max_overshoot_m: The largest permitted excursion beyond the range of the initial bed.
    """
    if not np.isfinite(bed_levels).all():
        raise RunError(FailureReason.UNSTABLE, "the bed is not finite")
    # Values beyond the end of a truncated file read as 0, and unwritten values as 1e36.
    if (bed_levels[-1, -1] == 0 and bed_levels[0, -1] != 0) or (
        np.abs(bed_levels[-1]) > 1e30
    ).any():
        raise RunError(
            FailureReason.INCOMPLETE_OUTPUT, "the last bed level was not written in full"
        )
    overshoot_m = max(
        bed_levels.max() - bed_levels[0].max(), bed_levels[0].min() - bed_levels.min()
    )
    if overshoot_m > max_overshoot_m:
        raise RunError(
            FailureReason.UNSTABLE, f"the bed left its initial range by {overshoot_m:.3g} m"
        )
