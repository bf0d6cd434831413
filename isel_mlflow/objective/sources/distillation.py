"""Validation on training rows and synthetic samples, labelled by a teacher model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.objective.acceptance import (
    AcceptanceTest,
    DistillationAcceptanceTest,
    check_teacher_reliability,
)
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.sources.base import SourceInputs, ValidationSource
from isel_mlflow.objective.validation_set import ValidationSet, compute_class_proportions
from isel_mlflow.preprocessing import to_indexable
from isel_mlflow.problem import Problem
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.teacher.fitted_teacher import FittedTeacher
from isel_mlflow.teacher.sampling import MIN_ROWS_PER_CLASS, compute_importance_weights
from isel_mlflow.teacher.synthetic_samples import (
    WIDE_PERTURBATION,
    concatenate_rows,
    generate_synthetic_samples,
)
from isel_mlflow.teacher.training import fit_teacher
from isel_mlflow.utils.indexing import draw_stratified_sample, take_rows

MAX_SYNTHETIC_SAMPLES = 12_000
MAX_SYNTHETIC_SAMPLES_PER_ROW = 60
MAX_OBSERVED_SAMPLES = 16_000
MAX_VALIDATION_CELLS = 4_000_000  # reduces both sample counts for wide datasets
MIN_OBSERVED_WEIGHT_FRACTION = 0.2
MIN_BRIER_Z_SCORE = 2  # above this, the teacher's probabilities are better than the baseline's


@dataclass(frozen=True)
class _LabelledSamples:
    X: Any
    teacher_proba: np.ndarray
    sample_weight: np.ndarray

    def normalize_weights(self, total_weight: float) -> np.ndarray:
        return total_weight * self.sample_weight / self.sample_weight.sum()


@dataclass(frozen=True, eq=False)
class DistillationSource(ValidationSource):
    """Scores every column by its agreement with a teacher.

    Attributes
    ----------
    y : ndarray
        The class codes of all training rows.
    """

    teacher: FittedTeacher
    y: np.ndarray

    estimates_generalization = True
    can_resample = True

    @classmethod
    def from_inputs(cls, inputs: SourceInputs) -> DistillationSource:
        """Fit the teacher on the training rows."""
        teacher = fit_teacher(
            inputs.problem,
            inputs.folds,
            inputs.rng,
            inputs.executor,
            seed=inputs.seed,
            time_limit=inputs.time_limit,
            custom_teacher=inputs.custom_teacher,
        )
        return cls(teacher, inputs.problem.y)

    @property
    def is_reliable(self) -> bool:
        return not check_teacher_reliability(self.teacher.diagnostics).use_full_dataset

    @property
    def improves_baseline_probabilities(self) -> bool:
        return self.teacher.diagnostics.brier_z_score > MIN_BRIER_Z_SCORE

    @property
    def class_decision_weights(self) -> np.ndarray:
        return self.teacher.class_decision_weights

    @property
    def fit_failures(self) -> list[str]:
        return self.teacher.baseline_validation.failures

    def get_label_odds(self, row_indices: np.ndarray) -> np.ndarray:
        return self.teacher.compute_label_odds(row_indices, self.y[row_indices])

    def predict_training_proba(self, row_indices: np.ndarray) -> np.ndarray:
        return self.teacher.predict_out_of_fold_proba(row_indices)

    def predict(self, X: Any, raw_X: Any) -> tuple[np.ndarray, np.ndarray]:
        takes_raw_rows = self.teacher.preprocess is not None
        return self.teacher.predict(to_indexable(raw_X) if takes_raw_rows else X)

    def get_embedder(self, problem: Problem, row_indices: np.ndarray, seed: int) -> FeatureEmbedder:
        return self.teacher.embedder

    def create_acceptance_test(self, problem: Problem, objective: Objective) -> AcceptanceTest:
        return DistillationAcceptanceTest(problem, objective, self.teacher.diagnostics)

    def build_validation_set(
        self, problem: Problem, rng: np.random.Generator, far_sample_fraction: float = 0.0
    ) -> ValidationSet:
        teacher = self.teacher
        observed_count, synthetic_count = self._get_sample_counts(problem)
        out_of_fold_y = self.y[teacher.validation_row_indices]
        out_of_fold_indices = draw_stratified_sample(
            out_of_fold_y, observed_count, rng, MIN_ROWS_PER_CLASS
        )
        observed = self._take_observed_samples(problem, out_of_fold_indices)
        synthetic = self._draw_synthetic_samples(problem, synthetic_count, far_sample_fraction, rng)
        observed_labels, observed_fraction = self._label_observed_samples(
            problem, out_of_fold_indices, synthetic_count
        )

        X = concatenate_rows(observed.X, synthetic.X)
        soft_labels = np.vstack([observed_labels, synthetic.teacher_proba])
        sample_weight = np.append(
            observed.normalize_weights(observed_fraction),
            synthetic.normalize_weights(1 - observed_fraction),
        )
        probability_labels = None
        if (blend := teacher.baseline_blend) is not None:
            baseline_proba = problem.baseline.predict_proba(X)
            probability_labels = blend.blend_soft_labels(soft_labels, baseline_proba)
        return ValidationSet(
            X=X,
            soft_labels=soft_labels,
            sample_weight=sample_weight,
            uniform_draws=rng.random(len(soft_labels)),
            class_proportions=self._get_class_proportions(problem),
            out_of_fold_proba=observed.teacher_proba,
            probability_labels=probability_labels,
        )

    def _get_class_proportions(self, problem: Problem) -> np.ndarray:
        return compute_class_proportions(self.y, problem.n_classes, problem.sample_weight)

    def _get_in_sample_labels(self, problem: Problem, row_indices: np.ndarray) -> np.ndarray:
        if self.teacher.baseline_validation.is_overfitting:
            # The training labels would reward such a classifier for memorizing label noise.
            return self.teacher.predict_training_proba(row_indices)
        return np.eye(problem.n_classes)[self.y[row_indices]]

    def _get_sample_counts(self, problem: Problem) -> tuple[int, int]:
        """Return the maximum number of observed samples and the number of synthetic samples."""
        X, row_count = problem.X, len(self.teacher.sample_indices)
        cells_per_sample = X.nnz / problem.n_rows if hasattr(X, "nnz") else X.shape[1]
        max_sample_count = MAX_SYNTHETIC_SAMPLES + min(row_count, MAX_OBSERVED_SAMPLES)
        scale = min(1.0, MAX_VALIDATION_CELLS / (max(cells_per_sample, 1) * max_sample_count))
        synthetic_count = min(MAX_SYNTHETIC_SAMPLES, MAX_SYNTHETIC_SAMPLES_PER_ROW * row_count)
        return int(scale * MAX_OBSERVED_SAMPLES), int(scale * synthetic_count)

    def _take_observed_samples(
        self, problem: Problem, out_of_fold_indices: np.ndarray
    ) -> _LabelledSamples:
        """Return the training rows at the given indices of the out-of-fold predictions."""
        teacher = self.teacher
        out_of_fold_y = self.y[teacher.validation_row_indices]
        teacher_weights = teacher.sample_weight[teacher.model.validation_indices]
        importance_weights = compute_importance_weights(out_of_fold_y, out_of_fold_indices)
        return _LabelledSamples(
            X=take_rows(problem.X, teacher.validation_row_indices[out_of_fold_indices]),
            teacher_proba=teacher.model.out_of_fold_proba[out_of_fold_indices],
            sample_weight=teacher_weights[out_of_fold_indices] * importance_weights,
        )

    def _label_observed_samples(
        self, problem: Problem, out_of_fold_indices: np.ndarray, synthetic_count: int
    ) -> tuple[np.ndarray, float]:
        """Return the observed samples' soft labels and their fraction of the total weight.

        They represent all future rows that duplicate a training row, and some of the new ones.
        """
        teacher = self.teacher
        row_indices = teacher.validation_row_indices[out_of_fold_indices]
        in_sample_labels = self._get_in_sample_labels(problem, row_indices)
        new_labels = (in_sample_labels + teacher.model.out_of_fold_proba[out_of_fold_indices]) / 2
        duplicate_labels = teacher.duplicate_statistics.soft_labels[out_of_fold_indices]

        duplicate_fraction = teacher.duplicate_statistics.duplicate_fraction
        count_fraction = len(row_indices) / (len(row_indices) + synthetic_count)
        new_fraction = (1 - duplicate_fraction) * max(MIN_OBSERVED_WEIGHT_FRACTION, count_fraction)
        observed_fraction = new_fraction + duplicate_fraction
        weighted_labels = new_fraction * new_labels + duplicate_fraction * duplicate_labels
        return weighted_labels / observed_fraction, observed_fraction

    def _draw_synthetic_samples(
        self,
        problem: Problem,
        sample_count: int,
        far_sample_fraction: float,
        rng: np.random.Generator,
    ) -> _LabelledSamples:
        teacher = self.teacher
        y = self.y[teacher.sample_indices]
        # Rare classes are oversampled, and the sample weights compensate for it.
        draw_weights = 1 / np.sqrt(np.bincount(y)[y])
        base_indices = rng.choice(len(y), sample_count, p=draw_weights / draw_weights.sum())
        embeddings = teacher.embedder.transform(take_rows(problem.X, teacher.sample_indices))
        X_input = take_rows(teacher.X_input, teacher.sample_indices)
        near_count = sample_count - int(far_sample_fraction * sample_count)
        samples = generate_synthetic_samples(X_input, embeddings, base_indices[:near_count], rng)
        if near_count < sample_count:
            far_samples = generate_synthetic_samples(
                X_input, embeddings, base_indices[near_count:], rng, WIDE_PERTURBATION
            )
            samples = concatenate_rows(samples, far_samples)
        teacher_proba = teacher.model.predict_proba(samples)
        if teacher.preprocess is not None:
            samples = teacher.preprocess(samples)
        sample_weight = teacher.sample_weight[base_indices] / draw_weights[base_indices]
        return _LabelledSamples(samples, teacher_proba, sample_weight)
