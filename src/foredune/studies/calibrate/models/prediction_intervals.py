"""Prediction intervals over the runs of an ensemble, and their coverage of the observations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from foredune.ensemble.quantiles import compute_weighted_quantiles
from foredune.studies.calibrate.config import ScoreConfig
from foredune.studies.calibrate.metrics import DesignPoint, PeriodMetrics
from foredune.studies.calibrate.models.bed_levels import DAY_S
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.scores import EnsembleScores
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.models.survey_extent import FULL_COVERAGE
from foredune.studies.calibrate.models.targets import build_targets

QUANTILES = (0.05, 0.5, 0.95)
QUANTILE_COLUMNS = ["q05_m3", "median_m3", "q95_m3"]
# Bed levels and shorelines whose observed and predicted changes are smaller inflate the coverage.
_MIN_CHANGE_M = 0.05


def compute_weightings(
    scores: EnsembleScores, accepted: list[DesignPoint], is_check: bool
) -> dict[str, np.ndarray]:
    """Return the non-zero weight vectors by name, with the main one first."""
    by_member = {point["member"]: point["weight"] for point in accepted}
    weights = np.array([by_member.get(member, 0) for member in scores.members.tolist()], float)
    # The check stage repeats only the behavioural runs, so it does not sample the prior.
    prior = np.ones(weights.size) * (not is_check or not weights.any())
    weightings = {"weighted": weights, "unweighted": np.sign(weights), "prior": prior}
    return {name: values for name, values in weightings.items() if values.any()}


def evaluate_period(
    site: Site,
    observed: ObservationSet,
    scores: Mapping[str, ScoreConfig],
    intervals: Mapping[str, np.ndarray],
    single_runs: Mapping[str, dict[str, np.ndarray]],
    is_held_out: bool,
) -> PeriodMetrics:
    """Compute the coverage of `intervals`, and the skill of their median and of `single_runs`.

    `intervals` has an array (quantile, *observation) for each kind of score. An observation is
    covered if its error bar overlaps the interval.
    """
    coverage = {}
    all_kinds = {kind: ScoreConfig.model_validate({"kind": kind}) for kind in intervals}
    for kind, target in build_targets(site, observed, all_kinds, is_held_out).items():
        low, _, high = intervals[kind].reshape(len(QUANTILES), -1)[:, target.indices]
        magnitude = np.abs([low, high, target.observed]).max(axis=0)
        inside = (low - target.error <= target.observed) & (target.observed <= high + target.error)
        if (is_covered := inside[magnitude > _MIN_CHANGE_M * (kind != "volume")]).size:
            coverage[kind] = {"share": float(is_covered.mean()), "observations": is_covered.size}
    predictions = {"median": {kind: values[1] for kind, values in intervals.items()}, **single_runs}
    skill = {
        name: {
            label: float(target.compute_skill(target.select_predictions(predicted)))
            for label, predicted in predictions.items()
        }
        for name, target in build_targets(site, observed, scores, is_held_out).items()
    }
    return PeriodMetrics(coverage=coverage, skill=skill)


def build_volume_intervals(
    site: Site, scores: EnsembleScores, weightings: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    volumes, tables = scores.volumes.reshape(scores.runs.size, -1).T, []
    for name, weights in weightings.items():
        quantiles = compute_weighted_quantiles(volumes, weights, (0, *QUANTILES, 1))
        columns = dict(zip(["min_m3", *QUANTILE_COLUMNS, "max_m3"], quantiles, strict=True))
        table = site.build_series_index().assign(weighting=name, **columns)
        tables.append(table.assign(width_m3=table.q95_m3 - table.q05_m3))
    return pd.concat(tables)


def build_observed_volume_table(
    site: Site, observed: ObservationSet, interval: np.ndarray, is_calibrated_on: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "area": site.area_names[observed.volume_area],
            "days": observed.volume_time / DAY_S,
            "date": observed.volume_date,
            "change_m3": observed.volume,
            "error_m3": observed.volume_error,
            "surveyed_share": observed.volume_share,
            "calibrated_on": is_calibrated_on,
            **dict(zip(QUANTILE_COLUMNS, interval, strict=True)),
            "note": [
                f"Partial: the survey covers {np.floor(100 * fraction):.0f} % of the area, and the "
                "observed and modelled changes are of that part only."
                if fraction < FULL_COVERAGE
                else ""
                for fraction in observed.volume_share
            ],
        }
    )


def describe_partial_surveys(volume_table: pd.DataFrame) -> list[str]:
    fractions = volume_table[volume_table.note != ""].groupby("area", sort=False).surveyed_share
    return [
        f"Surveys cover only part of {area} ({survey_count} of them, down to "
        f"{np.floor(100 * min_fraction):.0f} %). Their volumes are compared with the runs over "
        "that part only."
        for area, survey_count, min_fraction in fractions.agg(["size", "min"]).itertuples()
    ]
