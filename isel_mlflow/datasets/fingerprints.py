"""Hashes of a model's training rows, which keep those rows out of its later test sets."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from pandas.util import hash_array

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.identifiers import encode_identifiers
from isel_mlflow.schema.parsing import FeatureSchema, apply_schema
from isel_mlflow.schema.percentages import get_percent_columns, restore_stored_fractions

# A feature vector with this many training rows does not identify a single record.
MIN_COMMON_ROW_COUNT = 10
# Features identify no record in a table where more records than this share theirs with another.
MAX_CHANCE_MATCH_FRACTION = 0.5
MIN_COUNTER_STEP_FRACTION = 0.9  # a counter rises by 1 per row, except where it restarts
MATCHED_ROLES = ("id", "group")


def hash_rows(X: pd.DataFrame) -> np.ndarray:
    """Hash each row of parsed features. Stored runs hold the result, so it must not change."""
    return pd.util.hash_pandas_object(X, index=False).to_numpy()


def has_restarting_row_counter(dataset: Dataset) -> bool:
    """Return True if the ids count the rows and repeat, as the numbers of two files' rows do."""
    if "id" not in dataset.row_metadata:
        return False
    codes = encode_identifiers(dataset.row_metadata["id"])
    is_step = np.diff(codes) == np.diff(dataset.row_metadata.index)
    return bool(is_step.mean() >= MIN_COUNTER_STEP_FRACTION) and not pd.Index(codes).is_unique


def _make_empty_hashes() -> np.ndarray:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class TrainingFingerprint:
    """Identifies a model's training rows, in the training table and in any later table.

    Attributes
    ----------
    data_hash : str
        The digest of the training table.
    row_ids : ndarray
        The ids of the training rows in that table.
    row_hashes : ndarray
        The hashes of their features. Labels are excluded, so a relabelled row still matches.
    id_hashes, group_hashes : ndarray
        The hashes of their id and group values; empty if the role is not assigned.
    roles : dict of str to str
        The names of the id and group columns.
    """

    data_hash: str
    row_ids: np.ndarray
    row_hashes: np.ndarray
    id_hashes: np.ndarray = field(default_factory=_make_empty_hashes)
    group_hashes: np.ndarray = field(default_factory=_make_empty_hashes)
    roles: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        """Compute the fingerprint of the training rows of `dataset`."""
        row_ids = dataset.get_row_ids("train")
        row_metadata = dataset.row_metadata.loc[row_ids]
        id_hashes = group_hashes = _make_empty_hashes()
        if "id" in row_metadata:
            id_hashes = np.unique(hash_array(encode_identifiers(row_metadata["id"].dropna())))
        if "group" in row_metadata:
            group_hashes = np.unique(hash_array(row_metadata["group"].to_numpy()))
        roles = {role: name for role, name in dataset.roles.items() if role in MATCHED_ROLES}
        row_hashes = hash_rows(dataset.X.loc[row_ids])
        return cls(dataset.digest, row_ids, row_hashes, id_hashes, group_hashes, roles)

    def find_unseen_rows(
        self,
        dataset: Dataset,
        row_ids: np.ndarray,
        features: list[FeatureSchema],
        match_ids: bool = True,
    ) -> np.ndarray:
        """Return those of `row_ids` that are known to differ from every training row.

        A row is seen if it matches one by features, id or group. No row is known to be unseen in
        another table that has neither of these columns and only a few distinct feature vectors.

        Parameters
        ----------
        dataset : Dataset
            The dataset that `row_ids` refers to.
        row_ids : ndarray
            The rows to check.
        features : list of FeatureSchema
            The schema of the fingerprinted model.
        match_ids : bool, default=True
            False if the id values are meaningful only within their own file.
        """
        key_hashes = {"group": self.group_hashes, "id": self.id_hashes if match_ids else ()}
        key_matches = [
            np.isin(hash_array(codes), hashes)
            for role, hashes in key_hashes.items()
            if len(hashes) and (codes := self._encode_role(dataset, row_ids, role)) is not None
        ]
        record_ids = dataset.row_metadata.get("copy_of", dataset.row_metadata.index.to_series())
        if dataset.digest == self.data_hash:
            training_record_ids = record_ids[record_ids.index.isin(self.row_ids)]
            is_match = record_ids.loc[row_ids].isin(training_record_ids)
        else:
            is_match = self._match_features(dataset, record_ids, features, bool(key_matches))
            is_match = is_match.loc[row_ids]
        return row_ids[~np.any([is_match.to_numpy(), *key_matches], axis=0)]

    def _match_features(
        self, dataset: Dataset, record_ids: pd.Series, features: list[FeatureSchema], has_key: bool
    ) -> pd.Series:
        """Return, for each row of `dataset`, whether it may be a training row under another key."""
        percent_columns = get_percent_columns(dataset.features)
        cells = restore_stored_fractions(dataset.raw_features, percent_columns, features)
        hashes = pd.Series(hash_rows(apply_schema(cells, features)), cells.index)
        chance_match_fraction = hashes[~record_ids.duplicated()].duplicated(keep=False).mean()
        is_identifying = chance_match_fraction <= MAX_CHANCE_MATCH_FRACTION
        is_match = hashes.isin(self.row_hashes)
        if not has_key:
            # Otherwise only the rare feature vectors would remain, which is a biased sample.
            return is_match if is_identifying else pd.Series(True, hashes.index)

        # Under a new key, a common feature vector is a new record unless the row is a duplicate.
        unique_hashes, counts = np.unique(self.row_hashes, return_counts=True)
        is_rare = hashes.isin(unique_hashes[counts < MIN_COMMON_ROW_COUNT]) & is_identifying
        return is_rare | (is_match & record_ids.duplicated(keep=False))

    def _encode_role(self, dataset: Dataset, row_ids: np.ndarray, role: str) -> np.ndarray | None:
        """Encode the column that had `role` in training, or else the one that has it now."""
        column = self.roles.get(role)
        current_roles = [
            candidate
            for candidate in MATCHED_ROLES
            if column and dataset.roles.get(candidate) == column
        ]
        if not current_roles and column in dataset.raw_features:
            return encode_identifiers(dataset.raw_features[column].loc[row_ids])
        current_role = current_roles[0] if current_roles else role
        if current_role not in dataset.row_metadata:
            return None
        values = dataset.row_metadata[current_role].loc[row_ids]
        # Group values are stored encoded; id values are not.
        return encode_identifiers(values) if current_role == "id" else values.to_numpy()
