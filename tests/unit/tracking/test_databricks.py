"""Links and model names on Databricks, with its client mocked."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from isel_mlflow.exceptions import InputError
from isel_mlflow.tracking import links, registry
from isel_mlflow.tracking.champion import get_champion_task

WORKSPACE_URL = "https://workspace.invalid"


@pytest.fixture
def run():
    run = Mock(id="abc", experiment_id="7")
    run.client.get_run.return_value.info.artifact_uri = "dbfs:/databricks/mlflow-tracking/7/abc"
    return run


@pytest.fixture
def client(monkeypatch):
    client = Mock()
    client.get_registered_model.return_value.aliases = {"champion": 3}
    monkeypatch.setattr(registry, "MlflowClient", lambda: client)
    monkeypatch.setattr("mlflow.get_registry_uri", lambda: "databricks-uc")
    return client


@pytest.mark.parametrize("is_on_cluster", [False, True])
def test_links_point_to_the_workspace(run, monkeypatch, is_on_cluster):
    host = "https://api.invalid" if is_on_cluster else f"{WORKSPACE_URL}/"
    databricks_utils = SimpleNamespace(
        get_workspace_url=lambda: WORKSPACE_URL if is_on_cluster else None,
        get_databricks_host_creds=lambda _: SimpleNamespace(host=host),
    )
    monkeypatch.setattr(links, "databricks_utils", databricks_utils)
    monkeypatch.setattr("mlflow.get_tracking_uri", lambda: "databricks://profile")
    run_url = f"{WORKSPACE_URL}/ml/experiments/7/runs/abc"
    assert links.format_ui_instructions(run) == f"Open the run: {run_url}"
    assert links.format_report_location(run) == f"The report: {run_url}/artifacts/report.html"


@pytest.mark.parametrize("name", ["isel-credit", "schema.model", "catalog..model", "a.b.c.d"])
def test_model_name_must_have_three_levels(client, name):
    with pytest.raises(InputError, match=r"--model-name CATALOG\.SCHEMA\.MODEL"):
        registry.get_aliases(name)


def test_three_level_name_is_accepted(client):
    assert registry.get_aliases("catalog.schema.model") == {"champion": "3"}


def test_default_name_has_no_champion_to_take_a_metric_from(client):
    assert get_champion_task("isel-credit") is None


def test_open_source_unity_catalog_is_rejected(client, monkeypatch):
    monkeypatch.setattr("mlflow.get_registry_uri", lambda: "uc:http://catalog.invalid")
    with pytest.raises(InputError, match="no model aliases"):
        registry.get_aliases("catalog.schema.model")
