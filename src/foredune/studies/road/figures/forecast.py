"""Forecast figures: the map, the probabilities along the road, and sample profiles."""

from collections.abc import Iterator
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

from foredune.io.files import read_json
from foredune.reporting.figures import BLUE, GREEN, GREY, RED, YELLOW, ReportFigure, create_figure
from foredune.reporting.panels import add_shared_legend, set_map_aspect
from foredune.studies.road.records import RoadMetrics, read_road_table

_MAX_STORMS, _MAX_LABELLED_RANK = 4, 5
_COLOUR_MAP = mpl.colormaps["viridis_r"].with_extremes(bad=GREY)
_KM_PER_DEGREE = 111.2


def _draw_map(results_directory: Path, storms: list[str]) -> Iterator[ReportFigure]:
    features = [
        feature
        for feature in read_json(results_directory / "stretches.geojson")["features"]
        if feature["geometry"]
    ]
    if not features:
        return
    table = pd.DataFrame(feature["properties"] for feature in features)
    lines = [np.array(feature["geometry"]["coordinates"]) for feature in features]
    for line in lines:  # unwrap longitudes across the antimeridian
        line[:, 0] -= 360 * np.round((line[:, 0] - lines[0][0, 0]) / 360)
    longitude_scale = np.cos(np.radians(lines[0][0, 1]))
    width, height = np.ptp(np.vstack(lines), axis=0) * [longitude_scale, 1]
    is_portrait, storm_count = height > width, len(storms)
    figure, axes = create_figure(
        *((1, storm_count, 7) if is_portrait else (storm_count, 1, 1 + 2.6 * storm_count))
    )
    for ax, storm in zip(axes, storms, strict=True):
        storm_rows = table[table.storm == storm]
        road = LineCollection(
            [lines[index] for index in storm_rows.index], cmap=_COLOUR_MAP, linewidth=6, clim=(0, 1)
        )
        road.set_array(storm_rows.highest_probability.astype(float))
        ax.add_collection(road)
        for index, row in storm_rows[storm_rows["rank"] <= _MAX_LABELLED_RANK].iterrows():
            side = 1 if row["rank"] % 2 else -1
            label_offset = side * (14 + 9 * row["rank"])
            ax.annotate(
                f"{row['rank']:.0f}",
                lines[index].mean(axis=0),
                (label_offset, 0) if is_portrait else (0, label_offset * 0.6),
                textcoords="offset points",
                ha="center",
                va="center",
                arrowprops={"arrowstyle": "-", "color": "#555555", "linewidth": 0.6},
            )
        ax.set_title(storm)
        set_map_aspect(ax, lines[0][0, 1])
    figure.colorbar(road, ax=axes, label="Highest probability of impact in the segment", aspect=40)
    caption = (
        f"The road, {max(width, height) * _KM_PER_DEGREE:.0f} km across, with its "
        f"{_MAX_LABELLED_RANK} most exposed segments numbered. Grey segments were not assessed."
    )
    yield ReportFigure("map", caption, figure)


def _draw_probabilities(
    transects: pd.DataFrame, storms: list[str], threshold: float
) -> ReportFigure:
    figure, axes = create_figure(len(storms), 1, 1 + 1.5 * len(storms), sharex=True)
    for ax, storm in zip(axes, storms, strict=True):
        storm_rows = transects[transects.storm == storm]
        km = storm_rows.chainage_m / 1e3
        ax.fill_between(km, storm_rows.probability, step="mid", color=BLUE, linewidth=0)
        ax.vlines(km[storm_rows.probability.isna()], 0, 1, color=GREY)
        ax.axhline(threshold, color=RED, linestyle="--", linewidth=1)
        ax.set(title=storm, ylim=(0, 1), ylabel="Probability of impact")
    axes[-1].set_xlabel("Chainage (km)")
    caption = "Each transect's probability. The dashed line is the decision threshold."
    return ReportFigure("along_the_road", caption, figure)


def _draw_profiles(results_directory: Path, metrics: RoadMetrics) -> Iterator[ReportFigure]:
    profiles, transects = (
        read_road_table(results_directory / f"tables/{name}.csv").loc[
            lambda t: t.survey == metrics["survey"]
        ]
        for name in ("sample_profiles", "indicators")
    )
    if profiles.empty or metrics["mhw_m"] is None:
        return
    figure, axes = create_figure(1, profiles.transect_id.nunique(), 3.2, sharey=True)
    for ax, (name, profile) in zip(axes, profiles.groupby("transect_id", sort=False), strict=True):
        indicators = transects[transects.transect_id == name].iloc[0]
        ax.plot(profile.x_m, profile.z_m, color="black", linewidth=1)
        ax.axhline(metrics["mhw_m"], color=BLUE, linewidth=1, label="Mean high water")
        ax.axhline(indicators.crest_elevation_m, color=GREEN, linestyle=":", label="Crest level")
        ax.plot(
            indicators.beach_width_m, indicators.toe_elevation_m, "o", color=YELLOW, label="Toe"
        )
        ax.plot(
            indicators.road_to_ocean_m,
            indicators.road_elevation_m,
            "s",
            color=RED,
            label="Road's edge",
        )
        ax.set(title=f"Transect {name}", xlabel="From the ocean shoreline (m)")
    axes[0].set_ylabel("Elevation (m)")
    add_shared_legend(figure, axes)
    yield ReportFigure(
        "profiles", "Three profiles of the scored survey, as they were read.", figure
    )


def draw_forecast(results_directory: Path, metrics: RoadMetrics) -> Iterator[ReportFigure]:
    storms = list(metrics["storms"])[:_MAX_STORMS]
    yield from _draw_map(results_directory, storms)
    transects = read_road_table(results_directory / "tables/transects.csv")
    yield _draw_probabilities(transects, storms, metrics["threshold"])
    yield from _draw_profiles(results_directory, metrics)
