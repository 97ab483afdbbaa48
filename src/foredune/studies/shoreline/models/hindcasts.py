"""Forecasts of held-out surveys, which select the kernel, calibrate it and measure its skill."""

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.studies.shoreline import days, records
from foredune.studies.shoreline.config import Kernel, ValidationConfig
from foredune.studies.shoreline.models import baselines, gaussian_process, scores, splits
from foredune.studies.shoreline.models.dataset import ShorelineDataset

_MIN_SCORED_FRACTION = 0.1  # of the transects, so that a few cannot select a whole coast's kernel
# On a long coast, the rolling origins use about this many positions, in evenly spaced blocks.
_ROLLING_POSITIONS, _BLOCK_POSITIONS, _MIN_BLOCK_TRANSECTS = 6000, 600, 10


def _run_hindcast(
    data: ShorelineDataset, origins: list[splits.Split], kernel: Kernel
) -> pd.DataFrame:
    observed, tables = data.observed_covariates, []
    for origin, (training, held_out) in enumerate(origins):
        process = gaussian_process.GaussianProcess(training, data.alongshore, observed, kernel)
        (mean,), (std,) = process.predict(held_out, [[observed]])
        tables.append(held_out.assign(origin=origin, mean_m=mean, sd_m=std))
    return pd.concat(tables, ignore_index=True).rename(columns={"position_m": "observed_m"})


def _add_baselines(
    data: ShorelineDataset, origins: list[splits.Split], hindcast: pd.DataFrame
) -> dict[str, records.MethodScores]:
    """Add a column for each baseline to `hindcast`, and return the baselines' scores."""
    observed = data.observed_covariates
    predictions = [
        baselines.predict_baselines(training, observed, held_out, [[observed]])
        for training, held_out in origins
    ]
    for name in predictions[0]:
        hindcast[f"{name}_m"] = np.concatenate([origin[name][0] for origin in predictions])
    return {name: scores.score_errors(hindcast, f"{name}_m") for name in predictions[0]}


def _summarise_stage(
    origins: list[splits.Split], method_scores: dict[str, records.MethodScores]
) -> records.StageMetrics:
    held_out = pd.concat(split.held_out for split in origins)
    lead_days = pd.concat(
        scored.day - scored.transect.map(training.groupby("transect").day.max())
        for training, scored in origins
    )
    first, last = days.to_dates([held_out.day.min(), held_out.day.max()])
    return records.StageMetrics(
        positions=len(held_out),
        transects=held_out.transect.nunique(),
        first=first,
        last=last,
        years_ahead=lead_days.quantile(0.9) / days.DAYS_PER_YEAR,
        scores=method_scores,
    )


def validate_forecasts(
    data: ShorelineDataset, kernels: tuple[Kernel, ...], config: ValidationConfig
) -> tuple[records.ValidationMetrics, pd.DataFrame]:
    """Return the metrics and the test's forecasts, which are independent of the test's surveys."""
    metrics = records.ValidationMetrics(
        kernel=kernels[0], rolling=None, test=None, widening=1.0, stretch=1.0
    )
    test = splits.split_test_set(data.surveys, config)
    if test.held_out.empty:
        if config.after:
            raise UserError(
                f"shoreline.validation.after: no transect has two surveys up to {config.after} "
                "and one after it."
            )
        return metrics, pd.DataFrame(columns=["transect", "time", "observed_m", "mean_m"])
    stride = -(-len(test.training) // _ROLLING_POSITIONS)
    block = max(_BLOCK_POSITIONS * len(data.transects) // len(test.training), _MIN_BLOCK_TRANSECTS)
    sample = test.training[test.training.transect // block % stride == 0]
    horizon = test.held_out.day.max() - test.training.day.max()
    origins = [
        split
        for split in splits.iter_rolling_splits(sample, config.origins, horizon)
        if split.held_out.transect.nunique() > _MIN_SCORED_FRACTION * sample.transect.nunique()
    ]
    rolling = []
    if origins:
        by_kernel = {kernel: _run_hindcast(data, origins, kernel) for kernel in kernels}
        kernel_scores: dict[str, records.MethodScores] = {
            kernel: scores.score_distribution(rows) for kernel, rows in by_kernel.items()
        }
        metrics["kernel"] = min(kernels, key=lambda kernel: kernel_scores[kernel]["crps_m"])
        rolling = [by_kernel[metrics["kernel"]]]
        stage = _summarise_stage(origins, kernel_scores | _add_baselines(data, origins, rolling[0]))
        metrics["rolling"] = stage | {"origins": len(origins)}

    def calibrate(*latest: pd.DataFrame) -> records.Calibration:
        # A series' early origins are trained on part of its range, and overstate later errors.
        representative = [] if splits.is_series(sample) else rolling
        return records.Calibration(
            widening=scores.fit_interval_scale(*representative, *latest),
            stretch=scores.fit_variability_scale(*rolling, *latest) if config.match_swings else 1.0,
        )

    hindcast, applied = _run_hindcast(data, [test], metrics["kernel"]), calibrate()
    metrics.update(calibrate(hindcast))
    references = _add_baselines(data, [test], hindcast)
    if config.match_swings:
        hindcast["unstretched_m"] = hindcast.mean_m
        references = {"unstretched": scores.score_errors(hindcast, "mean_m")} | references
    process_scores = scores.score_distribution(hindcast, applied["widening"])
    intervals = scores.build_intervals(
        hindcast.mean_m.to_numpy(), hindcast.sd_m.to_numpy(), hindcast.transect.to_numpy(), applied
    )
    table = hindcast.assign(**intervals)
    process_scores |= scores.score_errors(table, "mean_m")
    stage = _summarise_stage([test], {metrics["kernel"]: process_scores, **references})
    metrics["test"] = {**stage, **applied}
    return metrics, table.assign(
        transect=data.transects.transect.to_numpy()[table.transect], time=days.to_dates(table.day)
    )[["transect", "time", "observed_m", *intervals, *(f"{name}_m" for name in references)]]
