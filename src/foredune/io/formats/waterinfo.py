"""Rijkswaterstaat's Waterinfo: bulk exports, and the exports of a chart."""

import re
from pathlib import Path

from foredune.io.config import RecordConfig
from foredune.io.formats import aquo
from foredune.io.formats.series import ParsedFile, Series, group_rows, parse_time_axis
from foredune.io.quantities import Quantity
from foredune.io.tables.cells import Table
from foredune.io.tables.rows import Header, iter_header_candidates, normalise_name, split_header
from foredune.io.tables.table import find_column_indices, parse_table
from foredune.io.tables.units import normalise_unit, parse_unit

_CIVIL_TIME_ZONE = "Europe/Amsterdam"
_BULK_COLUMNS = {
    "date": ["waarnemingdatum", "datum"],
    "time": [
        "waarnemingtijd_met_cet",
        "waarnemingtijd",
        "waarnemingtijd_utc",
        "tijd",
        "tijdstip",
        "time",
    ],
    "reference": ["referentie"],
    "value": ["numeriekewaarde", "meetwaarde_waarde_numeriek"],
    "code": ["grootheid_code"],
    "unit": ["eenheid_code"],
    "station": ["meetpunt_identificatie", "locatie_naam", "locatie_code", "naam", "code"],
    "datum": ["hoedanigheid_code"],
    "method": ["waardebepalingsmethode_omschrijving", "waardebepalingsmethode_code"],
    "process": ["procestype", "proces_type"],
    "grouping": ["groepering_code"],
    "statistic": ["waardebewerkingsmethode_code"],
    "quality": [
        "kwaliteitsoordeel_code",
        "kwaliteitswaarde_code",
        "waarnemingmetadata_kwaliteitswaardecode",
        "waarnemingmetadata_kwaliteitswaardecodelijst",
    ],
}
_CHART_COLUMNS = {
    "date": ["datum"],
    "time": ["tijd_nl_tijd", "tijd", "tijd_met", "tijd_utc"],
    "station": ["locatie"],
    "parameter": ["parameter"],
    "unit": ["eenheid"],
}
_CHART_KINDS = {"meting": "", "verwachting": "verwacht", "astronomisch_getijden": "astronomisch"}


def _split_bulk_export(table: Table, record: RecordConfig) -> list[Series]:
    series = []
    group_fields = [
        "code",
        "unit",
        "station",
        "datum",
        "method",
        "process",
        "grouping",
        "statistic",
    ]
    for labels, group in group_rows(table, group_fields):
        method, name = f"{labels['method']} {labels['process']}", labels["code"]
        quantity = aquo.classify_quantity(name, method, labels["grouping"])
        forecast_of = aquo.get_forecast_quantity(name, method)
        if labels["statistic"] not in ("", "NVT"):  # such as a day's mean
            quantity, forecast_of, name = Quantity.other, None, f"{name} {labels['statistic']}"
        elif quantity != aquo.classify_quantity(name):
            name += " verwacht" if quantity == Quantity.other else f" ({quantity})"
        time_axis = parse_time_axis(group, record, aquo.MET_OFFSET_H, day_first=True)
        rejected = aquo.find_rejected_rows(group.cells.quality) if "quality" in group else {}
        group = group.add_column("value", name, group.cells.value.to_numpy())
        metadata = (
            normalise_unit(labels["unit"]),
            labels["station"],
            labels["datum"].replace("NVT", ""),
            rejected,
        )
        series.append(Series(group, "value", time_axis, quantity, *metadata, forecast_of))
    return series


def _split_chart_export(table: Table, record: RecordConfig) -> list[Series]:
    """Older exports have a row for each parameter, and newer ones a column."""
    series = []
    zone = (
        aquo.MET_OFFSET_H
        if table.get_normalised_name("time").endswith("_met")
        else _CIVIL_TIME_ZONE
    )
    for labels, group in group_rows(table, ["station", "parameter", "unit"]):
        time_axis = parse_time_axis(group, record, zone, day_first=True)
        for field in group.unmatched_fields:
            if (cells := group.cells[field].to_numpy()).any():
                description = labels["parameter"] or group.column_names[field]
                kind = _CHART_KINDS.get(group.get_normalised_name(field), "") + "verwacht" * (
                    "verwacht" in description
                )
                name = aquo.find_code(f"{description} {kind}".strip())
                quantity, forecast_of = (
                    aquo.classify_quantity(name, kind),
                    aquo.get_forecast_quantity(name, kind),
                )
                name += f" {kind}" * (quantity != aquo.classify_quantity(name))
                unit_match = re.search(r"(?: in |[(\[])(\w+)[)\]]?$", description)
                unit = normalise_unit(labels["unit"]) or (
                    parse_unit(unit_match[1]) if unit_match else None
                )
                datum = "MSL" if "Mean Sea Level" in description else ""
                datum = "NAP" if re.search("NAP|Amsterdams Peil", description) else datum
                value_table = group.add_column("value", name, cells)
                metadata = quantity, unit, labels["station"], datum
                series.append(
                    Series(value_table, "value", time_axis, *metadata, forecast_of=forecast_of)
                )
    return series


def _find_chart_columns(header: Header) -> dict[str, int]:
    return {
        f"column {i}": i
        for i, column_name in enumerate(header.column_names)
        if normalise_name(column_name) in _CHART_KINDS or aquo.find_code(column_name) != column_name
    }


def read_waterinfo(path: Path, text: str, record: RecordConfig) -> ParsedFile | None:
    for header in iter_header_candidates(text):
        keys = set(map(normalise_name, header.column_names))
        if all(keys.intersection(_BULK_COLUMNS[field]) for field in ("time", "value", "code")):
            layout, columns, values, split_series = (
                "Waterinfo bulk export",
                _BULK_COLUMNS,
                {},
                _split_bulk_export,
            )
        elif all(keys.intersection(_CHART_COLUMNS[field]) for field in ("date", "time", "station")):
            layout, columns, split_series = (
                "Waterinfo chart export",
                _CHART_COLUMNS,
                _split_chart_export,
            )
            if not (values := _find_chart_columns(header)):
                continue
        else:
            continue
        indices = find_column_indices(f"{path}, line {header.line}", header.column_names, columns)
        table = parse_table(path, *split_header(text, header), indices | values)
        if "reference" in table and not table.cells.time.iloc[0]:  # some exports swap the two
            table = table.add_column(
                "time", table.column_names["time"], table.cells.reference.to_numpy()
            )
        return ParsedFile(layout, split_series(table.add_time_of_day(), record))
    return None
