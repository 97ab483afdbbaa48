"""Tables that `inspect` describes column by column, after the study's reader has accepted them."""

from collections.abc import Callable
from pathlib import Path

from foredune.cli.inspection.result import (
    RawSettings,
    read_with_inferred_settings,
    validate_settings,
)
from foredune.io.config import ColumnConfig
from foredune.io.records.forecast import OPTIONAL_FIELDS, REQUIRED_FIELDS
from foredune.io.storm_table import read_storm_table
from foredune.io.tables.table import read_table


def _read_storms(path: Path, settings: RawSettings) -> None:
    read_storm_table(path, validate_settings(ColumnConfig, settings))


def _read_forecast(path: Path, settings: RawSettings) -> None:
    # The level may come in another file.
    waves = {field: spec for field, spec in REQUIRED_FIELDS.items() if field in ("time", "hs_m")}
    optional = {field: spec for field, spec in REQUIRED_FIELDS.items() if field not in waves}
    read_table(
        path, waves, optional | OPTIONAL_FIELDS, settings=validate_settings(ColumnConfig, settings)
    )


def _read_volumes(path: Path, settings: RawSettings) -> None:
    from foredune.studies.calibrate.inputs.surveys import read_volumes
    from foredune.studies.calibrate.site_config import ObservationsConfig

    read_volumes(
        ObservationsConfig(volumes=str(path), **dict(validate_settings(ColumnConfig, settings)))
    )


def _read_impacts(path: Path, settings: RawSettings) -> None:
    from foredune.studies.road.config import ImpactsConfig
    from foredune.studies.road.inputs.impacts import read_impacts

    read_with_inferred_settings(read_impacts, ImpactsConfig, path, settings)


# By kind of table. Each raises UserError for a file, or a setting, that the study would reject.
STUDY_TABLE_READERS: dict[str, Callable[[Path, RawSettings], None]] = {
    "storms": _read_storms,
    "forecast": _read_forecast,
    "volumes": _read_volumes,
    "road impacts": _read_impacts,
}
