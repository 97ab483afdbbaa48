"""Figures of the series of states."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis

from foredune.reporting.figures import BLUE, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import draw_heat_map, format_date_axis
from foredune.studies.beach_state.metrics import SeriesSummary

_DETAIL_STATES, _MAX_MOTIFS, _MAX_ANNOTATED_CLASSES = 100, 10, 12


def set_class_ticks(axis: XAxis | YAxis, classes: Sequence[str]) -> None:
    """Rotate long names on the x axis, so that they do not overlap."""
    rotated = axis.axis_name == "x" and len(classes) * max(map(len, classes)) > 28
    options = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if rotated else {}
    axis.set_ticks(range(len(classes)), classes, minor=False, **options)


def draw_matrix(axes: Axes, values: np.ndarray, classes: Sequence[str], number_format: str) -> None:
    max_value = np.nan_to_num(values).max() or 1
    annotation_format = number_format if len(classes) <= _MAX_ANNOTATED_CLASSES else None
    draw_heat_map(axes, values, annotation_format, cmap="Blues", vmin=0, vmax=max_value)
    set_class_ticks(axes.xaxis, classes)
    set_class_ticks(axes.yaxis, classes)


def _draw_timeline(series: pd.DataFrame, classes: list[str]) -> ReportFigure:
    figure, (overview, detail) = create_figure(2, 1, 3.4 + 0.4 * len(classes))
    state, unsmoothed = (pd.Categorical(series[c], classes).codes for c in ("state", "unsmoothed"))
    times = series.time_utc.to_numpy()
    overview.plot(times, state, "|", color=BLUE, markersize=9, rasterized=True)
    window_size = min(_DETAIL_STATES, len(times))
    start = np.argmin(times[window_size - 1 :] - times[: len(times) - window_size + 1])
    window = np.arange(start, start + window_size)
    overview.axvspan(times[window[0]], times[window[-1]], color=GREY, alpha=0.4, linewidth=0)
    detail.plot(times[window], state[window], "o", color=BLUE, markersize=3.5, label="State")
    if len(changed := window[state[window] != unsmoothed[window]]):
        detail.plot(times[changed], unsmoothed[changed], "x", color=RED, label="Before smoothing")
    if "level_m" in series:
        tide = detail.twinx()
        levels = series.level_m.to_numpy()[window]
        # The line is broken overnight, where the level is not known.
        steps = np.diff(times[window])
        breaks = np.flatnonzero(steps > 1.5 * np.sort(steps)[len(steps) // 2]) + 1
        level_times, levels = (
            np.insert(times[window], breaks, times[window][breaks]),
            np.insert(levels, breaks, np.nan),
        )
        tide.plot(
            level_times,
            levels,
            ".-",
            color=YELLOW,
            linewidth=0.8,
            markersize=2,
            label="Water level",
        )
        tide.set_ylabel("Water level (m)")
        tide.grid(False)
        tide.spines.right.set_visible(True)
        detail.set(zorder=1, facecolor="none")
    for axes in (overview, detail):
        set_class_ticks(axes.yaxis, classes)
        axes.set(ylim=(-0.5, len(classes) - 0.5), xlabel="Time (UTC)", ylabel="State")
        format_date_axis(axes)
    figure.legend(loc="outside upper right", ncols=3)
    caption = "The whole series, and below it the shaded part, where observations are densest."
    return ReportFigure("series", caption, figure)


def _draw_occurrence(table: pd.DataFrame, classes: list[str]) -> ReportFigure:
    figure, (frequency, residence) = create_figure(1, 2, 3.3)
    x = np.arange(len(classes))
    frequency.bar(x - 0.2, 100 * table.share, 0.4, color=BLUE, label="Of the observations")
    frequency.bar(x + 0.2, 100 * table.share_of_visits, 0.4, color=YELLOW, label="Of the visits")
    frequency.set_ylabel("Share (%)")
    unit, hours = ("days", 24) if table.mean_residence_h.median() > 36 else ("hours", 1)
    mean, low, high = (table[f"mean_residence{end}_h"] / hours for end in ("", "_low", "_high"))
    residence.errorbar(x, mean, [mean - low, high - mean], fmt="o", color=BLUE, label="Mean")
    median = table.median_whole_visit_h / hours
    residence.plot(x + 0.15, median, "s", color=YELLOW, label="Median of whole visits")
    residence.set(ylabel=f"Residence time ({unit})", ylim=(0, None), xlim=(-0.5, len(x) - 0.5))
    for axes in (frequency, residence):
        set_class_ticks(axes.xaxis, classes)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    caption = "How often each state occurs, and how long it lasts, with 95 % intervals."
    return ReportFigure("occurrence", caption, figure)


def _draw_transitions(table: pd.DataFrame, classes: list[str]) -> ReportFigure:
    figure, panels = create_figure(1, 2, 4)
    titles = {
        "probability": "Probability at the next observation (%)",
        "share_of_changes": "Share of all changes (%)",
    }
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        values = 100 * table[column].to_numpy(float).reshape(len(classes), -1)
        draw_matrix(axes, values, classes, ".1f" if len(classes) < 9 else ".0f")
        axes.set(title=title, xlabel="To", ylabel="From")
    return ReportFigure("transitions", "Transitions between states. None spans a long gap.", figure)


def _draw_tide(table: pd.DataFrame, classes: list[str]) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, 3.2)
    for index, (name, rows) in enumerate(table.groupby("tide", sort=False)):
        label = f"{str(name).title()}: {rows.from_m.iloc[0]:.2f} to {rows.to_m.iloc[0]:.2f} m"
        x = np.arange(len(classes)) + 0.27 * (index - 1)
        axes.bar(x, 100 * rows.share, 0.27, color=(YELLOW, GREY, BLUE)[index], label=label)
    set_class_ticks(axes.xaxis, classes)
    axes.set_ylabel("Share of the observations (%)")
    figure.legend(loc="outside upper right", ncols=3)
    return ReportFigure("tide", "The states in each third of the water levels.", figure)


def _draw_motifs(table: pd.DataFrame) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, 1.3 + 0.3 * len(table))
    y = np.arange(len(table))
    axes.barh(y - 0.2, table["count"], 0.4, color=BLUE, label="Seen")
    axes.barh(y + 0.2, table.expected, 0.4, color=GREY, label="Expected from the transitions")
    names = [f"{motif} (p = {p:.2g})" for motif, p in zip(table.motif, table.p_value, strict=True)]
    axes.set_yticks(y, names)
    axes.set(xlabel="Occurrences", ylim=(len(table) - 0.4, -0.6))
    figure.legend(loc="outside upper right", ncols=2)
    caption = (
        "The best-scoring motifs. p is the share of shuffled series whose best motif scores as "
        "well: above 0.05, it is not significant."
    )
    return ReportFigure("motifs", caption, figure)


def draw_series(
    read_table: Callable[[str], pd.DataFrame], summary: SeriesSummary, classes: list[str]
) -> Iterator[ReportFigure]:
    yield _draw_timeline(read_table("series"), classes)
    yield _draw_occurrence(read_table("occurrence"), classes)
    if summary["steps"]:
        yield _draw_transitions(read_table("transitions"), classes)
    if summary["tide"]:
        yield _draw_tide(read_table("tide"), classes)
    if len(ranked := read_table("motifs").dropna(subset="rank")):
        yield _draw_motifs(ranked[:_MAX_MOTIFS])
