"""Impact on every profile of a survey, under every storm of a table or member of a forecast."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.coastal.profiles import UnusableProfileError
from foredune.coastal.storms.equivalent import FROM_SERIES, fit_equivalent_storm
from foredune.coastal.storms.hydrograph import HydrographTemplate
from foredune.errors import UserError
from foredune.io.profiles.reader import Profile
from foredune.io.tables.table import Table
from foredune.studies.dune.models.cases import ProfileTable, build_cross_product
from foredune.studies.dune.models.features import ProfileDescription, describe_profile
from foredune.studies.dune.models.guard import BREACH_FLAG, OVERWASH, OVERWASH_FLAG
from foredune.studies.dune.models.surrogate import Surrogate

MAX_CASES = 20_000_000
_OVERWASH_NOTE = "water passes the crest, so a small volume does not mean a safe dune"
NOTE_SEPARATOR = "; "
_FLAG_NOTES = {
    BREACH_FLAG: "the loss may approach the dune's volume, so a breach cannot be excluded",
    OVERWASH_FLAG: "overwash cannot be excluded",
}
_EXTRAPOLATION_NOTE = (
    "an input is outside the training range, so the regime is the worst that cannot be excluded"
)
_STORM_RANGES = {
    "hs_m": (0.01, 30),
    "tp_s": (0.5, 40),
    "surge_m": (-5, 15),
    "duration_h": (0.01, 2000),
    "sea_level_rise_m": (-1, 5),
    FROM_SERIES: (0, 1),
}


class Site(NamedTuple):
    d50_mm: float
    d90_mm: float
    forcing: HydrographTemplate


class DescribedProfiles(NamedTuple):
    table: pd.DataFrame  # every profile, with the reason as its note if it cannot be used
    usable: dict[int, ProfileDescription]  # by row

    @property
    def profile_table(self) -> ProfileTable:
        shapes = np.array([description.shape for description in self.usable.values()])
        return ProfileTable(self.table.iloc[list(self.usable)], shapes)


def select_site(surrogate: Surrogate, name: str | None) -> Site:
    sites = surrogate.metadata["sites"]
    site = next(iter(sites.values()))
    if name is not None or any(other != site for other in sites.values()):
        if name not in sites:
            raise UserError(
                f"The sites differ in tide or grain size. Set --site to one of: {', '.join(sites)}."
            )
        site = sites[name]
    return Site(site["d50_mm"], site["d90_mm"], HydrographTemplate(**site["forcing"]))


def _validate_sea_level_rise(rise: float) -> float:
    low, high = _STORM_RANGES["sea_level_rise_m"]
    if not low <= rise <= high:
        raise UserError(f"A sea-level rise of {rise:g} m is outside {low:g} to {high:g} m.")
    return rise


def parse_storms(table: Table, sea_level_rise: float) -> pd.DataFrame:
    storms = pd.DataFrame(
        {
            "storm": table.get_text("storm"),
            "sea_level_rise_m": _validate_sea_level_rise(sea_level_rise),
        }
    )
    table.reject_rows("storm", storms.storm.duplicated(), "is named twice")
    if sea_level_rise and "sea_level_rise_m" in table:
        raise UserError(f"{table.path}: has its own sea-level rise, so give no other.")
    for name, (low, high) in _STORM_RANGES.items():
        if name in table:
            storms[name] = table.parse_numbers(name)
            table.reject_rows(
                name, ~storms[name].between(low, high), f"is outside {low:g} to {high:g}"
            )
    return storms


def fit_forecast_storms(
    series: dict[str, pd.DataFrame], site: Site, sea_level_rise: float
) -> pd.DataFrame:
    rows = [
        {"storm": name, **fit_equivalent_storm(site.forcing, member)}
        for name, member in series.items()
    ]
    return pd.DataFrame(rows).assign(sea_level_rise_m=_validate_sea_level_rise(sea_level_rise))


def describe_survey(profiles: list[Profile], site: Site) -> DescribedProfiles:
    rows, usable = [], {}
    for index, profile in enumerate(profiles):
        lon, lat = profile.position or (np.nan, np.nan)
        row = {"profile_id": profile.name, "lon_deg": lon, "lat_deg": lat, "note": ""}
        try:
            usable[index] = describe_profile(profile, site.forcing.mhw_m, site.forcing.mean_level_m)
        except UnusableProfileError as error:
            rows.append({**row, "note": f"the profile {error}"})
        else:
            rows.append({**row, **usable[index].features})
    if not usable:
        raise UserError(f"No profile can be used. {rows[0]['profile_id']}: {rows[0]['note']}.")
    return DescribedProfiles(
        pd.DataFrame(rows).assign(d50_mm=site.d50_mm, d90_mm=site.d90_mm), usable
    )


def _compose_note(flags: str, overwashed: bool) -> str:
    names = set(flags.split())
    notes = [
        *[_OVERWASH_NOTE] * overwashed,
        *(text for name, text in _FLAG_NOTES.items() if name in names),
        *[_EXTRAPOLATION_NOTE] * bool(names - _FLAG_NOTES.keys()),
    ]
    return NOTE_SEPARATOR.join(notes)


def predict_impacts(
    surrogate: Surrogate, profiles: DescribedProfiles, storms: pd.DataFrame, site: Site
) -> pd.DataFrame:
    """Return a row per profile and storm. An unusable profile has NaN, and the reason as note."""
    table, storm_count = profiles.table, len(storms)
    if len(table) * storm_count > MAX_CASES:
        raise UserError(f"Profiles times storms exceeds the limit of {MAX_CASES:,} cases.")
    predictions = surrogate.predict(
        build_cross_product(profiles.profile_table, storms, site.forcing)
    )
    profile, storm = np.divmod(np.arange(len(table) * storm_count), storm_count)
    if len(profiles.usable) < len(table):
        predictions.index = pd.Index(np.flatnonzero(np.isin(profile, list(profiles.usable))))
        predictions = predictions.reindex(range(profile.size))
    flags = predictions.outside_training_range.cat
    case_notes = [
        _compose_note(text, overwashed) for text in flags.categories for overwashed in (False, True)
    ]
    notes, texts = pd.factorize(pd.Series([*table.note, *case_notes]))
    case_index = (
        len(table) + 2 * flags.codes.astype(int) + (predictions.regime.cat.codes >= OVERWASH)
    )
    note = notes[np.where(flags.codes < 0, profile, case_index)]
    predictions.insert(0, "storm", pd.Categorical.from_codes(storm, pd.Index(storms.storm)))
    predictions.insert(
        0, "profile_id", pd.Categorical.from_codes(profile, pd.Index(table.profile_id))
    )
    note_index = list(predictions).index("outside_training_range") + 1
    predictions.insert(note_index, "note", pd.Categorical.from_codes(note, texts))
    return predictions
