"""The configs in `config/`, which `foredune init` copies and the setting `preset` refers to."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from foredune.studies.base import require_name

PRESET_DIRECTORY = (Path(__file__).parents[1] / "workflow/bundled/config").resolve()


def merge_settings(base: object, overrides: object) -> object:
    """Merge mappings recursively. Any other value in `overrides` replaces the one in `base`."""
    if not (isinstance(base, Mapping) and isinstance(overrides, Mapping)):
        return overrides
    return {**base, **{key: merge_settings(base.get(key), overrides[key]) for key in overrides}}


def apply_preset(raw_config: object) -> object:
    """Merge `raw_config` into the preset that it names, if it names one."""
    if not isinstance(raw_config, Mapping) or not isinstance(name := raw_config.get("preset"), str):
        return raw_config
    paths = {path.stem: path for path in PRESET_DIRECTORY.glob("*-*.yaml")}
    require_name("preset", name, paths)
    return merge_settings(yaml.safe_load(paths[name].read_bytes()), raw_config)
