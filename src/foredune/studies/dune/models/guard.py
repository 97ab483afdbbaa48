"""Physical corrections to the networks' output, for cases in which it could falsely reassure.

Each correction is non-decreasing in wave height and water level, so the guard preserves the
networks' monotonicity. It needs nothing that a model of format version 1 lacks.
"""

from typing import NamedTuple

import numpy as np

from foredune.coastal.impact_measures import REGIMES
from foredune.coastal.storms.events import compute_deep_water_length, compute_runup
from foredune.studies.dune.models.cases import Cases
from foredune.studies.dune.models.limits import compute_volumes_above_toe
from foredune.studies.dune.models.shape_networks import GRID_MARGINS, Estimate

COLLISION, OVERWASH, INUNDATION = map(REGIMES.index, ("collision", "overwash", "inundation"))
GUARD_FLAGS = BREACH_FLAG, OVERWASH_FLAG = "dune_breach", "possible_overwash"
_LOSS = 1  # index in `MEASURES`
_BREACH_FRACTION = 0.6  # of the dune's volume
_EXCLUDED_PROBABILITY = 0.05  # one tail of the 90 % interval
# A regime below overwash is flagged above this probability, or below this freeboard over run-up.
_FLAGGED_PROBABILITY, _FLAGGED_FREEBOARD_M = 0.02, 0.5
_MIN_GUARDED_PROBABILITY = 0.55  # of a regime that the guard reports
# Added to the interval's half-width out of range, in standard deviations of the training roots.
_BASE_MARGIN, _MARGIN_PER_EXCESS = 0.1, 1.0


class GuardedPrediction(NamedTuple):
    """Each field has shape (measure or class, case)."""

    value: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    probability: np.ndarray  # of erosion, and of at least collision, overwash and inundation


def compute_margin(excess: np.ndarray, root_units: list[float]) -> np.ndarray:
    """Return the extra half-width of each measure's root for the cases' `RangeCheck.excess`."""
    deviations = np.where(excess > 0, _BASE_MARGIN + _MARGIN_PER_EXCESS * excess, 0)
    return np.array(root_units, np.float32)[:, None] * deviations


class Guard:
    """Precomputes the values of each profile and storm, and corrects any slice of `cases`."""

    def __init__(self, cases: Cases, trained_on_variants: bool) -> None:
        table, storms, self._cases = cases.profiles.table, cases.storms, cases
        self._trained_on_variants = trained_on_variants
        slope, unit = table.beach_slope.to_numpy(), np.ones(1)
        self._profile_values = np.array(
            [
                *(table[f"{landmark}_height_m"] for landmark in ("toe", "crest", "heel")),
                compute_volumes_above_toe(cases.profiles)[0],
                table.dune_volume_m3_per_m,
                # Run-up and set-up are proportional to the swash scale, sqrt(Hs * wave length).
                compute_runup(1 / compute_deep_water_length(unit), unit, slope),
                0.35 * slope,  # Stockdon et al. (2006), doi:10.1016/j.coastaleng.2005.12.005
            ],
            np.float32,
        )
        swash_scale = np.sqrt(storms.hs_m * compute_deep_water_length(storms.tp_s.to_numpy()))
        level = storms.surge_m + storms.sea_level_rise_m
        self._storm_values = np.array([level, swash_scale], np.float32)

    def correct_prediction(
        self, prediction: GuardedPrediction, estimate: Estimate, margin: np.ndarray, rows: slice
    ) -> tuple[np.ndarray, np.ndarray]:
        """Correct `prediction` in place. Returns the masks of `BREACH_FLAG` and `OVERWASH_FLAG`."""
        toe, crest, heel, foredune_volume, dune_volume, runup_factor, setup_factor = (
            self._profile_values.take(self._cases.profile_index[rows], axis=1)
        )
        level, swash_scale = self._storm_values.take(self._cases.storm_index[rows], axis=1)
        total_level = level + runup_factor * swash_scale
        mean_level = level + setup_factor * swash_scale
        value, _, upper, probability = prediction
        extrapolated = margin[_LOSS] > 0

        # Ground behind the heel protects only if the run-up does not cross the heel.
        volume = np.where(total_level > heel, foredune_volume, dune_volume).clip(1e-3)
        loss_root = np.maximum(estimate.root[_LOSS], 0)
        largest_loss = (loss_root + margin[_LOSS] * (total_level > toe)) ** 2
        breach = largest_loss >= _BREACH_FRACTION * volume
        # 0 where the predicted loss reaches the threshold, and 1 where it takes the whole dune.
        progress = ((loss_root**2 / volume - _BREACH_FRACTION) / (1 - _BREACH_FRACTION)).clip(0, 1)

        uncertain = extrapolated | breach
        cannot_exclude = uncertain & (probability > _EXCLUDED_PROBABILITY)
        cannot_exclude[COLLISION] |= extrapolated & (total_level > toe)
        cannot_exclude[OVERWASH] |= breach
        cannot_exclude[INUNDATION] |= uncertain & (
            mean_level > np.where(breach, np.maximum(toe, heel), crest)
        )
        floor = cannot_exclude * np.float32(_MIN_GUARDED_PROBABILITY)
        floor[OVERWASH] += (0.95 - _MIN_GUARDED_PROBABILITY) * progress
        floor[OVERWASH, extrapolated & (total_level > crest)] = 1
        floor[:, level >= crest] = 1
        np.maximum(probability[COLLISION:], floor[COLLISION:], out=probability[COLLISION:])
        for regime in (OVERWASH, COLLISION):
            np.maximum(probability[regime], probability[regime + 1], out=probability[regime])

        # The loss, retreat and crest lowering of a dune that is removed down to its toe or heel.
        removal = np.array([volume, estimate.limit[2] ** 2, crest - np.maximum(toe, heel)])
        removal = np.minimum(removal, estimate.limit[_LOSS:] ** 2)
        unreliable = extrapolated | (not self._trained_on_variants)
        np.maximum(value[_LOSS:], removal * progress**2 * unreliable, out=value[_LOSS:])
        # A breach can take all that is left of the dune, and scour below its toe.
        max_impact = estimate.ceiling**2
        max_impact[0] = np.minimum(max_impact[0], upper[0] + (dune_volume - value[_LOSS]).clip(0))
        max_impact[_LOSS] = np.minimum(max_impact[_LOSS], dune_volume * GRID_MARGINS[_LOSS] ** 2)
        np.maximum(upper, max_impact * breach, out=upper)
        np.maximum(upper, value, out=upper)
        overwash = probability[OVERWASH]
        possible = (overwash > _FLAGGED_PROBABILITY) | (total_level > crest - _FLAGGED_FREEBOARD_M)
        return breach, possible & (overwash <= 0.5)
