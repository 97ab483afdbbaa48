"""Whether a product is current follows from its step record alone."""

import hashlib
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import stale_steps
import yaml
from snakemake.cli import main as run_snakemake

from foredune.cli import app
from foredune.config.presets import PRESET_DIRECTORY
from foredune.io.files import read_json, write_json
from foredune.workflow import digests
from foredune.workflow.stale_outputs import archive_unrecorded_results
from foredune.workflow.steps import ERROR_DIRECTORY

SNAKEFILE = Path(__file__).with_name("stale_workflow.smk")
SURVEY = Path("survey {1}.csv")
RESULTS = Path("results/toy")
FIRST, SECOND = RESULTS / "tables/first.csv", RESULTS / "tables/second.csv"

# Snakemake leaves its log file and event loops to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


def run_workflow(*targets, fails=False, **settings):
    """Return the names of the tables that were made."""
    config = yaml.safe_load((PRESET_DIRECTORY / "shoreline-demo.yaml").read_text())
    Path("config.yaml").write_text(yaml.safe_dump({"foredune": config, **settings}))
    stale_steps.CALLS.clear()
    options = ["-s", SNAKEFILE, "--configfile", "config.yaml", "--force-use-threads", "-c1"]
    with pytest.raises(SystemExit) as exit_info:
        run_snakemake([*map(str, [*targets, *options, "--scheduler", "greedy"])])
    assert bool(exit_info.value.code) == fails
    return list(stale_steps.CALLS)


@pytest.fixture(scope="module")
def reference_project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("reference"))
        SURVEY.write_text("old ")
        os.utime(SURVEY, (4e9, 4e9))  # in the future
        assert run_workflow() == ["first", "second"]
        return Path.cwd()


@pytest.fixture
def copied_project(reference_project, tmp_path, monkeypatch):
    """As after `cp -rp study/* new/`."""
    ignore = shutil.ignore_patterns(".snakemake")
    monkeypatch.chdir(shutil.copytree(reference_project, tmp_path / "copy", ignore=ignore))


def test_dates_rerun_nothing(copied_project):
    for age, path in enumerate([SURVEY, FIRST, SECOND]):
        os.utime(path, (1e9 - age, 1e9 - age))
    assert run_workflow() == []


@pytest.mark.parametrize(("change", "expected"), [("suffix", "old b!"), ("code", "old a!")])
def test_changed_settings_and_code_rerun_a_checkpoint(copied_project, change, expected):
    shutil.rmtree("work")
    assert run_workflow(**{change: "b"}) == ["first", "second"]
    assert SECOND.read_text() == expected
    assert not (RESULTS / "outdated").exists()


def test_an_older_input_of_the_same_size_is_read(copied_project):
    SURVEY.write_text("new ")
    os.utime(SURVEY, (1e9, 1e9))
    run_workflow()
    assert SECOND.read_text() == "new a!"
    expected = {str(SURVEY): hashlib.sha256(b"new ").hexdigest()}
    assert read_json(RESULTS / "provenance.json")["input_sha256"] == expected


def test_a_replaced_or_unrecorded_product_is_made_again(copied_project):
    SECOND.write_text("from a backup")
    assert run_workflow() == ["second"]
    shutil.rmtree(RESULTS / ".steps")
    assert run_workflow() == ["first", "second"]


def test_a_partial_target_leaves_no_old_result_beside_the_new(copied_project):
    assert run_workflow(FIRST, suffix="b") == ["first"]
    assert not SECOND.exists()
    assert not (RESULTS / "provenance.json").exists()
    assert (RESULTS / "outdated/second.csv").read_text() == "old a!"


def test_old_results_are_rejected_when_their_input_is_missing(copied_project):
    SURVEY.unlink()
    run_workflow(suffix="b", fails=True)


@pytest.mark.parametrize("running_step", ["first", "second"])
def test_an_input_edited_during_the_study_stops_it(copied_project, running_step):
    stale_steps.EDITS[running_step] = "new "
    run_workflow(suffix="b", fails=True)
    assert read_json(next(ERROR_DIRECTORY.iterdir())).startswith(f"{SURVEY}: this input changed")
    # The earlier provenance stays only while no new table contradicts it.
    assert (RESULTS / "provenance.json").exists() == (not FIRST.exists())


@pytest.mark.parametrize("has_table_list", [True, False])
def test_results_without_records_are_archived(copied_project, has_table_list):
    shutil.rmtree(RESULTS / ".steps")
    write_json(RESULTS / "metrics.json", {})
    write_json(RESULTS / "model/model.json", {})
    if has_table_list:
        write_json(Path("work/toy/tables.json"), [str(FIRST), str(SECOND)])
        (RESULTS / "tables/mine.csv").touch()
    archive_unrecorded_results("toy", inputs=[str(FIRST)])
    archived = {path.name for path in (RESULTS / "outdated").iterdir()}
    assert archived == {"second.csv", "metrics.json", "provenance.json"}


def test_a_cached_digest_does_not_outlive_its_content(copied_project, monkeypatch):
    monkeypatch.setattr(digests, "_MIN_AGE_NS", 0)
    stat, before = SURVEY.stat(), digests.hash_files([SURVEY])
    with monkeypatch.context() as patch:
        patch.setattr(digests, "hash_file", None)
        assert digests.hash_files([SURVEY]) == before
    while SURVEY.stat().st_ctime_ns == stat.st_ctime_ns:
        SURVEY.write_text("new ")
        os.utime(SURVEY, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert digests.hash_files([SURVEY]) != before


def test_an_os_error_without_strerror_gives_its_message(monkeypatch):
    def raise_error(**_):
        raise OSError("the device is not ready")

    monkeypatch.setattr(app, "app", raise_error)
    monkeypatch.setattr(app, "gc", Mock())
    with pytest.raises(SystemExit, match=r"^Error: the device is not ready\.$"):
        app.main()
