"""The steps of ensemble.smk. They connect the ensemble to a study's engine and run store."""

from pathlib import Path

from foredune.config.loader import Config
from foredune.engines.registry import parse_engine
from foredune.ensemble.config import ClusterConfig
from foredune.ensemble.run_store import RunStore
from foredune.ensemble.scheduler import SCHEDULE_NAME, read_schedule, schedule_batches
from foredune.ensemble.verify import verify_stage
from foredune.ensemble.worker import execute_batch


def schedule_round(
    config: Config,
    study: str,
    manifest_path: Path,
    schedule_path: Path,
    round_number: int,
    local_cores: int,
) -> None:
    """`local_cores` is 0 on a cluster."""
    engine = config.get_engine(study)
    assert engine, "only a study with an engine plans runs"
    runner_spec = {
        "settings": engine.model_dump(mode="json"),
        "keywords": config.studies[study].list_engine_keywords(config),
    }
    schedule_batches(
        manifest_path,
        RunStore.from_project(Path()),
        schedule_path,
        round_number,
        runner_spec,
        engine.estimate_resources(),
        config.runs,
        config.cluster or ClusterConfig(),
        local_cores or None,
    )


def run_batch(batch: str, marker_path: Path) -> None:
    schedule = read_schedule(marker_path.parent.with_name(SCHEDULE_NAME))
    engine = parse_engine(schedule.engine["settings"])
    execute_batch(
        schedule, batch, engine.create_runner(frozenset(schedule.engine["keywords"])), Path()
    )
    marker_path.touch()


def verify_runs(manifest_path: Path, max_failed_fraction: float) -> None:
    verify_stage(manifest_path, RunStore.from_project(Path()), max_failed_fraction)
