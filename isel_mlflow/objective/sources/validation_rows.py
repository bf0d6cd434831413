"""Validation by a teacher that the user's correctly labelled rows have corrected."""

from dataclasses import dataclass, replace

import numpy as np

from isel_mlflow.objective.sources.base import SourceInputs, ValidationSource
from isel_mlflow.objective.sources.distillation import DistillationSource
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.problem import Problem
from isel_mlflow.teacher.correction.label_correction import compute_retention_ratios
from isel_mlflow.teacher.correction.population import match_class_proportions
from isel_mlflow.teacher.correction.training import (
    ShiftAnalysis,
    analyze_shift,
    fit_corrected_teacher,
)
from isel_mlflow.utils.indexing import take_rows

FULL_RETENTION_RATIO = 0.75  # a label with this ratio has odds of at least 1
VALIDATION_ROW_ODDS = 100.0


@dataclass(frozen=True, eq=False)
class ValidationRowSource(DistillationSource):
    """Scores every column against the corrected teacher, on the validation rows' population."""

    problem: Problem
    analysis: ShiftAnalysis

    trusts_training_labels = False

    @property
    def improves_baseline_probabilities(self) -> bool:
        return True  # the baseline's own describe the training labels

    def build_validation_set(
        self, problem: Problem, rng: np.random.Generator, far_sample_fraction: float = 0.0
    ) -> ValidationSet:
        samples = super().build_validation_set(problem, rng, far_sample_fraction)
        sample_weight = match_class_proportions(
            samples.soft_labels, samples.sample_weight, samples.class_proportions
        )
        return replace(samples, sample_weight=sample_weight)

    def get_label_odds(self, row_indices: np.ndarray) -> np.ndarray:
        # An unusual label is no error as long as the training labels have no excess of it.
        ratios = compute_retention_ratios(
            self.predict_training_proba(row_indices),
            self.predict_noisy_label_proba(row_indices),
            self.y[row_indices],
        )
        retention = np.minimum(1, ratios / FULL_RETENTION_RATIO) ** 2
        odds = retention * (1 + super().get_label_odds(row_indices))
        odds[np.isin(row_indices, self.problem.validation_row_indices)] = VALIDATION_ROW_ODDS
        return odds

    def predict_noisy_label_proba(self, row_indices: np.ndarray) -> np.ndarray:
        """Return out-of-fold probabilities of the training labels as they are, errors included."""
        analysis = self.analysis
        is_sampled = np.isin(row_indices, analysis.sample_indices)
        offsets = np.searchsorted(analysis.sample_indices, row_indices[is_sampled])
        proba = np.empty((len(row_indices), self.problem.n_classes))
        proba[is_sampled] = analysis.correction.noisy_proba[offsets]
        if not is_sampled.all():
            X = take_rows(self.problem.X, row_indices[~is_sampled])
            noisy_label_model = analysis.correction.model.noisy_label_model
            proba[~is_sampled] = noisy_label_model.predict_proba(analysis.embedder.transform(X))
        return proba

    def _get_class_proportions(self, problem: Problem) -> np.ndarray:
        proportions = self.analysis.population.class_proportions
        if problem.sample_weight is None:
            return proportions
        class_counts = np.bincount(problem.y)
        weighted = proportions * np.bincount(problem.y, problem.sample_weight) / class_counts
        return weighted / weighted.sum()

    def _get_in_sample_labels(self, problem: Problem, row_indices: np.ndarray) -> np.ndarray:
        labels = self.teacher.predict_training_proba(row_indices)
        is_validation = np.isin(row_indices, problem.validation_row_indices)
        labels[is_validation] = np.eye(problem.n_classes)[self.y[row_indices[is_validation]]]
        return labels


def create_teacher_source(inputs: SourceInputs) -> ValidationSource:
    """Return a corrected teacher's source if validation rows show a shift, else a plain one."""
    problem = inputs.problem
    if not problem.has_validation_rows:
        return DistillationSource.from_inputs(inputs)
    analysis = analyze_shift(problem, inputs.folds, inputs.rng, inputs.seed, inputs.time_limit)
    if not analysis.has_shift:
        return DistillationSource.from_inputs(inputs)
    teacher = fit_corrected_teacher(
        problem,
        analysis,
        inputs.folds,
        inputs.executor,
        seed=inputs.seed,
        fit_baseline_on_sample_only=inputs.time_limit is not None,
        custom_teacher=inputs.custom_teacher,
    )
    return ValidationRowSource(teacher, problem.y, problem, analysis)
