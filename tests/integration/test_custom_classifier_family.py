"""A classifier family that is registered from outside the package takes part in every stage."""

from copy import deepcopy
from functools import partial

import pytest

from isel_mlflow import SelectedClassifier
from isel_mlflow.classifiers.registry import register_classifier_spec, unregister_classifier_spec
from isel_mlflow.classifiers.regularisation import RegularisationParameter, TuningRange
from isel_mlflow.classifiers.spec import ClassifierSpec, SearchDefaults
from tests.support.centroid_classifier import CentroidClassifier, CentroidEvaluator
from tests.support.datasets import FAST_PARAMS, make_mixed_dataset

PRESET_NAME = "centroid"
SHRINKAGE = RegularisationParameter(
    "shrinkage", grid=(1, 10), tuning_range=TuningRange(0.1, 100, initial_values=(7.0,))
)


class CountingEvaluator(CentroidEvaluator):
    applied_move_count = 0

    def apply_move(self, flipped_indices):
        CountingEvaluator.applied_move_count += len(flipped_indices) > 0
        super().apply_move(flipped_indices)


def calibrate_to_uniform(model, calibration_set):
    """Return a copy whose probabilities are easy to recognise: equal for all classes."""
    calibrated = deepcopy(model)
    calibrated.centroids_[:] = 0
    return calibrated


@pytest.fixture(scope="module", autouse=True)
def register_family():
    spec = ClassifierSpec(
        estimator_class=CentroidClassifier,
        preset_name=PRESET_NAME,
        preset_factory=partial(CentroidClassifier, shrinkage=2.0),
        search_defaults=SearchDefaults(iteration_count=1),
        regularisation=(SHRINKAGE,),
        move_evaluator=CountingEvaluator,
        calibrator=calibrate_to_uniform,
        export_format=None,
    )
    register_classifier_spec(spec)
    yield
    unregister_classifier_spec(spec)


@pytest.fixture(scope="module")
def model(register_family):
    return SelectedClassifier(PRESET_NAME, random_state=0, **FAST_PARAMS).fit(*make_mixed_dataset())


def test_preset_name_creates_estimator(model):
    assert model.estimator_[-1].get_params() == {"shrinkage": 2.0}


def test_selection_removes_rows(model):
    assert len(model.sample_indices_) < len(make_mixed_dataset()[1])


def test_search_uses_move_evaluator(model):
    assert CountingEvaluator.applied_move_count > 0


def test_search_uses_search_defaults(model):
    assert model.columns_["iteration"].max() == 1


def test_probabilities_use_calibrator(model):
    X, _ = make_mixed_dataset(20, seed=1)
    assert model.predict_proba(X) == pytest.approx(0.5)


def test_tuning_uses_regularisation_range():
    model = SelectedClassifier(PRESET_NAME, trials=2, random_state=0, **FAST_PARAMS)
    model.fit(*make_mixed_dataset())
    assert model.trials_["shrinkage"].tolist() == [2.0, 7.0]
