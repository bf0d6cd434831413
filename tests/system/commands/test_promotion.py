"""The `promote` and `rollback` commands, against a SQLite store."""

import json
import re
import shlex
import shutil
import signal
from contextlib import suppress

import mlflow
import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import PERMISSION_DENIED
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from isel_mlflow.cli.main import main
from isel_mlflow.model_selection.logged_model import TaskMetadata
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.tracking import registry
from isel_mlflow.tracking.champion import get_champion_task, load_champion
from isel_mlflow.tracking.registry import get_aliases
from tests.support.artifacts import download_artifact, format_flags, read_artifact_table
from tests.support.datasets import FAST_PARAMS, make_mixed_table
from tests.support.stored import make_stored_table, restore_registered_model, restore_registry
from tests.support.tables import make_plan_table

MODEL_NAME = "model"
SELECT_OPTIONS = {"target": "answer", "max_iterations": 0, **FAST_PARAMS}
WEAK_MODEL_OPTIONS = {"ignore": "income,debt"}
SHARED_RUN_OPTIONS = {"weak": WEAK_MODEL_OPTIONS, "strong": {}, "other_seed": {"seed": 1}}
LOG_REPORT = "isel_mlflow.cli.stages.promotion.log_report"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def use_store(monkeypatch, database_path):
    uri = f"sqlite:///{database_path}"
    mlflow.set_tracking_uri(uri)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setenv("ISEL_HOME", str(database_path.parent / "state"))
    monkeypatch.chdir(database_path.parent)


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory, empty_store):
    """A directory with a store of `SHARED_RUN_OPTIONS`, the id of its experiment and the runs'."""
    directory, run_ids = tmp_path_factory.mktemp("snapshot"), {}
    make_mixed_table(1800).to_csv(directory / "table.csv", index=False)
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_store(monkeypatch, empty_store.copy_into(directory))
        experiment_id = MlflowClient().create_experiment("test", str(directory / "artifacts"))
        monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", experiment_id)
        for name, options in SHARED_RUN_OPTIONS.items():
            assert (
                main(["select", "--data=table.csv", *format_flags(SELECT_OPTIONS | options)]) == 0
            )
            run_ids[name] = mlflow.last_active_run().info.run_id
    shutil.copytree(directory / "artifacts", directory / "original_artifacts")
    return directory, experiment_id, run_ids


@pytest.fixture
def run_ids(snapshot, tmp_path, monkeypatch):
    """The ids of the shared runs by name, in a fresh copy of their store."""
    directory, experiment_id, run_ids = snapshot
    shutil.rmtree(directory / "artifacts")
    shutil.copytree(directory / "original_artifacts", directory / "artifacts")
    use_store(monkeypatch, (directory / "mlflow.db").copy_into(tmp_path))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", experiment_id)
    return run_ids


@pytest.fixture
def promote(run_isel, monkeypatch):
    """Run `promote` without rendering the report, and return the output."""
    monkeypatch.setattr(LOG_REPORT, lambda *_: None)

    def run_command(run_id, model_name=MODEL_NAME, expected_status=0):
        return run_isel("promote", expected_status, run_id=run_id, model_name=model_name)[1]

    return run_command


@pytest.fixture
def select_and_promote(store, run_isel, promote):
    """Run `select` and `promote`; return the run and the output."""

    def run_commands(table, model_name=MODEL_NAME, **options):
        table.to_csv("table.csv", index=False)
        run, select_output = run_isel("select", data="table.csv", **SELECT_OPTIONS | options)
        return run, select_output + promote(run.info.run_id, model_name)

    return run_commands


@pytest.fixture
def stored_versions(store, tmp_path):
    """Restore the format 1 model "customers", and return each version's expected outputs."""
    return restore_registry(store, tmp_path / "format_1")


def get_row_ids(run_id, split):
    split_table = read_artifact_table(mlflow.get_run(run_id), "selection/split.csv")
    return set(split_table["row"][split_table["part"] == split])


def parse_compared_row_count(output):
    return int(re.search(r"on the (\d+) test rows that neither was trained on", output)[1])


def collect_records(run_id):
    """Return, as one text, all that the run and its model versions record about a promotion."""
    client, run = MlflowClient(), mlflow.get_run(run_id)
    records = [run.data.tags]
    for version in client.search_model_versions(f"run_id='{run_id}'"):
        records += [version.description, version.tags]
    with suppress(MlflowException, OSError):
        records.append(download_artifact(run, "promotion.json").read_text())
    return json.dumps(records)


def test_registry_lifecycle_of_promotion_rejection_and_rollback(run_ids, run_isel, promote):
    model_name = "who's next? #1 @home"
    assert "There was no champion." in promote(run_ids["weak"], model_name)
    assert get_aliases(model_name) == {"champion": "1"}

    _, error = run_isel("rollback", expected_status=2, model_name=model_name)
    assert "first champion" in error

    assert "beat the champion, version 1," in promote(run_ids["strong"], model_name)
    assert get_aliases(model_name) == {"champion": "2"}
    assert "champion already" in promote(run_ids["strong"], model_name)

    output = promote(run_ids["other_seed"], model_name)
    unseen_rows = get_row_ids(run_ids["other_seed"], "test") - get_row_ids(
        run_ids["strong"], "train"
    )
    assert parse_compared_row_count(output) == len(unseen_rows)
    assert "was not significantly better than the champion, version 2," in output
    assert "set_registered_model_alias" not in output
    assert get_aliases(model_name) == {"champion": "2", "challenger": "3"}
    assert "is champion" not in collect_records(run_ids["weak"])

    run_isel("rollback", model_name=model_name)
    assert get_aliases(model_name)["champion"] == "1"


def test_version_has_a_few_tags_and_a_plain_text_description(run_ids, promote):
    promote(run_ids["strong"])
    run = mlflow.get_run(run_ids["strong"])
    version = MlflowClient().get_model_version(MODEL_NAME, "1")
    scores = {
        name: run.data.metrics[name] for name in ("test_before", "test_after", "test_shipped")
    }
    assert version.tags == {
        "run_id": run.info.run_id,
        "data_hash": run.data.params["data_hash"],
        "metric": "accuracy",
        "promoted": "True",
        **{name: f"{score:.4f}" for name, score in scores.items()},
    }
    assert version.description.startswith("Promoted to champion. The final model beat")
    assert not re.search(r"&#|\]\(|[`*]", version.description)


def test_new_decision_keeps_the_users_text_in_the_version_description(run_ids, run_isel, promote):
    promote(run_ids["strong"])
    assert "not significantly better than the champion" in promote(run_ids["weak"])
    client = MlflowClient()
    note = "Reviewed on *Monday*.\nPromoted by hand last year."
    description = client.get_model_version(MODEL_NAME, "2").description
    client.update_model_version(MODEL_NAME, "2", f"{note}\n\n{description}")
    client.delete_registered_model_alias(MODEL_NAME, "champion")

    promote(run_ids["weak"])

    description = client.get_model_version(MODEL_NAME, "2").description
    assert note in description
    assert "Not promoted" not in description
    assert get_aliases(MODEL_NAME) == {"champion": "2"}


def raise_permission_denied(*_):
    raise MlflowException("Permission denied", PERMISSION_DENIED)


@pytest.mark.parametrize(
    ("fail", "expected_status"),
    [(lambda *_: signal.raise_signal(signal.SIGTERM), 130), (raise_permission_denied, 1)],
    ids=["SIGTERM", "403"],
)
def test_nothing_is_recorded_as_promoted_unless_the_alias_moved(
    run_ids, promote, monkeypatch, fail, expected_status
):
    monkeypatch.setattr(MlflowClient, "set_registered_model_alias", fail)
    monkeypatch.setattr(MlflowClient, "delete_model_version", raise_permission_denied)
    promote(run_ids["strong"], expected_status=expected_status)
    assert get_aliases(MODEL_NAME) == {}
    assert "promoted" not in collect_records(run_ids["strong"]).lower()


def test_lost_race_deletes_the_version_and_records_no_promotion(run_ids, promote, monkeypatch):
    create_model_version = MlflowClient.create_model_version

    def create_after_another_promotion(client, name, *arguments, **options):
        other_version = create_model_version(client, name, "models/other").version
        client.set_registered_model_alias(name, "champion", other_version)
        return create_model_version(client, name, *arguments, **options)

    monkeypatch.setattr(MlflowClient, "create_model_version", create_after_another_promotion)
    assert "changed during the comparison" in promote(run_ids["strong"], expected_status=1)
    assert get_aliases(MODEL_NAME) == {"champion": "1"}
    assert len(MlflowClient().search_model_versions()) == 1
    assert "promoted" not in collect_records(run_ids["strong"]).lower()


def test_promote_completes_a_record_that_a_failure_interrupted(run_ids, promote, monkeypatch):
    promote(run_ids["weak"])
    with monkeypatch.context() as failure:
        failure.setattr(LOG_REPORT, raise_permission_denied)
        error = promote(run_ids["strong"], expected_status=1)
    assert "Version 2 of model has the alias champion, but its record is incomplete." in error

    promote(run_ids["strong"])
    outcome = mlflow.get_run(run_ids["strong"]).data.tags["isel.promotion"]
    assert re.match(r"Promoted: version 2 .* beat the champion, version 1,", outcome)


def test_printed_command_replaces_a_champion_that_cannot_be_compared(run_ids, promote, tmp_path):
    client, model_name = MlflowClient(), "it's $HOME"
    (tmp_path / "foreign").mkdir()
    (tmp_path / "foreign/MLmodel").touch()
    client.create_registered_model(model_name)
    client.create_model_version(model_name, str(tmp_path / "foreign"))
    client.set_registered_model_alias(model_name, "champion", "1")
    assert get_champion_task(model_name) is None

    output = promote(run_ids["strong"], model_name)
    assert get_aliases(model_name)["champion"] == "1"
    executable, flag, program = shlex.split(re.search(r"anyway, run: (.*)", output)[1])
    assert (executable, flag) == ("python", "-c")
    exec(program)
    assert get_aliases(model_name)["champion"] == "2"
    assert registry.roll_back_champion(model_name) == ("2", "1")


def test_refitted_champion_is_compared_by_its_pre_refit_model(
    snapshot, run_ids, run_isel, promote, monkeypatch
):
    monkeypatch.setattr("isel_mlflow.cli.commands.main.log_explanation", lambda *_: None)
    champion_run, _ = run_isel(
        "main",
        data=snapshot[0] / "table.csv",
        model_name=MODEL_NAME,
        refit=True,
        trials=0,
        classifier="decision_tree",
        classifier_params='{"max_depth": 2}',
        **SELECT_OPTIONS | WEAK_MODEL_OPTIONS,
    )
    refit_rows = set(read_artifact_table(champion_run, "selection/refit_indices.csv")["row"])
    tree = unwrap_classifier(load_champion(MODEL_NAME, "1").model.pipeline[-1])
    assert refit_rows & get_row_ids(champion_run.info.run_id, "test")
    assert tree.tree_.n_node_samples[0] == len(refit_rows)

    output = promote(run_ids["strong"])

    assert "beat the champion, version 1 before its refit, on the 594 test rows" in output
    assert f"against {champion_run.data.metrics['test_shipped']:.4f};" in output


def test_champion_is_replaced_on_a_table_of_few_categories_with_a_row_counter(select_and_promote):
    old_table = make_plan_table(900, seed=1).replace({"answer": {"yes": "no", "no": "yes"}})
    select_and_promote(old_table.assign(number=range(900)), test_share=0.05)
    _, output = select_and_promote(make_plan_table(120, seed=2).assign(number=range(120)))
    assert "which the champion may have been trained on" in output
    assert get_aliases(MODEL_NAME) == {"champion": "2"}


def test_users_pipeline_is_compared_as_champion_and_as_challenger(
    snapshot, run_ids, run_isel, promote
):
    encoder = make_column_transformer((OneHotEncoder(sparse_output=False), ["town"]))
    pipeline = make_pipeline(encoder, GaussianNB())
    with mlflow.start_run():
        model_info = mlflow.sklearn.log_model(
            pipeline, pip_requirements=[], skops_trusted_types=["numpy.dtype"]
        )
    options = SELECT_OPTIONS | {"classifier": model_info.model_uri}
    run, _ = run_isel("select", data=snapshot[0] / "table.csv", **options)
    pipeline_score = f"{run.data.metrics['test_shipped']:.4f}"
    assert promote(run.info.run_id).startswith("Promoted")

    assert f"against {pipeline_score};" in promote(run_ids["strong"])
    assert get_aliases(MODEL_NAME) == {"champion": "2"}
    assert f"(accuracy {pipeline_score} against" in promote(run.info.run_id)
    assert get_aliases(MODEL_NAME) == {"champion": "2", "challenger": "1"}


def test_iris_is_promoted(select_and_promote):
    select_and_promote(load_iris(as_frame=True).frame, target="target")
    assert get_aliases(MODEL_NAME) == {"champion": "1"}


def test_timestamp_in_a_file_sorted_by_label_prevents_promotion(select_and_promote):
    table = make_mixed_table(240).sort_values("answer")
    table.insert(0, "created", pd.date_range("2024-01-01", periods=len(table), freq="h"))
    _, output = select_and_promote(table)
    assert "registered as challenger. The label leaks through 'created'." in output
    assert get_aliases(MODEL_NAME) == {"challenger": "1"}


def test_rollback_visits_the_alias_history_in_reverse(store, monkeypatch):
    search_model_versions = MlflowClient.search_model_versions

    def search_by_name_only(client, query, **options):  # Unity Catalog has no other filter
        assert query == f"name='{MODEL_NAME}'"
        return search_model_versions(client, query, **options)

    monkeypatch.setattr(MlflowClient, "search_model_versions", search_by_name_only)
    experiment_id = store.get_experiment_by_name("test").experiment_id
    registrations = {}
    for version in "123":
        run_id = store.create_run(experiment_id).info.run_id
        model_uri = store.create_logged_model(experiment_id).model_uri
        registrations[version] = registry.ModelRegistration(MODEL_NAME, model_uri, run_id, {}, "")
    for version in "12132":
        champion = get_aliases(MODEL_NAME).get("champion")
        assert registry.register_version(registrations[version], champion, promote=True) == version

    assert [registry.roll_back_champion(MODEL_NAME)[1] for _ in range(4)] == [*"3121"]
    with pytest.raises(ValueError, match="first champion"):
        registry.roll_back_champion(MODEL_NAME)


def test_format_2_champion_keeps_the_class_that_it_was_scored_on(store, release_0_4_0):
    restore_registered_model(store, "churn", release_0_4_0 / "models/churn")
    assert get_champion_task("churn") == TaskMetadata("answer", "average_precision", "stayed")


def test_format_1_champion_has_the_task_of_its_run(stored_versions):
    expected = TaskMetadata("answer", "accuracy")
    assert get_champion_task("customers") == expected
    assert load_champion("customers", "2").task_metadata == expected


def test_format_1_versions_give_their_stored_predictions(run_isel, stored_versions):
    rows = make_stored_table()[:20]
    rows.to_csv("new.csv", index=False)
    for version, expected in enumerate(stored_versions, 1):
        model = mlflow.pyfunc.load_model(f"models:/customers/{version}")
        assert model.predict(rows).tolist() == expected["predictions"]

        run_isel(
            "predict", model_name="customers", version=version, data="new.csv", output="output.csv"
        )
        output = pd.read_csv("output.csv")
        assert output["prediction"].tolist() == expected["predictions"]
        probabilities = output["probability_yes"].tolist()
        assert probabilities == pytest.approx(expected["probabilities"], abs=1e-7)


def test_format_1_champion_is_not_tested_on_its_ids_or_its_rows(
    store, stored_versions, select_and_promote
):
    champion_rows = get_row_ids(store.get_model_version("customers", "2").run_id, "train")
    same_ids = make_stored_table(seed=1)
    same_features = make_stored_table().assign(id=lambda table: "new" + table["id"])
    new_customers = make_mixed_table(600, seed=2).assign(id=[f"d{index}" for index in range(600)])
    table = pd.concat([same_ids, same_features, new_customers], ignore_index=True)
    training_features = make_stored_table().loc[list(champion_rows), ["income", "visits", "town"]]
    seen_rows = champion_rows | set(table.reset_index().merge(training_features)["index"])
    run, output = select_and_promote(table, "customers")
    assert parse_compared_row_count(output) == len(get_row_ids(run.info.run_id, "test") - seen_rows)


def test_rollback_terminates_on_cyclic_format_1_tags(store, run_isel, stored_versions):
    # Format 1 wrote this cycle when an earlier run was promoted again.
    store.set_model_version_tag("customers", "1", "isel.previous_champion", "2")
    run_isel("rollback", model_name="customers")
    assert get_aliases("customers")["champion"] == "1"
    _, error = run_isel("rollback", expected_status=2, model_name="customers")
    assert "first champion" in error


def test_format_1_run_can_be_promoted(store, run_isel, stored_versions):
    run_id = store.get_model_version("customers", "2").run_id
    _, output = run_isel("promote", run_id=run_id, model_name=MODEL_NAME)
    assert "accuracy 0.8101 against" in output
    assert get_aliases(MODEL_NAME) == {"champion": "1"}
