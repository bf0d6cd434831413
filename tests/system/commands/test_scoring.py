"""What `isel select` scores and records: the positive class, weights and validation rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
lazy import mlflow

from tests.support.artifacts import download_artifact, read_artifact_table


def make_fraud_table(row_count=400, seed=0):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(row_count) < 0.12
    features = (rng.standard_t(3, (row_count, 2)) + 2 * is_fraud[:, None]).round(4)
    table = pd.DataFrame(features, columns=["amount", "speed"])
    return table.assign(label=np.where(is_fraud, "fraud", "legit"))


def read_summary(run):
    return json.loads(download_artifact(run, "selection/summary.json").read_text())


def load_final_model(run):
    return mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])


def test_scores_are_those_of_the_rare_class_with_weights(store, run_isel):
    table, test_table = (
        make_fraud_table(seed=seed).assign(exposure=1 + np.arange(400) % 9) for seed in (0, 1)
    )
    table.to_csv("train.csv", index=False)
    test_table.to_csv("test.csv", index=False)

    run, output = run_isel(
        "select",
        data="train.csv",
        test_data="test.csv",
        target="label",
        sample_weight="exposure",
        metric="average_precision",
    )

    model, summary = load_final_model(run), read_summary(run)
    X, weights = test_table[["amount", "speed"]], test_table["exposure"]
    is_fraud = test_table["label"] == "fraud"
    fraud_proba = np.asarray(model.predict(X, {"probabilities": True}))[:, 0]
    is_flagged = np.ravel(model.predict(X)) == "fraud"
    score = metrics.average_precision_score(is_fraud, fraud_proba, sample_weight=weights)
    recall = metrics.recall_score(is_fraud, is_flagged, sample_weight=weights)
    precision = metrics.precision_score(is_fraud, is_flagged, sample_weight=weights)
    interval = summary["score_intervals"]["final_model"]
    assert run.data.metrics["test_shipped"] == pytest.approx(score)
    assert interval["low"] < score < interval["high"]
    assert summary["positive_class"] == "fraud"
    assert summary["rare_class"]["recall_final"] == pytest.approx(recall)
    assert summary["rare_class"]["precision_final"] == pytest.approx(precision)
    assert np.sum(summary["confusion"]["before"]) == len(test_table)
    assert "weighted average_precision of 'fraud'" in output
    assert "Rare class 'fraud': baseline precision" in output


def test_summary_records_that_no_search_ran_on_random_labels(store, run_isel):
    table = make_fraud_table(200).assign(label=np.random.default_rng(2).integers(2, size=200))
    table.to_csv("random.csv", index=False)
    run, _ = run_isel("select", data="random.csv")
    assert len(read_artifact_table(run, "selection/columns.csv")) == 1
    assert read_summary(run)["searched"] is False


@pytest.mark.parametrize("judge", ["teacher", "training"])
def test_validation_rows_decide_the_scores_and_the_final_model(store, run_isel, judge):
    X = np.random.default_rng(0).normal(size=(450, 2)).round(4)
    table = pd.DataFrame(X, columns=["a", "b"])
    table[:300].assign(label=(table["a"] > 1).astype(int)).to_csv("wrong.csv", index=False)
    table[300:].assign(label=(table["a"] > 0).astype(int)).to_csv("checked.csv", index=False)

    run, _ = run_isel("select", data="wrong.csv", validation_data="checked.csv", judge=judge)

    scores, summary = run.data.metrics, read_summary(run)
    names = {alternative["name"] for alternative in summary["alternatives"]}
    assert scores["test_shipped"] > 0.9 > scores["test_before"]
    assert scores["train_after"] > scores["train_before"]
    assert summary["searched"] is True
    assert names >= {"the validation rows alone", "upweighted validation rows"}
