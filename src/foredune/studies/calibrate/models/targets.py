"""Calibration targets: the observations that each score compares, and their likelihood."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from foredune.coastal.skill import compute_brier_skill
from foredune.errors import UserError
from foredune.stats import glue
from foredune.studies.calibrate.config import ScoreConfig
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.site import Site

_CHI_SQUARE_SIGNIFICANCE = 1e-4  # of the test that a run without positive skill must pass


class CalibrationTarget(NamedTuple):
    score: ScoreConfig
    indices: np.ndarray  # into the flattened observations of its kind
    observed: np.ndarray
    error: np.ndarray
    is_counted: np.ndarray | bool = True  # False for volumes that an earlier gaussian score has

    @property
    def is_gaussian(self) -> bool:
        return self.score.likelihood == "gaussian"

    def select_predictions(self, predictions: Mapping[str, np.ndarray]) -> np.ndarray:
        return predictions[self.score.kind].ravel()[self.indices]

    def compute_skill(self, predicted: np.ndarray) -> np.ndarray:
        return compute_brier_skill(predicted, self.observed, self.error)

    def compute_threshold(self, skill: np.ndarray) -> float:
        if self.score.threshold is not None:
            return self.score.threshold
        fraction = self.score.keep or (1 if self.is_gaussian else 0.5)
        return max(glue.compute_skill_threshold(skill, fraction), 0)

    def compute_log_likelihoods(self, skill: np.ndarray, volumes: np.ndarray | None) -> np.ndarray:
        """`volumes` (run, observation) are the predictions of a volume score, else None."""
        is_behavioural = glue.mask_behavioural_runs(skill, self.compute_threshold(skill))
        if volumes is None or not self.is_gaussian:
            return np.log(skill, out=np.full(skill.size, -np.inf), where=is_behavioural)
        squares = np.square((volumes - self.observed) / self.error)
        if self.score.keep is None and self.score.threshold is None:
            # Where the observed change is near its error, a good fit can have negative skill.
            critical_value = chdtri(self.observed.size, _CHI_SQUARE_SIGNIFICANCE)
            is_behavioural |= squares.sum(axis=1) < critical_value
        return np.where(is_behavioural, -squares.sum(axis=1, where=self.is_counted) / 2, -np.inf)


def compute_weights(
    targets: Iterable[CalibrationTarget], log_likelihoods: Iterable[np.ndarray]
) -> np.ndarray:
    """Return the runs' likelihood weights. `log_likelihoods` has an array for each target."""
    pairs = list(zip(targets, log_likelihoods, strict=True))
    return glue.combine_likelihoods(
        informal=[values for target, values in pairs if not target.is_gaussian],
        formal=[values for target, values in pairs if target.is_gaussian],
    )


def _mask_transects(site: Site, cell_mask: np.ndarray) -> np.ndarray:
    """Return the mask of transects within the alongshore range of `cell_mask`."""
    cells, transects = site.along[cell_mask], site.transects.alongshore
    return (cells.min() <= transects) & (transects <= cells.max())


def _build_target(
    site: Site, observed: ObservationSet, score: ScoreConfig, is_held_out: bool
) -> CalibrationTarget:
    area_indices = [site.names.index(area) for area in score.areas]
    inside = np.asarray(site.inside[area_indices].any(axis=0) | (not area_indices))
    times, error = observed.times[:, None], np.zeros(1)
    if score.kind == "volume":
        values, times, error = observed.volume, observed.volume_time, observed.volume_error
        inside = np.isin(observed.volume_area, area_indices) | (not area_indices)
    elif score.kind == "bed":
        values, error = observed.bed - site.initial, np.full(1, observed.bed_error, "f4")
    else:
        values = observed.shoreline
        inside = _mask_transects(site, inside) if values.size else np.empty(0, bool)
    mask = np.isfinite(values) & inside & ((times > observed.until_s + 1) == is_held_out)
    if score.last_only and mask.any():
        mask &= times == np.broadcast_to(times, mask.shape)[mask].max()
    errors = np.broadcast_to(error, mask.shape)[mask]
    return CalibrationTarget(score, np.flatnonzero(mask), values[mask], errors)


def build_targets(
    site: Site,
    observed: ObservationSet,
    scores: Mapping[str, ScoreConfig],
    is_held_out: bool = False,
) -> dict[str, CalibrationTarget]:
    """Return the targets of the calibration period or, if `is_held_out`, of the period after it.

    Empty `scores` stand for one of each kind. Scores without an observed change are omitted.
    """
    kinds = ["bed", "volume"] if site.is_1d else ["bed", "shoreline", "volume"]
    scores = scores or {kind: ScoreConfig.model_validate({"kind": kind}) for kind in kinds}
    targets = {
        name: target
        for name, score in scores.items()
        if (target := _build_target(site, observed, score, is_held_out)).observed.any()
    }
    counted_indices: list[int] = []
    for name, target in targets.items():
        if target.is_gaussian:
            targets[name] = target._replace(is_counted=~np.isin(target.indices, counted_indices))
            counted_indices += target.indices.tolist()
    return targets


def require_targets(
    site: Site, observed: ObservationSet, scores: Mapping[str, ScoreConfig]
) -> dict[str, CalibrationTarget]:
    """As `build_targets`, but raise `UserError` for a score that cannot be computed."""
    targets = build_targets(site, observed, scores)
    if missing := [name for name in scores if name not in targets] or ["bed"] * (not targets):
        raise UserError(
            f"calibrate.scores.{missing[0]}: no change of that kind was observed in its area "
            "during the calibration period."
        )
    for name, target in targets.items():
        if target.is_gaussian and not target.error.all():
            raise UserError(f"calibrate.scores.{name}: gaussian needs an error for every volume.")
    return targets


def find_scored_volumes(
    site: Site, observed: ObservationSet, targets: Iterable[CalibrationTarget]
) -> np.ndarray:
    """Return the mask of observed volumes that are scored, directly or through their survey."""
    is_scored = np.zeros(observed.volume.size, bool)
    for target in targets:
        if target.score.kind == "volume":
            is_scored[target.indices] = True
            continue
        for area, cell_mask in enumerate(site.inside):
            mask = (
                _mask_transects(site, cell_mask) if target.score.kind == "shoreline" else cell_mask
            )
            surveys, positions = np.divmod(target.indices, mask.size)
            is_used = np.isin(observed.volume_survey, surveys[mask[positions]])
            is_scored |= is_used & (observed.volume_area == area)
    return is_scored
