"""The result of an inspection, and the inference of the settings that a file needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, TypeVar

import numpy as np
import yaml
from pydantic import JsonValue, ValidationError

from foredune.errors import UserError
from foredune.io.errors import MissingSettingError
from foredune.settings import BaseConfig

RawSettings = dict[str, Any]
Model = TypeVar("Model", bound=BaseConfig)
Result = TypeVar("Result")
_MAX_OPTIONS_TRIED = 4
# A wrong value of these silently gives a wrong result, so the suggested config has a placeholder.
_PLACEHOLDER_HINTS = {
    "units": "such as m or ft",
    "xy_units": "m or ft",
    "positive": "up or down",
    "utc_offset_h": "hours ahead of UTC",
    "time_zone": "such as America/New_York",
    "tp_factor": "peak period over this period",
    "crs": "such as EPSG:28992",
    "x_increases": "landward or seaward",
    "good_flags": "the flags of usable values, such as [0, 1]",
}


class ColumnRow(TypedDict, total=False):
    name: str
    meaning: str
    type: str
    unit: str | None  # in the file
    station: str
    datum: str
    along: str  # the dimensions of a netCDF variable
    values: int
    range: JsonValue
    range_unit: str
    step_min: float | None


class CountRow(TypedDict, total=False):
    """Gaps in a file, or values that were dropped from it."""

    column: str
    profile: str
    count: int
    of: str
    reason: str
    hours: float
    longest: JsonValue
    widest_x_m: JsonValue


@dataclass
class InspectionResult:
    kind: str
    format: str
    columns: list[ColumnRow] = field(default_factory=list)
    time_zone: str | None = None
    extent: dict[str, JsonValue] = field(default_factory=dict)  # the keys depend on `kind`
    gaps: list[CountRow] = field(default_factory=list)
    dropped: list[CountRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needs: dict[str, str] = field(default_factory=dict)  # the reason for each required setting
    config: str = ""

    def add_config(self, section: str, settings: RawSettings, needs: Mapping[str, str]) -> None:
        """Append `settings` as YAML under `section`, which ends in a dash if it holds a list."""
        self.needs |= needs
        title, is_list = section.removesuffix(" -"), section.endswith(" -")
        self.config += f"{title}\n"
        for index, (name, value) in enumerate(settings.items()):
            text = yaml.safe_dump([value], default_flow_style=True, width=np.inf).strip()[1:-1]
            if name in needs:
                text = (
                    f"... # {_PLACEHOLDER_HINTS[name]}"
                    if name in _PLACEHOLDER_HINTS
                    else f"{text} # check this"
                )
            self.config += f"  {('  ' if index else '- ') * is_list}{name}: {text}\n"
        if assumed := [
            f"{n}: {settings[n]}" for n in needs if n in _PLACEHOLDER_HINTS and n in settings
        ]:
            note = f"These figures assume {', '.join(assumed)}. Give other values with --set."
            self.notes += [note] * (note not in self.notes)


def strip_control_characters(line: str) -> str:
    """Escape control characters, so that a file's text cannot control the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def parse_settings(pairs: Sequence[str]) -> RawSettings:
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        try:
            if not equals:
                raise ValueError
            settings[name.strip()] = yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            raise UserError(f"--set {pair}: write KEY=VALUE, such as units=ft.") from None
    return settings


def validate_settings(model: type[Model], raw_settings: RawSettings) -> Model:
    try:
        return model.model_validate(raw_settings)
    except ValidationError as error:
        first_error = error.errors()[0]
        cause = first_error["msg"].removeprefix("Value error, ")
        raise UserError(
            f"{' '.join(['--set', *map(str, first_error['loc'][:1])])}: {cause}"
        ) from None


def filter_settings(model: type[Model], raw_settings: RawSettings) -> RawSettings:
    return {name: value for name, value in raw_settings.items() if name in model.model_fields}


def validate_no_settings(path: Path, kind: str, raw_settings: RawSettings) -> None:
    """Raise UserError if any setting is present for a `kind` of file that takes none."""
    if raw_settings:
        raise UserError(
            f"--set {next(iter(raw_settings))}: {path} is read as {kind}, which takes no such "
            "setting."
        )


def infer_settings(
    read: Callable[[RawSettings], Result], raw_settings: RawSettings
) -> tuple[Result, RawSettings, dict[str, str]]:
    """Call `read`, adding the first option that works for each missing setting.

    Returns its result, the final settings, and the reason for each added setting.
    """
    try:
        return read(raw_settings), raw_settings, {}
    except MissingSettingError as error:
        failures: list[UserError] = []
        for option in () if error.setting in raw_settings else error.options[:_MAX_OPTIONS_TRIED]:
            try:
                result, settings, needs = infer_settings(
                    read, raw_settings | {error.setting: option}
                )
                return result, settings, {error.setting: str(error)} | needs
            except UserError as failure:
                failures.append(failure)
        raise next((f for f in failures if not str(f).startswith("--set")), error) from None


def read_with_inferred_settings(
    read: Callable[[Model], Result], model: type[Model], path: Path, raw_settings: RawSettings
) -> tuple[Result, RawSettings, dict[str, str]]:
    """As `infer_settings`, for a reader that takes the config class `model`."""
    return infer_settings(
        lambda settings: read(validate_settings(model, settings)),
        {"file": str(path), **raw_settings},
    )


def get_range(values: np.ndarray) -> list | None:
    """Return the minimum and maximum as JSON values, or None if all `values` are missing."""
    if not (finite := np.asarray(values)[~np.isnan(values)]).size:
        return None
    if finite.dtype.kind == "M":
        return [str(t.astype("M8[m]")).replace("T", " ") for t in (finite.min(), finite.max())]
    return [float(f"{value:.7g}") for value in (finite.min(), finite.max())]


def describe_column(name: str, meaning: str, unit: str | None, values: np.ndarray) -> ColumnRow:
    value_count = int(np.count_nonzero(~np.isnan(values)))
    return {
        "name": name,
        "meaning": meaning,
        "unit": unit,
        "values": value_count,
        "range": get_range(values),
    }
