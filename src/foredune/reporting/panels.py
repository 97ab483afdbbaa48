"""Panel layouts and plot types that several studies use."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from foredune.reporting.figures import create_figure


def create_panel_grid(
    panel_count: int, columns: int, row_height: float, **options: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(panel_count, columns)
    rows = -(-panel_count // columns)
    figure, panels = create_figure(rows, columns, 0.7 + row_height * rows, **options)
    for axes in panels[panel_count:]:
        axes.remove()
    return figure, panels[:panel_count]


def add_shared_legend(figure: Figure, panels: list[Axes]) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in panels)
    entries = {label: handle for pair in pairs for handle, label in pair}
    columns = min(6, 110 // max(map(len, entries), default=1))  # long labels would run off the page
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns, fontsize=8)


def draw_heat_map(
    axes: Axes, values: np.ndarray, number_format: str | None, **image_options: Any
) -> AxesImage:
    """Annotate each finite cell using `number_format`, unless that is None."""
    image = axes.imshow(values, **{"aspect": "auto", **image_options})
    axes.grid(False)
    for (row, column), value in np.ndenumerate(values):
        if number_format and np.isfinite(value):
            colour = "white" if sum(image.cmap(image.norm(value))[:3]) < 1.5 else "black"
            text = format(value, number_format)
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8)
    return image


def format_date_axis(axes: Axes) -> None:
    locator = AutoDateLocator(minticks=3, maxticks=8)
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))


def set_map_aspect(axes: Axes, latitude: float) -> None:
    """Give axes in degrees the same scale in both directions at `latitude`."""
    axes.set_aspect(1 / np.cos(np.radians(latitude)), adjustable="datalim")
    axes.set(xlabel="Longitude (°E)", ylabel="Latitude (°N)")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=4)
