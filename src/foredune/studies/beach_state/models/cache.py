"""The SQLite cache of per-image results, and threaded batch loading."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def hash_values(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


class FeatureCache:
    """Maps text keys to bytes. The file name holds `version` and a hash of `dependencies`.

    Jobs on different nodes share the file. So it uses SQLite's rollback journal, since a
    write-ahead log does not work on a network file system, and no connection stays open.
    """

    def __init__(self, directory: Path, kind: str, version: int, *dependencies: object) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.path = directory / f"{kind}-v{version}-{hash_values(*dependencies)}.sqlite"
        with self._connect() as database:
            database.execute("CREATE TABLE IF NOT EXISTS stored (key TEXT PRIMARY KEY, value BLOB)")

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path, timeout=600))

    def read(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the values of those `keys` that are cached."""
        query = "SELECT value FROM stored WHERE key = ?"
        with self._connect() as database:
            database.execute("BEGIN")  # one lock for all queries
            return {
                key: row[0] for key in keys if (row := database.execute(query, [key]).fetchone())
            }

    def write(self, values: Mapping[str, bytes]) -> None:
        """Store `values` in one transaction, which is atomic even if the process is killed."""
        with self._connect() as database, database:
            database.executemany("REPLACE INTO stored VALUES (?, ?)", values.items())


def map_batches(
    function: Callable[[Item], Result], items: Sequence[Item], batch_size: int, cores: int
) -> Iterator[tuple[Sequence[Item], list[Result]]]:
    """Yield each batch of `items` with its results, while threads prefetch one further batch."""
    with ThreadPoolExecutor(cores) as threads:
        pending = threads.map(function, items[:batch_size])
        for start in range(0, len(items), batch_size):
            results = list(pending)
            pending = threads.map(function, items[start + batch_size : start + 2 * batch_size])
            yield items[start : start + batch_size], results
