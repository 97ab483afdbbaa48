"""Step: write the figures and the report, from the files in results/calibrate alone."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import xarray as xr

from foredune.io.files import read_json
from foredune.io.result_tables import read_result_table
from foredune.reporting.figures import ReportFigure, save_figures
from foredune.reporting.page import write_page
from foredune.studies.calibrate import summary
from foredune.studies.calibrate.figures import parameters
from foredune.studies.calibrate.figures.bed import plot_bed_levels
from foredune.studies.calibrate.figures.volumes import VolumePlots
from foredune.studies.calibrate.metrics import StudyMetrics

_MAX_LISTED_FAILURES = 200
_TWIN_SUBJECT = "Twin experiment, on synthetic surveys"
_CHECK_SUBJECT = "The other test, not calibrated on"


def _read_table(directory: Path, name: str) -> pd.DataFrame:
    return read_result_table(
        directory / "tables" / f"{name}.csv", ["area", "name", "parameter", "output"]
    )


def _plot_intervals(
    directory: Path, volume_units: str, prefix: str, subject: str
) -> tuple[list[ReportFigure], VolumePlots]:
    volumes = VolumePlots(
        _read_table(directory, f"{prefix}volume_bands"),
        _read_table(directory, f"{prefix}observed_volumes"),
        volume_units,
    )
    with xr.open_dataset(directory / f"{prefix}bands.nc", decode_timedelta=False) as intervals:
        bed = plot_bed_levels(f"{prefix}bed", subject, intervals)
    return [bed, volumes.plot_intervals(f"{prefix}volumes", subject)], volumes


def _iter_figures(directory: Path, metrics: StudyMetrics) -> Iterator[ReportFigure]:
    runs, failures = _read_table(directory, "runs"), _read_table(directory, "failures")
    subject, units = _TWIN_SUBJECT if metrics["is_twin"] else "Calibration", metrics["volume_units"]
    figures, volumes = _plot_intervals(directory, units, "", subject)
    yield from figures
    if metrics["method"]:
        marginals = _read_table(directory, "marginals")
        yield parameters.plot_posteriors("posteriors", subject, marginals, metrics)
    if len(series := _read_table(directory, "volume_series")):
        yield volumes.plot_single_runs(series)
    if metrics["check"]:
        yield from _plot_intervals(directory, units, "check_", _CHECK_SUBJECT)[0]
    if screening := metrics["screening"]:
        yield parameters.plot_screening(_read_table(directory, "morris"), screening, units)
    yield parameters.plot_skills(runs, failures[failures.stage.isin(runs.stage)], metrics)
    if len(metrics["correlations"]) > 1:
        yield parameters.plot_correlations(metrics)
    if len(indices := _read_table(directory, "sobol_indices")):
        yield parameters.plot_sobol_indices(indices)
    if "cross_validation" in metrics["emulator"]:
        yield parameters.plot_cross_validation(runs, metrics["emulator"]["cross_validation"])
    if twin := metrics["twin"]:
        yield from _plot_intervals(directory, units, "twin_", _TWIN_SUBJECT)[0]
    if twin and twin["method"]:
        marginals = _read_table(directory, "twin_marginals")
        yield parameters.plot_posteriors("twin_posteriors", _TWIN_SUBJECT, marginals, twin)


def write_report(results_directory: Path) -> None:
    metrics = read_json(results_directory / "metrics.json")
    figures = [
        figure._replace(note=_TWIN_SUBJECT) if figure.caption.startswith(_TWIN_SUBJECT) else figure
        for figure in _iter_figures(results_directory, metrics)
    ]
    failures = _read_table(results_directory, "failures").head(_MAX_LISTED_FAILURES)
    write_page(
        results_directory / "report.html",
        "studies/calibrate/report.html.jinja",
        metrics=metrics,
        format_amount=summary.format_amount,
        report_time=summary.format_report_time(metrics),
        warnings=summary.collect_warnings(metrics),
        figures=save_figures(figures, results_directory / "figures", metrics),
        failures=failures.to_dict("records"),
    )
