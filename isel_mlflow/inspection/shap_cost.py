"""Bounds the cost of SHAP, by shapes and never by timing, so that its values repeat."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.model_selection.wrappers import unwrap_classifier
from isel_mlflow.problem import FittedClassifier
from isel_mlflow.schema.parsing import PyfuncModel
from isel_mlflow.utils.indexing import get_evenly_spaced_indices

# The costs of one masked row, in nominal microseconds.
MASKING_COST_US = 0.01  # per encoded column
CLASS_COST_US = 0.005  # per encoded column and class
NEIGHBOUR_COST_US = 5e-5  # per encoded column and stored row
SUPPORT_VECTOR_COST_US = 5e-4  # per encoded column and support vector
DISTANCE_OVERHEAD_COLUMNS = 60  # a distance costs as much as this many additional columns
RAW_COLUMN_CELLS = 5  # a user's Pipeline transforms a raw column at the cost of this many

MAX_SCREENING_ROWS = 1000
SCREENING_TREE_COUNT = 20
SCREENING_MAX_LEAVES = 32
SCREENING_FEATURE_FRACTION = 0.3


def wrap_final_step(model: PyfuncModel) -> FittedClassifier:
    """Return the step of `model` that predicts probabilities for encoded rows."""
    n_classes = len(model.classes)
    final_step = (model.calibrated or model.pipeline)[-1]
    return FittedClassifier(final_step, np.arange(n_classes), n_classes)


def estimate_prediction_cost_us(model: PyfuncModel, encoded_count: int) -> float:
    """Return the cost of masking and predicting one row of `encoded_count` encoded columns."""
    classifier = unwrap_classifier(model.pipeline[-1])
    distance_cost_us = NEIGHBOUR_COST_US * getattr(classifier, "n_samples_fit_", 0)
    distance_cost_us += SUPPORT_VECTOR_COST_US * len(getattr(classifier, "support_", ()))
    column_cost_us = MASKING_COST_US + CLASS_COST_US * len(model.classes) + distance_cost_us
    return encoded_count * column_cost_us + DISTANCE_OVERHEAD_COLUMNS * distance_cost_us


def screen_features(
    dataset: Dataset,
    models: Sequence[PyfuncModel],
    feature_names: pd.Index,
    max_count: int,
    seed: int,
) -> pd.Index:
    """Return the `max_count` features that best predict the models' output, in their order.

    They are the most important to a forest that imitates the models on training rows. It cannot
    read text, so text features come first.
    """
    row_ids = dataset.get_row_ids("train")
    row_ids = row_ids[get_evenly_spaced_indices(len(row_ids), MAX_SCREENING_ROWS)]
    encoded = models[0].transform(dataset.get_classifier_input(row_ids))
    proba = np.hstack([wrap_final_step(model).predict_proba(encoded) for model in models])
    X = dataset.X.loc[row_ids, feature_names]
    codes = {name: pd.factorize(X[name])[0] for name in X.select_dtypes(exclude="number")}
    forest = ExtraTreesRegressor(
        SCREENING_TREE_COUNT,
        max_leaf_nodes=SCREENING_MAX_LEAVES,
        max_features=SCREENING_FEATURE_FRACTION,
        random_state=seed,
    )
    # Unlike the values, their ranks are finite in float32 and have no outliers.
    ranks = X.assign(**codes).rank().fillna(0)
    importances = forest.fit(np.asfortranarray(ranks), proba).feature_importances_
    text_names = [feature["name"] for feature in dataset.features if feature["kind"] == "text"]
    importances[feature_names.isin(text_names)] = np.inf
    return feature_names[np.sort(np.argsort(-importances, kind="stable")[:max_count])]
