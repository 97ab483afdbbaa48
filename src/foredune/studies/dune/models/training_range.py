"""Which inputs of a case lie outside the range of the training runs, and by how much."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foredune.coastal.storms.events import CONDITIONS
from foredune.studies.dune.models.cases import Cases
from foredune.studies.dune.models.paper_networks import Ranges

_TOLERANCE = 0.05  # fraction of the training range
# The impact does not fall as these rise, so the edge of their range bounds any case below it.
_MONOTONE_INPUTS = ("hs_m", "surge_m", "sea_level_rise_m")


class RangeCheck(NamedTuple):
    """One value for each case."""

    flags: np.ndarray  # bit i is set if input i of `ranges` is out of range
    excess: np.ndarray  # summed distance beyond the tolerance, in ranges; 0 towards milder storms


def _check_table(table: pd.DataFrame, ranges: Ranges, are_storms: bool) -> RangeCheck:
    flags, excess = np.zeros(len(table), np.int32), np.zeros(len(table), np.float32)
    for bit, (name, (low, high)) in enumerate(ranges.items()):
        if (name in CONDITIONS) != are_storms:
            continue
        span, values = (high - low) or abs(high), table[name].to_numpy()
        below, above = low - _TOLERANCE * span - values, values - high - _TOLERANCE * span
        flags |= ((below > 0) | (above > 0)) << bit
        distance = above if name in _MONOTONE_INPUTS else np.maximum(below, above)
        if name == "sea_level_rise_m":  # it acts through the peak level, as the surge does
            span = max(span, np.ptp(ranges["surge_m"]))
        excess += distance.clip(0) / (span or 1)
    return RangeCheck(flags, excess)


def check_range(cases: Cases, ranges: Ranges) -> RangeCheck:
    profiles = _check_table(cases.profiles.table, ranges, are_storms=False)
    storms = _check_table(cases.storms, ranges, are_storms=True)
    return RangeCheck(
        profiles.flags[cases.profile_index] | storms.flags[cases.storm_index],
        profiles.excess[cases.profile_index] + storms.excess[cases.storm_index],
    )


def format_flags(flags: np.ndarray, names: list[str]) -> pd.Categorical:
    """Return the space-separated `names` whose bits are set in each value of `flags`."""
    codes, distinct_flags = pd.factorize(flags)
    texts = [
        " ".join(name for bit, name in enumerate(names) if value >> bit & 1)
        for value in distinct_flags
    ]
    return pd.Categorical.from_codes(codes, pd.Index(texts))
