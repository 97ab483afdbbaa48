"""Step: the figures and the report. It reads only `results/beach-state`."""

from pathlib import Path

import pandas as pd

from foredune.io.files import read_json
from foredune.io.result_tables import to_records
from foredune.reporting.figures import save_figures
from foredune.reporting.page import write_page
from foredune.studies.beach_state.figures.series import draw_series
from foredune.studies.beach_state.figures.skill import (
    BACKBONE_NAMES,
    PROTOCOLS,
    draw_skill,
    format_variant,
)
from foredune.studies.beach_state.inputs.labels import read_study_table
from foredune.studies.beach_state.metrics import BeachStateMetrics
from foredune.studies.beach_state.summary import format_duration


def write_report(results_directory: Path) -> None:
    metrics: BeachStateMetrics = read_json(results_directory / "metrics.json")
    model, classes = metrics["model"], metrics["classes"]

    def read_table(name: str) -> pd.DataFrame:
        return read_study_table(results_directory / f"tables/{name}.csv")

    series = list(draw_series(read_table, metrics["series"], classes)) if metrics["series"] else []
    saliency = results_directory / "saliency.npz"
    skill = list(draw_skill(read_table, saliency, classes)) if model and not model["saved"] else []
    figures = save_figures(series + skill, results_directory / "figures", metrics)
    write_page(
        results_directory / "report.html",
        "studies/beach_state/report.html.jinja",
        metrics=metrics,
        series_figures=figures[: len(series)],
        skill_figures=figures[len(series) :],
        read_rows=lambda name: to_records(read_table(name)),
        backbone_names=BACKBONE_NAMES,
        protocols=PROTOCOLS,
        format_variant=format_variant,
        format_duration=format_duration,
    )
