"""The state that the stages of a command share."""

from copy import replace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from isel_mlflow.artifacts import datasets as dataset_artifacts
from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.job import Job, load_job, save_job
from isel_mlflow.cli import input_tables
from isel_mlflow.cli.command_specs import COMMAND_SPECS, CommandConfig
from isel_mlflow.cli.scoring import (
    get_pos_label,
    inherit_champion_scoring,
    resolve_positive_label,
    resolve_training_config,
)
from isel_mlflow.config import TrainingConfig
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.tracking.champion import get_champion_task
from isel_mlflow.tracking.registry import get_default_model_name
from isel_mlflow.tracking.runs import Run

# These import the classifiers, which not every command needs.
lazy from isel_mlflow.cli.pipeline_columns import attach_pipeline_input
lazy from isel_mlflow.cli.user_estimators import (
    RunEstimators,
    is_user_estimator,
    load_run_estimators,
)


@dataclass(frozen=True)
class RunContext:
    """A command, its options, its MLflow run and the local copy of the run's artifacts.

    `raw_options` holds only the options that the user set, as typed; `config` is parsed from it.
    """

    command: str
    raw_options: dict[str, str]
    config: CommandConfig
    run: Run
    artifacts: ArtifactDirectory

    @cached_property
    def dataset(self) -> Dataset:
        """The split dataset. It is saved with the run, so later commands need no input file."""
        if not self.artifacts.exists(paths.DATASET_METADATA):
            dataset = self.read_input_dataset()
            if self._has_user_estimator:
                dataset = attach_pipeline_input(dataset, self.estimators)
            dataset_artifacts.save_dataset(self.artifacts, dataset)
        return dataset_artifacts.load_dataset(self.artifacts)

    @cached_property
    def estimators(self) -> RunEstimators:
        """The unfitted classifier and teacher of a run that is not finished."""
        caller_directory = Path(self.raw_options.get("output_folder", "."))
        return load_run_estimators(self.config.training, self.artifacts, caller_directory)

    @cached_property
    def training_config(self) -> TrainingConfig:
        """`config.training` with `metric` and `positive_label` resolved, once for the whole run."""
        job = load_job(self.artifacts)
        if job.scoring is not None:
            config = self.config.training
            return replace(config, metric=job.scoring, positive_label=job.positive_label)
        config = self._resolve_training_config(job)
        job = replace(job, scoring=config.metric, positive_label=config.positive_label)
        save_job(self.artifacts, job)
        return config

    @property
    def scoring(self) -> Any:
        """The run's metric name or cost matrix."""
        return self.training_config.metric

    @property
    def pos_label(self) -> Any:
        """The class that the metric scores, or None if it treats all classes alike."""
        return get_pos_label(self.training_config, self.dataset.classes)

    def read_input_dataset(self) -> Dataset:
        """Read and split the user's files, including the features that the run does not save."""
        table_config, seed = self.config.table, self.config.training.seed
        return input_tables.load_dataset(table_config, seed, for_pipeline=self._has_user_estimator)

    @property
    def _has_user_estimator(self) -> bool:
        config = self.config.training
        return is_user_estimator(config.classifier) or is_user_estimator(config.teacher)

    def _resolve_training_config(self, job: Job) -> TrainingConfig:
        config, dataset = self.config.training, self.dataset
        if job.is_upgraded:
            return resolve_positive_label(config, dataset.classes)
        if "model_name" in COMMAND_SPECS[job.command].option_names:
            model_name = self.config.registry.model_name or get_default_model_name(dataset.name)
            config = inherit_champion_scoring(config, dataset, get_champion_task(model_name))
        return resolve_training_config(config, dataset)
