"""The in-memory state of a fit, from which its more expensive results are computed on demand."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from isel_mlflow.classifiers.registry import get_classifier_spec
from isel_mlflow.column_generation.results import SelectionResult
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.problem import FittedClassifier
from isel_mlflow.schema.parsing import FeatureSchema, PyfuncModel
from isel_mlflow.selection import SelectionContext, refit_classifier
lazy from isel_mlflow.inspection.encoded_features import (
    EncodedFeature,
    FeatureKind,
    describe_encoded_features,
)
lazy from isel_mlflow.inspection.row_diagnostics import compute_row_diagnostics
lazy from isel_mlflow.inspection.rules import tabulate_tree
lazy from isel_mlflow.model_selection.estimate import estimate_selection_scores


@dataclass(frozen=True)
class FitRecord:
    """A finished selection. It holds the training rows, so it must never be serialized.

    Attributes
    ----------
    untuned_context, context : SelectionContext
        Before and after tuning.
    original_indices : ndarray
        The index of each training row in the user's `X`, followed by `X_val`.
    row_index : Index
        The pandas index of the user's `X`.
    schema : list of FeatureSchema or None
        None for a user's own estimator, and for a preset that keeps its input sparse.
    """

    untuned_context: SelectionContext
    context: SelectionContext
    result: SelectionResult
    original_indices: np.ndarray
    row_index: pd.Index
    is_preset: bool
    schema: list[FeatureSchema] | None
    features_with_missing_values: Collection[str]

    @cached_property
    def classifier(self) -> FittedClassifier:
        """The classifier on the selected rows; calibrated only if the estimator predicts."""
        if self.context.config.calibrate:
            return refit_classifier(self.context, self.result.row_indices)
        with isolate_fit():
            return self.context.problem.fit(self.result.row_indices)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The estimated scores of the baseline and the selection."""
        return estimate_selection_scores(
            self.context, self.result, self.classifier, self.untuned_context
        )

    @cached_property
    def rules(self) -> pd.DataFrame | None:
        """The rule of each leaf; None unless the classifier is a decision tree."""
        problem = self.context.problem
        if get_classifier_spec(problem.estimator).export_format != "rules":
            return None
        classifier, classes = self.classifier, problem.metric.classes
        rules = tabulate_tree(
            classifier.model,
            classifier.calibrated_model or classifier.model,
            self._describe_classifier_inputs(),
            problem.X,
            classes[problem.y],
            classes,
            self.features_with_missing_values,
            problem.sample_weight,
        )
        return rules.table.reset_index(drop=True)

    def compute_rows(self) -> pd.DataFrame:
        """Return the diagnostics of the rows of `X`, with its index."""
        rows = compute_row_diagnostics(self.context, self.result, self.original_indices)
        rows = rows[rows["row"] < len(self.row_index)]
        return rows.set_axis(self.row_index[rows["row"]])

    def _describe_classifier_inputs(self) -> list[EncodedFeature]:
        pipeline = Pipeline([*self.context.preprocessing.steps, ("final", self.classifier.model)])
        if self.is_preset and self.schema is None:  # sparse input is only scaled
            scaler = pipeline[0]
            return [
                EncodedFeature(name, FeatureKind.NUMBER, scale=scale)
                for name, scale in zip(scaler.get_feature_names_out(), scaler.scale_, strict=True)
            ]
        classes = self.context.problem.metric.classes
        input_columns: list | None = None if self.is_preset else []
        model = PyfuncModel(pipeline, self.schema or [], classes, input_columns=input_columns)
        return describe_encoded_features(model)
