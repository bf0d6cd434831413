"""A synthetic input example, so that a logged model discloses no row of its training data."""

import numpy as np
import pandas as pd

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.fingerprints import hash_rows
from isel_mlflow.schema.parsing import apply_schema, normalize_name
from isel_mlflow.schema.percentages import get_percent_columns

Z_SCORES = (-0.5, 0.0, 0.5)  # one example row for each
MIN_CATEGORY_COUNT = 10  # a rarer category could identify a person
PLACEHOLDER_TEXT = "example"
MAX_SAMPLE_ROWS = 10_000
COLLISION_OFFSET = 0.5


def generate_input_example(dataset: Dataset) -> pd.DataFrame:
    """Generate a few plausible rows, none of which is in `dataset`."""
    X = dataset.X.loc[dataset.get_row_ids("train")[:MAX_SAMPLE_ROWS]]
    kinds = {feature["name"]: feature["kind"] for feature in dataset.features}
    example = pd.DataFrame(
        {name: _generate_values(kinds[name], values) for name, values in X.items()}
    )
    example_hashes = hash_rows(apply_schema(_add_percent_signs(example, dataset), dataset.features))
    # A dataset with few categories may contain every combination of them.
    if np.isin(example_hashes, hash_rows(dataset.X)).any():
        first_column = example.columns[0]
        if kinds[first_column] == "numeric":
            example[first_column] += COLLISION_OFFSET
        else:
            example[first_column] = _generate_values(kinds[first_column], X[first_column].iloc[:0])
    if dataset.pipeline_input is not None and dataset.pipeline_input.classifier_names is not None:
        return _convert_for_pipeline(example, dataset)
    return _add_percent_signs(example, dataset)


def _add_percent_signs(example: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Mark the percentages of a workbook, since a bare number below 1 would be ambiguous."""
    names = [name for name in get_percent_columns(dataset.features) if name in example]
    numbers = example[names].select_dtypes("number")
    return example.assign(**{name: values.astype("str") + "%" for name, values in numbers.items()})


def _convert_for_pipeline(example: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """Write the values of `example` as the training table does, since a Pipeline gets them raw."""
    X = dataset.get_classifier_input(dataset.get_row_ids("train")[:MAX_SAMPLE_ROWS])
    features = {feature["name"]: feature for feature in dataset.features}
    example = example.copy()
    for heading, values in X.items():
        feature = features[normalize_name(heading)]
        name, kind = feature["name"], feature["kind"]
        if kind == "date":
            if "%" in (feature["layout"] or ""):
                example[name] = pd.to_datetime(example[name]).dt.strftime(feature["layout"])
        elif kind == "numeric" and values.dtype.kind in "iu":
            example[name] = example[name].round().astype(int)
        elif kind == "numeric" and values.dtype.kind == "f":
            example[name] = _generate_values(kind, values)
        elif kind != "text":
            example[name] = _generate_values("categorical", values)
    return example


def _generate_values(kind: str, values: pd.Series) -> list:
    if kind in ("numeric", "date"):
        mean, standard_deviation = np.nan_to_num([values.mean(), values.std()])
        numbers = [mean + z_score * standard_deviation for z_score in Z_SCORES]
        if kind == "date":
            return [str(np.datetime64(round(days), "D")) for days in numbers]
        return [float(f"{number:.3g}") for number in numbers]
    counts = values.value_counts()
    categories = counts.index[counts >= MIN_CATEGORY_COUNT].tolist()
    if kind == "text" or not categories:
        categories = [PLACEHOLDER_TEXT]
    return [categories[index % len(categories)] for index in range(len(Z_SCORES))]
