"""The documented commands, on a package installed outside the checkout and made read-only."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, list_documented_commands

from foredune.io.files import hash_file
from foredune.studies.dune.example import generate_profiles
from foredune.studies.registry import STUDIES

pytestmark = pytest.mark.package
PIP = [sys.executable, "-m", "pip", "--quiet"]


def run_command(*command, **options):
    process = subprocess.run(command, capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def hash_directory(directory, pattern="**/*"):
    files = [path for path in directory.glob(pattern) if path.is_file()]
    return {str(path.relative_to(directory)): hash_file(path) for path in files}


@pytest.fixture(scope="module")
def environment_directory(tmp_path_factory):
    """A virtual environment with only the wheel and its declared dependencies."""
    directory = tmp_path_factory.mktemp("an environment")
    run_command(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", directory, ROOT)
    run_command(sys.executable, "-m", "venv", "--without-pip", directory)
    constraints = ["--constraint", ROOT / "envs/requirements.txt"]
    run_command(
        *PIP,
        "--python",
        directory / "bin/python",
        "install",
        *constraints,
        *directory.glob("*.whl"),
    )
    return directory


@pytest.fixture(scope="module")
def package_directory(environment_directory):
    directory = Path(
        sysconfig.get_path("purelib", "venv", {"base": environment_directory}), "foredune"
    )
    run_command("chmod", "-R", "a-w", directory)
    original_digests = hash_directory(directory)
    yield directory
    run_command("chmod", "-R", "u+w", directory)
    # Root may write regardless of the permissions.
    assert hash_directory(directory) == original_digests


@pytest.fixture
def run_as_user(environment_directory, package_directory, tmp_path):
    """Runs a command in the environment, from a directory with special characters in its name."""
    working_directory = tmp_path / "Zoë's study (new)"
    working_directory.mkdir()
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] = f"{environment_directory / 'bin'}:/usr/bin:/bin"

    def run_in_environment(*command, **extra_variables):
        return run_command(*command, cwd=working_directory, env=variables | extra_variables)

    run_in_environment.working_directory = working_directory
    return run_in_environment


def test_a_git_url_installs_the_same_files_as_the_wheel(package_directory, tmp_path):
    # A new repository, so that this holds for uncommitted changes too.
    clone, install_directory = tmp_path / "clone", tmp_path / "target"
    run_command("git", "init", clone)
    git = ["git", f"--git-dir={clone / '.git'}", f"--work-tree={ROOT}"]
    run_command(*git, "add", "--all")
    run_command(
        *git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All"
    )
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--target", install_directory]
    run_command(*PIP, "install", *options, f"git+{clone.as_uri()}")
    from_wheel = {
        name: digest
        for name, digest in hash_directory(package_directory).items()
        if "__pycache__" not in name
    }
    assert hash_directory(install_directory / "foredune") == from_wheel
    assert "workflow/bundled/Snakefile" in from_wheel


def check_documented_prediction(run_as_user):
    generate_profiles(6).to_csv(run_as_user.working_directory / "survey.csv", index=False)
    (run_as_user.working_directory / "storms.csv").write_text(
        "storm,hs_m,tp_s,surge_m,duration_h\nbig,7,12,2.5,30\n"
    )
    envelope = np.sin(np.linspace(0, np.pi, 25))
    times = pd.date_range("2027-01-01", periods=envelope.size, freq="h")
    series = {"time_utc": times, "hs_m": 3 + 4 * envelope, "tp_s": 12, "level_m": 3 * envelope}
    pd.DataFrame(series).to_csv(run_as_user.working_directory / "forecast.csv", index=False)
    page = "docs/predict.md"
    for command in list_documented_commands(page):
        if command[:2] == ["foredune", "predict"]:
            run_as_user(*command)
    assert pd.read_csv(run_as_user.working_directory / "erosion.csv").dev_m3_per_m.gt(0).all()
    assert (run_as_user.working_directory / "warning_hotspots.geojson").exists()
    example = (ROOT / page).read_text().partition("```python\n")[2].partition("```")[0]
    assert run_as_user("python", "-c", f"{example}print(len(hotspots))") == "6\n"


@pytest.mark.parametrize("study", STUDIES)
def test_a_study_runs_as_documented_and_is_reproducible(run_as_user, study):
    commands = list_documented_commands(f"docs/{study}.md")
    name = next(command[2] for command in commands if command[:2] == ["foredune", "init"])
    for command in dict.fromkeys(tuple(c) for c in commands if c[2:3] == [name]):
        run_as_user(*command)
    directory = run_as_user.working_directory / name
    results = directory / "results" / study
    assert "data:image/png" in (results / "report.html").read_text()
    tables, figures = hash_directory(results, "tables/*"), hash_directory(results, "figures/[!.]*")
    assert tables
    if study == "dune":
        check_documented_prediction(run_as_user)

    run_as_user("foredune", "run", name, "--report", "snakemake.html")
    assert "report.html" in (directory / "snakemake.html").read_text()
    run_as_user("foredune", "run", name, "figures", PYTHONHASHSEED="1")
    assert hash_directory(results, "figures/[!.]*") == figures

    # Repeat everything but the engine's runs, whose determinism the solvers' tests cover.
    run_command("rm", "-r", directory / "results", directory / "work")
    run_as_user("foredune", "run", name, PYTHONHASHSEED="2")
    assert hash_directory(results, "tables/*") == tables
    assert hash_directory(results, "figures/[!.]*") == figures
