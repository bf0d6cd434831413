"""Incremental nearest neighbours: with cached neighbour lists, a move recounts only a few votes."""

from typing import ClassVar

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from isel_mlflow.classifiers.incremental.caching import cache_per_objective
from isel_mlflow.classifiers.incremental.evaluator import IncrementalEvaluator
from isel_mlflow.classifiers.incremental.parameter_checks import allow_any, allow_values
from isel_mlflow.classifiers.incremental.probability_scoring import make_probability_targets
from isel_mlflow.classifiers.incremental.state import STATE_COUNT
from isel_mlflow.classifiers.incremental.utility_matrix import (
    compute_utility_matrix,
    make_initial_confusion_counts,
)
from isel_mlflow.classifiers.move_evaluator import EMPTY_MOVE
from isel_mlflow.classifiers.nearest_neighbours import kernels
from isel_mlflow.classifiers.nearest_neighbours.neighbour_cache import (
    INFINITE_DISTANCE,
    NO_NEIGHBOUR,
    NeighbourCache,
    NeighbourData,
)
from isel_mlflow.objective.objective import Objective
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import take_rows

EXTRA_NEIGHBOURS = 4  # cached beyond `n_neighbors`, so that a removal rarely requires a search

MOVE_OVERHEAD_US = 15
CELL_COST_US = 4e-5  # per validation sample and feature
OVERHEAD_CELLS_PER_SAMPLE = 12
VOTE_COST_US = 0.04
CPU_CACHE_CELLS = 1_000_000
CACHE_MISS_COST_US = 1e-4  # per cell beyond `CPU_CACHE_CELLS`


class NearestNeighboursEvaluator(IncrementalEvaluator):
    """Incremental evaluation for `KNeighborsClassifier` with Euclidean or Manhattan distance."""

    estimator_class = KNeighborsClassifier
    parameter_checks: ClassVar = {
        "algorithm": allow_any,
        "leaf_size": allow_any,
        "metric": allow_values("minkowski", "euclidean", "manhattan"),
        "metric_params": allow_values(None),
        "n_jobs": allow_any,
        "n_neighbors": allow_any,
        "p": allow_values(1, 2),
        "weights": allow_values("uniform", "distance"),
    }

    def __init__(self, problem: Problem, objective: Objective, pool_indices: np.ndarray) -> None:
        super().__init__(problem, objective, pool_indices)
        estimator, sample_count = problem.estimator, objective.validation_set.sample_count
        centre, samples = _centre_samples(objective)
        X = np.asarray(take_rows(problem.X, pool_indices), dtype=float) - centre
        minkowski_powers = {"minkowski": estimator.p, "euclidean": 2, "manhattan": 1}
        self.data = NeighbourData(
            X=np.ascontiguousarray(X, dtype=np.float32),
            y=self.y,
            samples=samples,
            n_neighbors=int(estimator.n_neighbors),
            is_distance_weighted=estimator.weights == "distance",
            is_manhattan=minkowski_powers[estimator.metric] == 1,
        )
        self.utilities = compute_utility_matrix(objective)
        cache_shape = (STATE_COUNT, sample_count, self.data.n_neighbors + EXTRA_NEIGHBOURS)
        self.cache = NeighbourCache(
            neighbours=np.empty(cache_shape, np.int32),
            distances=np.empty(cache_shape, np.float32),
            cache_radius=np.empty(sample_count, np.float32),
            proposed_radius=np.empty(sample_count, np.float32),
            kth_distance=np.empty(sample_count, np.float32),
            agreement_counts=np.empty(sample_count, np.int32),
            predictions=np.zeros((STATE_COUNT, sample_count), np.int32),
            is_updated=np.zeros(sample_count, bool),
            confusion_counts=make_initial_confusion_counts(self.utilities),
        )
        self._flipped_indices = EMPTY_MOVE
        self._flipped_distances = np.empty((0, sample_count), np.float32)
        if self._uses_probabilities:
            self.probability_targets = make_probability_targets(objective)
            self._proba = np.empty(self.probability_targets.weighted_labels.shape, np.float32)
            self._proposed_proba = self._proba

    @staticmethod
    def estimate_move_cost_us(problem: Problem, row_count: int, sample_count: int) -> float:
        n_neighbors, n_features = problem.estimator.n_neighbors, problem.X.shape[1]
        updated_count = sample_count * min(1, (n_neighbors + EXTRA_NEIGHBOURS) / row_count)
        distance_cost = sample_count * (n_features + OVERHEAD_CELLS_PER_SAMPLE) * CELL_COST_US
        distance_cost += max(0, sample_count * n_features - CPU_CACHE_CELLS) * CACHE_MISS_COST_US
        voting_cost = updated_count * VOTE_COST_US * n_neighbors**0.5
        return MOVE_OVERHEAD_US + distance_cost + voting_cost

    def _reset_state(self) -> None:
        cache = self.cache
        cache.neighbours[:] = NO_NEIGHBOUR
        cache.distances[:] = INFINITE_DISTANCE
        cache.cache_radius[:] = INFINITE_DISTANCE
        cache.predictions[:] = 0
        cache.is_updated[:] = False
        cache.confusion_counts[:] = make_initial_confusion_counts(self.utilities)

    def _score_decisions(self, flipped_indices: np.ndarray, min_score: float) -> float:
        score, self._flipped_distances = kernels.score_move(
            self.data, self.cache, self.utilities, self.selected_mask, flipped_indices
        )
        self._flipped_indices = flipped_indices
        return score

    def _score_probabilities(self) -> float:
        sample_indices = self.objective.probability_samples.indices
        self._proposed_proba = self._proba.copy()
        return kernels.score_votes(
            self.data, self.cache, self.probability_targets, sample_indices, self._proposed_proba
        )

    def _commit_state(self) -> None:
        kernels.commit_move(
            self.data,
            self.cache,
            self.selected_mask,
            self._flipped_indices,
            self._flipped_distances,
        )
        if self._uses_probabilities:
            self._proba = self._proposed_proba


@cache_per_objective
def _centre_samples(objective: Objective) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre, and the centred validation samples with the axes (feature, sample)."""
    X = np.asarray(objective.validation_set.X, dtype=float)
    centre = X.mean(0).round()  # an integer offset improves float32 precision and preserves ties
    return centre, np.ascontiguousarray((X - centre).T, dtype=np.float32)
