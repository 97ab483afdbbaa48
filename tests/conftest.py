import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from support import edit_config, run_cli, write_dune_project

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share an expensive fixture go to one worker, so that it is built once."""
    for item in items:
        group = "dune" if "dune_project" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def reference_data_directory():
    directory = Path(os.environ.get("FOREDUNE_DATA", Path(__file__).parents[2] / "shared"))
    if not (directory / "xbeach").is_dir():
        pytest.skip("the reference data is not available (set FOREDUNE_DATA)")
    return directory


@pytest.fixture(scope="session")
def dune_project(tmp_path_factory):
    """A small finished study on the built-in solver. Tests that change it must copy it."""
    directory = write_dune_project(
        tmp_path_factory.mktemp("a study"), hindcasts={"<b>=big": "2003-01-01"}
    )
    x = np.arange(-300.0, 121)
    z = np.interp(x, [-300, 0, 50, 70, 110, 120], [-6, 0, 3, 11, 11, 5])
    eroded = z - 0.5 * ((x >= 80) & (x < 100))
    for name, bed_levels in (("before", (z, z)), ("after", (eroded, z))):
        lines = [
            pd.DataFrame({"id": line, "x_m": -x, "z_m": bed})
            for line, bed in zip(("cut", "same"), bed_levels, strict=True)
        ]
        pd.concat(lines).to_csv(directory / f"{name}.csv", index=False)
    surveys = {name: {"file": f"{name}.csv"} for name in ("before", "after")}
    optional_stages = {
        "replicate": True,
        "active": {"share": 0.75, "rounds": 2},
        "measured": {"big": {"day": "2003-01-01", "site": "coast", **surveys}},
        "searches": {
            "members": 2,
            "depths": [1],
            "widths": [4],
            "batch_sizes": [64],
            "learning_rates": [0.01],
            "storm_counts": [8],
        },
    }
    edit_config(directory, dune=optional_stages)
    run_cli("run", directory)
    return directory
