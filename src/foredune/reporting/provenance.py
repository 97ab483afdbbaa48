"""provenance.json: the config, input hashes, engine and package versions of a study's results."""

import platform
from importlib import metadata
from pathlib import Path
from typing import Any

from foredune.io.files import write_json

_PACKAGES = (
    "foredune",
    "snakemake",
    "numpy",
    "scipy",
    "pandas",
    "numba",
    "scikit-learn",
    "keras",
    "utide",
    "SALib",
    "geopandas",
    "optuna",
    "rasterio",
    "pillow",
    "mlxtend",
)


def write_provenance(
    config: dict[str, Any], inputs: dict[str, str], engine: dict[str, str] | None, output_path: Path
) -> None:
    versions = {name: metadata.version(name) for name in _PACKAGES}
    versions["python"] = platform.python_version()
    write_json(
        output_path,
        {"config": config, "input_sha256": inputs, "engine": engine, "versions": versions},
    )
