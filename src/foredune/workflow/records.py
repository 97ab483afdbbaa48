"""Step records: the settings, code and input contents from which each product was made.

They are in `results/STUDY/.steps/`, and are the only evidence that a product is current.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from foredune.errors import UserError
from foredune.io.files import write_json
from foredune.workflow.digests import hash_files, list_files


class StepRecord(BaseModel):
    settings: str
    code: str
    inputs: dict[str, str]  # path: SHA-256
    outputs: dict[str, str]

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())


def get_study(name: str) -> str | None:
    """Return STUDY for a path below `results/STUDY` or `work/STUDY`."""
    parts = Path(name).parts
    return parts[1] if len(parts) > 2 and parts[0] in ("results", "work") else None


def get_record_directory(study: str) -> Path:
    return Path("results", study, ".steps")


def read_record(path: Path) -> StepRecord | None:
    try:
        return StepRecord.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None


def read_records(study: str) -> dict[Path, StepRecord]:
    paths = sorted(get_record_directory(study).glob("*.json"))
    return {path: record for path in paths if (record := read_record(path))}


def select_ancestors(
    records: Mapping[Path, StepRecord], products: Iterable[str], sources: Iterable[str]
) -> dict[Path, StepRecord]:
    """Return the records of the steps that made `products`, directly or indirectly.

    The search stops at `sources`, the config's inputs, which may be results of an earlier config.
    """
    producers = {name: path for path, record in records.items() for name in record.outputs}
    for name in sources:
        producers.pop(os.path.relpath(name), None)
    pending, selected = [name for product in products for name in list_files(product)], {}
    while pending:
        if (path := producers.get(pending.pop())) and path not in selected:
            selected[path] = records[path]
            pending += records[path].inputs
    return selected


def list_differences(recorded: Mapping[str, str], current: Mapping[str, str]) -> list[str]:
    return sorted({name for name, _ in recorded.items() ^ current.items()})


def reject_changed_inputs(changed_names: list[str]) -> None:
    if changed_names:
        raise UserError(
            f"{changed_names[0]}: this input changed while the study was running, so results made "
            "from it are out of date. Run the study again; finished runs are kept."
        )


class StepCall(NamedTuple):
    """One job. The driver, which checks its record, and its script build equal instances."""

    name: str
    params: dict[str, Any]
    inputs: list[str]
    outputs: list[str]

    @classmethod
    def from_job(cls, job: Any) -> Self:
        """`job` is Snakemake's `Job`, or the object that it passes to a script."""
        wildcards = [value for _, value in sorted(job.wildcards.items())]
        inputs, outputs = ([str(name) for name in names] for names in (job.input, job.output))
        return cls("-".join([str(job.rule), *wildcards]), dict(job.params.items()), inputs, outputs)

    @property
    def study(self) -> str | None:
        """None for a job that has no record, because only the existence of its outputs counts."""
        return get_study(self.outputs[0]) if self.outputs and "code" in self.params else None

    @property
    def record_path(self) -> Path:
        assert self.study
        return get_record_directory(self.study) / f"{self.name}.json"

    def hash_settings(self) -> str:
        settings = {key: self.params[key] for key in self.params.keys() - {"code", "contents"}}
        content = to_jsonable_python([sorted(settings.items()), self.inputs, self.outputs])
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    def hash_inputs(self) -> dict[str, str]:
        """A user's directory can be too large to hash, so its rule has a param that tracks it."""
        products = [file for name in self.inputs if get_study(name) for file in list_files(name)]
        return hash_files(sorted({*self.inputs, *products, *self.params.get("contents", ())}))

    def create_record(self, input_digests: dict[str, str]) -> StepRecord:
        return StepRecord(
            settings=self.hash_settings(),
            code=self.params["code"],
            inputs=input_digests,
            outputs=hash_files(file for name in self.outputs for file in list_files(name)),
        )
