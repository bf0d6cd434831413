"""The description of how a table was read and split."""

from collections import Counter

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.duplicates import count_duplicates
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.model_selection.formatting import format_names
from isel_mlflow.schema.features import describe_stored_id, get_ignored_features

ROLE_NOTES = {
    "group": "The column {!r} groups the rows; a code for each group is stored with the run.",
    "time": "The column {!r} orders the rows, so it is stored with the run.",
    "weight": "The column {!r} has the row weights, so it is stored with the run.",
}


def format_data_notes(dataset: Dataset) -> list[str]:
    """Describe the target, the split, the columns and the rows of `dataset`."""
    role_columns = _get_role_columns(dataset)
    kinds = Counter(
        feature["kind"] for feature in dataset.features if feature["name"] not in role_columns
    )
    part_counts = dataset.row_metadata["part"].value_counts()
    validation_count = dataset.validation_row_count
    validation_text = f", {validation_count:,} validation" if validation_count else ""
    lines = [
        f"{dataset.name}: the target is {dataset.target!r} ({len(dataset.classes)} classes); "
        f"{part_counts['train']:,} training{validation_text} and "
        f"{part_counts.get('test', 0):,} test rows; "
        f"features: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}."
    ]
    if validation_count and dataset.get_row_ids("test")[-1] >= dataset.first_validation_row_id:
        lines.append("The test rows are split from validation_data, whose labels are correct.")
    return [*lines, *format_column_notes(dataset), *format_row_notes(dataset)]


def format_column_notes(dataset: Dataset) -> list[str]:
    """List the columns whose treatment has a reason, and those that are stored for their role."""
    role_columns = _get_role_columns(dataset)
    names_by_treatment: dict[str, list[str]] = {}
    for feature in dataset.features:
        if feature["reason"] and feature["name"] not in role_columns:
            treatment = f"{feature['kind'].capitalize()} ({feature['reason']})"
            names_by_treatment.setdefault(treatment, []).append(feature["name"])
    lines = [f"{key}: {format_names(names)}." for key, names in names_by_treatment.items()]
    for role, name in dataset.roles.items():
        lines.append(describe_stored_id(name) if role == "id" else ROLE_NOTES[role].format(name))
    return lines


def format_row_notes(dataset: Dataset) -> list[str]:
    """Count the reviewed, duplicated and excluded rows, and list the classes of one row."""
    row_metadata, lines = dataset.row_metadata, []
    if "is_reviewed" in row_metadata:
        lines.append(
            f"Reviewed rows: {row_metadata['is_reviewed'].sum():,}. "
            f"Labels corrected by reviewed_label: {dataset.is_corrected.sum():,}."
        )
    class_counts = row_metadata["label"].value_counts()
    if singleton_classes := class_counts.index[class_counts == 1].tolist():
        lines.append(f"Classes of one row: {format_names(singleton_classes)}.")
    duplicate_ids = SplitConstraints.from_row_metadata(row_metadata).duplicate_ids
    if duplicate_count := count_duplicates(duplicate_ids):
        lines.append(
            f"Duplicate rows: {duplicate_count:,}. "
            "A row and its duplicates stay on one side of every split."
        )
    for reason, row_count in dataset.excluded_row_counts.items():
        if row_count:
            lines.append(f"Left out {row_count:,} rows: {reason}.")
    return lines


def _get_role_columns(dataset: Dataset) -> set[str]:
    """Return the columns that are not features but are stored, so are not reported as ignored."""
    return get_ignored_features(dataset.features).keys() & dataset.roles.values()
