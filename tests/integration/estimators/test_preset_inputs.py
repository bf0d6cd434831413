"""The labels and feature types that presets accept."""

import re

import numpy as np
import pandas as pd
import pytest

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.config import PRESET_NAMES
from isel_mlflow.exceptions import InputError
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset, make_noisy_classification

NEARLY_CONSTANT_TABLE_SEEDS = (127, 301, 324, 442)


@pytest.mark.parametrize("preset", ["naive_bayes", "xgboost"])
@pytest.mark.parametrize("classes", [(1, 2), ("007", "b"), (False, True)], ids=str)
def test_predict_preserves_label_values_and_dtype(preset, classes):
    X, class_codes = make_noisy_classification(120, class_sep=2)
    y = np.array(classes)[class_codes]
    predictions = SelectedClassifier(preset, **FAST_PARAMS).fit(X, y).predict(X)
    assert predictions.dtype == y.dtype
    assert np.mean(predictions == y) > 0.7


@pytest.mark.parametrize("preset", PRESET_NAMES)
def test_selection_includes_classes_with_one_and_two_rows(preset):
    X, y = make_mixed_dataset(150)
    y.iloc[:3] = ["singleton", "pair", "pair"]
    model = SelectedClassifier(preset, **FAST_PARAMS).fit(X, y)
    assert set(y.iloc[model.sample_indices_]) == set(y)
    assert model.failures_ == []
    assert model.predict_proba(X).shape == (150, 4)


def test_categorical_only_model_predicts_unseen_and_missing_categories():
    X, y = make_mixed_dataset()
    X = pd.DataFrame({"town": X["town"], "high_income": np.where(X["income"] > 0.8, "y", "n")})
    model = SelectedClassifier("decision_tree", **FAST_PARAMS).fit(X, y)
    assert model.score(X, y) > 0.65
    X_unseen = pd.DataFrame({"town": ["west", None], "high_income": ["y", "n"]})
    assert model.predict(X_unseen).shape == (2,)


def test_formatted_number_strings_give_same_model_as_numbers():
    X, y = make_mixed_dataset(150)
    X["income"] = X["income"].abs().mul(1000).round()
    X_formatted = X.assign(income=X["income"].map("${:,.0f}".format), debt=X["debt"].map(str))
    X_formatted.loc[X["debt"].isna(), "debt"] = " "
    expected = SelectedClassifier(**FAST_PARAMS).fit(X, y).predict_proba(X)
    model = SelectedClassifier(**FAST_PARAMS).fit(X_formatted, y)
    np.testing.assert_array_equal(model.predict_proba(X_formatted), expected)


def make_review_dataset():
    reviews = [f"a {word} film, number {index}" for index, word in enumerate(["good", "bad"] * 30)]
    return pd.DataFrame({"review": reviews}), [1, 0] * 30


def test_undeclared_text_as_only_feature_raises():
    with pytest.raises(InputError, match="text"):
        SelectedClassifier(**FAST_PARAMS).fit(*make_review_dataset())


def test_declared_text_feature_is_learned():
    model = SelectedClassifier("logistic_regression", text="review", **FAST_PARAMS)
    model.fit(*make_review_dataset())
    assert model.predict(pd.DataFrame({"review": ["so good", "so bad"]})).tolist() == [1, 0]


def test_ignored_features_are_listed_in_warning_that_points_to_caller():
    X, y = make_mixed_dataset(100)
    message = r"'version' \(constant\), 'id' \(identifier\)"
    with pytest.warns(UserWarning, match=message) as warnings:
        InstanceSelector(**FAST_PARAMS).fit(X.assign(version=1, id=range(100)), y)
    assert warnings[0].filename == __file__


def make_random_dataset(rng):
    """Return 1 to 90 rows with 1 to 4 features of random types, and noisy labels."""
    size = int(rng.choice([1, 2, 3, 5, 12, 40, 90]))
    feature_generators = [
        lambda: rng.normal(size=size) * 10.0 ** rng.integers(-8, 12),
        lambda: np.where(
            rng.random(size) < 0.4, rng.choice([np.nan, np.inf]), rng.integers(3, size=size)
        ),
        lambda: pd.array(rng.choice([1, 2, None], size), dtype="Int64"),
        lambda: rng.choice(np.array(["a", "b", 3, None], object), size),
        lambda: pd.Categorical(rng.choice(["x", "y"], size), ["x", "y", "unused"]),
        lambda: pd.array(rng.choice([True, False, None], size), dtype="boolean"),
        lambda: pd.to_datetime(rng.integers(10**9, size=size), unit="s"),
        lambda: np.full(size, rng.choice([np.nan, 1])),
        lambda: [f"some words {index}" for index in range(size)],
    ]
    feature_types = rng.integers(len(feature_generators), size=rng.integers(1, 5))
    features = [feature_generators[feature_type]() for feature_type in feature_types]
    X = pd.DataFrame({f"f{index}": feature for index, feature in enumerate(features)})
    ranks = X["f0"].astype(str).rank(pct=True).fillna(0).to_numpy()
    noisy_ranks = ranks + rng.normal(0, 0.15, size)
    bin_edges = rng.random(rng.integers(1, 4)).cumsum() / 2
    return X, np.digitize(noisy_ranks, bin_edges)


@pytest.mark.parametrize("seed", [*range(20), *NEARLY_CONSTANT_TABLE_SEEDS])
def test_random_small_dataset_gives_valid_model_or_input_error(seed):
    X, y = make_random_dataset(np.random.default_rng(seed))
    preset = PRESET_NAMES[seed % len(PRESET_NAMES)]
    options = {"judge": "training", "refine": False} if seed % 3 == 0 else {}
    model = SelectedClassifier(preset, effort=0.03, max_iterations=2, **options)
    try:
        model.fit(X, y)
    except InputError as error:
        assert re.search("one class|No usable feature", str(error))
        return
    assert (np.diff(model.sample_indices_) > 0).all()
    assert set(y[model.sample_indices_]) == set(y)
    assert set(model.predict(X)) <= set(y)
    assert np.allclose(model.predict_proba(X).sum(1), 1)
