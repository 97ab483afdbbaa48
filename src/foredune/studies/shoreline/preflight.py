"""`foredune check`: run the input steps in a scratch directory, and describe their outputs."""

from pathlib import Path

from foredune.studies.base import ProjectConfig
from foredune.studies.shoreline import config, records
from foredune.studies.shoreline.models import dataset, splits
from foredune.studies.shoreline.steps import forecast, surveys, temperature


def run_preflight(
    project: ProjectConfig, study: config.ShorelineConfig, scratch_directory: Path
) -> list[str]:
    positions_path, transects_path, left_out_path = paths = [
        scratch_directory / f"{name}.csv" for name in ("positions", "transects", "left_out")
    ]
    surveys.read_surveys(study, positions_path, transects_path, left_out_path)
    until = study.forecast.until
    temperature_paths = [scratch_directory / "temperature.nc"] if study.temperature else []
    if study.temperature:
        temperature.write_temperatures(
            study.temperature, until.year, transects_path, temperature_paths[0]
        )
    data = dataset.load_dataset(
        positions_path, transects_path, study.waves, temperature_paths, until
    )
    positions, transects, left_out = map(records.read_shoreline_table, paths)
    held_out = splits.split_test_set(data.surveys, study.validation).held_out
    return [
        f"{len(positions):,} positions on {len(transects):,} transects, from "
        f"{positions.time.min()} to {positions.time.max()}; the test holds out {len(held_out):,}.",
        *(f"Left out, {reason}: {len(rows):,}." for reason, rows in left_out.groupby("reason")),
        f"Mean movement so far: {transects.end_point_rate_m_per_yr.mean():+.2f} m a year. Erosion "
        "is negative; if that sign is wrong, so is `distance_increases`.",
        f"The forecast has {forecast.list_forecast_days(study.forecast, data).size:,} dates, for: "
        f"{', '.join(data.scenarios)}. It runs no engine.",
    ]
