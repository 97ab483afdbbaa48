"""The summary sentences and warnings of the calibration study."""

import numpy as np

from foredune.reporting.formatting import format_percent
from foredune.studies.calibrate.metrics import ParameterMetrics, PeriodMetrics, StudyMetrics

_MIN_EFFECTIVE_SAMPLE_SIZE = 30
_MAX_LISTED_AREAS = 6
_MIN_COVERAGE = 0.7
_MIN_SKILL = 0.3
_BOUND_MARGIN = 0.15  # fraction of the prior's range
_KIND_NAMES = {"bed": "bed levels", "shoreline": "shoreline positions", "volume": "volumes"}


def format_amount(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "-"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 1000 else f"{rounded:g}"


def format_elapsed_time(days: float) -> str:
    return f"{days * 24:.3g} h" if days < 2 else f"{days:.4g} days"


def format_report_time(metrics: StudyMetrics) -> str:
    date = metrics["report_date"]
    return f"by {date}" if date else f"after {format_elapsed_time(metrics['report_day'])}"


def _format_coverage(period: PeriodMetrics) -> str:
    descriptions = [
        f"{format_percent(coverage['share'])} of the {_KIND_NAMES[kind]}"
        for kind, coverage in period["coverage"].items()
    ]
    return ", ".join(descriptions) or "no observation with a measurable change"


def _describe_held_out_skill(label: str, period: PeriodMetrics | None) -> list[str]:
    if not period:
        return []
    skill = ", ".join(f"{score['median']:.2f} ({name})" for name, score in period["skill"].items())
    return [
        f"On {label}, the median has a skill of {skill}, and the band covers "
        f"{_format_coverage(period)}."
    ]


def choose_volume_scale(largest: float) -> tuple[str, float]:
    """Return the unit prefix for volumes up to `largest`, and its factor."""
    scales = ("million ", 1e6), ("thousand ", 1e3)
    return next((scale for scale in scales if largest > scale[1]), ("", 1))


def _describe_volumes(metrics: StudyMetrics) -> str:
    intervals = list(metrics["volumes"]["weighted"].items())[:_MAX_LISTED_AREAS]
    largest = max(abs(value) for _, interval in intervals for value in interval.values()) or 1
    (prefix, scale), changes = choose_volume_scale(largest), []
    decimals = max(0, 2 - int(np.floor(np.log10(largest / scale))))  # three significant digits
    for area, interval in intervals:
        sign, verb = (1, "gains") if interval["median_m3"] >= 0 else (-1, "loses")
        values = sorted(sign * value / scale for value in interval.values())
        low, median, high = (f"{value:z.{decimals}f}" for value in values)
        changes.append(f"{area} {verb} {median} [{low} to {high}]")
    return (
        f"Volume change {format_report_time(metrics)}, in {prefix}{metrics['volume_units']} with "
        f"its 90 % band: {'; '.join(changes)}. The band spans the calibrated parameters only: it "
        "excludes the model's own error, so the real change can lie outside it."
    )


def format_summary(metrics: StudyMetrics) -> list[str]:
    run_count, scores = metrics["ensemble_runs"], metrics["scores"]
    best_skills = ", ".join(f"{score['max']:.2f} ({name})" for name, score in scores.items())
    if not metrics["accepted_runs"]:
        failed_scores = [name for name, score in scores.items() if not score["accepted"]]
        reason = (
            f"none passes the {failed_scores[0]} score"
            if failed_scores
            else "none passes all scores at once"
        )
        return [
            f"No acceptable run: of {run_count} runs, {reason}. The best skill is {best_skills}, "
            "where 0 is no better than predicting no change.",
            "There is no posterior. Check the observations' datum, dates and position, then widen "
            "the priors or lower the thresholds.",
        ]
    parameters = sorted(metrics["parameters"].items(), key=lambda item: -item[1]["ks"])
    leading = ", ".join(
        f"{name} {format_amount(parameter['median'])} [{format_amount(parameter['q05'])}, "
        f"{format_amount(parameter['q95'])}] (KS {parameter['ks']:.2f})"
        for name, parameter in parameters[:3]
    )
    data_source = "The twin experiment's surveys" if metrics["is_twin"] else "The observations"
    return [
        _describe_volumes(metrics),
        f"The 90 % band covers {_format_coverage(metrics['fit'])} of the calibration period.",
        *_describe_held_out_skill("the later observations", metrics["later"]),
        *_describe_held_out_skill("the other test", metrics["check"]),
        f"{metrics['accepted_runs']} of {run_count} runs are acceptable, with an effective "
        f"sample size of {metrics['effective_sample_size']:.0f}. The best skill is {best_skills}.",
        f"{data_source} constrain these most, as median [5 %, 95 %]: {leading}.",
    ]


def _is_near_prior_bound(parameter: ParameterMetrics) -> bool:
    scale = np.log if parameter["distribution"] != "uniform" else np.asarray
    low, median, high = scale([parameter["low"], parameter["median"], parameter["high"]])
    return min(median - low, high - median) < _BOUND_MARGIN * (high - low)


def collect_warnings(metrics: StudyMetrics) -> list[str]:
    warnings = sorted({text for stage in metrics["runs"].values() for text in stage["warnings"]})
    warnings += metrics["notes"]
    if failed_count := sum(stage["failed"] for stage in metrics["runs"].values()):
        warnings.append(
            f"{failed_count} runs failed. They are listed below and have no weight, so the "
            "posterior and the bands do not represent their parameter values."
        )
    if not metrics["accepted_runs"]:
        return warnings
    if metrics["effective_sample_size"] < _MIN_EFFECTIVE_SAMPLE_SIZE:
        warnings.append(
            f"The bands have an effective sample size of {metrics['effective_sample_size']:.0f}. "
            "Raise calibrate.runs, or `keep` in the scores."
        )
    warnings += [
        f"Even the best run has a {name} skill of only {score['max']:.2f}."
        for name, score in metrics["scores"].items()
        if score["max"] < _MIN_SKILL
    ]
    warnings += [
        f"The posterior of {name} is concentrated at a bound of its prior. Consider a wider range."
        for name, parameter in metrics["parameters"].items()
        if _is_near_prior_bound(parameter)
    ]
    periods = filter(None, (metrics["fit"], metrics["later"], metrics["check"]))
    if any(
        coverage["share"] < _MIN_COVERAGE
        for period in periods
        for coverage in period["coverage"].values()
    ):
        warnings.append(
            "The 90 % band misses many observations. It spans only the parameters' uncertainty, so "
            "the model's own error is larger: do not use it as a design margin."
        )
    if all(score["kind"] == "volume" for score in metrics["scores"].values()):
        warnings.append(
            "Only volumes were scored. Runs with equal volumes can differ widely in their beds, "
            "so do not infer the shape of the coast from the likeliest run."
        )
    if not (metrics["later"] or metrics["check"]):
        warnings.append("No observation was held out, so nothing here tests a forecast.")
    return warnings
