"""Settings that describe files of dated shoreline positions."""

from typing import Literal

from foredune.io.config import ColumnConfig, FileName


class DatedFileConfig(ColumnConfig):
    date: str | None = None
    """Column with the date or year. By default `date`, `dates`, `time`, `datetime` or `year`."""
    uncertainty: str | None = None
    """Column with each survey's standard error. By default `uncertainty_m` or `uncy`, if any."""


class PositionTableConfig(DatedFileConfig):
    file: FileName
    """A long table (transect, date, position), or one with a column a transect, as CoastSat's."""
    transect: str | None = None
    """A long table's column with the transect. By default `transect`, `transect_id` or `name`."""
    position: str | None = None
    """A long table's distances. By default `position_m`, `chainage_m` or `distance_m`."""
    transect_columns: tuple[str, ...] = ()
    """A wide table's transects. By default all columns but statistics, forcing and remarks."""
    units: Literal["m", "ft"] | None = None
    """Unit of distances and uncertainties, if their column names do not end in one."""
