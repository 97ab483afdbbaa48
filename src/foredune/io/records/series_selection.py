"""Selects the series that a record's settings request from those in its files."""

import re
from collections.abc import Sequence

from foredune.errors import UserError, suggest_name
from foredune.io.config import AUTO, DEFAULT_COLUMNS, RecordConfig
from foredune.io.errors import MissingSettingError
from foredune.io.formats.series import ParsedFile, Series
from foredune.io.quantities import STANDARD_NAMES, Quantity
from foredune.io.tables.candidates import is_equivalent_column
from foredune.io.tables.columns import FieldSpec, find_versions
from foredune.io.tables.rows import normalise_name
from foredune.io.tables.units import split_unit

# A setting may name a column of its own quantity, of an unknown quantity, or of this substitute.
_SUBSTITUTE_QUANTITY = {"tp": Quantity.mean_period, "level": Quantity.modelled_level}


def _format_names(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + ", ..." * (len(names) > 20)


def _rank_series(series: Series, setting: str) -> tuple[bool, int]:
    names, stem = STANDARD_NAMES[Quantity[setting]], split_unit(series.name)[0]
    precedence = names.index(stem) if stem in names else len(names)
    return normalise_name(series.name) != DEFAULT_COLUMNS[setting], precedence


def _validate_candidates(parsed_file: ParsedFile, setting: str, selected: Series) -> None:
    """Raise if a table has another column for the same quantity, with other values."""
    table, names = selected.table, STANDARD_NAMES[Quantity[setting]]
    other_series = [s for s in parsed_file.series if s.table is table and s is not selected]
    versions = find_versions(names, [series.name for series in other_series])
    for index, other in enumerate(other_series):
        is_candidate = other.quantity == selected.quantity or index in versions
        if is_candidate and not is_equivalent_column(
            table, FieldSpec(), selected.value_field, other.value_field
        ):
            raise MissingSettingError(
                f"{table.path}: columns '{selected.name}' and '{other.name}' are both candidates "
                f"for the {selected.quantity}, and differ. Set `{setting}` to one of them.",
                setting,
                [selected.name, other.name],
            )


def _find_series(
    parsed_file: ParsedFile, setting: str, name: str, is_configured: bool
) -> list[Series]:
    """Return the series called `name` or, for the default, those with the best standard name."""
    if name != DEFAULT_COLUMNS[setting]:
        matches = [s for s in parsed_file.series if normalise_name(s.name) == normalise_name(name)]
        matches = matches or [
            s for s in parsed_file.series if split_unit(s.name)[0] == normalise_name(name)
        ]
    else:
        matches = [s for s in parsed_file.series if s.quantity == Quantity[setting]]
        best = min((_rank_series(series, setting) for series in matches), default=None)
        matches = [series for series in matches if _rank_series(series, setting) == best]
    for series in matches:
        path = series.table.path
        if series.quantity not in (
            Quantity[setting],
            Quantity.other,
            _SUBSTITUTE_QUANTITY.get(setting),
        ):
            raise UserError(
                f"{path}: {series.name} holds {series.quantity}, not {Quantity[setting]}."
            )
        if normalise_name(series.name) != normalise_name(matches[0].name):
            names = list(dict.fromkeys(series.name for series in matches))
            raise MissingSettingError(
                f"{path}: set `{setting}` to one of {_format_names(names)}.", setting, names
            )
        if series.table is matches[0].table and series is not matches[0]:
            raise UserError(f"{path}: two columns are called '{normalise_name(series.name)}'.")
        is_selected = is_configured and (
            name != DEFAULT_COLUMNS[setting] or normalise_name(series.name) == name
        )
        if not (parsed_file.is_from_agency or is_selected):
            _validate_candidates(parsed_file, setting, series)
    return matches


def _build_missing_error(
    record: RecordConfig, files: Sequence[ParsedFile], setting: str, name: str
) -> UserError:
    series = [s for file in files for s in file.series]
    unread = [column for file in files for column in file.unread_columns]
    descriptions = [
        s.name if s.quantity == Quantity.other else f"{s.name} ({s.quantity})" for s in series
    ]
    available = (
        f"It has {_format_names(list(dict.fromkeys(descriptions + unread))) or 'no values'}."
    )
    if name != DEFAULT_COLUMNS[setting]:
        hint = suggest_name(name, [*(s.name for s in series), *unread])
        return UserError(f"{record.label}: found no column '{name}'. {available}{hint}")
    message = (
        f"{record.label}: found no {Quantity[setting]}, such as a column '{name}'. {available}"
    )
    prefix_pattern = rf"(?:{'|'.join(STANDARD_NAMES[Quantity[setting]])})_"
    options = [column for column in unread if re.match(prefix_pattern, normalise_name(column))]
    options += dict.fromkeys(
        s.name for s in series if s.quantity == _SUBSTITUTE_QUANTITY.get(setting)
    )
    if setting == "direction":
        message += " Name it with `direction`, or set that to null to do without."
        return MissingSettingError(message, setting, [*options] or [None])
    hint = f" To use {options[0]}, set `{setting}` to it." if options else ""
    return MissingSettingError(message + hint, setting, options)


def _filter_by_label(
    record: RecordConfig, selected: dict[str, list[Series]], setting: str, configured: Sequence[str]
) -> dict[str, list[Series]]:
    """Keep one station or datum, according to `setting`, or the `configured` ones."""
    names = [
        getattr(series, setting) for series_list in selected.values() for series in series_list
    ]
    present = {normalise_name(name): name for name in names if name}
    available_names = list(present.values())
    if not configured and len(present) > 1:
        message = f"{record.label}: has several {setting}s. Set `{setting}` to one of "
        raise MissingSettingError(
            f"{message}{_format_names(available_names)}.", setting, available_names
        )
    for name in configured:
        if normalise_name(name) not in present:
            available = (
                f"only {_format_names(available_names)}" if available_names else "nor any other"
            )
            raise UserError(f"{record.label}: names no {setting} '{name}', {available}.")
    accepted = {"", *(map(normalise_name, configured) if configured else present)}
    return {
        quantity: [
            series for series in series_list if normalise_name(getattr(series, setting)) in accepted
        ]
        for quantity, series_list in selected.items()
    }


def select_series(record: RecordConfig, files: Sequence[ParsedFile]) -> dict[str, list[Series]]:
    """Return the series for each requested quantity, by setting, in the order of `files`."""
    matches = {
        setting: [
            _find_series(file, setting, name, getattr(record, setting) != AUTO) for file in files
        ]
        for setting, name in record.requested_columns.items()
    }
    selected = {
        setting: [s for file_series in per_file for s in file_series]
        for setting, per_file in matches.items()
    }
    if any(selected.values()):
        selected = _filter_by_label(record, selected, "station", record.station)
    if selected.get("level"):
        datum = getattr(record, "datum", None)
        selected = _filter_by_label(record, selected, "datum", [datum] if datum else [])
    for setting, name in record.requested_columns.items():
        # An agency's names are all known, so there a direction cannot have been overlooked.
        optional = name == DEFAULT_COLUMNS["direction"] and all(
            file.is_from_agency for file in files
        )
        if not (selected[setting] or optional):
            raise _build_missing_error(record, files, setting, name)
    for index, (name, parsed_file) in enumerate(zip(record.files, files, strict=True)):
        missing = [setting for setting, per_file in matches.items() if not per_file[index]]
        required = [setting for setting in missing if setting != "direction"]
        # Each quantity may come in a file of its own. An overlooked column must not be a gap.
        if len(missing) == len(matches) or (
            required and parsed_file.unread_columns and not parsed_file.is_from_agency
        ):
            file_record = record.model_copy(update={"file": name})
            raise _build_missing_error(
                file_record, [parsed_file], required[0], record.requested_columns[required[0]]
            )
    return selected
