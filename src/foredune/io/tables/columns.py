"""Field specifications, and the matching of column names against them."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from foredune.io.config import ColumnConfig
from foredune.io.tables.cells import Table
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.units import split_unit

# With such a prefix or suffix, a column name denotes another version of the same quantity.
_VERSION = (
    r"corr(?:ected)?|adj(?:usted)?|raw|filled|filtered|smooth(?:ed)?|clean(?:ed)?|final|new|old|"
    r"revised|pre|post|before|after|obs(?:erved)?|measured|model(?:l?ed)?|design|"
    r"lidar|rtk|gps|sonar|\d+"
)
_MISSPELLING_SIMILARITY = 0.88


@dataclass(frozen=True)
class FieldSpec:
    """One input that a column can supply.

    Attributes:
        names: Column names, in order of precedence. Without any, the field is an input that
            the reader does not support, and exists to reject the `related` columns.
        kind: A "quantity" name may end in a unit and a datum, which the reader must convert.
            A "name" groups rows. A "time" may be split into year, month and day columns.
        generic: The `names` that often mean something else. They yield to any earlier name.
        related: Regular expression. If the field has no column, one that matches is rejected.
        allow_constant: Whether a `related` column is harmless if it has a single value.
        is_measured: Whether the table's quality flags apply to the field.
        is_configured: Whether the config chose the column, so that it has no competitors.
        filter_candidates: Given the table and the candidates' keys, returns those that remain.
    """

    names: Sequence[str] = ()
    kind: Literal["value", "quantity", "name", "time"] = "value"
    generic: Collection[str] = ("id", "name")
    related: str = ""
    allow_constant: bool = False
    is_measured: bool = False
    is_configured: bool = False
    filter_candidates: Callable[[Table, list[str]], list[str]] | None = None

    def configure(self, column_name: str | None) -> Self:
        """Return the field with `column_name` as its only column, or unchanged for None."""
        if not column_name:
            return self
        return replace(self, names=[column_name], is_configured=True, filter_candidates=None)

    def get_example(self, field: str) -> str:
        """Return an accepted name for messages, with the unit if `field` has one."""
        name = "".join(self.names[:1])
        return field if name and split_unit(field)[0] == name else name

    def normalise(self, column_name: str) -> str:
        """Return the part of `column_name` that is compared with `names`."""
        return (
            split_unit(column_name)[0] if self.kind == "quantity" else normalise_name(column_name)
        )

    def find_candidates(self, column_names: Sequence[str]) -> list[int]:
        """Return the indices of the matching `column_names`, in order of precedence."""
        names = list(map(normalise_name, self.names))
        if self.is_configured and (
            exact := [i for i, h in enumerate(column_names) if normalise_name(h) in names]
        ):
            return exact
        stems = enumerate(map(self.normalise, column_names))
        return [i for _, i in sorted((names.index(s), i) for i, s in stems if s in names)]

    def find_related(self, column_names: Sequence[str]) -> list[int]:
        """Return the indices of the `column_names` that match `related` or misspell a name."""
        names = [name for name in map(normalise_name, self.names) if len(name) > 8]
        return [
            index
            for index, column_name in enumerate(column_names)
            if (
                self.related
                and column_name
                and re.search(self.related, normalise_name(column_name))
            )
            or difflib.get_close_matches(
                self.normalise(column_name), names, 1, _MISSPELLING_SIMILARITY
            )
        ]


FieldSpecs = Mapping[str, FieldSpec | Sequence[str]]  # a sequence stands for `FieldSpec.names`


def build_field_specs(columns: FieldSpecs) -> dict[str, FieldSpec]:
    return {
        field: spec
        if isinstance(spec, FieldSpec)
        else FieldSpec(spec, "time" if "date" in spec else "value")
        for field, spec in columns.items()
    }


def find_versions(names: Sequence[str], column_names: Sequence[str]) -> list[int]:
    """Return the indices of `column_names` such as `z_corrected` or `z_2021`, for the name `z`."""
    stem = "|".join(map(normalise_name, names))
    pattern = re.compile(rf"(?:{stem})(?:_[a-z]{{1,2}})?_(?:{_VERSION})|(?:{_VERSION})_(?:{stem})")
    return [
        i
        for i, column_name in enumerate(column_names)
        if pattern.fullmatch(split_unit(column_name)[0])
    ]


def match_column_name(column_name: str, names: Iterable[str]) -> bool:
    """Whether `column_name`, with or without its unit, is one of `names`."""
    forms = {normalise_name(column_name), split_unit(column_name)[0]}
    return not forms.isdisjoint(map(normalise_name, names))


def match_tokens(*patterns: str) -> str:
    """Return a regular expression that finds any of `patterns` as whole tokens of a name."""
    return rf"(?:^|_)(?:{'|'.join(patterns)})(?:_|$)"


def rename_columns(column_names: Sequence[str], settings: ColumnConfig | None) -> list[str]:
    """Apply `rename_columns`, and replace the `ignore_columns` by empty names."""
    if settings is None or not (settings.rename_columns or settings.ignore_columns):
        return list(column_names)
    new_names = {normalise_name(old): new for old, new in settings.rename_columns.items()}
    new_names |= dict.fromkeys(map(normalise_name, settings.ignore_columns), "")
    keys = set(map(normalise_name, column_names))

    def rename_column(column_name: str) -> str:
        stem, unit = split_unit(column_name)
        if normalise_name(column_name) in new_names or stem in keys or stem not in new_names:
            return new_names.get(normalise_name(column_name), column_name)
        new_name = new_names[stem]
        return (
            f"{new_name} ({unit})"
            if new_name and unit and not split_unit(new_name)[1]
            else new_name
        )

    return list(map(rename_column, column_names))
