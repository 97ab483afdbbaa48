"""The config sections that studies share, and the interface of a study.

A study NAME in `registry.STUDIES` has a package `studies/NAME` and a rule file
`workflow/rules/NAME.smk`, both with an underscore for any hyphen. Its module `config` defines one
subclass of `StudyConfig`. These functions are found by name, and imported only when needed:

    example.write_example(output_path)
        Write one synthetic input that `example_pattern` matches.
    preflight.run_preflight(project, study, scratch_directory)
        Return the lines that `foredune check` prints.
    steps.report.write_report(results_directory)
        Write the figures and the report, from that directory alone.
"""

from collections.abc import Collection, Mapping
from typing import ClassVar

from pydantic import Field, field_validator

from foredune.coastal.storms.config import StationConfig
from foredune.engines.registry import DEFAULT_KINDS, AnyEngineConfig, load_engine_class
from foredune.ensemble.config import ClusterConfig, RunConfig
from foredune.errors import suggest_name
from foredune.io.config import ProfileSetConfig
from foredune.settings import BaseConfig, Name

_DEFAULT_ENGINES = {kind: load_engine_class(kind)() for kind in DEFAULT_KINDS}


class ProjectConfig(BaseConfig):
    seed: int = Field(1, ge=0, lt=2**32)
    """Fixes every random choice."""
    stations: dict[Name, StationConfig] = Field({})
    """Offshore stations, by name."""
    profiles: dict[Name, ProfileSetConfig] = Field({})
    """Sets of surveyed profiles, by name."""
    engines: dict[Name, AnyEngineConfig] = Field(_DEFAULT_ENGINES)
    """Engines, by name. The name is also the `kind`, unless the section sets one."""
    runs: RunConfig = RunConfig()
    """How runs are executed. Nothing here changes a result."""
    cluster: ClusterConfig | None = None
    """With this section, `foredune run` submits to SLURM. Nothing here changes a result."""

    @field_validator("engines", mode="before")
    @classmethod
    def _add_default_engines(cls, raw_engines: object) -> object:
        if not isinstance(raw_engines, Mapping | None):
            return raw_engines
        return _DEFAULT_ENGINES | {
            name: {"kind": name, **(engine or {})} if isinstance(engine, Mapping | None) else engine
            for name, engine in (raw_engines or {}).items()
        }

    @field_validator("cluster", mode="before")
    @classmethod
    def _accept_empty_cluster(cls, raw_section: object) -> object:
        return {} if raw_section is None else raw_section


def require_name(setting: str, name: str, defined_names: Collection[str]) -> None:
    """Raise `ValueError` unless `name`, the value of `setting`, is in `defined_names`."""
    if name not in defined_names:
        raise ValueError(f"{setting}: '{name}' is not defined.{suggest_name(name, defined_names)}")


class StudyConfig(BaseConfig):
    """A study's section. Every job imports the subclasses, so they must avoid heavy imports."""

    # Matches the inputs that the study can generate. A name without a suffix is a directory.
    example_pattern: ClassVar[str]

    def check_against(self, project: ProjectConfig) -> None:
        """Raise `ValueError` if this section is inconsistent with the shared sections."""

    def list_input_files(self, project: ProjectConfig) -> list[str]:
        raise NotImplementedError

    def get_engine(self, project: ProjectConfig) -> AnyEngineConfig | None:
        return None

    def list_engine_keywords(self, project: ProjectConfig) -> list[str]:
        """Return the keywords that the study sets or varies, which the engine must not ignore."""
        return []
