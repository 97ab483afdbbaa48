"""Figures of the study's inputs and design: profiles, storms and runs."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.storms.events import VARIABLES
from foredune.reporting.figures import BLUE, GREEN, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import add_shared_legend, set_map_aspect
from foredune.studies.dune.figures.style import LABELS, VOLUME_UNIT, scatter_by_regime
from foredune.studies.dune.metrics import StationSummary
from foredune.studies.dune.models.profile_grids import read_grids

_DEPENDENCE_COLUMNS = ["storms", "pearson", "kendall", "tail_dependence"]
_STORM_STYLES: dict[str, dict] = {
    "synthetic": {"s": 3, "color": GREY, "rasterized": True},
    "observed": {"s": 7, "color": RED},
    "train": {"s": 12, "color": BLUE, "marker": "s"},
    "benchmark": {"s": 16, "color": YELLOW, "marker": "^"},
    "hindcast": {"s": 70, "color": "black", "marker": "*"},
}


def plot_map(
    located: pd.DataFrame, typical: pd.DataFrame, stations: dict[str, StationSummary]
) -> ReportFigure:
    figure, (axes,) = create_figure(1, 1, height=5.5)
    for index, (name, station) in enumerate(stations.items()):
        colour, group = (BLUE, YELLOW, GREEN, GREY)[index % 4], located[located.station == name]
        axes.plot(
            group.lon_deg, group.lat_deg, "o", color=colour, ms=5, label=f"profiles of {name}"
        )
        if station["position"]:
            axes.plot(
                *station["position"], "^", color=colour, ms=10, mec="black", label=f"station {name}"
            )
    selected = located[located.profile_id.isin(typical.profile_id)]
    axes.plot(
        selected.lon_deg, selected.lat_deg, ".", color="black", ms=2, label="typical profiles"
    )
    set_map_aspect(axes, located.lat_deg.mean())
    figure.legend(loc="outside right center")
    return ReportFigure(
        "map", f"The stations, and the {len(located)} profiles whose position is known.", figure
    )


def plot_profiles(
    results_directory: Path, profiles: pd.DataFrame, typical: pd.DataFrame
) -> ReportFigure:
    grids = read_grids(results_directory / "profiles.nc")
    selected = profiles[profiles.profile_id.isin(typical.profile_id)]
    figure, (overview, detail) = create_figure(1, 2, height=3.8)
    for axes, origin, x_limits in (
        (overview, "shoreline_x_m", (-600, 300)),
        (detail, "toe_x_m", (-80, 80)),
    ):
        for rows, colour, label in ((profiles, GREY, "all"), (selected, BLUE, "typical")):
            lines = [
                np.column_stack(
                    [np.r_[grids[name][0] - shift, np.nan], np.r_[grids[name][1], np.nan]]
                )
                for name, shift in zip(rows.profile_id, rows[origin], strict=True)
            ]
            axes.plot(
                *np.vstack(lines).T, color=colour, linewidth=0.5, label=label, rasterized=True
            )
        axes.set(xlim=x_limits, ylabel="Bed level (m)")
    detail.plot(0 * selected.toe_x_m, selected.toe_z_m, "o", color=RED, markersize=3, label="toe")
    crest = selected.crest_x_m - selected.toe_x_m, selected.crest_z_m
    detail.plot(*crest, "^", color=YELLOW, markersize=4, label="crest")
    top = profiles.crest_z_m.max() + 1
    overview.set(xlabel="Distance landward of the shoreline (m)", ylim=(-12, top))
    detail.set(xlabel="Distance landward of the toe (m)", ylim=(-2, top))
    detail.legend(loc="upper left")
    return ReportFigure(
        "profiles", "All profiles on their model grids, and the typical ones.", figure
    )


def plot_storms(
    index: int, station: str, events: pd.DataFrame, dependence: pd.DataFrame
) -> ReportFigure:
    """Plot a scatter matrix of `events`, by their `role` column."""
    figure, panels = create_figure(4, 4, height=8.4)
    grid = np.reshape(np.array(panels, object), (4, 4))
    for position, name in enumerate(VARIABLES):
        bins = np.histogram_bin_edges(events[name], 25).tolist()
        for role, histogram_type in (("synthetic", "stepfilled"), ("observed", "step")):
            values, colour = events[name][events.role == role], _STORM_STYLES[role]["color"]
            grid[position, position].hist(
                values, bins, density=True, histtype=histogram_type, color=colour
            )
        grid[position, position].set(yticks=[], ylabel="Density")
        grid[-1, position].set_xlabel(LABELS[name])
    for (column, x), (row, y) in combinations(enumerate(VARIABLES), 2):
        for role, style in _STORM_STYLES.items():
            if len(group := events[events.role == role]):
                grid[row, column].scatter(group[x], group[y], label=role, linewidths=0, **style)
        grid[row, 0].set_ylabel(LABELS[y])
        pair = dependence[(dependence["first"] == x) & (dependence.second == y)]
        lines = [f"{LABELS[x]}, {LABELS[y]}", f"{'':9} Pear. Kend.  tail"]
        lines += [
            f"{sample:9} {pearson:5.2f} {kendall:5.2f} {tail:5.2f}"
            for sample, pearson, kendall, tail in pair[_DEPENDENCE_COLUMNS].to_numpy()
        ]
        grid[column, row].text(
            0.5, 0.5, "\n".join(lines), ha="center", va="center", family="monospace", size=7.5
        )
        grid[column, row].set_axis_off()
    add_shared_legend(figure, panels)
    caption = (
        f"Storms at station '{station}': observed, a sample of the synthetic ones, and those run, "
        "with their Pearson and Kendall correlation and upper tail dependence."
    )
    return ReportFigure(f"storms-{index}", caption, figure, f"Station: {station}")


def plot_return_levels(
    index: int, station: str, levels: pd.DataFrame, maxima: pd.DataFrame
) -> ReportFigure:
    """One station's rows of return_levels.csv against those of observed_maxima.csv."""
    figure, panels = create_figure(1, 2, height=3.8)
    labels = {"hs_m": LABELS["hs_m"], "water_level_m": "Still-water level (m)"}
    for axes, (variable, label) in zip(panels, labels.items(), strict=True):
        peaks = maxima[(maxima.variable == variable) & (maxima.return_period_years >= 0.5)]
        axes.plot(levels.return_period_years, levels[variable], color=BLUE, label="return level")
        axes.scatter(
            peaks.return_period_years, peaks.value, 12, RED, label="observed maxima", zorder=3
        )
        axes.set(xlabel="Return period (years)", ylabel=label, xscale="log")
    add_shared_legend(figure, panels)
    caption = (
        f"Return levels at station '{station}', in the study's datum at today's mean sea level. "
        "The observed maxima are as measured, at the record's length divided by their rank."
    )
    return ReportFigure(f"return-levels-{index}", caption, figure, f"Station: {station}")


def plot_example_run(table: pd.DataFrame) -> ReportFigure:
    figure, panels = create_figure(2, 2, height=5.4)
    series = {name: (group.hours_or_x_m, group.value) for name, group in table.groupby("series")}
    for axes, name in zip(panels, ("hs_m", "tp_s", "level_m"), strict=False):
        axes.plot(*series[name], color=BLUE)
        axes.set(xlabel="Time (h)", ylabel=LABELS.get(name, "Water level (m)"))
    (x, before), after = series["bed_before_m"], series["bed_after_m"][1].to_numpy()
    level, bed = series["level_m"][1].max(), panels[3]
    bed.plot(x, before, color="black", linewidth=1, label="before")
    bed.plot(x, after, color=RED, linewidth=1, label="after")
    bed.axhline(level, color=BLUE, linestyle="--", linewidth=0.8, label="highest level")
    bed.fill_between(x, before.clip(level), after.clip(level), color=YELLOW, label="DEV")
    bed.set(xlim=(-100, x.iloc[before.argmax()] + 60), ylim=(level - 8, None))
    bed.set(xlabel="Distance landward of the shoreline (m)", ylabel="Bed level (m)")
    bed.legend(loc="upper left", fontsize=8)
    caption = f"One run: storm {table.storm.iloc[0]} on profile {table.profile_id.iloc[0]}."
    return ReportFigure("one-run", caption, figure)


def plot_response(train: pd.DataFrame, profiles: pd.DataFrame) -> ReportFigure:
    runs = train.query("variant == 'surveyed'").merge(profiles)
    runs["freeboard"] = runs.crest_z_m - runs.max_level_m
    figure, panels = create_figure(1, 2, height=3.8, sharey=True)
    titles = {
        "dev_m3_per_m": "Above the highest level (DEV)",
        "loss_above_toe_m3_per_m": "Above the pre-storm toe",
    }
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        scatter_by_regime(axes, runs, "freeboard", column)
        axes.set(xlabel="Crest above the storm's highest level (m)", title=title)
    panels[0].set_ylabel(f"Sediment loss ({VOLUME_UNIT})")
    panels[0].legend()
    caption = "Training runs on surveyed profiles. Near the crest level, DEV understates the loss."
    return ReportFigure("response", caption, figure)


def plot_failures(
    finished: pd.DataFrame, failed: pd.DataFrame, profiles: pd.DataFrame
) -> ReportFigure:
    figure, panels = create_figure(1, 3, height=3.2)
    pairs = [("hs_m", "surge_m"), ("tp_s", "duration_h"), ("beach_width_m", "crest_height_m")]
    finished, failed = finished.merge(profiles), failed.merge(profiles)
    for axes, (x, y) in zip(panels, pairs, strict=True):
        axes.scatter(finished[x], finished[y], 8, GREY, label="done", rasterized=True)
        for (reason, group), marker in zip(failed.groupby("cause"), "x+1234*", strict=False):
            axes.scatter(group[x], group[y], 40, RED, marker=marker, label=reason)
        axes.set(xlabel=LABELS[x], ylabel=LABELS[y])
    add_shared_legend(figure, panels)
    return ReportFigure("failures", "Where the failed runs fall in the design.", figure)
