"""The emulated posterior, and the proposal of further runs."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
from scipy.spatial import KDTree

from foredune.stats.emulator import (
    Emulator,
    RankEmulator,
    VectorEmulator,
    sample_correlated_outputs,
)
from foredune.stats.mda import select_farthest_points
from foredune.stats.sampling import sample_sobol_points
from foredune.stats.sensitivity import compute_sobol_indices
from foredune.studies.calibrate.models.targets import CalibrationTarget, compute_weights

_MIN_EXPLAINED_VARIANCE = 0.15
_DRAW_COUNT = 2**14


class EmulatedPosterior:
    """A volume score emulates the volumes, which are smooth where their skill has a peak."""

    def __init__(
        self,
        points: np.ndarray,
        skill: np.ndarray,
        at_observations: np.ndarray,
        targets: Mapping[str, CalibrationTarget],
        seed: int,
        failed_points: np.ndarray | None = None,
    ) -> None:
        self.failed_points = points[:0] if failed_points is None else failed_points
        self.points, self.skill, self.targets, self.seed = points, skill, targets, seed
        self.emulators: dict[str, Emulator] = {
            name: VectorEmulator(
                points,
                at_observations[:, target.indices],
                target.error if target.is_gaussian else None,
            )
            if target.score.kind == "volume"
            else RankEmulator(points, column)
            for (name, target), column in zip(targets.items(), skill.T, strict=True)
        }

    def _to_skill(self, score_name: str, output: np.ndarray) -> np.ndarray:
        return self.targets[score_name].compute_skill(output) if output.ndim == 2 else output

    @cached_property
    def held_out_skill(self) -> dict[str, np.ndarray]:
        return {
            name: self._to_skill(name, emulator.predict_held_out())
            for name, emulator in self.emulators.items()
        }

    def cross_validate(self) -> dict[str, dict[str, float]]:
        return {
            name: {
                "explained": emulator.explained_variance,
                "skill_rmse": float(np.sqrt(np.mean((self.held_out_skill[name] - actual) ** 2))),
            }
            for (name, emulator), actual in zip(self.emulators.items(), self.skill.T, strict=True)
        }

    def get_rejection_reason(self) -> str | None:
        """Return why this posterior must not be used, or None."""
        name, worst = min(self.emulators.items(), key=lambda item: item[1].explained_variance)
        if worst.explained_variance < _MIN_EXPLAINED_VARIANCE:
            return (
                f"in cross-validation it explains {max(worst.explained_variance, 0):.0%} of the "
                f"variance for the {name} score, and {_MIN_EXPLAINED_VARIANCE:.0%} is needed"
            )
        return None if self.sample[1].any() else "it finds no acceptable parameters"

    @cached_property
    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and their weights, from GLUE on emulated runs with noise.

        Points whose nearest real run failed are excluded, as that run is from plain GLUE.
        """
        emulators, parameter_count = list(self.emulators.values()), self.points.shape[1]
        process_count = sum(len(emulator.processes) for emulator in emulators)
        # seed + 1 avoids the design's sequence, whose first points are the training points.
        uniform = sample_sobol_points(_DRAW_COUNT, parameter_count + process_count, self.seed + 1)
        if len(self.failed_points):
            tree = KDTree(np.vstack([self.points, self.failed_points]))
            uniform = uniform[tree.query(uniform[:, :parameter_count])[1] < len(self.points)]
        points, noise = np.hsplit(uniform, [parameter_count])
        outputs = sample_correlated_outputs(emulators, points, noise)
        log_likelihoods = [
            target.compute_log_likelihoods(
                self._to_skill(name, output), output if output.ndim == 2 else None
            )
            for (name, target), output in zip(self.targets.items(), outputs, strict=True)
        ]
        return points, compute_weights(self.targets.values(), log_likelihoods)

    def _predict_scalar(self, emulator: Emulator, score: str, points: np.ndarray) -> np.ndarray:
        output = emulator.predict_mean(points)
        # Skill has no lower bound, so without clipping the worst runs would set the ranking.
        return self._to_skill(score, output).clip(0) if score else output[:, 0]

    def compute_sensitivities(
        self, volumes: Mapping[str, np.ndarray], parameter_names: list[str]
    ) -> list[dict[str, str | float]]:
        """Return Sobol' indices of the noise-free skills and `volumes` that emulate well enough."""
        outputs = {f"{name} skill": (emulator, name) for name, emulator in self.emulators.items()}
        for area, values in volumes.items():
            outputs[f"volume of {area}"] = VectorEmulator(self.points, values[:, None]), ""
        return [
            row
            for output, (emulator, score) in outputs.items()
            if emulator.explained_variance >= _MIN_EXPLAINED_VARIANCE
            for row in compute_sobol_indices(
                partial(self._predict_scalar, emulator, score), len(parameter_names), self.seed
            )
            .assign(output=output, parameter=parameter_names, explained=emulator.explained_variance)
            .dropna()
            .to_dict("records")
        ]


def propose_points(
    emulated: EmulatedPosterior | None, existing_points: np.ndarray, point_count: int, seed: int
) -> np.ndarray:
    """Return points far from `existing_points`: from the posterior if usable, else the prior."""
    candidates = sample_sobol_points(_DRAW_COUNT, existing_points.shape[1], seed + 1)
    if emulated and not emulated.get_rejection_reason():
        points, weights = emulated.sample
        # Without weighted resampling, the farthest points would always lie in the tails.
        rows = np.random.default_rng(seed).choice(len(points), 8 * point_count, p=weights)
        candidates = points[np.unique(rows)]
    return candidates[select_farthest_points(candidates, existing_points, point_count)]
