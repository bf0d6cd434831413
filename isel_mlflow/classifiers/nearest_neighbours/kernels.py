"""Compiled scoring of nearest-neighbour moves.

Evaluating a move updates only the samples whose votes can change. The other samples' neighbour
lists are updated when the move is applied.
"""

import numpy as np

from isel_mlflow.classifiers.incremental.probability_scoring import (
    ProbabilityTargets,
    score_probabilities,
)
from isel_mlflow.classifiers.incremental.state import (
    CURRENT,
    PREDICTED_WEIGHT,
    PROPOSED,
    TRUE_POSITIVE_WEIGHT,
    compute_proposed_mask,
)
from isel_mlflow.classifiers.incremental.utility_matrix import UtilityMatrix
from isel_mlflow.classifiers.nearest_neighbours.neighbour_cache import (
    NO_NEIGHBOUR,
    NeighbourCache,
    NeighbourData,
    compute_distances,
    look_up_distances,
    refill_neighbours,
    search_neighbours,
    update_neighbours,
)
from isel_mlflow.metrics.formulas import compute_confusion_score
from isel_mlflow.utils.jit import kernel

LOOKUP_COST_IN_FEATURES = 5  # scanning one cache entry costs as much as this many distance terms


@kernel(inline="always")
def _count_votes(data: NeighbourData, cache: NeighbourCache, sample: int, votes: np.ndarray) -> int:
    """Write the proposed model's votes for `sample`, and return the predicted class."""
    for k in range(len(votes)):
        votes[k] = 0
    has_exact_match = cache.distances[PROPOSED, sample, 0] == 0
    prediction = len(votes) - 1
    for rank in range(data.n_neighbors):
        distance, weight = cache.distances[PROPOSED, sample, rank], 1.0
        if data.is_distance_weighted and has_exact_match:
            weight = distance == 0  # as in scikit-learn, only exact matches vote
        elif data.is_distance_weighted:
            weight = 1 / (distance if data.is_manhattan else np.sqrt(distance))
        k = data.y[cache.neighbours[PROPOSED, sample, rank]]
        votes[k] += weight
        if votes[k] > votes[prediction] or (votes[k] == votes[prediction] and k < prediction):
            prediction = k
    return prediction


@kernel()
def _is_within_radius(flipped_distances: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Return, for each sample, whether any flipped row is within its `radius`."""
    is_within = np.zeros(len(radius), np.bool_)
    for i in range(len(flipped_distances)):
        for sample in range(len(radius)):
            is_within[sample] |= flipped_distances[i, sample] <= radius[sample]
    return is_within


@kernel()
def _find_affected_samples(
    data: NeighbourData,
    cache: NeighbourCache,
    flipped_indices: np.ndarray,
    flipped_distances: np.ndarray,
) -> np.ndarray:
    """Return the indices of the samples whose votes the move can change."""
    is_affected = _is_within_radius(flipped_distances, cache.kth_distance)
    flipped_classes = data.y[flipped_indices]
    if len(flipped_indices) and (flipped_classes == flipped_classes[0]).all():
        # A vote cannot change if all neighbours that could take part have the flipped class.
        flipped_class = flipped_classes[0]
        required_count = data.n_neighbors + len(flipped_indices)
        for sample in range(len(is_affected)):
            predicts_other_class = cache.predictions[CURRENT, sample] != flipped_class
            has_mixed_neighbours = cache.agreement_counts[sample] < required_count
            is_affected[sample] &= predicts_other_class | has_mixed_neighbours
    return np.flatnonzero(is_affected)


@kernel()
def score_move(
    data: NeighbourData,
    cache: NeighbourCache,
    utilities: UtilityMatrix,
    selected_mask: np.ndarray,
    flipped_indices: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Return the proposed decision score, and the (flipped row, sample) distances."""
    sample_count, n_features = len(cache.cache_radius), len(data.samples)
    proposed_mask = compute_proposed_mask(selected_mask, flipped_indices)
    flipped_distances = np.empty((len(flipped_indices), sample_count), np.float32)
    is_lookup_faster = n_features > LOOKUP_COST_IN_FEATURES * cache.neighbours.shape[2]
    for i, row in enumerate(flipped_indices):
        # A removal affects only the samples that have the row in their lists.
        if selected_mask[row] and is_lookup_faster:
            look_up_distances(cache, row, flipped_distances[i])
        else:
            compute_distances(data.samples, data.X[row], data.is_manhattan, flipped_distances[i])
    counts = cache.confusion_counts[PROPOSED]
    counts[:] = cache.confusion_counts[CURRENT]
    cache.is_updated[:] = False
    if proposed_mask.sum() < data.n_neighbors:
        return -np.inf, flipped_distances
    if cache.neighbours[CURRENT, 0, 0] == NO_NEIGHBOUR:  # the cache is empty after a reset
        sample_indices = np.arange(sample_count)
        cache.is_updated[:] = True
        search_neighbours(data, cache, sample_indices, proposed_mask)
    else:
        sample_indices = _find_affected_samples(data, cache, flipped_indices, flipped_distances)
        update_neighbours(cache, sample_indices, proposed_mask, flipped_indices, flipped_distances)
        refill_neighbours(data, cache, sample_indices, proposed_mask, data.n_neighbors)

    votes = np.empty(len(utilities.class_proportions))
    for sample in sample_indices:
        old_class = cache.predictions[CURRENT, sample]
        new_class = _count_votes(data, cache, sample, votes)
        cache.predictions[PROPOSED, sample] = new_class
        if new_class != old_class:
            counts[TRUE_POSITIVE_WEIGHT, old_class] -= utilities.values[old_class, sample]
            counts[TRUE_POSITIVE_WEIGHT, new_class] += utilities.values[new_class, sample]
            counts[PREDICTED_WEIGHT, old_class] -= utilities.sample_weight[sample]
            counts[PREDICTED_WEIGHT, new_class] += utilities.sample_weight[sample]
    score = compute_confusion_score(
        utilities.metric_kind,
        counts[TRUE_POSITIVE_WEIGHT],
        counts[PREDICTED_WEIGHT],
        utilities.class_proportions,
    )
    return score, flipped_distances


@kernel(error_model="numpy")
def score_votes(
    data: NeighbourData,
    cache: NeighbourCache,
    targets: ProbabilityTargets,
    sample_indices: np.ndarray,
    proba: np.ndarray,
) -> float:
    """Update `proba` (class, sample) from the current to the proposed model, and score it."""
    votes = np.empty(len(proba))
    for i, sample in enumerate(sample_indices):
        if cache.is_updated[sample]:
            _count_votes(data, cache, sample, votes)
            total_votes = votes.sum()
            for k in range(len(votes)):
                proba[k, i] = votes[k] / total_votes
    return score_probabilities(targets, proba.copy())


@kernel()
def commit_move(
    data: NeighbourData,
    cache: NeighbourCache,
    proposed_mask: np.ndarray,
    flipped_indices: np.ndarray,
    flipped_distances: np.ndarray,
) -> None:
    """Complete the proposed neighbour lists, and copy them to the current state."""
    neighbours, predictions = cache.neighbours, cache.predictions
    for sample in np.flatnonzero(cache.is_updated):
        predictions[CURRENT, sample] = predictions[PROPOSED, sample]
    is_stale = _is_within_radius(flipped_distances, cache.cache_radius) & ~cache.is_updated
    stale_indices = np.flatnonzero(is_stale)
    update_neighbours(cache, stale_indices, proposed_mask, flipped_indices, flipped_distances)
    sample_indices = np.flatnonzero(cache.is_updated)
    # With one extra neighbour, evaluating a single removal never requires a search.
    refill_neighbours(data, cache, sample_indices, proposed_mask, data.n_neighbors + 1)
    for sample in sample_indices:
        agreement_count, prediction = 0, predictions[CURRENT, sample]
        for rank in range(neighbours.shape[2]):
            row = neighbours[PROPOSED, sample, rank]
            neighbours[CURRENT, sample, rank] = row
            cache.distances[CURRENT, sample, rank] = cache.distances[PROPOSED, sample, rank]
            if agreement_count == rank and row != NO_NEIGHBOUR and data.y[row] == prediction:
                agreement_count += 1
        cache.agreement_counts[sample] = agreement_count
        cache.cache_radius[sample] = cache.proposed_radius[sample]
        cache.kth_distance[sample] = cache.distances[PROPOSED, sample, data.n_neighbors - 1]
    cache.confusion_counts[CURRENT] = cache.confusion_counts[PROPOSED]
