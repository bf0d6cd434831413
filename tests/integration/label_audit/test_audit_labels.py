"""The public function `audit_labels`."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.metrics import f1_score, roc_auc_score

from isel_mlflow import audit_labels
from isel_mlflow.exceptions import InputError
from isel_mlflow.label_audit import out_of_fold, pipeline
from tests.support.label_noise import make_mislabelled_dataset


def test_flipped_labels_are_flagged_under_input_index():
    X, y, is_mislabelled = make_mislabelled_dataset()
    X.index = [f"r{index // 2}" for index in range(len(X))]
    result = audit_labels(X, y, None, 0, 1)
    assert list(result) == ["label_quality", "suggested_label", "mislabelled"]
    assert result.index.equals(X.index)
    assert result["label_quality"].between(0, 1).all()
    np.testing.assert_array_equal(result["mislabelled"], is_mislabelled)
    is_relabelled = result["suggested_label"].to_numpy() != y.to_numpy()
    np.testing.assert_array_equal(is_relabelled, is_mislabelled)
    assert result.attrs["rules"] == []  # the errors are independent of the features


@pytest.mark.parametrize("learnable_class_count", [1, 2])
def test_unlearnable_rare_class_is_mostly_unflagged(learnable_class_count):
    X, y = make_blobs(400, centers=learnable_class_count, random_state=0, center_box=(-30, 30))
    y[:24] = learnable_class_count
    assert audit_labels(X, y)["mislabelled"][:24].mean() <= 0.25


def test_subsampled_teachers_flag_errors_in_sparse_matrix(monkeypatch):
    monkeypatch.setattr(out_of_fold, "MAX_TEACHER_ROWS", 100)
    X, y, is_mislabelled = make_mislabelled_dataset(row_count=600, error_count=60)
    result = audit_labels(sparse.csr_array(X[["width", "depth"]]), y)
    assert f1_score(is_mislabelled, result["mislabelled"]) > 0.95


@pytest.mark.parametrize("max_teacher_rows", [10_000, 100], ids=["all_rows", "subsampled"])
@pytest.mark.parametrize("cluster_type", ["groups", "duplicates"])
def test_labels_do_not_leak_within_cluster(monkeypatch, cluster_type, max_teacher_rows):
    monkeypatch.setattr(out_of_fold, "MAX_TEACHER_ROWS", max_teacher_rows)
    find_label_issues = Mock(wraps=pipeline.find_label_issues)
    monkeypatch.setattr(pipeline, "find_label_issues", find_label_issues)
    rng = np.random.default_rng(0)
    record_ids = np.repeat(np.arange(80), 4)
    X = rng.normal(size=(80, 5))[record_ids]
    y = rng.integers(2, size=80)[record_ids]
    if cluster_type == "groups":
        audit_labels(X + rng.normal(0, 0.01, X.shape), y, groups=record_ids.astype(str))
    else:
        audit_labels(X, y)
    proba = find_label_issues.call_args.args[0]
    assert roc_auc_score(y, proba[:, 1]) < 0.7  # the labels are random; a leak would give 1


@pytest.mark.parametrize(
    ("labels", "message"), [(["a"] * 4, "only one class"), (["a", None, "b", "b"], "no label")]
)
def test_invalid_labels_raise(labels, message):
    with pytest.raises(InputError, match=message):
        audit_labels(np.arange(8.0).reshape(4, 2), pd.Series(labels))


def test_ignored_feature_warning_points_to_caller():
    X, _, _ = make_mislabelled_dataset()
    single_class_labels = ["a"] * len(X)  # raises after the warning, before the teacher is fitted
    with pytest.warns(UserWarning, match="'version'") as warnings, pytest.raises(InputError):
        audit_labels(X.assign(version=1), single_class_labels)
    assert warnings[0].filename == __file__
