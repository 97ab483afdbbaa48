"""Validation figures, including the reference study's Figures 5 to 11."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from foredune.reporting.figures import BLUE, GREEN, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import add_shared_legend, create_panel_grid, draw_heat_map
from foredune.studies.road.models.indicators import INDICATORS
from foredune.studies.road.models.scores import MODEL_LABELS, PROTOCOL_LABELS, WITHIN_STORM_AUC
from foredune.studies.road.records import read_road_table

_MODEL_COLOURS = {
    "pooled": "black",
    "knn": BLUE,
    "boosted": RED,
    "bagged": YELLOW,
    "threshold": GREEN,
}
_PROTOCOL_STYLES = {"blocks": (BLUE, "o"), "storms": (GREEN, "s"), "random": (RED, "x")}
_METRIC_LABELS = {"f1": "F1", WITHIN_STORM_AUC: "ROC AUC", "pr_auc": "Average precision"}
_MAX_PANELS = 16


def _draw_pooled_scores(scores: pd.DataFrame) -> ReportFigure:
    figure, axes = create_figure(1, 2, 4, sharey=True)
    titles = {"f1": "F1 of the impacted class", WITHIN_STORM_AUC: "ROC AUC within storms"}
    for ax, (metric, title) in zip(axes, titles.items(), strict=True):
        for index, (protocol, (colour, marker)) in enumerate(_PROTOCOL_STYLES.items()):
            rows = (
                scores[scores.protocol == protocol].set_index("model").reindex(list(MODEL_LABELS))
            )
            y = np.arange(len(MODEL_LABELS)) + 0.22 * (index - 1)
            ax.hlines(y, rows[f"{metric}_low"], rows[f"{metric}_high"], colour, linewidth=1)
            ax.plot(rows[metric], y, marker, color=colour, ms=5, label=PROTOCOL_LABELS[protocol])
        ax.set(xlim=(-0.02, 1.02), xlabel=title)
    axes[0].set_yticks(range(len(MODEL_LABELS)), list(MODEL_LABELS.values()))
    axes[0].invert_yaxis()
    add_shared_legend(figure, axes)
    caption = (
        "Scores over all storms, with 95 % intervals. Random splits test each transect beside its "
        "own neighbours, and so overestimate the skill of a flexible model."
    )
    return ReportFigure("skill", caption, figure)


def _draw_reliability(predictions: pd.DataFrame) -> ReportFigure:
    figure, axes = create_figure(1, 2, 3.4)
    axes[0].plot([0, 1], [0, 1], color=GREY)
    edges = np.linspace(0, 1, 11)
    for protocol, rows in predictions.dropna(subset="pooled").groupby("protocol"):
        colour, marker = _PROTOCOL_STYLES[str(protocol)]
        bins = rows.groupby(np.digitize(rows.pooled, edges[1:-1]))[["pooled", "impacted"]].mean()
        axes[0].plot(
            *bins.to_numpy().T, marker + "-", color=colour, label=PROTOCOL_LABELS[str(protocol)]
        )
        axes[1].hist(rows.pooled, edges.tolist(), histtype="step", color=colour)
    axes[0].set(xlabel="Predicted probability", ylabel="Fraction impacted")
    axes[1].set(xlabel="Predicted probability", ylabel="Cases")
    add_shared_legend(figure, axes)
    caption = "Calibration of the model over all storms. The diagonal is perfect calibration."
    return ReportFigure("reliability", caption, figure)


def _draw_impact_record(predictions: pd.DataFrame) -> ReportFigure:
    storms = list(predictions[predictions.protocol == "blocks"].groupby("storm"))[:_MAX_PANELS]
    figure, axes = create_figure(len(storms), 1, 1 + 0.9 * len(storms), sharex=True)
    for ax, (storm, rows) in zip(axes, storms, strict=True):
        cases = rows.sort_values("chainage_m")
        km = cases.chainage_m / 1e3
        ax.fill_between(km, cases.impacted, step="mid", color=YELLOW, linewidth=0, label="Impacted")
        ax.plot(km, cases.pooled, color="black", linewidth=1, label="Probability, block held out")
        ax.set(ylim=(0, 1), ylabel=storm, yticks=[0, 1])
    axes[-1].set_xlabel("Chainage (km)")
    add_shared_legend(figure, axes)
    return ReportFigure("record", "Past impacts, against the model over all storms.", figure)


def _draw_storm_scores(scores: pd.DataFrame) -> ReportFigure:
    figure, axes = create_figure(3, 2, 7, sharex=True, sharey=True)
    panels = [(metric, protocol) for metric in _METRIC_LABELS for protocol in ("blocks", "random")]
    for ax, (metric, protocol) in zip(axes, panels, strict=True):
        table = scores[scores.protocol == protocol].pivot(
            index="storm", columns="model", values=metric
        )
        x = np.arange(len(table))
        for index, (model, colour) in enumerate(_MODEL_COLOURS.items()):
            if model in table:
                ax.bar(
                    x + 0.16 * (index - 2),
                    table[model],
                    0.16,
                    color=colour,
                    label=MODEL_LABELS[model],
                )
        ax.set_xticks(x, table.index, rotation=30, ha="right")
        ax.set(
            ylim=(0, 1),
            ylabel=_METRIC_LABELS[metric],
            title=PROTOCOL_LABELS[protocol] * (metric == "f1"),
        )
    add_shared_legend(figure, axes)
    return ReportFigure("scores_by_storm", "Scores for each storm, under both protocols.", figure)


def _draw_curves(predictions: pd.DataFrame, storms: list[str], kind: str) -> ReportFigure:
    figure, axes = create_panel_grid(len(storms), 4, 2.3)
    for ax, storm in zip(axes, storms, strict=True):
        for protocol, style in (("blocks", "-"), ("random", ":")):
            rows = predictions[(predictions.storm == storm) & (predictions.protocol == protocol)]
            for model in [model for model in _MODEL_COLOURS if rows[model].notna().all()]:
                if kind == "roc":
                    x, y, _ = roc_curve(rows.impacted, rows[model])
                else:
                    y, x, _ = precision_recall_curve(rows.impacted, rows[model])
                label = MODEL_LABELS[model] if protocol == "blocks" else None
                ax.plot(
                    x,
                    y,
                    style,
                    color=_MODEL_COLOURS[model],
                    lw=1,
                    label=label,
                    drawstyle="default" if kind == "roc" else "steps-post",
                )
        axis_labels = ("False-alarm rate", "Recall") if kind == "roc" else ("Recall", "Precision")
        ax.set(
            title=storm,
            xlabel=axis_labels[0],
            ylabel=axis_labels[1],
            ylim=(-0.02, 1.02),
            box_aspect=1,
        )
    add_shared_legend(figure, axes)
    caption = f"{kind.upper()} curves with blocks held out (solid) and random splits (dotted)."
    return ReportFigure(f"{kind}_curves", caption, figure)


def _draw_random_splits(splits: pd.DataFrame) -> ReportFigure:
    figure, axes = create_figure(1, 3, 3, sharey=True)
    boosted = splits[splits.model == "boosted"].groupby("storm")
    for ax, (metric, title) in zip(axes, _METRIC_LABELS.items(), strict=True):
        for index, (_, rows) in enumerate(boosted):
            ax.plot(index + np.linspace(-0.2, 0.2, len(rows)), rows[metric], ".", color=RED)
        ax.set_xticks(range(boosted.ngroups), list(boosted.groups), rotation=30, ha="right")
        ax.set(ylabel=title)
    return ReportFigure("random_splits", "The boosted trees' scores on each random split.", figure)


def _draw_annotated_matrix(
    table: pd.DataFrame, label: str, digits: int, **colour_options: object
) -> Figure:
    figure, (ax,) = create_figure(1, 1, 2.2 + 0.27 * len(table))
    image = draw_heat_map(ax, table.to_numpy(float), f".{digits}f", **colour_options)
    ax.set_yticks(range(len(table)), table.index)
    ax.set_xticks(range(table.shape[1]), table.columns, rotation=30, ha="right")
    figure.colorbar(image, label=label)
    return figure


def _draw_indicator_ranks(ranks: pd.DataFrame) -> Iterator[ReportFigure]:
    def get_storm_table(column: str) -> pd.DataFrame:
        table = ranks.pivot(index="indicator", columns="storm", values=column)
        return table.loc[ranks.indicator.unique()].rename(index=INDICATORS)

    figure = _draw_annotated_matrix(
        get_storm_table("importance"), "Fraction of the gain", 2, cmap="Blues"
    )
    caption = (
        "What the boosted trees of each storm split on. Correlated indicators share their "
        "importance, and it means little where the trees have no skill on held-out blocks."
    )
    yield ReportFigure("importance", caption, figure)
    figure = _draw_annotated_matrix(
        get_storm_table("chi_square_score"), "Chi-square score, -ln p", 0, cmap="Blues"
    )
    rows, columns = np.nonzero(~get_storm_table("kept").to_numpy(bool))
    figure.axes[0].plot(columns + 0.35, rows, "X", color=RED, markeredgecolor="white", markersize=8)
    caption = "Each indicator on its own. A cross marks those that the correlation filter drops."
    yield ReportFigure("chi_square", caption, figure)


def _draw_correlation(cases: pd.DataFrame) -> ReportFigure:
    table = cases.filter(list(INDICATORS)).rename(columns=INDICATORS).corr()
    figure = _draw_annotated_matrix(
        table, "Pearson's correlation", 2, cmap="RdBu_r", vmin=-1, vmax=1
    )
    return ReportFigure("correlation", "Correlation of the indicators, over all cases.", figure)


def draw_skill(table_directory: Path) -> Iterator[ReportFigure]:
    scores, splits, predictions, ranks, cases = (
        read_road_table(table_directory / f"{name}.csv")
        for name in ("scores", "random_splits", "predictions", "importance", "cases")
    )
    yield _draw_pooled_scores(scores[scores.storm.isna()])
    yield _draw_impact_record(predictions)
    yield _draw_reliability(predictions)
    if storms := list(scores.storm.dropna().unique()):
        yield _draw_storm_scores(scores.dropna(subset="storm"))
        yield from (_draw_curves(predictions, storms[:_MAX_PANELS], kind) for kind in ("roc", "pr"))
        yield _draw_random_splits(splits)
        yield from _draw_indicator_ranks(ranks)
    yield _draw_correlation(cases)
