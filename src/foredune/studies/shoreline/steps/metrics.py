"""Step: collect the validation scores and the forecast's statistics in metrics.json."""

from pathlib import Path

import pandas as pd
import xarray as xr

from foredune.io.files import read_json, write_json
from foredune.io.tables.table import is_synthetic
from foredune.studies.shoreline import records, summary
from foredune.studies.shoreline.days import DAYS_PER_YEAR, to_days


def write_metrics(
    transects_path: Path,
    left_out_path: Path,
    validation_path: Path,
    forecast_path: Path,
    model_path: Path,
    temperature_paths: list[Path],
    source_path: Path,
    seaward: int,
    metrics_path: Path,
) -> None:
    transects, left_out, forecast = map(
        records.read_shoreline_table, (transects_path, left_out_path, forecast_path)
    )
    final = summary.compute_final_changes(transects, forecast, seaward)
    lead_days = pd.Series(to_days(final.time) - to_days(final.last_time))
    validation: records.ValidationMetrics = read_json(validation_path)
    metrics: records.ShorelineMetrics = {
        **validation,
        "synthetic_inputs": is_synthetic(source_path),
        "seaward": seaward,
        "temperature": bool(temperature_paths),
        "transects": len(transects),
        "positions": int(transects.surveys.sum()),
        "left_out": {reason: len(rows) for reason, rows in left_out.groupby("reason")},
        "until": final.time.iloc[0],
        "years_ahead": lead_days.median() / DAYS_PER_YEAR,
        "scenarios": {
            name: {
                "mean_change_m": rows.change_m.mean(),
                "median_half_width_m": rows.half_width_m.median(),
            }
            for name, rows in final.groupby("scenario", sort=False)
        },
    }
    if test := validation["test"]:
        rmse = {name: scores["rmse_m"] for name, scores in test["scores"].items()}
        baselines = [name for name in rmse if name not in (validation["kernel"], "unstretched")]
        metrics["best_baseline"] = min(baselines, key=rmse.__getitem__)
        metrics["baseline_is_better"] = rmse[metrics["best_baseline"]] < rmse[validation["kernel"]]
    model = read_json(model_path)
    metrics["cautions"] = list(
        summary.iter_warnings(
            metrics,
            model["dates_without_waves"],
            model["waves_resampled"],
            xr.load_dataset(temperature_paths[0]) if temperature_paths else None,
        )
    )
    metrics["summary"] = list(summary.describe_forecast(metrics))
    write_json(metrics_path, metrics)
