"""Lists the images in a directory tree. The Snakefile imports this, so it has no heavy imports."""

import hashlib
import os
from fnmatch import fnmatchcase
from pathlib import Path

from foredune.errors import UserError, describe_os_error

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
MAX_IMAGES = 2_000_000


def match_pattern(name: str, pattern: str) -> bool:
    return fnmatchcase(name.rpartition("/")[2].lower(), pattern.lower())


def _format_metadata(entry: os.DirEntry) -> str:
    """Return size, mtime and ctime. A copy can preserve the first two, but not the ctime."""
    try:
        status = entry.stat()
    except OSError:  # a broken link, which cleaning lists as unreadable
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def list_images(directory: Path, pattern: str) -> dict[str, str]:
    """Map each image's path, relative to `directory`, to metadata that changes with the file."""
    images, pending, visited = {}, [""], set()
    while pending:
        prefix = pending.pop()
        if (resolved_path := (directory / prefix).resolve()) in visited:  # links can form a loop
            continue
        visited.add(resolved_path)
        try:
            entries = sorted(os.scandir(resolved_path), key=lambda entry: entry.name)
        except OSError as error:
            cause = describe_os_error(error)
            raise UserError(f"{directory / prefix}: cannot be listed: {cause}.") from None
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir():
                pending.append(f"{prefix}{entry.name}/")
            elif entry.name.lower().endswith(IMAGE_SUFFIXES) and match_pattern(entry.name, pattern):
                images[prefix + entry.name] = _format_metadata(entry)
        if len(images) > MAX_IMAGES:
            raise UserError(f"{directory}: holds more than the limit of {MAX_IMAGES:,} images.")
    return dict(sorted(images.items()))


def hash_directory_metadata(directory: Path, pattern: str) -> str:
    images = list_images(directory, pattern) if directory.is_dir() else {}
    return hashlib.sha256(ascii(images).encode()).hexdigest()
