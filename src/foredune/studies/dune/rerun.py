"""Run selected cases of a prediction on the engine."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from foredune.coastal.domain import build_model_grid
from foredune.coastal.impact_measures import SurveyGeometry, load_measures, measure_impacts
from foredune.coastal.storms.hydrograph import Hydrograph
from foredune.engines.registry import AnyEngineConfig
from foredune.ensemble.config import RunConfig
from foredune.ensemble.manifest import MANIFEST_NAME, Manifest, write_manifest
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.worker import execute_manifest
from foredune.studies.dune.config import CaseConfig
from foredune.studies.dune.models.predict import DescribedProfiles, Site
from foredune.studies.dune.steps.plan import StormsByStation, create_case_builder, render_runs


def rerun_cases(
    pairs: set[tuple[str, str]],
    profiles: DescribedProfiles,
    hydrographs: Mapping[str, Hydrograph],
    site: Site,
    engine: AnyEngineConfig,
    case: CaseConfig,
    seed: int,
) -> pd.DataFrame:
    """Run the (profile_id, storm) `pairs` on this host, in a temporary run store.

    Returns a row for each pair: profile_id, storm, every impact measure, regime and `failure`,
    which is empty for a finished run.
    """
    table = profiles.table[profiles.table.profile_id.isin({name for name, _ in pairs})]
    grids, surveys = {}, {}
    for row, name in zip(table.index, table.profile_id, strict=True):
        x, z, landmarks, features, _ = profiles.usable[row]
        grids[name] = build_model_grid(x, z, site.forcing.mean_level_m)
        surveys[name] = SurveyGeometry(
            grids[name][0][0], x[-1], landmarks, features["dune_width_m"]
        )
    builder, measures, rows = create_case_builder(case, engine), load_measures(), []
    storms: StormsByStation = {
        "": [({"storm": name}, builder.render_storm(hydrographs[name])) for name in hydrographs]
    }
    with tempfile.TemporaryDirectory(prefix="foredune-") as scratch_directory:
        manifest_path = Path(scratch_directory, MANIFEST_NAME)
        runs = render_runs(builder, table.assign(station=""), grids, storms, pairs)
        write_manifest(manifest_path, runs, engine.compute_fingerprint(), seed, case.links)
        for run in execute_manifest(
            Manifest(manifest_path),
            engine.create_runner(frozenset(case.keywords)),
            engine.estimate_resources(),
            RunStore.from_project(Path(scratch_directory)),
            RunConfig(attempts=1, scratch=scratch_directory),
        ):
            rows.append({**run.labels, "failure": ": ".join(run.failure or ())})
            if not run.failure:
                arrays = {key: array.astype(float) for key, array in run.read_result()[0].items()}
                survey = surveys[run.labels["profile_id"]]
                rows[-1] |= measure_impacts(measures, arrays, survey, run.labels["max_level_m"])
    columns = [measure.column for measure in measures]
    return pd.DataFrame(rows, columns=["profile_id", "storm", *columns, "regime", "failure"])
