"""Upgrades what earlier releases stored to the current format, in memory.

Releases 0.1 and 0.2 wrote format 1, and releases 0.3 and 0.4 format 2. Other JSON keys that they
lack need no upgrade: their attributes have defaults.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.datasets.fingerprints import TrainingFingerprint
from isel_mlflow.model_selection.logged_model import LoggedModel, TaskMetadata, build_task_metadata
from isel_mlflow.option_types import SCORING
lazy from isel_mlflow.artifacts.datasets import load_dataset
lazy from isel_mlflow.inspection.row_reasons import format_row_reasons

FORMAT_1_TUNING_PLOT = "score_against_budget"
FORMAT_1_PREDECESSOR_TAG = "isel.previous_champion"
FORMAT_1_DEFAULT_METRIC = "accuracy"
# The metrics of formats 1 and 2 whose value depends on which class is positive.
FORMAT_2_POSITIVE_CLASS_METRICS = (
    "average_precision",
    "f1",
    "jaccard",
    "neg_negative_likelihood_ratio",
    "positive_likelihood_ratio",
    "precision",
    "recall",
)


def upgrade_row_diagnostics(table: pd.DataFrame) -> pd.DataFrame:
    """Add the columns that format 1 lacks; return a current table unchanged."""
    if "reason" in table:
        return table
    table = table.assign(
        effect=np.nan, label_quality=np.nan, suggested_label=table["teacher_label"]
    )
    return table.assign(reason=format_row_reasons(table))


def upgrade_task_fields(fields: dict[str, Any], classes: list[Any]) -> dict[str, Any]:
    """Add the class that formats 1 and 2 scored: of two, the label 1 or else the last."""
    if "pos_label" in fields:
        return fields
    pos_label = None
    if len(classes) == 2 and fields["scoring"] in FORMAT_2_POSITIVE_CLASS_METRICS:
        pos_label = classes[0] if classes[0] == 1 else classes[1]
    return fields | {"pos_label": pos_label}


def read_format_1_task(run_directory: ArtifactDirectory, classes: list[Any]) -> TaskMetadata | None:
    """Return the task of a format 1 model from its run; None if the run's files are missing."""
    if not (run_directory.exists(paths.JOB) and run_directory.exists(paths.DATASET_METADATA)):
        return None
    options = run_directory.read_json(paths.JOB)["options"]
    scoring = SCORING.parse(options.get("metric", FORMAT_1_DEFAULT_METRIC))
    task = build_task_metadata(load_dataset(run_directory), scoring, np.asarray(classes))
    fields = {"target": task.target, "scoring": task.scoring}
    return TaskMetadata(**upgrade_task_fields(fields, classes))


def upgrade_champion(
    logged_model: LoggedModel, download_run: Callable[[], ArtifactDirectory]
) -> LoggedModel:
    """Add the task and the id hashes to a format 1 model, if its run still has them."""
    if logged_model.task_metadata is not None or logged_model.fingerprint is None:
        return logged_model
    run_directory = download_run()
    task_metadata = read_format_1_task(run_directory, logged_model.model.classes.tolist())
    if task_metadata is None:
        return logged_model
    id_hashes = TrainingFingerprint.from_dataset(load_dataset(run_directory)).id_hashes
    fingerprint = replace(logged_model.fingerprint, id_hashes=id_hashes)
    return replace(logged_model, fingerprint=fingerprint, task_metadata=task_metadata)


def upgrade_champion_history(
    version: str,
    existing_versions: Collection[str],
    get_tags: Callable[[str], Mapping[str, str]],
    history_tag: str,
) -> list[str]:
    """Return the champions before `version`, oldest first.

    The current format lists them all in `history_tag`. Format 1 tags each version with its
    predecessor only, and those links can form a cycle.
    """
    unvisited = set(existing_versions)
    history: list[str] = []
    while version in unvisited:
        tags = get_tags(version)
        if history_tag in tags:
            return tags[history_tag].split(",") + history
        unvisited.remove(version)
        version = tags.get(FORMAT_1_PREDECESSOR_TAG, "")
        if version in unvisited:
            history.insert(0, version)
    return history
