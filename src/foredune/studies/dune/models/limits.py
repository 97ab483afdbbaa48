"""The physical upper limits of the impact measures on each profile."""

import numpy as np

from foredune.coastal.impact_measures import STANDARD_MEASURES
from foredune.studies.dune.models.cases import ProfileTable
from foredune.studies.dune.models.shape import interpolate_tables


def _read_tables(
    profiles: ProfileTable, profile_index: np.ndarray, level: np.ndarray
) -> np.ndarray:
    """Return the shape tables at `level` above mean high water, as (table, case)."""
    return interpolate_tables(profiles.shapes.transpose(0, 2, 1), profile_index, level).T


def compute_volumes_above_toe(profiles: ProfileTable) -> tuple[np.ndarray, np.ndarray]:
    """Return the volumes above the toe level from the toe to the heel, and to the profile's end."""
    toe_height = profiles.table.toe_height_m.to_numpy()
    _, seaward, to_heel, total = _read_tables(profiles, np.arange(toe_height.size), toe_height)
    # The tables sample the bed once a metre, whereas the feature is exact.
    dune_volume = profiles.table.dune_volume_m3_per_m.to_numpy()
    return np.clip(to_heel - seaward, 0, dune_volume), np.maximum(total - seaward, dune_volume)


def compute_profile_limits(profiles: ProfileTable) -> np.ndarray:
    """Return the limits of the measures after DEV, of shape (profile, measure)."""
    table = profiles.table.assign(volume_above_toe_m3_per_m=compute_volumes_above_toe(profiles)[1])
    return np.column_stack([table[measure.limit_feature] for measure in STANDARD_MEASURES[1:]])
