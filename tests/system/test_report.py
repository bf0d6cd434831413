"""The report of a selection, in a browser."""

import io
import re
import shutil
import sys
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.summary import load_summary, save_summary
from isel_mlflow.cli.main import main
from isel_mlflow.cli.run_lifecycle import reopen_run
from isel_mlflow.cli.stages.report import log_report
from isel_mlflow.metrics.confidence_intervals import ConfidenceInterval
from isel_mlflow.model_selection.summary import CandidateKind
from isel_mlflow.reporting import row_table
from tests.support.artifacts import download_artifact, format_flags, read_artifact_table
from tests.support.corruption import make_corrupted_dataset
from tests.support.datasets import FAST_PARAMS, make_mixed_table
from tests.support.processes import open_browser_page
from tests.support.stored import restore_registry
from tests.support.user_project import write_user_project

MARKUP = "</script><img src=x onerror=\"document.title='run'\">&amp;"
FORMULA, MATH_TEXT, CHINESE = "=1+1", '$\\frac{ "q" $', "月収"
YES, NO = "<b>$y^$</b> and a name that goes on for some time", "=no()"
NOISE_FEATURE_COUNT = 15
A4_CONTENT_WIDTH = 688
PHONE_VIEWPORT = {"width": 390, "height": 800}
MIN_FONT_PIXELS = 12
PLOT_FONT_PIXELS = 10 / 72 * 140  # ten points at the plots' resolution
ROW_SELECTOR = "#rows tbody tr"
VERDICT_TOLERANCE = 5.1e-4


@dataclass(frozen=True)
class ReportedRun:
    directory: Path
    run: mlflow.entities.Run
    output: str
    report_url: str
    rows: pd.DataFrame


@contextmanager
def use_store(directory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        uri = f"sqlite:///{directory / 'mlflow.db'}"
        monkeypatch.chdir(directory)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setenv("ISEL_HOME", str(directory / "state"))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        mlflow.set_tracking_uri(uri)
        yield


def run_main(directory, empty_store, **options):
    shutil.copy(empty_store, directory)
    options = {"data": "table.csv", "trials": 0, "n_jobs": 1} | FAST_PARAMS | options
    with use_store(directory), redirect_stdout(io.StringIO()) as stdout:
        assert main(["main", *format_flags(options)]) == 0
        run = mlflow.last_active_run()
        report_path = shutil.copy(download_artifact(run, "report.html"), directory)
        rows = read_artifact_table(run, "selection/rows.csv")
    return ReportedRun(directory, run, stdout.getvalue(), Path(report_path).as_uri(), rows)


def render_modified_report(reported_run, modify_artifacts):
    """Return the URL of the report that a run would have after `modify_artifacts(directory)`."""
    options = {"run_id": reported_run.run.info.run_id}
    with use_store(reported_run.directory), reopen_run("explain", options) as context:
        modify_artifacts(context.artifacts)
        log_report(context)
        path = reported_run.directory / "modified.html"
        path.write_bytes(context.artifacts.read_bytes(paths.REPORT))
    return path.as_uri()


def make_special_character_table():
    table = make_mixed_table()
    table["town"] = table["town"].replace("north", MARKUP)
    table["answer"] = table["answer"].map({"yes": YES, "no": NO})
    table.insert(0, "customer_no", np.arange(1, len(table) + 1))
    names = {"income": MARKUP, "debt": FORMULA, "visits": MATH_TEXT, "town": CHINESE}
    return table.rename(columns=names)


@pytest.fixture(scope="module")
def tree_run(tmp_path_factory, empty_store):
    directory = tmp_path_factory.mktemp("tree")
    make_special_character_table().to_csv(directory / "table.csv", index=False)
    return run_main(directory, empty_store, classifier="decision_tree", max_leaves=20)


@pytest.fixture(scope="module")
def unsearched_run(tmp_path_factory, empty_store):
    """A run on 19 features with random labels, which keeps all rows without a search."""
    directory = tmp_path_factory.mktemp("unsearched")
    rng, table = np.random.default_rng(2), make_mixed_table(150).drop(columns="answer")
    for index in range(NOISE_FEATURE_COUNT):
        table[f"a long feature name {index}"] = rng.integers(1, 9, len(table))
    table["answer"] = rng.choice(["yes", "no"], len(table))
    table.to_csv(directory / "table.csv", index=False)
    return run_main(directory, empty_store, classifier="logistic_regression")


@pytest.fixture(scope="module")
def worse_run(tmp_path_factory, empty_store):
    """A tree on two rows has one split, and three clusters need two."""
    directory = tmp_path_factory.mktemp("worse")
    rng = np.random.default_rng(0)
    clusters = rng.integers(3, size=240)
    table = pd.DataFrame({"x": 10 * clusters + rng.random(len(clusters)), "y": clusters % 2})
    table.to_csv(directory / "table.csv", index=False)
    return run_main(directory, empty_store, classifier="decision_tree", max_rows=2)


@pytest.fixture(scope="module")
def validation_run(tmp_path_factory, empty_store):
    """A run with validation rows, weights and a rare positive class."""
    directory = tmp_path_factory.mktemp("validation")
    dataset = make_corrupted_dataset(row_count=200, validation_row_count=150)
    for name, X in (("table", dataset.X), ("validation", dataset.X_val)):
        labels = np.where(X["income"] > 1.2, "fraud", "normal")
        table = X.assign(amount=1 + np.arange(len(X)) % 3, label=labels)
        table.to_csv(directory / f"{name}.csv", index=False)
    options = {"validation_data": "validation.csv", "sample_weight": "amount", "metric": "f1"}
    return run_main(directory, empty_store, classifier="logistic_regression", **options)


@pytest.fixture(scope="module")
def browser():
    with open_browser_page() as first_page:
        yield first_page.context.browser


@pytest.fixture
def page(browser):
    """A page that must raise no error and request nothing but itself."""
    page, errors, requested_urls = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
    page.on("pageerror", errors.append)
    page.on("request", lambda request: requested_urls.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert [url for url in requested_urls if not re.match(r"data:|file:.*\.html$", url)] == []


def read_table(page, selector="#rows"):
    """Return the displayed rows of a table, with its headers as column names."""
    titles = page.locator(f"{selector} th").all_text_contents()
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    return pd.DataFrame(page.locator(f"{selector} tbody tr").evaluate_all(script), columns=titles)


def find_overflowing_elements(page):
    script = """() => [...document.querySelectorAll("body *")]
        .filter(element => element.getBoundingClientRect().right > innerWidth + 1)
        .map(element => element.outerHTML.slice(0, 80))"""
    return page.evaluate(script)


def expand_all_sections(page):
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")


def get_background_colour(page, selector):
    return page.locator(selector).evaluate("element => getComputedStyle(element).backgroundColor")


def test_verdict_is_a_headline_a_chart_and_three_lines(page, tree_run):
    page.goto(tree_run.report_url)
    metrics = tree_run.run.data.metrics
    numbers = re.findall(r"[-+]?\d\.\d+", page.text_content("#evidence"))
    names = ["test_before", "test_after", "test_gain", "test_gain_low", "test_gain_high"]
    expected = pytest.approx([metrics[name] for name in names], abs=VERDICT_TOLERANCE)
    assert list(map(float, numbers)) == expected
    titles = page.locator("#verdict dt").all_inner_texts()
    assert titles == ["Rows kept", "Final model", "Promotion"]
    assert page.locator(".isel-entry").count() == 5
    assert page.locator(".isel-interval").count() == 5
    assert page.locator(".isel-badge").count() == 1
    assert tree_run.run.info.run_id in page.inner_text("#run")


def test_chart_positions_are_linear_in_the_scores(page, tree_run):
    page.goto(tree_run.report_url)
    scores = list(map(float, page.locator(".isel-score").all_inner_texts()))
    positions = [point.bounding_box()["x"] for point in page.locator(".isel-point").all()]
    assert np.corrcoef(scores, positions)[0, 1] > 0.99


def test_terminal_and_description_start_with_the_reports_headline(page, tree_run):
    page.goto(tree_run.report_url)
    headline = f"{page.text_content('#conclusion')}: {page.text_content('#evidence')}"
    assert "95% interval" in headline
    assert f"\n{headline}\nRows kept: " in tree_run.output
    assert tree_run.run.data.tags["mlflow.note.content"].splitlines()[0] == headline


def test_worse_result_differs_from_a_neutral_one(page, worse_run, unsearched_run):
    page.goto(unsearched_run.report_url)
    neutral_colour = get_background_colour(page, "#verdict")
    page.goto(worse_run.report_url)
    assert page.inner_text("#conclusion") == "Selection made the model worse"
    assert get_background_colour(page, "#verdict") != neutral_colour
    assert page.is_visible("#tiny")


def test_reasons_of_dropped_rows_mention_max_rows(page, worse_run):
    page.goto(worse_run.report_url)
    page.select_option("select[aria-label=status]", "dropped")
    assert read_table(page)["reason"].str.contains("max_rows").any()


def test_row_diagnostics_are_rounded(page, worse_run):
    def set_recurring_decimal(artifacts):
        rows = artifacts.read_table(paths.ROW_DIAGNOSTICS)
        artifacts.write_table(paths.ROW_DIAGNOSTICS, rows.assign(in_good_columns=1 / 9))

    page.goto(render_modified_report(worse_run, set_recurring_decimal))
    assert set(read_table(page)["in good columns"]) == {"0.1111"}


def test_feature_without_an_effect_has_no_shap_rank(page, worse_run):
    def remove_effect(artifacts):
        importance = artifacts.read_table(paths.SHAP_IMPORTANCE)
        artifacts.write_table(paths.SHAP_IMPORTANCE, importance.assign(importance_after=0.0))

    page.goto(render_modified_report(worse_run, remove_effect))
    assert (
        read_table(page, "#shap")["feature"][0].replace("\N{NO-BREAK SPACE}", " ")
        == "x rank 1 → no effect"
    )


def test_progress_excludes_the_baseline_that_max_rows_forbids(page, worse_run):
    page.goto(worse_run.report_url)
    objective_values = re.findall(r"\d\.\d+", page.locator("#search figcaption").first.inner_text())
    assert worse_run.run.data.metrics["train_before"] == 1
    assert max(map(float, objective_values)) < 0.9


def test_run_without_a_search_describes_no_search(page, unsearched_run):
    page.goto(unsearched_run.report_url)
    text = page.text_content("body")
    assert page.inner_text("#conclusion") == "Kept all rows"
    assert page.inner_text("#search").startswith("No search ran, because in cross-validation")
    assert page.locator("#search img").count() == 0
    assert "The search used" not in text
    assert "0.000 to" not in text
    assert re.search(r"95% interval 0\.\d+ to 0\.\d+", page.inner_text("#evidence"))
    assert "dual" not in read_table(page)
    assert page.locator("#odds th").all_inner_texts() == ["class", "feature", "baseline"]
    assert set(read_table(page)["status"]) == {"kept"}


def test_verdict_defines_the_teacher_that_it_mentions(page, validation_run):
    def keep_all_rows(artifacts):
        summary = load_summary(artifacts)
        save_summary(artifacts, replace(summary, full_dataset_reason="the teacher is no better"))

    page.goto(render_modified_report(validation_run, keep_all_rows))
    assert "The teacher is the black-box model" in page.inner_text("#verdict")


def test_label_quality_is_said_to_differ_from_the_audits(page, tree_run):
    page.goto(tree_run.report_url)
    definition = page.inner_text("dt:text('Label quality') + dd")
    assert "isel audit can give another value, because" in definition


def test_no_lead_is_claimed_if_a_later_alternative_outscores_the_selection(page, tree_run):
    def raise_last_alternative(artifacts):
        summary = load_summary(artifacts)
        *others, last = summary.alternatives
        difference = ConfidenceInterval(summary.metrics.test_after - 0.99, -0.3, -0.01)
        last = replace(
            last,
            test_score=0.99,
            score_interval=ConfidenceInterval(0.99, 0.98, 1.0),
            score_difference=difference,
        )
        save_summary(artifacts, replace(summary, alternatives=[*others, last]))

    page.goto(render_modified_report(tree_run, raise_last_alternative))
    text = page.inner_text("body")
    assert page.locator(".isel-score").last.inner_text() == "0.990"
    assert "95% interval -0.300 to -0.010" in page.inner_text("#candidates")
    assert "Cross-validation chose their settings and their order" in text
    assert not re.search(r"best alternative|ahead|\blead\b", text)


def test_majority_class_statements_name_their_models(page, tree_run):
    def lower_selection_score(artifacts):
        summary = load_summary(artifacts)
        metrics = replace(summary.metrics, test_after=0.5, test_gain_low=-0.4, test_gain_high=0.1)
        save_summary(artifacts, replace(summary, metrics=metrics, is_improvement=False))

    page.goto(render_modified_report(tree_run, lower_selection_score))
    conclusion = page.inner_text("#conclusion")
    assert conclusion == "The selection does not significantly beat the majority-class baseline"
    assert "The final model beat the majority-class" in page.inner_text("#promotion-reason")


def test_refused_promotion_gives_the_failed_requirement(page, unsearched_run):
    page.goto(unsearched_run.report_url)
    assert "was registered as challenger" in page.inner_text("#verdict")
    page.click("#verdict a")
    assert "was not significantly better than" in page.inner_text(":target")


def test_validation_rows_weights_and_the_rare_positive_class_are_shown(page, validation_run):
    page.goto(validation_run.report_url)
    verdict = page.text_content("#verdict")
    assert "test weighted f1 of 'fraud'" in verdict
    assert re.search(r"Rare class 'fraud': baseline precision \S+, recall \d", verdict)
    assert "300 training and validation rows" in verdict
    assert "weighted by the column “amount”" in page.inner_text("body")
    assert "amount weight" in page.inner_text("#features")
    assert "on the validation rows" in page.inner_text("#scores")
    assert read_table(page, "#kept-parts")["part"].tolist() == ["train", "validation"]
    page.select_option("select[aria-label=part]", "validation")
    assert "of 100 that match" in page.inner_text(".dt-info")
    assert set(read_table(page)["weight"]) <= {"1", "2", "3"}


def test_disclosure_of_training_rows_is_in_the_verdict(page, tree_run):
    disclosure = "The logged model contains training rows."

    def add_disclosure(artifacts):
        save_summary(artifacts, replace(load_summary(artifacts), disclosures=[disclosure]))

    page.goto(render_modified_report(tree_run, add_disclosure))
    assert disclosure in page.inner_text("#verdict")


def test_grouped_rules_cover_every_training_row_and_leaf(page, tree_run):
    page.goto(tree_run.report_url)
    rules = read_table(page, "#rules-before")
    leaf_counts = rules["rule"].str.extract(r"(\d+) leaves")[0].fillna("1").astype(int)
    assert rules["rows"].astype(int).sum() == len(tree_run.rows)
    assert leaf_counts.sum() == tree_run.run.data.metrics["leaves_before"]
    assert leaf_counts.max() > 1


def test_rules_of_a_final_alternative_are_grouped(page, tree_run):
    def choose_alternative(artifacts):
        summary = load_summary(artifacts)
        final_model = replace(summary.final_model, kind=CandidateKind.ALTERNATIVE)
        save_summary(artifacts, replace(summary, final_model=final_model))

    page.goto(render_modified_report(tree_run, choose_alternative))
    rules = read_table(page, "#rules-final")
    assert rules["rows"].astype(int).sum() == len(tree_run.rows)
    assert rules["rule"].str.contains(r"\d+ leaves").any()


def test_rules_of_a_users_pipeline_are_labelled_as_transformed(page, tmp_path, empty_store):
    write_user_project(tmp_path, row_count=90)
    options = {"judge": "training", "max_iterations": 0, "refine": False}
    run = run_main(tmp_path, empty_store, classifier="shop.models:make_custom", **options)
    page.goto(run.report_url)
    assert "your Pipeline's transformed inputs" in page.inner_text("#rules-note")
    assert "your Pipeline's transformed inputs" in page.inner_text("#final-model")


def test_users_text_is_escaped(page, tree_run):
    page.goto(tree_run.report_url)
    page.fill("#find", "onerror")
    assert set(read_table(page)[CHINESE]) == {MARKUP}
    for name in (MARKUP, FORMULA, MATH_TEXT, CHINESE):
        assert name in page.inner_text("#shap")
    assert YES in page.inner_text("#errors")
    assert page.title() != "run"
    assert page.locator("b, img[src=x]").count() == 0
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6


def test_contrasts_never_have_two_identical_cells(page, tree_run):
    page.goto(tree_run.report_url)
    contrasts = read_table(page, "#contrasts")
    assert len(contrasts) > 0
    assert (contrasts["kept rows"] != contrasts["dropped rows"]).all()


def test_shap_table_lists_a_feature_that_only_the_baseline_ranks_high(page, unsearched_run):
    def demote_fourth_feature(artifacts):
        importance = artifacts.read_table(paths.SHAP_IMPORTANCE)
        importance.loc[3, ["feature", "importance_after", "rank_after"]] = ["debt", 1e-6, 19]
        artifacts.write_table(paths.SHAP_IMPORTANCE, importance.sort_values("rank_after"))

    page.goto(render_modified_report(unsearched_run, demote_fourth_feature))
    features = read_table(page, "#shap")["feature"].str.replace("\N{NO-BREAK SPACE}", " ")
    assert "debt rank 4 → 19" in features.tolist()
    assert len(features) == 11


@pytest.mark.parametrize("query_template", ["{id}", "line {line}"])
def test_lookup_shows_one_row_without_a_message_despite_filters(page, tree_run, query_template):
    page.goto(tree_run.report_url)
    expected = tree_run.rows.iloc[3]  # the digits of its id occur in many other rows
    page.select_option("select[aria-label=status]", "dropped" if expected["kept"] else "kept")
    page.fill("#find", query_template.format(id=expected["id"], line=expected["row"] + 2))
    ((_, row),) = read_table(page).iterrows()
    assert row["customer_no"] == str(expected["id"])
    assert row["reason"] == expected["reason"]
    assert float(row[MARKUP]) == make_special_character_table().loc[expected["row"], MARKUP]
    assert page.is_hidden("#search-status")


@pytest.mark.parametrize("query_template", ["{id}", "line {line}"])
def test_lookup_of_a_test_row_says_so_and_lists_no_row(page, tree_run, query_template):
    page.goto(tree_run.report_url)
    row_id = min(set(range(len(tree_run.rows))) - set(tree_run.rows["row"]))
    page.fill("#find", query_template.format(id=row_id + 1, line=row_id + 2))
    assert "is a test row" in page.inner_text("#search-status")
    assert page.locator("#rows td.reason").count() == 0


def test_search_for_a_value_finds_its_row_without_a_message(page, tree_run):
    page.goto(tree_run.report_url)
    values = make_special_character_table().loc[tree_run.rows["row"], MARKUP]
    page.fill("#find", str(values.max()))
    assert read_table(page)[MARKUP].tolist() == [str(values.max())]
    assert page.is_hidden("#search-status")


def test_rows_are_filtered_and_sorted(page, tree_run):
    page.goto(tree_run.report_url)
    rows = tree_run.rows
    assert float(read_table(page)["label quality"][0]) == rows["label_quality"].min()
    page.select_option("select[aria-label=status]", "dropped")
    page.select_option("select[aria-label=label]", YES)
    expected = rows[~rows["kept"] & (rows["label"] == YES)]
    assert f"of {len(expected)} that match" in page.inner_text(".dt-info")
    page.click("#rows th.id")
    page.wait_for_selector("#rows th.id[aria-sort=ascending]")  # DataTables sorts after the click
    assert read_table(page)["customer_no"].astype(int).tolist() == expected["id"][:15].tolist()


def test_truncated_row_table_says_so_and_keeps_the_selected_rows(page, worse_run, monkeypatch):
    monkeypatch.setattr(row_table, "MAX_LISTED_ROWS", 10)
    page.goto(render_modified_report(worse_run, lambda artifacts: None))
    assert f"lists 10 of {len(worse_run.rows)} rows" in page.inner_text("body")
    page.select_option("select[aria-label=status]", "kept")
    assert "of 2 that match" in page.inner_text(".dt-info")


def test_id_stays_visible_when_the_row_table_scrolls(page, tree_run):
    page.set_viewport_size({"width": 800, "height": 900})
    page.goto(tree_run.report_url)
    id_cell, line_cell = (page.locator(f"#rows td.{role}").first for role in ("id", "line"))
    initial_x = id_cell.bounding_box()["x"]
    page.locator(".dt-layout-table").evaluate("element => element.scrollLeft = 400")
    assert line_cell.bounding_box()["x"] < 0
    assert id_cell.bounding_box()["x"] == pytest.approx(initial_x, abs=1)


def test_contents_link_to_every_section(page, tree_run):
    page.goto(tree_run.report_url)
    assert page.locator("#contents a").all_inner_texts() == page.locator("h2").all_inner_texts()
    page.click("#contents >> text=Every training row")
    assert 0 <= page.locator("h2:text('Every training row')").bounding_box()["y"] < 100


def test_print_layout_has_every_row_and_says_what_it_omits(page, tree_run):
    page.goto(tree_run.report_url)
    assert page.is_hidden("#print-note")
    page.set_viewport_size({"width": A4_CONTENT_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.locator(ROW_SELECTOR).nth(len(tree_run.rows) - 1).wait_for()
    assert page.is_visible("#print-note")
    assert find_overflowing_elements(page) == []
    assert page.locator("#rows th:not(.feature):visible").count() == 12


@pytest.mark.parametrize("run_fixture", ["tree_run", "unsearched_run", "validation_run"])
def test_phone_layout_is_legible_and_hides_nothing_silently(page, request, run_fixture):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(request.getfixturevalue(run_fixture).report_url)
    expand_all_sections(page)
    page.wait_for_function("""[...document.querySelectorAll(".scroll, .dt-layout-table")].every(
        box => box.scrollWidth <= box.clientWidth + 1 || !box.previousElementSibling.hidden)""")
    font_sizes = page.locator("body *").evaluate_all(
        "all => all.map(element => parseFloat(getComputedStyle(element).fontSize))"
    )
    scales = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
    last_shap_cell = page.locator("#shap td").last.bounding_box()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE_VIEWPORT["width"]
    assert last_shap_cell["x"] + last_shap_cell["width"] <= PHONE_VIEWPORT["width"]
    assert min(font_sizes) >= MIN_FONT_PIXELS
    assert min(scales) * PLOT_FONT_PIXELS >= MIN_FONT_PIXELS


def test_phone_card_shows_all_features(page, unsearched_run):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(unsearched_run.report_url)
    card = page.locator(ROW_SELECTOR).first
    assert card.locator("td.feature:visible").count() == 19
    assert card.evaluate("card => card.scrollHeight <= card.clientHeight")


@pytest.mark.parametrize("version", [1, 2])
def test_format_1_run_gets_a_complete_report(store, run_isel, page, tmp_path, version):
    restore_registry(store, tmp_path / "old")
    run = store.get_run(store.get_model_version("customers", version).run_id)
    run_isel("explain", run_id=run.info.run_id)
    page.goto(download_artifact(run, "report.html").as_uri())
    expected = read_artifact_table(run, "selection/rows.csv").iloc[5]
    page.fill("#find", expected["id"])
    ((_, row),) = read_table(page).iterrows()
    assert row["record"] == str(expected["row"] + 1)
    assert "not measured" in row["reason"]
    assert len(read_table(page, "#shap")) == len(read_artifact_table(run, "shap/importance.csv"))
    assert len(store.list_artifacts(run.info.run_id, "served_model")) == 1
    # Version 2 has replaced version 1.
    assert f"{version} of customers became champion" in page.inner_text("#verdict")
    assert "is champion" not in page.inner_text("body")
