"""The cells over which a survey determines a volume, and their fraction of each control area."""

import numpy as np
import pandas as pd

from foredune.studies.calibrate.models.site import Site

FULL_COVERAGE = 0.999


def _find_nearest(positions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return, for each of `values`, the index of the nearest of the sorted `positions`."""
    return np.searchsorted((positions[1:] + positions[:-1]) / 2, values)


def _find_submerged_cells(site: Site, bed: np.ndarray, level: float) -> np.ndarray:
    """Return the mask of cells seaward of where the surveyed `bed` rises through `level`.

    A beach survey ends at wading depth. After a storm that can be far landward of the initial
    shoreline, and the beach that stood in between is gone, although no point was measured there.
    """
    transects = site.transects
    surveyed, initial = (
        (transects.matrix @ z).reshape(transects.alongshore.size, -1) for z in (bed, site.initial)
    )
    has_risen = np.logical_or.accumulate(surveyed >= level, axis=1)
    is_submerged = (pd.DataFrame(surveyed).bfill(axis=1).to_numpy() < level) & ~has_risen
    # A survey that begins in a lagoon or a polder does not determine the barrier seaward of it.
    is_behind_land = np.logical_or.accumulate(initial >= level, axis=1) & (initial < level)
    is_behind_land = np.logical_or.accumulate(is_behind_land, axis=1)
    begins_on_sea_side = (np.isfinite(surveyed) & ~is_behind_land).any(axis=1, keepdims=True)
    is_submerged &= begins_on_sea_side & ~is_behind_land
    return is_submerged[
        _find_nearest(transects.alongshore, site.along),
        _find_nearest(transects.cross_shore, site.across),
    ]


def find_extents(site: Site, bed_levels: np.ndarray) -> np.ndarray:
    """Return the `extents` of `Site.compute_volume_changes`. `bed_levels` is NaN in gaps."""
    extents = np.array([np.isfinite(bed_levels)] * site.volume_levels.size)
    for extent, level in zip(extents, site.volume_levels, strict=True):
        for survey_extent, bed in zip(extent, bed_levels, strict=True):
            if np.isfinite(level) and not survey_extent.all():
                survey_extent |= _find_submerged_cells(site, bed, level)
    return extents


def measure_coverage(
    site: Site, bed: np.ndarray, extents: np.ndarray, area_index: int
) -> tuple[float, float]:
    """Return the surveyed size of a control area, and the fraction of it in the extent.

    `extents` are those of the survey `bed`, by level. Cells that stay below the area's level hold
    none of its volume, and count towards neither result.
    """
    level, cell_areas = site.above[area_index], site.area * site.inside[area_index]
    extent = extents[np.searchsorted(site.volume_levels, level)]
    # Outside the extent, the bed may have risen as much as it did anywhere in the survey.
    max_rise = max(np.nanmax(bed - site.initial), 0)
    has_volume = np.where(extent, np.fmax(bed, site.initial), site.initial + max_rise) > level
    if cell_areas @ has_volume:
        cell_areas = cell_areas * has_volume
    return cell_areas @ np.isfinite(bed), cell_areas @ extent / cell_areas.sum()
