"""The interface between a selection and the origin of its validation data."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from isel_mlflow.objective.acceptance import AcceptanceTest, AlwaysAccept
from isel_mlflow.objective.objective import Objective
from isel_mlflow.objective.validation_set import ValidationSet
from isel_mlflow.parallel import Executor
from isel_mlflow.problem import Folds, Problem
from isel_mlflow.teacher.embedding import FeatureEmbedder
from isel_mlflow.teacher.fitted_teacher import CustomTeacherConfig
from isel_mlflow.utils.indexing import take_rows


@dataclass(frozen=True, kw_only=True)
class SourceInputs:
    """The arguments of a `ValidationSourceFactory`.

    Attributes
    ----------
    folds : list of (train indices, validation indices)
        Cross-validation folds of the training rows.
    time_limit : float or None
        The seconds that remain for the whole selection.
    custom_teacher : CustomTeacherConfig or None
        The user's replacement for the default teacher.
    """

    problem: Problem
    folds: Folds
    rng: np.random.Generator
    executor: Executor
    seed: int
    time_limit: float | None = None
    custom_teacher: CustomTeacherConfig | None = None


class ValidationSource(ABC):
    """Provides the validation set, and optionally a model's estimates for the training rows.

    A subclass must implement `build_validation_set`. The other defaults suit a source without a
    model of its own.

    Attributes
    ----------
    estimates_generalization : bool
        Whether a score on the validation set estimates the score on unseen rows. If False, the
        search follows the published method and optimizes the metric alone.
    can_resample : bool
        Whether another `rng` gives new samples, which a finished search has not overfitted.
    trusts_training_labels : bool
        If False, the training labels have systematic errors or describe another population, so
        resembling the baseline is no advantage.
    """

    estimates_generalization: bool = False
    can_resample: bool = False
    trusts_training_labels: bool = True

    @abstractmethod
    def build_validation_set(
        self, problem: Problem, rng: np.random.Generator, far_sample_fraction: float = 0.0
    ) -> ValidationSet:
        """Return the samples on which columns are scored.

        `far_sample_fraction` is the fraction of any synthetic samples to generate far from the
        training rows.
        """

    @property
    def is_reliable(self) -> bool:
        """Whether there is evidence that the validation set can rank different classifiers."""
        return False

    @property
    def improves_baseline_probabilities(self) -> bool:
        """Whether even the baseline should be calibrated to the validation set."""
        return False

    @property
    def class_decision_weights(self) -> np.ndarray | None:
        """Per-class weights such that `argmax(soft_labels * weights)` optimizes the metric."""
        return None

    @property
    def fit_failures(self) -> list[str]:
        """The errors of the classifier fits that failed while the source was built."""
        return []

    def get_label_odds(self, row_indices: np.ndarray) -> np.ndarray | None:
        """Return the odds of each training row's label against the most probable other class."""
        return None

    def predict_training_proba(self, row_indices: np.ndarray) -> np.ndarray | None:
        """Return out-of-fold class probabilities for training rows."""
        return None

    def predict(self, X: Any, raw_X: Any) -> tuple[np.ndarray, np.ndarray] | None:
        """Return class codes and probabilities for new rows, passed preprocessed and raw."""
        return None

    def get_embedder(self, problem: Problem, row_indices: np.ndarray, seed: int) -> FeatureEmbedder:
        """Return the embedder for distances between rows, by default fitted on `row_indices`."""
        return FeatureEmbedder(take_rows(problem.X, row_indices), problem.y[row_indices], seed)

    def create_acceptance_test(self, problem: Problem, objective: Objective) -> AcceptanceTest:
        """Return the test that a selection must pass to replace the full dataset."""
        return AlwaysAccept()


type ValidationSourceFactory = Callable[[SourceInputs], ValidationSource]
