"""The runs of a stage, whether an engine or the user made them."""

from pathlib import Path

from foredune.ensemble.results import RunFailure, StageRun, load_runs
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.verify import VERIFIED_NAME
from foredune.io.files import read_json
from foredune.studies.calibrate.models.bed_levels import BedLevelSeries, read_bed_levels


def load_stage_runs(path: Path) -> list[StageRun]:
    """`path` is a stage's verified.json, or the runs.json that `import_runs` writes."""
    if path.name == VERIFIED_NAME:
        return load_runs(path, RunStore.from_project(Path()))
    return [
        StageRun(run_id, labels, Path(result_path), failure and RunFailure(*failure))
        for run_id, labels, result_path, failure in read_json(path)["members"]
    ]


def read_first_finished_run(path: Path) -> BedLevelSeries:
    return read_bed_levels(
        next(run.result_path for run in load_stage_runs(path) if not run.failure)
    )
