"""The rows from which columns are drawn, and the constraints that every column satisfies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isel_mlflow.column_generation.budget import SearchBudget
from isel_mlflow.column_generation.row_limits import DEFAULT_COLUMN_BUDGET
from isel_mlflow.objective.sources.base import ValidationSource
from isel_mlflow.problem import Problem
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.teacher.sampling import MAX_TEACHER_ROWS, MIN_ROWS_PER_CLASS
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows

TIME_LIMITED_POOL_SIZE = 10_000
MIN_COLUMN_ROWS_PER_CLASS = 3  # in a random column, for each class that has this many
MAX_LABEL_ODDS = 10  # higher odds do not raise a row's priority
TIE_BREAKING_NOISE = 1e-3


@dataclass(frozen=True)
class CandidatePool:
    """All training rows, or a stratified sample of a large dataset.

    `row_indices` are indices into the training rows; `pool_indices` are indices into the pool.
    """

    problem: Problem
    validation_source: ValidationSource
    row_indices: np.ndarray
    min_rows: int
    column_budget: int

    def __len__(self) -> int:
        return len(self.row_indices)

    @cached_property
    def y(self) -> np.ndarray:
        """Each row's class code."""
        return self.problem.y[self.row_indices]

    @cached_property
    def protected_mask(self) -> np.ndarray:
        """Whether each row must be in every column."""
        return np.isin(self.y, self.problem.protected_classes)

    @cached_property
    def label_odds(self) -> np.ndarray | None:
        """The odds that each row's label is correct, if the validation source estimates them."""
        return self.validation_source.get_label_odds(self.row_indices)

    @cached_property
    def embedder(self) -> FeatureEmbedder:
        """The transformer into the space in which distances are measured."""
        sample = draw_stratified_sample(self.y, MAX_TEACHER_ROWS, np.random.default_rng(0))
        return self.validation_source.get_embedder(self.problem, self.row_indices[sample], seed=0)

    @cached_property
    def embeddings(self) -> np.ndarray:
        """Each row's embedding."""
        return self.embedder.transform(take_rows(self.problem.X, self.row_indices))

    def find_pool_indices(self, row_indices: np.ndarray) -> np.ndarray:
        """Return the pool indices of those `row_indices` that are in the pool."""
        return np.flatnonzero(np.isin(self.row_indices, row_indices, assume_unique=True))

    def repair_column(self, pool_indices: np.ndarray, priorities: np.ndarray) -> np.ndarray:
        """Return pool indices that include every class and protected row, within the size limits.

        Rows with high `priorities` are added first, and rows with low ones are dropped first.
        """
        if self.problem.protected_classes:
            priorities = np.where(self.protected_mask, np.inf, priorities)
            pool_indices = np.union1d(pool_indices, np.flatnonzero(self.protected_mask))
        if len(pool_indices) < self.min_rows:
            pool_indices = np.union1d(pool_indices, np.argsort(-priorities)[: self.min_rows])
        return enforce_class_coverage(pool_indices, self.y, priorities, self.column_budget)

    def subsample_column(
        self, pool_indices: np.ndarray, rng: np.random.Generator, target_size: int | None = None
    ) -> np.ndarray:
        """Return the row indices of a feasible, stratified sample of `pool_indices`."""
        size_limit = len(self) if target_size is None else target_size
        sample_size = min(size_limit, self.column_budget)
        sample = draw_stratified_sample(
            self.y[pool_indices], sample_size, rng, MIN_COLUMN_ROWS_PER_CLASS
        )
        priorities = rng.random(len(self)) * TIE_BREAKING_NOISE
        if self.label_odds is not None:
            priorities += self.label_odds.clip(max=MAX_LABEL_ODDS)
        return self.row_indices[self.repair_column(pool_indices[sample], priorities)]


def build_candidate_pool(
    problem: Problem,
    validation_source: ValidationSource,
    budget: SearchBudget,
    seed: int,
    has_time_limit: bool,
) -> CandidatePool:
    """Sample the rows that a search may select. Protected rows are always included."""
    default_size = TIME_LIMITED_POOL_SIZE if has_time_limit else DEFAULT_COLUMN_BUDGET
    pool_size = max(budget.column_budget, default_size)
    rng = np.random.default_rng(seed)
    row_indices = draw_stratified_sample(problem.y, pool_size, rng, MIN_ROWS_PER_CLASS)
    if problem.protected_classes:
        protected_indices = np.flatnonzero(np.isin(problem.y, problem.protected_classes))
        row_indices = np.union1d(row_indices, protected_indices)
    return CandidatePool(
        problem, validation_source, row_indices, budget.min_rows, budget.column_budget
    )


def enforce_class_coverage(
    indices: np.ndarray, y: np.ndarray, priorities: np.ndarray, max_size: int
) -> np.ndarray:
    """Add each missing class's best row, drop the worst rows above `max_size`, and sort."""
    class_counts = np.bincount(y[indices], minlength=y.max() + 1)
    added_indices = []
    for missing_class in np.flatnonzero(class_counts == 0):
        class_indices = np.flatnonzero(y == missing_class)
        added_indices.append(class_indices[priorities[class_indices].argmax()])
    indices = np.append(indices, added_indices).astype(np.int64)
    if len(indices) > max_size:
        indices = indices[np.argsort(-priorities[indices], kind="stable")]
        _, best_per_class = np.unique(y[indices], return_index=True)
        is_droppable = np.ones(len(indices), bool)
        is_droppable[best_per_class] = False
        indices = indices[np.argsort(is_droppable, kind="stable")[:max_size]]
    return np.sort(indices)
