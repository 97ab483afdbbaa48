import numpy as np
from PIL import Image

from foredune.reporting.figures import ReportFigure, create_figure, save_figures
from foredune.reporting.formatting import format_percent


def test_titles_of_square_panels_are_not_clipped(tmp_path):
    figure, panels = create_figure(1, 2, height=4.6)
    for axes in panels:
        axes.set(xlim=(0, 280), ylim=(0, 280), aspect=1, title="Title", xlabel="x", ylabel="y")
    save_figures([ReportFigure("square", "", figure)], tmp_path, {"synthetic_inputs": True})
    grey = np.asarray(Image.open(tmp_path / "square.png").convert("L"))
    assert grey[[0, -1]].min() == grey[:, [0, -1]].min() == 255


def test_a_fraction_below_one_is_not_rounded_to_100_percent():
    assert [format_percent(fraction) for fraction in (0.984, 0.9968, 1)] == [
        "98 %",
        "99.7 %",
        "100 %",
    ]
