"""Figure style, and saving each figure as PNG and PDF."""

import base64
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

# Okabe and Ito's colour-blind-safe palette.
BLUE, RED, YELLOW, GREEN, GREY = "#0072B2", "#D55E00", "#E69F00", "#009E73", "#BBBBBB"

mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#EEEEEE",
        "legend.frameon": False,
        "text.parse_math": False,  # user labels may contain dollar signs
    }
)


class ReportFigure(NamedTuple):
    name: str
    caption: str
    figure: Figure
    note: str = ""  # printed on the figure itself


class EncodedFigure(NamedTuple):
    caption: str
    png: str  # base64


def create_figure(
    rows: int, columns: int, height: float, **options: Any
) -> tuple[Figure, list[Axes]]:
    figure = Figure((9, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def label_figure(figure: Figure, metadata: Mapping[str, Any], note: str = "") -> Figure:
    """Label `figure` with the engine and any synthetic inputs, for use outside the report."""
    engine = [f"Engine: {metadata['engine']}"] if "engine" in metadata else []
    origin = ". ".join(
        engine + ["Synthetic inputs"] * metadata["synthetic_inputs"] + [note] * bool(note)
    )
    figure.supxlabel(origin, x=0.995, ha="right", fontsize=7, color="#666666")
    return figure


def _use_plain_log_ticks(figure: Figure) -> None:
    """Replace the default log tick labels, which need the disabled mathtext parser."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(LogFormatter())


def save_figures(
    figures: Iterable[ReportFigure], output_directory: Path, metadata: Mapping[str, Any]
) -> list[EncodedFigure]:
    """Replace the contents of `output_directory`. Return the figures for embedding in a page."""
    drawn, saved = list(figures), []
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir(parents=True)
    for name, caption, figure, note in drawn:
        _use_plain_log_ticks(figure)
        label_figure(figure, metadata, note)
        # Run the layout here, not once per format. Fixed-aspect axes need three passes to converge.
        has_fixed_aspect = any(
            axes.get_aspect() != "auto" or axes.get_box_aspect() for axes in figure.axes
        )
        for _ in range(3 if has_fixed_aspect else 1):
            ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(output_directory / f"{name}.png", dpi=150)
        figure.savefig(output_directory / f"{name}.pdf", dpi=200, metadata={"CreationDate": None})
        png = base64.b64encode((output_directory / f"{name}.png").read_bytes()).decode()
        saved.append(EncodedFigure(caption, png))
    return saved
