"""Cross-validation of candidate configurations on shared folds of the training rows.

If there are validation rows, only they are held out, because the other labels are suspect.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from isel_mlflow.datasets.splitting import Split, SplitConstraints, make_folds
from isel_mlflow.metrics.metric import Metric
from isel_mlflow.metrics.predictions import Predictions, concatenate_predictions
from isel_mlflow.model_selection.candidates import CandidateConfig
from isel_mlflow.model_selection.row_subsets import take_row_subset
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Problem
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows

TARGET_SAMPLE_CELLS = 500_000
MIN_SAMPLE_ROWS = 1000
MAX_SAMPLE_ROWS = 10_000
MIN_ROWS_PER_CLASS = 20
DEFAULT_THRESHOLD = 0.5
THRESHOLDS_PER_CLASS = 12


@dataclass(frozen=True)
class CrossValidationResult:
    """A configuration with its out-of-fold predictions and their score."""

    config: CandidateConfig
    predictions: Predictions
    score: float


@dataclass(frozen=True)
class CandidateCrossValidator:
    """Cross-validates configurations. All three fields describe a sample of the training rows."""

    problem: Problem
    constraints: SplitConstraints
    folds: list[Split]

    @classmethod
    def from_problem(
        cls,
        problem: Problem,
        constraints: SplitConstraints,
        seed: int,
        fold_count: int | None = None,
    ) -> CandidateCrossValidator:
        """Draw a stratified sample of the training rows and split it into folds."""
        cells_per_row = problem.X.shape[1]
        if sparse.issparse(problem.X):
            cells_per_row = 1 + problem.X.nnz // problem.n_rows
        affordable_rows = TARGET_SAMPLE_CELLS // cells_per_row
        sample_size = int(np.clip(affordable_rows, MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS))
        rng = np.random.default_rng(seed)
        other_count = problem.n_rows - problem.validation_row_count
        other_y, validation_y = np.split(problem.y, [other_count])
        row_indices = np.append(
            draw_stratified_sample(other_y, sample_size, rng, MIN_ROWS_PER_CLASS),
            other_count
            + draw_stratified_sample(validation_y, MAX_SAMPLE_ROWS, rng, MIN_ROWS_PER_CLASS),
        )
        sample = take_row_subset(problem, row_indices)
        sample_constraints = constraints.take(row_indices)
        if sample.has_validation_rows:
            folds = _fold_validation_rows(sample, seed, fold_count, sample_constraints)
        else:
            folds = make_folds(sample.y, seed, fold_count, sample_constraints)
        return cls(sample, sample_constraints, folds)

    @property
    def out_of_fold_constraints(self) -> SplitConstraints:
        """The constraints in the row order of the out-of-fold predictions."""
        return self.constraints.take(np.concatenate([validation for _, validation in self.folds]))

    def evaluate(
        self, configs: list[CandidateConfig], executor: Executor
    ) -> list[CrossValidationResult]:
        """Cross-validate `configs`, omitting those that fail. Thresholds are not applied."""
        executor.broadcast(self)
        results = executor.map(_cross_validate_candidate, [(self, config) for config in configs])
        return [result for result in results if result is not None]

    def tune_threshold(self, result: CrossValidationResult) -> CrossValidationResult:
        """Tune a decision threshold on a binary classifier's out-of-fold probabilities."""
        metric, predictions = self.problem.metric, result.predictions
        fold_sizes = [len(validation) for _, validation in self.folds]
        row_folds = np.repeat(np.arange(len(self.folds)), fold_sizes)
        # Each fold is scored at the threshold tuned on the other folds, to avoid optimistic bias.
        fold_thresholds = [
            _find_best_threshold(metric, predictions, row_folds != fold)
            for fold in range(len(self.folds))
        ]
        thresholded = _apply_threshold(predictions, np.array(fold_thresholds)[row_folds])
        threshold = _find_best_threshold(metric, predictions, np.ones(len(row_folds), bool))
        config = replace(result.config, threshold=threshold)
        return CrossValidationResult(config, thresholded, thresholded.score(metric))


def _fold_validation_rows(
    problem: Problem, seed: int, fold_count: int | None, constraints: SplitConstraints
) -> list[Split]:
    """Hold out each validation row once. The other rows are in the training part of every fold."""
    indices = problem.validation_row_indices
    # The rows are too few for folds by time, and may all be in one group.
    clusters = SplitConstraints(duplicate_ids=constraints.take(indices).cluster_ids)
    other_indices = np.arange(indices[0])
    return [
        (np.append(other_indices, indices[train]), indices[holdout])
        for train, holdout in make_folds(problem.y[indices], seed, fold_count, clusters)
    ]


def _cross_validate_candidate(
    validator: CandidateCrossValidator, config: CandidateConfig
) -> CrossValidationResult | None:
    problem = validator.problem
    try:
        predictions = concatenate_predictions(
            [_predict_fold(problem, config, fold) for fold in validator.folds]
        )
        score = predictions.score(problem.metric)
    except ValueError, np.linalg.LinAlgError:  # for example, n_neighbors exceeds the fold size
        return None
    if not np.isfinite(score):
        return None
    return CrossValidationResult(config, predictions, score)


def _predict_fold(problem: Problem, config: CandidateConfig, fold: Split) -> Predictions:
    train_indices, holdout_indices = fold
    fitted = config.configure_problem(take_row_subset(problem, train_indices)).baseline
    X, y = take_rows(problem.X, holdout_indices), problem.y[holdout_indices]
    sample_weight = problem.get_sample_weight(holdout_indices)
    return Predictions(y, fitted.predict(X), fitted.predict_proba(X), sample_weight)


def _apply_threshold(predictions: Predictions, threshold: float | np.ndarray) -> Predictions:
    return replace(predictions, predicted=(predictions.proba[:, 1] >= threshold).astype(int))


def _find_best_threshold(metric: Metric, predictions: Predictions, row_mask: np.ndarray) -> float:
    """Search each class's probability quantiles; ties go to the one nearest the default."""
    if not row_mask.any():
        return DEFAULT_THRESHOLD
    quantile_levels = np.linspace(0, 1, THRESHOLDS_PER_CLASS + 2)[1:-1]
    thresholds = {DEFAULT_THRESHOLD}
    for class_code in np.unique(predictions.y[row_mask]):
        positive_proba = predictions.proba[row_mask & (predictions.y == class_code), 1]
        thresholds.update(np.quantile(positive_proba, quantile_levels))

    def score_threshold(threshold: float) -> float:
        return _apply_threshold(predictions, threshold).score(metric, row_mask)

    nearest_first = sorted(thresholds, key=lambda threshold: abs(threshold - DEFAULT_THRESHOLD))
    return float(max(nearest_first, key=score_threshold))
