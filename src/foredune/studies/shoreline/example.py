"""Example inputs: a synthetic Arctic coast whose bluffs retreat faster in warm summers."""

from pathlib import Path

import numpy as np
import xarray as xr
from pyproj import Transformer
from scipy.ndimage import gaussian_filter1d

from foredune.io.files import write_atomically, write_json
from foredune.io.result_tables import SYNTHETIC_LABEL

_SYNTHETIC_MARKER = f"# {SYNTHETIC_LABEL}"  # in the file's first line, as in a table
_YEARS = np.arange(1940, 2101)
_LAST_OBSERVED_YEAR = 2016
# Each survey's year and standard error in metres.
_SURVEY_ERRORS_M = {
    1947: 10,
    1955: 6,
    1968: 6,
    1979: 4,
    1990: 4,
    2002: 3,
    2007: 2,
    2012: 2,
    2016: 3,
}
_ALONGSHORE_M = np.r_[np.arange(180), np.arange(240, 420)] * 50.0  # two sections of 9 km
_TO_DEGREES = Transformer.from_crs("EPSG:32605", "EPSG:4326", always_xy=True).transform
_BASELINE_M = 1900.0


def generate_summer_temperature(name: str) -> np.ndarray:
    """`name` is `observed`, or a climate model and scenario such as `a-rcp85`."""
    model, _, scenario = name.partition("-")
    past = np.interp(_YEARS, [1940, 1955, 1972, 1990, 2016], [2.6, 2.8, 1.6, 2.4, 4.4])
    if not scenario:
        return past + np.random.default_rng(0).normal(0, 0.6, _YEARS.size)
    rng = np.random.default_rng(ord(model))
    warming = {"rcp26": [0, 0.7, 0.6], "rcp85": [0, 2.2, 6.0]}[scenario]
    future = rng.uniform(0.6, 1.4) * np.interp(_YEARS, [_LAST_OBSERVED_YEAR, 2050, 2100], warming)
    return past + future + rng.normal(0, 1) + rng.normal(0, 0.6, _YEARS.size)


def simulate_retreat(temperature: np.ndarray) -> np.ndarray:
    """Return the retreat since 1947 in metres, with shape (year, transect)."""
    rng = np.random.default_rng(1)

    def generate_smooth_field(*shape: int, sigma: float) -> np.ndarray:
        field = gaussian_filter1d(rng.normal(size=(*shape, _ALONGSHORE_M.size)), sigma)
        return field / field.std()

    erodibility = np.where(_ALONGSHORE_M < 10_000, 1.0, 0.45) * np.exp(
        0.2 * generate_smooth_field(sigma=8)
    )
    rate = erodibility * (1.5 + 2.2 * temperature[:, None]) + 2.5 * generate_smooth_field(
        _YEARS.size, sigma=4
    )
    return rate.cumsum(0) - rate.cumsum(0)[min(_SURVEY_ERRORS_M) - _YEARS[0]]


def _project_line(alongshore: np.ndarray, landward: np.ndarray) -> list[list[float]]:
    north = 7_866_000 + 500 * np.sin(alongshore / 3500) - landward
    return np.column_stack(_TO_DEGREES(465_000 + alongshore, north)).round(7).tolist()


def _generate_transects() -> list[tuple[dict, list]]:
    ends = np.array([-200, _BASELINE_M])
    return [
        ({"name": f"T{index + 1}"}, _project_line(np.full(2, position), ends))
        for index, position in enumerate(_ALONGSHORE_M)
    ]


def _generate_shorelines() -> list[tuple[dict, list]]:
    rng, retreat = (
        np.random.default_rng(2),
        simulate_retreat(generate_summer_temperature("observed")),
    )
    lines = []
    for year, error in _SURVEY_ERRORS_M.items():
        noise = 0.7 * error * (rng.normal() + rng.normal(size=_ALONGSHORE_M.size))
        position = retreat[year - _YEARS[0]] + noise
        if year == 2002:
            position[[40, 300]] -= 120  # outliers: sea ice digitised as the bluff
        for first, last in [(0, 180), *[(180, 360)] * (year not in (1968, 1990))]:
            surveyed = np.arange(first + 30 * (year == 2007), last)
            alongshore = np.r_[
                _ALONGSHORE_M[surveyed[0]] - 20,
                _ALONGSHORE_M[surveyed],
                _ALONGSHORE_M[surveyed[-1]] + 20,
            ]
            properties = {"date": f"{year}-09-30", "uncertainty_m": error}
            lines.append(
                (properties, _project_line(alongshore, np.pad(position[surveyed], 1, "edge")))
            )
    return lines


def _generate_climate(name: str) -> xr.Dataset:
    """Return monthly fields with land to the south, on a 360-day calendar. Models use kelvin."""
    is_observed = name == "observed"
    summers = generate_summer_temperature(name)[
        : _LAST_OBSERVED_YEAR - _YEARS[0] + 1 if is_observed else None
    ]
    open_water_fraction = np.array([0, 0, 0, 0, 0, 0.1, 0.6, 1, 1, 0.4, 0, 0])
    monthly = -1.8 + np.outer(summers + 1.8, open_water_fraction).reshape(-1, 1, 1)
    east, north = np.arange(205.0, 209.0), np.arange(70.0, 73.0, 0.75)
    field = monthly - 0.3 * (north[:, None] - 71) + 0.1 * (east - 206)
    field = np.where(north[:, None] < 70.5, np.nan, field) + (0 if is_observed else 273.15)
    time_attributes = {"units": f"days since {_YEARS[0]}-01-01", "calendar": "360_day"}
    return xr.Dataset(
        {
            "tos": (
                ("time", "lat", "lon"),
                field.astype("f4"),
                {"units": "degC" if is_observed else "K"},
            )
        },
        {
            "time": ("time", 15 + 30 * np.arange(monthly.size), time_attributes),
            "lat": north,
            "lon": east,
        },
        {"source": _SYNTHETIC_MARKER},
    )


def write_example(output_path: Path) -> None:
    if output_path.suffix == ".nc":
        with write_atomically(output_path) as temporary_path:
            _generate_climate(output_path.stem).to_netcdf(temporary_path)
        return
    features = [
        {
            "type": "Feature",
            "properties": properties,
            "geometry": {"type": "LineString", "coordinates": coordinates},
        }
        for properties, coordinates in {
            "transects": _generate_transects,
            "shorelines": _generate_shorelines,
        }[output_path.stem]()
    ]
    content = {"type": "FeatureCollection", "description": _SYNTHETIC_MARKER, "features": features}
    write_json(output_path, content, indent=None)
