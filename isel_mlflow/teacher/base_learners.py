"""The base learners of the ensemble teacher. Each is fitted on embeddings and class codes."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
lazy from xgboost import XGBClassifier

from isel_mlflow.teacher.laplacian_ridge import LaplacianRidge
from isel_mlflow.teacher.rbf_svm import RbfSvm

MAX_KERNEL_METHOD_ROWS = 2000  # the cost of kernel methods is quadratic in the row count
UNCALIBRATED_LEARNERS = ("regularised_svm", "flexible_svm", "laplacian_ridge", "naive_bayes")
# Above this product of rows and classes, `min_samples_leaf` grows to bound the forest's memory.
MAX_FOREST_CELLS = 500_000
TOTAL_BOOSTED_TREES = 400  # over all classes
MIN_BOOSTING_ROUNDS = 5
MAX_BOOSTING_ROUNDS = 100
SMALL_SAMPLE_BOOSTED_TREES = 60  # over all classes
SMALL_SAMPLE_MIN_ROUNDS = 15
SMALL_SAMPLE_TOTAL_STEP = 6  # the learning rate times the number of rounds
STRONG_L2_PENALTY = 10
WEAK_L2_PENALTY = 0.1


def make_base_learners(embeddings: np.ndarray, n_classes: int, seed: int) -> dict[str, Any]:
    """Return the unfitted base learners that suit the row count of `embeddings`, by name."""
    if len(embeddings) > MAX_KERNEL_METHOD_ROWS:
        return _make_large_sample_learners(len(embeddings), n_classes, seed)
    return _make_small_sample_learners(embeddings, n_classes, seed)


def get_l2_penalty_params(strength: float) -> dict[str, float]:
    """Return the `LogisticRegression` parameters for an L2 penalty of `strength`."""
    # scikit-learn 1.10 deprecates `C` in favour of its reciprocal, `alpha`.
    if "alpha" in LogisticRegression().get_params():
        return {"alpha": strength}
    return {"C": 1 / strength}


def _make_large_sample_learners(row_count: int, n_classes: int, seed: int) -> dict[str, Any]:
    min_samples_leaf = 1 + row_count * n_classes // MAX_FOREST_CELLS
    trees_per_class = TOTAL_BOOSTED_TREES // n_classes
    round_count = int(np.clip(trees_per_class, MIN_BOOSTING_ROUNDS, MAX_BOOSTING_ROUNDS))
    learning_rate = 0.15 if n_classes == 2 else 0.3
    return {
        "extra_trees": ExtraTreesClassifier(
            n_estimators=40, min_samples_leaf=min_samples_leaf, random_state=seed
        ),
        "xgboost": _make_xgboost(
            seed, n_estimators=round_count, learning_rate=learning_rate, max_depth=6
        ),
        "regularised_logistic": LogisticRegression(**get_l2_penalty_params(STRONG_L2_PENALTY)),
    }


def _make_small_sample_learners(
    embeddings: np.ndarray, n_classes: int, seed: int
) -> dict[str, Any]:
    round_count = max(SMALL_SAMPLE_BOOSTED_TREES // n_classes, SMALL_SAMPLE_MIN_ROUNDS)
    learning_rate = SMALL_SAMPLE_TOTAL_STEP / round_count
    total_variance = float(embeddings.var(0).sum()) or 1.0
    gamma = 1 / total_variance
    return {
        "xgboost": _make_xgboost(
            seed, n_estimators=round_count, learning_rate=learning_rate, max_depth=4, max_bin=32
        ),
        "regularised_logistic": LogisticRegression(**get_l2_penalty_params(STRONG_L2_PENALTY)),
        "flexible_logistic": LogisticRegression(**get_l2_penalty_params(WEAK_L2_PENALTY), tol=1e-3),
        "regularised_svm": RbfSvm(C=1, gamma=gamma),
        "flexible_svm": RbfSvm(C=20, gamma=gamma / 2),
        "laplacian_ridge": LaplacianRidge(random_state=seed),
        "naive_bayes": GaussianNB(var_smoothing=0.05),
    }


def _make_xgboost(seed: int, **params: Any) -> Any:
    return XGBClassifier(colsample_bynode=0.4, subsample=0.8, n_jobs=1, random_state=seed, **params)
