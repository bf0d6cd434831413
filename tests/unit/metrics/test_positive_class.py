"""The class that a two-class metric scores, and the metric "auto"."""

import numpy as np
import pytest
from sklearn import metrics

from isel_mlflow.exceptions import InputError
from isel_mlflow.metrics.metric import make_metric, resolve_auto_metric

CLASSES = np.array(["fraud", "legit"])
RNG = np.random.default_rng(0)
IS_FRAUD = RNG.random(200) < 0.2
FRAUD_PROBA = (0.3 * IS_FRAUD + 0.7 * RNG.random(200)).clip(0, 1)
LABELS = np.where(IS_FRAUD, "fraud", "legit")
IS_FLAGGED = FRAUD_PROBA > 0.5


def score_text_labels(scoring, pos_label=None):
    metric = make_metric(scoring, CLASSES, pos_label, LABELS)
    proba = np.column_stack([FRAUD_PROBA, 1 - FRAUD_PROBA])
    return metric.score_predictions((~IS_FRAUD).astype(int), (~IS_FLAGGED).astype(int), proba)


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        ("average_precision", metrics.average_precision_score(IS_FRAUD, FRAUD_PROBA)),
        ("roc_auc", metrics.roc_auc_score(IS_FRAUD, FRAUD_PROBA)),
        ("recall", metrics.recall_score(IS_FRAUD, IS_FLAGGED)),
        ("precision", metrics.precision_score(IS_FRAUD, IS_FLAGGED)),
        ("f1", metrics.f1_score(IS_FRAUD, IS_FLAGGED)),
        ("jaccard", metrics.jaccard_score(IS_FRAUD, IS_FLAGGED)),
        ("d2_brier_score", metrics.d2_brier_score(IS_FRAUD, FRAUD_PROBA)),
        ("positive_likelihood_ratio", metrics.class_likelihood_ratios(IS_FRAUD, IS_FLAGGED)[0]),
        (
            "neg_negative_likelihood_ratio",
            -metrics.class_likelihood_ratios(IS_FRAUD, IS_FLAGGED)[1],
        ),
        (
            metrics.make_scorer(metrics.fbeta_score, beta=2),
            metrics.fbeta_score(IS_FRAUD, IS_FLAGGED, beta=2),
        ),
        (
            metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba"),
            metrics.average_precision_score(IS_FRAUD, FRAUD_PROBA),
        ),
    ],
)
def test_text_labels_score_as_if_the_rarer_class_were_1(scoring, expected):
    assert score_text_labels(scoring) == pytest.approx(expected)


def test_pos_label_overrides_the_rarer_class():
    expected = metrics.average_precision_score(~IS_FRAUD, 1 - FRAUD_PROBA)
    assert score_text_labels("average_precision", "legit") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([0, 1, 1], 1),
        ([0.0, 1.0, 1.0], 1.0),
        ([False, True, True], True),
        (["FALSE", "TRUE", "TRUE"], "TRUE"),
        ([1, 1, 2], 2),
        (["no", "yes", "yes"], "no"),
        (["no", "yes"], "yes"),
    ],
)
def test_default_is_1_or_true_for_indicator_labels_and_else_the_rarer_class(labels, expected):
    assert make_metric("recall", np.unique(labels), y=np.array(labels)).positive_class == expected


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "recall_macro", [[0, 1], [5, 0]]])
def test_symmetric_metric_has_no_positive_class(scoring):
    assert make_metric(scoring, CLASSES, "fraud", LABELS).positive_class is None


def test_scorer_keeps_its_own_pos_label():
    scorer = metrics.make_scorer(metrics.recall_score, pos_label="legit")
    assert make_metric(scorer, CLASSES, y=LABELS).positive_class == "legit"


def test_conflict_with_the_pos_label_of_a_scorer_is_rejected():
    scorer = metrics.make_scorer(metrics.recall_score, pos_label="legit")
    with pytest.raises(InputError, match="conflicts"):
        make_metric(scorer, CLASSES, "fraud")


def test_scorer_of_the_user_is_not_modified():
    scorer = metrics.make_scorer(metrics.recall_score)
    make_metric(scorer, CLASSES, "fraud")
    assert "fraud" not in repr(scorer)


def test_unknown_pos_label_is_rejected():
    with pytest.raises(InputError, match=r"one of the classes \['fraud', 'legit'\]; got 'spam'"):
        make_metric("recall", CLASSES, "spam")


def test_one_of_three_classes_is_scored_against_the_rest():
    y, predicted = np.array([0, 1, 1, 1, 2]), np.array([0, 1, 1, 2, 2])
    metric = make_metric("recall", np.array(["a", "b", "c"]), "b")
    assert metric.score_predictions(y, predicted, np.eye(3)[predicted]) == pytest.approx(2 / 3)


def test_two_class_metric_on_three_classes_requires_pos_label():
    with pytest.raises(InputError, match="Name the class with pos_label"):
        make_metric("recall", np.arange(3))


@pytest.mark.parametrize(
    ("class_counts", "expected"),
    [([85, 15], "accuracy"), ([86, 14], "class_balance_accuracy"), ([60, 39, 1], "accuracy")],
)
def test_auto_metric_depends_on_the_largest_class(class_counts, expected):
    assert resolve_auto_metric(np.repeat(range(len(class_counts)), class_counts)) == expected
