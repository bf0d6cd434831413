"""Compiled maintenance of each validation sample's sorted list of nearest selected rows."""

from typing import NamedTuple

import numpy as np

from isel_mlflow.classifiers.incremental.state import CURRENT, PROPOSED
from isel_mlflow.utils.jit import kernel

NO_NEIGHBOUR = -1
INFINITE_DISTANCE = np.float32(np.inf)
BLOCK_SIZE = 1024  # partial distances that fit in the L1 cache
UNROLLED_FEATURES = 4  # added to a partial distance between its load and its store


class NeighbourData(NamedTuple):
    """The pool, the validation samples and the estimator's parameters."""

    X: np.ndarray  # (row, feature)
    y: np.ndarray
    samples: np.ndarray  # (feature, sample)
    n_neighbors: int
    is_distance_weighted: bool
    is_manhattan: bool


class NeighbourCache(NamedTuple):
    """Each sample's nearest selected rows and its prediction. Euclidean distances are squared."""

    neighbours: np.ndarray  # (state, sample, rank)
    distances: np.ndarray  # (state, sample, rank)
    cache_radius: np.ndarray  # (sample,): every selected row closer than this is in the list
    proposed_radius: np.ndarray  # (sample,): `cache_radius` of the proposed list
    kth_distance: np.ndarray  # (sample,): the distance of the last neighbour that votes
    agreement_counts: np.ndarray  # (sample,): leading neighbours that have the predicted class
    predictions: np.ndarray  # (state, sample)
    is_updated: np.ndarray  # (sample,): whether the proposed list is valid
    confusion_counts: np.ndarray  # (state, confusion row, class)


@kernel(fastmath={"contract"})
def compute_distances(
    points: np.ndarray, query: np.ndarray, is_manhattan: bool, out: np.ndarray
) -> None:
    """Write the distances from `query` to `points`, which has the axes (feature, point)."""
    out[:] = 0
    for start in range(0, len(out), BLOCK_SIZE):
        block = out[start : start + BLOCK_SIZE]
        unrolled_count = 0 if is_manhattan else len(points) - len(points) % UNROLLED_FEATURES
        for j in range(0, unrolled_count, UNROLLED_FEATURES):
            for i in range(np.uintp(start), np.uintp(start + len(block))):  # unsigned vectorises
                total = out[i]
                for offset in range(UNROLLED_FEATURES):
                    difference = points[j + offset, i] - query[j + offset]
                    total += difference * difference
                out[i] = total
        for j in range(unrolled_count, len(points)):
            query_value, values = query[j], points[j, start : start + BLOCK_SIZE]
            if is_manhattan:
                for i in range(len(block)):
                    block[i] += abs(values[i] - query_value)
            else:
                for i in range(len(block)):
                    block[i] += (values[i] - query_value) * (values[i] - query_value)


@kernel()
def look_up_distances(cache: NeighbourCache, row: int, out: np.ndarray) -> None:
    """Write the cached distance from `row` to each sample, or infinity if it is not cached."""
    neighbours, distances = cache.neighbours[CURRENT].ravel(), cache.distances[CURRENT].ravel()
    out[:] = INFINITE_DISTANCE
    for i in range(len(neighbours)):
        if neighbours[i] == row:
            out[i // cache.neighbours.shape[2]] = distances[i]


@kernel(inline="always")
def _insert_neighbour(
    neighbours: np.ndarray, distances: np.ndarray, sample: int, row: int, distance: float
) -> None:
    """Insert `row` into the list of `sample`, which is sorted by distance and then by row."""
    capacity = neighbours.shape[1]
    rank = capacity
    while rank:
        previous = distances[sample, rank - 1]
        if previous < distance or (previous == distance and neighbours[sample, rank - 1] < row):
            break
        rank -= 1
        if rank + 1 < capacity:
            neighbours[sample, rank + 1] = neighbours[sample, rank]
            distances[sample, rank + 1] = previous
    if rank < capacity:
        neighbours[sample, rank] = row
        distances[sample, rank] = distance


@kernel(inline="always")
def _copy_retained_neighbours(
    cache: NeighbourCache, sample: int, proposed_mask: np.ndarray
) -> None:
    """Initialise the proposed list of `sample` with the current neighbours that stay selected."""
    neighbours, distances, retained_count = cache.neighbours, cache.distances, 0
    for rank in range(neighbours.shape[2]):
        row = neighbours[CURRENT, sample, rank]
        if row != NO_NEIGHBOUR and proposed_mask[row]:
            neighbours[PROPOSED, sample, retained_count] = row
            distances[PROPOSED, sample, retained_count] = distances[CURRENT, sample, rank]
            retained_count += 1
    for rank in range(retained_count, neighbours.shape[2]):
        neighbours[PROPOSED, sample, rank] = NO_NEIGHBOUR
        distances[PROPOSED, sample, rank] = INFINITE_DISTANCE
    cache.proposed_radius[sample] = cache.cache_radius[sample]


@kernel(fastmath={"nnan", "nsz"})
def _compute_search_radius(distances: np.ndarray, neighbour_count: int) -> np.float32:
    """Return a radius that contains `neighbour_count` rows: the largest of as many block minima."""
    block_size = len(distances) // neighbour_count
    if not block_size:
        return INFINITE_DISTANCE
    radius = np.float32(0)
    for start in range(0, block_size * neighbour_count, block_size):
        block, min_distance = distances[start : start + block_size], INFINITE_DISTANCE
        for i in range(block_size):
            min_distance = min(min_distance, block[i])
        radius = max(radius, min_distance)
    return radius


@kernel()
def search_neighbours(
    data: NeighbourData,
    cache: NeighbourCache,
    sample_indices: np.ndarray,
    proposed_mask: np.ndarray,
) -> None:
    """Build the proposed lists of `sample_indices` by brute-force search."""
    row_indices, n_features = np.flatnonzero(proposed_mask), data.X.shape[1]
    points = np.empty((n_features, len(row_indices)), np.float32)
    for i, row in enumerate(row_indices):
        for j in range(n_features):
            points[j, i] = data.X[row, j]
    neighbours, distances = cache.neighbours[PROPOSED], cache.distances[PROPOSED]
    row_distances = np.empty(len(row_indices), np.float32)
    query = np.empty(n_features, np.float32)
    for sample in sample_indices:
        for j in range(n_features):
            query[j] = data.samples[j, sample]
        compute_distances(points, query, data.is_manhattan, row_distances)
        neighbours[sample], distances[sample] = NO_NEIGHBOUR, INFINITE_DISTANCE
        radius = _compute_search_radius(row_distances, neighbours.shape[1])
        for i in range(len(row_indices)):
            if row_distances[i] <= radius:
                _insert_neighbour(neighbours, distances, sample, row_indices[i], row_distances[i])
                radius = min(radius, distances[sample, -1])
        cache.proposed_radius[sample] = distances[sample, -1]


@kernel()
def update_neighbours(
    cache: NeighbourCache,
    sample_indices: np.ndarray,
    proposed_mask: np.ndarray,
    flipped_indices: np.ndarray,
    flipped_distances: np.ndarray,
) -> None:
    """Build the proposed lists of `sample_indices` from their current lists and the move."""
    neighbours, distances = cache.neighbours[PROPOSED], cache.distances[PROPOSED]
    radius = cache.proposed_radius
    for sample in sample_indices:
        cache.is_updated[sample] = True
        _copy_retained_neighbours(cache, sample, proposed_mask)
        for i, row in enumerate(flipped_indices):
            if proposed_mask[row] and flipped_distances[i, sample] <= radius[sample]:
                _insert_neighbour(neighbours, distances, sample, row, flipped_distances[i, sample])
                radius[sample] = min(radius[sample], distances[sample, -1])


@kernel()
def refill_neighbours(
    data: NeighbourData,
    cache: NeighbourCache,
    sample_indices: np.ndarray,
    proposed_mask: np.ndarray,
    min_count: int,
) -> None:
    """Rebuild the proposed lists that have fewer than `min_count` rows and may omit others."""
    needs_search = np.zeros(len(sample_indices), np.bool_)
    for i, sample in enumerate(sample_indices):
        is_short = cache.neighbours[PROPOSED, sample, min_count - 1] == NO_NEIGHBOUR
        needs_search[i] = is_short and cache.proposed_radius[sample] < INFINITE_DISTANCE
    if needs_search.any():
        search_neighbours(data, cache, sample_indices[needs_search], proposed_mask)
