import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foredune.errors import UserError
from foredune.io.files import read_json
from foredune.studies.beach_state.config import (
    SEQUENCE_TABLES,
    SequenceConfig,
    StateTableConfig,
    parse_duration_h,
)
from foredune.studies.beach_state.example import simulate_markov_chain
from foredune.studies.beach_state.models import series as statistics
from foredune.studies.beach_state.models.motifs import find_motifs, shuffle_symbols
from foredune.studies.beach_state.models.patterns import (
    MAX_PATTERNS,
    assign_sequence_indices,
    find_frequent_sets,
    find_sequential_patterns,
)
from foredune.studies.beach_state.models.series import StateSeries
from foredune.studies.beach_state.models.smoothing import compute_posterior, smooth_probabilities
from foredune.studies.beach_state.steps.report import write_report
from foredune.studies.beach_state.steps.sequences import analyse_sequences

MATRIX = np.array(
    [
        [0.90, 0.06, 0.02, 0.01, 0.01],
        [0.05, 0.80, 0.10, 0.03, 0.02],
        [0.02, 0.08, 0.80, 0.10, 0.00],
        [0.02, 0.03, 0.10, 0.75, 0.10],
        [0.03, 0.02, 0.05, 0.20, 0.70],
    ]
)
FAST_CONFIG = SequenceConfig(shuffles=39)


def build_series(states, hours=None, max_gap_h=6):
    hours = np.arange(len(states)) if hours is None else np.array(hours)
    times = np.datetime64("2020-01-01T00", "s") + hours * np.timedelta64(1, "h")
    return StateSeries(times, np.array(states), list("ABCDE"), max_gap_h)


def generate_daylight_hours(count, first_hour=6):
    return np.arange(count) // 12 * 24 + np.arange(count) % 12 + first_hour


def test_a_known_transition_matrix_and_its_residence_times_are_recovered():
    states = simulate_markov_chain(MATRIX, 100_000, np.random.default_rng(1))
    series = build_series(states, generate_daylight_hours(len(states)))
    table = statistics.compute_transitions(series)
    assert table.probability.to_numpy() == pytest.approx(MATRIX.ravel(), abs=0.012)
    covered = (table.probability_low <= MATRIX.ravel()) & (MATRIX.ravel() <= table.probability_high)
    assert covered.sum() >= 21
    # Nights censor most visits, which the estimator corrects for.
    residence = statistics.compute_occurrence(series).mean_residence_h.to_numpy()
    assert residence == pytest.approx(1 / (1 - MATRIX.diagonal()), rel=0.05)


def test_a_long_gap_is_never_a_transition():
    series = build_series([0, 1, 1, 2, 3, 3, 3], [0, 2, 4, 10, 17, 18, 30])
    counts = statistics.compute_transitions(series).set_index(["state", "next_state"])["count"]
    assert set(counts[counts > 0].index) == {("A", "B"), ("B", "B"), ("B", "C"), ("D", "D")}
    assert series.visits.hours.tolist() == [1, 6, 3, 1, 0]
    assert statistics.compute_occurrence(series).whole_visits.tolist() == [0, 1, 0, 0, 0]


def test_no_pattern_spans_a_long_gap():
    hours = np.cumsum([1, 1, 7] * 40)
    series = build_series([0, 1, 2] * 40, hours)  # the gap always lies between B and C
    motifs = set(find_motifs(series, FAST_CONFIG, 1).motif)
    assert "C > A > B" in motifs
    assert not any("B > C" in motif for motif in motifs)
    ordered = find_sequential_patterns(series, assign_sequence_indices(series, "month"), 2, 6)
    assert set(ordered.pattern) == {"C > A", "A > B", "C > B", "C > A > B"}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_inserted_motifs_rank_first_at_any_duration(seed):
    rng = np.random.default_rng(seed)
    states = simulate_markov_chain(MATRIX, 30_000, rng)
    inserted = {"A > C > B > E": [0, 2, 1, 4], "E > D > A > D > B": [4, 3, 0, 3, 1]}
    for start, motif in zip(range(0, 29_900, 250), itertools.cycle(inserted.values())):
        pattern = np.repeat(motif, rng.integers(1, 5, len(motif)))
        states[start : start + len(pattern)] = pattern
    table = find_motifs(build_series(states), FAST_CONFIG, seed)
    assert set(table.motif[:2]) == set(inserted)
    assert (table.p_value[:2] <= 0.05).all()
    assert (table["count"][:2] >= 60).all()
    assert table[table.length == 1]["rank"].isna().all()


def test_a_series_without_memory_seldom_gets_a_motif():
    chains = (
        simulate_markov_chain(MATRIX, 2400, np.random.default_rng(seed)) for seed in range(20)
    )
    p_values = [
        find_motifs(build_series(c, generate_daylight_hours(2400)), FAST_CONFIG, 1).p_value.min()
        for c in chains
    ]
    assert sum(p <= 0.05 for p in p_values) <= 3


@given(st.lists(st.integers(0, 3), min_size=2, max_size=60), st.integers(0, 9))
def test_shuffling_preserves_transition_counts(symbols, seed):
    text = np.array(symbols)
    successors = [text[1:][text[:-1] == symbol] for symbol in range(4)]
    other = shuffle_symbols(successors, text[0], np.random.default_rng(seed)).tolist()
    assert Counter(itertools.pairwise(other)) == Counter(itertools.pairwise(symbols))


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=2, max_size=8))
def test_patterns_match_brute_force_counts(days):
    series = build_series([state for day in days for state in day])
    sequence = np.repeat(range(len(days)), list(map(len, days)))

    def rank_patterns(list_patterns, separator):
        counts = Counter(pattern for day in days for pattern in set(list_patterns(day)))
        ranked = sorted(counts, key=lambda pattern: (-counts[pattern], len(pattern), pattern))
        return [(series.format_states(p, separator), counts[p]) for p in ranked if counts[p] > 1][
            :MAX_PATTERNS
        ]

    def iter_combinations(items, sizes):
        return (pattern for size in sizes for pattern in itertools.combinations(items, size))

    sets, ordered = (
        find_frequent_sets(series, sequence, 2),
        find_sequential_patterns(series, sequence, 2, 4),
    )
    assert list(zip(sets.pattern, sets.periods, strict=True)) == rank_patterns(
        lambda day: iter_combinations(sorted(set(day)), (1, 2, 3)), ", "
    )
    assert list(zip(ordered.pattern, ordered.periods, strict=True)) == rank_patterns(
        lambda day: iter_combinations(day, (2, 3, 4)), " > "
    )


def test_a_day_is_not_split_at_midnight_utc():
    series = build_series([0] * 36, generate_daylight_hours(36, first_hour=18), max_gap_h=48)
    assert assign_sequence_indices(series, "day").tolist() == [0] * 12 + [1] * 12 + [2] * 12


def test_the_posterior_equals_the_sum_over_all_paths():
    rng = np.random.default_rng(0)
    likelihood, persistence, stationary = (
        rng.random((5, 3)),
        np.array([0.9, 0, 0.5, 0.7]),
        np.array([0.5, 0.3, 0.2]),
    )
    exact = np.zeros((5, 3))
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        steps = persistence * (path[1:] == path[:-1]) + (1 - persistence) * stationary[path[1:]]
        exact[range(5), path] += (
            stationary[path[0]] * steps.prod() * likelihood[range(5), path].prod()
        )
    assert compute_posterior(likelihood, persistence, stationary) == pytest.approx(
        exact / exact.sum(1, keepdims=True)
    )


def test_smoothing_removes_most_misclassifications():
    rng = np.random.default_rng(2)
    truth = simulate_markov_chain(0.95 * np.eye(5) + 0.01, 5000, rng)
    observed = np.where(rng.random(5000) < 0.15, (truth + rng.integers(1, 5, 5000)) % 5, truth)
    likelihood = np.where(np.eye(5)[observed] == 1, 0.85, 0.15 / 4)
    smoothed = smooth_probabilities(
        likelihood, np.ones(5), np.ones(4999), np.ones(4999, bool)
    ).argmax(axis=1)
    assert (smoothed != truth).mean() < (observed != truth).mean() / 3
    changes = [np.count_nonzero(np.diff(states)) for states in (smoothed, truth)]
    assert changes[0] == pytest.approx(changes[1], rel=0.2)


def test_levels_are_interpolated_but_not_across_a_gap():
    hourly = pd.Series([0.0, 1, 3], pd.to_datetime([0, 1, 5], unit="h"))
    times = pd.to_datetime([15, 60, 120, 300], unit="m").to_numpy()
    assert statistics.interpolate_water_levels(times, hourly) == pytest.approx(
        [0.25, 1, np.nan, 3], nan_ok=True
    )
    table = statistics.count_states_by_tide(build_series([0, 0, 0, 1, 1, 1]), np.arange(6.0))
    assert table[table.state == "B"].share.tolist() == [0, 0.5, 1]


def analyse(directory, file, classes=(), **settings):
    if isinstance(file, str):
        (directory / "states.csv").write_text(file)
        file = directory / "states.csv"
    targets = [directory / f"tables/{name}.csv" for name in SEQUENCE_TABLES]
    analyse_sequences(
        StateTableConfig(file=str(file)), classes, [], [], directory, False, None,
        SequenceConfig(shuffles=20, **settings), 1, targets, directory / "metrics.json",
    )  # fmt: skip
    return read_json(directory / "metrics.json")


def test_an_inconsistent_table_of_states_gives_the_same_series(tmp_path):
    clean = "time_utc,state\n2020-01-20 01:00,TBR\n2020-01-20 02:00,TBR\n2020-01-20 04:00,Ref\n"
    inconsistent = (
        "States at the pier\n\nState;Time (UTC)\nRef;20/01/2020 04:00\n tbr. ;20/01/2020 02:00\n"
        "TBR;20/01/2020 01:00\nTBR;20/01/2020 01:00\n;20/01/2020 03:00\n"
        "Ref;20/01/2020 05:00\nTBR;20/01/2020 05:00\n"
    )
    analyse(tmp_path, clean)
    expected = (tmp_path / "tables/series.csv").read_text()
    assert analyse(tmp_path, inconsistent)["series"]["contradictory_times"] == 1
    assert (tmp_path / "tables/series.csv").read_text() == expected
    with pytest.raises(UserError, match="line 4, column state: 'Ref' is none of the classes"):
        analyse(tmp_path, clean, ["TBR", "LTT"])


def test_a_series_of_one_state_and_only_gaps_still_gets_a_report(tmp_path):
    analyse(tmp_path, "time_utc,state\n2020-01-20,=<b>$x$\n2020-03-20,=<b>$x$\n")
    write_report(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "No two observations are within 36 h" in page
    assert "=<b>" not in page
    assert "'=<b>$x$" in (tmp_path / "tables/series.csv").read_text()


@pytest.mark.parametrize("site", ["duck", "narrabeen"])
def test_transitions_of_real_labels_match_direct_counts(tmp_path, reference_data_directory, site):
    file = reference_data_directory / f"data/observations/beach_state_labels/{site}_labels.csv"
    summary = analyse(tmp_path, file, max_gap="10 days")["series"]
    rows = pd.read_csv(file, parse_dates=["time_utc"]).drop_duplicates("time_utc")
    rows = rows.sort_values("time_utc")
    near = rows.time_utc.diff() <= pd.Timedelta(days=10)
    assert summary["steps"] == near.sum()
    assert summary["changes"] == (near & (rows.state != rows.state.shift())).sum()


def test_max_gap_requires_a_unit():
    assert [parse_duration_h(duration) for duration in ("10 days", "90min", "6 H")] == [240, 1.5, 6]
    with pytest.raises(ValueError, match="such as '6 h'"):
        SequenceConfig(max_gap=10)
