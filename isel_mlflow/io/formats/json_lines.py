"""Reads and writes JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.compression import create_text_file
from isel_mlflow.io.line_batches import generate_line_batches
from isel_mlflow.io.table import NumberedLine, Table
from isel_mlflow.schema.limits import check_size
from isel_mlflow.schema.parsing import normalize_name

WRITABLE_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (*WRITABLE_SUFFIXES, ".json")
FLOAT_PRECISION = 15  # the maximum that `DataFrame.to_json` accepts


def is_json_lines(content_lines: list[str]) -> bool:
    """Return True if the first of the stripped, non-comment lines starts a JSON object."""
    return bool(content_lines) and content_lines[0].startswith('{"')


def _parse_object(line_number: int, line: str) -> dict:
    try:
        row = json.loads(line)
    except json.JSONDecodeError, RecursionError:
        row = None
    if not isinstance(row, dict):
        raise InputError(
            f"line {line_number} is not one JSON object. Save the file as JSON Lines, with one "
            "row per line."
        )
    max_length = max((len(cell) for cell in row.values() if isinstance(cell, str)), default=0)
    check_size(characters_in_a_cell=max_length)
    return row


def _build_frame(rows: list[dict]) -> pd.DataFrame:
    """Return `rows` as a frame in which integers stay integers beside missing values."""
    frame = pd.DataFrame(rows)
    for key in frame.select_dtypes(float):
        values = [row.get(key) for row in rows]
        if set(map(type, values)) == {int, type(None)}:
            frame[key] = pd.array(values)
    return frame


def read_json_lines(lines: Iterable[NumberedLine]) -> Iterator[Table]:
    """Yield one row per line. An omitted key is a missing value; the last key is the target."""
    for batch in generate_line_batches(lines):
        rows = [_parse_object(line_number, line) for line_number, line in batch.items()]
        column_count = len(set().union(*rows))
        check_size(features=column_count, cells=column_count * len(rows))
        cells = _build_frame(rows).rename(columns=normalize_name)
        last_key = next(reversed(max(rows, key=len)), "")
        yield Table(cells, np.array(list(batch)), target=last_key, fill_value=np.nan)


def write_json_lines(chunks: Iterator[pd.DataFrame], output_path: Path) -> None:
    """Write one JSON object per row, with dates in ISO 8601."""
    with create_text_file(output_path) as stream:
        for chunk in chunks:
            chunk.to_json(
                stream,
                orient="records",
                lines=True,
                date_format="iso",
                double_precision=FLOAT_PRECISION,
                force_ascii=False,
            )
