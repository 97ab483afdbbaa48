"""Read one survey, in any of its formats, as a table of indicators by transect."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from foredune.coastal.profiles import UnusableProfileError
from foredune.errors import UserError, suggest_name
from foredune.io.config import ProfileFileConfig
from foredune.io.profiles.reader import Profile, read_survey
from foredune.io.tables.table import is_synthetic
from foredune.studies.road.config import MAX_TRANSECTS, RoadSurveyConfig
from foredune.studies.road.inputs.transect_tables import read_indicators, read_road_positions
from foredune.studies.road.models import indicators
from foredune.studies.road.records import COORDINATE_COLUMNS

_SAMPLE_FRACTIONS = (0.17, 0.5, 0.83)  # of the transects, at which the report draws a profile

RawProfile = TypeVar("RawProfile")


def _measure_transects(
    transects: pd.DataFrame,
    profiles: Iterable[RawProfile],
    measure: Callable[[RawProfile, float], indicators.MeasuredProfile],
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    """Return `transects` with their indicators or a `left_out` reason, and sample profiles."""
    rows: list[dict] = []
    samples: list[pd.DataFrame] = []
    sample_indices = [fraction * len(transects) for fraction in _SAMPLE_FRACTIONS]
    for name, road_x, profile in zip(
        transects.transect_id, transects.road_x, profiles, strict=True
    ):
        try:
            values, x, z = measure(profile, road_x)
        except UnusableProfileError as error:
            rows.append({"left_out": str(error)})
            continue
        rows.append(values)
        if len(samples) < len(sample_indices) and len(rows) >= sample_indices[len(samples)]:
            is_drawn = (x > -50) & (x < values["road_to_ocean_m"] + 100)
            samples.append(pd.DataFrame({"transect_id": name, "x_m": x, "z_m": z})[is_drawn])
    return transects.join(pd.DataFrame(rows, transects.index)), samples


def _measure_profiles(
    survey: RoadSurveyConfig, mhw: float
) -> tuple[pd.DataFrame, list[pd.DataFrame]]:
    file_options = survey.model_dump(
        include={"units", "datum_offset_m", "x_increases", "ignore_columns", "good_flags"}
    )
    source = ProfileFileConfig(file=str(survey.profiles), **file_options)
    profiles = {profile.name: profile for profile in read_survey(source)}
    transects = read_road_positions(Path(str(survey.transects)), survey).sort_values("chainage_m")
    if unlisted := profiles.keys() - set(transects.transect_id):
        raise UserError(
            f"{survey.transects}: has no row for profile {min(unlisted)} of {survey.profiles}."
            f"{suggest_name(min(unlisted), transects.transect_id)}"
        )
    return _measure_transects(
        transects,
        (
            profiles.get(name, Profile(name, name, np.empty(0), np.empty(0)))
            for name in transects.transect_id
        ),
        lambda profile, road_x: indicators.measure_indicators(
            profile.x, profile.z, road_x, mhw, profile.x_increases
        ),
    )


def _measure_grid(
    survey: RoadSurveyConfig, mhw: float
) -> tuple[pd.DataFrame, list[pd.DataFrame], bool]:
    # GeoPandas and rasterio take seconds to import, and the other formats need neither.
    from foredune.io.spatial.grids import read_grid
    from foredune.studies.road.inputs import lidar

    assert survey.grid
    transects, crs = lidar.generate_transects(survey)
    grid = read_grid(survey.grid.model_copy(update={"positive": survey.grid.positive or "up"}))
    return *_measure_transects(
        transects,
        lidar.sample_grid(grid, transects, crs),
        lambda profile, road_x: indicators.measure_indicators(
            *lidar.fill_gaps(*profile, road_x, mhw), road_x, mhw, "landward"
        ),
    ), grid.synthetic


def _validate_transects(name: str, file: str, transects: pd.DataFrame, mhw: float | None) -> None:
    if transects.groupby("survey").size().max() > MAX_TRANSECTS:
        raise UserError(f"{file}: has more than the limit of {MAX_TRANSECTS:,} transects.")
    # If most transects are unusable, the settings are wrong.
    reasons = transects.left_out.value_counts()
    if reasons.sum() > len(transects) / 2:
        example = transects.transect_id[transects.left_out == reasons.index[0]].iat[0]
        mhw_note = "" if mhw is None else f" Mean high water is {mhw:g} m."
        raise UserError(
            f"{file}: transect {example} {reasons.index[0]}, as do {reasons.iat[0]} of its "
            f"{len(transects)} transects.{mhw_note} Check the files, their units and their datum "
            f"under road.surveys.{name}."
        )


def measure_survey(
    name: str, survey: RoadSurveyConfig, mhw: float | None, wave_direction: float | None
) -> tuple[pd.DataFrame, list[pd.DataFrame], bool]:
    """Return the indicators by transect, sample profiles, and whether the survey is synthetic."""
    file = survey.grid.file if survey.grid else str(survey.indicators or survey.profiles)
    samples: list[pd.DataFrame] = []
    if survey.indicators:
        transects, synthetic = read_indicators(Path(file), survey), is_synthetic(Path(file))
    elif mhw is None:
        raise UserError(f"{file}: needs road.mhw_m, since the saved model has no mean high water.")
    elif survey.profiles:
        (transects, samples), synthetic = _measure_profiles(survey, mhw), is_synthetic(Path(file))
    else:
        transects, samples, synthetic = _measure_grid(survey, mhw)
    if wave_direction is not None and "shore_normal_deg" in transects:
        angle = indicators.compute_wave_angle(transects.shore_normal_deg.to_numpy(), wave_direction)
        transects["wave_angle_deg"] = transects.get("wave_angle_deg", angle)
    key_columns = ["survey", "transect_id", "chainage_m", *COORDINATE_COLUMNS]
    transects = transects.assign(survey=transects.get("storm", name)).reindex(
        columns=[*key_columns, *indicators.INDICATORS, "left_out"]
    )
    is_blank = transects[[*indicators.INDICATORS, "left_out"]].isna().all(axis=1)
    transects["left_out"] = transects.left_out.astype(object).mask(is_blank, "has no indicators")
    _validate_transects(name, file, transects, mhw)
    ordered = transects.sort_values(["survey", "chainage_m", "transect_id"])
    return ordered, [sample.assign(survey=name) for sample in samples], synthetic
