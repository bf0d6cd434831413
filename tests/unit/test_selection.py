"""The functions over a `SelectionContext`, and a validation source from outside the package."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.config import SearchConfig
from isel_mlflow.datasets.splitting import UNCONSTRAINED, make_folds
from isel_mlflow.model_selection.final_model import choose_final_model
from isel_mlflow.objective.acceptance import ACCEPTED, AcceptanceDecision
from isel_mlflow.objective.sources.base import ValidationSource
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import (
    SelectionConfig,
    TrainingData,
    build_selection_context,
    estimate_row_effects,
    refit_classifier,
    run_selection,
)
from tests.support.datasets import FAST_PARAMS, make_noisy_classification

X, Y = make_noisy_classification(2600, flip_y=0, class_sep=2)
TRAIN, VALIDATION, TEST = slice(0, 300), slice(300, 600), slice(600, None)
IS_MISLABELLED = np.random.default_rng(0).random(300) < 0.25


class CleanHoldoutSource(ValidationSource):
    """Validates on correctly labelled rows that are not among the training rows."""

    estimates_generalization = True

    def build_validation_set(self, problem, rng, far_sample_fraction=0.0):
        return ValidationSet.from_labels(X[VALIDATION], Y[VALIDATION], problem.n_classes)


@dataclass
class FixedAcceptanceTest:
    before_search: AcceptanceDecision = ACCEPTED
    after_search: AcceptanceDecision = ACCEPTED

    def check_before_search(self):
        return self.before_search

    def check_after_search(self, row_indices):
        return self.after_search


@dataclass
class SourceWithAcceptanceTest(CleanHoldoutSource):
    acceptance_test: FixedAcceptanceTest

    def create_acceptance_test(self, problem, objective):
        return self.acceptance_test


def make_noisy_context(source):
    noisy_labels = Y[TRAIN] ^ IS_MISLABELLED
    config = SelectionConfig(
        DecisionTreeClassifier(),
        search_config=SearchConfig(**FAST_PARAMS),
        source_factory=lambda inputs: source,
    )
    data = TrainingData(X[TRAIN], noisy_labels, make_folds(noisy_labels, 0))
    return build_selection_context(config, data, Executor())


def compute_test_accuracy(fitted):
    return np.mean(fitted.predict(X[TEST]) == Y[TEST])


@pytest.fixture(scope="module")
def holdout_context():
    return make_noisy_context(CleanHoldoutSource())


@pytest.fixture(scope="module")
def holdout_result(holdout_context):
    return run_selection(holdout_context, Executor())


def test_custom_source_defines_the_score_of_a_subset(holdout_context, holdout_result):
    problem = holdout_context.problem
    fitted = problem.fit(holdout_result.row_indices)
    expected = np.mean(fitted.predict(X[VALIDATION]) == Y[VALIDATION])
    score = holdout_context.objective.compute_metric_score(problem, fitted)
    assert score == pytest.approx(expected)


def test_custom_source_improves_accuracy_under_label_noise(holdout_context, holdout_result):
    selected = refit_classifier(holdout_context, holdout_result.row_indices)
    baseline = holdout_context.problem.baseline
    assert compute_test_accuracy(selected) > compute_test_accuracy(baseline) + 0.1


def test_final_model_can_be_chosen_with_a_custom_source(holdout_context, holdout_result):
    candidates = choose_final_model(
        holdout_context,
        holdout_context,
        holdout_result,
        refit_classifier(holdout_context, holdout_result.row_indices),
        constraints=UNCONSTRAINED,
        fixed_params=(),
        executor=Executor(),
    )
    baseline_accuracy = compute_test_accuracy(candidates.baseline)
    assert compute_test_accuracy(candidates.final_classifier) > baseline_accuracy + 0.1


@pytest.mark.parametrize("stage", ["before_search", "after_search"])
def test_rejection_by_a_custom_acceptance_test_keeps_all_rows(stage):
    rejection = AcceptanceDecision(use_full_dataset=True, reason="rejected by the source")
    source = SourceWithAcceptanceTest(FixedAcceptanceTest(**{stage: rejection}))
    result = run_selection(make_noisy_context(source), Executor())
    assert result.row_indices.tolist() == list(range(300))
    assert result.full_dataset_reason == "rejected by the source"


def test_row_effect_equals_the_score_change_of_a_refit():
    X, y = make_noisy_classification(120)
    data = TrainingData(X, y, make_folds(y, 0))
    context = build_selection_context(SelectionConfig(GaussianNB()), data, Executor())
    selected_indices = np.arange(0, 120, 4)

    def score_subset(row_indices):
        fitted = context.problem.fit(row_indices)
        return context.objective.compute_unpenalized_score(context.problem, fitted)

    scores = [score_subset(np.setxor1d(selected_indices, [index])) for index in range(120)]
    expected = np.array(scores) - score_subset(selected_indices)

    effects = estimate_row_effects(context, selected_indices)

    assert np.ptp(effects) > 0.02
    assert effects == pytest.approx(expected, abs=1e-3)
