"""Class-wise medoids: within each class, the rows nearest to the k-means centroids."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin

from isel_mlflow.column_generation.seeding import draw_seed

MAX_ROWS_PER_CLUSTER = 20  # bounds the sample that k-means is fitted on
MAX_KMEANS_ITERATIONS = 10
MAX_KMEANS_PLUS_PLUS_CLUSTERS = 300  # above this, k-means++ costs more than the iterations


def find_medoids(
    embeddings: np.ndarray, y: np.ndarray, medoid_counts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the ascending indices of at most `medoid_counts[k]` medoids of each class k."""
    medoid_indices = [np.empty(0, int)]
    for class_code in np.unique(y):
        cluster_count = int(medoid_counts[class_code])
        class_indices = rng.permutation(np.flatnonzero(y == class_code))
        indices = class_indices[: cluster_count * MAX_ROWS_PER_CLUSTER]
        if len(indices) > cluster_count:
            kmeans = KMeans(
                cluster_count,
                init="k-means++" if cluster_count <= MAX_KMEANS_PLUS_PLUS_CLUSTERS else "random",
                n_init=1,
                max_iter=MAX_KMEANS_ITERATIONS,
                random_state=draw_seed(rng),
            )
            centroids = kmeans.fit(embeddings[indices]).cluster_centers_
            indices = indices[pairwise_distances_argmin(centroids, embeddings[indices])]
        medoid_indices.append(indices)
    return np.unique(np.concatenate(medoid_indices))
