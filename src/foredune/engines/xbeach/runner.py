"""Run the user's XBeach binary. Its exit code is unreliable, so its logs are checked too."""

import re
from collections import Counter
from pathlib import Path

import xarray as xr

from foredune.engines.base import EngineRunner
from foredune.engines.external import ExternalBinaryConfig
from foredune.engines.text import BYTE_ENCODING, decode_for_editing
from foredune.engines.verification import describe_exit, read_log
from foredune.engines.xbeach.echo import validate_echoes
from foredune.engines.xbeach.editing import strip_trailing_comments
from foredune.engines.xbeach.keywords import Keywords, read_rows
from foredune.engines.xbeach.result import read_verified_output
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.process import get_last_lines, raise_for_environment, run_process
from foredune.ensemble.runner import LOG_NAME
from foredune.errors import UserError

_IGNORED = re.compile(r"statements of parameter\s*(\S+)\s+in\s*params\.txt")
_PROGRESS = re.compile(r"^\s*[\d.]+% done\n", re.MULTILINE)


def _raise_for_error_file(case_directory: Path, errors: str) -> None:
    if "implodes/explodes" not in errors:
        raise RunError(FailureReason.BAD_INPUT, get_last_lines(errors))
    # XBeach reads a NaN in the bed without an error, and then reports an instability.
    try:
        read_rows(Keywords.read(case_directory / "params.txt").get_path("depfile"))
    except UserError as error:
        raise RunError(
            FailureReason.BAD_INPUT, str(error).replace(f"{case_directory}/", "")
        ) from None
    raise RunError(FailureReason.UNSTABLE, "XBeach stopped because its time step collapsed")


def inspect_run(case_directory: Path, exit_code: int, study_keywords: frozenset[str]) -> xr.Dataset:
    """Return the verified result of the run in `case_directory`, or raise `RunError`.

    The run fails if XBeach ignored one of `study_keywords`. Other ignored keywords are warnings.
    """
    stdout, log = read_log(case_directory / LOG_NAME), read_log(case_directory / "XBlog.txt")
    raise_for_environment(exit_code, stdout)
    if errors := read_log(case_directory / "XBerror.txt").strip():
        _raise_for_error_file(case_directory, errors)
    if exit_code:
        reason = (
            FailureReason.BAD_INPUT if "Fortran runtime error" in stdout else FailureReason.KILLED
        )
        raise RunError(reason, f"{describe_exit(exit_code)}. {get_last_lines(stdout, 1)}".strip())

    params = Keywords.read(case_directory / "params.txt")
    # XBeach reports each later line of a repeated keyword in the same words as an unknown one.
    unread = Counter(map(str.lower, _IGNORED.findall(read_log(case_directory / "XBwarning.txt"))))
    ignored = sorted(unread - Counter(entry.spelling.lower() for entry in params.repeats))
    if required := [name for name in ignored if name in study_keywords]:
        raise RunError(FailureReason.BAD_INPUT, f"XBeach ignored the keyword {', '.join(required)}")
    if "End of program xbeach" not in log:
        raise RunError(FailureReason.INCOMPLETE_OUTPUT, "XBlog.txt stops before the end of the run")
    validate_echoes(case_directory, log)
    warnings = [f"XBeach ignored the keyword {', '.join(ignored)}."] if ignored else []
    warning = " ".join([*warnings, *params.describe_repeats()])
    return read_verified_output(case_directory).assign_attrs(warning=warning)


class XBeachRunner(EngineRunner[ExternalBinaryConfig]):
    def run(self, case_directory: Path, seed: int, timeout_s: float) -> xr.Dataset:
        params_path = case_directory / "params.txt"
        params_path.write_bytes(
            strip_trailing_comments(decode_for_editing(params_path)).encode(BYTE_ENCODING)
        )
        exit_code = run_process(
            self.settings.setup, self.settings.build_command(), case_directory, timeout_s
        )
        # Remove the progress lines, which are most of the log.
        (case_directory / LOG_NAME).write_text(
            _PROGRESS.sub("", read_log(case_directory / LOG_NAME))
        )
        return inspect_run(case_directory, exit_code, self.study_keywords)
