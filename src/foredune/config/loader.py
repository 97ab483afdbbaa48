"""The complete config model, and a loader whose errors name the invalid setting and its line."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import yaml
from pydantic import Field, ValidationError, create_model, field_validator, model_validator

from foredune.config.presets import apply_preset
from foredune.engines.registry import AnyEngineConfig
from foredune.errors import UserError
from foredune.io.files import read_text
from foredune.studies.base import ProjectConfig, StudyConfig, require_name
from foredune.studies.registry import STUDIES, import_study_module

CONFIG_PATH = Path("config/config.yaml")


class Config(ProjectConfig):
    preset: str | None = Field(None, exclude=True)
    """A preset, such as `dune-demo`, that supplies every setting which this file does not set."""

    _apply_preset = model_validator(mode="before")(apply_preset)

    @field_validator(*STUDIES, mode="before", check_fields=False)
    @classmethod
    def _accept_empty_study(cls, raw_section: object) -> object:
        return {} if raw_section is None else raw_section

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        if not self.studies:
            raise ValueError(f"names no study. Add a section for one of: {', '.join(STUDIES)}.")
        for name, profiles in self.profiles.items():
            require_name(f"profiles.{name}.station", profiles.station, self.stations)
        for study in self.studies.values():
            study.check_against(self)
        return self

    @property
    def studies(self) -> dict[str, StudyConfig]:
        """The study sections that are present, by name."""
        return {name: getattr(self, name) for name in STUDIES if getattr(self, name) is not None}

    def get_engine(self, study: str) -> AnyEngineConfig | None:
        return self.studies[study].get_engine(self)

    def list_study_inputs(self, study: str) -> list[str]:
        return sorted(set(self.studies[study].list_input_files(self)))

    def list_inputs(self) -> list[str]:
        return [name for study in self.studies for name in self.list_study_inputs(study)]

    def find_missing_examples(self, project_directory: Path) -> dict[str, str]:
        """Map each missing input that a study can generate to that study's name."""
        return {
            name: study
            for study, section in self.studies.items()
            for name in self.list_study_inputs(study)
            if re.fullmatch(section.example_pattern, name)
            and not (project_directory / name).exists()
        }


def _load_study_class(study: str) -> type[StudyConfig]:
    module_name = import_study_module(study, "config").__name__
    [study_class] = [cls for cls in StudyConfig.__subclasses__() if cls.__module__ == module_name]
    return study_class


if not TYPE_CHECKING:  # add a section for each registered study
    Config = create_model(
        "Config",
        __base__=Config,
        **{
            study: (_load_study_class(study) | None, Field(None, description=description))
            for study, description in STUDIES.items()
        },
    )


def _format_line(node: yaml.Node | None, location: Sequence[str | int]) -> str:
    """Return ", line N" for the deepest part of `location` that is in the file."""
    line = ""
    for key in location:
        if isinstance(node, yaml.MappingNode):
            for key_node, value_node in node.value:
                if key_node.value == str(key):
                    line, node = f", line {key_node.start_mark.line + 1}", value_node
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            node = node.value[key]
            line = f", line {node.start_mark.line + 1}"
    return line


def _reject_duplicate_keys(node: yaml.Node | None, path: Path, visited_ids: set[int]) -> None:
    """PyYAML silently keeps the last of two equal keys."""
    if id(node) in visited_ids or not isinstance(node, yaml.CollectionNode):
        return
    visited_ids.add(id(node))
    keys = set()
    for item in node.value:
        key, value = item if isinstance(node, yaml.MappingNode) else (None, item)
        if isinstance(key, yaml.ScalarNode):
            if key.value in keys:
                raise UserError(
                    f"{path}, line {key.start_mark.line + 1}: {key.value} is set twice."
                )
            keys.add(key.value)
        _reject_duplicate_keys(value, path, visited_ids)


def parse_config(
    raw_config: object, path: Path = CONFIG_PATH, root_node: yaml.Node | None = None
) -> Config:
    """Validate `raw_config`. An error names `path`, and the line if `root_node` is given."""
    try:
        return Config.model_validate(raw_config)
    except ValidationError as error:
        details = error.errors()[0]
        location, message = details["loc"], details["msg"].removeprefix("Value error, ")
        unknown_key = message.split("'")[1:2] if message.startswith("unknown setting") else []
        if details["type"] == "missing":
            message = "this setting is required."
        elif details["type"] != "value_error":
            message = f"{message}, not {str(details['input'])[:60]!r}."
        setting = ".".join(map(str, location)) + ": " if location else ""
        line = _format_line(root_node, [*location, *unknown_key])
        raise UserError(f"{path}{line}: {setting}{message}") from None


def load_config(path: Path) -> Config:
    text = read_text(path)
    try:
        root_node, raw_config = yaml.compose(text, yaml.SafeLoader), yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise UserError(
            f"{path}{line}: not valid YAML: {getattr(error, 'problem', error)}."
        ) from None
    _reject_duplicate_keys(root_node, path, set())
    return parse_config(raw_config, path, root_node)
