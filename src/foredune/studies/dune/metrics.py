"""The records of metrics.json. Their keys are a released format."""

from typing import NotRequired, TypedDict

from foredune.coastal.skill import SkillScores

# `cases`, and the `interval_coverage` and `mean_width` of each measure.
IntervalSummary = dict[str, int | dict[str, float | None]]


class ForcingRecord(TypedDict):
    """A `HydrographTemplate`, as stored here and in model.json."""

    mean_level_m: float
    mhw_m: float
    tide_period_h: float
    hs_threshold_m: float
    surge_shape: list[float]


class TideSummary(TypedDict):
    """A station's entry in tides.json."""

    mean_level_m: float
    mhw_m: float
    period_h: float
    number: int  # the station's index in records.nc
    synthetic: bool


class ClimateSummary(TypedDict):
    note: str
    position: list[float] | None  # longitude and latitude
    first_day: str
    last_day: str
    observed_years: float
    hs_threshold_m: float
    surge_threshold_m: float | None
    storms: int
    storms_per_year: float
    shore_normal_deg: float
    left_out_as_offshore: int
    left_out_for_low_surge: int
    caps: dict[str, float]
    tails: dict[str, dict[str, float]]  # by variable: threshold, shape, scale and ks_p_value


class StationSummary(TideSummary, ClimateSummary):
    """A station's entry in climate.json."""

    simulated: int
    rejected: dict[str, int]  # draws, by cap
    forcing: ForcingRecord


class StageStatistics(TypedDict):
    done: int
    failed: int
    run_seconds: float
    warnings: list[str]


class IntervalScores(SkillScores):
    interval_coverage: float | None


class CountedScores(SkillScores):
    cases: int


class DevScores(IntervalScores, CountedScores):
    """The `SkillScores` are over the eroding cases. The last two keys are for validation only."""

    lines: int
    eroding_cases: int
    accuracy: float
    coverage_of_small: float | None
    coverage_of_large: float | None
    small_up_to_m3_per_m: float | None
    rmse_above_scatter: NotRequired[float | None]
    member_skills: NotRequired[list[float | None]]


class SurrogateScores(TypedDict):
    validation: DevScores
    validation_surveyed: DevScores
    calibration: DevScores
    hindcasts: dict[str, dict[str, DevScores]]  # by storm: all_profiles and validation_lines


class OtherMeasureScores(TypedDict):
    measures: dict[str, IntervalScores]
    regime_accuracy: float
    overtopped_cases: int
    overtopping_missed: int


class GuardScores(TypedDict):
    cases: int
    flagged_fraction: float
    flagged: IntervalSummary
    unflagged: IntervalSummary
    by_flag: dict[str, IntervalSummary]
    overwashed_cases: int
    unflagged_missed_overwash: int
    unflagged_missed_overwash_fraction: float
    false_overwash: int


class DuneMetrics(TypedDict):
    summary: list[str]
    engine: str
    synthetic_inputs: bool
    method: str
    surrogates: dict[str, SurrogateScores]  # by method
    seed_scatter_m3_per_m: float | None
    other_answers: OtherMeasureScores
    guard: dict[str, GuardScores]  # by role
    measured: CountedScores
    training_regimes: dict[str, int]
    profiles: dict[str, int]
    stations: dict[str, StationSummary]
    runs: dict[str, StageStatistics]
