"""Step: select the kernel by rolling-origin hindcasts, then test it on the latest surveys."""

from pathlib import Path

import pandas as pd

from foredune.io.files import write_json
from foredune.io.result_tables import write_table
from foredune.studies.shoreline.config import Kernel, ValidationConfig, WaveCovariateConfig
from foredune.studies.shoreline.models import dataset, hindcasts


def validate_shoreline(
    positions_path: Path,
    transects_path: Path,
    temperature_paths: list[Path],
    waves: WaveCovariateConfig | None,
    kernels: tuple[Kernel, ...],
    settings: ValidationConfig,
    validation_path: Path,
    held_out_path: Path,
    scores_path: Path,
) -> None:
    data = dataset.load_dataset(positions_path, transects_path, waves, temperature_paths)
    metrics, held_out = hindcasts.validate_forecasts(data, kernels, settings)
    rows = [
        {"stage": name, "method": method, **scores}
        for name, stage in (("test", metrics["test"]), ("rolling", metrics["rolling"]))
        if stage
        for method, scores in stage["scores"].items()
    ]
    columns = ["stage", "method", "rmse_m", "mae_m", "bias_m", "loss", "coverage", "crps_m"]
    write_table(scores_path, pd.DataFrame(rows, columns=columns))
    write_table(held_out_path, held_out)
    write_json(validation_path, metrics)
