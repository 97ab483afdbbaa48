"""The error for a setting that cannot be inferred from a file."""

from collections.abc import Sequence

from foredune.errors import UserError


class MissingSettingError(UserError):
    """`setting` is required. `foredune inspect` tries its `options` in turn."""

    def __init__(self, message: str, setting: str = "", options: Sequence[object] = ()) -> None:
        super().__init__(message)
        self.setting, self.options = setting, options
