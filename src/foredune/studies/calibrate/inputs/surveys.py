"""Readers of the user's observations: surveys and tables of volume changes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from foredune.errors import UserError
from foredune.io.profiles.reader import read_profile_history
from foredune.io.spatial.grids import read_grids
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.survey_times import SURVEY_TIME_FIELD, parse_survey_times
from foredune.io.tables.table import Table, read_table
from foredune.studies.calibrate.models.gridding import (
    GriddedSurvey,
    interpolate_grid,
    interpolate_profile,
)
from foredune.studies.calibrate.models.site import Site
from foredune.studies.calibrate.site_config import ObservationsConfig, VolumeChangeConfig

_VOLUME_FIELDS = {
    "area": FieldSpec(["area"], "name"),
    "time": SURVEY_TIME_FIELD,
    "change": FieldSpec(["change_m3", "change_m3_per_m"], is_measured=True),
}
_OPTIONAL_VOLUME_FIELDS = {
    "error": FieldSpec(
        ["error_m3", "error_m3_per_m", "uncertainty_m3", "uncertainty_m3_per_m"],
        related=match_tokens(r"err(?:or)?|unc(?:ert\w*)?|std|sd|se|stdev|sigma|accuracy|fout"),
    ),
    "the start of each change, which must be the start of the runs": FieldSpec(
        related=match_tokens("start|from|since|begin|baseline"), allow_constant=True
    ),
}
_NO_DATA_VOLUMES = [-999, -9999, -99999, -999999, 9999, 99999, 999999]


def read_surveys(
    observations: ObservationsConfig, site: Site, crs: str | None
) -> Iterator[GriddedSurvey]:
    if observations.surveys if site.is_1d else observations.profiles:
        raise UserError(
            "calibrate.observations: a 1D model takes `profiles`, and an area model `surveys`, "
            "which may be lines of x y z points."
        )
    for source in observations.profiles:
        for profile_time, x, z in read_profile_history(
            Path(source.file),
            source,
            units=source.units,
            where=source.where,
            time_column=source.time,
            fixed_time=source.at,
        ):
            bed = interpolate_profile(
                x + source.x_offset_m, z + source.datum_offset_m, site, observations.max_gap_m
            )
            yield GriddedSurvey(source.file, profile_time, bed)
    for survey in observations.surveys:
        grids = read_grids(survey)
        if survey.at is not None and len(grids) > 1:
            raise UserError(f"{survey.file}: has {len(grids)} dated surveys, so takes no `at`.")
        for grid in grids:
            if (time := grid.time if survey.at is None else survey.at) is None:
                raise UserError(f"{survey.file}: has no date; set `at` for this file.")
            projected = grid.to_crs(crs) if crs and grid.crs else grid
            bed = interpolate_grid(projected, site, observations.max_gap_m)
            yield GriddedSurvey(survey.file, time, bed, grid.synthetic)


def _parse_volumes(table: Table, field: str) -> np.ndarray:
    volumes = table.parse_numbers(field, allow_blanks=True, max_magnitude=np.inf)
    return np.where(np.isin(volumes, _NO_DATA_VOLUMES), np.nan, volumes)


def read_volumes(observations: ObservationsConfig) -> list[VolumeChangeConfig]:
    if not isinstance(observations.volumes, str):
        return list(observations.volumes)
    table = read_table(
        Path(observations.volumes),
        _VOLUME_FIELDS,
        _OPTIONAL_VOLUME_FIELDS,
        settings=observations,
        include_unmatched=True,
    )
    changes = _parse_volumes(table, "change")
    errors = _parse_volumes(table, "error") if "error" in table else 0 * changes
    table.reject_rows("error", errors < 0, "is negative")
    return [
        VolumeChangeConfig(area=area, at=time, change_m3=change, error_m3=error)
        for area, time, change, error in zip(
            table.get_text("area"),
            parse_survey_times(table),
            changes,
            np.nan_to_num(errors),
            strict=True,
        )
        if np.isfinite(change)
    ]
