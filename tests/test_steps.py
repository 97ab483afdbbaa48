"""Every rule agrees with the function that it names, and depends only on the code that it uses."""

import contextlib
import inspect
import os
import pkgutil
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from all_studies import write_projects
from pydantic import TypeAdapter
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings
from support import ROOT

from foredune.errors import UserError
from foredune.workflow.code_digest import hash_module_code, list_source_files
from foredune.workflow.paths import SNAKEFILE
from foredune.workflow.steps import run_step

# Snakemake leaves its files to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def load_step_rules(project_directory):
    with contextlib.chdir(project_directory), SnakemakeApi() as api:
        workflow = api.workflow(ResourceSettings(cores=1), snakefile=SNAKEFILE)._workflow
        return {rule.name: rule for rule in workflow.rules if not rule.norun}


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    return write_projects(tmp_path_factory.mktemp("projects"))


@pytest.fixture(scope="module")
def rules(projects):
    return [rule for project in projects for rule in load_step_rules(project).values()]


def test_the_configs_define_every_step_of_the_rule_files(rules):
    text = "".join(path.read_text() for path in [SNAKEFILE, *ROOT.glob("workflow/rules/*.smk")])
    targets = set(re.findall(r'"(?:foredune\.)?(\w+(?:\.\w+)+:\w+)"', text))
    assert len(targets) > 30
    assert targets <= {rule.params.function.removeprefix("foredune.") for rule in rules}


def list_mismatches(rule):
    function = pkgutil.resolve_name(rule.params.function)
    parameters = inspect.signature(function, eval_str=True).parameters
    arguments = rule.params.get("arguments", {})
    wildcards = rule.wildcard_names if rule.output else ()
    namespaces = rule.input, rule.output, rule.params, rule.resources, arguments
    names = [*wildcards, *(name for space in namespaces for name in dict(space.items()))]
    for name, parameter in parameters.items():
        if name in arguments:
            TypeAdapter(parameter.annotation).validate_python(arguments[name])
        if names.count(name) != 1 and name not in ("cores", "config"):
            yield f"{rule.name}: has {names.count(name)} values for the parameter {name}"
    for name in arguments.keys() - parameters.keys():
        yield f"{rule.name}: {function.__name__} has no parameter {name}"


def test_each_rule_supplies_the_parameters_of_its_function(rules):
    assert [mismatch for rule in rules for mismatch in list_mismatches(rule)] == []


def test_an_edit_to_an_engine_reruns_only_the_studies_that_use_it(projects, monkeypatch):
    def load_code_digests():
        hash_module_code.cache_clear()
        rules = load_step_rules(projects[0])
        hash_module_code.cache_clear()
        return {
            (name, rule.params.function, rule.params.get("code")) for name, rule in rules.items()
        }

    def list_stale_rules(edited_path):
        def read_edited(path):
            return read_bytes(path) + b"#" * (f"/foredune/{edited_path}" in str(path))

        with monkeypatch.context() as patch:
            patch.setattr(Path, "read_bytes", read_edited)
            return {name: function for name, function, _ in load_code_digests() - original}

    read_bytes, original = Path.read_bytes, load_code_digests()
    functions = list_stale_rules("engines/").values()
    studies = {function.split(".")[2] for function in functions if ".studies." in function}
    assert studies == {"dune", "calibrate"}
    stale_rules = list_stale_rules("engines/area/")
    assert "plan_calibrate" in stale_rules
    assert "plan_dune" in list_stale_rules("engines/xbeach/writer.py")
    assert not any(".dune." in function for function in stale_rules.values())


def test_all_of_an_outside_package_is_in_its_code_digest(tmp_path, monkeypatch):
    paths = {tmp_path / "plugin/__init__.py", tmp_path / "plugin/template.py"}
    (tmp_path / "plugin").mkdir()
    for path in paths:
        path.touch()
    package = SimpleNamespace(__file__=str(tmp_path / "plugin/__init__.py"))
    monkeypatch.setitem(sys.modules, "plugin", package)
    assert list_source_files("plugin.config") == paths


def test_every_module_of_an_imported_package_is_in_the_code_digest(tmp_path, monkeypatch):
    paths = {tmp_path / "foredune/step.py", tmp_path / "foredune/measures/discovered.py"}
    (tmp_path / "foredune/measures").mkdir(parents=True)
    for path in paths:
        path.write_text("from foredune import measures")
    monkeypatch.setattr("foredune.workflow.code_digest._SOURCE_ROOT", tmp_path)
    assert list_source_files("foredune.step") == paths


def raise_after_output(error_type: str):
    os.system("echo from a child process; echo on stderr >&2")
    raise {"bug": ZeroDivisionError, "input": UserError}[error_type]("the message")


@pytest.mark.parametrize(
    ("error_type", "raised", "expected"),
    [("bug", ZeroDivisionError, "Traceback"), ("input", SystemExit, "Error: the message")],
)
def test_the_log_receives_output_and_errors(tmp_path, monkeypatch, error_type, raised, expected):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # restores what `run_step` sets
    monkeypatch.setattr(pkgutil, "resolve_name", lambda name: raise_after_output)
    empty = {name: {} for name in ("config", "resources", "wildcards", "input", "output")}
    params = {"function": "", "error_type": error_type}
    with pytest.raises(raised):
        run_step(SimpleNamespace(rule="a", threads=1, log=["a.log"], params=params, **empty))
    assert Path("a.log").read_text().startswith(f"from a child process\non stderr\n{expected}")
