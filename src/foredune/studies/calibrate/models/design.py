"""The settings that one stage's manifest depends on. Other settings do not make it plan again."""

from typing import Any

from pydantic import BaseModel

from foredune.studies.base import ProjectConfig
from foredune.studies.calibrate.config import CalibrateConfig, ForcingConfig, PriorConfig


class StageDesign(BaseModel):
    priors: dict[str, PriorConfig]
    fixed: dict[str, float]
    size: int | None = None  # the number of trajectories or runs
    truth: dict[str, float] = {}
    engine_overrides: dict[str, Any] = {}
    forcing: ForcingConfig | None = None
    calendar: str | None = None


def build_stage_design(stage: str, study: CalibrateConfig, project: ProjectConfig) -> StageDesign:
    return StageDesign(
        priors=study.resolve_priors(project),
        fixed=study.fixed,
        size={
            "morris": study.screening.trajectories if study.screening else None,
            "sobol": study.runs,
            "check": study.check.runs if study.check else None,
        }.get(stage),
        truth=study.twin.values if study.twin and stage == "twin" else {},
        engine_overrides=study.check.engine if study.check and stage == "check" else {},
        forcing=study.forcing if stage == "forcing" else None,
        calendar=study.calendar if stage == "forcing" else None,
    )
