import json

import geopandas as gpd
import pytest
from shapely import LineString, Point

from foredune.errors import UserError
from foredune.io.spatial.vectors import read_layer

LINE = LineString([(500_000, 7_300_000), (500_300, 7_300_400)])


def write_layer(path, crs="EPSG:32603", shapes=(LINE,), **columns):
    gpd.GeoDataFrame(columns, geometry=list(shapes), crs="EPSG:32603").to_crs(crs).to_file(path)
    return path


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson"])
@pytest.mark.parametrize("crs", ["EPSG:32603", "EPSG:4326", "EPSG:3857"])
def test_every_format_and_crs_gives_true_lengths(tmp_path, name, crs):
    path = write_layer(tmp_path / name, crs, DATE_=["07/31/2003"], Uncy=[2.5], ID=[7.0])
    layer = read_layer(path, ["LineString"], {"date": ["date"], "id": ["id"]}, {"u": ["uncy"]})
    assert layer.to_metres().shapes.length[0] == pytest.approx(500, abs=0.01)
    assert str(layer.columns.parse_times("date", 0)[0].date()) == "2003-07-31"
    assert layer.columns.parse_numbers("u")[0] == 2.5
    assert layer.columns.get_text("id")[0] == "7"


def test_file_without_crs_requires_the_crs_setting(tmp_path):
    shapefile, geojson = write_layer(tmp_path / "a.shp"), tmp_path / "a.geojson"
    shapefile.with_suffix(".prj").unlink()
    geojson.write_text(json.dumps(LINE.__geo_interface__))
    for path in (shapefile, geojson):
        with pytest.raises(UserError, match="Set `crs`"):
            read_layer(path, ["LineString"])
        assert read_layer(path, ["LineString"], crs="EPSG:32603").to_metres().shapes[0] == LINE


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:4326", "EPSG:2264", "EPSG:32611"])
def test_crs_with_distorted_scale_is_rejected(tmp_path, crs):
    with pytest.raises(UserError, match="true metres"):
        read_layer(write_layer(tmp_path / "a.gpkg"), ["LineString"]).to_metres(crs)


def test_layer_errors_name_their_cause(tmp_path):
    path = write_layer(tmp_path / "a.gpkg", shapes=[LINE, None, Point(0, 0)], width=["1", "2", "x"])
    with pytest.raises(UserError, match="feature 2: is a Point"):
        read_layer(path, ["LineString"])
    with pytest.raises(UserError, match="Did you mean 'width'"):
        read_layer(path, ["LineString", "Point"], {"width": ["widht"]})
    with pytest.raises(UserError, match="feature 2, column width: 'x' is not a number"):
        read_layer(path, ["LineString", "Point"], {"width": ["WIDTH"]}).columns.parse_numbers(
            "width"
        )
    gpd.read_file(path).to_file(path, layer="second")
    with pytest.raises(UserError, match="set `layer` to one of a, second"):
        read_layer(path, ["LineString"])
    path.write_text("not a map")
    with pytest.raises(UserError, match="cannot be read as a map layer"):
        read_layer(path, ["LineString"])
