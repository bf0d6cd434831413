"""The stated value of a tuned threshold."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.config import SearchConfig
from isel_mlflow.datasets.splitting import make_folds
from isel_mlflow.model_selection.candidates import CandidateConfig, fit_candidate
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import SelectionConfig, TrainingData, build_selection_context
from tests.support.datasets import make_noisy_classification

X, CLASS_CODES = make_noisy_classification(300, flip_y=0.2)
CLASSES = ["fraud", "legit"]
RAW_THRESHOLD = 0.8


def fit_thresholded(classifier, pos_label, **params):
    labels = np.array(CLASSES)[CLASS_CODES]
    config = SelectionConfig(classifier, "f1", SearchConfig(judge="training"), pos_label=pos_label)
    data = TrainingData(X, labels, make_folds(CLASS_CODES, 0))
    context = build_selection_context(config, data, Executor())
    candidate_config = CandidateConfig(params, threshold=RAW_THRESHOLD)
    return context.problem, candidate_config, fit_candidate(context, candidate_config)


@pytest.mark.parametrize("pos_label", CLASSES)
@pytest.mark.parametrize(
    ("classifier", "params"),
    [
        (LogisticRegression(), {"class_weight": {"fraud": 3}}),
        (GaussianNB(), {"var_smoothing": 0.5}),
        (KNeighborsClassifier(), {"n_neighbors": 5}),
        (DecisionTreeClassifier(max_leaf_nodes=8), {"class_weight": {"legit": 2}}),
    ],
    ids=["logistic", "bayes", "neighbours", "tree"],
)
def test_served_probabilities_switch_at_the_stated_threshold(classifier, params, pos_label):
    problem, config, fitted = fit_thresholded(classifier, pos_label, **params)
    condition, *_ = config.format_settings(problem, fitted).split(", ")
    threshold = float(condition.removeprefix(f"P('{pos_label}') >= "))
    code = CLASSES.index(pos_label)
    is_above = fitted.predict_proba(X)[:, code] >= threshold
    assert is_above.tolist() == (fitted.predict(X) == code).tolist()


def test_threshold_is_called_uncalibrated_if_calibration_reorders_the_rows():
    problem, config, fitted = fit_thresholded(LogisticRegression(), "legit")
    reordered = replace(fitted, calibrated_model=GaussianNB().fit(X, CLASS_CODES))
    assert config.format_settings(problem, reordered) == "uncalibrated P('legit') >= 0.8"
