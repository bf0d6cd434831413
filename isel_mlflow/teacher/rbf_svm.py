"""scikit-learn's RBF SVM, with matrix products in place of libsvm's slower kernel loops."""

from itertools import combinations
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.svm import SVC

MAX_CONFIDENCE = 1 / 3  # as in `SVC`: confidence breaks ties between votes, and never outweighs one


class RbfSvm(BaseEstimator):
    """Has the `decision_function` of `SVC(C=C, gamma=gamma)`."""

    def __init__(self, C: float = 1.0, gamma: float = 1.0) -> None:
        self.C = C
        self.gamma = gamma

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Fit the model on features `X` and class codes `y`."""
        svm = SVC(C=self.C, kernel="precomputed").fit(self._compute_kernel(X, X), y)
        self.support_vectors_ = X[svm.support_]
        self.intercept_ = svm.intercept_.astype(X.dtype)
        self.class_pairs_ = np.array(list(combinations(range(len(svm.classes_)), 2)))
        # A support vector has one coefficient for each other class, in the order of the classes.
        self.class_coefs_ = np.split(svm.dual_coef_.T.astype(X.dtype), svm.n_support_.cumsum()[:-1])
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return each class's one-vs-one votes, or for two classes the margin."""
        margins = self._compute_pair_margins(X)
        if len(self.class_coefs_) == 2:
            return margins.ravel().astype(float)
        identity = np.eye(len(self.class_coefs_), dtype=margins.dtype)
        first_classes, second_classes = identity[self.class_pairs_.T]
        signs = first_classes - second_classes
        votes = (margins >= 0) @ signs + second_classes.sum(0)
        confidences = (margins @ signs).astype(float)
        return votes + MAX_CONFIDENCE * confidences / (np.abs(confidences) + 1)

    def _compute_pair_margins(self, X: np.ndarray) -> np.ndarray:
        """Return the margins of shape (n_rows, n_class_pairs)."""
        class_ends = np.cumsum([len(coefs) for coefs in self.class_coefs_])
        kernels = np.split(self._compute_kernel(self.support_vectors_, X), class_ends[:-1])
        sums = np.stack(
            [coefs.T @ kernel for coefs, kernel in zip(self.class_coefs_, kernels, strict=True)]
        )
        first, second = self.class_pairs_.T
        return (sums[first, second - 1] + sums[second, first]).T + self.intercept_

    def _compute_kernel(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        exponents = (2 * self.gamma * X) @ Y.T
        exponents -= self.gamma * (X**2).sum(1)[:, None]
        exponents -= self.gamma * (Y**2).sum(1)
        np.minimum(exponents, 0, out=exponents)
        return np.exp(exponents, out=exponents)
