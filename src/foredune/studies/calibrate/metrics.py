"""The records in metrics.json, and in the JSON files that it is assembled from."""

from typing import NotRequired, Required, TypedDict


class DesignPoint(TypedDict, total=False):
    """A run's parameter values, and the labels that its stage adds."""

    values: Required[dict[str, float]]
    member: int  # index in the ensemble's design, or -1
    weight: float
    trajectory: int
    units: list[float]  # position in the unit hypercube
    name: str
    meaning: str
    skill: dict[str, float]  # by score
    volume_m3: dict[str, float]  # by control area


class ScreeningMetrics(TypedDict):
    chosen: list[str]
    influence: dict[str, float]
    trajectories: int
    dropped_trajectories: int


class ScoreMetrics(TypedDict):
    kind: str
    likelihood: str
    observations: int
    threshold: float
    accepted: int
    min: float
    median: float
    max: float


class ParameterMetrics(TypedDict, total=False):
    low: float
    high: float
    distribution: str
    reference: float | None
    units: str | None
    default: float | None
    model: float | None  # the value in the user's case
    ks: float  # these six need a posterior
    q05: float
    median: float
    q95: float
    ks_glue: float
    ks_emulator: float
    best_run: float | None
    truth: float | None


class EmulatorMetrics(TypedDict, total=False):
    runs: int
    objection: str | None  # why its posterior is not used
    cross_validation: dict[str, dict[str, float]]  # by score, then statistic


class ConvergenceMetrics(TypedDict):
    """KS distances between the posterior from the first `runs` runs and that from all."""

    runs: int
    distances: dict[str, dict[str, float]]  # by method, then parameter
    objection: str | None


class PeriodMetrics(TypedDict):
    coverage: dict[str, dict[str, float]]  # by kind of score, then statistic
    skill: dict[str, dict[str, float]]  # by score, then prediction
    runs: NotRequired[int]


class StageMetrics(TypedDict):
    done: int
    failed: int
    run_seconds: float
    warnings: list[str]


class CalibrationMetrics(TypedDict):
    """The calibration on one set of observations."""

    method: str | None
    accepted_runs: int
    effective_sample_size: float
    scores: dict[str, ScoreMetrics]
    parameters: dict[str, ParameterMetrics]
    correlations: list[list[float]]
    emulator: EmulatorMetrics
    fewer_runs: list[ConvergenceMetrics]
    fit: PeriodMetrics
    later: PeriodMetrics | None


class StudyMetrics(CalibrationMetrics):
    """metrics.json, apart from its `summary`."""

    engine: str
    synthetic_inputs: bool
    is_twin: bool
    volume_units: str
    report_day: float
    report_date: str | None
    runs: dict[str, StageMetrics]
    ensemble_runs: int
    screening: ScreeningMetrics | None
    volumes: dict[str, dict[str, dict[str, float]]]  # by weighting, control area, then quantile
    optimal_sets: list[DesignPoint]
    forcing: list[DesignPoint]
    check: PeriodMetrics | None
    twin: CalibrationMetrics | None
    notes: list[str]


class EmulatorResult(EmulatorMetrics, total=False):
    proposed: list[dict[str, float]]
    held_out: dict[str, list[float]]  # cross-validated skill, by score
    indices: list[dict[str, str | float]]  # rows of sobol_indices.csv


class PosteriorDistribution(TypedDict):
    marginals: list[list[float]]
    correlations: list[list[float]]
    parameters: dict[str, ParameterMetrics]


class PosteriorResult(TypedDict):
    """posterior.json."""

    chosen: list[str]
    scores: dict[str, ScoreMetrics]
    effective_sample_size: float
    accepted: list[DesignPoint]
    emulator: EmulatorResult | None
    posteriors: dict[str, PosteriorDistribution]  # by method
    optimal_sets: list[DesignPoint]
    fewer_runs: list[ConvergenceMetrics]
    notes: list[str]


class IntervalResult(TypedDict):
    """bands.json."""

    weighting: str
    runs: int
    notes: list[str]
    calibration: PeriodMetrics
    later: PeriodMetrics
