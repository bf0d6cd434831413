"""The promotion policy, on models that are fitted without a search or a tracking store."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from isel_mlflow.exceptions import InputError
from isel_mlflow.model_selection.logged_model import LoggedModel, TaskMetadata
from isel_mlflow.model_selection.promotion import PromotionPolicy
from tests.support.datasets import make_mixed_table
from tests.support.factories import fit_model
from tests.support.tables import load_dataset_from_frames, make_plan_table

CLASSIFIER = "logistic_regression"
WEAK_OPTIONS = {"ignore": "income,debt"}
UNCERTAIN_ROWS = "which the champion may have been trained on"


def load_dataset(table, test_table=None, **options):
    return load_dataset_from_frames(table, test_table, **{"target": "answer"} | options)


def fit_champion(dataset, scoring="accuracy", pos_label=None, classifier=CLASSIFIER, **parameters):
    task = TaskMetadata(dataset.target, scoring, pos_label)
    model = fit_model(dataset, classifier, **parameters)
    return LoggedModel(model, TrainingFingerprint.from_dataset(dataset), task)


def make_policy(dataset, **attributes):
    defaults = {
        "scoring": "accuracy",
        "pos_label": None,
        "simplicity": 0,
        "is_random_split": True,
        "reload_dataset": lambda: dataset,
    }
    return PromotionPolicy(dataset=dataset, **defaults | attributes)


def decide(dataset, champion=None, challenger=None, baseline=None, **attributes):
    return make_policy(dataset, **attributes).decide(
        challenger or fit_model(dataset, CLASSIFIER),
        baseline=baseline,
        champion_version=None if champion is None else "1",
        load_champion=lambda _: champion,
    )


def parse_unseen_row_count(decision):
    return int(re.search(r"on the (\d+) test rows that neither was trained on", decision.reason)[1])


def invert_labels(table):
    return table.assign(answer=table["answer"].map({"yes": "no", "no": "yes"}))


@pytest.fixture(scope="module")
def table():
    return make_mixed_table(1800)


@pytest.fixture(scope="module")
def dataset(table):
    return load_dataset(table)


@pytest.fixture(scope="module")
def weak_champion(table):
    return fit_champion(load_dataset(table, **WEAK_OPTIONS))


def test_model_no_better_than_the_majority_class_is_rejected(table):
    shuffled_labels = np.random.default_rng(0).permutation(table["answer"])
    decision = decide(load_dataset(table.assign(answer=shuffled_labels)))
    assert not decision.promoted
    assert "was not significantly better than the majority-class baseline" in decision.reason


@pytest.mark.parametrize(("simplicity", "expected"), [(0, False), (0.5, True)])
def test_model_may_trail_the_baseline_by_simplicity(dataset, weak_champion, simplicity, expected):
    baseline = fit_model(dataset, CLASSIFIER)
    decision = decide(dataset, None, weak_champion.model, baseline, simplicity=simplicity)
    assert decision.promoted is expected


@pytest.mark.parametrize(("options", "expected"), [({}, False), ({"numeric": "refund"}, True)])
def test_leaking_feature_must_be_declared(table, options, expected):
    leaking_table = table.assign(refund=table["answer"].map({"yes": 1, "no": 0}))
    assert decide(load_dataset(leaking_table, **options)).promoted is expected


def test_champion_with_another_target_is_kept(table, weak_champion):
    dataset = load_dataset(table.rename(columns={"answer": "paid"}), target="paid")
    decision = decide(dataset, weak_champion)
    assert not decision.promoted
    assert "predicted 'answer', not 'paid'" in decision.reason


def test_champion_with_other_classes_is_kept(table, weak_champion):
    three_classes = table["answer"].mask(table["visits"] > 7, "often")
    decision = decide(load_dataset(table.assign(answer=three_classes)), weak_champion)
    assert not decision.promoted
    assert "predicted the classes 'no', 'yes', not 'no', 'often', 'yes'" in decision.reason


def test_challenger_must_not_be_worse_by_the_champions_costs(dataset):
    champion = fit_champion(dataset, [[0, 1], [3, 0]], class_weight={"no": 1, "yes": 3})
    decision = decide(dataset, champion, scoring=[[0, 3], [2, 0]])
    assert not decision.promoted
    assert decision.reason.startswith("The final model was worse than the champion, version 1, by")


def test_champions_metric_scores_the_champions_positive_class(dataset):
    champion = fit_champion(dataset, "precision", "no", class_weight={"no": 1, "yes": 5})
    decision = decide(dataset, champion, scoring="precision", pos_label="yes")
    assert not decision.promoted
    assert "own metric (precision of 'no' " in decision.reason


def test_comparison_applies_the_sample_weights(table, weak_champion):
    weights = np.random.default_rng(0).integers(1, 10, len(table))
    dataset = load_dataset(table.assign(size=weights), sample_weight="size")
    challenger = fit_model(dataset, CLASSIFIER)
    X, labels = dataset.get_split("test")
    is_correct = challenger.pipeline.predict(X) == labels
    expected = np.average(is_correct, weights=weights[dataset.get_row_ids("test")])
    champion = replace(weak_champion, fingerprint=None)
    assert f"(accuracy {expected:.4f} against" in decide(dataset, champion, challenger).reason


def test_model_that_memorises_duplicates_is_rejected():
    dataset = load_dataset(pd.concat([make_mixed_table(300)] * 4))
    challenger = fit_model(dataset, "decision_tree", min_samples_leaf=1)
    X, labels = dataset.get_split("test")
    assert np.mean(challenger.pipeline.predict(X) == labels) < 0.9
    assert not decide(dataset, fit_champion(dataset), challenger).promoted


def test_comparison_excludes_the_champions_rows_in_a_reordered_table(table, dataset):
    reversed_dataset = load_dataset(table[::-1])
    original_test_rows = len(table) - 1 - reversed_dataset.get_row_ids("test")
    expected = np.isin(original_test_rows, dataset.get_row_ids("test")).sum()
    assert parse_unseen_row_count(decide(reversed_dataset, fit_champion(dataset))) == expected


def test_comparison_excludes_the_champions_groups_although_the_column_is_ignored(table):
    houses = np.arange(len(table)) // 2
    old_dataset = load_dataset(table.assign(house=houses), group="house")
    dataset = load_dataset(make_mixed_table(len(table), 1).assign(house=houses), ignore="house")
    stored_dataset = replace(dataset, raw_features=dataset.raw_features.drop(columns="house"))
    decision = decide(stored_dataset, fit_champion(old_dataset), reload_dataset=lambda: dataset)
    expected = np.isin(dataset.get_row_ids("test"), old_dataset.get_row_ids("test")).sum()
    assert parse_unseen_row_count(decision) == expected


def test_comparison_excludes_the_champions_validation_rows(table, dataset, tmp_path):
    path = tmp_path / "validation.csv"
    table.to_csv(path, index=False)
    old_dataset = load_dataset(make_mixed_table(300, seed=1), validation_data=str(path))
    validation_rows = old_dataset.get_row_ids("validation") - old_dataset.first_validation_row_id
    expected = np.isin(dataset.get_row_ids("test"), validation_rows, invert=True).sum()
    assert parse_unseen_row_count(decide(dataset, fit_champion(old_dataset))) == expected


@pytest.mark.parametrize("id_column", [None, "inferred", "declared"])
@pytest.mark.parametrize("make_table", [make_plan_table, make_mixed_table])
def test_far_better_challenger_replaces_a_champion_that_matches_every_row(make_table, id_column):
    old_table, new_table = invert_labels(make_table(1200, seed=1)), make_table(400, seed=2)
    options = {"id": "number"} if id_column == "declared" else {}
    if id_column:
        old_table.insert(0, "number", range(len(old_table)))
        new_table.insert(0, "number", range(len(new_table)))
    old_dataset = load_dataset(old_table, test_share="0.02", **options)
    assert decide(load_dataset(new_table, **options), fit_champion(old_dataset)).promoted


@pytest.mark.parametrize("options", [{}, {"id": "number"}])
def test_row_counter_that_restarts_in_the_test_file_excludes_no_row(weak_champion, options):
    tables = [make_mixed_table(600, seed).assign(number=range(600)) for seed in (1, 2)]
    champion = replace(weak_champion, fingerprint=None)
    decision = decide(load_dataset(*tables, **options), champion, is_random_split=False)
    assert "on 600 test rows" in decision.reason


def test_equal_challenger_on_a_few_categories_is_undecidable():
    champion = fit_champion(load_dataset(make_plan_table(600, seed=1)))
    decision = decide(load_dataset(make_plan_table(600, seed=2)), champion)
    assert not decision.promoted
    assert decision.is_undecidable
    assert UNCERTAIN_ROWS in decision.reason


def test_champion_without_a_fingerprint_is_compared_on_all_test_rows(dataset, weak_champion):
    decision = decide(dataset, replace(weak_champion, fingerprint=None))
    assert decision.promoted
    assert f"on 594 test rows, {UNCERTAIN_ROWS}" in decision.reason


def test_challenger_that_has_seen_every_test_entity_is_undecidable(table, weak_champion):
    customers = [f"c{index % 50}" for index in range(len(table))]
    decision = decide(load_dataset(table.assign(customer=customers), id="customer"), weak_champion)
    assert decision.is_undecidable
    assert "Fewer than 10 test rows were new to the final model" in decision.reason


def test_champion_that_needs_a_missing_column_is_undecidable(table, dataset):
    decision = decide(load_dataset(table.drop(columns="town")), fit_champion(dataset))
    assert decision.is_undecidable
    assert "could not score the test rows" in decision.reason


def test_champion_that_cannot_be_loaded_is_undecidable(dataset):
    def load_champion(version):
        raise InputError("It has a newer format.")

    decision = make_policy(dataset).decide(
        fit_model(dataset, CLASSIFIER),
        baseline=None,
        champion_version="1",
        load_champion=load_champion,
    )
    assert decision.is_undecidable
    assert decision.reason.endswith("could not be loaded: It has a newer format.")
