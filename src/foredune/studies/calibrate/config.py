"""The `calibrate` section of a config."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from foredune.engines.parameters import KROON_PARAMETERS, Parameter
from foredune.engines.registry import AnyEngineConfig
from foredune.errors import suggest_name
from foredune.io.config import ColumnConfig, FileName, WaveRecordConfig
from foredune.settings import BaseConfig, Name
from foredune.studies.base import ProjectConfig, StudyConfig, require_name
from foredune.studies.calibrate.site_config import DateOrDays, ObservationsConfig, SiteConfig

MAX_RUNS = 100_000
MAX_PARAMETERS = 100


class PriorConfig(BaseConfig):
    low: float | None = None
    """Lower bound. The 16 parameters of Kroon et al. (2025) have a default range."""
    high: float | None = None
    """Upper bound."""
    distribution: Literal["uniform", "log-uniform"] = "uniform"
    """Distribution of the prior between `low` and `high`."""
    reference: float | None = None
    """An earlier calibration's value, which is plotted and run with the optimal sets."""
    group: str | None = None
    """Screening selects at most one of the parameters with the same group."""

    @model_validator(mode="before")
    @classmethod
    def _parse_bounds_pair(cls, value: Any) -> Any:
        is_pair = isinstance(value, list) and len(value) == 2
        return {"low": value[0], "high": value[1]} if is_pair else value


class ScreeningConfig(BaseConfig):
    trajectories: int = Field(20, ge=2, le=1000)
    """Number of Morris trajectories. Each takes one run more than there are parameters."""
    keep: int = Field(5, ge=1)
    """Number of parameters selected for the ensemble. The others keep the model's own values."""
    choose: tuple[Name, ...] = ()
    """The parameters to select, regardless of their rank."""


class ScoreConfig(BaseConfig):
    kind: Literal["bed", "shoreline", "volume"]
    """The compared quantity. A score named `bed`, `shoreline` or `volume` needs no kind."""
    area: Name | tuple[Name, ...] = ()
    """Restrict the score to these areas; for a shoreline, to their alongshore range."""
    last_only: bool = False
    """Compare only at the last observation that is calibrated on."""
    keep: float | None = Field(None, gt=0, le=1)
    """Fraction of the runs that are accepted: half by default, and all if `gaussian`."""
    threshold: float | None = Field(None, ge=0, le=1)
    """Minimum skill of an accepted run, instead of `keep`."""
    likelihood: Literal["skill", "gaussian"] = "skill"
    """Weight by skill, as in Kroon et al. (2025), or weight volumes by their standard errors."""

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if self.keep is not None and self.threshold is not None:
            raise ValueError("set keep or threshold, not both.")
        if self.likelihood == "gaussian" and self.kind != "volume":
            raise ValueError("only a volume score can have a gaussian likelihood.")
        return self

    @property
    def areas(self) -> tuple[str, ...]:
        return (self.area,) if isinstance(self.area, str) else self.area


class ScoringConfig(BaseConfig):
    scores: dict[Name, ScoreConfig] = Field({})
    """Skill scores, by name. By default one of each kind that the observations allow."""

    @field_validator("scores", mode="before")
    @classmethod
    def _infer_kinds(cls, raw_scores: Any) -> Any:
        return (
            {
                name: {"kind": name, **(score or {})}
                if isinstance(score, Mapping | None)
                else score
                for name, score in raw_scores.items()
            }
            if isinstance(raw_scores, Mapping)
            else raw_scores
        )


class TwinConfig(ScoringConfig):
    values: dict[Name, float] = Field({})
    """The true parameter values. A run with them supplies synthetic surveys."""
    output: FileName | None = None
    """The output file of that run, if it exists already."""
    at: tuple[DateOrDays, ...] = ()
    """Times of the synthetic surveys. By default the end of the run."""

    def list_files(self) -> list[str]:
        return [self.output] if self.output else []


class CheckConfig(BaseConfig):
    engine: dict[str, Any]
    """The engine's settings that differ in the other test, such as `{case: tests/T03}`."""
    observations: ObservationsConfig
    """The observations of that test."""
    runs: int | None = Field(None, ge=1)
    """Repeat only this many of the accepted runs."""
    start: datetime | None = None
    """The date of its initial bed. By default its model's own."""

    def get_site_overrides(self) -> dict[str, datetime | None]:
        """The study's dates do not apply to another test."""
        return {"start": self.start, "calendar": None, "report_at": None}


class ExistingRunsConfig(ColumnConfig):
    design: FileName
    """A table with a `run` column and one for each parameter, drawn from the priors."""
    output: FileName
    """Each run's map file, with `{run}` for its name, such as `runs/{run}/trim-a.nc`."""
    first: int | None = Field(None, ge=1)
    """Use only this many rows."""
    proposed: FileName | None = None
    """A second table, of runs made at proposed points. Only the emulator uses them."""

    def get_output_file(self, run_name: str) -> str:
        return self.output.replace("{run}", run_name)

    def get_design_files(self) -> dict[str, str]:
        return {"existing": self.design, **({"proposed": self.proposed} if self.proposed else {})}


class EmulatorConfig(BaseConfig):
    rounds: int = Field(0, ge=0, le=20)
    """Rounds of further runs, at points that the emulator proposes."""
    runs_per_round: int = Field(16, ge=1, le=1000)
    """Runs in each round, and rows in `proposed_runs.csv`."""
    compare_first: tuple[int, ...] = ()
    """Report how close the emulator and plain GLUE come to the posterior with this many runs."""


class WaveYearsConfig(BaseConfig):
    waves: tuple[WaveRecordConfig, ...] = Field(min_length=1)
    """A long wave record. Later entries fill the gaps of earlier ones."""
    count: int = Field(8, ge=2, le=100)
    """Number of years to run, spread over wave energy and direction."""
    height_factor: float = Field(1, gt=0, le=5)
    """Factor from the record's wave heights to those at the model's boundary."""


class ForcingConfig(BaseConfig):
    years: WaveYearsConfig | None = None
    """Other years' waves, from the same day of the year as the model's start."""
    variants: dict[Name, dict[str, Any]] = Field({})
    """Your own forcings, each as the engine's settings that differ, such as `{replace: {...}}`."""


def override_settings(engine: AnyEngineConfig, overrides: Mapping[str, Any]) -> AnyEngineConfig:
    return type(engine).model_validate({**engine.model_dump(), **overrides})


def get_known_parameters(engine: AnyEngineConfig | None) -> Mapping[str, Parameter]:
    return engine.parameters_by_name if engine else KROON_PARAMETERS


class CalibrateConfig(StudyConfig, ScoringConfig, SiteConfig):
    engine: Name | None = None
    """The engine whose model is calibrated."""
    existing: ExistingRunsConfig | None = None
    """Runs that you made yourself, instead of an engine."""
    parameters: dict[Name, PriorConfig] = Field({}, max_length=MAX_PARAMETERS)
    """Priors, by name; `[low, high]` for short. By default all 16 of `delft3d` and `area`."""
    fixed: dict[Name, float] = Field({})
    """Values for all runs, in place of the model's own."""
    screening: ScreeningConfig | None = None
    """Morris screening, which chooses the parameters to calibrate; `{}` for its defaults."""
    runs: int = Field(256, ge=4, le=MAX_RUNS)
    """Size of the Sobol' design. Raising it keeps the finished runs."""
    observations: ObservationsConfig | None = None
    """The observations that the runs are compared with."""
    until: DateOrDays | None = None
    """Later observations are held out of the calibration, and validate it."""
    twin: TwinConfig | None = None
    """A twin experiment: calibration on a run with known parameters, beside any observations."""
    check: CheckConfig | None = None
    """Another test, on which the accepted runs are repeated and scored."""
    emulator: EmulatorConfig | None = Field(EmulatorConfig())
    """A Gaussian-process emulator of the runs; null for plain GLUE alone."""
    forcing: ForcingConfig | None = None
    """Other forcing at the best parameters, for comparison with the parameter uncertainty."""
    example_pattern: ClassVar[str] = r"example/(nourishment|waves)\.csv"

    @model_validator(mode="after")
    def _validate_sections(self) -> Self:
        if bool(self.engine) == bool(self.existing):
            raise ValueError("needs either an engine or existing runs.")
        if not (self.observations or self.twin):
            raise ValueError("needs observations, or a twin.")
        if self.twin and not (self.twin.output or (self.engine and self.twin.values)):
            raise ValueError("twin: needs the true values and an engine, or an output file.")
        if self.scores and self.twin and self.twin.scores and not self.observations:
            raise ValueError("scores: without observations, only twin.scores would be used.")
        configured_keys = self.model_dump(exclude_defaults=True).keys()
        engine_only_keys = configured_keys & {"screening", "fixed", "runs", "check", "forcing"}
        if self.existing and (engine_only_keys or self.list_rounds()):
            raise ValueError(
                f"{min(engine_only_keys, default='emulator.rounds')}: needs an engine."
            )
        if self.existing and "{run}" not in self.existing.output:
            raise ValueError("existing.output: needs the placeholder {run} for each run's name.")
        for name, score in [*self.scores.items(), *(self.twin.scores.items() if self.twin else ())]:
            for area in score.areas:
                require_name(f"scores.{name}.area", area, self.areas)
        return self

    def check_against(self, project: ProjectConfig) -> None:
        if self.engine:
            require_name("calibrate.engine", self.engine, project.engines)
        engine, priors = self.get_engine(project), self.resolve_priors(project)
        if engine:
            engine.validate_template_settings(f"engines.{self.engine}")
        for name in self.screening.choose if self.screening else ():
            require_name("calibrate.screening.choose", name, priors)
        for name in self.twin.values if self.twin and self.twin.output else ():
            require_name("calibrate.twin.values", name, priors)
        lower_names = [name.lower() for name in (*priors, *self.fixed)]
        if duplicates := [name for name in lower_names if lower_names.count(name) > 1]:
            raise ValueError(
                f"calibrate: {duplicates[0]} is named twice among parameters and fixed."
            )
        self.build_engine_variants(project)

    def resolve_priors(self, project: ProjectConfig) -> dict[str, PriorConfig]:
        """Return the priors, completed with the engine's default ranges and groups."""
        known_parameters = get_known_parameters(self.get_engine(project))
        configured = self.parameters or {
            name: PriorConfig() for name in known_parameters if name not in self.fixed
        }
        if not configured:
            raise ValueError("calibrate.parameters: name the keywords to vary, with their ranges.")
        priors = {}
        for name, prior in configured.items():
            defaults = {
                key: getattr(known_parameters.get(name), key, None)
                for key in ("low", "high", "group")
            }
            priors[name] = prior = PriorConfig(**defaults | prior.model_dump(exclude_none=True))
            config_path = f"calibrate.parameters.{name}"
            if prior.low is None or prior.high is None:
                raise ValueError(
                    f"{config_path}: needs low and high.{suggest_name(name, known_parameters)}"
                )
            if prior.low >= prior.high or (prior.distribution == "log-uniform" and prior.low <= 0):
                raise ValueError(
                    f"{config_path}: low must be below high, and above 0 if log-uniform."
                )
        return priors

    def get_engine(self, project: ProjectConfig) -> AnyEngineConfig | None:
        return project.engines[self.engine] if self.engine else None

    def build_engine_variants(self, project: ProjectConfig) -> dict[str, AnyEngineConfig]:
        """Return the engines of `check` and of `forcing.variants`, by config path."""
        variants = self.forcing.variants if self.forcing else {}
        overrides = {f"forcing.variants.{name}": override for name, override in variants.items()}
        overrides |= {"check.engine": self.check.engine} if self.check else {}
        engine, engines = self.get_engine(project), {}
        for config_path, override in overrides.items() if engine else ():
            assert engine
            try:
                engines[config_path] = override_settings(engine, override)
            except ValidationError as error:
                first_error = error.errors()[0]
                config_path = ".".join(map(str, ["calibrate", config_path, *first_error["loc"]]))
                raise ValueError(
                    f"{config_path}: {first_error['msg'].removeprefix('Value error, ')}"
                ) from None
        return engines

    def list_engine_keywords(self, project: ProjectConfig) -> list[str]:
        names = self.resolve_priors(project)
        return sorted(name.lower() for name in {*names, *self.fixed})

    def get_main_scores(self) -> dict[str, ScoreConfig]:
        return self.scores or (self.twin.scores if self.twin and not self.observations else {})

    def list_rounds(self) -> list[str]:
        return [
            f"extra-{index + 1}" for index in range(self.emulator.rounds if self.emulator else 0)
        ]

    def list_stages(self) -> list[str]:
        """Return the stages that execute runs, in order."""
        enabled = {
            "twin": self.twin and not self.twin.output,
            "morris": self.screening,
            **dict.fromkeys(["sobol", *self.list_rounds(), "optimal"], True),
            "forcing": self.forcing and (self.forcing.years or self.forcing.variants),
            "check": self.check,
        }
        return [stage for stage, is_enabled in enabled.items() if is_enabled and self.engine]

    def list_model_files(self, project: ProjectConfig, stage: str) -> list[str]:
        """Return the files that the runs of `stage` are rendered from."""
        stage_engines = [
            engine
            for config_path, engine in self.build_engine_variants(project).items()
            if config_path.startswith(stage)
        ]
        engines = filter(None, [self.get_engine(project), *stage_engines])
        years = self.forcing.years if self.forcing and stage == "forcing" else None
        records = [name for record in years.waves for name in record.files] if years else []
        return [name for engine in engines for name in engine.list_input_files()] + records

    def list_input_files(self, project: ProjectConfig) -> list[str]:
        sources = (self.observations, self.twin, self.check and self.check.observations)
        return [
            *(self.existing.get_design_files().values() if self.existing else ()),
            *(
                name
                for stage in ("forcing", "check")
                for name in self.list_model_files(project, stage)
            ),
            *(name for source in sources if source for name in source.list_files()),
            *self.list_site_files(),
        ]
