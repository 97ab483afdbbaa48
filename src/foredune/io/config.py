"""Settings that describe users' tables, records and profile surveys."""

import glob
import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from foredune.settings import BaseConfig, Name

FileName = Annotated[str, AfterValidator(lambda name: os.path.expanduser(os.path.expandvars(name)))]  # noqa: PTH111
LengthUnit = Literal["m", "cm", "mm", "ft"]
DAYS_PER_UNIT = {"s": 1 / 86400, "min": 1 / 1440, "h": 1 / 24, "d": 1.0}
LONGITUDE_LATITUDE = "EPSG:4326"
AUTO = "auto"  # selects the column by its standard names
DEFAULT_COLUMNS = {"hs": "hs_m", "tp": "tp_s", "direction": "direction_deg", "level": "level_m"}
_Longitude = Annotated[float, Field(ge=-180, le=360)]
_Latitude = Annotated[float, Field(ge=-90, le=90)]


def list_sidecar_files(name: str) -> list[str]:
    """Return `name`, and for a shapefile the files with its attributes and its CRS."""
    suffixes = (".dbf", ".prj", ".DBF", ".PRJ") if name.lower().endswith(".shp") else ()
    sidecar_paths = (Path(name).with_suffix(suffix) for suffix in suffixes)
    return [name, *(str(path) for path in sidecar_paths if path.exists())]


def _validate_one_group(pattern: str) -> str:
    try:
        if re.compile(pattern).groups != 1:
            raise ValueError("needs exactly one pair of brackets, around the line's name.")
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}.") from None
    return pattern


def _validate_time_zone(name: str) -> str:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone such as Europe/Amsterdam.") from None


def _wrap_scalar(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


def _expand_pattern(pattern: str) -> list[str]:
    """Return the matching paths, or `pattern` itself, so that it is reported as missing."""
    paths = [] if Path(pattern).exists() else sorted(glob.glob(pattern))  # noqa: PTH207
    return paths or [pattern]


class ColumnConfig(BaseConfig):
    """The settings that every table accepts."""

    rename_columns: dict[str, Name] = Field({})
    """Read a column of the table under another name, such as `{Hoogte: z_cm}`."""
    ignore_columns: Annotated[tuple[str, ...], BeforeValidator(_wrap_scalar)] = ()
    """Columns to ignore, although their names or values suggest that they are inputs."""
    good_flags: Annotated[tuple[str, ...], BeforeValidator(_wrap_scalar)] = ()
    """The quality flags of usable rows, such as `[0, 1]`. Values with other flags are dropped."""


class TimeZoneConfig(BaseConfig):
    utc_offset_h: float | None = Field(None, ge=-14, le=14)
    """Hours that the file's times are ahead of UTC, if the file does not specify it."""
    time_zone: Annotated[str, AfterValidator(_validate_time_zone)] | None = None
    """Instead of `utc_offset_h`, for times with daylight saving, such as `Pacific/Auckland`."""

    @model_validator(mode="after")
    def _validate_single_zone(self) -> Self:
        if self.time_zone and self.utc_offset_h is not None:
            raise ValueError("set either utc_offset_h or time_zone.")
        return self

    @property
    def zone(self) -> float | str | None:
        return self.time_zone or self.utc_offset_h


class RecordConfig(TimeZoneConfig, ColumnConfig):
    file: FileName | Annotated[tuple[FileName, ...], Field(min_length=1)]
    """A table or an agency's file, a list of them, or a pattern such as `data/44065h*.txt.gz`."""
    columns: tuple[str, ...] = ()
    """Column names for a file without a header, such as `[time_utc, hs_m, tp_s, direction_deg]`."""
    time: str | None = None
    """Column with date and time, if it has no standard name: `time`, `datetime` or `date`."""
    station: Annotated[tuple[str, ...], BeforeValidator(_wrap_scalar)] = ()
    """The station to read, if the files hold several. A list joins one station's former names."""
    position: tuple[_Longitude, _Latitude] | None = None
    """Longitude and latitude in a netCDF map. The nearest cell with water is read."""
    drop_impossible: bool = False
    """Treat a table's few out-of-range values as gaps, as is always done for an agency's file."""

    @property
    def files(self) -> list[str]:
        patterns = [self.file] if isinstance(self.file, str) else self.file
        return list(
            dict.fromkeys(name for pattern in patterns for name in _expand_pattern(pattern))
        )

    @property
    def label(self) -> str:
        """The file name or pattern, for messages."""
        if isinstance(self.file, str):
            return self.file
        return self.file[0] + f" and {len(self.file) - 1} more" * (len(self.file) > 1)

    @property
    def requested_columns(self) -> dict[str, str]:
        """The column name of each quantity, by setting."""
        names = {key: name for key in DEFAULT_COLUMNS if (name := getattr(self, key, None))}
        return {key: DEFAULT_COLUMNS[key] if name == AUTO else name for key, name in names.items()}


class WaveRecordConfig(RecordConfig):
    hs: Name = AUTO
    """Column with significant wave height. The default finds `hs_m`, `Hm0` and the like."""
    tp: Name = AUTO
    """Column with peak period. The default finds its standard names, and never a mean period."""
    tp_factor: float | None = Field(None, ge=0.5, le=2)
    """Ratio of the peak period to the period in that column. Required for a mean period."""
    direction: str | None = AUTO
    """Column with the direction that waves come from, in degrees from north; null for none."""
    units: LengthUnit | None = None
    """Unit of the wave height, if the file does not specify it."""


class GaugeRecordConfig(RecordConfig):
    level: Name = AUTO
    """Column with measured water level. The default finds its standard names, and never a tide."""
    datum: str | None = None
    """The vertical datum to read, such as `NAP`, if the files hold water levels above several."""
    units: LengthUnit | None = None
    """Unit of the water level, if the file does not specify it."""


class LinePositionsConfig(ColumnConfig):
    file: FileName
    """A table with one row for each survey line."""
    line: str = "line"
    """Column with the line's name."""
    x: str | None = None
    """Column with longitude or easting. By default `lon` or `longitude`."""
    y: str | None = None
    """Column with latitude or northing. By default `lat` or `latitude`."""
    crs: str = LONGITUDE_LATITUDE
    """The coordinate system of those columns."""


class ProfileFileConfig(ColumnConfig):
    file: FileName
    """A `profile_id,x,z` table, a BMAP free-format file, or JARKUS as `.nc` or `.jrk`."""
    id: str | None = None
    """Column with the profile's name. By default `profile_id`, `profile` or `transect`."""
    x: str | None = None
    """Column with the distance along the profile. By default `x`, `chainage` or `distance`."""
    z: str | None = None
    """Column with the elevation. By default `z` or `elevation`."""
    date: str | None = None
    """Column that distinguishes repeat surveys. By default `date`, `survey` or `year`."""
    units: Literal["m", "ft"] | None = None
    """Unit of x and z, if their column names do not end in one."""
    x_increases: Literal["landward", "seaward"] | None = None
    """Direction of the x axis. Required only if both ends of a profile lie under water."""
    datum_offset_m: float = Field(0, ge=-1000, le=1000)
    """Added to z to bring it to the study's datum."""
    line_pattern: Annotated[str, AfterValidator(_validate_one_group)] | None = None
    """Regular expression that takes the line's name from a profile id, such as `(.*)_\\d{4}`."""
    lines: re.Pattern[str] | None = None
    """Use only the lines whose whole name matches this regular expression, such as `7\\d{6}`."""
    years: tuple[int, ...] = ()
    """Years to read from a JARKUS file. By default its last year."""
    positions: LinePositionsConfig | None = None
    """Positions of the survey lines, if the survey file has none."""

    @property
    def files(self) -> list[str]:
        return [self.file, *([self.positions.file] if self.positions else [])]


class ProfileSetConfig(ProfileFileConfig):
    station: Name
    """The station whose waves and water levels apply to these profiles."""
    d50_mm: float = Field(ge=0.05, le=2)
    """Median grain size."""
    d90_mm: float | None = Field(None, ge=0.05, le=5)
    """1.5 times `d50_mm` by default."""
