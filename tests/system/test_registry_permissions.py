"""Promotion by a user who may edit but not delete, on an `mlflow server` with login."""

import secrets

import mlflow
import pytest
from mlflow.server.auth.client import AuthServiceClient

from isel_mlflow.tracking.registry import get_aliases
from tests.support.datasets import make_mixed_table
from tests.support.processes import start_tracking_server

MODEL_NAME = "shared"
PASSWORD = secrets.token_hex()
AUTH_CONFIG = """[mlflow]
default_permission = READ
database_uri = sqlite:///{directory}/auth.db
admin_username = admin
admin_password = {password}
auth_cache_ttl_seconds = 600
"""


@pytest.fixture
def admin(tmp_path, empty_store, monkeypatch):
    """The user administration client of a server with login, which is the tracking store."""
    empty_store.copy_into(tmp_path)
    config_path = tmp_path / "auth.ini"
    config_path.write_text(AUTH_CONFIG.format(directory=tmp_path, password=PASSWORD))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_AUTH_CONFIG_PATH", str(config_path))
    monkeypatch.setenv("MLFLOW_FLASK_SERVER_SECRET_KEY", secrets.token_hex())
    with start_tracking_server(tmp_path, extra_flags=["--app-name", "basic-auth"]) as (uri, _):
        mlflow.set_tracking_uri(uri)
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)
        monkeypatch.setenv("ISEL_HOME", str(tmp_path / "state"))
        yield AuthServiceClient(uri)


def test_edit_permission_suffices_to_promote_and_roll_back(admin, run_isel, monkeypatch):
    monkeypatch.setattr("isel_mlflow.cli.stages.promotion.log_report", lambda *_: None)
    client = mlflow.MlflowClient()
    experiment_id = client.create_experiment("test")
    client.create_registered_model(MODEL_NAME)
    for username in ("editor", "reader"):
        admin.create_user(username, PASSWORD)
        admin.grant_user_permission(username, "experiment", experiment_id, "EDIT")
    admin.grant_user_permission("editor", "registered_model", MODEL_NAME, "EDIT")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", experiment_id)

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "reader")
    make_mixed_table(1800).to_csv("table.csv", index=False)
    select_options = {"data": "table.csv", "max_iterations": 0}
    weak_run_id = run_isel("select", ignore="income,debt", **select_options)[0].info.run_id
    strong_run_id = run_isel("select", **select_options)[0].info.run_id
    _, error = run_isel("promote", 1, run_id=weak_run_id, model_name=MODEL_NAME)
    assert "Permission denied" in error
    assert "isel.promoted" not in client.get_run(weak_run_id).data.tags

    monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "editor")
    run_isel("promote", run_id=weak_run_id, model_name=MODEL_NAME)
    client.set_registered_model_alias(MODEL_NAME, "challenger", "1")
    run_isel("promote", run_id=strong_run_id, model_name=MODEL_NAME)
    assert get_aliases(MODEL_NAME) == {"champion": "2", "challenger": "1"}
    assert client.get_run(strong_run_id).data.tags["isel.promoted"] == "True"

    run_isel("rollback", model_name=MODEL_NAME)
    assert get_aliases(MODEL_NAME)["champion"] == "1"
