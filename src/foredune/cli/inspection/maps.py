"""Map layers: shorelines, transects, roads and areas."""

from pathlib import Path

import numpy as np
import pyogrio

from foredune.cli.inspection.result import InspectionResult, RawSettings, get_range, infer_settings
from foredune.errors import UserError
from foredune.io.shorelines.config import DatedFileConfig
from foredune.io.shorelines.reader import get_dated_columns, read_survey_times
from foredune.io.spatial.vectors import Layer, read_layer


def inspect_layer(path: Path, raw_settings: RawSettings) -> InspectionResult:
    if unknown := raw_settings.keys() - {"crs", "layer", "date"}:
        raise UserError(f"--set: a map layer takes crs, layer and date, not '{min(unknown)}'.")

    def read(raw_settings: RawSettings) -> Layer:
        dates = get_dated_columns(DatedFileConfig(date=raw_settings.get("date")))[0]
        required = dates if "date" in raw_settings else {}
        crs_and_layer = raw_settings.get("crs"), raw_settings.get("layer")
        return read_layer(path, ["Point", "LineString", "Polygon"], required, dates, *crs_and_layer)

    layer, settings, needs = infer_settings(read, {"file": str(path), **raw_settings})
    layer_info = pyogrio.read_info(path.absolute(), settings.get("layer"), force_feature_count=True)
    geometry_types = " and ".join(layer.shapes.geom_type.str.removeprefix("Multi").unique())
    result = InspectionResult(f"map layer of {geometry_types} features", layer_info["driver"])
    result.columns = [
        {"name": name, "type": "text" if kind == "object" else kind}
        for name, kind in zip(layer_info["fields"], layer_info["dtypes"], strict=True)
    ]
    bounds = np.reshape(layer.shapes.total_bounds, (2, 2)).T
    result.extent = {"features": len(layer.shapes), "crs": layer.shapes.crs.name}
    result.extent |= {"x": get_range(bounds[0]), "y": get_range(bounds[1])}
    if excluded_count := layer_info["features"] - len(layer.shapes):
        result.dropped.append({"count": excluded_count, "reason": "features without geometry"})
    section = (
        "transects: # under shoreline; or a road's line"
        if geometry_types == "LineString"
        else "area:"
    )
    if geometry_types == "LineString" and "date" in layer.columns:
        try:
            result.extent["dates"] = get_range(read_survey_times(layer.columns))
            result.kind, section = "dated shorelines", "shorelines: # under shoreline"
        except UserError as error:
            result.notes.append(f"As shorelines, it would be rejected: {error}")
    if geometry_types == "Point":
        result.needs = needs
    else:
        result.add_config(section, settings, needs)
    return result


def inspect_polygons(path: Path) -> InspectionResult:
    from foredune.io.spatial.polygons import read_polygons

    vertices = np.concatenate(polygons := read_polygons(path, None, None))
    result = InspectionResult("polygons", "Delft3D")
    result.extent = {
        "polygons": len(polygons),
        "x": get_range(vertices[:, 0]),
        "y": get_range(vertices[:, 1]),
    }

    result.add_config("area: # under calibrate.areas", {"file": str(path)}, {})
    return result
