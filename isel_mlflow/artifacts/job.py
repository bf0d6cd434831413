"""The serializer of a run's command, options and resolved metric."""

from dataclasses import dataclass
from typing import Any

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.directory import ArtifactDirectory

FORMAT_2_DEFAULT_METRIC = "accuracy"


@dataclass(frozen=True)
class Job:
    """What a run was started with.

    Attributes
    ----------
    raw_options : dict of str to str
        The options that the user set, as typed.
    sources : dict of str to str
        The URI or absolute path of each input table, by option.
    scoring : str, list or None
        The metric name or cost matrix, once the run has resolved it.
    positive_label : str or None
        The class that the metric scores, if it scores one.
    is_upgraded : bool
        Whether it was stored in format 1 or 2, whose positive class did not depend on the counts.
    """

    command: str
    raw_options: dict[str, str]
    sources: dict[str, str]
    scoring: Any = None
    positive_label: str | None = None
    is_upgraded: bool = False


def save_job(directory: ArtifactDirectory, job: Job) -> None:
    """Write `job` in the current format."""
    content = {
        "command": job.command,
        "options": job.raw_options,
        "sources": job.sources,
        "scoring": job.scoring,
        "pos_label": job.positive_label,
    }
    directory.write_json(paths.JOB, content)


def load_job(directory: ArtifactDirectory) -> Job:
    """Read the job of a run. In formats 1 and 2, a run without `metric` used accuracy."""
    content = directory.read_json(paths.JOB)
    command, raw_options = content["command"], content["options"]
    if "scoring" not in content:
        sources = {name: text for name, text in raw_options.items() if name == "data"}
        raw_options = {"metric": FORMAT_2_DEFAULT_METRIC} | raw_options
        return Job(command, raw_options, sources, is_upgraded=True)
    return Job(command, raw_options, content["sources"], content["scoring"], content["pos_label"])
