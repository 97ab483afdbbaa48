"""The `road` section of a config."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from foredune.io.config import ColumnConfig, FileName, WaveRecordConfig, list_sidecar_files
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.settings import BaseConfig, Name
from foredune.studies.base import ProjectConfig, StudyConfig

DEFAULT_MISS_COST = 4.0
MAX_TRANSECTS = 100_000  # per survey
MAX_CASES = 1_000_000  # over all storms
_TABLE_SETTINGS = ("units", "datum_offset_m", "spacing_m", *ColumnConfig.model_fields)
# The required and the optional settings of each survey format.
_SURVEY_FORMATS = {
    "indicators": ((), _TABLE_SETTINGS),
    "profiles": (("transects",), (*_TABLE_SETTINGS, "x_increases")),
    "grid": (("road", "shoreline"), ("spacing_m", "road_width_m", "crs")),
}


def match_name(name: str, candidates: Iterable[str]) -> str | None:
    return next((other for other in candidates if other.casefold() == name.casefold()), None)


class RoadSurveyConfig(ColumnConfig):
    indicators: FileName | None = None
    """A table of indicators by transect. With a `storm` column it holds one survey per storm."""
    profiles: FileName | None = None
    """Or cross-shore profiles: a `profile_id,x,z` table, or a BMAP file."""
    transects: FileName | None = None
    """With `profiles`: a table of `profile_id`, `chainage`, and the pavement's edge `road_x`."""
    grid: GridFileConfig | None = None
    """Or an elevation grid, such as a GeoTIFF, with its own units and datum offset."""
    road: FileName | None = None
    """With `grid`: the road's centre line, in any GIS format. Chainage runs from its start."""
    shoreline: FileName | None = None
    """With `grid`: the ocean shoreline, in any GIS format."""
    crs: str | None = None
    """With `grid`: the coordinate system of lines whose file has none, such as `EPSG:32618`."""
    units: Literal["m", "ft"] | None = None
    """Unit of the lengths in tables whose column names have no unit."""
    datum_offset_m: float = Field(0, ge=-1000, le=1000)
    """Added to the elevations in tables to bring them to the study's datum."""
    x_increases: Literal["landward", "seaward"] | None = None
    """With `profiles`: required unless only the ocean end lies under water."""
    spacing_m: float | None = Field(None, ge=1, le=5000)
    """Spacing of a grid's transects (20 by default), or of numbered ones without a chainage."""
    road_width_m: float = Field(7.3, ge=0, le=100)
    """With `grid`: the pavement's width. 0 if the line is its seaward edge."""

    @model_validator(mode="after")
    def _validate_format(self) -> Self:
        formats = [
            survey_format for survey_format in _SURVEY_FORMATS if getattr(self, survey_format)
        ]
        if len(formats) != 1:
            raise ValueError("needs exactly one of indicators, profiles and grid.")
        required, optional = _SURVEY_FORMATS[formats[0]]
        if missing := [name for name in required if not getattr(self, name)]:
            raise ValueError(f"{formats[0]} also needs {' and '.join(missing)}.")
        configured = set(self.model_dump(exclude_defaults=True))
        if unused := configured - {*formats, *required, *optional}:
            raise ValueError(f"{min(unused)} has no effect beside {formats[0]}.")
        return self

    def list_files(self) -> list[str]:
        file_names = self.indicators, self.profiles, self.transects, self.road, self.shoreline
        grid_files = self.grid.list_files() if self.grid else []
        return [
            path for name in file_names if name for path in list_sidecar_files(name)
        ] + grid_files


class ImpactsConfig(ColumnConfig):
    file: FileName
    """`storm` and `impacted`, by `transect_id`, from `start_m` to `end_m`, or on GIS polygons."""
    units: Literal["m", "ft"] | None = None
    """Unit of the start and the end, if their column names have no unit."""
    crs: str | None = None
    """Coordinate system of the polygons, if their file has none."""
    unlisted: Literal["unassessed", "spared"] = "unassessed"
    """The label of transects that the file does not list for a storm."""
    extent: Literal["everywhere", "somewhere"] = "everywhere"
    """Where in a range or polygon an impact was. With `somewhere`, each is one observation."""

    @model_validator(mode="after")
    def _validate_extent(self) -> Self:
        if (self.extent, self.unlisted) == ("somewhere", "spared"):
            raise ValueError("with extent: somewhere, the file must also list the spared ranges.")
        return self

    def list_files(self) -> list[str]:
        return list_sidecar_files(self.file)


class StormForcingConfig(BaseConfig):
    hs_m: float | None = Field(None, gt=0, le=25)
    """Offshore significant wave height at the storm's peak."""
    tp_s: float | None = Field(None, ge=2, le=30)
    """Peak period at that time."""
    water_level_m: float | None = Field(None, ge=-20, le=20)
    """Highest still water level, tide and surge together, in the study's datum."""

    @model_validator(mode="after")
    def _validate_completeness(self) -> Self:
        if [self.hs_m, self.tp_s, self.water_level_m].count(None) not in (0, 3):
            raise ValueError("hs_m, tp_s and water_level_m go together.")
        return self


class PastStormConfig(StormForcingConfig):
    survey: Name | None = None
    """The survey before the storm. By default the one of the storm's name, or the only one."""


class ValidationConfig(BaseConfig):
    blocks: int | None = Field(None, ge=5, le=100)
    """Number of alongshore blocks, in five folds. By default 10, or 5 for long impact patches."""
    splits: int = Field(10, ge=1, le=100)
    """Number of random 70/10/20 splits of each storm, as in the reference study."""
    tuning_trials: int = Field(30, ge=1, le=500)
    """Trials in the Bayesian optimisation of each nearest-neighbour classifier."""
    max_correlation: float = Field(0.95, gt=0, le=1)
    """Of two indicators that correlate this much, nearest neighbours use the stronger only."""
    trees: int = Field(27, ge=1, le=1000)
    """Number of trees in the boosted and in the bagged ensemble."""
    splits_per_tree: int = Field(34, ge=1, le=1000)
    """Maximum number of splits in a tree."""
    learning_rate: float = Field(0.65, gt=0, le=1)
    """Learning rate of the boosted trees."""


class ForecastConfig(BaseConfig):
    survey: Name | None = None
    """The survey to score. By default the last one."""
    storms: dict[Name, StormForcingConfig] = Field({})
    """Storms to score, by name. By default the past one with the highest total water level."""
    stretch_m: float = Field(250, ge=1, le=100_000)
    """Length of the ranked road segments."""

    @model_validator(mode="after")
    def _validate_storm_forcing(self) -> Self:
        if incomplete := [name for name, storm in self.storms.items() if storm.hs_m is None]:
            raise ValueError(f"storm {incomplete[0]} needs hs_m, tp_s and water_level_m.")
        return self


class RoadConfig(StudyConfig):
    example_pattern: ClassVar[str] = (
        r"example/road-(lidar-(2018|2024)\.tif|(line|shoreline)\.geojson|(impacts|waves)\.csv)"
    )

    surveys: dict[Name, RoadSurveyConfig] = Field(min_length=1)
    """Surveys of the road and the coast in front of it, by name."""
    mhw_m: float | None = Field(None, ge=-20, le=20)
    """Mean high water in the study's datum, for profiles and grids. A saved model has its own."""
    waves: tuple[WaveRecordConfig, ...] = ()
    """Records for the mean direction of storm waves. A saved model has its own direction."""
    impacts: ImpactsConfig | None = None
    """The impacts of past storms. The study validates a model on these, and saves it."""
    storms: dict[Name, PastStormConfig] = Field({})
    """The past storms, named as in `impacts`. Give forcing for all of them, or for none."""
    model: FileName | None = None
    """Instead of `impacts`: the directory of a saved model, to score a survey with."""
    miss_cost: float | None = Field(None, ge=0.01, le=1000)
    """Cost of a missed impact relative to a false alarm. By default 4, or the saved model's."""
    validation: ValidationConfig = ValidationConfig()
    forecast: ForecastConfig = ForecastConfig()

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if (self.impacts is None) == (self.model is None):
            raise ValueError("needs either impacts, to train a model, or a saved model.")
        if self.model and (self.storms or self.validation != ValidationConfig()):
            raise ValueError(
                "storms and validation have no effect with a saved model. The storms to score go "
                "under forecast."
            )
        needs_mhw = any(not survey.indicators for survey in self.surveys.values())
        if needs_mhw and self.mhw_m is None and not self.model:
            raise ValueError("profiles and grids need mhw_m, the level of mean high water.")
        if any(record.direction is None for record in self.waves):
            raise ValueError("each record under waves needs a direction.")
        has_forcing = any(storm.hs_m for storm in self.storms.values())
        if self.impacts and self.forecast.storms and not has_forcing:
            raise ValueError(
                "forecast.storms needs hs_m, tp_s and water_level_m of the past storms too."
            )
        return self

    def list_survey_files(self) -> list[str]:
        survey_files = [name for survey in self.surveys.values() for name in survey.list_files()]
        model_files = [str(Path(self.model, "model.json"))] if self.model else []
        return [
            *survey_files,
            *(name for record in self.waves for name in record.files),
            *model_files,
        ]

    def list_input_files(self, project: ProjectConfig) -> list[str]:
        return self.list_survey_files() + (self.impacts.list_files() if self.impacts else [])
