"""The JSON records and the tables that the steps of the shoreline study exchange."""

from pathlib import Path
from typing import NotRequired, TypedDict

import pandas as pd

from foredune.io.result_tables import read_result_table
from foredune.studies.shoreline.config import Kernel


class MethodScores(TypedDict):
    rmse_m: float
    mae_m: float
    bias_m: float
    loss: float | None
    coverage: NotRequired[float]  # this and crps_m exist for Gaussian processes only
    crps_m: NotRequired[float]


class Calibration(TypedDict, total=False):
    widening: float  # the scale factor of the prediction intervals
    stretch: float  # the scale factor of the forecast's variability


class StageMetrics(Calibration):
    positions: int
    transects: int
    first: str
    last: str
    years_ahead: float
    origins: NotRequired[int]
    scores: dict[str, MethodScores]


class ValidationMetrics(Calibration):
    kernel: Kernel
    rolling: StageMetrics | None
    test: StageMetrics | None


class ShorelineMetrics(ValidationMetrics):
    synthetic_inputs: bool
    seaward: int
    temperature: bool
    transects: int
    positions: int
    left_out: dict[str, int]
    until: str
    years_ahead: float
    scenarios: dict[str, dict[str, float]]  # mean_change_m and median_half_width_m
    best_baseline: NotRequired[str]
    baseline_is_better: NotRequired[bool]
    cautions: NotRequired[list[str]]  # this and summary are derived from the other fields
    summary: NotRequired[list[str]]


def read_shoreline_table(path: Path) -> pd.DataFrame:
    return read_result_table(path, ["transect", "scenario"])
