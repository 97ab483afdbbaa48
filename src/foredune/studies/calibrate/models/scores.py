"""The skill and the volume changes of a set of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foredune.ensemble.results import StageRun
from foredune.studies.calibrate.models.bed_levels import read_bed_levels
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.models.targets import CalibrationTarget


@dataclass(frozen=True)
class EnsembleScores:
    """Arrays with a row for each finished run, unless noted otherwise."""

    KEY_PREFIX: ClassVar[str] = "Scored."

    runs: np.ndarray  # run IDs
    paths: np.ndarray
    members: np.ndarray  # index in the ensemble's design, or -1
    parameters: np.ndarray  # the names of the columns of `values`
    values: np.ndarray
    skill: np.ndarray  # (run, target)
    at_observations: np.ndarray  # (run, observed volume)
    volumes: np.ndarray  # (run, time, control area)
    seconds: np.ndarray
    warnings: np.ndarray  # the distinct warnings of all runs
    failed_values: np.ndarray  # as `values`, with a row for each failed run


def _stack_values(runs: Sequence[StageRun], names: list[str]) -> np.ndarray:
    rows = [[run.labels["values"].get(name, np.nan) for name in names] for run in runs]
    return np.array(rows, float).reshape(len(runs), len(names))


def score_runs(
    runs: Sequence[StageRun],
    site: Site,
    observed: ObservationSet,
    targets: Mapping[str, CalibrationTarget],
) -> EnsembleScores:
    finished = [run for run in runs if not run.failure]
    run_count, names = len(finished), list(finished[0].labels["values"]) if finished else []
    skill, seconds, warnings = np.empty((run_count, len(targets))), np.empty(run_count), set()
    at_observations = np.empty((run_count, observed.volume.size))
    volumes = np.empty((run_count, site.times.size, len(site.names)))
    for row, run in enumerate(finished):
        bed_levels = read_bed_levels(run.result_path)
        predictions = observed.compute_predictions(site, bed_levels)
        skill[row] = [
            target.compute_skill(target.select_predictions(predictions))
            for target in targets.values()
        ]
        at_observations[row], seconds[row] = predictions["volume"], bed_levels.run_seconds
        volumes[row] = site.compute_volume_changes(bed_levels.interpolate(site.times))
        warnings.add(bed_levels.warning)
    return EnsembleScores(
        runs=np.array([run.run_id for run in finished], str),
        paths=np.array([str(run.result_path) for run in finished], str),
        members=np.array([run.labels.get("member", -1) for run in finished], int),
        parameters=np.array(names, str),
        values=_stack_values(finished, names),
        skill=skill,
        at_observations=at_observations,
        volumes=volumes,
        seconds=seconds,
        warnings=np.array(sorted(warnings - {""}), str),
        failed_values=_stack_values([run for run in runs if run.failure], names),
    )
