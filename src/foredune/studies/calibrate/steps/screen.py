"""Step: rank the parameters by their elementary effects, and select those to calibrate."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from foredune.ensemble.results import StageRun
from foredune.errors import UserError
from foredune.io.files import write_json
from foredune.io.result_tables import write_table
from foredune.stats.sensitivity import compute_distance_effects, compute_elementary_effects
from foredune.studies.calibrate.config import PriorConfig, ScreeningConfig
from foredune.studies.calibrate.inputs.runs import load_stage_runs
from foredune.studies.calibrate.metrics import ScreeningMetrics
from foredune.studies.calibrate.models.bed_levels import read_bed_levels
from foredune.studies.calibrate.models.site import Site, build_site
from foredune.studies.calibrate.site_config import SiteConfig

_RANKED_OUTPUTS = ("volume", "shoreline", "bed level")


def _measure_trajectory(runs: list[StageRun], site: Site) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the RMS difference of successive `runs` in each ranked output, and their volumes."""
    times = np.array([site.report_s])
    levels = np.vstack(
        [site.interpolate_bed_levels(read_bed_levels(run.result_path), times) for run in runs]
    )
    volumes, shorelines = (
        site.compute_volume_changes(levels),
        site.compute_shoreline_changes(levels),
    )
    fields = volumes, shorelines[:, np.isfinite(shorelines[0])], levels
    squares = [np.square(np.diff(field, axis=0), dtype=float) for field in fields]
    return [np.sqrt(values.sum(axis=1) / max(values.shape[1], 1)) for values in squares], volumes


def select_parameters(
    ranking: list[str], priors: dict[str, PriorConfig], screening: ScreeningConfig
) -> list[str]:
    """Return names in the order of `priors`, so that a change of rank alone repeats no run."""
    best_by_group: dict[tuple[str | None, str | None], str] = {}
    for name in ranking:
        best_by_group.setdefault((priors[name].group, None if priors[name].group else name), name)
    selected = screening.choose or list(best_by_group.values())[: screening.keep]
    return [name for name in priors if name in selected]


def screen_parameters(
    runs_path: Path,
    site_config: SiteConfig,
    priors: dict[str, PriorConfig],
    screening: ScreeningConfig,
    seed: int,
    table_path: Path,
    output_path: Path,
) -> None:
    groups = groupby(load_stage_runs(runs_path), lambda run: run.labels["trajectory"])
    trajectories = [list(runs) for _, runs in groups]
    complete = [runs for runs in trajectories if not any(run.failure for run in runs)]
    if len(complete) < 2:
        raise UserError(
            f"Only {len(complete)} of {len(trajectories)} Morris trajectories have no failed run. "
            "Narrow the priors where runs fail; `foredune status` lists them."
        )
    site = build_site(read_bed_levels(complete[0][0].result_path), site_config)
    points = np.array([[run.labels["units"] for run in runs] for runs in complete])
    distances, volumes = map(
        np.array, zip(*(_measure_trajectory(runs, site) for runs in complete), strict=True)
    )
    effects = {
        name: compute_distance_effects(points, distances[:, index], seed)
        for index, name in enumerate(_RANKED_OUTPUTS)
    } | {
        f"volume of {name}": compute_elementary_effects(points, volumes[..., index], seed)
        for index, name in enumerate(site.names)
    }
    for table in effects.values():
        table.insert(0, "parameter", list(priors))
        table["rank"] = table.mu_star.rank(ascending=False, method="min").astype(int)
    write_table(table_path, pd.concat(effects, names=["output"]).reset_index(level=0))

    relative_effects = [
        effects[name].mu_star / (effects[name].mu_star.max() or 1) for name in _RANKED_OUTPUTS
    ]
    influence = dict(zip(priors, np.mean(relative_effects, axis=0).tolist(), strict=True))
    ranking = sorted(priors, key=lambda name: -influence[name])
    metrics = ScreeningMetrics(
        chosen=select_parameters(ranking, priors, screening),
        influence={name: influence[name] for name in ranking},
        trajectories=len(complete),
        dropped_trajectories=len(trajectories) - len(complete),
    )
    write_json(output_path, metrics)
