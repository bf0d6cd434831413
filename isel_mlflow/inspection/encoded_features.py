"""Maps each input of a model's classifier back to the user's features and units."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from isel_mlflow.classifiers.preset_pipeline import get_encoded_features
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.schema.parsing import PyfuncModel

MAX_FLOAT_DIGITS = 17
DISPLAY_DIGITS = 6
SECONDS_PER_DAY = 24 * 60 * 60


class FeatureKind(Enum):
    """The kinds of classifier input."""

    NUMBER = auto()
    DATE = auto()  # in days since 1970
    CATEGORY = auto()  # an indicator
    WORD = auto()  # a TF-IDF weight


KINDS_BY_SCHEMA_KIND = {
    "date": FeatureKind.DATE,
    "categorical": FeatureKind.CATEGORY,
    "text": FeatureKind.WORD,
}


@dataclass(frozen=True)
class EncodedFeature:
    """One input of the classifier: `(value - mean) / scale`.

    Attributes
    ----------
    feature : str
        The name of the original feature.
    level : str or None
        The category or word.
    fill_value : float or None
        The imputed value of a missing number.
    """

    feature: str
    kind: FeatureKind
    level: str | None = None
    mean: float = 0.0
    scale: float = 1.0
    fill_value: float | None = None

    @property
    def name(self) -> str:
        """The display name."""
        if self.kind is FeatureKind.CATEGORY:
            return f"{self.feature} is {self.level}"
        if self.kind is FeatureKind.WORD:
            return f"weight of “{self.level}” in {self.feature}"
        return self.feature

    def is_routed_left(self, raw_value: float, threshold: float) -> bool:
        """Return True if a tree, which compares in float32, routes `raw_value` to the left."""
        return float(np.float32((raw_value - self.mean) / self.scale)) <= threshold

    def decode_threshold(self, threshold: float) -> float:
        """Return the shortest raw value that equals the encoded `threshold` in float32."""
        exact_value = threshold * self.scale + self.mean
        tolerance = self.scale * float(np.spacing(np.float32(1 + abs(threshold))))
        roundings = [
            float(f"{exact_value:.{digits}g}") for digits in range(1, MAX_FLOAT_DIGITS + 1)
        ]
        return next(value for value in [0.0, *roundings] if abs(value - exact_value) <= tolerance)


def describe_encoded_features(model: PyfuncModel) -> list[EncodedFeature]:
    """Describe each input of the classifier. Those of a user's Pipeline stay transformed."""
    if model.input_columns is not None:
        return [EncodedFeature(name, FeatureKind.NUMBER) for name in _get_output_names(model)]
    preprocessing = model.pipeline[0]
    kinds = {
        feature["name"]: KINDS_BY_SCHEMA_KIND.get(feature["kind"], FeatureKind.NUMBER)
        for feature in model.features
    }
    encoded_features = []
    for index, (name, level) in enumerate(get_encoded_features(preprocessing)):
        if level is not None:
            # A classifier's parameter can declare a numeric feature categorical.
            kind = FeatureKind.WORD if kinds[name] is FeatureKind.WORD else FeatureKind.CATEGORY
            encoded_features.append(EncodedFeature(name, kind, format_level(level)))
            continue
        numeric_pipeline = preprocessing.named_transformers_["numeric"]
        imputer, scaler = numeric_pipeline[0], numeric_pipeline[-1]
        encoded_feature = EncodedFeature(
            name,
            kinds[name],
            mean=float(scaler.mean_[index]),
            scale=float(scaler.scale_[index]),
            fill_value=float(imputer.statistics_[index]),
        )
        encoded_features.append(encoded_feature)
    return encoded_features


def _get_output_names(model: PyfuncModel) -> list[str]:
    """Return the names of the classifier's inputs, or their numbers if a step gives no names."""
    classifier = unwrap_classifier(model.pipeline[-1])
    if hasattr(classifier, "feature_names_in_"):
        return list(map(str, classifier.feature_names_in_))
    try:
        return list(map(str, model.pipeline[:-1].get_feature_names_out()))
    except AttributeError, TypeError, ValueError:
        return [f"input {number}" for number in range(1, classifier.n_features_in_ + 1)]


def format_level(level: str | float) -> str:
    """Format a category or word; a numeric code has no decimal point."""
    return level if isinstance(level, str) else format_exact_value(level, FeatureKind.NUMBER)


def format_exact_value(value: float, kind: FeatureKind) -> str:
    """Format a raw number with all its digits, or days since 1970 as a timestamp."""
    if kind is FeatureKind.DATE:
        timestamp = pd.Timestamp(round(value * SECONDS_PER_DAY), unit="s")
        return str(timestamp).removesuffix(" 00:00:00")
    return repr(float(value)).removesuffix(".0")


def format_rounded_value(value: float, kind: FeatureKind) -> str:
    """Format a raw number to `DISPLAY_DIGITS` digits, or days since 1970 as a date."""
    if kind is FeatureKind.DATE:
        return format_exact_value(np.floor(value), kind)
    return format_exact_value(float(f"{value:.{DISPLAY_DIGITS}g}"), kind)
