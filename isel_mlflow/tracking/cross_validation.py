"""Cross-validates the estimator of an MLflow model with and without selection."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from isel_mlflow.config import AUTO_METRIC, SearchConfig
from isel_mlflow.datasets.duplicates import find_duplicates
from isel_mlflow.datasets.splitting import SplitConstraints, make_folds
from isel_mlflow.exceptions import InputError
from isel_mlflow.metrics.confidence_intervals import estimate_score_difference
from isel_mlflow.metrics.metric import Metric, make_metric, resolve_scoring
from isel_mlflow.metrics.predictions import fit_dummy_baseline
from isel_mlflow.model_selection.cross_validation import OutOfFoldComparison, cross_validate_config
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.schema.parsing import parse_request
from isel_mlflow.selection import SelectionConfig, TrainingData
from isel_mlflow.tracking.models import is_own_model, load_model


def cross_validate_selection(
    model: Any,
    X: Any,
    labels: Any,
    *,
    scoring: Any = AUTO_METRIC,
    pos_label: Any = None,
    sample_weights: Any = None,
    max_leaves: int | None = None,
    random_state: int = 0,
    cv: int = 3,
    group: str | None = None,
    time: str | None = None,
    **search_options: Any,
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return the metrics that the evaluator logs, and the tags that say what they measure.

    Parameters
    ----------
    model : PyFuncModel
        A scikit-learn model, or a model that this package logged.
    X, labels : array-like
        The evaluation data. Duplicate rows stay on one side of every split.
    scoring : str, array-like or callable, default="auto"
        The metric to optimise.
    pos_label : label, optional
        The class that a two-class metric scores.
    sample_weights : array-like, optional
        Row weights for fitting and scoring. The name is that of MLflow's default evaluator.
    max_leaves : int, optional
        The maximum number of leaves of a decision tree.
    random_state : int, default=0
        The seed of the folds and the search.
    cv : int, default=3
        The number of folds.
    group, time : str, optional
        Columns of `X` that constrain the folds and the confidence interval.
    **search_options
        Fields of `SearchConfig`.
    """
    y = np.asarray(labels)
    estimator, X_input = _get_estimator_and_input(model, X)
    constraints = SplitConstraints(
        _encode_column(X, group, "group"),
        _encode_column(X, time, "time"),
        find_duplicates(X_input, y),
    )
    classes, class_codes = np.unique(y, return_inverse=True)
    folds = make_folds(class_codes, random_state, cv, constraints)
    scoring, pos_label = resolve_scoring(scoring, pos_label, y)
    config = SelectionConfig(
        _unfreeze_estimator(estimator),
        scoring,
        SearchConfig(**search_options),
        random_state,
        pos_label=pos_label,
        max_leaves=max_leaves,
    )
    data = TrainingData(X_input, y, folds, _validate_weights(sample_weights, y))
    comparison = cross_validate_config(config, data, constraints)
    metric = make_metric(scoring, classes, pos_label)
    tags = {"isel.metric": metric.name}
    if pos_label is not None:
        tags["isel.positive_class"] = pos_label
    return _compute_metrics(metric, comparison), tags


def _validate_weights(sample_weights: Any, y: np.ndarray) -> np.ndarray | None:
    if sample_weights is None:
        return None
    weights = np.asarray(sample_weights, dtype=float)
    is_valid = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
    if weights.shape != y.shape or not is_valid:
        raise InputError(
            f"sample_weights must be {len(y):,} finite, non-negative numbers, not all zero."
        )
    return weights


def _compute_metrics(metric: Metric, comparison: OutOfFoldComparison) -> dict[str, float]:
    baseline, selected = comparison.baseline, comparison.selected
    dummy = fit_dummy_baseline(metric, selected.y, selected.sample_weight)
    gain = estimate_score_difference(metric, baseline, selected, comparison.constraints)
    gain_over_dummy = estimate_score_difference(metric, dummy, selected, comparison.constraints)
    metrics = {
        "before": baseline.score(metric),
        "after": selected.score(metric),
        "gain": gain.estimate,
        "gain_low": gain.lower,
        "gain_high": gain.upper,
        "kept_share": comparison.selected_fraction,
        "helps": gain.is_significantly_positive and gain_over_dummy.is_significantly_positive,
    }
    return {f"isel_{name}": float(value) for name, value in metrics.items() if value is not None}


def _unfreeze_estimator(estimator: Any) -> Any:
    """Remove the frozen wrappers of a logged pipeline, which would make `fit` a no-op."""
    if not isinstance(estimator, Pipeline):
        return estimator
    *preprocessing_steps, (name, final_step) = estimator.steps
    classifier = unwrap_classifier(final_step)
    if isinstance(final_step, FixedThresholdClassifier) and classifier is not final_step:
        classifier = clone(final_step).set_params(estimator=classifier)
    return Pipeline([*preprocessing_steps, (name, classifier)])


def _get_estimator_and_input(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the model's estimator, and `X` with the columns and types that it was fitted on."""
    if is_own_model(model.metadata) and (logged_model := load_model(f"models:/{model.model_id}")):
        own_model = logged_model.model
        return own_model.pipeline, parse_request(X, own_model.features, own_model.input_columns)
    estimator = model.get_raw_model()
    if isinstance(X, pd.DataFrame) and hasattr(estimator, "feature_names_in_"):
        return estimator, X[estimator.feature_names_in_]
    return estimator, X


def _encode_column(X: Any, name: str | None, role: str) -> np.ndarray | None:
    """Return the rank of each value of the column `name` among its unique values."""
    if name is None:
        return None
    if not isinstance(X, pd.DataFrame) or name not in X or X[name].isna().any():
        raise InputError(f"{role}={name!r} must name a column of the data without missing values.")
    if role == "time" and X[name].dtype.kind not in "fiuM":
        raise InputError(
            f"time={name!r} must name a numeric or datetime column; its dtype is {X[name].dtype}."
        )
    return pd.factorize(X[name], sort=True)[0]
