"""Frequent sets of states and frequent sequential patterns, counted by period.

FP-Growth: Han et al. 2000, doi:10.1145/342009.335372. PrefixSpan: Pei et al. 2001,
doi:10.1109/ICDE.2001.914830.
"""

import heapq

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth

from foredune.studies.beach_state.config import Period
from foredune.studies.beach_state.models.periods import (
    compute_period_indices,
    estimate_midnight_utc_h,
)
from foredune.studies.beach_state.models.series import StateSeries

MAX_PATTERNS = 30
_MAX_SET_SIZE = 4
_COLUMNS = ["pattern", "length", "periods"]


def assign_sequence_indices(series: StateSeries, period: Period) -> np.ndarray:
    """Return each observation's sequence index. A new period or a long gap starts a sequence."""
    times = pd.Series(series.times)
    periods = compute_period_indices(times, period, estimate_midnight_utc_h(times))
    return np.r_[0, np.cumsum((np.diff(periods) != 0) | ~series.contiguous)]


def find_frequent_sets(series: StateSeries, sequence: np.ndarray, min_count: int) -> pd.DataFrame:
    contains_state = np.zeros((sequence[-1] + 1, len(series.classes)), bool)
    contains_state[sequence, series.states] = True
    total, rows = len(contains_state), []
    if total >= min_count:
        itemsets = fpgrowth(
            pd.DataFrame(contains_state), (min_count - 0.5) / total, max_len=_MAX_SET_SIZE
        )
        ranked = sorted(
            (-round(support * total), len(states), tuple(sorted(states)))
            for support, states in zip(itemsets.support, itemsets.itemsets, strict=True)
        )
        rows = [
            (series.format_states(states, ", "), n, -count)
            for count, n, states in ranked[:MAX_PATTERNS]
        ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(share=table.periods / total)


def find_sequential_patterns(
    series: StateSeries, sequence: np.ndarray, min_count: int, max_length: int
) -> pd.DataFrame:
    """Return the most frequent subsequences of two or more states, by PrefixSpan.

    A prefix's projection is the position after its first match in each sequence. Extending the most
    frequent prefix first finds the top `MAX_PATTERNS` without visiting the rest.
    """
    ends = np.r_[np.flatnonzero(np.diff(sequence)) + 1, len(sequence)]
    state_positions = [
        np.r_[np.flatnonzero(series.states == state), len(sequence)]
        for state in range(len(series.classes))
    ]
    heap: list[tuple] = [(0, 0, (), np.r_[0, ends[:-1]], ends)]
    rows: list[tuple[str, int, int]] = []
    while heap and len(rows) < MAX_PATTERNS:
        _, length, prefix, starts, stops = heapq.heappop(heap)
        if length > 1:
            rows.append((series.format_states(prefix), length, len(starts)))
        for state, positions in enumerate(state_positions if length < max_length else ()):
            matches = positions[np.searchsorted(positions, starts)]
            if (count := (inside := matches < stops).sum()) >= min_count:
                projection = (*prefix, state), matches[inside] + 1, stops[inside]
                heapq.heappush(heap, (-count, length + 1, *projection))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.assign(share=table.periods / len(ends))
