"""What a command appends to a run's description, and MLflow's retry setting."""

import os

import mlflow
import pytest

from isel_mlflow.cli.main import main
from isel_mlflow.tracking.markdown import escape_markdown
from isel_mlflow.tracking.runs import DESCRIPTION_TAG, Run


@pytest.mark.parametrize(
    ("user_text", "expected_suffix"),
    [
        ("x" * 6000, "\n\nResult."),
        ("x" * 7999, ""),
        ("  See http://host.invalid/?token=example\n", "\n\nResult."),
    ],
    ids=["long", "at the limit", "with whitespace and a token"],
)
def test_users_description_is_kept_verbatim(store, user_text, expected_suffix):
    with mlflow.start_run(description=user_text) as active_run:
        run = Run(active_run.info.run_id)
    run.append_description(["Result."])
    assert run.get_tag(DESCRIPTION_TAG) == user_text + expected_suffix


def test_underscore_is_escaped_only_where_it_could_be_emphasis():
    assert escape_markdown("max_rows _x_") == "max_rows &#95;x&#95;"


def test_commands_keep_mlflows_retry_count(store, monkeypatch):
    monkeypatch.delenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", raising=False)
    assert main(["rollback", "--model-name=missing"]) == 2
    assert "MLFLOW_HTTP_REQUEST_MAX_RETRIES" not in os.environ
