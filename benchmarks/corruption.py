"""Tables with corrupted labels, and a small validation set with correct ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import read_table
from sklearn.cluster import KMeans
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import resample

from isel_mlflow.classifiers.preset_pipeline import make_preset_pipeline
from isel_mlflow.schema.inference import infer_schema
from isel_mlflow.schema.parsing import apply_schema

MAX_ROW_COUNT = 2000
VALIDATION_ROW_COUNT = 100
RANDOM_NOISE_RATE = 0.15
PAIR_NOISE_RATE = 0.5
SEGMENT_NOISE_RATE = 0.8
RULE_NOISE_RATE = 0.6
RULE_DEPTH = 2
MAX_SEGMENT_FRACTION = 0.35
CLUSTER_COUNT = 8
MAX_STANDARD_SCORE = 3
CORRUPTIONS = {
    "random": "15% of the labels become any other class",
    "segment": "80% of the labels in about a third of the feature space become the next class",
    "rule": "60% of the labels come from a tree of depth 2 that splits on random features",
    "pairs": "half of the classes lose half of their labels to the next class",
    "none": "no label changes",
}


@dataclass(frozen=True)
class CorruptedTable:
    """Raw features with corrupted labels `y`. `X_encoded` has the validation rows last."""

    X: pd.DataFrame
    y: np.ndarray
    true_y: np.ndarray
    X_val: pd.DataFrame
    y_val: np.ndarray
    X_encoded: np.ndarray


def load_corrupted_table(
    path: Path, corruption: str, seed: int, validation_row_count: int = VALIDATION_ROW_COUNT
) -> CorruptedTable:
    """Sample a table, and corrupt the labels of all but the validation rows."""
    X, y = read_table(path)
    row_count = min(len(y), MAX_ROW_COUNT)
    X, y = resample(X, y, replace=False, n_samples=row_count, stratify=y, random_state=seed)
    X_val, y_val = X[:0], y[:0]
    if validation_row_count:
        X, X_val, y, y_val = train_test_split(
            X, y, test_size=validation_row_count, stratify=y, random_state=seed
        )
    X_all = pd.concat([X, X_val], ignore_index=True)
    X_parsed = apply_schema(X_all, infer_schema(X_all))
    X_encoded = make_preset_pipeline(None, X_parsed)[0].fit_transform(X_parsed)
    labels = corrupt_labels(corruption, X_encoded[: len(y)], y, seed)
    return CorruptedTable(X, labels, y, X_val, y_val, X_encoded)


def corrupt_labels(corruption: str, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Return the class codes `y` with one of `CORRUPTIONS` applied."""
    rng, class_count = np.random.default_rng(seed), y.max() + 1
    offsets = np.ones_like(y)
    noise_rates = np.zeros(len(y))
    if corruption == "random":
        offsets = rng.integers(1, class_count, len(y))
        noise_rates[:] = RANDOM_NOISE_RATE
    if corruption == "segment":
        noise_rates[_draw_segment(X, rng, seed)] = SEGMENT_NOISE_RATE
    if corruption == "rule":
        rule = DecisionTreeClassifier(max_depth=RULE_DEPTH, max_features=1, random_state=seed)
        offsets = rule.fit(X, y).predict(X) - y
        noise_rates[:] = RULE_NOISE_RATE
    if corruption == "pairs":
        noise_rates[draw_half_of_classes(y, rng)] = PAIR_NOISE_RATE
    return np.where(rng.random(len(y)) < noise_rates, (y + offsets) % class_count, y)


def draw_half_of_classes(y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the mask of the rows of a random half of the classes."""
    class_count = y.max() + 1
    return np.isin(y, rng.permutation(class_count)[: class_count // 2])


def _draw_segment(X: np.ndarray, rng: np.random.Generator, seed: int) -> np.ndarray:
    """Return the mask of a random union of k-means clusters."""
    X_clipped = X.clip(-MAX_STANDARD_SCORE, MAX_STANDARD_SCORE)
    cluster_ids = KMeans(CLUSTER_COUNT, n_init=1, random_state=seed).fit_predict(X_clipped)
    is_in_segment = np.zeros(len(X), bool)
    for cluster_id in rng.permutation(CLUSTER_COUNT):
        extended = is_in_segment | (cluster_ids == cluster_id)
        if extended.mean() <= MAX_SEGMENT_FRACTION:
            is_in_segment = extended
    return is_in_segment
