"""Infers the format of numbers in text cells, and rejects ambiguous formats."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.cells import (
    check_unparsable_cells,
    has_high_cardinality,
    has_text_dtype,
    sample_cells,
)
from isel_mlflow.schema.features import create_feature
from isel_mlflow.schema.hints import FormatHints
from isel_mlflow.schema.parsing import (
    NUMBER_PATTERNS,
    FeatureSchema,
    all_cells_match,
    describe_first_cell,
    find_matching_decimal_marks,
    normalize_cells,
    normalize_number_cells,
    parse_float_literals,
)
from isel_mlflow.schema.units import check_percentages, infer_unit, is_currency

DECIMAL_POINT_CURRENCIES = ("$", "£", "USD", "GBP")
BOOLEAN_PATTERN = r"(?i:true|false)|[01]"
THREE_DIGIT_INTEGER_PATTERN = r"-?[1-9]\d\d"


@dataclass(frozen=True)
class _NumberFormat:
    """The format of one column, as far as its own cells determine it."""

    unit: str = ""
    decimal_mark: str | None = None  # set if only one mark parses all cells
    ambiguous_cell: str = ""  # describes a cell, such as 1.200, that parses with either mark
    is_likely_grouped: bool = False  # whether that cell's mark is likely a thousands separator
    is_boolean: bool = False
    has_comma: bool = False
    has_dot_without_comma: bool = False


def _is_likely_grouped(number_cells: pd.Series, ambiguous_cells: pd.Series, unit: str) -> bool:
    """Return True if the mark in `ambiguous_cells` is more likely a thousands separator."""
    if is_currency(unit):  # amounts rarely have three decimals
        return "," in ambiguous_cells.iloc[0] or unit not in DECIMAL_POINT_CURRENCIES
    # A format that pads 25 to 25.000 would also pad 950.
    has_trailing_zero = ambiguous_cells.str.endswith("0").any()
    return bool(has_trailing_zero and number_cells.str.fullmatch(THREE_DIGIT_INTEGER_PATTERN).any())


def _check_inconsistent_numbers(name: str, cells: pd.Series, number_cells: pd.Series) -> None:
    """Raise InputError if cells that no single decimal mark parses are still mostly numbers."""
    matches_point = number_cells.str.fullmatch(NUMBER_PATTERNS["."])
    matches_comma = number_cells.str.fullmatch(NUMBER_PATTERNS[","])
    is_parsable = max(matches_point, matches_comma, key=pd.Series.sum)
    check_unparsable_cells(name, "numbers", cells, is_parsable)
    if (matches_point | matches_comma).all() and has_high_cardinality(cells):
        raise InputError(
            f"The feature {name!r} mixes decimal points and commas, as in "
            f"{cells[~matches_comma].iloc[0]!r} and {cells[~matches_point].iloc[0]!r}. Use one "
            "decimal mark for all cells."
        )


def _infer_format_with_unit(name: str, cells: pd.Series, unit: str) -> _NumberFormat | None:
    number_cells = normalize_number_cells(cells, unit)
    matching_marks = find_matching_decimal_marks(number_cells)
    if not matching_marks:
        _check_inconsistent_numbers(name, cells, number_cells)
        return None
    if unit == "%":
        check_percentages(name, cells)
    comma_mask = number_cells.str.contains(",", regex=False)
    dot_mask = number_cells.str.contains(".", regex=False)
    has_comma = bool(comma_mask.any())
    has_dot_without_comma = bool((dot_mask & ~comma_mask).any())
    if len(matching_marks) == 1:
        return _NumberFormat(
            unit,
            decimal_mark=matching_marks[0],
            has_comma=has_comma,
            has_dot_without_comma=has_dot_without_comma,
        )
    is_ambiguous = comma_mask | dot_mask
    if not is_ambiguous.any():
        return _NumberFormat(unit)
    uses_one_mark = has_comma != has_dot_without_comma
    return _NumberFormat(
        unit,
        ambiguous_cell=describe_first_cell(cells[is_ambiguous]),
        is_likely_grouped=(
            uses_one_mark and _is_likely_grouped(number_cells, number_cells[is_ambiguous], unit)
        ),
        has_comma=has_comma,
        has_dot_without_comma=has_dot_without_comma,
    )


def _infer_number_format(
    name: str, values: pd.Series, is_declared_numeric: bool
) -> _NumberFormat | None:
    """Return the format of one column, or None unless it contains numbers as text."""
    if not has_text_dtype(values):
        return None
    cells = normalize_cells(values).dropna()
    if cells.empty:
        return None
    with suppress(ValueError):  # the fast path for float literals
        parse_float_literals(cells)
        if not cells.str.contains(".", regex=False).any():
            return _NumberFormat()
        if not all_cells_match(cells, NUMBER_PATTERNS[","]):
            return _NumberFormat(decimal_mark=".")
    if all_cells_match(cells, BOOLEAN_PATTERN):
        return _NumberFormat(is_boolean=not cells.str.isdigit().all())
    unit = infer_unit(name, cells, is_declared_numeric)
    return None if unit is None else _infer_format_with_unit(name, cells, unit)


def _resolve_ambiguous_mark(
    name: str, number_format: _NumberFormat, hints: FormatHints, has_float_columns: bool
) -> str:
    """Return the decimal mark for cells like 1.200 when no other column determines it."""
    if number_format.is_likely_grouped:
        return "." if number_format.has_comma else ","
    if has_float_columns or not (number_format.has_comma or hints.is_semicolon_separated):
        return "."
    mark_name = "comma" if "," in number_format.ambiguous_cell else "dot"
    raise InputError(
        f"In the feature {name!r}, {number_format.ambiguous_cell}, where the {mark_name} could "
        "separate thousands or decimals. Pass --decimal point or --decimal comma; in Python, "
        "convert the feature to a numeric dtype."
    )


def _create_numeric_feature(
    name: str, number_format: _NumberFormat, decimal_mark: str | None, reason: str
) -> FeatureSchema:
    if number_format.is_boolean:
        return create_feature(name, "numeric", "true is 1 and false is 0")
    feature = create_feature(name, "numeric", reason)
    if decimal_mark:
        feature["decimal"] = decimal_mark
    if decimal_mark == ",":
        if number_format.has_dot_without_comma or not number_format.has_comma:
            feature["dot_groups"] = True
        if number_format.has_dot_without_comma and not number_format.unit:
            feature["as_text"] = True
    if number_format.unit:
        feature["unit"] = number_format.unit
        feature["reason"] = f"in {number_format.unit}"
    return feature


def infer_number_schemas(
    columns: Mapping[str, pd.Series], declared_numeric: Collection[str], hints: FormatHints
) -> dict[str, FeatureSchema]:
    """Return the schemas of those `columns` that contain numbers as text.

    The decimal mark comes from the column's own cells, else from `hints`, else from the other
    columns. `declared_numeric` names the features that the user declares as numeric.
    """
    formats = {
        name: number_format
        for name, values in columns.items()
        if (number_format := _infer_number_format(name, values, name in declared_numeric))
    }
    detected_marks = {number_format.decimal_mark for number_format in formats.values()} - {None}
    default_mark = hints.decimal_mark
    if default_mark is None and len(detected_marks) == 1:
        (default_mark,) = detected_marks
    has_float_columns = any(values.dtype.kind == "f" for values in columns.values())

    schemas = {}
    for name, number_format in formats.items():
        decimal_mark = number_format.decimal_mark or default_mark
        if name in hints.numeric_features:
            decimal_mark = "."
        reason = ""
        if decimal_mark is None and number_format.ambiguous_cell:
            decimal_mark = _resolve_ambiguous_mark(name, number_format, hints, has_float_columns)
            if decimal_mark == ",":
                reason = "a dot marks thousands"
        schemas[name] = _create_numeric_feature(name, number_format, decimal_mark, reason)
    return schemas


def _detect_decimal_mark(name: str, values: pd.Series) -> str | None:
    with suppress(InputError):  # parsing reports an invalid cell later
        if number_format := _infer_number_format(name, values, is_declared_numeric=True):
            return number_format.decimal_mark
    return None


def adapt_decimal_mark(
    cells: pd.DataFrame, schema: Sequence[FeatureSchema], decimal_mark: str | None
) -> dict[str, FeatureSchema]:
    """Return the features that change when `cells` has another decimal mark than `schema`.

    If `decimal_mark` is None, it is detected from `cells`.
    """
    numeric_features = {
        feature["name"]: feature
        for feature in schema
        if feature["kind"] == "numeric" and not feature["layout"] and feature["name"] in cells
    }
    if decimal_mark is None:
        detected_marks = {
            mark
            for name in numeric_features
            if (mark := _detect_decimal_mark(name, sample_cells(cells[name])))
        }
        training_marks = {feature.get("decimal") for feature in numeric_features.values()}
        if len(detected_marks) != 1 or detected_marks & training_marks:
            return {}
        (decimal_mark,) = detected_marks
    return {
        name: feature | {"decimal": decimal_mark, "dot_groups": decimal_mark == ","}
        for name, feature in numeric_features.items()
        if feature.get("decimal") != decimal_mark
    }
