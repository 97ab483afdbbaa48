import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from foredune.errors import UserError
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.io.spatial.grids import Grid, read_grid, read_grids

X, Y = np.meshgrid(70_000 + 10.0 * np.arange(5), 450_000 + 10.0 * np.arange(4))
UP = {"units": "m", "positive": "up"}


def evaluate_plane(x, y):
    return (x - 70_000) / 16 - (y - 450_000) / 8 - 0.5


def read_file(path, **settings):
    return read_grid(GridFileConfig(file=str(path), **settings))


def assert_plane(grid):
    x, y = np.array([70_000, 70_013, 70_040]), np.array([450_000, 450_027, 450_030])
    np.testing.assert_allclose(grid.interpolate(x, y), evaluate_plane(x, y), atol=1e-5)
    assert np.isnan(grid.interpolate(69_999, 450_010))


def format_points(separator):
    points = np.c_[X.ravel(), Y.ravel(), evaluate_plane(X, Y).ravel()]
    return "\n".join(separator.join(map(str, point)) for point in points)


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (format_points(" "), UP),
        ("Survey of 2011\n\n" + format_points(", ") + "\n,,\n", UP),
        ("\ufeff" + format_points(";").replace(".", ",").replace("\n", "\r\n"), UP),
        (format_points("\t").replace(".", ",") + "\n70005\t450005\t-9999", UP),
        ("Title\nEasting;Northing;Z (m)\n" + format_points(";").replace(".", ","), {}),
    ],
)
def test_points_are_read_in_every_text_format(tmp_path, text, settings):
    (tmp_path / "a.xyz").write_text(text)
    grid = read_file(tmp_path / "a.xyz", **settings)
    assert grid.z.size == X.size
    assert_plane(grid)


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (format_points(" "), {"units": "m"}, "set `positive`"),
        (format_points(" "), {"positive": "up"}, "set `units`"),
        (format_points(" "), UP | {"units": "ft"}, "set `xy_units`"),
        ("x,y,z_m\n" + format_points(","), {"units": "cm"}, "as m, and the config as cm"),
        ("x,y,depth_m\n" + format_points(","), {}, "set `positive`"),
        ("#DIV/0! 1 2\nn/a 450000.5 2\n" + format_points(" "), UP, "line 2"),
        (format_points(" ") + "\n1 2 deep", UP, "line 21"),
        (format_points(" ") + "\n1 2 -88888", UP, "no_data"),
        ("4.1 52 1\n4.2 52 1\n4.2 52.1 1", UP, "EPSG:4326"),
        ("1 2 3 4\n", UP, "x_file"),
        ("", UP, "no rows"),
    ],
)
def test_missing_setting_or_malformed_row_is_reported(tmp_path, text, settings, cause):
    (tmp_path / "a.xyz").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_file(tmp_path / "a.xyz", **settings)


def test_text_matrices(tmp_path):
    for name, values in {"x": X, "y": Y, "z": -100 * evaluate_plane(X, Y)}.items():
        np.savetxt(tmp_path / name, values)
    axes = {"x_file": str(tmp_path / "x"), "y_file": str(tmp_path / "y")}
    assert_plane(read_file(tmp_path / "z", units="cm", positive="down", **axes))


def test_netcdf_with_times_depths_and_a_crs(tmp_path):
    depth = np.stack([1 - evaluate_plane(X, Y), -evaluate_plane(X, Y)]).transpose(2, 0, 1) / 0.3048
    attrs = {"units": "feet", "positive": "down", "grid_mapping": "rd"}
    xr.Dataset(
        {"d": (("x", "time", "y"), depth, attrs), "rd": ((), 0, {"epsg": 28992})},
        {"x": X[0], "y": Y[:, 0], "time": pd.to_datetime(["2012-01-01", "2011-01-01"])},
    ).to_netcdf(tmp_path / "a.nc")
    first, second = read_grids(GridFileConfig(file=str(tmp_path / "a.nc")))
    assert (first.time.year, second.time.year, first.crs) == (2011, 2012, "EPSG:28992")
    assert_plane(first)
    with pytest.raises(UserError, match="2 surveys"):
        read_file(tmp_path / "a.nc")
    with pytest.raises(UserError, match="the config says"):
        read_file(tmp_path / "a.nc", crs="EPSG:32631")


def test_netcdf_in_degrees_is_projected(tmp_path):
    xr.Dataset(
        {"elevation": (("lat", "lon"), np.ones((2, 2)), {"units": "m"})},
        {"lon": [3.0, 3.01], "lat": [52.0, 52.01]},
    ).to_netcdf(tmp_path / "a.nc")
    grid = read_file(tmp_path / "a.nc").to_metres()
    assert grid.crs == "EPSG:32631"
    assert grid.y[1, 0] - grid.y[0, 0] == pytest.approx(1112.2, abs=1)


@pytest.mark.parametrize("driver", ["GTiff", "AAIGrid"])
def test_rasters(tmp_path, driver):
    z = evaluate_plane(X, Y)[::-1].copy()
    z[2, 2] = -77
    georeference = {
        "crs": "EPSG:28992",
        "transform": rasterio.Affine(10, 0, 69_995, 0, -10, 450_035),
    }
    with rasterio.open(
        tmp_path / "a", "w", driver, 5, 4, 1, dtype="float32", nodata=-77, **georeference
    ) as f:
        f.write(z, 1)
    grid = read_file(tmp_path / "a", crs="EPSG:28992", **UP)
    assert_plane(grid)
    assert np.isnan(grid.interpolate(70_021, 450_011))
    source = GridFileConfig(file=str(tmp_path / "a"), **UP)
    window = read_grid(source, (69_990, 450_028, 69_996, 450_040))
    assert window.z.size < z.size
    assert window.interpolate(70_001, 450_029) == pytest.approx(evaluate_plane(70_001, 450_029))


@given(st.floats(0, 6.3), st.sampled_from([0, 0.01]), st.booleans())
def test_plane_is_exact_on_rotated_stretched_and_curvilinear_grids(angle, curvature, mirrored):
    a, b = np.meshgrid(np.arange(8.0) ** 1.5, np.arange(6.0) * (-3 if mirrored else 3))
    nodes = (a + 1j * (b + curvature * a**2)) * np.exp(1j * angle) + 70_000 + 450_000j
    grid = Grid("a", nodes.real, nodes.imag, evaluate_plane(nodes.real, nodes.imag))
    queries = 0.3 * nodes[1:, 1:] + 0.7 * nodes[:-1, :-1]
    levels = grid.interpolate(queries.real, queries.imag)
    np.testing.assert_allclose(levels, evaluate_plane(queries.real, queries.imag), atol=1e-6)


def test_points_are_not_joined_across_a_wide_gap():
    x, y = np.r_[X.ravel(), X.ravel() + 500], np.tile(Y.ravel(), 2)
    levels = Grid("a", x, y, evaluate_plane(x, y)).interpolate(
        [70_015, 70_250], 450_015, max_gap=50
    )
    assert np.isnan(levels).tolist() == [False, True]
