"""Annual water temperature on the transects: observed, then projected by the delta method."""

import numpy as np
import pandas as pd
import xarray as xr

from foredune.errors import UserError
from foredune.io.sea_temperature import read_seasonal_temperatures
from foredune.studies.shoreline.config import DEFAULT_SCENARIO, TemperatureConfig

_RECENT_YEARS = 10
_MIN_REFERENCE_YEARS = 5


def _format_years(seasons: pd.DataFrame) -> str:
    return f"{seasons.index[0]} to {seasons.index[-1]}"


def _apply_delta_method(
    observed: pd.DataFrame,
    model: pd.DataFrame,
    future_years: range,
    config: TemperatureConfig,
    name: str,
) -> pd.DataFrame:
    """Return the observed mean plus the model's change, which cancels the model's bias."""
    reference = observed.index[-config.reference_years :].intersection(model.index)
    if reference.size < _MIN_REFERENCE_YEARS:
        raise UserError(
            f"{name}: shares fewer than {_MIN_REFERENCE_YEARS} years with the latest observed "
            f"temperatures ({_format_years(model)}, against {_format_years(observed)}). Add its "
            "historical run."
        )
    if (missing := pd.Index(future_years).difference(model.index)).size:
        raise UserError(f"{name}: lacks the year {missing[0]}, which the forecast needs.")
    return observed.loc[reference].mean() + model.loc[future_years] - model.loc[reference].mean()


def downscale_temperatures(
    config: TemperatureConfig, transects: pd.DataFrame, last_year: int
) -> xr.Dataset:
    """A member is one climate model under one scenario."""
    points = transects[["longitude", "latitude"]].to_numpy(float)
    observed = read_seasonal_temperatures(config.observed, config.variable, config.months, points)
    survey_years = range(
        int(transects.baseline_time.min()[:4]), int(transects.last_time.max()[:4]) + 1
    )
    if (filled_count := pd.Index(survey_years).difference(observed.index).size) > len(
        survey_years
    ) / 2:
        raise UserError(
            f"{config.observed[0]}: runs from {_format_years(observed)}, and so covers less than "
            f"half of the surveyed years, {survey_years[0]} to {survey_years[-1]}."
        )
    past = observed.reindex(range(survey_years[0], max(observed.index[-1], survey_years[-1]) + 1))
    recent_mean = observed.tail(_RECENT_YEARS).mean()
    past = past.interpolate(limit_area="inside")
    past.loc[: observed.index[0] - 1] = observed.head(_RECENT_YEARS).mean().to_numpy()
    past = past.fillna(recent_mean)
    future_years = range(past.index[-1] + 1, last_year + 1)
    members = {
        (DEFAULT_SCENARIO, "recent mean"): pd.DataFrame(
            [recent_mean] * len(future_years), future_years
        )
    }
    if config.scenarios:
        members = {
            (scenario, model): _apply_delta_method(
                observed,
                read_seasonal_temperatures(files, config.variable, config.months, points),
                future_years,
                config,
                f"{files[0]} ({scenario}, {model})",
            )
            for scenario, models in config.scenarios.items()
            for model, files in models.items()
        }
    values = np.array(
        [pd.concat([past, projection]).T for projection in members.values()], np.float32
    )
    attributes = {"units": "degree_Celsius", "standard_name": "sea_surface_temperature"}
    return xr.Dataset(
        {"temperature": (("member", "transect", "year"), values, attributes)},
        {
            "scenario": ("member", [scenario for scenario, _ in members]),
            "model": ("member", [model for _, model in members]),
            "name": ("transect", transects.transect.to_numpy(str)),
            "year": [*past.index, *future_years],
        },
        {"Conventions": "CF-1.8", "last_past_year": past.index[-1], "filled_years": filled_count},
    )
