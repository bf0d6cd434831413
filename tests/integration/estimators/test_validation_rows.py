"""`X_val` and `y_val` of both estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.exceptions import InputError
from tests.support.corruption import make_corrupted_dataset
from tests.support.datasets import FAST_PARAMS

NUMERIC_FEATURES = ["income", "debt", "age"]
NO_SEARCH_PARAMS = {"max_iterations": 0, **FAST_PARAMS}


@pytest.fixture(scope="module")
def dataset():
    return make_corrupted_dataset()


@pytest.fixture(scope="module")
def small_dataset():
    return make_corrupted_dataset(row_count=120, validation_row_count=30)


@pytest.fixture(scope="module")
def model(dataset):
    model = SelectedClassifier("xgboost", classifier_params={"n_estimators": 20}, **FAST_PARAMS)
    return model.fit(dataset.X, dataset.y, **dataset.validation_rows)


def test_validation_rows_recover_the_accuracy_that_a_faulty_branch_costs(dataset, model):
    uncorrected = SelectedClassifier(**model.get_params()).fit(dataset.X, dataset.y)
    assert uncorrected.score(dataset.X_test, dataset.y_test) < 0.75
    assert model.score(dataset.X_test, dataset.y_test) > 0.87


def test_wrong_labels_are_dropped_and_correct_labels_are_kept(dataset, model):
    is_kept = np.isin(np.arange(len(dataset.y)), model.sample_indices_)
    assert is_kept[dataset.is_wrong].mean() < 0.2
    assert is_kept[~dataset.is_wrong].mean() > 0.5


def test_logged_column_numbers_validation_rows_after_the_rows_of_x(dataset, model):
    chosen_rows = " ".join(model.columns_.query("chosen")["rows"]).split()
    expected = {*model.sample_indices_, *(len(dataset.y) + model.validation_indices_)}
    assert len(model.validation_indices_) > 0
    assert set(map(int, chosen_rows)) == expected


def test_row_diagnostics_cover_the_rows_of_x_only(dataset, model):
    assert model.rows_.index.equals(dataset.X.index)


def test_probabilities_follow_the_class_proportions_of_the_validation_rows():
    dataset = make_corrupted_dataset("prior")
    model = SelectedClassifier("logistic_regression", **FAST_PARAMS)
    model.fit(dataset.X, dataset.y, **dataset.validation_rows)
    assert (dataset.y == "yes").mean() < 0.15
    mean_proba = model.predict_proba(dataset.X_test)[:, 1].mean()
    assert mean_proba == pytest.approx((dataset.y_val == "yes").mean(), abs=0.07)


def test_custom_teacher_is_accepted_despite_wrong_training_labels(dataset):
    encoder = make_column_transformer((OneHotEncoder(), ["branch"]), remainder="passthrough")
    teacher = make_pipeline(encoder, LogisticRegression())
    model = SelectedClassifier("decision_tree", teacher=teacher, **FAST_PARAMS)
    model.fit(dataset.X, dataset.y, **dataset.validation_rows)
    assert model.kept_all_reason_ is None
    assert model.score(dataset.X_test, dataset.y_test) > 0.85


def test_tuning_keeps_the_correction(dataset):
    model = SelectedClassifier("decision_tree", trials=2, **FAST_PARAMS)
    model.fit(dataset.X, dataset.y, **dataset.validation_rows)
    assert model.score(dataset.X_test, dataset.y_test) > 0.85


def test_published_objective_is_the_accuracy_on_the_validation_rows(small_dataset):
    X, X_val = small_dataset.X[NUMERIC_FEATURES], small_dataset.X_val[NUMERIC_FEATURES]
    model = SelectedClassifier(GaussianNB(), judge="training", **FAST_PARAMS)
    model.fit(X, small_dataset.y, X_val=X_val, y_val=small_dataset.y_val)
    assert model.score(X_val, small_dataset.y_val) >= model.columns_["score"].max() - 1e-6
    assert (model.columns_["score"] * len(X_val)).round(4).mod(1).eq(0).all()


def test_fit_resample_returns_the_rows_of_x_and_then_those_of_x_val(small_dataset):
    selector = InstanceSelector(**NO_SEARCH_PARAMS)
    X, y = selector.fit_resample(small_dataset.X, small_dataset.y, **small_dataset.validation_rows)
    indices, validation_indices = selector.sample_indices_, selector.validation_indices_
    expected_X = [small_dataset.X.iloc[indices], small_dataset.X_val.iloc[validation_indices]]
    expected_y = [small_dataset.y.iloc[indices], small_dataset.y_val.iloc[validation_indices]]
    pd.testing.assert_frame_equal(X, pd.concat(expected_X))
    pd.testing.assert_series_equal(y, pd.concat(expected_y))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pl.from_pandas])
def test_fit_resample_preserves_the_container_type(small_dataset, convert):
    X, X_val = (convert(rows[NUMERIC_FEATURES]) for rows in (small_dataset.X, small_dataset.X_val))
    selector = InstanceSelector("logistic_regression", **NO_SEARCH_PARAMS)
    selected, _ = selector.fit_resample(X, small_dataset.y, X_val=X_val, y_val=small_dataset.y_val)
    assert type(selected) is type(X)
    assert selected.shape[0] == len(selector.sample_indices_) + len(selector.validation_indices_)


def test_text_pipeline_takes_lists_of_validation_texts():
    texts = [f"{word} number{index}" for index in range(40) for word in ("good", "bad")]
    labels = [1, 0] * 40
    model = SelectedClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), **FAST_PARAMS)
    model.fit(texts[:60], labels[:60], X_val=texts[60:], y_val=labels[60:])
    assert model.predict(["good", "bad"]).tolist() == [1, 0]


def test_validation_row_replaces_its_copy_among_the_training_rows(dataset):
    true_labels = dataset.y.mask(dataset.is_wrong, dataset.y.map({"yes": "no", "no": "yes"}))
    selector = InstanceSelector(protect=["yes", "no"], **NO_SEARCH_PARAMS)
    selector.fit(dataset.X, dataset.y, X_val=dataset.X[:60], y_val=true_labels[:60])
    assert selector.sample_indices_.tolist() == list(range(60, len(dataset.y)))
    assert selector.validation_indices_.tolist() == list(range(60))


def test_rare_class_without_validation_rows_is_not_taken_for_noise(dataset):
    X, y = dataset.X.copy(), dataset.y.copy()
    X.loc[:14, "age"] += 8
    y[:15] = "rare"
    model = SelectedClassifier("decision_tree", scoring="balanced_accuracy", **FAST_PARAMS)
    model.fit(X, y, **dataset.validation_rows)
    assert (model.predict(X[:15]) == "rare").mean() > 0.8


def test_weights_groups_and_explicit_folds_refer_to_the_rows_of_x(small_dataset):
    row_indices = np.arange(len(small_dataset.y))
    weights = np.where(row_indices < 10, 0, 2.0)
    folds = [(row_indices[:80], row_indices[80:])]
    selector = InstanceSelector(cv=folds, protect=["yes", "no"], **NO_SEARCH_PARAMS)
    selector.fit(
        small_dataset.X, small_dataset.y, weights, row_indices // 4, **small_dataset.validation_rows
    )
    assert selector.sample_indices_.tolist() == row_indices[10:].tolist()
    assert selector.sample_weight_.tolist() == [2.0] * (110 + 30)


@pytest.mark.parametrize("early_stopping", [True, False])
def test_classifier_that_stops_early_receives_the_validation_rows(small_dataset, early_stopping):
    X, X_val = small_dataset.X[NUMERIC_FEATURES], small_dataset.X_val[NUMERIC_FEATURES]
    # Without `X_val`, this classifier would score early stopping on its training rows.
    classifier = HistGradientBoostingClassifier(
        max_iter=3, early_stopping=early_stopping, validation_fraction=None
    )
    model = SelectedClassifier(classifier, teacher=ExtraTreesClassifier(5), **NO_SEARCH_PARAMS)
    model.fit(X, small_dataset.y, X_val=X_val, y_val=small_dataset.y_val)
    assert (len(model.estimator_.validation_score_) > 0) == early_stopping


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda X, y: (X, None), "must be passed together"),
        (lambda X, y: (X[:9], y[:9]), "At least 10 validation rows are required; got 9"),
        (lambda X, y: (X[y == "no"], y[y == "no"]), "has the class 'yes'"),
        (lambda X, y: (X, y.str.upper()), "has the class 'no'"),
        (lambda X, y: (X, (y == "yes").astype(int)), "has the class 'no'"),
        (lambda X, y: (X.rename(columns={"age": "Age"}), y), r"lacks \['age'\], and has \['Age'\]"),
        (lambda X, y: (X.to_numpy(), y), "X_val must be a DataFrame"),
    ],
)
def test_invalid_validation_rows_are_rejected_with_the_cause(dataset, modify, message):
    X_val, y_val = modify(dataset.X_val, dataset.y_val)
    with pytest.raises(InputError, match=message):
        InstanceSelector().fit(dataset.X, dataset.y, X_val=X_val, y_val=y_val)


def test_validation_rows_that_are_the_whole_training_set_are_rejected(dataset):
    with pytest.raises(InputError, match="duplicate a validation row"):
        InstanceSelector().fit(dataset.X, dataset.y, X_val=dataset.X, y_val=dataset.y)
