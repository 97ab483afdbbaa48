"""Step: match the observations, or a twin's synthetic surveys, to the model's cells and times."""

from pathlib import Path

import numpy as np

from foredune.studies.calibrate.config import TwinConfig
from foredune.studies.calibrate.inputs.existing import read_output_file
from foredune.studies.calibrate.inputs.runs import read_first_finished_run
from foredune.studies.calibrate.inputs.surveys import read_surveys, read_volumes
from foredune.studies.calibrate.models.bed_levels import DAY_S, BedLevelSeries
from foredune.studies.calibrate.models.calendar import MorphologicalCalendar
from foredune.studies.calibrate.models.gridding import GriddedSurvey
from foredune.studies.calibrate.models.observations import ObservationSet, build_observation_set
from foredune.studies.calibrate.models.site import Site, build_site
from foredune.studies.calibrate.serialization import save_records
from foredune.studies.calibrate.site_config import DateOrDays, ObservationsConfig, SiteConfig


def build_observations(
    first_run: BedLevelSeries,
    config: SiteConfig,
    source: ObservationsConfig | TwinConfig,
    true_run: BedLevelSeries | None,
    until: DateOrDays | None,
) -> tuple[Site, ObservationSet]:
    site, calendar = build_site(first_run, config), MorphologicalCalendar(config, first_run)
    if isinstance(source, ObservationsConfig):
        surveys = list(read_surveys(source, site, config.crs))
        return site, build_observation_set(
            site, calendar, surveys, read_volumes(source), source.error_m, until
        )
    true_run = read_output_file(source.output) if source.output else true_run
    assert true_run, "a twin without an output file has a run"
    times = [calendar.require_simulated(time, "calibrate.twin.at") for time in source.at]
    times = times or [calendar.end_s]
    bed_levels = site.interpolate_bed_levels(true_run, np.array(times))
    surveys = [
        GriddedSurvey("The twin", seconds / DAY_S, bed, synthetic=True)
        for seconds, bed in zip(times, bed_levels, strict=True)
    ]
    return site, build_observation_set(site, calendar, surveys, [], 0, until)


def match_observations(
    runs_path: Path,
    truth_paths: list[Path],
    site_config: SiteConfig,
    observations: ObservationsConfig | None,
    twin: TwinConfig | None,
    until: DateOrDays | None,
    output_path: Path,
) -> None:
    source = observations or twin
    assert source, "the config requires observations or a twin"
    true_run = read_first_finished_run(truth_paths[0]) if truth_paths else None
    first_run = read_first_finished_run(runs_path)
    save_records(output_path, *build_observations(first_run, site_config, source, true_run, until))
