"""The .npz files in which steps exchange dataclasses of arrays."""

from dataclasses import Field, fields
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np

from foredune.io.files import write_atomically


class ArrayRecord(Protocol):
    """A dataclass whose fields are stored under the keys `KEY_PREFIX` + field name."""

    KEY_PREFIX: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


RecordT = TypeVar("RecordT", bound=ArrayRecord)


def save_records(path: Path, *records: ArrayRecord) -> None:
    arrays = {
        record.KEY_PREFIX + field.name: getattr(record, field.name)
        for record in records
        for field in fields(record)
    }
    with write_atomically(path) as partial_path, partial_path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def load_record(path: Path, record_type: type[RecordT]) -> RecordT:
    with np.load(path) as file:
        names = [field.name for field in fields(record_type)]
        return record_type(**{name: file[record_type.KEY_PREFIX + name][()] for name in names})
