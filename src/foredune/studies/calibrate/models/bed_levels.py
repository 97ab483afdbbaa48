"""A run's bed levels in time."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foredune.ensemble.result_file import read_result
from foredune.errors import UserError

DAY_S = 86400
END_TOLERANCE = 0.002  # fraction of the duration; a survey's date seldom equals a run's end


class BedLevelSeries(NamedTuple):
    """In 1D, `y` is zero and `area` is each cell's cross-shore width."""

    source: str
    time: np.ndarray  # seconds of morphological time
    z: np.ndarray  # (time, cell)
    x: np.ndarray
    y: np.ndarray
    area: np.ndarray
    start: datetime | None
    run_seconds: float
    warning: str

    @classmethod
    def from_arrays(
        cls, source: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]
    ) -> "BedLevelSeries":
        """`metadata` holds the netCDF attributes of the result."""
        x = np.asarray(arrays["x"], float)
        if "y" in arrays:
            y, area = (np.asarray(arrays[name], float) for name in ("y", "area"))
        else:
            y, area = np.zeros_like(x), np.diff(np.r_[x[0], (x[1:] + x[:-1]) / 2, x[-1]])
        return cls(
            source=source,
            time=np.asarray(arrays["time"], float),
            z=np.asarray(arrays["zb"], "f4"),
            x=x,
            y=y,
            area=area,
            start=datetime.fromisoformat(metadata["start"]) if metadata.get("start") else None,
            run_seconds=metadata.get("seconds", 0),
            warning=metadata.get("warning", ""),
        )

    def interpolate(self, times: np.ndarray) -> np.ndarray:
        """Interpolate linearly to `times` in seconds. Returns shape (time, cell)."""
        if times.size and times.max() > self.time[-1] * (1 + END_TOLERANCE):
            raise UserError(
                f"{self.source}: ends after {self.time[-1] / DAY_S:.4g} morphological days, but "
                f"bed levels are required at day {times.max() / DAY_S:.4g}."
            )
        index = np.interp(times, self.time, np.arange(self.time.size))
        lower, upper = np.floor(index).astype(int), np.ceil(index).astype(int)
        levels = self.z[lower]
        for row in np.flatnonzero(upper > lower):
            levels[row] += np.float32(index[row] % 1) * (self.z[upper[row]] - levels[row])
        return levels


def read_bed_levels(path: Path | str) -> BedLevelSeries:
    return BedLevelSeries.from_arrays(str(path), *read_result(Path(path)))
