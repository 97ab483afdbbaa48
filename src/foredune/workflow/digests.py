"""Content digests of files, cached so that a no-op invocation reads no large file."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from foredune.io.files import hash_file, write_json

CACHE_PATH = Path("work/digests.json")
# A more recent file could be written again within the resolution of its timestamps.
_MIN_AGE_NS = 2_000_000_000


@cache
def _load_cache(project_directory: Path) -> dict[str, list]:
    with suppress(OSError, ValueError):
        return json.loads((project_directory / CACHE_PATH).read_bytes())
    return {}


def hash_files(names: Iterable[str]) -> dict[str, str]:
    """Return the SHA-256 of each name that is a file.

    A cached digest is used only while size, inode, modification time and change time are equal.
    A copy can preserve the modification time, but no program can set the change time.
    """
    entries, digests, is_modified = _load_cache(Path.cwd()), {}, False
    for name in map(str, names):
        if not Path(name).is_file():
            continue
        with Path(name).open("rb") as file:  # opening refreshes NFS's attribute cache
            stat = os.fstat(file.fileno())
        key = [stat.st_size, stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns]
        if entries.get(name, [])[:-1] == key:
            digests[name] = entries[name][-1]
            continue
        is_cacheable = time.time_ns() - stat.st_ctime_ns > _MIN_AGE_NS
        digests[name] = hash_file(Path(name))
        if is_cacheable:
            entries[name], is_modified = [*key, digests[name]], True
    if is_modified and CACHE_PATH.parent.is_dir():
        with suppress(OSError):  # a dry run may be on a read-only study
            write_json(CACHE_PATH, dict(entries), indent=None)
    return digests


def list_files(name: str) -> Iterator[str]:
    """Yield `name` itself or, for a directory, the files below it that are not hidden."""
    if not Path(name).is_dir():
        yield name
        return
    for child in sorted(Path(name).iterdir()):
        if not child.name.startswith("."):
            yield from list_files(str(child))
