"""The `dune` section of a config."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveInt,
    StringConstraints,
)

from foredune.coastal.storms.config import StationConfig
from foredune.engines.registry import AnyEngineConfig
from foredune.engines.xbeach.writer import RESERVED_KEYWORDS
from foredune.io.config import FileName, ProfileFileConfig
from foredune.settings import BaseConfig, Name
from foredune.studies.base import ProjectConfig, StudyConfig, require_name
from foredune.studies.dune.feature_names import Feature

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z]\w*$")]
LayerWidths = tuple[Annotated[int, Field(ge=1, le=1024)], ...]
Activation = Literal["relu", "tanh"]
Method = Literal["shape", "paper"]


def _validate_keywords(keywords: dict[str, float | str]) -> dict[str, float | str]:
    reserved, normalised = {name.lower() for name in RESERVED_KEYWORDS}, {}
    for name, value in keywords.items():
        if name.lower() in ("d50", "d90"):
            raise ValueError(f"set {name} for each profile set, as {name.lower()}_mm.")
        if name.lower() in reserved:
            raise ValueError(f"{name} is set by the study itself.")
        if name.lower() in normalised:
            raise ValueError(f"{name} is given twice.")
        if isinstance(value, str) and not re.fullmatch(r"[\w.+-]+", value):
            raise ValueError(f"{name} must be one number or one word.")
        normalised[name.lower()] = value
    if not isinstance(morfac := normalised.get("morfac", 1), float | int) or morfac < 1:
        raise ValueError("morfac must be a number, 1 or more.")
    return normalised


class ProfileDesignConfig(BaseConfig):
    candidates: int = Field(300, ge=2, le=100_000)
    """Number of profiles selected by clustering their features, in the first phase."""
    typical: int = Field(100, ge=2, le=100_000)
    """Number of training profiles, selected from the candidates by their simulated response."""
    benchmark: int = Field(127, ge=4, le=100_000)
    """Number of profiles on held-out lines (at most a third of all lines). Half calibrate the
    surrogate, and half validate it."""
    variant_fraction: float = Field(0.3, ge=0, le=0.9)
    """Fraction of the training and benchmark runs whose dune is thinned, lowered or truncated."""
    feature_weights: dict[Feature, NonNegativeFloat] = Field(
        {"beach_volume_m3_per_m": 2, "beach_width_m": 1.5, "beach_slope": 1.5}
    )
    """Weights in the clustering. A feature that is not named has weight 1."""


class StormDesignConfig(BaseConfig):
    simulated: int = Field(100_000, ge=1000, le=2_000_000)
    """Synthetic storms drawn for each station."""
    train: int = Field(100, ge=2, le=10_000)
    """Number of training storms: the most dissimilar synthetic ones, run on typical profiles."""
    stride: int = Field(1, ge=1, le=1000)
    """Each profile runs the response storms and one in this many of the other training storms."""
    response: int = Field(10, ge=1, le=10_000)
    """Number of leading training storms that are run on every candidate profile."""
    benchmark: int = Field(20, ge=2, le=10_000)
    """Number of benchmark storms, from a second draw, run on every benchmark profile."""


class CaseConfig(BaseConfig):
    keywords: Annotated[dict[Identifier, float | str], AfterValidator(_validate_keywords)] = Field(
        {}
    )
    """XBeach keywords for every run, such as calibrated values. `morfac` is 5 unless set."""
    spreading_deg: float = Field(30, ge=2, le=50)
    """Directional spreading of the waves."""
    variables: tuple[Identifier, ...] = ()
    """XBeach variables to keep for each hour of a run, besides the bed level."""
    files: tuple[FileName, ...] = ()
    """Files that `keywords` refer to. They are linked into each run's directory."""

    @property
    def links(self) -> list[Path]:
        return [Path(name).absolute() for name in self.files]


class PaperTrainingConfig(BaseConfig):
    classifier_layers: LayerWidths = (32, 32)
    """Widths of the hidden layers of the classifier, which predicts whether erosion occurs."""
    regressor_layers: LayerWidths = (32, 32, 32)
    """Widths of the hidden layers of the regressor, which predicts the erosion volume."""
    activation: Activation = "relu"
    """Activation function of the hidden layers: `relu` or `tanh`."""
    batch_size: int = Field(64, ge=1)
    """Runs in each step of training."""
    learning_rate: float = Field(0.002, gt=0, le=1)
    """Learning rate of the Adam optimiser."""
    max_epochs: int = Field(2000, ge=1, le=100_000)
    """Maximum number of epochs. An epoch is a pass over at most 10,000 of the runs."""
    patience: int = Field(100, ge=1)
    """A member stops after this many epochs without a lower loss on the calibration lines."""


class ShapeTrainingConfig(BaseConfig):
    layers: LayerWidths = (32, 32)
    """Widths of the hidden layers."""
    steps: int = Field(16_000, ge=1, le=200_000)
    """Number of training steps, independent of the number of runs."""
    batch_size: int = Field(64, ge=1, le=1024)
    """Runs in each step."""
    learning_rate: float = Field(0.005, gt=0, le=1)
    """Initial learning rate of the AdamW optimiser, with cosine decay to zero."""
    weight_decay: float = Field(0.02, ge=0, le=10)
    """Weight decay of the AdamW optimiser."""


class TrainingConfig(BaseConfig):
    members: int = Field(10, ge=2, le=100)
    """Ensemble members of each network, with different random initial weights."""
    shape: ShapeTrainingConfig = ShapeTrainingConfig()
    """The surrogate that reads the profile's shape."""
    paper: PaperTrainingConfig = PaperTrainingConfig()
    """The classifier and the regressor of Athanasiou et al. (2022)."""


class SearchConfig(BaseConfig):
    members: int = Field(3, ge=2, le=100)
    """Networks trained for each point of a search."""
    depths: tuple[Annotated[int, Field(ge=1, le=10)], ...] = (1, 3)
    """Numbers of hidden layers to try in the `paper` networks."""
    widths: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = (4, 32)
    """Layer widths to try with each of `depths`."""
    learning_rates: tuple[Annotated[float, Field(gt=0, le=1)], ...] = (0.002, 0.01)
    """Learning rates to try in the `paper` regressor."""
    batch_sizes: tuple[PositiveInt, ...] = (64, 256)
    """Batch sizes to try with each of `learning_rates`."""
    activations: tuple[Activation, ...] = ("relu",)
    """Activation functions to try with each batch size and learning rate."""
    storm_counts: tuple[Annotated[int, Field(ge=2)], ...] = (5, 20, 50, 10_000)
    """Both surrogates are also trained on at most this many of the storms."""


class ActiveLearningConfig(BaseConfig):
    share: float = Field(0.25, gt=0, le=1)
    """Fraction to run of all pairs of a typical profile and a training storm."""
    rounds: int = Field(5, ge=1, le=50)
    """Number of rounds in which those pairs are selected."""


class RiskConfig(BaseConfig):
    periods_years: tuple[Annotated[float, Field(ge=1, le=100_000)], ...] = Field(
        (10, 20, 50, 100, 200, 500, 1000), min_length=1, max_length=50
    )
    """Return periods."""
    storms: int = Field(1500, ge=100, le=20_000)
    """Number of representative storms to which a station's climate is reduced."""
    resamplings: int = Field(60, ge=10, le=2000)
    """Number of bootstrap resamplings of the observed storms, for the confidence bands."""


class MeasuredStormConfig(BaseConfig):
    day: date
    """A day of the storm, which must be in the records."""
    site: Name
    """The profile set whose station and grain size apply."""
    before: ProfileFileConfig
    """One profile for each line, from before the storm."""
    after: ProfileFileConfig
    """The same lines after it, with the same origin of x."""


def select_stations(project: ProjectConfig) -> dict[str, StationConfig]:
    used = {profiles.station for profiles in project.profiles.values()}
    return {name: station for name, station in project.stations.items() if name in used}


def list_record_files(project: ProjectConfig) -> list[str]:
    stations = select_stations(project).values()
    return sorted(
        {
            name
            for station in stations
            for record in (*station.waves, station.gauge)
            for name in record.files
        }
    )


def list_survey_files(project: ProjectConfig) -> list[str]:
    return sorted({name for profiles in project.profiles.values() for name in profiles.files})


class DuneConfig(StudyConfig):
    example_pattern = r"example/(profiles-\d+|records-\d+(-\d)?)\.csv"

    engine: Name = "surfbeat"
    """`surfbeat`, `xbeach`, or another name under `engines`."""
    profiles: ProfileDesignConfig = ProfileDesignConfig()
    storms: StormDesignConfig = StormDesignConfig()
    sea_level_rise_m: tuple[Annotated[float, Field(ge=0, le=5)], ...] = Field(
        (0, 0.5, 1), max_length=20
    )
    """Scenarios for the risk tables. The storms that are run cycle through these levels."""
    replicate: bool = True
    """Run the validation cases again with other wave phases, to measure the engine's scatter."""
    freeze_design: bool = False
    """Keep the last selection of profiles and storms, even if surveys or records change."""
    hindcasts: dict[Name, date] = Field({})
    """Observed storms, as name: a day of the storm. Each is run on every profile, and predicted."""
    case: CaseConfig = CaseConfig()
    measured: dict[Name, MeasuredStormConfig] = Field({})
    """Storms with surveys from before and after, by name. Predictions are compared with them."""
    surrogate: Method = "shape"
    """The model for DEV: `shape`, or `paper` (Athanasiou et al. 2022). Both are trained."""
    training: TrainingConfig = TrainingConfig()
    active: ActiveLearningConfig | None = None
    """Active learning: select runs in rounds, by ensemble spread. `{}` gives its defaults."""
    searches: SearchConfig = SearchConfig()
    """Hyperparameter searches, scored on the calibration lines. An empty list disables one."""
    risk: RiskConfig = RiskConfig()

    @property
    def rounds(self) -> list[str]:
        """The stages of active learning before its last, which is `train`."""
        return [f"active-{index}" for index in range(1, self.active.rounds if self.active else 0)]

    @property
    def measured_files(self) -> list[str]:
        return [
            name
            for storm in self.measured.values()
            for name in (*storm.before.files, *storm.after.files)
        ]

    @property
    def scenarios(self) -> list[float]:
        """The sea-level rises in m, which always include 0."""
        return sorted({0.0, *self.sea_level_rise_m})

    def list_stages(self, project: ProjectConfig) -> list[str]:
        replicated = self.replicate and self.get_engine(project).takes_seed
        optional = ["replicate"] * replicated + ["hindcast"] * bool(self.hindcasts)
        return ["response", *self.rounds, "train", "benchmark", *optional]

    def check_against(self, project: ProjectConfig) -> None:
        require_name("dune.engine", self.engine, project.engines)
        if project.engines[self.engine].case_format != "xbeach":
            raise ValueError("dune.engine: must run XBeach cases, as surfbeat or xbeach do.")
        for name, storm in self.measured.items():
            require_name(f"dune.measured.{name}.site", storm.site, project.profiles)
        if not project.profiles:
            raise ValueError("profiles: the dune study needs at least one set.")

    def list_input_files(self, project: ProjectConfig) -> list[str]:
        surveys = [*list_survey_files(project), *self.measured_files]
        return [*list_record_files(project), *surveys, *self.case.files]

    def get_engine(self, project: ProjectConfig) -> AnyEngineConfig:
        return project.engines[self.engine]

    def list_engine_keywords(self, project: ProjectConfig) -> list[str]:
        return list(self.case.keywords)
