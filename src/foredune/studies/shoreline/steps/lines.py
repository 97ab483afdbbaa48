"""Step: write the forecast shorelines and their interval bounds as GeoJSON."""

from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import Transformer

from foredune.io.spatial.vectors import LONGITUDE_LATITUDE
from foredune.reporting.geojson import write_geojson
from foredune.studies.shoreline.config import TransectLayerConfig
from foredune.studies.shoreline.inputs.geometry import (
    interpolate_points,
    read_transects,
    split_at_gaps,
)
from foredune.studies.shoreline.records import read_shoreline_table

_MAX_DATES = 5


def _build_geometry(degrees: np.ndarray, sections: list[np.ndarray]) -> dict:
    """A section with a single transect becomes a line of zero length."""
    lines = [
        degrees[section if section.size > 1 else section.repeat(2)].tolist() for section in sections
    ]
    return {"type": "MultiLineString", "coordinates": lines}


def write_lines(
    settings: TransectLayerConfig,
    crs: str | None,
    transects_path: Path,
    forecast_path: Path,
    geojson_path: Path,
) -> None:
    transect_table, forecast_table = map(read_shoreline_table, (transects_path, forecast_path))
    lines = read_transects(settings, crs)[transect_table.transect]
    to_degrees = Transformer.from_crs(lines.crs, LONGITUDE_LATITUDE, always_xy=True).transform
    sections, times = (
        split_at_gaps(transect_table.alongshore_m.to_numpy()),
        forecast_table.time.unique(),
    )
    selected_times = times[::-1][:: -(-len(times) // _MAX_DATES)]
    rows, geometries = [], []
    for (scenario, time), positions in forecast_table[
        forecast_table.time.isin(selected_times)
    ].groupby(["scenario", "time"]):
        for line in ("mean", "lower", "upper"):
            points = interpolate_points(lines.to_numpy(), positions[f"{line}_m"].to_numpy())
            geometries.append(
                _build_geometry(np.column_stack(to_degrees(*points.T)).round(7), sections)
            )
            rows.append({"scenario": scenario, "time": time, "line": line})
    write_geojson(geojson_path, pd.DataFrame(rows), geometries)
