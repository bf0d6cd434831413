"""Matches a label that a user typed to a class of the target."""

from typing import Any

import numpy as np

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.labels import normalize_label_text

MAX_LISTED_LABELS = 20


def find_label(text: str, classes: np.ndarray) -> Any:
    """Return the class that `text` names, such as True for "true" or 1 for "1.0", or None."""
    labels_by_text = {str(label): label for label in classes.tolist()}
    if text in labels_by_text:
        return labels_by_text[text]
    key = _normalize_text(text)
    matches = [label for name, label in labels_by_text.items() if _normalize_text(name) == key]
    return matches[0] if len(matches) == 1 else None


def resolve_label(text: str, classes: np.ndarray, source: str) -> Any:
    """Return the class that `text` names; raise InputError, citing `source`, if there is none."""
    label = find_label(text, classes)
    if label is None:
        valid_labels = ", ".join(repr(str(valid)) for valid in classes[:MAX_LISTED_LABELS])
        raise InputError(
            f"{source} must name a class of the target ({valid_labels}); got {text!r}."
        )
    return label


def _normalize_text(text: str) -> str | float:
    text = normalize_label_text(text).casefold()
    try:
        return float(text)
    except ValueError:
        return text
