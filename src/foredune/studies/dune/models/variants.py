"""Thinned, lowered and truncated variants of surveyed dunes, so that training includes breaches.

A variant is a deterministic function of its profile's model grid and is not stored. Run tables
identify it by `profile_id` and `variant`.
"""

import hashlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foredune.coastal.domain import FLAT_LANDWARD_M, build_model_grid
from foredune.coastal.profiles import clip_profile
from foredune.io.profiles.reader import Profile
from foredune.studies.dune.models.cases import ProfileTable
from foredune.studies.dune.models.features import ProfileDescription, describe_profile
from foredune.studies.dune.models.profile_grids import Grid, read_grids, read_profile_table

SURVEYED = "surveyed"
_MIN_CREST_HEIGHT_M = 1.5  # above mean high water; a lower variant might not be a usable profile
_FACE_TOP_FRACTION = 0.9  # of the dune's height

ProfileRow = dict[Any, Any]  # a row of profiles.csv, by column


def _find_face_top(x: np.ndarray, z: np.ndarray, row: ProfileRow) -> float:
    """Return x at the top of the dune face. On a flat top, the crest can lie far behind it."""
    level = row["toe_z_m"] + _FACE_TOP_FRACTION * (row["crest_z_m"] - row["toe_z_m"])
    return float(x[np.argmax((z >= level) & (x >= row["toe_x_m"]) | (x >= row["crest_x_m"]))])


def _thin_dune(
    x: np.ndarray, z: np.ndarray, row: ProfileRow, top_width_m: float, back_slope: float
) -> Grid:
    """Cut a back slope down to the toe level, from `top_width_m` behind the top of the face."""
    start = _find_face_top(x, z, row) + top_width_m
    envelope = np.maximum(np.interp(start, x, z) - back_slope * (x - start), row["toe_z_m"])
    return x, np.where(x > start, np.minimum(z, envelope), z)


def _lower_dune(x: np.ndarray, z: np.ndarray, row: ProfileRow, height_fraction: float) -> Grid:
    """Scale the heights above and behind the toe by `height_fraction`."""
    toe_z, dune_height = row["toe_z_m"], row["crest_z_m"] - row["toe_z_m"]
    height = max(height_fraction * dune_height, _MIN_CREST_HEIGHT_M - row["toe_height_m"])
    lowered = toe_z + (z - toe_z) * height / dune_height
    return x, np.where(x > row["toe_x_m"], np.minimum(z, lowered), z)


def _truncate_survey(x: np.ndarray, z: np.ndarray, row: ProfileRow, top_width_m: float) -> Grid:
    """End the survey `top_width_m` behind the top of the face."""
    return clip_profile(x, z, x[0], min(_find_face_top(x, z, row) + top_width_m, x[-1]))


VARIANTS = {
    "thinned-1": partial(_thin_dune, top_width_m=18, back_slope=1 / 3),
    "thinned-2": partial(_thin_dune, top_width_m=8, back_slope=1 / 2),
    "thinned-3": partial(_thin_dune, top_width_m=1, back_slope=1 / 2),
    "lowered-1": partial(_lower_dune, height_fraction=0.7),
    "lowered-2": partial(_lower_dune, height_fraction=0.4),
    "truncated-1": partial(_truncate_survey, top_width_m=15),
    "truncated-2": partial(_truncate_survey, top_width_m=3),
}


def assign_variants(
    pairs: pd.DataFrame, profiles: pd.DataFrame, storms: pd.DataFrame, fraction: float
) -> pd.DataFrame:
    """Add a `variant` column to `pairs`, in which about `fraction` of the rows are not `SURVEYED`.

    Only the pairs of a storm in `storms` are eligible. The choice is a hash of the dune's size and
    the storm's waves, so run IDs depend neither on names nor on the other pairs.
    """
    profile_keys = {
        row.profile_id: f"{row.crest_z_m:.2f} {row.dune_volume_m3_per_m:.1f}"
        for row in profiles[profiles.crest_height_m > _MIN_CREST_HEIGHT_M].itertuples()
    }
    storm_keys = {row.storm: f"{row.hs_m:.3f} {row.tp_s:.3f}" for row in storms.itertuples()}
    variant_names = list(VARIANTS)

    def choose_variant(profile_id: str, storm: str) -> str:
        if profile_id not in profile_keys or storm not in storm_keys:
            return SURVEYED
        digest = hashlib.sha256(f"{profile_keys[profile_id]} {storm_keys[storm]}".encode()).digest()
        uniform = int.from_bytes(digest[:4]) / 2**32
        if uniform >= fraction:
            return SURVEYED
        return variant_names[int(uniform / fraction * len(variant_names))]

    return pairs.assign(variant=list(map(choose_variant, pairs.profile_id, pairs.storm)))


class ProfileCatalog:
    """The surveyed profiles of a study, and their variants, which are built on demand."""

    def __init__(self, table_path: Path, grids_path: Path) -> None:
        self.surveyed, self._grids = (
            read_profile_table(table_path, grids_path),
            read_grids(grids_path),
        )
        rows = self.surveyed.table.to_dict("records")
        self._rows = {row["profile_id"]: row for row in rows}
        self._shapes = dict(zip(self._rows, self.surveyed.shapes, strict=True))
        self._descriptions: dict[tuple[str, str], ProfileDescription] = {}

    def _get_datums(self, profile_id: str) -> tuple[float, float]:
        """Return mean high water and mean sea level, without the table's rounding error."""
        row = self._rows[profile_id]
        mhw = row["crest_z_m"] - row["crest_height_m"]
        return round(mhw, 4), round(mhw - row["mhw_m"], 4)

    def _describe_variant(self, profile_id: str, variant: str) -> ProfileDescription:
        if (profile_id, variant) not in self._descriptions:
            row, (x, z) = self._rows[profile_id], self._grids[profile_id]
            x, z = VARIANTS[variant](
                *clip_profile(x, z, x[0], row["end_x_m"] - FLAT_LANDWARD_M), row
            )
            self._descriptions[profile_id, variant] = describe_profile(
                Profile(profile_id, row["line"], x, z, "landward"), *self._get_datums(profile_id)
            )
        return self._descriptions[profile_id, variant]

    def get_row(self, profile_id: str, variant: str) -> ProfileRow:
        """Return the row of profiles.csv, with the features and landmarks of `variant`."""
        row = self._rows[profile_id] | {"variant": variant}
        if variant == SURVEYED:
            return row
        return row | self._describe_variant(profile_id, variant).get_columns()

    def get_grid(self, profile_id: str, variant: str) -> Grid:
        if variant == SURVEYED:
            return self._grids[profile_id]
        description = self._describe_variant(profile_id, variant)
        x, z = build_model_grid(description.x, description.z, self._get_datums(profile_id)[1])
        return x.round(3), z.round(3)  # the precision of profiles.nc

    def select_profiles(self, keys: list[tuple[str, str]]) -> ProfileTable:
        """Return one row for each `(profile_id, variant)` in `keys`."""
        shapes = [
            self._shapes[name]
            if variant == SURVEYED
            else self._describe_variant(name, variant).shape
            for name, variant in keys
        ]
        return ProfileTable(pd.DataFrame([self.get_row(*key) for key in keys]), np.array(shapes))
