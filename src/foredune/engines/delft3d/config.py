"""The `delft3d` engine."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from foredune.engines.base import CaseTemplate
from foredune.engines.external import ExternalBinaryConfig, resolve_program
from foredune.engines.parameters import KROON_PARAMETERS, Parameter
from foredune.ensemble.runner import Runner
from foredune.errors import UserError


class Delft3DConfig(ExternalBinaryConfig):
    kind: Literal["delft3d"] = "delft3d"
    """Your own Delft3D: FLOW, FLOW with WAVE, or FM."""
    binary: str = "d_hydro"
    """A name on the PATH, or a path: `d_hydro` or `run_dflow2d3d.sh`, or `dimr` for FM."""
    config_file: str | None = None
    """The XML file to run, by its name in `case`. Needed if several name different models."""
    wave_binary: str | None = None
    """Started beside FLOW if the model is coupled. By default `wave`, found as `binary` is."""
    memory_mb: int = Field(2000, ge=1)
    """Memory for each run."""
    max_overshoot_m: float = Field(5, gt=0)
    """A run fails as unstable if a bed level exceeds the initial bed's range by this much."""
    high_water_m: float = 2
    """The highest water level, if the maps miss it. A new island above it counts as unstable."""
    product: ClassVar[str] = "Delft3D"
    parameters_by_name: ClassVar[Mapping[str, Parameter]] = KROON_PARAMETERS
    output_pattern: ClassVar[str] = (
        r"(tri[mhd]|t(ri|d)-diag|tri-prt|com|wav[mh]|swn-diag)[-.].*|TMP_.*|DFM_OUTPUT_.*|.*\.dia"
        r"|(FLOW2WAVE|WAVE2FLOW)_DATA.*|run\.log"
    )
    s_per_cost_unit: ClassVar[float] = 9e-6  # per cell and time step

    def list_restart_files(self, root: Path) -> set[str]:
        from foredune.engines.delft3d.inputs import list_restart_files

        return set().union(*map(list_restart_files, root.glob("*.[mM][dD][fF]")))

    def list_case_paths(self) -> dict[str, Path]:
        from foredune.engines.delft3d.inputs import Delft3DInputs, list_unselected_configs

        paths, root = super().list_case_paths(), Path(self.case or "")
        if self.config_file:  # the copy holds only this one, so the choice enters the run ID
            for name in list_unselected_configs(str(root), paths, self.config_file):
                del paths[name]
        with suppress(UserError, OSError):  # load_template reports an invalid model
            is_parallel = self.cores_per_run > 1 and bool(self.launcher or self.arguments)
            names = Delft3DInputs(str(root), paths).list_reused_output(root, is_parallel)
            paths = {name: root / name for name in names} | paths
        return dict(sorted(paths.items()))

    def get_wave_program(self) -> str:
        return resolve_program(self.wave_binary or re.sub(r"[^/]*$", "wave", self.binary, count=1))

    def get_dependency_script(self) -> str:
        # The libraries and WAVE of FLOW's installation, then any WAVE and SWAN outside it.
        return (
            'home=$(dirname "$(readlink -f "$binary")")/..; cat "$home"/bin/wave '
            '"$home"/lib*/libflow2d3d.so "$home"/lib*/libdflowfm.so 2>/dev/null; '
            f"for name in {shlex.quote(self.get_wave_program())} swan.sh; "
            'do path=$(command -v "$name") && ! test "$path" -ef "$home/bin/${path##*/}" && '
            'root=$(dirname "$(readlink -f "$path")")/.. && '
            'cat "$path" "$root"/lib*/libwave.so "$root"/bin/swan_* 2>/dev/null; done; true'
        )

    def create_runner(self, study_keywords: frozenset[str]) -> Runner:
        from foredune.engines.delft3d.runner import Delft3DRunner

        return Delft3DRunner(
            self, study_keywords, self.get_wave_program(), self.max_overshoot_m, self.high_water_m
        )

    def load_template(self) -> CaseTemplate:
        from foredune.engines.delft3d.template import Delft3DTemplate

        return Delft3DTemplate(
            str(self.case), self.read_case_files(), self.expected_run_s is not None
        )
