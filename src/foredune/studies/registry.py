"""The list of studies. The config's sections, the CLI's choices and the Snakefile follow from it.

`foredune --help` imports this module, so it imports a study's package only on request.
"""

import importlib
from types import ModuleType

# Name: the description of its config section. Studies are checked and reported in this order.
STUDIES = {
    "dune": "The dune-erosion study.",
    "calibrate": "The calibration study.",
    "shoreline": "The shoreline study.",
    "road": "The road study.",
    "beach-state": "The beach-state study.",
}


def get_package_name(study: str) -> str:
    """Return the name of the package and of the rule file of `study`."""
    return study.replace("-", "_")


def import_study_module(study: str, module: str) -> ModuleType:
    """Import `module`, such as `steps.report`, from the package of `study`."""
    return importlib.import_module(f"foredune.studies.{get_package_name(study)}.{module}")
