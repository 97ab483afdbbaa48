"""Statistics of a series of states: occurrence, residence time and transitions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaincinv

from foredune.studies.beach_state.models.periods import HOUR


@dataclass(frozen=True)
class StateSeries:
    times: np.ndarray  # increasing
    states: np.ndarray  # indices in `classes`
    classes: list[str]
    max_gap_h: float

    @cached_property
    def steps_h(self) -> np.ndarray:
        return np.diff(self.times) / HOUR

    @cached_property
    def contiguous(self) -> np.ndarray:
        """For each step, whether it is short enough to be a transition."""
        return self.steps_h <= self.max_gap_h

    @cached_property
    def changes(self) -> np.ndarray:
        return self.contiguous & (np.diff(self.states) != 0)

    @cached_property
    def visits(self) -> pd.DataFrame:
        """One row for each run of one state. A change is placed midway between two images."""
        first = np.flatnonzero(np.r_[True, self.changes | ~self.contiguous])
        halves = np.r_[0, self.steps_h * self.contiguous / 2, 0]
        bounded = np.r_[self.changes, False][np.r_[-1, first[1:] - 1, -1]]
        columns = {
            "state": self.states[first],
            "images": np.diff(np.r_[first, len(self.states)]),
            "hours": np.add.reduceat(halves[:-1] + halves[1:], first),
            "entered": bounded[:-1],  # by an observed change, not from a gap
            "left": bounded[1:],
        }
        return pd.DataFrame(columns).assign(start=self.times[first])

    def format_states(self, states: "np.ndarray | tuple[int, ...]", separator: str = " > ") -> str:
        return separator.join(self.classes[state] for state in states)


def compute_occurrence(series: StateSeries) -> pd.DataFrame:
    """Tabulate frequencies and residence times. The mean is the total time over the departures.

    That is the estimator for exponential residence times censored by gaps. A mean over complete
    visits would be biased low, since long visits are the most likely to be censored.
    """
    visits, state_indices = series.visits, range(len(series.classes))
    totals = visits.assign(visits=1).groupby("state")[["images", "visits", "hours", "left"]].sum()
    totals = totals.reindex(state_indices, fill_value=0)
    complete_visits = visits[visits.entered & visits.left].groupby("state").hours
    departures = totals.left.where(totals.left > 0).astype(float)
    columns = {
        "state": series.classes,
        "images": totals.images,
        "share": totals.images / totals.images.sum(),
        "visits": totals.visits,
        "share_of_visits": totals.visits / totals.visits.sum(),
        "departures": totals.left,
        "mean_residence_h": totals.hours / departures,
        "mean_residence_low_h": totals.hours / gammaincinv(departures + 1, 0.975),
        "mean_residence_high_h": totals.hours / gammaincinv(departures, 0.025),
        "whole_visits": complete_visits.size().reindex(state_indices, fill_value=0),
        "median_whole_visit_h": complete_visits.median().reindex(state_indices),
    }
    return pd.DataFrame(columns)


def count_states_by_year(series: StateSeries) -> pd.DataFrame:
    states = pd.Categorical.from_codes(series.states, pd.Index(series.classes))
    rows = pd.DataFrame({"year": pd.DatetimeIndex(series.times).year, "state": states})
    table = rows.groupby(["year", "state"], observed=False).size().reset_index(name="images")
    return table.assign(share=table.images / table.groupby("year").images.transform("sum"))


def compute_transitions(series: StateSeries) -> pd.DataFrame:
    """Tabulate transitions between successive images, with Jeffreys' 95 % intervals."""
    size, states = len(series.classes), series.states
    cells = (states[:-1] * size + states[1:])[series.contiguous]
    pairs = pd.MultiIndex.from_product([series.classes] * 2, names=["state", "next_state"])
    table = pd.DataFrame({"count": np.bincount(cells, minlength=size**2)}, pairs).reset_index()
    count, total = table["count"], table.groupby("state")["count"].transform("sum")
    total, changes = total.where(total > 0), count.where(table.state != table.next_state)
    low, high = (betaincinv(count + 0.5, total - count + 0.5, q) for q in (0.025, 0.975))
    return table.assign(
        probability=count / total,
        probability_low=low * (count > 0),
        probability_high=high.mask(count == total, 1),
        share_of_changes=changes / changes.sum(),
    )


def interpolate_water_levels(times: np.ndarray, hourly: pd.Series) -> np.ndarray:
    """Interpolate `hourly` levels linearly to `times`. The result is NaN in a gap of the record."""
    index = pd.DatetimeIndex(times)
    before, after = (
        hourly.reindex(hours).to_numpy() for hours in (index.floor("h"), index.ceil("h"))
    )
    return before + (after - before) * ((index - index.floor("h")) / HOUR).to_numpy()


def count_states_by_tide(series: StateSeries, levels_m: np.ndarray) -> pd.DataFrame:
    """Tabulate the frequency of each state in each tercile of `levels_m`."""
    known = np.isfinite(levels_m)
    edges = np.quantile(levels_m[known], [0, 1 / 3, 2 / 3, 1])
    tercile = np.searchsorted(edges[1:-1], levels_m[known])
    tables = []
    for index, name in enumerate(("low", "middle", "high")):
        images = np.bincount(series.states[known][tercile == index], minlength=len(series.classes))
        level_range = {"tide": name, "from_m": edges[index], "to_m": edges[index + 1]}
        counts = {"state": series.classes, "images": images, "share": images / max(images.sum(), 1)}
        tables.append(pd.DataFrame(level_range | counts))
    return pd.concat(tables)
