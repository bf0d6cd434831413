"""A file-independent integer encoding of id and group values."""

import numpy as np
import pandas as pd

from isel_mlflow.schema.parsing import parse_categories

MAX_EXACT_INTEGER = 2**53  # float64 represents every integer up to this magnitude
INTEGER_PATTERN = r"-?[0-9]+(\.0*)?"


def encode_identifiers(values: pd.Series) -> np.ndarray:
    """Return an int64 code for each value. Stored models hold hashes of it, so it must not change.

    7, 7.0 and "007" have the same code. Each missing value has a unique code.
    """
    codes = np.iinfo(np.int64).min + np.arange(len(values))
    if values.dtype.kind in "fiu":
        numbers = values.to_numpy(float, na_value=np.nan)
    else:
        text = values.astype("str")
        numbers = text.where(text.str.fullmatch(INTEGER_PATTERN)).astype(float).to_numpy()
    is_integer = (np.abs(numbers) < MAX_EXACT_INTEGER) & (np.floor(numbers) == numbers)
    codes[is_integer] = numbers[is_integer]

    non_integer_indices = np.flatnonzero(~is_integer)
    normalized = parse_categories(values.iloc[non_integer_indices]).to_numpy()
    is_present = pd.notna(normalized)
    hashes = pd.util.hash_array(normalized[is_present])
    codes[non_integer_indices[is_present]] = hashes.view(np.int64)
    return codes
