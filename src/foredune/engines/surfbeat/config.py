"""The `surfbeat` engine."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from foredune.engines.base import CaseTemplate
from foredune.engines.xbeach.config import XBeachCaseConfig
from foredune.ensemble.runner import ResourceEstimate, Runner
from foredune.solvers.surfbeat import NUMERICAL_VERSION

_S_PER_WORK = 2.5e-8  # per grid point and second of flow


class SurfbeatConfig(XBeachCaseConfig):
    kind: Literal["surfbeat"] = "surfbeat"
    """The built-in 1D solver."""
    takes_seed: ClassVar[bool] = True

    def validate_keywords(self, keywords: Mapping[str, str | float], source: str) -> None:
        from foredune.engines.surfbeat.physics_keywords import validate_without_case

        validate_without_case(keywords, source)

    def get_label(self) -> str:
        return f"surfbeat (built in, numerical version {NUMERICAL_VERSION})"

    def compute_fingerprint(self) -> str:
        return f"surfbeat {NUMERICAL_VERSION}"

    def estimate_resources(self) -> ResourceEstimate:
        return ResourceEstimate(0.02, _S_PER_WORK, memory_mb=300)

    def create_runner(self, study_keywords: frozenset[str]) -> Runner:
        from foredune.engines.surfbeat.runner import SurfbeatRunner

        return SurfbeatRunner(self, study_keywords)

    def load_template(self) -> CaseTemplate:
        from foredune.engines.surfbeat.template import SurfbeatTemplate

        return SurfbeatTemplate(str(self.case), self.read_case_files())
