"""Runs every snippet of the README and the docs."""

import re
import textwrap

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from snippets import BLOCK_PATTERN, find_snippets, link_project_directories, run_snippet
from xgboost import XGBClassifier

from isel_mlflow.cli import main as cli
from isel_mlflow.cli.command_specs import COMMAND_SPECS
from isel_mlflow.estimator_base.base import BaseSelectionEstimator
from isel_mlflow.tracking.registry import get_aliases
from tests.support.artifacts import PROJECT_ROOT, format_flags, read_artifact_table
from tests.support.datasets import make_mixed_table

PAGE_PATHS = [PROJECT_ROOT / "README.md", *sorted(PROJECT_ROOT.glob("docs/**/*.md"))]
PAGES = [path.relative_to(PROJECT_ROOT).as_posix() for path in PAGE_PATHS]
# The start of each snippet that is not run, and the reason.
SKIPPED_SNIPPETS = {
    "python3 -m venv": "It installs the package; test_entry_points.py starts `mlflow run`.",
    "pip install": "It installs packages, as .ci/run does.",
    "python3.12 -m venv": "It needs another interpreter.",
    "peers/bin/pip": "It installs packages.",
    "python benchmarks/": "It measures for minutes, and most need tables that are not included.",
    "mlflow ui": "The server does not exit; test_registry.py opens its pages.",
    "mlflow models serve": "The server does not exit; test_pipeline_step.py sends it requests.",
    "dask ": "It starts a cluster on a fixed port; test_dask_cluster.py uses a free one.",
    "export ISEL_STORAGE": "It needs PostgreSQL, which test_dask_cluster.py starts.",
    "isel main --data my.csv --scheduler": "It needs that cluster.",
    ">>> ": "It is a docstring's example, which test_docstring_examples.py runs.",
}
BAD_LABELS_PAGE = "docs/tutorials/bad_labels.md"
PIPELINE_PAGE = "docs/tutorials/pipeline_step.md"
PROMOTION_PAGE = "docs/promotion.md"
SERVING_PAGE = "docs/serving.md"
SEPARATELY_TESTED_PAGES = (BAD_LABELS_PAGE, PIPELINE_PAGE, PROMOTION_PAGE, SERVING_PAGE)
FAST_OPTIONS = {"effort": 0.02, "trials": 1, "replications": 2, "n_jobs": 1}
ROW_COUNT = 150
VALIDATION_ROW_COUNT = 450  # a third are test rows, enough for a promotion


def get_runnable_snippets(page):
    snippets = find_snippets(PROJECT_ROOT / page)
    return [snippet for snippet in snippets if not snippet.code.startswith(tuple(SKIPPED_SNIPPETS))]


def run_page(page, namespace=None):
    namespace = {} if namespace is None else namespace
    for snippet in get_runnable_snippets(page):
        run_snippet(snippet, namespace)


@pytest.fixture
def fast_search(monkeypatch):
    """Shorten every search. The snippets' own options are still parsed and validated."""

    def run_fast_command(arguments, run_command=cli.main):
        names = {option.name for option in COMMAND_SPECS[arguments[0]].options}
        options = {name: value for name, value in FAST_OPTIONS.items() if name in names}
        return run_command([*arguments, *format_flags(options)])

    monkeypatch.setattr(cli, "main", run_fast_command)
    get_options = BaseSelectionEstimator._get_search_options
    monkeypatch.setattr(
        BaseSelectionEstimator,
        "_get_search_options",
        lambda estimator: get_options(estimator) | {"effort": FAST_OPTIONS["effort"]},
    )
    # MLflow infers a model's requirements in a subprocess, which takes ten seconds.
    monkeypatch.setattr(mlflow.models, "infer_pip_requirements", lambda *_, **__: ["scikit-learn"])


def write_example_tables(directory, target):
    """Write the files that snippets name; return the variables that the README's snippet uses."""
    table = make_mixed_table(ROW_COUNT).rename(columns={"answer": target})
    checked = make_mixed_table(VALIDATION_ROW_COUNT, seed=1).rename(columns={"answer": target})
    (directory / "my_tables").mkdir()
    for name in ("my.csv", "table.csv", "customers.csv", "my_tables/first.csv"):
        table.to_csv(directory / name, index=False)
    checked.to_csv(directory / "checked.csv", index=False)
    checked.drop(columns=target).to_csv(directory / "new.csv", index=False)
    return {
        "any_classifier_or_pipeline": GaussianNB(),
        "X": table[["income", "visits"]],
        "y": table[target],
        "X_checked": checked[["income", "visits"]],
        "y_checked": checked[target],
    }


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page not in SEPARATELY_TESTED_PAGES and get_runnable_snippets(page)],
)
def test_snippets_run(store, fast_search, tmp_path, page):
    link_project_directories()
    target = re.search(r"--target (\w+)|$", (PROJECT_ROOT / page).read_text("utf-8"))[1]
    variables = write_example_tables(tmp_path, target or "label")
    run_page(page, variables if page == "README.md" else {})
    mlflow.end_run()  # `log_model` starts one


def test_promotion_and_serving_snippets_run(store, fast_search, run_isel):
    # Two leaves can predict two of the three classes, so an unlimited tree replaces that champion.
    table = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 3, 300)})
    table.to_csv("april.csv", index=False)
    table.assign(label=table["x"].astype(int)).to_csv("table.csv", index=False)
    options = {"data": "table.csv", "numeric": "x", "classifier": "decision_tree", "n_jobs": 1}
    run_isel("main", max_leaves=2, trials=0, model_name="NAME", **options)
    run_isel("select", **options)
    run_page(PROMOTION_PAGE)
    assert store.get_model_version("NAME", "2").tags["promoted"] == "True"
    assert get_aliases("NAME")["champion"] == "1"
    run_page(SERVING_PAGE)
    assert len(pd.read_csv("scores.csv")) == len(table)


def test_bad_labels_tutorial_promotes_a_model_that_beats_xgboost(store, capteesys):
    link_project_directories()
    run_page(BAD_LABELS_PAGE)
    assert "branch is harbour or station" in capteesys.readouterr().out

    loans, test = (pd.read_csv(name, index_col="id") for name in ("loans.csv", "test.csv"))
    labels, test_labels = loans.pop("outcome"), test.pop("outcome")
    baseline = XGBClassifier(n_jobs=1).fit(pd.get_dummies(loans), labels == "default")
    baseline_accuracy = baseline.score(pd.get_dummies(test), test_labels == "default")
    run = mlflow.last_active_run()
    champion = mlflow.pyfunc.load_model("models:/loans@champion")
    predictions = np.ravel(champion.predict(test.reset_index(drop=True)))
    assert (predictions == test_labels).mean() > baseline_accuracy + 0.05

    reviewed_row_ids = pd.read_csv("reviewed.csv")["reviewed_label"].dropna().index
    rows = read_artifact_table(run, "selection/rows.csv").set_index("row")
    assert (rows["label_quality"][reviewed_row_ids] == 1).all()


def test_pipeline_tutorial_trains_on_the_selected_rows(server):
    link_project_directories()
    run_page(PIPELINE_PAGE)
    runs = {run.data.tags["mlflow.project.entryPoint"]: run for run in server.search_runs(["0"])}
    assert {name: run.info.status for name, run in runs.items()} == dict.fromkeys(
        ["main", "prepare", "select", "train"], "FINISHED"
    )
    assert runs["select"].data.params["classifier"] == runs["prepare"].data.tags["model_uri"]
    metrics = runs["train"].data.metrics
    assert metrics["selection_accuracy"] > metrics["baseline_accuracy"] + 0.05


def test_pipeline_tutorial_quotes_the_example():
    blocks = BLOCK_PATTERN.finditer((PROJECT_ROOT / PIPELINE_PAGE).read_text("utf-8"))
    (excerpt,) = (block["code"] for block in blocks if block["code"].startswith("run_step("))
    source = (PROJECT_ROOT / "examples/project_step/main.py").read_text("utf-8")
    assert textwrap.indent(excerpt, "    ") in source


@pytest.mark.parametrize("prefix", SKIPPED_SNIPPETS)
def test_skipped_snippet_exists(prefix):
    snippets = [snippet for page in PAGES for snippet in find_snippets(PROJECT_ROOT / page)]
    assert any(snippet.code.startswith(prefix) for snippet in snippets)


@pytest.mark.parametrize("page", PAGES)
def test_every_code_block_is_parsed(page):
    text = (PROJECT_ROOT / page).read_text("utf-8")
    assert text.count("```") == 2 * len(BLOCK_PATTERN.findall(text))


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_have_a_target(page):
    page_path = PROJECT_ROOT / page
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page_path.read_text("utf-8"))
    broken_links = []
    for file_name, anchor in links:
        path = page_path.parent / file_name if file_name else page_path
        if not path.exists() or (anchor and anchor not in get_anchors(path)):
            broken_links.append(f"{file_name}#{anchor}")
    assert broken_links == []


def get_anchors(page_path):
    headings = re.findall(r"^#+ (.*)", page_path.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
