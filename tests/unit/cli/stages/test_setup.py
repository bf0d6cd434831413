"""Resolution of the `protect` option."""

import numpy as np
import pytest

from isel_mlflow.cli.stages.setup import resolve_protected_labels
from isel_mlflow.exceptions import InputError


@pytest.mark.parametrize(
    ("names", "classes", "expected"),
    [
        (("1.0", "2"), [0, 1, 2], [1, 2]),
        (("true",), [False, True], [True]),
        (("a",), ["A", "a"], ["a"]),
    ],
)
def test_protected_names_resolve_to_dataset_labels(names, classes, expected):
    assert resolve_protected_labels(names, np.array(classes)) == expected


def test_unknown_protected_name_error_lists_the_classes():
    with pytest.raises(InputError, match=r"protect must .*'no', 'yes'.* got 'maybe'"):
        resolve_protected_labels(("maybe",), np.array(["no", "yes"]))
