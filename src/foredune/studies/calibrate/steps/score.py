"""Step: write the skill and the volume changes of every run of a stage."""

from pathlib import Path

from foredune.studies.calibrate.config import ScoreConfig
from foredune.studies.calibrate.inputs.runs import load_stage_runs
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.scores import score_runs
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.models.targets import build_targets, require_targets
from foredune.studies.calibrate.serialization import load_record, save_records


def score_stage(
    runs_path: Path,
    observed_path: Path,
    scores: dict[str, ScoreConfig],
    is_check: bool,
    output_path: Path,
) -> None:
    site, observed = load_record(observed_path, Site), load_record(observed_path, ObservationSet)
    targets = (build_targets if is_check else require_targets)(site, observed, scores)
    save_records(output_path, score_runs(load_stage_runs(runs_path), site, observed, targets))
