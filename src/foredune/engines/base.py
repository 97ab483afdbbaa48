"""The interface between studies and engines.

An `EngineConfig` provides a `CaseTemplate`, which renders the files of a run at planning time, and
a `Runner`, which executes a rendered case directory and may depend on no input outside it.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, Self, TypeVar

from foredune.engines.parameters import Parameter
from foredune.ensemble.manifest import RunSpec
from foredune.ensemble.runner import ResourceEstimate, Runner
from foredune.settings import BaseConfig

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import xarray as xr

    from foredune.coastal.case_builder import ProfileCaseWriter


class CaseTemplate(Protocol):
    """A model set-up that renders one run for each set of parameter values."""

    @property
    def start(self) -> datetime | None:
        """The start in UTC, without a time zone, or None if the set-up has no date."""

    @property
    def duration_s(self) -> float:
        """The simulated morphological time."""

    def get_case_value(self, name: str) -> float | None:
        """Return the value of the parameter `name` in a run that does not set it, if known."""

    def render(self, values: Mapping[str, float]) -> RunSpec:
        """Return the files and cost of a run with the parameter `values`, without labels.

        Raises:
            UserError: If the engine would ignore or alter a value.
        """

    def render_smoke_test(self, values: Mapping[str, float]) -> RunSpec:
        """Render a short run for `foredune check`.

        If it writes fewer output records than a full run, its label `records` gives the full count.
        """

    def replace_waves(self, waves: "pd.DataFrame") -> Self:
        """Return a copy with other wave forcing.

        Args:
            waves: Columns `hs_m`, `tp_s` and `direction_deg` (nautical), indexed by morphological
                seconds since the start.
        """


class EngineConfig(BaseConfig):
    """An engine's section of the config, with the capabilities that studies query.

    A subclass declares a field `kind`, whose default is the name of its entry point. Every job
    imports the subclass's module, so heavy imports belong inside its methods.

    Attributes:
        takes_seed: Whether a result depends on the run's seed, which then enters the run ID.
        case_format: The format of study-generated cases that the runner executes, if any.
        parameters_by_name: The parameters that have a default prior range.
    """

    takes_seed: ClassVar[bool] = False
    case_format: ClassVar[str | None] = None
    parameters_by_name: ClassVar[Mapping[str, Parameter]] = {}

    @abstractmethod
    def get_label(self) -> str:
        """Return the engine's name and version, for reports."""

    @abstractmethod
    def compute_fingerprint(self) -> str:
        """Return text that changes whenever equal inputs could give another result.

        It is part of every run ID.
        """

    @abstractmethod
    def estimate_resources(self) -> ResourceEstimate:
        """Return the expected time, memory and cores of one run."""

    @abstractmethod
    def create_runner(self, study_keywords: frozenset[str]) -> Runner:
        """Return the runner. `study_keywords` are the lower-case names that it may not ignore."""

    @abstractmethod
    def load_template(self) -> CaseTemplate:
        """Read and validate the model set-up. Raises `UserError` if it cannot be calibrated."""

    @abstractmethod
    def list_input_files(self) -> list[str]:
        """Return the files and directories that `load_template` reads."""

    def get_mpi_launcher(self) -> str:
        """Return the command that starts a run on several cores, such as `srun`."""
        return ""

    def validate_template_settings(self, section: str) -> None:
        """Raise `ValueError` if the config `section` lacks a setting that `load_template` needs."""

    def get_profile_writer(self) -> "ProfileCaseWriter":
        """Return the writer of 1D cases in `case_format`. Only an engine that has one needs it."""
        raise NotImplementedError

    def validate_keywords(self, keywords: Mapping[str, str | float], source: str) -> None:
        """Raise `UserError` if the engine is known to reject or ignore one of `keywords`.

        Args:
            keywords: Values that a study is about to write into cases of `case_format`.
            source: Where the user set them, for the message.
        """


Config = TypeVar("Config", bound=EngineConfig)


@dataclass(frozen=True)
class EngineRunner(Generic[Config]):
    """The base of a `Runner`, which adds `run`. `study_keywords` is as for `create_runner`."""

    settings: Config
    study_keywords: frozenset[str]

    def compute_fingerprint(self) -> str:
        return self.settings.compute_fingerprint()

    def prepare(self) -> None:
        """Do one-off work, such as compilation, before the workers are forked."""


def build_bed_history(
    times_s: "np.ndarray",
    bed_levels: "np.ndarray",
    x: "np.ndarray",
    y: "np.ndarray",
    area: "np.ndarray",
    start: datetime | None = None,
    warning: str = "",
) -> "xr.Dataset":
    """Build the result of a run on a 2D grid.

    Args:
        times_s: Morphological seconds since the start, beginning at 0. Shape (time,).
        bed_levels: In metres, positive up. Shape (time, *cells).
        x: Cell centres in metres. Shape (*cells).
        y: As `x`.
        area: Cell areas in square metres. Shape (*cells).
        start: The date of time 0 in UTC, if the model has one.
        warning: A message for the report.

    Returns:
        A dataset with `zb` (time, cell), and `x`, `y` and `area` (cell).
    """
    import xarray as xr

    variables = {
        "zb": (("time", "cell"), bed_levels.reshape(len(times_s), -1).astype("f4"), {"units": "m"}),
        "x": ("cell", x.ravel().astype("f8"), {"units": "m"}),
        "y": ("cell", y.ravel().astype("f8"), {"units": "m"}),
        "area": ("cell", area.ravel().astype("f4"), {"units": "m2"}),
    }
    attributes = {"warning": warning, "start": start.isoformat() if start else ""}
    return xr.Dataset(
        variables, {"time": ("time", times_s.astype("f8"), {"units": "s"})}, attributes
    )
