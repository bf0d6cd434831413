"""A small table, and helpers that save it and load it as the commands do."""

import pandas as pd

from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.builder import build_dataset
from isel_mlflow.io.reading import read_table
from tests.support.datasets import make_mixed_table

ROW_COUNT = 80
TABLE = make_mixed_table(ROW_COUNT)
CSV_TEXT = TABLE.to_csv(index=False)
HEADER_LINE, *DATA_LINES = CSV_TEXT.splitlines()
DATES = pd.date_range("2020-01-01", periods=ROW_COUNT)


def save_and_load(directory, content, file_name="table.csv", **options):
    """Return the `Dataset` of `content`: text, bytes, a frame, or a function that writes a path."""
    path = directory / file_name
    if isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    elif callable(content):
        content(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    config = TableConfig(**options)
    return build_dataset("table", read_table(path, config), None, config, seed=0)


def get_labels(dataset):
    """Return the labels of all rows of `dataset` as a list."""
    return dataset.row_metadata["label"].tolist()


def save_percent_workbook(frame, path, number_format="0.00%", column="rate"):
    """Save `frame` as a workbook in which `column` has `number_format`."""
    with pd.ExcelWriter(path) as writer:
        frame.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows(min_row=2):
            row[frame.columns.get_loc(column)].number_format = number_format
