"""Look engines up by kind in the entry-point group `foredune.engines`.

An engine's module is imported only when a config uses its kind, so that loading stays fast and a
broken plug-in affects no other config.
"""

from collections.abc import Mapping
from functools import cache, reduce
from importlib.metadata import distribution, entry_points
from operator import or_
from typing import Annotated

from pydantic import (
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    SerializeAsAny,
    TypeAdapter,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from foredune.engines.base import EngineConfig
from foredune.errors import suggest_name

GROUP = "foredune.engines"
DEFAULT_KINDS = ("surfbeat", "xbeach")  # available without a section in the config


def list_engine_kinds() -> list[str]:
    """Return the kinds of all installed engines, without importing any."""
    return sorted(entry_points(group=GROUP).names)


@cache
def load_engine_class(kind: str) -> type[EngineConfig]:
    """Import the engine that is registered as `kind`.

    Raises:
        ValueError: If no package or several register `kind`, or the plug-in is broken.
    """
    # Built-in engines take precedence, which also saves a scan of every installed package.
    matches = distribution("foredune").entry_points.select(group=GROUP, name=kind)
    matches = matches or entry_points(group=GROUP, name=kind)
    if not matches:
        kinds = list_engine_kinds()
        raise ValueError(
            f"no engine of kind '{kind}' is installed.{suggest_name(kind, kinds)} "
            f"Installed kinds: {', '.join(kinds) or 'none; reinstall foredune'}."
        )
    plug_in = f"the plug-in for kind '{kind}' ({', '.join(match.value for match in matches)})"
    if len(matches) > 1:
        raise ValueError(f"{plug_in} is registered by {len(matches)} packages. Keep only one.")
    try:
        engine_class = matches[kind].load()
    except (Exception, SystemExit) as error:
        raise ValueError(f"{plug_in} failed to load: {type(error).__name__}: {error}") from error
    if not (isinstance(engine_class, type) and issubclass(engine_class, EngineConfig)):
        raise ValueError(f"{plug_in} is not a subclass of foredune.engines.base.EngineConfig.")
    if missing := ", ".join(sorted(engine_class.__abstractmethods__)):
        raise ValueError(f"{plug_in} does not implement {missing}.")
    if getattr(engine_class.model_fields.get("kind"), "default", None) != kind:
        raise ValueError(f"{plug_in} needs a field `kind` with the default '{kind}'.")
    return engine_class


def load_engine_classes() -> list[type[EngineConfig]]:
    """Import every installed engine, for the settings reference and the JSON schema."""
    return [load_engine_class(kind) for kind in list_engine_kinds()]


def parse_engine(section: object) -> EngineConfig:
    """Validate an engine's section of the config with the class that its `kind` selects."""
    if isinstance(section, EngineConfig):
        return section
    if not isinstance(section, Mapping) or "kind" not in section:
        raise ValueError(f"expected a section of settings with a kind, not {str(section)[:60]!r}.")
    return load_engine_class(str(section["kind"])).model_validate(section)


def _build_json_schema(_: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
    union = Annotated[reduce(or_, load_engine_classes()), Field(discriminator="kind")]  # type: ignore[valid-type]
    return handler(TypeAdapter(union).core_schema)  # type: ignore[arg-type]


# The annotation for fields and step parameters that hold an engine of any installed kind.
AnyEngineConfig = Annotated[
    SerializeAsAny[EngineConfig],
    BeforeValidator(parse_engine),
    GetPydanticSchema(get_pydantic_json_schema=_build_json_schema),
]
