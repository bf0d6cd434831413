"""The finding, effect and reason of each training row."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from isel_mlflow import InstanceSelector
from isel_mlflow.inspection.row_reasons import format_row_reasons
from tests.support.datasets import FAST_PARAMS

METRIC_SCALE = 10


def format_reason(is_kept, finding, effect, other_label="a", **options):
    """Return the reason for a row of the class "a", beside a kept row of `other_label`."""
    rows = pd.DataFrame(
        {
            "label": ["a", other_label],
            "kept": [is_kept, True],
            "finding": finding,
            "effect": effect,
            "suggested_label": "b",
        }
    )
    return format_row_reasons(rows, METRIC_SCALE, **options)[0]


@pytest.mark.parametrize(
    ("finding", "expected_prefix"),
    [
        ("typical", "Nothing is wrong with it; "),
        ("overlap", "It lies among rows of other classes; "),
        ("outlier", "It lies far from the other rows of its class; "),
        ("mislabelled", "Its label may be wrong, as it looks like “b”; "),
    ],
)
def test_reason_starts_with_the_finding(finding, expected_prefix):
    assert format_reason(False, finding, 0.0).startswith(expected_prefix)


@pytest.mark.parametrize(
    ("is_kept", "effect", "options", "expected_suffix"),
    [
        (False, 0.0, {}, "; it was not needed."),
        (False, 0.5, {}, "; it was dropped, though adding it would help."),
        (False, -0.5, {}, "; adding it would make the model worse."),
        (False, np.nan, {}, "; it was dropped, and its effect was not measured."),
        (False, 0.0, {"has_row_limit": True}, "max_rows limit, and was not needed."),
        (False, 0.5, {"has_row_limit": True}, "max_rows limit, though adding it would help."),
        (True, -0.5, {}, "; the model would be worse without it."),
        (True, 0.005, {}, "hardly depends on it."),  # negligible at `METRIC_SCALE`
        (True, np.nan, {"other_label": "b"}, "the only row of its class that was kept."),
        (True, 0.5, {"is_protected": True}, "; it was kept because its class is protected."),
    ],
)
def test_reason_ends_with_the_effect(is_kept, effect, options, expected_suffix):
    assert format_reason(is_kept, "typical", effect, **options).endswith(expected_suffix)


def test_flipped_binary_labels_are_flagged():
    X, y = make_blobs(400, centers=[[0, 0], [5, 5]], random_state=0)
    is_flipped = np.arange(400) < 50
    rows = InstanceSelector(**FAST_PARAMS).fit(X, y ^ is_flipped).rows_
    assert (rows["finding"] == "mislabelled").tolist() == is_flipped.tolist()
    assert (rows["suggested_label"] == y).all()
    assert rows["effect"].notna().mean() > 0.99


def test_isolation_is_relative_to_the_spread_of_each_class():
    X, y = make_blobs([300, 100], centers=[[0, 0], [30, 30]], cluster_std=[0.2, 5], random_state=0)
    X[0] = 6, 6
    rows = InstanceSelector(judge="training", **FAST_PARAMS).fit(X, y).rows_
    is_outlier = rows["finding"] == "outlier"
    assert is_outlier.groupby(rows["label"]).mean().max() < 0.1
    assert is_outlier[0]
    assert rows["label_quality"].isna().all()
    assert rows["reason"].str.endswith(".").all()
