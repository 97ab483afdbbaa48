"""Opens a user's netCDF file, by an absolute path so that it is never interpreted as a URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import netCDF4

from foredune.errors import UserError, describe_os_error

if TYPE_CHECKING:
    import xarray as xr


@contextmanager
def _translate_errors(path: Path, *error_types: type[Exception]) -> Iterator[None]:
    try:
        yield
    except error_types as error:
        cause = describe_os_error(error) if isinstance(error, OSError) else error
        raise UserError(f"{path}: cannot be read as netCDF: {cause}.") from None


@contextmanager
def open_netcdf(path: Path, content: bytes | None = None) -> Iterator[netCDF4.Dataset]:
    """Open `path`, or `content` under that name. Errors while reading become UserError too."""
    with (
        _translate_errors(path, OSError, RuntimeError),
        netCDF4.Dataset(path.absolute(), memory=content) as file,
    ):
        yield file


@contextmanager
def open_xarray(path: Path, **decode_options: Any) -> Iterator["xr.Dataset"]:
    import xarray as xr

    with _translate_errors(path, OSError, ValueError):
        dataset = xr.open_dataset(path.absolute(), engine="netcdf4", **decode_options)
    with _translate_errors(path, OSError, RuntimeError), dataset:
        yield dataset
