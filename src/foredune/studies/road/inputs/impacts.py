"""Read a record of impacts, and label the transects that its rows cover."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import LONGITUDE_LATITUDE
from foredune.io.tables.column_selection import build_unread_error
from foredune.io.tables.columns import FieldSpec, match_tokens
from foredune.io.tables.table import Table, read_table
from foredune.studies.road.config import ImpactsConfig
from foredune.studies.road.inputs.transect_tables import STORM_FIELD, TRANSECT_FIELD, parse_lengths

if TYPE_CHECKING:
    from geopandas import GeoSeries

_GIS_SUFFIXES = {".geojson", ".json", ".shp", ".gpkg", ".fgb", ".kml", ".zip"}
_IMPACTED_FIELDS = {
    "impacted": FieldSpec(
        ["impacted", "impact", "overwash", "damaged", "damage", "overwashed"],
        related=r"impact|overwash|washover|damage|schade|sever|affected|spared|intact|outcome",
    )
}
_LOCATION_FIELDS = {
    "id": TRANSECT_FIELD,
    "start": FieldSpec(["start", "from"], "quantity"),
    "end": FieldSpec(["end", "to"], "quantity"),
}
# In a list of impacts, a column with such a value may mark rows without an impact.
_NEGATIONS = r"0(?:[.,]0+)?|no?|nee|non|nein|false|none|intact|spared|(?:un|not? )\w+ed|no \w+|open"
_COUNTER_NAME = match_tokens(r"\w*id|index|unnamed|no|nr|number")
_LABEL_VALUES = (
    dict.fromkeys(["1", "1.0", "1,0", "yes", "y", "true"], 1.0)
    | dict.fromkeys(["0", "0.0", "0,0", "no", "n", "false"], 0.0)
    | dict.fromkeys(["", "na", "n/a", "#n/a", "nan"], np.nan)
)


class ImpactRecord(NamedTuple):
    rows: pd.DataFrame  # storm and impacted, with transect_id, or start_m and end_m
    shapes: "GeoSeries | None"

    def _match_transects(
        self, rows: pd.DataFrame, transects: pd.DataFrame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return matching pairs of positions in `rows` and in `transects`, sorted by chainage."""
        if self.shapes is not None:
            from shapely import STRtree, points

            road_points = points(
                transects[["longitude_deg", "latitude_deg"]].fillna(999).to_numpy(float)
            )
            row_index, transect = STRtree(road_points).query(
                self.shapes[rows.index].to_numpy(), "intersects"
            )
            return row_index, transect
        if "transect_id" in rows:
            transect_index = pd.Index(transects.transect_id).get_indexer(rows.transect_id)
            return np.flatnonzero(transect_index >= 0), transect_index[transect_index >= 0]
        # The margin includes a transect at the end of a range despite unit conversion.
        first_index = transects.chainage_m.searchsorted(rows.start_m - 0.05)
        counts = transects.chainage_m.searchsorted(rows.end_m + 0.05) - first_index
        row_index = np.arange(len(rows)).repeat(counts)
        return row_index, np.arange(row_index.size) + (first_index - counts.cumsum() + counts)[
            row_index
        ]

    def label_transects(
        self, rows: pd.DataFrame, transects: pd.DataFrame, source: ImpactsConfig
    ) -> tuple[pd.DataFrame, int]:
        """Return the cases of one storm's `rows`, and the count that cover no usable transect."""
        row_index, transect_index = self._match_transects(rows, transects)
        covered = transects.iloc[transect_index].assign(
            impacted=rows.impacted.to_numpy()[row_index], row=row_index
        )
        covered = covered[covered.left_out.isna()]
        unmatched = int(rows.impacted.count() - covered.row[covered.impacted.notna()].nunique())
        if source.extent == "somewhere":
            # Overwash starts at the lowest crest. One case per row also keeps a row in one fold.
            middle = covered.groupby("row").chainage_m.transform("median")
            by_crest = covered.assign(chainage_m=middle).sort_values(
                ["crest_elevation_m", "transect_id"]
            )
            cases = by_crest.drop_duplicates("row").drop(columns="row")
        else:
            impacted = covered.impacted.groupby(level=0).max()
            default = 0.0 if source.unlisted == "spared" else np.nan
            cases = transects.assign(impacted=impacted.reindex(transects.index, fill_value=default))
        cases = cases[cases.left_out.isna() & cases.impacted.notna()]
        return cases.sort_values(["chainage_m", "transect_id"]), unmatched


def _validate_only_impacts(table: Table, source: ImpactsConfig) -> None:
    """Raise UserError if an unread column may say that some rows are not impacts."""
    for field in table.unmatched_fields:
        negations = table.cells[field].str.strip().str.lower().str.fullmatch(_NEGATIONS)
        if negations.any() and not re.search(_COUNTER_NAME, table.get_normalised_name(field)):
            raise build_unread_error(
                table, field, "whether there was an impact", source, "impacted"
            )


def _parse_labels(table: Table, source: ImpactsConfig) -> pd.DataFrame:
    if "impacted" not in table:
        if source.unlisted != "spared":
            raise UserError(
                f"{table.path}: has no column impacted. If it lists only the impacts, set "
                "road.impacts.unlisted to spared."
            )
        _validate_only_impacts(table, source)
        return pd.DataFrame({"storm": table.get_text("storm"), "impacted": 1.0})
    labels = table.cells["impacted"].str.strip().str.lower()
    table.reject_rows(
        "impacted", ~labels.isin(list(_LABEL_VALUES)), "is not 1, 0, yes, no or empty"
    )
    return pd.DataFrame({"storm": table.get_text("storm"), "impacted": labels.map(_LABEL_VALUES)})


def read_impacts(source: ImpactsConfig) -> ImpactRecord:
    path, required = Path(source.file), {"storm": STORM_FIELD}
    if path.suffix.lower() in _GIS_SUFFIXES:
        from foredune.io.spatial.vectors import read_layer

        layer = read_layer(
            path,
            ["Polygon"],
            required,
            _IMPACTED_FIELDS,
            source.crs,
            settings=source,
            include_unmatched=True,
        )
        shapes = layer.shapes.make_valid().to_crs(LONGITUDE_LATITUDE)
        return ImpactRecord(_parse_labels(layer.columns, source), shapes)
    table = read_table(
        path, required, _IMPACTED_FIELDS | _LOCATION_FIELDS, settings=source, include_unmatched=True
    )
    rows = _parse_labels(table, source)
    if "start" in table and "end" in table:
        ends = np.sort(
            [parse_lengths(table, field, source.units) for field in ("start", "end")], axis=0
        )
        return ImpactRecord(rows.assign(start_m=ends[0], end_m=ends[1]), None)
    if "id" not in table:
        raise UserError(f"{path}: needs a column transect_id, or the chainages start_m and end_m.")
    if source.extent == "somewhere":
        raise UserError(f"{path}: lists single transects, so extent: somewhere has no meaning.")
    rows["transect_id"] = table.get_text("id")
    casefolded = rows.assign(storm=rows.storm.str.casefold())
    is_conflicting = casefolded.duplicated(["storm", "transect_id"]) & ~casefolded.duplicated()
    table.reject_rows("id", is_conflicting, "occurs twice for one storm, with different impacts")
    return ImpactRecord(rows, None)
