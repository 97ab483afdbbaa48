"""Shared by the benchmarks: the cost of a call, a command, and the steps that it ran."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from foredune.io.files import read_json
from foredune.workflow.steps import COST_DIRECTORY


class Cost(NamedTuple):
    cpu_s: float  # with its child processes
    wall_s: float
    peak_mb: float  # of the largest process


def _report(label: str, cost: Cost) -> Cost:
    if label:
        print("{:<44}{:8.1f} s CPU{:8.1f} s wall{:7.0f} MB".format(label, *cost), flush=True)
    return cost


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and of its terminated children."""
    return time.process_time() + sum(os.times()[2:4])


def time_call(label: str, function: Callable[..., object], *arguments: object) -> Cost:
    """Time `function`, and print the cost if `label` is set. Memory is the process's peak."""
    cpu_s, started = get_cpu_seconds(), time.perf_counter()
    function(*arguments)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return _report(label, Cost(get_cpu_seconds() - cpu_s, time.perf_counter() - started, peak_mb))


def time_step(label: str, function: Callable[..., object], *arguments: object) -> Cost:
    """Time `function` with one BLAS thread, as the workflow runs a step."""
    with threadpool_limits(1, "blas"):
        return time_call(label, function, *arguments)


def time_command(label: str, *arguments: object) -> Cost:
    """Time `foredune` with `arguments`, and print the cost if `label` is set."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "foredune", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    with process.stderr:
        stderr = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(stderr.decode())
    cpu_s, wall_s = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    return _report(label, Cost(cpu_s, wall_s, usage.ru_maxrss / 1024))


def print_steps(project_directory: Path) -> None:
    """Print each step's cost, summed over its jobs, in descending order of CPU time."""
    costs = pd.DataFrame(map(read_json, (project_directory / COST_DIRECTORY).glob("*.json")))
    totals = costs.groupby("step").agg(
        jobs=("cpu_s", "size"), cpu_s=("cpu_s", "sum"), peak_mb=("peak_mb", "max")
    )
    print(totals.sort_values("cpu_s", ascending=False).round(1).to_string(), flush=True)


def write_config(project_directory: Path, config: dict) -> None:
    (project_directory / "config").mkdir(parents=True, exist_ok=True)
    (project_directory / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def read_config(project_directory: Path) -> dict:
    return yaml.safe_load((project_directory / "config/config.yaml").read_text())
