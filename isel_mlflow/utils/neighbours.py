"""Brute-force nearest neighbour search. All results are ordered by increasing distance."""

import numpy as np
from sklearn.utils import gen_batches

from isel_mlflow.utils.jit import kernel

# A tile of dot products fits in the CPU cache.
TILE_QUERY_COUNT = 128
TILE_POINT_COUNT = 1024
BLOCK_SIZE = 64  # points that one vectorised comparison rejects together


def find_neighbours(
    embeddings: np.ndarray, queries: np.ndarray, neighbour_count: int
) -> np.ndarray:
    """Return the indices of each query's nearest rows, at most `neighbour_count` of them."""
    # scikit-learn's search computes in float64, which takes more than twice as long. The shuffle
    # keeps insertions rare if the rows are sorted.
    order = np.random.default_rng(0).permutation(len(embeddings))
    points = np.asarray(embeddings, np.float32)[order]
    queries = np.asarray(queries, np.float32)
    half_norms = np.einsum("ij,ij->i", points, points) / 2
    indices = np.zeros((len(queries), min(neighbour_count, len(points))), np.intp)
    keys = np.full(indices.shape, np.inf, np.float32)
    for tile in gen_batches(len(points), TILE_POINT_COUNT):
        tile_points = np.ascontiguousarray(points[tile].T)
        for batch in gen_batches(len(queries), TILE_QUERY_COUNT):
            dot_products = queries[batch] @ tile_points
            _insert_nearest(dot_products, half_norms[tile], tile.start, keys[batch], indices[batch])
    return order[indices]


def find_neighbours_with_distances(
    embeddings: np.ndarray, queries: np.ndarray, neighbour_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and the indices of the rows that `find_neighbours` finds."""
    indices = find_neighbours(embeddings, queries, neighbour_count)
    distances = [np.linalg.norm(embeddings[ranked] - queries, axis=1) for ranked in indices.T]
    return np.column_stack(distances), indices


def find_class_neighbours(
    embeddings: np.ndarray,
    y: np.ndarray,
    queries: np.ndarray,
    query_classes: np.ndarray,
    neighbour_count: int,
) -> np.ndarray:
    """Return the indices of each query's nearest rows within its class.

    The indices repeat cyclically if the class has fewer than `neighbour_count` rows.
    """
    neighbour_indices = np.empty((len(queries), neighbour_count), np.intp)
    for class_code in np.unique(query_classes):
        class_indices = np.flatnonzero(y == class_code)
        query_mask = query_classes == class_code
        nearest = find_neighbours(embeddings[class_indices], queries[query_mask], neighbour_count)
        ranks = np.arange(neighbour_count) % nearest.shape[1]
        neighbour_indices[query_mask] = class_indices[nearest[:, ranks]]
    return neighbour_indices


@kernel()
def _insert_nearest(
    dot_products: np.ndarray,
    half_norms: np.ndarray,
    first_index: int,
    keys: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Merge a tile of points into each query's list, sorted by |point|² / 2 - query·point."""
    last_rank = keys.shape[1] - 1
    for query in range(len(keys)):
        products, max_key = dot_products[query], keys[query, last_rank]
        if not _has_smaller_key(half_norms, products, 0, len(products), max_key):
            continue
        for start in range(0, len(products), BLOCK_SIZE):
            stop = min(start + BLOCK_SIZE, len(products))
            if not _has_smaller_key(half_norms, products, start, stop, max_key):
                continue
            for point in range(start, stop):
                key = half_norms[point] - products[point]
                if key < max_key:
                    rank = last_rank
                    while rank and keys[query, rank - 1] > key:
                        keys[query, rank] = keys[query, rank - 1]
                        indices[query, rank] = indices[query, rank - 1]
                        rank -= 1
                    keys[query, rank], indices[query, rank] = key, first_index + point
                    max_key = keys[query, last_rank]


@kernel(inline="always")
def _has_smaller_key(
    half_norms: np.ndarray, products: np.ndarray, start: int, stop: int, max_key: np.float32
) -> bool:
    is_found = False
    for point in range(np.uintp(start), np.uintp(stop)):  # unsigned indices vectorise
        is_found |= half_norms[point] - products[point] < max_key
    return is_found
