"""Step: reduce each run of a stage to its impact measures."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from foredune.coastal.impact_measures import (
    ImpactMeasure,
    SurveyGeometry,
    load_measures,
    measure_impacts,
)
from foredune.coastal.profiles import DuneLandmarks
from foredune.ensemble.results import Arrays, gather_results, load_runs
from foredune.ensemble.run_store import RunStore
from foredune.io.files import write_json
from foredune.io.result_tables import write_table
from foredune.studies.dune.metrics import StageStatistics
from foredune.studies.dune.models.variants import ProfileCatalog


def _measure_run(
    measures: list[ImpactMeasure],
    surveys: Mapping[tuple[str, str], SurveyGeometry],
    result: Arrays,
    labels: Mapping[str, Any],
) -> dict[str, float | str]:
    survey = surveys[labels["profile_id"], labels["variant"]]
    return measure_impacts(measures, result, survey, labels["max_level_m"])


def gather_stage(
    verified_path: Path,
    profiles_path: Path,
    grids_path: Path,
    table_path: Path,
    failures_path: Path,
    statistics_path: Path,
    dask_scheduler: str | None,
    cores: int,
) -> None:
    catalog, surveys = ProfileCatalog(profiles_path, grids_path), {}
    runs = load_runs(verified_path, RunStore.from_project(Path()))
    for key in {(run.labels["profile_id"], run.labels["variant"]) for run in runs}:
        row = catalog.get_row(*key)
        landmarks = DuneLandmarks(*(row[name] for name in DuneLandmarks._fields))
        surveys[key] = SurveyGeometry(
            catalog.get_grid(*key)[0][0], row["end_x_m"], landmarks, row["dune_width_m"]
        )
    measure = partial(_measure_run, load_measures(), surveys)
    finished, failed = gather_results(runs, measure, dask_scheduler, cores)
    # Without run times, the table does not depend on the host.
    write_table(table_path, finished.drop(columns=["seconds", "warning"]))
    write_table(failures_path, failed)
    write_json(
        statistics_path,
        StageStatistics(
            done=len(finished),
            failed=len(failed),
            run_seconds=float(finished.drop_duplicates("run").seconds.sum()),
            warnings=sorted(set(finished.warning) - {""}),
        ),
    )
