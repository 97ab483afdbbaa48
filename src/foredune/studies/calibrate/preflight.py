"""`foredune check`: validate the model and the observations, and time one short run."""

from pathlib import Path

import numpy as np

from foredune.engines.registry import AnyEngineConfig
from foredune.ensemble.preflight import describe_cost, run_smoke_test
from foredune.studies.base import ProjectConfig
from foredune.studies.calibrate.config import CalibrateConfig, override_settings
from foredune.studies.calibrate.inputs.existing import read_design, read_output_file
from foredune.studies.calibrate.models.bed_levels import DAY_S, BedLevelSeries
from foredune.studies.calibrate.models.design import build_stage_design
from foredune.studies.calibrate.models.priors import ParameterSpace
from foredune.studies.calibrate.models.site import build_site
from foredune.studies.calibrate.models.targets import require_targets
from foredune.studies.calibrate.steps.observe import build_observations
from foredune.studies.calibrate.steps.plan import iter_forcing_templates, validate_prior_bounds

_OPTIMAL_RUN_COUNT = 6  # five optimal sets and the uncalibrated model


def _check_observations(study: CalibrateConfig, run: BedLevelSeries) -> list[str]:
    site = build_site(run, study)
    cell_counts = ", ".join(
        f"{name} {mask.sum()}" for name, mask in zip(site.names, site.inside, strict=True)
    )
    lines = [
        f"Model: {site.x.size} cells, {run.time[-1] / DAY_S:.4g} morphological days",
        f"Cells in the control areas: {cell_counts}",
    ]
    if study.observations:
        site, observed = build_observations(run, study, study.observations, None, study.until)
        targets = require_targets(site, observed, study.scores)
        sizes = ", ".join(f"{name} on {target.indices.size}" for name, target in targets.items())
        lines += [f"Observations: {observed.times.size} surveys. Scores: {sizes}", *observed.notes]
    return lines


def _check_engine(
    project: ProjectConfig, study: CalibrateConfig, engine: AnyEngineConfig, scratch_directory: Path
) -> list[str]:
    template, design = engine.load_template(), build_stage_design("forcing", study, project)
    validate_prior_bounds(template, design)
    if study.check:
        validate_prior_bounds(override_settings(engine, study.check.engine).load_template(), design)
    if study.twin and not study.twin.output:
        template.render(study.fixed | study.twin.values)
    space = ParameterSpace(design.priors)
    values = study.fixed | space.to_named_values(np.full((1, len(space.names)), 0.5))[0]
    runner = engine.create_runner(frozenset(study.list_engine_keywords(project)))
    smoke_run, estimate = template.render_smoke_test(values), engine.estimate_resources()
    lines, stored_bytes, result = run_smoke_test(smoke_run, [], runner, estimate, scratch_directory)
    run = BedLevelSeries.from_arrays("The smoke test", *result)
    if (output_count := smoke_run.labels.get("records")) and np.isfinite(template.duration_s):
        stored_bytes += run.z[0].nbytes * (output_count - run.time.size)
        run = run._replace(time=np.linspace(0, template.duration_s, max(output_count, 2)))

    run_counts = {
        "twin": 1,
        "morris": study.screening.trajectories * (len(space.names) + 1) if study.screening else 0,
        "sobol": study.runs,
        **dict.fromkeys(
            study.list_rounds(), study.emulator.runs_per_round if study.emulator else 0
        ),
        "optimal": _OPTIMAL_RUN_COUNT,
        "forcing": sum(1 for _ in iter_forcing_templates(engine, design)),
        "check": 1 + (study.check.runs or study.runs // 2) if study.check else 0,
    }
    cost_units = template.render(values).cost_units
    stage_costs = {stage: [cost_units] * run_counts[stage] for stage in study.list_stages()}
    return [
        *(_check_observations(study, run) if np.isfinite(template.duration_s) else []),
        f"Engine: {engine.get_label()}",
        *lines,
        *describe_cost(stage_costs, stored_bytes, estimate, project.cluster),
    ]


def run_preflight(
    project: ProjectConfig, study: CalibrateConfig, scratch_directory: Path
) -> list[str]:
    if engine := study.get_engine(project):
        return _check_engine(project, study, engine, scratch_directory)
    assert study.existing, "the config requires an engine or existing runs"
    design = read_design(study.existing, study.resolve_priors(project))
    paths = [study.existing.get_output_file(run_name) for run_name in design]
    existing_paths = [path for path in paths if Path(path).exists()]
    return [
        *_check_observations(study, read_output_file((existing_paths or paths)[0])),
        f"Existing runs: {len(design)}, of which {len(existing_paths)} have an output file. "
        "Planned runs: 0",
    ]
