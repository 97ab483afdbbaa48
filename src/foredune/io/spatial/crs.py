"""Coordinate reference systems."""

from pyproj import CRS
from pyproj.exceptions import CRSError

from foredune.errors import UserError


def parse_crs(crs: str | CRS, location: object) -> CRS:
    """Return the horizontal part of `crs`. An error message starts with `location`."""
    try:
        return CRS.from_user_input(crs).to_2d()
    except CRSError:
        raise UserError(
            f"{location}: '{str(crs)[:200]}' is not a coordinate system. Write it like EPSG:32603."
        ) from None
