"""The text of the report and the console summary: results, reliability and warnings."""

from foredune.reporting.formatting import format_percent
from foredune.studies.beach_state.metrics import (
    BeachStateMetrics,
    CatalogSummary,
    ModelMetadata,
    SeriesSummary,
    Skill,
)

_GOOD_F1, _USABLE_F1 = 0.85, 0.6
_MIN_CHANGES_FOR_MOTIFS = 100
_TABLE_RELIABILITY = [
    "The states are taken from the table, and the answers are only as good as it is.",
    "If its rows were picked by state, the shares and transitions reflect that choice.",
]


def format_duration(hours: float, *interval_h: float) -> str:
    unit, unit_h = (
        ("days", 24) if hours >= 48 else ("hours", 1) if hours >= 1 else ("minutes", 1 / 60)
    )
    interval = " to ".join(f"{end / unit_h:.1f}" for end in interval_h)
    return f"{hours / unit_h:.1f} {unit}" + f" ({interval})" * bool(interval)


def _describe_series(series: SeriesSummary) -> list[str]:
    occurrence, change, motif = (
        series["commonest"],
        series["commonest_change"],
        series["best_motif"],
    )
    text = (
        f"The commonest state is {occurrence['state']}: "
        f"{format_percent(occurrence['share'])} of {series['states']:,} observations "
        f"from {series['first']} to {series['last']}."
    )
    if occurrence["mean_residence_h"]:
        mean = format_duration(
            *(occurrence[f"mean_residence{end}_h"] for end in ("", "_low", "_high"))
        )
        text += f" On average it lasts {mean}."
    if not change:
        return [text, "No change of state was seen."]
    transitions = (
        f"The commonest change is from {change['state']} to {change['next_state']}: "
        f"{change['count']:,} of {series['changes']:,}."
    )
    if run := series["commonest_run"]:
        transitions += (
            f" The commonest run of three is {run['motif']}, seen {run['count']:,} times."
        )
    if motif:
        transitions += (
            f" The strongest motif is {motif['motif']}, seen {motif['count']:,} times where the "
            f"transitions alone would give {motif['expected']:.1f}."
        )
    else:
        transitions += (
            " No run of states is clearly commoner than the transitions alone would make it."
        )
    answers = [text, transitions]
    if tide := series["tide"]:
        answers.append(
            f"{tide['state']} differs most with the tide: {format_percent(tide['low'])} of the "
            f"observations at low water, and {format_percent(tide['high'])} at high water."
        )
    return answers


def _format_skill(score: Skill) -> str:
    return (
        f"{format_percent(score['accuracy'])} of {score['images']:,} were classified correctly, "
        f"and the macro F1 is {score['f1']:.2f} ({score['f1_low']:.2f} to {score['f1_high']:.2f})"
    )


def _assess_classifier(model: ModelMetadata) -> list[str]:
    folds, test = model["skill"]["folds"], model["skill"].get("test")
    low, weakest = min(score["f1_low"] for score in model["skill"].values()), folds["weakest"]
    if model["synthetic_inputs"]:
        assessment = (
            "The classifier learnt from synthetic images, so its scores say nothing of a beach."
        )
    elif low < _USABLE_F1:
        assessment = (
            "Do not rely on these classes: the classifier has not been shown to match labels."
        )
    elif model["saved"]:
        assessment = (
            "The classifier was trained earlier. Its scores hold only for that camera and view."
        )
    elif low >= _GOOD_F1:
        assessment = "The classifier agrees well with the labels."
    else:
        assessment = "The classifier errs often enough to matter: do not rely on any single image."
    held_out = f"{model['group']}s" if model["group"] else "folds"
    return [
        assessment,
        f"Of the labelled images in {held_out} held out, {_format_skill(folds)}.",
        *([f"Of the test images, {_format_skill(test)}."] if test else []),
        f"The weakest class in the folds is {weakest['label']}, with an F1 of {weakest['f1']:.2f}.",
    ]


def _collect_image_warnings(images: CatalogSummary, model: ModelMetadata) -> list[str]:
    warnings = []
    if removed := sum(images["removed"].values()):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in images["removed"].items())
        warnings.append(
            f"Cleaning removed {removed:,} of {images['images']:,} images ({reasons}), "
            f"{images['labelled_removed']:,} of them labelled. They are in tables/removed.csv."
        )
    if images["without_time"]:
        warnings.append(f"{images['without_time']:,} images have no time, and so are in no series.")
    if not model["group"]:
        warnings.append(
            "The labelled images have no times, so the folds are not grouped. If some are "
            "near-duplicates, the scores are too high."
        )
    if model["synthetic_inputs"]:
        warnings.append(
            "The F1 of 0.92 published for Tairua Beach was not reproduced: that needs its images."
        )
    return warnings


def _collect_series_warnings(series: SeriesSummary) -> list[str]:
    if series["median_step_h"] is None:
        return [f"No two observations are within {series['max_gap']}. Raise `sequences.max_gap`."]
    warnings = [
        f"Observations are typically {format_duration(series['median_step_h'])} apart, and "
        f"shorter visits go unseen. Gaps of more than {series['max_gap']} are not counted as "
        f"transitions: there are {series['gaps']:,}, against {series['steps']:,} shorter steps."
    ]
    if series["changes_unsmoothed"] is not None:
        warnings.append(
            f"Smoothing left {series['changes']:,} changes of state, of "
            f"{series['changes_unsmoothed']:,} before it. It can remove brief true visits too."
        )
    if series["changes"] < _MIN_CHANGES_FOR_MOTIFS:
        warnings.append("There are few changes of state, so only a very strong motif could show.")
    if series["repeated_times"]:
        warnings.append(
            f"Rows merged because they repeat a time: {series['repeated_times']:,}. Times dropped "
            f"because their states contradict each other: {series['contradictory_times']:,}."
        )
    if series["tide"] and (missing_count := series["states"] - series["tide"]["states_with_level"]):
        warnings.append(f"{missing_count:,} observations have no water level.")
    return warnings


def format_summary(metrics: BeachStateMetrics) -> dict[str, list[str]]:
    images, model, series = metrics["images"], metrics["model"], metrics["series"]
    answers = _describe_series(series) if series else []
    if images and model:
        answers = answers or [
            f"{images['kept']:,} images were sorted into {len(metrics['classes'])} classes."
        ]
        reliability, warnings = _assess_classifier(model), _collect_image_warnings(images, model)
    else:
        reliability, warnings = _TABLE_RELIABILITY, []
    warnings += _collect_series_warnings(series) if series else []
    summary = answers + reliability[:3]
    return {"answers": answers, "verdict": reliability, "cautions": warnings, "summary": summary}
