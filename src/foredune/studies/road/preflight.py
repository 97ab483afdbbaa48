"""`foredune check`: run the input steps in a scratch directory, and describe their outputs."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from foredune.io.files import read_json
from foredune.studies.base import ProjectConfig
from foredune.studies.road.config import RoadConfig
from foredune.studies.road.models.indicators import INDICATORS, list_inputs
from foredune.studies.road.models.road_model import RoadModel
from foredune.studies.road.records import read_road_table
from foredune.studies.road.steps import cases, forecast, surveys


def _describe_surveys(transects: pd.DataFrame) -> Iterator[str]:
    for name, survey in transects.groupby("survey", sort=False):
        yield (
            f"Survey {name}: {survey.left_out.isna().sum()} transects from km "
            f"{survey.chainage_m.min() / 1e3:.2f} to {survey.chainage_m.max() / 1e3:.2f}"
        )
        for column, values in survey[list(INDICATORS)].items():
            value_range = f"{values.min():.4g} to {values.max():.4g}" if values.count() else "none"
            yield f"  {column}: {value_range}"
        for reason, transect_count in survey.left_out.value_counts().items():
            yield f"  {transect_count} left out: each {reason}"


def run_preflight(project: ProjectConfig, study: RoadConfig, scratch_directory: Path) -> list[str]:
    indicators, profiles, site, case_table, case_summary = (
        scratch_directory / name
        for name in ("indicators.csv", "profiles.csv", "site.json", "cases.csv", "cases.json")
    )
    surveys.measure_surveys(
        study.surveys,
        list(study.surveys),
        study.mhw_m,
        list(study.waves),
        study.model,
        indicators,
        profiles,
        site,
    )
    transects = read_road_table(indicators)
    lines = list(_describe_surveys(transects))
    if (direction := read_json(site)["wave_direction_deg"]) is not None:
        lines.append(f"Storm waves come from {direction:.0f} degrees.")
    if study.impacts:
        cases.label_transects(
            study.impacts,
            study.storms,
            study.validation.blocks,
            indicators,
            site,
            case_table,
            case_summary,
        )
        input_names = list_inputs(read_road_table(case_table))
        lines += [
            f"Storm {name}: {storm['impacted']} of {storm['observations']} impacted, on survey "
            f"{storm['survey']}"
            + (f"; no score, since {storm['unscored']}" if storm["unscored"] else "")
            for name, storm in read_json(case_summary)["storms"].items()
        ]
        forecast.select_survey(transects, study.forecast.survey, input_names)
        return lines
    model = RoadModel.load(Path(str(study.model)))
    forecast.select_survey(transects, study.forecast.survey, list(model.curves.terms))
    return [*lines, f"Storms to score: {', '.join(model.select_storms(study.forecast.storms))}"]
