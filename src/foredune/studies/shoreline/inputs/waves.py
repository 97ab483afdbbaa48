"""Daily wave memory: wave signals filtered with exponential decay on several time scales."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import solve_banded

from foredune.errors import UserError
from foredune.io.records.daily_waves import read_daily_waves
from foredune.studies.shoreline.config import WaveCovariateConfig
from foredune.studies.shoreline.days import DAYS_PER_YEAR, to_days

_MAX_INTERPOLATED_DAYS = 5
_RIDGE_SPANS_DAYS = (5, 20, 80, 320)
_MAX_CONTINUATIONS = 16
# High waves move a beach faster than low ones, so the decay rate is proportional to wave power
# raised to each of these. Equilibrium shoreline models use 0.5.
_RATE_EXPONENTS = (0, 0.5, 1)


class WaveMemory(NamedTuple):
    first_day: int
    states: np.ndarray  # standardised, with shape (day, signal, memory)
    averages: np.ndarray  # exponentially weighted means for the ridge baseline: (day, feature)

    def get_rows(self, days: np.ndarray) -> np.ndarray:
        """Days before the record get its first row, which is the mean state."""
        return (days - self.first_day).clip(0)


def _compute_signals(waves: pd.DataFrame) -> pd.DataFrame:
    power = waves.hs_m**2 * waves.tp_s
    signals = {
        "height": waves.hs_m,
        "power": power,
        "period": waves.tp_s,
        "log_height": np.log(waves.hs_m),
        "squared_power": power**2,
        "steepness": waves.hs_m / waves.tp_s**2,
    }
    if waves.direction_deg.notna().any():
        # A beach in equilibrium faces its mean wave power, so no shore normal is needed.
        direction = np.exp(1j * np.radians(waves.direction_deg))
        angle = np.angle(direction / (power * direction).sum())
        signals |= {
            "direction": np.sin(angle),
            "longshore": power * np.sin(2 * angle),
            "obliquity": np.sin(angle) ** 2,
            "alongshore_height": waves.hs_m * np.sin(angle),
        }
    table = pd.DataFrame(signals).interpolate(limit=_MAX_INTERPOLATED_DAYS, limit_area="inside")
    return table.fillna(table.mean())


def _integrate_relaxation(signals: np.ndarray, rate: np.ndarray, initial: np.ndarray) -> np.ndarray:
    """Solve d state / dt = rate (signal - state). The recurrence is a bidiagonal system."""
    decay = np.exp(-rate)
    bands = [np.ones(rate.size + 1), np.r_[-decay, 0]]
    return solve_banded((1, 0), bands, np.vstack([initial, (1 - decay)[:, None] * signals]))


def _standardise(values: np.ndarray, recorded_count: int) -> np.ndarray:
    std = values[:recorded_count].std(0)
    anomaly = values - values[:recorded_count].mean(0)
    return anomaly / np.where(std > 1e-9, std, np.inf)


def _build_memory(
    signals: pd.DataFrame, recorded_count: int, first_day: int, spans: Sequence[float]
) -> WaveMemory:
    """Only the first `recorded_count` days, which are observed, determine the scales."""

    def compute_states(inputs: pd.DataFrame, exponent: float, span: float) -> np.ndarray:
        relative_rate = signals.power.to_numpy() ** exponent
        relative_rate /= relative_rate[:recorded_count].mean()
        equilibrium = np.average(inputs[:recorded_count], 0, relative_rate[:recorded_count])
        return _standardise(
            _integrate_relaxation(inputs.to_numpy(), 2 * relative_rate / span, equilibrium),
            recorded_count + 1,
        )

    process_signals = signals.drop(columns="steepness")
    ridge_signals = signals.filter(["power", "steepness", "longshore"])
    return WaveMemory(
        first_day - 1,
        np.stack(
            [
                compute_states(process_signals, *parameters)
                for parameters in product(_RATE_EXPONENTS, spans)
            ],
            -1,
        ),
        np.hstack([compute_states(ridge_signals, 0, span) for span in _RIDGE_SPANS_DAYS]),
    )


def load_daily_waves(
    config: WaveCovariateConfig, survey_days: np.ndarray
) -> tuple[pd.DataFrame, int]:
    """Return the record, padded to the last survey, and the count of dates without recent waves."""
    waves = read_daily_waves(config)
    period = f"{waves.index[0]:%Y-%m-%d} to {waves.index[-1]:%Y-%m-%d}"
    recorded_days, dates = (
        to_days(waves.dropna(subset=["hs_m", "tp_s"]).index),
        np.unique(survey_days),
    )
    recent = np.searchsorted(recorded_days, [dates - _MAX_INTERPOLATED_DAYS, dates + 1])
    uncovered_count = int(np.sum(recent[0] == recent[1]))
    if uncovered_count > dates.size / 2 or len(waves) < 2 * DAYS_PER_YEAR:
        raise UserError(
            f"{config.label}: needs at least two years of waves, that cover half of the survey "
            f"dates. It runs from {period}, and misses {uncovered_count} of {dates.size}."
        )
    end = max(waves.index[-1], pd.Timestamp(dates[-1], unit="D"))
    return waves.reindex(pd.date_range(waves.index[0], end)), uncovered_count


def build_wave_memories(
    waves: pd.DataFrame, spans: Sequence[float], last_day: int
) -> list[WaveMemory]:
    """Return one memory if `waves` reaches `last_day`.

    Otherwise return several, each extended with a different past year from the same season.
    """
    signals, days = _compute_signals(waves), to_days(waves.index)
    if last_day <= days[-1]:
        return [_build_memory(signals, days.size, days[0], spans)]
    year_count = int(days.size / DAYS_PER_YEAR)
    lead_days = np.arange(last_day - days[-1])
    memories = []
    for years_back in np.unique(np.linspace(1, year_count, _MAX_CONTINUATIONS).round()):
        rows = (
            days.size
            - round(year_count * DAYS_PER_YEAR)
            + (lead_days - round(years_back * DAYS_PER_YEAR)) % round(year_count * DAYS_PER_YEAR)
        )
        extended = pd.concat([signals, signals.iloc[rows]])
        memories.append(_build_memory(extended, days.size, days[0], spans))
    return memories
