"""An MDLats-style motif search, in four steps.

1. Split the series at its long gaps.
2. Compress each visit to a state to one symbol, so that motifs are independent of duration.
3. Standard motifs: count every distinct word of symbols, and score it against shuffled series.
4. Final motifs: merge each word into a better-scoring one that covers most of its positions.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from foredune.studies.beach_state.config import SequenceConfig
from foredune.studies.beach_state.models.patterns import MAX_PATTERNS
from foredune.studies.beach_state.models.series import StateSeries

SIGNIFICANCE = 0.05
_MIN_SCORED_LENGTH = 3  # shuffling keeps the counts of shorter words
_MAX_VARIANTS = 5
_MAX_WORDS_PER_LENGTH = 10
_MAX_CANDIDATES = 1000
_COLUMNS = [
    "rank",
    "motif",
    "length",
    "count",
    "expected",
    "score",
    "p_value",
    "median_images",
    "median_duration_h",
    "variants",
]


def shuffle_symbols(
    successors: list[np.ndarray], start: int, rng: np.random.Generator
) -> np.ndarray:
    """Return a random order of the symbols that preserves every transition count.

    Each symbol's last successor stays last, which ensures that the walk uses all the others.
    """
    exits = [
        iter([*rng.permutation(following[:-1]).tolist(), *following[-1:].tolist()])
        for following in successors
    ]
    symbol = start
    steps = [symbol := next(exits[symbol]) for _ in range(sum(map(len, successors)))]
    return np.array([start, *steps])


class _WordCounter:
    """Counts and scores the words in a sequence of states, in which `gap_symbol` marks a gap."""

    def __init__(self, symbols: np.ndarray, gap_symbol: int, settings: SequenceConfig) -> None:
        self.gap_symbol, self.settings = gap_symbol, settings
        pairs = np.bincount(
            symbols[:-1] * (gap_symbol + 1) + symbols[1:], minlength=(gap_symbol + 1) ** 2
        )
        pairs = pairs.reshape(gap_symbol + 1, gap_symbol + 1)[:gap_symbol]
        self._initial_probabilities = pairs.sum(axis=1) / pairs.sum()
        self._transition_matrix = pairs[:, :gap_symbol] / np.maximum(
            pairs.sum(axis=1, keepdims=True), 1
        )

    def encode_words(self, symbols: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each length, and the code of the word at each position: -1 if it contains a gap."""
        codes = np.zeros(len(symbols) + 1, np.int64)
        for length in range(1, min(self.settings.longest, len(symbols)) + 1):
            head, last = codes[:-1], symbols[length - 1 :]
            codes = np.where(
                (head < 0) | (last == self.gap_symbol), -1, head * self.gap_symbol + last
            )
            yield length, codes

    def decode_words(self, codes: np.ndarray, length: int) -> np.ndarray:
        return codes[..., None] // self.gap_symbol ** np.arange(length)[::-1] % self.gap_symbol

    def score_words(self, codes: np.ndarray, length: int) -> dict[str, np.ndarray]:
        """Return the frequent words, with their expected counts in a first-order Markov chain."""
        codes = codes[codes >= 0]
        words, counts = np.unique(codes, return_counts=True)
        words, counts = (a[counts >= self.settings.min_count] for a in (words, counts))
        expected, score = counts.astype(float), np.zeros(len(words))
        if length >= _MIN_SCORED_LENGTH and len(words):
            states = self.decode_words(words, length)
            probability = self._initial_probabilities[states[:, 0]] * self._transition_matrix[
                states[:, :-1], states[:, 1:]
            ].prod(1)
            gap_free_probability = (
                self._initial_probabilities
                @ np.linalg.matrix_power(self._transition_matrix, length - 1)
            ).sum()
            expected = len(codes) * probability / gap_free_probability
            # The signed root of the Poisson deviance: a z-score that does not inflate rare words.
            deviance = 2 * (counts * np.log(counts / expected) - counts + expected)
            score = np.sign(counts - expected) * np.sqrt(deviance.clip(0))
        return {"code": words, "count": counts, "expected": expected, "score": score}

    def compute_max_score(self, symbols: np.ndarray) -> float:
        scores = [
            self.score_words(c, n)["score"]
            for n, c in self.encode_words(symbols)
            if n >= _MIN_SCORED_LENGTH
        ]
        return float(np.concatenate([[0], *scores]).max())


def _compute_p_values(
    scores: pd.Series, symbols: np.ndarray, counter: _WordCounter, shuffles: int, seed: int
) -> np.ndarray:
    """Compare `scores` with each shuffled series' maximum, to correct for multiple testing."""
    rng = np.random.default_rng(seed)
    successors = [symbols[1:][symbols[:-1] == symbol] for symbol in range(counter.gap_symbol + 1)]
    max_scores = np.sort(
        [
            counter.compute_max_score(shuffle_symbols(successors, symbols[0], rng))
            for _ in range(shuffles)
        ]
    )
    return (1 + shuffles - np.searchsorted(max_scores, scores - 1e-9)) / (1 + shuffles)


def find_motifs(series: StateSeries, settings: SequenceConfig, seed: int) -> pd.DataFrame:
    """Return the ranked motifs, followed by the most frequent words of each length."""
    visits, gap_symbol = series.visits, len(series.classes)
    breaks = np.flatnonzero(~visits.left.to_numpy()) + 1
    symbols, images, hours = (
        np.insert(visits[column].to_numpy(), breaks, gap_symbol)
        for column in ("state", "images", "hours")
    )
    counter = _WordCounter(symbols, gap_symbol, settings)
    codes = dict(counter.encode_words(symbols))
    candidates = pd.concat(
        [
            pd.DataFrame(counter.score_words(positions, n)).assign(length=n)
            for n, positions in codes.items()
        ]
    )
    candidates["p_value"] = _compute_p_values(
        candidates.score, symbols, counter, settings.shuffles, seed
    )
    candidates = candidates.sort_values(
        ["score", "length", "code"], ascending=False, ignore_index=True
    )

    def find_positions(code: int, length: int) -> np.ndarray:
        return sliding_window_view(np.arange(len(symbols)), length)[codes[length] == code]

    def format_word(code: int, length: int) -> str:
        return series.format_states(counter.decode_words(np.array(code), length))

    variants: dict[int, list[str]] = {}
    covering_motif = np.full(len(symbols), -1)
    for row, code, length in candidates[candidates.score > 0][["code", "length"]].itertuples():
        if len(variants) == MAX_PATTERNS or row == _MAX_CANDIDATES:
            break
        covering = covering_motif[positions := find_positions(code, length)]
        if (covering >= 0).mean() >= 0.5:
            variants[int(np.bincount(covering[covering >= 0]).argmax())].append(
                format_word(code, length)
            )
            continue
        variants[row] = []
        if candidates.p_value[row] <= SIGNIFICANCE:
            covering_motif[positions[covering < 0]] = row
    by_count = candidates.sort_values(["count", "code"], ascending=[False, True])
    frequent_rows = by_count.groupby("length").head(_MAX_WORDS_PER_LENGTH).index
    table = candidates.loc[list(dict.fromkeys([*variants, *frequent_rows]))]
    occurrences = list(map(find_positions, table.code, table.length))
    median_images = [np.median(images[positions], axis=0) for positions in occurrences]
    return table.assign(
        rank=pd.Series(range(1, len(variants) + 1), list(variants), "Int64"),
        motif=list(map(format_word, table.code, table.length)),
        median_images=[" > ".join(f"{n:g}" for n in counts) for counts in median_images],
        median_duration_h=[np.median(hours[positions].sum(axis=1)) for positions in occurrences],
        variants=["; ".join(variants.get(row, [])[:_MAX_VARIANTS]) for row in table.index],
    )[_COLUMNS]
