"""Chooses the test rows on which a challenger is compared with a champion."""

from dataclasses import dataclass

import numpy as np

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.datasets.fingerprints import TrainingFingerprint, has_restarting_row_counter
from isel_mlflow.model_selection.logged_model import LoggedModel
from isel_mlflow.schema.parsing import PyfuncModel

MIN_COMPARISON_ROWS = 10
# A champion's pre-refit model replaces it if this many times more test rows are unseen by it.
MIN_PRE_REFIT_ROW_RATIO = 2
# Unseen rows below both limits can miss a large difference that all test rows would show.
MIN_CONCLUSIVE_ROWS = 100
MIN_CONCLUSIVE_ROW_FRACTION = 0.5


@dataclass(frozen=True)
class ComparisonRows:
    """Test rows that the challenger was not trained on, and the model to compare it with.

    Attributes
    ----------
    row_ids : ndarray
    reference : LoggedModel
        The champion, or its pre-refit model.
    is_unseen : bool
        Whether the rows are known to be new to `reference`. If not, it has an advantage.
    """

    row_ids: np.ndarray
    reference: LoggedModel
    is_unseen: bool


def find_comparison_rows(
    dataset: Dataset, challenger: PyfuncModel, champion: LoggedModel, is_random_split: bool
) -> list[ComparisonRows]:
    """Return the comparisons to try, in order; none if too few rows are new to `challenger`.

    Rows that neither model was trained on come first. If those are few or unknown, all rows that
    are new to the challenger follow: a win on the champion's own training rows is still a win.
    """
    # In a random split, repeated ids are more likely to be entities that both sides contain.
    match_ids = is_random_split or not has_restarting_row_counter(dataset)
    row_ids = dataset.get_row_ids("test")
    row_ids = row_ids[dataset.row_metadata["label"].loc[row_ids].isin(challenger.classes)]
    challenger_fingerprint = TrainingFingerprint.from_dataset(dataset)
    row_ids = challenger_fingerprint.find_unseen_rows(
        dataset, row_ids, challenger.features, match_ids
    )

    unseen = _find_champion_unseen_rows(dataset, row_ids, champion, match_ids)
    conclusive_row_count = min(MIN_CONCLUSIVE_ROWS, MIN_CONCLUSIVE_ROW_FRACTION * len(row_ids))
    comparisons = [unseen]
    if len(unseen.row_ids) < max(conclusive_row_count, MIN_COMPARISON_ROWS):
        comparisons.append(ComparisonRows(row_ids, champion, is_unseen=False))
    return [rows for rows in comparisons if len(rows.row_ids) >= MIN_COMPARISON_ROWS]


def _find_champion_unseen_rows(
    dataset: Dataset, row_ids: np.ndarray, champion: LoggedModel, match_ids: bool
) -> ComparisonRows:
    def find_unseen_rows(reference: LoggedModel) -> ComparisonRows:
        unseen_row_ids = row_ids[:0]
        if reference.fingerprint is not None:
            unseen_row_ids = reference.fingerprint.find_unseen_rows(
                dataset, row_ids, reference.model.features, match_ids
            )
        return ComparisonRows(unseen_row_ids, reference, is_unseen=True)

    rows = find_unseen_rows(champion)
    if champion.pre_refit_model is not None:
        # A refitted model has seen its whole table, so a similar table has few unseen rows.
        pre_refit_rows = find_unseen_rows(champion.pre_refit_model)
        if len(pre_refit_rows.row_ids) > MIN_PRE_REFIT_ROW_RATIO * len(rows.row_ids):
            return pre_refit_rows
    return rows
