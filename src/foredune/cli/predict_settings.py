"""The `--set` options of `foredune predict`, divided among its input files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from foredune.cli.inspection.result import RawSettings, parse_settings, validate_settings
from foredune.errors import UserError
from foredune.io.config import ColumnConfig, ProfileFileConfig
from foredune.io.errors import MissingSettingError

_PREFIXES = ("profiles", "storms", "forecast")


class InputSettings(NamedTuple):
    survey: ProfileFileConfig
    storms: ColumnConfig
    forecast: RawSettings


def parse_input_settings(
    pairs: Sequence[str], survey: ProfileFileConfig, has_forecast: bool
) -> InputSettings:
    """Parse `pairs` such as `profiles.x=chainage`. A key without a prefix is the forecast's."""
    sections: dict[str, RawSettings] = {prefix: {} for prefix in _PREFIXES}
    for name, value in parse_settings(pairs).items():
        prefix, _, setting = name.rpartition(".")
        if (prefix := prefix or "forecast") not in ("profiles", _PREFIXES[1 + has_forecast]):
            raise UserError(
                f"--set {name}: a key without a prefix is for the files of --forecast. Use "
                f"profiles.{setting} or {_PREFIXES[1 + has_forecast]}.{setting}."
            )
        sections[prefix][setting] = value
    overrides = validate_settings(ProfileFileConfig, {"file": survey.file, **sections["profiles"]})
    return InputSettings(
        survey.model_copy(update={name: getattr(overrides, name) for name in sections["profiles"]}),
        validate_settings(ColumnConfig, sections["storms"]),
        sections["forecast"],
    )


@contextmanager
def add_set_hint(prefix: str) -> Iterator[None]:
    """Append the syntax of `--set` to an error that asks for a setting. `prefix` is its key's."""
    try:
        yield
    except UserError as error:
        if isinstance(error, MissingSettingError) or "`" in str(error):
            raise UserError(f"{error} Settings are given with --set {prefix}KEY=VALUE.") from None
        raise
