"""The digest of a step's source code, since Snakemake does not follow imports."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (foredune[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_TEMPLATE = re.compile(r'"([\w/]+\.html\.jinja)"')
_UNTRACKED_MODULES = (
    # A run's ID includes the solver's numerical version, so other edits to it change no result.
    "foredune.solvers.surfbeat",
    "foredune.solvers.area",
    # It imports every shared section, and a step gets the settings that it uses as params.
    "foredune.studies.base",
)


def _get_source_path(module: str) -> Path:
    return _SOURCE_ROOT / f"{module.replace('.', '/')}.py"


@cache
def _list_direct_dependencies(path: Path) -> list[Path]:
    text = path.read_text(encoding="utf-8")
    paths = [_SOURCE_ROOT / "foredune" / name for name in _TEMPLATE.findall(text)]
    for parent, names in _IMPORT.findall(text):
        for module in (parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))):
            if not module.startswith(_UNTRACKED_MODULES):
                paths.append(source_path := _get_source_path(module))
                # The importer of a package may discover its modules, so all of them count.
                paths += source_path.with_suffix("").glob("*.py") if module != parent else ()
    return [path for path in paths if path.is_file()]


def list_source_files(module: str) -> set[Path]:
    """Return the file of `module`, and the Foredune modules and templates that it depends on.

    For an imported module of another package, such as a plug-in, all of that package counts.
    """
    pending, source_paths = [_get_source_path(module)], set()
    if (package := module.partition(".")[0]) != "foredune":
        path = Path(str(sys.modules[package].__file__ or sys.modules[module].__file__))
        pending = list(path.parent.rglob("*.py")) if path.stem != package else [path]
    while pending:
        if (path := pending.pop()) not in source_paths:
            source_paths.add(path)
            pending += _list_direct_dependencies(path)
    return source_paths


@cache
def hash_module_code(*modules: str) -> str:
    paths = sorted(set().union(*map(list_source_files, modules)))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()[:16]
