"""Reading labels and times, for a directory of images or for a series without images."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from foredune.errors import UserError, suggest_name
from foredune.io.config import TimeZoneConfig
from foredune.io.image_directory import IMAGE_SUFFIXES, list_images, match_pattern
from foredune.io.images import parse_name_times
from foredune.io.quantities import TIME_NAMES
from foredune.io.result_tables import read_result_table
from foredune.io.tables.rows import get_natural_sort_key
from foredune.io.tables.table import Table, read_table
from foredune.studies.beach_state.config import (
    MAX_CLASSES,
    ImageArchiveConfig,
    ImageTableConfig,
    StateTableConfig,
)

MAX_STATES = 2_000_000
_LABEL_COLUMNS = ["state", "beach_state", "label", "class"]
_IMAGE_COLUMNS = ["image", "file", "filename", "file_name", "path"]
# Used with a column that has only the time of day.
_DATE_COLUMNS = {"date": ["date_utc", "date"]}
_TEXT_COLUMNS = [
    "image",
    "sha256",
    "label",
    "state",
    "unsmoothed",
    "predicted",
    "runner_up",
    "pattern",
    "motif",
    "median_images",
]
_MISSING_LABELS = {
    "",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "-",
    "--",
    "?",
    "unlabelled",
    "unlabeled",
}


def read_study_table(path: Path) -> pd.DataFrame:
    """Read a result table of this study, with names as text and `time_utc` as datetimes."""
    table = read_result_table(path, _TEXT_COLUMNS)
    if "time_utc" in table:
        table["time_utc"] = pd.to_datetime(table.time_utc, format="ISO8601").dt.as_unit("s")
    return table


def _normalise_name(name: str) -> str:
    """Normalise the Unicode form, letter case and trailing full stops of `name`."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _normalise_cells(cells: pd.Series) -> pd.Series:
    text = cells.astype(str).str.normalize("NFC").str.replace(r"\s+", " ", regex=True).str.strip()
    text = text.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)  # numbers in a column with blanks
    return text.mask(text.str.lower().isin(_MISSING_LABELS))


def _convert_to_categories(
    labels: pd.Series, classes: Sequence[str], source_path: object
) -> pd.Series:
    """Return `labels` as categories in the order of `classes`, merging equivalent spellings."""
    by_frequency = (
        labels.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    )
    spelling = {_normalise_name(name): name for name in [*by_frequency[::-1], *classes]}
    names = list(classes) or sorted(spelling.values(), key=get_natural_sort_key)
    if len(names) > MAX_CLASSES:
        raise UserError(f"{source_path}: has {len(names)} classes, and the limit is {MAX_CLASSES}.")
    respelled = {name: spelling[_normalise_name(name)] for name in by_frequency}
    return labels.map(respelled).astype(pd.CategoricalDtype(names))


def _find_unknown_labels(labels: pd.Series, classes: Sequence[str]) -> tuple[pd.Series, str]:
    known = set(map(_normalise_name, classes))
    unknown = [
        name for name in labels.dropna().unique() if known and _normalise_name(name) not in known
    ]
    return labels.isin(unknown), f"is none of the classes {', '.join(classes)}"


def _parse_labels(table: Table, classes: Sequence[str]) -> pd.Series:
    labels = _normalise_cells(table.cells["label"])
    table.reject_rows("label", *_find_unknown_labels(labels, classes))
    return _convert_to_categories(labels, classes, table.path)


def _parse_times(table: Table, rows: pd.Series, time_zone: TimeZoneConfig) -> pd.Series:
    times = pd.Series(pd.NaT, table.cells.index, "datetime64[s]")
    if rows.any():
        parsed = (
            table.select_rows(rows.to_numpy()).add_time_of_day().parse_times("time", time_zone.zone)
        )
        times[rows] = parsed.round("s").as_unit("s")
    return times


def read_states(source: StateTableConfig, classes: Sequence[str]) -> pd.DataFrame:
    """Return the columns `time_utc` and `label`, for the rows that have a state."""
    columns = {
        "time": [source.time] if source.time else TIME_NAMES,
        "label": [source.state] if source.state else _LABEL_COLUMNS,
    }
    table = read_table(Path(source.file), columns, _DATE_COLUMNS, settings=source)
    if len(table.cells) > MAX_STATES:
        raise UserError(f"{table.path}: has more than the limit of {MAX_STATES:,} rows.")
    labels = _parse_labels(table, classes)
    if labels.count() < 2:
        raise UserError(
            f"{table.path}, column {table.column_names['label']}: needs at least 2 states."
        )
    times = _parse_times(table, labels.notna(), source)
    return pd.DataFrame({"time_utc": times, "label": labels}).dropna()


def _match_images(table: Table, names: Sequence[str], settings: ImageArchiveConfig) -> pd.Series:
    """Return the image that each row refers to, or None if `settings.pattern` excludes it."""
    exact, by_file = set(names), defaultdict(list)
    for name in names:
        by_file[_normalise_name(name.rpartition("/")[2])].append(name)

    def find_candidates(entry: str) -> list[str]:
        if entry in exact:
            return [entry]
        entry_path = _normalise_name(f"/{entry}")
        return [
            name
            for name in by_file.get(entry_path.rpartition("/")[2], [])
            if entry_path.endswith(candidate := _normalise_name(f"/{name}"))
            or candidate.endswith(entry_path)
        ]

    entries = table.get_text("image").str.replace("\\", "/").str.removeprefix("./")
    matches = entries.map(find_candidates)
    missing = (matches.map(len) == 0) & entries.map(
        lambda entry: match_pattern(entry, settings.pattern)
    )
    table.reject_rows("image", missing, f"is not an image in {settings.folder}")
    table.reject_rows(
        "image", matches.map(len) > 1, "is the name of several images; add its subdirectory"
    )
    return matches.map(lambda paths: paths[0] if paths else None)


def _read_label_table(
    source: ImageTableConfig,
    settings: ImageArchiveConfig,
    names: Sequence[str],
    classes: Sequence[str],
) -> pd.DataFrame:
    required = {"image": _IMAGE_COLUMNS, "label": _LABEL_COLUMNS}
    configured = {"label": source.label, "time": source.time, "split": source.split}
    required |= {field: [column_name] for field, column_name in configured.items() if column_name}
    optional = _DATE_COLUMNS if source.time else _DATE_COLUMNS | {"time": TIME_NAMES}
    table = read_table(Path(source.file), required, optional, settings=source)
    rows = pd.DataFrame({"image": _match_images(table, names, settings), "test": False})
    rows["label"], rows["time_utc"] = _parse_labels(table, classes), pd.NaT
    if "time" in table:
        rows["time_utc"] = _parse_times(
            table, _normalise_cells(table.cells["time"]).notna(), settings
        )
    if source.split:
        split = _normalise_cells(table.cells["split"]).str.lower().fillna("train")
        table.reject_rows("split", ~split.isin(["train", "test"]), "is neither 'train' nor 'test'")
        rows["test"] = split == "test"
    conflicting = rows.image.notna() & rows.image.duplicated() & ~rows.duplicated()
    table.reject_rows("image", conflicting, "is listed twice, with different values")
    return rows.dropna(subset="image").drop_duplicates().set_index("image")


def _infer_directory_labels(
    image_directory: Path, names: pd.Series, classes: Sequence[str]
) -> pd.Series:
    labels = _normalise_cells(names.str.extract("^([^/]*)/")[0].fillna(""))
    unknown, reason = _find_unknown_labels(labels, classes)
    if unknown.any():
        first = labels[unknown].iloc[0]
        raise UserError(
            f"{image_directory}: the subdirectory '{first}' {reason}.{suggest_name(first, classes)}"
        )
    if not classes and labels.str.match(r"(19|20)\d\d", na=False).any():
        raise UserError(
            f"{image_directory}: has subdirectories that are dates, not classes. Give the labels "
            "in `images.table`."
        )
    return _convert_to_categories(labels, classes, image_directory)


def read_catalog(
    settings: ImageArchiveConfig, classes: Sequence[str], *, training: bool
) -> pd.DataFrame:
    """List every image with its `stamp`, its `time_utc` and `label` if known, and `test`."""
    image_directory = Path(settings.folder)
    stamps = list_images(image_directory, settings.pattern)
    if not stamps:
        raise UserError(
            f"{image_directory}: holds no image ({', '.join(IMAGE_SUFFIXES)}) that "
            f"matches {settings.pattern}."
        )
    if undecodable := [name for name in stamps if re.search("[\ud800-\udfff]", name)]:
        raise UserError(
            f"{image_directory}: the name {undecodable[0]!a} is not UTF-8. Rename the file."
        )
    images = pd.DataFrame({"image": list(stamps), "stamp": list(stamps.values()), "test": False})
    images["time_utc"] = parse_name_times(images.image, settings.time_format, settings.zone)
    if settings.table:
        listed = _read_label_table(settings.table, settings, list(stamps), classes)
        listed = listed.reindex(images.image).reset_index()
        images["label"], images["test"] = listed.label, listed.test.eq(True)
        table_times = listed.time_utc.astype("datetime64[s]")
        only_dates = (table_times.dropna() == table_times.dropna().dt.normalize()).all()
        name_times = images.time_utc
        images["time_utc"] = (
            name_times.fillna(table_times) if only_dates else table_times.fillna(name_times)
        )
    elif training:
        images["label"] = _infer_directory_labels(image_directory, images.image, classes)
    else:
        images["label"] = pd.Categorical([None] * len(images), classes)
    return images
