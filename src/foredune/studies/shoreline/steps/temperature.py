"""Step: write each year's water temperature on the transects, observed and projected."""

from pathlib import Path

from foredune.io.files import write_atomically
from foredune.studies.shoreline import config, records
from foredune.studies.shoreline.inputs.temperature import downscale_temperatures


def write_temperatures(
    settings: config.TemperatureConfig, last_year: int, transects_path: Path, temperature_path: Path
) -> None:
    transects = records.read_shoreline_table(transects_path)
    with write_atomically(temperature_path) as temporary_path:
        downscale_temperatures(settings, transects, last_year).to_netcdf(temporary_path)
