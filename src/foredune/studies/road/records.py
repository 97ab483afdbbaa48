"""The JSON records and the tables that the steps of the road study exchange."""

from pathlib import Path
from typing import TypedDict

import pandas as pd

from foredune.io.result_tables import read_result_table

COORDINATE_COLUMNS = ["longitude_deg", "latitude_deg"]


class SiteMetadata(TypedDict):
    mhw_m: float | None
    wave_direction_deg: float | None
    synthetic_inputs: bool


class StormSummary(TypedDict):
    survey: str
    unmatched_rows: int  # rows of the impact record that cover no usable transect
    observations: int
    impacted: int
    unscored: str | None  # the reason, if the storm gets no score of its own


class CaseSummary(SiteMetadata):
    storms: dict[str, StormSummary]
    absent_indicators: list[str]
    extent: str


class ValidationMetrics(TypedDict):
    storms: dict[str, StormSummary]
    blocks: int
    block_m: float
    pooled: dict[str, dict[str, dict[str, float | None]]]  # by protocol, model and metric


class RoadMetrics(SiteMetadata):
    summary: list[str]
    answers: list[str]
    verdict: list[str]
    cautions: list[str]
    survey: str
    storms: dict[str, dict[str, float | None]]  # the forcing of each forecast storm
    miss_cost: float
    threshold: float
    validation: ValidationMetrics | None


def read_road_table(path: Path) -> pd.DataFrame:
    return read_result_table(path, ["survey", "transect_id", "left_out", "note"])
