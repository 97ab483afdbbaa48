"""`foredune check`: the study's first steps and one short run, in a scratch directory."""

import contextlib
from pathlib import Path

import numpy as np

from foredune.ensemble.preflight import describe_cost, run_smoke_test
from foredune.io.result_tables import read_result_table
from foredune.studies.base import ProjectConfig
from foredune.studies.dune.config import DuneConfig, select_stations
from foredune.studies.dune.models.profile_grids import read_grids
from foredune.studies.dune.models.stations import read_forcings, read_station_summaries
from foredune.studies.dune.steps import plan
from foredune.studies.dune.steps.metocean import analyse_seas
from foredune.studies.dune.steps.profiles import describe_profiles
from foredune.studies.dune.steps.selection import choose_candidates
from foredune.studies.dune.steps.storms import choose_storms

_SMOKE_TEST_DURATION_H = 1.0
_FILES = (
    *("records.nc", "tides.json", "profiles.csv", "excluded.csv", "profiles.nc"),
    *("storms.csv", "observed.csv", "simulated.csv", "climate.json", "candidates.csv"),
)


def _describe_inputs(climate_path: Path, profiles_path: Path, excluded_path: Path) -> list[str]:
    profiles = read_result_table(profiles_path)
    return [
        *(
            f"Station {name}: {station['observed_years']:.1f} observed years, "
            f"{station['storms']} storms, mean high water {station['mhw_m']:g} m"
            for name, station in read_station_summaries(climate_path).items()
        ),
        f"Profiles: {len(profiles)} on {profiles.line.nunique()} lines, with crests from "
        f"{profiles.crest_z_m.min():.1f} to {profiles.crest_z_m.max():.1f} m",
        *(
            f"  left out: {row.profile_id} {row.reason}"
            for row in read_result_table(excluded_path).itertuples()
        ),
    ]


def _run_design_steps(project: ProjectConfig, study: DuneConfig, directory: Path) -> None:
    """Call the workflow's steps up to the first runs, with `_FILES` in `directory` as outputs."""
    records, tides, profiles, excluded, grids, *storm_paths, candidates = (
        directory / name for name in _FILES
    )
    stations, design, seed = select_stations(project), study.profiles, project.seed
    analyse_seas(dict(stations), records, tides)
    describe_profiles(project.profiles, tides, profiles, excluded, grids)
    with contextlib.chdir(directory):  # these steps write the design cache to the working directory
        storm_settings = study.storms, study.scenarios, study.hindcasts, seed, False
        choose_storms(stations, *storm_settings, records, tides, profiles, *storm_paths)
        profile_settings = design.candidates, design.benchmark, design.feature_weights, seed, False
        choose_candidates(*profile_settings, profiles, candidates)


def run_preflight(project: ProjectConfig, study: DuneConfig, scratch_directory: Path) -> list[str]:
    _run_design_steps(project, study, scratch_directory)
    profiles_path, candidates_path, storms_path, climate_path = (
        scratch_directory / name
        for name in ("profiles.csv", "candidates.csv", "storms.csv", "climate.json")
    )
    stage_inputs = profiles_path, candidates_path, storms_path, study.storms
    grids, forcings = read_grids(scratch_directory / "profiles.nc"), read_forcings(climate_path)
    engine, costs = study.get_engine(project), {}
    builder = plan.create_case_builder(study.case, engine)
    for stage in [name for name in study.list_stages(project) if name not in study.rounds]:
        profiles, storms = plan.read_stage_inputs(stage, *stage_inputs)
        if stage == "train":  # the typical profiles are not known yet, so candidates are sampled
            pool = plan.read_stage_inputs("response", *stage_inputs)[0]
            profiles = pool.sample(
                min(study.profiles.typical, len(pool)), random_state=project.seed
            )
            pair_count = len(plan.select_training_pairs(profiles, storms, study.storms))
        plan.validate_stage_size(profiles, storms)
        rendered = plan.render_storms(builder, storms, forcings)
        costs[stage] = [
            run.cost_units for run in plan.render_runs(builder, profiles, grids, rendered)
        ]
    # The runs that active learning selects are not known yet either.
    run_count = max(int(pair_count * (study.active.share if study.active else 1)), 1)
    rng = np.random.default_rng(project.seed)
    costs["train"] = rng.permutation(costs["train"])[:run_count].tolist()

    short = plan.render_storms(builder, storms.assign(duration_h=_SMOKE_TEST_DURATION_H), forcings)
    run, estimate = (
        next(plan.render_runs(builder, profiles, grids, short)),
        engine.estimate_resources(),
    )
    runner = engine.create_runner(frozenset(study.list_engine_keywords(project)))
    lines, stored_bytes, _ = run_smoke_test(
        run, study.case.links, runner, estimate, scratch_directory
    )
    if study.case.variables:  # these are stored for every hour
        stored_bytes *= sum(costs["train"]) / len(costs["train"]) / run.cost_units
    return [
        *_describe_inputs(climate_path, profiles_path, scratch_directory / "excluded.csv"),
        f"Engine: {engine.get_label()}",
        *lines,
        *describe_cost(costs, stored_bytes, estimate, project.cluster),
    ]
