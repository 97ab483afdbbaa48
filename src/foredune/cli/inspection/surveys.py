"""Beach profiles, and grids and points of bed levels."""

from pathlib import Path

import numpy as np

from foredune.cli.inspection.result import (
    InspectionResult,
    RawSettings,
    describe_column,
    get_range,
    read_with_inferred_settings,
    validate_settings,
)
from foredune.io.config import ProfileFileConfig
from foredune.io.profiles import reader
from foredune.io.spatial.grid_config import GridFileConfig
from foredune.io.spatial.grid_formats import read_raw_grids
from foredune.io.spatial.grids import read_grids
from foredune.io.tables.units import split_unit

_JARKUS = "JARKUS"


def inspect_survey(path: Path, layout: str, raw_settings: RawSettings) -> InspectionResult:
    profiles, settings, needs = read_with_inferred_settings(
        reader.read_survey, ProfileFileConfig, path, raw_settings
    )
    x, z = (np.concatenate([getattr(profile, axis) for profile in profiles]) for axis in "xz")
    result = InspectionResult("profile survey", layout)
    names, unit = {"x": "x", "z": "z"}, "m" if layout == _JARKUS else None
    if layout == "table":
        table = reader.read_survey_table(validate_settings(ProfileFileConfig, settings))
        names, unit = table.column_names, split_unit(table.column_names["z"])[1]
        if dropped_count := len(table.cells) - z.size:
            reason = "no level, a missing-value code, a bad flag, a repeated x, or an unchosen line"
            result.dropped.append({"column": names["z"], "count": dropped_count, "reason": reason})
    result.columns = [
        describe_column(names[axis], meaning, unit, values) | {"range_unit": "m"}
        for axis, meaning, values in (("x", "distance", x), ("z", "elevation", z))
    ]
    multi_point = [profile for profile in profiles if profile.z.size > 1]
    wet_ends = np.reshape([(p.z[0] < 0, p.z[-1] < 0) for p in multi_point], (-1, 2))
    orientations = {"landward": (True, False), "seaward": (False, True)}
    counts = {
        orientation: int((wet_ends == ends).all(axis=1).sum())
        for orientation, ends in orientations.items()
    }
    configured = profiles[0].x_increases
    result.extent = {
        "profiles": len(profiles),
        "lines": len({profile.line for profile in profiles}),
        "names": [profiles[0].name, profiles[-1].name],
        "with_a_position": sum(profile.position is not None for profile in profiles),
        "x_increases": configured
        or ", ".join(f"{orientation} in {n}" for orientation, n in counts.items() if n),
    }
    if not configured and (submerged_count := int(wet_ends.all(axis=1).sum())):
        needs["x_increases"] = (
            f"{path}: {submerged_count} profiles lie below the datum at both ends."
        )
        settings = settings | {"x_increases": "landward"}
    if multi_point:
        widest = max(multi_point, key=lambda profile: np.diff(profile.x).max())
        step = np.diff(widest.x)
        result.gaps = [
            {"profile": widest.name, "widest_x_m": get_range(widest.x[step.argmax() :][:2])}
        ]
    if layout == _JARKUS and "years" not in raw_settings:
        result.notes.append("Only the last year is read. Choose others with `years`.")
    result.add_config("coast: # under profiles; add its station and d50_mm", settings, needs)
    return result


def inspect_grid(path: Path, layout: str, raw_settings: RawSettings) -> InspectionResult:
    grids, settings, needs = read_with_inferred_settings(
        read_grids, GridFileConfig, path, raw_settings
    )
    first = grids[0]
    result = InspectionResult(
        "grid of levels" if first.z.ndim == 2 else "points with levels", layout
    )
    raw_grids = read_raw_grids(validate_settings(GridFileConfig, settings), None)
    z = np.concatenate([grid.z.ravel() for grid in grids])
    name, unit = raw_grids[0].name or "z", raw_grids[0].units or None
    result.columns = [describe_column(name, "elevation", unit, z) | {"range_unit": "m"}]
    result.extent = {
        "shape": " x ".join(map(str, first.z.shape)),
        "x": get_range(first.x),
        "y": get_range(first.y),
        "crs": first.crs and first.crs[:100],
        "surveys": len(grids),
        "time": get_range(np.array([grid.time for grid in grids if grid.time], "datetime64[s]")),
    }
    empty_count = sum(int(np.isnan(survey.values).sum()) for survey in raw_grids)
    coded_count = (
        sum(survey.values.size for survey in raw_grids) - result.columns[0]["values"] - empty_count
    )
    result.gaps = [{"column": name, "count": empty_count}] * (empty_count > 0)
    reason = "missing-value code, or no position"
    result.dropped = [{"column": name, "count": coded_count, "reason": reason}] * (coded_count > 0)
    result.add_config(
        "bathymetry: # of an area engine; or a survey, or a road's grid", settings, needs
    )
    return result
