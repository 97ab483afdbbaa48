"""Observations as changes since the start, on the model's cells and in morphological time."""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from foredune.errors import UserError, suggest_name
from foredune.studies.calibrate.models.bed_levels import BedLevelSeries
from foredune.studies.calibrate.models.calendar import MorphologicalCalendar
from foredune.studies.calibrate.models.gridding import GriddedSurvey
from foredune.studies.calibrate.models.site import Site, describe_bounds
from foredune.studies.calibrate.models.survey_extent import find_extents, measure_coverage
from foredune.studies.calibrate.site_config import DateOrDays, VolumeChangeConfig

MAX_SURVEYS = 500
_NO_SURVEY = -1
_MAX_MEDIAN_OFFSET_M = 0.5
_MAX_OVERLAP_RMS_M = 0.2


@dataclass(frozen=True)
class ObservationSet:
    KEY_PREFIX: ClassVar[str] = "Observed."

    times: np.ndarray  # (survey,), in seconds
    bed: np.ndarray  # (survey, cell): levels, with NaN in the gaps
    bed_error: float
    extents: np.ndarray  # of observed and modelled volumes; see `Site.compute_volume_changes`
    shoreline: np.ndarray  # (survey, transect)
    volume: np.ndarray  # (observed volume,), as are all `volume_*` fields
    volume_error: np.ndarray
    volume_time: np.ndarray
    volume_date: np.ndarray
    volume_area: np.ndarray  # index of the control area
    volume_survey: np.ndarray  # index of the survey whose extent it covers, or `_NO_SURVEY`
    volume_share: np.ndarray  # fraction of the control area that lies in that extent
    until_s: float
    notes: np.ndarray
    synthetic: bool

    def compute_predictions(self, site: Site, run: BedLevelSeries) -> dict[str, np.ndarray]:
        """Return the value in `run` of every observation, by kind of score."""
        bed_levels = site.interpolate_bed_levels(run, self.times)
        volume, is_direct = np.empty(self.volume.size), self.volume_survey == _NO_SURVEY
        in_extents = site.compute_volume_changes(bed_levels, self.extents)
        volume[~is_direct] = in_extents[
            self.volume_survey[~is_direct], self.volume_area[~is_direct]
        ]
        times, rows = np.unique(self.volume_time[is_direct], return_inverse=True)
        in_areas = site.compute_volume_changes(run.interpolate(times))
        volume[is_direct] = in_areas[rows, self.volume_area[is_direct]]
        shoreline = (
            site.compute_shoreline_changes(bed_levels) if self.times.size else self.shoreline
        )
        return {"bed": bed_levels - site.initial, "shoreline": shoreline, "volume": volume}


def _merge_surveys(
    earlier: np.ndarray, survey: GriddedSurvey, site: Site, notes: list[str]
) -> np.ndarray:
    """Fill the gaps of the bed levels `earlier` from `survey`, which has the same time."""
    differences = (survey.bed - earlier)[np.isfinite(survey.bed - earlier)]
    if differences.size and (rms := np.sqrt(np.mean(differences**2))) > _MAX_OVERLAP_RMS_M:
        conflict = (
            f"{survey.source} at {survey.time} differs from another survey of that time by "
            f"{rms:.2f} m (RMS) where they overlap."
        )
        smaller_size = min(np.isfinite(bed).sum() for bed in (earlier, survey.bed))
        if site.is_1d and 2 * differences.size > smaller_size:
            raise UserError(
                f"{conflict} A 1D model has one survey line: list only that line in "
                "calibrate.observations.profiles, or correct the time in `at`."
            )
        notes.append(f"{conflict} The one that is listed first is used there.")
    return np.where(np.isnan(earlier), survey.bed, earlier)


def _group_by_time(
    surveys: list[GriddedSurvey], site: Site, calendar: MorphologicalCalendar, notes: list[str]
) -> dict[float, np.ndarray]:
    """Return bed levels by time in seconds. Simultaneous surveys are merged."""
    bed_levels: dict[float, np.ndarray] = {}
    for survey in surveys:
        if np.isnan(survey.bed).all():
            raise UserError(
                f"{survey.source}: lies outside the model, whose {describe_bounds(site.x, site.y)}."
            )
        if abs(offset := np.nanmedian(survey.bed - site.initial)) > _MAX_MEDIAN_OFFSET_M:
            notes.append(
                f"{survey.source} has a median offset of {offset:+.1f} m from the initial bed "
                "level. Check its datum, units and position."
            )
        if calendar.is_simulated(seconds := calendar.to_seconds(survey.time)):
            earlier = bed_levels.get(seconds := min(seconds, calendar.end_s), survey.bed)
            bed_levels[seconds] = _merge_surveys(earlier, survey, site, notes)
        elif seconds:
            notes.append(
                f"{survey.source} at {survey.time} is excluded: {calendar.describe_period()}."
            )
    if len(bed_levels) > MAX_SURVEYS:
        raise UserError(
            f"calibrate.observations: {len(bed_levels)} surveys; the limit is {MAX_SURVEYS}."
        )
    return dict(sorted(bed_levels.items()))


def build_observation_set(
    site: Site,
    calendar: MorphologicalCalendar,
    surveys: list[GriddedSurvey],
    volume_changes: list[VolumeChangeConfig],
    error_m: float,
    until: DateOrDays | None,
) -> ObservationSet:
    notes: list[str] = []
    by_time = _group_by_time(surveys, site, calendar, notes)
    bed_levels = np.array(list(by_time.values()), "f4").reshape(len(by_time), site.x.size)
    extents = find_extents(site, bed_levels)
    surveyed_volumes = site.compute_volume_changes(bed_levels, extents)
    rows: list[tuple[float, ...]] = []
    for (survey, time), area in product(enumerate(by_time), range(len(site.names))):
        size, fraction = measure_coverage(site, bed_levels[survey], extents[:, survey], area)
        if fraction:
            rows.append(
                (surveyed_volumes[survey, area], error_m * size, time, area, survey, fraction)
            )
    for volume in volume_changes:
        if volume.area not in site.names:
            raise UserError(
                f"calibrate.observations.volumes: '{volume.area}' is not one of the areas."
                f"{suggest_name(volume.area, site.names)}"
            )
        if calendar.is_simulated(seconds := calendar.to_seconds(volume.at)):
            time, area = min(seconds, calendar.end_s), site.names.index(volume.area)
            rows.append((volume.change_m3, volume.error_m3, time, area, _NO_SURVEY, 1))
        elif seconds:
            notes.append(
                f"The volume of {volume.area} at {volume.at} is excluded: "
                f"{calendar.describe_period()}."
            )
    if not (rows or by_time):
        raise UserError(
            f"calibrate.observations: none falls after the start, and {calendar.describe_period()}."
        )
    changes, errors, times, areas, survey_indices, fractions = (
        np.array(rows, float).reshape(-1, 6).T
    )
    notes += calendar.describe_output_gaps(np.r_[times, list(by_time)])
    return ObservationSet(
        times=np.array(list(by_time), float),
        bed=bed_levels,
        bed_error=error_m,
        extents=extents,
        shoreline=site.compute_shoreline_changes(bed_levels, is_surveyed=True)
        if by_time
        else np.empty((0, 0)),
        volume=changes,
        volume_error=errors,
        volume_time=times,
        volume_date=calendar.to_dates(times),
        volume_area=areas.astype(int),
        volume_survey=survey_indices.astype(int),
        volume_share=fractions,
        until_s=np.inf if until is None else calendar.require_simulated(until, "calibrate.until"),
        notes=np.array(list(dict.fromkeys(notes)), str),
        synthetic=any(survey.synthetic for survey in surveys),
    )
