"""The rules, probabilities and coefficients that the commands log for a churn table."""

import json
import re
from collections import Counter

import mlflow
import numpy as np
import pandas as pd
import pytest

from isel_mlflow.model_selection import candidates
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from tests.support.artifacts import read_artifact_table

ROW_COUNT = 2400
MAX_LEAVES = 8
LARGE_LEAF_ROW_COUNT = 150
CATEGORIES = {
    "internet": ["DSL", "Fiber optic", "No"],
    "contract": ["Monthly", "One year", "Two years"],
    "payment": ["Card", "Cheque", "Direct debit", "Transfer"],
}


@pytest.fixture
def table(store):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {name: rng.choice(values, ROW_COUNT) for name, values in CATEGORIES.items()}
    )
    table["tenure"] = rng.integers(73, size=ROW_COUNT)
    table["fee"] = rng.uniform(20, 120, ROW_COUNT).round(2)
    log_odds = (
        1.5 * (table["internet"] == "Fiber optic")
        - (table["internet"] == "No")
        + 2 * (table["contract"] == "Monthly")
        - 0.05 * table["tenure"]
    )
    table["churn"] = np.where(log_odds + rng.logistic(size=ROW_COUNT) > 0, "yes", "no")
    table.to_csv("churn.csv", index=False)
    return table


def select_small_tree(run_isel, **options):
    options = {"classifier": "decision_tree", "max_leaves": MAX_LEAVES, "n_jobs": 1} | options
    return run_isel("select", data="churn.csv", **options)[0]


def test_rules_name_a_feature_once_and_serve_the_rates_of_large_leaves(table, run_isel):
    run = select_small_tree(run_isel)
    rules = read_artifact_table(run, "served_model/rules.csv")
    for rule in rules["rule"]:
        assert max(Counter(re.findall("|".join(table.columns), rule)).values()) == 1
    assert rules.groupby("group")["prediction"].nunique().max() == 1

    split = read_artifact_table(run, "selection/split.csv")
    training_rows = table.loc[split["row"][split["part"] == "train"]]
    model = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])
    proba = np.asarray(model.predict(training_rows.drop(columns="churn"), {"probabilities": True}))
    leaves = (training_rows["churn"] == "yes").groupby(proba[:, 1]).agg(["mean", "size"])
    large_leaves = leaves[leaves["size"] >= LARGE_LEAF_ROW_COUNT]
    assert len(large_leaves) >= 3
    np.testing.assert_allclose(large_leaves.index, large_leaves["mean"], atol=0.02)


def test_max_leaves_bounds_the_final_model_and_every_alternative(table, run_isel, monkeypatch):
    leaf_counts = []
    calibrate_classifier = candidates.calibrate_classifier

    def record_leaf_count(context, fitted):
        leaf_counts.append(unwrap_classifier(fitted.model).get_n_leaves())
        return calibrate_classifier(context, fitted)

    monkeypatch.setattr(candidates, "calibrate_classifier", record_leaf_count)
    run = select_small_tree(run_isel, metric="[[0,1],[5,0]]")
    assert len(leaf_counts) >= 3
    assert max(leaf_counts) <= MAX_LEAVES
    assert len(read_artifact_table(run, "served_model/rules.csv")) <= MAX_LEAVES


def test_sparse_linear_model_lists_non_zero_coefficients_first(table, run_isel):
    run, _ = run_isel(
        "select",
        data="churn.csv",
        classifier="sklearn.linear_model.SGDClassifier",
        classifier_params=json.dumps({"loss": "log_loss", "penalty": "l1", "alpha": 0.02}),
        effort=0.02,
        n_jobs=1,
    )
    coefficients = read_artifact_table(run, "served_model/coefficients.csv")
    for _, lines in coefficients.groupby("used_for"):
        is_zero = lines["coefficient"].iloc[1:] == 0  # the intercept is first
        assert is_zero.nunique() == 2
        assert is_zero.is_monotonic_increasing


def test_scores_switch_at_the_printed_threshold(table, run_isel):
    # All rows are kept and this classifier takes no weights, so only a threshold lowers the cost.
    run, output = run_isel(
        "select",
        data="churn.csv",
        classifier="sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        metric="[[0,1],[5,0]]",
        protect="no,yes",
        n_jobs=1,
    )
    threshold = float(re.search(r"Final model: .* threshold \(P\('yes'\) >= ([\d.]+)", output)[1])
    run_isel("predict", run_id=run.info.run_id, data="churn.csv", output="scores.csv")
    split = read_artifact_table(run, "selection/split.csv")
    scores = pd.read_csv("scores.csv").loc[split["row"][split["part"] == "train"]]
    assert (scores["prediction"] == "yes").equals(scores["probability_yes"] >= threshold)
