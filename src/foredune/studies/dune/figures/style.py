"""Labels and markers that the dune study's figures share."""

import pandas as pd
from matplotlib.axes import Axes

from foredune.coastal.impact_measures import REGIMES, STANDARD_MEASURES
from foredune.reporting.figures import BLUE, GREEN, RED, YELLOW

VOLUME_UNIT = "m³/m"
LABELS = {
    "hs_m": "Hs (m)",
    "tp_s": "Tp (s)",
    "surge_m": "Peak level above MHW (m)",
    "duration_h": "Duration (h)",
    "beach_width_m": "Beach width (m)",
    "crest_height_m": "Crest above MHW (m)",
    **{measure.column: f"{measure.label} ({measure.unit})" for measure in STANDARD_MEASURES},
}
METHOD_LABELS = {"shape": "Shape surrogate", "paper": "Athanasiou et al. (2022)"}
REGIME_STYLES = dict(
    zip(REGIMES, [(GREEN, "D"), (BLUE, "o"), (YELLOW, "^"), (RED, "s")], strict=True)
)


def scatter_by_regime(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, regime_column: str = "regime"
) -> None:
    for name, (colour, marker) in REGIME_STYLES.items():
        if len(group := rows[rows[regime_column] == name]):
            axes.scatter(
                group[x],
                group[y],
                10,
                colour,
                marker=marker,
                label=name,
                linewidths=0,
                rasterized=True,
            )
