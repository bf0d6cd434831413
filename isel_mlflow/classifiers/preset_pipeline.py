"""The presets' preprocessing. It uses scikit-learn classes only, so loads without this package."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from isel_mlflow.classifiers.feature_parameters import (
    Encoding,
    UserColumns,
    find_declared_categories,
    translate_parameters,
)
from isel_mlflow.schema.categories import MAX_CATEGORIES
from isel_mlflow.schema.parsing import TEXT_DTYPE, FeatureSchema

MAX_ENCODED_CELLS = 100_000_000  # with many rows, fewer categories and words are encoded
MIN_OUTPUTS_PER_FEATURE = 5
MAX_ONE_HOT_OUTPUTS = MAX_CATEGORIES + 2  # one each for missing values and infrequent categories
MAX_WORDS = 500
MIN_ROW_COUNT = 2  # a category or word of a single row could identify that row
EMPTY_VOCABULARY = ["(no repeated word)"]  # TfidfVectorizer rejects an empty list
MAX_SAMPLED_DOCUMENTS = 20_000
# Chinese and Japanese have no spaces between words, so each of their characters is one token.
TOKEN_PATTERN = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"


def make_preset_pipeline(
    classifier: Any,
    X: Any,
    schema: Sequence[FeatureSchema] | None = None,
    *,
    counts_ignored: bool = True,
) -> Pipeline:
    """Return an unfitted Pipeline of the presets' preprocessing and `classifier`.

    Numeric features are imputed and standardised, categorical features are one-hot encoded, and
    text features are TF-IDF encoded. The encoded matrix is dense unless `X` is sparse.

    Parameters
    ----------
    classifier : estimator
        The final step. Its parameters that refer to features refer to the user's columns.
    X : sparse matrix or DataFrame
        The training rows. A DataFrame must have the dtypes that `apply_schema` returns.
    schema : list of FeatureSchema, optional
        The user's columns, including those that `X` lacks because they are ignored.
    counts_ignored : bool, default=True
        As in `UserColumns`.
    """
    if sparse.issparse(X):
        preprocessing = StandardScaler(with_mean=False)
    else:
        names = [feature["name"] for feature in schema] if schema else list(X)
        columns = UserColumns(names, list(X), counts_ignored)
        preprocessing = _make_column_transformer(X, find_declared_categories(classifier, columns))
        classifier = translate_parameters(classifier, columns, _describe_encoding(preprocessing))
    return Pipeline([("preprocessing", preprocessing), ("classifier", classifier)])


def get_text_features(preprocessing: ColumnTransformer) -> list[str]:
    """Return the names of the features that a preset's fitted `preprocessing` TF-IDF encodes."""
    return list(_get_vectorizers(preprocessing))


def get_encoded_features(preprocessing: ColumnTransformer) -> list[tuple[str, str | None]]:
    """Return the input feature and the category or word (None if numeric) of each output."""
    (_, _, numeric_names), (_, one_hot_encoder, categorical_names) = preprocessing.transformers_[:2]
    outputs: list[tuple[str, str | None]] = [(name, None) for name in numeric_names]
    for index, name in enumerate(categorical_names):
        categories = pd.Series(one_hot_encoder.categories_[index], dtype=object)
        infrequent_categories = one_hot_encoder.infrequent_categories_[index]
        if infrequent_categories is not None:
            categories = categories[~categories.isin(infrequent_categories)]
        outputs += [(name, category) for category in categories.fillna("missing")]
        if infrequent_categories is not None:
            outputs.append((name, "a rare category"))
    for name, vectorizer in _get_vectorizers(preprocessing).items():
        outputs += [(name, word) for word in vectorizer.get_feature_names_out()]
    return outputs


def _make_column_transformer(X: pd.DataFrame, declared_categories: set[str]) -> ColumnTransformer:
    """Choose a transformer for each column of `X` by its dtype, unless it is declared."""
    numeric_names, categorical_names, text_names = [], [], []
    for name, values in X.items():
        if pd.api.types.is_float_dtype(values) and name not in declared_categories:
            numeric_names.append(name)
        elif _is_text_feature(values):
            text_names.append(name)
        else:
            categorical_names.append(name)
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    one_hot_encoder = OneHotEncoder(
        categories=[_find_repeated_categories(X[name]) for name in categorical_names],
        handle_unknown="ignore",
        sparse_output=False,
        max_categories=_limit_output_count(MAX_ONE_HOT_OUTPUTS, len(X), len(categorical_names)),
    )
    transformers = [
        ("numeric", make_pipeline(imputer, StandardScaler()), numeric_names),
        ("categorical", one_hot_encoder, categorical_names),
    ]
    max_word_count = _limit_output_count(MAX_WORDS, len(X), len(text_names))
    for index, name in enumerate(text_names):
        vocabulary = _find_repeated_words(X[name], max_word_count)
        vectorizer = TfidfVectorizer(
            token_pattern=TOKEN_PATTERN, vocabulary=vocabulary, sublinear_tf=True
        )
        transformers.append((f"text{index}", vectorizer, name))
    return ColumnTransformer(transformers, sparse_threshold=0)


def _describe_encoding(preprocessing: ColumnTransformer) -> Encoding:
    """Describe the outputs of an unfitted `preprocessing`, which its parameters determine."""
    (_, _, numeric_names), (_, encoder, categorical_names), *text_steps = preprocessing.transformers
    source_names = list(numeric_names)
    for name, categories in zip(categorical_names, encoder.categories, strict=True):
        source_names += [name] * min(len(categories), encoder.max_categories)
    for _, vectorizer, name in text_steps:
        source_names += [name] * len(vectorizer.vocabulary)
    return Encoding(source_names, numeric_names)


def _is_text_feature(values: pd.Series) -> bool:
    """Return True if `values` has the dtype that `apply_schema` gives to free text."""
    dtype = values.dtype
    return isinstance(dtype, pd.StringDtype) and dtype.na_value is TEXT_DTYPE.na_value


def _limit_output_count(max_output_count: int, row_count: int, feature_count: int) -> int:
    """Return the number of outputs per feature that fits in `MAX_ENCODED_CELLS`."""
    output_count = MAX_ENCODED_CELLS // max(1, row_count * feature_count)
    return min(max_output_count, max(MIN_OUTPUTS_PER_FEATURE, output_count))


def _find_repeated_categories(values: pd.Series) -> list[Any]:
    """Return the sorted categories of at least `MIN_ROW_COUNT` rows, then NaN if any is missing."""
    counts = values.value_counts()
    categories = sorted(counts.index[counts >= MIN_ROW_COUNT].tolist())
    # OneHotEncoder requires at least one category.
    return [*categories, np.nan] if values.hasnans or not categories else categories


def _find_repeated_words(documents: pd.Series, max_word_count: int) -> list[str]:
    """Return the sorted words that are in the most documents, and in `MIN_ROW_COUNT` at least."""
    # TfidfVectorizer's `min_df` would raise an error if no word is repeated.
    sample = documents.iloc[:: 1 + len(documents) // MAX_SAMPLED_DOCUMENTS]
    frequencies = Counter(
        word for document in sample for word in set(re.findall(TOKEN_PATTERN, document.lower()))
    )
    words = sorted(word for word, frequency in frequencies.items() if frequency >= MIN_ROW_COUNT)
    words.sort(key=frequencies.__getitem__, reverse=True)
    return sorted(words[:max_word_count]) or EMPTY_VOCABULARY


def _get_vectorizers(preprocessing: ColumnTransformer) -> dict[str, TfidfVectorizer]:
    """Return the fitted vectorizer of each text feature."""
    return {
        name: transformer
        for _, transformer, name in preprocessing.transformers_
        if isinstance(transformer, TfidfVectorizer)
    }
