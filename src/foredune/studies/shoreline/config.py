"""The `shoreline` section of a config."""

from datetime import date
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from foredune.io.config import FileName, WaveRecordConfig, list_sidecar_files
from foredune.io.shorelines.config import DatedFileConfig, PositionTableConfig
from foredune.settings import BaseConfig, Name
from foredune.studies.base import ProjectConfig, StudyConfig

Kernel = Literal["trend", "level", "spectral"]
MAX_DATES, MAX_POSITIONS, MAX_FORECAST_ROWS = 1000, 10_000_000, 20_000_000
MIN_SERIES_LENGTH = 30  # a transect with at least this many dates is treated as a time series
DEFAULT_SCENARIO = "default"


def _reject_numbers(value: object) -> object:
    if isinstance(value, int | float):  # pydantic would parse it as seconds since 1970
        raise ValueError("needs a full date, such as 2050-09-01.")
    return value


Date = Annotated[date, BeforeValidator(_reject_numbers), Field(lt=date(2301, 1, 1))]
Files = Annotated[
    tuple[FileName, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class MapLayerConfig(BaseConfig):
    file: FileName
    """Lines, in any format that GeoPandas reads."""
    layer: str | None = None
    """Required if the file has several layers."""
    crs: str | None = None
    """Coordinate system, such as `EPSG:32603`, if the file has none."""


class ShorelineLayerConfig(MapLayerConfig, DatedFileConfig):
    crossing: Literal["seaward", "landward"] = "seaward"
    """Which crossing counts where one survey crosses a transect several times."""
    survey: Literal["date", "year"] = "date"
    """Whether the lines of one date or those of one calendar year make one survey."""
    extend_m: float = Field(0, ge=0, le=10_000)
    """Lengthens both ends of every transect, to reach shorelines that lie beyond them."""


class TransectLayerConfig(MapLayerConfig):
    name: str | None = None
    """Column with the name. By default `transect`, `name` or `id`, or else the row from 0."""


class CleaningConfig(BaseConfig):
    baseline_year: int | None = None
    """Earlier surveys are left out. Change counts from each transect's first remaining survey."""
    min_surveys: int = Field(4, ge=2)
    """Transects with fewer surveys are left out."""
    outlier_sd: float | None = Field(6, ge=2)
    """Jumps of this many robust standard deviations are left out. null keeps them all."""
    smooth_m: float = Field(0, ge=0)
    """Length of coast over which the change since the baseline survey is averaged."""


class WaveCovariateConfig(WaveRecordConfig):
    memory_days: tuple[Annotated[float, Field(ge=0.5, le=10_000)], ...] = Field(
        (1, 5, 20, 80, 320, 1280), min_length=1, max_length=12
    )
    """Time scales of the beach's memory of waves. The fit estimates a weight for each."""


class TemperatureConfig(BaseConfig):
    observed: Files
    """Water temperature of the surveyed years: netCDF files, or a `time,temperature_c` table."""
    scenarios: dict[Name, Annotated[dict[Name, Files], Field(min_length=1)]] = Field({})
    """For each scenario and each climate model in it, the netCDF files of past and future."""
    variable: str | None = None
    """Variable or column, where it has none of the usual names such as `tos` and `sst`."""
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field((8, 9), min_length=1)
    """The months whose mean temperature represents a year."""
    reference_years: int = Field(30, ge=5)
    """A model's change counts from its mean over this many of the latest observed years."""


class ValidationConfig(BaseConfig):
    after: Date | None = None
    """Test on the surveys after this date. By default on the last one, or a series' last fifth."""
    origins: int = Field(3, ge=0, le=20)
    """Number of hindcasts in the training years that select the kernel and calibrate intervals."""
    match_swings: bool = False
    """Scale a series' variability to minimise the benchmark loss in hindcasts. RMSE increases."""


class ForecastConfig(BaseConfig):
    until: Date
    """The last date to forecast."""
    start: Date | None = None
    """The earliest date to forecast. By default the day after the last survey."""
    every: Literal["day", "month", "year"] = "year"
    """The step, counted back from `until`."""


class SurveySourceConfig(BaseConfig):
    table: PositionTableConfig | None = None
    """Measured distances along transects. Give this or `shorelines`."""
    shorelines: ShorelineLayerConfig | None = None
    """Dated shorelines, to be intersected with `transects`."""
    transects: TransectLayerConfig | None = None
    """Distances count from each line's first point. With a table, they are optional."""
    distance_increases: Literal["seaward", "landward"]
    """`seaward` if transects start on land, as CoastSat's do; `landward` if they start at sea."""
    crs: str | None = None
    """Coordinate system to measure in. By default that of the transects if in metres, else UTM."""
    cleaning: CleaningConfig = CleaningConfig()

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if (self.table is None) == (self.shorelines is None):
            raise ValueError("needs either `table` or `shorelines`.")
        if self.shorelines and not self.transects:
            raise ValueError("`shorelines` needs `transects`.")
        return self

    @property
    def seaward(self) -> int:
        """The sign of a seaward movement."""
        return 1 if self.distance_increases == "seaward" else -1

    def list_survey_files(self) -> list[str]:
        names = [source.file for source in (self.table, self.shorelines, self.transects) if source]
        return [path for name in names for path in list_sidecar_files(name)]


class ShorelineConfig(SurveySourceConfig, StudyConfig):
    example_pattern: ClassVar[str] = (
        r"example/arctic/(?:(?:shorelines|transects)\.geojson|(?:observed|[a-e]-rcp(?:26|85))\.nc)"
    )

    waves: WaveCovariateConfig | None = None
    """A wave record, daily or finer, as a covariate."""
    temperature: TemperatureConfig | None = None
    """Water temperature as a covariate, and its scenarios."""
    kernels: tuple[Kernel, ...] = Field(("trend", "level", "spectral"), min_length=1)
    """Rolling-origin validation selects one of these. With too few surveys, the first is used."""
    validation: ValidationConfig = ValidationConfig()
    forecast: ForecastConfig

    def list_wave_files(self) -> list[str]:
        return self.waves.files if self.waves else []

    def list_temperature_files(self) -> list[str]:
        if not self.temperature:
            return []
        models = [
            files for scenario in self.temperature.scenarios.values() for files in scenario.values()
        ]
        return [name for files in (self.temperature.observed, *models) for name in files]

    def list_input_files(self, project: ProjectConfig) -> list[str]:
        return self.list_survey_files() + self.list_wave_files() + self.list_temperature_files()
