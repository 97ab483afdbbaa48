"""Make Snakemake decide from step records, not from `.snakemake/` or timestamps, what to rerun.

Snakemake has no extension point for that decision, so this module overrides the methods that it
relies on. Rules that are not steps keep Snakemake's behaviour. `tests/test_stale.py` exercises
every override, and pyproject.toml bounds Snakemake's version because of them.
"""

import math
from collections.abc import AsyncIterator, Callable
from functools import cache, partialmethod
from pathlib import Path
from typing import Any

from snakemake.dag import DAG
from snakemake.io import _IOFile
from snakemake.jobs import Job
from snakemake.persistence import PersistenceBase
from snakemake.workflow import Workflow

from foredune.workflow.digests import hash_files
from foredune.workflow.records import StepCall, get_study, list_differences, read_record


def _is_step(job: Any) -> bool:
    return "function" in job.rule.params.keys()  # noqa: SIM118 (`in` would search the values)


def _set_rerun_reasons(job: Any) -> None:
    """Compare `job` with its record. Snakemake reruns it if any reason is set."""
    reason = job.dag.reason(job)
    reason.updated_input.update(name for name in job.input if not Path(name).exists())
    if reason.updated_input or not (call := StepCall.from_job(job)).study:
        return
    if not (record := read_record(call.record_path)):
        reason.params_changed = f"there is no record {call.record_path}"
    elif record.code != call.params["code"]:
        reason.code_changed = True
    elif record.settings != call.hash_settings():
        reason.params_changed = f"they differ from {call.record_path}"
    elif names := list_differences(record.inputs, call.hash_inputs()):
        reason.params_changed = f"the content of {names[0]} differs from {call.record_path}"
    elif names := list_differences(record.outputs, hash_files(record.outputs)):
        reason.params_changed = f"{names[0]} is not the file that the step wrote"


def _has_metadata(persistence: Any, original: Callable, job: Any) -> bool:
    """Called for each job that has no other reason to run. False skips Snakemake's comparisons."""
    if not _is_step(job):
        return original(persistence, job)
    if job.dag.workflow.is_main_process:
        _set_rerun_reasons(job)
    return False


async def _get_output_mintime(job: Any, original: property) -> float | None:
    """No input is newer than infinity."""
    return math.inf if _is_step(job) else await original.__get__(job)


async def _list_outputs_older_than_script(job: Any, original: Callable) -> AsyncIterator[str]:
    if not _is_step(job):
        async for name in original(job):
            yield name


async def _check_output_mtime(dag: Any, original: Callable, job: Any, outputs: list) -> None:
    """Snakemake would reject a step whose input is dated in the future."""
    if not _is_step(job):
        await original(dag, job, outputs)


def _apply_wildcards(file: Any, original: Callable, wildcards: Any) -> Any:
    """Snakemake has no escape for braces. The name of an existing file is literal."""
    is_literal = "{" in file and Path(file).exists()
    return file if is_literal else original(file, wildcards)


async def _initialise_dag(dag: Any, original: Callable, *args: Any, **kwargs: Any) -> None:
    """Snakemake drops a step whose input is missing, and treats its old outputs as sources."""
    await original(dag, *args, **kwargs)
    if dag.workflow.is_main_process:
        unproduced = {
            name
            for job in dag.jobs
            for name in set(job.input).difference(*dag.dependencies[job].values())
        }
        dag.workflow.globals["validate_inputs"](set(map(get_study, unproduced)))


@cache
def install_hooks() -> None:
    """The Snakefile must define `validate_inputs(studies)`."""
    overrides: list[tuple[type, str, Callable]] = [
        (PersistenceBase, "has_metadata", _has_metadata),
        (Job, "outputs_older_than_script_or_notebook", _list_outputs_older_than_script),
        (DAG, "check_output_mtime", _check_output_mtime),
        (DAG, "init", _initialise_dag),
        (_IOFile, "apply_wildcards", _apply_wildcards),
    ]
    for cls, name, override in overrides:
        setattr(cls, name, partialmethod(override, getattr(cls, name)))
    output_mintime = Job.output_mintime
    Job.output_mintime = property(lambda job: _get_output_mintime(job, output_mintime))
    Workflow.log_missing_metadata_info = lambda workflow: None


def add_log_directives(workflow: Any) -> None:
    """Give each rule that runs code a `log:`, which is named like its step record."""
    for rule in workflow.rules:
        if not rule.norun:
            wildcards = [
                f"{{{name}}}" for name in sorted(rule.wildcard_names if rule.output else ())
            ]
            rule.log_modifier = workflow.modifier.path_modifier  # as the directive itself does
            rule.set_log(f"work/logs/{'-'.join([rule.name, *wildcards])}.log")
