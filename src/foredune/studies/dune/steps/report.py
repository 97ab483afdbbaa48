"""Step: the figures and the report. It reads only `results/dune`, so it needs no raw runs."""

from collections.abc import Hashable, Iterator
from pathlib import Path

import pandas as pd

from foredune.coastal.impact_measures import OVERWASH_REGIMES
from foredune.coastal.storms.marginals import SIGNIFICANCE
from foredune.io.files import read_json
from foredune.io.result_tables import read_result_table
from foredune.reporting.figures import ReportFigure, save_figures
from foredune.reporting.page import write_page
from foredune.studies.dune.figures import design, hotspots, skill, style
from foredune.studies.dune.metrics import DuneMetrics

_SHORT_RECORD_YEARS = 20
_HEADLINE_PERIOD_YEARS = 100
_LISTED_HOTSPOT_COUNT = 10
_GAP_DESCRIPTIONS = {
    "filled_tp_h": "the wave period is missing, and was estimated from Hs,",
    "filled_level_h": "the water level is missing, and was filled with the tide plus surge,",
    "missing_direction_h": "the wave direction is missing, and was taken as onshore,",
}


def _collect_warnings(metrics: DuneMetrics) -> list[str]:
    warnings = sorted({text for stage in metrics["runs"].values() for text in stage["warnings"]})
    if failed_count := sum(stage["failed"] for stage in metrics["runs"].values()):
        warnings.append(
            f"{failed_count} runs failed. They are listed below, and are in no table or score."
        )
    if excluded_count := metrics["profiles"]["left_out"]:
        warnings.append(f"{excluded_count} profiles could not be used. They are listed below.")
    regimes = metrics["training_regimes"]
    if overwash_count := sum(regimes.get(name, 0) for name in OVERWASH_REGIMES):
        warnings.append(
            f"Water passed the crest in {overwash_count / sum(regimes.values()):.0%} of the "
            "training runs. There a small DEV does not mean a safe dune, so the ranking does not "
            "use it."
        )
    for name, station in metrics["stations"].items():
        if station["note"]:
            warnings.append(f"Station {name}: {station['note']}")
        if station["observed_years"] < _SHORT_RECORD_YEARS:
            warnings.append(
                f"Station {name} has {station['observed_years']:.1f} observed years, so its "
                "rare storms, and the risk that follows from them, are uncertain."
            )
        warnings += [
            f"Station {name}: no Pareto tail for {variable} passes the KS test; the best is used."
            for variable, tail in station["tails"].items()
            if tail["ks_p_value"] < SIGNIFICANCE
        ]
    return warnings


def _describe_filled_storms(observed: pd.DataFrame) -> Iterator[str]:
    """For each station and kind of gap, the storms affected and the highest of them."""
    for station, storms in observed.groupby("station"):
        for column, description in _GAP_DESCRIPTIONS.items():
            if len(affected := storms[storms[column] > 0]):
                highest = affected.nlargest(1, "hs_m").iloc[0]
                yield (
                    f"Station {station}: {description} for {affected[column].sum()} h in "
                    f"{len(affected)} of {len(storms)} storms. The highest of them began on "
                    f"{highest.start[:10]} and reached an Hs of {highest.hs_m:.2f} m."
                )


def _score_measured_storms(measured: pd.DataFrame) -> list[dict[Hashable, str | float]]:
    """The error of the predicted DEV against the surveys, and the filled hours, for each storm."""
    error = measured.dev_m3_per_m - measured.measured_dev_m3_per_m
    scores = (
        measured.assign(error=error, squared_error=error**2)
        .groupby("storm", as_index=False)
        .agg(
            line_count=("line", "size"),
            measured=("measured_dev_m3_per_m", "mean"),
            predicted=("dev_m3_per_m", "mean"),
            bias=("error", "mean"),
            mse=("squared_error", "mean"),
            filled_tp_h=("filled_tp_h", "max"),
            filled_level_h=("filled_level_h", "max"),
        )
    )
    return scores.to_dict("records")


def _plot_figures(
    results_directory: Path, metrics: DuneMetrics, period: float, failed: pd.DataFrame
) -> Iterator[ReportFigure]:
    def read_table(name: str) -> pd.DataFrame:
        return read_result_table(results_directory / "tables" / f"{name}.csv")

    profiles, predictions, typical = map(
        read_table, ("profiles", "predictions", "typical_profiles")
    )
    validation = predictions.query("stage == 'benchmark' and role == 'validation'")
    yield hotspots.plot_risk(read_table("risk"), period)
    yield skill.plot_skill(validation)
    yield skill.plot_other_measures(validation[validation.method == "shape"])
    yield skill.plot_occurrence(validation)
    hindcasts = predictions[
        (predictions.stage == "hindcast") & (predictions.method == metrics["method"])
    ]
    for index, (storm, cases) in enumerate(hindcasts.groupby("storm"), 1):
        yield skill.plot_hindcast(index, str(storm), cases)
    if metrics["measured"]["cases"]:
        yield skill.plot_measured(read_table("measured"))
    yield skill.plot_importance(read_table("importance"))
    searches = {
        "architecture": skill.plot_architectures,
        "hyperparameters": skill.plot_hyperparameters,
        "storms": skill.plot_storm_counts,
    }
    for name, rows in read_table("searches").groupby("search"):
        yield searches[str(name)](rows)

    if len(located := profiles.dropna(subset="lon_deg")):
        yield design.plot_map(located, typical, metrics["stations"])
    yield design.plot_profiles(results_directory, profiles, typical)
    synthetic, observed = (
        read_table("simulated_storms").assign(role="synthetic"),
        read_table("observed_storms").assign(role="observed"),
    )
    events, dependence = (
        pd.concat([synthetic, observed, read_table("storms")]),
        read_table("dependence"),
    )
    levels, maxima = read_table("return_levels"), read_table("observed_maxima")
    for index, name in enumerate(metrics["stations"], 1):
        yield design.plot_return_levels(
            index, name, levels[levels.station == name], maxima[maxima.station == name]
        )
        yield design.plot_storms(
            index, name, events[events.station == name], dependence[dependence.station == name]
        )
    yield design.plot_example_run(read_table("example_run"))
    yield design.plot_response(read_table("train"), profiles)
    if len(failed):
        yield design.plot_failures(pd.concat(map(read_table, metrics["runs"])), failed, profiles)


def write_report(results_directory: Path) -> None:
    metrics, table_directory = (
        read_json(results_directory / "metrics.json"),
        results_directory / "tables",
    )
    failed = pd.concat(
        read_result_table(table_directory / f"{stage}_failures.csv").assign(stage=stage)
        for stage in metrics["runs"]
    )
    risk = read_result_table(table_directory / "risk.csv")
    period = min(
        risk.return_period_years.unique(), key=lambda years: abs(years - _HEADLINE_PERIOD_YEARS)
    )
    at_period = risk[risk.return_period_years == period]
    overwashed = at_period.regime.isin(OVERWASH_REGIMES).groupby(at_period.sea_level_rise_m)
    today = at_period[at_period.sea_level_rise_m == 0].sort_values("rank")
    write_page(
        results_directory / "report.html",
        "studies/dune/report.html.jinja",
        metrics=metrics,
        labels=style.LABELS,
        method_labels=style.METHOD_LABELS,
        warnings=[
            *_collect_warnings(metrics),
            *_describe_filled_storms(read_result_table(table_directory / "observed_storms.csv")),
        ],
        measured_storms=_score_measured_storms(read_result_table(table_directory / "measured.csv")),
        period=period,
        overwashed=overwashed.sum().to_dict(),
        extrapolated=(at_period.beyond_record | at_period.beyond_caps).any(),
        hotspots=today.head(_LISTED_HOTSPOT_COUNT).fillna("").to_dict("records"),
        figures=save_figures(
            _plot_figures(results_directory, metrics, period, failed),
            results_directory / "figures",
            metrics,
        ),
        failed=failed.to_dict("records"),
        excluded_profiles=read_result_table(table_directory / "profiles_left_out.csv").to_dict(
            "records"
        ),
    )
