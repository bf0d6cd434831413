"""Each training row's distance to its class, overlap with other classes, and 2-D projection."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from isel_mlflow.selection import SelectionContext
from isel_mlflow.teacher.base import PREDICTION_BATCH_SIZE
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows
from isel_mlflow.utils.neighbours import find_neighbours_with_distances

NEIGHBOUR_COUNT = 5
MIN_REFERENCE_ROWS = 1000
MAX_REFERENCE_ROWS = 3000
TARGET_DISTANCE_COUNT = 150_000_000  # training rows times reference rows
MIN_REFERENCE_ROWS_PER_CLASS = 50
PROJECTION_DIMENSION = 2


@dataclass(frozen=True)
class _ReferenceSample:
    embeddings: np.ndarray
    row_indices: np.ndarray

    def find_other_neighbours(
        self, queries: np.ndarray, query_row_indices: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and row indices, excluding the query row unless it is the only one."""
        distances, offsets = find_neighbours_with_distances(
            self.embeddings, queries, NEIGHBOUR_COUNT + 1
        )
        neighbours = self.row_indices[offsets]
        order = np.argsort(neighbours == query_row_indices[:, None], axis=1, kind="stable")
        order = order[:, : max(1, offsets.shape[1] - 1)]
        return np.take_along_axis(distances, order, 1), np.take_along_axis(neighbours, order, 1)


def compute_row_geometry(context: SelectionContext) -> pd.DataFrame:
    """Return the columns `isolation`, `overlap`, `map_x` and `map_y`."""
    problem, seed = context.problem, context.config.seed
    X, y = problem.X, problem.y
    rng = np.random.default_rng(seed)
    sample_size = np.clip(TARGET_DISTANCE_COUNT // len(y), MIN_REFERENCE_ROWS, MAX_REFERENCE_ROWS)
    sample_indices = draw_stratified_sample(y, int(sample_size), rng, MIN_REFERENCE_ROWS_PER_CLASS)
    embedder = context.source.get_embedder(problem, sample_indices, seed)
    embeddings = embedder.transform(take_rows(X, sample_indices))
    pca = PCA(min(PROJECTION_DIMENSION, *embeddings.shape), random_state=0).fit(embeddings)
    reference = _ReferenceSample(embeddings, sample_indices)

    isolation, overlap = np.zeros((2, len(y)))
    projection = np.zeros((len(y), PROJECTION_DIMENSION))
    for class_code in np.unique(y):
        class_indices = np.flatnonzero(y == class_code)
        is_in_class = y[sample_indices] == class_code
        class_reference = _ReferenceSample(embeddings[is_in_class], sample_indices[is_in_class])
        batch_count = 1 + len(class_indices) // PREDICTION_BATCH_SIZE
        for row_indices in np.array_split(class_indices, batch_count):
            queries = embedder.transform(take_rows(X, row_indices))
            distances, _ = class_reference.find_other_neighbours(queries, row_indices)
            _, neighbours = reference.find_other_neighbours(queries, row_indices)
            isolation[row_indices] = distances.mean(1)
            overlap[row_indices] = (y[neighbours] != class_code).mean(1)
            projection[row_indices, : pca.n_components_] = pca.transform(queries)
        # The mean, because duplicate rows would bring the median close to zero.
        isolation[class_indices] /= isolation[class_indices].mean() or 1.0
    map_x, map_y = projection.T
    return pd.DataFrame(
        {"isolation": isolation, "overlap": overlap, "map_x": map_x, "map_y": map_y}
    )
