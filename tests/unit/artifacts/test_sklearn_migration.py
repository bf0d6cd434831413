"""Pipelines that scikit-learn 1.8 saved keep their predictions.

Each file in `stored/sklearn_1_8.zip` is named after its classifier, class count and calibrator.
"""

import json
import shutil
from zipfile import ZipFile

import numpy as np
import pytest
import sklearn
import skops.io
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from isel_mlflow.artifacts.sklearn_migration import load_migrated_pipeline
from isel_mlflow.exceptions import InputError
from tests.support.datasets import make_noisy_classification
from tests.support.stored import STORED_DIRECTORY

ARCHIVE_PATH = STORED_DIRECTORY / "sklearn_1_8.zip"
with ZipFile(ARCHIVE_PATH) as archive:
    EXPECTED = json.loads(archive.read("answers.json"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def load_trusted(path):
    return load_migrated_pipeline(path)


@pytest.fixture
def save_with_newer_sklearn(tmp_path, monkeypatch):
    def save_estimator(estimator):
        monkeypatch.setattr("sklearn.base.__version__", "1.10.0")
        skops.io.dump(estimator, tmp_path / "model.skops")
        monkeypatch.setattr(sklearn, "__version__", "1.9.1")
        return tmp_path / "model.skops"

    return save_estimator


@pytest.mark.parametrize("name", EXPECTED["probabilities"])
def test_older_pipeline_keeps_its_probabilities(name, tmp_path):
    shutil.unpack_archive(ARCHIVE_PATH, tmp_path)
    pipeline = load_trusted(tmp_path / f"{name}.skops")
    proba = pipeline.predict_proba(np.array(EXPECTED["rows"]))
    np.testing.assert_allclose(proba, EXPECTED["probabilities"][name], atol=1e-9)
    assert "standardscaler__with_mean" in pipeline.get_params()


def test_older_sklearn_rejects_a_newer_tree(save_with_newer_sklearn):
    path = save_with_newer_sklearn(DecisionTreeClassifier().fit(*make_noisy_classification(60)))
    with pytest.raises(InputError, match=r"saved by scikit-learn 1\.10\.0.*Upgrade"):
        load_trusted(path)


def test_older_sklearn_loads_a_newer_estimator_of_an_unchanged_class(save_with_newer_sklearn):
    X, y = make_noisy_classification(60)
    classifier = GaussianNB().fit(X, y)
    loaded = load_trusted(save_with_newer_sklearn(classifier))
    np.testing.assert_array_equal(loaded.predict(X), classifier.predict(X))
