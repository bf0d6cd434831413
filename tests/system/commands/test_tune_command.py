"""Tuning through the `tune` and `main` commands."""

import shutil

import optuna
import pandas as pd
import pytest

from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.tuning import (
    PENALTY_PARAMETER,
    TRIAL_SCORING_FUNCTION,
    install_stub_scorer,
    make_collinear_dataset,
    record_teacher_fits,
)

INTERRUPTED_STATUS = 130
PNG_SIGNATURE = b"\x89PNG"


@pytest.fixture
def stub_scorer(monkeypatch):
    return install_stub_scorer(monkeypatch)


def get_trial_runs(store, parent_run):
    """Return the nested runs, which are named "... (trial N)", in order of N."""
    query = f"tags.mlflow.parentRunId = '{parent_run.info.run_id}'"
    runs = store.search_runs([parent_run.info.experiment_id], query)
    return sorted(runs, key=lambda run: int(run.info.run_name.split()[-1].rstrip(")")))


def read_untimed_trials(run):
    return read_artifact_table(run, "tuning/trials.csv").drop(columns="seconds")


def test_main_logs_trials_as_nested_runs_and_uses_the_best(store, run_isel, monkeypatch):
    teachers = record_teacher_fits(monkeypatch)
    X, y = make_collinear_dataset(450, seed=0)
    X.assign(label=y).to_csv("collinear.csv", index=False)

    run, output = run_isel("main", data="collinear.csv", classifier="logistic_regression", trials=4)

    trials = read_artifact_table(run, "tuning/trials.csv")
    best_number = trials["chosen"].idxmax()
    best_penalty = trials.loc[best_number, PENALTY_PARAMETER]
    assert len(teachers) == 1
    assert best_number > 0
    assert "Tuning chose" in output
    assert run.data.metrics["test_after"] > run.data.metrics["test_before"] + 0.05
    assert float(run.data.params[f"tuned_{PENALTY_PARAMETER}"]) == best_penalty
    for trial, trial_run in zip(trials.itertuples(), get_trial_runs(store, run), strict=True):
        name = trial_run.info.run_name
        duration_ms = trial_run.info.end_time - trial_run.info.start_time
        difference = "(default) G=" if trial.default else f"{PENALTY_PARAMETER}="
        assert name.startswith(f"(winner) {difference}" if trial.chosen else difference)
        assert name.endswith(f"(trial {trial.trial})")
        assert trial_run.data.metrics["score"] == pytest.approx(trial.score)
        assert duration_ms == pytest.approx(1000 * trial.seconds, abs=2)
    for figure_name in ("history", "importance", "score_against_rows"):
        content = download_artifact(run, f"tuning/{figure_name}.png").read_bytes()
        assert content.startswith(PNG_SIGNATURE)


def test_resumed_study_has_the_same_trials(store, run_isel, table_path, stub_scorer):
    options = {"data": table_path, "trials": 11, "n_jobs": 1}
    uninterrupted_run, _ = run_isel("tune", storage="sqlite:///uninterrupted.db", **options)
    stub_scorer.interrupt_at_call = 11 + 9
    killed_run, _ = run_isel("tune", expected_status=INTERRUPTED_STATUS, **options)
    assert killed_run.info.status == "KILLED"
    assert len(get_trial_runs(store, killed_run)) == 9

    resumed_run, _ = run_isel("resume", run_id=killed_run.info.run_id)

    assert stub_scorer.budgets[11:] == stub_scorer.budgets[:11]
    pd.testing.assert_frame_equal(
        read_untimed_trials(resumed_run), read_untimed_trials(uninterrupted_run), check_exact=True
    )
    assert len(get_trial_runs(store, resumed_run)) == 11


def test_only_the_same_version_extends_a_stored_study(
    store, run_isel, table_path, monkeypatch, stub_scorer
):
    storage = "sqlite:///custom.db"
    options = {"data": table_path, "formulation": "packing", "storage": storage}
    run_isel("tune", trials=2, **options)
    extended_run, _ = run_isel("tune", trials=3, **options)
    assert len(stub_scorer.budgets) == 3

    monkeypatch.setattr("isel_mlflow.cli.stages.tuning.VERSION", "99.0")
    run_isel("tune", trials=3, **options)
    assert len(stub_scorer.budgets) == 6

    study = optuna.load_study(study_name=extended_run.data.params["study"], storage=storage)
    expected_scores = read_untimed_trials(extended_run)["score"]
    assert [trial.value for trial in study.trials] == pytest.approx(expected_scores)
    assert "formulation" not in study.trials[0].params


def test_default_storage_opens_in_a_directory_with_special_characters(
    store, run_isel, table_path, tmp_path, monkeypatch, stub_scorer
):
    state_directory = tmp_path / "café (1) 100%"
    monkeypatch.setenv("ISEL_HOME", str(state_directory))
    run, _ = run_isel("tune", data=table_path, trials=2)
    shutil.copy(state_directory / "optuna.db", "copy.db")
    assert optuna.get_all_study_names("sqlite:///copy.db") == [run.data.params["study"]]


def test_study_reports_that_every_trial_failed(store, run_isel, table_path, monkeypatch):
    monkeypatch.setattr(TRIAL_SCORING_FUNCTION, lambda *_: 1 / 0)
    run, output = run_isel("tune", data=table_path, trials=5)
    assert "keeps the defaults. 5 of 5 trials failed. First: ZeroDivisionError" in output
    assert [trial_run.info.status for trial_run in get_trial_runs(store, run)] == ["FAILED"] * 5
