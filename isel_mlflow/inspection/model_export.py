"""Exports every parameter of an interpretable model, in the user's features and units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.inspection.encoded_features import EncodedFeature, describe_encoded_features
from isel_mlflow.inspection.rules import TreeRules, extract_tree_rules
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.schema.parsing import PyfuncModel

INTERCEPT_NAME = "(intercept)"
DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class ModelParameterTable:
    """The parameters that reproduce a model's outputs. `name` is the spec's `export_format`."""

    name: str
    table: pd.DataFrame
    tree_rules: TreeRules | None = None


@dataclass(frozen=True)
class _OutputModel:
    """An unwrapped classifier, and how its scores become decisions, probabilities or both."""

    used_for: str
    classifier: Any
    inverse_temperature: float = 1.0
    threshold: float = DEFAULT_THRESHOLD


def is_tree_model(model: PyfuncModel) -> bool:
    """Return True if the model's classifier is exported as rules."""
    return _get_export_format(model) == "rules"


def export_model(
    model: PyfuncModel, X: Any, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> ModelParameterTable | None:
    """Export a tree, a linear model or naive Bayes, selected from the pipeline's input `X`."""
    export_format = _get_export_format(model)
    if export_format is None:
        return None
    if export_format == "rules":
        rules = extract_tree_rules(model, X, labels, sample_weight)
        return ModelParameterTable(export_format, rules.table.reset_index(drop=True), rules)
    export = _export_gaussians if export_format == "naive_bayes" else _export_coefficients
    features = describe_encoded_features(model)
    tables = [export(output, model.classes, features) for output in _get_output_models(model)]
    return ModelParameterTable(export_format, pd.concat(tables, ignore_index=True))


def compare_odds_ratios(before: PyfuncModel, after: PyfuncModel) -> pd.DataFrame | None:
    """Return two logistic regressions' odds ratios, largest first; None for other classifiers.

    A ratio is for one standard deviation of a number, or for membership of a category.
    """
    coefficients = {}
    for stage, model in (("before", before), ("after", after)):
        output = _get_output_models(model)[-1]
        if output.used_for == "decisions" or not isinstance(output.classifier, LogisticRegression):
            return None
        coefficients[stage] = output.inverse_temperature * output.classifier.coef_.ravel()
    feature_names = [feature.name for feature in describe_encoded_features(after)]
    levels = [_get_scored_classes(after.classes), feature_names]
    table = pd.DataFrame(
        coefficients, pd.MultiIndex.from_product(levels, names=["class", "feature"])
    )
    order = np.argsort(-table.abs().max(axis=1).to_numpy(), kind="stable")
    return np.exp(table.iloc[order]).reset_index()


def _get_export_format(model: PyfuncModel) -> str | None:
    classifier = unwrap_classifier(model.pipeline[-1])
    export_format = get_classifier_spec(classifier).export_format
    if export_format == "coefficients" and not _has_class_coefficients(classifier):
        return None
    return export_format


def _has_class_coefficients(classifier: Any) -> bool:
    # A multiclass SVC has coefficients for each pair of classes instead.
    is_one_versus_one = hasattr(classifier, "dual_coef_") and len(classifier.classes_) > 2
    return hasattr(classifier, "coef_") and not is_one_versus_one


def _get_output_models(model: PyfuncModel) -> list[_OutputModel]:
    """Return the model for decisions, followed by the model for probabilities if it differs."""
    decision_step = model.pipeline[-1]
    probability_step = (model.calibrated or model.pipeline)[-1]
    classifier = unwrap_classifier(decision_step)
    threshold = getattr(decision_step, "threshold", DEFAULT_THRESHOLD)
    decision_model = _OutputModel("decisions", classifier, threshold=threshold)
    uses_softmax = isinstance(classifier, LogisticRegression | GaussianNB)
    if not uses_softmax or getattr(probability_step, "method", None) == "sigmoid":
        return [decision_model]
    if probability_step is decision_step and decision_step is classifier:
        return [_OutputModel("both", classifier)]
    probability_model = _OutputModel(
        "probabilities",
        unwrap_classifier(probability_step),
        _get_inverse_temperature(probability_step),
    )
    return [decision_model, probability_model]


def _get_inverse_temperature(step: Any) -> float:
    if not isinstance(step, CalibratedClassifierCV):
        return 1.0
    classifier = unwrap_classifier(step)
    if len(step.classes_) == 2 and isinstance(classifier, LogisticRegression):
        # scikit-learn releases scale a binary margin differently, so measure it at a margin of 1.
        coefficients = classifier.coef_
        row = (1 - classifier.intercept_) * coefficients / ((coefficients**2).sum() or 1.0)
        return float(logit(step.predict_proba(row)[0, 1]))
    return float(step.calibrated_classifiers_[0].calibrators[0].beta_)


def _get_scored_classes(classes: np.ndarray) -> np.ndarray:
    """Return the classes that have coefficients: of two, only the second."""
    return classes[1:] if len(classes) == 2 else classes


def _build_feature_table(
    features: list[EncodedFeature], output: _OutputModel, label: Any
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "used_for": output.used_for,
            "class": label,
            "feature": [feature.feature for feature in features],
            "category": [feature.level for feature in features],
            "if_missing": np.array([feature.fill_value for feature in features], float),
        }
    )


def _get_standardization(features: list[EncodedFeature]) -> tuple[np.ndarray, np.ndarray]:
    means = np.array([feature.mean for feature in features])
    scales = np.array([feature.scale for feature in features])
    return means, scales


def _export_coefficients(
    output: _OutputModel, classes: np.ndarray, features: list[EncodedFeature]
) -> pd.DataFrame:
    means, scales = _get_standardization(features)
    coefficients = output.inverse_temperature * np.atleast_2d(output.classifier.coef_)
    intercepts = output.inverse_temperature * output.classifier.intercept_ - logit(output.threshold)
    intercepts = intercepts - coefficients @ (means / scales)
    inputs = [EncodedFeature(INTERCEPT_NAME, features[0].kind), *features]
    tables = []
    for index, label in enumerate(_get_scored_classes(classes)):
        table = _build_feature_table(inputs, output, label)
        table["coefficient"] = np.r_[intercepts[index], coefficients[index] / scales]
        table["standardised"] = np.r_[np.nan, coefficients[index]]
        tables.append(table)
    # Zeros go last. An intercept is NaN here, so it stays first among the lines of its class.
    return pd.concat(tables).sort_values("standardised", key=lambda x: x == 0, kind="stable")


def _export_gaussians(
    output: _OutputModel, classes: np.ndarray, features: list[EncodedFeature]
) -> pd.DataFrame:
    means, scales = _get_standardization(features)
    classifier = output.classifier
    priors = classifier.class_prior_
    if output.threshold != DEFAULT_THRESHOLD:
        priors = priors * [output.threshold, 1 - output.threshold]
    tables = []
    for class_code, label in enumerate(classes):
        table = _build_feature_table(features, output, label)
        table["mean"] = classifier.theta_[class_code] * scales + means
        table["standard_deviation"] = np.sqrt(classifier.var_[class_code]) * scales
        table["prior"] = priors[class_code] / priors.sum()
        table["power"] = output.inverse_temperature
        tables.append(table)
    return pd.concat(tables)
