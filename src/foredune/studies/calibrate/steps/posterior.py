"""Steps: write the posterior, and propose the runs of the next round."""

from pathlib import Path

from foredune.io.files import write_json
from foredune.stats import glue
from foredune.studies.calibrate.config import EmulatorConfig, PriorConfig, ScoreConfig
from foredune.studies.calibrate.metrics import EmulatorResult, PosteriorResult
from foredune.studies.calibrate.models.emulator import EmulatedPosterior
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.posterior import (
    ScoredEnsemble,
    find_optimal_sets,
    summarise_posterior,
)
from foredune.studies.calibrate.models.scores import EnsembleScores
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.models.targets import build_targets
from foredune.studies.calibrate.serialization import load_record


def _load_ensemble(
    scores_paths: list[Path],
    observed_path: Path,
    priors: dict[str, PriorConfig],
    scores: dict[str, ScoreConfig],
    seed: int,
) -> tuple[Site, ScoredEnsemble]:
    site, observed = load_record(observed_path, Site), load_record(observed_path, ObservationSet)
    stages = [load_record(path, EnsembleScores) for path in scores_paths]
    return site, ScoredEnsemble(stages, build_targets(site, observed, scores), priors, seed)


def _summarise_emulator(
    site: Site,
    ensemble: ScoredEnsemble,
    emulated: EmulatedPosterior | None,
    config: EmulatorConfig,
    with_indices: bool,
) -> EmulatorResult:
    result = EmulatorResult(
        runs=len(ensemble.points),
        objection=f"it needs at least {ensemble.min_emulator_runs} runs",
        proposed=ensemble.propose_runs(emulated, config.runs_per_round),
    )
    if emulated:
        result |= {
            "objection": emulated.get_rejection_reason(),
            "cross_validation": emulated.cross_validate(),
            "held_out": {name: skill.tolist() for name, skill in emulated.held_out_skill.items()},
        }
        if with_indices:
            volumes = dict(zip(site.names, ensemble.volumes[:, site.report_index].T, strict=True))
            result["indices"] = emulated.compute_sensitivities(volumes, ensemble.space.names)
    return result


def compute_posterior(
    scores_paths: list[Path],
    observed_path: Path,
    priors: dict[str, PriorConfig],
    scores: dict[str, ScoreConfig],
    emulator: EmulatorConfig | None,
    with_indices: bool,
    seed: int,
    output_path: Path,
) -> None:
    site, ensemble = _load_ensemble(scores_paths, observed_path, priors, scores, seed)
    space, design = ensemble.space, ensemble.design
    points, weights = ensemble.compute_glue_sample(ensemble.design_size)
    emulated = ensemble.fit_emulator() if emulator else None
    samples = {"glue": (points, weights)} if weights.any() else {}
    if samples and emulated and not emulated.get_rejection_reason():
        samples["emulator"] = emulated.sample
    result = PosteriorResult(
        chosen=space.names,
        scores=ensemble.summarise_scores(),
        effective_sample_size=glue.compute_effective_sample_size(weights),
        accepted=[
            {"member": member, "weight": weight, "values": dict(zip(space.names, row, strict=True))}
            for member, weight, row in zip(
                design.members.tolist(), weights, design.values.tolist(), strict=True
            )
            if weight
        ],
        emulator=_summarise_emulator(site, ensemble, emulated, emulator, with_indices)
        if emulator
        else None,
        posteriors={name: summarise_posterior(space, *sample) for name, sample in samples.items()},
        optimal_sets=find_optimal_sets(
            space, *samples.get("emulator", samples["glue"]), design.values[weights.argmax()]
        )
        if samples
        else [],
        fewer_runs=[
            ensemble.measure_convergence(run_count)
            for run_count in (emulator.compare_first if emulator and samples else ())
            if 0 < run_count < ensemble.design_size
        ],
        notes=ensemble.describe_design_bias(),
    )
    write_json(output_path, result, indent=None)


def propose_runs(
    scores_paths: list[Path],
    observed_path: Path,
    priors: dict[str, PriorConfig],
    scores: dict[str, ScoreConfig],
    run_count: int,
    seed: int,
    output_path: Path,
) -> None:
    _, ensemble = _load_ensemble(scores_paths, observed_path, priors, scores, seed)
    write_json(output_path, {"proposed": ensemble.propose_runs(ensemble.fit_emulator(), run_count)})
