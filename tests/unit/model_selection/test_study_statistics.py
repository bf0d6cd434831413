"""The study's paired t-tests."""

import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from isel_mlflow.model_selection.study_statistics import (
    compute_p_value,
    compute_study_totals,
    summarise_replications,
)

GAINS = pd.Series([0.02, 0.01, 0.04, -0.01, 0.03, 0.02])
UNCORRECTED_P_VALUE = ttest_1samp(GAINS, 0).pvalue
# With 6 replications, a test-train ratio of 0.5 quadruples the variance and so halves t.
CORRECTED_P_VALUE = ttest_1samp(GAINS, GAINS.mean() / 2).pvalue


def test_p_value_matches_the_paired_t_test():
    assert compute_p_value(GAINS) == pytest.approx(UNCORRECTED_P_VALUE)


def test_test_train_ratio_applies_the_nadeau_bengio_correction():
    assert compute_p_value(GAINS, test_train_ratio=0.5) == pytest.approx(CORRECTED_P_VALUE)


def test_zero_gains_have_p_value_one():
    assert compute_p_value(GAINS * 0) == 1


def test_summary_derives_the_correction_from_the_test_fraction():
    replications = pd.DataFrame({"data": "a", "classifier": "b", "seed": range(6), "gain": GAINS})
    (cell,) = summarise_replications(replications, test_fraction=1 / 3).itertuples()
    assert cell.p == pytest.approx(UNCORRECTED_P_VALUE)
    assert cell.p_corrected == pytest.approx(CORRECTED_P_VALUE)


def test_wins_and_losses_are_counted_by_the_corrected_p_value():
    cell_summary = pd.DataFrame(
        {"gain": [0.1, 0.1, -0.1], "p": 0.001, "p_corrected": [0.01, 0.2, 0.2]}
    )
    totals = compute_study_totals(cell_summary)
    assert (totals["wins"], totals["losses"]) == (1, 0)
