"""profiles.nc: the model grid and the shape tables of every profile."""

from pathlib import Path

import numpy as np
import xarray as xr

from foredune.io.files import write_atomically
from foredune.io.result_tables import read_result_table
from foredune.studies.dune.models.cases import ProfileTable
from foredune.studies.dune.models.shape import LEVELS_M, TABLES

Grid = tuple[np.ndarray, np.ndarray]


def write_grids(path: Path, grids: dict[str, Grid], shapes: list[np.ndarray]) -> None:
    """Write `grids` as a CF contiguous ragged array, and each profile's shape tables."""
    x, z = (np.concatenate(arrays).round(3) for arrays in zip(*grids.values(), strict=True))
    sizes = [grid[0].size for grid in grids.values()]
    dataset = xr.Dataset(
        {
            "size": ("profile_id", sizes, {"sample_dimension": "point"}),
            "x": ("point", x, {"units": "m", "long_name": "distance, increasing landward"}),
            "z": ("point", z, {"units": "m", "long_name": "bed level", "positive": "up"}),
            **{
                name: (("profile_id", "level"), table, {"units": units, "long_name": long_name})
                for (name, (units, long_name)), table in zip(
                    TABLES.items(), np.stack(shapes, 1), strict=True
                )
            },
        },
        {
            "profile_id": list(grids),
            "level": ("level", LEVELS_M, {"units": "m", "long_name": "above mean high water"}),
        },
        {"Conventions": "CF-1.8", "title": "Profiles on their model grids"},
    )
    with write_atomically(path) as partial_path:
        dataset.to_netcdf(partial_path)


def read_grids(path: Path) -> dict[str, Grid]:
    dataset = xr.load_dataset(path)
    x, z = (np.split(dataset[name].values, np.cumsum(dataset["size"].values)) for name in "xz")
    return {str(name): (x[i], z[i]) for i, name in enumerate(dataset.profile_id.values)}


def read_profile_table(table_path: Path, grids_path: Path) -> ProfileTable:
    dataset = xr.load_dataset(grids_path)
    return ProfileTable(
        read_result_table(table_path), np.stack([dataset[name].values for name in TABLES], 1)
    )
