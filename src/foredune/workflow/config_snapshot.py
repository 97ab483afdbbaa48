"""Give cluster jobs the config that their driver read.

Each job parses the Snakefile again. Without a snapshot it would use a config edited since the
driver started, and provenance.json would name settings that the job did not use.
"""

import os
import pickle
from pathlib import Path
from typing import Any

from foredune.io.files import read_bytes, write_atomically

_ENVIRONMENT_VARIABLE = "FOREDUNE_CONFIG_SNAPSHOT"  # executors export the driver's environment
_SNAPSHOT_PATH = Path("work/config.pickle")


def save_config_snapshot(config: dict[str, Any]) -> None:
    """Only the driver that holds the lock may call this, when no earlier job is alive."""
    with write_atomically(_SNAPSHOT_PATH) as partial_path:
        partial_path.write_bytes(pickle.dumps(config))
    os.environ[_ENVIRONMENT_VARIABLE] = str(_SNAPSHOT_PATH)


def restore_config_snapshot(config: dict[str, Any]) -> None:
    """Replace the content of `config` with the driver's, if the driver saved it."""
    if name := os.environ.get(_ENVIRONMENT_VARIABLE):
        config.clear()
        config.update(pickle.loads(read_bytes(Path(name))))
