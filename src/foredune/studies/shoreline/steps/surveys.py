"""Step: read shorelines or a table as cleaned positions on transects in alongshore order."""

from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd

from foredune.errors import UserError, suggest_name
from foredune.io.result_tables import write_table
from foredune.io.shorelines.reader import read_positions
from foredune.io.spatial.vectors import LONGITUDE_LATITUDE
from foredune.studies.shoreline.config import MAX_DATES, MAX_POSITIONS, SurveySourceConfig
from foredune.studies.shoreline.days import DAYS_PER_YEAR, to_dates, to_days
from foredune.studies.shoreline.inputs import cleaning, geometry


class CleanedSurveys(NamedTuple):
    positions: pd.DataFrame
    transects: pd.DataFrame
    left_out: pd.DataFrame


def _read_source(
    sources: SurveySourceConfig, lines: gpd.GeoSeries | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if sources.shorelines:
        return geometry.find_crossings(sources.shorelines, lines, sources.distance_increases)
    assert sources.table
    positions = read_positions(sources.table)
    if sources.transects and lines is not None:
        for name in positions.transect.cat.categories.difference(lines.index):
            raise UserError(
                f"{sources.transects.file}: has no transect '{name}', which {sources.table.file} "
                f"has.{suggest_name(name, lines.index)}"
            )
    return positions, positions[:0]


def _locate_transects(positions: pd.DataFrame, lines: gpd.GeoSeries | None) -> pd.DataFrame:
    """Return the transects in alongshore order, each at its point on the baseline shoreline."""
    first = positions.sort_values(["time", "position_m"]).groupby("transect", observed=True).first()
    first = first.set_axis(first.index.astype(str))
    transects = first.reindex(columns=["alongshore_m", "longitude", "latitude"])
    if lines is None:
        return transects.sort_values("alongshore_m", kind="stable")
    points = geometry.interpolate_points(lines[first.index].to_numpy(), first.position_m.to_numpy())
    order = geometry.sort_alongshore(points)
    transects, points = transects.iloc[order], points[order]
    degrees = gpd.GeoSeries.from_xy(*points.T, crs=lines.crs).to_crs(LONGITUDE_LATITUDE)
    return transects.assign(
        alongshore_m=np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()],
        longitude=degrees.x.to_numpy(),
        latitude=degrees.y.to_numpy(),
    )


def _summarise_transects(rows: pd.DataFrame, transects: pd.DataFrame) -> pd.DataFrame:
    groups = rows.groupby("transect")
    first, last = groups.first(), groups.last()
    return (
        transects.iloc[first.index]
        .reset_index()
        .assign(
            surveys=groups.size().to_numpy(),
            baseline_time=to_dates(first.day),
            last_time=to_dates(last.day),
            baseline_m=first.position_m.to_numpy(),
            net_movement_m=last.change_m.to_numpy(),
            end_point_rate_m_per_yr=(
                last.change_m / (last.day - first.day) * DAYS_PER_YEAR
            ).to_numpy(),
        )
    )


def clean_surveys(sources: SurveySourceConfig) -> CleanedSurveys:
    config, source_file = sources.cleaning, sources.list_survey_files()[0]
    lines = geometry.read_transects(sources.transects, sources.crs) if sources.transects else None
    raw_positions, extra_crossings = _read_source(sources, lines)
    if len(raw_positions) > MAX_POSITIONS:
        raise UserError(f"{source_file}: has more than the limit of {MAX_POSITIONS:,} positions.")
    exclusions = []

    def record_exclusions(
        names: pd.Index | pd.Series, days: np.ndarray | None, reason: str
    ) -> None:
        times = "" if days is None else to_dates(days)
        exclusions.append(pd.DataFrame({"transect": list(names), "time": times, "reason": reason}))

    record_exclusions(
        extra_crossings.transect, to_days(extra_crossings.time), "a further crossing in one survey"
    )
    is_before_baseline = raw_positions.time.dt.year < (config.baseline_year or 0)
    record_exclusions(
        raw_positions.transect[is_before_baseline],
        to_days(raw_positions.time[is_before_baseline]),
        "before the baseline year",
    )
    if is_before_baseline.all():
        raise UserError(f"{source_file}: has no positions, or none from the baseline year on.")
    transects = _locate_transects(raw_positions := raw_positions[~is_before_baseline], lines)
    record_exclusions(
        raw_positions.transect.cat.categories.difference(transects.index), None, "no positions"
    )
    transect_index = transects.index.get_indexer(raw_positions.transect.astype(str))
    rows = raw_positions.assign(transect=transect_index, day=to_days(raw_positions.time))
    rows = rows[["transect", "day", "position_m", "uncertainty_m"]].drop_duplicates()
    duplicates = rows[rows.duplicated(["transect", "day"])]
    record_exclusions(
        transects.index[duplicates.transect],
        duplicates.day,
        "averaged with another on the same day",
    )
    rows = rows.groupby(["transect", "day"], as_index=False).mean()

    def exclude_rows(mask: pd.Series, reason: str) -> pd.DataFrame:
        record_exclusions(transects.index[rows.transect[mask]], rows.day[mask], reason)
        return rows[~mask]

    if config.outlier_sd:
        rows = exclude_rows(
            cleaning.find_outliers(rows, config.outlier_sd, sources.seaward), "an outlier"
        )
    rows = exclude_rows(cleaning.find_excess_dates(rows), f"thinned to {MAX_DATES} dates")
    survey_counts = rows.groupby("transect").day.transform("size")
    if survey_counts.max() < config.min_surveys:
        raise UserError(
            f"{source_file}: no transect has {config.min_surveys} surveys; the most is "
            f"{survey_counts.max()}. Lower shoreline.cleaning.min_surveys; its minimum is 2."
        )
    rows = exclude_rows(
        survey_counts < config.min_surveys, f"fewer than {config.min_surveys} surveys"
    )
    if config.smooth_m:
        if transects.alongshore_m.isna().any():
            raise UserError(f"{source_file}: smoothing needs `transects` or a column alongshore_m.")
        rows["position_m"] = cleaning.smooth_alongshore(
            rows, transects.alongshore_m.to_numpy(), config.smooth_m
        )
    rows["change_m"] = sources.seaward * cleaning.compute_change(rows) + 0
    positions = rows.assign(transect=transects.index[rows.transect], day=to_dates(rows.day))
    left_out = pd.concat(exclusions).sort_values(["reason", "transect", "time"])
    return CleanedSurveys(
        positions.rename(columns={"day": "time"}), _summarise_transects(rows, transects), left_out
    )


def read_surveys(
    sources: SurveySourceConfig, positions_path: Path, transects_path: Path, left_out_path: Path
) -> None:
    for path, table in zip(
        (positions_path, transects_path, left_out_path), clean_surveys(sources), strict=True
    ):
        write_table(path, table)
