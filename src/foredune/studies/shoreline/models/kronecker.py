"""Exact Gaussian-process inference on a grid of transects and dates with missing cells.

The covariance is `ones ⊗ common + space ⊗ shared + identity ⊗ independent`. An eigendecomposition
in space and a generalised one in time diagonalise the last two terms. The first is a low-rank
correction (Woodbury identity), as is each cell with extra noise. A missing cell has infinite noise.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cholesky, eigh, solve_triangular


class KroneckerPosterior:
    def __init__(
        self,
        space: np.ndarray,
        time: Sequence[np.ndarray],
        values: np.ndarray,
        extra_variance: np.ndarray,
    ) -> None:
        """`time` holds the three covariances. `values` and `extra_variance`: (transect, date)."""
        common, shared, independent = time
        space_eigenvalues, self._space_basis = np.linalg.eigh(space)
        time_eigenvalues, self._time_basis = eigh(shared, independent, check_finite=False)
        self._space_eigenvalues, self._time_eigenvalues = (
            space_eigenvalues.clip(0),
            time_eigenvalues.clip(0),
        )
        self._ones_projection = self._space_basis.sum(0)
        self._precision = 1 / (np.outer(self._space_eigenvalues, self._time_eigenvalues) + 1)
        sqrt_precision = np.sqrt(self._precision)

        is_missing = np.isnan(values)
        rows, columns = np.nonzero(is_missing | (extra_variance > 0))
        correction_variance = np.r_[
            np.where(is_missing, np.inf, extra_variance)[rows, columns], np.ones(len(common))
        ]
        space_vectors = np.vstack(
            [self._space_basis[rows], np.tile(self._ones_projection, (len(common), 1))]
        )
        time_vectors = np.vstack([self._time_basis[columns], cholesky(common) @ self._time_basis])
        low_rank = (space_vectors[:, :, None] * time_vectors[:, None, :] * sqrt_precision).reshape(
            correction_variance.size, -1
        )
        cholesky_factor = cholesky(
            low_rank @ low_rank.T + np.diag(1 / correction_variance), lower=True, check_finite=False
        )
        low_rank = solve_triangular(cholesky_factor, low_rank, lower=True, check_finite=False)

        whitened = (
            self._space_basis.T @ np.nan_to_num(values) @ self._time_basis * sqrt_precision
        ).ravel()
        residual = whitened - low_rank.T @ (low_rank @ whitened)
        self._weights = residual.reshape(values.shape) * sqrt_precision
        self._corrections = (
            low_rank.reshape(correction_variance.size, *values.shape) * sqrt_precision
        )
        log_determinant = (
            len(space) * np.linalg.slogdet(independent)[1]
            - np.log(self._precision).sum()
            + 2 * np.log(cholesky_factor.diagonal()).sum()
            + np.log(correction_variance[np.isfinite(correction_variance)]).sum()
        )
        self.squared_error = whitened @ residual  # the squared Mahalanobis norm of `values`
        self.negative_log_likelihood = (
            self.squared_error + log_determinant + (~is_missing).sum() * np.log(2 * np.pi)
        ) / 2

    def compute_gradients(self) -> list[np.ndarray]:
        """Differentiate `negative_log_likelihood` by `space` and by each covariance of `time`."""
        factors = np.concatenate([self._weights[None], self._corrections])

        def assemble_gradient(
            basis: np.ndarray, diagonal: np.ndarray, rows: np.ndarray
        ) -> np.ndarray:
            rows = rows.reshape(-1, len(basis))
            return basis @ (np.diag(diagonal) - rows.T @ rows) @ basis.T / 2

        space_factors = (factors * np.sqrt(self._time_eigenvalues)).transpose(0, 2, 1)
        time_factors = factors * np.sqrt(self._space_eigenvalues)[:, None]
        return [
            assemble_gradient(
                self._space_basis, self._precision @ self._time_eigenvalues, space_factors
            ),
            assemble_gradient(
                self._time_basis,
                self._ones_projection**2 @ self._precision,
                self._ones_projection @ factors,
            ),
            assemble_gradient(
                self._time_basis, self._space_eigenvalues @ self._precision, time_factors
            ),
            assemble_gradient(self._time_basis, self._precision.sum(0), factors),
        ]

    def predict(self, time: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and the explained variance, with shape (transect, new date).

        `time` holds the three cross-covariances of the known dates with the new ones.
        """
        common, shared, independent = (self._time_basis.T @ covariance for covariance in time)
        basis = self._space_basis
        local = self._space_eigenvalues[:, None, None] * shared + independent
        uniform = self._ones_projection[:, None, None] * common

        def sum_over_dates(weights: np.ndarray, cross_covariance: np.ndarray) -> np.ndarray:
            return np.einsum("it,itp->ip", weights, cross_covariance)

        mean = basis @ sum_over_dates(self._weights, local) + sum_over_dates(
            self._weights, uniform
        ).sum(0)
        explained_variance = (
            basis**2 @ sum_over_dates(self._precision, local**2)
            + 2 * basis @ sum_over_dates(self._precision, local * uniform)
            + sum_over_dates(self._precision, uniform**2).sum(0)
        )
        correction = np.tensordot(basis, self._corrections.transpose(1, 0, 2) @ local, 1)
        correction += self._ones_projection @ self._corrections @ common
        return mean, explained_variance - np.einsum("smp,smp->sp", correction, correction)
