"""How often the road and beach-state studies' 95 % intervals exclude a known score.

All data are synthetic. The results are in docs/road.md and docs/beach-state.md.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.stats import norm

from foredune.stats.jackknife import Jackknife
from foredune.studies.beach_state.steps.scores import estimate_f1_interval
from foredune.studies.road.models.scores import WITHIN_STORM_AUC, compute_jackknife_scores

TRIAL_COUNT, TRANSECT_COUNT, IMAGE_COUNT, CLASS_COUNT = 400, 500, 162, 5
ROAD_CASES = [  # blocks, smoothing in transects, fraction impacted, separation of the scores
    (10, 0.1, 0.3, 0),
    (5, 0.1, 0.3, 0),
    (10, 5, 0.3, 0),
    (10, 5, 0.3, 2),
    (10, 5, 0.08, 0),
    (5, 25, 0.3, 0),
]
IMAGE_CASES = [(20, 0.01, 1e6), (20, 0.1, 1e6), (5, 0.1, 1e6), (20, 0.05, 5)]


def is_excluded(score: Jackknife, truth: float) -> bool:
    low, high = score.compute_interval()
    return truth < low or truth > high


def draw_noise(rng: np.random.Generator, smoothing: float) -> np.ndarray:
    """Standard normal values along the road, under a Gaussian filter of width `smoothing`."""
    impulse = gaussian_filter1d(np.eye(1, TRANSECT_COUNT)[0], smoothing, mode="wrap")
    noise = gaussian_filter1d(rng.normal(size=2 * TRANSECT_COUNT), smoothing, mode="wrap")
    return noise[:TRANSECT_COUNT] / np.linalg.norm(impulse)


def simulate_road(
    rng: np.random.Generator, block_count: int, smoothing: float, fraction: float, separation: float
) -> dict[str, bool]:
    impacted = draw_noise(rng, smoothing) > norm.isf(fraction)
    block = np.arange(TRANSECT_COUNT) * block_count // TRANSECT_COUNT
    cases = pd.DataFrame({"impacted": impacted, "block": block, "fold": block % 5, "storm": "a"})
    cases["score"], cut = draw_noise(rng, smoothing) + separation * impacted, 0.5 + separation / 4
    hits, alarms = fraction * norm.sf(cut - separation), (1 - fraction) * norm.sf(cut)
    truths = {
        "f1": 2 * hits / (hits + alarms + fraction),
        WITHIN_STORM_AUC: norm.cdf(separation / 2**0.5),
    }
    scores = compute_jackknife_scores(cases, "score", cut)
    return {name: is_excluded(scores[name], truth) for name, truth in truths.items()}


def simulate_images(
    rng: np.random.Generator, week_count: int, error_rate: float, concentration: float
) -> bool:
    """Each week's error rate has a beta distribution; a low `concentration` clusters the errors."""
    week, truth = rng.integers([[week_count], [CLASS_COUNT]], size=(2, IMAGE_COUNT))
    rates = rng.beta(concentration * error_rate, concentration * (1 - error_rate), week_count)
    offset = (rng.random(IMAGE_COUNT) < rates[week]) * rng.integers(1, CLASS_COUNT, IMAGE_COUNT)
    rows = pd.DataFrame({"group": week, "truth": truth, "answer": (truth + offset) % CLASS_COUNT})
    return is_excluded(estimate_f1_interval(rows, CLASS_COUNT)[1], 1 - error_rate)


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    for road_case in ROAD_CASES:
        trials = pd.DataFrame(simulate_road(generator, *road_case) for _ in range(TRIAL_COUNT))
        print("road", road_case, trials.mean().to_dict())
    for image_case in IMAGE_CASES:
        misses = [simulate_images(generator, *image_case) for _ in range(TRIAL_COUNT)]
        print("images", image_case, np.mean(misses))
