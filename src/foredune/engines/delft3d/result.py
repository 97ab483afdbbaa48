"""Bed levels from the map file of Delft3D-FLOW or of Delft3D FM."""

import glob
import re
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

from foredune.engines.base import build_bed_history
from foredune.engines.delft3d.grid import SPHERICAL_MESSAGE, has_spherical_coordinates
from foredune.engines.verification import (
    MAX_OVERSHOOT_M,
    open_output,
    require_end,
    require_plausible,
    require_variables,
)
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.plausibility import WaterLevelRange, validate_no_island, validate_velocity

_DAY_S = 86400
_VELOCITY_NAMES = {"U1", "V1", "mesh2d_ucx", "mesh2d_ucy"}
_INACTIVE_LAYER = -999  # the velocity of a z-layer below the bed
_MIN_WET_DEPTH_M = 0.5
_PARTITION_NAME = re.compile(r"(.*)_(\d{4})_map\.nc")
_DOMAIN_NAME, _GLOBAL_INDEX_NAME = "mesh2d_flowelem_domain", "mesh2d_flowelem_globalnr"
_FM_NAMES = ("mesh2d_mor_bl", "mesh2d_face_x", "mesh2d_face_y", "mesh2d_flowelem_ba", "morft")


def is_map_file(file: netCDF4.Dataset) -> bool:
    return "KCS" in file.variables or "mesh2d_face_x" in file.variables


def _validate_flow(file: netCDF4.Dataset) -> None:
    for name in _VELOCITY_NAMES & file.variables.keys():
        for record in file[name]:
            validate_velocity(name, record[record != _INACTIVE_LAYER])


def _get_water_levels(
    surface_levels: np.ndarray | None, bed_levels: np.ndarray, high_water_m: float
) -> WaterLevelRange:
    """Widen the default range to `surface_levels`, which alone can miss high and low tide."""
    low_m = WaterLevelRange().low_m
    if surface_levels is None:
        return WaterLevelRange(low_m, high_water_m)
    is_wet = surface_levels > bed_levels + _MIN_WET_DEPTH_M
    medians = [
        np.median(row[wet]) for row, wet in zip(surface_levels, is_wet, strict=True) if wet.any()
    ]
    return WaterLevelRange(min([low_m, *medians]), max([high_water_m, *medians]))


def _merge_partitions(path: Path, run_name: str, flow_s: np.ndarray) -> dict[str, np.ndarray]:
    """Return the cell variables of all FM partitions beside `path`, without their ghost cells.

    Every partition must hold the times `flow_s`. Cells are in the order of the unpartitioned mesh.
    """
    partitions, ranks, referenced_ranks = [], set(), set()
    pattern = f"{glob.escape(run_name)}_[0-9][0-9][0-9][0-9]_map.nc"
    for partition_path in sorted(path.parent.glob(pattern)):
        with open_output(partition_path) as file:
            require_variables(
                partition_path, file, "time", *_FM_NAMES, _DOMAIN_NAME, _GLOBAL_INDEX_NAME
            )
            if not np.array_equal(file["time"][:], flow_s):
                raise RunError(
                    FailureReason.INCOMPLETE_OUTPUT,
                    f"{partition_path.name} and {path.name} hold different times",
                )
            require_plausible(file["mesh2d_mor_bl"][:], np.inf)  # detects a truncated file
            _validate_flow(file)
            rank, domains = int(partition_path.name.split("_")[-2]), file[_DOMAIN_NAME][:]
            names = {*_FM_NAMES[:-1], "mesh2d_s1", _GLOBAL_INDEX_NAME} & file.variables.keys()
            partitions.append({name: file[name][:][..., domains == rank] for name in names})
        ranks.add(rank)
        referenced_ranks.update(np.unique(domains).tolist())
    if missing_ranks := (referenced_ranks | set(range(max(ranks)))) - ranks:
        raise RunError(
            FailureReason.INCOMPLETE_OUTPUT,
            f"{run_name}_{min(missing_ranks):04d}_map.nc is missing",
        )
    merged = {
        name: np.concatenate([partition[name] for partition in partitions], axis=-1)
        for name in set.intersection(*map(set, partitions))
    }
    order = np.argsort(merged[_GLOBAL_INDEX_NAME], kind="stable")
    return {name: values[..., order] for name, values in merged.items()}


def read_map(
    path: Path,
    start_s: float | None = None,
    last_s: float = -np.inf,
    max_overshoot_m: float = MAX_OVERSHOOT_M,
    high_water_m: float = WaterLevelRange().high_m,
    elapsed_s: float | None = None,
) -> xr.Dataset:
    """Read and verify a map file, and return the result of `build_bed_history`.

    Args:
        path: The netCDF map file, or any one of the map files of a partitioned FM run.
        start_s: The run's start in seconds of flow, if known.
        last_s: The expected time of the last map in seconds of flow.
        max_overshoot_m: The largest permitted excursion beyond the range of the initial bed.
        high_water_m: The highest water level, unless the maps hold a higher one.
        elapsed_s: The morphological time from the start to the first map. A hot start needs it,
            since its `MORFT` continues from the restart file.

    Raises:
        RunError: If the file is incomplete, implausible or spherical.
    """
    with open_output(path) as file:
        require_variables(path, file, "time")
        if has_spherical_coordinates(file):
            raise RunError(FailureReason.BAD_INPUT, f"{path.name}: {SPHERICAL_MESSAGE}")
        require_end(flow_s := file["time"][:], last_s)
        epoch = pd.to_datetime(file["time"].units.partition("since")[2], utc=True).tz_localize(None)
        if "KCS" in file.variables:
            require_variables(path, file, "DPS", "MORFT", "XZ", "YZ", "GSQS")
            active = file["KCS"][:] == 1  # inactive cells hold plausible values too
            bed_levels, morphological_s = -file["DPS"][:][:, active], file["MORFT"][:] * _DAY_S
            cells = [file[name][:][active] for name in ("XZ", "YZ", "GSQS")]
            initial_bed = -file["DPS0"][:][active] if "DPS0" in file.variables else bed_levels[0]
            surface_levels = file["S1"][:][:, active] if "S1" in file.variables else None
        else:
            require_variables(path, file, *_FM_NAMES)
            variables: Mapping[str, np.ndarray | netCDF4.Variable] = file.variables
            if (match := _PARTITION_NAME.fullmatch(path.name)) and _DOMAIN_NAME in variables:
                variables = {**variables, **_merge_partitions(path, match[1], flow_s)}
            bed_levels, *cells, morphological_s = (variables[name][:] for name in _FM_NAMES)
            surface_levels = variables["mesh2d_s1"][:] if "mesh2d_s1" in variables else None
            initial_bed, start_s = bed_levels[0], None
        if (np.diff(morphological_s) < 0).any():
            raise RunError(FailureReason.INCOMPLETE_OUTPUT, "the last map was not written in full")
        require_plausible(np.vstack([initial_bed, bed_levels]), max_overshoot_m)
        _validate_flow(file)
        is_fm = "KCS" not in file.variables

    water_levels = _get_water_levels(surface_levels, bed_levels, high_water_m)
    warning, origin_s = "", flow_s[0] if is_fm else min(flow_s[0], morphological_s[0])
    if start_s is not None:
        origin_s, elapsed_s = (
            start_s,
            morphological_s[0] - start_s if elapsed_s is None else elapsed_s,
        )
        if elapsed_s > 1 and flow_s[0] > start_s:  # the maps begin after the bed has moved
            bed_levels, morphological_s = (
                np.vstack([initial_bed, bed_levels]),
                np.r_[morphological_s[0] - elapsed_s, morphological_s],
            )
    elif np.abs(bed_levels[0] - initial_bed).max() > 1e-3:
        warning = "The first map was written after the bed had moved. It is taken as the start."
        origin_s = morphological_s[0]
    x, y, area = cells
    validate_no_island(bed_levels, x + 1j * y, water_levels)
    distinct = np.r_[True, np.diff(morphological_s) > 0]  # constant during spin-up
    start = epoch.to_pydatetime() + timedelta(seconds=round(float(origin_s)))
    return build_bed_history(
        morphological_s[distinct] - morphological_s[0],
        bed_levels[distinct],
        x,
        y,
        area,
        start,
        warning,
    )
