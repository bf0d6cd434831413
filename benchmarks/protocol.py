"""The train-test splits shared by all methods: stratified, one third for testing, one per seed."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from isel_mlflow import SelectedClassifier
from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.classifiers.presets import make_classifier
from isel_mlflow.metrics.metric import make_metric
from isel_mlflow.problem import FittedClassifier, Problem
from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.parsing import apply_schema

TEST_FRACTION = 1 / 3
METRICS = ("accuracy", "roc_auc", "cost")
MISS_COST = 5  # of a row of the rarer class, in false alarms
CLASSIFIERS_HELP = "presets; decision_tree:8 is the tree with at most 8 leaves"


@dataclass(frozen=True)
class Split:
    """An unfitted classifier, and training and test rows both raw and preprocessed."""

    classifier_name: str
    classifier: Any
    X_raw: pd.DataFrame
    X: np.ndarray
    y: np.ndarray
    X_test_raw: pd.DataFrame
    X_test: np.ndarray
    y_test: np.ndarray
    seed: int
    metric: str = "accuracy"

    @cached_property
    def problem(self) -> Problem:
        """Fits subsets that lack a class, which XGBoost alone rejects."""
        metric = make_metric("accuracy", np.arange(max(self.y.max(), self.y_test.max()) + 1))
        return Problem(self.classifier, self.X, self.y, metric)

    @property
    def class_costs(self) -> np.ndarray:
        """The cost of misclassifying a row of each of two classes."""
        return np.where(np.arange(2) == np.bincount(self.y).argmin(), MISS_COST, 1)

    def fit(self, row_indices: Any = slice(None), sample_weight: Any = None) -> FittedClassifier:
        """Fit a clone of the classifier on the given training rows, by default on all."""
        problem = replace(self.problem, sample_weight=sample_weight)
        return problem.fit(np.arange(len(self.y))[row_indices])

    def create_selected_classifier(self, **options: Any) -> SelectedClassifier:
        """Return an unfitted `SelectedClassifier` for the raw rows and for `metric`."""
        preset_name, max_leaves = parse_classifier_name(self.classifier_name)
        scoring: Any = self.metric
        if self.metric == "cost":
            scoring = self.class_costs[:, None] * (1 - np.eye(2))
        return SelectedClassifier(
            preset_name, scoring, max_leaves=max_leaves, random_state=self.seed, **options
        )

    def compute_embeddings(self) -> np.ndarray:
        """Return the training rows scaled for distances, whatever the classifier is."""
        X = apply_schema(self.X_raw, infer_schema(self.X_raw))
        return make_preset_pipeline(None, X)[0].fit_transform(X)

    def score_predictions(self, y: np.ndarray, predicted: np.ndarray) -> float:
        """Return the accuracy in percent, or for `metric="cost"` minus the cost per 100 rows."""
        if self.metric == "cost":
            return -100 * np.mean(self.class_costs[y] * (predicted != y))
        return 100 * np.mean(predicted == y)

    def compute_test_score(self, model: Any) -> float:
        """Return `metric` on the test rows, in points. Greater is better."""
        if self.metric == "roc_auc":
            return self.compute_test_auc(model)
        return self.score_predictions(self.y_test, model.predict(self._get_test_rows(model)))

    def compute_test_auc(self, model: Any) -> float:
        """Return the mean one-vs-rest ROC AUC of the classes in the test rows, in percent."""
        if not hasattr(model, "predict_proba"):
            return np.nan
        proba = model.predict_proba(self._get_test_rows(model))
        areas = [roc_auc_score(self.y_test == k, proba[:, k]) for k in np.unique(self.y_test)]
        return 100 * np.mean(areas)

    def _get_test_rows(self, model: Any) -> Any:
        return self.X_test_raw if isinstance(model, SelectedClassifier) else self.X_test


def parse_classifier_name(name: str) -> tuple[str, int | None]:
    """Return the preset and the maximum leaf count of a name such as "decision_tree:8"."""
    preset_name, _, max_leaves = name.partition(":")
    return preset_name, int(max_leaves) if max_leaves else None


@cache
def warm_up(classifier_name: str) -> None:
    """Import modules and load kernels once per process, so that no timing includes them."""
    preset_name, max_leaves = parse_classifier_name(classifier_name)
    X, y = make_classification(200, flip_y=0.2, random_state=0)
    SelectedClassifier(preset_name, max_leaves=max_leaves, effort=0.05).fit(X, y)


def read_table(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the features and class codes of a CSV file whose last column is the label."""
    X = pd.read_csv(path)
    return X, pd.factorize(X.pop(X.columns[-1]), sort=True)[0]


def make_split(path: Path, classifier_name: str, seed: int) -> Split:
    """Read, split and preprocess a table."""
    X, y = read_table(path)
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=TEST_FRACTION, stratify=y, random_state=seed
    )
    return preprocess_split(classifier_name, X, y, X_test, y_test, seed)


def preprocess_split(
    classifier_name: str,
    X_raw: pd.DataFrame,
    y: np.ndarray,
    X_test_raw: pd.DataFrame,
    y_test: np.ndarray,
    seed: int,
) -> Split:
    """Fit the preset's preprocessing on the training rows, and apply it to both parts."""
    preset_name, max_leaves = parse_classifier_name(classifier_name)
    schema = infer_schema(X_raw)
    X = apply_schema(X_raw, schema)
    preprocessor, classifier = make_preset_pipeline(make_classifier(preset_name), X)
    if max_leaves:
        classifier.set_params(max_leaf_nodes=max_leaves)
    if classifier.get_params().get("random_state", 0) is None:
        classifier.set_params(random_state=seed)
    X = preprocessor.fit_transform(X)
    X_test = preprocessor.transform(apply_schema(X_test_raw, schema))
    return Split(classifier_name, classifier, X_raw, X, y, X_test_raw, X_test, y_test, seed)
