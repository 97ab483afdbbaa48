"""Move stale results to `results/STUDY/outdated/`.

In their original location they would appear to be current. A saved model stays, since a config can
name it, and so does any input of the config. A file that no record lists is the user's, and stays.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from foredune.io.files import read_json
from foredune.workflow.records import (
    StepCall,
    StepRecord,
    get_record_directory,
    read_records,
    select_ancestors,
)

# Below results/STUDY, in versions without step records. Those listed their tables in work/.
_UNRECORDED_PRODUCTS = (
    "metrics.json", "provenance.json", "report.html", "figures/[!.]*", "model.json", "profiles.nc",
    "temperature.nc", "*bands.nc", "saliency.npz", "shorelines.geojson", "stretches.geojson",
)  # fmt: skip


def _get_outdated_path(name: str | Path) -> Path | None:
    root, study, *parts = Path(name).parts
    if root != "results" or parts[0] == "model":
        return None
    return Path(root, study, "outdated", *parts[parts[0] == "tables" :])


def _move_to_outdated(names: Iterable[str | Path], list_inputs: Callable[[], list[str]]) -> None:
    moves = {Path(name): destination for name in names if (destination := _get_outdated_path(name))}
    inputs = {Path(name).resolve() for name in list_inputs()} if moves else set()
    for path, destination in moves.items():
        if path.is_file() and path.resolve() not in inputs:
            with suppress(FileNotFoundError):  # a concurrent step has moved it
                destination.parent.mkdir(parents=True, exist_ok=True)
                path.replace(destination)


def _remove_outdated_copies(names: Iterable[str]) -> None:
    for copy in filter(None, map(_get_outdated_path, names)):
        with suppress(OSError):  # there is no copy, or its directory holds other files
            copy.unlink()
            for directory in copy.parents[:-3]:
                directory.rmdir()


def replace_record(
    call: StepCall, record: StepRecord, list_inputs: Callable[[], list[str]]
) -> None:
    """Save `record`, and archive every product that was made from the outputs that it replaces."""
    assert call.study
    records = read_records(call.study)
    stale = {
        path: candidate
        for path, candidate in records.items()
        if path == call.record_path or candidate.outputs.keys() & record.outputs.keys()
    }
    while True:
        stale_names = {name for candidate in stale.values() for name in candidate.outputs}
        dependents = {
            path: candidate
            for path, candidate in records.items()
            if path not in stale
            and any(
                record.outputs.get(name) != digest
                for name, digest in candidate.inputs.items()
                if name in record.outputs or name in stale_names
            )
        }
        if not dependents:
            break
        stale |= dependents
    _move_to_outdated(stale_names - record.outputs.keys(), list_inputs)
    for path in stale:
        path.unlink(missing_ok=True)
    _remove_outdated_copies(record.outputs)
    record.save(call.record_path)


def archive_unrecorded_results(study: str, inputs: list[str]) -> None:
    """Archive the results of a study that has no step records, before any is written again."""
    results, table_list = Path("results", study), Path("work", study, "tables.json")
    has_run = (results / "metrics.json").exists() or table_list.parent.exists()
    if has_run and not get_record_directory(study).exists():
        tables = read_json(table_list) if table_list.exists() else results.glob("tables/*.csv")
        products = [path for pattern in _UNRECORDED_PRODUCTS for path in results.glob(pattern)]
        _move_to_outdated([*tables, *products], lambda: inputs)
        table_list.unlink(missing_ok=True)
    get_record_directory(study).mkdir(parents=True, exist_ok=True)


def archive_unused_results(
    study: str, products: list[str], inputs: list[str], marker_path: Path
) -> None:
    """Step: archive the results that an earlier config gave and the present one does not."""
    records = read_records(study)
    final_products = [f"results/{study}/{name}" for name in ("report.html", "provenance.json")]
    used = select_ancestors(records, products, inputs)
    for path in records.keys() - used.keys():
        if records[path].outputs.keys().isdisjoint([*final_products, str(marker_path)]):
            _move_to_outdated(records[path].outputs, lambda: inputs)
            path.unlink(missing_ok=True)
    marker_path.touch()
