"""Links to a run and its report in the MLflow UI."""

from pathlib import Path
from urllib.parse import urlparse

import mlflow
from mlflow.utils import databricks_utils
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.string_utils import quote
from mlflow.utils.uri import is_databricks_uri, is_http_uri

from isel_mlflow.artifacts import paths
from isel_mlflow.exceptions import redact_secrets
from isel_mlflow.tracking.runs import Run

DEFAULT_UI_URL = "http://127.0.0.1:5000"


def get_run_page(run: Run) -> str:
    """Return the URL of the run's page, relative to any other page of the UI."""
    root = "/ml" if is_databricks_uri(mlflow.get_tracking_uri()) else "#"
    return f"{root}/experiments/{run.experiment_id}/runs/{run.id}"


def get_report_url(run: Run) -> str:
    """Return the absolute URL of the run's report in the UI."""
    return _make_absolute_url(_get_report_page(run))


def format_report_link(run: Run) -> str:
    """Return a Markdown link to the run's report, for a description in the UI."""
    return f"[Open the report]({_get_report_page(run)})"


def format_report_location(run: Run) -> str:
    """Return a line with the report's local path, or its URL if the artifacts are remote."""
    artifact_uri = run.client.get_run(run.id).info.artifact_uri
    if urlparse(artifact_uri).scheme in ("", "file"):
        return f"The report: {Path(local_file_uri_to_path(artifact_uri), paths.REPORT)}"
    return f"The report: {get_report_url(run)}"


def format_ui_instructions(run: Run) -> str:
    """Return a line with the run's URL, and the command that starts the UI if none is running."""
    tracking_uri = mlflow.get_tracking_uri()
    run_url = _make_absolute_url(get_run_page(run))
    if is_http_uri(tracking_uri) or is_databricks_uri(tracking_uri):
        return f"Open the run: {run_url}"
    store_uri = quote(redact_secrets(tracking_uri))
    return f"Open the run: mlflow ui --backend-store-uri {store_uri}, then {run_url}"


def _get_report_page(run: Run) -> str:
    return f"{get_run_page(run)}/artifacts/{paths.REPORT}"


def _make_absolute_url(page: str) -> str:
    return f"{_get_ui_url().rstrip('/')}/{page.lstrip('/')}"


def _get_ui_url() -> str:
    tracking_uri = mlflow.get_tracking_uri()
    if is_databricks_uri(tracking_uri):
        # On a cluster the API host is not the workspace's, and elsewhere only the former is known.
        workspace_url = databricks_utils.get_workspace_url()
        return workspace_url or databricks_utils.get_databricks_host_creds(tracking_uri).host
    if is_http_uri(tracking_uri):
        url = urlparse(tracking_uri)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"  # without credentials
    return DEFAULT_UI_URL
