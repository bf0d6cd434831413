"""The linear approximation of the objective that a target tree maximises."""

import numpy as np

from isel_mlflow.column_generation.target_tree.samples import LeafCriterion
from isel_mlflow.metrics import formulas
from isel_mlflow.objective.objective import Objective

PROBABILITY_METRIC_BRIER_FACTOR = 30  # the decisions are then only the secondary metric
MIN_CLASS_PROPORTION = 1e-3


def make_leaf_criterion(
    objective: Objective,
    class_decision_weights: np.ndarray | None,
    brier_weight: float,
    balancing_exponent: float,
    min_leaf_weight: float,
) -> LeafCriterion:
    """Approximate the metric by weighted errors, and ROC AUC by a Brier score.

    Parameters
    ----------
    class_decision_weights : ndarray or None
        The class weights under which a teacher's most probable class optimizes the metric.
    brier_weight : float
        The value of explaining all of the variance of the classes, in typical errors.
    balancing_exponent : float
        From 0 to 1; it weights rare classes where nothing else tells how the metric weights them.
    """
    metric = objective.metric
    proportions = objective.validation_set.class_proportions
    proportions = proportions.clip(MIN_CLASS_PROPORTION, 1 - MIN_CLASS_PROPORTION)
    if metric.kind == formulas.MEAN_UTILITY or metric.is_probability_metric:
        class_weights = np.ones(len(proportions))
    elif metric.scorer is None and class_decision_weights is not None:
        class_weights = class_decision_weights
    else:
        class_weights = proportions**-balancing_exponent
    class_weights = class_weights / (class_weights @ proportions)
    utility_matrix = objective.decision_metric.utility_matrix * class_weights[:, None]
    regrets = utility_matrix.diagonal()[:, None] - utility_matrix

    # ROC AUC is a mean over the classes, so each one's squared error is relative to its variance.
    brier_weights = 1 / (proportions * (1 - proportions))
    if metric.kind in (formulas.LOG_LOSS, formulas.BRIER):
        brier_weights[:] = brier_weights.min()
    brier_weights *= brier_weight * metric.scale / len(proportions)
    if metric.is_probability_metric:
        brier_weights *= PROBABILITY_METRIC_BRIER_FACTOR
    return LeafCriterion(
        utility_matrix=np.ascontiguousarray(utility_matrix, float),
        error_costs=regrets.sum(1).clip(0) / (len(proportions) - 1),
        brier_weights=brier_weights,
        min_leaf_weight=min_leaf_weight,
    )
