"""Step: build the series of states, find its patterns, and write metrics.json."""

from pathlib import Path

import numpy as np
import pandas as pd

from foredune.errors import UserError
from foredune.io.config import GaugeRecordConfig
from foredune.io.files import read_json, write_json
from foredune.io.records.reader import read_levels
from foredune.io.result_tables import to_records, write_table
from foredune.io.tables.table import is_synthetic
from foredune.studies.beach_state.config import (
    METADATA_FILE,
    SequenceConfig,
    StateTableConfig,
    parse_duration_h,
)
from foredune.studies.beach_state.inputs.labels import read_states, read_study_table
from foredune.studies.beach_state.metrics import BeachStateMetrics, SeriesSummary, TideSummary
from foredune.studies.beach_state.models import series as statistics
from foredune.studies.beach_state.models.motifs import SIGNIFICANCE, find_motifs
from foredune.studies.beach_state.models.patterns import (
    assign_sequence_indices,
    find_frequent_sets,
    find_sequential_patterns,
)
from foredune.studies.beach_state.models.series import StateSeries
from foredune.studies.beach_state.summary import format_summary

_MIN_PROBABILITY = 1e-4  # bounds the weight of one image in smoothing


def _read_table_probabilities(source: StateTableConfig, classes: list[str]) -> pd.DataFrame:
    """Return one column for each class, indexed by time."""
    rows = read_states(source, classes)
    one_hot = pd.get_dummies(rows.label, dtype=float).set_axis(rows.time_utc)
    error_probability = source.error_rate / max(one_hot.shape[1] - 1, 1)
    return one_hot * (1 - source.error_rate - error_probability) + error_probability


def _read_image_probabilities(classified: Path, classes: list[str]) -> pd.DataFrame:
    """Return one column for each class, indexed by time. A labelled image has probability 1."""
    rows = read_study_table(classified).dropna(subset="time_utc")
    probabilities = rows.iloc[:, -len(classes) :].to_numpy(float).clip(_MIN_PROBABILITY)
    codes = pd.Categorical(rows.label, classes).codes
    probabilities[codes >= 0] = np.eye(len(classes))[codes[codes >= 0]]
    return pd.DataFrame(probabilities, rows.time_utc, classes)


def _merge_repeated_times(probabilities: pd.DataFrame) -> pd.DataFrame:
    """Sort by time, and average repeated times. Drop those at which two states tie."""
    by_time = probabilities.groupby(level=0)
    merged = by_time.mean()
    tied = (merged.eq(merged.max(axis=1), axis=0).sum(axis=1) > 1) & (by_time.size() > 1)
    return merged[~tied]


def _get_first_row(table: pd.DataFrame) -> dict | None:
    return next(iter(to_records(table[:1])), None)


def _analyse_series(
    observations: pd.DataFrame,
    class_priors: np.ndarray,
    settings: SequenceConfig,
    tide: GaugeRecordConfig | None,
    seed: int,
) -> tuple[dict[str, pd.DataFrame], SeriesSummary | None]:
    """Return the tables and their summary, or neither if fewer than two times remain.

    `observations` holds class probabilities, indexed by time.
    """
    probabilities = _merge_repeated_times(observations)
    if len(probabilities) < 2:
        return {}, None
    times, classes = probabilities.index.to_numpy(), list(probabilities.columns)
    values, max_gap_h = probabilities.to_numpy(), parse_duration_h(settings.max_gap)
    series = raw = StateSeries(times, values.argmax(axis=1), classes, max_gap_h)
    if smoothed := bool(
        settings.smooth and raw.contiguous.any() and (values.max(axis=1) < 1).any()
    ):
        from foredune.studies.beach_state.models.smoothing import smooth_probabilities

        values = smooth_probabilities(values, class_priors, raw.steps_h, raw.contiguous)
        series = StateSeries(times, values.argmax(axis=1), classes, max_gap_h)
    names, sequence = np.array(classes), assign_sequence_indices(series, settings.period)
    columns = {
        "time_utc": times,
        "state": names[series.states],
        "probability": values.max(axis=1).round(4),
        "unsmoothed": names[raw.states],
        "stretch": np.r_[1, 1 + np.cumsum(~series.contiguous)],
    }
    tables = {
        "series": pd.DataFrame(columns),
        "occurrence": statistics.compute_occurrence(series),
        "years": statistics.count_states_by_year(series),
        "transitions": statistics.compute_transitions(series),
        "fp_growth": find_frequent_sets(series, sequence, settings.min_count),
        "prefixspan": find_sequential_patterns(
            series, sequence, settings.min_count, settings.longest
        ),
        "motifs": find_motifs(series, settings, seed),
    }
    changes, motifs = tables["transitions"].query("share_of_changes > 0"), tables["motifs"]
    motifs = motifs[motifs["rank"].notna() & (motifs.p_value <= SIGNIFICANCE)]
    summary: SeriesSummary = {
        "states": len(times),
        "first": str(times[0])[:10],
        "last": str(times[-1])[:10],
        "max_gap": settings.max_gap,
        "period": settings.period,
        "steps": int(series.contiguous.sum()),
        "gaps": int((~series.contiguous).sum()),
        "median_step_h": np.median(series.steps_h[series.contiguous])
        if series.contiguous.any()
        else None,
        "changes": int(series.changes.sum()),
        "changes_unsmoothed": int(raw.changes.sum()) if smoothed else None,
        "commonest": to_records(tables["occurrence"].nlargest(1, "images"))[0],
        "commonest_change": _get_first_row(changes.nlargest(1, "count")),
        "commonest_run": _get_first_row(tables["motifs"].query("length == 3").nlargest(1, "count")),
        "motifs": len(motifs),
        "best_motif": _get_first_row(motifs),
        "tide": None,
        "repeated_times": int(observations.index.duplicated().sum()),
        "contradictory_times": observations.index.nunique() - len(times),
    }
    if tide:
        tables["series"]["level_m"] = levels = statistics.interpolate_water_levels(
            times, read_levels(tide)
        )
        if np.isnan(levels).all():
            raise UserError(
                f"{tide.label}: has no level from {summary['first']} to {summary['last']}."
            )
        tables["tide"] = statistics.count_states_by_tide(series, levels)
        frequency = tables["tide"].pivot(index="state", columns="tide", values="share")
        state = str((frequency.high - frequency.low).abs().idxmax())
        summary["tide"] = TideSummary(
            state=state,
            states_with_level=int(np.isfinite(levels).sum()),
            high=frequency.high[state],
            low=frequency.low[state],
            middle=frequency.middle[state],
        )
    return tables, summary


def analyse_sequences(
    states: StateTableConfig | None,
    classes: list[str],
    classified: list[Path],
    catalog_summary: list[Path],
    model_directory: Path,
    saved: bool,
    tide: GaugeRecordConfig | None,
    settings: SequenceConfig,
    seed: int,
    table_paths: list[Path],
    metrics_path: Path,
) -> None:
    catalog = model = None
    if states:
        probabilities = _read_table_probabilities(states, classes)
        class_priors, synthetic = np.ones(probabilities.shape[1]), is_synthetic(Path(states.file))
    else:
        catalog = read_json(catalog_summary[0])
        model = read_json(model_directory / METADATA_FILE) | {"saved": saved}
        probabilities = _read_image_probabilities(classified[0], model["classes"])
        class_priors = np.array(model["assumed_shares"])
        synthetic = catalog["synthetic_inputs"] or model["synthetic_inputs"]
    tables, series = _analyse_series(probabilities, class_priors, settings, tide, seed)
    if states and not series:
        raise UserError(f"{states.file}: needs states at two or more different times.")
    for path in table_paths:  # empty if the images have no times
        write_table(path, tables.get(path.stem, pd.DataFrame(columns=["state"])))
    metrics = BeachStateMetrics(
        images=catalog,
        model=model,
        series=series,
        classes=list(probabilities.columns),
        synthetic_inputs=synthetic or bool(tide and is_synthetic(Path(tide.files[0]))),
    )
    write_json(metrics_path, {**metrics, **format_summary(metrics)})
