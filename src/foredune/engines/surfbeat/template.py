"""Render runs of a user's XBeach case for the built-in solver, validating values beforehand."""

from collections.abc import Mapping
from pathlib import Path

from foredune.engines.surfbeat.case import read_case
from foredune.engines.surfbeat.physics_keywords import (
    FIXED,
    NUMBERS,
    OBSOLETE,
    WITHOUT_EFFECT,
    read_physics,
    read_synthesis,
)
from foredune.engines.xbeach.template import PARAMS_NAME, XBeachTemplate
from foredune.ensemble.manifest import RunSpec

_FIELDS = {name.lower(): field for name, (field, _, _) in NUMBERS.items()} | {
    "gamma": "breaker_index",
    "facas": "asymmetry_factor",
    "facsk": "skewness_factor",
}
_NOT_VARIABLE = {name.lower() for name in (*WITHOUT_EFFECT, *FIXED, *OBSOLETE, "left", "right")}


class SurfbeatTemplate(XBeachTemplate):
    def __init__(self, case: str, files: dict[str, bytes | Path]) -> None:
        super().__init__(case, files)
        self.validated_names: set[frozenset[str]] = set()

    def _validate_output_format(self) -> None:
        """Accept any `outputformat` and `ncfilename`: the solver always writes xboutput.nc."""

    def get_case_value(self, name: str) -> float | None:
        field = _FIELDS.get(name.lower())
        return getattr(read_physics(self.params), field) if field else super().get_case_value(name)

    def render(self, values: Mapping[str, float]) -> RunSpec:
        files = self.edit_files(values)
        params = self.parse_keywords(PARAMS_NAME, files)
        if frozenset(values) not in self.validated_names:
            for name in values:
                if name.lower() in _NOT_VARIABLE:
                    raise params.create_error(name, "surfbeat cannot vary this keyword.")
            with self.write_temporary_case(files) as case_directory:
                read_case(case_directory)
            self.validated_names.add(frozenset(values))
        read_physics(params)
        read_synthesis(params)
        return RunSpec(files, {}, self.cost_units)
