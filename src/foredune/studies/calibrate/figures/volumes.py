"""Figures of volume change in time."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes

from foredune.reporting.figures import BLUE, GREEN, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import add_shared_legend, create_panel_grid, format_date_axis
from foredune.studies.calibrate.models.survey_extent import FULL_COVERAGE
from foredune.studies.calibrate.summary import choose_volume_scale

_MAX_AREAS = 8
_SET_COLOURS = (BLUE, YELLOW, GREEN, "#CC79A7", "#56B4E9", "black")


class VolumePlots:
    def __init__(self, intervals: pd.DataFrame, observed: pd.DataFrame, volume_units: str) -> None:
        self.intervals, self.observed, self.main_weighting = (
            intervals,
            observed,
            intervals.weighting.iloc[0],
        )
        self.areas = list(dict.fromkeys(intervals.area))[:_MAX_AREAS]
        largest = intervals[["q05_m3", "q95_m3"]].abs().max(axis=None)
        prefix, self.scale = choose_volume_scale(largest)
        self.label = f"Change ({prefix}{volume_units})"
        self.is_in_hours = intervals.days.max() < 2
        self.is_dated = intervals.date.notna().all() and intervals.days.max() > 30

    def _get_time_axis(self, rows: pd.DataFrame) -> pd.Series:
        return (
            pd.to_datetime(rows.date)
            if self.is_dated
            else rows.days * (24 if self.is_in_hours else 1)
        )

    def _draw_bounds(
        self, axes: Axes, area: str, weighting: str, columns: list[str], label: str, style: str
    ) -> None:
        rows = self.intervals[
            (self.intervals.area == area) & (self.intervals.weighting == weighting)
        ]
        if len(rows):
            lines = axes.plot(
                self._get_time_axis(rows), rows[columns] / self.scale, style, color="black", lw=0.8
            )
            lines[0].set_label(label)

    def _draw_observations(self, axes: Axes, observed: pd.DataFrame) -> None:
        """A partial survey is not comparable with the curves, so it gets its own interval."""
        is_partial = observed.surveyed_share < FULL_COVERAGE
        for (is_calibrated_on, has_gaps), rows in observed.groupby(
            [observed.calibrated_on, is_partial]
        ):
            label = "observed in part of the area" if has_gaps else "observed"
            axes.errorbar(
                self._get_time_axis(rows),
                rows.change_m3 / self.scale,
                rows.error_m3 / self.scale,
                fmt="^" if has_gaps else "o",
                ms=5 if has_gaps else 4,
                color="black",
                mfc="black" if is_calibrated_on else "white",
                zorder=5,
                label=label if is_calibrated_on else f"{label}, left out",
            )
        if len(rows := observed[is_partial]):
            low, high = rows.q05_m3 / self.scale, rows.q95_m3 / self.scale
            axes.vlines(
                self._get_time_axis(rows),
                low,
                high,
                BLUE,
                lw=4,
                alpha=0.5,
                label="band of that part",
            )

    def _draw_interval(self, axes: Axes, area: str, with_range: bool) -> None:
        rows = self.intervals[
            (self.intervals.area == area) & (self.intervals.weighting == self.main_weighting)
        ]
        low, median, high = (rows[f"{name}_m3"] / self.scale for name in ("q05", "median", "q95"))
        axes.fill_between(
            self._get_time_axis(rows), low, high, color="#D0D0D0", lw=0, label="90 % parameter band"
        )
        axes.plot(
            self._get_time_axis(rows),
            median,
            "-" if with_range else ":",
            color=RED,
            label="median",
            zorder=3,
        )
        if with_range:
            self._draw_bounds(axes, area, "prior", ["min_m3", "max_m3"], "range of all runs", ":")
        else:
            self._draw_bounds(
                axes, area, "prior", ["q05_m3", "q95_m3"], "90 % band of the prior", "--"
            )
        self._draw_observations(axes, self.observed[self.observed.area == area])
        axes.set(title=area, ylabel=self.label)
        if self.is_dated:
            format_date_axis(axes)
        else:
            axes.set_xlabel(f"Morphological time ({'h' if self.is_in_hours else 'days'})")

    def plot_intervals(self, name: str, subject: str) -> ReportFigure:
        figure, panels = create_panel_grid(len(self.areas), 3 if len(self.areas) == 3 else 2, 2.6)
        for axes, area in zip(panels, self.areas, strict=True):
            self._draw_interval(axes, area, with_range=True)
        add_shared_legend(figure, panels)
        return ReportFigure(name, f"{subject}: volume change in each control area.", figure)

    def plot_single_runs(self, series: pd.DataFrame) -> ReportFigure:
        stages = list(dict.fromkeys(series.stage))
        figure, panels = create_figure(
            len(self.areas), len(stages), 1.2 + 2.1 * len(self.areas), sharey="row"
        )
        panel_keys = [(area, stage) for area in self.areas for stage in stages]
        for axes, (area, stage) in zip(panels, panel_keys, strict=True):
            self._draw_interval(axes, area, with_range=False)
            runs = series[(series.area == area) & (series.stage == stage)].groupby(
                "name", sort=False
            )
            purples = colormaps["Purples"](np.linspace(0.6, 1, len(runs)))
            for index, (name, rows) in enumerate(runs):
                colour = _SET_COLOURS[index] if stage == "optimal" else purples[index]
                label = name if stage == "optimal" else "other forcing"
                axes.plot(
                    self._get_time_axis(rows),
                    rows.change_m3 / self.scale,
                    color=colour,
                    lw=1,
                    label=label,
                )
            axes.set_title(f"{area}: {'optimal sets' if stage == 'optimal' else 'other forcing'}")
        add_shared_legend(figure, panels)
        caption = "The parameters' band beside the optimal sets"
        caption += ", and beside the best run under other forcing." if "forcing" in stages else "."
        return ReportFigure("optimal_sets_and_forcing", caption, figure)
