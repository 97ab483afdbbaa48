"""Step: the figures and the report. It reads only `results/shoreline`."""

from pathlib import Path

from foredune.io.files import read_json
from foredune.reporting.figures import save_figures
from foredune.reporting.page import write_page
from foredune.studies.shoreline.figures.forecast import draw_figures
from foredune.studies.shoreline.summary import METHOD_LABELS


def write_report(results_directory: Path) -> None:
    metrics = read_json(results_directory / "metrics.json")
    write_page(
        results_directory / "report.html",
        "studies/shoreline/report.html.jinja",
        metrics=metrics,
        methods=METHOD_LABELS,
        figures=save_figures(
            draw_figures(results_directory, metrics), results_directory / "figures", metrics
        ),
    )
