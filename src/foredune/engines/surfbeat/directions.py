"""Check a case's wave directions against its directional grid and its lateral boundaries."""

from collections.abc import Sequence

import numpy as np

from foredune.engines.xbeach.keywords import Keywords
from foredune.solvers.surfbeat.boundary import SeaState

LATERAL_BOUNDARIES = {"neumann": False, "0": False, "wall": True, "1": True}  # whether closed
_MAX_ENERGY_LOSS = 0.05  # XBeach warns above the same fraction
_SHOREWARD_ANGLES = np.radians(np.arange(-89.5, 90))


def validate_lateral_boundaries(keywords: Keywords, sea_states: Sequence[SeaState]) -> None:
    """A wall is without effect on a profile only if the waves drive no longshore current."""
    for side in ("left", "right"):
        is_wall = keywords.get_choice(side, LATERAL_BOUNDARIES, "neumann")
        if is_wall and any(abs(sea.angle) > 1e-3 for sea in sea_states):
            raise keywords.create_error(
                side, "not supported with oblique waves. Use XBeach for this."
            )


def describe_sector_loss(
    keywords: Keywords, sea_states: Sequence[SeaState], landward_direction: float
) -> list[str]:
    """Return a warning if shoreward wave energy falls outside `thetamin` to `thetamax`.

    `landward_direction` is the landward direction in radians, anticlockwise from east.
    """
    low, high = (
        keywords.get_number("thetamin", -90, -720),
        keywords.get_number("thetamax", 90, -720),
    )
    if keywords.get_switch("thetanaut", False):
        first_deg = 270 - high
    else:
        first_deg = low + keywords.get_number("alfa", 0, -360)
    offsets_deg = (np.degrees(_SHOREWARD_ANGLES + landward_direction) - first_deg) % 360
    is_outside = offsets_deg > ((high - low) % 360 or 360)
    if "thetamin" not in keywords or not is_outside.any():
        return []
    energies = (
        np.cos((_SHOREWARD_ANGLES - angle) / 2) ** (2 * spreading) + 1e-300
        for angle, spreading in {(sea.angle, sea.spreading) for sea in sea_states if sea.hm0}
    )
    loss = max((energy[is_outside].sum() / energy.sum() for energy in energies), default=0)
    if loss <= _MAX_ENERGY_LOSS:
        return []
    return [
        f"Up to {loss:.0%} of the wave energy falls outside the directional sector, thetamin = "
        f"{low:g} to thetamax = {high:g}. surfbeat keeps all of it, and XBeach may differ."
    ]
