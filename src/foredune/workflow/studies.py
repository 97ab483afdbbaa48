"""Write examples and reports through the study interface of `foredune.studies.base`."""

from pathlib import Path

from foredune.config.loader import Config
from foredune.errors import UserError
from foredune.studies.registry import import_study_module


def write_missing_examples(project_directory: Path, config: Config) -> None:
    for name, study in config.find_missing_examples(project_directory).items():
        import_study_module(study, "example").write_example(project_directory / name)


def write_reports(studies: list[str]) -> None:
    """Step: write the figures and the report of each of `studies` from its existing tables."""
    finished = [study for study in studies if Path("results", study, "metrics.json").exists()]
    for study in finished:
        import_study_module(study, "steps.report").write_report(Path("results", study))
    if missing := [study for study in studies if study not in finished]:
        raise UserError(
            f"results/{missing[0]}: holds no gathered results yet. Run the study first."
        )
