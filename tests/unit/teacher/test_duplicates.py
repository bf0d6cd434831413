"""The duplicate statistics of a fitted teacher."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.datasets.splitting import SplitConstraints, make_folds
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.problem import Problem
from isel_mlflow.teacher.training import fit_teacher
from tests.support.datasets import make_noisy_classification

# 200 rows: 75 records that occur once, and 25 that occur five times.
RECORD_IDS = np.append(np.arange(100), np.tile(np.arange(25), 4))


def fit_duplicate_statistics(X, y, groups=None):
    problem = Problem(GaussianNB(), X, y, make_metric("accuracy", np.unique(y)))
    folds = make_folds(y, seed=0, constraints=SplitConstraints(groups=groups))
    with isolate_fit():
        teacher = fit_teacher(problem, folds, np.random.default_rng(0), Executor(), seed=0)
    return teacher.duplicate_statistics


def make_duplicated_dataset():
    X, y = make_noisy_classification(100, flip_y=0.4)
    return X[RECORD_IDS], y[RECORD_IDS]


def test_duplicates_across_folds_are_counted_and_keep_their_labels():
    X, y = make_duplicated_dataset()
    statistics = fit_duplicate_statistics(X, y)
    assert statistics.duplicate_fraction == pytest.approx(125 / 200, abs=0.01)
    np.testing.assert_array_equal(statistics.soft_labels.argmax(1), y)


def test_duplicates_within_one_fold_are_not_counted():
    X, y = make_duplicated_dataset()
    assert fit_duplicate_statistics(X, y, groups=RECORD_IDS).duplicate_fraction == 0


def test_labels_of_coincidental_duplicates_do_not_override_teacher():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(600, 8)).astype(float)
    is_flipped = rng.random(600) < 0.25
    y = (X[:, 0] + is_flipped).astype(int) % 2
    statistics = fit_duplicate_statistics(X, y)
    assert statistics.duplicate_fraction > 0.7
    assert np.mean(statistics.soft_labels.argmax(1) == X[:, 0]) > 0.97
