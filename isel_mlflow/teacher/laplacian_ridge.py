"""Laplacian kernel ridge classification: a fast substitute for a random forest on small data."""

from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier

from isel_mlflow.utils.jit import kernel

IMPORTANCE_SMOOTHING = 0.1  # divided among all features, so that every weight is positive
IMPORTANCE_EXPONENT = 0.6
GAMMA_SCALE = 1.5  # gamma times the mean pairwise distance
RIDGE_PENALTY = 0.3


@kernel()
def compute_manhattan_distances(queries: np.ndarray, X_transposed: np.ndarray) -> np.ndarray:
    """Return the pairwise L1 distances. Unlike SciPy's loop, the feature-major one vectorises."""
    distances = np.zeros((len(queries), X_transposed.shape[1]), np.float32)
    for query_index in range(len(queries)):
        query_distances = distances[query_index]
        for feature_index in range(len(X_transposed)):
            query_value = queries[query_index, feature_index]
            feature_values = X_transposed[feature_index]
            for row_index in range(len(feature_values)):
                query_distances[row_index] += abs(query_value - feature_values[row_index])
    return distances


class LaplacianRidge(BaseEstimator):
    """Kernel ridge regression on one-hot labels, with features weighted by tree importances."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit the model on float32 features `X` and class codes `y`."""
        self.feature_weights_ = self._compute_feature_weights(X, y)
        self.X_transposed_ = np.ascontiguousarray((X * self.feature_weights_).T)
        distances = self._compute_distances(X)
        one_hot_labels = np.eye(y.max() + 1)[y]
        self.class_prior_ = one_hot_labels.mean(0)
        self.gamma_ = GAMMA_SCALE / (float(distances.mean()) or 1.0)
        gram_matrix = self._convert_to_kernel(distances)
        gram_matrix[np.diag_indices(len(y))] += RIDGE_PENALTY
        # The transpose of the symmetric matrix is in Fortran order, so LAPACK needs no copy.
        factor = cho_factor(gram_matrix.T, lower=True, overwrite_a=True)
        self.dual_coef_ = cho_solve(factor, (one_hot_labels - self.class_prior_).astype(np.float32))
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the class scores, of shape (n_rows, n_classes)."""
        kernel_matrix = self._convert_to_kernel(self._compute_distances(X))
        return kernel_matrix @ self.dual_coef_ + self.class_prior_

    def _compute_feature_weights(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        forest = ExtraTreesClassifier(
            n_estimators=6, max_features=0.5, min_samples_leaf=3, random_state=self.random_state
        )
        forest.fit(X, y)
        # The importances are NaN if no split reduces the impurity.
        importances = np.nan_to_num(forest.feature_importances_)
        importances += IMPORTANCE_SMOOTHING / len(importances)
        return (importances**IMPORTANCE_EXPONENT).astype(np.float32)

    def _convert_to_kernel(self, distances: np.ndarray) -> np.ndarray:
        """Return the kernel matrix, which overwrites `distances`."""
        distances *= -self.gamma_
        return np.exp(distances, out=distances)

    def _compute_distances(self, X: np.ndarray) -> np.ndarray:
        queries = np.ascontiguousarray(X * self.feature_weights_)
        return compute_manhattan_distances(queries, self.X_transposed_)
