"""`foredune predict`."""

import contextlib
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from foredune.api import DuneModel, load_model
from foredune.cli.predict_settings import InputSettings, add_set_hint, parse_input_settings
from foredune.coastal.storms.equivalent import to_hydrograph
from foredune.coastal.storms.events import CONDITIONS
from foredune.coastal.storms.hydrograph import Hydrograph, build_hydrograph
from foredune.errors import UserError
from foredune.io.config import ProfileFileConfig
from foredune.io.profiles.reader import read_survey
from foredune.io.result_tables import write_table
from foredune.io.storm_table import describe_unused_direction, read_storm_table
from foredune.studies.dune.models import predict as prediction
from foredune.studies.dune.models.hotspots import (
    join_engine_results,
    rank_hotspots,
    select_rerun_cases,
)

_HOTSPOT_SUFFIXES = ("csv", "png", "geojson")
_PRINTED_HOTSPOT_COUNT = 5


@dataclass(frozen=True)
class PredictionRequest:
    model: Path
    survey: ProfileFileConfig
    storms: Path | None
    forecast: list[Path]
    forecast_settings: list[str]
    output: Path
    site: str | None
    sea_level_rise: float
    hotspots: bool
    rerun: int | None
    study: Path | None

    def get_hotspot_path(self, suffix: str) -> Path:
        return self.output.with_name(f"{self.output.stem}_hotspots.{suffix}")


def _read_forecast(request: PredictionRequest, settings: InputSettings) -> dict[str, pd.DataFrame]:
    from foredune.cli.inspection.result import strip_control_characters, validate_settings
    from foredune.io.records.forecast_files import ForecastFilesConfig, read_forecast

    raw_settings = settings.forecast | {"file": list(map(str, request.forecast))}
    forecast = read_forecast(validate_settings(ForecastFilesConfig, raw_settings))
    for line in forecast.sources:
        print(strip_control_characters(line))
    for text in forecast.warnings:
        _warn(text)
    return forecast.members


def _read_storms(
    request: PredictionRequest, model: DuneModel, settings: InputSettings
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Return the storms, and for a forecast the series of each by name."""
    if request.storms and not request.forecast:
        table = read_storm_table(request.storms, settings.storms)
        if "direction" in table:
            _warn(describe_unused_direction(table.column_names["direction"]))
        return prediction.parse_storms(table, request.sea_level_rise), {}
    if request.forecast and not request.storms:
        series = _read_forecast(request, settings)
        return prediction.fit_forecast_storms(series, model.site, request.sea_level_rise), series
    raise UserError("Give either --storms or --forecast.")


def _rerun(
    request: PredictionRequest,
    model: DuneModel,
    described: prediction.DescribedProfiles,
    cases: pd.DataFrame,
    storms: pd.DataFrame,
    series: dict[str, pd.DataFrame],
) -> pd.DataFrame:
    from foredune.config.loader import CONFIG_PATH, load_config
    from foredune.studies.dune.config import DuneConfig
    from foredune.studies.dune.rerun import rerun_cases

    # The engine comes from a config and never from the model, which may be an untrusted file.
    project_directory = request.study or request.model.resolve().parent.parent.parent
    config_path = project_directory / CONFIG_PATH
    config = load_config(config_path) if config_path.is_file() else None
    if config is None or not isinstance(study := config.studies.get("dune"), DuneConfig):
        raise UserError(
            f"--rerun takes its engine from a dune study, and {project_directory} has none. "
            "Name a study directory with --study."
        )

    def get_hydrograph(name: str) -> Hydrograph:
        if series:
            return to_hydrograph(series[name], request.sea_level_rise)
        return build_hydrograph(
            model.site.forcing, *storms.set_index("storm").loc[name, CONDITIONS]
        )

    pairs = select_rerun_cases(cases, described.table, request.rerun or 0)
    hydrographs, engine = (
        {name: get_hydrograph(name) for _, name in pairs},
        study.get_engine(config),
    )
    if not pairs:
        return cases
    with contextlib.chdir(project_directory):
        print(f"Running {len(pairs)} cases on {engine.get_label()}.", flush=True)
        engine_results = rerun_cases(
            pairs, described, hydrographs, model.site, engine, study.case, config.seed
        )
    for row in engine_results[engine_results.failure != ""].itertuples():
        _warn(f"the run of {row.profile_id} under {row.storm} failed: {row.failure}")
    return join_engine_results(cases, engine_results)


def _write_hotspots(request: PredictionRequest, model: DuneModel, ranked: pd.DataFrame) -> None:
    from foredune.reporting.figures import label_figure
    from foredune.reporting.geojson import write_geojson
    from foredune.studies.dune.figures.hotspots import plot_hotspots

    write_table(request.get_hotspot_path("csv"), ranked.round(6))
    label_figure(plot_hotspots(ranked), model.about).savefig(
        request.get_hotspot_path("png"), dpi=150
    )
    located = ranked.dropna(subset="lon_deg")
    request.get_hotspot_path("geojson").unlink(missing_ok=True)
    if len(located):
        points = located[["lon_deg", "lat_deg"]].to_numpy().tolist()
        shapes = ({"type": "Point", "coordinates": point} for point in points)
        write_geojson(request.get_hotspot_path("geojson"), located, shapes)
    print(f"Hotspots, in full in {request.get_hotspot_path('csv')}:")
    for row in ranked.dropna(subset="rank").head(_PRINTED_HOTSPOT_COUNT).itertuples():
        print(
            f"  {row.rank:.0f}. {row.profile_id}: {row.regime}, "
            f"{row.dune_lost_share:.0%} of the dune lost"
        )


def _warn(text: str) -> None:
    print(f"Warning: {text}.", file=sys.stderr)


def _count_tokens(texts: pd.Series, separator: str) -> Counter[str]:
    """Count the rows of `texts` in which each `separator`-delimited token occurs."""
    counts: Counter[str] = Counter()
    for text, row_count in texts.value_counts().items():
        counts.update(dict.fromkeys(filter(None, str(text).split(separator)), row_count))
    return +counts


def predict_files(request: PredictionRequest, force: bool) -> None:
    writes_hotspots = request.hotspots or bool(request.forecast)
    for path in [
        request.output,
        *map(request.get_hotspot_path, _HOTSPOT_SUFFIXES * writes_hotspots),
    ]:
        if path.exists() and not force:
            raise UserError(f"{path}: already exists. Use --force to replace it.")
    model = load_model(request.model, request.site)
    settings = parse_input_settings(
        request.forecast_settings, request.survey, bool(request.forecast)
    )
    with add_set_hint("storms." if request.storms else ""):
        storms, series = _read_storms(request, model, settings)
    with add_set_hint("profiles."):
        profiles = read_survey(settings.survey, table_units="m")
    described = prediction.describe_survey(profiles, model.site)
    cases = prediction.predict_impacts(model.surrogate, described, storms, model.site)
    if request.rerun is not None:
        cases = _rerun(request, model, described, cases, storms, series)
    write_table(request.output, cases.round(3))

    inputs = ", trained on synthetic inputs" if model.about["synthetic_inputs"] else ""
    print(f"Wrote {len(cases)} cases to {request.output}. Engine: {model.about['engine']}{inputs}.")
    if writes_hotspots:
        _write_hotspots(request, model, rank_hotspots(cases, described.table))
    for note, case_count in _count_tokens(cases.note, prediction.NOTE_SEPARATOR).items():
        _warn(f"in {case_count} cases {note}")
    if flag_counts := _count_tokens(cases.outside_training_range, " "):
        counts = ", ".join(
            f"{name} in {case_count}" for name, case_count in sorted(flag_counts.items())
        )
        _warn(f"cases are flagged in outside_training_range: {counts}")
