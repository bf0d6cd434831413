"""A classifier and its incremental move evaluator, defined outside the package."""

from typing import ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from isel_mlflow.classifiers.incremental.discriminant import DiscriminantEvaluator
from isel_mlflow.classifiers.incremental.parameter_checks import allow_any

MOVE_COST_US = 100


class CentroidClassifier(ClassifierMixin, BaseEstimator):
    """Predicts the class with the nearest centroid. `shrinkage` pulls centroids to the origin."""

    def __init__(self, shrinkage=0.0):
        self.shrinkage = shrinkage

    def fit(self, X, y):
        self.classes_, class_codes = np.unique(y, return_inverse=True)
        self.centroids_ = compute_centroids(np.asarray(X), class_codes, self.shrinkage)
        return self

    def predict_proba(self, X):
        logits = np.asarray(X) @ self.centroids_.T - (self.centroids_**2).sum(1) / 2
        return softmax(logits, axis=1)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(1)]


class CentroidEvaluator(DiscriminantEvaluator):
    """Evaluates `CentroidClassifier` as one linear discriminant per class."""

    estimator_class = CentroidClassifier
    parameter_checks: ClassVar = {"shrinkage": allow_any}

    def __init__(self, problem, objective, pool_indices):
        super().__init__(
            problem, objective, pool_indices, dtype=np.float32, is_quadratic=False, is_centred=False
        )
        self.X = np.asarray(problem.X)[pool_indices]

    @staticmethod
    def estimate_move_cost_us(problem, row_count, sample_count):
        return MOVE_COST_US

    def _fit_proposed_model(self, flipped_indices):
        mask = self.selected_mask.copy()
        mask[flipped_indices] ^= True
        centroids = compute_centroids(self.X[mask], self.y[mask], self.problem.estimator.shrinkage)
        self.discriminants.coef[:] = centroids
        self.discriminants.intercept[:] = -(centroids**2).sum(1) / 2


def compute_centroids(X, class_codes, shrinkage):
    """Return the mean of each class, as if it had `shrinkage` more rows at the origin."""
    one_hot = np.eye(class_codes.max() + 1)[class_codes]
    return one_hot.T @ X / (one_hot.sum(0)[:, None] + shrinkage)
