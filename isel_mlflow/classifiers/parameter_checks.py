"""Checks and adapts the parameters of a user's classifier before it is fitted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isel_mlflow.datasets.label_lookup import resolve_label
from isel_mlflow.exceptions import InputError
from isel_mlflow.problem import get_final_estimator

PAIRWISE_PARAMETERS = ("kernel", "metric", "affinity")


def reject_precomputed_input(parameter_name: str, estimator: Any) -> None:
    """Raise InputError if the classifier expects a kernel or distance matrix as its input."""
    for path, value in get_final_estimator(estimator).get_params().items():
        is_precomputed = isinstance(value, str) and value == "precomputed"
        if is_precomputed and path.rpartition("__")[2] in PAIRWISE_PARAMETERS:
            raise InputError(
                f"{parameter_name} has {path}='precomputed', which is not supported: a subset of "
                "the rows needs a subset of the matrix's columns too. Pass the features, and a "
                f"name or a callable as {path}."
            )


def adapt_to_labels(estimator: Any, classes: np.ndarray) -> None:
    """Replace the string keys of every `class_weight`, which JSON requires, by labels, in place."""
    for path, weights in estimator.get_params().items():
        if path.rpartition("__")[2] == "class_weight" and isinstance(weights, Mapping):
            weights_by_label = {
                resolve_label(key, classes, f"A key of {path}")
                if isinstance(key, str)
                else key: weight
                for key, weight in weights.items()
            }
            estimator.set_params(**{path: weights_by_label})
