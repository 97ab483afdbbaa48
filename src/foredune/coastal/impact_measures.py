"""The registry of impact measures, and the impact regime.

`x` (m, increasing landward) and the bed levels `before` and `after` a storm (m) have shape
(point,). `landmarks` are those of the pre-storm profile.
"""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from foredune.coastal import extra_measures
from foredune.coastal.profiles import (
    DuneLandmarks,
    clip_profile,
    compute_volume_above,
    find_last_upcrossing,
    find_span,
)

NO_EROSION_M3_PER_M = 0.01
REGIMES = ("swash", "collision", "overwash", "inundation")
OVERWASH_REGIMES = REGIMES[2:]
_MIN_WET_DEPTH_M = 0.02  # exceeds the film that the engines leave on dry cells


class SurveyGeometry(NamedTuple):
    """The position of a survey on its model grid, in the survey's own x."""

    start_x_m: float  # of the grid, at which a run's x is 0
    end_x_m: float  # of the extended survey; the plain beyond it is not measured
    landmarks: DuneLandmarks
    dune_width_m: float  # the grid may resolve a slightly wider dune


class ProfileResponse(NamedTuple):
    """The argument of `ImpactMeasure.compute`."""

    x: np.ndarray
    before: np.ndarray
    after: np.ndarray
    max_level_m: float  # the storm's highest offshore water level
    survey: SurveyGeometry


class ImpactMeasure(NamedTuple):
    name: str  # the column name without its unit
    unit: str  # as in a figure label, such as "m³/m"
    label: str
    compute: Callable[[ProfileResponse], float]
    value_range: tuple[float, float]  # physical bounds, to which the value is clipped
    limit_feature: str = ""  # the profile feature that bounds a predicted value, if one does
    root_margin: float = 1  # factor by which the square root may exceed its limit on a model grid

    @property
    def column(self) -> str:
        return self.format_column(self.name)

    @property
    def bound_columns(self) -> tuple[str, str]:
        """The columns of an interval. Those of DEV, the primary measure, omit its name."""
        prefix = "" if self.name == "dev" else f"{self.name}_"
        return self.format_column(f"{prefix}lower"), self.format_column(f"{prefix}upper")

    def evaluate(self, response: ProfileResponse) -> float:
        # With the value as the first argument of `max` and `min`, NaN propagates.
        return min(max(self.compute(response), self.value_range[0]), self.value_range[1])

    def format_column(self, stem: str) -> str:
        return f"{stem}_{self.unit.replace('³', '3').replace('²', '2').replace('/', '_per_')}"


def compute_dune_erosion_volume(
    x: np.ndarray, before: np.ndarray, after: np.ndarray, level: float
) -> float:
    """Return the net loss above `level` in m³/m: the DEV of Athanasiou et al. (2022)."""
    loss = compute_volume_above(x, before, level) - compute_volume_above(x, after, level)
    return 0.0 if loss <= NO_EROSION_M3_PER_M else loss  # in this order, NaN propagates


def compute_loss_above_toe(
    x: np.ndarray, before: np.ndarray, after: np.ndarray, landmarks: DuneLandmarks
) -> float:
    """Return the erosion above and landward of the toe in m³/m, not offset by washover."""
    initial, remaining = (
        clip_profile(x, z, landmarks.toe_x_m, x[-1]) for z in (before, np.minimum(before, after))
    )
    return compute_dune_erosion_volume(*initial, remaining[1], landmarks.toe_z_m)


def compute_retreat(
    x: np.ndarray, before: np.ndarray, after: np.ndarray, landmarks: DuneLandmarks
) -> float:
    """Return the landward shift of the face at half the dune height in m, at most its width."""
    level = (landmarks.toe_z_m + landmarks.crest_z_m) / 2
    front, back = find_span(x, before, level, landmarks.crest_x_m)
    dune_x, dune_z = clip_profile(x, after, front, back)
    if dune_z.max() <= level:
        return back - front
    rest_x = dune_x[np.argmax(dune_z > level)]
    return find_last_upcrossing(dune_x, dune_z, level, rest_x) - front if rest_x > front else 0.0


def compute_crest_lowering(
    x: np.ndarray, before: np.ndarray, after: np.ndarray, landmarks: DuneLandmarks
) -> float:
    """Return the lowering of the highest point between the toe and the heel, in m."""
    initial, final = (
        clip_profile(x, z, landmarks.toe_x_m, landmarks.heel_x_m)[1].max() for z in (before, after)
    )
    return max(float(initial - final), 0)


# The surrogate's outputs, in the order of its saved weights.
STANDARD_MEASURES = (
    ImpactMeasure(
        name="dev",
        unit="m³/m",
        label="DEV",
        compute=lambda r: compute_dune_erosion_volume(r.x, r.before, r.after, r.max_level_m),
        value_range=(0, np.inf),  # the upper limit is the volume above each storm's own level
        root_margin=1.02,
    ),
    ImpactMeasure(
        name="loss_above_toe",
        unit="m³/m",
        label="Loss above the toe",
        compute=lambda r: compute_loss_above_toe(r.x, r.before, r.after, r.survey.landmarks),
        value_range=(0, np.inf),
        limit_feature="volume_above_toe_m3_per_m",
        root_margin=1.02,
    ),
    ImpactMeasure(
        name="retreat",
        unit="m",
        label="Retreat",
        compute=lambda r: min(
            compute_retreat(r.x, r.before, r.after, r.survey.landmarks), r.survey.dune_width_m
        ),
        value_range=(0, np.inf),
        limit_feature="dune_width_m",
        root_margin=1 + 2e-6,  # a removed dune equals the limit, so this covers only rounding
    ),
    ImpactMeasure(
        name="crest_lowering",
        unit="m",
        label="Crest lowering",
        compute=lambda r: compute_crest_lowering(r.x, r.before, r.after, r.survey.landmarks),
        value_range=(0, np.inf),
        limit_feature="crest_height_m",
    ),
)


def load_measures() -> list[ImpactMeasure]:
    """Return `STANDARD_MEASURES`, then the `MEASURE` of each module in `extra_measures`.

    Raises:
        ValueError: If two measures have the same column.
    """
    modules = pkgutil.iter_modules(extra_measures.__path__, f"{extra_measures.__name__}.")
    extra = [pkgutil.resolve_name(f"{module.name}:MEASURE") for module in modules]
    columns = [measure.column for measure in (*STANDARD_MEASURES, *extra)]
    if len(set(columns)) < len(columns):
        raise ValueError(f"The columns of the impact measures are not unique: {columns}.")
    return [*STANDARD_MEASURES, *extra]


def classify_regime(
    x: np.ndarray,
    after: np.ndarray,
    max_depth: np.ndarray,
    sustained_depth: np.ndarray,
    landmarks: DuneLandmarks,
) -> str:
    """Return the regime of Sallenger (2000), one of `REGIMES`, from the modelled water depths.

    `max_depth` is the largest depth at each point, and `sustained_depth` the largest that lasted
    for a whole output interval of about an hour. Both are in m.
    """
    toe_x = landmarks.toe_x_m
    dune = np.flatnonzero((x >= toe_x) & (x <= max(landmarks.heel_x_m, toe_x + 2)))
    crest = dune[after[dune].argmax()]
    # A scarp may have retreated past the heel; the crest is then the top of that scarp.
    while crest < x.size - 2 and after[crest + 1] > after[crest]:
        crest += 1
    if sustained_depth[dune[0] : crest + 1].min() > _MIN_WET_DEPTH_M:
        return "inundation"
    if max_depth[dune[0] : crest + 1].min() > _MIN_WET_DEPTH_M:
        return "overwash"
    return "collision" if max_depth[dune[0]] > _MIN_WET_DEPTH_M else "swash"


def measure_impacts(
    measures: Sequence[ImpactMeasure],
    result: Mapping[str, np.ndarray],
    survey: SurveyGeometry,
    max_level_m: float,
) -> dict[str, float | str]:
    """Reduce the result of a run to a table row.

    Args:
        measures: From `load_measures`.
        result: float64 arrays in m: `zb` of shape (time, point), and `x`, `max_depth` and
            `sustained_depth` of shape (point,).
        survey: Locates the survey on the grid of the run.
        max_level_m: The storm's highest offshore water level.

    Returns:
        The value of each of `measures` by its column, and `regime`.
    """
    x = result["x"] + survey.start_x_m
    x = x[x < survey.end_x_m + 0.5]
    before, after = result["zb"][[0, -1], : x.size]
    response = ProfileResponse(x, before, after, max_level_m, survey)
    depths = result["max_depth"], result["sustained_depth"]
    return {
        **{measure.column: measure.evaluate(response) for measure in measures},
        "regime": classify_regime(x, after, *depths, survey.landmarks),
    }
