"""Significance tests for the gain over replicated train-test splits."""

import numpy as np
import pandas as pd
from scipy import stats

SIGNIFICANCE_LEVEL = 0.05
TOLERANCE = 1e-12


def compute_p_value(gains: pd.Series, test_train_ratio: float = 0.0) -> float:
    """Return the two-sided p-value of the paired t-test that the mean gain is zero.

    A positive `test_train_ratio`, the number of test rows per training row, gives Nadeau and
    Bengio's corrected resampled t-test.
    """
    absolute_mean = abs(gains.mean())
    standard_error = np.sqrt(np.var(gains, ddof=1) * (1 / len(gains) + test_train_ratio))
    if standard_error < TOLERANCE:
        return float(absolute_mean < TOLERANCE)
    return float(2 * stats.t.sf(absolute_mean / standard_error, len(gains) - 1))


def summarise_replications(replications: pd.DataFrame, test_fraction: float) -> pd.DataFrame:
    """Return the mean scores, `p` and `p_corrected` for each pair of dataset and classifier.

    `replications` has the columns `data`, `classifier`, `seed`, `gain` and any further scores.
    """
    grouped = replications.drop(columns="seed").groupby(["data", "classifier"], sort=False)
    p_values = grouped["gain"].agg(compute_p_value)
    corrected_p_values = grouped["gain"].agg(compute_p_value, test_fraction / (1 - test_fraction))
    return grouped.mean().assign(p=p_values, p_corrected=corrected_p_values).reset_index()


def compute_study_totals(cell_summary: pd.DataFrame) -> dict[str, float]:
    """Return the mean gain and the counts of wins and losses by the corrected p-value."""
    significant_gains = cell_summary["gain"][cell_summary["p_corrected"] < SIGNIFICANCE_LEVEL]
    return {
        "mean_gain": cell_summary["gain"].mean(),
        "wins": (significant_gains > 0).sum(),
        "losses": (significant_gains < 0).sum(),
    }
