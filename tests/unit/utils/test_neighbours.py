"""Neighbour searches on points along a line."""

import numpy as np
from scipy.spatial.distance import cdist

from isel_mlflow.utils.neighbours import find_class_neighbours, find_neighbours_with_distances

EMBEDDINGS = np.c_[[0.0, 1.0, 3.0, 7.0]]


def test_neighbours_are_sorted_by_distance_and_limited_to_row_count():
    distances, indices = find_neighbours_with_distances(EMBEDDINGS, np.c_[[2.5]], 10)
    assert indices.tolist() == [[2, 1, 0, 3]]
    np.testing.assert_allclose(distances, [[0.5, 1.5, 2.5, 4.5]])


def test_neighbours_match_exhaustive_search_over_several_batches():
    embeddings, queries = np.random.default_rng(0).normal(size=(2, 1500, 5))
    distances, _ = find_neighbours_with_distances(embeddings, queries, 7)
    np.testing.assert_allclose(distances, np.sort(cdist(queries, embeddings))[:, :7], atol=1e-4)


def test_class_neighbours_repeat_when_class_is_too_small():
    y, queries = np.array([0, 1, 0, 0]), np.c_[[6.0, 6.0]]
    indices = find_class_neighbours(EMBEDDINGS, y, queries, np.array([0, 1]), 2)
    assert indices.tolist() == [[3, 2], [1, 1]]
