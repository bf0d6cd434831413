"""Cross-validation of a whole selection, with preprocessing, teacher and search in each fold."""

from dataclasses import dataclass, replace

import numpy as np

from isel_mlflow.datasets.splitting import Split, SplitConstraints, make_folds
from isel_mlflow.datasets.validation_rows import add_validation_rows_to_folds
from isel_mlflow.metrics.metric import restrict_scoring
from isel_mlflow.metrics.predictions import Predictions, concatenate_predictions
from isel_mlflow.model_selection.holdout import collect_predictions
from isel_mlflow.model_selection.row_subsets import take_row_subset
from isel_mlflow.parallel import Executor
from isel_mlflow.selection import (
    SelectionConfig,
    TrainingData,
    build_selection_context,
    calibrate_classifier,
    refit_classifier,
    run_selection,
)


@dataclass(frozen=True)
class OutOfFoldComparison:
    """Out-of-fold predictions without and with selection.

    Attributes
    ----------
    baseline, selected : Predictions
        Each is calibrated on its fold's training rows.
    constraints : SplitConstraints
        In the row order of the predictions.
    selected_fraction : float
        The mean fraction of a fold's training rows that was selected.
    """

    baseline: Predictions
    selected: Predictions
    constraints: SplitConstraints
    selected_fraction: float


def cross_validate_config(
    config: SelectionConfig, data: TrainingData, constraints: SplitConstraints
) -> OutOfFoldComparison:
    """Run the selection on the training part of each of `data.folds`, and predict the rest.

    `config` must have gone through `resolve_scoring`, so that all folds score the same class.
    `data.X` is also a custom teacher's input. The inner folds respect `constraints`.
    """
    classes = np.unique(data.y)
    baseline_predictions: list[Predictions] = []
    selected_predictions: list[Predictions] = []
    selected_fractions = []
    for train, holdout in data.folds:
        fold_data = take_row_subset(data, train)
        inner_folds = _make_inner_folds(fold_data, config.seed, constraints.take(train))
        training_classes = np.unique(fold_data.y)
        scoring = restrict_scoring(config.scoring, classes, training_classes)
        context = build_selection_context(
            replace(config, scoring=scoring), replace(fold_data, folds=inner_folds), Executor()
        )
        row_indices = run_selection(context, Executor()).row_indices
        selected_fractions.append(len(row_indices) / len(train))

        holdout_data = take_row_subset(data, holdout)
        X = context.preprocessing.transform(holdout_data.X)
        for predictions, fitted in (
            (baseline_predictions, calibrate_classifier(context, context.problem.baseline)),
            (selected_predictions, refit_classifier(context, row_indices)),
        ):
            predictions.append(
                collect_predictions(
                    fitted, training_classes, X, holdout_data.y, classes, holdout_data.sample_weight
                )
            )
    return OutOfFoldComparison(
        baseline=concatenate_predictions(baseline_predictions),
        selected=concatenate_predictions(selected_predictions),
        constraints=constraints.take(np.concatenate([holdout for _, holdout in data.folds])),
        selected_fraction=float(np.mean(selected_fractions)),
    )


def _make_inner_folds(data: TrainingData, seed: int, constraints: SplitConstraints) -> list[Split]:
    other_count = len(data.y) - data.validation_row_count
    _, class_codes = np.unique(data.y, return_inverse=True)
    other_codes, validation_codes = np.split(class_codes, [other_count])
    folds = make_folds(other_codes, seed, constraints=constraints.take(slice(other_count)))
    return add_validation_rows_to_folds(folds, other_count, validation_codes)
