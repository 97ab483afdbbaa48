"""The `beach-state` section of the config."""

import re
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from foredune.io.config import ColumnConfig, FileName, GaugeRecordConfig, TimeZoneConfig
from foredune.settings import BaseConfig, Name
from foredune.studies.base import ProjectConfig, StudyConfig

Backbone = Literal["resnext50", "resnet50", "resnet18", "vgg16", "densenet121"]
Mode = Literal["frozen", "fine-tune"]
Period = Literal["day", "week", "month"]
Fraction = Annotated[float, Field(ge=0, le=1)]

HUB_NAMES: dict[str, str] = {
    "resnext50": "timm/resnext50_32x4d.a1h_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet18": "timm/resnet18.a1_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
    "densenet121": "timm/densenet121.tv_in1k",
}
METADATA_FILE, HEAD_FILE, WEIGHTS_FILE = "model.json", "head.safetensors", "model.safetensors"
MODEL_FILES = (METADATA_FILE, HEAD_FILE, WEIGHTS_FILE)
# Folds are numbered from 1. The final model trains on all of them, and holds out the test images.
FINAL_FOLD, TEST_FOLD = 0, -1
VARIANT_COLUMNS = ["backbone", "augmented", "self_trained"]
SEQUENCE_TABLES = [
    "series",
    "occurrence",
    "years",
    "transitions",
    "fp_growth",
    "prefixspan",
    "motifs",
]
CACHE_DIRECTORY = "work/beach-state/stores"
MAX_CLASSES = 50
_HOURS_PER_UNIT = {
    "min": 1 / 60,
    "minute": 1 / 60,
    "h": 1,
    "hour": 1,
    "d": 24,
    "day": 24,
    "week": 168,
}


def parse_duration_h(duration: str) -> float:
    match = re.fullmatch(
        rf"(\d+(?:\.\d+)?) *({'|'.join(_HOURS_PER_UNIT)})s?", duration.strip().lower()
    )
    if not match or not float(match[1]):
        raise ValueError(f"'{duration}' is not a duration, such as '6 h' or '10 days'.")
    return float(match[1]) * _HOURS_PER_UNIT[match[2]]


def _validate_duration(duration: str) -> str:
    parse_duration_h(duration)
    return duration


def _validate_crop_box(box: tuple[float, ...]) -> tuple[float, ...]:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("must be left, top, right and bottom, such as [0, 0.2, 1, 1].")
    return box


CropBox = Annotated[
    tuple[Fraction, Fraction, Fraction, Fraction], AfterValidator(_validate_crop_box)
]


class ImageTableConfig(ColumnConfig):
    file: FileName
    """A table with an `image` column: paths relative to `folder`, or unique file names."""
    label: str | None = None
    """Column with the class, blank if unknown. By default `state`, `label` or `class`."""
    time: str | None = None
    """Column with date and time. By default `time_utc`, `time`, `datetime` or `date`, if any."""
    split: str | None = None
    """Column with `test` for images excluded from all training, and otherwise `train` or blank."""


class ImageArchiveConfig(TimeZoneConfig):
    folder: FileName
    """Directory that is searched recursively for JPEG, PNG, TIFF, BMP and WebP files."""
    pattern: str = "*"
    """Use only the files whose name matches, such as `*.c1.timex.jpg` for one camera."""
    table: ImageTableConfig | None = None
    """Labels and times. Without it, each subdirectory except `unlabelled` is a class."""
    time_format: str | None = None
    """How file names that are not in the Argus style give the time, such as `%Y%m%d_%H%M`."""
    crop: CropBox = (0.0, 0.0, 1.0, 1.0)
    """The region to use: left, top, right and bottom, as fractions of the width and height."""


class ImageCleaningConfig(BaseConfig):
    min_brightness: float = Field(40, ge=0, le=255)
    """An image is dark if 95 % of it is below this grey level, of 255."""
    min_sharpness: float = Field(0.07, ge=0)
    """An image is blurred if its strongest edges are below this fraction of its brightness."""
    min_difference: float = Field(1.0, ge=0, le=20)
    """Images are duplicates if their thumbnails differ by less, in root-mean-square grey levels."""


class SelfTrainingConfig(BaseConfig):
    rounds: int = Field(3, ge=0, le=20)
    """Number of student models, trained in sequence. With 0, only the labels are used."""
    confidence: float = Field(0.8, gt=0, lt=1)
    """Minimum probability at which a teacher's prediction can become a pseudo-label."""
    share: float = Field(0.5, gt=0, le=1)
    """Fraction of each class's confident images that a round labels, most probable first."""


class LinearProbeConfig(BaseConfig):
    views: int = Field(1, ge=1, le=20)
    """Augmented copies of each training image. Each costs one pass through the backbone."""
    penalty: float = Field(0.01, gt=0)
    """L2 penalty on the classifier's weights, relative to the loss summed over the images."""


class FineTuningConfig(BaseConfig):
    epochs: int = Field(40, ge=1, le=1000)
    """Passes over the images. The learning rate falls tenfold after each quarter of them."""
    batch_size: int = Field(20, ge=2, le=1024)
    """Images per gradient step."""
    learning_rate: float = Field(0.001, gt=0, le=1)
    """Initial learning rate of SGD with momentum 0.9."""


class ClassifierTrainingConfig(BaseConfig):
    mode: Mode = "frozen"
    """`frozen` fits a classifier on cached features. `fine-tune` trains every layer, on a GPU."""
    size: int = Field(224, ge=32, le=1024)
    """Images are resized to a square of this many pixels a side."""
    augment: bool = True
    """Train on random crops, with changed contrast and brightness and some solarising."""
    frozen: LinearProbeConfig = LinearProbeConfig()
    fine_tune: FineTuningConfig = FineTuningConfig()
    self_training: SelfTrainingConfig = SelfTrainingConfig()


class CrossValidationConfig(BaseConfig):
    folds: int = Field(5, ge=2, le=20)
    """Number of cross-validation folds."""
    group: Period = "week"
    """Images of one such period stay in one fold."""
    compare: tuple[Backbone, ...] = ()
    """Further backbones to validate on the same folds."""
    ablations: bool = True
    """Also validate each backbone without augmentation."""


class GpuConfig(BaseConfig):
    gres: str | None = Field("gpu:1", pattern=r"^\w+(:[\w.]+)?(:\d+)?$")
    """The SLURM generic resource of a job, such as `gpu:a100:1`; null for no GPU."""
    partition: str | None = None
    """SLURM partition with the GPUs. By default that of the `cluster` section."""
    minutes: int = Field(240, ge=1)
    """Initial time limit of a job. A job that exceeds it resumes with a longer limit."""


class StateTableConfig(TimeZoneConfig, ColumnConfig):
    file: FileName
    """A table of times and states."""
    state: str | None = None
    """Column with the state, blank if unknown. By default `state`, `label` or `class`."""
    time: str | None = None
    """Column with date and time. By default `time_utc`, `time`, `datetime` or `date`."""
    error_rate: float = Field(0, ge=0, lt=0.5)
    """Assumed fraction of wrong states. With 0, smoothing changes no state."""


class SequenceConfig(BaseConfig):
    max_gap: Annotated[str, AfterValidator(_validate_duration)] = "36 h"
    """No transition, residence or pattern spans a longer gap. Such as `6 h` or `10 days`."""
    smooth: bool = True
    """Remove isolated misclassifications with a hidden Markov model before the analysis."""
    period: Period = "day"
    """FP-Growth and PrefixSpan count the periods of this length that contain a pattern."""
    longest: int = Field(6, ge=3, le=10)
    """Maximum number of states in a motif or a PrefixSpan pattern."""
    min_count: int = Field(5, ge=2)
    """Minimum number of occurrences of a pattern."""
    shuffles: int = Field(199, ge=20, le=10_000)
    """Shuffled series that the motifs are tested against."""


class BeachStateConfig(StudyConfig):
    example_pattern: ClassVar[str] = r"example/beach-(images|labels\.csv|tide\.csv)"

    images: ImageArchiveConfig | None = None
    """The camera's archive, some of it labelled."""
    states: StateTableConfig | None = None
    """In place of `images`: a series that is already classified."""
    model: FileName | None = None
    """An earlier `results/beach-state/model`, to classify `images` with, without training."""
    classes: tuple[Name, ...] = Field((), max_length=MAX_CLASSES)
    """The classes in the order in which to show them. Any other label is then rejected."""
    backbone: Backbone = "resnext50"
    """The network that classifies the archive."""
    weights: dict[Backbone, FileName] = Field({})
    """By backbone, a directory with timm's `model.safetensors`, or another Hugging Face name."""
    unlabelled: int = Field(5000, ge=0, le=100_000)
    """Maximum number of unlabelled images for self-training."""
    to_label: int = Field(50, ge=1, le=10_000)
    """Length of the list of images that are most worth labelling next."""
    tide: GaugeRecordConfig | None = None
    """Water levels, to compare the states with."""
    cleaning: ImageCleaningConfig = ImageCleaningConfig()
    training: ClassifierTrainingConfig = ClassifierTrainingConfig()
    validation: CrossValidationConfig = CrossValidationConfig()
    sequences: SequenceConfig = SequenceConfig()
    gpu: GpuConfig = GpuConfig()
    """For the jobs that fine-tune on a cluster. Nothing here changes a result."""

    @model_validator(mode="after")
    def _validate_sources(self) -> Self:
        if (self.images is None) == (self.states is None):
            raise ValueError("needs either `images` or `states`.")
        if self.model and not self.images:
            raise ValueError("`model` needs `images` to classify.")
        if len({name.casefold() for name in self.classes}) < len(self.classes):
            raise ValueError("`classes` names a class twice.")
        return self

    def list_backbones(self) -> list[Backbone]:
        return list(dict.fromkeys([self.backbone, *self.validation.compare]))

    def get_weights_source(self, backbone: Backbone) -> str:
        return self.weights.get(backbone, HUB_NAMES[backbone])

    def list_weight_files(self, backbone: Backbone) -> list[str]:
        directory = Path(self.get_weights_source(backbone))
        return [str(directory / WEIGHTS_FILE)] if directory.is_dir() else []

    def plan_training_jobs(self) -> dict[str, tuple[Backbone, list[int]]]:
        """Return each job's backbone and folds. Frozen fits are fast, so they share one job."""
        folds = range(1, self.validation.folds + 1)
        fits = {
            name: [*[FINAL_FOLD] * (name == self.backbone), *folds]
            for name in self.list_backbones()
        }
        if self.training.mode == "frozen":
            return {name: (name, job_folds) for name, job_folds in fits.items()}
        return {
            f"{name}-{fold}": (name, [fold])
            for name, job_folds in fits.items()
            for fold in job_folds
        }

    def list_model_files(self) -> list[str]:
        return [str(Path(self.model, name)) for name in MODEL_FILES] if self.model else []

    def list_image_files(self) -> list[str]:
        table = self.images and self.images.table
        return [self.images.folder, *([table.file] if table else [])] if self.images else []

    def list_series_files(self) -> list[str]:
        return ([self.states.file] if self.states else []) + (self.tide.files if self.tide else [])

    def list_input_files(self, project: ProjectConfig) -> list[str]:
        weights = [
            name for backbone in self.list_backbones() for name in self.list_weight_files(backbone)
        ]
        return [
            *self.list_image_files(),
            *self.list_series_files(),
            *self.list_model_files(),
            *weights,
        ]
