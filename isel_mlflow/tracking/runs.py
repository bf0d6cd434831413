"""MLflow runs: their lifecycle, and logging to them."""

import json
import math
import re
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import mlflow
from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException
from mlflow.utils import name_utils
from mlflow.utils.validation import MAX_TAG_VAL_LENGTH

from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.exceptions import InputError, format_error, redact_secrets
from isel_mlflow.tracking.state import create_lock

DESCRIPTION_TAG = "mlflow.note.content"
PARENT_RUN_TAG = "mlflow.parentRunId"
MILLISECONDS_PER_SECOND = 1000
# The lengths that every tracking store accepts, in characters.
MAX_NAME_LENGTH = 250
MAX_PARAM_LENGTH = 6000
MAX_TAG_LENGTH = 5000
MAX_DIGEST_LENGTH = 32


@dataclass(frozen=True)
class Run:
    """An MLflow run id with the client of its store, which defaults to the current store."""

    id: str
    client: MlflowClient = field(default_factory=MlflowClient)

    @classmethod
    def from_id(cls, run_id: str) -> Self:
        """Return the run in the current store; raise InputError if it does not exist."""
        try:
            return cls(MlflowClient().get_run(run_id).info.run_id)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            raise InputError(
                f"There is no run with run_id={run_id!r} in {mlflow.get_tracking_uri()}."
            ) from None

    @property
    def experiment_id(self) -> str:
        """The id of the run's experiment."""
        return self.client.get_run(self.id).info.experiment_id

    @property
    def has_generated_name(self) -> bool:
        """Whether MLflow generated the run's name, such as "glamorous-fawn-563"."""
        name = self.client.get_run(self.id).info.run_name
        match = re.fullmatch(r"[a-z]+-([a-z]+)-\d+", name)
        # The pattern alone also matches user-defined names such as "credit-model-2".
        return match is not None and match[1] in getattr(name_utils, "_GENERATOR_NOUNS", ())

    @property
    def start_time(self) -> datetime:
        """The start time of the run, in UTC."""
        milliseconds = self.client.get_run(self.id).info.start_time
        return datetime.fromtimestamp(milliseconds / MILLISECONDS_PER_SECOND, UTC)

    def log_batch(
        self,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, float | None] | None = None,
        tags: Mapping[str, Any] | None = None,
        step: int = 0,
    ) -> None:
        """Log in one request, with secrets redacted.

        Parameters that the run already has, and metrics that are None or NaN, are skipped.
        """
        # `mlflow run` logs parameters in its own format, and MLflow rejects a different value.
        existing_params = self.client.get_run(self.id).data.params if params else {}
        timestamp = _to_milliseconds(time.time())
        self.client.log_batch(
            self.id,
            metrics=[
                Metric(key, float(value), timestamp, step)
                for key, value in (metrics or {}).items()
                if value is not None and not math.isnan(value)
            ],
            params=[
                Param(key, _format_value(value, MAX_PARAM_LENGTH))
                for key, value in (params or {}).items()
                if key not in existing_params
            ],
            tags=[
                RunTag(key, _format_value(value, MAX_TAG_LENGTH))
                for key, value in (tags or {}).items()
            ],
        )

    def set_name(self, name: str) -> None:
        """Rename the run."""
        self.client.update_run(self.id, name=name[:MAX_NAME_LENGTH])

    def get_tag(self, key: str) -> str | None:
        """Return the value of a tag, or None if the run does not have it."""
        return self.client.get_run(self.id).data.tags.get(key)

    def append_description(self, paragraphs: Sequence[str]) -> None:
        """Append the Markdown `paragraphs` that are new and fit, keeping all existing text."""
        original = description = self.get_tag(DESCRIPTION_TAG) or ""
        for paragraph in map(redact_secrets, paragraphs):
            extended = f"{description}\n\n{paragraph}" if description else paragraph
            if paragraph not in original and len(extended) <= MAX_TAG_VAL_LENGTH:
                description = extended
        if description != original:
            self.client.set_tag(self.id, DESCRIPTION_TAG, description)

    def get_logged_steps(self, metric: str) -> set[int]:
        """Return the steps at which `metric` has a value."""
        return {entry.step for entry in self.client.get_metric_history(self.id, metric)}

    def log_dataset(
        self, name: str, digest: str, source: str, shape: tuple[int, int], usage: str = "training"
    ) -> None:
        """Log the table at the URI `source` as an input of the run."""
        row_count, feature_count = shape
        dataset = Dataset(
            name,
            digest[:MAX_DIGEST_LENGTH],
            "local",
            json.dumps({"uri": redact_secrets(source)}),
            profile=json.dumps({"num_rows": row_count, "num_elements": row_count * feature_count}),
        )
        context_tag = InputTag("mlflow.data.context", usage)
        self.client.log_inputs(self.id, [DatasetInput(dataset, [context_tag])])

    def upload_artifacts(self, directory: ArtifactDirectory, *paths: str) -> None:
        """Upload `paths`, which are top-level files or subdirectories of `directory`."""
        for path in paths:
            local_path = directory.root / path
            if local_path.is_dir():
                self.client.log_artifacts(self.id, str(local_path), path)
            else:
                self.client.log_artifact(self.id, str(local_path))

    def download_artifacts(self, directory: ArtifactDirectory) -> None:
        """Download all artifacts of the run into `directory`."""
        self.client.download_artifacts(self.id, "", str(directory.root))

    def log_child_run(
        self,
        name: str,
        params: Mapping[str, Any],
        metrics: Mapping[str, float | None],
        *,
        tags: Mapping[str, Any] | None = None,
        time_range: tuple[float, float] | None = None,
        status: str = "FINISHED",
    ) -> Run:
        """Log and return a terminated nested run.

        `time_range` is its start and end in seconds since the epoch; both default to now.
        """
        start_time, end_time = map(_to_milliseconds, time_range or (time.time(), time.time()))
        # The parent tag is explicit because MLflow's `nested=True` is thread-local.
        created_run = self.client.create_run(
            self.experiment_id, start_time, {PARENT_RUN_TAG: self.id}, name[:MAX_NAME_LENGTH]
        )
        child_run = Run(created_run.info.run_id, self.client)
        child_run.log_batch(params, metrics, tags)
        self.client.set_terminated(child_run.id, status, end_time)
        return child_run

    def get_child_run_names(self) -> set[str]:
        """Return the names of the terminated nested runs."""
        return set(self._search_child_run_ids())

    def get_child_run(self, name: str) -> Run:
        """Return the terminated nested run called `name`."""
        return Run(self._search_child_run_ids()[name], self.client)

    def _search_child_run_ids(self) -> dict[str, str]:
        query = f"tags.{PARENT_RUN_TAG} = '{self.id}' and attributes.status != 'RUNNING'"
        runs = mlflow.search_runs([self.experiment_id], query, output_format="list")
        return {run.info.run_name: run.info.run_id for run in runs}


@contextmanager
def start_run(run_id: str | None = None) -> Iterator[Run]:
    """Yield an active run, and end it as FINISHED, FAILED or KILLED.

    Without `run_id`, it is the run that `mlflow run` created, or else a new one.
    """
    # Without the lock, two concurrent first runs would both create the store's tables.
    with create_lock("store"):
        run = Run(mlflow.start_run(run_id).info.run_id)
    try:
        yield run
    except BaseException as error:
        # If the server is unreachable, this must not mask the original error.
        with suppress(MlflowException), warnings.catch_warnings(action="ignore"):
            mlflow.end_run("KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED")
            run.log_batch(tags={"isel.error": format_error(error)})
        raise
    mlflow.end_run()


def download_artifact(uri: str, output_directory: Path) -> Path:
    """Download the artifact at a ``runs:/`` URI, and return its local path."""
    try:
        return Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(output_directory)))
    except (MlflowException, OSError) as error:
        raise InputError(f"Cannot download the artifact {uri}: {format_error(error)}") from None


def _format_value(value: Any, max_length: int) -> str:
    return redact_secrets(str(value))[:max_length]


def _to_milliseconds(seconds: float) -> int:
    return round(seconds * MILLISECONDS_PER_SECOND)
