"""Open and validate a study directory, for the commands that need its config."""

import os
from collections.abc import Iterable
from pathlib import Path

from foredune.config.loader import CONFIG_PATH, Config, load_config
from foredune.ensemble import slurm
from foredune.errors import UserError


def open_project(project_directory: Path) -> Config:
    """Read the config, and change to the directory that its paths are relative to."""
    if not (project_directory / CONFIG_PATH).is_file():
        raise UserError(f"{project_directory}: has no {CONFIG_PATH}. `foredune init` writes one.")
    config = load_config(project_directory / CONFIG_PATH)
    os.chdir(project_directory)
    return config


def require_inputs(config: Config, studies: Iterable[str]) -> None:
    examples = config.find_missing_examples(Path())
    for study in studies:
        for name in config.list_study_inputs(study):
            if not (Path(name).exists() or name in examples):
                hint = " It uses a variable that is not set." if "$" in name else ""
                raise UserError(f"{CONFIG_PATH}: the input {name} does not exist.{hint}")
        if engine := config.get_engine(study):
            engine.compute_fingerprint()


def should_use_cluster(config: Config, local: bool) -> bool:
    if local or config.cluster is None:
        return False
    if not slurm.is_available():
        raise UserError(
            f"{CONFIG_PATH}: has a cluster section, and this machine has no sbatch. Add --local to "
            "run here."
        )
    return True
