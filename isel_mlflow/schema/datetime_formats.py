"""Infers the format of dates and durations in text cells, and rejects ambiguous formats."""

import re
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import combinations

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.cells import (
    MIN_PARSABLE_FRACTION,
    check_unparsable_cells,
    has_high_cardinality,
    sample_cells,
)
from isel_mlflow.schema.features import create_feature
from isel_mlflow.schema.parsing import (
    DURATION_FORMAT,
    ISO_FORMAT,
    TIME_OF_DAY_PATTERN,
    FeatureSchema,
    all_cells_match,
    describe_first_cell,
    normalize_cells,
    parse_dates,
    parse_durations,
    parse_float_literals,
    strip_time_of_day,
)

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
DATE_PATTERN = "|".join(
    [
        r"\d[-/]\d\d?[-/]\d",
        r"\d\d\.\d\d\.\d\d|\d\.\d\d?\.\d{4}|\d{4}\.\d\d?\.\d",  # excludes versions like 1.2.10
        r"^\d{4}-\d\d$|^\d\d/\d{4}$|^\d{4}年|^\d{8}T\d",
        rf"{_MONTH}.*\d{{4}}|\d[- /]?{_MONTH}[a-z]*[- /]?\d\d|{_MONTH}[a-z]* \d\d?, \d\d",
    ]
)
# `guess_datetime_format` returns none of these.
EXTRA_DATE_FORMATS = [
    *(separator.join(("%m", "%d", "%y")) for separator in "/-."),
    *(separator.join(("%d", "%m", "%y")) for separator in "/-."),
    *(separator.join(("%d", "%b", "%y")) for separator in ("-", " ", "/", "")),
    *("%y-%m-%d", "%d%b%Y", "%d %B %y", "%b %d, %y", "%Y年%m月%d日"),
    *("%b %Y", "%B %Y", "%b-%Y", "%m/%Y"),
]
YEAR_DAY_MONTH_FORMAT_PATTERN = r"%Y.?%d"  # pandas guesses this order, but it is not in use
FORMAT_SAMPLE_SIZE = 12  # one cell is not enough: May is both a short and a full month name
DATE_REASON = "as days since 1970"
DURATION_REASON = "as seconds"

HOURS_MINUTES_PATTERN = r"-?\d+:[0-5]\d"
TIMEDELTA_PATTERN = r"(-?\d+ days?,? \+?)?-?\d+:[0-5]\d:[0-5]\d(\.\d+)?|-?\d+ days"
ISO_DURATION_PATTERN = r"P(\d+D)?T(\d+H)?(\d+M)?([\d.]+S)?|P\d+D"
UNIT_DURATION_PATTERN = (
    r"([\d.]+ ?(d|days?|h|hrs?|hours?|m|min|mins|minutes?|s|sec|seconds?|ms),? ?)+"
)
DURATION_PATTERN = "|".join(
    [
        HOURS_MINUTES_PATTERN,
        TIMEDELTA_PATTERN,
        ISO_DURATION_PATTERN,
        UNIT_DURATION_PATTERN,
        TIME_OF_DAY_PATTERN,
    ]
)


def _find_candidate_formats(date_cells: pd.Series) -> list[str]:
    unique_cells = date_cells.drop_duplicates()
    sample = strip_time_of_day(unique_cells.iloc[:: 1 + len(unique_cells) // FORMAT_SAMPLE_SIZE])
    formats = [ISO_FORMAT]
    with warnings.catch_warnings(action="ignore"):
        for cell in sample:
            for day_first in (False, True):
                guessed_format = guess_datetime_format(cell, dayfirst=day_first)
                if guessed_format and not re.match(YEAR_DAY_MONTH_FORMAT_PATTERN, guessed_format):
                    formats.append(guessed_format)
    for datetime_format in EXTRA_DATE_FORMATS:
        if pd.to_datetime(sample, format=datetime_format, errors="coerce").notna().any():
            formats.append(datetime_format)
    return list(dict.fromkeys(formats))


def _check_formats_agree(
    name: str, cells: pd.Series, days_by_format: Mapping[str, pd.Series]
) -> None:
    """Raise InputError if two formats parse a cell as different dates."""
    for first_days, second_days in combinations(days_by_format.values(), 2):
        is_different = first_days != second_days
        if is_different.any():
            raise InputError(
                f"The feature {name!r} has dates like {cells[is_different].iloc[0]!r}, in which "
                "the order of day, month and year is ambiguous. Format them as 2024-01-31, or "
                "pass the feature to --ignore."
            )


def _check_mixed_formats(
    name: str, date_cells: pd.Series, parsable_masks: Collection[pd.Series]
) -> None:
    """Raise InputError if the candidate formats, none of which suffices, cover all cells."""
    if has_high_cardinality(date_cells) and all(map(any, zip(*parsable_masks, strict=True))):
        is_parsable = max(parsable_masks, key=pd.Series.sum)
        raise InputError(
            f"The feature {name!r} mixes date formats: "
            f"{describe_first_cell(date_cells[is_parsable])} and "
            f"{describe_first_cell(date_cells[~is_parsable])}. Format them as 2024-01-31, or pass "
            "the feature to --ignore."
        )


def _infer_date_format(name: str, cells: pd.Series) -> str | None:
    """Return the format that parses all `cells`, or None if they are not dates."""
    sample = sample_cells(cells)
    date_cells = sample[sample.str.contains(DATE_PATTERN)]
    if len(date_cells) < MIN_PARSABLE_FRACTION * len(sample):
        return None
    days_by_format, parsable_masks = {}, []
    for datetime_format in _find_candidate_formats(date_cells):
        is_parsable = parse_dates(date_cells, datetime_format).notna()
        parsable_masks.append(is_parsable)
        if is_parsable.mean() >= MIN_PARSABLE_FRACTION:
            days = parse_dates(cells, datetime_format)
            if datetime_format == ISO_FORMAT and days.notna().all():
                return datetime_format
            days_by_format[datetime_format] = days
    complete_results = {
        datetime_format: days
        for datetime_format, days in days_by_format.items()
        if days.notna().all()
    }
    if complete_results:
        _check_formats_agree(name, cells, complete_results)
        return next(iter(complete_results))
    if days_by_format:
        most_complete_days = max(days_by_format.values(), key=pd.Series.count)
        check_unparsable_cells(name, "dates", cells, most_complete_days.notna())
    else:
        _check_mixed_formats(name, date_cells, parsable_masks)
    return None


def _contains_durations(name: str, cells: pd.Series) -> bool:
    if sample_cells(cells).str.fullmatch(DURATION_PATTERN).mean() < MIN_PARSABLE_FRACTION:
        return False
    # At low cardinality, 16:10 may be an aspect ratio and 4d a car body style.
    unambiguous_pattern = f"{TIMEDELTA_PATTERN}|{ISO_DURATION_PATTERN}"
    if not has_high_cardinality(cells) and not all_cells_match(cells, unambiguous_pattern):
        return False
    is_parsable = cells.str.fullmatch(f"{DURATION_PATTERN}|0") & parse_durations(cells).notna()
    check_unparsable_cells(name, "durations", cells, is_parsable)
    if not is_parsable.all():
        return False
    two_field_cells = cells[cells.str.fullmatch(HOURS_MINUTES_PATTERN)]
    if len(two_field_cells) and cells.str.fullmatch(TIMEDELTA_PATTERN).any():
        raise InputError(
            f"In the feature {name!r}, {describe_first_cell(two_field_cells)}, which could be "
            "hours and minutes or minutes and seconds. Format all durations as 1:30:00."
        )
    return True


def _create_date_feature(name: str, cells: pd.Series, datetime_format: str) -> FeatureSchema:
    feature = create_feature(name, "date", DATE_REASON, datetime_format)
    if "%y" in datetime_format:
        feature["reason"] += "; two-digit years are 1969 to 2068"
    if cells.iloc[0].isdigit():
        feature["as_text"] = True
    return feature


def _has_temporal_cells(cells: pd.Series) -> bool:
    with suppress(ValueError):  # the patterns take milliseconds to compile, for each column
        parse_float_literals(cells)
        return False
    return (cells.str.contains(DATE_PATTERN) | cells.str.fullmatch(DURATION_PATTERN)).any()


def infer_temporal_schema(
    name: str, values: pd.Series, declared_format: str | None = None
) -> FeatureSchema | None:
    """Return the schema of a feature of dates or durations, or None if `values` are neither."""
    duration_feature = create_feature(name, "numeric", DURATION_REASON, DURATION_FORMAT)
    if values.dtype.kind == "m":
        return duration_feature
    if values.dtype.kind == "M":
        return create_feature(name, "date", DATE_REASON)
    sample = normalize_cells(sample_cells(values)).dropna()
    if len(sample) and not declared_format and not _has_temporal_cells(sample):
        return None
    cells = normalize_cells(values).dropna()
    if cells.empty:
        return None
    if datetime_format := declared_format or _infer_date_format(name, cells):
        return _create_date_feature(name, cells, datetime_format)
    if not _contains_durations(name, cells):
        return None
    if re.fullmatch(HOURS_MINUTES_PATTERN, cells.iloc[0]):
        duration_feature["reason"] += "; 1:30 is an hour and a half"
    return duration_feature
