"""Limits and describes what a logged model discloses of individual training rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from isel_mlflow.artifacts.sklearn_migration import iterate_estimators
from isel_mlflow.schema.parsing import FeatureSchema, PyfuncModel

# The attributes in which scikit-learn's neighbour and kernel methods store training rows.
ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_", "component_indices_")


def remove_schema_notes(schema: Sequence[FeatureSchema]) -> list[FeatureSchema]:
    """Return `schema` without the notes on used features, which may quote cells."""
    return [
        feature if feature["kind"] == "ignored" else feature | {"reason": ""} for feature in schema
    ]


def describe_disclosures(model: PyfuncModel, X_train: pd.DataFrame) -> list[str]:
    """Return a sentence for each part of `model` that stores rows, or values of a single row."""
    notes = []
    for estimator in iterate_estimators(model.pipeline, visited_ids=set()):
        class_name = type(estimator).__name__
        if any(attribute in vars(estimator) for attribute in ROW_ATTRIBUTES):
            notes.append(
                f"The logged model contains training rows, which {class_name} needs to predict. "
                "Share it only with people who may read the data."
            )
        elif model.input_columns is not None and _stores_unique_values(estimator, X_train):
            notes.append(
                f"The logged model contains values that only one training row has, in the "
                f"{class_name} of your Pipeline. Share it only with people who may read the data."
            )
    return list(dict.fromkeys(notes))


def _stores_unique_values(estimator: Any, X: pd.DataFrame) -> bool:
    # Earlier steps hide which column an estimator reads, so every column is tried.
    columns = [values.dropna() for _, values in X.items()]
    if isinstance(estimator, CountVectorizer) and hasattr(estimator, "vocabulary_"):
        text_columns = [values for values in columns if isinstance(values.dtype, pd.StringDtype)]
        return any(_stores_unique_word(estimator, documents) for documents in text_columns)
    return any(
        _stores_unique_category(categories, values)
        for categories in vars(estimator).get("categories_", ())
        for values in columns
    )


def _stores_unique_word(vectorizer: CountVectorizer, documents: pd.Series) -> bool:
    analyze = vectorizer.build_analyzer()
    frequencies = Counter(term for document in documents for term in set(analyze(document)))
    return any(frequencies[term] == 1 for term in vectorizer.vocabulary_)


def _stores_unique_category(categories: Any, values: pd.Series) -> bool:
    is_stored = values.isin(categories)
    return bool(is_stored.all() and not values.duplicated(keep=False).all())
