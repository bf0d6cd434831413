"""A fast model of the training labels as they are, with their systematic errors."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from isel_mlflow.problem import FittedClassifier, Folds
from isel_mlflow.teacher.base_learners import get_l2_penalty_params

TOTAL_TREE_COUNT = 120  # divided among the folds
MIN_TREES_PER_FOLD = 10
MIN_SAMPLES_LEAF = 3
MAX_ROWS_PER_TREE = 8000
MAX_FEATURE_FRACTION = 0.3
L2_STRENGTH = 20.0


@dataclass(frozen=True)
class NoisyLabelModel:
    """One forest per fold, and a linear model whose logits serve as features.

    Wrong labels mislead a model's decisions, but its important features and discriminant
    directions remain informative.
    """

    forests: list[FittedClassifier]
    linear_model: LogisticRegression

    @property
    def feature_importances(self) -> np.ndarray:
        """The forests' mean impurity importance of each embedding dimension."""
        importances = [forest.model.feature_importances_ for forest in self.forests]
        return np.nan_to_num(importances).mean(0)

    def predict_proba(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the probability of each training label."""
        return np.mean([forest.predict_proba(embeddings) for forest in self.forests], axis=0)

    def compute_logits(self, embeddings: np.ndarray) -> np.ndarray:
        """Return the linear model's logits, in at least one column."""
        return self.linear_model.decision_function(embeddings).reshape(len(embeddings), -1)


def fit_noisy_label_model(
    embeddings: np.ndarray,
    y: np.ndarray,
    is_validation: np.ndarray,
    n_classes: int,
    folds: Folds,
    seed: int,
) -> tuple[NoisyLabelModel, np.ndarray]:
    """Fit on the rows that are not validation rows.

    Returns
    -------
    model : NoisyLabelModel
    proba : ndarray of shape (n_rows, n_classes)
        Out of fold for each row that a fold holds out, validation rows included.
    """
    tree_count = max(MIN_TREES_PER_FOLD, TOTAL_TREE_COUNT // len(folds))
    proba = np.zeros((len(y), n_classes))
    forests = []
    for fold_index, (train_indices, holdout_indices) in enumerate(folds):
        train_indices = train_indices[~is_validation[train_indices]]
        if not len(train_indices):
            continue
        forest = _make_forest(tree_count, len(train_indices), seed=(seed + fold_index) % 2**32)
        forest.fit(embeddings[train_indices], y[train_indices])
        forests.append(FittedClassifier(forest, forest.classes_, n_classes))
        proba[holdout_indices] = forests[-1].predict_proba(embeddings[holdout_indices])
    linear_model = LogisticRegression(**get_l2_penalty_params(L2_STRENGTH))
    linear_model.fit(embeddings[~is_validation], y[~is_validation])
    model = NoisyLabelModel(forests, linear_model)
    # Folds by time never hold out the earliest rows.
    is_missing = ~proba.any(1)
    if is_missing.any():
        proba[is_missing] = model.predict_proba(embeddings[is_missing])
    return model, proba


def _make_forest(tree_count: int, row_count: int, seed: int) -> ExtraTreesClassifier:
    is_subsampled = row_count > MAX_ROWS_PER_TREE
    return ExtraTreesClassifier(
        tree_count,
        min_samples_leaf=MIN_SAMPLES_LEAF,
        max_features=MAX_FEATURE_FRACTION,
        bootstrap=is_subsampled,
        max_samples=MAX_ROWS_PER_TREE if is_subsampled else None,
        random_state=seed,
    )
