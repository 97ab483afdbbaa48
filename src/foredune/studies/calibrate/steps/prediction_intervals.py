"""Step: write the prediction intervals of bed level and volume, and their coverage."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from foredune.ensemble.quantiles import compute_run_quantiles, compute_weighted_quantiles
from foredune.io.files import read_json, write_atomically, write_json
from foredune.io.result_tables import write_table
from foredune.studies.calibrate.config import ScoreConfig
from foredune.studies.calibrate.metrics import IntervalResult
from foredune.studies.calibrate.models.bed_levels import DAY_S, read_bed_levels
from foredune.studies.calibrate.models.observations import ObservationSet
from foredune.studies.calibrate.models.prediction_intervals import (
    QUANTILES,
    build_observed_volume_table,
    build_volume_intervals,
    compute_weightings,
    describe_partial_surveys,
    evaluate_period,
)
from foredune.studies.calibrate.models.scores import EnsembleScores
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.models.targets import build_targets, find_scored_volumes
from foredune.studies.calibrate.serialization import load_record


def _describe(long_name: str, units: str = "m") -> dict[str, str]:
    return {"long_name": long_name, "units": units}


def _build_map_dataset(
    site: Site,
    observed: ObservationSet,
    times: np.ndarray,
    weighting_names: list[str],
    changes: np.ndarray,
    best_bed_levels: np.ndarray,
) -> xr.Dataset:
    """`changes` has shape (weighting, quantile, time, cell)."""
    surveyed = np.full((times.size, site.x.size), np.nan, "f4")
    surveyed[np.searchsorted(times, observed.times)] = observed.bed
    dims = ("time", "cell")
    variables = {
        "change": (("weighting", "quantile", *dims), changes, _describe("bed level change")),
        "width": (
            ("weighting", *dims),
            changes[:, -1] - changes[:, 0],
            _describe("width of the 90 % parameter band, without model error"),
        ),
        "initial": ("cell", site.initial, _describe("initial bed level")),
        "best": (dims, best_bed_levels, _describe("bed level of the likeliest run")),
        "surveyed": (dims, surveyed, _describe("surveyed bed level")),
        "area": ("cell", site.area, _describe("cell size", "m" if site.is_1d else "m2")),
        "inside": (
            ("control_area", "cell"),
            site.inside.astype("i1"),
            _describe("in the area", "1"),
        ),
    }
    coordinates = {
        "x": ("cell", site.x, _describe("model x") | {"standard_name": "projection_x_coordinate"}),
        "y": ("cell", site.y, _describe("model y") | {"standard_name": "projection_y_coordinate"}),
        "alongshore": ("cell", site.along, _describe("distance to the right, facing the sea")),
        "cross_shore": ("cell", site.across, _describe("distance landward")),
        "time": ("time", times / DAY_S, _describe("morphological time since the start", "day")),
        "weighting": weighting_names,
        "quantile": list(QUANTILES),
        "control_area": site.names,
    }
    attributes = {
        "Conventions": "CF-1.8",
        "report_day": site.report_s / DAY_S,
        "shoreline_level": site.shoreline_level,
    }
    return xr.Dataset(variables, coordinates, attributes)


def compute_intervals(
    scores_path: Path,
    observed_path: Path,
    posterior_path: Path,
    scores: dict[str, ScoreConfig],
    is_check: bool,
    cores: int,
    maps_path: Path,
    series_path: Path,
    volumes_path: Path,
    output_path: Path,
) -> None:
    site, observed = load_record(observed_path, Site), load_record(observed_path, ObservationSet)
    ensemble = load_record(scores_path, EnsembleScores)
    weightings = compute_weightings(ensemble, read_json(posterior_path)["accepted"], is_check)
    times = np.unique([*observed.times, site.report_s])
    survey_rows = np.searchsorted(times, observed.times)

    def iter_changes() -> Iterator[np.ndarray]:
        for path in ensemble.paths:
            levels = read_bed_levels(path).interpolate(times)
            shoreline = (
                site.compute_shoreline_changes(levels[survey_rows])
                if survey_rows.size
                else np.empty(0)
            )
            yield np.concatenate([(levels - site.initial).ravel(), shoreline.ravel()], dtype="f4")

    quantiles = compute_run_quantiles(
        iter_changes(), list(weightings.values()), QUANTILES, output_path.parent, cores
    )
    bed_changes, shoreline_changes = np.split(quantiles, [times.size * site.x.size], axis=-1)
    bed_changes = bed_changes.reshape(len(weightings), len(QUANTILES), times.size, -1)
    main_weighting, weights = next(iter(weightings.items()))
    intervals = {
        "bed": bed_changes[0][:, survey_rows],
        "shoreline": shoreline_changes[0],
        "volume": compute_weighted_quantiles(ensemble.at_observations.T, weights, QUANTILES),
    }
    rows = {"best_run": weights.argmax()} if main_weighting != "prior" else {}
    rows |= {"reference": ensemble.members.argmin()} if ensemble.members.min() < 0 else {}
    runs = {name: read_bed_levels(ensemble.paths[row]) for name, row in rows.items()}
    predictions = {name: observed.compute_predictions(site, run) for name, run in runs.items()}
    best = runs["best_run"].interpolate(times) if "best_run" in runs else np.nan * bed_changes[0, 0]

    maps = _build_map_dataset(site, observed, times, list(weightings), bed_changes, best)
    with write_atomically(maps_path) as partial_path:
        maps.to_netcdf(partial_path)
    write_table(series_path, build_volume_intervals(site, ensemble, weightings))
    targets = [] if is_check else build_targets(site, observed, scores).values()
    volume_table = build_observed_volume_table(
        site, observed, intervals["volume"], find_scored_volumes(site, observed, targets)
    )
    write_table(volumes_path, volume_table)
    result = IntervalResult(
        weighting=main_weighting,
        runs=int(np.count_nonzero(weights)),
        notes=[*observed.notes.tolist(), *describe_partial_surveys(volume_table)],
        calibration=evaluate_period(site, observed, scores, intervals, predictions, False),
        later=evaluate_period(site, observed, scores, intervals, predictions, True),
    )
    write_json(output_path, result)
