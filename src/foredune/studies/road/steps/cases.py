"""Step: build the labelled cases, each an observed outcome with its pre-storm indicators."""

from pathlib import Path

import pandas as pd

from foredune.errors import UserError, suggest_name
from foredune.io.files import read_json, write_json
from foredune.io.result_tables import write_table
from foredune.io.tables.table import is_synthetic
from foredune.studies.road import records
from foredune.studies.road.config import (
    MAX_CASES,
    ImpactsConfig,
    PastStormConfig,
    StormForcingConfig,
    match_name,
)
from foredune.studies.road.inputs.impacts import read_impacts
from foredune.studies.road.models import folds, indicators


def _resolve_survey(storm: str, configured: str | None, surveys: list[str]) -> str:
    if survey := match_name(configured or storm, surveys):
        return survey
    if configured:
        raise UserError(
            f"road.storms.{storm}.survey: '{configured}' is not defined."
            f"{suggest_name(configured, surveys)}"
        )
    if len(surveys) > 1:
        raise UserError(
            f"road.storms.{storm}.survey: set it to the one of {', '.join(surveys)} that precedes "
            "this storm."
        )
    return surveys[0]


def _normalise_storm_names(
    names: pd.Series, storms: dict[str, PastStormConfig], source: ImpactsConfig
) -> pd.Series:
    """Spell each of `names` as in `storms`, or else as in most rows of the record."""
    by_frequency = list(names.sort_values().value_counts().index)
    for name in storms:
        if source.unlisted != "spared" and not match_name(name, by_frequency):
            raise UserError(
                f"{source.file}: has no storm '{name}'.{suggest_name(name, by_frequency)}"
            )
    return names.map({name: match_name(name, [*storms, *by_frequency]) for name in by_frequency})


def _add_storm_forcing(cases: pd.DataFrame, storms: dict[str, PastStormConfig]) -> pd.DataFrame:
    if not any(storm.hs_m for storm in storms.values()):
        return cases
    for name in cases.storm.unique():
        if not storms.get(name, PastStormConfig()).hs_m:
            raise UserError(
                f"road.storms.{name}: needs hs_m, tp_s and water_level_m, as the other storms "
                f"have.{suggest_name(name, storms.keys() - {name})}"
            )
    if missing := [name for name in indicators.FORCING_INDICATORS if name not in cases]:
        raise UserError(f"road.storms: forcing needs {missing[0]}, which the surveys lack.")
    forcing = pd.DataFrame({name: storm.model_dump() for name, storm in storms.items()}).T
    return indicators.add_forcing_inputs(
        cases.join(forcing[list(StormForcingConfig.model_fields)].astype(float), on="storm")
    )


def _build_cases(
    transects: pd.DataFrame, source: ImpactsConfig, storms: dict[str, PastStormConfig]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Return all cases, and for each storm the count of rows that cover no usable transect."""
    record = read_impacts(source)
    if record.shapes is not None and transects[records.COORDINATE_COLUMNS].isna().all(axis=None):
        raise UserError(f"{source.file}: polygons need transects with a longitude and a latitude.")
    if source.extent == "somewhere" and transects.crest_elevation_m.isna().all():
        raise UserError("road.impacts.extent: somewhere needs the crest elevation of transects.")
    names = _normalise_storm_names(record.rows.storm, storms, source)
    surveys, tables, unmatched = list(transects.survey.unique()), [], {}
    for storm in sorted({*names, *storms}):
        survey = _resolve_survey(storm, storms.get(storm, PastStormConfig()).survey, surveys)
        rows, pre_storm = record.rows[names == storm], transects[transects.survey == survey]
        cases, unmatched[storm] = record.label_transects(rows, pre_storm, source)
        if cases.empty or unmatched[storm] > len(rows) / 2:
            raise UserError(
                f"{source.file}: {unmatched[storm] or len(rows)} of the {len(rows)} rows of storm "
                f"{storm} assess no transect of survey {survey}. Its transects are named like "
                f"'{pre_storm.transect_id.iat[0]}', and lie from {pre_storm.chainage_m.min():.0f} "
                f"to {pre_storm.chainage_m.max():.0f} m along the road."
            )
        tables.append(cases.assign(storm=storm))
        if sum(map(len, tables)) > MAX_CASES:
            raise UserError(f"{source.file}: gives more than the limit of {MAX_CASES:,} cases.")
    return pd.concat(tables, ignore_index=True).astype({"impacted": bool}), unmatched


def label_transects(
    source: ImpactsConfig,
    storms: dict[str, PastStormConfig],
    block_count: int | None,
    indicators_path: Path,
    site_path: Path,
    cases_path: Path,
    case_summary_path: Path,
) -> None:
    cases, unmatched = _build_cases(records.read_road_table(indicators_path), source, storms)
    absent = [name for name in indicators.INDICATORS if cases[name].isna().mean() > 0.5]
    cases = _add_storm_forcing(
        cases.drop(columns=[*absent, "left_out", *records.COORDINATE_COLUMNS]), storms
    )
    # Longer blocks can put all cases of a class in one fold, which shorter ones may avoid.
    for candidate in (
        [block_count] if block_count else [folds.choose_block_count(cases), 2 * folds.FOLD_COUNT]
    ):
        cases["block"], cases["block_m"] = folds.assign_blocks(
            cases.chainage_m.to_numpy(), candidate
        )
        if not (reason := folds.get_unscored_reason(cases)):
            break
    else:
        raise UserError(f"{source.file}: no model can be validated on this record, since {reason}.")
    write_table(cases_path, cases)
    site: records.SiteMetadata = read_json(site_path)
    summary: records.CaseSummary = {
        **site,
        "synthetic_inputs": site["synthetic_inputs"] or is_synthetic(Path(source.file)),
        "storms": {
            storm: records.StormSummary(
                survey=storm_cases.survey.iat[0],
                unmatched_rows=unmatched[storm],
                observations=len(storm_cases),
                impacted=int(storm_cases.impacted.sum()),
                unscored=folds.get_unscored_reason(storm_cases),
            )
            for storm, storm_cases in cases.groupby("storm")
        },
        "absent_indicators": absent,
        "extent": source.extent,
    }
    write_json(case_summary_path, summary)
