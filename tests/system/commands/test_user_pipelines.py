"""`--classifier` and `--teacher` as a function or a model URI."""

import shutil
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from joblib.externals.loky import get_reusable_executor
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from isel_mlflow.cli.stages import selection as selection_stage
from isel_mlflow.tracking.models import load_model
from tests.support.artifacts import read_artifact_table
from tests.support.user_project import write_user_project

NO_SEARCH = {"data": "table.csv", "judge": "training", "max_iterations": 0, "refine": False}


@pytest.fixture
def table(store, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return write_user_project(tmp_path)


def get_model_directory(run):
    return Path(mlflow.artifacts.download_artifacts(run.data.tags["isel.model_uri"]))


def get_input_names(run):
    return mlflow.models.Model.load(get_model_directory(run)).get_input_schema().input_names()


def test_main_explains_promotes_and_scores_a_custom_transformer(table, run_isel, tmp_path):
    run, output = run_isel(
        "main", data="table.csv", classifier="shop.models:make_custom", trials=2, model_name="shop"
    )
    assert "Promoted" in output
    explained_features = set(read_artifact_table(run, "shap/importance.csv")["feature"])
    assert explained_features == {"review", "income", "debt", "visits", "town"}
    code_names = {path.name for path in (get_model_directory(run) / "code/shop").iterdir()}
    assert code_names == {"__init__.py", "constants.py", "transformers.py"}

    shutil.rmtree(tmp_path / "shop")
    run_isel("predict", model_name="shop", data="table.csv", output="scores.csv")
    scores = pd.read_csv("scores.csv")
    assert scores["code"].equals(table["code"])
    assert (scores["prediction"] == table["answer"]).mean() > 0.75

    _, output = run_isel("main", **NO_SEARCH, trials=0, model_name="shop")
    assert "test rows that neither was trained on" in output


def test_each_model_keeps_its_own_version_of_a_module(table, run_isel, tmp_path):
    first_run, _ = run_isel("select", **NO_SEARCH, classifier="shop.models:make_custom")
    expected = load_model(first_run.data.tags["isel.model_uri"]).model.predict(table)
    source_path = tmp_path / "shop/transformers.py"
    source_path.write_text(source_path.read_text().replace("balance=X", "balance=-9 * X"))
    second_run, _ = run_isel("select", **NO_SEARCH, classifier="shop.models:make_custom")
    first, second = (
        load_model(run.data.tags["isel.model_uri"]).model for run in (first_run, second_run)
    )
    assert first.predict(table).tolist() == expected.tolist()
    assert not np.allclose(first.transform(table), second.transform(table))


def test_module_that_reads_a_file_when_imported_is_logged_by_value(table, run_isel, tmp_path):
    (tmp_path / "shop/offset.txt").write_text("3")
    source_path = tmp_path / "shop/transformers.py"
    header = (
        "import pathlib\nOFFSET = int(pathlib.Path(__file__).with_name('offset.txt').read_text())"
    )
    source_path.write_text(
        header + source_path.read_text().replace("balance=X", "balance=OFFSET + X")
    )
    run, _ = run_isel("select", **NO_SEARCH, classifier="shop.models:make_custom")
    shutil.rmtree(tmp_path / "shop")
    model = load_model(run.data.tags["isel.model_uri"]).model
    expected = 3 + table["income"] - table["debt"].fillna(0)
    np.testing.assert_allclose(model.transform(table)[:, 0], expected)


def test_lambda_is_logged_and_gets_the_identifier_that_it_needs(table, run_isel):
    run, _ = run_isel("select", **NO_SEARCH, classifier="shop.models:make_lambda")
    assert "code" in get_input_names(run)
    assert "cloudpickle==" in (get_model_directory(run) / "requirements.txt").read_text()
    model = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])
    assert (model.predict(table) == table["answer"]).mean() > 0.6


def test_model_uri_gives_its_pipeline_its_columns_and_the_parameters(table, run_isel):
    pipeline = make_pipeline(make_column_transformer(("passthrough", [1])), GaussianNB())
    pipeline.fit(table[["visits", "income"]], table["answer"])
    uri = mlflow.sklearn.log_model(pipeline, name="model", pip_requirements=[]).model_uri
    run, output = run_isel(
        "select", **NO_SEARCH, classifier=uri, classifier_params='{"priors": [0.5, 0.5]}'
    )
    model = load_model(run.data.tags["isel.model_uri"]).model
    assert "Ignored (not used by the Pipeline): debt, town" in output.replace("'", "")
    assert model.transform(table[["visits", "income"]]).ravel().tolist() == table["income"].tolist()
    assert '"priors"' in run.data.params["classifier_params"]


@pytest.mark.parametrize(
    ("classifier", "teacher", "expected_names"),
    [
        ("naive_bayes", "shop.models:make_text", ["income", "debt", "visits", "town"]),
        ("shop.models:make_named", "logistic_regression", ["income", "debt", "town"]),
        ("shop.models:make_text", "shop.models:make_custom", ["review"]),
    ],
)
def test_classifier_and_teacher_read_their_own_columns(
    table, run_isel, classifier, teacher, expected_names
):
    run, _ = run_isel("select", data="table.csv", classifier=classifier, teacher=teacher)
    assert get_input_names(run) == expected_names
    assert run.data.metrics["test_teacher"] > 0.65


def test_text_pipeline_on_a_table_of_text_only_reports_its_unique_words(table, run_isel):
    table[["review", "answer"]].to_csv("table.csv", index=False)
    _, output = run_isel("select", **NO_SEARCH, classifier="shop.models:make_text")
    assert "only one training row has, in the TfidfVectorizer" in output


def test_resume_needs_neither_the_code_nor_the_directory(table, run_isel, tmp_path, monkeypatch):
    def raise_outage(*arguments):
        raise ConnectionError("simulated outage")

    with monkeypatch.context() as patch:
        patch.setattr(selection_stage, "log_final_model", raise_outage)
        run, _ = run_isel("select", 1, **NO_SEARCH, classifier="shop.models:make_custom")
    shutil.rmtree(tmp_path / "shop")
    resumed_run, _ = run_isel("resume", run_id=run.info.run_id)
    assert (get_model_directory(resumed_run) / "code/shop/transformers.py").exists()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"classifier": "shop.missing:build"}, "No module named 'shop.missing'"),
        ({"classifier": "shop.models:make_scaler"}, "must be a classifier"),
        ({"teacher": "models:/absent/1"}, "no readable MLflow model at models:/absent/1"),
        ({"classifier": "shop.models:make_named", "ignore": "debt"}, "reads the columns ['debt']"),
    ],
)
def test_invalid_estimator_is_an_input_error(table, run_isel, options, expected):
    _, message = run_isel("select", expected_status=2, data="table.csv", **options)
    assert expected in message


def test_artifacts_do_not_depend_on_n_jobs(table, run_isel, monkeypatch, tmp_path):
    classifier = "shop.models:make_custom"
    monkeypatch.setattr("isel_mlflow.parallel.POOL_STARTUP_SECONDS", 0)
    get_reusable_executor().shutdown()  # its processes have the `sys.path` of an earlier test
    options = {"data": "table.csv", "classifier": classifier, "trials": 2, "effort": 0.1}
    runs = [
        run_isel("main", n_jobs=n_jobs, storage=f"sqlite:///{tmp_path}/{n_jobs}.db", **options)[0]
        for n_jobs in (1, 2)
    ]
    for path in ("selection/rows.csv", "shap/values.csv"):
        assert read_artifact_table(runs[0], path).equals(read_artifact_table(runs[1], path))
