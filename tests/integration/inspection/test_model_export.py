"""The tables of a whole model give, by hand, the answers that the model gives on raw values."""

import operator
import re

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from isel_mlflow.inspection.model_export import compare_odds_ratios, export_model
from isel_mlflow.schema.parsing import PyfuncModel
from tests.support.artifacts import (
    read_artifact_table,
)
from tests.support.datasets import make_mixed_table
from tests.support.factories import fit_model, make_dataset

SIGNS = {"≤": operator.le, "<": operator.lt, ">": operator.gt, "≥": operator.ge}
COMPARISON = re.compile(r"(\w+) ([≤<>≥]) (.+?)( \(or missing\))?")
RANGE = re.compile(r"(.+) ([≤<]) (\w+) ([≤<]) (.+?)( \(or missing\))?")
MIRRORED_SIGNS = {"≤": "≥", "<": ">"}
PROBABILITIES = {"probabilities": True}


def customers(classes=2):
    table = make_mixed_table(450)
    days = pd.to_timedelta((40 * table["visits"] + np.arange(450) % 90), "D")
    table.insert(0, "joined", (pd.Timestamp("2021-01-01") + days).dt.strftime("%Y-%m-%d"))
    table["income"] = (1_000_000 + table["income"] / 10).round(4)  # too long for five digits
    if classes == 3:
        table.loc[table["visits"] > 4, "answer"] = "often"
    return table


def satisfies(rows, test):
    """A printed test, read as a person would read it."""
    if found := COMPARISON.fullmatch(test):
        name, sign, cut, missing = found.groups()
        read_as = pd.to_datetime if name == "joined" else pd.to_numeric
        return SIGNS[sign](read_as(rows[name]), read_as(cut)) | (rows[name].isna() & bool(missing))
    name, negated, category = re.fullmatch(r"(\w+) is (not )?(.+)", test).groups()
    listed = re.fullmatch(r"one of \{(.+)\}", category)
    categories = listed[1].split(", ") if listed else [category]
    return rows[name].fillna("missing").isin(categories) != bool(negated)


def split_rule(rule):
    """Yield the conditions of a rule, with each range as two comparisons."""
    for condition in rule.split(" and "):
        if match := RANGE.fullmatch(condition):
            low, low_sign, name, high_sign, high, missing = match.groups("")
            yield f"{name} {MIRRORED_SIGNS[low_sign]} {low}{missing}"
            yield f"{name} {high_sign} {high}{missing}"
        elif condition != "always":
            yield condition


def reached(rules, rows):
    """Each row's line of the table of rules, of which there must be exactly one."""
    tests = [[satisfies(rows, test) for test in split_rule(rule)] for rule in rules["rule"]]
    matches = np.array([np.all(each, axis=0) for each in tests])
    assert (matches.sum(0) == 1).all()
    return rules.iloc[matches.argmax(0)]


def with_last_step(model, step):
    return Pipeline([model.pipeline.steps[0], ("classifier", step)])


def wrapped(model, dataset, wrapper):
    """A threshold as an alternative has it, or temperature scaling as format 1 has it."""
    X, labels = dataset.get_split("train")
    frozen, everything = FrozenEstimator(model.pipeline[-1]), np.arange(len(X))
    if wrapper == "threshold":
        step = FixedThresholdClassifier(frozen, threshold=0.2, response_method="predict_proba")
    elif wrapper == "temperature":
        step = CalibratedClassifierCV(frozen, method="temperature", cv=[(everything, everything)])
    else:
        return model
    step.fit(model.pipeline[0].transform(X), labels)
    return PyfuncModel(with_last_step(model, step), model.features, model.classes)


@pytest.mark.parametrize(("classes", "wrapper"), [(2, None), (3, None), (2, "threshold")])
@pytest.mark.parametrize("every", [2, 7])
def test_printed_rules_predict_as_the_tree_does_even_on_their_thresholds(classes, wrapper, every):
    table = customers(classes)
    dataset = make_dataset(table)
    model = wrapped(fit_model(dataset, "decision_tree", every), dataset, wrapper)
    rules = export_model(model, *dataset.get_split("train")).table

    cuts = {COMPARISON.fullmatch(test) for rule in rules["rule"] for test in split_rule(rule)}
    cuts = {(cut[1], cut[3]) for cut in cuts if cut}
    on_cuts = [
        table[:40].assign(**{name: cut if name == "joined" else float(cut)}) for name, cut in cuts
    ]
    for rows in [table, *on_cuts]:
        assert reached(rules, rows)["prediction"].tolist() == model.predict(rows).tolist()
    assert len(cuts) >= 4

    train = table.loc[dataset.get_row_ids("train")]
    outcomes = (train["answer"] == "yes").groupby(reached(rules, train).index)
    assert rules["rows"].tolist() == outcomes.size().tolist()
    assert rules["rate_yes"].tolist() == pytest.approx(outcomes.mean().tolist(), abs=1e-6)


def test_a_tree_without_a_split_has_one_rule():
    dataset = make_dataset(customers())
    model = fit_model(dataset, "decision_tree", min_samples_leaf=1000)
    (rule,) = export_model(model, *dataset.get_split("train")).table.to_dict("records")
    assert (rule["rule"], rule["rows"]) == ("always", len(dataset.get_row_ids("train")))


def value_of(line, rows):
    if line.feature == "(intercept)":
        return np.ones(len(rows))
    values = rows[line.feature]
    if pd.notna(line.category):
        return values.fillna("missing") == line.category
    if line.feature == "joined":
        values = (pd.to_datetime(values) - pd.Timestamp(0)).dt.days
    return values.fillna(line.if_missing)


def scores_by_hand(table, use, rows):
    """Each class's log-odds, from a table of coefficients or of Gaussians."""
    scores = []
    for _, lines in table[table["used_for"].isin([use, "both"])].groupby("class"):
        if "coefficient" in table:
            terms = [line.coefficient * value_of(line, rows) for line in lines.itertuples()]
            scores.append(np.sum(terms, axis=0))
            continue
        terms = [
            norm.logpdf(value_of(line, rows), line.mean, line.standard_deviation)
            for line in lines.itertuples()
        ]
        scores.append(lines["power"].iloc[0] * (np.log(lines["prior"].iloc[0]) + sum(terms)))
    return np.column_stack([np.zeros(len(rows))] * (len(scores) == 1) + scores)


@pytest.mark.parametrize("classifier", ["logistic_regression", "naive_bayes"])
@pytest.mark.parametrize(
    ("classes", "wrapper"),
    [(2, None), (3, None), (2, "threshold"), (2, "temperature"), (3, "temperature")],
)
def test_parameters_in_raw_units_give_the_models_answers(classifier, classes, wrapper):
    rows = customers(classes)
    dataset = make_dataset(rows)
    model = wrapped(fit_model(dataset, classifier, 4), dataset, wrapper)
    table = export_model(model, *dataset.get_split("train")).table
    decided = model.classes[scores_by_hand(table, "decisions", rows).argmax(1)]
    assert decided.tolist() == model.predict(rows).tolist()
    proba = softmax(scores_by_hand(table, "probabilities", rows), axis=1)
    # scikit-learn's temperature scaling puts a floor under tiny probabilities.
    floored = (classifier, wrapper) == ("naive_bayes", "temperature")
    tolerance = 3e-3 if floored else 1e-5
    np.testing.assert_allclose(proba, model.predict(rows, PROBABILITIES), atol=tolerance)


def test_odds_ratios_are_those_of_the_probabilities():
    rows = customers()
    dataset = make_dataset(rows)
    before = fit_model(dataset, "logistic_regression")
    after = fit_model(dataset, "logistic_regression", 2)
    after.calibrated = fit_model(dataset, "logistic_regression", 5).pipeline
    ratios = compare_odds_ratios(before, after).set_index("feature")
    spread = dataset.get_split("train")[0]["visits"].std(ddof=0)
    pair = rows.iloc[[0, 0]].assign(visits=[3, 3 + spread])
    for when, model in (("before", before), ("after", after)):
        no, yes = model.predict(pair, PROBABILITIES).T
        assert ratios.loc["visits", when] == pytest.approx((yes / no)[1] / (yes / no)[0])


@pytest.mark.parametrize("classes", [2, 3])
def test_non_zero_coefficients_come_first(classes):
    dataset = make_dataset(customers(classes))
    model = fit_model(
        dataset, "sklearn.linear_model.SGDClassifier", penalty="l1", alpha=0.05, random_state=0
    )
    is_zero = export_model(model, *dataset.get_split("train")).table["coefficient"] == 0
    assert is_zero.any()
    assert is_zero.is_monotonic_increasing


def test_a_classifier_with_no_short_form_has_no_table():
    dataset = make_dataset(customers(3))
    model = fit_model(dataset, "sklearn.svm.SVC", kernel="linear")
    assert export_model(model, *dataset.get_split("train")) is None


@pytest.mark.parametrize("classifier", ["decision_tree", "logistic_regression", "naive_bayes"])
def test_a_refits_artifact_describes_the_logged_model(store, run_isel, classifier):
    rows = customers()
    rows.to_csv("t.csv", index=False)
    costs = "[[0, 1], [4, 0]]"
    run, _ = run_isel(
        "main", data="t.csv", classifier=classifier, metric=costs, refit=True, trials=0
    )
    served = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])
    if classifier == "decision_tree":
        rules = read_artifact_table(run, "served_model/rules.csv")
        assert rules["rows"].sum() == len(rows)
        decided, yes = reached(rules, rows)[["prediction", "probability_yes"]].to_numpy().T
    else:
        name = "naive_bayes" if classifier == "naive_bayes" else "coefficients"
        table = read_artifact_table(run, f"served_model/{name}.csv")
        decided = np.array(["no", "yes"])[scores_by_hand(table, "decisions", rows).argmax(1)]
        yes = softmax(scores_by_hand(table, "probabilities", rows), axis=1)[:, 1]
    assert decided.tolist() == served.predict(rows).tolist()
    assert yes == pytest.approx(served.predict(rows, PROBABILITIES)[:, 1], abs=1e-5)
