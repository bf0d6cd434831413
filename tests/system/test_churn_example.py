"""Runs examples/monthly_churn.py, and recomputes the numbers that it prints."""

import re
import runpy

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from isel_mlflow.tracking.registry import get_aliases
from tests.support.artifacts import PROJECT_ROOT, read_artifact_table

NUMBER_PATTERN = r"([-+]?\d[\d,]*(?:\.\d+)?)"
INTERVAL_TEMPLATE = "95% interval # to #"
NUMERIC_FEATURES = ["tenure", "monthly_fee", "complaints"]
FALSE_NEGATIVE_COST = 5.0
DEFAULT_VAR_SMOOTHING = 0.01
VERDICT_TOLERANCE = 5.1e-4  # three decimals
PROMOTION_TOLERANCE = 1e-4  # four decimals
MAX_DEGREES_OF_FREEDOM = 30


def parse_printed_numbers(output, template):
    """Return the number at each # of the sentence `template`."""
    match = re.search(NUMBER_PATTERN.join(map(re.escape, template.split("#"))), output)
    assert match, f"{template!r} is not in:\n{output}"
    return [float(number.replace(",", "")) for number in match.groups()]


def compute_row_scores(rows, predictions):
    is_churn, is_flagged = rows["churn"].to_numpy() == "yes", np.asarray(predictions) == "yes"
    return -(FALSE_NEGATIVE_COST * (is_churn & ~is_flagged) + (~is_churn & is_flagged))


def assert_paired_interval(bounds, differences, tolerance):
    """The bounds are those of the paired t-interval, or wider if few rows differ."""
    lower, upper = bounds
    half_width = (upper - lower) / 2
    standard_error = stats.sem(differences)
    effective_row_count = np.sum(differences**2) ** 2 / np.sum(differences**4)
    max_quantile = stats.t.ppf(0.975, min(effective_row_count, MAX_DEGREES_OF_FREEDOM))
    assert (lower + upper) / 2 == pytest.approx(differences.mean(), abs=tolerance)
    assert half_width >= stats.norm.ppf(0.975) * standard_error - tolerance
    assert half_width <= max_quantile * standard_error + tolerance


def fit_naive_bayes(rows, encoder_rows, settings=""):
    """Fit the preset on `rows`, with an alternative's printed `settings`."""
    encoder = make_column_transformer(
        (StandardScaler(), NUMERIC_FEATURES), (OneHotEncoder(sparse_output=False), ["contract"])
    ).fit(encoder_rows)
    match = re.search(r"var_smoothing=([\d.e-]+)", settings)
    classifier = GaussianNB(var_smoothing=float(match[1]) if match else DEFAULT_VAR_SMOOTHING)
    sample_weight = None
    if "by cost" in settings:
        sample_weight = rows["churn"].map({"no": 1, "yes": FALSE_NEGATIVE_COST})
    elif "balanced" in settings:
        sample_weight = 1 / rows.groupby("churn")["churn"].transform("size")
    classifier.fit(encoder.transform(rows), rows["churn"], sample_weight=sample_weight)
    return make_pipeline(encoder, classifier)


class MonthlyRun:
    """A month's table, run and printed output."""

    def __init__(self, name, run, output):
        self.table, self.run, self.output = pd.read_csv(f"{name}.csv"), run, output
        parts = read_artifact_table(run, "selection/split.csv").set_index("row")["part"]
        self.train, self.test = self.table[parts == "train"], self.table[parts == "test"]
        self.selected = self.read_rows("selection/selected_indices.csv")

    def read_rows(self, artifact_path):
        return self.table.loc[read_artifact_table(self.run, artifact_path)["row"]]

    def fit_final_model(self, is_refit=False):
        rows = self.table if is_refit else self.train
        if match := re.search(r"Final model: all rows with [^(]*\((.*)\), with a", self.output):
            return fit_naive_bayes(rows, rows, match[1])
        assert "Final model: the selection" in self.output
        selected = self.read_rows("selection/refit_indices.csv") if is_refit else self.selected
        return fit_naive_bayes(selected, rows)

    def score_test_rows(self, model):
        return compute_row_scores(self.test, model.predict(self.test))


def assert_headline(month):
    baseline, selection = (
        month.score_test_rows(fit_naive_bayes(rows, month.train))
        for rows in (month.train, month.selected)
    )
    *scores, lower, upper = parse_printed_numbers(
        month.output,
        "Selection helped: test neg_cost # for the baseline, # for the selection "
        f"(#; {INTERVAL_TEMPLATE})",
    )
    expected_scores = [baseline.mean(), selection.mean(), (selection - baseline).mean()]
    assert scores == pytest.approx(expected_scores, abs=VERDICT_TOLERANCE)
    assert_paired_interval((lower, upper), selection - baseline, VERDICT_TOLERANCE)
    assert lower > 0


def assert_row_counts(month):
    refit_count = len(month.read_rows("selection/refit_indices.csv"))
    expected_counts = {
        "; # training and # test rows": [len(month.train), len(month.test)],
        "Rows kept: # of # ": [len(month.selected), len(month.train)],
        "refit on # of all # labelled rows": [refit_count, len(month.table)],
    }
    for template, expected in expected_counts.items():
        assert parse_printed_numbers(month.output, template) == expected


def assert_alternative_scores(month):
    line = re.search(r"Test scores of the alternatives: (.*)\.", month.output)[1]
    alternatives = [
        re.fullmatch(rf"(.*?) \((.*)\) {NUMBER_PATTERN}", text).groups()
        for text in line.split("; ")
    ]
    assert len(alternatives) == 3
    for name, settings, score in alternatives:
        model = fit_naive_bayes(month.train, month.train, settings)
        possible_scores = [month.score_test_rows(model).mean()]
        if name == "a tuned threshold":  # it is printed on the scale of calibrated probabilities
            proba = model.predict_proba(month.test)[:, 1]
            possible_scores = [
                compute_row_scores(month.test, np.where(proba >= threshold, "yes", "no")).mean()
                for threshold in proba
            ]
        assert np.abs(np.array(possible_scores) - float(score)).min() <= VERDICT_TOLERANCE
    first_score = pytest.approx(float(alternatives[0][2]), abs=VERDICT_TOLERANCE)
    assert month.run.data.metrics["test_alternative"] == first_score


def assert_final_score(month):
    expected = month.score_test_rows(month.fit_final_model()).mean()
    (score,) = parse_printed_numbers(month.output, "with a test score of #")
    assert score == pytest.approx(expected, abs=VERDICT_TOLERANCE)


def assert_promotion_scores(month, rows, reference_predictions, is_promoted):
    challenger = compute_row_scores(rows, month.fit_final_model().predict(rows))
    reference = compute_row_scores(rows, reference_predictions)
    *scores, lower, upper = parse_printed_numbers(
        month.output, f"(neg_cost # against #; difference #, {INTERVAL_TEMPLATE})"
    )
    expected_scores = [challenger.mean(), reference.mean(), (challenger - reference).mean()]
    assert scores == pytest.approx(expected_scores, abs=PROMOTION_TOLERANCE)
    assert_paired_interval((lower, upper), challenger - reference, PROMOTION_TOLERANCE)
    assert (lower > 0) == is_promoted


def assert_batch_scores(output, path, version, expected_model):
    april, scored = pd.read_csv("april.csv"), pd.read_csv(path)
    counts = parse_printed_numbers(output, "Scored # rows with version # of churn")
    logged_model = mlflow.pyfunc.load_model(f"models:/churn/{version}")
    expected_proba = logged_model.predict(april.drop(columns="customer"), {"probabilities": True})
    assert counts == [len(april), version]
    assert list(scored) == ["customer", "prediction", "probability_no", "probability_yes"]
    assert scored["customer"].equals(april["customer"])
    assert scored["prediction"].tolist() == expected_model.predict(april).tolist()
    assert scored.iloc[:, 2:].to_numpy() == pytest.approx(expected_proba)


def test_three_monthly_runs_and_a_rollback_print_correct_numbers(store, capsys):
    runpy.run_path(str(PROJECT_ROOT / "examples/monthly_churn.py"))
    command_outputs = capsys.readouterr().out.split("\n$ isel ")[1:]
    *run_outputs, predict_output, rollback_output, second_predict_output = command_outputs
    runs = [store.get_run(store.get_model_version("churn", version).run_id) for version in "123"]
    january, february, march = map(
        MonthlyRun, ["january", "february", "march"], runs, run_outputs, strict=True
    )
    for month in (january, february, march):
        assert_headline(month)
        assert_row_counts(month)
        assert_alternative_scores(month)
        assert_final_score(month)

    assert "Promoted: version 1 of churn became champion" in january.output
    assert "Not promoted: version 2" in february.output
    assert "Promoted: version 3" in march.output
    constant = max(["yes", "no"], key=lambda label: compute_row_scores(january.test, label).mean())
    assert_promotion_scores(january, january.test, constant, is_promoted=True)
    champion = january.fit_final_model(is_refit=True)
    for month, is_promoted in ((february, False), (march, True)):
        unseen = month.test[~month.test["customer"].isin(january.table["customer"])]
        counts = parse_printed_numbers(month.output, "the # test rows that neither was trained on")
        assert counts == [len(unseen)]
        assert_promotion_scores(month, unseen, champion.predict(unseen), is_promoted)

    assert "Version 1 of churn is champion again, in place of version 3." in rollback_output
    assert get_aliases("churn") == {"champion": "1"}
    assert_batch_scores(predict_output, "scores.csv", 3, march.fit_final_model(is_refit=True))
    assert_batch_scores(second_predict_output, "scores_after_rollback.csv", 1, champion)
