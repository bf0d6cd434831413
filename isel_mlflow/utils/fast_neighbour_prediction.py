"""Faster predictions of a fitted `KNeighborsClassifier`, from the same neighbours.

scikit-learn searches in float64, several times slower than `find_neighbours` in float32. It is
called only for the queries whose last neighbour is tied, or within the rounding error of a tie.
"""

import copy
import hashlib
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import validate_data

from isel_mlflow.utils.neighbours import find_neighbours_with_distances

WRAPPER_CLASSES = (CalibratedClassifierCV, FixedThresholdClassifier, FrozenEstimator)
TREE_CROSSOVER_EXPONENT = 7  # a k-d tree is faster beyond 2 ** (features + this) rows
ROUNDING_ERROR_MULTIPLIER = 8  # of float32's epsilon times the square root of the feature count
MAX_CACHED_SEARCHES = 4


class _FastNeighboursClassifier(KNeighborsClassifier):
    """A copy of a fitted classifier that also caches its last searches."""

    _searches: dict[bytes, tuple[np.ndarray, np.ndarray]]

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        X = validate_data(self, X, reset=False, accept_sparse="csr", order="C")
        if n_neighbors is not None or not isinstance(X, np.ndarray):
            return super().kneighbors(X, n_neighbors, return_distance)
        key = hashlib.sha256(X.data).digest()
        searches = self._searches  # replaced and never mutated, since threads may share it
        distances, indices = searches.get(key) or self._search(X)
        entries = [*searches.items(), (key, (distances, indices))]
        self._searches = dict(entries[-MAX_CACHED_SEARCHES:])
        return (distances, indices) if return_distance else indices

    @cached_property
    def _centred_rows(self) -> tuple[np.ndarray, np.ndarray]:
        centre = self._fit_X.mean(axis=0, dtype=float)
        return centre, self._fit_X - centre

    def _search(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centre, rows = self._centred_rows
        queries = X - centre
        with np.errstate(all="ignore"):  # an overflow makes a query ambiguous
            distances, indices = find_neighbours_with_distances(rows, queries, self.n_neighbors + 1)
            squared_gaps = distances[:, -1] ** 2 - distances[:, :-1].max(axis=1) ** 2
            magnitudes = (np.linalg.norm(queries, axis=1) + distances[:, -1]) ** 2
            relative_error = np.finfo(np.float32).eps * np.sqrt(X.shape[1])
            is_ambiguous = ~(squared_gaps > ROUNDING_ERROR_MULTIPLIER * relative_error * magnitudes)
        distances, indices = distances[:, :-1], indices[:, :-1]
        if is_ambiguous.any():
            distances[is_ambiguous], indices[is_ambiguous] = super().kneighbors(X[is_ambiguous])
        return distances, indices


_fast_copies: WeakKeyDictionary[Any, _FastNeighboursClassifier] = WeakKeyDictionary()


def accelerate_prediction(model: Any) -> Any:
    """Return a faster equivalent of a fitted, possibly wrapped classifier, or else `model`.

    The result is only for predicting. It must not be saved or given to a user.
    """
    classifier = model
    while type(classifier) in WRAPPER_CLASSES:
        classifier = classifier.estimator
    if not _is_supported(classifier):
        return model
    fast_copy = _fast_copies.get(classifier)
    if fast_copy is None or fast_copy._fit_X is not classifier._fit_X:
        fast_copy = _FastNeighboursClassifier()
        fast_copy.__dict__.update(vars(classifier), _searches={})
        _fast_copies[classifier] = fast_copy
    return copy.deepcopy(model, memo={id(classifier): fast_copy})


def _is_supported(classifier: Any) -> bool:
    if type(classifier) is not KNeighborsClassifier:
        return False
    rows = getattr(classifier, "_fit_X", None)
    if not isinstance(rows, np.ndarray) or hasattr(classifier, "feature_names_in_"):
        return False
    max_row_count = 2 ** (rows.shape[1] + TREE_CROSSOVER_EXPONENT)
    is_euclidean = classifier.effective_metric_ == "euclidean" and not classifier.metric_params
    return is_euclidean and classifier.n_neighbors < len(rows) <= max_row_count
