"""The class that a two-class metric scores, and scikit-learn scorers bound to that class."""

import copy
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.metrics import class_likelihood_ratios, get_scorer, make_scorer

from isel_mlflow.exceptions import InputError

type Scorer = Callable[..., float]

MAX_LISTED_CLASSES = 20
INDICATOR_LABELS = (("0", "1"), ("0.0", "1.0"), ("false", "true"))
# scikit-learn's scorers of these names take no pos_label. The values index the pair of ratios.
LIKELIHOOD_RATIO_INDICES = {"positive_likelihood_ratio": 0, "neg_negative_likelihood_ratio": 1}


def find_positive_code(classes: np.ndarray, pos_label: Any, y: np.ndarray | None) -> int | None:
    """Return the index of the positive class; None for more than two classes without `pos_label`.

    The default is 1 or true for 0/1 and boolean labels, otherwise the rarer class of the labels
    `y`. Without `y` it is the label 1, or else the last class.
    """
    labels = classes.tolist()
    if pos_label is not None:
        if pos_label not in labels:
            raise InputError(
                f"pos_label must be one of the classes {labels[:MAX_LISTED_CLASSES]}; "
                f"got {pos_label!r}."
            )
        return int(labels.index(pos_label))
    if len(labels) != 2:
        return None
    texts = [str(label).casefold() for label in labels]
    if tuple(sorted(texts)) in INDICATOR_LABELS:
        return texts.index(max(texts))
    if y is None:
        return int(labels[0] != 1)
    first_count, second_count = (np.count_nonzero(np.asarray(y) == label) for label in labels)
    return int(second_count <= first_count)


def get_named_scorer(name: str) -> Scorer:
    """Return scikit-learn's scorer `name`, or an equivalent that takes `pos_label`."""
    if name not in LIKELIHOOD_RATIO_INDICES:
        return get_scorer(name)
    ratio_index = LIKELIHOOD_RATIO_INDICES[name]
    return make_scorer(
        _compute_likelihood_ratio, greater_is_better=ratio_index == 0, ratio_index=ratio_index
    )


def takes_pos_label(scorer: Any) -> bool:
    """Return True if `scorer` is from `make_scorer`, and its score depends on `pos_label`."""
    if not hasattr(scorer, "_score_func"):
        return False
    parameters = signature(scorer._score_func).parameters
    if _has_binary_average(scorer) and scorer._kwargs.get("average", "binary") != "binary":
        return False
    return "pos_label" in parameters


def merge_pos_labels(scorer: Any, pos_label: Any) -> Any:
    """Return the `pos_label` that `scorer` was made with, or else the given one."""
    scorer_label = scorer._kwargs.get("pos_label")
    if scorer_label is None:
        return pos_label
    if pos_label is not None and pos_label != scorer_label:
        raise InputError(
            f"pos_label={pos_label!r} conflicts with the scorer's own pos_label={scorer_label!r}."
        )
    return scorer_label


def bind_pos_label(scorer: Any, name: str, classes: np.ndarray, code: int | None) -> Scorer:
    """Return a copy of `scorer` that scores the class `code` against all the others."""
    is_multiclass = len(classes) > 2
    if code is None:
        if is_multiclass and _has_binary_average(scorer):
            raise InputError(
                f"The metric {name} scores one class, and there are {len(classes)}. Name the "
                "class with pos_label (--positive-label), or use an average such as f1_macro."
            )
        return scorer
    label = classes.tolist()[code]
    arguments = {"pos_label": label}
    if is_multiclass and _has_binary_average(scorer):
        arguments = {"pos_label": None, "labels": [label], "average": "macro"}
    # scikit-learn has no public way to change the arguments of a scorer.
    bound_scorer = copy.copy(scorer)
    bound_scorer._kwargs = scorer._kwargs | arguments
    return bound_scorer


def _has_binary_average(scorer: Any) -> bool:
    average = signature(scorer._score_func).parameters.get("average")
    return average is not None and average.default == "binary"


def _compute_likelihood_ratio(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    *,
    ratio_index: int,
    pos_label: Any = 1,
    sample_weight: np.ndarray | None = None,
) -> float:
    ratios = class_likelihood_ratios(
        y_true == pos_label,
        y_pred == pos_label,
        labels=[False, True],
        sample_weight=sample_weight,
        replace_undefined_by=1.0,
    )
    return float(ratios[ratio_index])
