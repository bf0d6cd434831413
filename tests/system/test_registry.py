"""Registering and serving, against a real `mlflow server`."""

import json
import os
import re
from urllib.request import Request, urlopen

import mlflow
import numpy as np
import pandas as pd
import pytest

from isel_mlflow.tracking.registry import get_aliases
from tests.support.datasets import make_mixed_table
from tests.support.processes import (
    find_free_port,
    is_listening,
    open_browser_page,
    start_python,
    wait_until,
)

MAX_VERSION_TAG_COUNT = 8  # the list of versions shows each tag on its own line


@pytest.fixture
def select_and_promote(server, run_isel, table_path):
    def run_commands(model_name, expected_status=0, **options):
        run, _ = run_isel("select", **{"data": table_path} | options)
        run_isel("promote", expected_status, run_id=run.info.run_id, model_name=model_name)

    return run_commands


def request_predictions(port, records):
    body = json.dumps({"dataframe_records": records}).encode()
    headers = {"Content-Type": "application/json"}
    with urlopen(Request(f"http://127.0.0.1:{port}/invocations", body, headers)) as response:
        return json.load(response)["predictions"]


def test_champion_serves_raw_rows_without_this_package(select_and_promote, tmp_path):
    table = make_mixed_table().replace({"answer": {"yes": "007"}})
    table.to_csv("table.csv", index=False)
    select_and_promote("served", data="table.csv", classifier="xgboost")
    records = [
        {"income": 3, "debt": -2, "visits": 5.0, "town": "north"},
        {"income": -1.5, "debt": None, "visits": None, "town": "unseen"},
        {"income": -1, "debt": 1, "visits": 2, "town": None},
    ]
    expected = ["007", "no", "no"]
    model_uri = "models:/served@champion"
    model = mlflow.pyfunc.load_model(model_uri)
    assert model.predict(pd.DataFrame(records)).tolist() == expected
    assert [model.predict(pd.DataFrame([record]))[0] for record in records] == expected
    proba = model.predict(table.astype({"town": "category"}), {"probabilities": True})
    assert proba.sum(axis=1) == pytest.approx(np.ones(len(table)))

    (tmp_path / "isel_mlflow.py").write_text("raise ImportError('not installed here')")
    port = find_free_port()
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    flags = ["--model-uri", model_uri, "--port", port, "--env-manager", "local"]
    with start_python("-m", "mlflow", "models", "serve", *flags, env=environment):
        wait_until(lambda: is_listening(port))
        assert request_predictions(port, records) == expected


def test_mlflow_ui_shows_the_report_the_trials_and_the_version(
    server, server_uri, run_isel, table_path
):
    run, output = run_isel("main", data=table_path, trials=2)
    assert get_aliases("isel-my-table")["champion"] == "1"
    description = server.get_model_version("isel-my-table", "1").description
    assert f"/runs/{run.info.run_id}/artifacts/report.html" in description
    assert "for the selection (" in description

    def block_external_requests(route):
        return route.continue_() if server_uri in route.request.url else route.abort()

    run_url = output.split()[-1]
    with open_browser_page() as page:
        page.route("**/*", block_external_requests)
        page.goto(f"{run_url}/artifacts/report.html")
        summary_text = page.frame_locator("iframe").locator("#verdict").inner_text(timeout=60_000)
        page.goto(run_url)
        page.get_by_text("(trial 1)").wait_for()
        trial_names = page.locator("a", has_text="(trial ").all_inner_texts()
        page.goto(f"{server_uri}/#/models/isel-my-table")
        version_row = page.get_by_role("row").filter(has_text="Version 1").inner_text()
    assert "Version 1 of isel-my-table became champion" in summary_text
    # The UI truncates a name on the right, so what distinguishes a trial must come first.
    assert any(name.startswith("(winner) ") for name in trial_names)
    assert any(re.match(r"(\(winner\) )?var_smoothing=", name) for name in trial_names)
    assert "Promoted to champion." in version_row
    assert not re.search(r"[*#`]|\]\(", version_row)
    assert len(server.get_model_version("isel-my-table", "1").tags) <= MAX_VERSION_TAG_COUNT
