"""Execute a rendered run on the built-in 1D solver."""

from pathlib import Path

import xarray as xr

from foredune.engines.base import EngineRunner
from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.solve import compile_kernels, solve_case
from foredune.engines.xbeach.result import OUTPUT_NAME, read_verified_output
from foredune.ensemble.failures import FailureReason, RunError
from foredune.ensemble.runner import LOG_NAME
from foredune.errors import UserError
from foredune.solvers import UnstableError


class SurfbeatRunner(EngineRunner):
    def prepare(self) -> None:
        compile_kernels()

    def run(self, case_directory: Path, seed: int, timeout_s: float) -> xr.Dataset:
        """`timeout_s` is unused: the solver stops as unstable when its time step collapses."""
        try:
            case = read_case(case_directory)
            result = solve_case(case, case_directory / OUTPUT_NAME, seed)
        except UserError as error:
            raise RunError(
                FailureReason.BAD_INPUT, str(error).replace(f"{case_directory}/", "")
            ) from None
        except UnstableError as error:
            raise RunError(FailureReason.UNSTABLE, str(error)) from None
        except MemoryError:
            raise RunError(
                FailureReason.OUT_OF_MEMORY, "the output does not fit in memory"
            ) from None
        (case_directory / LOG_NAME).write_text(
            f"{self.compute_fingerprint()}, seed {seed}, {result.cycles} cycles\n"
            f"balance errors: {result.water_error_m:.1e} m of water, "
            f"{result.sediment_error_m:.1e} m of sediment\n"
        )
        return read_verified_output(case_directory).assign_attrs(warning=" ".join(case.warnings))
