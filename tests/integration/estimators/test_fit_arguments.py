"""The arguments of `fit`: `sample_weight`, `groups` and `**fit_params`."""

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.exceptions import InputError
from isel_mlflow.objective.sources import distillation
from tests.support.datasets import FAST_PARAMS, make_noisy_classification


class WeightCheckingClassifier(GaussianNB):
    def fit(self, X, y, sample_weight):
        np.testing.assert_array_equal(sample_weight, np.abs(X[:, 0]))
        return super().fit(X, y, sample_weight)


class ParamCheckingClassifier(GaussianNB):
    def fit(self, X, y, first_feature=None, comment=None):
        np.testing.assert_array_equal(first_feature, X[:, 0])
        assert comment == "not indexed"
        return super().fit(X, y)


def make_heavy_tailed_dataset():
    X, y = make_noisy_classification()
    return np.sinh(X), y


def test_sample_weight_stays_aligned_with_rows():
    X, y = make_heavy_tailed_dataset()
    sample_weight = np.abs(X[:, 0])
    model = SelectedClassifier(WeightCheckingClassifier(), **FAST_PARAMS).fit(X, y, sample_weight)
    assert len(model.sample_indices_) < len(y)
    assert model.failures_ == []
    np.testing.assert_array_equal(model.sample_weight_, sample_weight[model.sample_indices_])


def test_zero_weight_is_equivalent_to_removing_row():
    X, y = make_noisy_classification(flip_y=0.3)
    sample_weight = (np.arange(len(y)) % 3 > 0).astype(float)
    nonzero_indices = np.flatnonzero(sample_weight)
    selector = InstanceSelector("decision_tree", **FAST_PARAMS).fit(X, y, sample_weight)
    subset_selector = InstanceSelector("decision_tree", **FAST_PARAMS)
    subset_selector.fit(X[nonzero_indices], y[nonzero_indices], sample_weight[nonzero_indices])
    expected_indices = nonzero_indices[subset_selector.sample_indices_]
    np.testing.assert_array_equal(selector.sample_indices_, expected_indices)
    np.testing.assert_array_equal(selector.rows_["row"], nonzero_indices)


@pytest.mark.parametrize("prefix", ["", "paramcheckingclassifier__"])
def test_fit_params_stay_aligned_with_rows(prefix):
    X, y = make_heavy_tailed_dataset()
    estimator = make_pipeline(FunctionTransformer(), ParamCheckingClassifier())
    fit_params = {f"{prefix}first_feature": X[:, 0], f"{prefix}comment": "not indexed"}
    model = SelectedClassifier(estimator, **FAST_PARAMS).fit(X, y, **fit_params)
    assert model.columns_["size"].min() < len(y)
    assert model.failures_ == []


@pytest.mark.parametrize("name", ["sample_weight", "eval_set", "standardscaler__sample_weight"])
def test_unsupported_fit_param_is_named_in_error(name):
    X, y = make_noisy_classification(40)
    model = SelectedClassifier(make_pipeline(StandardScaler(), ParamCheckingClassifier()))
    with pytest.raises(InputError, match=rf"ParamCheckingClassifier\.fit takes no {name}"):
        model.fit(X, y, **{name: np.ones(len(y))})


@pytest.fixture
def teacher_folds(monkeypatch):
    """A list that receives the folds passed to `fit_teacher`."""
    recorded_folds = []
    fit_teacher = distillation.fit_teacher

    def record_folds(problem, folds, *args, **kwargs):
        recorded_folds.extend(folds)
        return fit_teacher(problem, folds, *args, **kwargs)

    monkeypatch.setattr(distillation, "fit_teacher", record_folds)
    return recorded_folds


def test_teacher_folds_do_not_split_groups(teacher_folds):
    groups = np.repeat(list("abcdefghij"), 20)
    InstanceSelector(**FAST_PARAMS).fit(*make_noisy_classification(), groups=groups)
    assert len(teacher_folds) == 5
    for train_indices, validation_indices in teacher_folds:
        assert set(groups[train_indices]).isdisjoint(groups[validation_indices])


def test_teacher_folds_come_from_cv_splitter(teacher_folds):
    InstanceSelector(cv=TimeSeriesSplit(3), **FAST_PARAMS).fit(*make_noisy_classification())
    assert len(teacher_folds) == 3
    for train_indices, validation_indices in teacher_folds:
        assert train_indices.max() < validation_indices.min()
