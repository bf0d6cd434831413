"""Loading what a release stored, and saving it again, loses and changes nothing."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.artifacts import summary as summary_serializers
from isel_mlflow.artifacts.datasets import load_dataset, save_dataset
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.fingerprints import attach_fingerprints, save_fingerprints
from isel_mlflow.artifacts.models import load_logged_model, save_logged_model
from isel_mlflow.artifacts.summary import load_summary, save_summary
from isel_mlflow.datasets.leakage import LabelLeak
from isel_mlflow.metrics.confidence_intervals import ConfidenceInterval
from isel_mlflow.model_selection import summary as records
from tests.support.datasets import make_mixed_dataset
from tests.support.stored import STORED_DIRECTORY

STORED_VERSIONS = ["customers/1", "customers/2", "churn/1", "rates/1"]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.fixture
def output(tmp_path):
    return ArtifactDirectory(tmp_path / "output")


@pytest.fixture(params=STORED_VERSIONS)
def stored_version(request, release_0_4_0):
    return ArtifactDirectory(release_0_4_0 / "models" / request.param)


@pytest.mark.parametrize(
    ("record_type", "serializer"),
    [
        (records.SelectionSummary, summary_serializers.SUMMARY_SERIALIZER),
        (records.ConfusionMatrices, summary_serializers.CONFUSION_SERIALIZER),
        (records.RowCounts, summary_serializers.ROW_COUNTS_SERIALIZER),
        (records.AlternativeResult, summary_serializers.ALTERNATIVE_SERIALIZER),
        (records.RareClassScores, summary_serializers.RARE_CLASS_SERIALIZER),
        (records.FinalModelChoice, summary_serializers.FINAL_MODEL_SERIALIZER),
        (ConfidenceInterval, summary_serializers.INTERVAL_SERIALIZER),
        (LabelLeak, summary_serializers.LEAK_SERIALIZER),
    ],
)
def test_every_summary_field_has_a_stored_key(record_type, serializer):
    assert set(serializer.stored_keys) == {field.name for field in fields(record_type)}


def test_summary_round_trip(stored_version, output):
    run = stored_version.get_subdirectory("run")
    save_summary(output, load_summary(run))
    stored, saved = (directory.read_json("selection/summary.json") for directory in (run, output))
    assert restrict_to_stored_keys(saved, stored) == stored
    assert load_summary(output) == load_summary(run)


def restrict_to_stored_keys(saved, stored):
    """Drop the keys that the current format adds."""
    if isinstance(stored, dict):
        return {key: restrict_to_stored_keys(saved[key], stored[key]) for key in stored}
    if isinstance(stored, list):
        return [restrict_to_stored_keys(*pair) for pair in zip(saved, stored, strict=True)]
    return saved


def test_format_2_summary_tells_whether_a_search_ran_and_which_class_it_scored(
    release_0_4_0, output
):
    content = ArtifactDirectory(release_0_4_0 / "models/churn/1/run").read_json(
        "selection/summary.json"
    )
    reason = "in cross-validation the features say no more about the labels than chance would"
    content |= {"kept_all": reason, "metric": "average_precision", "classes": ["fraud", "legit"]}
    output.write_json("selection/summary.json", content)
    summary = load_summary(output)
    assert not summary.has_searched
    assert summary.positive_class == "legit"


def test_leaks_keep_their_stored_keys(release_0_4_0, output):
    summary = load_summary(ArtifactDirectory(release_0_4_0 / "models/churn/1/run"))
    leaks = [LabelLeak("code", is_row_counter=True, is_declared=False)]
    save_summary(output, replace(summary, leaks=leaks))
    stored_leaks = output.read_json("selection/summary.json")["leaks"]
    assert stored_leaks == [{"feature": "code", "counts_rows": True, "declared": False}]
    assert load_summary(output).leaks == leaks


def test_dataset_round_trip(stored_version, output):
    run = stored_version.get_subdirectory("run")
    save_dataset(output, load_dataset(run))
    stored, saved = (directory.read_json("data/dataset.json") for directory in (run, output))
    assert restrict_to_stored_keys(saved, stored) == stored
    for path in ("data/features.parquet", "data/labels.parquet"):
        pd.testing.assert_frame_equal(
            pd.read_parquet(output.root / path), pd.read_parquet(run.root / path)
        )


def test_logged_model_round_trip(stored_version, output):
    expected = load_logged_model(stored_version.get_subdirectory("model"))
    model_directory, run_directory = map(output.get_subdirectory, ("model", "run"))
    save_logged_model(model_directory, expected)
    save_fingerprints(run_directory, expected)
    actual = attach_fingerprints(run_directory, load_logged_model(model_directory))
    for first, second in ((actual, expected), (actual.holdout_model, expected.holdout_model)):
        np.testing.assert_equal(vars(first.fingerprint), vars(second.fingerprint))
        assert first.task_metadata == second.task_metadata
        assert first.model.features == second.model.features


def test_format_1_dataset_has_its_labels_and_features():
    dataset = load_dataset(ArtifactDirectory(STORED_DIRECTORY / "format_1"))
    X, y = make_mixed_dataset(150)
    assert dataset.row_metadata["label"].tolist() == y.tolist()
    assert dataset.X["debt"].tolist() == pytest.approx(X["debt"].tolist(), nan_ok=True)
    assert dataset.X["town"].dropna().tolist() == X["town"].dropna().tolist()
