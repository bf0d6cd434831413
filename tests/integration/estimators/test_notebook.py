"""`verbose`, `get_summary`, `get_rules`, the HTML display, and a failed refit."""

import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import skops.io
from pandas.testing import assert_frame_equal
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow import InstanceSelector, SelectedClassifier
from isel_mlflow.estimator_base import fit_record
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset

MARKUP = "<img src=x onerror=alert(1)>"
NO_SEARCH = {"judge": "training", "max_iterations": 0, "refine": False}


@pytest.fixture(scope="module")
def dataset():
    X, y = make_mixed_dataset(200)
    return X.rename(columns={"income": MARKUP}), y.replace("yes", "<b>yes</b>")


@pytest.fixture(scope="module")
def tree_model(dataset):
    model = SelectedClassifier("decision_tree", "f1", max_rows=80, max_leaves=8, **FAST_PARAMS)
    return model.fit(*dataset)


@pytest.fixture
def step_dataset():
    """Two rows of each age from 20 to 59, with the label `age >= 40`."""
    X = pd.DataFrame({"age": np.tile(np.arange(20.0, 60.0), 2)})
    return X, np.where(X["age"] >= 40, "old", "young")


def test_summary_compares_sizes_and_is_labelled_as_an_estimate(tree_model):
    summary = tree_model.get_summary()
    assert summary.index.tolist() == ["baseline", "selection"]
    assert list(summary) == ["f1", "rows", "leaves", "positive_class", "estimated_on"]
    assert summary["rows"].tolist() == [200, len(tree_model.sample_indices_)]
    assert summary.loc["selection", "leaves"] == tree_model.estimator_[-1].get_n_leaves()
    assert summary["estimated_on"].str.endswith("no test rows").all()


def test_summary_of_the_training_objective_is_the_training_score(dataset):
    model = SelectedClassifier(max_rows=20, **NO_SEARCH).fit(*dataset)
    assert model.get_summary().loc["selection", "accuracy"] == pytest.approx(model.score(*dataset))


def test_rules_reproduce_the_predictions(tree_model, dataset):
    X, y = dataset
    rules = tree_model.get_rules()
    expected_counts = pd.Series(tree_model.predict(X)).value_counts().to_dict()
    accuracy = np.average(rules["right"], weights=rules["rows"])
    assert rules.groupby("prediction")["rows"].sum().to_dict() == expected_counts
    assert accuracy == pytest.approx(tree_model.score(X, y), abs=1e-5)


@pytest.mark.parametrize("estimator_class", [InstanceSelector, SelectedClassifier])
@pytest.mark.parametrize(
    ("estimator", "convert", "expected_rule"),
    [
        ("decision_tree", pd.DataFrame, r"age [<≤] 39\.5"),
        ("decision_tree", sparse.csr_array, r"x0 [<≤] 39\.5"),
        (DecisionTreeClassifier(), pd.DataFrame, r"age [<≤] 39\.5"),
        (DecisionTreeClassifier(), np.asarray, r"input 1 [<≤] 39\.5"),
        (make_pipeline(StandardScaler(), DecisionTreeClassifier()), pd.DataFrame, "age [<≤] 0"),
    ],
    ids=["preset", "sparse preset", "tree", "tree on an array", "pipeline"],
)
def test_rules_name_the_input_and_its_threshold(
    step_dataset, estimator_class, estimator, convert, expected_rule
):
    X, y = step_dataset
    model = estimator_class(estimator, protect=["old", "young"], **NO_SEARCH).fit(convert(X), y)
    rules = model.get_rules()
    assert rules["rule"].str.fullmatch(expected_rule).tolist() == [True, False]
    assert rules["prediction"].tolist() == ["young", "old"]


def test_rules_say_where_missing_values_go(step_dataset):
    X, y = step_dataset
    X.loc[39, "age"] = np.nan
    rules = SelectedClassifier("decision_tree", **NO_SEARCH).fit(X, y).get_rules()
    assert rules["rule"].str.contains("missing").any()


def test_rules_require_a_tree(step_dataset):
    with pytest.raises(ValueError, match="requires a decision tree; the classifier is GaussianNB"):
        SelectedClassifier(**NO_SEARCH).fit(*step_dataset).get_rules()


@pytest.mark.parametrize("method_name", ["get_summary", "get_rules"])
def test_results_require_a_fit(method_name):
    with pytest.raises(NotFittedError):
        getattr(SelectedClassifier("decision_tree"), method_name)()


def test_fit_computes_neither_summary_nor_rules(step_dataset, monkeypatch):
    compute_result = Mock()
    monkeypatch.setattr(fit_record, "estimate_selection_scores", compute_result)
    monkeypatch.setattr(fit_record, "tabulate_tree", compute_result)
    SelectedClassifier("decision_tree", **NO_SEARCH).fit(*step_dataset)
    compute_result.assert_not_called()


@pytest.mark.parametrize("library", [pickle, skops.io])
def test_saved_estimator_keeps_its_summary_and_rules(tree_model, library):
    content = library.dumps(tree_model)
    options = {} if library is pickle else {"trusted": library.get_untrusted_types(data=content)}
    loaded = library.loads(content, **options)
    assert_frame_equal(loaded.get_summary(), tree_model.get_summary())
    assert_frame_equal(loaded.get_rules(), tree_model.get_rules())


def test_estimator_saved_without_a_summary_displays_and_asks_for_a_refit(tree_model):
    state = tree_model.__getstate__()
    del state["_tables"]["_saved_summary"], state["_tables"]["_saved_rules"]
    loaded = SelectedClassifier()
    loaded.__setstate__(state)
    assert "isel-summary" not in loaded._repr_html_()
    with pytest.raises(ValueError, match="Fit it again"):
        loaded.get_summary()


def test_html_shows_the_estimate_and_escapes_the_users_text(tree_model):
    html = tree_model._repr_mimebundle_()["text/html"].partition("</table>")[0]
    assert f"Kept {len(tree_model.sample_indices_)} of 200 rows" in html
    assert f"{tree_model.get_summary().loc['selection', 'f1']:.3f}" in html
    assert "no test rows" in html
    assert "&lt;img src=x" in html
    assert "<img" not in html
    assert "<b>" not in html


def test_unfitted_estimator_and_text_display_have_no_summary(tree_model):
    assert "isel-summary" not in SelectedClassifier()._repr_html_()
    with config_context(display="text"):
        assert list(tree_model._repr_mimebundle_()) == ["text/plain"]


def test_verbose_shows_each_stage_and_keeps_the_selection(dataset, capsys):
    options = {"trials": 2, "max_rows": 50, **FAST_PARAMS}
    silent_model = SelectedClassifier(**options).fit(*dataset)
    assert capsys.readouterr() == ("", "")
    model = SelectedClassifier(verbose=1, **options).fit(*dataset)
    stderr = capsys.readouterr().err
    for text in ("Fitting the teacher", "Tuning", "Column generation: 100%"):
        assert text in stderr
    assert f"kept {len(model.sample_indices_)} of 200 rows" in stderr
    np.testing.assert_array_equal(model.sample_indices_, silent_model.sample_indices_)


@pytest.mark.parametrize("estimator_class", [InstanceSelector, SelectedClassifier])
@pytest.mark.parametrize(
    ("labels", "message"), [([0, 1], "inconsistent numbers"), ([0] * 200, "only one class")]
)
def test_failed_refit_keeps_the_previous_fit(
    step_dataset, dataset, estimator_class, labels, message
):
    model = estimator_class(**NO_SEARCH).fit(*step_dataset)
    expected_state = {name: id(value) for name, value in vars(model).items()}
    with pytest.raises(ValueError, match=message):
        model.fit(dataset[0], labels)
    assert {name: id(value) for name, value in vars(model).items()} == expected_state
