"""The case builder: a gridded profile and a hydrograph become the input files of one run.

It needs no study. `domain` grids a survey, `storms.hydrograph` and `storms.equivalent` give a
hydrograph, and the engine supplies the file format. Every byte of a case enters its run ID.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from foredune.coastal.storms.hydrograph import Hydrograph

Files = dict[str, str]  # name: text
Keywords = Mapping[str, str | float]
DEFAULT_SPREADING_DEG = 30
_DEFAULT_KEYWORDS: Keywords = {"morfac": 5, "back": "abs_1d"}


class ProfileCaseWriter(Protocol):
    """The file format of a 1D case. `engines.xbeach.writer` implements and documents it."""

    def render_grid_files(self, x: np.ndarray, z: np.ndarray, /) -> Files: ...

    def render_waves_file(
        self, hs_m: np.ndarray, tp_s: np.ndarray, segment_s: int, spreading_exponent: float, /
    ) -> Files: ...

    def render_tide_file(self, time_s: np.ndarray, level_m: np.ndarray, /) -> Files: ...

    def create_params_renderer(
        self, keywords: Keywords, point_count: int, variables: Sequence[str], /
    ) -> Callable[[int, int], Files]: ...


class ProfileEngine(Protocol):
    """The capabilities of `engines.base.EngineConfig` that the builder uses."""

    takes_seed: ClassVar[bool]

    def validate_keywords(self, keywords: Keywords, source: str) -> None: ...

    def get_profile_writer(self) -> ProfileCaseWriter: ...


class RenderedStorm(NamedTuple):
    """A storm's boundary files, which its cases on all profiles share."""

    files: Files
    hydrograph: Hydrograph
    max_level_m: float  # the highest offshore water level, at the precision of the files


class CaseBuilder:
    """Renders cases for `engine`.

    Args:
        engine: The engine's config.
        keywords: Engine keywords for every case. They override `morfac = 5` and `back = abs_1d`.
        spreading_deg: The directional spreading of the waves.
        variables: Output variables to store for each wave condition, besides the bed level.
        source: Where the user set `keywords`, for the error message.

    Raises:
        UserError: If the engine would reject or ignore one of `keywords`.
    """

    def __init__(
        self,
        engine: ProfileEngine,
        keywords: Keywords,
        spreading_deg: float = DEFAULT_SPREADING_DEG,
        variables: Sequence[str] = (),
        source: str = "keywords",
    ) -> None:
        # Without a seed, random wave phases would come from the clock and not be reproducible.
        self._keywords = {**_DEFAULT_KEYWORDS, **keywords, "random": int(engine.takes_seed)}
        engine.validate_keywords(self._keywords, source)
        self._writer, self._variables = engine.get_profile_writer(), variables
        self._spreading_exponent = 2 / np.radians(spreading_deg) ** 2 - 1

    def render_storm(self, hydrograph: Hydrograph) -> RenderedStorm:
        """Render the offshore waves and water levels of `hydrograph`."""
        segment_s, hs_m, tp_s, level_time_s, level_m = hydrograph
        waves = self._writer.render_waves_file(hs_m, tp_s, segment_s, self._spreading_exponent)
        tide = self._writer.render_tide_file(level_time_s, level_m)
        return RenderedStorm(waves | tide, hydrograph, round(level_m.max(), 3))

    def create_renderer(
        self, x: np.ndarray, z: np.ndarray, d50_mm: float, d90_mm: float
    ) -> Callable[[RenderedStorm], tuple[Files, float]]:
        """Render a profile once, for its cases under any number of storms.

        Args:
            x: The model grid in m, increasing landward, of shape (point,). In the case it is
                shifted to start at 0.
            z: The bed level at `x`, in m above the datum of the water levels.
            d50_mm: The median grain size.
            d90_mm: The 90th percentile of the grain size.

        Returns:
            A function from a result of `render_storm` to the case's files and its cost units,
            which are grid points times seconds of flow.
        """
        grid_files = self._writer.render_grid_files(x - x[0], z)
        keywords = {**self._keywords, "d50": d50_mm / 1000, "d90": d90_mm / 1000}
        render_params = self._writer.create_params_renderer(keywords, x.size, self._variables)

        def render_case(storm: RenderedStorm) -> tuple[Files, float]:
            segment_s, segment_count = storm.hydrograph.segment_s, storm.hydrograph.hs_m.size
            return (
                grid_files | storm.files | render_params(segment_s, segment_count),
                x.size * segment_s * segment_count / float(keywords["morfac"]),
            )

        return render_case
