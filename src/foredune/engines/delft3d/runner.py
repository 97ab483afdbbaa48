"""Run Delft3D. Its scripts exit with 0 after a failure too, so its logs are always checked."""

import glob
import re
import shlex
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import xarray as xr

from foredune.engines.base import EngineRunner
from foredune.engines.delft3d.inputs import Delft3DInputs, get_mdf_address
from foredune.engines.delft3d.keywords import NAMED_PARAMETERS, get_parameter_name, locate_parameter
from foredune.engines.delft3d.result import read_map
from foredune.engines.external import ExternalBinaryConfig
from foredune.engines.verification import MAX_OVERSHOOT_M, describe_exit, read_log, require_end
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.plausibility import WaterLevelRange
from foredune.ensemble.process import get_last_lines, raise_for_environment, run_process
from foredune.ensemble.runner import LOG_NAME
from foredune.errors import UserError

_ERROR = re.compile(r"^ ?\*{2,3} (?:ERROR|FATAL)[ :]*(.*)", re.MULTILINE)
_BLOW_UP = re.compile(r"(?i)change too high|\bnan\b|velocity too high|time ?step.* too small")
_CRASH = re.compile(r"(?:Fortran runtime error|forrtl: severe|\*\*\* ERROR|ABORT):? *(.*)")
_MISSING_BINARY = re.compile(
    r"Cannot load component library.*|error while loading shared libraries.*"
    r"|\b(?:d_hydro|dimr): No such file or directory"
)
_START_TIME = re.compile(r"date,time *: *(.*)")
_PROGRESS = re.compile(r"^\s*Time to finish.*\n", re.MULTILINE)
_WAVE_STOPPED = "Delft3D-WAVE stopped with exit code"
_MAX_LOG_CHARACTERS = 20_000  # from each end; a run can print gigabytes of warnings


def _read_inputs(case_directory: Path) -> Delft3DInputs:
    files = {
        path.relative_to(case_directory).as_posix(): path for path in case_directory.rglob("*")
    }
    return Delft3DInputs(".", files)


def _read_last_run(path: Path) -> str:
    """Return the last run's part of the diagnosis file `path`, to which Delft3D appends."""
    return re.split(r"(?i)\*\*\* Deltares, FLOW2D3D", read_log(path))[-1]


def read_diagnoses(case_directory: Path, run_name: str) -> list[str]:
    """Return the diagnosis of each process of the last run: one, or one for each MPI rank."""
    serial = _read_last_run(case_directory / f"tri-diag.{run_name}")
    preprocessor = _read_last_run(case_directory / f"td-diag.{run_name}")  # deleted once it is read
    ranks = []
    for path in sorted(case_directory.glob(f"tri-diag.{glob.escape(run_name)}-[0-9][0-9][0-9]")):
        text, other_run_name = _read_last_run(path), path.name.removeprefix("tri-diag.")
        if not re.search(rf"runid *: {re.escape(other_run_name)}\s", text):
            ranks.append(text)
    if ranks and (not serial or _START_TIME.findall(ranks[0]) > _START_TIME.findall(serial)):
        return [*ranks, preprocessor] if preprocessor else ranks
    return list(filter(None, [serial or preprocessor]))


def raise_for_errors(diagnoses: list[str]) -> None:
    if errors := _ERROR.findall("\n".join(diagnoses)):
        # A rank that aborts because another one failed reports only this generic error.
        cause = min(errors, key=lambda error: "Flow exited abnormally" in error)
        reason = FailureReason.UNSTABLE if _BLOW_UP.search(cause) else FailureReason.BAD_INPUT
        raise RunError(reason, get_last_lines(cause))


def _is_finished(diagnoses: list[str]) -> bool:
    return bool(diagnoses) and all("*** FINISHED" in diagnosis for diagnosis in diagnoses)


def require_finished(diagnoses: list[str]) -> None:
    if not _is_finished(diagnoses):
        raise RunError(FailureReason.KILLED, "the diagnosis file stops before the end of the run")


def _describe_crash(inputs: Delft3DInputs, case_directory: Path, message: str) -> str:
    """Name the wavecon file if it caused `message`: FLOW creates a missing one, and reads it."""
    name = f"wavecon.{inputs.run_name}"
    keywords = [key for key in ("Snelli", "Cnstwv") if inputs.master.is_on(get_mdf_address(key))]
    if keywords and re.search("(?i)end.of.file", message) and not read_log(case_directory / name):
        return f"{name} is missing or empty, and {keywords[0]} = #Y# reads the waves from it"
    return get_last_lines(message)


def _validate_echoes(inputs: Delft3DInputs, diagnosis: str, names: frozenset[str]) -> str:
    """Compare the parameters `names` with their echoes. Return a warning for missing ones."""
    unconfirmed = []
    for location in (locate_parameter(inputs, name)[0] for name in sorted(names)):
        parameter_name, expected = (
            get_parameter_name(inputs, location),
            inputs.get_file(location.file).get_value(location.address),
        )
        if (
            not (parameter_name and (label := NAMED_PARAMETERS[parameter_name].echo))
            or expected is None
        ):
            continue
        pattern = rf"^(?:\*\*\* MESSAGE)?\s*{re.escape(label)}[\s:]+(-?\d*\.\d+(?:E[-+]\d+)?)"
        echoes = [Decimal(text) for text in re.findall(pattern, diagnosis, re.MULTILINE)]
        if not echoes:
            unconfirmed.append(parameter_name)
        # To within a unit of the last digit that was printed.
        elif all(
            abs(float(echo) - expected) > 10.0 ** int(echo.as_tuple().exponent) for echo in echoes
        ):
            raise RunError(
                FailureReason.BAD_INPUT,
                f"Delft3D used {location.address.keyword} = {float(echoes[0]):g}, not {expected:g}",
            )
    return f"Delft3D did not echo the value of {', '.join(unconfirmed)}." if unconfirmed else ""


def inspect_run(
    case_directory: Path,
    exit_code: int | None,
    study_keywords: frozenset[str] = frozenset(),
    max_overshoot_m: float = MAX_OVERSHOOT_M,
    high_water_m: float = WaterLevelRange().high_m,
) -> xr.Dataset:
    """Return the verified result of a run, or raise `RunError`.

    Args:
        case_directory: Where the run was executed.
        exit_code: None if the run timed out.
        study_keywords: The parameters whose echoes must match the input files.
        max_overshoot_m: As for `read_map`.
        high_water_m: As for `read_map`.
    """
    inputs, stdout = _read_inputs(case_directory), read_log(case_directory / LOG_NAME)
    if inputs.is_fm:
        diagnoses = list(map(read_log, case_directory.rglob("*.dia")))
    else:
        diagnoses = read_diagnoses(case_directory, inputs.run_name)
    has_output = any(diagnoses) if inputs.is_fm else _is_finished(diagnoses)
    if not has_output and (missing_binary := _MISSING_BINARY.search(stdout)):
        raise RunError(FailureReason.MISSING_BINARY, get_last_lines(missing_binary[0]))
    if f"{_WAVE_STOPPED} 127" in stdout:
        raise RunError(FailureReason.MISSING_BINARY, "Delft3D-WAVE was not found; set wave_binary")
    raise_for_environment(exit_code or 0, stdout)
    raise_for_errors(diagnoses)
    if not _is_finished(diagnoses) and (crash := _CRASH.search(stdout)):
        raise RunError(FailureReason.BAD_INPUT, _describe_crash(inputs, case_directory, crash[1]))
    if exit_code is None:
        raise RunError(FailureReason.TIMED_OUT, "still running at its time limit")
    if exit_code:
        reason = (
            FailureReason.KILLED
            if any(diagnoses) or exit_code in (-9, -15)
            else FailureReason.BAD_INPUT
        )
        raise RunError(reason, f"{describe_exit(exit_code)}. {get_last_lines(stdout, 1)}".strip())
    warning = ""
    if not inputs.is_fm:
        require_finished(diagnoses)
        warning = _validate_echoes(inputs, "\n".join(diagnoses), study_keywords)
    result = read_map(
        case_directory / inputs.map_name,
        inputs.get_seconds("Tstart"),
        inputs.last_map_s,
        max_overshoot_m,
        high_water_m,
        inputs.to_morphological_s(inputs.map_schedule_s[0]) if inputs.is_hot_start else None,
    )
    if inputs.morfac is not None and not inputs.is_fm:
        require_end(result.time.values, inputs.duration_s)
    return result.assign_attrs(warning=warning, start=inputs.start.isoformat())


@dataclass(frozen=True)
class Delft3DRunner(EngineRunner[ExternalBinaryConfig]):
    wave_program: str
    max_overshoot_m: float
    high_water_m: float

    def _build_command(self, inputs: Delft3DInputs) -> str:
        settings = self.settings
        flow = f"{settings.build_command()} {shlex.quote(inputs.config)}"
        # A script that is given the .mdw file, such as run_dflow2d3d_dwaves.sh, starts WAVE itself.
        if not inputs.wave_name or any(
            argument.lower().endswith(".mdw") for argument in settings.arguments
        ):
            return flow
        arguments = shlex.join([self.wave_program, inputs.wave_name, "1"])
        wave = f"{settings.container} {arguments}"
        # FLOW and WAVE wait ten hours for each other, so the failure of one terminates both.
        script = f'{{ {wave} || {{ echo "{_WAVE_STOPPED} $?"; kill $$; }} }} & exec {flow}'
        return shlex.join(["bash", "-c", script])

    def run(self, case_directory: Path, seed: int, timeout_s: float) -> xr.Dataset:
        settings, exit_code = self.settings, None
        try:
            exit_code = run_process(
                settings.setup,
                self._build_command(_read_inputs(case_directory)),
                case_directory,
                timeout_s,
            )
        except RunError as error:
            if error.reason != FailureReason.TIMED_OUT:
                raise
        stdout, limit = _PROGRESS.sub("", read_log(case_directory / LOG_NAME)), _MAX_LOG_CHARACTERS
        (case_directory / LOG_NAME).write_text(stdout[:limit] + stdout[limit:][-limit:])
        try:
            return inspect_run(
                case_directory,
                exit_code,
                self.study_keywords,
                self.max_overshoot_m,
                self.high_water_m,
            )
        except UserError as error:
            raise RunError(FailureReason.BAD_INPUT, str(error)) from None
