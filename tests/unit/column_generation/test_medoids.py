import numpy as np

from isel_mlflow.column_generation.medoids import find_medoids


def test_medoids_are_the_central_rows_of_the_clusters_in_each_class():
    embeddings = np.array([[centre + step] for centre in (0.0, 10, 20, 30) for step in (-1, 0, 1)])
    y = np.repeat([0, 1], 6)
    indices = find_medoids(embeddings, y, np.array([2, 2]), np.random.default_rng(0))
    assert indices.tolist() == [1, 4, 7, 10]
