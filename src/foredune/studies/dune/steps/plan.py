"""Step: pair a stage's profiles with its storms, and write a manifest with a case for each pair."""

from collections.abc import Container, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.case_builder import CaseBuilder, RenderedStorm
from foredune.coastal.storms.events import CONDITIONS
from foredune.coastal.storms.hydrograph import HydrographTemplate, build_hydrograph
from foredune.engines.registry import AnyEngineConfig
from foredune.ensemble.manifest import RunSpec, validate_run_count, write_manifest
from foredune.io.result_tables import read_result_table
from foredune.studies.dune.config import CaseConfig, StormDesignConfig
from foredune.studies.dune.models.profile_grids import Grid
from foredune.studies.dune.models.stations import read_forcings
from foredune.studies.dune.models.variants import ProfileCatalog, assign_variants

# For each station, the run labels and the boundary files of every storm.
StormsByStation = Mapping[str, list[tuple[dict[str, str | float], RenderedStorm]]]

# stage: the roles of its profiles (None for all), and the role of its storms
_STAGE_ROLES = {
    "response": (["candidate"], "train"),
    "train": (["typical"], "train"),
    "benchmark": (["calibration", "validation"], "benchmark"),
    "replicate": (["validation"], "benchmark"),
    "hindcast": (None, "hindcast"),
}


def create_case_builder(case: CaseConfig, engine: AnyEngineConfig) -> CaseBuilder:
    return CaseBuilder(
        engine, case.keywords, case.spreading_deg, case.variables, "dune.case.keywords"
    )


def render_storms(
    builder: CaseBuilder, storms: pd.DataFrame, forcings: Mapping[str, HydrographTemplate]
) -> StormsByStation:
    rendered: StormsByStation = {station: [] for station in forcings}
    for storm in storms.to_dict("records"):
        conditions = {name: storm[name] for name in CONDITIONS}
        hydrograph = build_hydrograph(forcings[storm["station"]], *conditions.values())
        rendered[storm["station"]].append(
            ({"storm": storm["storm"], **conditions}, builder.render_storm(hydrograph))
        )
    return rendered


def render_runs(
    builder: CaseBuilder,
    profiles: pd.DataFrame,
    grids: Mapping[str, Grid],
    storms: StormsByStation,
    pairs: Container[tuple[str, str]] | None = None,
) -> Iterator[RunSpec]:
    """Render every profile under every storm of its station, or only the (profile, storm) `pairs`.

    `profiles` has profile_id, station, d50_mm and d90_mm.
    """
    for profile in profiles.to_dict("records"):
        name = profile["profile_id"]
        render_case = builder.create_renderer(*grids[name], profile["d50_mm"], profile["d90_mm"])
        for storm_labels, storm in storms[profile["station"]]:
            if pairs is None or (name, storm_labels["storm"]) in pairs:
                files, cost_units = render_case(storm)
                labels = {"profile_id": name, **storm_labels, "max_level_m": storm.max_level_m}
                yield RunSpec(files, labels, cost_units)


def read_stage_inputs(
    stage: str,
    profiles_path: Path,
    selection_path: Path,
    storms_path: Path,
    design: StormDesignConfig,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the profiles and the storms of `stage`. `selection_path` has the profiles' roles."""
    profile_roles, storm_role = _STAGE_ROLES[stage]
    profiles, storms = read_result_table(profiles_path), read_result_table(storms_path)
    if profile_roles:
        roles = read_result_table(selection_path)
        selected = roles.profile_id[roles.role.isin(profile_roles)]
        profiles = profiles[profiles.profile_id.isin(selected)]
    if stage == "response":
        return profiles, _select_response_storms(storms, design)
    return profiles, storms[storms.role == storm_role]


def _select_response_storms(storms: pd.DataFrame, design: StormDesignConfig) -> pd.DataFrame:
    return storms[storms.role == "train"].groupby("station").head(design.response)


def validate_stage_size(profiles: pd.DataFrame, storms: pd.DataFrame) -> None:
    validate_run_count(int(profiles.station.map(storms.station.value_counts()).sum()))


def select_training_pairs(
    profiles: pd.DataFrame, storms: pd.DataFrame, design: StormDesignConfig
) -> pd.DataFrame:
    """Pair each profile with the response storms, and with one in `design.stride` of the others."""
    pairs = (
        profiles[["profile_id", "station"]]
        .assign(profile_index=profiles.groupby("station").cumcount())
        .merge(storms.assign(storm_index=storms.groupby("station").cumcount()))
    )
    # Each block of storms shifts by one. Otherwise a profile could meet only one sea level.
    block, offset = np.divmod(pairs.storm_index, design.stride)
    is_on_stride = (offset + block + pairs.profile_index) % design.stride == 0
    is_response = pairs.storm_index < design.response
    return pairs.loc[is_on_stride | is_response, ["profile_id", "storm", *CONDITIONS]]


def assign_stage_variants(
    pairs: pd.DataFrame,
    profiles: pd.DataFrame,
    storms: pd.DataFrame,
    design: StormDesignConfig,
    variant_fraction: float,
) -> pd.DataFrame:
    """Response storms keep the surveyed dune, so that training reuses the response stage's runs."""
    response_storms = _select_response_storms(storms, design)
    return assign_variants(pairs, profiles, storms.drop(response_storms.index), variant_fraction)


def _render_variant_runs(
    builder: CaseBuilder, pairs: pd.DataFrame, catalog: ProfileCatalog, storms: StormsByStation
) -> Iterator[RunSpec]:
    """Render one run for each row of `pairs`, which has profile_id, storm and variant."""
    for variant, group in pairs.groupby("variant", sort=False):
        grids = {name: catalog.get_grid(name, str(variant)) for name in group.profile_id.unique()}
        profiles = catalog.surveyed.table[catalog.surveyed.table.profile_id.isin(list(grids))]
        keys = set(zip(group.profile_id, group.storm, strict=True))
        for run in render_runs(builder, profiles, grids, storms, keys):
            yield run._replace(labels={**run.labels, "variant": variant})


def plan_stage(
    stage: str,
    design: StormDesignConfig,
    variant_fraction: float,
    case: CaseConfig,
    engine: AnyEngineConfig,
    engine_identity: dict[str, str],
    seed: int,
    profiles_path: Path,
    grids_path: Path,
    selection_path: Path,
    storms_path: Path,
    climate_path: Path,
    manifest_path: Path,
) -> None:
    """`selection_path` lists the stage's profiles, and under active learning their storms too."""
    pairs = read_result_table(selection_path)
    is_active = "storm" in pairs
    profiles, storms = read_stage_inputs(
        "train" if is_active else stage, profiles_path, selection_path, storms_path, design
    )
    validate_stage_size(profiles, storms)
    if not is_active:
        pairs = (
            select_training_pairs(profiles, storms, design)
            if stage == "train"
            else profiles[["profile_id", "station"]].merge(storms)
        )
    fraction = 0 if stage == "hindcast" else variant_fraction
    pairs = assign_stage_variants(pairs, profiles, storms, design, fraction)
    builder = create_case_builder(case, engine)
    rendered = render_storms(builder, storms, read_forcings(climate_path))
    runs = _render_variant_runs(builder, pairs, ProfileCatalog(profiles_path, grids_path), rendered)
    stage_seed = seed + (stage == "replicate") if engine.takes_seed else None
    write_manifest(manifest_path, runs, engine_identity["fingerprint"], stage_seed, case.links)
