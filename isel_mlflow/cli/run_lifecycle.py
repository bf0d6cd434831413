"""Starts, resumes and reopens runs. Artifacts are staged on disk until the run finishes."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import Timeout

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory
from isel_mlflow.artifacts.job import Job, load_job, save_job
from isel_mlflow.cli.command_specs import CommandConfig
from isel_mlflow.cli.input_tables import (
    DEFAULT_TABLE_NAME,
    TABLE_OPTIONS,
    make_paths_absolute,
    split_locations,
)
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.exceptions import InputError, redact_secrets
from isel_mlflow.io.compression import strip_compression_suffix
from isel_mlflow.tracking import runs
from isel_mlflow.tracking.runs import Run
from isel_mlflow.tracking.state import create_lock, get_state_directory

REDACTED_PASSWORD = "***"
# A scheme has at least two letters, unlike a Windows drive. MLflow may log the value in quotes.
URI_PARAMETER_PATTERN = re.compile(r"""(['"]?)(?P<uri>[a-zA-Z][\w+.-]+:/.*)\1""")


def get_staging_directory(run_id: str) -> ArtifactDirectory:
    """Return the directory that holds a run's artifacts until the run finishes."""
    return ArtifactDirectory(get_state_directory() / "runs" / run_id)


def load_invocation(artifacts: ArtifactDirectory) -> tuple[str, dict[str, str]]:
    """Return the command and the raw options that started a run."""
    job = load_job(artifacts)
    return job.command, job.raw_options


@contextmanager
def start_run(command: str, raw_options: dict[str, str]) -> Iterator[RunContext]:
    """Open a new run. Its staging directory survives any failure that can be resumed."""
    with runs.start_run() as run, _lock_run(run.id):
        run.log_batch(tags={"isel.command": command})
        artifacts = get_staging_directory(run.id)
        try:
            context = _create_context(command, raw_options, run, artifacts)
            if run.has_generated_name:
                run.set_name(_format_run_name(command, context.config))
            _log_invocation(context)
            yield context
        except BaseException as error:
            if _is_resumable(artifacts) and not isinstance(error, InputError):
                _add_resume_note(error, run.id)
            else:
                shutil.rmtree(artifacts.root, ignore_errors=True)
            raise
        shutil.rmtree(artifacts.root)


@contextmanager
def resume_run(run_id: str) -> Iterator[RunContext]:
    """Open an interrupted run from its staging directory."""
    run = Run.from_id(run_id)
    artifacts = get_staging_directory(run.id)
    with _lock_run(run.id):
        if not artifacts.exists(paths.JOB):
            raise InputError(
                f"Run {run.id} has nothing to resume on this machine: it finished, its input was "
                "invalid, or it ran on another machine."
            )
        command, raw_options = load_invocation(artifacts)
        raw_options = _drop_redacted_storage(raw_options)
        with runs.start_run(run.id):
            try:
                yield _create_context(command, raw_options, run, artifacts)
            except BaseException as error:
                if _is_resumable(artifacts):
                    _add_resume_note(error, run.id)
                raise
        shutil.rmtree(artifacts.root)


@contextmanager
def reopen_run(command: str, raw_options: dict[str, str]) -> Iterator[RunContext]:
    """Open a finished selection in a temporary directory.

    `raw_options` contains ``run_id``, and overrides the options that the run was started with.
    """
    run = Run.from_id(raw_options["run_id"])
    with TemporaryDirectory() as temporary_directory:
        artifacts = ArtifactDirectory(Path(temporary_directory))
        run.download_artifacts(artifacts)
        if not artifacts.exists(paths.SUMMARY):
            raise InputError(
                f"Run {run.id} has no finished selection. "
                "run_id must identify a `select` or `main` run."
            )
        _, original_options = load_invocation(artifacts)
        merged_options = original_options | raw_options
        merged_options.pop("scheduler", None)  # the original cluster may no longer exist
        yield _create_context(command, merged_options, run, artifacts)


def _create_context(
    command: str, raw_options: dict[str, str], run: Run, artifacts: ArtifactDirectory
) -> RunContext:
    config = CommandConfig.from_raw_options(raw_options)
    return RunContext(command, raw_options, config, run, artifacts)


def _log_invocation(context: RunContext) -> None:
    """Save the command and options for `load_invocation`, and log the options as parameters."""
    absolute_options = make_paths_absolute(context.raw_options)
    redacted_options = {name: redact_secrets(text) for name, text in absolute_options.items()}
    sources = {name: redacted_options[name] for name in TABLE_OPTIONS if name in redacted_options}
    sources |= _find_downloaded_uris(context.run, sources)
    # The download is temporary, but `resume` and `promote` can read a run's artifact again.
    redacted_options |= {name: uri for name, uri in sources.items() if uri.startswith("runs:/")}
    save_job(context.artifacts, Job(context.command, redacted_options, sources))
    context.run.log_batch(context.config.to_raw_options(context.command))
    context.run.upload_artifacts(context.artifacts, paths.JOB)


def _find_downloaded_uris(run: Run, option_names: Iterable[str]) -> dict[str, str]:
    """Return the URIs that `mlflow run` logged as parameters, and replaced with local paths."""
    params = run.client.get_run(run.id).data.params
    return {
        name: redact_secrets(match["uri"])
        for name in option_names
        if (match := URI_PARAMETER_PATTERN.fullmatch(params.get(name, "")))
    }


@contextmanager
def _lock_run(run_id: str) -> Iterator[None]:
    """Exclude other processes from a run. The OS releases the lock if this process dies."""
    lock = create_lock(f"run-{run_id}")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Run {run_id} is still running in another process.") from None
    try:
        yield
    finally:
        lock.release()
        if not get_staging_directory(run_id).root.exists():
            Path(lock.lock_file).unlink(missing_ok=True)


def _is_resumable(artifacts: ArtifactDirectory) -> bool:
    """Return True if a stage has saved its work; every stage writes to a subdirectory."""
    return any(path.is_dir() for path in artifacts.root.glob("*"))


def _add_resume_note(error: BaseException, run_id: str) -> None:
    error.add_note(f"To resume: isel resume --run-id {run_id}")


def _drop_redacted_storage(raw_options: dict[str, str]) -> dict[str, str]:
    """Drop a `storage` URL whose password was redacted, so that ISEL_STORAGE applies."""
    if REDACTED_PASSWORD not in raw_options.get("storage", ""):
        return raw_options
    if "ISEL_STORAGE" not in os.environ:
        raise InputError(
            "The password in the run's storage URL was not saved. Set ISEL_STORAGE to that URL."
        )
    return {name: text for name, text in raw_options.items() if name != "storage"}


def _format_run_name(command: str, config: CommandConfig) -> str:
    """Return a name such as "credit: decision_tree" or "credit: audit"."""
    locations = split_locations(config.table.data or DEFAULT_TABLE_NAME)
    table_names = [strip_compression_suffix(Path(location)).stem for location in locations]
    classifier = config.training.classifier
    if not URI_PARAMETER_PATTERN.fullmatch(classifier):
        classifier = classifier.rpartition(".")[2]
    suffixes = {"main": classifier, "select": classifier, "tune": f"tune {classifier}"}
    return f"{', '.join(table_names)}: {suffixes.get(command, command)}"
