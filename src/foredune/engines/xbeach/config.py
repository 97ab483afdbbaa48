"""The `xbeach` engine."""

from typing import TYPE_CHECKING, ClassVar, Literal

from foredune.engines.base import CaseTemplate
from foredune.engines.case_directory import CaseDirectoryConfig
from foredune.engines.external import ExternalBinaryConfig
from foredune.ensemble.runner import Runner

if TYPE_CHECKING:
    from foredune.coastal.case_builder import ProfileCaseWriter


class XBeachCaseConfig(CaseDirectoryConfig):
    """The base of the engines that run XBeach cases."""

    case_format: ClassVar[str | None] = "xbeach"
    output_pattern: ClassVar[str] = r"xboutput.*\.nc|XB(log|error|warning).*\.txt|run\.log"

    def get_profile_writer(self) -> "ProfileCaseWriter":
        from foredune.engines.xbeach import writer

        return writer


class XBeachConfig(XBeachCaseConfig, ExternalBinaryConfig):
    kind: Literal["xbeach"] = "xbeach"
    """Your own XBeach binary, built with netCDF."""
    binary: str = "xbeach"
    """A name on the PATH, or a path."""
    product: ClassVar[str] = "XBeach"
    s_per_cost_unit: ClassVar[float] = 1.2e-5  # per grid point and second of flow

    def get_dependency_script(self) -> str:
        # The executable is a thin wrapper around this library.
        return (
            'ldd "$binary" 2>/dev/null | sed -n "s/.*libxbeach.* => \\(.*\\) (0x.*/\\1/p" | '
            'while read -r library; do cat "$library"; done'
        )

    def create_runner(self, study_keywords: frozenset[str]) -> Runner:
        from foredune.engines.xbeach.runner import XBeachRunner

        return XBeachRunner(self, study_keywords)

    def load_template(self) -> CaseTemplate:
        from foredune.engines.xbeach.template import XBeachTemplate

        return XBeachTemplate(str(self.case), self.read_case_files())
