"""Step: read every survey, compute each profile's features, and build its model grid."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.coastal.domain import build_model_grid
from foredune.coastal.profiles import UnusableProfileError
from foredune.errors import UserError
from foredune.io.config import ProfileSetConfig
from foredune.io.files import read_json
from foredune.io.profiles.reader import read_survey
from foredune.io.result_tables import write_table
from foredune.io.tables.table import is_synthetic
from foredune.studies.dune.models.features import describe_profile
from foredune.studies.dune.models.profile_grids import write_grids


def describe_profiles(
    profile_sets: dict[str, ProfileSetConfig],
    tides_path: Path,
    table_path: Path,
    excluded_path: Path,
    grids_path: Path,
) -> None:
    surveys = {name: read_survey(config) for name, config in profile_sets.items()}
    name_counts = Counter(profile.name for profiles in surveys.values() for profile in profiles)
    rows: list[dict[str, object]] = []
    excluded, grids, shapes = [], {}, []
    for set_name, config in profile_sets.items():
        tide = read_json(tides_path)[config.station]
        set_columns = {
            "set": set_name,
            "station": config.station,
            "synthetic": is_synthetic(Path(config.file)),
            "d50_mm": config.d50_mm,
            "d90_mm": config.d90_mm or 1.5 * config.d50_mm,
        }
        previous_count = len(rows)
        for profile in surveys[set_name]:
            name = profile.name if name_counts[profile.name] == 1 else f"{set_name}/{profile.name}"
            try:
                description = describe_profile(profile, tide["mhw_m"], tide["mean_level_m"])
            except UnusableProfileError as error:
                excluded.append({"profile_id": name, "set": set_name, "reason": str(error)})
                continue
            grids[name] = build_model_grid(description.x, description.z, tide["mean_level_m"])
            shapes.append(description.shape)
            row: dict[str, object] = {"profile_id": name, "line": profile.line, **set_columns}
            row["lon_deg"], row["lat_deg"] = profile.position or (np.nan, np.nan)
            rows.append({**row, **description.get_columns()})
        # If at least half of a set is unusable, its config is the likely cause.
        if len(rows) - previous_count <= len(surveys[set_name]) / 2:
            reason, failure_count = Counter(
                entry["reason"] for entry in excluded if entry["set"] == set_name
            ).most_common(1)[0]
            example = next(
                entry["profile_id"] for entry in reversed(excluded) if entry["reason"] == reason
            )
            raise UserError(
                f"{config.file}: profile {example} {reason}, as do {failure_count} of its "
                f"{len(surveys[set_name])} profiles. Mean high water is {tide['mhw_m']:g} m. Check "
                f"units, x_increases and datum_offset_m under profiles.{set_name}."
            )
    write_table(table_path, pd.DataFrame(rows))
    write_table(excluded_path, pd.DataFrame(excluded, columns=["profile_id", "set", "reason"]))
    write_grids(grids_path, grids, shapes)
