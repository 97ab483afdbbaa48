"""The solver's state: one structured record whose fields have fixed offsets.

From those offsets LLVM can prove that no two fields overlap. Separate arrays would need more
run-time checks than LLVM generates, and the loops would not be vectorised. For the same
reason loops count from zero and add `FIRST`: that drops Numba's test for negative indices.

Face j lies between cells j and j + 1. The first and last grid points are ghost cells.
Energies are divided by the water density.
"""

from typing import Any

import numpy as np

from foredune.solvers.jit import allocate_aligned_record
from foredune.solvers.stream_function import Array
from foredune.solvers.wave_shape import TABLE_SIZE

State = Any  # a record of `LAYOUT`, whose fields cannot be typed

LANES = 16
FIRST = LANES  # the first inner cell, on a cache line
SEA = FIRST - 1  # the seaward ghost cell, and the boundary face behind it
MAX_POINTS = 10_000
# An odd number of cache lines, so that the fields do not compete for the same cache sets.
_LENGTH = 665 * LANES

FIELDS = (
    # Grid
    "x", "width", "per_width", "spacing", "per_spacing", "inside", "hard_bed",
    # Flow, at cells and then at faces
    "level", "bed", "depth", "mixing", "longshore", "longshore_stokes",
    "velocity", "discharge", "face_depth", "next_velocity", "damping",
    "force", "stokes", "friction", "drag", "crossing_rate",
    # Waves
    "energy", "roller", "breaking", "height", "phase_speed", "group_ratio", "cosine",
    "energy_speed", "roller_speed", "orbital_ratio", "orbital", "wave_dissipation",
    "roller_dissipation", "stress", "stirring_roller", "roller_drift", "delayed_drift", "drift",
    "energy_flux", "roller_flux", "advected_breaking", "shape_factor", "bore_factor",
    # Sediment
    "stirring", "equilibrium", "load", "concentration", "bed_concentration", "wave_velocity",
    "suspended_flux", "bed_flux", "exchange", "scratch",
    # For output only
    "cell_velocity", "cell_eulerian", "longshore_eulerian", "surface", "water",
)  # fmt: skip

LAYOUT = np.dtype(
    [(name, np.float32, _LENGTH) for name in FIELDS]
    + [(name, np.int32, _LENGTH) for name in ("shape_index", "delay_start")]
    # The bed level change of one step is below the resolution of float32.
    + [(name, np.float64, _LENGTH) for name in ("exact_bed", "drift_sum", "drift_moment")]
    + [(name, np.float32, TABLE_SIZE) for name in ("shape_table", "bore_table")]
    + [(name, np.float64) for name in ("time", "water_inflow", "sediment_inflow")]
    + [(name, np.float32) for name in ("sea_mean_velocity", "back_mean_velocity")]
    + [(name, np.float32) for name in ("max_crossing_rate", "peak_velocity")]
    + [("last", np.int32), ("cycles", np.int64)]
)


def get_field_rows(states: np.ndarray) -> np.ndarray:
    """Return a view of `states` with one row for each name in `FIELDS`."""
    return states.view(np.uint8)[: len(FIELDS) * _LENGTH * 4].view(np.float32).reshape(-1, _LENGTH)


def compute_cell_widths(x: Array) -> Array:
    return np.gradient(x)


def create_initial_state(x: Array, bed: Array, level: Array, hard_bed: Array | None) -> np.ndarray:
    states = allocate_aligned_record(LAYOUT)
    state = states[0]
    end = SEA + x.size + 3 * LANES

    def set_padded_field(name: str, values: Array) -> None:
        state[name][:end] = np.pad(values, (SEA, end - SEA - values.size), mode="edge")

    for name, size in (("width", compute_cell_widths(x)), ("spacing", np.diff(x))):
        set_padded_field(name, size)
        set_padded_field(f"per_{name}", 1 / size)
    set_padded_field("x", x - x[0])
    for name in ("bed", "exact_bed"):
        set_padded_field(name, bed)
    set_padded_field("hard_bed", np.full_like(bed, -1e6) if hard_bed is None else hard_bed)
    set_padded_field("level", np.maximum(level, bed))
    state["last"] = SEA + x.size - 2
    state["inside"][FIRST : state["last"] + 1] = 1
    state["delay_start"][:end] = np.arange(end)
    return states
