"""Configs that together define every rule of the workflow."""

import yaml

from foredune.config.presets import PRESET_DIRECTORY, merge_settings
from foredune.studies.registry import STUDIES

OBSERVATIONS = {"volumes": [{"area": "centre", "at": "2021-01-01", "change_m3": -1, "error_m3": 1}]}
OPTIONAL_STAGES = {
    "dune": {"active": {}, "hindcasts": {"storm": "2007-11-09"}, "replicate": True},
    "calibrate": {
        "observations": OBSERVATIONS,
        "emulator": {"rounds": 1},
        "check": {"engine": {}, "observations": OBSERVATIONS},
    },
}
EXISTING_RUNS = {
    "calibrate": {
        "existing": {"design": "design.csv", "output": "runs/{run}/trim.nc"},
        "parameters": {"f_sus": [0.1, 1]},
        "areas": {"centre": {"polygon": [[0, 0], [1, 0], [1, 1]]}},
        "observations": OBSERVATIONS,
    }
}


def write_projects(directory):
    """Write a study directory below `directory` for each config, and return their paths."""
    all_studies = {}
    for study in STUDIES:
        demo = yaml.safe_load((PRESET_DIRECTORY / f"{study}-demo.yaml").read_text())
        all_studies = merge_settings(all_studies, demo)
    configs = {"all": merge_settings(all_studies, OPTIONAL_STAGES), "existing": EXISTING_RUNS}
    for name, config in configs.items():
        (directory / name / "config").mkdir(parents=True)
        (directory / name / "config/config.yaml").write_text(yaml.safe_dump(config))
    return [directory / name for name in configs]
