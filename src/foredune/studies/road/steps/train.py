"""Step: score the held-out predictions, and fit the additive model to all storms."""

import json
from pathlib import Path

import pandas as pd

from foredune.io.files import read_json, write_json
from foredune.io.result_tables import write_table
from foredune.studies.road import records, summary
from foredune.studies.road.config import DEFAULT_MISS_COST, StormForcingConfig
from foredune.studies.road.models import additive, indicators, road_model, scores


def _list_past_storms(cases: pd.DataFrame) -> dict[str, StormForcingConfig]:
    if "hs_m" not in cases:
        return dict.fromkeys(cases.storm.unique(), StormForcingConfig())
    storms = cases.groupby("storm")[["total_water_level_m", *StormForcingConfig.model_fields]]
    ordered = storms.median().sort_values("total_water_level_m").drop(columns="total_water_level_m")
    return {str(name): StormForcingConfig(**row) for name, row in ordered.to_dict("index").items()}


def _reshape_by_storm(score_table: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Return the layout of the reference study's Tables 5 and 6, for each protocol."""
    rows = score_table[score_table.storm != ""].melt(
        ["protocol", "storm", "model"], metrics, "metric"
    )
    table = rows.pivot(index=["protocol", "metric", "storm"], columns="model", values="value")
    return table.reindex(columns=["threshold", "knn", "boosted", "bagged", "pooled"]).reset_index()


def train_model(
    cases_path: Path,
    case_summary_path: Path,
    predictions_path: Path,
    miss_cost: float | None,
    model_path: Path,
    scores_path: Path,
    splits_path: Path,
    f1_path: Path,
    auc_path: Path,
    t_tests_path: Path,
    validation_path: Path,
) -> None:
    cases, miss_cost = records.read_road_table(cases_path), miss_cost or DEFAULT_MISS_COST
    case_summary: records.CaseSummary = read_json(case_summary_path)
    score_table, split_scores = scores.score_predictions(
        records.read_road_table(predictions_path),
        [name for name, storm in case_summary["storms"].items() if not storm["unscored"]],
        additive.compute_threshold(miss_cost),
    )
    write_table(scores_path, score_table)
    write_table(splits_path, split_scores)
    write_table(f1_path, _reshape_by_storm(score_table, ["f1"]))
    write_table(auc_path, _reshape_by_storm(score_table, [scores.WITHIN_STORM_AUC, "pr_auc"]))
    write_table(t_tests_path, scores.run_paired_tests(score_table))

    pooled = score_table.query("storm == ''").drop(columns="storm").set_index(["protocol", "model"])
    curves = additive.fit_additive_model(cases, indicators.list_inputs(cases))
    model = road_model.RoadModel(
        synthetic_inputs=case_summary["synthetic_inputs"],
        mhw_m=case_summary["mhw_m"],
        wave_direction_deg=case_summary["wave_direction_deg"],
        miss_cost=miss_cost,
        storms=_list_past_storms(cases),
        verdict=list(summary.describe_skill(pooled)),
        cautions=list(summary.iter_training_warnings(case_summary, cases, curves)),
        curves=curves,
    )
    write_json(model_path, model.model_dump())
    validation = records.ValidationMetrics(
        storms=case_summary["storms"],
        blocks=cases.block.nunique(),
        block_m=cases.block_m.iat[0].item(),
        pooled={
            protocol: json.loads(rows.droplevel(0).to_json(orient="index", double_precision=4))
            for protocol, rows in pooled.groupby("protocol")
        },
    )
    write_json(validation_path, validation)
