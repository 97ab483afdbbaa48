"""The structure of metrics.json, and of the saved model's model.json."""

from typing import NotRequired, TypedDict

from foredune.studies.beach_state.config import Backbone, Mode, Period


class CatalogSummary(TypedDict):
    classes: list[str]
    images: int
    kept: int
    removed: dict[str, int]  # by reason
    labelled: int
    labelled_removed: int
    without_time: int
    group: Period | None  # None if the labelled images have no times
    synthetic_inputs: bool


class ClassScore(TypedDict):
    label: str
    f1: float


class Skill(TypedDict):
    """The JSON also holds the other columns of the variant's row in scores.csv."""

    images: int
    accuracy: float
    f1: float
    f1_low: float
    f1_high: float
    weakest: ClassScore


class ModelMetadata(TypedDict):
    """model.json also has a header with `kind`, `format` and `sha256`."""

    classes: list[str]
    backbone: Backbone
    pretrained: str
    mode: Mode
    size: int
    crop: list[float]
    temperature: float
    assumed_shares: list[float]  # the class priors under which the probabilities are calibrated
    pseudo_labels: int
    group: Period | None
    skill: dict[str, Skill]  # by protocol: "folds", and "test" if there are test images
    milliseconds_per_image: dict[Backbone, float]
    synthetic_inputs: bool
    saved: NotRequired[bool]  # in metrics.json: whether the config names an existing model


class TideSummary(TypedDict):
    """The state that varies most with the tide, and its frequency in each water level tercile."""

    state: str
    states_with_level: int
    high: float
    low: float
    middle: float


class SeriesSummary(TypedDict):
    states: int
    first: str
    last: str
    max_gap: str
    period: Period
    steps: int
    gaps: int
    median_step_h: float | None
    changes: int
    changes_unsmoothed: int | None
    commonest: dict  # a row of occurrence.csv
    commonest_change: dict | None  # a row of transitions.csv
    commonest_run: dict | None  # a row of motifs.csv
    motifs: int
    best_motif: dict | None  # a row of motifs.csv
    tide: TideSummary | None
    repeated_times: int
    contradictory_times: int


class BeachStateMetrics(TypedDict):
    """metrics.json also holds the text of `summary.format_summary`."""

    images: CatalogSummary | None
    model: ModelMetadata | None
    series: SeriesSummary | None
    classes: list[str]
    synthetic_inputs: bool
