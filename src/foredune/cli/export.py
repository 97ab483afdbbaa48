"""`foredune export`: one run's case directory."""

from pathlib import Path

from foredune.cli.status import require_project
from foredune.ensemble.manifest import derive_run_seed, list_manifests
from foredune.errors import UserError


def export_run(
    project_directory: Path, id_prefix: str, output_directory: Path, force: bool
) -> None:
    require_project(project_directory)
    matches = {
        run_id: manifest
        for manifest in list_manifests(project_directory).values()
        for run_id in manifest.cost_units
        if run_id.startswith(id_prefix.lower())
    }
    if len(matches) != 1:
        raise UserError(
            f"{project_directory}: {len(matches)} planned runs have an ID that starts with "
            f"'{id_prefix}'. IDs are in the `run` column of the result tables, and in "
            "`foredune status --json`."
        )
    if output_directory.exists() and any(output_directory.iterdir()) and not force:
        raise UserError(f"{output_directory}: is not empty. Use --force to write into it.")
    [(run_id, manifest)] = matches.items()
    if changed := manifest.list_changed_sources():
        raise UserError(
            f"{changed[0]}: has changed since run {run_id} was planned, so that run's inputs "
            "cannot be rebuilt. Restore the file, or run the study to plan new runs."
        )
    manifest.write_case(run_id, output_directory)
    seed_hint = f" For `foredune solve`, its --seed is {derive_run_seed(run_id)}."
    is_xbeach_case = (output_directory / "params.txt").exists()
    print(f"Wrote run {run_id} to {output_directory}.{seed_hint if is_xbeach_case else ''}")
