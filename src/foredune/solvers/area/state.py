"""The solver's state: one structured record, as in `surfbeat.state` and for the same reason.

Each field is a flattened grid. Rows follow the coast (y) and are counted landward (x), with a
ghost cell at each end and a ghost row on each side. Cell k has its x face towards cell
k + stride and its y face towards cell k + 1. The inverse widths of the ghost cells, and of the
gaps towards them, are zero. So the same loops make each ghost column a uniform coast of its own,
which supplies the waves, water and sediment that enter at that side.

Indices are unsigned, which drops Numba's test for negative ones. Energies are divided by the
water density.

A loop that reads neighbours is vectorised behind a run-time test for overlap. LLVM merges the
fields of one argument into one range for that test, so kernels take what they write and what they
read at a neighbour as separate arguments. `benchmarks/area.py` shows when a loop has turned scalar.
"""

from typing import Any, NamedTuple

import numpy as np

from foredune.solvers.area import MAX_CELLS, MAX_CELLS_ALONGSHORE
from foredune.solvers.jit import ONE, TINY, ZERO, allocate_aligned_record, compile_inline
from foredune.solvers.stream_function import Array
from foredune.solvers.wave_shape import TABLE_SIZE

State = Any  # a record of `LAYOUT`, whose fields cannot be typed
index: Any = np.uint64
NEXT = index(1)
BINS = 18  # of wave direction, over the landward half of the circle

# Odd numbers of cache lines, so that the fields do not compete for the same cache sets.
_LENGTH = 16 * 8825
_ROW = 16 * 139
assert _LENGTH >= MAX_CELLS + 4 * _ROW and _ROW >= MAX_CELLS_ALONGSHORE + 2

# The rows of `face_x` and `face_y`. The first four are the rates of mixing with each neighbour.
SEA, LAND, BEFORE, AFTER, DEPTH, PER_DEPTH, FORCE, STOKES, STIRRING = range(9)

FIELDS = (
    # Grid
    "per_width", "per_gap", "bed", "depth", "wet",
    # Waves
    "speed", "group_speed", "orbital_ratio", "energy", "roller", "roller_dissipation",
    "cosine", "sine", "orbital", "set_down",
    # Flow, at cells and then at faces and corners
    "head", "head_step", "eddy", "mixing", "force_x", "force_y", "drift_x", "drift_y",
    "u", "next_u", "v", "next_v",
    "corner_mixing", "scratch",
    # Sediment
    "current_x", "current_y", "wave_velocity", "stirring", "suspended", "bed_load",
    "slope_diffusivity_x", "slope_diffusivity_y", "cross_slope_flux_x", "cross_slope_flux_y",
    "flux_x", "flux_y", "advection_rate", "dry_erosion",
)  # fmt: skip
_ROW_FIELDS = (
    "refraction_x", "refraction_y", "decay", "total", "outflow", "sum_x", "sum_y", "breaking_flux",
    "wave_dissipation", "roller_flux", "roller_inflow", "source", "coupling", "mirror_source",
    "mirror_coupling", "scale",
)  # fmt: skip

LAYOUT = np.dtype(
    [(name, np.float32, _LENGTH) for name in FIELDS]
    + [(f"face_{axis}", np.float32, (9, _LENGTH)) for axis in "xy"]
    + [("slopes", np.float32, (2, _LENGTH))]
    + [(f"weights_{axis}", np.float32, (7, _LENGTH)) for axis in "xy"]
    + [(name, np.float32, _ROW) for name in _ROW_FIELDS]
    + [(name, np.float32, (BINS + 2, _ROW)) for name in ("flux", "seaward_flux")]
    + [("shape_index", np.int32, _LENGTH), ("shape_table", np.float32, TABLE_SIZE)]
    + [
        ("exact_bed", np.float64, _LENGTH),
        ("exact_per_width", np.float64, _ROW),
        ("sediment_inflow", np.float64),
    ]
    + [(name, np.uint64) for name in ("stride", "rows", "end")]
    + [(name, np.int64) for name in ("steps", "sweeps")]
    + [(name, np.float32) for name in ("per_dx", "tide")]
)


def create_initial_state(bed: Array, dx: float, widths: Array) -> np.ndarray:
    states = allocate_aligned_record(LAYOUT)
    s = states[0]
    s["rows"], s["stride"], s["per_dx"] = bed.shape[0], widths.size + 2, 1 / dx
    s["exact_per_width"][1 : widths.size + 1] = 1 / widths
    for name in ("bed", "exact_bed"):
        get_padded_field(s, name)[:] = np.pad(bed, 1, mode="edge")
    get_padded_field(s, "per_width")[:, 1:-1] = 1 / widths
    get_padded_field(s, "per_gap")[:, 1:-2] = 2 / (widths[1:] + widths[:-1])
    return states


def get_padded_field(s: State, name: str) -> np.ndarray:
    rows, stride = int(s["rows"]) + 2, int(s["stride"])
    return s[name][: rows * stride].reshape(rows, stride)


class Mesh(NamedTuple):
    stride: int
    rows: int
    end: int  # end index of the active rows
    per_dx: float


@compile_inline
def get_mesh(s: State) -> Mesh:
    """Copy the loop bounds to locals: LLVM cannot prove that stores to fields leave them intact."""
    return Mesh(s.stride, s.rows, s.end, s.per_dx)


@compile_inline
def get_neighbours(g: Mesh, k: int) -> tuple[int, int, int, int]:
    """Return the indices of the seaward, landward, previous and next neighbours of cell `k`."""
    return k - g.stride, k + g.stride, k - NEXT, k + NEXT


@compile_inline
def mask_positive(value: float) -> float:
    """Return 1 if `value` is positive, else 0. A branch would compile to slow masked loads."""
    return ONE if value > ZERO else ZERO


@compile_inline
def compute_half_slope(left_difference: float, right_difference: float) -> float:
    """Return the change over half a cell, with Van Leer's limiter."""
    return (
        left_difference * right_difference / (left_difference + right_difference)
        if left_difference * right_difference > TINY * TINY
        else ZERO
    )


@compile_inline
def fill_sea_row(s: State, field: np.ndarray) -> None:
    g = get_mesh(s)
    for j in range(g.stride):
        field[j] = field[j + g.stride]
