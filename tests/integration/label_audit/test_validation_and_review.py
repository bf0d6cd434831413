"""Validation rows and reviewed labels, in `audit_labels` and in a selection's `rows_`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import f1_score

from isel_mlflow import InstanceSelector, audit_labels
from isel_mlflow.exceptions import InputError
from isel_mlflow.label_audit import pipeline
from tests.support.corruption import make_corrupted_dataset
from tests.support.datasets import FAST_PARAMS
from tests.support.label_noise import make_mislabelled_dataset

OPPOSITE_LABELS = {"yes": "no", "no": "yes"}


@pytest.fixture(scope="module")
def dataset():
    return make_corrupted_dataset()


@pytest.fixture(scope="module")
def result(dataset):
    return audit_labels(dataset.X, dataset.y, **dataset.validation_rows)


def test_validation_rows_reveal_errors_of_one_branch(dataset, result):
    assert f1_score(dataset.is_wrong, result["mislabelled"]) > 0.8


def test_first_rule_names_faulty_branch(dataset, result):
    rule = result.attrs["rules"][0]
    assert rule["rule"] == "branch is north"
    assert rule["flagged"] == result["mislabelled"][dataset.X["branch"] == "north"].sum()


def test_selection_agrees_with_audit_and_never_flags_validation_rows(dataset, result):
    selector = InstanceSelector(**FAST_PARAMS).fit(dataset.X, dataset.y, **dataset.validation_rows)
    rows, validation_rows = selector.rows_.iloc[: len(result)], selector.rows_.iloc[len(result) :]
    assert np.mean((rows["finding"] == "mislabelled").to_numpy() == result["mislabelled"]) > 0.9
    assert not (validation_rows["finding"] == "mislabelled").any()


def test_skewed_class_proportions_are_no_label_errors():
    skewed = make_corrupted_dataset("prior")
    assert audit_labels(skewed.X, skewed.y, **skewed.validation_rows)["mislabelled"].mean() < 0.03


def test_rows_beyond_correction_sample_are_audited(dataset, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_TEACHER_ROWS", 300)
    monkeypatch.setattr(pipeline, "MIN_ROWS_PER_CLASS", 10)
    X, X_val = (
        sparse.csr_array(pd.get_dummies(X, dtype=float)) for X in (dataset.X, dataset.X_val)
    )
    result = audit_labels(X, dataset.y, X_val=X_val, y_val=dataset.y_val)
    assert f1_score(dataset.is_wrong, result["mislabelled"]) > 0.75


def test_review_with_validation_rows_estimates_remaining_errors(dataset, result):
    true_labels = dataset.y.mask(dataset.is_wrong, dataset.y.map(OPPOSITE_LABELS))
    is_reviewed = result["label_quality"].rank(method="first") <= 80
    second = audit_labels(
        dataset.X,
        dataset.y,
        reviewed_labels=true_labels.where(is_reviewed),
        **dataset.validation_rows,
    )
    assert not second["mislabelled"][is_reviewed].any()
    assert second["suggested_label"][is_reviewed].tolist() == true_labels[is_reviewed].tolist()
    remaining_rate = np.mean(dataset.is_wrong & ~is_reviewed)
    assert 1 - second["label_quality"].mean() == pytest.approx(remaining_rate, rel=0.33)


def test_rows_that_also_stand_in_validation_rows_are_compared_with_them():
    X, y, is_mislabelled = make_mislabelled_dataset()
    true_labels = y.mask(is_mislabelled, y.map(OPPOSITE_LABELS))
    result = audit_labels(X, y, X_val=X[::6], y_val=true_labels[::6])
    assert result["label_quality"][::6].tolist() == (~is_mislabelled[::6]).tolist()
    assert result["suggested_label"][::6].tolist() == true_labels[::6].tolist()


def test_confirmed_integer_label_is_never_flagged():
    X, y, _ = make_mislabelled_dataset()
    y = (y == "yes").astype(int)
    result = audit_labels(X, y, reviewed_labels=y.where(y.index < 2))
    assert result["mislabelled"][:4].tolist() == [False, False, True, True]
    assert result["suggested_label"].dtype == y.dtype


def test_label_overwritten_with_suggestion_counts_as_reviewed(dataset, result):
    is_overwritten = result["mislabelled"] & (result.index < 100)
    y = dataset.y.mask(is_overwritten, result["suggested_label"])
    second = audit_labels(dataset.X.join(result), y)
    assert (second["label_quality"][is_overwritten] == 1).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reviewed_labels": ["yes"]}, "one value for each of the 240 rows"),
        ({"reviewed_labels": [None] * 239 + ["yse"]}, "row 239 must name a class"),
        ({"y_val": ["yes", "no"]}, "must be passed together"),
        ({"X_val": np.zeros((2, 3)), "y_val": ["yes", "no"]}, "At least 10 validation rows"),
        ({"X_val": pd.DataFrame({"width": range(20)}), "y_val": ["yes", "no"] * 10}, "it lacks"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    X, y, _ = make_mislabelled_dataset()
    with pytest.raises(InputError, match=message):
        audit_labels(X, y, **arguments)
