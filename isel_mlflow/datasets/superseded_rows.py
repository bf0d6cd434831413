"""Finds the rows of `data` that also stand in `validation_data`, which replaces them."""

import numpy as np
import pandas as pd

from isel_mlflow.datasets.duplicates import (
    drop_identifier_features,
    factorize_rows,
    find_duplicates,
    is_sampled_from,
)
from isel_mlflow.datasets.identifiers import encode_identifiers

NUMBER_TOLERANCE = 0.05  # in standard deviations; another export may round differently
# The fraction of the way from chance agreement to full agreement that shows a shared key.
MIN_EXCESS_AGREEMENT = 0.5
MAX_COUNTER_RANGE_RATIO = 2  # a row counter stays this dense after some rows are deleted
TRAILING_NUMBER_PATTERN = r"([0-9]+)(?:\.0)?$"


def match_superseded_rows(
    features: pd.DataFrame,
    labels: pd.Series,
    is_validation: np.ndarray,
    ids: pd.Series | None,
    is_id_inferred: bool,
) -> pd.Series:
    """Return the id of the validation row that replaces each such row, by that row's id."""
    matches = _match_duplicates(features, labels, is_validation)
    if ids is None:
        return matches
    id_matches = _match_codes(pd.Series(encode_identifiers(ids), ids.index), is_validation)
    if id_matches.empty:
        return matches
    # Two files that each count their own rows share ids, but not rows.
    is_declared_key = not is_id_inferred and not _is_restarted_counter(ids, is_validation)
    if is_declared_key or _has_agreeing_features(features, id_matches):
        return pd.concat([id_matches, matches.drop(id_matches.index, errors="ignore")]).sort_index()
    return matches


def _match_codes(codes: pd.Series, is_validation: np.ndarray) -> pd.Series:
    """Return, for the other rows, the first validation row with the same code, if there is one."""
    validation_codes = codes[is_validation].drop_duplicates()
    other_codes = codes[~is_validation]
    indices = pd.Index(validation_codes).get_indexer(other_codes)
    is_matched = indices >= 0
    return pd.Series(validation_codes.index[indices[is_matched]], other_codes.index[is_matched])


def _match_duplicates(
    features: pd.DataFrame, labels: pd.Series, is_validation: np.ndarray
) -> pd.Series:
    record_ids = pd.Series(factorize_rows(drop_identifier_features(features)), features.index)
    matches = _match_codes(record_ids, is_validation)
    if matches.empty:
        return matches
    data_ids, validation_ids = record_ids[~is_validation], record_ids[is_validation]
    is_superseded = pd.Series(False, data_ids.index)
    # The labels are left out, since a validation row may correct its duplicate's.
    if (duplicate_ids := find_duplicates(features)) is not None:
        is_superseded |= np.isin(duplicate_ids[~is_validation], duplicate_ids[is_validation])
        if find_duplicates(features[~is_validation], labels[~is_validation].to_numpy()) is None:
            # Equal rows within data are then independent events, such as sales of one product.
            is_superseded &= ~data_ids.duplicated(keep=False)
    if is_sampled_from(validation_ids.to_numpy(), data_ids.to_numpy()):
        # Each validation row replaces one row; further equal rows match by chance.
        rank_in_record = data_ids.groupby(data_ids).cumcount()
        is_superseded |= rank_in_record < data_ids.map(validation_ids.value_counts())
    return matches[is_superseded.loc[matches.index]]


def _is_restarted_counter(ids: pd.Series, is_validation: np.ndarray) -> bool:
    """Return True if the validation rows have the lowest ids."""
    numbers = ids.astype("str").str.extract(TRAILING_NUMBER_PATTERN, expand=False).astype(float)
    id_range = numbers[is_validation].max() - numbers.min()
    return bool(id_range < MAX_COUNTER_RANGE_RATIO * is_validation.sum())


def _has_agreeing_features(features: pd.DataFrame, matches: pd.Series) -> bool:
    """Return True if the matched rows agree in far more cells than random pairs do."""
    random_ids = np.random.default_rng(0).choice(features.index, len(matches))
    agreement = _compute_agreement(features, matches.to_numpy(), matches.index.to_numpy())
    chance_agreement = _compute_agreement(features, matches.to_numpy(), random_ids)
    return agreement - chance_agreement >= MIN_EXCESS_AGREEMENT * (1 - chance_agreement)


def _compute_agreement(
    features: pd.DataFrame, first_ids: np.ndarray, second_ids: np.ndarray
) -> float:
    """Return the fraction of cells in which the pairs of rows are equal."""
    fractions = []
    for _, values in features.items():
        first, second = values.loc[first_ids], values.loc[second_ids]
        if values.dtype.kind == "f":
            tolerance = NUMBER_TOLERANCE * values.std()
            is_equal = np.isclose(first, second, rtol=0, atol=tolerance, equal_nan=True)
        else:
            is_equal = np.equal(*np.split(factorize_rows(pd.concat([first, second])), 2))
        fractions.append(is_equal.mean())
    return float(np.mean(fractions))
