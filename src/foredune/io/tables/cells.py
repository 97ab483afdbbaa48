"""The cells of a table, and their conversion to text, numbers and times."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.errors import MissingSettingError
from foredune.io.tables.dates import Zone, parse_column_zone, parse_times, to_utc
from foredune.io.tables.rows import BLANKS, DECIMAL_POINT, GROUPED_NUMBER, normalise_name

_THOUSANDS_SPACE = r"(?<=\d)[\xa0\u202f\u2009'](?=\d{3}\b)"


@dataclass(frozen=True)
class Table:
    """Cells by field, indexed by line number. `column_names` has the file's name for each field."""

    path: Path
    cells: pd.DataFrame
    column_names: dict[str, str]
    delimiter: str = ","
    row_label: str = "line"
    unit: str | None = None  # of lengths, if the table has a unit column

    def __contains__(self, field: str) -> bool:
        return field in self.column_names

    @property
    def unmatched_fields(self) -> list[str]:
        """The keys "column N" of the columns that match no field specification."""
        return [field for field in self.column_names if field.startswith("column ")]

    def get_normalised_name(self, field: str) -> str:
        return normalise_name(self.column_names[field])

    def select_rows(self, rows: np.ndarray) -> Self:
        return replace(self, cells=self.cells.iloc[rows])

    def add_column(self, field: str, column_name: str, cells: np.ndarray) -> Self:
        column = pd.Series(cells, self.cells.index, cells.dtype)
        column_names = self.column_names | {field: column_name}
        return replace(self, cells=self.cells.assign(**{field: column}), column_names=column_names)

    def copy_column(self, source_field: str, field: str) -> Self:
        cells = self.cells[source_field].to_numpy()
        return self.add_column(field, self.column_names[source_field], cells)

    def is_blank(self, field: str) -> bool:
        """Whether the column has only gaps."""
        cells = self.cells[field]
        return all(
            str(cell).strip().lower() in BLANKS
            for chunk in (cells.iloc[:1], cells)
            for cell in chunk.unique()
        )

    def is_time_of_day(self, field: str) -> bool:
        return bool(re.match(r"\s*\d\d?:\d\d", str(self.cells[field].iloc[0])))

    def add_time_of_day(self) -> Self:
        """Prefix the field "time" with the field "date", if it holds only a time of day."""
        if "date" not in self or not self.is_time_of_day("time"):
            return self
        joined = [f"{date} {time}" for date, time in self.cells[["date", "time"]].to_numpy()]
        column_name = f"{self.column_names['date']} and {self.column_names['time']}"
        return self.add_column("time", column_name, np.array(joined, object))

    def describe_rows(self, field: str, invalid: pd.Series | np.ndarray, cause: str) -> str:
        """Return a message with `cause` for the first row of the mask `invalid`."""
        row = int(np.argmax(invalid))
        cell = self.cells[field].iloc[row]
        cell_text = (
            f"{cell:.12g}".replace("nan", "") if isinstance(cell, float) else str(cell).strip()
        )
        return (
            f"{self.path}, {self.row_label} {self.cells.index[row]}, "
            f"column {self.column_names[field]}: '{cell_text[:100]}' {cause}."
        )

    def reject_rows(self, field: str, invalid: pd.Series | np.ndarray, cause: str) -> None:
        """Raise UserError for the first row of the mask `invalid`, if there is one."""
        if np.any(invalid):
            raise UserError(self.describe_rows(field, invalid, cause))

    def _get_distinct_text(self, field: str) -> tuple[np.ndarray, pd.Index]:
        codes, cells = pd.factorize(self.cells[field].to_numpy())
        clean = [unicodedata.normalize("NFC", str(c)).replace("\xa0", " ").strip() for c in cells]
        self.reject_rows(field, np.array([not cell for cell in clean])[codes], "is empty")
        return codes, pd.Index(clean, dtype=str)

    def get_text(self, field: str) -> pd.Series:
        codes, texts = self._get_distinct_text(field)
        return pd.Series(texts[codes], self.cells.index)

    def parse_names(self, field: str) -> pd.Series:
        """Return text that groups rows. Rejects spelling variants, which would split a group."""
        codes, names = self._get_distinct_text(field)
        folded_names = pd.Index(
            [unicodedata.normalize("NFKC", n).casefold().rstrip(".") for n in names]
        )
        is_respelled = folded_names.duplicated() & ~names.duplicated()
        self.reject_rows(
            field, is_respelled[codes], "is also spelled in another way; use one spelling"
        )
        return pd.Series(names[codes], self.cells.index)

    def _has_decimal_commas(self) -> bool:
        sample = pd.Series(self.cells.iloc[:1000].to_numpy().ravel()).astype(str)
        return self.delimiter == ";" and sample.str.fullmatch(r"[-+]?[\d.]+,\d+").any()

    def _normalise_decimal_marks(
        self, field: str, text: pd.Series, has_decimal_commas: bool
    ) -> pd.Series:
        commas, points = (text.str.contains(mark, regex=False) for mark in ",.")
        if not (commas.any() or (has_decimal_commas and points.any())):
            return text
        grouped = text.str.fullmatch(GROUPED_NUMBER.format(".") + r"(?:,\d*)?")
        if not commas.any():
            if grouped[points].all():
                self.reject_rows(
                    field, points, "could have a thousands point, as others have a comma"
                )
            return text
        thousands = text.str.fullmatch(GROUPED_NUMBER.format(",") + r"(?:\.\d*)?")
        if thousands[commas].all() and points.any():
            return text.str.replace(",", "")
        if thousands[commas].all() and self.delimiter != ";":
            self.reject_rows(field, commas, "could have a decimal or a thousands comma; use points")
        self.reject_rows(field, points & ~grouped, "has a decimal point, and other rows a comma")
        return text.str.replace(".", "").str.replace(",", ".")

    def _resolve_thousands_points(self, field: str, max_magnitude: float) -> Self:
        """Remove the points of `1.234.567`, and reject a `1.234` that could be either number."""
        sample = self.cells.iloc[:100].to_numpy().ravel()
        if any(DECIMAL_POINT.fullmatch(str(cell).strip()) for cell in sample):
            return self
        text = self.cells[field].astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
        points = text.str.contains(".", regex=False)
        if not (points.any() and text[points].str.fullmatch(GROUPED_NUMBER.format(".")).all()):
            return self
        digits = text.str.replace(".", "")
        if text.str.count(r"\.").max() > 1:
            return self.add_column(field, self.column_names[field], digits.to_numpy(object))
        # Unless the delimiter is a semicolon, only a trailing zero makes the point ambiguous.
        is_ambiguous = self.delimiter == ";" or text[points].str.endswith("0").any()
        if is_ambiguous and digits[points].astype(float).abs().max() <= max_magnitude:
            cause = "could have a decimal or a thousands point; write it like 60000 or 60.0"
            self.reject_rows(field, points, cause)
        return self

    def parse_numbers(
        self, field: str, *, allow_blanks: bool = False, max_magnitude: float = 0
    ) -> np.ndarray:
        """Return floats. `1.234` is ambiguous, and rejected, if 1234 is within `max_magnitude`."""
        cells = self.cells[field].to_numpy()
        if max_magnitude and self.delimiter != "," and cells.dtype.kind != "f":
            table = self._resolve_thousands_points(field, max_magnitude)
            return table.parse_numbers(field, allow_blanks=allow_blanks)
        if cells.dtype.kind == "f":
            self.reject_rows(
                field, np.isinf(cells) if allow_blanks else ~np.isfinite(cells), "is not a number"
            )
            return cells.copy()
        if not (has_decimal_commas := self.delimiter == ";" and self._has_decimal_commas()):
            filled, values = cells != "", np.full(cells.size, np.nan)
            with suppress(ValueError, TypeError):  # fast path for plain numbers
                values[filled] = cells[filled].astype(float)
                if np.isfinite(values[filled] if allow_blanks else values).all():
                    return values
        codes = pd.factorize(cells)[0]
        distinct = self.select_rows(np.unique(codes, return_index=True)[1])
        text = distinct.cells[field].astype(str).str.strip().str.replace("\N{MINUS SIGN}", "-")
        text = text.str.replace(_THOUSANDS_SPACE, "", regex=True)
        normalised = distinct._normalise_decimal_marks(field, text, has_decimal_commas)
        values = pd.to_numeric(normalised, errors="coerce").to_numpy(float)
        invalid = ~np.isfinite(values)
        if allow_blanks:
            invalid[invalid] = ~text[invalid].str.lower().isin(BLANKS)
        distinct.reject_rows(field, invalid, "is not a number")
        return values[codes]

    def parse_clock_times(
        self, field: str, day_first: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the times, and a mask of those with an explicit zone, which are in UTC."""
        cells = self.cells[field].to_numpy()
        if cells.dtype.kind == "M":
            return cells, np.zeros(cells.size, bool)
        if pd.api.types.infer_dtype(cells) != "string":
            cells = np.array([str(cell) for cell in cells], object)
        return parse_times(cells, partial(self.reject_rows, field), day_first)

    def parse_times(
        self, field: str, zone: Zone | None, day_first: bool = False
    ) -> pd.DatetimeIndex:
        """Return UTC times. `zone` applies if neither the cell nor the column name has one."""
        times, zoned = self.parse_clock_times(field, day_first)
        if zoned.all():
            return pd.DatetimeIndex(times)
        column_zone = parse_column_zone(self.column_names[field])
        if (zone := zone if column_zone is None else column_zone) is None:
            cause = "has no time zone; set utc_offset_h, or time_zone if it has daylight saving"
            raise MissingSettingError(self.describe_rows(field, ~zoned, cause), "utc_offset_h", [0])
        shifted = to_utc(
            times, zone, lambda invalid, cause: self.reject_rows(field, invalid & ~zoned, cause)
        )
        return pd.DatetimeIndex(np.where(zoned, times, shifted))
