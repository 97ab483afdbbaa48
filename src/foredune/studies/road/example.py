"""Example inputs: a synthetic barrier island with a road. It describes no real site."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from foredune.coastal.storms.events import compute_runup
from foredune.io.files import write_atomically, write_json
from foredune.io.result_tables import SYNTHETIC_LABEL, write_synthetic_table

_SEED = 2011  # fixed, so that the example inputs do not depend on the config's seed
_CRS, _ORIGIN_EAST, _ORIGIN_NORTH = "EPSG:32620", 500_000, 3_500_000  # in the open Atlantic
_LENGTH_M, _ROW_M, _CELL_M = 12_000, 10, 2
MHW_M = 0.35
# Hs, Tp and water level, as config/road-demo.yaml gives them.
STORMS = {
    "Alder": (5.0, 12, 1.3),
    "Birch": (6.0, 13, 1.7),
    "Cedar": (5.5, 13, 1.5),
    "Dogwood": (4.5, 12, 1.2),
    "Elm": (2.5, 8, 0.6),
}


def generate_smooth_noise(rng: np.random.Generator, size: int, sigma: float) -> np.ndarray:
    """Return noise of zero mean and unit variance, smoothed by a Gaussian of `sigma` samples."""
    noise = gaussian_filter1d(rng.standard_normal(size), sigma, mode="wrap")
    return (noise - noise.mean()) / noise.std()


def generate_island(year: int) -> pd.DataFrame:
    """Return a transect for each grid row. The ocean lies to the east, and lengths run west."""
    rng = np.random.default_rng(_SEED)
    north = np.arange(0, _LENGTH_M + 1, _ROW_M)
    beach, toe, crest, setback, road_level, back_barrier, erosion = (
        np.tanh(0.8 * generate_smooth_noise(rng, north.size, sigma_m / _ROW_M))
        for sigma_m in (200, 150, 80, 250, 400, 300, 250)
    )
    road_east = 250 * np.sin(north / 2200)
    retreat = (year - 2018) * (1.5 + 1.5 * erosion)
    columns = {
        "north": north,
        "road_east": road_east,
        "beach_m": 50 + 15 * beach,
        "toe_z": 2.3 + 0.4 * toe,
        "crest_z": 5.0 + 1.7 * crest - retreat / 40,
        "toe_to_road_m": 115 + 55 * setback - retreat,
        "road_z": 1.4 + 0.4 * road_level,
        "road_to_sound_m": 260 + 140 * back_barrier,
    }
    return pd.DataFrame(columns).eval("shore_east = road_east + toe_to_road_m + beach_m")


def _write_lidar(path: Path, year: int) -> None:
    import rasterio

    rng, east = np.random.default_rng([_SEED, year]), np.arange(-700, 560, _CELL_M)
    rows = []
    for transect in generate_island(year)[::-1].itertuples():
        toe_x, road_x = transect.beach_m, transect.beach_m + transect.toe_to_road_m
        x = [
            -60,
            0,
            toe_x,
            toe_x + 12,
            toe_x + 36,
            road_x + 20,
            road_x + transect.road_to_sound_m,
            road_x + 900,
        ]
        z = [
            -2,
            MHW_M,
            transect.toe_z,
            transect.crest_z,
            transect.road_z + 0.2,
            transect.road_z,
            MHW_M,
            -3,
        ]
        rows.append(np.interp(transect.shore_east - east, x, z))
    elevations = (np.array(rows) + rng.normal(0, 0.02, (len(rows), east.size))).round(2)
    west, north = _ORIGIN_EAST + east[0] - _CELL_M / 2, _ORIGIN_NORTH + _LENGTH_M + _ROW_M / 2
    raster_profile = {
        "width": east.size,
        "height": len(rows),
        "transform": rasterio.Affine(_CELL_M, 0, west, 0, -_ROW_M, north),
        "compress": "deflate",
    }
    with (
        write_atomically(path) as temporary_path,
        rasterio.open(
            temporary_path,
            "w",
            "GTiff",
            count=1,
            dtype="float32",
            crs=_CRS,
            nodata=-9999,
            **raster_profile,
        ) as raster,
    ):
        raster.write(np.where(elevations < 0, -9999, elevations), 1)
        raster.update_tags(source=SYNTHETIC_LABEL)


def _write_line(path: Path, column: str, margin: int) -> None:
    rows = generate_island(2018)[margin : -margin or None : 2]
    points = np.c_[_ORIGIN_EAST + rows[column], _ORIGIN_NORTH + rows.north].round(2).tolist()
    geometry = {"type": "LineString", "coordinates": points}
    content = {
        "type": "FeatureCollection",
        "name": SYNTHETIC_LABEL,
        "crs": {"type": "name", "properties": {"name": _CRS}},
        "features": [{"type": "Feature", "properties": {}, "geometry": geometry}],
    }
    write_json(path, content, indent=None)


def simulate_overwash(
    transects: pd.DataFrame, storm: tuple[float, float, float], noise: np.ndarray
) -> np.ndarray:
    """Overwash reaches the road if the water level exceeds the eroded crest by enough."""
    hs, tp, water_level = np.array(storm)
    total_water_level = water_level + compute_runup(
        hs, tp, ((transects.toe_z - MHW_M) / transects.beach_m).to_numpy()
    )
    eroded_crest = transects.crest_z - 0.7 * (total_water_level - transects.toe_z).clip(lower=0)
    return (
        75 * (total_water_level - eroded_crest + 1.8 + 0.3 * noise) > transects.toe_to_road_m
    ).to_numpy()


def _generate_impacts() -> pd.DataFrame:
    rng, transects, ranges = np.random.default_rng([_SEED, 1]), generate_island(2018)[20:-20], []
    chainage = np.append(0, np.hypot(np.diff(transects.road_east), _ROW_M).cumsum())
    for name, storm in STORMS.items():
        impacted = simulate_overwash(
            transects, storm, generate_smooth_noise(rng, len(transects), 5)
        )
        edges = np.flatnonzero(np.diff(impacted, prepend=False, append=False)).reshape(-1, 2)
        ranges += [(name, chainage[start] - 5, chainage[end - 1] + 5) for start, end in edges]
    return pd.DataFrame(ranges, columns=["storm", "start_m", "end_m"]).round()


def _generate_waves() -> pd.DataFrame:
    rng, times = np.random.default_rng([_SEED, 2]), pd.date_range("2018", "2020", freq="3h")
    hs = 1.3 * np.exp(0.5 * generate_smooth_noise(rng, times.size, 5))
    direction = (75 + 35 * generate_smooth_noise(rng, times.size, 8)).round() % 360
    columns = {"hs_m": hs.round(2), "tp_s": (3 + 4 * hs**0.5).round(1), "direction_deg": direction}
    return pd.DataFrame({"time_utc": times, **columns})


def write_example(output_path: Path) -> None:
    match output_path.stem.split("-")[1:]:
        case ["lidar", year]:
            _write_lidar(output_path, int(year))
        case ["line"]:
            _write_line(output_path, "road_east", 20)
        case ["shoreline"]:
            _write_line(output_path, "shore_east", 0)
        case [kind]:
            write_synthetic_table(
                output_path, {"impacts": _generate_impacts, "waves": _generate_waves}[kind]()
            )
