"""The covariates of one ensemble member: wave memory and temperature anomalies."""

from typing import NamedTuple

import numpy as np

from foredune.studies.shoreline.days import DAYS_PER_YEAR, to_days
from foredune.studies.shoreline.inputs.waves import WaveMemory


class TemperatureAnomalies(NamedTuple):
    first_year: int
    anomalies: np.ndarray  # shape (transect, year), in interannual standard deviations

    def integrate(self, transects: np.ndarray, days: np.ndarray) -> np.ndarray:
        """Return the time integral of the anomaly up to `days`, in years. Arguments broadcast."""
        years = (days - to_days(f"{self.first_year}-01-01")) / DAYS_PER_YEAR
        year_index = years.astype(int).clip(0, self.anomalies.shape[1] - 1)
        first_transect = transects.min()
        cumulative = self.anomalies[first_transect : transects.max() + 1].cumsum(1)[
            transects - first_transect, year_index
        ]
        return cumulative + (years - year_index - 1) * self.anomalies[transects, year_index]


class Covariates(NamedTuple):
    waves: WaveMemory | None = None
    temperature: TemperatureAnomalies | None = None
