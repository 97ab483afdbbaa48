"""The study's figures, from its tables alone. Movement is drawn with seaward as positive."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes

from foredune.io.files import read_json
from foredune.reporting.figures import BLUE, GREEN, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import add_shared_legend, create_panel_grid, set_map_aspect
from foredune.studies.shoreline.inputs.geometry import split_at_gaps
from foredune.studies.shoreline.records import MethodScores, ShorelineMetrics, read_shoreline_table
from foredune.studies.shoreline.summary import METHOD_LABELS, compute_final_changes

_COLOURS = (BLUE, RED, GREEN, YELLOW)
_MOVEMENT_LABEL = "Seaward movement (m)"
_MAX_SERIES = 6
_CLOSE_UP_TRANSECTS = 100


class _FigureData:
    def __init__(self, results_directory: Path, metrics: ShorelineMetrics) -> None:
        self.directory, self.metrics = results_directory, metrics
        self.transects, self.positions, self.forecast, self.held_out = (
            read_shoreline_table(results_directory / f"tables/{name}.csv")
            for name in ("transects", "positions", "forecast", "held_out")
        )
        self.final = compute_final_changes(self.transects, self.forecast, metrics["seaward"])
        self.colours = dict(zip(metrics["scenarios"], cycle(_COLOURS)))
        self.has_coordinates = self.transects.longitude.notna().all()
        alongshore, self.alongshore_label = (
            self.transects.alongshore_m / 1000,
            "Distance along the coast (km)",
        )
        if alongshore.isna().any():
            alongshore, self.alongshore_label = (
                self.transects.index.to_series() + 1.0,
                "Transect, in order",
            )
        self.alongshore = alongshore.set_axis(self.transects.transect)
        self._gap_indices = [section[0] for section in split_at_gaps(alongshore.to_numpy())[1:]]

    def insert_gaps(self, values: pd.Series | np.ndarray) -> np.ndarray:
        """Insert NaN into `values`, one per transect, so that lines break at gaps in the coast."""
        return np.insert(np.asarray(values, float), self._gap_indices, np.nan)

    def get_label(self, scenario: str) -> str:
        return scenario if len(self.colours) > 1 else "Forecast"


def _to_decimal_years(times: pd.Series) -> np.ndarray:
    return 1970 + np.asarray(times, "datetime64[D]").astype(int) / 365.25


def _draw_outlook(results: _FigureData) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, 3.6)
    alongshore = results.insert_gaps(results.alongshore)
    for scenario, rows in results.final.groupby("scenario", sort=False):
        change, half_width = (
            results.insert_gaps(rows.change_m),
            results.insert_gaps(rows.half_width_m),
        )
        colour, marker = results.colours[str(scenario)], "o" * (len(rows) < 40)
        axes.fill_between(
            alongshore, change - half_width, change + half_width, color=colour, alpha=0.2, lw=0
        )
        axes.plot(
            alongshore,
            change,
            color=colour,
            lw=1,
            marker=marker,
            label=results.get_label(str(scenario)),
        )
    axes.axhline(0, color="black", lw=0.6)
    axes.set(xlabel=results.alongshore_label, ylabel=_MOVEMENT_LABEL)
    axes.legend()
    until = results.metrics["until"]
    return ReportFigure(
        "outlook", f"Movement from the last survey to {until}, with 90 % intervals.", figure
    )


def _draw_maps(results: _FigureData) -> ReportFigure:
    figure, (overview, detail) = create_figure(1, 2, 4.2)
    scenario, until = list(results.colours)[-1], results.metrics["until"]
    final = results.final[results.final.scenario == scenario].reset_index(drop=True)
    limit = max(final.change_m.abs().quantile(0.98), 1)
    overview.set_facecolor("#B8B8B8")
    points = overview.scatter(
        final.longitude,
        final.latitude,
        max(12, 600 / len(final)),
        final.change_m,
        cmap="RdBu",
        vmin=-limit,
        vmax=limit,
        rasterized=True,
    )
    figure.colorbar(points, ax=overview, label=_MOVEMENT_LABEL, extend="both")
    overview.set_title(f"{results.get_label(scenario)}, to {until}")

    retreat = final.change_m.rolling(_CLOSE_UP_TRANSECTS, min_periods=1, center=True).median()
    sections = split_at_gaps(final.alongshore_m.to_numpy())
    section = min(
        sections, key=lambda section: (section.size < _CLOSE_UP_TRANSECTS, retreat[section].min())
    )
    start = np.clip(
        retreat[section].argmin() - _CLOSE_UP_TRANSECTS // 2,
        0,
        max(section.size - _CLOSE_UP_TRANSECTS, 0),
    )
    window = slice(start, start + _CLOSE_UP_TRANSECTS)
    detail.plot(
        final.longitude[section[window]],
        final.latitude[section[window]],
        "k",
        lw=1,
        label="Baseline survey",
    )
    features = read_json(results.directory / "shorelines.geojson")["features"]
    section_index = next(index for index, other in enumerate(sections) if other is section)
    for feature in (
        candidate for candidate in features if candidate["properties"]["time"] == until
    ):
        name, is_mean = feature["properties"]["scenario"], feature["properties"]["line"] == "mean"
        line = np.array(feature["geometry"]["coordinates"][section_index])[window]
        style = {"label": results.get_label(name)} if is_mean else {"ls": ":", "lw": 0.8}
        detail.plot(*line.T, color=results.colours[name], **style)
    detail.set_title("Where the coast retreats most")
    detail.legend()
    for axes in (overview, detail):
        set_map_aspect(axes, final.latitude.mean())
    caption = (
        "Movement since the last survey, and forecast shorelines with their 90 % intervals dotted."
    )
    return ReportFigure("map", caption, figure)


def _draw_interval(
    axes: Axes, years: np.ndarray, movement: pd.DataFrame, colour: str, label: str
) -> None:
    if len(years) < 3:
        half_width = (movement.upper_m - movement.lower_m).abs() / 2
        axes.errorbar(years, movement.mean_m, half_width, fmt="_", color=colour, label=label)
    else:
        axes.fill_between(years, movement.lower_m, movement.upper_m, color=colour, alpha=0.2, lw=0)
        axes.plot(years, movement.mean_m, color=colour, lw=1, label=label)


def _draw_series(results: _FigureData) -> ReportFigure:
    panel_count = min(len(results.transects), _MAX_SERIES)
    indices = ((np.arange(panel_count) + 0.5) * len(results.transects) / panel_count).astype(int)
    figure, panels = create_panel_grid(panel_count, 2, 2.2, sharex=True)
    for axes, transect in zip(panels, results.transects.iloc[indices].itertuples(), strict=True):
        observed, held_out, forecast = (
            table[table.transect == transect.transect]
            for table in (results.positions, results.held_out, results.forecast)
        )
        size = 2 if len(observed) > 50 else 4
        axes.plot(
            _to_decimal_years(observed.time),
            observed.change_m,
            "k.",
            ms=size,
            label="Surveys",
            zorder=3,
        )
        curves = [(held_out, "#CC79A7", "Test")] if len(held_out) else []
        curves += [
            (rows, results.colours[scenario], results.get_label(scenario))
            for scenario, rows in forecast.groupby("scenario", sort=False)
        ]
        for rows, colour, label in curves:
            positions = rows[["mean_m", "lower_m", "upper_m"]]
            movement = results.metrics["seaward"] * (positions - transect.baseline_m)
            _draw_interval(axes, _to_decimal_years(rows.time), movement, colour, label)
        axes.set(title=f"Transect: {transect.transect[:40]}", ylabel=_MOVEMENT_LABEL)
    for axes in panels[-2:]:
        axes.set_xlabel("Year")
        axes.tick_params(labelbottom=True)
    add_shared_legend(figure, panels)
    caption = "Evenly spread transects since their baseline survey, with 90 % intervals."
    return ReportFigure("series", caption, figure)


def _draw_test_errors(results: _FigureData, scores: dict[str, MethodScores]) -> ReportFigure:
    figure, (error_axes, bar_axes) = create_figure(1, 2, 3.4, width_ratios=[2, 1])
    rows = results.held_out
    best, kernel = results.metrics["best_baseline"], results.metrics["kernel"]
    for name, column, colour in ((best, f"{best}_m", YELLOW), (kernel, "mean_m", BLUE)):
        error = ((rows[column] - rows.observed_m) ** 2).groupby(rows.transect).mean() ** 0.5
        size = np.clip(60 / len(error) ** 0.5, 1.5, 9)
        style = {"color": colour, "ms": size, "label": METHOD_LABELS[name], "rasterized": True}
        error_axes.plot(results.alongshore[error.index], error, ".", **style)
    error_axes.set(
        xlabel=results.alongshore_label, ylabel="Error on each transect (RMSE, m)", ylim=(0, None)
    )
    figure.legend(loc="outside upper left", ncols=2, markerscale=8 / size)
    labels = [
        METHOD_LABELS[name]
        .replace(", ", ",\n")
        .replace(" with", "\nwith")
        .replace(" since", "\nsince")
        for name in scores
    ]
    colours = [{kernel: BLUE, best: YELLOW}.get(name, GREY) for name in scores]
    bars = bar_axes.barh(
        labels, [method_scores["rmse_m"] for method_scores in scores.values()], color=colours
    )
    bar_axes.bar_label(bars, fmt="%.1f", padding=2)
    bar_axes.set_xlabel("RMSE (m)")
    bar_axes.invert_yaxis()
    return ReportFigure("test", "Errors on the surveys that were held out.", figure)


def _draw_surveys(results: _FigureData) -> ReportFigure:
    figure, (change_axes, count_axes) = create_figure(2, 1, 4.6, sharex=True, height_ratios=[3, 1])
    rows = results.positions
    points = change_axes.scatter(
        results.alongshore[rows.transect],
        rows.change_m,
        5,
        _to_decimal_years(rows.time),
        cmap="viridis",
        lw=0,
        rasterized=True,
    )
    figure.colorbar(points, ax=change_axes, label="Year of the survey")
    change_axes.set_ylabel(_MOVEMENT_LABEL)
    count_axes.plot(
        results.alongshore, results.transects.surveys, ".", color=BLUE, ms=3, rasterized=True
    )
    count_axes.set(
        xlabel=results.alongshore_label,
        ylabel="Surveys",
        ylim=(0, 1.2 * results.transects.surveys.max()),
    )
    return ReportFigure("surveys", "Every position, from its transect's baseline survey.", figure)


def _draw_temperature(results: _FigureData) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, 3.2)
    climate = xr.load_dataset(results.directory / "temperature.nc")
    coast_mean, is_past = (
        climate.temperature.mean("transect"),
        climate.year <= climate.last_past_year,
    )
    axes.plot(climate.year[is_past], coast_mean[0, is_past], "k", lw=1, label="Observed")
    for scenario, colour in results.colours.items():
        members = coast_mean[climate.scenario == scenario][:, ~is_past]
        axes.plot(members.year, members.T, color=colour, lw=0.5, alpha=0.4)
        axes.plot(
            members.year, members.mean("member"), color=colour, label=results.get_label(scenario)
        )
    axes.set(xlabel="Year", ylabel="Water temperature (°C)")
    axes.legend()
    caption = "The season's water temperature along the coast. Thin lines are single models."
    return ReportFigure("temperature", caption, figure)


def draw_figures(results_directory: Path, metrics: ShorelineMetrics) -> Iterator[ReportFigure]:
    results = _FigureData(results_directory, metrics)
    yield _draw_outlook(results)
    if results.has_coordinates:
        yield _draw_maps(results)
    yield _draw_series(results)
    if metrics["test"]:
        yield _draw_test_errors(results, metrics["test"]["scores"])
    yield _draw_surveys(results)
    if metrics["temperature"]:
        yield _draw_temperature(results)
