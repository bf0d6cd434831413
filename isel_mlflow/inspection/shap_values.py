"""Computes SHAP values before and after selection, on the same rows and background."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
lazy import shap

from isel_mlflow.datasets.dataset import Dataset
from isel_mlflow.inspection.encoded_features import (
    KINDS_BY_SCHEMA_KIND,
    EncodedFeature,
    FeatureKind,
    describe_encoded_features,
)
from isel_mlflow.inspection.shap_comparison import MISSING_LEVEL, ShapComparison
from isel_mlflow.inspection.shap_cost import (
    RAW_COLUMN_CELLS,
    estimate_prediction_cost_us,
    screen_features,
    wrap_final_step,
)
from isel_mlflow.parallel import Executor, isolate_fit
from isel_mlflow.problem import FittedClassifier
from isel_mlflow.schema.features import get_used_features
from isel_mlflow.schema.parsing import PyfuncModel

MAX_EXPLAINED_ROWS = 100
MAX_BACKGROUND_ROWS = 20
MIN_SAMPLE_ROWS = 3
MAX_EXPLAINED_FEATURES = 200  # the cost is their number times the width of the table
MAX_PREDICTION_COST_US = 1.2e6  # per model; a slower one gets fewer rows

type RowMixer = Callable[[np.ndarray], Any]


@isolate_fit()
def compare_shap(
    dataset: Dataset,
    before: PyfuncModel,
    after: PyfuncModel,
    seed: int,
    executor: Executor | None = None,
) -> ShapComparison:
    """Explain two models that share their preprocessing, and may be the same object."""
    models = [before] if after is before else [before, after]
    if before.input_columns is None:
        encoded_features = describe_encoded_features(before)
        source_names = pd.Index([feature.feature for feature in encoded_features])
        encoded_count = len(encoded_features)
    else:
        encoded_features = _describe_pipeline_inputs(dataset)
        source_names = pd.Index([column["name"] for column in before.input_columns])
        first_row = dataset.get_classifier_input(dataset.get_row_ids("train")[:1])
        encoded = before.transform(first_row)
        encoded_count = max(1, encoded.nnz) if sparse.issparse(encoded) else np.shape(encoded)[1]
        encoded_count += RAW_COLUMN_CELLS * len(source_names)
    feature_names = dataset.X.columns.intersection(source_names, sort=False)
    has_other_features = len(feature_names) > MAX_EXPLAINED_FEATURES
    if has_other_features:
        feature_names = screen_features(
            dataset, models, feature_names, MAX_EXPLAINED_FEATURES, seed
        )
    # The other features have the index -1, so they are masked together, as the last one.
    feature_indices = feature_names.get_indexer(source_names)
    mask_width = len(feature_names) + has_other_features

    row_cost_us = max(estimate_prediction_cost_us(model, encoded_count) for model in models)
    cost_us = row_cost_us * (2 * mask_width + 1) * MAX_EXPLAINED_ROWS * MAX_BACKGROUND_ROWS
    sample_fraction = min(1.0, MAX_PREDICTION_COST_US / cost_us) ** 0.5
    rng = np.random.default_rng(seed)

    def draw_row_ids(split: Literal["train", "test"], max_count: int) -> np.ndarray:
        row_count = max(MIN_SAMPLE_ROWS, int(sample_fraction * max_count))
        return np.sort(rng.permutation(dataset.get_row_ids(split))[:row_count])

    explained_ids = draw_row_ids("test", MAX_EXPLAINED_ROWS)
    row_ids = np.append(explained_ids, draw_row_ids("train", MAX_BACKGROUND_ROWS))
    mix_rows = _make_row_mixer(before, dataset.get_classifier_input(row_ids), feature_indices)
    row_indices = np.arange(len(row_ids), dtype=float)
    source_rows = np.repeat(row_indices[:, None], mask_width, axis=1)
    explained, background = np.split(source_rows, [len(explained_ids)])

    tasks = [(wrap_final_step(model), mix_rows, explained, background, seed) for model in models]
    results = (executor or Executor()).map(_explain_classifier, tasks)
    explanations = {"before": results[0], "after": results[-1]}
    return ShapComparison(
        X=dataset.X.loc[explained_ids, feature_names],
        classes=before.classes,
        encoded_features=encoded_features,
        values={stage: values for stage, (values, _) in explanations.items()},
        base_values={stage: base_values for stage, (_, base_values) in explanations.items()},
    )


def _describe_pipeline_inputs(dataset: Dataset) -> list[EncodedFeature]:
    """Describe the columns of a user's Pipeline, with a level for each training category."""
    X_train, _ = dataset.get_split("train")
    descriptions = []
    for feature in get_used_features(dataset.features):
        name, kind = feature["name"], KINDS_BY_SCHEMA_KIND.get(feature["kind"], FeatureKind.NUMBER)
        levels = [None]
        if kind is FeatureKind.CATEGORY:
            levels = X_train[name].fillna(MISSING_LEVEL).unique()
        descriptions += [EncodedFeature(name, kind, level) for level in levels]
    return descriptions


def _make_row_mixer(model: PyfuncModel, X: pd.DataFrame, feature_indices: np.ndarray) -> RowMixer:
    """Return a function that encodes rows in which each feature comes from a given row of `X`.

    `feature_indices` has the feature of each column: of `X` for a user's Pipeline, whose steps may
    combine features, and of the encoded matrix for a preset, which is encoded only once.
    """
    if model.input_columns is not None:

        def mix_raw_rows(source_rows: np.ndarray) -> Any:
            columns = {
                name: values.take(source_rows[:, index]).reset_index(drop=True)
                for (name, values), index in zip(X.items(), feature_indices, strict=True)
            }
            return model.transform(pd.DataFrame(columns))

        return mix_raw_rows
    encoded = model.transform(X)
    if sparse.issparse(encoded):
        encoded = encoded.toarray()
    column_indices = np.arange(len(feature_indices))
    return lambda source_rows: encoded[source_rows[:, feature_indices], column_indices]


def _explain_classifier(
    classifier: FittedClassifier,
    mix_rows: RowMixer,
    explained: np.ndarray,
    background: np.ndarray,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the SHAP values and the base values of the rows `explained`.

    Their cells, like those of `background`, are row indices. SHAP masks these instead of values,
    one per original feature. So the encoded columns of a feature are masked together.
    """

    def predict_masked_proba(source_rows: np.ndarray) -> np.ndarray:
        return classifier.predict_proba(mix_rows(source_rows.astype(np.intp)))

    masker = shap.maskers.Independent(background, max_samples=len(background))
    random_state = np.random.get_state()  # noqa: NPY002  (SHAP reseeds the global generator)
    explainer = shap.PermutationExplainer(predict_masked_proba, masker, seed=seed)
    # Given several rows, SHAP 0.55 also computes main effects, which adds half to its time.
    max_evals = 2 * explained.shape[1] + 1
    explanations = [explainer(row[None], max_evals=max_evals, silent=True) for row in explained]
    np.random.set_state(random_state)  # noqa: NPY002
    return (
        np.concatenate([explanation.values for explanation in explanations]),
        np.concatenate([explanation.base_values for explanation in explanations]),
    )
