"""Points, lines and polygons from any file that GeoPandas reads, and their projection to metres."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
from pyproj import CRS, Proj

from foredune.errors import UserError
from foredune.io.config import LONGITUDE_LATITUDE, ColumnConfig
from foredune.io.errors import MissingSettingError
from foredune.io.files import validate_file_size
from foredune.io.spatial.crs import parse_crs
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpecs
from foredune.io.tables.table import select_frame_columns

GeometryType = Literal["Point", "LineString", "Polygon"]
# UTM stays within this up to about 900 km from its meridian. Web Mercator does only in the tropics.
_MAX_SCALE_ERROR = 0.01


def _has_true_scale(crs: CRS, degrees: gpd.GeoSeries) -> bool:
    if not crs.is_projected or crs.axis_info[0].unit_conversion_factor != 1:
        return False
    corners = degrees.bounds
    factors = Proj(crs).get_factors(corners.minx.to_numpy(), corners.miny.to_numpy())
    scales = np.r_[factors.tissot_semimajor, factors.tissot_semiminor]
    return bool(np.abs(scales - 1).max() <= _MAX_SCALE_ERROR)


@dataclass(frozen=True)
class Layer:
    path: Path
    shapes: gpd.GeoSeries
    columns: Table  # as text, indexed by feature from 0

    def to_metres(self, crs: str | CRS | None = None) -> "Layer":
        """Project to `crs`; by default to the layer's own CRS if true to scale, else to UTM."""
        degrees = self.shapes.to_crs(LONGITUDE_LATITUDE)
        if crs is not None:
            target_crs = parse_crs(crs, self.path)
        elif _has_true_scale(self.shapes.crs, degrees):
            target_crs = self.shapes.crs
        else:
            # The middle feature, since the middle of the bounds is wrong across 180 degrees.
            target_crs = degrees.iloc[[len(degrees) // 2]].estimate_utm_crs()
        if not _has_true_scale(target_crs, degrees):
            raise UserError(
                f"{self.path}: {target_crs.name} does not give true metres where this file lies "
                f"(to {_MAX_SCALE_ERROR:.0%}). Check the file's coordinate system, or name a local "
                "one in metres."
            )
        return replace(self, shapes=self.shapes.to_crs(target_crs))


def _read_features(path: Path, layer: str | None) -> gpd.GeoDataFrame:
    validate_file_size(path)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Measured .M. geometry")  # only x and y are used
            names = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
            if not names:
                raise UserError(f"{path}: holds no geometry.")
            if (layer is None and len(names) > 1) or layer not in [None, *names]:
                message = f"{path}: set `layer` to one of {', '.join(names[:20])}."
                raise MissingSettingError(message, "layer", names)
            return gpd.read_file(path.absolute(), layer=layer or names[0], datetime_as_string=True)
    except RuntimeError as error:
        cause = str(error).replace(str(path.absolute()), path.name).partition(";")[0].rstrip(".")
        raise UserError(f"{path}: cannot be read as a map layer: {cause}.") from None


def _assign_crs(path: Path, shapes: gpd.GeoSeries, crs: str | None) -> gpd.GeoSeries:
    # GeoJSON without a coordinate system claims degrees, whatever it holds.
    fits_degrees = (np.abs(shapes.total_bounds) <= [360, 90, 360, 90]).all()
    if shapes.crs is not None and (fits_degrees or not shapes.crs.is_geographic):
        return shapes
    if crs is None or (parse_crs(crs, path).is_geographic and not fits_degrees):
        message = f"{path}: does not say which coordinate system it is in. Set `crs`, such as "
        raise MissingSettingError(f"{message}EPSG:32603.", "crs", ["EPSG:32603"])
    return shapes.set_crs(parse_crs(crs, path), allow_override=True)


def read_layer(
    path: Path,
    kinds: Sequence[GeometryType],
    required: FieldSpecs | None = None,
    optional: FieldSpecs | None = None,
    crs: str | None = None,
    layer: str | None = None,
    *,
    settings: ColumnConfig | None = None,
    include_unmatched: bool = False,
) -> Layer:
    """Read a map layer, with fields specified as for `read_table`.

    Each of `kinds` includes its multi-part form. `crs` is used only if the file names none.
    Features without geometry are dropped, and the others keep their index in the file.
    """
    frame = _read_features(path, layer)
    frame = frame[~frame.geometry.is_empty & frame.geometry.geom_type.notna()]
    if frame.empty:
        raise UserError(f"{path}: holds no geometry.")
    geometry_types = frame.geom_type.str.removeprefix("Multi")
    if (invalid := ~geometry_types.isin(kinds)).any():
        raise UserError(
            f"{path}, feature {invalid.idxmax()}: is a {geometry_types[invalid.idxmax()]}, "
            f"where a {' or '.join(kinds)} is needed."
        )
    names = frame.columns.drop(frame.geometry.name) if required or optional else []
    cells = frame[names].convert_dtypes().astype("string").fillna("").astype(object)
    source = Table(path, pd.DataFrame(cells), {}, ";", "feature")
    table = select_frame_columns(source, required or {}, optional, settings, include_unmatched)
    return Layer(path, _assign_crs(path, frame.geometry.force_2d(), crs), table)
