"""Prediction, scoring and comparison of models on a fixed set of a dataset's rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from isel_mlflow.datasets.dataset import Dataset, SplitName
from isel_mlflow.datasets.splitting import SplitConstraints
from isel_mlflow.metrics.confidence_intervals import (
    ConfidenceInterval,
    estimate_score,
    estimate_score_difference,
)
from isel_mlflow.metrics.metric import Metric, make_metric
from isel_mlflow.metrics.predictions import Predictions, align_predictions, fit_dummy_baseline
from isel_mlflow.parallel import isolate_fit
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.schema.parsing import PyfuncModel
from isel_mlflow.selection import SelectionContext


@dataclass(frozen=True)
class ModelComparison:
    """Two models' scores on the same rows, and the challenger's minus the reference's."""

    metric_name: str
    challenger_score: float
    reference_score: float
    score_difference: ConfidenceInterval


@dataclass(frozen=True)
class HoldoutEvaluator:
    """Evaluates models on the rows `row_ids` of `dataset`, weighted if it has weights.

    `metric.classes` must include the labels of those rows and the classes of every model.
    """

    dataset: Dataset
    row_ids: np.ndarray
    metric: Metric

    @classmethod
    def from_split(
        cls, dataset: Dataset, split: SplitName, scoring: Any, pos_label: Any = None
    ) -> HoldoutEvaluator:
        """Create an evaluator for the rows of `split`, over all classes of `dataset`."""
        metric = make_metric(scoring, dataset.classes, pos_label)
        return cls(dataset, dataset.get_row_ids(split), metric)

    @isolate_fit()
    def predict(
        self, context: SelectionContext, *classifiers: FittedClassifier
    ) -> list[Predictions]:
        """Return the predictions of each classifier that was fitted within `context`."""
        X = context.preprocessing.transform(self.dataset.get_classifier_input(self.row_ids))
        training_classes = context.problem.metric.classes
        return [self._collect_predictions(fitted, training_classes, X) for fitted in classifiers]

    @isolate_fit()
    def predict_with_source(self, context: SelectionContext) -> Predictions | None:
        """Return the validation source's predictions, or None if it has no model."""
        X = context.preprocessing.transform(self.dataset.get_classifier_input(self.row_ids))
        outputs = context.source.predict(X, self.dataset.get_teacher_input(self.row_ids))
        if outputs is None:
            return None
        training_classes = context.problem.metric.classes
        return align_predictions(
            self.metric.classes, self._labels, training_classes, *outputs, self._sample_weight
        )

    @isolate_fit()
    def predict_with_pyfunc(self, model: PyfuncModel) -> Predictions:
        """Return a logged model's predictions, or raise ValueError if its schema does not apply."""
        class_count = len(model.classes)
        calibrated_step = None if model.calibrated is None else model.calibrated[-1]
        fitted = FittedClassifier(
            model.pipeline[-1],
            np.arange(class_count),
            class_count,
            calibrated_model=calibrated_step,
        )
        X = model.transform(self.dataset.get_model_input(model, self.row_ids))
        return self._collect_predictions(fitted, model.classes, X)

    @isolate_fit()
    def compare(self, challenger: Predictions, reference: Predictions) -> ModelComparison:
        """Compare two models, allowing for groups, duplicates and time order among the rows."""
        metric, constraints = self.metric, self._constraints
        return ModelComparison(
            metric_name=metric.name,
            challenger_score=challenger.score(metric),
            reference_score=reference.score(metric),
            score_difference=estimate_score_difference(metric, reference, challenger, constraints),
        )

    @isolate_fit()
    def compare_with_dummy(self, challenger: Predictions) -> ModelComparison:
        """Compare a model with the best constant prediction."""
        dummy = fit_dummy_baseline(self.metric, challenger.y, challenger.sample_weight)
        return self.compare(challenger, dummy)

    @isolate_fit()
    def estimate_score(self, predictions: Predictions) -> ConfidenceInterval:
        """Return a model's own score with its confidence interval."""
        return estimate_score(self.metric, predictions, self._constraints)

    def _collect_predictions(
        self, fitted: FittedClassifier, training_classes: np.ndarray, X: Any
    ) -> Predictions:
        return collect_predictions(
            fitted, training_classes, X, self._labels, self.metric.classes, self._sample_weight
        )

    @cached_property
    def _row_metadata(self) -> pd.DataFrame:
        return self.dataset.row_metadata.loc[self.row_ids]

    @property
    def _constraints(self) -> SplitConstraints:
        return SplitConstraints.from_row_metadata(self._row_metadata)

    @property
    def _labels(self) -> np.ndarray:
        return self._row_metadata["label"].to_numpy()

    @property
    def _sample_weight(self) -> np.ndarray | None:
        return self.dataset.get_sample_weight(self.row_ids)


def collect_predictions(
    fitted: FittedClassifier,
    training_classes: np.ndarray,
    X: Any,
    labels: np.ndarray,
    classes: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> Predictions:
    """Predict `X`, and re-encode the output from `training_classes` to `classes`."""
    predicted, proba = fitted.predict(X), fitted.predict_proba(X)
    return align_predictions(classes, labels, training_classes, predicted, proba, sample_weight)


def predict_training_rows(
    problem: Problem, fitted: FittedClassifier, classes: np.ndarray
) -> Predictions:
    """Predict all rows of `problem`, encoded by `classes`."""
    training_classes = problem.metric.classes
    labels = training_classes[problem.y]
    return collect_predictions(
        fitted, training_classes, problem.X, labels, classes, problem.sample_weight
    )


def score_split(
    dataset: Dataset,
    split: SplitName,
    scoring: Any,
    context: SelectionContext,
    fitted: FittedClassifier,
) -> float:
    """Score one classifier on the "train" or "test" rows of `dataset`."""
    pos_label = context.problem.metric.positive_class
    evaluator = HoldoutEvaluator.from_split(dataset, split, scoring, pos_label)
    (predictions,) = evaluator.predict(context, fitted)
    return predictions.score(evaluator.metric)
