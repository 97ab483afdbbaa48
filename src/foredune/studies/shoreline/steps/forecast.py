"""Step: forecast from all surveys, with the Gaussian process and with the baselines."""

from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.files import read_json, write_json
from foredune.io.result_tables import write_table
from foredune.studies.shoreline.config import MAX_FORECAST_ROWS, ForecastConfig, WaveCovariateConfig
from foredune.studies.shoreline.days import to_dates, to_days
from foredune.studies.shoreline.models import baselines, dataset, gaussian_process, scores

FORMAT_VERSION = 1


def list_forecast_days(config: ForecastConfig, data: dataset.ShorelineDataset) -> np.ndarray:
    survey_days, until = data.surveys.day, int(to_days(config.until))
    start = int(to_days(config.start)) if config.start else survey_days.max() + 1
    if not survey_days.min() <= start <= until:
        first, last = to_dates([survey_days.min(), survey_days.max()])
        raise UserError(
            f"shoreline.forecast: has no dates, or starts before the surveys, which run from "
            f"{first} to {last}. Check `start` and `until`."
        )
    days = np.arange(start, until + 1)
    if config.every != "day":
        offsets = range(0, days.size // 28 + 1, 12 if config.every == "year" else 1)
        dates = [pd.Timestamp(config.until) - pd.DateOffset(months=offset) for offset in offsets]
        days = np.intersect1d(days, to_days(pd.DatetimeIndex(dates)))
    if (row_count := days.size * len(data.transects) * len(data.scenarios)) > MAX_FORECAST_ROWS:
        raise UserError(
            f"shoreline.forecast: asks for {row_count:,} positions, and the limit is "
            f"{MAX_FORECAST_ROWS:,}. Set a longer step with `every`."
        )
    return days


def forecast_shoreline(
    positions_path: Path,
    transects_path: Path,
    temperature_paths: list[Path],
    validation_path: Path,
    waves: WaveCovariateConfig | None,
    settings: ForecastConfig,
    forecast_path: Path,
    baselines_path: Path,
    model_path: Path,
) -> None:
    data = dataset.load_dataset(
        positions_path, transects_path, waves, temperature_paths, settings.until
    )
    days, validation = list_forecast_days(settings, data), read_json(validation_path)
    # A new survey is assumed to have the uncertainty of the transect's latest survey.
    latest = data.surveys.groupby("transect", as_index=False).uncertainty_m.last()
    targets = latest.merge(pd.DataFrame({"day": days}), "cross")
    observed, scenarios = data.observed_covariates, list(data.scenarios.values())
    process = gaussian_process.GaussianProcess(
        data.surveys, data.alongshore, observed, validation["kernel"]
    )
    mean, std = process.predict(targets, scenarios)
    series_index = np.arange(mean.size) // days.size
    intervals = scores.build_intervals(mean.ravel(), std.ravel(), series_index, validation)
    references = baselines.predict_baselines(data.surveys, observed, targets, scenarios)
    keys = {
        "transect": np.tile(data.transects.transect[targets.transect], len(scenarios)),
        "time": np.tile(to_dates(targets.day), len(scenarios)),
        "scenario": np.repeat(list(data.scenarios), len(targets)),
    }
    for path, columns in (
        (forecast_path, intervals),
        (baselines_path, {f"{name}_m": values.ravel() for name, values in references.items()}),
    ):
        rounded = {name: column.round(3) for name, column in columns.items()}
        write_table(path, pd.DataFrame(keys | rounded))
    model = {
        "format_version": FORMAT_VERSION,
        "kernel": process.kernel,
        "parameters": {name: value.tolist() for name, value in process.parameters.items()},
        "futures": {name: len(members) for name, members in data.scenarios.items()},
        "dates_without_waves": data.dates_without_waves,
        "waves_resampled": scenarios[0][0].waves is not scenarios[0][-1].waves,
    }
    write_json(model_path, model)
