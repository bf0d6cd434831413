"""Detects identifier columns, and distinguishes keys from personal data and other unique text."""

import re

import numpy as np
import pandas as pd

from isel_mlflow.schema.cells import sample_cells
from isel_mlflow.schema.features import (
    FREE_TEXT_REASON,
    ID_NAME_PATTERN,
    IDENTIFIER_REASON,
    NON_KEY_REASON,
)

MIN_CARDINALITY = 20
MIN_UNIQUE_FRACTION = 0.8
MAX_COUNTER_RANGE_RATIO = 2  # a row counter stays this dense after the test rows are removed
MIN_NAMED_CODE_DIGITS = 5
MIN_UNNAMED_CODE_DIGITS = 9  # a quantity this large rarely has one digit count in all rows
MAX_ROUND_FRACTION = 0.5  # of the multiples of 10 among codes; amounts are often rounded
# The leading digits of a time: Unix time from 2001 to 2036, or a date like 20240131.
TIMESTAMP_PATTERN = re.compile(r"(1\d|20)\d{8}(\d{3})*|(19|20)\d\d[01]\d[0-3]\d\d*")
MIN_FREE_TEXT_PHRASE_FRACTION = 0.5
MIN_KEY_FRACTION = 0.9
PHRASE_PATTERN = "[ \u3040-\u9fff]"  # Chinese and Japanese have no spaces between words
CODE_PATTERN = r"[\w\-+./:#{}=|]+"
PERSONAL_VALUE_PATTERN = (
    r"\S@\S+\.\w|://|^www\."  # an e-mail address or a URL
    r"|^\d{1,3}(?:\.\d{1,3}){3}$"  # an IP address
    r"|^\+\d[\d\-. ]{7,}$|^\d{3}[-.]\d{2,3}[-.]\d{4}$"  # a phone or social security number
)
# These match a name after `_split_words`.
ENTITY_NAME_PATTERN = re.compile(
    r"client|customer|account|member|patient|user"  # alone, "loan" or "claim" can be an amount
    r"|(client|cust(omer)?|acc(oun)?t|member|patient|user|emp(loyee)?|student|order|invoice|policy"
    r"|loan|claim|case|ticket|contract|transaction|record|serial|product|item|ref(erence)?)"
    r" ?(id|no|nr|num|nbr|number|key|code|ref)"
)
CODE_NAME_PATTERN = re.compile(r"\b(id|uid|uuid|guid)\b|(\b(code|ref|nbr|num)|nr|nummer|numero)$")
PERSONAL_NAME_PATTERN = re.compile(
    r"\b((first|last|full|sur|user|nick)?name|login|e?mail|(tele)?phone|tel|mobile|fax|msisdn"
    r"|address|ip|ssn|social security|passport|iban|(credit ?)?card ?(no|num|number))\b"
)


def _split_words(name: str) -> str:
    """Return `name` as lowercase words: ``client num`` for ``clientNum`` or ``CLIENT_NUM``."""
    spaced_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced_name)).casefold()


def is_mostly_unique(unique_count: int, row_count: int) -> bool:
    """Return True if a column has enough unique values to be an identifier."""
    return unique_count >= MIN_CARDINALITY and unique_count > MIN_UNIQUE_FRACTION * row_count


def _has_code_name(name: str) -> bool:
    words = _split_words(name)
    patterns = (CODE_NAME_PATTERN, ID_NAME_PATTERN)
    is_entity = ENTITY_NAME_PATTERN.fullmatch(words) is not None
    return is_entity or any(pattern.search(words) for pattern in patterns)


def _is_fixed_width_code(name: str, numbers: np.ndarray) -> bool:
    extremes = [f"{number:.0f}" for number in (numbers.min(), numbers.max())]
    digit_count = len(extremes[0])
    is_rounded = (numbers % 10 == 0).mean() > MAX_ROUND_FRACTION
    if numbers.min() < 0 or digit_count != len(extremes[1]):
        return False
    if _has_code_name(name):
        return digit_count >= MIN_NAMED_CODE_DIGITS
    is_timestamp = all(map(TIMESTAMP_PATTERN.fullmatch, extremes))
    return digit_count >= MIN_UNNAMED_CODE_DIGITS and not is_timestamp and not is_rounded


def is_numeric_identifier(name: str, numbers: np.ndarray, unique_count: int) -> bool:
    """Return True if the non-missing `numbers` count the rows, or are codes like client numbers."""
    if not is_mostly_unique(unique_count, len(numbers)) or (numbers % 1 != 0).any():
        return False
    if _is_fixed_width_code(name, numbers):
        return True
    if unique_count < len(numbers):
        return False
    has_id_name = ID_NAME_PATTERN.search(name) or ENTITY_NAME_PATTERN.fullmatch(_split_words(name))
    return bool(has_id_name) or np.ptp(numbers) < MAX_COUNTER_RANGE_RATIO * unique_count


def is_key(name: str, values: pd.Series) -> bool:
    """Return True if `values` are codes, as opposed to names, contact details or other text."""
    cells = sample_cells(values.dropna()).astype("str").str.strip()
    cells = cells[cells != ""]
    if PERSONAL_NAME_PATTERN.search(_split_words(name)):
        return False
    if cells.str.contains(PERSONAL_VALUE_PATTERN).any():
        return False
    is_code = cells.str.fullmatch(CODE_PATTERN)
    if cells.str.len().nunique() > 1:  # letters alone, of varying length, are words or names
        is_code &= cells.str.contains(r"\d")
    return bool(is_code.mean() >= MIN_KEY_FRACTION)


def get_identifier_reason(name: str, values: pd.Series) -> str:
    """Return the `reason` for ignoring a column of mostly unique `values`."""
    if is_key(name, values):
        return IDENTIFIER_REASON
    is_phrase = sample_cells(values.dropna()).astype("str").str.contains(PHRASE_PATTERN)
    return FREE_TEXT_REASON if is_phrase.mean() > MIN_FREE_TEXT_PHRASE_FRACTION else NON_KEY_REASON
