"""Stored models are compared with new data by hash, so the hashes must not change."""

import numpy as np
import pandas as pd

from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.models import load_logged_model
from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from isel_mlflow.datasets.identifiers import encode_identifiers
from isel_mlflow.io.reading import read_table


def test_fingerprint_of_a_file_equals_the_one_that_release_0_4_0_stored(release_0_4_0):
    directory = release_0_4_0 / "models/churn"
    options = TableConfig(target="answer")
    table = read_table(directory / "churn.csv", options)
    fingerprint = TrainingFingerprint.from_dataset(build_dataset("churn", table, None, options, 0))
    expected = load_logged_model(ArtifactDirectory(directory / "1/model")).fingerprint
    np.testing.assert_equal(vars(fingerprint), vars(expected))


def test_integer_identifiers_are_encoded_by_value():
    assert encode_identifiers(pd.Series(["7", "7.0", "007"])).tolist() == [7, 7, 7]


def test_missing_identifiers_get_unique_codes():
    assert len(set(encode_identifiers(pd.Series([None, None, "a", "a"])))) == 3
