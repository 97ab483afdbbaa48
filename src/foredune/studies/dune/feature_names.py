"""The names of the ten profile features, in a module that the config can import cheaply."""

from typing import Literal, get_args

Feature = Literal[
    "beach_volume_m3_per_m",
    "beach_width_m",
    "beach_slope",
    "nearshore_slope",
    "shoreface_slope",
    "toe_height_m",
    "crest_height_m",
    "dune_volume_m3_per_m",
    "dune_slope",
    "mhw_m",
]
FEATURES: list[str] = list(get_args(Feature))
