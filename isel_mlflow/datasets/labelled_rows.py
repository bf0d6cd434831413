"""Parses the labelled rows of the input tables, before they are split."""

from dataclasses import dataclass, replace

import pandas as pd

from isel_mlflow.config import TableConfig
from isel_mlflow.datasets.column_roles import (
    ColumnRoles,
    format_column_names,
    resolve_column_roles,
)
from isel_mlflow.datasets.duplicates import find_duplicates
from isel_mlflow.datasets.identifiers import encode_identifiers
from isel_mlflow.datasets.reviews import apply_reviews
from isel_mlflow.datasets.source_tables import OPTION_BY_PART, SourceTables, concatenate_frames
from isel_mlflow.datasets.superseded_rows import match_superseded_rows
from isel_mlflow.datasets.weights import complete_weights
from isel_mlflow.exceptions import InputError
from isel_mlflow.io.table import Table
from isel_mlflow.schema.cells import has_text_dtype, parse_user_feature
from isel_mlflow.schema.features import FREE_TEXT_REASON, find_id_feature, get_ignored_features
from isel_mlflow.schema.inference import infer_quantity_schemas, infer_schema
from isel_mlflow.schema.labels import check_target, parse_labels
from isel_mlflow.schema.number_formats import adapt_decimal_mark
from isel_mlflow.schema.parsing import FeatureSchema

type FormattedFrame = tuple[pd.DataFrame, dict[str, FeatureSchema]]  # cells and their formats

SUPERSEDED_REASON = "replaced by the same row in validation_data"
SINGLE_VALUE_REASONS = ("constant", "empty")


@dataclass(frozen=True)
class LabelledRows:
    """The labelled rows of all input tables.

    Attributes
    ----------
    sources : SourceTables
        The input tables.
    column_roles : ColumnRoles
        The resolved options.
    quantity_schemas : dict of str to FeatureSchema
        The format of each numeric or datetime column.
    cells : DataFrame
        All cells, including the target column and the unlabelled rows.
    raw_features, row_metadata, excluded_row_counts, superseded_rows, superseded_labels
        As in `Dataset`, without the `id` column. `part` is the part of the row's table.
    for_pipeline : bool
        Whether a user's Pipeline may read features that the presets ignore, such as free text.
    """

    sources: SourceTables
    column_roles: ColumnRoles
    quantity_schemas: dict[str, FeatureSchema]
    cells: pd.DataFrame
    raw_features: pd.DataFrame
    row_metadata: pd.DataFrame
    excluded_row_counts: dict[str, int]
    superseded_rows: pd.Series
    superseded_labels: pd.Series
    for_pipeline: bool

    @property
    def table(self) -> Table:
        """The table of `data`."""
        return self.sources.tables["train"]

    @property
    def candidate_features(self) -> pd.DataFrame:
        """`raw_features` without the columns that are known to be ignored."""
        return self.raw_features.drop(columns=self.column_roles.get_columns_of_kind("ignored"))


def load_labelled_rows(
    sources: SourceTables, options: TableConfig, for_pipeline: bool = False
) -> LabelledRows:
    """Parse the labels, quantities and row metadata, and drop the rows that are replaced."""
    table = sources.tables["train"]
    column_roles = resolve_column_roles(table, options)
    target = column_roles.target
    split_columns = [column_roles.roles.get(role) for role in ("group", "time")]
    _check_required_columns(sources, {target, *split_columns})
    cells = concatenate_frames(list(sources.frames.values()))
    row_metadata = _parse_target(cells, target, sources)

    feature_names = [name for name in table.cells if name != target]
    frames = [frame[feature_names] for frame in sources.frames.values()]
    if len(row_metadata) < len(cells):
        frames = [frame[frame.index.isin(row_metadata.index)] for frame in frames]
    quantity_schemas = _infer_quantity_formats(frames[0], column_roles, table)
    column_roles = _fix_ignored_columns(
        sources, frames[0], column_roles, quantity_schemas, for_pipeline
    )
    formatted_frames = _adapt_formats(frames, quantity_schemas, table.hints.decimal_mark)
    rows = LabelledRows(
        sources=sources,
        column_roles=column_roles,
        quantity_schemas=quantity_schemas,
        cells=cells,
        raw_features=_parse_quantities(formatted_frames),
        row_metadata=row_metadata,
        excluded_row_counts={"no label": len(cells) - len(row_metadata)}
        | sources.count_skipped_lines(),
        superseded_rows=row_metadata.index[:0].to_series(),
        superseded_labels=row_metadata["label"].iloc[:0],
        for_pipeline=for_pipeline,
    )
    rows = replace(rows, row_metadata=_add_role_columns(rows, formatted_frames))
    if "validation" in sources.tables:
        rows = _drop_superseded_rows(rows)
    duplicate_ids = find_duplicates(rows.candidate_features, rows.row_metadata["label"].to_numpy())
    if duplicate_ids is None:
        return rows
    return replace(rows, row_metadata=rows.row_metadata.assign(copy_of=duplicate_ids))


def _check_required_columns(sources: SourceTables, required_columns: set[str | None]) -> None:
    for part in sources.tables:
        if names := [
            name for name in sources.get_missing_columns(part) if name in required_columns
        ]:
            raise InputError(
                f"{OPTION_BY_PART[part]} lacks the columns {format_column_names(names)}. It has "
                f"{format_column_names(list(sources.tables[part].cells))}."
            )


def _parse_target(cells: pd.DataFrame, target: str, sources: SourceTables) -> pd.DataFrame:
    """Return the row metadata that follows from the labels, the reviews and the source tables."""
    labels = parse_labels(cells[target]).rename(target)
    check_target(target, labels)
    row_metadata = apply_reviews(cells, labels, sources.locate_row)
    row_metadata["part"] = sources.get_parts(row_metadata.index)
    for part in sources.tables:
        if not row_metadata["part"].eq(part).any():
            raise InputError(f"{OPTION_BY_PART[part]} has no labelled rows.")
    if (line_numbers := sources.get_line_numbers(row_metadata.index)) is not None:
        row_metadata["line"] = line_numbers
    return row_metadata


def _fix_ignored_columns(
    sources: SourceTables,
    data_cells: pd.DataFrame,
    column_roles: ColumnRoles,
    quantity_schemas: dict[str, FeatureSchema],
    for_pipeline: bool,
) -> ColumnRoles:
    """Decide from `data` alone which columns are ignored, so that other tables may lack them.

    A row counter that restarts in `validation_data` would otherwise become a feature.
    """
    missing_columns = {
        name for part in sources.tables for name in sources.get_missing_columns(part)
    }
    if not missing_columns and "validation" not in sources.tables:
        return column_roles
    schema = infer_schema(
        data_cells,
        column_roles.type_overrides,
        hints=sources.tables["train"].hints,
        quantity_schemas=quantity_schemas,
        allow_empty=for_pipeline,
    )
    reasons = get_ignored_features(schema)
    _check_required_columns(sources, {name for name in data_cells if name not in reasons})
    undecided_reasons = {*SINGLE_VALUE_REASONS, *([FREE_TEXT_REASON] if for_pipeline else [])}
    overrides = {
        name: ("ignored", reason)
        for name, reason in reasons.items()
        if name in missing_columns or reason not in undecided_reasons
    }
    return replace(
        column_roles,
        type_overrides=column_roles.type_overrides | overrides,
        key_column=column_roles.key_column or find_id_feature(schema),
    )


def _add_role_columns(rows: LabelledRows, frames: list[FormattedFrame]) -> pd.DataFrame:
    """Return the row metadata with the group, the time and the weight, where they are assigned."""
    roles, row_metadata = rows.column_roles.roles, rows.row_metadata.copy(deep=False)
    if "group" in roles:
        row_metadata["group"] = encode_identifiers(rows.raw_features[roles["group"]])
    if "time" in roles:
        row_metadata["time"] = _parse_times(roles["time"], frames, rows)
    if name := roles.get("weight"):
        schema = rows.quantity_schemas.get(name)
        if schema is None or schema["kind"] != "numeric":
            raise InputError(f"sample_weight={name!r} must be a column of numbers.")
        row_metadata["weight"] = complete_weights(name, _parse_column(frames, name), rows.sources)
    return row_metadata


def _drop_superseded_rows(rows: LabelledRows) -> LabelledRows:
    row_metadata = rows.row_metadata[rows.row_metadata["part"] != "test"]
    key_column = rows.column_roles.key_column
    matches = match_superseded_rows(
        rows.candidate_features.loc[row_metadata.index],
        row_metadata["label"],
        (row_metadata["part"] == "validation").to_numpy(),
        ids=None if key_column is None else rows.cells[key_column].loc[row_metadata.index],
        is_id_inferred=key_column != rows.column_roles.roles.get("id"),
    )
    if len(matches) == row_metadata["part"].eq("train").sum():
        raise InputError(
            f"All {len(matches):,} labelled rows of data also stand in validation_data. If their "
            "labels are correct, pass that table as data, without validation_data."
        )
    return replace(
        rows,
        raw_features=rows.raw_features.drop(index=matches.index),
        row_metadata=rows.row_metadata.drop(index=matches.index),
        excluded_row_counts=rows.excluded_row_counts | {SUPERSEDED_REASON: len(matches)},
        superseded_rows=matches,
        superseded_labels=row_metadata["label"].loc[matches.index],
    )


def _infer_quantity_formats(
    cells: pd.DataFrame, column_roles: ColumnRoles, table: Table
) -> dict[str, FeatureSchema]:
    """Infer number and datetime formats before the split: they are properties of the file."""
    if table.line_numbers is not None:
        # Error messages cite the index.
        cells = cells.set_axis(pd.Index(table.line_numbers[cells.index], name="line"))
    unparsed_columns = set(column_roles.get_columns_of_kind("ignored", "categorical", "text"))
    unparsed_columns -= {column_roles.roles.get("time"), column_roles.roles.get("weight")}
    columns = {name: values for name, values in cells.items() if name not in unparsed_columns}
    return infer_quantity_schemas(columns, column_roles.get_columns_of_kind("numeric"), table.hints)


def _adapt_formats(
    frames: list[pd.DataFrame], schemas: dict[str, FeatureSchema], decimal_mark: str | None
) -> list[FormattedFrame]:
    """Pair each frame with its own formats, since decimal marks may differ between files."""
    data_cells, *other_frames = frames
    return [(data_cells, schemas)] + [
        (frame, schemas | adapt_decimal_mark(frame, list(schemas.values()), decimal_mark))
        for frame in other_frames
    ]


def _parse_column(frames: list[FormattedFrame], name: str) -> pd.Series:
    return pd.concat([parse_user_feature(frame[name], schemas[name]) for frame, schemas in frames])


def _parse_quantities(frames: list[FormattedFrame]) -> pd.DataFrame:
    """Parse the unambiguous quantity columns.

    A column whose schema has a `reason` stays text, because another model may parse it differently.
    """
    raw_features = concatenate_frames([frame for frame, _ in frames]).copy(deep=False)
    _, data_schemas = frames[0]
    for name, schema in data_schemas.items():
        has_several_formats = any(schemas[name] != schema for _, schemas in frames)
        if has_text_dtype(raw_features[name]) and (has_several_formats or not schema["reason"]):
            raw_features[name] = _parse_column(frames, name)
    return raw_features


def _parse_times(name: str, frames: list[FormattedFrame], rows: LabelledRows) -> pd.Series:
    if name not in rows.quantity_schemas:
        raise InputError(f"The time column {name!r} must contain numbers, or dates in one format.")
    times = _parse_column(frames, name)
    if times.isna().any():
        location = rows.sources.locate_row(times.isna().idxmax())
        raise InputError(f"The time column {name!r} has a missing value in {location}.")
    return times
