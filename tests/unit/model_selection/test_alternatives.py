"""Tuning of regularisation, class weights and the decision threshold."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.config import SearchConfig
from isel_mlflow.datasets.splitting import UNCONSTRAINED, make_folds
from isel_mlflow.model_selection.alternatives import find_alternatives
from isel_mlflow.model_selection.candidate_validation import CandidateCrossValidator
from isel_mlflow.model_selection.candidates import CandidateConfig, ClassWeighting, fit_candidate
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import SelectionConfig, TrainingData, build_selection_context
from tests.support.datasets import make_noisy_classification

COST_MATRIX = [[0, 1], [9, 0]]
SAMPLE_WEIGHT = np.random.default_rng(0).exponential(size=600)


def make_context(classifier, scoring="accuracy", sample_weight=None, **dataset_options):
    X, y = make_noisy_classification(600, **dataset_options)
    config = SelectionConfig(classifier, scoring, SearchConfig(judge="training"))
    data = TrainingData(X, y, make_folds(y, 0), sample_weight)
    return build_selection_context(config, data, Executor())


def make_validator(context):
    return CandidateCrossValidator.from_problem(context.problem, UNCONSTRAINED, seed=0)


def evaluate_default_config(validator):
    (default_result,) = validator.evaluate([CandidateConfig()], Executor())
    return default_result


def find_alternatives_by_name(validator, fixed_params=()):
    default_result = evaluate_default_config(validator)
    results = find_alternatives(validator, default_result, fixed_params, Executor())
    return {result.config.name: result for result in results}


@pytest.fixture(scope="module")
def tree_validator():
    return make_validator(make_context(DecisionTreeClassifier(random_state=0), flip_y=0.4))


@pytest.fixture(scope="module")
def cost_context():
    return make_context(LogisticRegression(), COST_MATRIX, weights=[0.85])


@pytest.fixture(scope="module")
def cost_alternatives(cost_context):
    return find_alternatives_by_name(make_validator(cost_context))


def test_regularisation_matches_a_scikit_learn_grid_search(tree_validator):
    X, y = make_noisy_classification(600, flip_y=0.4)
    accuracies = {}
    for leaf_size in (1, 2, 5, 10, 20, 50):
        tree = DecisionTreeClassifier(min_samples_leaf=leaf_size, random_state=0)
        accuracies[leaf_size] = np.mean(cross_val_predict(tree, X, y, cv=tree_validator.folds) == y)

    result = find_alternatives_by_name(tree_validator)["tuned regularisation"]

    assert result.config.params == {"min_samples_leaf": max(accuracies, key=accuracies.get)}
    assert result.score == pytest.approx(max(accuracies.values()))


def test_fixed_parameter_is_not_tuned(tree_validator):
    results = find_alternatives_by_name(tree_validator, fixed_params=["min_samples_leaf"])
    assert [result.config.params for result in results.values()] == [{}, {}, {}]


@pytest.mark.parametrize("name", ["class weights", "a tuned threshold"])
def test_alternative_lowers_asymmetric_costs(cost_context, cost_alternatives, name):
    default_result = evaluate_default_config(make_validator(cost_context))
    assert cost_alternatives[name].score > default_result.score


def test_tuned_threshold_is_near_the_bayes_optimal_one(cost_alternatives):
    assert 0.05 < cost_alternatives["a tuned threshold"].config.threshold < 0.3


def test_fitted_candidate_predicts_at_its_threshold(cost_context, cost_alternatives):
    config = cost_alternatives["a tuned threshold"].config
    X, y = cost_context.problem.X, cost_context.problem.y
    positive_proba = LogisticRegression(**config.params).fit(X, y).predict_proba(X)[:, 1]
    expected = positive_proba >= config.threshold
    assert fit_candidate(cost_context, config).predict(X).tolist() == expected.tolist()


@pytest.mark.parametrize("options", [{"scoring": "roc_auc"}, {"class_count": 3}], ids=str)
def test_no_threshold_is_tuned_for_a_probability_metric_or_three_classes(options):
    results = find_alternatives_by_name(make_validator(make_context(GaussianNB(), **options)))
    assert set(results) == {"tuned regularisation", "class weights"}


def test_sample_weights_weigh_the_fits_and_the_score_of_a_cross_validation():
    validator = make_validator(make_context(GaussianNB(), sample_weight=SAMPLE_WEIGHT))
    X, y = make_noisy_classification(600)
    predicted = cross_val_predict(
        GaussianNB(), X, y, cv=validator.folds, params={"sample_weight": SAMPLE_WEIGHT}
    )
    expected = accuracy_score(y, predicted, sample_weight=SAMPLE_WEIGHT)
    assert evaluate_default_config(validator).score == pytest.approx(expected)


def test_class_weights_multiply_the_sample_weights():
    problem = make_context(GaussianNB(), sample_weight=SAMPLE_WEIGHT, weights=[0.8]).problem
    config = CandidateConfig(class_weighting=ClassWeighting.BALANCED)
    weights = config.configure_problem(problem).sample_weight
    assert np.bincount(problem.y, weights) == pytest.approx([SAMPLE_WEIGHT.sum() / 2] * 2)
    assert np.ptp((weights / SAMPLE_WEIGHT)[problem.y == 0]) == pytest.approx(0)


def test_every_alternative_obeys_max_leaves():
    X, y = make_noisy_classification(300, weights=[0.8])
    config = SelectionConfig(
        DecisionTreeClassifier(), search_config=SearchConfig(judge="training"), max_leaves=4
    )
    context = build_selection_context(config, TrainingData(X, y, make_folds(y, 0)), Executor())
    results = find_alternatives_by_name(make_validator(context)).values()
    trees = [unwrap_classifier(fit_candidate(context, result.config).model) for result in results]
    assert len(trees) == 3
    assert max(tree.get_n_leaves() for tree in trees) == 4
