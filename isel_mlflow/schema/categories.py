"""Infers the schema of a categorical feature."""

import pandas as pd

from isel_mlflow.schema.features import create_feature
from isel_mlflow.schema.parsing import (
    SERVER_MISSING_TOKENS,
    FeatureSchema,
    normalize_category,
    parse_categories,
)

MAX_CATEGORIES = 100
MAX_BOOLEAN_CATEGORIES = 3  # true, false and one other, such as "unknown"
MAX_REPORTED_VALUES = 4
TRUE_ALIASES = ("1", "true")
FALSE_ALIASES = ("0", "false")
# The aliases that a client may send, and the lowercase categories that they are equivalent to.
BOOLEAN_ALIASES = {
    TRUE_ALIASES: {"1", "true", "yes", "y"},
    FALSE_ALIASES: {"0", "false", "no", "n"},
}
UNCHECKED_ALIASES = (*FALSE_ALIASES, "no", "No")  # of the empty cell of a checkbox
BOOLEAN_INITIALS = {"t": "true", "f": "false"}


def _get_unique_categories(categories: pd.Series) -> pd.Series:
    return pd.Series(categories.dropna().unique(), dtype="str")


def describe_possible_typos(values: pd.Series) -> str:
    """Return a note on possible typos, or "". They are not corrected: a and A can be two codes."""
    categories = _get_unique_categories(parse_categories(values.drop_duplicates()))
    is_near_duplicate = categories.str.casefold().str.rstrip(".").duplicated(keep=False)
    if is_near_duplicate.any():
        examples = categories[is_near_duplicate].tolist()[:MAX_REPORTED_VALUES]
        return f"{examples} differ only in case or a full stop, and are kept apart"
    non_numeric = categories[pd.to_numeric(categories, errors="coerce").isna()].tolist()
    if 0 < len(non_numeric) < len(categories) / 2:
        return f"{non_numeric[:MAX_REPORTED_VALUES]} stand among its numbers"
    return ""


def _find_boolean_aliases(categories: list[str]) -> dict[str, str]:
    """Map aliases such as 1 and true to the only category that is equivalent to them."""
    if len(categories) > MAX_BOOLEAN_CATEGORIES:
        return {}
    tokens = {category: category.casefold() for category in categories}
    if set(tokens.values()) == set(BOOLEAN_INITIALS):  # F is not false if the other value is M
        tokens = {category: BOOLEAN_INITIALS[token] for category, token in tokens.items()}
    category_by_alias: dict[str, str] = {}
    for aliases, equivalent_tokens in BOOLEAN_ALIASES.items():
        matches = [category for category, token in tokens.items() if token in equivalent_tokens]
        if len(matches) == 1:
            category_by_alias |= {alias: matches[0] for alias in aliases if alias != matches[0]}
    return category_by_alias


def _find_checkbox_aliases(category: str) -> dict[str, str]:
    """Map true to `category` and false to a missing value, if `category` can be a check mark."""
    token = category.casefold()
    is_other_number = token != "1" and pd.notna(pd.to_numeric(token, errors="coerce"))
    if is_other_number or token in BOOLEAN_ALIASES[FALSE_ALIASES]:
        return _find_boolean_aliases([category])
    checked_aliases = {alias: category for alias in TRUE_ALIASES if alias != category}
    return checked_aliases | dict.fromkeys(UNCHECKED_ALIASES, "")


def _is_changed_by_type_inference(categories: pd.Series) -> bool:
    """Return True if a CSV reader would convert a category, such as 1E5 or +1, to another."""
    numbers = pd.to_numeric(categories, errors="coerce").astype(float).dropna()
    return any(normalize_category(number) != categories[index] for index, number in numbers.items())


def infer_categorical_schema(name: str, categories: pd.Series, reason: str = "") -> FeatureSchema:
    """Return the schema for `categories`, the result of `parse_categories` on the training rows."""
    unique_categories = _get_unique_categories(categories)
    if not reason and len(unique_categories) > MAX_CATEGORIES:
        reason = f"{len(unique_categories):,} categories, of which the rarest are merged"
    reason = reason or describe_possible_typos(unique_categories)
    missing_tokens = unique_categories[unique_categories.isin(SERVER_MISSING_TOKENS)]
    missing_category = min(missing_tokens, default=None)
    if not reason and missing_category and categories.isna().any():
        reason = f"{missing_category!r} and empty cells are one category"

    feature = create_feature(name, "categorical", reason)
    feature["blank"] = missing_category
    if len(unique_categories) == 1 and not missing_category and categories.isna().any():
        aliases = _find_checkbox_aliases(unique_categories.iloc[0])
    else:
        aliases = _find_boolean_aliases(unique_categories.tolist())
    if aliases:
        feature["aliases"] = aliases
    if _is_changed_by_type_inference(unique_categories):
        feature["as_text"] = True
    return feature
