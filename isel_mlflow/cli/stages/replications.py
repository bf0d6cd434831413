"""Runs the replications of a study, with a journal from which an interrupted study resumes."""

import hashlib
import time
from collections.abc import Iterator
from copy import replace
from itertools import batched
from typing import Any, NamedTuple

from isel_mlflow.artifacts import paths
from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.cli.stages.setup import prepare_selection
from isel_mlflow.config import SearchConfig, TrainingConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.io.table import Table
from isel_mlflow.metrics.metric import Metric
from isel_mlflow.model_selection.holdout import score_split
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import calibrate_classifier, refit_classifier, run_selection
from isel_mlflow.version import VERSION

REFERENCE = "reference"
REFERENCE_CLASSIFIERS = {
    "random_forest": "sklearn.ensemble.RandomForestClassifier",
    "adaboost": "sklearn.ensemble.AdaBoostClassifier",
    "xgboost": "xgboost",
    "svm": "sklearn.svm.SVC",
}
MAX_SVM_ROWS = 20_000  # on more rows a kernel SVM takes longer than the rest of the study
TASKS_PER_WORKER = 4  # per batch; results are journalled after each batch


class Replication(NamedTuple):
    """A classifier, or `REFERENCE` for all reference classifiers, and the seed of its split."""

    classifier: str
    seed: int


class StudyTable(NamedTuple):
    """A table, and the options with the metric and positive class that all its splits share."""

    table: Table
    config: CommandConfig
    metric: Metric


def run_replications(
    context: RunContext,
    table_name: str,
    study_table: StudyTable,
    replications: list[Replication],
    executor: Executor,
) -> Iterator[tuple[Replication, dict[str, Any]]]:
    """Yield each replication with its ``scores`` and ``time_range``, reusing journalled ones."""
    artifacts, table = context.artifacts, study_table.table
    journal_paths = {item: _get_journal_path(table_name, item) for item in replications}
    executor.broadcast(table)
    batch_size = TASKS_PER_WORKER * executor.worker_count if executor.worker_count > 1 else 1
    for batch in batched(replications, batch_size, strict=False):
        pending = [item for item in batch if not artifacts.exists(journal_paths[item])]
        tasks = [(table, study_table.config, item) for item in pending]
        results = executor.map(_run_timed_replication, tasks)
        for replication, result in zip(pending, results, strict=True):
            artifacts.write_json(journal_paths[replication], result)
        for replication in batch:
            yield replication, artifacts.read_json(journal_paths[replication])


def score_replication(
    table: Table, config: CommandConfig, replication: Replication
) -> dict[str, float]:
    """Score a classifier on one split, before and after selection."""
    dataset = build_dataset("", table, None, config.table, replication.seed)
    training_config = replace(config.training, **replication._asdict())
    if replication.classifier == REFERENCE:
        return _score_reference_classifiers(dataset, training_config)

    start_time = time.monotonic()
    selection = prepare_selection(dataset, training_config, config.search, Executor())
    row_indices = run_selection(selection, Executor()).row_indices
    scores = {
        "seconds": time.monotonic() - start_time,
        "kept_share": len(row_indices) / selection.problem.n_rows,
    }
    classifiers = {
        "before": calibrate_classifier(selection, selection.problem.baseline),
        "after": refit_classifier(selection, row_indices),
    }
    for suffix, fitted in classifiers.items():
        for split in ("train", "test"):
            score = score_split(dataset, split, training_config.metric, selection, fitted)
            scores[f"{split}_{suffix}"] = score
    return scores | {"gain": scores["test_after"] - scores["test_before"]}


def _score_reference_classifiers(
    dataset: Dataset, training_config: TrainingConfig
) -> dict[str, float]:
    """Return the test score of each reference classifier, fitted on all training rows."""
    scores = {}
    for name, classifier in REFERENCE_CLASSIFIERS.items():
        if name == "svm" and len(dataset.get_row_ids("train")) > MAX_SVM_ROWS:
            continue
        config = replace(training_config, classifier=classifier, teacher=None, max_leaves=None)
        selection = prepare_selection(dataset, config, SearchConfig(judge="training"), Executor())
        baseline = selection.problem.baseline
        scores[name] = score_split(dataset, "test", config.metric, selection, baseline)
    return scores


def _run_timed_replication(
    table: Table, config: CommandConfig, replication: Replication
) -> dict[str, Any]:
    start_time = time.time()
    scores = score_replication(table, config, replication)
    return {"scores": scores, "time_range": (start_time, time.time())}


def _get_journal_path(table_name: str, replication: Replication) -> str:
    key = repr((VERSION, table_name, replication))  # scores of two releases are not comparable
    return paths.STUDY_JOURNAL_ENTRY.format(name=hashlib.sha256(key.encode()).hexdigest())
