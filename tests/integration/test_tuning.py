"""Tuning through `SelectedClassifier`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score, make_scorer

from isel_mlflow import SelectedClassifier
from isel_mlflow.objective.acceptance import AcceptanceDecision, DistillationAcceptanceTest
from isel_mlflow.selection import get_search_budget, resample_objective, run_selection
from tests.support.datasets import FAST_PARAMS, make_noisy_classification
from tests.support.tuning import (
    PENALTY_PARAMETER,
    STUB_OPTIMAL_BUDGET,
    TRIAL_SCORING_FUNCTION,
    install_stub_scorer,
    make_collinear_dataset,
    record_teacher_fits,
)

SEARCH_OPTIONS = {"column_budget", "formulation", "approximation"}


@pytest.fixture
def stub_scorer(monkeypatch):
    return install_stub_scorer(monkeypatch)


def get_untimed_trials(model):
    return model.trials_.drop(columns="seconds")


def test_tuning_corrects_excessive_regularisation_with_one_teacher_fit(monkeypatch):
    teachers = record_teacher_fits(monkeypatch)
    X, y = make_collinear_dataset(300, seed=0)
    X_test, y_test = make_collinear_dataset(2000, seed=1)
    tuned = SelectedClassifier("logistic_regression", trials=4, **FAST_PARAMS).fit(X, y)
    assert len(teachers) == 1

    untuned = clone(tuned).set_params(trials=0).fit(X, y)
    best_penalty = tuned.best_params_[f"classifier_params__{PENALTY_PARAMETER}"]
    assert tuned.score(X_test, y_test) > untuned.score(X_test, y_test) + 0.05
    assert not hasattr(untuned, "best_params_")
    assert not hasattr(untuned, "trials_")
    assert not tuned.trials_.loc[0, "chosen"]
    assert best_penalty != 1
    assert tuned.estimator_[-1].get_params()[PENALTY_PARAMETER] == best_penalty


def test_trial_scores_its_subset_even_if_the_acceptance_test_rejects_it(monkeypatch):
    X, y = make_noisy_classification(class_sep=2)
    model = SelectedClassifier(trials=2, **FAST_PARAMS)
    accepted_trials = get_untimed_trials(model.fit(np.sinh(X), y))
    rejection = AcceptanceDecision(use_full_dataset=True, reason="rejected")
    monkeypatch.setattr(DistillationAcceptanceTest, "check_after_search", lambda *_: rejection)

    rejected_trials = get_untimed_trials(model.fit(np.sinh(X), y))

    pd.testing.assert_frame_equal(rejected_trials, accepted_trials, check_exact=True)
    assert rejected_trials["rows_kept"].max() < len(y)
    assert len(model.sample_indices_) == len(y)


def test_best_subset_is_recorded_if_all_rows_score_higher():
    X, y = make_noisy_classification(400, 4, flip_y=0, n_informative=6, n_redundant=0)
    model = SelectedClassifier("logistic_regression", column_budget=4, trials=1, **FAST_PARAMS)
    (trial,) = model.fit(X, y).trials_.itertuples()
    assert trial.rows_kept == 400
    assert trial.refused_rows < 400
    assert trial.refused_score < trial.score


def test_later_budgets_lie_between_the_neighbours_of_the_best_budget(stub_scorer):
    SelectedClassifier(trials=12, **FAST_PARAMS).fit(*make_noisy_classification(400, class_sep=2))
    early_budgets = np.unique(stub_scorer.budgets[:8])
    later_budgets = stub_scorer.budgets[8:]
    best_index = np.abs(np.log(early_budgets / STUB_OPTIMAL_BUDGET)).argmin()
    assert min(later_budgets) >= early_budgets[best_index - 1]
    assert max(later_budgets) <= early_budgets[best_index + 1]


def test_full_search_uses_best_params_and_starts_from_the_best_trial_rows(stub_scorer):
    X, y = make_noisy_classification(400, flip_y=0.3, class_sep=2)
    tuned = SelectedClassifier("decision_tree", trials=8, **FAST_PARAMS).fit(X, y)
    configured = clone(tuned).set_params(trials=0, **tuned.best_params_).fit(X, y)
    tuned_columns = tuned.columns_.query("iteration == 0")
    configured_columns = configured.columns_.query("iteration == 0")
    expected_scores = configured_columns["score"].tolist()
    assert tuned.best_params_["column_budget"] < len(y)
    assert tuned_columns["score"].tolist()[: len(expected_scores)] == expected_scores
    assert set(tuned_columns["origin"]) - set(configured_columns["origin"]) == {"tuned"}


def test_regularisation_is_not_tuned_with_an_uninformative_teacher():
    model = SelectedClassifier("decision_tree", teacher=DummyClassifier(), trials=4, **FAST_PARAMS)
    assert "min_samples_leaf" not in model.fit(*make_noisy_classification()).trials_


@pytest.mark.parametrize(
    ("name", "value"),
    [("column_budget", 50), ("formulation", "packing"), ("approximation", "information")],
)
def test_parameters_set_by_the_user_are_not_searched(stub_scorer, name, value):
    model = SelectedClassifier(
        "decision_tree",
        classifier_params={"min_samples_leaf": 2},
        trials=9,
        **{name: value},
        **FAST_PARAMS,
    ).fit(*make_noisy_classification(100))
    assert set(model.trials_[name]) == {value}
    assert set(model.best_params_) == SEARCH_OPTIONS - {name}
    assert model.estimator_[-1].min_samples_leaf == 2


@pytest.mark.parametrize(
    "options",
    [{"estimator": LogisticRegression()}, {"judge": "training"}, {"simplicity": 0.03}],
    ids=str,
)
def test_option_excludes_classifier_parameters_from_tuning(stub_scorer, options):
    model = SelectedClassifier(trials=4, **options, **FAST_PARAMS)
    assert set(model.fit(*make_noisy_classification(100)).best_params_) == SEARCH_OPTIONS


def test_trials_with_nan_scores_are_recorded_as_failed(monkeypatch):
    resampled_labels = []

    def resample_and_record(context, seed):
        objective = resample_objective(context, seed)
        resampled_labels.append(objective.validation_set.sampled_labels)
        return objective

    def score_nan_on_resampled_labels(y_true, y_pred, sample_weight=None):
        if any(np.array_equal(y_true, labels) for labels in resampled_labels):
            return np.nan
        return accuracy_score(y_true, y_pred)

    monkeypatch.setattr("isel_mlflow.tuning.tuner.resample_objective", resample_and_record)
    scorer = make_scorer(score_nan_on_resampled_labels)
    model = SelectedClassifier(scoring=scorer, trials=2, effort=0.02)
    trials = model.fit(*make_noisy_classification(80)).trials_
    assert trials["state"].tolist() == ["failed", "failed"]
    assert trials["chosen"].tolist() == [True, False]
    assert "undefined" in trials.loc[0, "error"]


def test_trials_do_not_depend_on_n_jobs(stub_scorer):
    X, y = make_noisy_classification(100)
    serial = SelectedClassifier(trials=10, n_jobs=1, **FAST_PARAMS).fit(X, y)
    parallel = SelectedClassifier(trials=10, n_jobs=3, **FAST_PARAMS).fit(X, y)
    pd.testing.assert_frame_equal(
        get_untimed_trials(parallel), get_untimed_trials(serial), check_exact=True
    )


@pytest.fixture
def trial_budgets(monkeypatch):
    """The search budget of each trial. An infeasible budget fails its trial, as in a search."""
    budgets = []

    def record_budget(context, scoring_objective):
        budgets.append(get_search_budget(context))
        return {"score": -budgets[-1].column_budget, "selected_row_count": 1}

    monkeypatch.setattr(TRIAL_SCORING_FUNCTION, record_budget)
    return budgets


def test_every_trial_has_a_budget_for_the_protected_rows(trial_budgets):
    X, y = make_noisy_classification(weights=[0.7], class_sep=2)
    model = SelectedClassifier(protect=[1], trials=9, **FAST_PARAMS).fit(X, y)
    assert set(model.trials_["state"]) == {"complete"}
    assert model.trials_["column_budget"].min() == np.sum(y == 1) + 10


def test_smallest_budget_suffices_for_the_largest_neighbour_count(trial_budgets):
    model = SelectedClassifier("nearest_neighbours", trials=7, **FAST_PARAMS)
    trials = model.fit(*make_noisy_classification(120, class_sep=2)).trials_
    assert trials["column_budget"].min() == 15


def test_trial_runs_the_approximation_that_it_records(trial_budgets, monkeypatch):
    # For this classifier, the default approximation of a small budget is `disagreement`.
    monkeypatch.setattr(
        "isel_mlflow.tuning.tuner._suggest_params",
        lambda search_space, *_: search_space.default_params | {"column_budget": 20},
    )
    model = SelectedClassifier(RidgeClassifier(), trials=1, **FAST_PARAMS)
    trials = model.fit(*make_noisy_classification(class_sep=2)).trials_
    assert trials["approximation"].tolist() == ["frequency"]
    assert trial_budgets[0].approximation == "frequency"


def test_each_trial_is_searched_once(monkeypatch):
    budgets = []

    def search_and_record(context, executor):
        budgets.append(context.config.search_config.column_budget)
        return run_selection(context, executor)

    monkeypatch.setattr("isel_mlflow.tuning.trial.run_selection", search_and_record)
    X, y = make_noisy_classification(class_sep=2)
    model = SelectedClassifier(trials=2, **FAST_PARAMS).fit(np.sinh(X), y)
    assert model.trials_.query("chosen")["rows_kept"].item() < len(y)
    assert len(budgets) == 2
