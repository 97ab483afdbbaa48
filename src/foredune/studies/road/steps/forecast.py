"""Step: score a survey with the saved model, and rank its road segments."""

from pathlib import Path

import pandas as pd

from foredune.errors import UserError, suggest_name
from foredune.io.files import read_json, write_json
from foredune.io.result_tables import write_table
from foredune.reporting.geojson import write_geojson
from foredune.studies.road import records, summary
from foredune.studies.road.config import ForecastConfig, match_name
from foredune.studies.road.models import additive, indicators, road_model, segments


def select_survey(
    transects: pd.DataFrame, requested: str | None, input_names: list[str]
) -> pd.DataFrame:
    names = list(transects.survey.unique())
    name = match_name(requested, names) if requested else names[-1]
    if name is None:
        raise UserError(
            f"road.forecast.survey: '{requested}' is not defined."
            f"{suggest_name(str(requested), names)}"
        )
    survey = transects[transects.survey == name].reset_index(drop=True)
    required = [
        column
        for key in input_names
        for column in (indicators.FORCING_INDICATORS if key in indicators.FORCING_INPUTS else [key])
    ]
    if missing := [column for column in required if survey[column].isna().all()]:
        raise UserError(f"road.surveys: {name} gives no {missing[0]}, which the model needs.")
    return survey


def forecast_impacts(
    model_path: Path,
    indicators_path: Path,
    site_path: Path,
    validation_paths: list[Path],
    settings: ForecastConfig,
    miss_cost: float | None,
    transects_path: Path,
    segments_path: Path,
    geojson_path: Path,
    metrics_path: Path,
) -> None:
    """`validation_paths` is empty if the model was trained in another project."""
    model = road_model.RoadModel.load(model_path.parent)
    site: records.SiteMetadata = read_json(site_path)
    survey = select_survey(
        records.read_road_table(indicators_path), settings.survey, list(model.curves.terms)
    )
    storms, miss_cost = model.select_storms(settings.storms), miss_cost or model.miss_cost
    threshold = additive.compute_threshold(miss_cost)
    predictions = {name: model.score_survey(survey, storm) for name, storm in storms.items()}
    rankings = {
        name: segments.rank_segments(transects, settings.stretch_m, threshold)
        for name, transects in predictions.items()
    }
    by_transect, by_segment = (
        pd.concat(tables, names=["storm"]).reset_index("storm").reset_index(drop=True)
        for tables in (predictions, rankings)
    )
    write_table(transects_path, by_transect)
    write_table(segments_path, by_segment)
    write_geojson(geojson_path, by_segment, segments.iter_geometries(by_segment, survey))

    warnings = list(summary.iter_forecast_warnings(by_transect, survey.left_out))
    if miss_cost != model.miss_cost:
        warnings.append(f"The model's F1 was measured with a miss cost of {model.miss_cost:g}.")
    lines = [summary.describe_ranking(name, table, threshold) for name, table in rankings.items()]
    metrics: records.RoadMetrics = {
        **site,
        "synthetic_inputs": site["synthetic_inputs"] or model.synthetic_inputs,
        "summary": lines + model.verdict,
        "answers": lines,
        "verdict": model.verdict,
        "cautions": warnings + model.cautions,
        "survey": survey.survey.iat[0],
        "storms": {name: storm.model_dump() for name, storm in storms.items()},
        "miss_cost": miss_cost,
        "threshold": threshold,
        "validation": read_json(validation_paths[0]) if validation_paths else None,
    }
    write_json(metrics_path, metrics)
