"""Steps: hold out the benchmark lines, and select typical profiles from the rest in two phases."""

from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.result_tables import read_result_table, write_table
from foredune.stats.clusters import select_representatives, standardise_points
from foredune.studies.dune.feature_names import FEATURES, Feature
from foredune.studies.dune.models.design_cache import resolve_design

MIN_LINES = 12
# Relative to the response. It separates profiles with a similar response without dominating.
_FEATURE_WEIGHT = 0.5


def _scale_features(profiles: pd.DataFrame, weights: dict[Feature, float]) -> np.ndarray:
    columns = [*FEATURES, "d50_mm"]
    scales = pd.Series(weights, dtype=float).reindex(columns, fill_value=1).to_numpy()
    return (
        standardise_points(profiles[columns].to_numpy())
        * scales
        / max(np.linalg.norm(scales), 1e-9)
    )


def assign_benchmark_roles(profiles: pd.DataFrame, benchmark_count: int) -> pd.DataFrame:
    """Add `role`, with evenly spaced lines alternating between calibration and validation.

    `role` is empty for the surveys of those lines beyond `benchmark_count`, and `pool` elsewhere.
    """
    lines = profiles.line.drop_duplicates().to_numpy()
    if lines.size < MIN_LINES:
        raise UserError(
            f"profiles: the surveys hold {lines.size} usable lines, and {MIN_LINES} are needed to "
            "train on some and test on others."
        )
    held_out_count = min(benchmark_count, lines.size // 3)
    held_out_lines = lines[
        ((np.arange(held_out_count) + 0.5) * lines.size / held_out_count).astype(int)
    ]
    roles = dict(
        zip(held_out_lines, np.resize(["calibration", "validation"], held_out_count), strict=True)
    )
    role = profiles.line.map(roles).fillna("pool").astype(str)
    # Each line contributes one survey before any contributes a second.
    survey_rank = profiles[role != "pool"].groupby("line").cumcount(ascending=False)
    role[survey_rank.sort_values(kind="stable").index[benchmark_count:]] = ""
    return profiles.assign(role=role)


def _require_usable_profiles(design: pd.DataFrame, profiles: pd.DataFrame) -> pd.DataFrame:
    if missing := sorted(set(design.profile_id) - set(profiles.profile_id)):
        raise UserError(f"dune.freeze_design is set, but profile {missing[0]} is no longer usable.")
    return design


def choose_candidates(
    candidate_count: int,
    benchmark_count: int,
    weights: dict[Feature, float],
    seed: int,
    freeze: bool,
    profiles_path: Path,
    candidates_path: Path,
) -> None:
    profiles = read_result_table(profiles_path)

    def select_design() -> list[dict[Hashable, str | int]]:
        table = assign_benchmark_roles(profiles, benchmark_count).assign(stands_for=0)
        pool = table[table.role == "pool"]
        nearest = pool.index[
            select_representatives(_scale_features(pool, weights), candidate_count, seed)
        ]
        sizes = nearest.value_counts()
        table.loc[sizes.index, "role"], table.loc[sizes.index, "stands_for"] = "candidate", sizes
        used = table[~table.role.isin(["", "pool"])]
        return used[["profile_id", "role", "stands_for"]].to_dict("records")

    design = resolve_design(
        "candidates", freeze, [candidate_count, benchmark_count, weights, seed], select_design
    )
    write_table(candidates_path, _require_usable_profiles(pd.DataFrame(design), profiles))


def choose_typical(
    typical_count: int,
    weights: dict[Feature, float],
    seed: int,
    freeze: bool,
    profiles_path: Path,
    candidates_path: Path,
    response_path: Path,
    typical_path: Path,
) -> None:
    profiles = read_result_table(profiles_path)

    def select_design() -> list[dict[Hashable, str | int]]:
        table = read_result_table(candidates_path).query("role == 'candidate'").merge(profiles)
        volumes = ["dev_m3_per_m", "loss_above_toe_m3_per_m"]
        losses = read_result_table(response_path).pivot(
            index="profile_id", columns="storm", values=volumes
        )
        # For the clustering only, a failed run takes the median response to its storm.
        losses = np.sqrt(losses.reindex(table.profile_id).fillna(losses.median()).to_numpy())
        losses /= max(np.sqrt(losses.var(axis=0).sum()), 1e-9)
        points = np.hstack([losses, _FEATURE_WEIGHT * _scale_features(table, weights)])
        nearest = select_representatives(points, typical_count, seed, table.stands_for.to_numpy())
        sizes = table.stands_for.groupby(table.profile_id.to_numpy()[nearest]).sum()
        return (
            sizes.rename_axis("profile_id").reset_index().assign(role="typical").to_dict("records")
        )

    design = resolve_design("typical", freeze, [typical_count, weights, seed], select_design)
    write_table(typical_path, _require_usable_profiles(pd.DataFrame(design), profiles))
