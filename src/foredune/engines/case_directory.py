"""The settings of engines that run a copy of the user's case directory."""

import os
import re
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from foredune.engines.base import EngineConfig
from foredune.errors import UserError, suggest_name
from foredune.io.config import FileName

MAX_FILES = 10_000
# Added to the runs whose times or cell areas revision 1 of the output readers misread.
# It changes their run IDs, and leaves those of all other stored runs valid.
REVISION_FILE: dict[str, bytes | Path] = {"foredune_reader_revision.txt": b"2\n"}
_MAX_EMBEDDED_BYTES = 2_000_000  # smaller files are stored in the manifest, safe from edits


class CaseDirectoryConfig(EngineConfig):
    case: FileName | None = None
    """Your model's directory, for the calibrate study. It is copied without earlier output."""
    replace: dict[str, FileName] = Field({})
    """Files that replace those of the case, by their name in it."""
    output_pattern: ClassVar[str]  # matches the output of earlier runs

    def validate_template_settings(self, section: str) -> None:
        if not self.case:
            raise ValueError(f"{section}.case: name the model's case directory.")

    def list_restart_files(self, root: Path) -> set[str]:
        """Return the names that match `output_pattern` but that the model in `root` reads."""
        return set()

    def list_case_paths(self) -> dict[str, Path]:
        """Return the path of each input file by its relative name, with `replace` applied."""
        root = Path(self.case or "")
        if not root.is_dir():
            raise UserError(f"{root}: the engine's case must be a directory.")
        if Path.cwd().is_relative_to(root.resolve()):
            raise UserError(f"{root}: the engine's case may not contain the study directory.")
        paths: dict[str, Path] = {}
        restart_files = self.list_restart_files(root)
        for directory, subdirectories, names in os.walk(root, followlinks=True):
            for entries in (subdirectories, names):
                entries[:] = [
                    name
                    for name in entries
                    if name in restart_files
                    or not re.fullmatch(rf"\..*|{self.output_pattern}", name, re.IGNORECASE)
                ]
            paths |= {
                Path(directory, name).relative_to(root).as_posix(): Path(directory, name)
                for name in names
            }
            if len(paths) > MAX_FILES:
                raise UserError(f"{root}: holds more than {MAX_FILES:,} files.")
        for name, path in self.replace.items():
            if name not in paths:
                raise UserError(f"{root}: has no '{name}' to replace.{suggest_name(name, paths)}")
            paths[name] = Path(path)
        return dict(sorted(paths.items()))

    def read_case_files(self) -> dict[str, bytes | Path]:
        """Return the content of each input file by its relative name, or its path if large."""
        return {
            name: path if path.stat().st_size > _MAX_EMBEDDED_BYTES else path.read_bytes()
            for name, path in self.list_case_paths().items()
        }

    def list_input_files(self) -> list[str]:
        if self.case and Path(self.case).exists():
            return [str(path) for path in self.list_case_paths().values()]
        return list(filter(None, [self.case, *self.replace.values()]))
