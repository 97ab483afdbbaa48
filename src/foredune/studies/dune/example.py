"""Synthetic profiles and records for the demo. They describe no real site."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from foredune.io.result_tables import write_synthetic_table

_SEED = 2022  # fixed, so that the inputs do not depend on the study's seed
_SURVEY_YEARS = (2023, 2024)


def _generate_red_noise(
    rng: np.random.Generator, size: int, correlation_length: float
) -> np.ndarray:
    autocorrelation = np.exp(-1 / correlation_length)
    return lfilter(
        [np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], rng.standard_normal(size + 200)
    )[200:]


def generate_profiles(profile_count: int) -> pd.DataFrame:
    """Barred equilibrium profiles with a beach and a dune, surveyed twice on each line."""
    rng = np.random.default_rng(_SEED)
    line_count = -(-profile_count // len(_SURVEY_YEARS))
    shape_factors = np.tanh(
        0.7 * np.array([_generate_red_noise(rng, line_count, 3) for _ in range(7)]).T
    )
    surveys = []
    for index in range(profile_count):
        line, year = index // len(_SURVEY_YEARS), _SURVEY_YEARS[index % len(_SURVEY_YEARS)]
        slope, width, toe, crest, face, top, bar = shape_factors[line] + rng.normal(0, 0.08, 7)
        toe_x, toe_z, crest_z = 70 + 40 * width, 3 + 0.6 * toe, 9.5 + 5.5 * crest
        crest_x = toe_x + (crest_z - toe_z) / (0.35 + 0.12 * face)
        back_x = crest_x + 30 + 15 * top
        x = np.r_[np.arange(-900, -100, 10.0), np.arange(-100, back_x + 50, 2.0)]
        land = np.interp(
            x, [0, toe_x, crest_x, back_x, back_x + 45], [0, toe_z, crest_z, crest_z - 0.5, 3.5]
        )
        sea = -(0.1 + 0.025 * slope) * np.abs(x) ** (2 / 3)
        sea += (0.9 + 0.4 * bar) * np.exp(-(((x + 260 + 80 * bar) / 55) ** 2))
        z = np.where(x < 0, sea, land) + rng.normal(0, 0.02, x.size)
        name = f"L{line + 1:04}"
        surveys.append(pd.DataFrame({"profile_id": f"{name}_{year}", "line": name, "x": x, "z": z}))
        # In mid-ocean, so that it is not mistaken for a real coast. One row has the position.
        alongshore = line / line_count
        surveys[-1].loc[0, ["lon", "lat"]] = (
            -30 + 0.9 * alongshore - 0.3 * alongshore**2,
            51.5 + alongshore,
        )
    return pd.concat(surveys).round({"x": 2, "z": 2, "lon": 4, "lat": 4})


def generate_records(years: int, station: int = 0) -> pd.DataFrame:
    """Return hourly waves and water levels, with outages. `station` varies the seed and tide."""
    rng = np.random.default_rng(_SEED + station)
    hour = np.arange(years * 8766)
    weather, surge_noise, period_noise, direction_noise = (
        _generate_red_noise(rng, hour.size, correlation_length)
        for correlation_length in (8, 18, 24, 48)
    )
    weather = lfilter(np.ones(6) / 6, [1], weather) + 0.2 * np.cos(2 * np.pi * hour / 8766)
    hs = 1.25 * np.exp(0.58 * weather - 0.03 * weather**2)
    surge = 0.11 * hs**1.5 * np.exp(0.2 * surge_noise) + 0.1 * surge_noise - 0.1
    tide = sum(
        amplitude * np.cos(2 * np.pi * hour / period)
        for amplitude, period in ((0.9, 12.4206012), (0.22, 12.0), (0.08, 23.93447213))
    )
    records = pd.DataFrame(
        {
            "time_utc": pd.date_range("2000-01-01", periods=hour.size, freq="h"),
            "hs_m": hs.round(2),
            "tp_s": ((2 + 3.6 * np.sqrt(hs)) * np.exp(0.07 * period_noise)).round(1),
            "direction_deg": (285 + 45 * direction_noise).round() % 360,
            "level_m": (tide * (1 + 0.15 * station) + surge).round(2),
        }
    )
    records.loc[
        _generate_red_noise(rng, hour.size, 500) > 1.8, ["hs_m", "tp_s", "direction_deg"]
    ] = np.nan
    return records


def write_example(output_path: Path) -> None:
    """Generate the file that the name describes.

    `profiles-120.csv` has 120 profiles, `records-12.csv` has 12 years, and `records-12-2.csv` has
    12 years of station 2.
    """
    kind, *numbers = output_path.stem.split("-")
    table = (generate_profiles if kind == "profiles" else generate_records)(*map(int, numbers))
    write_synthetic_table(output_path, table)
