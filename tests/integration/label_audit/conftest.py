"""Fixtures of the label audit's tests."""

import pytest

from isel_mlflow.label_audit import out_of_fold


@pytest.fixture(scope="module", autouse=True)
def reduce_fit_count():
    """Use fewer folds and trees, which take most of the time of a small audit."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(out_of_fold, "SMALL_DATASET_FOLD_COUNT", 4)
        monkeypatch.setattr(out_of_fold, "FOREST_TREE_COUNT", 30)
        yield
