"""Writes a table atomically, in the format that the suffix of the output path specifies."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from isel_mlflow.exceptions import InputError, format_error
from isel_mlflow.io.compression import STREAM_OPENERS, get_format_suffix
from isel_mlflow.io.formats import arff, delimited, json_lines, libsvm, parquet, workbook

WRITERS = {  # any other suffix is written as delimited text
    **dict.fromkeys(parquet.SUFFIXES, parquet.write_parquet),
    **dict.fromkeys(workbook.WRITABLE_SUFFIXES, workbook.write_workbook),
    **dict.fromkeys(json_lines.WRITABLE_SUFFIXES, json_lines.write_json_lines),
}
READ_ONLY_SUFFIXES = {
    *workbook.SUFFIXES,
    *arff.SUFFIXES,
    *json_lines.SUFFIXES,
    *libsvm.SUFFIXES,
    ".zip",
} - WRITERS.keys()
BINARY_SUFFIXES = (*parquet.SUFFIXES, *workbook.WRITABLE_SUFFIXES)


def is_delimited_output(output_path: Path) -> bool:
    """Return True if `output_path` is written as delimited text."""
    return get_format_suffix(output_path) not in WRITERS


def _check_differs_from_input(output_path: Path, input_path: Path) -> None:
    # Unlike Path.exists, os.path.exists returns False for a name that is too long.
    if not os.path.exists(input_path):
        return
    if output_path.exists() and output_path.samefile(input_path):
        raise InputError(f"output must differ from data and other inputs; got {output_path}.")
    if output_path.resolve().is_relative_to(input_path.resolve()):
        raise InputError(f"output must be outside the input directory {input_path}.")


def check_output_path(output_path: Path, input_paths: Iterable[str | Path | None] = ()) -> None:
    """Raise InputError if `output_path` cannot be written, or would alter one of `input_paths`."""
    for input_path in filter(None, input_paths):
        _check_differs_from_input(output_path, Path(input_path).expanduser())
    outer_suffix, format_suffix = output_path.suffix.lower(), get_format_suffix(output_path)
    is_compressed_binary = outer_suffix in STREAM_OPENERS and format_suffix in BINARY_SUFFIXES
    if READ_ONLY_SUFFIXES & {outer_suffix, format_suffix} or is_compressed_binary:
        raise InputError(
            f"{output_path.name} cannot be written: the format is not supported. Use .csv, .tsv, "
            ".csv.gz, .jsonl, .parquet or .xlsx."
        )
    if output_path.is_dir():
        raise InputError(f"The output must be a file, but {output_path} is a directory.")
    if output_path.exists() and not os.access(output_path, os.W_OK):
        raise InputError(f"{output_path} cannot be written: the file is read-only.")


def _can_replace(destination: Path, temporary_path: Path) -> bool:
    """Return True if renaming `temporary_path` preserves the type, links and owner of a file."""
    existing, temporary = destination.stat(), temporary_path.stat()
    has_same_owner = (existing.st_uid, existing.st_gid) == (temporary.st_uid, temporary.st_gid)
    return destination.is_file() and existing.st_nlink == 1 and has_same_owner


def _publish_file(temporary_path: Path, output_path: Path) -> None:
    if not output_path.exists():
        temporary_path.replace(output_path.resolve())
    elif _can_replace(output_path, temporary_path):
        shutil.copymode(output_path, temporary_path)
        temporary_path.replace(output_path.resolve())
    else:
        with temporary_path.open("rb") as source, output_path.open("wb") as destination:
            shutil.copyfileobj(source, destination)


@contextmanager
def write_atomically(output_path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose content goes to `output_path` if the block succeeds.

    A symbolic link is followed, a file keeps its mode, and a FIFO or a device is written to.
    """
    check_output_path(output_path)
    try:
        parent_directory = None
        if output_path.is_file() or not output_path.exists():
            parent_directory = output_path.resolve().parent  # a rename cannot cross file systems
            parent_directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent_directory, prefix=".tmp-") as temporary_directory:
            temporary_path = Path(temporary_directory, output_path.name)
            yield temporary_path
            _publish_file(temporary_path, output_path)
    except (OSError, UnicodeEncodeError) as error:
        raise InputError(f"{output_path} cannot be written: {format_error(error)}") from None


def write_table_chunks(chunks: Iterable[pd.DataFrame], output_path: Path) -> int:
    """Write chunks with the same columns as one table, and return the number of escaped cells."""
    with write_atomically(output_path) as temporary_path:
        if is_delimited_output(output_path):
            return delimited.write_delimited(iter(chunks), temporary_path)
        WRITERS[get_format_suffix(output_path)](iter(chunks), temporary_path)
        return 0
