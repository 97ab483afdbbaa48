"""The control areas, times and observations in the `calibrate` section of a config."""

import re
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from foredune.io.config import DAYS_PER_UNIT, ColumnConfig, FileName, LengthUnit, list_sidecar_files
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.settings import BaseConfig, Name
from foredune.studies.base import require_name


def _parse_date_or_days(value: Any) -> Any:
    if isinstance(value, str) and (match := re.fullmatch(r"([\d.]+) *(s|min|h|d)", value.strip())):
        return float(match[1]) * DAYS_PER_UNIT[match[2]]
    if isinstance(value, int | float):
        return value
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise ValueError(
            f"'{value}' is neither a date such as 2012-10-10 nor a time since the start such as "
            "'30 d' or '6 h'."
        ) from None


def _convert_to_utc(value: Any) -> Any:
    is_zoned = isinstance(value, datetime) and value.tzinfo
    return value.astimezone(UTC).replace(tzinfo=None) if is_zoned else value


# A date in UTC, or days of morphological time since the start.
DateOrDays = Annotated[
    float | datetime, BeforeValidator(_parse_date_or_days), AfterValidator(_convert_to_utc)
]
CoordinateRange = Annotated[
    tuple[float, float], AfterValidator(lambda bounds: tuple(sorted(bounds)))
]


class ControlAreaConfig(ColumnConfig):
    polygon: tuple[tuple[float, float], ...] | None = Field(None, min_length=3)
    """Corners as [x, y], in the model's coordinates."""
    file: FileName | None = None
    """Polygons in a map layer, a Delft3D .pol or .ldb file, or a table of x and y."""
    feature: str | None = None
    """The name of the polygon in that file. All of them by default."""
    parts: tuple[Name, ...] = ()
    """Other areas, whose union it is."""
    alongshore_m: CoordinateRange | None = None
    """Alongshore range, as on the report's maps."""
    cross_shore_m: CoordinateRange | None = None
    """Cross-shore range, as on the report's maps. In 1D this is the model's x."""
    above_m: float | None = None
    """Volumes count only the sediment above this level."""


def sort_areas_topologically(areas: dict[str, ControlAreaConfig]) -> list[str]:
    return list(
        TopologicalSorter({name: area.parts for name, area in areas.items()}).static_order()
    )


class GridSurveyConfig(GridFileConfig):
    at: DateOrDays | None = None
    """Its date, or time since the start such as `30 d`, if the file has no dates."""


class ProfileSurveyConfig(ColumnConfig):
    file: FileName
    """A table with x, z and, for several surveys, a time."""
    time: str | None = None
    """Column with dates, or with time since the start if it ends in `_s`, `_min`, `_h` or `_d`."""
    at: DateOrDays | None = None
    """The date, or time since the start, of a file that holds one survey."""
    where: dict[str, str] = Field({})
    """Use only the rows with these values, such as `{profile_id: A12}`."""
    units: LengthUnit | None = None
    """Units of x and z, if their column names do not end in one."""
    x_offset_m: float = 0
    """Added to x to reach the model's x."""
    datum_offset_m: float = Field(0, ge=-1000, le=1000)
    """Added to z to reach the model's datum."""


class VolumeChangeConfig(BaseConfig):
    area: Name
    """One of `areas`."""
    at: DateOrDays
    """A date, or time since the start such as `30 d`."""
    change_m3: float
    """Volume change since the start; negative for a loss. Per metre of coast in 1D."""
    error_m3: float = Field(0, ge=0)
    """The observation's standard error."""


class ObservationsConfig(ColumnConfig):
    surveys: tuple[GridSurveyConfig, ...] = ()
    """Grids or x y z points, for an area model."""
    profiles: tuple[ProfileSurveyConfig, ...] = ()
    """Cross-shore profiles, for a 1D model."""
    volumes: tuple[VolumeChangeConfig, ...] | FileName = ()
    """Volume changes, or a table of them: `area`, `date` or `days`, `change_m3`, `error_m3`."""
    error_m: float = Field(0, ge=0)
    """Error of the surveyed levels. It is subtracted from each absolute model error."""
    max_gap_m: float = Field(100, gt=0)
    """Maximum distance between survey points across which levels are interpolated."""

    @model_validator(mode="after")
    def _require_any_observation(self) -> Self:
        if not (self.surveys or self.profiles or self.volumes):
            raise ValueError("needs surveys, profiles or volumes.")
        return self

    def list_files(self) -> list[str]:
        tables = [self.volumes] if isinstance(self.volumes, str) else []
        grids = [name for survey in self.surveys for name in survey.list_files()]
        return [*grids, *(profiles.file for profiles in self.profiles), *tables]


class SiteConfig(BaseConfig):
    areas: dict[Name, ControlAreaConfig] = Field({})
    """Control areas, by name. Without any, volumes are those above `shoreline_level_m`."""
    crs: str | None = None
    """CRS of the model's grid, such as `EPSG:28992`, for projecting surveys and polygons."""
    shore_normal_deg: float | None = Field(None, ge=0, le=360)
    """Seaward direction, in degrees from north. By default that of the initial bed's slope."""
    shoreline_level_m: float = 0
    """The contour that counts as the shoreline."""
    start: Annotated[datetime, AfterValidator(_convert_to_utc)] | None = None
    """The date of the initial bed. By default the model's own."""
    calendar: FileName | None = None
    """A table of `date` and `days` of morphological time, if your forcing skips calm periods."""
    report_at: DateOrDays | None = None
    """Time of the reported maps, volumes and sensitivities. By default the end of the runs."""

    @model_validator(mode="after")
    def _validate_areas(self) -> Self:
        for name, area in self.areas.items():
            for part_name in area.parts:
                require_name(f"areas.{name}.parts", part_name, self.areas)
            if area.feature and not area.file:
                raise ValueError(f"areas.{name}: a feature needs a file.")
        try:
            sort_areas_topologically(self.areas)
        except CycleError as error:
            raise ValueError(f"areas.{error.args[1][0]}: is a part of itself.") from None
        return self

    def list_site_files(self) -> list[str]:
        names = filter(None, [self.calendar, *(area.file for area in self.areas.values())])
        return [file_name for name in names for file_name in list_sidecar_files(name)]
