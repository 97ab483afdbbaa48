"""A hidden Markov model that separates misclassifications from changes of state.

Over a time t the state persists with probability exp(-t / memory), and is otherwise drawn from the
stationary distribution. That handles irregular times, and favours no transition.
"""

import numba
import numpy as np
from scipy.optimize import minimize_scalar


@numba.njit
def _run_forward_pass(
    likelihood: np.ndarray, persistence: np.ndarray, stationary: np.ndarray, prior: np.ndarray
) -> float:
    """Fill `prior` with P(state | earlier images), and return the log likelihood."""
    total, scale = 0.0, 1.0
    for i in range(len(likelihood)):
        previous_scale, scale = scale, 0.0
        for state in range(len(stationary)):
            prior[i, state] = stationary[state]
            if i:
                filtered = prior[i - 1, state] * likelihood[i - 1, state] / previous_scale
                prior[i, state] += persistence[i - 1] * (filtered - stationary[state])
            scale += prior[i, state] * likelihood[i, state]
        total += np.log(scale)
    return total


def compute_posterior(
    likelihood: np.ndarray, persistence: np.ndarray, stationary: np.ndarray
) -> np.ndarray:
    """The chain is reversible, so the backward pass is the forward one on the reversed series."""
    earlier, later = np.empty_like(likelihood), np.empty_like(likelihood)
    _run_forward_pass(likelihood, persistence, stationary, earlier)
    _run_forward_pass(likelihood[::-1].copy(), persistence[::-1].copy(), stationary, later)
    joint = earlier * likelihood * later[::-1] / stationary
    return joint / joint.sum(axis=1, keepdims=True)


def smooth_probabilities(
    probabilities: np.ndarray, class_priors: np.ndarray, steps_h: np.ndarray, contiguous: np.ndarray
) -> np.ndarray:
    """Return posterior probabilities of shape (time, state), at the maximum-likelihood memory.

    `probabilities` are calibrated under `class_priors`, such as the class frequencies of the
    labels.
    """
    likelihood = np.ascontiguousarray(probabilities / class_priors)
    counts = probabilities.sum(axis=0) + 1
    stationary, scratch = counts / counts.sum(), np.empty_like(likelihood)

    def compute_persistence(log_memory: float) -> np.ndarray:
        return contiguous * np.exp(-steps_h / np.exp(log_memory))

    best = minimize_scalar(
        lambda log_memory: (
            -_run_forward_pass(likelihood, compute_persistence(log_memory), stationary, scratch)
        ),
        bounds=np.log(np.median(steps_h[contiguous]) * np.array([0.1, 1e4])),
        method="bounded",
        options={"xatol": 0.01},
    )
    return compute_posterior(likelihood, compute_persistence(best.x), stationary)
