"""The choice between the selection, the baseline and the alternatives."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.datasets.splitting import UNCONSTRAINED, make_folds
from isel_mlflow.model_selection.estimate import estimate_selection_scores
from isel_mlflow.model_selection.final_model import choose_final_model
from isel_mlflow.model_selection.summary import CandidateKind
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import (
    SelectionConfig,
    TrainingData,
    build_selection_context,
    refit_classifier,
    replace_search_config,
)
from tests.support.datasets import make_noisy_classification

ROW_COUNT = 600
POOR_SUBSET = np.arange(8)


@pytest.fixture(scope="module")
def context():
    X, y = make_noisy_classification(ROW_COUNT, flip_y=0.4, class_sep=2)
    config = SelectionConfig(DecisionTreeClassifier(random_state=0))
    return build_selection_context(config, TrainingData(X, y, make_folds(y, 0)), Executor())


def choose_for_subset(context, row_indices, full_dataset_reason=None, row_limit_cost=None):
    result = SelectionResult(
        row_indices=row_indices,
        history=[],
        chosen_columns=[],
        full_dataset_reason=full_dataset_reason,
        fit_failures=[],
        row_limit_cost=row_limit_cost,
    )
    return choose_final_model(
        context,
        context,
        result,
        refit_classifier(context, row_indices),
        constraints=UNCONSTRAINED,
        fixed_params=(),
        executor=Executor(),
    )


def test_best_alternative_replaces_a_poor_selection(context):
    candidates = choose_for_subset(context, POOR_SUBSET)
    assert candidates.choice.kind is CandidateKind.ALTERNATIVE
    assert candidates.final_classifier is candidates.alternatives[0].classifier


def test_row_limit_makes_the_selection_the_final_model(context):
    limited_context = replace_search_config(context, max_rows=len(POOR_SUBSET))
    candidates = choose_for_subset(limited_context, POOR_SUBSET, row_limit_cost=0.2)
    assert candidates.choice.kind is CandidateKind.SELECTION
    assert candidates.final_classifier is candidates.selected


def test_max_rows_equal_to_the_full_dataset_allows_alternatives(context):
    candidates = choose_for_subset(replace_search_config(context, max_rows=1.0), POOR_SUBSET)
    assert candidates.choice.kind is CandidateKind.ALTERNATIVE


def test_alternative_replaces_the_baseline_when_all_rows_are_kept(context):
    candidates = choose_for_subset(context, np.arange(ROW_COUNT), "no subset is better")
    assert candidates.choice.kind is CandidateKind.ALTERNATIVE
    assert candidates.final_classifier.model is not candidates.baseline.model


def test_estimate_without_test_rows_ranks_a_poor_subset_below_the_baseline(context):
    result = SelectionResult(POOR_SUBSET[:2], [], [], None, [])
    table = estimate_selection_scores(context, result, refit_classifier(context, POOR_SUBSET[:2]))
    assert table.loc["selection", "accuracy"] < table.loc["baseline", "accuracy"]
    assert table["rows"].tolist() == [ROW_COUNT, 2]
    assert "no test rows" in table.loc["selection", "estimated_on"]
