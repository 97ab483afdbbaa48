"""Detects the kind of a file. Readers with heavy imports are loaded only when needed."""

import re
from collections.abc import Sequence
from pathlib import Path

from foredune.cli.inspection import tables
from foredune.cli.inspection.records import inspect_record
from foredune.cli.inspection.result import (
    InspectionResult,
    RawSettings,
    filter_settings,
    validate_no_settings,
    validate_settings,
)
from foredune.cli.inspection.surveys import inspect_grid, inspect_survey
from foredune.errors import UserError
from foredune.io.config import DEFAULT_COLUMNS, ColumnConfig, ProfileFileConfig, RecordConfig
from foredune.io.formats.plain import DATED_ROW, find_header
from foredune.io.profiles import reader
from foredune.io.profiles.columns import DISTANCE_NAMES, PROFILE_NAMES
from foredune.io.spatial.grid_formats import POINT_COLUMNS, is_raster
from foredune.io.tables.columns import FieldSpec, rename_columns
from foredune.io.tables.rows import get_leading_lines
from foredune.io.tables.table import has_columns
from foredune.io.tables.text import (
    NETCDF_SIGNATURES,
    read_archive_members,
    read_leading_bytes,
    read_sheets,
)

_LAYER_SUFFIXES = {".shp", ".geojson", ".json", ".gpkg", ".kml", ".gml", ".fgb"}
_POLYGON_SUFFIXES = {".pol", ".ldb", ".pli"}
# DIA, NOOS, NDBC and Waterinfo, whose headers have no standard time column.
_AGENCY_SIGNATURES = r"(?im)^\[(?:IDT;|W3H\])|^#\s*unit\s*:|^#?YY+\W+MM\W+DD|grootheid"


def _is_bmap(lines: list[str]) -> bool:
    filled = [line.strip() for line in lines if line.strip()]
    return len(filled) > 2 and filled[1].isdigit() and len(re.split(r"[\s,]+", filled[2])) == 2


def _is_survey(text: str, columns: ColumnConfig) -> bool:
    """Points with an x, a y and only a line number or id are no profiles."""
    survey = ProfileFileConfig(file="", **dict(columns))
    if not has_columns(text, reader.get_required_fields(survey), survey):
        return False
    hints = FieldSpec(PROFILE_NAMES), FieldSpec(DISTANCE_NAMES, "quantity")
    is_profile = any(has_columns(text, {"hint": spec}, survey) for spec in hints)
    return is_profile or not has_columns(text, POINT_COLUMNS, survey)


def _inspect_text(path: Path, raw_settings: RawSettings) -> InspectionResult:
    texts = read_sheets(path).values()
    if raw_settings.keys() & {"x", "z", "id"}:
        return inspect_survey(path, "table", raw_settings)
    if raw_settings.keys() & {"transect", "transect_columns", "uncertainty"} or isinstance(
        raw_settings.get("position"), str
    ):
        return tables.inspect_shorelines(path, raw_settings)
    if raw_settings.keys() & {"variable", "x_file"}:
        return inspect_grid(path, "table" if "variable" in raw_settings else "text", raw_settings)
    columns = validate_settings(ColumnConfig, filter_settings(ColumnConfig, raw_settings))
    for text in texts:
        if _is_survey(text, columns):
            return inspect_survey(path, "table", raw_settings)
        if has_columns(text, POINT_COLUMNS, columns):
            return inspect_grid(path, "table", raw_settings)
    text = max(texts, key=len)
    lines, header = get_leading_lines(text), tables.find_generic_header(text)
    if "\0" in text[:1000]:
        raise UserError(f"{path}: is neither text nor a format that Foredune reads.")
    if _is_bmap(lines):
        return inspect_survey(path, "BMAP", raw_settings)
    if (
        header
        and tables.classify_table(header)
        and not raw_settings.keys() & DEFAULT_COLUMNS.keys()
    ):
        return tables.inspect_table(path, text, header, raw_settings)
    has_times = (
        raw_settings.keys() & {"columns", "time", *DEFAULT_COLUMNS}
        or sum(bool(DATED_ROW.match(line)) for line in lines) > len(lines) / 3
        or re.search(_AGENCY_SIGNATURES, "\n".join(lines))
        or find_header(text, RecordConfig(file=str(path), **dict(columns)))
    )
    if has_times and (result := inspect_record([str(path)], raw_settings)):
        return result
    if header is None:
        raise UserError(f"{path}: holds no table with two columns or more, nor a known format.")
    if tables.is_shoreline_table(rename_columns(header.column_names, columns)):
        return tables.inspect_shorelines(path, raw_settings)
    if tables.is_numeric(header) and len(header.column_names) == 3:
        return inspect_grid(path, "text", raw_settings)
    result = tables.inspect_table(path, text, header, raw_settings)
    if tables.is_numeric(header) and len(header.column_names) > 3:
        result.notes.append("To read it as a matrix of levels, --set x_file and y_file.")
    return result


def inspect_files(paths: Sequence[Path], raw_settings: RawSettings) -> InspectionResult:
    path = paths[0]
    if len(paths) > 1 or read_archive_members(path):
        if result := inspect_record(list(map(str, paths)), raw_settings):
            return result
        raise UserError(
            f"{path}: is no sea-state record, so inspect one file at a time."
            if len(paths) > 1
            else f"{path}: is an archive without a sea-state record. Unpack it first."
        )
    signature, suffix = read_leading_bytes(path), path.suffix.lower()
    if signature.startswith(NETCDF_SIGNATURES):
        from foredune.cli.inspection.netcdf import inspect_netcdf

        return inspect_netcdf(path, raw_settings)
    if suffix in _LAYER_SUFFIXES | _POLYGON_SUFFIXES:
        from foredune.cli.inspection.maps import inspect_layer, inspect_polygons

        if suffix in _LAYER_SUFFIXES:
            return inspect_layer(path, raw_settings)
        validate_no_settings(path, "polygons", raw_settings)
        return inspect_polygons(path)
    if is_raster(signature):
        return inspect_grid(path, "raster", raw_settings)
    return (
        inspect_survey(path, "JARKUS", raw_settings)
        if suffix == ".jrk"
        else _inspect_text(path, raw_settings)
    )
