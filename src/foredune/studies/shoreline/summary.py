"""The text of the shoreline study: the forecast, the test result and the warnings."""

from collections.abc import Iterator

import pandas as pd
import xarray as xr

from foredune.reporting.formatting import format_percent
from foredune.studies.shoreline.records import ShorelineMetrics

METHOD_LABELS = {
    "trend": "Gaussian process, trend kernel",
    "level": "Gaussian process, level kernel",
    "spectral": "Gaussian process, spectral kernel",
    "unstretched": "Gaussian process, variability not scaled",
    "no_change": "no change since the last survey",
    "linear": "linear baseline",
    "nonlinear": "nonlinear baseline",
    "nonlinear_temperature": "nonlinear baseline with temperature",
    "wave_ridge": "ridge regression on waves",
}
_MIN_COVERAGE = 0.8


def compute_final_changes(
    transects: pd.DataFrame, forecast: pd.DataFrame, seaward: int
) -> pd.DataFrame:
    """Return the forecast's last date, as seaward movement since each transect's last survey."""
    final = forecast[forecast.time == forecast.time.max()].merge(transects, on="transect")
    change = seaward * (final.mean_m - final.baseline_m) - final.net_movement_m
    return final.assign(change_m=change, half_width_m=(final.upper_m - final.lower_m) / 2)


def describe_forecast(metrics: ShorelineMetrics) -> Iterator[str]:
    for name, scenario in metrics["scenarios"].items():
        change = scenario["mean_change_m"]
        yield (
            f"On {metrics['until']}{f' under {name}' if len(metrics['scenarios']) > 1 else ''}, "
            f"the shoreline is expected {abs(change):.1f} m "
            f"{'landward' if change < 0 else 'seaward'} of its last survey, on average over "
            f"{metrics['transects']:,} transect{'s' * (metrics['transects'] > 1)}. The 90 % "
            "prediction interval on one transect is typically "
            f"± {scenario['median_half_width_m']:.1f} m."
        )
    if test := metrics["test"]:
        scores, baseline = test["scores"][metrics["kernel"]], metrics["best_baseline"]
        comparison = (
            "A baseline did better than the Gaussian process"
            if metrics["baseline_is_better"]
            else "The best baseline was"
        )
        yield (
            f"On {test['positions']:,} later, held-out positions, the forecast's RMSE was "
            f"{scores['rmse_m']:.1f} m, and its interval covered "
            f"{format_percent(scores['coverage'])}. {comparison}: {METHOD_LABELS[baseline]} "
            f"({test['scores'][baseline]['rmse_m']:.1f} m)."
        )
    else:
        yield "There are too few surveys to test this forecast or its prediction intervals."


def iter_warnings(
    metrics: ShorelineMetrics,
    dates_without_waves: int,
    waves_resampled: bool,
    climate: xr.Dataset | None,
) -> Iterator[str]:
    if (test := metrics["test"]) and metrics["years_ahead"] > 1.5 * test["years_ahead"]:
        yield (
            f"The forecast looks {metrics['years_ahead']:.1f} years ahead, and the test only "
            f"{test['years_ahead']:.1f}."
        )
    if test and test["scores"][metrics["kernel"]]["coverage"] < _MIN_COVERAGE:
        yield "The prediction intervals were too narrow in the test."
    if round(metrics["widening"], 2) > 1:
        yield (
            f"The prediction intervals are {metrics['widening']:.2f} times as wide as the model's "
            "own, so that they would have covered 90 % of the held-out surveys."
        )
    if metrics["stretch"] > 1:
        yield (
            f"`match_swings` is on: the forecast's variability is {metrics['stretch']:.2f} times "
            "that of the expected position, which is the centre of the prediction interval."
        )
    if not metrics["rolling"]:
        yield "No rolling origins were run, so the kernel is the first of the candidates."
    if dates_without_waves:
        yield f"{dates_without_waves} surveys have no wave data, and use the mean wave conditions."
    if waves_resampled:
        yield (
            "The wave record ends before the forecast does. It is extended with past years, so "
            "single storms are not forecast there, and the error will exceed that of the test."
        )
    if climate:
        if climate.filled_years:
            yield f"Years without a temperature, which were filled in: {climate.filled_years}."
        coast_mean = climate.temperature.mean("transect")
        observed = coast_mean.sel(year=slice(climate.last_past_year))
        if (excess := float(coast_mean.isel(year=-1).max() - observed.max())) > 0:
            yield (
                f"The water gets up to {excess:.1f} °C warmer than in any observed year. The "
                "response to that is an extrapolation, from a record in which warming and other "
                "gradual change are hard to distinguish."
            )
