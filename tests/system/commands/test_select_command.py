"""The results that `isel select` reports."""

import json

import mlflow
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.tracking.models import load_run_models
from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.datasets import make_mixed_table


def make_shuffled_label_table(row_count):
    table = make_mixed_table(row_count)
    return table.assign(answer=np.random.default_rng(0).permutation(table["answer"]))


@pytest.fixture
def imbalanced_table_path(tmp_path):
    """A table on which always predicting "well" is the most accurate rule."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=1200)
    y = np.where(x + rng.normal(0, 2.2, len(x)) > 3.3, "ill", "well")
    path = tmp_path / "imbalanced.csv"
    pd.DataFrame({"x": x, "y": y}).to_csv(path, index=False)
    return path


def test_data_can_be_an_artifact_of_another_run(store, run_isel, table_path):
    with mlflow.start_run() as source_run:
        mlflow.log_artifact(table_path)
    run, _ = run_isel("select", data=f"runs:/{source_run.info.run_id}/{table_path.name}")
    assert len(read_artifact_table(run, "selection/split.csv")) == 360


@pytest.fixture
def holdout_paths(tmp_path):
    """Two test tables that differ in their labels and features."""
    original = make_mixed_table(120, seed=1)
    modified = original.assign(
        answer=original["answer"].to_numpy()[::-1], income=original["income"] * 1000, town="west"
    )
    original.to_csv(tmp_path / "original.csv", index=False)
    modified.to_csv(tmp_path / "modified.csv", index=False)
    return tmp_path / "original.csv", tmp_path / "modified.csv"


def test_selection_is_independent_of_test_rows(store, run_isel, table_path, holdout_paths):
    runs = [run_isel("select", data=table_path, test_data=path)[0] for path in holdout_paths]
    columns = [read_artifact_table(run, "selection/columns.csv") for run in runs]
    assert_frame_equal(*columns, check_exact=True)
    assert runs[0].data.metrics["test_after"] != runs[1].data.metrics["test_after"]


def test_tuning_is_independent_of_test_rows(store, run_isel, table_path, holdout_paths):
    trial_tables = []
    for path in holdout_paths:
        run, _ = run_isel("tune", data=table_path, test_data=path, trials=3)
        trials = read_artifact_table(run, "tuning/trials.csv")
        trial_tables.append(trials.drop(columns=["started", "seconds"], errors="ignore"))
    assert_frame_equal(*trial_tables, check_exact=True)


def test_shuffled_labels_report_no_gain(store, run_isel):
    make_shuffled_label_table(360).to_csv("table.csv", index=False)
    run, output = run_isel("select", data="table.csv", classifier="decision_tree")
    assert "Kept all rows: test accuracy" in output
    assert "chance" in run.data.tags["isel.kept_all"]
    assert run.data.tags["isel.helps"] == "False"
    assert run.data.metrics["kept_share"] == 1


def test_duplicated_rows_with_shuffled_labels_report_no_gain(store, run_isel):
    pd.concat([make_shuffled_label_table(200)] * 4).to_csv("table.csv", index=False)
    run, output = run_isel("select", data="table.csv", classifier="decision_tree")
    assert "Duplicate rows: 600" in output
    assert run.data.metrics["copied_rows"] == 600
    assert "Selection helped" not in output
    assert run.data.metrics["test_shipped"] < 0.7


def test_max_rows_limits_the_final_model_and_its_cost_is_reported(store, run_isel):
    # Three equal clusters need two splits. A tree on two rows has one, and misses a whole cluster.
    rng = np.random.default_rng(0)
    clusters = np.repeat([0, 1, 2], 50)
    for path in ("train.csv", "test.csv"):
        x = 10 * clusters + rng.random(len(clusters))
        pd.DataFrame({"x": x, "y": clusters % 2}).to_csv(path, index=False)
    run, output = run_isel(
        "select", data="train.csv", test_data="test.csv", classifier="decision_tree", max_rows=2
    )
    tree = mlflow.sklearn.load_model(run.data.tags["isel.model_uri"])[-1].tree_
    assert tree.n_node_samples[0] <= 2
    assert run.data.metrics["test_shipped"] == run.data.metrics["test_after"]
    assert "max_rows cost 0.333 " in output


def test_baseline_and_selection_are_both_calibrated(store, run_isel, table_path, tmp_path):
    run, _ = run_isel("select", data=table_path)
    store.download_artifacts(run.info.run_id, "", str(tmp_path))
    models = load_run_models(ArtifactDirectory(tmp_path))
    split = read_artifact_table(run, "selection/split.csv")
    test_rows = make_mixed_table().loc[split.query("part == 'test'")["row"]]
    y = test_rows["answer"] == "yes"
    for suffix, model in (("before", models.baseline), ("after", models.selection)):
        proba = model.predict(test_rows, {"probabilities": True})
        true_class_proba = np.where(y, proba[:, 1], proba[:, 0]).clip(np.finfo(float).eps)
        expected_brier = np.mean((proba[:, 1] - y) ** 2)
        expected_log_loss = -np.log(true_class_proba).mean()
        assert model.calibrated is not None
        assert run.data.metrics[f"brier_{suffix}"] == pytest.approx(expected_brier)
        assert run.data.metrics[f"log_loss_{suffix}"] == pytest.approx(expected_log_loss)


def test_never_predicted_class_is_reported_with_a_better_metric(
    store, run_isel, imbalanced_table_path
):
    _, output = run_isel("select", data=imbalanced_table_path, classifier="logistic_regression")
    assert "never predicts 'ill'" in output
    assert "class_balance_accuracy" in output


def test_cost_matrix_is_optimised_and_reported_as_negative_mean_cost(
    store, run_isel, imbalanced_table_path
):
    options = {"classifier": "logistic_regression", "metric": "[[0, 12], [1, 0]]"}
    run, _ = run_isel("select", data=imbalanced_table_path, **options)
    summary = json.loads(download_artifact(run, "selection/summary.json").read_text())
    confusion_matrix = np.array(summary["confusion"]["after"])
    mean_cost = (12 * confusion_matrix[0, 1] + confusion_matrix[1, 0]) / confusion_matrix.sum()
    assert run.data.metrics["test_after"] == pytest.approx(-mean_cost)
    assert run.data.metrics["test_gain"] > 0.15


def test_feature_that_follows_a_sorted_file_is_reported_as_a_leak(store, run_isel):
    x = np.sort(np.random.default_rng(0).random(240))
    pd.DataFrame({"x": x, "y": (x > 0.4).astype(int)}).to_csv("table.csv", index=False)
    _, output = run_isel("select", data="table.csv", judge="training", max_iterations=0)
    assert "Warning: The feature 'x' leaks the label, since it numbers the rows" in output
