"""Step: write provenance.json, after checking that it describes the inputs that the steps read."""

from pathlib import Path

from pydantic import JsonValue

from foredune.reporting.provenance import write_provenance
from foredune.workflow.digests import hash_files
from foredune.workflow.records import (
    list_differences,
    read_records,
    reject_changed_inputs,
    select_ancestors,
)


def record_provenance(
    study: str,
    products: list[str],
    contents: dict[str, str],
    config: dict[str, JsonValue],
    engine: dict[str, str] | None,
    output_path: Path,
) -> None:
    """The keys of `contents` are the study's input files."""
    input_digests = hash_files(contents)
    for record in select_ancestors(read_records(study), products, contents).values():
        reject_changed_inputs(list_differences(record.inputs, hash_files(record.inputs)))
    write_provenance(config, input_digests, engine, output_path)
