"""The model's grid, with the study's control areas and output times."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from foredune.coastal.cells import Transects, estimate_seaward_direction, to_shore_frame
from foredune.errors import UserError
from foredune.studies.calibrate.models.bed_levels import DAY_S, BedLevelSeries
from foredune.studies.calibrate.models.calendar import MorphologicalCalendar
from foredune.studies.calibrate.site_config import (
    ControlAreaConfig,
    SiteConfig,
    sort_areas_topologically,
)

_MAX_SERIES_LENGTH = 200


@dataclass(frozen=True)
class Site:
    KEY_PREFIX: ClassVar[str] = "Site."

    x: np.ndarray  # (cell,), as are the next five
    y: np.ndarray
    along: np.ndarray  # alongshore position
    across: np.ndarray  # cross-shore position, positive landward
    area: np.ndarray
    initial: np.ndarray  # bed level
    area_names: np.ndarray
    inside: np.ndarray  # (control area, cell)
    above: np.ndarray  # (control area,): the level above which volume is counted
    times: np.ndarray  # of the volume series, in seconds
    dates: np.ndarray
    report_s: float
    shoreline_level: float

    @property
    def is_1d(self) -> bool:
        return not np.ptp(self.along)

    @property
    def names(self) -> list[str]:
        return self.area_names.tolist()

    @property
    def report_index(self) -> int:
        return int(np.searchsorted(self.times, self.report_s))

    @property
    def volume_levels(self) -> np.ndarray:
        """The distinct levels above which control areas count volume, in ascending order."""
        return np.unique(self.above)

    @cached_property
    def transects(self) -> Transects:
        return Transects(self.along, self.across, self.area)

    @cached_property
    def _initial_shoreline(self) -> np.ndarray:
        return self.transects.locate_shoreline(
            self.initial[None], self.shoreline_level, surveyed=True
        )

    def compute_shoreline_changes(
        self, bed_levels: np.ndarray, is_surveyed: bool = False
    ) -> np.ndarray:
        """Return (time, transect), positive seaward, and NaN without an initial shoreline."""
        return self._initial_shoreline - self.transects.locate_shoreline(
            bed_levels, self.shoreline_level, is_surveyed
        )

    def compute_volume_changes(
        self, bed_levels: np.ndarray, extents: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the change since the start, of shape (time, control area).

        Only cells in `extents`, of shape (level in `volume_levels`, time, cell), are counted, and
        by default those that are not NaN. A NaN inside an extent lies below that level.
        """
        volumes = np.empty((len(bed_levels), len(self.inside)))
        for index, level in enumerate(self.volume_levels):
            floor, uses_level = np.float32(level), self.above == level
            change = np.fmax(bed_levels, floor) - np.maximum(self.initial, floor)
            change[np.isnan(bed_levels) if extents is None else ~extents[index]] = 0
            volumes[:, uses_level] = change @ (self.inside[uses_level] * self.area).T
        return volumes

    def build_series_index(self) -> pd.DataFrame:
        """Return the area, day and date of each element of a flattened volume series."""
        return pd.DataFrame(
            {
                "area": np.tile(self.area_names, self.times.size),
                "days": np.repeat(self.times / DAY_S, self.area_names.size),
                "date": np.repeat(self.dates, self.area_names.size),
            }
        )

    def interpolate_bed_levels(self, run: BedLevelSeries, times: np.ndarray) -> np.ndarray:
        if run.x.size != self.x.size or np.abs(run.x - self.x).max() > 0.01:
            raise UserError(f"{run.source}: its grid differs from that of the study's first run.")
        return run.interpolate(times)


def describe_bounds(x: np.ndarray, y: np.ndarray) -> str:
    return f"x runs from {x.min():.0f} to {x.max():.0f} and y from {y.min():.0f} to {y.max():.0f}"


def _mask_control_area(
    area: ControlAreaConfig, positions: dict[str, np.ndarray], crs: str | None
) -> np.ndarray:
    """Return the mask of cells inside the ranges and polygons of `area`, ignoring its `parts`."""
    inside = np.ones(positions["x"].shape, bool)
    for bounds, axis in ((area.alongshore_m, "along"), (area.cross_shore_m, "across")):
        if bounds:
            inside &= (bounds[0] <= positions[axis]) & (positions[axis] < bounds[1])
    if area.polygon or area.file:
        from foredune.io.spatial.polygons import mask_points_inside, read_polygons

        inline = [[np.array(area.polygon)]] if area.polygon else []
        from_file = [read_polygons(Path(area.file), area.feature, crs, area)] if area.file else []
        for polygons in inline + from_file:
            inside &= mask_points_inside(polygons, positions["x"], positions["y"])
    return inside


def build_site(run: BedLevelSeries, config: SiteConfig) -> Site:
    """`run` supplies the grid, the initial bed level and the output times."""
    x, y, calendar = run.x, run.y, MorphologicalCalendar(config, run)
    alongshore, cross_shore = y, x
    if np.ptp(y):
        normal = config.shore_normal_deg
        normal = estimate_seaward_direction(x, y, run.z[0], run.area) if normal is None else normal
        alongshore, cross_shore = to_shore_frame(x, y, normal)
    positions = {"x": x, "y": y, "along": alongshore, "across": cross_shore}
    areas = config.areas or {"dry beach": ControlAreaConfig(above_m=config.shoreline_level_m)}
    masks: dict[str, np.ndarray] = {}
    for name in sort_areas_topologically(areas):
        masks[name] = _mask_control_area(areas[name], positions, config.crs)
        if parts := areas[name].parts:
            masks[name] &= np.any([masks[part_name] for part_name in parts], axis=0)
        if not masks[name].any():
            raise UserError(
                f"calibrate.areas.{name}: contains no cell of the model, whose "
                f"{describe_bounds(x, y)}."
            )
    report_s = calendar.end_s
    if config.report_at is not None:
        report_s = calendar.require_simulated(config.report_at, "calibrate.report_at")
    stride = run.time.size // _MAX_SERIES_LENGTH + 1
    times = np.unique([0, *run.time[::stride], calendar.end_s, report_s])
    return Site(
        **positions,
        area=run.area,
        initial=run.z[0],
        area_names=np.array(list(areas)),
        inside=np.array([masks[name] for name in areas]),
        above=np.array(
            [-np.inf if area.above_m is None else area.above_m for area in areas.values()]
        ),
        times=times,
        dates=calendar.to_dates(times),
        report_s=report_s,
        shoreline_level=config.shoreline_level_m,
    )
