"""The constraints that each local search algorithm must satisfy."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.classifiers.naive_bayes import NaiveBayesEvaluator
from isel_mlflow.classifiers.refit import RefitEvaluator
from isel_mlflow.column_generation.local_search.hill_climbing import HillClimbing
from isel_mlflow.column_generation.local_search.runner import run_local_search
from isel_mlflow.column_generation.local_search.simulated_annealing import SimulatedAnnealing
from isel_mlflow.column_generation.local_search.stepwise import BackwardElimination
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.sources.training_labels import build_training_validation_set
from isel_mlflow.problem import Problem
from tests.support.datasets import make_noisy_classification

ROW_COUNT = 80
COLUMN_BUDGET = 20
ALL_INDICES = np.arange(ROW_COUNT)


@pytest.fixture
def problem():
    X, y = make_noisy_classification(ROW_COUNT)
    return Problem(GaussianNB(), X, y, make_metric("accuracy", np.arange(2)))


@pytest.fixture(params=[SimulatedAnnealing, HillClimbing])
def refine_subset(request, problem):
    """Return a function that refines the subset of the first `COLUMN_BUDGET` rows."""

    def run_refinement(row_costs, protected_count=0):
        search = request.param(
            row_indices=ALL_INDICES,
            column_budget=COLUMN_BUDGET,
            move_count=2000,
            seed=0,
            initial_mask=np.arange(ROW_COUNT) < COLUMN_BUDGET,
            protected_mask=np.arange(ROW_COUNT) < protected_count,
            row_costs=row_costs,
            proposal_weights=np.ones(ROW_COUNT),
        )
        return select_rows(problem, NaiveBayesEvaluator, search)

    return run_refinement


def select_rows(problem, evaluator_class, search):
    objective = Objective(build_training_validation_set(problem), problem.metric)
    row_indices, _ = run_local_search(problem, objective, evaluator_class, search)
    return row_indices


def compute_accuracy(problem, row_indices):
    return np.mean(problem.fit(row_indices).predict(problem.X) == problem.y)


@pytest.mark.parametrize("tolerance", [0, 0.1])
def test_backward_elimination_stays_within_tolerance(problem, tolerance):
    search = BackwardElimination(
        row_indices=ALL_INDICES,
        column_budget=ROW_COUNT,
        move_count=ROW_COUNT,
        seed=0,
        tolerance=tolerance,
    )
    selected = select_rows(problem, RefitEvaluator, search)
    min_accuracy = compute_accuracy(problem, ALL_INDICES) - tolerance - 1e-9
    assert len(selected) < ROW_COUNT / 2
    assert set(problem.y[selected]) == {0, 1}
    assert compute_accuracy(problem, selected) >= min_accuracy


def test_refinement_improves_accuracy_within_the_column_budget(problem, refine_subset):
    selected = refine_subset(row_costs=np.zeros(ROW_COUNT))
    initial_accuracy = compute_accuracy(problem, ALL_INDICES[:COLUMN_BUDGET])
    assert len(selected) <= COLUMN_BUDGET
    assert compute_accuracy(problem, selected) > initial_accuracy


def test_refinement_avoids_rows_with_high_costs(refine_subset):
    expensive_indices = refine_subset(row_costs=np.zeros(ROW_COUNT))
    selected = refine_subset(row_costs=0.8 * np.isin(ALL_INDICES, expensive_indices))
    assert len(selected) <= COLUMN_BUDGET
    assert set(selected).isdisjoint(expensive_indices)


def test_refinement_never_drops_protected_rows(refine_subset):
    selected = refine_subset(row_costs=np.ones(ROW_COUNT), protected_count=10)
    assert set(range(10)) <= set(selected)
