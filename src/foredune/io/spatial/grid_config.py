"""Settings that describe a file of bed or ground levels."""

from typing import Literal

from pydantic import Field, model_validator

from foredune.io.config import ColumnConfig, FileName, LengthUnit


class GridFileConfig(ColumnConfig):
    file: FileName
    """netCDF, GeoTIFF, ESRI ASCII, x y z points with or without a header, or a text matrix."""
    x_file: FileName | None = None
    """For a text matrix: a matrix of the same shape with each point's x."""
    y_file: FileName | None = None
    """For a text matrix: the same for y."""
    variable: str | None = None
    """The netCDF variable or the column with the levels, if it has no standard name."""
    units: LengthUnit | None = None
    """Unit of the levels, if the file does not specify it."""
    positive: Literal["up", "down"] | None = None
    """`up` for elevations and `down` for depths, if the file does not specify it."""
    datum_offset_m: float = Field(0, ge=-1000, le=1000)
    """Added to the elevations to bring them to the study's datum."""
    crs: str | None = None
    """Coordinate system of x and y, such as `EPSG:28992`, if the file does not specify it."""
    xy_units: Literal["m", "ft"] | None = None
    """Unit of x and y if there is no CRS. Required if the levels are in feet."""
    no_data: float | None = None
    """A value that marks gaps, besides the file's own and codes such as -999 and -9999."""

    @model_validator(mode="after")
    def _validate_coordinate_files(self) -> "GridFileConfig":
        if bool(self.x_file) != bool(self.y_file):
            raise ValueError("a text matrix needs both x_file and y_file.")
        return self

    def list_files(self) -> list[str]:
        return [name for name in (self.file, self.x_file, self.y_file) if name]
