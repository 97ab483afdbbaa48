"""Tables with positions, as GeoJSON (RFC 7946)."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from foredune.io.files import write_json


def write_geojson(
    path: Path, table: pd.DataFrame, geometries: Iterable[Mapping[str, Any] | None]
) -> None:
    """`shapes` holds each row's GeoJSON geometry, in longitude and latitude."""
    rows = json.loads(table.to_json(orient="records", date_format="iso", double_precision=4))
    features = [
        {"type": "Feature", "geometry": geometry, "properties": row}
        for geometry, row in zip(geometries, rows, strict=True)
    ]
    write_json(path, {"type": "FeatureCollection", "features": features}, indent=None)
