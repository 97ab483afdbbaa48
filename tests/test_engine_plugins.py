"""Engines from other packages, through the entry-point group `foredune.engines`."""

import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from support import ROOT, run_cli

from foredune.config.loader import parse_config
from foredune.engines.registry import load_engine_class
from foredune.errors import UserError


def read_documented_example():
    """Return the code blocks of the section "Adding an engine", by language."""
    section = (ROOT / "docs/engines.md").read_text().partition("## Adding an engine")[2]
    return dict(re.findall(r"(?s)```(\w+)\n(.*?)```", section))


def test_the_documented_plugin_installs_and_calibrates(tmp_path, monkeypatch):
    example = read_documented_example()
    for name, language in [
        ("package/pyproject.toml", "toml"),
        ("package/foredune_diffusion.py", "python"),
        ("study/config/config.yaml", "yaml"),
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(example[language])
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    options = ["--no-build-isolation", "--target", tmp_path / "site", tmp_path / "package"]
    subprocess.run([*install, *options], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)

    # The later steps, which draw the report, would triple the test's time.
    target = "work/calibrate/observations/main/posterior.json"
    run_cli("run", tmp_path / "study", "--cores", 1, target)

    posterior = json.loads((tmp_path / "study" / target).read_text())
    [best] = [entry for entry in posterior["optimal_sets"] if entry.get("meaning") == "best run"]
    assert best["values"]["diffusivity"] == pytest.approx(0.012, abs=0.002)


def register_plugin(directory, package, target):
    metadata_directory = directory / f"{package}-1.dist-info"
    metadata_directory.mkdir()
    (metadata_directory / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
    (metadata_directory / "entry_points.txt").write_text(
        f"[foredune.engines]\nbroken = {target}\nsurfbeat = {target}\n"
    )


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([], "no engine of kind 'broken' is installed.*: area, delft3d, surfbeat, xbeach"),
        (["absent:Config"], r"\(absent:Config\) failed to load: ModuleNotFoundError"),
        (["json:loads"], "is not a subclass of foredune.engines.base.EngineConfig"),
        (["foredune.engines.base:EngineConfig"], "does not implement compute_fingerprint, "),
        (["foredune.engines.area.config:AreaConfig"], "`kind` with the default 'broken'"),
        (["first:Config", "second:Config"], "is registered by 2 packages"),
    ],
)
def test_an_unusable_kind_fails_only_the_configs_that_name_it(
    tmp_path, monkeypatch, targets, message
):
    for index, target in enumerate(targets):
        register_plugin(tmp_path, f"plugin{index}", target)
    monkeypatch.syspath_prepend(tmp_path)
    load_engine_class.cache_clear()
    study = yaml.safe_load(read_documented_example()["yaml"])["calibrate"] | {"engine": "model"}

    config = {"engines": {"model": {"kind": "surfbeat", "case": "case"}}, "calibrate": study}
    assert parse_config(config).get_engine("calibrate").takes_seed
    with pytest.raises(UserError, match=rf"engines\.model: .*{message}"):
        parse_config({"engines": {"model": {"kind": "broken"}}, "calibrate": study})


def test_engine_configs_import_no_numerical_library():
    code = (
        "import sys; from foredune.engines.registry import load_engine_classes; "
        "assert load_engine_classes(); print(*{'numba', 'numpy', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"
