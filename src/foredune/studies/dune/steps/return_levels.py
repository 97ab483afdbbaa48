"""Step: return levels of Hs and of the water level, and the observed maxima."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal

from foredune.coastal.storms.events import HOURS_PER_YEAR, is_onshore
from foredune.coastal.storms.high_waters import count_observed_years
from foredune.coastal.storms.return_levels import sample_water_levels, sample_wave_heights
from foredune.io.result_tables import write_table
from foredune.studies.dune.models.stations import read_station_records, read_station_summaries

_STANDARD_PERIODS_YEARS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_MIN_PEAK_SEPARATION_H = 96
_MAXIMA_PER_YEAR = 2


def _rank_maxima(series: pd.Series, years: float) -> pd.DataFrame:
    """The largest independent peaks of `series`, with the return period `years` / rank."""
    hourly = series.asfreq("h").fillna(-np.inf)
    padded = np.pad(hourly, 1, constant_values=-np.inf)
    indices = signal.find_peaks(padded, distance=_MIN_PEAK_SEPARATION_H)[0] - 1
    peaks = hourly.iloc[indices].nlargest(int(np.ceil(_MAXIMA_PER_YEAR * years)))
    return pd.DataFrame(
        {
            "variable": series.name,
            "time": peaks.index,
            "value": peaks.to_numpy(),
            "return_period_years": years / np.arange(1, peaks.size + 1),
        }
    )


def estimate_return_levels(
    periods_years: list[float],
    records_path: Path,
    climate_path: Path,
    table_path: Path,
    maxima_path: Path,
) -> None:
    """Write the return levels to `table_path`, and the observed peaks to `maxima_path`."""
    periods = np.union1d(periods_years, _STANDARD_PERIODS_YEARS)
    level_tables, maxima_tables = [], []
    for name, station in read_station_summaries(climate_path).items():
        _, waves, high_waters, _ = read_station_records(records_path, station)
        wave_years, caps = len(waves) / HOURS_PER_YEAR, station["caps"]
        onshore = waves[is_onshore(waves, station["shore_normal_deg"])]
        heights = sample_wave_heights(onshore, wave_years, station["hs_threshold_m"], caps["hs_m"])
        levels = sample_water_levels(high_waters, caps["surge_m"])
        columns = {
            "station": name,
            "return_period_years": periods,
            "hs_m": heights.get_return_values(periods),
            "water_level_m": levels.get_return_values(periods),
        }
        level_tables.append(pd.DataFrame(columns))
        for series, years in (
            (onshore.hs_m, wave_years),
            (high_waters.water_level_m, count_observed_years(high_waters)),
        ):
            maxima_tables.append(_rank_maxima(series, years))
            maxima_tables[-1].insert(0, "station", name)
    write_table(table_path, pd.concat(level_tables))
    write_table(maxima_path, pd.concat(maxima_tables))
