"""Step: observed storms, their joint distribution, and the synthetic storms to run."""

import zlib
from collections.abc import Hashable
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.storms import copula, events
from foredune.coastal.storms.config import StationConfig
from foredune.coastal.storms.events import FITTED_VARIABLES, VARIABLES
from foredune.coastal.storms.high_waters import TideSampler, find_storm_peaks
from foredune.coastal.storms.hydrograph import HydrographTemplate
from foredune.coastal.storms.marginals import Marginal, fit_marginal
from foredune.coastal.storms.return_levels import build_high_water_events, sample_water_levels
from foredune.errors import UserError
from foredune.io.files import read_json, write_json
from foredune.io.result_tables import read_result_table, write_table
from foredune.stats.mda import select_most_dissimilar
from foredune.studies.dune.config import StormDesignConfig
from foredune.studies.dune.metrics import ClimateSummary
from foredune.studies.dune.models.design_cache import resolve_design
from foredune.studies.dune.models.stations import StationRecords, read_station_records

MIN_EVENTS = 20
_DEFAULT_CAP_FACTOR = 1.5
_MIN_SURGE_M = 0.01  # keeps the default cap positive for a record of pure tide
_HIGH_WATER_PERIOD_YEARS = 1000
_HIGHEST_LEVEL_INDEX = 8
_TOE_QUANTILE = 0.1
_PLOTTED_STORM_COUNT = 3000


def _get_hs_threshold(
    name: str, station: StationConfig, record: pd.DataFrame, profiles: pd.DataFrame
) -> float:
    toe = profiles.toe_z_m.quantile(_TOE_QUANTILE)
    threshold = station.thresholds.hs_m or events.derive_hs_threshold(
        record, toe, profiles.beach_slope.mean()
    )
    if threshold is None:
        raise UserError(
            f"stations.{name}: the run-up in this record hardly reaches the lowest dune toes "
            f"({toe:.1f} m). Check the datums, or set thresholds.hs_m."
        )
    return threshold


def _resolve_caps(
    name: str, station: StationConfig, observed: pd.DataFrame, record_maxima: dict[str, float]
) -> dict[str, float]:
    """`record_maxima` are those of the whole records, including the hours outside `observed`."""
    caps = station.caps.model_dump()
    caps["duration_h"] = caps["duration_h"] or float(observed.duration_h.max())
    for variable, column in (("hs_m", "hs_m"), ("surge_m", "skew_surge_m")):
        highest, record_maximum = observed[column].max(), record_maxima[variable]
        caps[variable] = caps[variable] or round(_DEFAULT_CAP_FACTOR * record_maximum, 2)
        if caps[variable] < highest:
            raise UserError(
                f"stations.{name}.caps.{variable}: {caps[variable]:g} is below the {highest:.2f} "
                f"observed on {observed.start[observed[column].idxmax()]:%Y-%m-%d}."
            )
    return caps


def _fit_marginals(name: str, observed: pd.DataFrame, rate: float) -> dict[str, Marginal]:
    marginals = {}
    for variable in FITTED_VARIABLES:
        marginal = fit_marginal(observed[variable].to_numpy(), rate)
        if marginal is None:
            raise UserError(f"stations.{name}: {variable} varies too little between storms to fit.")
        marginals[variable] = marginal
    return marginals


def _describe_events(wave_events: pd.DataFrame, records: StationRecords) -> pd.DataFrame:
    """Add peak levels and counts of filled hours. Drops events without a measured level."""
    hourly = records.hourly
    windows = [hourly.index.slice_indexer(row.start, row.end) for row in wave_events.itertuples()]
    peaks = find_storm_peaks(records.high_waters, wave_events).drop(columns="cycle")
    gap_masks = {
        "filled_tp_h": hourly.tp_filled.to_numpy(),
        "filled_level_h": hourly.level_filled.to_numpy(),
        "missing_direction_h": hourly.direction_deg.isna().to_numpy(),
    }
    described = wave_events.assign(
        surge_m=peaks.water_level_m - records.mhw_m,
        **peaks,
        residual_m=[hourly.surge_m.to_numpy()[window].max() for window in windows],
        **{name: [mask[window].sum() for window in windows] for name, mask in gap_masks.items()},
    )
    return described[list(dict.fromkeys(["start", "end", *VARIABLES, *described]))].dropna()


def find_storm_on_day(
    config_key: str, station: str, observed: pd.DataFrame, day: date
) -> pd.Series:
    during = (observed.start.dt.date <= day) & (day <= observed.end.dt.date)
    if not during.any():
        nearest = observed.start[(observed.start - pd.Timestamp(day)).abs().idxmin()]
        raise UserError(
            f"{config_key}: station {station} has no storm on {day}. The nearest began on "
            f"{nearest:%Y-%m-%d}."
        )
    return observed[during].iloc[0]


def _build_hindcast_table(name: str, observed: pd.DataFrame, days: dict[str, date]) -> pd.DataFrame:
    rows = []
    for storm, day in days.items():
        event = find_storm_on_day(f"dune.hindcasts.{storm}", name, observed, day)
        rows.append({"storm": storm, "role": "hindcast", **event[VARIABLES]})
    return pd.DataFrame(rows).assign(sea_level_rise_m=0.0)


class StormClimate:
    """One station's observed storms, and their fitted joint distribution."""

    def __init__(
        self, name: str, station: StationConfig, records: StationRecords, profiles: pd.DataFrame
    ) -> None:
        record, waves, high_waters, mhw_m = records
        onshore = record[events.is_onshore(record, station.shore_normal_deg)]
        hs, surge = _get_hs_threshold(name, station, onshore, profiles), station.thresholds.surge_m
        wave_events = _describe_events(events.find_events(onshore, hs), records)
        self.observed = (
            wave_events if surge is None else wave_events[wave_events.residual_m >= surge]
        )
        years = float((~record.level_filled).sum() / events.HOURS_PER_YEAR)
        if len(self.observed) < MIN_EVENTS:
            surge_condition = "" if surge is None else f" and a surge of {surge:g} m"
            raise UserError(
                f"stations.{name}: {years:.1f} observed years hold {len(self.observed)} onshore "
                f"storms with Hs above {hs:g} m{surge_condition}, and {MIN_EVENTS} are "
                "needed. Check shore_normal_deg, lower the thresholds, or add records."
            )
        rate = len(self.observed) / years
        record_maxima = {
            "hs_m": waves.hs_m[events.is_onshore(waves, station.shore_normal_deg)].max(),
            "surge_m": max(high_waters.skew_surge_m.max(), _MIN_SURGE_M),
        }
        self.name, self.caps = name, _resolve_caps(name, station, self.observed, record_maxima)
        levels = sample_water_levels(high_waters, self.caps["surge_m"])
        surge_m = levels.get_return_values(np.array([_HIGH_WATER_PERIOD_YEARS])) - mhw_m
        self.high_water_event = build_high_water_events(self.observed, surge_m)
        self.marginals = _fit_marginals(name, self.observed, rate)
        self.tides = TideSampler.fit(high_waters, self.observed, mhw_m)
        self.surge_shape = (
            events.estimate_surge_shape(record.surge_m, self.observed).round(3).tolist()
        )
        self.summary: ClimateSummary = {
            "note": station.note,
            "position": None
            if station.longitude_deg is None
            else [station.longitude_deg, station.latitude_deg],
            "first_day": f"{record.index[0]:%Y-%m-%d}",
            "last_day": f"{record.index[-1]:%Y-%m-%d}",
            "observed_years": years,
            "hs_threshold_m": float(hs),
            "surge_threshold_m": surge,
            "storms": len(self.observed),
            "storms_per_year": rate,
            "shore_normal_deg": station.shore_normal_deg,
            "left_out_as_offshore": max(len(events.find_events(record, hs)) - len(wave_events), 0),
            "left_out_for_low_surge": len(wave_events) - len(self.observed),
            "caps": self.caps,
            "tails": {
                variable: {
                    key: getattr(fit, key) for key in ("threshold", "shape", "scale", "ks_p_value")
                }
                for variable, fit in self.marginals.items()
            },
        }

    def simulate(
        self, storm_count: int, seed: int, role: str
    ) -> tuple[pd.DataFrame, dict[str, int]]:
        rng = np.random.default_rng([seed, zlib.crc32(role.encode())])
        correlation = copula.estimate_normal_correlation(self.observed[FITTED_VARIABLES])
        try:
            storms, rejected = copula.simulate_storms(
                self.marginals, correlation, self.caps, storm_count, rng
            )
        except UserError as error:
            raise UserError(f"stations.{self.name}.{error}") from None
        return self.tides.add_tide(storms, rng.random(storm_count))[VARIABLES], rejected


def _select_storms(
    simulated: pd.DataFrame, storm_count: int, role: str, scenarios: list[float]
) -> list[dict[Hashable, str | float]]:
    order = select_most_dissimilar(simulated.to_numpy(), storm_count).tolist()
    # The highest level need not be among the most dissimilar. A fixed index for it keeps a short
    # selection a prefix of a longer one.
    order.insert(_HIGHEST_LEVEL_INDEX, simulated.surge_m.argmax())
    selected = simulated.iloc[list(dict.fromkeys(order))[:storm_count]].round(2)
    rises = np.resize(scenarios, len(selected))
    rows = selected.assign(duration_h=selected.duration_h.clip(1), sea_level_rise_m=rises).to_dict(
        "records"
    )
    return [{"storm": f"{role}-{rank:03}", "role": role, **row} for rank, row in enumerate(rows, 1)]


def choose_storms(
    stations: dict[str, StationConfig],
    design: StormDesignConfig,
    scenarios: list[float],
    hindcasts: dict[str, date],
    seed: int,
    freeze: bool,
    records_path: Path,
    tides_path: Path,
    profiles_path: Path,
    storms_path: Path,
    observed_path: Path,
    simulated_path: Path,
    climate_path: Path,
) -> None:
    profiles = read_result_table(profiles_path)
    observed, simulated, hindcast_tables, summaries, selection = [], [], [], {}, {}
    for name, station in stations.items():
        tide = read_json(tides_path)[name]
        station_records = read_station_records(records_path, tide)
        climate = StormClimate(name, station, station_records, profiles[profiles.station == name])
        for_training, rejected = climate.simulate(design.simulated, seed, "train")
        for_benchmark, _ = climate.simulate(design.simulated, seed, "benchmark")
        candidates = pd.concat([for_training, climate.high_water_event], ignore_index=True)
        levels = tide["mean_level_m"], tide["mhw_m"], tide["period_h"]
        selection[name] = {
            "forcing": HydrographTemplate(
                *levels, climate.summary["hs_threshold_m"], climate.surge_shape
            )._asdict(),
            "storms": _select_storms(candidates, design.train, "train", scenarios)
            + _select_storms(for_benchmark, design.benchmark, "benchmark", scenarios),
        }
        summaries[name] = {
            **tide,
            **climate.summary,
            "simulated": design.simulated,
            "rejected": rejected,
        }
        observed.append(climate.observed.assign(station=name))
        simulated.append(for_training[:_PLOTTED_STORM_COUNT].assign(station=name))
        hindcast_tables.append(
            _build_hindcast_table(name, climate.observed, hindcasts).assign(station=name)
        )

    settings = [list(stations), design.simulated, design.train, design.benchmark, scenarios, seed]
    selection = resolve_design("storms", freeze, settings, lambda: selection)
    selected = [
        pd.DataFrame(entry["storms"]).assign(station=name) for name, entry in selection.items()
    ]
    write_table(
        storms_path,
        pd.concat([*selected, *(table.round(2) for table in hindcast_tables if len(table))]),
    )
    write_table(observed_path, pd.concat(observed))
    write_table(simulated_path, pd.concat(simulated))
    write_json(
        climate_path,
        {name: {**summaries[name], "forcing": selection[name]["forcing"]} for name in stations},
    )
