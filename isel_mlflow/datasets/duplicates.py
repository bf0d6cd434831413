"""Detection of duplicate records: identical rows that are too improbable to match by chance."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom, false_discovery_control

FALSE_DISCOVERY_RATE = 0.05
NEGLIGIBLE_PROBABILITY = 1e-12  # below this, further features cannot change the decision
HASH_MULTIPLIER = np.uint64(1_000_003)  # a prime, to combine the hashes of several features
SPARSE_PROJECTION_SIZE = 64
# A record is a mode of the distribution if its count exceeds both of these.
MIN_MODE_ROW_FRACTION = 0.05
MIN_MODE_TO_MEDIAN_RATIO = 10
MIN_RECORDS_FOR_LABEL_CHECK = 5
MIN_RECORDS_FOR_REPLICATION_CHECK = 30
# How far a table's match rate with a source table may exceed the source's own, by chance.
MAX_EXCESS_MATCH_RATE = 0.5
# A smaller excess shows reuse if it is both significant and this multiple of that rate.
MIN_MATCH_RATE_RATIO = 3
MATCH_SIGNIFICANCE_LEVEL = 0.001


def factorize_rows(X: Any) -> np.ndarray:
    """Return a code for each row, equal for rows that are identical in every feature."""
    if sparse.issparse(X):
        return pd.factorize(X @ np.random.default_rng(0).random(X.shape[1]))[0]
    hashes = np.zeros(len(X), np.uint64)
    for _, values in pd.DataFrame(X).items():
        if values.dtype.kind == "f":
            values = values + 0.0  # -0.0 and 0.0 hash differently
        elif values.dtype == object:
            values = values.astype(str)  # a cell may hold an unhashable list
        feature_hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        hashes = hashes * HASH_MULTIPLIER + feature_hashes
    return pd.factorize(hashes)[0]


def drop_identifier_features(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the features that look like row ids, since a duplicate may have a new id."""
    return frame.loc[:, [not _is_identifier(values) for _, values in frame.items()]]


def find_duplicates(X: Any, labels: Any = None) -> np.ndarray | None:
    """Return the index of the first row of each row's record, or None without duplicates.

    Identical rows that low-cardinality features produce by chance are not duplicates.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix
        The features. Identifier columns of a DataFrame are ignored.
    labels : array-like, optional
        If identical rows mostly differ in label, they are independent events, such as sales of
        one product, and not duplicates.
    """
    if isinstance(X, pd.DataFrame):
        X = drop_identifier_features(X)
    record_ids = factorize_rows(X)
    row_count = len(record_ids)
    _, first_indices, counts = np.unique(record_ids, return_index=True, return_counts=True)
    # A mode, such as an inactive customer with all zeros, is frequent without being duplicated.
    mode_threshold = max(
        MIN_MODE_ROW_FRACTION * row_count, MIN_MODE_TO_MEDIAN_RATIO * np.median(counts)
    )
    is_repeated = (counts > 1) & (counts <= mode_threshold)
    if not is_repeated.any() or len(counts) == 1:
        return None

    feature_codes = _factorize_features(X, first_indices)
    p_values = np.ones(len(counts))
    p_values[is_repeated] = _estimate_match_probability(feature_codes, is_repeated)
    is_duplicated = is_repeated & (false_discovery_control(p_values) <= FALSE_DISCOVERY_RATE)
    if is_duplicated.sum() > is_repeated.sum() / 2 or _is_replicated_table(counts):
        # The process that duplicated the improbable records duplicated the probable ones too.
        is_duplicated = is_repeated
    if not is_duplicated.any():
        return None
    if labels is not None and _has_conflicting_labels(labels, record_ids, is_duplicated):
        return None
    return np.where(is_duplicated[record_ids], first_indices[record_ids], np.arange(row_count))


def count_duplicates(duplicate_ids: np.ndarray | None) -> int:
    """Count the rows that duplicate an earlier row, given the result of `find_duplicates`."""
    if duplicate_ids is None:
        return 0
    return len(duplicate_ids) - len(np.unique(duplicate_ids))


def is_sampled_from(record_ids: np.ndarray, source_ids: np.ndarray) -> bool:
    """Detect reuse of a source's rows in discrete data, where single rows match by chance.

    Both arguments are codes from one call of `factorize_rows`.
    """
    if np.array_equal(np.sort(record_ids), np.sort(source_ids)):
        return bool(np.ptp(source_ids))  # without any feature to compare, all codes are equal
    repeated_count = np.sum(np.bincount(source_ids)[source_ids] > 1)
    chance_rate = (repeated_count + 1) / (len(source_ids) + 1)
    match_count = np.isin(record_ids, source_ids).sum()
    match_rate = match_count / len(record_ids)
    if match_rate > chance_rate + MAX_EXCESS_MATCH_RATE:
        return True
    p_value = binom.sf(match_count - 1, len(record_ids), chance_rate)
    is_significant = p_value < MATCH_SIGNIFICANCE_LEVEL
    return bool(is_significant and match_rate > MIN_MATCH_RATE_RATIO * chance_rate)


def merge_clusters(
    groups: np.ndarray | None, duplicate_ids: np.ndarray | None
) -> np.ndarray | None:
    """Return a cluster id for each row, merging the groups that share a duplicated record."""
    if groups is None:
        return duplicate_ids
    if duplicate_ids is None:
        return groups
    group_nodes = pd.factorize(groups)[0]
    record_nodes = pd.factorize(duplicate_ids)[0] + group_nodes.max() + 1
    node_count = record_nodes.max() + 1
    edges = (np.ones(len(groups)), (group_nodes, record_nodes))
    adjacency = sparse.coo_array(edges, shape=(node_count, node_count))
    _, component_ids = connected_components(adjacency, directed=False)
    return component_ids[group_nodes]


def _is_identifier(values: pd.Series) -> bool:
    non_missing = values.dropna()
    if non_missing.dtype.kind == "f" and (non_missing % 1 != 0).any():
        return False
    if non_missing.dtype == object:
        non_missing = non_missing.astype(str)
    return len(non_missing) > len(values) / 2 and non_missing.is_unique


def _is_replicated_table(counts: np.ndarray) -> bool:
    """Detect a table concatenated with itself, whose record counts have a common divisor."""
    if len(counts) < MIN_RECORDS_FOR_REPLICATION_CHECK:
        return False
    replication_factor = np.gcd.reduce(counts)
    return bool(replication_factor > 1 and np.median(counts) == replication_factor)


def _has_conflicting_labels(labels: Any, record_ids: np.ndarray, is_duplicated: np.ndarray) -> bool:
    """Return True if most duplicated records have more than one label."""
    if is_duplicated.sum() < MIN_RECORDS_FOR_LABEL_CHECK:
        return False
    label_counts = pd.Series(np.asarray(labels)).groupby(record_ids).nunique().to_numpy()
    return bool(np.median(label_counts[is_duplicated]) > 1)


def _factorize_features(X: Any, row_indices: np.ndarray) -> list[np.ndarray]:
    """Return each feature's integer codes for `row_indices`, in order of rising cardinality."""
    if sparse.issparse(X):
        # A random projection bounds the cost on very wide matrices.
        feature_indices = np.arange(X.shape[1])
        weights = np.random.default_rng(0).random(len(feature_indices))
        bucket_indices = feature_indices % SPARSE_PROJECTION_SIZE
        projection = sparse.csr_array((weights, (feature_indices, bucket_indices)))
        frame = pd.DataFrame((sparse.csr_array(X)[row_indices] @ projection).toarray())
    else:
        frame = pd.DataFrame(X).iloc[row_indices]
    codes = [factorize_rows(values.to_frame()).astype(np.int32) for _, values in frame.items()]
    return sorted(codes, key=np.max)


def _estimate_match_probability(
    feature_codes: list[np.ndarray], query_mask: np.ndarray
) -> np.ndarray:
    """Return, for each queried record, the probability that another row matches it by chance.

    The features are processed in order. A record's candidates are the other records that match it
    on all features so far, and some feature eliminates the last of them. A chance match is a
    candidate that instead matches on that feature and on all remaining ones.
    """
    record_count = len(query_mask)
    prefix_codes = np.zeros(record_count, np.int64)
    previous_codes = prefix_codes
    candidate_counts = np.full(query_mask.sum(), record_count - 1)
    probabilities = np.ones(query_mask.sum())
    for codes in feature_codes:
        # Conditioning on the previous feature keeps a derived feature from counting twice.
        marginal = _count_equal_codes(codes, query_mask) / record_count
        joint_counts = _count_equal_codes(_combine_codes(previous_codes, codes), query_mask) - 1
        conditional = (joint_counts + marginal) / _count_equal_codes(previous_codes, query_mask)
        feature_match = np.maximum(marginal, conditional)

        prefix_codes = _combine_codes(prefix_codes, codes)
        remaining_counts = _count_equal_codes(prefix_codes, query_mask) - 1
        expected_matches = feature_match * np.maximum(candidate_counts, 1)
        probabilities *= np.where(remaining_counts > 0, 1, expected_matches)
        candidate_counts, previous_codes = remaining_counts, codes
        if probabilities.max() < NEGLIGIBLE_PROBABILITY:
            break
    return np.minimum(probabilities, 1)


def _combine_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return one code for each distinct pair of codes."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second)[0]


def _count_equal_codes(codes: np.ndarray, query_mask: np.ndarray) -> np.ndarray:
    """Count the records, itself included, that have the code of each queried record."""
    return np.bincount(codes)[codes[query_mask]]
