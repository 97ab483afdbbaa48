"""Figures of the surrogates' skill, input importance and hyperparameter searches."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from foredune.reporting.figures import BLUE, GREY, RED, ReportFigure, create_figure
from foredune.reporting.formatting import format_percent
from foredune.reporting.panels import add_shared_legend
from foredune.studies.dune.figures.style import (
    LABELS,
    METHOD_LABELS,
    VOLUME_UNIT,
    scatter_by_regime,
)
from foredune.studies.dune.models.shape_networks import MEASURES


def _plot_identity_line(axes: Axes, axis_limit: float) -> None:
    axes.plot([0, axis_limit], [0, axis_limit], color="black", linewidth=0.8)
    axes.set(xlim=(0, axis_limit), ylim=(0, axis_limit), aspect=1)


def _plot_agreement(axes: Axes, cases: pd.DataFrame, measure: str, axis_limit: float = 0) -> None:
    _plot_identity_line(
        axes, 1.05 * max(cases[[measure, f"simulated_{measure}"]].max(axis=None), axis_limit, 0.1)
    )
    scatter_by_regime(axes, cases, f"simulated_{measure}", measure, "simulated_regime")
    axes.set(xlabel=f"Simulated: {LABELS[measure]}", ylabel="Predicted")


def plot_skill(validation: pd.DataFrame) -> ReportFigure:
    figure, panels = create_figure(1, 2, height=4.6)
    for axes, (method, title) in zip(panels, METHOD_LABELS.items(), strict=True):
        _plot_agreement(
            axes,
            validation[validation.method == method],
            "dev_m3_per_m",
            validation.dev_m3_per_m.max(),
        )
        axes.set_title(title)
    panels[0].legend(loc="upper left", title="simulated regime")
    return ReportFigure(
        "skill",
        "Both surrogates against the engine, on held-out lines and storms.",
        figure,
    )


def plot_other_measures(cases: pd.DataFrame) -> ReportFigure:
    figure, panels = create_figure(1, 3, height=3.4)
    for axes, measure in zip(panels, MEASURES[1:], strict=True):
        _plot_agreement(axes, cases, measure)
    add_shared_legend(figure, panels)
    return ReportFigure(
        "other-answers", "The other measures against the engine, on the validation cases.", figure
    )


def plot_occurrence(validation: pd.DataFrame) -> ReportFigure:
    figure, panels = create_figure(2, 2, height=5.8, width_ratios=[1, 1.7])
    classes = ["no erosion", "erosion"]
    for left, right, (method, title) in zip(
        panels[::2], panels[1::2], METHOD_LABELS.items(), strict=True
    ):
        cases = validation[validation.method == method]
        cell = 2 * (cases.dev_m3_per_m > 0) + (cases.simulated_dev_m3_per_m > 0)
        counts = np.bincount(cell, minlength=4).reshape(2, 2)
        fractions = counts / counts.sum(axis=0).clip(1)
        left.imshow(fractions, cmap="Blues", origin="lower", vmin=0, vmax=2)
        for (row, column), run_count in np.ndenumerate(counts):
            left.text(
                column,
                row,
                f"{format_percent(fractions[row, column])}\n{run_count} runs",
                ha="center",
                va="center",
            )
        left.set(xlabel="Simulated", ylabel="Predicted", xticks=[0, 1], yticks=[0, 1], title=title)
        left.set(xticklabels=classes, yticklabels=classes)
        left.grid(visible=False)
        confidence = np.maximum(cases.erosion_probability, 1 - cases.erosion_probability)
        groups = {"missed erosion": cell == 1, "right": cell.isin([0, 3]), "false alarm": cell == 2}
        boxes = [confidence[rows] for rows in groups.values()]
        right.boxplot(boxes, tick_labels=list(groups), whis=(5, 95), medianprops={"color": RED})
        right.set(ylabel="Confidence", ylim=(0.48, 1.02))
    caption = "Erosion or none in the validation cases, and the confidence (whiskers: 5 to 95 %)."
    return ReportFigure("occurrence", caption, figure)


def plot_hindcast(index: int, storm: str, cases: pd.DataFrame) -> ReportFigure:
    figure, (left, right) = create_figure(1, 2, height=3.9, width_ratios=[1, 1.6])
    _plot_agreement(left, cases, "dev_m3_per_m")
    left.legend(loc="upper left")
    position, bounds = np.arange(1, len(cases) + 1), (cases.lower_m3_per_m, cases.upper_m3_per_m)
    right.fill_between(position, *bounds, color=BLUE, alpha=0.2, linewidth=0, label="90 % interval")
    right.plot(position, cases.dev_m3_per_m, color=BLUE, linewidth=0.8, label="predicted")
    right.plot(
        position, cases.simulated_dev_m3_per_m, ".", color="black", markersize=3, label="simulated"
    )
    right.set(xlabel="Profile, in order of name", ylabel=LABELS["dev_m3_per_m"], ylim=(0, None))
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    caption = (
        f"Hindcast '{storm}': predictions and direct runs on every profile, typical ones included."
    )
    return ReportFigure(f"hindcast-{index}", caption, figure)


def plot_measured(cases: pd.DataFrame) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, height=4.4)
    _plot_identity_line(
        axes, 1.05 * max(cases.measured_dev_m3_per_m.max(), cases.upper_m3_per_m.max(), 0.1)
    )
    for storm, group in cases.groupby("storm"):
        error_bars = [
            group.dev_m3_per_m - group.lower_m3_per_m,
            group.upper_m3_per_m - group.dev_m3_per_m,
        ]
        axes.errorbar(
            group.measured_dev_m3_per_m,
            group.dev_m3_per_m,
            error_bars,
            fmt="o",
            ms=3,
            lw=0.6,
            label=f" {storm}",
        )
    axes.set(xlabel=f"Measured DEV ({VOLUME_UNIT})", ylabel=f"Surrogate's DEV ({VOLUME_UNIT})")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return ReportFigure(
        "measured",
        "The surrogate against surveys. The 90 % intervals leave out the engine's own error.",
        figure,
    )


def plot_importance(table: pd.DataFrame) -> ReportFigure:
    figure, panels = create_figure(1, 2, height=3.9)
    for axes, (method, title) in zip(panels, METHOD_LABELS.items(), strict=True):
        group = table[table.method == method].sort_values("mae_rise_m3_per_m")
        axes.barh(group.input, group.mae_rise_m3_per_m, color=BLUE)
        axes.set(xlabel=f"Rise in mean absolute error ({VOLUME_UNIT})", title=title)
    return ReportFigure(
        "importance",
        "Permutation importance of each input, on the validation cases.",
        figure,
    )


def _limit_score_axis(axes: Axes) -> None:
    low = max(axes.get_ylim()[0], 0)
    axes.set_ylim(low, 1 + 0.03 * (1 - low))  # with a margin for markers at 1


def _plot_score_ranges(axes: Axes, rows: pd.DataFrame, label: str) -> None:
    axes.vlines(rows.setting, rows.lowest, rows.highest, color=GREY)
    axes.plot(rows.setting, rows["mean"], "o", color=BLUE)
    axes.set(xlabel=label, ylabel=f"Calibration {rows.score.iloc[0]}")
    _limit_score_axis(axes)
    axes.tick_params(axis="x", rotation=90)


def plot_architectures(rows: pd.DataFrame) -> ReportFigure:
    figure, panels = create_figure(1, 2, height=3.6)
    for axes, (network, group) in zip(panels, rows.groupby("network"), strict=True):
        _plot_score_ranges(axes, group, f"Layers x width of the {network}")
    return ReportFigure(
        "architectures", "The `paper` networks at other sizes: the members' mean and range.", figure
    )


def plot_hyperparameters(rows: pd.DataFrame) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, height=3.6)
    _plot_score_ranges(axes, rows, "Activation, batch size, learning rate")
    return ReportFigure(
        "hyperparameters",
        "The `paper` regressor with other settings: the members' mean and range.",
        figure,
    )


def plot_storm_counts(rows: pd.DataFrame) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, height=3.4)
    for network, label, colour in (
        ("shape", METHOD_LABELS["shape"], BLUE),
        ("regressor", METHOD_LABELS["paper"], RED),
    ):
        group = rows[rows.network == network].astype({"setting": int})
        axes.fill_between(
            group.setting, group.lowest, group.highest, color=colour, alpha=0.2, linewidth=0
        )
        axes.plot(
            group.setting,
            group["mean"],
            "o-" if network == "shape" else "s--",
            color=colour,
            label=label,
        )
    axes.set(xlabel="Training storms, in the order of selection", ylabel="Calibration skill")
    _limit_score_axis(axes)
    axes.legend(loc="lower right")
    return ReportFigure(
        "storm-counts",
        "Skill against the number of training storms: the members' mean and range.",
        figure,
    )
