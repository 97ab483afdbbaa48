"""Step: the figures and the report. It reads only `results/road`."""

from pathlib import Path

from foredune.io.files import read_json
from foredune.io.result_tables import to_records
from foredune.reporting.figures import save_figures
from foredune.reporting.page import write_page
from foredune.studies.road.figures.forecast import draw_forecast
from foredune.studies.road.figures.skill import draw_skill
from foredune.studies.road.models.scores import MODEL_LABELS, PROTOCOL_LABELS
from foredune.studies.road.records import read_road_table

_MAX_LISTED_RANK = 10


def write_report(results_directory: Path) -> None:
    metrics, tables = read_json(results_directory / "metrics.json"), results_directory / "tables"
    forecast = list(draw_forecast(results_directory, metrics))
    skill = list(draw_skill(tables)) if metrics["validation"] else []
    figures = save_figures(forecast + skill, results_directory / "figures", metrics)
    segments = read_road_table(tables / "stretches.csv")
    write_page(
        results_directory / "report.html",
        "studies/road/report.html.jinja",
        metrics=metrics,
        models=MODEL_LABELS,
        protocols=PROTOCOL_LABELS,
        forecast_figures=figures[: len(forecast)],
        skill_figures=figures[len(forecast) :],
        segments=to_records(segments[segments["rank"] <= _MAX_LISTED_RANK]),
        **{
            name: to_records(read_road_table(tables / f"{name}.csv"))
            for name in ("f1_by_storm", "auc_by_storm", "t_tests")
            if skill
        },
    )
