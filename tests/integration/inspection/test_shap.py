"""The SHAP comparison of the baseline with the selection."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

from isel_mlflow.cli.main import main
from isel_mlflow.config import PRESET_NAMES
from isel_mlflow.inspection.shap_comparison import INFREQUENT_LEVEL
from isel_mlflow.inspection.shap_values import MAX_EXPLAINED_FEATURES, compare_shap
from isel_mlflow.reporting.plotting import has_glyphs
from tests.support.artifacts import read_artifact_table
from tests.support.datasets import make_mixed_table
from tests.support.factories import fit_model, make_dataset

BUNDLED_FONT_PREFIXES = ("DejaVu", "STIXGeneral", "Last")


def explain_tree(values, labels):
    """Return the directions, and the by-value table of `x`, for a tree on `x` and noise."""
    noise = np.random.default_rng(0).random(len(values))
    table = pd.DataFrame({"x": values, "noise": noise, "answer": labels})
    dataset = make_dataset(table, categorical=("x",) if isinstance(values[0], str) else ())
    tree = fit_model(dataset, "decision_tree")
    comparison = compare_shap(dataset, tree, tree, 0)
    directions = comparison.build_importance_table().set_index("feature")["direction_after"]
    by_value = comparison.build_by_value_table().query("feature == 'x'").set_index("value")
    return directions, by_value


@pytest.mark.parametrize("classifier", PRESET_NAMES)
@pytest.mark.parametrize("class_count", [2, 3])
def test_shap_values_sum_to_the_probabilities(classifier, class_count):
    table = make_mixed_table(150)
    if class_count == 3:
        table.loc[table["visits"] > 4, "answer"] = "often"
    dataset = make_dataset(table)
    baseline, selection = fit_model(dataset, classifier), fit_model(dataset, classifier, row_step=2)
    selection.calibrated = fit_model(dataset, classifier, row_step=3).pipeline
    comparison = compare_shap(dataset, baseline, selection, 0)
    sums = comparison.build_values_table().groupby(["row", "class"])[["before", "after"]].sum()
    for stage, model in (("before", baseline), ("after", selection)):
        proba = model.predict(table.loc[comparison.X.index], {"probabilities": True})
        np.testing.assert_allclose(sums[stage], proba.ravel(), atol=1e-5)
    importance = comparison.build_importance_table().set_index("feature")
    assert set(importance.index) == {"income", "debt", "visits", "town"}
    if class_count == 3:
        assert importance.loc["visits", "towards"] == "often"
        assert importance.loc["visits", "direction_before"] == "up"


def test_direction_names_the_lowest_category_if_the_highest_are_tied():
    values = ["a", "b", "c"] * 100
    directions, by_value = explain_tree(values, [value != "c" for value in values])
    assert directions.to_dict() == {"x": "least at c", "noise": "none"}
    assert by_value.loc["a", "after"] == pytest.approx(by_value.loc["b", "after"])
    assert by_value.loc["c", "after"] == pytest.approx(by_value.loc["a", "after"] - 1)


@pytest.mark.parametrize(("common_value", "rare_value"), [("common", "rare"), (0.0, 1.0)])
def test_direction_requires_enough_test_rows(common_value, rare_value):
    values = [rare_value] * 9 + [common_value] * 291
    directions, by_value = explain_tree(values, [value == rare_value for value in values])
    assert by_value["rows"].min() == 3
    assert directions["x"] == "too few rows"


def test_direction_never_names_the_infrequent_categories():
    values = ["a", "b"] * 200 + [f"c{index}" for index in range(300)]
    directions, by_value = explain_tree(values, [value.startswith("c") for value in values])
    assert by_value["after"].idxmax() == INFREQUENT_LEVEL
    assert directions["x"] == "mixed"


def test_glyph_check_uses_fallback_fonts_but_no_placeholder_font(monkeypatch):
    installed_fonts = font_manager.fontManager.ttflist
    fonts = [font for font in installed_fonts if font.name.startswith(BUNDLED_FONT_PREFIXES)]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", fonts)
    assert has_glyphs("débit \N{MATHEMATICAL BOLD FRAKTUR CAPITAL A}")
    assert not has_glyphs("月収")


def test_classifier_without_probabilities_is_explained():
    dataset = make_dataset(make_mixed_table(150))
    model = fit_model(dataset, "sklearn.svm.SVC")
    importance = compare_shap(dataset, model, model, 0).build_importance_table()
    directions = importance.set_index("feature")["direction_after"]
    assert directions[["income", "debt"]].tolist() == ["up", "down"]


def test_text_column_is_explained_as_one_feature(store, run_isel):
    table = make_mixed_table(240)
    vocabulary = [f"word{index}" for index in range(30)]
    filler_words = np.random.default_rng(0).choice(vocabulary, (len(table), 4))
    keywords = table["answer"].map({"yes": "glad", "no": "cross"})
    keywords[::4] = "silent"
    table.insert(0, "note", list(map(" ".join, np.column_stack([keywords, filler_words]))))
    table.to_csv("table.csv", index=False)
    options = {"text": "note", "classifier": "logistic_regression", "trials": 0}
    run, _ = run_isel("main", data="table.csv", **options)
    importance = read_artifact_table(run, "shap/importance.csv").set_index("feature")
    coefficients = read_artifact_table(run, "served_model/coefficients.csv")
    word_coefficients = coefficients.query("feature == 'note'").set_index("category")
    assert importance.loc["note", "direction_before"] == "by its words"
    assert word_coefficients["coefficient"].idxmax() == "glad"


def test_explain_rejects_a_run_without_a_selection(store, run_isel):
    with mlflow.start_run() as empty_run:
        run_id = empty_run.info.run_id
    _, stderr = run_isel("explain", expected_status=2, run_id=run_id)
    assert "no finished selection" in stderr


def test_promote_rejects_an_unknown_run_id(store, capsys):
    assert main(["promote", "--run-id=abc"]) == 2
    assert "no run with run_id" in capsys.readouterr().err


@pytest.fixture(scope="module")
def wide_comparison():
    """The label depends on the last three features; on `band` in neither direction."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 2 * MAX_EXPLAINED_FEATURES))).add_prefix("noise")
    table = table.assign(
        slope=rng.normal(size=600), band=rng.normal(size=600), town=rng.choice(list("abc"), 600)
    )
    votes = [table["slope"] > 0, table["band"].abs() < 0.7, table["town"] == "b"]
    table = table.assign(answer=np.sum(votes, axis=0) >= 2)
    dataset = make_dataset(table)
    model = fit_model(dataset, "naive_bayes")
    return table, model, compare_shap(dataset, model, model, 0)


def test_wide_table_explains_the_features_that_the_model_depends_on(wide_comparison):
    *_, comparison = wide_comparison
    features = comparison.build_importance_table()["feature"]
    assert len(features) == MAX_EXPLAINED_FEATURES
    assert set(features[:3]) == {"slope", "band", "town"}


def test_values_of_a_wide_table_sum_to_the_probabilities_with_the_other_features(wide_comparison):
    table, model, comparison = wide_comparison
    values = comparison.build_values_table()
    proba = model.predict(table.loc[comparison.X.index], {"probabilities": True})
    assert values.loc[values["feature"] == "(other features)", "after"].abs().max() > 0
    sums = values.groupby(["row", "class"])["after"].sum()
    np.testing.assert_allclose(sums, proba.ravel(), atol=1e-5)


def test_model_that_stores_many_rows_is_explained_on_fewer_rows():
    dataset = make_dataset(make_mixed_table(30_000))
    models = [fit_model(dataset, name) for name in ("naive_bayes", "nearest_neighbours")]
    row_counts = [len(compare_shap(dataset, model, model, 0).X) for model in models]
    assert row_counts[0] == 100
    assert row_counts[1] < 100
