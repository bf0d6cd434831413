"""Files as users save them, through the commands."""

import stat
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from tests.support.artifacts import read_artifact_table
from tests.support.stored import restore_registered_model
from tests.support.table_files import save_percent_workbook

ROW_COUNT = 120
TREE_OPTIONS = {"classifier": "decision_tree", "max_iterations": 0}


def make_loans():
    rng = np.random.default_rng(0)
    rates = rng.integers(200, 2000, ROW_COUNT) / 10_000
    client_numbers = 700_000_000 + rng.choice(10**8, ROW_COUNT, replace=False)
    is_sold = rates + rng.normal(0, 0.03, ROW_COUNT) > 0.11
    return pd.DataFrame(
        {"CLIENTNUM": client_numbers, "rate": rates, "sold": np.where(is_sold, "+ve", "-ve")}
    )


@pytest.fixture
def loans(store):
    """Save the loans as a workbook, and as two concatenated CSV exports of it."""
    frame = make_loans()
    save_percent_workbook(frame, "loans.xlsx")
    displayed = frame.assign(rate=frame["rate"].map("{:.2%}".format))
    exports = [displayed[:50].to_csv(index=False), displayed[50:].to_csv(index=False)]
    Path("loans.csv").write_text("".join(exports))
    return frame


def test_workbook_and_its_csv_export_get_the_same_predictions(loans, run_isel):
    run, _ = run_isel("select", data="loans.csv", **TREE_OPTIONS)
    Path("from_xlsx.csv").touch(mode=0o600)
    for suffix in ("csv", "xlsx"):
        options = {"data": f"loans.{suffix}", "output": f"from_{suffix}.csv"}
        run_isel("predict", run_id=run.info.run_id, **options)
    output = pd.read_csv("from_xlsx.csv")
    pd.testing.assert_frame_equal(output, pd.read_csv("from_csv.csv"))
    assert output["CLIENTNUM"].tolist() == loans["CLIENTNUM"].tolist()
    assert set(output["prediction"]) == {"+ve", "-ve"}
    assert stat.S_IMODE(Path("from_xlsx.csv").stat().st_mode) == 0o600


def test_model_of_a_workbook_takes_percentages_and_rejects_fractions(loans, run_isel):
    run, _ = run_isel("select", data="loans.xlsx", **TREE_OPTIONS)
    assert read_artifact_table(run, "data/features.csv")["kind"].tolist() == ["ignored", "numeric"]
    model = mlflow.pyfunc.load_model(run.data.tags["isel.model_uri"])
    assert model.predict(pd.DataFrame({"rate": ["2.5%", 19.5]})).tolist() == ["-ve", "+ve"]
    with pytest.raises(ValueError, match="could be a fraction"):
        model.predict(pd.read_excel("loans.xlsx"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_format_2_champion_of_a_workbook_keeps_its_scale(store, release_0_4_0, run_isel):
    directory = release_0_4_0 / "models" / "rates"
    restore_registered_model(store, "rates", directory)
    data_path = directory / "rates.xlsx"
    run_isel("predict", data=data_path, model_name="rates", output="scored.csv")
    is_correct = pd.read_csv("scored.csv")["prediction"] == pd.read_excel(data_path)["answer"]
    run, _ = run_isel("select", data=data_path, classifier="logistic_regression", max_iterations=0)
    _, output = run_isel("promote", run_id=run.info.run_id, model_name="rates")
    is_test = read_artifact_table(run, "selection/split.csv")["part"] == "test"
    is_unseen = pd.read_csv(directory / "1/run/selection/split.csv")["part"] == "test"
    assert f"against {is_correct[is_test & is_unseen].mean():.4f}" in output
