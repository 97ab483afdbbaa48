"""Figures of the parameters: their influence, their posteriors, and the emulator's skill."""

from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from foredune.reporting.figures import BLUE, GREEN, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.formatting import format_percent
from foredune.reporting.panels import add_shared_legend, create_panel_grid, draw_heat_map
from foredune.studies.calibrate.metrics import (
    CalibrationMetrics,
    ParameterMetrics,
    ScreeningMetrics,
)

_BIN_EDGES = slice(None, None, 10)  # indices into the 101 quantiles of a marginal
_REFERENCE_LINES: dict[
    Literal["default", "model", "reference", "best_run", "truth"], tuple[str, str, str]
] = {
    "default": ("default", RED, "--"),
    "model": ("your model's value", "#CC79A7", "-."),
    "reference": ("reference", GREEN, ":"),
    "best_run": ("likeliest run", YELLOW, "-"),
    "truth": ("truth", "black", "--"),
}
_MAX_PANELS = 8
_MIN_PLOTTED_SKILL = -1.0


def _format_parameter_axis(axes: Axes, name: str, metadata: ParameterMetrics) -> None:
    axes.set_xlabel(name if metadata["units"] in (None, "-") else f"{name} ({metadata['units']})")
    if metadata["distribution"] == "uniform":
        axes.ticklabel_format(axis="x", scilimits=(-3, 5))
    else:
        axes.set_xscale("log")
        tick_multiples = (1,) if metadata["high"] > 100 * metadata["low"] else (1, 2, 5)
        axes.xaxis.set(
            major_locator=LogLocator(subs=tick_multiples), minor_formatter=NullFormatter()
        )
        axes.xaxis.set_major_formatter("{x:g}")


def plot_screening(
    table: pd.DataFrame, screening: ScreeningMetrics, volume_units: str
) -> ReportFigure:
    names = list(screening["influence"])[::-1]
    units = {"volume": volume_units, "shoreline": "m", "bed level": "m"}
    figure, panels = create_figure(1, 3, 1.2 + 0.22 * len(names), sharey=True)
    colours = [BLUE if name in screening["chosen"] else GREY for name in names]
    for axes, (output, unit) in zip(panels, units.items(), strict=True):
        rows = table[table.output == output].set_index("parameter").loc[names]
        axes.barh(names, rows.mu_star, xerr=rows.mu_star_ci95, color=colours, error_kw={"lw": 0.8})
        axes.set(title=output.capitalize(), xlabel=f"μ* ({unit})", xlim=(0, None))
        axes.locator_params(axis="x", nbins=4)
    caption = (
        f"Morris screening with {screening['trajectories']} trajectories: each output's change "
        "over a parameter's range, with 95 % intervals. The parameters in blue were calibrated."
    )
    return ReportFigure("screening", caption, figure)


def plot_posteriors(
    name: str, subject: str, marginals: pd.DataFrame, calibration: CalibrationMetrics
) -> ReportFigure:
    column_count = 2 if len(calibration["parameters"]) == 4 else 3
    figure, panels = create_panel_grid(
        len(calibration["parameters"]), column_count, 2.3, sharey=True
    )
    for axes, (parameter, metadata) in zip(panels, calibration["parameters"].items(), strict=True):
        rows = marginals[marginals.parameter == parameter].iloc[_BIN_EDGES]
        density_ratios = {
            method: np.diff([0, *rows[method][1:]]) / np.diff(rows.prior)
            for method in ("glue", calibration["method"])
        }
        axes.stairs(
            density_ratios[calibration["method"]],
            rows.value.to_numpy(),
            fill=True,
            color=BLUE,
            alpha=0.45,
            label="posterior",
        )
        if calibration["method"] == "emulator":
            axes.stairs(
                density_ratios["glue"], rows.value.to_numpy(), color=BLUE, lw=1, label="plain GLUE"
            )
        axes.axhline(1, color="black", lw=1, label="prior")
        for key, (label, colour, style) in _REFERENCE_LINES.items():
            value = metadata[key]
            if value is None or (
                key == "model" and value in (metadata["default"], metadata["truth"])
            ):
                continue
            if metadata["low"] <= value <= metadata["high"]:
                axes.axvline(value, color=colour, ls=style, lw=1.6, label=label)
        _format_parameter_axis(axes, parameter, metadata)
        axes.set_title(f"KS distance {metadata['ks']:.2f}")
    for axes in panels[::column_count]:
        axes.set_ylabel("Density over the prior's")
    add_shared_legend(figure, panels)
    source = "the emulator's" if calibration["method"] == "emulator" else "plain GLUE's"
    return ReportFigure(name, f"{subject}: {source} posteriors against the priors.", figure)


def plot_skills(
    runs: pd.DataFrame, failures: pd.DataFrame, metrics: CalibrationMetrics
) -> ReportFigure:
    parameters = list(metrics["parameters"].items())[:_MAX_PANELS]
    scores = list(metrics["scores"].items())[:_MAX_PANELS]
    figure, panels = create_figure(
        len(scores), len(parameters), 1 + 1.7 * len(scores), sharey="row", sharex="col"
    )
    groups = {
        "not accepted": ((runs.weight == 0) & (runs.stage == runs.stage.iloc[0]), GREY),
        "accepted": (runs.weight > 0, BLUE),
        "proposed by the emulator": (runs.stage != runs.stage.iloc[0], YELLOW),
    }
    panel_keys = [(score, parameter) for score in scores for parameter in parameters]
    for axes, ((score, score_metrics), (name, metadata)) in zip(panels, panel_keys, strict=True):
        skill = runs[f"skill_{score}"]
        skill = skill.clip(lower=min(_MIN_PLOTTED_SKILL, skill.quantile(0.25)))
        for label, (rows, colour) in groups.items():
            if rows.any():
                marker_size = np.clip(2000 / len(runs), 2, 12)
                axes.scatter(
                    runs[name][rows],
                    skill[rows],
                    marker_size,
                    colour,
                    lw=0,
                    label=label,
                    rasterized=True,
                )
        if name in failures and failures[name].notna().any():
            axes.plot(
                failures[name],
                np.full(len(failures), skill.min()),
                "x",
                color=RED,
                ms=4,
                label="failed",
            )
        axes.axhline(score_metrics["threshold"], color="black", lw=0.7, ls="--", label="threshold")
        _format_parameter_axis(axes, name, metadata)
        axes.set_ylabel(f"{score} skill")
        axes.label_outer()
    add_shared_legend(figure, panels)
    caption = (
        "Each run's Brier skill. The very worst runs, and the failed ones, lie along the bottom."
    )
    return ReportFigure("skill", caption, figure)


def plot_correlations(metrics: CalibrationMetrics) -> ReportFigure:
    names, matrix = list(metrics["parameters"]), np.array(metrics["correlations"])
    figure, [axes] = create_figure(1, 1, 1.4 + 0.35 * len(names))
    lower_triangle = np.where(np.tri(len(names), k=-1, dtype=bool), matrix, np.nan)[1:, :-1]
    image = draw_heat_map(axes, lower_triangle, ".2f", cmap="RdBu_r", vmin=-1, vmax=1, aspect=0.5)
    figure.colorbar(image, label="Correlation")
    axes.set_xticks(range(len(names) - 1), names[:-1], rotation=30, ha="right")
    axes.set_yticks(range(len(names) - 1), names[1:])
    caption = "Correlations in the posterior. Where one is strong, the data fix only a combination."
    return ReportFigure("correlations", caption, figure)


def plot_sobol_indices(table: pd.DataFrame) -> ReportFigure:
    outputs = list(table.groupby("output", sort=False))[: 2 * _MAX_PANELS]
    height = 0.7 + 0.25 * table.parameter.nunique()
    figure, panels = create_panel_grid(len(outputs), 4, height, sharey=True)
    for axes, (output, rows) in zip(panels, outputs, strict=True):
        axes.barh(rows.parameter, rows.total, color=GREY, label="with interactions")
        axes.barh(rows.parameter, rows["first"], 0.45, color=BLUE, label="alone")
        title = f"{output}\n({format_percent(rows.explained.iloc[0])} explained)"
        axes.set(title=title, xlim=(0, 1), xlabel="Fraction of variance")
    panels[0].invert_yaxis()
    add_shared_legend(figure, panels)
    caption = (
        "Sobol' indices over the priors, of the part of each output that the emulator explains."
    )
    return ReportFigure("sobol_indices", caption, figure)


def plot_cross_validation(
    runs: pd.DataFrame, cross_validation: dict[str, dict[str, float]]
) -> ReportFigure:
    figure, panels = create_panel_grid(len(cross_validation), 3, 2.8)
    for axes, (score, statistics) in zip(panels, cross_validation.items(), strict=True):
        actual, emulated = runs[f"skill_{score}"], runs[f"emulated_skill_{score}"]
        min_skill = min(_MIN_PLOTTED_SKILL, actual.quantile(0.25))
        axes.scatter(
            actual.clip(lower=min_skill),
            emulated.clip(lower=min_skill),
            8,
            BLUE,
            lw=0,
            rasterized=True,
        )
        axes.axline((actual.max(), actual.max()), slope=1, color="black", lw=0.7)
        title = f"{score}: {format_percent(max(statistics['explained'], 0))} explained"
        axes.set(title=title, xlabel="Skill of the run", ylabel="Emulated without it", box_aspect=1)
    return ReportFigure("emulator", "The emulator in 8-fold cross-validation.", figure)
