"""The run store: the only record of which runs are done. A project's is `DIR/runs`.

done/ab/ID.nc    a verified result, beside its log; renamed to ID.damaged if it is quarantined
failed/ID.json   a run's failure history, beside the case directory of its last attempt
active/ID        the lease of the process that is executing the run
"""

import json
import os
import shutil
from collections.abc import Set
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from foredune.ensemble.failures import FailureReason, RunFailure
from foredune.ensemble.runner import LOG_NAME
from foredune.errors import UserError
from foredune.host import ProcessIdentity
from foredune.io.files import require_format, write_json

FORMAT_VERSION = 1  # of a failure history; `result_file.py` has that of a result


class DamagedResultError(UserError):
    def __init__(self, path: Path, defect: str) -> None:
        super().__init__(path, defect)
        self.path, self.defect = path, defect

    def __str__(self) -> str:
        return f"{self.path}: this stored result cannot be read: {self.defect}."


@dataclass
class FailureHistory:
    """The failures of one run. The field names are the keys of `failed/ID.json`."""

    causes: list[str] = field(default_factory=list)  # a `FailureReason` for each failure
    detail: str = ""  # of the last failure
    attempts: int = 0  # since the last `RunStore.reset_attempts`
    final: bool = False  # no further attempt until `foredune retry`

    def add_failure(self, reason: FailureReason, detail: str, max_attempts: int) -> None:
        self.causes.append(reason)
        self.detail = detail
        self.attempts += 1
        self.final = not reason.is_transient or self.attempts >= max_attempts

    def get_resource_scale(self, reason: FailureReason) -> int:
        """Return the factor on time or memory, which doubles with each failure for `reason`."""
        return 2 ** self.causes.count(reason)


def _list_names(directory: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return [name for name in os.listdir(directory) if name[0] != "."]  # noqa: PTH208 (speed)
    return []


def _replace_directory(source: Path, destination: Path) -> None:
    shutil.rmtree(destination, ignore_errors=True)
    shutil.copytree(source, destination, symlinks=True)


def read_process_identities(directory: Path) -> dict[str, ProcessIdentity]:
    """Return the identity in each file of `directory`, by file name."""
    identities = {}
    for name in _list_names(directory):
        with suppress(FileNotFoundError, json.JSONDecodeError):
            identities[name] = ProcessIdentity(*json.loads((directory / name).read_text()))
    return identities


class RunStore:
    """The store in `directory`, which is created on the first write."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    @classmethod
    def from_project(cls, project_directory: Path) -> Self:
        return cls(project_directory / "runs")

    def get_result_path(self, run_id: str) -> Path:
        return self.directory.joinpath("done", run_id[:2], f"{run_id}.nc")

    def get_failed_directory(self, run_id: str) -> Path:
        return self.directory / "failed" / run_id

    def list_done(self) -> set[str]:
        """Return the IDs of the runs that have a result."""
        done_directory = self.directory / "done"
        return {
            name[:-3]
            for shard in _list_names(done_directory)
            for name in _list_names(done_directory / shard)
            if name[-3:] == ".nc"
        }

    def save_logs(self, run_id: str, case_directory: Path, keep_directory: bool) -> None:
        """Store the log, and optionally all of `case_directory`, before the result is written."""
        result_path = self.get_result_path(run_id)
        result_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(case_directory / LOG_NAME, result_path.with_suffix(".log"))
        if keep_directory:
            _replace_directory(case_directory, result_path.with_suffix(""))

    def clear_failures(self, run_id: str) -> None:
        shutil.rmtree(self.get_failed_directory(run_id), ignore_errors=True)
        self.get_failed_directory(run_id).with_suffix(".json").unlink(missing_ok=True)

    def read_history(self, run_id: str) -> FailureHistory:
        """Return the failures of `run_id`, which are empty if none is recorded."""
        path = self.get_failed_directory(run_id).with_suffix(".json")
        try:
            record = json.loads(path.read_text())
        except (FileNotFoundError, json.JSONDecodeError):  # a node failure can leave an empty file
            return FailureHistory()
        require_format(path, record.pop("format_version"), FORMAT_VERSION)
        return FailureHistory(**record)

    def save_history(
        self, run_id: str, history: FailureHistory, case_directory: Path | None = None
    ) -> None:
        """Store `history`, and a copy of the failed attempt's `case_directory` if there is one."""
        if case_directory:
            _replace_directory(case_directory, self.get_failed_directory(run_id))
        record = {"format_version": FORMAT_VERSION, **asdict(history)}
        write_json(self.get_failed_directory(run_id).with_suffix(".json"), record)

    def read_histories(self, run_ids: Set[str]) -> dict[str, FailureHistory]:
        """Return the history of each of `run_ids` that has one, final or not."""
        names = _list_names(self.directory / "failed")
        recorded = {name[:-5] for name in names if name.endswith(".json")}
        return {run_id: self.read_history(run_id) for run_id in sorted(recorded & run_ids)}

    def list_failed(self, run_ids: Set[str]) -> dict[str, RunFailure]:
        """Return the last failure of each of `run_ids` whose failure is final."""
        return {
            run_id: RunFailure(history.causes[-1], history.detail)
            for run_id, history in self.read_histories(run_ids).items()
            if history.final
        }

    def reset_attempts(self, run_id: str) -> None:
        """Make `run_id` pending again. Its earlier failures still scale its resources."""
        history = self.read_history(run_id)
        self.save_history(run_id, FailureHistory(history.causes, history.detail))

    def acquire_lease(self, run_id: str, holder: ProcessIdentity) -> None:
        write_json(self.directory / "active" / run_id, holder)

    def release_lease(self, run_id: str) -> None:
        (self.directory / "active" / run_id).unlink(missing_ok=True)

    def list_leases(self) -> dict[str, ProcessIdentity]:
        """Return the holder of each lease, alive or not, by run ID."""
        return read_process_identities(self.directory / "active")
