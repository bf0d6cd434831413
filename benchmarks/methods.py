"""The groups of methods that compare.py runs. The first method of a group is its reference."""

from collections.abc import Callable
from typing import Any

import numpy as np
from cleanlab.filter import find_label_issues
from genetic import run_genetic_search
from imblearn import under_sampling
from protocol import Split
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.metrics import make_scorer, pairwise_distances_argmin
from sklearn.model_selection import (
    GridSearchCV,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)

from isel_mlflow.utils.indexing import draw_stratified_sample

# The measurements of the methods that have already run on a split, by method name.
type Results = dict[str, dict[str, float]]
# A method returns the selected row indices, or a fitted model.
type Method = Callable[[Split, Results], Any]

FOLD_COUNT = 5
PARAMETER_GRIDS = {
    "GaussianNB": {"var_smoothing": np.logspace(-4, 1, 11)},
    "LogisticRegression": {"C": np.logspace(-2, 3, 11)},
    "DecisionTreeClassifier": {
        "criterion": ["gini", "entropy"],
        "min_samples_leaf": [2, 5, 10, 20],
        "ccp_alpha": [0, 0.005, 0.01, 0.02, 0.04],
    },
    "KNeighborsClassifier": {"n_neighbors": [1, 3, 5, 9, 15]},
}
TRIAL_COUNT = 12
GENETIC_MAX_FITS = 10_000
GENETIC_TUNING_MAX_FITS = 1000
SMALL_ROW_LIMIT = 0.05
CONDENSERS = {
    "condensed nearest neighbour": under_sampling.CondensedNearestNeighbour(random_state=0),
    "one-sided selection": under_sampling.OneSidedSelection(random_state=0),
    "NearMiss": under_sampling.NearMiss(),
}


def make_selector_method(**options: Any) -> Method:
    """Return a method that fits `SelectedClassifier` with `options` on the raw rows."""

    def fit_selected_classifier(split: Split, results: Results) -> Any:
        return split.create_selected_classifier(**options).fit(split.X_raw, split.y)

    return fit_selected_classifier


def make_size_matched_selector_method(reference_name: str) -> Method:
    """Return a method that fits `SelectedClassifier` limited to another method's row count."""

    def fit_selected_classifier(split: Split, results: Results) -> Any:
        max_rows = _get_selected_count(split, results[reference_name])
        return make_selector_method(max_rows=max_rows)(split, results)

    return fit_selected_classifier


def make_sampler_method(sampler: Any) -> Method:
    """Return a method that runs an imbalanced-learn sampler."""

    def select_rows(split: Split, results: Results) -> np.ndarray:
        fitted = clone(sampler)
        fitted.fit_resample(split.X, split.y)
        return fitted.sample_indices_

    return select_rows


def make_genetic_method(**options: Any) -> Method:
    """Return a method that runs the genetic algorithm with `options`."""
    return lambda split, results: run_genetic_search(split, **options)


def make_time_matched_genetic_method(reference_name: str) -> Method:
    """Return a method that runs the genetic algorithm for as long as another method ran."""

    def select_rows(split: Split, results: Results) -> np.ndarray:
        return run_genetic_search(split, timeout=results[reference_name]["seconds"])

    return select_rows


def select_with_cleanlab(split: Split, results: Results) -> np.ndarray:
    """Return the rows that cleanlab does not flag, given the classifier's own probabilities."""
    proba = np.empty((len(split.y), split.problem.n_classes))
    for train_indices, holdout_indices in _make_folds(split).split(split.X, split.y):
        proba[holdout_indices] = split.fit(train_indices).predict_proba(split.X[holdout_indices])
    return np.flatnonzero(~find_label_issues(split.y, proba, n_jobs=1))


def select_random_rows(split: Split, results: Results) -> np.ndarray:
    """Return a stratified sample with as many rows as the group's first method selected."""
    row_count = _get_selected_count(split, next(iter(results.values())))
    return draw_stratified_sample(split.y, row_count, np.random.default_rng(split.seed))


def select_medoids(split: Split, results: Results) -> np.ndarray:
    """Return the rows nearest to the k-means centroids of each class."""
    embeddings = split.compute_embeddings()
    medoid_indices = []
    for class_code in np.unique(split.y):
        indices = np.flatnonzero(split.y == class_code)
        cluster_count = max(1, round(SMALL_ROW_LIMIT * len(indices)))
        kmeans = KMeans(cluster_count, random_state=split.seed).fit(embeddings[indices])
        nearest = pairwise_distances_argmin(kmeans.cluster_centers_, embeddings[indices])
        medoid_indices.extend(indices[nearest])
    return np.unique(medoid_indices)


def fit_grid_search(split: Split, results: Results) -> Any:
    grid = PARAMETER_GRIDS[type(split.classifier).__name__]
    search = GridSearchCV(
        split.classifier, grid, scoring=_make_scorer(split), cv=_make_folds(split)
    )
    return search.fit(split.X, split.y)


def fit_tuned_threshold(split: Split, results: Results) -> Any:
    model = TunedThresholdClassifierCV(
        split.classifier, scoring=_make_scorer(split), cv=_make_folds(split)
    )
    return model.fit(split.X, split.y)


def fit_with_class_weights(split: Split, results: Results) -> Any:
    return split.fit(sample_weight=split.class_costs[split.y])


def _make_scorer(split: Split) -> Any:
    return "roc_auc_ovr" if split.metric == "roc_auc" else make_scorer(split.score_predictions)


def _make_folds(split: Split) -> StratifiedKFold:
    return StratifiedKFold(FOLD_COUNT, shuffle=True, random_state=split.seed)


def _get_selected_count(split: Split, measurements: dict[str, float]) -> int:
    return round(measurements["selected_fraction"] * len(split.y))


def _make_condenser_methods() -> dict[str, Method]:
    methods = {}
    for name, condenser in CONDENSERS.items():
        methods[name] = make_sampler_method(condenser)
        methods[f"selector, same size as {name}"] = make_size_matched_selector_method(name)
    return methods


METHOD_GROUPS: dict[str, dict[str, Method]] = {
    "defaults": {"defaults": make_selector_method()},
    "grid-search": {"defaults": make_selector_method(), "grid search": fit_grid_search},
    "cost": {
        "defaults": make_selector_method(),
        "tuned threshold": fit_tuned_threshold,
        "class weights": fit_with_class_weights,
    },
    "tuning": {
        "defaults": make_selector_method(),
        f"trials={TRIAL_COUNT}": make_selector_method(trials=TRIAL_COUNT),
    },
    "row-limit": {
        f"max_rows={SMALL_ROW_LIMIT}": make_selector_method(max_rows=SMALL_ROW_LIMIT),
        "medoids": select_medoids,
        "random rows": select_random_rows,
    },
    "peers": {
        "defaults": make_selector_method(),
        "grid search": fit_grid_search,
        "random, same size": select_random_rows,
        "edited nearest neighbours": make_sampler_method(
            under_sampling.EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
        ),
        "Tomek links": make_sampler_method(under_sampling.TomekLinks(sampling_strategy="all")),
        "neighbourhood cleaning": make_sampler_method(under_sampling.NeighbourhoodCleaningRule()),
        "cleanlab": select_with_cleanlab,
    },
    "genetic": {
        "defaults": make_selector_method(),
        "published": make_selector_method(judge="training", refine=False),
        "genetic, time of defaults": make_time_matched_genetic_method("defaults"),
        "genetic, time of published": make_time_matched_genetic_method("published"),
        f"genetic, {GENETIC_MAX_FITS:,} fits": make_genetic_method(max_fits=GENETIC_MAX_FITS),
    },
    "genetic-tuning": {
        f"density {density}, flips {flip_count}": make_genetic_method(
            max_fits=GENETIC_TUNING_MAX_FITS, initial_density=density, flips_per_mutation=flip_count
        )
        for density in (0.15, 0.5, 0.85)
        for flip_count in (2, 8)
    },
    "condensers": _make_condenser_methods(),
    "ablation": {
        "defaults": make_selector_method(),
        "frequency": make_selector_method(approximation="frequency"),
        "information": make_selector_method(approximation="information"),
        "disagreement": make_selector_method(approximation="disagreement"),
        "formulation=single": make_selector_method(formulation="single"),
    },
    "additions": {
        "defaults": make_selector_method(),
        "judge=training": make_selector_method(judge="training"),
        "refine=False": make_selector_method(refine=False),
    },
    "capped-ablation": {
        "defaults": make_selector_method(max_rows=SMALL_ROW_LIMIT),
        "formulation=single": make_selector_method(max_rows=SMALL_ROW_LIMIT, formulation="single"),
        "approximation=frequency": make_selector_method(
            max_rows=SMALL_ROW_LIMIT, approximation="frequency"
        ),
    },
}
