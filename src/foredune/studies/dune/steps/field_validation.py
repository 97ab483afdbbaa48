"""Step: compare predictions with the erosion between pre-storm and post-storm surveys."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.impact_measures import compute_dune_erosion_volume
from foredune.coastal.profiles import clip_profile, is_oriented_seaward, reverse_profile
from foredune.coastal.storms.equivalent import fit_equivalent_storm
from foredune.coastal.storms.events import to_elapsed_hours
from foredune.errors import UserError
from foredune.io.config import ProfileFileConfig, ProfileSetConfig
from foredune.io.files import read_json
from foredune.io.profiles.reader import Profile, read_survey
from foredune.io.result_tables import read_result_table, write_table
from foredune.studies.dune.config import MeasuredStormConfig
from foredune.studies.dune.models.predict import describe_survey, predict_impacts, select_site
from foredune.studies.dune.models.stations import read_station_records
from foredune.studies.dune.models.surrogate import Surrogate
from foredune.studies.dune.steps.storms import find_storm_on_day

_MARGIN = pd.Timedelta(hours=3)  # so that a short storm has a high water too
_COLUMNS = [
    "storm",
    "line",
    "measured_dev_m3_per_m",
    "dev_m3_per_m",
    "lower_m3_per_m",
    "upper_m3_per_m",
    "filled_tp_h",
    "filled_level_h",
]


def _read_profiles_by_line(survey: ProfileFileConfig) -> dict[str, Profile]:
    profiles = read_survey(survey)
    line, profile_count = Counter(profile.line for profile in profiles).most_common(1)[0]
    if profile_count > 1:
        raise UserError(
            f"{survey.file}: has {profile_count} profiles of line {line}, but only one is allowed."
        )
    return {profile.line: profile for profile in profiles}


def compute_measured_volume(before: Profile, after: Profile, mhw: float, level: float) -> float:
    """Return the DEV above `level` where both surveys overlap.

    It is NaN unless `after` extends from below `level` to halfway between it and the crest.
    """
    is_reversed = is_oriented_seaward(before.z, mhw, before.x_increases)
    (x, z), (after_x, after_z) = (
        reverse_profile(profile.x, profile.z) if is_reversed else (profile.x, profile.z)
        for profile in (before, after)
    )
    if (
        after_x.size < 2
        or after_z[0] > level
        or after_x[-1] < x[np.argmax(z > level + (z.max() - level) / 2)]
    ):
        return np.nan
    common_x = np.union1d(
        clip_profile(x, z, max(x[0], after_x[0]), min(x[-1], after_x[-1]))[0],
        after_x.clip(x[0], x[-1]),
    )
    return compute_dune_erosion_volume(
        common_x, np.interp(common_x, x, z), np.interp(common_x, after_x, after_z), level
    )


def compare_measured(
    storms: dict[str, MeasuredStormConfig],
    profile_sets: dict[str, ProfileSetConfig],
    model_directory: Path,
    records_path: Path,
    tides_path: Path,
    observed_path: Path,
    table_path: Path,
) -> None:
    surrogate, tables = Surrogate.load(model_directory), []
    for name, storm in storms.items():
        site, station = select_site(surrogate, storm.site), profile_sets[storm.site].station
        observed = read_result_table(observed_path).astype(
            {"start": "datetime64[s]", "end": "datetime64[s]"}
        )
        event = find_storm_on_day(
            f"dune.measured.{name}", station, observed[observed.station == station], storm.day
        )
        series = read_station_records(records_path, read_json(tides_path)[station]).hourly
        series = series[event.start - _MARGIN : event.end + _MARGIN]
        series.index = pd.Index(to_elapsed_hours(series))

        before, after = _read_profiles_by_line(storm.before), _read_profiles_by_line(storm.after)
        lines = [line for line in before if line in after]
        if not lines:
            raise UserError(f"dune.measured.{name}: the two surveys have no line in common.")
        profiles = describe_survey([before[line] for line in lines], site)
        conditions = {
            "storm": name,
            "sea_level_rise_m": 0,
            **fit_equivalent_storm(site.forcing, series),
        }
        cases = predict_impacts(surrogate, profiles, pd.DataFrame([conditions]), site).assign(
            line=lines
        )
        cases["measured_dev_m3_per_m"] = pd.Series(
            {
                row: compute_measured_volume(
                    before[lines[row]], after[lines[row]], site.forcing.mhw_m, series.level_m.max()
                )
                for row in profiles.usable
            }
        )
        if cases.measured_dev_m3_per_m.isna().all():
            raise UserError(
                f"dune.measured.{name}: no later profile runs from the beach to the dune. "
                "Check x and the datum."
            )
        cases = cases.assign(filled_tp_h=event.filled_tp_h, filled_level_h=event.filled_level_h)
        tables.append(cases[_COLUMNS].dropna())
    write_table(table_path, pd.concat(tables) if tables else pd.DataFrame(columns=_COLUMNS))
