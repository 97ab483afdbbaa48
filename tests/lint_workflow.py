"""Run `snakemake --lint` on every rule, for `make lint`. Fail on any lint but the exceptions."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from all_studies import write_projects

from foredune.workflow.paths import SNAKEFILE

# Lint title: why it does not apply.
EXCEPTIONS = {
    "Specify a conda environment or container for each rule.": (
        "Every step is a function of this package, and runs in its one environment (envs/)."
    ),
    "Mixed rules and functions in same snakefile.": (
        "A study's input functions stay in its rule file, which only a config with it includes."
    ),
}


def list_lints(project_directory):
    """The text report is parsed, because Snakemake's command line ignores `--lint json`."""
    command = [sys.executable, "-m", "snakemake", "--snakefile", SNAKEFILE, "--lint"]
    process = subprocess.run(command, cwd=project_directory, capture_output=True, text=True)
    reports = process.stderr.split("Lints for ")[1:]
    if process.returncode and not reports:  # the workflow could not be parsed
        sys.exit(process.stderr)
    return [
        f"{report.splitlines()[0]} {title}"
        for report in reports
        for title in re.findall(r"^ +\* (.*):$", report, re.MULTILINE)
        if title not in EXCEPTIONS
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        lints = {lint for path in write_projects(Path(name)) for lint in list_lints(path)}
    print("\n".join(sorted(lints)) or "snakemake --lint: no findings apart from the exceptions.")
    sys.exit(bool(lints))
