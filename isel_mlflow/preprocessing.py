"""Separation of an estimator into its transformers, which are fitted once, and its classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from isel_mlflow.datasets.containers import is_dataframe, to_feature_matrix
from isel_mlflow.exceptions import InputError

type PipelineStep = tuple[str, Any]


@dataclass(frozen=True)
class FittedPreprocessor:
    """The fitted transformer steps of an estimator; none if it is not a Pipeline."""

    steps: list[PipelineStep]
    classifier_step_name: str

    def transform(self, X: Any) -> Any:
        """Apply the steps, and return a DataFrame, an array or a CSR matrix."""
        if self.steps:
            X = Pipeline(self.steps).transform(X)
        return to_indexable(X)

    def build_pipeline(self, classifier: Any) -> Any:
        """Return a Pipeline of the steps and `classifier`, or `classifier` if there are none."""
        if not self.steps:
            return classifier
        return Pipeline([*self.steps, (self.classifier_step_name, classifier)])


def to_indexable(X: Any) -> Any:
    """Convert `X` to a DataFrame, an array or a CSR matrix, which support row indexing."""
    if is_dataframe(X):
        return to_feature_matrix(X)
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, ensure_2d=False)


def clone_deterministic(parameter_name: str, estimator: Any, seed: int) -> Any:
    """Clone a classifier with every unset `random_state` set to `seed` and every `n_jobs` to 1.

    A column's score must depend on its rows only, and the executor assigns one core to each fit.
    `parameter_name` is for the error message.
    """
    if not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
        raise InputError(
            f"{parameter_name} must be a classifier, a Pipeline ending in one, or a preset name; "
            f"got {estimator!r}."
        )
    estimator = clone(estimator)
    for path, value in estimator.get_params().items():
        name = path.split("__")[-1]
        if name == "random_state" and value is None:
            estimator.set_params(**{path: seed})
        elif name == "n_jobs" and value not in (None, 1):
            estimator.set_params(**{path: 1})
    return estimator


def fit_preprocessor(estimator: Any, X: Any, y: np.ndarray) -> tuple[FittedPreprocessor, Any, Any]:
    """Fit the transformer steps; return them, the unfitted classifier and the transformed `X`."""
    *steps, (classifier_step_name, classifier) = _flatten_steps(estimator)
    for name, step in steps:
        if hasattr(step, "fit_resample"):
            raise InputError(
                f"The step {name!r} of estimator resamples rows. Put it before the selector, not "
                "inside it."
            )
    if steps:
        pipeline = Pipeline(steps)
        X = pipeline.fit_transform(X, y)
        steps = pipeline.steps
    return FittedPreprocessor(steps, classifier_step_name), classifier, to_indexable(X)


def _flatten_steps(estimator: Any) -> list[PipelineStep]:
    """Return the steps of `estimator`, expanding a Pipeline that is the last step."""
    if not isinstance(estimator, Pipeline):
        return [("classifier", estimator)]
    *transformer_steps, (final_name, final_step) = estimator.steps
    if not isinstance(final_step, Pipeline):
        return [*transformer_steps, (final_name, final_step)]
    nested_steps = [(f"{final_name}-{name}", step) for name, step in _flatten_steps(final_step)]
    return transformer_steps + nested_steps
