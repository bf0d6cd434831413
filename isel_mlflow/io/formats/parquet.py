"""Reads Parquet files and partitioned directories, and writes Parquet files."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute, dataset
lazy from pyarrow.parquet import ParquetWriter

from isel_mlflow.exceptions import InputError
from isel_mlflow.io.header_detection import make_unique_names
from isel_mlflow.io.table import MAX_CHUNK_CELLS, Table
from isel_mlflow.schema.limits import check_size

SUFFIXES = (".parquet", ".pq")
MIN_BATCH_ROWS = 1000
TEXT_TYPES = (pa.string(), pa.large_string())
ENCODED_TEXT_TYPE = pa.dictionary(pa.int32(), pa.string())


def is_parquet_directory(path: Path) -> bool:
    """Return True if `path` contains the partitions of one table, rather than several tables."""
    if not path.is_dir():
        return False
    has_partitions = any(path.glob("part[-._]*.parquet")) or any(path.glob("*=*/"))
    return has_partitions or path.suffix.lower() in SUFFIXES


def _open_dataset(
    path: Path, schema: pa.Schema | None = None, dictionary_columns: Sequence[str] = ()
) -> dataset.Dataset:
    read_options = dataset.ParquetReadOptions(
        dictionary_columns=dictionary_columns,
        coerce_int96_timestamp_unit="us",  # nanoseconds overflow after the year 2262
    )
    return dataset.dataset(
        path,
        schema=schema,
        format=dataset.ParquetFileFormat(read_options),
        partitioning="hive" if path.is_dir() else None,
    )


def _drop_arrow_dtypes(schema: pa.Schema) -> pa.Schema:
    """Remove dtypes like ``double[pyarrow]`` from the metadata; pandas cannot restore them all."""
    if not (metadata := schema.pandas_metadata):
        return schema
    for column in metadata["columns"]:
        if column["numpy_type"].endswith("[pyarrow]"):
            column["numpy_type"] = "object"
    return schema.with_metadata({"pandas": json.dumps(metadata)})


def _unify_schemas(source: dataset.Dataset) -> pa.Schema:
    """Return a schema for all files, in which later files may add columns and widen types."""
    schemas = [fragment.physical_schema for fragment in source.get_fragments()]
    if not schemas:
        raise InputError("the directory contains no Parquet file.")
    if len(schemas) == 1:
        return source.schema
    widest_schema = max(schemas, key=len)
    if any(not set(schema.names) <= set(widest_schema.names) for schema in schemas):
        raise InputError("the files in the directory have different columns; expected one table.")
    try:
        return pa.unify_schemas(
            [widest_schema, *schemas, source.schema], promote_options="permissive"
        )
    except pa.ArrowTypeError as error:
        raise InputError(f"the files in the directory have different types: {error}") from None


def _check_total_size(source: dataset.Dataset, column_count: int) -> None:
    row_groups = [group for fragment in source.get_fragments() for group in fragment.row_groups]
    row_count = sum(group.num_rows for group in row_groups)
    byte_count = sum(group.total_byte_size for group in row_groups)
    check_size(rows=row_count, cells=row_count * column_count, bytes=byte_count)


def _find_default_target(source: dataset.Dataset, schema: pa.Schema) -> str | None:
    """Return the column that was last before partitioning moved the partition keys to the end."""
    stored_schemas = (fragment.physical_schema for fragment in source.get_fragments())
    names = max(stored_schemas, key=len).names
    if len(names) == len(schema):
        return None
    if metadata := schema.pandas_metadata:
        original_names = [column["field_name"] for column in metadata["columns"]]
        data_names = set(schema.names).difference(map(str, metadata["index_columns"]))
        names = [name for name in original_names if name in data_names] or names
    return names[-1]


def _measure_decoded_text(batch: pa.RecordBatch, text_columns: list[str]) -> int:
    """Return the length that the dictionary-encoded `text_columns` will have once decoded."""
    total_length = 0
    for name in text_columns:
        if pa.types.is_dictionary(batch[name].type):
            lengths = compute.utf8_length(batch[name].dictionary)
            check_size(characters_in_a_cell=compute.max(lengths).as_py() or 0)
            total_length += compute.sum(lengths.take(batch[name].indices)).as_py() or 0
    return total_length


def _restore_range_index(path: Path, schema: pa.Schema) -> pd.Index:
    """Return the index that pandas stored as metadata. PyArrow discards it if it is stale."""
    return _open_dataset(path, schema).to_table(columns=[]).to_pandas().index


def _convert_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pd.DataFrame:
    """Return `batch` as a frame with default dtypes, in which a stored named index is a column."""
    table = pa.Table.from_batches([batch]).cast(schema)
    frame = table.to_pandas()
    for column_index, name in enumerate(frame.columns):
        column = table[name] if name in schema.names else None
        if column is not None and pa.types.is_integer(column.type) and column.null_count:
            integers = column.to_pandas(integer_object_nulls=True).to_numpy()
            frame.isetitem(column_index, pd.array(integers))  # 57 must not become 57.0
    is_stored_index = set(frame.index.names) <= set(schema.names) - set(frame)
    return frame.reset_index(drop=not is_stored_index)


def read_parquet(path: Path, is_streaming: bool) -> Iterator[Table]:
    """Yield typed rows. In a directory, a subdirectory like ``year=2024`` adds a column.

    If `is_streaming`, the limits on the total size do not apply.
    """
    if (path / "_delta_log").exists():
        raise InputError("the files of a Delta table include deleted rows. Export it as Parquet.")
    source = _open_dataset(path)
    schema = _drop_arrow_dtypes(_unify_schemas(source))
    check_size(features=len(schema))
    if not is_streaming:
        _check_total_size(source, len(schema))
    target = _find_default_target(source, schema)
    index = _restore_range_index(path, schema) if path.is_file() else pd.RangeIndex(0)

    # Text stays dictionary-encoded until its decoded size has been checked.
    partition_keys = source.partitioning.schema.names if path.is_dir() else []
    text_columns = [
        field.name
        for field in schema
        if field.type in TEXT_TYPES and field.name not in partition_keys
    ]
    encoded_schema = pa.schema(
        field.with_type(ENCODED_TEXT_TYPE) if field.name in text_columns else field
        for field in schema
    )
    batches = _open_dataset(path, encoded_schema, text_columns).to_batches(
        batch_size=max(MIN_BATCH_ROWS, MAX_CHUNK_CELLS // len(schema)),
        batch_readahead=0,
        fragment_readahead=0,
        use_threads=False,
    )
    row_offset = text_length = 0
    for batch in filter(len, batches):
        text_length += _measure_decoded_text(batch, text_columns)
        if not is_streaming:
            check_size(bytes=text_length)
        frame = _convert_batch(batch, schema)
        if index.name and index.name not in frame:
            frame.insert(0, index.name, index[row_offset : row_offset + len(frame)])
        row_offset += len(frame)
        yield Table(frame.set_axis(make_unique_names(frame.columns), axis=1), target=target)


def write_parquet(chunks: Iterator[pd.DataFrame], output_path: Path) -> None:
    """Write all chunks with the Arrow schema of the first."""
    first_table = pa.Table.from_pandas(next(chunks), preserve_index=False)
    schema = first_table.schema
    with ParquetWriter(output_path, schema) as writer:
        writer.write_table(first_table)
        for chunk in chunks:
            writer.write_table(pa.Table.from_pandas(chunk, schema, preserve_index=False))
