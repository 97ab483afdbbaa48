"""A stage's manifest: the ID, input files and design labels of every run, in one SQLite file."""

import hashlib
import json
import shutil
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

from foredune.errors import UserError
from foredune.io.files import hash_file, require_format, write_atomically

FORMAT_VERSION = 1
MAX_RUNS = 2_000_000
MANIFEST_NAME = "manifest.sqlite"
_get_file_state = attrgetter("st_size", "st_ino", "st_mtime_ns", "st_ctime_ns")


class RunSpec(NamedTuple):
    files: Mapping[str, str | bytes | Path]  # name: content, or a large file that is copied
    labels: Mapping[str, Any]  # any JSON that identifies the design point; not in the run ID
    cost_units: float  # see `ResourceEstimate`


class ManifestMetadata(TypedDict):
    fingerprint: str
    links: dict[str, str]  # path: SHA-256
    copies: NotRequired[dict[str, str]]


@lru_cache(maxsize=4096)
def _hash_content(content: str | bytes) -> str:
    encoded = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(encoded).hexdigest()[:24]


@cache
def _hash_source(path: Path, _state: tuple[int, ...]) -> str:
    return hash_file(path)


def validate_run_count(run_count: int) -> None:
    """Raise `UserError` if a stage of `run_count` runs exceeds `MAX_RUNS`."""
    if run_count > MAX_RUNS:
        raise UserError(f"The design has a stage of {run_count:,} runs; the limit is {MAX_RUNS:,}.")


def write_manifest(
    path: Path,
    runs: Iterable[RunSpec],
    fingerprint: str,
    seed: int | None,
    links: Iterable[Path] = (),
    project_directory: Path = Path(),
) -> None:
    """Compute the ID of every run, and write the manifest atomically.

    Args:
        path: The SQLite file to write.
        runs: In design order.
        fingerprint: The engine's, from `Runner.compute_fingerprint`.
        seed: The study's seed, or None if the engine takes none.
        links: Large input files that every case directory gets a symbolic link to.
        project_directory: The base of relative source paths. Sources below it are stored relative
            to it, so that a copy of the project uses its own files.
    """
    root = project_directory.absolute()

    def make_relative(source: Path) -> str:
        return str(source.relative_to(root) if source.is_relative_to(root) else source)

    link_digests = {make_relative(link): hash_file(project_directory / link) for link in links}
    named_links = sorted((Path(link).name, digest) for link, digest in link_digests.items())
    copy_digests: dict[str, str] = {}

    def hash_input(content: str | bytes | Path) -> str:
        if not isinstance(content, Path):
            return _hash_content(content)
        if (name := make_relative(content)) not in copy_digests:
            copy_digests[name] = hash_file(project_directory / content)
        return copy_digests[name]

    with write_atomically(path) as partial_path, closing(sqlite3.connect(partial_path)) as db:
        # No journal and no locks: the file is private until it is renamed.
        db.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA user_version = {FORMAT_VERSION};
            CREATE TABLE about (json); CREATE TABLE texts (digest PRIMARY KEY, text);
            CREATE TABLE runs (id, work, files, labels); CREATE INDEX by_id ON runs (id);
        """)
        stored_digests: set[str] = set()
        for run in runs:
            digests = {name: hash_input(content) for name, content in run.files.items()}
            for name, digest in digests.items():
                if digest not in stored_digests and not isinstance(run.files[name], Path):
                    stored_digests.add(digest)
                    db.execute("INSERT INTO texts VALUES (?, ?)", [digest, run.files[name]])
            files = json.dumps(digests, sort_keys=True)
            identity = hashlib.sha256(json.dumps([files, named_links, seed, fingerprint]).encode())
            row = [identity.hexdigest()[:24], run.cost_units, files, json.dumps(run.labels)]
            db.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", row)
        metadata = ManifestMetadata(
            fingerprint=fingerprint, links=link_digests, copies=copy_digests
        )
        db.execute("INSERT INTO about VALUES (?)", [json.dumps(metadata)])
        db.commit()


def write_files(files: Mapping[str, str | bytes | Path], directory: Path) -> None:
    """Write `files`, as in `RunSpec.files`, below `directory`."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):  # through a link, an engine could modify the source
            shutil.copyfile(content, directory / name)
        else:
            (directory / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )


def derive_run_seed(run_id: str) -> int:
    """Return the run's 32-bit seed, which depends only on what its ID depends on."""
    return int(run_id[:8], 16)


class Manifest:
    """Read access to the manifest at `path`. Its sources are relative to `project_directory`."""

    def __init__(self, path: Path, project_directory: Path = Path()) -> None:
        self.path, self.project_directory = path, project_directory
        require_format(path, self._query("PRAGMA user_version")[0][0], FORMAT_VERSION)

    def _query(self, sql: str, *values: object) -> list[Any]:
        # `immutable` disables locks, which are unreliable on network file systems.
        uri = f"{self.path.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(uri, uri=True)) as db:
            return db.execute(sql, values).fetchall()

    @cached_property
    def metadata(self) -> ManifestMetadata:
        return json.loads(self._query("SELECT json FROM about")[0][0])

    @cached_property
    def cost_units(self) -> dict[str, float]:
        """By run ID, in design order. Design points with equal inputs are one run."""
        return dict(self._query("SELECT id, work FROM runs ORDER BY rowid"))

    def read_design(self) -> list[dict[str, Any]]:
        """Return the labels of every design point, with its run ID under the key `run`."""
        rows = self._query("SELECT id, labels FROM runs ORDER BY rowid")
        return [{"run": run_id, **json.loads(labels)} for run_id, labels in rows]

    def list_changed_sources(self) -> list[str]:
        """Return the linked and copied files whose content is no longer the one in the run IDs."""
        sources = self.metadata["links"] | self.metadata.get("copies", {})
        paths = {name: (self.project_directory / name).absolute() for name in sources}
        return [
            name
            for name, path in paths.items()
            if not path.is_file()
            or _hash_source(path, _get_file_state(path.stat())) != sources[name]
        ]

    def write_case(self, run_id: str, case_directory: Path) -> None:
        """Write the input files and links of `run_id` into `case_directory`."""
        sql = """SELECT key, value, text FROM json_each((SELECT files FROM runs WHERE id = ?))
                 LEFT JOIN texts ON digest = value"""
        sources = {digest: path for path, digest in self.metadata.get("copies", {}).items()}
        files = {
            name: self.project_directory / sources[digest] if text is None else text
            for name, digest, text in self._query(sql, run_id)
        }
        write_files(files, case_directory)
        for link in map(Path, self.metadata["links"]):
            (case_directory / link.name).unlink(missing_ok=True)
            (case_directory / link.name).symlink_to((self.project_directory / link).absolute())


def list_manifests(project_directory: Path) -> dict[str, Manifest]:
    """Return the manifests of a project's planned stages, by `study/stage`, oldest first."""
    paths = project_directory.glob(f"work/*/*/{MANIFEST_NAME}")
    return {
        "/".join(path.parts[-3:-1]): Manifest(path, project_directory)
        for path in sorted(paths, key=lambda path: path.stat().st_mtime)
    }
