"""Steps: the storm climate as weighted storms, and each profile's impact at return periods."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from foredune.coastal.impact_measures import REGIMES
from foredune.coastal.storms.events import VARIABLES
from foredune.coastal.storms.high_waters import TideSampler
from foredune.coastal.storms.rates import (
    add_high_water_events,
    estimate_storm_rates,
    find_storms_at_periods,
    interpolate_return_values,
)
from foredune.coastal.storms.return_levels import sample_water_levels
from foredune.io.files import write_atomically
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.dune.config import RiskConfig
from foredune.studies.dune.models.cases import build_cross_product
from foredune.studies.dune.models.hotspots import sort_by_severity
from foredune.studies.dune.models.intervals import COVERAGE
from foredune.studies.dune.models.profile_grids import read_profile_table
from foredune.studies.dune.models.stations import (
    read_forcings,
    read_station_records,
    read_station_summaries,
)
from foredune.studies.dune.models.surrogate import BOUNDS, Surrogate

_MAX_RECORD_LENGTHS = 3  # a longer return period is marked as `beyond_record`
_BAND_QUANTILES = [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
_CASE_CHUNK_SIZE = 500_000
_DUNE_GONE_FRACTION = 0.99  # of dune_width_m, which is the limit of retreat_m


def compute_storm_rates(
    storm_count: int,
    resampling_count: int,
    seed: int,
    records_path: Path,
    observed_path: Path,
    climate_path: Path,
    rates_path: Path,
) -> None:
    observed, stations = read_result_table(observed_path), []
    for name, station in read_station_summaries(climate_path).items():
        storms, mhw_m = observed[observed.station == name], station["mhw_m"]
        high_waters = read_station_records(records_path, station).high_waters
        rates = estimate_storm_rates(
            storms,
            station["observed_years"],
            {variable: tail["threshold"] for variable, tail in station["tails"].items()},
            station["caps"],
            TideSampler.fit(high_waters, storms, mhw_m),
            storm_count,
            resampling_count,
            np.random.default_rng(seed),
        )
        levels = sample_water_levels(high_waters, station["caps"]["surge_m"])
        rates = add_high_water_events(rates, storms, levels, mhw_m)
        variables = {variable: ("storm", rates.storms[variable]) for variable in VARIABLES}
        per_year = {
            "per_year": (("climate", "storm"), rates.per_year),
            "capped": rates.capped_per_year,
        }
        stations.append(xr.Dataset({**variables, **per_year}, {"station": name}))
    with write_atomically(rates_path) as partial_path:
        xr.concat(stations, "station").to_netcdf(partial_path)


def _compute_band(
    value: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    per_year: np.ndarray,
    periods: np.ndarray,
    deviates: np.ndarray,
) -> np.ndarray:
    """The confidence band of one measure, from each storm's `value` and bounds, as (2, period).

    Each climate in `per_year` takes one of `deviates` as the surrogate's error, where 1 is `upper`
    and -1 is `lower`.
    """
    draws = interpolate_return_values(value, per_year, periods)
    for bound, rows in ((lower, deviates < 0), (upper, deviates > 0)):
        if rows.any():
            error = interpolate_return_values(bound, per_year[rows], periods) - draws[rows]
            draws[rows] += np.abs(deviates[rows, None]) * error
    # A deviate beyond 1 extrapolates, which can pass the physical limit or fall with the period.
    return np.quantile(
        np.maximum.accumulate(draws.clip(0, upper.max()), axis=1), _BAND_QUANTILES, axis=0
    )


def compute_return_values(
    predictions: dict[str, np.ndarray],
    per_year: np.ndarray,
    periods: np.ndarray,
    deviates: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return one profile's columns of risk.csv, each of shape (period,).

    `predictions` has shape (storm,) for each column, and `per_year` has shape (climate, storm).
    Each resampled climate takes one of `deviates` as the surrogate's error.
    """
    levels: dict[str, np.ndarray] = {}
    for measure, (low, high) in BOUNDS.items():
        value = interpolate_return_values(predictions[measure], per_year[:1], periods)[0]
        band = _compute_band(
            predictions[measure],
            predictions[low],
            predictions[high],
            per_year[1:],
            periods,
            deviates,
        )
        levels |= {
            measure: value,
            low: np.minimum(band[0], value),
            high: np.maximum(band[1], value),
        }
        if measure == "loss_above_toe_m3_per_m":
            storms = find_storms_at_periods(predictions[measure], per_year[0], periods)
            levels["outside_training_range"] = predictions["outside_training_range"][storms]
    worst = find_storms_at_periods(predictions["regime"], per_year[0], periods)
    levels["regime"] = np.array(REGIMES)[predictions["regime"][worst]]
    overwash_per_year = per_year[0] @ predictions["overwash_probability"]
    return levels | {"overwash_per_year": np.full(periods.size, overwash_per_year)}


def assess_risk(
    risk_config: RiskConfig,
    scenarios: list[float],
    seed: int,
    model_directory: Path,
    profiles_path: Path,
    grids_path: Path,
    climate_path: Path,
    rates_path: Path,
    table_path: Path,
) -> None:
    surrogate, profiles, rates = (
        Surrogate.load(model_directory),
        read_profile_table(profiles_path, grids_path),
        xr.load_dataset(rates_path),
    )
    periods, stations, blocks = (
        np.unique(risk_config.periods_years),
        read_station_summaries(climate_path),
        [],
    )
    ranks = np.random.default_rng(seed).permutation(risk_config.resamplings) + 0.5
    deviates = special.ndtri(ranks / ranks.size) / special.ndtri(_BAND_QUANTILES[1])
    for name, forcing in read_forcings(climate_path).items():
        station, rows = rates.sel(station=name), np.flatnonzero(profiles.table.station == name)
        storms, per_year = (
            pd.DataFrame({variable: station[variable].values for variable in VARIABLES}),
            station.per_year.values,
        )
        period_columns = {
            "return_period_years": periods,
            "beyond_record": periods > _MAX_RECORD_LENGTHS * stations[name]["observed_years"],
            "beyond_caps": periods * float(station.capped) > 1,
        }
        for rise in scenarios:
            for chunk in np.array_split(rows, rows.size * len(storms) // _CASE_CHUNK_SIZE + 1):
                chunk_predictions = surrogate.predict(
                    build_cross_product(
                        profiles.select_rows(chunk), storms.assign(sea_level_rise_m=rise), forcing
                    )
                )
                chunk_predictions["regime"] = chunk_predictions.regime.cat.codes
                columns = {
                    key: np.asarray(values).reshape(chunk.size, -1)
                    for key, values in chunk_predictions.items()
                }
                for index, row in enumerate(chunk):
                    predictions = {str(key): values[index] for key, values in columns.items()}
                    labels = {
                        "row": np.full(periods.size, row),
                        "sea_level_rise_m": np.full(periods.size, rise),
                    }
                    blocks.append(
                        labels
                        | period_columns
                        | compute_return_values(predictions, per_year, periods, deviates)
                    )
    risk = pd.DataFrame(
        {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
    )
    risk = risk.sort_values("row", kind="stable").reset_index(drop=True)
    features = profiles.table.iloc[risk.pop("row")].reset_index(drop=True)
    risk["dune_lost_share"] = (risk.loss_above_toe_m3_per_m / features.dune_volume_m3_per_m).clip(
        0, 1
    )
    retreats = ["retreat_m", *BOUNDS["retreat_m"]]  # the surrogate's limit is in single precision
    risk[retreats] = risk[retreats].clip(upper=features.dune_width_m, axis=0)
    risk["dune_gone"] = risk.retreat_m >= _DUNE_GONE_FRACTION * features.dune_width_m
    order = sort_by_severity(
        risk.regime,
        -np.expm1(-risk.overwash_per_year * risk.return_period_years),
        risk.dune_lost_share,
    )
    risk["rank"] = (
        risk.iloc[order].groupby(["sea_level_rise_m", "return_period_years"]).cumcount() + 1
    )
    write_table(table_path, features[["profile_id"]].join(risk))
