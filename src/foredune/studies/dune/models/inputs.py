"""The inputs of the shape surrogate: the profile relative to the peak level, and the storm."""

import copy

import numpy as np

from foredune.coastal.storms.events import compute_deep_water_length
from foredune.studies.dune.models.cases import Cases
from foredune.studies.dune.models.limits import compute_profile_limits, compute_volumes_above_toe
from foredune.studies.dune.models.monotonicity import (
    CONSTANT,
    DECREASING,
    INCREASING,
    UNCONSTRAINED,
)
from foredune.studies.dune.models.shape import LEVELS_M, STEP_M, interpolate_tables

_FRONTS_M = (-6, -3, -1.5, 0, 1, 2, 3)  # above the storm's highest level
_LAYERS_M = (1, 2, 4, 8)  # below it
_VOLUMES_M = (-1, 1, 2, 3)
_PHASES = (np.arange(48) + 0.5) / 96  # one half of the storm, as fractions of its duration
_ENERGY_SCALES_M = (0.5, 1.5)
_WIDTH_LAYERS_M = ((0, 1), (1, 2), (2, 4))  # above the storm's highest level

_STATIC, _FALLS_WITH_LEVEL = (CONSTANT, CONSTANT), (CONSTANT, DECREASING)
# Of each column of `ShapeInputs`. The first 36 columns are the inputs of format version 1.
INPUT_DIRECTIONS = [
    *[_FALLS_WITH_LEVEL] * (3 + len(_VOLUMES_M)),
    *[(CONSTANT, INCREASING)] * len(_FRONTS_M),
    *[_FALLS_WITH_LEVEL] * (len(_LAYERS_M) + 2),  # and the crest and toe above the level
    *[_STATIC] * 10,
    *[(INCREASING, CONSTANT)] * 2,  # swash scale and Hs
    *[_STATIC] * 2,  # Tp and duration
    *[(INCREASING, UNCONSTRAINED)] * len(_ENERGY_SCALES_M),
    *[_FALLS_WITH_LEVEL] * len(_WIDTH_LAYERS_M),
    *[_STATIC] * 6,
    *[(INCREASING, INCREASING)] * len(_ENERGY_SCALES_M),
]


def _tabulate_shape_inputs(cases: Cases, peak: np.ndarray) -> tuple[np.ndarray, float]:
    """Return inputs of shape (profile, level, input) over the range of `peak`.

    The second value is the offset in m of the first of those levels from `LEVELS_M[0]`.
    """
    lowest, highest = ((np.array([peak.min(), peak.max()]) - LEVELS_M[0]) // STEP_M).astype(int)
    level_indices = np.arange(lowest, highest + 2)
    front, seaward, foredune, total = cases.profiles.shapes.transpose(1, 0, 2)

    def read_table(table: np.ndarray, offset: float) -> np.ndarray:
        return table.take(level_indices + round(offset / STEP_M), axis=1, mode="clip")

    values = [
        np.sqrt(read_table(total, 0)),
        np.sqrt(read_table(foredune, 0)),
        np.sqrt(read_table(seaward, 0)),
    ]
    values += [np.sqrt(read_table(total, offset)) for offset in _VOLUMES_M]
    values += [np.arcsinh(read_table(front, offset) / 30) for offset in _FRONTS_M]
    values += [
        np.log((read_table(seaward, -depth) - read_table(seaward, 0)) / depth + 30)
        for depth in _LAYERS_M
    ]
    values += [
        np.sqrt((read_table(foredune, bottom) - read_table(foredune, top)).clip(0) / (top - bottom))
        for bottom, top in _WIDTH_LAYERS_M
    ]
    return np.stack(values, axis=2), lowest * STEP_M


def _compute_weighted_energy(cases: Cases) -> np.ndarray:
    """Return the log of each storm's wave energy, weighted exponentially by water level."""
    sums = np.empty((len(cases.storms), len(_ENERGY_SCALES_M)))
    phases = np.r_[-_PHASES, _PHASES]
    for station, rows in cases.storms.groupby("station").indices.items():
        forcing, storms = cases.forcings[str(station)], cases.storms.iloc[rows]
        hs, tp, surge, hours = (
            storms[[name]].to_numpy() for name in ("hs_m", "tp_s", "surge_m", "duration_h")
        )
        heights, periods = forcing.compute_waves(phases, hs, tp)
        below_peak = forcing.mhw_m + surge - forcing.compute_level(phases, surge, hours)
        for index, scale in enumerate(_ENERGY_SCALES_M):
            power = heights**2 * periods * np.exp(-below_peak.clip(0) / scale)
            sums[rows, index] = np.log((power * hours).mean(axis=1))
    return sums


def _describe_storms(cases: Cases, peak: np.ndarray) -> np.ndarray:
    """Return the peak level and the storm's inputs, as (storm, value)."""
    storms, energy = cases.storms, _compute_weighted_energy(cases)
    swash = np.sqrt(storms.hs_m * compute_deep_water_length(storms.tp_s.to_numpy()))
    logs = np.log(storms[["hs_m", "tp_s", "duration_h"]])
    # Weighted by the level above mean high water, the energy rises with that level.
    absolute_energy = energy + peak[:, None] / _ENERGY_SCALES_M
    return np.column_stack([peak, swash, logs, energy, absolute_energy]).astype(np.float32)


class ShapeInputs:
    """Precomputes the inputs of each profile and storm, and joins them for any subset of cases."""

    def __init__(self, cases: Cases) -> None:
        table, storms = cases.profiles.table, cases.storms
        self.cases, self.peak = cases, (storms.surge_m + storms.sea_level_rise_m).to_numpy()
        self.shape_inputs, self.level_offset = _tabulate_shape_inputs(cases, self.peak)
        profile_columns = [
            table.crest_height_m,
            table.toe_height_m,
            np.sqrt(table.dune_volume_m3_per_m),
            np.sqrt(table.dune_width_m),
            np.log(table.dune_slope),
            np.log(table.d50_mm),
            table.mhw_m,
            table.beach_slope,
            np.log(table.nearshore_slope),
            *(np.log(table[f"{zone}_width_m"] + 10) for zone in ("beach", "face", "land")),
            *np.sqrt(compute_volumes_above_toe(cases.profiles)),
            np.sqrt(table.beach_volume_m3_per_m),
            *(table[f"{zone}_height_m"] for zone in ("crest", "toe", "heel")),
        ]
        self.profile_limits = np.sqrt(compute_profile_limits(cases.profiles), dtype=np.float32)
        self.profile_inputs = np.column_stack(profile_columns).astype(np.float32)
        self.storm_inputs = _describe_storms(cases, self.peak)

    def replace_wave_height(self, hs_m: float) -> "ShapeInputs":
        """Return a copy in which every storm peaks at `hs_m`."""
        inputs = copy.copy(self)
        inputs.cases = self.cases._replace(storms=self.cases.storms.assign(hs_m=hs_m))
        inputs.storm_inputs = _describe_storms(inputs.cases, self.peak)
        return inputs

    def build_matrix(self, rows: slice | np.ndarray = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Return inputs as (case, input), and the measures' limits as roots, as (case, measure)."""
        profile_index, storm_index = self.cases.profile_index[rows], self.cases.storm_index[rows]
        shape = interpolate_tables(
            self.shape_inputs, profile_index, self.peak[storm_index] - self.level_offset
        )
        profile_inputs, storm_inputs = (
            self.profile_inputs.take(profile_index, axis=0),
            self.storm_inputs.take(storm_index, axis=0),
        )
        profile_inputs[:, :2] -= storm_inputs[:, :1]  # crest and toe, above the storm's level
        limits = np.column_stack([shape[:, 0], self.profile_limits.take(profile_index, axis=0)])
        version_1 = shape[:, :18], profile_inputs[:, :12], storm_inputs[:, 1:7]
        return np.hstack(
            [*version_1, shape[:, 18:], profile_inputs[:, 12:], storm_inputs[:, 7:]]
        ), limits
