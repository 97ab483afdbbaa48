"""The selected profiles and storms are stored in `DIR/design`, so that they can be frozen."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from foredune.errors import UserError
from foredune.io.files import read_json, require_format, write_json

FORMAT_VERSION = 1


def resolve_design(
    name: str, freeze: bool, settings: list[object], select_design: Callable[[], Any]
) -> Any:
    """Return the JSON from `select_design`, or with `freeze` the one stored for `settings`."""
    path = Path("design") / f"dune-{name}.json"
    if not (freeze and path.exists()):
        write_json(
            path,
            {"format_version": FORMAT_VERSION, "settings": settings, "choice": select_design()},
        )
    stored = read_json(path)
    require_format(path, stored["format_version"], FORMAT_VERSION)
    if stored["settings"] != settings:
        raise UserError(
            f"dune.freeze_design is set, but the settings that chose the {name} have changed "
            f"since (see {path}). Restore them, or unfreeze the design."
        )
    return stored["choice"]
