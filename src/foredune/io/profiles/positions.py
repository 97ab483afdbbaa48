"""Longitude and latitude of survey lines."""

from pathlib import Path

import numpy as np

from foredune.io.config import LONGITUDE_LATITUDE, LinePositionsConfig
from foredune.io.tables.cells import Table
from foredune.io.tables.table import read_table

EARTH_RADIUS_KM = 6371.0
COORDINATE_NAMES = {
    "lon": ["lon", "longitude", "lon_deg", "longitude_deg"],
    "lat": ["lat", "latitude", "lat_deg", "latitude_deg"],
}


def validate_coordinates(table: Table, lon: np.ndarray, lat: np.ndarray) -> None:
    table.reject_rows("lon", np.abs(lon) > 360, "is not a longitude")
    table.reject_rows("lat", np.abs(lat) > 90, "is not a latitude")


def read_line_positions(settings: LinePositionsConfig) -> dict[str, tuple[float, float]]:
    columns = {
        "line": [settings.line],
        "lon": [settings.x] if settings.x else COORDINATE_NAMES["lon"],
        "lat": [settings.y] if settings.y else COORDINATE_NAMES["lat"],
    }
    table = read_table(Path(settings.file), columns, settings=settings)
    lines, lon, lat = table.get_text("line"), table.parse_numbers("lon"), table.parse_numbers("lat")
    repeated = lines.to_frame().assign(lon=lon, lat=lat).duplicated()
    table.reject_rows("line", lines.duplicated() & ~repeated, "has two positions")
    if settings.crs != LONGITUDE_LATITUDE:
        from pyproj import Transformer

        from foredune.io.spatial.crs import parse_crs

        crs = parse_crs(settings.crs, settings.file)
        lon, lat = Transformer.from_crs(crs, LONGITUDE_LATITUDE, always_xy=True).transform(lon, lat)
    validate_coordinates(table, lon, lat)
    return dict(zip(lines, zip(lon.tolist(), lat.tolist(), strict=True), strict=True))
