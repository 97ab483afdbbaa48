"""The text of the road study: the forecast, the measured skill and the warnings."""

from collections.abc import Iterator

import pandas as pd

from foredune.studies.road.models import additive, folds, indicators
from foredune.studies.road.models.scores import WITHIN_STORM_AUC
from foredune.studies.road.records import CaseSummary

_MIN_STORM_COUNT = 4


def _format_score(scores: pd.Series, metric: str) -> str:
    if pd.isna(scores[metric]):
        return "undefined"
    return f"{scores[metric]:.2f} ({scores[f'{metric}_low']:.2f} to {scores[f'{metric}_high']:.2f})"


def describe_skill(pooled_scores: pd.DataFrame) -> Iterator[str]:
    """Yield the overall assessment, then the scores of each held-out protocol.

    `pooled_scores` holds the scores over all storms, indexed by protocol and model.
    """
    model_scores = pooled_scores.xs("pooled", level="model")
    if not (model_scores[f"{WITHIN_STORM_AUC}_low"] > 0.5).all():
        yield "Do not rely on the ranking: on held-out cases it does not clearly beat chance."
    elif (model_scores.gain_on_threshold_low > 0).all():
        yield "On held-out cases the ranking clearly beats both chance and a single threshold."
    else:
        yield "On held-out cases the ranking beats chance, but not clearly a single threshold."
    for protocol, unit in (("blocks", "road segments"), ("storms", "storms")):
        if protocol in model_scores.index:
            model, baseline = (pooled_scores.loc[protocol, key] for key in ("pooled", "threshold"))
            yield (
                f"On held-out {unit}, the model has F1 {_format_score(model, 'f1')} and ROC AUC "
                f"within storms {_format_score(model, WITHIN_STORM_AUC)}. The best single "
                f"threshold has {baseline.f1:.2f} and {baseline[WITHIN_STORM_AUC]:.2f}, and always "
                f"predicting an impact has {pooled_scores.f1[protocol, 'always']:.2f} and 0.50."
            )


def iter_training_warnings(
    summary: CaseSummary, cases: pd.DataFrame, model: additive.AdditiveModel
) -> Iterator[str]:
    for name, storm in summary["storms"].items():
        if storm["unscored"]:
            yield f"Storm {name} gets no score of its own: {storm['unscored']}."
    if unmatched := ", ".join(
        f"{storm['unmatched_rows']} of {name}"
        for name, storm in summary["storms"].items()
        if storm["unmatched_rows"]
    ):
        yield f"Rows of the impact record that cover no usable transect are left out: {unmatched}."
    labels = indicators.INPUT_LABELS
    if absent := ", ".join(labels[name].lower() for name in summary["absent_indicators"]):
        yield f"Not used, since most transects lack them: {absent}."
    for name in indicators.list_inputs(cases):
        if (fraction := cases[name].isna().mean()) >= 0.01:
            yield f"{labels[name]} is missing in {fraction:.0%} of the cases, and takes its median."
    if folds.has_long_patches(cases, cases.block_m.iat[0]):
        yield (
            "Patches of impacts are about as long as the validation blocks, so the blocks are not "
            "independent: the scores may be too high and their intervals too narrow."
        )
    if summary["extent"] == "somewhere":
        yield (
            "Each observation says only that an impact lay somewhere in a range or polygon. The "
            "model was trained on the lowest dune of each, so its probabilities are those of a "
            "whole range or polygon."
        )
    if "hs_m" not in cases:
        yield (
            "The storms have no waves or water levels, so the model cannot distinguish a severe "
            "storm from a mild one. Its probabilities are averages over the storms on record."
        )
    elif not any(any(model.terms[n].rises) for n in model.terms.keys() & indicators.FORCING_INPUTS):
        yield (
            "Impacts on record do not increase with the total water level, so the model gives "
            "every storm the same probabilities."
        )
    elif (storm_count := cases.storm.nunique()) < _MIN_STORM_COUNT:
        yield f"The effect of storm severity is estimated from {storm_count} of them only."


def describe_ranking(storm: str, segments: pd.DataFrame, threshold: float) -> str:
    top, km = segments.iloc[0], segments[["at_risk_m", "not_assessed_m"]].sum() / 1e3
    total_km = (segments.end_m - segments.start_m).sum() / 1e3
    unassessed = f" {km.not_assessed_m:.2f} km could not be assessed." if km.not_assessed_m else ""
    highest = "over 99%" if top.highest_probability > 0.99 else f"{top.highest_probability:.0%}"
    return (
        f"{storm}: {km.at_risk_m:.1f} of {total_km:.1f} km of road has a probability of impact of "
        f"{threshold:.0%} or more. The most exposed segment is km {top.start_m / 1e3:.2f} to "
        f"{top.end_m / 1e3:.2f}, at {highest}.{unassessed}"
    )


def iter_forecast_warnings(transects: pd.DataFrame, left_out: pd.Series) -> Iterator[str]:
    if reasons := " or ".join(f"{reason} ({n})" for reason, n in left_out.value_counts().items()):
        yield f"Not assessed, and so not known to be safe: each transect that {reasons}."
    for storm, notes in transects.groupby("storm", sort=False).note:
        if (fraction := notes.str.contains("outside training").mean()) >= 0.01:
            yield (
                f"{storm}: {fraction:.0%} of the transects lie outside the model's training range. "
                "The tables name the inputs."
            )
