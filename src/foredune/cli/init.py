"""`foredune init`: write a preset and its example inputs."""

from pathlib import Path

from foredune.config.loader import CONFIG_PATH, load_config
from foredune.config.presets import PRESET_DIRECTORY
from foredune.errors import UserError
from foredune.io.files import write_atomically
from foredune.workflow.studies import write_missing_examples


def create_project(project_directory: Path, study: str, preset: str, force: bool) -> None:
    preset_path = PRESET_DIRECTORY / f"{study}-{preset}.yaml"
    config_path = project_directory / CONFIG_PATH
    if not preset_path.exists():
        raise UserError(f"The {study} study has no {preset} preset.")
    if config_path.exists() and not force:
        raise UserError(f"{config_path}: already exists. Use --force to replace it.")
    with write_atomically(config_path) as partial_path:
        partial_path.write_bytes(preset_path.read_bytes())
    config = load_config(config_path)
    example_note = f", with synthetic inputs in {project_directory / 'example'}" * bool(
        config.find_missing_examples(project_directory)
    )
    write_missing_examples(project_directory, config)
    print(f"Wrote {config_path}{example_note}.")
