"""Physical limits on the output of any engine. A run beyond them counts as unstable."""

from typing import NamedTuple

import numpy as np

from foredune.ensemble.failures import FailureReason, RunError

MAX_SPEED_M_PER_S = 15.0  # the speed of a free fall from 11 m
_MIN_FILL_VALUE = 1e9  # dry and unwritten cells hold a larger magnitude
_MIN_ISLAND_DEPTH_M = 1.0  # initial depth below the lowest still water level
_MIN_ISLAND_HEIGHT_M = 0.25  # above the highest still water level
_MIN_ISLAND_PROMINENCE_M = 1.5  # a berm's crest is less than this above the backshore
_MAX_BERM_DEPTH_M, _MAX_BERM_DISTANCE_M = 3.0, 100.0  # of the initial bed under a new berm


class WaterLevelRange(NamedTuple):
    """The lowest and highest still water level of a run. The defaults allow for a storm tide."""

    low_m: float = 0.0
    high_m: float = 2.0


def validate_velocity(name: str, velocity: np.ndarray) -> None:
    """Raise `RunError` if the output variable `name` exceeds `MAX_SPEED_M_PER_S`."""
    speed = np.abs(velocity)
    peak = speed.max(where=~(speed > _MIN_FILL_VALUE), initial=0)
    if np.isnan(peak):
        raise RunError(FailureReason.UNSTABLE, f"the velocity {name} is not finite")
    if peak > MAX_SPEED_M_PER_S:
        raise RunError(
            FailureReason.UNSTABLE,
            f"implausible velocity: {name} reaches {peak:.3g} m/s, "
            f"and the limit is {MAX_SPEED_M_PER_S:g} m/s",
        )


def _find_neighbours(positions: np.ndarray) -> np.ndarray:
    """Return index pairs of shape (2, edge). Cells on a line are connected in index order."""
    from scipy.spatial import Delaunay

    local = (positions - positions[0]) * np.exp(-1j * np.angle(positions[-1] - positions[0]))
    if np.ptp(local.imag) <= 1e-3 * np.ptp(local.real):
        return np.stack([np.arange(positions.size - 1), np.arange(1, positions.size)])
    triangles = Delaunay(np.column_stack([local.real, local.imag])).simplices
    return np.stack([triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()])


def _label_regions(mask: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Label the connected regions of `mask`. Every other cell gets a label of its own."""
    from scipy.sparse import coo_array, csgraph

    edges = neighbours[:, mask[neighbours].all(axis=0)]
    graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), (mask.size, mask.size))
    return csgraph.connected_components(graph, directed=False)[1]


def _find_emerged(
    bed_levels: np.ndarray, water_levels: WaterLevelRange, min_depth_m: float
) -> np.ndarray:
    """Return the mask (time, cell) of dry bed that began `min_depth_m` below the lowest level."""
    is_subtidal = bed_levels[0] < water_levels.low_m - min_depth_m
    return is_subtidal & (bed_levels > water_levels.high_m + _MIN_ISLAND_HEIGHT_M)


def _raise_for_island(
    bed_levels: np.ndarray, positions: np.ndarray, island_mask: np.ndarray
) -> None:
    if (cells := np.flatnonzero(island_mask)).size:
        crest = cells[bed_levels[:, cells].max(axis=0).argmax()]
        raise RunError(
            FailureReason.UNSTABLE,
            f"implausible offshore island: the bed at x = {positions[crest].real:.0f} m, "
            f"y = {positions[crest].imag:.0f} m rose from {bed_levels[0, crest]:.1f} m to "
            f"{bed_levels[:, crest].max():.1f} m, above the highest still water level",
        )


def validate_no_island(
    bed_levels: np.ndarray,
    positions: np.ndarray,
    water_levels: WaterLevelRange,
    offshore_mask: np.ndarray | bool = True,
) -> None:
    """Raise `RunError` if subtidal bed rises above all water levels, detached from the shore.

    `bed_levels` is (time, cell) and `positions` is x + iy. Bars stay below the highest water
    level, and berms and spits are attached to the initial shore. `offshore_mask` excludes the
    cells behind a barrier, where overwash builds land.
    """
    emerged = offshore_mask & _find_emerged(bed_levels, water_levels, _MIN_ISLAND_DEPTH_M)
    if not emerged.any():
        return
    neighbours, mean_level_m = _find_neighbours(positions), sum(water_levels) / 2
    island_mask = np.zeros(positions.size, bool)
    for bed, candidates in zip(bed_levels, emerged, strict=True):
        if candidates.any():
            is_dry = bed > max(mean_level_m, bed[candidates].max() - _MIN_ISLAND_PROMINENCE_M)
            labels = _label_regions(is_dry, neighbours)
            is_attached = np.isin(labels, labels[bed_levels[0] > water_levels.low_m])
            island_mask |= candidates & is_dry & ~is_attached
    # One cell of an area grid is grid-scale noise, which the limit on overshoot bounds.
    if island_mask.sum() > 1 or neighbours.shape[1] < positions.size:
        _raise_for_island(bed_levels, positions, island_mask)


def validate_profiles(
    bed_levels: np.ndarray, positions: np.ndarray, water_levels: WaterLevelRange
) -> None:
    """Apply `validate_no_island` to a grid whose rows of `positions` start offshore.

    A single profile has no spits, so land far offshore is an island there even if it is attached.
    """
    is_land = bed_levels[0].reshape(positions.shape) > water_levels.high_m
    offshore_mask = is_land.cumsum(axis=-1).ravel() == 0
    is_profile, positions = positions.size == positions.shape[-1], positions.ravel()
    validate_no_island(bed_levels, positions, water_levels, offshore_mask)
    if is_profile and is_land.any():
        is_distant = np.abs(positions - positions[is_land.argmax()]) > _MAX_BERM_DISTANCE_M
        emerged = _find_emerged(bed_levels, water_levels, _MAX_BERM_DEPTH_M).any(axis=0)
        _raise_for_island(bed_levels, positions, emerged & offshore_mask & is_distant)
