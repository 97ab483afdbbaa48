"""The columns of a profile table, and validation that no other column affects the result."""

import re

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.missing_values import find_survey_gaps
from foredune.io.tables.candidates import is_constant_within
from foredune.io.tables.cells import Table
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.units import METRES_PER_UNIT, split_unit

MAX_DISTANCE = 20_000  # the largest plausible cross-shore distance, in the file's unit
PROFILE_NAMES = ["profile_id", "profileid", "profile", "transect", "transect_id", "profile_name"]
LINE_NAMES = ["line", "line_id"]
DISTANCE_NAMES = ["chainage", "distance", "cross_shore", "cross_shore_distance", "dist"]
_NORTHING_NAMES = ["y", "northing", "north"]
_MIN_MAP_COORDINATE = 50_000
_MAX_OBLIQUITY = 0.15  # of y against x; it makes x 1 % shorter than the distance
_MIN_SURVEY_POINTS = 4
_MIN_OVERLAP = 0.5  # of a profile's length
_MIN_ROUGHNESS_M = 0.01
_DISTANCE_COLUMN = re.compile(r"dist|chain|afstand|abstand|offset|station|cross_?shore|^s$")
_TIME_OF_DAY = re.compile(r"(?<=\d)[ T]+\d\d?:\d\d.*")
_DATE_COLUMN = re.compile(r"date|datum|time|year|jaar|epoch")


def _get_profile_names(table: Table) -> np.ndarray:
    return table.cells["id"].to_numpy() if "id" in table else np.full(len(table.cells), "", object)


def _is_easting(table: Table, x: np.ndarray) -> bool:
    """Whether `x` is a map coordinate: very large, or on lines that are oblique to its axis."""
    if 2 * np.count_nonzero(np.abs(x) > _MIN_MAP_COORDINATE) > np.isfinite(x).sum():
        return True
    if "y" not in table or (
        table.get_normalised_name("y").startswith("north") and "easting" in table
    ):
        return False
    y = table.parse_numbers("y", allow_blanks=True)
    points = pd.DataFrame({"x": x, "y": y, "name": _get_profile_names(table)})
    profile_points = points.dropna().sort_values("x").groupby("name")
    extents = (profile_points.last() - profile_points.first()).abs()
    return bool((extents.y > _MAX_OBLIQUITY * extents.x).any())


def _validate_no_longer_distance(table: Table, field: str) -> None:
    """Raise UserError if an unread distance spans more than x, which is then only a component."""
    for other in table.unmatched_fields:
        if not _DISTANCE_COLUMN.search(table.get_normalised_name(other)):
            continue
        columns = table.cells[[field, other]].apply(pd.to_numeric, errors="coerce")
        profiles = columns.groupby(_get_profile_names(table))
        lengths = profiles.max() - profiles.min()
        ratios = lengths[other] / lengths[field]
        if ((ratios > 1.01) & ~np.isclose(ratios, 1 / METRES_PER_UNIT["ft"], 0.01)).any():
            raise UserError(
                f"{table.path}: columns '{table.column_names[field]}' and "
                f"'{table.column_names[other]}' are both candidates for the distance along a "
                "profile, and differ. Name one with `x`."
            )


def _filter_distance_candidates(table: Table, candidates: list[str]) -> list[str]:
    """Drop an easting, and a chainage along the coast, which is the same all along a profile."""

    def is_distance(field: str) -> bool:
        if split_unit(table.column_names[field])[0] == "x":
            return not _is_easting(table, table.parse_numbers(field, allow_blanks=True))
        return len(candidates) == 1 or not is_constant_within(
            table.cells[field], _get_profile_names(table)
        )

    remaining = list(filter(is_distance, candidates))
    if not remaining:
        raise UserError(
            f"{table.path}: column '{table.column_names[candidates[0]]}' holds map coordinates, "
            "not the distance along a profile. Add a column chainage with that distance, or name "
            "the column that holds it with `x`."
        )
    if len(remaining) == 1 and split_unit(table.column_names[remaining[0]])[0] == "x":
        _validate_no_longer_distance(table, remaining[0])
    return remaining


X_FIELD = FieldSpec(
    ["x", *DISTANCE_NAMES], "quantity", filter_candidates=_filter_distance_candidates
)
Z_FIELD = FieldSpec(["z", "elevation", "elev", "bed_level"], "quantity", is_measured=True)
# What decides whether x is an easting, and the columns that would change z.
CONTEXT_FIELDS = {
    "y": FieldSpec(_NORTHING_NAMES, "quantity", generic=_NORTHING_NAMES),
    "easting": FieldSpec(["easting", "east"], "quantity", generic=["east"]),
    "a correction of the elevations": FieldSpec(
        related=r"^(?:(?:z|elevation|vertical|datum)_(?:offset|shift|correction)|correction)(?:_|$)"
    ),
    "several vertical datums": FieldSpec(
        related=match_tokens("v(?:ert(?:ical)?)?_?datum", "(?:z|elevation|height)_datum"),
        allow_constant=True,
    ),
}
NUMERIC_FIELDS = ("x", "z", "y", "easting")


def convert_elevations(table: Table, x: np.ndarray, raw_z: np.ndarray, scale: float) -> np.ndarray:
    """Return `raw_z` in metres, with NaN for missing-value codes. `x` is in metres."""
    gaps = find_survey_gaps(table.path, _get_profile_names(table), x, raw_z, scale)
    return np.where(gaps, np.nan, raw_z * scale)


def _measure_roughness(x: np.ndarray, z: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return each point's distance from the line between its neighbours in the same group."""
    order = np.lexsort((x, groups))
    x, z, groups = x[order], z[order], groups[order]
    widths = x[2:] - x[:-2]
    weights = np.divide(x[1:-1] - x[:-2], widths, np.full(widths.size, 0.5), where=widths > 0)
    residuals = np.abs(z[1:-1] - z[:-2] - weights * (z[2:] - z[:-2]))
    roughness = np.full(x.size, np.nan)
    roughness[order[1:-1]] = np.where(groups[2:] == groups[:-2], residuals, np.nan)
    return roughness


def _find_merged_profile(
    x: np.ndarray, z: np.ndarray, profiles: np.ndarray, labels: np.ndarray, *, is_column: bool
) -> int | None:
    """Return a row of the first profile that `labels` divide into several surveys.

    Its segments cover the same distances, and either are blocks of rows under a column's labels, or
    are smoother apart than together. Labels such as a sediment type meet neither condition.
    """
    segments = pd.factorize(profiles * (labels.max() + 1) + labels)[0]
    if segments.max() == profiles.max() or (segments.max() + 1) * _MIN_SURVEY_POINTS > x.size:
        return None
    points = pd.DataFrame({"x": x, "profile": profiles})
    points["rank"] = points.groupby("profile").cumcount()
    spans = points.groupby(segments).agg(
        profile=("profile", "first"),
        low=("x", "min"),
        high=("x", "max"),
        start=("rank", "min"),
        end=("rank", "max"),
        size=("x", "size"),
    )
    spans = spans[spans["size"] >= _MIN_SURVEY_POINTS]
    spans = spans.assign(
        length=spans.high - spans.low, gaps=spans.end - spans.start + 1 - spans["size"]
    )
    totals = spans.groupby("profile").agg(
        {"length": "sum", "low": "min", "high": "max", "gaps": "sum"}
    )
    totals = totals[totals.length > (1 + _MIN_OVERLAP) * (totals.high - totals.low)]
    if totals.empty:
        return None
    roughness = pd.DataFrame(
        {
            "together": _measure_roughness(x, z, profiles),
            "apart": _measure_roughness(x, z, segments),
        }
    )
    means = roughness.dropna().groupby(points.profile).mean().reindex(totals.index)
    is_merged = means.together > 1.2 * means.apart + _MIN_ROUGHNESS_M
    is_merged |= (totals.gaps == 0) & is_column
    return int(np.argmax(profiles == is_merged.idxmax())) if is_merged.any() else None


def _label_traverses(x: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Number the runs of rows in which x keeps its direction within a profile."""
    order = np.argsort(profiles, kind="stable")
    steps = pd.Series(np.sign(np.diff(x[order]))).replace(0, np.nan).ffill().fillna(0).to_numpy()
    turns = np.r_[False, False, steps[1:] * steps[:-1] < 0][: x.size]
    labels = np.empty(x.size, int)
    labels[order] = np.cumsum(turns & ~np.roll(turns, 1))  # a jump back turns twice
    return labels


def read_survey_labels(table: Table, field: str) -> np.ndarray:
    """Return the column as text. Times that differ from point to point are cut to their dates."""
    codes, cells = pd.factorize(table.cells[field].to_numpy())
    labels = [str(cell).strip() for cell in cells]
    if len(labels) * _MIN_SURVEY_POINTS > codes.size:
        labels = [_TIME_OF_DAY.sub("", label) for label in labels]
    return np.array(labels, object)[codes]


def _is_date_column(table: Table, field: str) -> bool:
    """Whether the column name suggests a time, and the first value has a year."""
    has_year = re.search(r"(?:1[89]|2[01])\d\d", str(table.cells[field].iloc[0]))
    return bool(has_year and _DATE_COLUMN.search(table.get_normalised_name(field)))


def _validate_traverses(
    table: Table, x: np.ndarray, z: np.ndarray, names: np.ndarray, remedy: str
) -> None:
    """Raise UserError if the order of the rows shows several surveys under one name."""
    is_same = names[1:] == names[:-1]
    steps = np.diff(x)[is_same]
    is_contiguous = pd.Index(names[np.r_[True, ~is_same]]).is_unique
    if is_contiguous and ((steps >= 0).all() or (steps <= 0).all()):
        return
    profiles = pd.factorize(names)[0]
    row = _find_merged_profile(x, z, profiles, _label_traverses(x, profiles), is_column=False)
    if row is not None:
        raise UserError(
            f"{table.path}: profile {names[row]} covers the same x several times, with different "
            f"z, as repeat surveys or different lines do. {remedy}"
        )


def split_surveys(
    table: Table, x: np.ndarray, z: np.ndarray, names: np.ndarray, remedy: str
) -> np.ndarray:
    """Return `names`, each row's profile, with the date appended if an unread one divides them.

    `x` and `z` are in metres. Raises UserError, ending in `remedy`, if another column or the order
    of the rows divides a profile into several surveys or lines.
    """
    has_level = ~np.isnan(z)
    if has_level.sum() < 2 * _MIN_SURVEY_POINTS:
        return names
    x, z = x[has_level], z[has_level]
    dates = {field: _is_date_column(table, field) for field in table.unmatched_fields}
    profiles = pd.factorize(names[has_level])[0] if dates else np.empty(0, int)
    for field in sorted(dates, key=lambda field: not dates[field]):
        cells = read_survey_labels(table, field) if dates[field] else table.cells[field].to_numpy()
        labels = pd.factorize(cells[has_level], use_na_sentinel=False)[0]
        if (row := _find_merged_profile(x, z, profiles, labels, is_column=True)) is None:
            continue
        if not dates[field]:
            raise UserError(
                f"{table.path}: column '{table.column_names[field]}' divides profile "
                f"{names[has_level][row]} into several surveys or lines. {remedy} If it is "
                "irrelevant, list it in `ignore_columns`."
            )
        names = names + " " + cells
        profiles = pd.factorize(names[has_level])[0]
    _validate_traverses(table, x, z, names[has_level], remedy)
    return names
