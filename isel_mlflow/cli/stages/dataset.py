"""Logs a run's dataset."""

from isel_mlflow.artifacts import paths
from isel_mlflow.artifacts.job import load_job
from isel_mlflow.cli.console import print_status
from isel_mlflow.cli.run_context import RunContext
from isel_mlflow.config import AUTO_METRIC
from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.reporting.data_notes import format_data_notes

USAGE_BY_OPTION = {"test_data": "test", "validation_data": "validation"}


def log_dataset(context: RunContext) -> None:
    """Load the dataset, print how it was parsed, and log it with its split and its metric."""
    dataset = context.dataset
    for line in [*format_data_notes(dataset), *_describe_scoring(context)]:
        print_status(line)
    log_dataset_metadata(context, dataset)
    params = {"metric_used": context.scoring, "positive_label_used": context.pos_label}
    context.run.log_batch({name: value for name, value in params.items() if value is not None})
    references = dataset.get_row_references(dataset.row_metadata.index.to_numpy())
    split = references.assign(part=dataset.row_metadata["part"].to_numpy())
    context.artifacts.write_table(paths.SPLIT, split.filter(["row", "part", "validation_row"]))
    context.run.upload_artifacts(context.artifacts, paths.DATA_DIRECTORY, paths.JOB)


def log_dataset_metadata(context: RunContext, dataset: Dataset) -> None:
    """Log the sources, digest, shape and target of `dataset`, but none of its rows."""
    run, sources = context.run, load_job(context.artifacts).sources
    source = sources.get("data", dataset.name)
    run.log_dataset(dataset.name, dataset.digest, source, dataset.raw_features.shape)
    for option, usage in USAGE_BY_OPTION.items():
        if option in sources:
            shape = (_count_rows(dataset, option), dataset.raw_features.shape[1])
            name = f"{dataset.name} {usage}"
            run.log_dataset(name, dataset.digest, sources[option], shape, usage)
    run.log_batch(
        params={"data_hash": dataset.digest, "target_used": dataset.target},
        metrics={"unlabelled_rows": dataset.excluded_row_counts["no label"]},
    )


def _count_rows(dataset: Dataset, option: str) -> int:
    """Count the rows that the run uses of `test_data` or `validation_data`."""
    if option == "test_data":
        return len(dataset.get_row_ids("test"))
    return dataset.merge_test_rows().validation_row_count


def _describe_scoring(context: RunContext) -> list[str]:
    """Name the metric and the positive class, unless they are plain accuracy or as typed."""
    scoring, pos_label = context.scoring, context.pos_label
    if pos_label is not None:
        return [f"The metric is {scoring}, for the class {pos_label!r}."]
    if context.config.training.metric == AUTO_METRIC and scoring != "accuracy":
        return [f"The metric is {scoring}. To choose another, pass --metric."]
    return []
