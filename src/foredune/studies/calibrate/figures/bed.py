"""Figures of the bed level: maps for an area model, and profiles for a 1D one."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.tri import Triangulation

from foredune.coastal.cells import Mesh
from foredune.reporting.figures import BLUE, GREY, RED, ReportFigure
from foredune.reporting.panels import create_panel_grid
from foredune.studies.calibrate.summary import format_elapsed_time

_ISOBATHS_M = np.array([-10, -6, -2, 2, 6])
_MAX_PROFILES = 4


def _find_active_range(
    position: np.ndarray, change_magnitude: np.ndarray, margin: float
) -> tuple[float, float]:
    """Return the range of `position` with 99.4 % of the squared change, padded by `margin`."""
    if not change_magnitude.any():
        return position.min(), position.max()
    low, high = np.quantile(
        position, [0.003, 0.997], weights=change_magnitude**2, method="inverted_cdf"
    )
    padding = margin * (high - low) or np.ptp(position)
    return max(low - padding, position.min()), min(high + padding, position.max())


def _plot_profiles(intervals: xr.Dataset) -> Figure:
    time_indices = np.unique(
        np.linspace(intervals.time.size - 1, 0, _MAX_PROFILES).round().astype(int)
    )
    figure, panels = create_panel_grid(time_indices.size, 2, 2.7, sharey=True)
    x, initial = intervals.x.values, intervals.initial.values
    left, right = _find_active_range(x, np.abs(intervals.change[0, :, -1].values).max(axis=0), 0.15)
    is_visible = (left <= x) & (x <= right)
    for axes, time_index in zip(panels, time_indices, strict=True):
        snapshot = intervals.isel(time=time_index, weighting=0, cell=is_visible)
        low, median, high = snapshot.change.values + initial[is_visible]
        axes.plot(x[is_visible], initial[is_visible], color=GREY, label="initial")
        axes.fill_between(
            x[is_visible], low, high, color=BLUE, alpha=0.3, lw=0, label="90 % parameter band"
        )
        axes.plot(x[is_visible], median, color=BLUE, lw=1.2, label="median")
        axes.plot(x[is_visible], snapshot.surveyed, ".", color="black", ms=3, label="surveyed")
        axes.set(
            title=f"After {format_elapsed_time(float(snapshot.time))}",
            xlabel="x (m)",
            ylabel="Bed level (m)",
        )
    panels[0].legend()
    return figure


def _draw_area_outlines(axes: Axes, triangles: Triangulation, intervals: xr.Dataset) -> None:
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    x, y = triangles.x, triangles.y
    is_visible = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
    area_masks = intervals.inside.values.astype(bool)
    for name, inside in zip(intervals.control_area.values, area_masks, strict=True):
        contains_other_area = any(
            (other <= inside).all() and other.sum() < inside.sum() for other in area_masks
        )
        if (inside & is_visible).any() and not (inside.all() or contains_other_area):
            axes.tricontour(triangles, inside, [0.5], colors=RED, linewidths=0.8, linestyles="--")
            label_position = (
                np.median(x[inside & is_visible]),
                np.quantile(y[inside & is_visible], 0.12),
            )
            box = {"facecolor": "white", "alpha": 0.7, "lw": 0, "pad": 1}
            axes.text(*label_position, name, ha="center", va="center", fontsize=8, bbox=box)


def _plot_maps(intervals: xr.Dataset) -> Figure:
    snapshot = intervals.sel(time=intervals.report_day, method="nearest").isel(weighting=0)
    alongshore, cross_shore, initial = (
        intervals.alongshore.values,
        intervals.cross_shore.values,
        intervals.initial.values,
    )
    mesh = Mesh(alongshore, cross_shore, intervals.area.values)
    triangles = Triangulation(alongshore, cross_shore, mesh.delaunay.simplices, ~mesh.is_inside)
    median, level = snapshot.change.values[1], intervals.shoreline_level
    best_bed = snapshot.best.values if np.isfinite(snapshot.best).all() else initial + median
    run_label = "Likeliest run" if np.isfinite(snapshot.best).all() else "Median of all runs"
    colour_limit = float(np.quantile(np.abs([median, best_bed - initial]), 0.999)) or 1
    level_range = min(initial.min(), level - 1), max(initial.max(), level + 1)
    level_style = {"cmap": "BrBG_r", "norm": TwoSlopeNorm(level, *level_range)}
    change_style = {"cmap": "RdBu_r", "vmin": -colour_limit, "vmax": colour_limit}
    fields: list[tuple[str, np.ndarray, dict[str, Any]]] = [
        ("Initial bed", initial, level_style),
        (f"{run_label}: change", best_bed - initial, change_style),
        (f"{run_label}: bed", best_bed, level_style),
        ("Median change", median, change_style),
        ("Width of the 90 % parameter band", snapshot.width.values, {"cmap": "Purples", "vmin": 0}),
    ]
    if np.isfinite(snapshot.surveyed).any():
        fields.append(("Surveyed change", snapshot.surveyed.values - initial, change_style))
    change_magnitude = np.abs(snapshot.change.values).max(axis=0)
    window = (
        _find_active_range(alongshore, change_magnitude, 0.15),
        _find_active_range(cross_shore, change_magnitude, 0.3)[::-1],
    )
    aspect = np.ptp(window[1]) / np.ptp(window[0])
    column_count = 1 if aspect < 0.17 else 2
    height = np.clip(7.2 / column_count * aspect, 1.3, 3.5) + 0.45
    figure, panels = create_panel_grid(len(fields), column_count, height)
    for letter, axes, (title, values, style) in zip("abcdef", panels, fields, strict=False):
        triangle_mask = ~mesh.is_inside | np.isnan(values)[triangles.triangles].any(axis=1)
        valid_triangles = Triangulation(alongshore, cross_shore, triangles.triangles, triangle_mask)
        image = axes.tripcolor(
            valid_triangles, np.nan_to_num(values), shading="gouraud", rasterized=True, **style
        )
        colour_bar = figure.colorbar(image, label="m", pad=0.01, aspect=12)
        if style is level_style:  # land and sea have separate scales
            colour_bar.set_ticks([np.ceil(level_range[0]), level, np.floor(level_range[1])])
        bed = initial if values is initial else best_bed
        contour_style = {"colors": "black", "linestyles": "solid"}
        axes.tricontour(triangles, bed, level + _ISOBATHS_M, linewidths=0.3, **contour_style)
        axes.tricontour(triangles, bed, [level], linewidths=1, **contour_style)
        axes.tricontour(triangles, initial, [level], colors="black", linewidths=0.8, linestyles=":")
        axes.set(xlim=window[0], ylim=window[1], xlabel="Alongshore (m)", ylabel="Landward (m)")
        axes.set_title(f"({letter}) {title}", loc="left")
        axes.grid(False)
        if panels.index(axes) < len(panels) - column_count:  # not in the bottom row
            axes.set_xlabel("")
        if panels.index(axes) % column_count:
            axes.set_ylabel("")
    _draw_area_outlines(panels[0], triangles, intervals)
    return figure


def plot_bed_levels(name: str, subject: str, intervals: xr.Dataset) -> ReportFigure:
    run_description = (
        "all runs" if intervals.weighting[0] == "prior" else "the acceptable runs, by their weight"
    )
    if not np.ptp(intervals.alongshore.values):
        return ReportFigure(
            name,
            f"{subject}: the bed's median and 90 % parameter band over {run_description}.",
            _plot_profiles(intervals),
        )
    caption = (
        f"{subject}: the bed after {format_elapsed_time(intervals.report_day)}, with the sea on "
        f"top. The median and the band are over {run_description}. The heavy line is the "
        "shoreline, and the dotted one the initial shoreline. Thin contours lie at "
        "-10, -6, -2, 2 and 6 m from it."
    )
    return ReportFigure(name, caption, _plot_maps(intervals))
