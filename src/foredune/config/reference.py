"""`make generated`: the config's JSON schema and the settings page, from the settings models."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import get_args, get_origin

from pydantic_core import to_json

from foredune.config.loader import Config
from foredune.engines.base import EngineConfig
from foredune.engines.registry import load_engine_classes
from foredune.settings import BaseConfig

_INTRODUCTION = """# Settings

Generated from the settings models by `make generated`. `NAME` stands for a name of your choice, and
`[]` for an item of a list. A key that is not listed here is rejected.
"""


def _find_nested_models(annotation: object, path: str) -> Iterator[tuple[str, type[BaseConfig]]]:
    if annotation is EngineConfig:
        yield from ((path, engine_class) for engine_class in load_engine_classes())
    elif isinstance(annotation, type) and issubclass(annotation, BaseConfig):
        yield path, annotation
    for argument in get_args(annotation):
        suffixes: dict[object, str] = {dict: ".NAME", tuple: "[]"}
        yield from _find_nested_models(argument, path + suffixes.get(get_origin(annotation), ""))


def _render_sections(path: str, model: type[BaseConfig]) -> Iterator[str]:
    kind = (
        f" of kind `{model.model_fields['kind'].default}`"
        if issubclass(model, EngineConfig)
        else ""
    )
    rows = [
        f"## `{path}`{kind}" if path else "## Top level",
        "",
        "| key | default | meaning |",
        "|---|---|---|",
    ]
    subsections = []
    for name, field in model.model_fields.items():
        nested = list(_find_nested_models(field.annotation, f"{path}.{name}".lstrip(".")))
        if field.is_required():
            default = "required"
        else:
            default = "" if nested else f"`{to_json(field.default).decode()}`"
        rows.append(f"| `{name}` | {default} | {field.description or 'See below.'} |")
        subsections += nested
    yield "\n".join(rows) + "\n"
    for section in subsections:
        yield from _render_sections(*section)


def render_pages() -> dict[str, str]:
    return {
        "config/schema.json": json.dumps(Config.model_json_schema(), indent=1) + "\n",
        "docs/settings.md": "\n".join([_INTRODUCTION, *_render_sections("", Config)]),
    }


if __name__ == "__main__":
    for name, text in render_pages().items():
        Path(name).write_text(text)
