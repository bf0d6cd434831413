"""Inspects and adapts an estimator that does its own preprocessing."""

from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline


def has_own_preprocessing(estimator: Any) -> bool:
    """Return True if `estimator` is a Pipeline, or a meta-estimator that contains one."""
    return any(isinstance(part, Pipeline) for part in [estimator, *estimator.get_params().values()])


def get_named_columns(estimator: Any) -> list[str] | None:
    """Return the only columns that `estimator` reads, if its first step selects them by name."""
    step = _get_first_step(estimator)
    if not isinstance(step, ColumnTransformer) or step.remainder != "drop":
        return None
    names: list[Any] = []
    for _, transformer, selector in step.transformers:
        if transformer != "drop":
            is_single = isinstance(selector, str | int | slice) or callable(selector)
            names += [selector] if is_single else list(selector)
    return list(dict.fromkeys(names)) if all(isinstance(name, str) for name in names) else None


def reads_documents(estimator: Any) -> bool:
    """Return True if the first step takes a sequence of strings, not a table."""
    step = _get_first_step(estimator)
    if isinstance(step, FeatureUnion):
        return any(reads_documents(transformer) for _, transformer in step.transformer_list)
    return isinstance(step, CountVectorizer | HashingVectorizer)


def bind_document_column(pipeline: Pipeline, column_name: str) -> Pipeline:
    """Return a Pipeline that takes a table, and passes one column of it to the first step."""
    (name, first_step), *other_steps = pipeline.steps
    if not other_steps:
        return bind_document_column(first_step, column_name)
    selector = ColumnTransformer([(name, first_step, column_name)], sparse_threshold=1.0)
    return Pipeline([(name, selector), *other_steps])


def _get_first_step(estimator: Any) -> Any:
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[0][1]
    return estimator
