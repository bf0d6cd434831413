"""The training data and the classifier that is refitted on its subsets."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import gen_batches
from sklearn.utils.validation import has_fit_parameter

from isel_mlflow.datasets.containers import is_row_aligned
from isel_mlflow.metrics.metric import Metric
from isel_mlflow.utils.fast_neighbour_prediction import accelerate_prediction
from isel_mlflow.utils.indexing import take_rows

type Folds = list[tuple[np.ndarray, np.ndarray]]

MAX_BATCH_CELLS = 2**16  # a few copies of this many floats fit in the CPU cache


def get_final_estimator(estimator: Any) -> Any:
    """Return the last step of a (nested) Pipeline, or `estimator` itself if it is no Pipeline."""
    while hasattr(estimator, "steps"):
        estimator = estimator.steps[-1][1]
    return estimator


def requires_encoded_labels(estimator: Any) -> bool:
    """Return True if the classifier accepts only the labels 0 to n_classes - 1, as XGBoost does."""
    base_classes = type(get_final_estimator(estimator)).__mro__
    return any(base_class.__module__.startswith("xgboost") for base_class in base_classes)


@dataclass(frozen=True)
class FittedClassifier:
    """A fitted classifier that predicts class codes, even if it was fitted on only some classes.

    Attributes
    ----------
    model : classifier
        The fitted estimator, which predicts the classes.
    class_codes : ndarray
        The codes of the classes in its training rows.
    calibrated_model : classifier or None
        A scikit-learn estimator that predicts the probabilities instead of `model`.
    """

    model: Any
    class_codes: np.ndarray
    n_classes: int
    fit_seconds: float = 0.0
    calibrated_model: Any = None

    @property
    def leaf_count(self) -> int | None:
        """The number of leaves, or None if the model is not a tree."""
        if hasattr(self.model, "get_n_leaves"):
            return int(self.model.get_n_leaves())
        return None

    def predict(self, X: Any) -> np.ndarray:
        """Predict class codes for preprocessed rows."""
        labels = np.ravel(self._call_in_batches(accelerate_prediction(self.model).predict, X))
        return self.class_codes[np.searchsorted(self.model.classes_, labels)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict probabilities of shape (n_rows, n_classes) for preprocessed rows.

        For a model without `predict_proba`, they are the softmax of its decision function, or
        else its one-hot predictions.
        """
        if len(self.class_codes) == 1:  # XGBoost would return two columns
            model_proba = np.ones((np.shape(X)[0], 1))
        elif self.calibrated_model is not None:
            model = accelerate_prediction(self.calibrated_model)
            model_proba = self._call_in_batches(model.predict_proba, X)
        elif hasattr(self.model, "predict_proba"):
            model_proba = self._call_in_batches(accelerate_prediction(self.model).predict_proba, X)
        elif hasattr(self.model, "decision_function"):
            margins = self.model.decision_function(X)
            if margins.ndim == 1:
                margins = np.column_stack([-margins, margins]) / 2
            model_proba = softmax(margins, axis=1)
        else:
            return np.eye(self.n_classes)[self.predict(X)]
        proba = np.zeros((len(model_proba), self.n_classes))
        proba[:, self.class_codes] = model_proba
        return proba

    def _call_in_batches(self, method: Callable[[Any], np.ndarray], X: Any) -> np.ndarray:
        """Return `method(X)`, batched for GaussianNB, which copies `X` several times per class."""
        copies_input = isinstance(self.model, GaussianNB) and isinstance(X, np.ndarray)
        if not copies_input or X.size <= MAX_BATCH_CELLS:
            return method(X)
        batch_size = max(1, MAX_BATCH_CELLS // X.shape[1])
        return np.concatenate([method(X[batch]) for batch in gen_batches(len(X), batch_size)])


@dataclass(frozen=True)
class Problem:
    """An instance selection problem: a classifier, its training rows and the metric.

    Attributes
    ----------
    estimator : classifier
        The unfitted classifier, without preprocessing steps.
    X : array, sparse matrix or DataFrame
        The preprocessed training rows.
    y : ndarray
        Class codes, which are indices into `metric.classes`.
    fit_params : mapping
        Additional arguments of `estimator.fit`. Row-aligned values are subset with the rows.
    protected_classes : tuple of int
        The codes of the classes whose rows must all be selected.
    validation_row_count : int
        How many of the last rows are validation rows: correctly labelled, and drawn from the
        population that the model will serve.
    """

    estimator: Any
    X: Any
    y: np.ndarray
    metric: Metric
    sample_weight: np.ndarray | None = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    protected_classes: tuple[int, ...] = ()
    validation_row_count: int = 0

    @property
    def n_rows(self) -> int:
        """The number of training rows."""
        return len(self.y)

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.metric.classes)

    @property
    def has_validation_rows(self) -> bool:
        """Whether the user supplied validation rows."""
        return self.validation_row_count > 0

    @property
    def validation_row_indices(self) -> np.ndarray:
        """The indices of the validation rows."""
        return np.arange(self.n_rows - self.validation_row_count, self.n_rows)

    @cached_property
    def class_labels(self) -> np.ndarray:
        """The labels passed to the classifier: the user's if possible, so `class_weight` works."""
        if requires_encoded_labels(self.estimator):
            return np.arange(self.n_classes)
        return self.metric.classes

    @cached_property
    def baseline(self) -> FittedClassifier:
        """The classifier fitted on all training rows."""
        return self._fit_rows(self.X, np.arange(self.n_rows))

    def get_sample_weight(self, row_indices: np.ndarray) -> np.ndarray | None:
        """Return the weights of the given rows, or None if the problem is unweighted."""
        return None if self.sample_weight is None else self.sample_weight[row_indices]

    def fit(self, row_indices: np.ndarray) -> FittedClassifier:
        """Fit the classifier on a subset of the rows. `row_indices` must be unique."""
        if len(row_indices) == self.n_rows:
            return self.baseline
        return self._fit_rows(take_rows(self.X, row_indices), row_indices)

    def _fit_rows(self, X: Any, row_indices: np.ndarray) -> FittedClassifier:
        class_codes, labels = np.unique(self.y[row_indices], return_inverse=True)
        if not requires_encoded_labels(self.estimator):
            labels = self.class_labels[self.y[row_indices]]
        fit_params = self._subset_fit_params(row_indices)
        if self.has_validation_rows and _accepts_validation_rows(self.estimator):
            fit_params |= self._get_validation_params(class_codes)
        start_time = time.monotonic()
        model = clone(self.estimator).fit(X, labels, **fit_params)
        return FittedClassifier(model, class_codes, self.n_classes, time.monotonic() - start_time)

    def _subset_fit_params(self, row_indices: np.ndarray) -> dict[str, Any]:
        fit_params = {
            name: take_rows(value, row_indices) if is_row_aligned(value, self.n_rows) else value
            for name, value in self.fit_params.items()
        }
        if self.sample_weight is not None:
            fit_params["sample_weight"] = self.sample_weight[row_indices]
        return fit_params

    def _get_validation_params(self, class_codes: np.ndarray) -> dict[str, Any]:
        indices = self.validation_row_indices
        indices = indices[np.isin(self.y[indices], class_codes)]
        return {"X_val": take_rows(self.X, indices), "y_val": self.class_labels[self.y[indices]]}

    def __getstate__(self) -> dict[str, Any]:
        # The cached baseline may be large, and workers do not need it.
        return {name: value for name, value in vars(self).items() if name != "baseline"}


def _accepts_validation_rows(estimator: Any) -> bool:
    # Histogram gradient boosting rejects `X_val` unless it may stop early.
    uses_rows = getattr(estimator, "early_stopping", True) is not False
    return uses_rows and has_fit_parameter(estimator, "X_val")
