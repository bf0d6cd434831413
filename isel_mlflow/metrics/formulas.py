"""Compiled metric formulas, shared by `Metric` and the incremental move evaluators."""

import numpy as np

from isel_mlflow.utils.jit import kernel

# The values of `Metric.kind`: confusion matrix metrics, probability metrics, and any scorer.
MEAN_UTILITY, BALANCED_ACCURACY, CLASS_BALANCE_ACCURACY, MACRO_F1, MCC = range(5)
ROC_AUC, AVERAGE_PRECISION, LOG_LOSS, BRIER = range(5, 9)
SCORER = 9

EPSILON = 1e-12
MIN_PROBABILITY = float(np.finfo(float).eps)


@kernel()
def compute_confusion_score(
    kind: int, true_positives: np.ndarray, predicted: np.ndarray, actual: np.ndarray
) -> float:
    """Compute a metric from the diagonal, column sums and row sums of a confusion matrix.

    The matrix must be normalized to a total of 1.
    """
    if kind == MEAN_UTILITY:
        return float(true_positives.sum())
    if kind == MCC:
        variance_product = (1 - (predicted * predicted).sum()) * (1 - (actual * actual).sum())
        if variance_product <= EPSILON:
            return 0.0
        covariance = true_positives.sum() - (predicted * actual).sum()
        return float(covariance / np.sqrt(variance_product))
    score_sum, class_count = 0.0, 0
    for class_code in range(len(true_positives)):
        if kind == BALANCED_ACCURACY:
            denominator = actual[class_code]
        elif kind == CLASS_BALANCE_ACCURACY:
            denominator = max(actual[class_code], predicted[class_code])
        else:
            denominator = (actual[class_code] + predicted[class_code]) / 2
        if denominator > EPSILON:
            score_sum += true_positives[class_code] / denominator
            class_count += 1
    return score_sum / class_count


@kernel()
def compute_curve_area(kind: int, positive_weight: np.ndarray, total_weight: np.ndarray) -> float:
    """Compute one class's ROC AUC or average precision; NaN without positives or negatives.

    The arrays have one entry per group of tied scores, in order of increasing score.
    """
    area = cumulative_positive = cumulative_total = 0.0
    for group in range(len(total_weight) - 1, -1, -1):
        if total_weight[group] <= 0:
            continue
        if kind == ROC_AUC:
            negative_weight = total_weight[group] - positive_weight[group]
            area += negative_weight * (cumulative_positive + positive_weight[group] / 2)
        cumulative_positive += positive_weight[group]
        cumulative_total += total_weight[group]
        if kind == AVERAGE_PRECISION:
            area += positive_weight[group] * cumulative_positive / cumulative_total
    cumulative_negative = cumulative_total - cumulative_positive
    if min(cumulative_positive, cumulative_negative) <= EPSILON * cumulative_total:
        return np.nan
    if kind == ROC_AUC:
        area /= cumulative_negative
    return area / cumulative_positive


@kernel()
def compute_probability_score(
    kind: int, proba: np.ndarray, weighted_labels: np.ndarray, sample_weight: np.ndarray
) -> float:
    """Compute the negated log loss or Brier score. The Brier score is halved for two classes.

    `proba` and `weighted_labels` have the shape (n_classes, n_samples).
    """
    score = 0.0
    for class_code in range(len(proba)):
        for sample in range(len(sample_weight)):
            probability = np.float64(proba[class_code, sample])
            label_weight = weighted_labels[class_code, sample]
            if kind == LOG_LOSS:
                score += label_weight * np.log(max(probability, MIN_PROBABILITY))
            else:
                weighted_square = sample_weight[sample] * probability * probability
                score += label_weight * (2 * probability - 1) - weighted_square
    if kind == BRIER and len(proba) == 2:
        score /= 2
    return score / sample_weight.sum()
