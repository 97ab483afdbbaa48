"""The settings of engines that call the user's own binary."""

import hashlib
import shlex
import subprocess
from abc import abstractmethod
from functools import cache
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from foredune.engines.case_directory import CaseDirectoryConfig
from foredune.ensemble.process import build_shell_command, get_last_lines
from foredune.ensemble.runner import ResourceEstimate
from foredune.errors import UserError
from foredune.io.encoding import decode_text

_PRINT_BINARY = 'binary=$(command -v "$1") && test -x "$binary" && cat "$binary" || exit 127; '


def resolve_program(binary: str) -> str:
    """Make a path absolute, since runs start in a scratch directory. A bare name is unchanged."""
    return str(Path(binary).expanduser().absolute()) if "/" in binary else binary


class ExternalBinaryConfig(CaseDirectoryConfig):
    binary: str
    arguments: tuple[str, ...] = ()
    """Arguments for the binary, as strings. Delft3D gets the name of its XML file after them."""
    setup: tuple[str, ...] = ()
    """Shell lines to run first, such as `module load xbeach`."""
    container: str = ""
    """A command that the binary runs inside, such as `apptainer exec /images/model.sif`."""
    launcher: str = ""
    """An MPI launcher, such as `srun` or `mpirun -np 4`."""
    cores_per_run: int = Field(1, ge=1)
    """MPI tasks for each run."""
    memory_mb: int = Field(300, ge=1)
    """Memory for each run."""
    expected_run_s: float | None = Field(None, gt=0)
    """Typical duration of a run. By default it is estimated from the grid and the duration."""
    time_limit_s: float | None = Field(None, gt=0)
    """The timeout of a run. By default, a minute plus ten times its expected duration."""
    product: ClassVar[str]
    s_per_cost_unit: ClassVar[float]

    def get_label(self) -> str:
        digest = self.compute_fingerprint().split()[1][:12]
        return f"{self.product} ({Path(self.binary).name}, digest {digest})"

    def get_mpi_launcher(self) -> str:
        return self.launcher

    def build_command(self) -> str:
        """Return the shell command that starts the binary, with its launcher and container."""
        command = shlex.join([resolve_program(self.binary), *self.arguments])
        return f"{self.launcher} {self.container} {command}"

    @abstractmethod
    def get_dependency_script(self) -> str:
        """Return shell code that prints every file besides `$binary` that computes the result."""

    def compute_fingerprint(self) -> str:
        script = _PRINT_BINARY + self.get_dependency_script()
        digest = _hash_binary(self.product, self.binary, self.setup, self.container, script)
        return shlex.join([self.product.lower(), digest, *self.arguments])

    def estimate_resources(self) -> ResourceEstimate:
        fixed_s, rate = (
            (self.expected_run_s, 0.0) if self.expected_run_s else (2, self.s_per_cost_unit)
        )
        return ResourceEstimate(
            fixed_s, rate, self.memory_mb, self.cores_per_run, self.time_limit_s
        )


@cache
def _hash_binary(
    product: str, binary: str, setup: tuple[str, ...], container: str, script: str
) -> str:
    inner = shlex.join(["sh", "-c", script, "sh", resolve_program(binary)])
    # A login shell may print a banner to standard output, so mark where the binary starts.
    command = build_shell_command(setup, f"printf '\\0'; {container} {inner}")
    process = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    if process.returncode:
        stderr = get_last_lines(decode_text(process.stderr))
        raise UserError(
            f"engines: the {product} binary '{binary}' was not found or cannot be run. Check "
            f"its binary, setup and container settings. {stderr}".strip()
        )
    return hashlib.sha256(process.stdout.partition(b"\0")[2]).hexdigest()
