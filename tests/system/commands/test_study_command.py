"""`isel study`."""

import numpy as np
import pytest
from scipy import stats

from isel_mlflow.cli.stages import replications
from tests.support.artifacts import download_artifact, read_artifact_table
from tests.support.datasets import make_mixed_table


def test_interrupted_study_resumes_without_repeating_replications(
    store, run_isel, tmp_path, monkeypatch
):
    (tmp_path / "tables").mkdir()
    for seed in range(2):
        make_mixed_table(150, seed).to_csv(f"tables/table{seed}.csv", index=False)
    call_count = 0

    def interrupt_fourth_call(*arguments, score_replication=replications.score_replication):
        nonlocal call_count
        call_count += 1
        if call_count == 4:
            raise KeyboardInterrupt
        return score_replication(*arguments)

    monkeypatch.setattr(replications, "score_replication", interrupt_fourth_call)
    options = {"data": "tables", "classifiers": "naive_bayes", "replications": 2, "n_jobs": 1}
    run, _ = run_isel("study", expected_status=130, **options)
    run, _ = run_isel("resume", run_id=run.info.run_id)

    child_filter = f"tags.mlflow.parentRunId = '{run.info.run_id}'"
    assert run.info.status == "FINISHED"
    assert len(store.search_runs([run.info.experiment_id], child_filter)) == 8
    assert call_count == 9
    mean_gains = read_artifact_table(run, "study/replications.csv").groupby("data")["gain"].mean()
    cell_summary = read_artifact_table(run, "study/cells.csv")
    assert cell_summary["gain"].tolist() == pytest.approx(mean_gains.tolist())


def test_study_reports_corrected_p_value_reference_scores_and_plot(store, run_isel, table_path):
    options = {"classifiers": "naive_bayes", "replications": 3, "test_share": 0.25}
    run, output = run_isel("study", data=table_path, **options)
    gains = read_artifact_table(run, "study/replications.csv")["gain"]
    (cell,) = read_artifact_table(run, "study/cells.csv").itertuples()
    t_test = stats.ttest_1samp(gains, 0)
    # Nadeau and Bengio multiply the variance by 1 + replications * test rows / training rows = 2.
    corrected_statistic = abs(t_test.statistic) / np.sqrt(2)
    assert cell.p == pytest.approx(t_test.pvalue)
    assert cell.p_corrected == pytest.approx(2 * stats.t.sf(corrected_statistic, df=2))
    assert cell.p_corrected > cell.p
    assert "adaboost" in output
    assert download_artifact(run, "study/gains.png").stat().st_size > 1000


def test_study_scores_and_names_the_rare_class(store, run_isel):
    table = make_mixed_table(150)
    table.assign(answer=table["answer"].map({"yes": "fraud", "no": "legit"})).to_csv(
        "text.csv", index=False
    )
    options = {"classifiers": "decision_tree", "replications": 2, "max_leaves": 4}
    run, output = run_isel("study", data="text.csv", metric="average_precision", **options)
    assert "text: scored by average_precision of 'fraud'." in output
    assert read_artifact_table(run, "study/cells.csv")["positive_class"].tolist() == ["fraud"]
