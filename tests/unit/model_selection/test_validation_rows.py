"""Model selection with validation rows, where the training rows have systematic label errors."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.config import SearchConfig
from isel_mlflow.datasets.splitting import UNCONSTRAINED, SplitConstraints, make_folds
from isel_mlflow.model_selection.candidate_validation import CandidateCrossValidator
from isel_mlflow.model_selection.candidates import CandidateConfig
from isel_mlflow.model_selection.final_model import choose_final_model
from isel_mlflow.model_selection.summary import CandidateKind
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import (
    SelectionConfig,
    TrainingData,
    build_selection_context,
    refit_classifier,
)

TRAINING_COUNT = 200


def make_context(classifier, validation_count=60):
    """The training labels follow the second feature, and the true labels the first."""
    X = np.random.default_rng(0).normal(size=(TRAINING_COUNT + validation_count, 2))
    y = (np.append(X[:TRAINING_COUNT, 1], X[TRAINING_COUNT:, 0]) > 0).astype(int)
    config = SelectionConfig(classifier, search_config=SearchConfig(judge="training", effort=0.02))
    data = TrainingData(X, y, make_folds(y, 0), validation_row_count=validation_count)
    return build_selection_context(config, data, Executor())


def choose_for_subset(context, row_indices, full_dataset_reason=None):
    return choose_final_model(
        context,
        context,
        SelectionResult(row_indices, [], [], full_dataset_reason, []),
        refit_classifier(context, row_indices),
        constraints=UNCONSTRAINED,
        fixed_params=(),
        executor=Executor(),
    )


@pytest.fixture(scope="module")
def context():
    return make_context(LogisticRegression())


@pytest.fixture(scope="module")
def candidates(context):
    return choose_for_subset(context, np.arange(context.problem.n_rows), "no subset is better")


@pytest.fixture(scope="module")
def folds(context):
    return CandidateCrossValidator.from_problem(context.problem, UNCONSTRAINED, seed=0).folds


def test_folds_hold_out_each_validation_row_once_and_no_other_row(context, folds):
    holdout_indices = np.sort(np.concatenate([holdout for _, holdout in folds]))
    assert holdout_indices.tolist() == context.problem.validation_row_indices.tolist()


def test_every_fold_trains_on_all_rows_that_it_does_not_hold_out(context, folds):
    all_indices = list(range(context.problem.n_rows))
    assert all(sorted(np.concatenate(fold)) == all_indices for fold in folds)


def test_group_of_validation_rows_is_held_out_together(context):
    groups = np.arange(context.problem.n_rows) // 10
    validator = CandidateCrossValidator.from_problem(context.problem, SplitConstraints(groups), 0)
    assert not any(np.isin(groups[rest], groups[held]).any() for rest, held in validator.folds)


def test_held_out_rows_do_not_reach_the_validation_argument_of_fit():
    validation_sizes = []

    class RecordingClassifier(GaussianNB):
        def fit(self, X, y, X_val=None, y_val=None):
            validation_sizes.append(len(y_val))
            return super().fit(X, y)

    problem = make_context(RecordingClassifier()).problem
    validation_sizes.clear()
    validator = CandidateCrossValidator.from_problem(problem, UNCONSTRAINED, seed=0)
    validator.evaluate([CandidateConfig()], Executor())
    assert validation_sizes == [48] * 5


def test_upweighted_validation_rows_have_the_requested_fraction_of_the_weight(context):
    problem = CandidateConfig(validation_weight_fraction=0.75).configure_problem(context.problem)
    assert problem.sample_weight[TRAINING_COUNT:].sum() == pytest.approx(0.75 * problem.n_rows)


def test_alternatives_include_the_validation_rows_alone_and_upweighted(candidates):
    names = {alternative.config.name for alternative in candidates.alternatives}
    assert names >= {"the validation rows alone", "upweighted validation rows"}


def test_validation_rows_decide_the_final_model(candidates):
    X_new = np.random.default_rng(1).normal(size=(500, 2))
    accuracy = np.mean(candidates.final_classifier.predict(X_new) == (X_new[:, 0] > 0))
    assert accuracy > 0.8  # the baseline has 0.6
    assert "in cross-validation on the validation rows" in candidates.choice.reason


def test_search_is_cross_validated_on_the_validation_rows(context):
    candidates = choose_for_subset(context, np.arange(50))
    assert "in cross-validation on the validation rows" in candidates.choice.reason


def test_selection_is_not_chosen_if_its_folds_have_too_few_validation_rows():
    candidates = choose_for_subset(make_context(LogisticRegression(), 12), np.arange(50))
    assert candidates.choice.kind is not CandidateKind.SELECTION
    assert "cannot be cross-validated" in candidates.choice.reason
