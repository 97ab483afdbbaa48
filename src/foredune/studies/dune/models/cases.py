"""Pairs of a profile and a storm, as indices into one table of each."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.coastal.storms.events import CONDITIONS
from foredune.coastal.storms.hydrograph import HydrographTemplate


class ProfileTable(NamedTuple):
    table: pd.DataFrame  # the features of each profile
    shapes: np.ndarray  # (profile, table, level)

    def select_rows(self, rows: np.ndarray) -> "ProfileTable":
        return ProfileTable(self.table.iloc[rows].reset_index(drop=True), self.shapes[rows])


class Cases(NamedTuple):
    profiles: ProfileTable
    storms: pd.DataFrame  # `CONDITIONS`, and the `station` that selects each one's forcing
    forcings: Mapping[str, HydrographTemplate]
    profile_index: np.ndarray  # each case's row in the profile table
    storm_index: np.ndarray  # each case's row in `storms`

    def get_column(self, name: str) -> np.ndarray:
        if name in CONDITIONS:
            return self.storms[name].to_numpy()[self.storm_index]
        return self.profiles.table[name].to_numpy()[self.profile_index]


def build_cross_product(
    profiles: ProfileTable, storms: pd.DataFrame, forcing: HydrographTemplate
) -> Cases:
    """Pair every profile with every storm. The storm index varies fastest."""
    profile_index, storm_index = np.divmod(
        np.arange(len(profiles.table) * len(storms)), len(storms)
    )
    return Cases(profiles, storms.assign(station=""), {"": forcing}, profile_index, storm_index)
