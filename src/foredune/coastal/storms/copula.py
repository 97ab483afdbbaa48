"""Dependence between storm variables, and synthetic storms from a Gaussian copula."""

from collections import Counter
from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

from foredune.coastal.storms.events import VARIABLES, compute_deep_water_length
from foredune.coastal.storms.marginals import Marginal
from foredune.errors import UserError

_MAX_REJECTION_ROUNDS = 20


def estimate_tail_dependence(first: np.ndarray, second: np.ndarray) -> float:
    """Estimate the upper tail dependence of two samples of shape (storm,).

    This is the CFG estimator of Frahm et al. (2005), doi:10.1016/j.insmatheco.2005.05.008.
    """
    u, v = (-np.log(stats.rankdata(values) / (values.size + 1)) for values in (first, second))
    return float(2 - 2 * np.exp(np.mean(np.log(np.sqrt(u * v) / (2 * np.minimum(u, v))))))


def estimate_dependence(storms: pd.DataFrame) -> pd.DataFrame:
    """Return the Pearson, Kendall and tail dependence of each pair of `VARIABLES` in `storms`."""
    return pd.DataFrame(
        {
            "first": first,
            "second": second,
            "pearson": storms[first].corr(storms[second]),
            "kendall": storms[first].corr(storms[second], method="kendall"),
            "tail_dependence": estimate_tail_dependence(
                storms[first].to_numpy(), storms[second].to_numpy()
            ),
        }
        for first, second in combinations(VARIABLES, 2)
    )


def estimate_normal_correlation(events: pd.DataFrame) -> np.ndarray:
    """Return the correlation matrix of the normal scores of the columns of `events`."""
    return np.corrcoef(special.ndtri(events.rank() / (len(events) + 1)), rowvar=False)


def simulate_storms(
    marginals: Mapping[str, Marginal],
    correlation: np.ndarray,
    caps: Mapping[str, float],
    storm_count: int,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Draw storms by rejection sampling.

    Args:
        marginals: The distribution of each of `FITTED_VARIABLES`.
        correlation: Of their normal scores, of shape (variable, variable).
        caps: Upper limits, by the names in `CapConfig`.
        storm_count: The number of storms to accept.
        rng: The source of all draws.

    Returns:
        The storms, and the number of draws that each cap rejected, with the total under `any`.
    """
    accepted: list[pd.DataFrame] = []
    rejected: Counter[str] = Counter()
    for _ in range(_MAX_REJECTION_ROUNDS):
        normal = rng.multivariate_normal(
            np.zeros(len(marginals)), correlation, storm_count, method="eigh"
        )
        uniform = zip(marginals.items(), special.ndtr(normal).T, strict=True)
        draws = pd.DataFrame({name: marginal.get_quantile(u) for (name, marginal), u in uniform})
        steepness = draws.hs_m / compute_deep_water_length(draws.tp_s.to_numpy())
        # caps.surge_m limits the surge itself, before a tide is added.
        capped = draws.assign(steepness=steepness, surge_m=draws.skew_surge_m)
        exceeds_cap = capped[list(caps)] > pd.Series(caps)
        is_valid = ~exceeds_cap.any(axis=1)
        is_needed = is_valid.cumsum().shift(fill_value=0) < storm_count - sum(map(len, accepted))
        rejected.update({**exceeds_cap[is_needed].sum(), "any": (~is_valid[is_needed]).sum()})
        accepted.append(draws[is_needed & is_valid])
        if sum(map(len, accepted)) == storm_count:
            storms = pd.concat(accepted, ignore_index=True)
            return storms, {name: int(draw_count) for name, draw_count in rejected.items()}
    tightest_cap = max(caps, key=rejected.__getitem__)
    raise UserError(f"caps.{tightest_cap} = {caps[tightest_cap]:g} rejects nearly every storm.")
