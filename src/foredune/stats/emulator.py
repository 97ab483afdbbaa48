"""Gaussian-process emulators with a noise term, and their cross-validation.

Throughout, `points` has shape (point, dimension) and lies in the unit hypercube.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from scipy.optimize import minimize
from scipy.stats import norm, rankdata
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel

_FOLD_COUNT = 8
_MAX_TUNING_POINTS = 256  # enough for a few length scales; the cost is cubic
_MAX_POINTS_FOR_RETUNING = 128  # small samples overfit, which only retuning per fold reveals
_MAX_POINTS = 1200
_MAX_COMPONENTS = 6
_NEGLIGIBLE_COMPONENT_STD = 0.1  # in standard errors of the observations
_PREDICTION_CHUNK_SIZE = 4096


def _tune_kernel(points: np.ndarray, values: np.ndarray, smoothness: float) -> Kernel:
    """Return the maximum a posteriori kernel, under a log-normal prior on the length scales.

    Without that prior, a few noisy runs are often fitted by one very short length scale.
    """
    matern = Matern(np.ones(points.shape[1]), (0.05, 30), nu=smoothness)
    kernel = ConstantKernel(1, (1e-2, 1e3)) * matern + WhiteKernel(0.1, (1e-5, 2))
    regressor = _fit_regressor(kernel, points[:_MAX_TUNING_POINTS], values[:_MAX_TUNING_POINTS])

    def compute_objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, gradient = regressor.log_marginal_likelihood(
            theta, True, clone_kernel=False
        )
        log_length_scales = np.r_[0, theta[1:-1], 0]
        return (
            log_length_scales @ log_length_scales / 2 - log_likelihood,
            log_length_scales - gradient,
        )

    solution = minimize(
        compute_objective, kernel.theta, jac=True, bounds=kernel.bounds, options={"ftol": 1e-6}
    )
    return kernel.clone_with_theta(solution.x)


def _fit_regressor(
    kernel: Kernel, points: np.ndarray, values: np.ndarray
) -> GaussianProcessRegressor:
    regressor = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
    return regressor.fit(points[-_MAX_POINTS:], values[-_MAX_POINTS:])


class GaussianProcess:
    """A process fitted to `values` (point,), with a Matern kernel of order `smoothness`."""

    def __init__(self, points: np.ndarray, values: np.ndarray, smoothness: float) -> None:
        self.points, self.values, self.smoothness = points, values, smoothness
        self.kernel = _tune_kernel(points, values, smoothness)
        self.regressor = _fit_regressor(self.kernel, points, values)

    def _predict_in_chunks(
        self, points: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        chunks = np.array_split(points, len(points) // _PREDICTION_CHUNK_SIZE + 1)
        return np.concatenate([predict(chunk) for chunk in chunks], axis=-1)

    def predict_mean(self, points: np.ndarray) -> np.ndarray:
        return self._predict_in_chunks(points, self.regressor.predict)

    def sample(self, points: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """Return predictive draws, noise included, from standard `normal` variates (point,)."""
        mean, std = self._predict_in_chunks(
            points, partial(self.regressor.predict, return_std=True)
        )
        return mean + std * normal

    @cached_property
    def held_out_values(self) -> np.ndarray:
        """The cross-validated prediction of each training value, shape (point,)."""
        # Contiguous folds, since every eighth point of a Sobol' sequence lies in one corner.
        folds = np.array_split(np.arange(self.values.size), min(_FOLD_COUNT, self.values.size))
        predicted = np.empty(self.values.size)
        for fold in folds:
            training_data = np.delete(self.points, fold, axis=0), np.delete(self.values, fold)
            should_retune = self.values.size <= _MAX_POINTS_FOR_RETUNING
            kernel = _tune_kernel(*training_data, self.smoothness) if should_retune else self.kernel
            predicted[fold] = _fit_regressor(kernel, *training_data).predict(self.points[fold])
        return predicted


class Emulator:
    """Base class of emulators that map latent Gaussian processes to an output."""

    processes: list[GaussianProcess]

    def decode(self, latent: np.ndarray) -> np.ndarray:
        """Map `latent` (point, process) to the output, of shape (point,) or (point, quantity)."""
        raise NotImplementedError

    def predict_mean(self, points: np.ndarray) -> np.ndarray:
        return self.decode(
            np.column_stack([process.predict_mean(points) for process in self.processes])
        )

    def predict_held_out(self) -> np.ndarray:
        return self.decode(np.column_stack([process.held_out_values for process in self.processes]))

    @property
    def explained_variance(self) -> float:
        """The fraction of the latent variance that is explained in cross-validation."""
        error = sum(
            np.mean((process.held_out_values - process.values) ** 2) for process in self.processes
        )
        variance = sum(process.values.var() for process in self.processes)
        return float(1 - error / variance) if variance else 0.0


class RankEmulator(Emulator):
    """Emulates a skill score, `values` of shape (point,), by the normal scores of its ranks.

    The transform keeps a few very poor runs from dominating the fit.
    """

    def __init__(self, points: np.ndarray, values: np.ndarray) -> None:
        scores = norm.ppf((rankdata(values) - 0.5) / values.size)
        self.quantile_map = np.sort(scores), np.sort(values)
        self.processes = [GaussianProcess(points, scores, smoothness=1.5)]

    def decode(self, latent: np.ndarray) -> np.ndarray:
        return np.interp(latent[:, 0], *self.quantile_map)


class VectorEmulator(Emulator):
    """Emulates `values` of shape (point, quantity) by their leading principal components.

    With `errors`, the standard errors (quantity,) of the observations, the values are first divided
    by them, so that a small but precisely observed quantity is retained beside a large one.
    """

    def __init__(
        self, points: np.ndarray, values: np.ndarray, errors: np.ndarray | None = None
    ) -> None:
        self.centre, self.scale = values.mean(axis=0), 1.0 if errors is None else errors
        scaled = (values - self.centre) / self.scale
        _, singular_values, axes = np.linalg.svd(scaled, full_matrices=False)
        min_singular_value, max_component_count = 0.01 * singular_values[0], _MAX_COMPONENTS
        if errors is not None:
            min_singular_value = min(
                min_singular_value, _NEGLIGIBLE_COMPONENT_STD * np.sqrt(len(values))
            )
            max_component_count = max(max_component_count, points.shape[1] + 1)
        significant_count = np.count_nonzero(singular_values > min_singular_value)
        self.axes = axes[: np.clip(significant_count, 1, max_component_count)]
        components = scaled @ self.axes.T
        self.processes = [
            GaussianProcess(points, column, smoothness=2.5) for column in components.T
        ]

    def decode(self, latent: np.ndarray) -> np.ndarray:
        return self.centre + latent @ self.axes * self.scale


def sample_correlated_outputs(
    emulators: list[Emulator], points: np.ndarray, uniform: np.ndarray
) -> list[np.ndarray]:
    """Draw each emulator's output, with errors correlated as in cross-validation.

    Args:
        emulators: Fitted to the same training points.
        points: Where to draw.
        uniform: Variates in [0, 1], shape (point, process), over the processes of all `emulators`.

    Returns:
        One array per emulator, shaped as by its `decode`.
    """
    processes = [process for emulator in emulators for process in emulator.processes]
    errors = np.array([process.values - process.held_out_values for process in processes])
    errors /= np.linalg.norm(errors, axis=1, keepdims=True).clip(1e-300)
    cholesky_factor = np.linalg.cholesky(errors @ errors.T + 1e-9 * np.eye(len(processes)))
    normals = iter(cholesky_factor @ norm.ppf(uniform.clip(1e-9, 1 - 1e-9)).T)
    return [
        emulator.decode(
            np.column_stack(
                [process.sample(points, next(normals)) for process in emulator.processes]
            )
        )
        for emulator in emulators
    ]
