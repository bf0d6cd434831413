"""Parses raw rows with the schema inferred from the training rows.

This file is copied into every logged model, so it must not import from `isel_mlflow` by name.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Number
from typing import Any, Required, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
lazy from mlflow.exceptions import MlflowException

from .input_columns import InputColumn, cast_column

METADATA_FILE = "isel.json"

MISSING_TOKENS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"}
)
# MLflow's server converts these to missing values before it passes a CSV request to the model.
SERVER_MISSING_TOKENS = frozenset(
    {"None", "#NA", "#N/A N/A", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
# Missing in a feature of numbers or dates. Some are valid values of a categorical feature.
QUANTITY_MISSING_TOKENS = (
    MISSING_TOKENS | SERVER_MISSING_TOKENS | {"none", "na", "-", ".", "--", "NaT", "0000-00-00"}
)

_EXPONENT = r"([eE][-+]?\d+)?"
_INFINITY = r"[iI]nf(inity)?"
_POINT_GROUPS = r"[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3}"  # 1,234,567 or 12,34,567
_COMMA_GROUPS = r"[1-9]\d{0,2}([. ']\d{3})+"
NUMBER_PATTERNS = {  # by decimal mark
    ".": rf"[-+]?((\d+\.?\d*|\.\d+){_EXPONENT}|({_POINT_GROUPS})(\.\d*)?|{_INFINITY})",
    ",": rf"[-+]?((\d+,?\d*|,\d+){_EXPONENT}|({_COMMA_GROUPS})(,\d*)?|{_INFINITY})",
}
NON_ASCII_DIGIT_PATTERN = "[\u0660-\u0e59]"  # the Unicode blocks from Arabic to Thai
TIME_OF_DAY_PATTERN = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([AaPp][Mm])? ?(Z|UTC|GMT|[-+]\d\d:?\d\d)?"
ISO_FORMAT = "ISO8601"
DURATION_FORMAT = "duration"  # the `layout` of a numeric feature with cells like 1:30:00
TEXT_DTYPE = pd.StringDtype()  # parsed free text; parsed categories have the object dtype
PRECHECK_CELL_COUNT = 100  # cells that are checked first, to fail fast on a long column
EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


class FeatureSchema(TypedDict, total=False):
    """The type and format of one feature. The keys are stored with every model.

    Attributes
    ----------
    name : str
        The normalized column name.
    kind : {"numeric", "categorical", "date", "text", "ignored"}
        The feature type.
    reason : str
        A note for the user on how the feature is treated, or "".
    layout : str or None
        The ``strptime`` format of a date, or `DURATION_FORMAT`.
    decimal : {".", ","}
        The decimal mark, if the training rows determine it.
    dot_groups : bool
        Whether a dot is a thousands separator, so that ``1.200`` is 1200.
    unit : str
        The currency or unit that precedes or follows the numbers.
    blank : str or None
        The category of missing values and `SERVER_MISSING_TOKENS`; None leaves them missing.
    aliases : dict of str to str
        The category for each alternative spelling, such as yes for 1; "" for a missing value.
    heading : str
        The header cell in the training file, if it differs from `name`.
    as_text : bool
        Whether type inference in a CSV reader would change the values.
    percent_cells : bool
        Whether the training cells are percentages in a workbook. Formats 1 and 2 lack the key:
        they read such a cell as the stored fraction.
    """

    name: Required[str]
    kind: Required[str]
    reason: Required[str]
    layout: Required[str | None]
    decimal: str
    dot_groups: bool
    unit: str
    blank: str | None
    aliases: dict[str, str]
    heading: str
    as_text: bool
    percent_cells: bool


def normalize_name(name: Any) -> str:
    """Return a column name as a stripped string in Unicode NFC."""
    return unicodedata.normalize("NFC", str(name)).strip()


def normalize_cells(values: pd.Series) -> pd.Series:
    """Return `values` as stripped strings, with `QUANTITY_MISSING_TOKENS` as missing values."""
    cells = values.astype("str").str.strip()
    return cells.mask(cells.isin(QUANTITY_MISSING_TOKENS))


def all_cells_match(cells: pd.Series, pattern: str) -> bool:
    """Return True if each of the non-missing `cells` fully matches `pattern`."""
    batches = (cells.iloc[:PRECHECK_CELL_COUNT], cells)
    return all(batch.str.fullmatch(pattern).all() for batch in batches)


def describe_first_cell(cells: pd.Series) -> str:
    """Return text like ``row 3 has 'x'``. The name of the index, if any, replaces ``row``."""
    return f"{cells.index.name or 'row'} {cells.index[0]} has {cells.iloc[0]!r}"


def _reject_unparsable_cells(cells: pd.Series, is_unparsable: pd.Series) -> None:
    if is_unparsable.any():
        raise ValueError(f"{describe_first_cell(cells[is_unparsable])}.")


def _parse_unique_cells(cells: pd.Series, parse: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Apply `parse` to the unique `cells` only, and broadcast the results."""
    codes, unique_cells = pd.factorize(cells)
    parsed_values = parse(pd.Series(unique_cells, dtype="str"))
    # The code of a missing cell is -1, which selects the appended NaN.
    return pd.Series(np.append(parsed_values, np.nan)[codes], index=cells.index)


def normalize_number_cells(cells: pd.Series, unit: str = "") -> pd.Series:
    """Return `cells` with ASCII digits, a leading minus sign if negative, and no `unit`."""
    if not cells.dropna().str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("\u2212", "-").str.replace("\u2019", "'")
        if cells.str.contains(NON_ASCII_DIGIT_PATTERN).any():
            cells = cells.str.replace(r"\d", lambda digit: str(int(digit[0])), regex=True)
    if unit:
        cells = cells.str.replace(f" *{re.escape(unit)} *", "", regex=True)
        cells = cells.mask(cells == "-", "0")  # the accounting format shows zero as $ -
    if cells.str.endswith((")", "-")).any():
        # The accounting format shows a negative number as (1,200.50) or 1,200.50-.
        cells = cells.str.replace(r"^\((.+)\)$", r"-\1", regex=True)
        cells = cells.str.replace(r"^(.*\d[.,]\d\d)-$", r"-\1", regex=True)
    return cells


def parse_float_literals(cells: pd.Series) -> pd.Series:
    """Parse cells like ``-1.5e3``; raise ValueError if any has another format."""
    pa.array(cells.iloc[:PRECHECK_CELL_COUNT]).cast(pa.float64())  # a failing full cast is slow
    numbers = pa.array(cells).cast(pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), index=cells.index)


def find_matching_decimal_marks(number_cells: pd.Series) -> list[str]:
    """Return the decimal marks with which all of the non-missing `number_cells` are valid."""
    return [
        mark for mark, pattern in NUMBER_PATTERNS.items() if all_cells_match(number_cells, pattern)
    ]


def _resolve_decimal_mark(cells: pd.Series, number_cells: pd.Series, feature: FeatureSchema) -> str:
    """Return the only decimal mark that matches `number_cells`, or else that of `feature`."""
    matching_marks = find_matching_decimal_marks(number_cells.dropna())
    if not matching_marks:
        is_parsable = number_cells.str.fullmatch(NUMBER_PATTERNS[feature.get("decimal", ".")])
        _reject_unparsable_cells(cells, number_cells.notna() & ~is_parsable)
    if len(matching_marks) == 1:
        return matching_marks[0]
    has_comma = number_cells.str.contains(",", regex=False)
    if not has_comma.any():
        return "," if feature.get("dot_groups") else "."
    if "decimal" not in feature:
        _reject_unparsable_cells(cells, has_comma)
    return feature["decimal"]


def _parse_number_strings(cells: pd.Series, feature: FeatureSchema) -> pd.Series:
    if not feature.get("dot_groups"):
        with suppress(ValueError):
            return parse_float_literals(cells)
    if feature["layout"] == DURATION_FORMAT:
        seconds = parse_durations(cells)
        _reject_unparsable_cells(cells, cells.notna() & seconds.isna())
        return seconds
    number_cells = normalize_number_cells(cells, feature.get("unit", ""))
    lowercase_cells = number_cells.str.lower()
    number_cells = number_cells.mask(lowercase_cells == "true", "1")
    number_cells = number_cells.mask(lowercase_cells == "false", "0")
    if _resolve_decimal_mark(cells, number_cells, feature) == ".":
        literals = number_cells.str.replace("[, ']", "", regex=True)
    else:
        literals = number_cells.str.replace("[. ']", "", regex=True).str.replace(",", ".")
    return parse_float_literals(literals)


def _reject_fractions(values: pd.Series, numbers: np.ndarray) -> None:
    """Raise ValueError for cells like 0.089, which other readers of a workbook give for 8.9%."""
    cells = values.astype("str")
    magnitudes = np.where(cells.str.contains("%", regex=False), 0, np.nan_to_num(np.abs(numbers)))
    if 0 < magnitudes.max(initial=0) <= 1:
        raise ValueError(
            f"{describe_first_cell(cells[magnitudes > 0])}, which could be a fraction or a "
            "percentage. Add the percent sign, as in '8.9%'."
        )


def _parse_numeric_feature(values: pd.Series, feature: FeatureSchema) -> pd.Series:
    """Return floats, with infinities as missing values. Only strings depend on `feature`."""
    if values.dtype.kind in "fiub":
        numbers = values.to_numpy(float, na_value=np.nan)
    elif values.dtype.kind == "m":
        numbers = values.dt.total_seconds().to_numpy(float, na_value=np.nan)
    elif isinstance(values.dtype, pd.StringDtype):
        numbers = _parse_number_strings(normalize_cells(values), feature).to_numpy()
    else:
        objects = values.astype(object)
        is_number = np.array([isinstance(value, Number) for value in objects], dtype=bool)
        numbers = np.empty(len(objects))
        numbers[is_number] = objects[is_number].to_numpy(float)
        numbers[~is_number] = _parse_number_strings(normalize_cells(objects[~is_number]), feature)
    if feature.get("percent_cells") and feature.get("unit") == "%":
        _reject_fractions(values, numbers)
    return pd.Series(np.where(np.isinf(numbers), np.nan, numbers), index=values.index, copy=False)


def _parse_times_of_day(cells: pd.Series) -> pd.Series:
    """Return seconds since midnight UTC."""
    timestamps = "1970-01-01 " + cells
    iso_times = pd.to_datetime(timestamps, format=ISO_FORMAT, utc=True, errors="coerce")
    unparsed_timestamps = timestamps.mask(iso_times.notna())
    other_times = pd.to_datetime(unparsed_timestamps, format="mixed", utc=True, errors="coerce")
    return (iso_times - EPOCH).dt.total_seconds().fillna((other_times - EPOCH).dt.total_seconds())


def parse_durations(cells: pd.Series) -> pd.Series:
    """Return seconds, or NaN for a cell that is not a duration.

    Valid cells are like ``1:30:00``, ``1:30``, ``2 days 03:00:00``, ``1:30 PM`` or ``90``.
    """
    return _parse_unique_cells(cells, _parse_duration_strings)


def _parse_duration_strings(cells: pd.Series) -> pd.Series:
    seconds = pd.to_numeric(cells, errors="coerce").astype(float)
    is_time_of_day = cells.str.fullmatch(TIME_OF_DAY_PATTERN) & cells.str.contains("[Mm]")
    durations = cells.mask(seconds.notna() | is_time_of_day)
    durations = durations.str.replace(r"^(-?\d+:\d\d)$", r"\1:00", regex=True)
    durations = durations.str.replace(r"(\d) ?d\b", r"\1D", regex=True)
    seconds = seconds.fillna(pd.to_timedelta(durations, errors="coerce").dt.total_seconds())
    return seconds.fillna(_parse_times_of_day(cells.where(is_time_of_day)))


def _convert_to_epoch_days(values: pd.Series, datetime_format: str) -> pd.Series:
    dates = pd.to_datetime(values, format=datetime_format, utc=True, errors="coerce")
    return (dates - EPOCH) / pd.Timedelta(days=1)


def strip_time_of_day(cells: pd.Series) -> pd.Series:
    """Return date strings without a trailing time of day."""
    return cells.str.replace(rf"(,? +|T){TIME_OF_DAY_PATTERN}$", "", regex=True)


def parse_dates(cells: pd.Series, datetime_format: str) -> pd.Series:
    """Return days since 1970, or NaN for a cell that is not a date.

    A valid cell is in ISO 8601, or in `datetime_format` with an optional time of day.
    """
    return _parse_unique_cells(
        cells, lambda unique_cells: _parse_date_strings(unique_cells, datetime_format)
    )


def _parse_date_strings(cells: pd.Series, datetime_format: str) -> pd.Series:
    cells = cells.where(cells.str.contains(r"\d"))  # pandas would parse "now" and "today"
    days = _convert_to_epoch_days(cells, datetime_format)
    days = days.fillna(_convert_to_epoch_days(cells[days.isna()], ISO_FORMAT))
    unparsed_cells = cells[days.isna()].dropna()
    if len(unparsed_cells):
        times_of_day = unparsed_cells.str.extract(rf"[ T]({TIME_OF_DAY_PATTERN})$")[0]
        day_fractions = _parse_times_of_day(times_of_day) / pd.Timedelta(days=1).total_seconds()
        whole_days = _convert_to_epoch_days(strip_time_of_day(unparsed_cells), datetime_format)
        days = days.fillna(whole_days + day_fractions)
    return days


def _parse_date_feature(values: pd.Series, feature: FeatureSchema) -> pd.Series:
    if values.dtype.kind == "M" and not isinstance(values.dtype, pd.ArrowDtype):
        return _convert_to_epoch_days(values, ISO_FORMAT)
    cells = normalize_cells(values)
    days = parse_dates(cells, feature["layout"] or ISO_FORMAT)
    _reject_unparsable_cells(cells, cells.notna() & days.isna())
    return days


def normalize_category(value: Any) -> Any:
    """Return the canonical string of a category, or NaN if `value` is missing.

    Readers infer different types for one cell, so 7, 7.0 and "007" are equal, as are True and
    "true".
    """
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if text in MISSING_TOKENS:
        return np.nan
    if number_match := re.fullmatch(r"(-?)0*(\d+)(?:\.0*|(\.\d*[1-9])0*)?", text):
        return "".join(number_match.groups(""))
    if text.lower() in ("true", "false"):
        return text.lower()
    return text


def parse_categories(values: pd.Series, feature: FeatureSchema | None = None) -> pd.Series:
    """Return the normalized categories as objects, with `blank` and `aliases` of `feature`."""
    codes, unique_values = pd.factorize(values)
    categories = [normalize_category(value) for value in unique_values] + [np.nan]
    if feature and "blank" in feature:
        missing_values = [np.nan, *SERVER_MISSING_TOKENS]
        replacements: dict[Any, Any] = dict.fromkeys(missing_values, feature["blank"] or np.nan)
        for alias, category in feature.get("aliases", {}).items():
            replacements[alias] = category or np.nan
        categories = [replacements.get(category, category) for category in categories]
    return pd.Series(np.array(categories, dtype=object)[codes], index=values.index, dtype=object)


def parse_feature(values: pd.Series, feature: FeatureSchema) -> pd.Series:
    """Parse the values of one feature; raise a ValueError that names it if any is invalid."""
    name, kind = feature["name"], feature["kind"]
    try:
        if kind == "numeric":
            return _parse_numeric_feature(values, feature)
        if kind == "date":
            return _parse_date_feature(values, feature)
        if kind == "text":
            return normalize_cells(values).fillna("").str.normalize("NFKC").astype(TEXT_DTYPE)
        return parse_categories(values, feature)
    except (ValueError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise ValueError(f"The feature {name!r} must be {kind}: {cause}") from None


def apply_schema(frame: pd.DataFrame, schema: Sequence[FeatureSchema]) -> pd.DataFrame:
    """Return the used features of `frame`, parsed, in the order of `schema`.

    Raises
    ------
    ValueError
        If a feature is missing or duplicated, or has an unparsable cell.
    """
    features = [feature for feature in schema if feature["kind"] != "ignored"]
    columns = _select_columns(frame, [feature["name"] for feature in features])
    parsed_columns = {
        feature["name"]: parse_feature(values, feature)
        for feature, values in zip(features, columns, strict=True)
    }
    return pd.DataFrame(parsed_columns, copy=False)


def cast_columns(frame: pd.DataFrame, input_columns: Sequence[InputColumn]) -> pd.DataFrame:
    """Return the input of a user's Pipeline. It raises the errors of `apply_schema`."""
    columns = _select_columns(frame, [column["name"] for column in input_columns])
    typed_columns = {
        column["heading"]: cast_column(values, column)
        for column, values in zip(input_columns, columns, strict=True)
    }
    return pd.DataFrame(typed_columns)


def _select_columns(frame: pd.DataFrame, names: list[str]) -> list[pd.Series]:
    frame = frame.rename(columns=normalize_name)
    duplicated_names = set(frame.columns[frame.columns.duplicated()])
    for name in names:
        if name not in frame:
            raise ValueError(f"The input is missing the feature {name!r}.")
        if name in duplicated_names:
            raise ValueError(f"The input has more than one column named {name!r}.")
    return [frame[name] for name in names]


def get_input_names(
    features: Sequence[FeatureSchema], input_columns: Sequence[InputColumn] | None
) -> list[str]:
    """Return the column names of the result of `parse_request`."""
    if input_columns is None:
        return [feature["name"] for feature in features if feature["kind"] != "ignored"]
    return [column["heading"] for column in input_columns]


def parse_request(
    rows: Any, features: Sequence[FeatureSchema], input_columns: Sequence[InputColumn] | None
) -> pd.DataFrame:
    """Convert raw rows to the input of a preset, or with `input_columns` of a user's Pipeline."""
    try:
        if input_columns is None:
            return apply_schema(pd.DataFrame(rows), features)
        return cast_columns(pd.DataFrame(rows), input_columns)
    except ValueError as error:
        raise _create_bad_request_error(str(error)) from None


def _create_bad_request_error(message: str) -> ValueError:
    """Return an MlflowException, the only type whose message MLflow's server sends to a client."""

    # Defined here so that importing this module does not import MLflow.
    class BadRequestError(MlflowException, ValueError):
        pass

    return BadRequestError.invalid_parameter_value(message)


class PyfuncModel:
    """A fitted pipeline that accepts raw rows and predicts the user's labels.

    Parameters
    ----------
    pipeline : Pipeline
        Predicts the classes from parsed rows.
    features : list of FeatureSchema
        The schema of the training rows.
    classes : array-like
        The user's labels, in the order of ``pipeline.classes_``.
    calibrated : Pipeline, optional
        Predicts the probabilities instead of `pipeline`.
    input_columns : list of InputColumn, optional
        The input of `pipeline` if it is the user's own. `features` then only describes the rows.
    """

    def __init__(
        self,
        pipeline: Any,
        features: list[FeatureSchema],
        classes: Any,
        calibrated: Any = None,
        input_columns: list[InputColumn] | None = None,
    ) -> None:
        self.input_columns = input_columns
        self.pipeline = pipeline
        self.features = features
        self.classes = np.asarray(classes)
        self.calibrated = calibrated

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> np.ndarray:
        """Predict labels or class probabilities.

        Parameters
        ----------
        model_input : DataFrame
            Raw rows, in the format of the training table.
        params : dict, optional
            ``{"probabilities": True}`` requests probabilities.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The labels, or the probabilities in the order of `classes`.
        """
        X = parse_request(model_input, self.features, self.input_columns)
        if params and params.get("probabilities"):
            pipeline = self.pipeline if self.calibrated is None else self.calibrated
            return pipeline.predict_proba(X)
        class_indices = np.searchsorted(self.pipeline.classes_, self.pipeline.predict(X))
        return self.classes[class_indices]

    def transform(self, X: pd.DataFrame) -> Any:
        """Convert the input of `pipeline` to the input of its last step."""
        return self.pipeline[:-1].transform(X) if len(self.pipeline) > 1 else X
