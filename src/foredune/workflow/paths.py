"""The paths of the bundled workflow. In a clone, `bundled` holds symbolic links to its files."""

from pathlib import Path

SNAKEFILE = (Path(__file__).parent / "bundled" / "Snakefile").resolve()
SLURM_PROFILE = SNAKEFILE.parent / "slurm-profile"
