"""From the scores of an ensemble to its posterior and the optimal parameter sets."""

from collections.abc import Mapping

import numpy as np

from foredune.ensemble.quantiles import compute_weighted_quantiles
from foredune.stats import glue
from foredune.studies.calibrate.config import PriorConfig
from foredune.studies.calibrate.metrics import (
    ConvergenceMetrics,
    DesignPoint,
    PosteriorDistribution,
    ScoreMetrics,
)
from foredune.studies.calibrate.models.emulator import EmulatedPosterior, propose_points
from foredune.studies.calibrate.models.prediction_intervals import QUANTILES
from foredune.studies.calibrate.models.priors import ParameterSpace
from foredune.studies.calibrate.models.scores import EnsembleScores
from foredune.studies.calibrate.models.targets import CalibrationTarget, compute_weights

_MIN_EMULATOR_RUNS = 16
_KS_CRITICAL_VALUE = 1.63  # divided by sqrt(sample size), at a significance level of 1 %


class ScoredEnsemble:
    """The runs of all `stages`. Only the first stage samples the prior, as plain GLUE requires."""

    def __init__(
        self,
        stages: list[EnsembleScores],
        targets: Mapping[str, CalibrationTarget],
        priors: Mapping[str, PriorConfig],
        seed: int,
    ) -> None:
        stages = [stage for stage in stages if stage.runs.size]
        self.targets, self.seed = targets, seed
        self.design, self.design_size = stages[0], stages[0].runs.size
        self.space = ParameterSpace(priors, self.design.parameters.tolist())
        values, failed_values, self.skill, self.at_observations, self.volumes = (
            np.concatenate([getattr(stage, name) for stage in stages])
            for name in ("values", "failed_values", "skill", "at_observations", "volumes")
        )
        self.points, self.failed_points = map(self.space.to_unit_cube, (values, failed_values))
        self.min_emulator_runs = max(_MIN_EMULATOR_RUNS, 3 * len(self.space.names))

    def _compute_log_likelihoods(self, run_count: int) -> list[np.ndarray]:
        return [
            target.compute_log_likelihoods(
                skill[:run_count],
                self.at_observations[:run_count, target.indices] if target.is_gaussian else None,
            )
            for target, skill in zip(self.targets.values(), self.skill.T, strict=True)
        ]

    def compute_glue_sample(self, run_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first `run_count` points and their plain GLUE weights."""
        weights = compute_weights(self.targets.values(), self._compute_log_likelihoods(run_count))
        return self.points[:run_count], weights

    def fit_emulator(self, run_count: int | None = None) -> EmulatedPosterior | None:
        """Fit to the first `run_count` runs, by default all. Returns None if they are too few."""
        points, skill = self.points[:run_count], self.skill[:run_count]
        if len(points) < self.min_emulator_runs:
            return None
        failed = self.failed_points[: len(self.failed_points) * len(points) // len(self.points)]
        return EmulatedPosterior(
            points, skill, self.at_observations[:run_count], self.targets, self.seed, failed
        )

    def propose_runs(
        self, emulated: EmulatedPosterior | None, run_count: int
    ) -> list[dict[str, float]]:
        points = propose_points(emulated, self.points, run_count, self.seed)
        return self.space.to_named_values(points)

    def summarise_scores(self) -> dict[str, ScoreMetrics]:
        return {
            name: ScoreMetrics(
                kind=target.score.kind,
                likelihood=target.score.likelihood,
                observations=target.indices.size,
                threshold=target.compute_threshold(skill),
                accepted=int(np.isfinite(log_likelihoods).sum()),
                min=float(skill.min()),
                median=float(np.quantile(skill, 0.5)),
                max=float(skill.max()),
            )
            for (name, target), skill, log_likelihoods in zip(
                self.targets.items(),
                self.design.skill.T,
                self._compute_log_likelihoods(self.design_size),
                strict=True,
            )
        }

    def describe_design_bias(self) -> list[str]:
        """Return a note for each parameter whose finished runs fail a KS test against its prior."""
        size = self.design_size
        marginals = glue.compute_marginals(self.points[:size], np.full(size, 1 / size))
        return [
            f"The finished runs do not follow the prior of {name} (KS {distance:.2f}), so plain "
            "GLUE and the bands are biased. Check its range and distribution."
            for name, distance in zip(
                self.space.names, glue.compute_ks_distances(marginals), strict=True
            )
            if distance > _KS_CRITICAL_VALUE / np.sqrt(size)
        ]

    def measure_convergence(self, run_count: int) -> ConvergenceMetrics:
        reference = glue.compute_marginals(*self.compute_glue_sample(self.design_size))
        samples = {"glue": self.compute_glue_sample(run_count)}
        if emulated := self.fit_emulator(run_count):
            samples["emulator"] = emulated.sample
        distances = {
            method: glue.compute_ks_distances(glue.compute_marginals(points, weights), reference)
            for method, (points, weights) in samples.items()
            if weights.any()
        }
        return ConvergenceMetrics(
            runs=run_count,
            distances={
                method: dict(zip(self.space.names, values.tolist(), strict=True))
                for method, values in distances.items()
            },
            objection=emulated.get_rejection_reason() if emulated else None,
        )


def summarise_posterior(
    space: ParameterSpace, points: np.ndarray, weights: np.ndarray
) -> PosteriorDistribution:
    marginals = glue.compute_marginals(points, weights)
    quantiles = space.to_values(compute_weighted_quantiles(points.T, weights, QUANTILES))
    rows = np.transpose([glue.compute_ks_distances(marginals), *quantiles]).tolist()
    return PosteriorDistribution(
        marginals=marginals.tolist(),
        correlations=glue.compute_correlations(points, weights).tolist(),
        parameters={
            name: {"ks": distance, "q05": low, "median": median, "q95": high}
            for name, (distance, low, median, high) in zip(space.names, rows, strict=True)
        },
    )


def find_optimal_sets(
    space: ParameterSpace, points: np.ndarray, weights: np.ndarray, best_run_values: np.ndarray
) -> list[DesignPoint]:
    """Return the optimal parameter sets (OPS) of Kroon et al. (2025). The last is the best run."""
    distances = glue.compute_ks_distances(glue.compute_marginals(points, weights))
    optima = {
        f"likeliest given {space.names[index]}": glue.find_conditional_optimum(
            points, weights, index
        )
        for index in np.argsort(-distances, kind="stable")[:3]
    } | {"densest neighbourhood": glue.find_densest_point(points, weights)}
    sets = dict(zip(optima, space.to_named_values(np.array(list(optima.values()))), strict=True))
    sets["best run"] = dict(zip(space.names, best_run_values.tolist(), strict=True))
    return [
        DesignPoint(name=f"OPS{index}", meaning=meaning, values=values)
        for index, (meaning, values) in enumerate(sets.items(), 1)
    ]
