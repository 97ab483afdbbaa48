"""Step: combine all surveys into one table of indicators by transect."""

from pathlib import Path

import pandas as pd

from foredune.errors import UserError
from foredune.io.config import WaveRecordConfig
from foredune.io.files import write_json
from foredune.io.records.reader import read_joined_waves
from foredune.io.result_tables import write_table
from foredune.io.tables.table import is_synthetic
from foredune.studies.road import config, records
from foredune.studies.road.inputs.surveys import measure_survey
from foredune.studies.road.models import indicators, road_model


def _read_wave_direction(waves: list[WaveRecordConfig]) -> float:
    record = read_joined_waves(waves, need_direction=True)
    if (direction := indicators.compute_mean_wave_direction(record)) is None:
        raise UserError(
            f"{waves[0].label}: waves above {indicators.MIN_STORM_HS_M:g} m have no mean "
            "direction. Remove road.waves to run the study without the wave angle."
        )
    return direction


def measure_surveys(
    surveys: dict[str, config.RoadSurveyConfig],
    survey_order: list[str],
    mhw_m: float | None,
    waves: list[WaveRecordConfig],
    model_directory: str | None,
    indicators_path: Path,
    profiles_path: Path,
    site_path: Path,
) -> None:
    """`survey_order` is separate from `surveys` because a change of key order causes no rerun."""
    direction = _read_wave_direction(waves) if waves else None
    if model_directory:
        model = road_model.RoadModel.load(Path(model_directory))
        mhw_m = model.mhw_m if mhw_m is None else mhw_m
        direction = model.wave_direction_deg if direction is None else direction
    tables, samples, synthetic_flags = zip(
        *(measure_survey(name, surveys[name], mhw_m, direction) for name in survey_order),
        strict=True,
    )
    names = pd.Series([name for table in tables for name in table.survey.unique()])
    if (duplicates := names[names.str.casefold().duplicated()]).size:
        raise UserError(f"road.surveys: two surveys are called '{duplicates.iat[0]}'.")
    write_table(indicators_path, pd.concat(tables))
    profiles = [profile for survey_samples in samples for profile in survey_samples]
    empty = pd.DataFrame(columns=["transect_id", "x_m", "z_m", "survey"])
    write_table(profiles_path, pd.concat(profiles or [empty]))
    site = records.SiteMetadata(
        mhw_m=mhw_m,
        wave_direction_deg=direction,
        synthetic_inputs=any(synthetic_flags)
        or any(is_synthetic(Path(name)) for source in waves for name in source.files),
    )
    write_json(site_path, site)
