"""The estimator inside a logged model: a Pipeline that accepts raw rows.

This file is copied into every logged model, beside the modules that it imports. There they form a
package with another name, so the imports are relative.
"""

import json
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from .parsing import PyfuncModel, get_input_names, parse_request

PARSER_STEP_NAME = "isel_parser"


class RowParser(TransformerMixin, BaseEstimator):
    """Parses raw rows as the training table was parsed.

    Parameters
    ----------
    schema_json : str
        The `features` and `input_columns` of the model, as a JSON array.
    """

    def __init__(self, schema_json: str) -> None:
        self.schema_json = schema_json

    def fit(self, X: Any, y: Any = None) -> Self:
        """Do nothing, since the schema is fixed."""
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Return the columns of `X` that the model uses, parsed."""
        return parse_request(X, *json.loads(self.schema_json))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the column names that `transform` returns."""
        return np.array(get_input_names(*json.loads(self.schema_json)), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _has_predict_proba(pipeline: Pipeline) -> bool:
    return hasattr(pipeline[-1], "predict_proba")


class ServedPipeline(Pipeline):
    """A Pipeline that starts with a `RowParser`, and predicts labels and calibrated probabilities.

    Attributes
    ----------
    labels_ : list
        The user's labels. The last step of an XGBoost model knows their indices only.
    calibrated_classifier_ : classifier or None
        Predicts the probabilities instead of the last step.
    """

    labels_: list[Any] | None = None
    calibrated_classifier_: Any = None

    @classmethod
    def from_pyfunc_model(cls, model: PyfuncModel) -> Self:
        """Return the Pipeline that is equivalent to `model`."""
        parser = RowParser(json.dumps([model.features, model.input_columns]))
        pipeline = cls([(PARSER_STEP_NAME, parser), *model.pipeline.steps])
        pipeline.labels_ = model.classes.tolist()
        if model.calibrated is not None:
            pipeline.calibrated_classifier_ = model.calibrated[-1]
        return pipeline

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        return self[-1].classes_ if self.labels_ is None else np.asarray(self.labels_)

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Refit every step, and discard the calibration."""
        self.labels_ = self.calibrated_classifier_ = None
        return super().fit(X, y, **params)

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict the user's labels."""
        predictions = np.ravel(super().predict(X, **params))
        return self.classes_[np.searchsorted(self[-1].classes_, predictions)]

    @available_if(_has_predict_proba)
    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Predict calibrated probabilities, in the order of `classes_`."""
        if self.calibrated_classifier_ is None:
            return super().predict_proba(X, **params)
        return self.calibrated_classifier_.predict_proba(self[:-1].transform(X))

    @available_if(_has_predict_proba)
    def predict_log_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Return the logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X, **params))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of `predict`."""
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)

    def __call__(self, model_input: Any, params: dict[str, Any] | None = None) -> np.ndarray:
        """Serve a pyfunc request; ``{"probabilities": True}`` in `params` selects the output."""
        if params and params.get("probabilities"):
            return self.predict_proba(model_input)
        return self.predict(model_input)
