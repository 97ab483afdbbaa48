"""`foredune solve`: run XBeach case directories on the built-in solver."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from foredune.engines.surfbeat.case import Case, read_case
from foredune.engines.surfbeat.solve import REJECTED_NAME, compile_kernels, solve_case
from foredune.ensemble.failures import RunError
from foredune.errors import UserError, describe_os_error
from foredune.host import count_usable_cores
from foredune.solvers import UnstableError

OUTPUT_NAME = "xboutput.nc"


def _solve_and_get_error(seed: int, case_directory: Path, case: Case) -> str | None:
    try:
        solve_case(case, case_directory / OUTPUT_NAME, seed)
    except UnstableError as error:
        return f"{case_directory}: {error}. Try a lower CFL or morfac."
    except RunError as error:
        return f"{case_directory}: {error.detail}. The rejected output is in {REJECTED_NAME}."
    except OSError as error:
        return f"{case_directory / OUTPUT_NAME}: cannot be written: {describe_os_error(error)}."
    return None


def solve_cases(case_directories: list[Path], seed: int, cores: int | None, force: bool) -> None:
    cases = {}
    for path in case_directories:
        case_directory = path.parent if path.name == "params.txt" else path
        if (case_directory / OUTPUT_NAME).exists() and not force:
            raise UserError(
                f"{case_directory / OUTPUT_NAME}: already exists. Use --force to replace it."
            )
        cases[case_directory] = read_case(case_directory)
        for warning in cases[case_directory].warnings:
            print(f"{case_directory}: {warning}", file=sys.stderr)

    worker_count = min(cores or count_usable_cores(), len(cases))
    task = partial(_solve_and_get_error, seed)
    if worker_count == 1:
        errors = list(map(task, cases, cases.values()))
    else:
        compile_kernels()
        with ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork")) as pool:
            errors = list(pool.map(task, cases, cases.values()))
    failures = [error for error in errors if error]
    print(f"Wrote {OUTPUT_NAME} in {len(cases) - len(failures)} of {len(cases)} directories.")
    if failures:
        raise UserError("\n".join(failures))
