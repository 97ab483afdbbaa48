"""The synthetic input files of the demo."""

from pathlib import Path

from foredune.engines.area.example import write_bathymetry, write_waves


def write_example(output_path: Path) -> None:
    (write_waves if output_path.stem == "waves" else write_bathymetry)(output_path)
