"""The `area` engine."""

from foredune.engines.area.model_config import AreaModelConfig
from foredune.engines.base import CaseTemplate
from foredune.ensemble.runner import ResourceEstimate, Runner
from foredune.solvers.area import NUMERICAL_VERSION

_S_PER_WORK = 1.2e-6  # per cell and wave condition, for cells of 25 m


class AreaConfig(AreaModelConfig):
    def get_label(self) -> str:
        return f"area (built in, numerical version {NUMERICAL_VERSION})"

    def compute_fingerprint(self) -> str:
        return f"area {NUMERICAL_VERSION}"

    def estimate_resources(self) -> ResourceEstimate:
        return ResourceEstimate(0.05, _S_PER_WORK, memory_mb=400)

    def create_runner(self, study_keywords: frozenset[str]) -> Runner:
        from foredune.engines.area.runner import AreaRunner

        return AreaRunner(self, study_keywords)

    def load_template(self) -> CaseTemplate:
        from foredune.engines.area.template import AreaTemplate

        return AreaTemplate.from_config(self)

    def list_input_files(self) -> list[str]:
        gauge = self.gauge.files if self.gauge else []
        return [*self.bathymetry.list_files(), *self.waves.files, *gauge]
