"""Step: write the manifest of a stage."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import Json

from foredune.engines.base import CaseTemplate
from foredune.engines.registry import AnyEngineConfig
from foredune.ensemble.manifest import write_manifest
from foredune.errors import UserError
from foredune.io.files import read_json
from foredune.stats.sampling import sample_morris_points, sample_sobol_points
from foredune.studies.calibrate.config import ForcingConfig, override_settings
from foredune.studies.calibrate.metrics import DesignPoint
from foredune.studies.calibrate.models.design import StageDesign
from foredune.studies.calibrate.models.priors import ParameterSpace
from foredune.studies.calibrate.models.wave_years import select_wave_years


def _build_reference_point(design: StageDesign) -> DesignPoint:
    values = {
        name: prior.reference
        for name, prior in design.priors.items()
        if prior.reference is not None
    }
    return {"name": "reference" if values else "uncalibrated", "values": values}


def _build_design_points(
    stage: str, design: StageDesign, upstream_paths: list[Path], seed: int
) -> list[DesignPoint]:
    """`upstream_paths` lists the screening, proposal or posterior that the stage depends on."""
    upstream = read_json(upstream_paths[0]) if upstream_paths else {}
    space = ParameterSpace(design.priors, upstream.get("chosen"))
    if stage == "twin":
        return [{"values": design.truth}]
    if stage == "morris":
        trajectories = sample_morris_points(design.size or 0, len(space.names), seed)
        return [
            {"trajectory": index, "units": point.tolist(), "values": values}
            for index, trajectory in enumerate(trajectories)
            for point, values in zip(trajectory, space.to_named_values(trajectory), strict=True)
        ]
    if stage == "sobol":
        rows = space.to_named_values(sample_sobol_points(design.size or 0, len(space.names), seed))
        return [{"member": index, "values": values} for index, values in enumerate(rows)]
    if stage == "optimal":
        return [*upstream["optimal_sets"], _build_reference_point(design)]
    if stage == "check":
        return [*upstream["accepted"][: design.size], _build_reference_point(design)]
    if stage == "forcing":
        return upstream["optimal_sets"][-1:]
    return [{"values": values} for values in upstream["proposed"]]


def iter_forcing_templates(
    engine_config: AnyEngineConfig, design: StageDesign
) -> Iterator[tuple[Mapping[str, str | float], CaseTemplate]]:
    """Yield the labels and the template of each wave year and forcing variant."""
    forcing = design.forcing or ForcingConfig()
    if forcing.years:
        if design.calendar:
            raise UserError(
                "calibrate.forcing.years: with a calendar the model skips calm periods, and other "
                "years would not. Give their files under forcing.variants instead."
            )
        template = engine_config.load_template()
        for labels, waves in select_wave_years(forcing.years, template.start, template.duration_s):
            yield labels, template.replace_waves(waves)
    for name, overrides in forcing.variants.items():
        yield {"name": name}, override_settings(engine_config, overrides).load_template()


def validate_prior_bounds(template: CaseTemplate, design: StageDesign) -> None:
    """Render both bounds of every prior, so that invalid values fail before any stage runs."""
    for bound in ("low", "high"):
        template.render(
            design.fixed | {name: getattr(prior, bound) for name, prior in design.priors.items()}
        )


def plan_stage(
    stage: str,
    upstream_paths: list[Path],
    engine_config: AnyEngineConfig,
    design: Json[StageDesign],
    engine: dict[str, str],
    seed: int,
    manifest: Path,
) -> None:
    points = _build_design_points(stage, design, upstream_paths, seed)
    template = override_settings(engine_config, design.engine_overrides).load_template()
    validate_prior_bounds(template, design)
    variants = (
        iter_forcing_templates(engine_config, design) if stage == "forcing" else [({}, template)]
    )
    runs = (
        variant.render(design.fixed | point["values"])._replace(labels={**point, **labels})
        for labels, variant in variants
        for point in points
    )
    write_manifest(
        manifest, runs, engine["fingerprint"], seed if engine_config.takes_seed else None
    )
