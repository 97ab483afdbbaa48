"""The error that is shown without a traceback, and helpers for its messages."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """An error that the user can fix. The message names the file, the location and the cause."""


def suggest_name(name: str, known_names: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `known_names`, or an empty string."""
    spellings = {option.lower(): option for option in known_names}
    matches = difflib.get_close_matches(name.lower(), spellings, n=1)
    return f" Did you mean '{spellings[matches[0]]}'?" if matches else ""


def describe_os_error(error: OSError) -> str:
    """Return the cause of `error`. Libraries often raise an `OSError` with no `strerror`."""
    return (error.strerror or str(error) or type(error).__name__).rstrip(".")
