"""A step is an ordinary function. Its rule's inputs, outputs and params are its arguments."""

import glob
import hashlib
import inspect
import os
import pkgutil
import resource
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from pydantic import validate_call
from pydantic_core import to_jsonable_python

from foredune.ensemble.driver import register_step
from foredune.ensemble.run_store import DamagedResultError
from foredune.errors import UserError
from foredune.host import redirect_output
from foredune.io.files import write_json
from foredune.settings import BaseConfig
from foredune.workflow.code_digest import hash_module_code
from foredune.workflow.records import StepCall, get_study, list_differences, reject_changed_inputs
from foredune.workflow.stale_outputs import replace_record

ERROR_DIRECTORY = Path("work/errors")
QUARANTINE_NOTICE = ERROR_DIRECTORY / "quarantined"
COST_DIRECTORY = Path("work/costs")


def define_step(function: str, /, **arguments: object) -> dict[str, object]:
    """Return the params of a rule that calls `function`, given as `module:name` below `foredune`.

    Plain `arguments` go in one dictionary, where Snakemake expands no wildcards. Callable ones are
    evaluated for each job. The keys of `contents` are files that the step reads besides its inputs.

    The code digest covers the function's module, and the module of each argument that is a config
    object. That is how an engine's code enters the digest of the steps that use the engine.
    """
    lazy = {name: value for name, value in arguments.items() if callable(value)}
    plain = {name: value for name, value in arguments.items() if name not in lazy}
    modules = [type(value).__module__ for value in plain.values() if isinstance(value, BaseConfig)]
    return {
        "function": f"foredune.{function}",
        "code": hash_module_code(f"foredune.{function.partition(':')[0]}", *modules),
        "arguments": to_jsonable_python(plain),
        **lazy,
    }


def hash_file_metadata(pattern: str, wildcard: str) -> str:
    """Hash the sizes and times of the files that match `pattern`, in which `wildcard` is a glob.

    This is for files that are too large to hash on every invocation.
    """
    paths = sorted(glob.glob(glob.escape(pattern).replace(wildcard, "*")))  # noqa: PTH207
    # A copy can preserve a file's size and modification time, but not its change time.
    stats = {path: Path(path).stat() for path in paths}
    states = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()]
    return hashlib.sha256(str(states).encode()).hexdigest()


def _record_cost(rule_name: str, job_name: str, wall_s: float) -> None:
    """Replaces Snakemake's `benchmark:`, which samples, and so misses short-lived workers."""
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu_s = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    for worker in psutil.Process().children(recursive=True):  # a pool's workers outlive the step
        with suppress(psutil.Error):
            cpu_s += sum(worker.cpu_times()[:2])
    cost = {
        "step": rule_name,
        "cpu_s": round(cpu_s, 1),
        "wall_s": round(wall_s, 1),
        "peak_mb": max(usage.ru_maxrss for usage in usages) // 1024,
    }
    write_json(COST_DIRECTORY / f"{job_name}.json", cost)


def _call_function(job: Any) -> None:
    """Call the job's `function` with the values that its signature names, validated by type."""
    values = {"cores": job.threads, "config": job.config}
    for namespace in (job.resources, job.wildcards, job.input, job.output, job.params):
        values.update(namespace.items())
    values.update(values.get("arguments", {}))
    function = pkgutil.resolve_name(values["function"])
    validate_call(function)(**{key: values[key] for key in inspect.signature(function).parameters})


def _list_config_inputs(job: Any) -> list[str]:
    from foredune.config.loader import parse_config

    return parse_config(job.config).list_inputs()


def _call_and_record(job: Any, call: StepCall) -> None:
    def read_modification_times() -> dict[str, str]:
        """These detect a user's file that was changed and then restored."""
        paths = [Path(name) for name in input_digests if not get_study(name)]
        return {str(path): str(path.stat().st_mtime_ns) for path in paths if path.exists()}

    input_digests = call.hash_inputs()
    modification_times = read_modification_times()
    _call_function(job)
    reject_changed_inputs(
        list_differences(input_digests, call.hash_inputs())
        or list_differences(modification_times, read_modification_times())
    )
    replace_record(call, call.create_record(input_digests), lambda: _list_config_inputs(job))


def _quarantine(error: DamagedResultError) -> str:
    """Quarantine the damaged results, and return the message for the user."""
    from foredune.ensemble.results import quarantine_results  # imports SciPy

    quarantine_results(Path(), error.path)
    write_json(QUARANTINE_NOTICE, str(error))
    return f"{error} Damaged results were quarantined, and the same command runs them again."


def run_step(job: Any) -> None:
    """Run the step of `job`, the object that Snakemake passes to a script, and record it.

    The job's log gets the step's output and any error. An error also goes to Snakemake's stderr.
    """
    # Steps use their cores through their own pools. On a busy node, BLAS threads that spin
    # between small calls made a step ten times as slow.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    start_time, call = time.monotonic(), StepCall.from_job(job)
    with Path(job.log[0]).open("a", encoding="utf-8", buffering=1) as log:
        try:
            with redirect_output(log, 1), redirect_output(log, 2), register_step(Path()):
                if call.study:
                    _call_and_record(job, call)
                else:
                    _call_function(job)
        except UserError as error:
            message = _quarantine(error) if isinstance(error, DamagedResultError) else str(error)
            write_json(ERROR_DIRECTORY / f"{job.rule}-{os.getpid()}.json", message)
            print(f"Error: {message}", file=log)
            sys.exit(f"Error: {message}")
        except KeyboardInterrupt:
            sys.exit(130)
        except Exception:
            traceback.print_exc(file=log)
            raise
    _record_cost(job.rule, call.name, time.monotonic() - start_time)
