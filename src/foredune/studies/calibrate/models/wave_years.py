"""Selection of years that span a wave record's range of energy and direction."""

from datetime import datetime

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.records.reader import read_joined_waves
from foredune.stats.mda import select_farthest_points
from foredune.studies.calibrate.config import WaveYearsConfig

_MIN_COVERAGE = 0.95
_MAX_DURATION_YEARS = 50


def _extract_windows(
    record: pd.DataFrame, start: datetime | None, duration_s: float
) -> dict[int, pd.DataFrame]:
    hours, windows = np.arange(np.ceil(duration_s / 3600) + 1), {}
    for year in range(record.index[0].year, record.index[-1].year + 1):
        window_start = pd.Timestamp(start or "2000").floor("h") + pd.DateOffset(year=year)
        window = record.reindex(window_start + pd.to_timedelta(hours, unit="h")).set_axis(
            hours * 3600
        )
        if window.hs_m.notna().mean() >= _MIN_COVERAGE:
            # The median fills gaps, since interpolation would prolong a storm next to one.
            windows[year] = window.fillna(window.quantile(0.5, interpolation="lower"))
    return windows


def _compute_wave_statistics(waves: pd.DataFrame) -> dict[str, complex]:
    energy = waves.hs_m**2
    direction_vector = (energy * np.exp(1j * np.radians(waves.direction_deg))).mean()
    return {"energy": energy.mean(), "direction": direction_vector / abs(direction_vector)}


def select_wave_years(
    years: WaveYearsConfig, start: datetime | None, duration_s: float
) -> list[tuple[dict[str, str | float], pd.DataFrame]]:
    """Return the labels and hourly waves of each selected year.

    The years of minimum, maximum and median energy are selected first, then the most dissimilar.
    """
    if duration_s > _MAX_DURATION_YEARS * 365 * 86400:
        raise UserError("calibrate.forcing.years: the model's duration is unknown or too long.")
    record = read_joined_waves(years.waves, need_direction=True)
    record["hs_m"] *= years.height_factor
    windows = _extract_windows(record, start, duration_s) if len(record) else {}
    if len(windows) < years.count:
        raise UserError(
            f"{years.waves[0].label}: has height, period and direction for {len(windows)} periods "
            f"as long as the run, and calibrate.forcing.years requires {years.count}."
        )
    table = pd.DataFrame(
        [_compute_wave_statistics(waves) for waves in windows.values()], list(windows)
    )
    table["energy"] /= table.energy.mean()
    direction_anomaly = np.angle(table.direction / table.direction.mean())
    points = np.column_stack(
        [values / (values.std() or 1) for values in (table.energy.to_numpy(), direction_anomaly)]
    )
    order = np.argsort(points[:, 0], kind="stable")
    selected = list(dict.fromkeys([order[0], order[-1], order[order.size // 2]]))[: years.count]
    selected += select_farthest_points(points, points[selected], years.count - len(selected))
    return [
        (
            {
                "name": f"waves of {year}",
                "relative_energy": round(float(table.energy[year]), 3),
                "direction_deg": round(float(np.degrees(np.angle(table.direction[year])) % 360), 1),
            },
            windows[year],
        )
        for year in sorted(table.index[selected])
    ]
