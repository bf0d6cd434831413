"""Parses the target column, and rejects targets that are not class labels."""

import re
import unicodedata

import numpy as np
import pandas as pd

from isel_mlflow.exceptions import InputError
from isel_mlflow.schema.cells import has_nested_values
from isel_mlflow.schema.limits import check_size
from isel_mlflow.schema.parsing import MISSING_TOKENS

CANONICAL_INTEGER_PATTERN = r"(0|-?[1-9]\d{0,14})(\.0)?"  # no leading zeros; exact as a float
MAX_UNCHECKED_CLASS_COUNT = 20  # up to this, a target is neither continuous nor an identifier
MIN_CONTINUOUS_UNIQUE_FRACTION = 0.2  # applies to integer targets
MIN_IDENTIFIER_UNIQUE_FRACTION = 0.5
MAX_REPORTED_LABELS = 5
WIDTH_VARIANT_PATTERN = re.compile("[\u3000\uff01-\uffee]+")  # full-width and half-width forms
INVISIBLE_CHARACTER_PATTERN = re.compile("[\xad\u200b\u200e\u200f\u2060\ufeff]")


def normalize_label_text(text: str) -> str:
    """Return `text` in characters of standard width, without invisible ones."""
    text = WIDTH_VARIANT_PATTERN.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", INVISIBLE_CHARACTER_PATTERN.sub("", text)).strip()


def _merge_equivalent_spellings(classes: pd.Series) -> pd.Series:
    """Give classes that differ only in character width one spelling, preferably the standard."""
    spellings = classes.tolist()
    keys = [normalize_label_text(spelling) for spelling in spellings]
    spelling_by_key: dict[str, str] = {}
    for key, spelling in zip(keys, spellings, strict=True):
        if key == spelling or key not in spelling_by_key:
            spelling_by_key[key] = spelling
    return pd.Series([spelling_by_key[key] for key in keys], classes.index, dtype="str")


def parse_labels(values: pd.Series) -> pd.Series:
    """Return the non-missing labels. Strings become integers or booleans only if lossless."""
    if has_nested_values(values):
        raise InputError(
            f"The target {values.name!r} contains lists or records; each row must have one label."
        )
    labels = values.dropna()
    if labels.dtype.kind == "b":
        return labels.astype(bool)
    if labels.dtype.kind in "iu" or (labels.dtype.kind == "f" and (labels % 1 == 0).all()):
        return labels.astype(np.int64)
    codes, unique_labels = pd.factorize(labels)
    classes = pd.Series(unique_labels).astype("str").str.strip().str.normalize("NFC")
    classes = _merge_equivalent_spellings(classes[~classes.isin(MISSING_TOKENS)])
    if classes.str.fullmatch(CANONICAL_INTEGER_PATTERN).all():
        classes = classes.astype(float).astype(np.int64)
    elif classes.isin(["True", "False"]).all():
        classes = classes == "True"
    is_labelled = np.isin(codes, classes.index)
    return classes.loc[codes[is_labelled]].set_axis(labels.index[is_labelled])


def _normalize_label(label: object) -> str:
    """Remove differences in case, spacing, enclosing quotes and trailing punctuation."""
    text = " ".join(normalize_label_text(str(label)).split())
    text = text.lstrip("'\"").rstrip(".;'\" ") or text
    return text.casefold() if len(text) > 1 else text  # "a" and "A" can be two classes


def _check_near_duplicate_classes(classes: list) -> None:
    label_by_key: dict[str, object] = {}
    for label in classes:
        key = _normalize_label(label)
        if key in label_by_key:
            raise InputError(
                f"The labels {label_by_key[key]!r} and {label!r} differ only in letter case, "
                "spaces or punctuation. Use one spelling."
            )
        label_by_key[key] = label


def _check_high_cardinality_target(name: str, classes: pd.Series, row_count: int) -> None:
    unique_fraction = len(classes) / row_count
    numbers = pd.to_numeric(classes.astype(str).str.replace(",", "."), errors="coerce")
    is_continuous = numbers.notna().all() and (
        (numbers % 1 != 0).any() or unique_fraction > MIN_CONTINUOUS_UNIQUE_FRACTION
    )
    if is_continuous:
        raise InputError(
            f"The target {name!r} is continuous ({len(classes):,} unique numbers), but selection "
            "requires class labels. Choose another target, or bin this one into classes."
        )
    if unique_fraction > MIN_IDENTIFIER_UNIQUE_FRACTION:
        raise InputError(
            f"The target {name!r} has {len(classes):,} unique values in {row_count:,} rows, like "
            "an identifier. Choose another target."
        )


def check_target(name: str, labels: pd.Series) -> None:
    """Raise InputError unless `labels`, the result of `parse_labels`, are valid class labels."""
    classes = pd.Series(labels.unique())
    if classes.empty:
        raise InputError(f"The target {name!r} has no labels; a classifier needs two classes.")
    if len(classes) == 1:
        raise InputError(
            f"The target {name!r} has only one class, {classes.tolist()[0]!r}; a classifier "
            "needs two classes."
        )
    if len(classes) > MAX_UNCHECKED_CLASS_COUNT:
        _check_high_cardinality_target(name, classes, len(labels))
    check_size(classes=len(classes))
    _check_near_duplicate_classes(classes.tolist())


def _has_case_insensitive_overlap(first_labels: list, second_labels: list) -> bool:
    casefolded_labels = {str(label).casefold() for label in first_labels}
    return any(str(label).casefold() in casefolded_labels for label in second_labels)


def check_test_labels(
    train_labels: pd.Series, test_labels: pd.Series, table_name: str = "test"
) -> None:
    """Raise InputError if the two tables appear to spell the same classes differently."""
    train_classes = set(train_labels.unique().tolist())
    test_classes = set(test_labels.unique().tolist())
    test_only = sorted(test_classes - train_classes)
    train_only = sorted(train_classes - test_classes)
    # An additional class can be valid; classes that replace training classes are misspelled.
    if not test_only or not train_only:
        return
    is_mostly_new = len(test_only) >= len(test_classes & train_classes)
    if is_mostly_new or _has_case_insensitive_overlap(test_only, train_only):
        raise InputError(
            f"The {table_name} table has the labels {test_only[:MAX_REPORTED_LABELS]}, where the "
            f"training table has {train_only[:MAX_REPORTED_LABELS]}. Use the same spelling in both."
        )
